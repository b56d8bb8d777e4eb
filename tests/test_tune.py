"""darknet-turbo tune and check. Without a card, tune runs on the CPU."""

import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from support.programs import (
    CFG,
    COMMAND,
    PICTURE,
    SMALL,
    WEIGHTS,
    assert_close,
    detect,
    detections,
    has_gpu,
    run,
)

MODE = {"DARKNET_TURBO": "" if has_gpu() else "cpu"}
KEPT = MODE | {"DARKNET_TURBO_TUNING": "kept"}


def tune(*words, batch=1, env=KEPT, **options):
    return run(COMMAND, "tune", CFG, "-batch", batch, *words, env=env, **options)


def stored_by(done):
    return Path(re.search(r"^stored in (.*)", done.out, re.M)[1])


def tuned_share(*words, env=KEPT):
    text = run(COMMAND, "info", CFG, *words, env=env).out
    count, steps = map(int, re.search(r"^(\d+) of (\d+) convolutions are", text, re.M).groups())
    assert text.count("(tuned)") == count and steps == len(
        re.findall(r"(?m)^ +\d+ +\d+  conv", text)
    )
    return count / steps


def test_holds_for_its_batch_and_size():
    untuned = detect(PICTURE, env=KEPT)
    assert tuned_share() == 0 and "warning" not in untuned.err and not Path("kept").exists()
    before, after = map(float, re.search(r"^ +1 +(\S+) +(\S+)", tune().out, re.M).groups())
    assert 0 < after <= before
    assert tuned_share() == 1 and tuned_share("-batch", 2) == tuned_share("-width", 512) == 0
    assert tuned_share(env=MODE | {"DARKNET_TURBO_TUNING": "off"}) == 0
    tuned = detections(PICTURE, env=KEPT)
    assert_close(tuned[0]["objects"], detections(PICTURE, env=MODE)[0]["objects"], 0.003)
    assert detections(PICTURE, env=KEPT) == tuned


def test_side_by_side_keeps_both():
    with ThreadPoolExecutor() as pool:
        assert len(set(pool.map(lambda batch: stored_by(tune(*SMALL, batch=batch)), (2, 3)))) == 1
    assert tuned_share(*SMALL, "-batch", 2) == tuned_share(*SMALL, "-batch", 3) == 1


def test_finds_the_cache_folder():
    here = Path.cwd()
    for cache, folder in ((str(here / "xdg"), "xdg"), ("relative", "my home/.cache")):
        places = {"DARKNET_TURBO_TUNING": "", "XDG_CACHE_HOME": cache, "HOME": f"{here}/my home"}
        assert stored_by(tune(env=MODE | places)).parent == here / folder / "darknet-turbo"
        assert tuned_share(env=MODE | places) == 1
    homeless = MODE | dict.fromkeys(places, "")
    assert "no place for the tuning" in tune(env=homeless, status=1).err
    assert "warning" not in detect(PICTURE, env=homeless).err
    Path("kept").touch()
    assert "Not a directory" in tune(status=1).err


def test_edited_is_ignored_with_one_warning_and_then_replaced():
    stored = stored_by(tune())
    text = stored.read_text()
    stored.write_text(text, encoding="utf-8-sig", newline="\r\n")
    assert tuned_share() == 1
    stored.write_text(text.replace("batch 1", "batch 2"))
    assert tuned_share("-batch", 2) == 0
    (warning,) = re.findall("warning: (.*)", detect(PICTURE, PICTURE, env=KEPT).err)
    assert warning.startswith(f"{stored}: it is cut short, edited or damaged; it is ignored")
    tune()
    assert tuned_share() == 1


def test_usage():
    for words, cause in (
        (["tune"], "one CFG"),
        (["tune", CFG, WEIGHTS], "no weights"),
        (["tune", CFG, "-thresh", 0.5], "does not go with"),
        (["check", CFG], "no files"),
        (["check", "-batch", 2], "does not go with"),
    ):
        assert cause in run(COMMAND, *words, status=2).err
    assert "absent.cfg" in run(COMMAND, "tune", "absent.cfg", env=KEPT, status=1).err
    assert not Path("kept").exists()


def test_and_check_say_why_there_is_no_card():
    hidden = KEPT | {"DARKNET_TURBO": "", "CUDA_VISIBLE_DEVICES": ""}
    reason = tune(env=hidden, status=1).err.removeprefix("darknet-turbo: ")
    assert re.search("card|driver|nvcc|device", reason) and not Path("kept").exists()
    report = run(COMMAND, "check", env=hidden, status=1, stderr=subprocess.STDOUT).out
    assert re.match(r"darknet-turbo \d+\.\d+\.\d+ on Linux", report)
    assert report.endswith(f"be used: {reason}darknet-turbo: no kernel was checked: {reason}")
