"""calibrate, and int8 in the command, the drop-in and Python. The CPU simulates it."""

import pickle
import re
import shutil
from pathlib import Path
from unittest import SkipTest

from support.programs import (
    CFG,
    COMMAND,
    DATA,
    PICTURE,
    QUICK,
    ROOT,
    WEIGHTS,
    assert_close,
    copies,
    detect,
    detections,
    has_gpu,
    need,
    need_module,
    refusal,
    run,
)

RELEASED = ROOT / "tests/released/version-1.int8"
INT8 = {"DARKNET_TURBO": "int8"}


def own_weights():
    return shutil.copy(WEIGHTS, "my model.weights")


def pictures(count=8):
    copies(*(f"in/{number:03}.jpg" for number in range(count)))
    return "in"


def calibrate(*words, weights=WEIGHTS, **options):
    return run(COMMAND, "calibrate", CFG, weights, *words, "-batch", 8, **options)


def objects(*words, **options):
    return detections(PICTURE, *words, **options)[0]["objects"]


def test_calibrate_reports_and_stores_beside_the_weights():
    report = calibrate(pictures(), weights=own_weights()).out
    assert "100.0% of fp32's clear boxes are kept on the 2 held-out pictures: 12 of 12" in report
    assert ("speed-up\n" if has_gpu() else "the speed-up is not measured") in report
    stored = Path("my model.weights.int8").read_text()
    assert re.match(r"darknet-turbo calibration 1\ncfg shapes-v3.cfg \w+\nweights my model", stored)
    assert_close(objects("-calibration", "my model.weights.int8"), objects(), 0.02)


def test_a_calibration_of_version_1_runs_however_it_was_saved():
    found = objects("-calibration", RELEASED)
    assert_close(found, objects())
    assert found != objects()
    text = RELEASED.read_text()
    for saved in (text.replace("\n", "\r\n"), "\ufeff" + text, text.strip(), text + "\n\n"):
        Path("saved.int8").write_bytes(saved.encode())
        assert objects("-calibration", "saved.int8") == found


def test_runs_only_when_asked_for():
    words = (COMMAND, "detect", CFG, own_weights(), PICTURE, "-out", "-")
    usual = run(*words).out
    missing = run(*words, env=INT8, status=1).err
    assert "darknet-turbo calibrate: my model.weights.int8: No such file" in missing
    shutil.copy(RELEASED, "my model.weights.int8")
    assert run(*words).out == usual
    asked, named = run(*words, env=INT8), run(*words, "-calibration", RELEASED)
    if has_gpu():
        assert "running in int8" in asked.err
        assert asked.out == named.out == run(*words, "-int8").out != usual
    else:
        assert asked.out == usual != named.out and "simulating int8 on the CPU" in named.err
        run(*words, "-int8", status=1)


def test_a_calibration_of_another_model_is_an_error():
    other = (ROOT / f"models/shapes-v2.{kind}" for kind in ("cfg", "weights"))
    message = run(COMMAND, "detect", *other, PICTURE, "-calibration", RELEASED, status=1).err
    assert "made for shapes-v3.cfg, which has other layers" in message
    assert "not a text file" in refusal(PICTURE, "-calibration", WEIGHTS)


def test_calibrate_replaces_nothing_but_a_calibration():
    weights = own_weights()
    Path("notes.txt").write_text("mine")
    for kept in (weights, "notes.txt", "in", "/dev/null"):
        assert "is no calibration" in calibrate(pictures(), "-out", kept, status=1).err
    assert Path(weights).read_bytes() == WEIGHTS.read_bytes()
    assert Path("notes.txt").read_text() == "mine"
    assert "No such file" in calibrate("in", "-out", "absent/x.int8", status=1).err
    shutil.copy(RELEASED, "old.int8")
    assert "at least 8 pictures" in calibrate(PICTURE, "-out", "old.int8", status=1).err
    assert "no clear box" in calibrate("in", "-out", "old.int8", "-thresh", 0.95, status=1).err
    assert Path("old.int8").read_text() == RELEASED.read_text()
    calibrate("in", "-out", "old.int8")
    assert Path("old.int8").read_text() != RELEASED.read_text()


