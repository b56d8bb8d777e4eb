"""darknet_turbo.Detector and its results."""

import gc
import logging.handlers
import pickle
import re
import shutil
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

from support.package import (
    assert_alike,
    assert_same,
    darknet_turbo,
    error_of,
    np,
    python,
    shapes,
    trained,
)
from support.programs import (
    BUILD,
    CFG,
    NAMES,
    PICTURE,
    ROOT,
    WEIGHTS,
    detections,
    has_gpu,
    need_module,
)

Detector = darknet_turbo.Detector


@contextmanager
def logged():
    handler, logger = logging.handlers.BufferingHandler(100), logging.getLogger("darknet_turbo")
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    try:
        yield handler.buffer
    finally:
        logger.removeHandler(handler)
        logger.setLevel(logging.NOTSET)


def test_gives_the_commands_boxes():
    for flags, options in (
        ((), {}),
        (("-letter_box", "-thresh", 0.01), {"letterbox": True, "threshold": 0.01}),
        (("-resize", "opencv", "-thresh", 0.01), {"resize": "opencv", "threshold": 0.01}),
    ):
        (expected,) = detections(PICTURE, "-names", NAMES, *flags)
        found = shapes(**options)(PICTURE)
        assert (found.xyxy.dtype, found.confidence.dtype, found.class_id.dtype) == (
            "f4",
            "f4",
            "i8",
        )
        assert found.class_name.tolist() == [each["name"] for each in expected["objects"]]
        size = np.tile(found.draw().shape[1::-1], 2)
        for box, score, each in zip(found.xyxy, found.confidence, expected["objects"], strict=True):
            x, y, width, height = each["relative_coordinates"].values()
            corners = np.clip([x - width / 2, y - height / 2, x + width / 2, y + height / 2], 0, 1)
            assert abs(box - corners * size).max() < 0.5 and abs(score - each["confidence"]) < 0.01


def test_opencvs_resize_gives_its_bytes():
    """With every box kept, one byte of the input that differs changes some score."""
    need_module("cv2")
    import cv2

    random = np.random.default_rng(18)
    settings = {"size": (96, 64), "threshold": 0, "overlap": 1}
    resizing, plain = shapes(resize="opencv", **settings), shapes(**settings)
    sizes = [(1920, 1080), (192, 128), (96, 64), (95, 65), (1, 1), (2, 300), (9000, 3)]
    for width, height in [*sizes, *random.integers(1, 500, (25, 2))]:
        frame = random.integers(0, 256, (height, width, 3), np.uint8)
        scores = resizing(frame).confidence
        expected = plain(cv2.resize(frame, plain.size)).confidence
        assert len(scores) > 100 and np.array_equal(scores, expected), (width, height)
    assert not np.array_equal(plain(frame).confidence, scores)
    assert "darknet, opencv" in error_of(ValueError, shapes, resize="cubic")


def test_options():
    assert shapes(size=(192, 128)).size == (192, 128) and shapes(size=np.int64(96)).size == (96, 96)
    assert shapes(mode="cpu").mode == "cpu"
    assert len(shapes(overlap=1)(PICTURE)) > len(shapes()(PICTURE)) == 6
    assert (
        shapes(names=None).names == ("0", "1", "2")
        and shapes(names=["a", "é", "c"]).names[1] == "é"
    )
    Path("long.weights").write_bytes(WEIGHTS.read_bytes() + bytes(400))
    assert "ignore_extra_weights" in error_of(OSError, Detector, CFG, "long.weights")
    assert len(Detector(CFG, "long.weights", ignore_extra_weights=True)(PICTURE)) == 6


def test_names_as_people_save_them():
    Path("a.names").write_bytes("\ufeffkör \r\n\r\nb\r\nc\r\n\r\n".encode())
    assert shapes(names="a.names").names == ("kör", "b", "c")
    for encoding, cause in (("cp1252", "not UTF-8"), ("utf-16", "UTF-16")):
        Path("a.names").write_text("kör\nb\nc\n", encoding)
        assert cause in error_of(OSError, shapes, names="a.names")
    assert "classes=3" in error_of(ValueError, shapes, names=["a"])
    assert "strings" in error_of(TypeError, shapes, names={0: "a", 1: "b", 2: "c"})


def test_raises_pythons_exceptions():
    assert "no.cfg" in error_of(FileNotFoundError, Detector, "no.cfg", WEIGHTS)
    assert "no.weights" in error_of(FileNotFoundError, Detector, CFG, "no.weights")
    assert "no.names" in error_of(FileNotFoundError, shapes, names="no.names")
    assert "null byte" in error_of(ValueError, Detector, f"{CFG}\0", WEIGHTS)
    Path("bad.cfg").write_text(CFG.read_text().replace("classes=3", "classes=4"))
    assert "line" in error_of(OSError, Detector, "bad.cfg", WEIGHTS)
    Path("bad.cfg").write_text(CFG.read_text() + "[lstm]\n")
    assert "lstm" in error_of(NotImplementedError, Detector, "bad.cfg", WEIGHTS)
    assert "from 0 to 1" in error_of(ValueError, shapes, threshold=float("nan"))
    assert "fp16" in error_of(ValueError, shapes, mode="half")
    assert "batch" in error_of(ValueError, shapes, batch=0)
    assert error_of(RuntimeError, shapes, mode="fp16", device=63)


def test_logs_through_logging():
    Path("odd.cfg").write_text(CFG.read_text().replace("[net]", "[net]\nwi%sdth=1"))
    with logged() as records:
        Detector("odd.cfg", WEIGHTS)
    warning, notice = records
    assert warning.levelname == "WARNING" and "wi%sdth" in warning.getMessage()
    assert notice.levelname == ("INFO" if has_gpu() else "WARNING")
    assert notice.getMessage().startswith("running ")


