"""The darknet build under test, and reading what it prints."""

import re
from pathlib import Path
from unittest import SkipTest

from support.programs import BUILD, CFG, HOST, NAMES, PICTURE, ROOT, WEIGHTS, has_gpu, run

FACTS = dict(
    line.split(" ", 1) for line in (HOST / "obj/darknet_turbo.facts").read_text().splitlines()
)
FORK = FACTS["host"]
PROGRAM = HOST / ("src-cli/darknet" if FORK == "hank" else "darknet")
OURS = {"DARKNET_TURBO": "fp16" if has_gpu() else "cpu"}
OFF = {"DARKNET_TURBO": "off"}


def only_for(*forks):
    if FORK not in forks:
        raise SkipTest(f"needs a darknet of {' or '.join(forks)}; see DARKNET=DIR")


def set_up_folder(pictures=(PICTURE,) * 4, names=NAMES):
    """Returns the environment that lets darknet find its label pictures."""
    Path("list.txt").write_text("".join(f"{path}\n" for path in pictures))
    settings = (
        f"classes={len(names.read_text().splitlines())}\nnames={names}\nresults=.\nbackup=.\n"
    )
    Path("set.data").write_text(settings + "train=list.txt\nvalid=list.txt\n")
    Path("data").symlink_to(HOST / "data" if FORK == "alexeyab" else BUILD / "darknet/data")
    source = ROOT / "tests/drop_in/find_labels.c"
    run("cc", "-D_GNU_SOURCE", "-shared", "-fPIC", source, "-o", "labels.so", "-ldl")
    return {"LD_PRELOAD": str(Path("labels.so").resolve())}


def detector(action, *words, env, program=PROGRAM, cfg=CFG, weights=WEIGHTS, **options):
    return run(
        program,
        "detector",
        action,
        "set.data",
        cfg,
        weights,
        *words,
        *["-dont_show"] * (FORK != "pjreddie"),
        env=env,
        **options,
    )


def announcements(done):
    return re.findall(r"darknet-turbo: (.*)", done.err)


def scores(done):
    return sorted(re.findall(r"^([a-z]+)(?:: |\tc=)(\d+)[.\d]*%", done.out, re.M))


def assert_same_rows(ours, stock, tolerance, fewest=6):
    """Each side's rows of numbers, in any order."""
    assert len(ours) == len(stock) >= fewest, (ours, stock)
    for row in ours:
        assert any(
            all(abs(a - b) <= tolerance for a, b in zip(row, other, strict=True)) for other in stock
        ), (row, stock)


def numbers(text):
    return [
        [float(word) for word in re.findall(r"-?\d+\.?\d*(?:e-?\d+)?", line)]
        for line in text.splitlines()
    ]