def test_calibrate_skips_bad_pictures_and_samples_many():
    pictures(8 if QUICK else 300)
    Path("in/!.jpg").write_text("no picture")
    done = calibrate("in", "-out", "x.int8", "-width", 96, "-height", 96, "-keep", 0, status=1)
    assert "in/!.jpg: " in done.err and "skipped 1 of" in done.err and Path("x.int8").exists()
    assert QUICK or "calibrating on 128 of the 301 pictures" in done.err


def test_usage():
    for words in ((), ("in", "-int8"), ("in", "-keep", 98), ("in", "-out", "-"), ("in", "-tiles")):
        calibrate(*words, status=2)
    detect(PICTURE, "-keep", 1, status=2)


def test_info_and_tune_take_the_calibrations_layers():
    assert "int8" not in run(COMMAND, "info", CFG).out
    program = run(COMMAND, "info", CFG, "-calibration", RELEASED).out
    assert all(
        f"[{way}]" in program for way in ("floats to int8", "int8 to int8", "int8 to floats")
    )
    env = {"DARKNET_TURBO_TUNING": "kept", "DARKNET_TURBO": "" if has_gpu() else "cpu"}
    words = (CFG, "-calibration", RELEASED, "-batch", 1)
    assert " in int8 on " in run(COMMAND, "tune", *words, env=env).out
    tuned = re.search(r"(\d+) of (\d+) convolutions", run(COMMAND, "info", *words, env=env).out)
    assert int(tuned[1]) > int(tuned[2]) / 2


def test_a_job_is_resumed_only_with_its_calibration():
    words = (pictures(2), "-labels", "out", "-resume")
    shutil.copy(RELEASED, "x.int8")
    detect(*words, "-calibration", "x.int8")
    assert "has changed" in refusal(*words)
    Path("x.int8").write_text(RELEASED.read_text() + "\n")
    assert "the calibration has changed" in refusal(*words, "-calibration", "x.int8")
    detect(*words, "-calibration", RELEASED)


def test_drop_in_says_why_it_is_not_in_int8():
    from support.darknet import announcements, detector, scores, set_up_folder

    env, weights = set_up_folder() | INT8, own_weights()
    for calibration, cause in (
        (None, "No such file"),
        (RELEASED.read_text()[:-9], "cut short"),
        (RELEASED.read_text(), None),
    ):
        if calibration:
            Path(f"{weights}.int8").write_text(calibration)
        done = detector("test", PICTURE, env=env, weights=weights)
        first, *others = announcements(done)
        assert len(scores(done)) == 6 and ("in int8" in first) == has_gpu()
        assert [cause in line for line in others] == [True] * bool(cause), others


def test_python():
    from support.package import assert_same, darknet_turbo, error_of, shapes

    detector = shapes(calibration=RELEASED)
    found = detector(PICTURE)
    assert detector.mode == ("int8" if has_gpu() else "cpu") and len(found) == 6
    assert found.confidence.tolist() != shapes()(PICTURE).confidence.tolist()
    assert_same(pickle.loads(pickle.dumps(detector))(PICTURE), found)
    assert_same(shapes(calibration=RELEASED, classes=[0, 1, 2])(PICTURE), found)
    assert "not for fp16" in error_of(ValueError, shapes, mode="fp16", calibration=RELEASED)
    assert "x.int8" in error_of(FileNotFoundError, shapes, calibration="x.int8")
    if has_gpu():
        shutil.copy(RELEASED, f"{own_weights()}.int8")
        assert_same(darknet_turbo.Detector(CFG, own_weights(), mode="int8")(PICTURE), found)


def check_accuracy(name, least_kept, has_labels=True):
    if QUICK:
        raise SkipTest("slow under a sanitizer")
    need_module("PIL")
    from support.int8 import try_int8

    photos = sorted(need(DATA / "coco64").glob("*.jpg"))
    model = [need(DATA / f"models/{name}.{kind}") for kind in ("cfg", "weights")]
    outcome = try_int8(COMMAND, model, photos[:32], photos[32:], Path(), has_labels)
    kept, clear = outcome.views
    assert clear > 300 and kept >= least_kept * clear, outcome
    assert not has_labels or abs(outcome.map_change) <= 1, outcome
    return outcome


def test_accuracy_of_the_official_yolov4_tiny():
    assert check_accuracy("yolov4-tiny", 0.98).products > 50


def test_accuracy_of_other_trained_models():
    check_accuracy("yolo-lite-coco", 0.97)
    check_accuracy("yolov3-nano", 0.97)
