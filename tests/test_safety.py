"""The command on bad input and failing outputs: nothing is lost, and no part looks whole."""

import json
import os
import resource
import shutil
import signal
import subprocess
import time
from pathlib import Path

from support.programs import CFG, COMMAND, PICTURE, WEIGHTS, detect, refusal, run


def files():
    return sorted(map(str, Path().rglob("*")))


def test_an_unreadable_picture_is_skipped():
    Path("text.jpg").write_text("not a picture")
    Path("empty.jpg").touch()
    odd = os.fsdecode(b"caf\xe9.jpg")
    shutil.copy(PICTURE, odd)
    Path("list.txt").write_text("absent.jpg")
    message = refusal(PICTURE, "list.txt", "text.jpg", "empty.jpg", odd, PICTURE, "-out", "r.json")
    assert [frame["frame_id"] for frame in json.loads(Path("r.json").read_text())] == [1, 6]
    for words in (
        "absent.jpg: No such",
        "text.jpg: cannot be decoded",
        "is empty",
        "not UTF-8",
        "skipped 4 of 6",
    ):
        assert words in message


def test_bad_models_name_the_file():
    Path("r.json").write_text("earlier")
    Path("short.weights").write_bytes(WEIGHTS.read_bytes()[:1000])
    Path("vast.cfg").write_text(CFG.read_text().replace("filters=32", "filters=130000"))
    for cfg, weights, words in (
        (WEIGHTS, CFG, "swapped"),
        (CFG, "short.weights", "short.weights: the cfg needs"),
        ("vast.cfg", WEIGHTS, "vast.cfg: line"),
    ):
        assert (
            words
            in run(
                COMMAND, "detect", cfg, weights, PICTURE, "-out", "r.json", status=1, timeout=5
            ).err
        )
    Path("none").mkdir()
    assert "none: there are no pictures" in refusal("none", "-out", "r.json")
    assert "limit" in refusal(PICTURE, "-width", 16384, "-height", 16384, timeout=5)
    assert Path("r.json").read_text() == "earlier"


def test_inputs_and_labels_are_never_replaced_unasked():
    shutil.copy(PICTURE, "a.jpg")
    Path("a.txt").write_text("mine")
    Path("list.txt").write_text("a.jpg")
    assert "a.txt exists" in refusal("a.jpg", "-save_labels", "-out", "r.json")
    assert len(json.loads(Path("r.json").read_text())) == 1
    assert "is an input" in refusal("a.jpg", "-draw", ".", "-overwrite")
    assert "a.txt exists" in refusal("list.txt", "-out", "a.txt")
    for target in ("a.jpg", "list.txt"):
        assert f"{target} is an input" in refusal("list.txt", "-out", target)
    assert (Path("a.txt").read_text(), Path("list.txt").read_text()) == ("mine", "a.jpg")
    assert Path("a.jpg").read_bytes() == PICTURE.read_bytes()
    detect("a.jpg", "-save_labels", "-overwrite")
    assert len(Path("a.txt").read_text().splitlines()) == 6
    detect(PICTURE, "-draw", "out")
    assert "out/shapes.jpg exists" in refusal(PICTURE, "-draw", "out")


def test_a_full_disk():
    def cap():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1500, 1500))

    Path("r.json").write_text("earlier")
    assert "r.json: File too large" in refusal(PICTURE, PICTURE, "-out", "r.json", preexec_fn=cap)
    assert "File too large" in refusal(PICTURE, "-draw", "out", preexec_fn=cap)
    assert files() == ["out", "r.json"] and Path("r.json").read_text() == "earlier"
    assert "No space left" in refusal(PICTURE, "-out", "/dev/full")
    assert "absent/r.json: No such" in refusal(PICTURE, "-out", "absent/r.json")


def start_waiting(*flags, **options):
    """A run that has had one path, and waits for more."""
    words = [COMMAND, "detect", CFG, WEIGHTS, "-", *flags]
    child = subprocess.Popen(
        words, stdin=subprocess.PIPE, stderr=subprocess.PIPE, bufsize=0, **options
    )
    child.stdin.write(f"{PICTURE}\n".encode())
    return child


def test_a_closed_pipe():
    with start_waiting("-out", "r.json", stdout=subprocess.PIPE) as child:
        child.stdout.close()
        assert child.wait(20) == 1 and b"Broken pipe" in child.stderr.read()
    assert files() == []


def test_ctrl_c():
    Path("r.json").write_text("earlier")
    with start_waiting("-out", "r.json", "-jsonl", "r.jsonl", "-quiet") as child:
        while child.poll() is None and not any(
            path.stat().st_size for path in Path().glob("*.jsonl")
        ):
            time.sleep(0.05)
        child.send_signal(signal.SIGINT)
        assert child.wait(20) == 1 and b"interrupted" in child.stderr.read()
    whole, partial = files()
    assert Path(whole).read_text() == "earlier" and ".partial-" in partial
    assert json.loads(Path(partial).read_text())["frame_id"] == 1