def test_lists_keep_their_order_and_fail_frame_by_frame():
    detector = shapes(batch=2)
    whole = detector(PICTURE)[:0].draw()
    frames = [whole[: len(whole) - 3 * i] for i in range(35)]
    for found, frame in zip(detector(frames), frames, strict=True):
        assert found.frame is frame
        assert_alike(found, detector(frame))
    assert detector([]) == []
    mixed = (whole, "no.jpg", PICTURE, None, b"text", whole[:0], whole)
    kinds = [type(each).__name__ for each in detector(mixed, return_exceptions=True)]
    assert " ".join(kinds) == (
        "Detections FileNotFoundError Detections TypeError OSError ValueError Detections"
    )
    assert "no.jpg" in error_of(FileNotFoundError, detector, mixed)


def test_serves_many_threads_with_the_same_bits():
    detector = shapes()
    whole = detector(PICTURE)[:0].draw()
    frames = [whole[:, 2 * i :] for i in range(24)]
    with ThreadPoolExecutor(12) as threads:
        for found, frame in zip(list(threads.map(detector, frames)), frames, strict=True):
            assert_same(found, detector(frame))


def test_fewer_threads_give_the_same_bits():
    detector, every = shapes(mode="cpu"), darknet_turbo.threads()
    expected = detector(PICTURE)
    try:
        darknet_turbo.set_threads(1)
        assert darknet_turbo.threads() == 1
        assert_same(detector(PICTURE), expected)
        assert "not a number of threads" in error_of(ValueError, darknet_turbo.set_threads, -1)
    finally:
        darknet_turbo.set_threads(0)
    assert darknet_turbo.threads() == every


def test_releases_the_gil():
    """With so long an interval, another thread runs only if this one lets go."""
    detector, go, ran = shapes(mode="cpu", size=416), threading.Event(), []
    frame = np.zeros((9, 9, 3), np.uint8)
    other = threading.Thread(target=lambda: go.wait() and ran.append(True))
    usual = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        other.start()
        go.set()
        assert not ran
        detector(frame)
        assert ran
    finally:
        sys.setswitchinterval(usual)
        other.join()


def test_pickles_into_another_process_and_folder():
    for path in (CFG, WEIGHTS):
        shutil.copy(path, ".")
    detector = Detector(CFG.name, WEIGHTS.name, NAMES, threshold=0.1, size=192, letterbox=True)
    script = (
        "import pickle, sys; found = pickle.load(sys.stdin.buffer)(sys.argv[1]);"
        "pickle.dump(found, sys.stdout.buffer)"
    )
    found = pickle.loads(
        python("-c", script, PICTURE, input=pickle.dumps(detector), cwd="/").stdout
    )
    assert_same(found, detector(PICTURE))
    assert found.names == detector.names and "no frame" in error_of(ValueError, found.draw)


def test_closes_and_leaves_its_results_alive():
    with shapes() as detector:
        found, running = detector(PICTURE), detector.stream([PICTURE] * 3)
        next(running)
    gc.collect()
    assert "closed" in error_of(ValueError, detector, PICTURE)
    for later in running:
        assert_alike(later, found)


def test_exits_cleanly_with_a_stream_under_way():
    script = (
        "import darknet_turbo, itertools, sys; cfg, weights, picture = sys.argv[1:];"
        "running = darknet_turbo.Detector(cfg, weights).stream(itertools.repeat(picture));"
        "print(len(next(running)))"
    )
    done = python("-c", script, CFG, WEIGHTS, PICTURE, timeout=60)
    assert done.out == "6\n" and all("running on" in line for line in done.err.splitlines())


def test_results_are_filtered_and_drawn():
    found = shapes()(PICTURE)
    assert found[found.class_id == 1].class_id.tolist() == [1] * (found.class_id == 1).sum()
    assert [len(one) for one in found] == [1] * 6 and found[:0].xyxy.shape == (0, 4)
    plain = found[:0].draw()
    changed = (found[0].draw() != plain).any(axis=2)
    left, top, right, bottom = found.xyxy[0].astype(int)
    assert changed[bottom - 1, left + 1 : right - 1].all()
    assert not changed[top + 15 : bottom - 3, left + 3 : right - 3].any()
    before = plain.copy()
    assert (found.draw(plain) == found.draw()).all() and (plain == before).all()
    in_rgb = shapes()(plain[..., ::-1], format="rgb").draw()
    assert (in_rgb[..., ::-1] == found.draw()).all()
    found.class_id[0] = -1
    assert "no name" in error_of(ValueError, found.draw)


def test_results_go_to_supervision():
    need_module("supervision")
    import supervision

    found = shapes()(PICTURE)
    theirs = found.to_supervision()
    assert_same(theirs, found)
    assert theirs["class_name"].tolist() == found.class_name.tolist()
    zone = supervision.PolygonZone(np.array([[-1, -1], [9999, -1], [9999, 9999], [-1, 9999]]))
    assert zone.trigger(theirs).all() and found[:0].to_supervision().is_empty()


def test_the_readmes_lines_run():
    need_module("cv2")
    for path in trained("yolov4-tiny"):
        Path(path.name.replace("yolov4-tiny.names", "coco.names")).symlink_to(path)
    shutil.copy(BUILD / "darknet/data/dog.jpg", ".")
    script = "".join(re.findall(r"```python\n(.*?)```", (ROOT / "README.md").read_text(), re.S))
    lines = python("-c", script + "print(class_ids)").out
    assert "['dog' 'truck' 'bicycle' 'car']" in lines and "[ 1  7 16]" in lines, lines
