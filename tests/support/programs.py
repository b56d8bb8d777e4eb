"""What the Python tests share. Each test runs in an empty folder of its own."""

import importlib.util
import json
import os
import shutil
import subprocess
from functools import cache
from pathlib import Path
from unittest import SkipTest

ROOT = Path(__file__).resolve().parents[2]
BUILD = (ROOT / os.environ.get("DNT_TEST_BUILD", "build")).resolve()
DATA = (ROOT / os.environ.get("DNT_TEST_DATA", "../shared/data")).resolve()
HOST = (ROOT / os.environ.get("DNT_TEST_DARKNET", BUILD / "darknet-cpu")).resolve()
QUICK = "DNT_TEST_QUICK" in os.environ
SMALL = ("-width", 64, "-height", 64)
COMMAND = BUILD / "darknet-turbo"
CFG, WEIGHTS, NAMES, PICTURE = (
    ROOT / "models" / name
    for name in ("shapes-v3.cfg", "shapes-v3.weights", "shapes.names", "shapes.jpg")
)
OUTER_BUILD = (
    "MAKEFLAGS",
    "MAKELEVEL",
    "ARCHS",
    "PTX_ARCHS",
    "NVCC",
    "BUILD",
    "SANITIZE",
    "DARKNET",
    "STAND_IN",
)
# Starts a command that inherits nothing from the make that runs the tests.
CLEAN = ("env", *(f"-u{name}" for name in OUTER_BUILD))

# mAP@0.5 on coco64, from AlexeyAB's `detector map` on the CPU.
STOCK_MAPS = {
    "yolov4-tiny": 40.22,
    "yolo-fastest": 30.25,
    "yolov3-nano": 30.22,
    "yolo-lite-coco": 16.26,
}


def need(path):
    if not path.exists():
        raise SkipTest(f"no {path}")
    return path


def need_module(name):
    if not importlib.util.find_spec(name):
        raise SkipTest(f"no Python module {name}")


def run(*words, status=0, env=None, **options):
    """Returns the finished process, with its output as text. A status of None accepts any."""
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "timeout": 400, **options}
    if "input" not in options:
        options.setdefault("stdin", subprocess.DEVNULL)
    done = subprocess.run(list(map(str, words)), env={**os.environ, **(env or {})}, **options)
    done.out, done.err = (
        (each or b"").decode(errors="replace") for each in (done.stdout, done.stderr)
    )
    assert status in (None, done.returncode), f"status {done.returncode}: {done.err[-1500:]}"
    return done


def detect(*words, **options):
    return run(COMMAND, "detect", CFG, WEIGHTS, *words, **options)


def detections(*words, **options):
    return json.loads(detect(*words, "-out", "-", **options).out)


def refusal(*words, **options):
    """The message of a detection that must fail."""
    return detect(*words, status=1, **options).err


@cache
def has_gpu():
    return "running on the CPU" not in detect(PICTURE).err


def need_gpu():
    if not has_gpu():
        raise SkipTest("no GPU")


def need_tool(name):
    if not shutil.which(name):
        raise SkipTest(f"no {name}")


def ffmpeg(*words):
    need_tool("ffmpeg")
    return run("ffmpeg", "-v", "error", "-y", *words).stdout


def encode(*flags, frames=3):
    return ffmpeg("-loop", 1, "-i", PICTURE, "-frames:v", frames, *flags)


def copies(*names):
    for name in map(Path, names):
        name.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(PICTURE, name)
    return list(names)


def assert_close(found, expected, tolerance=0.02):
    """Two lists of the JSON's objects."""
    assert len(found) == len(expected) > 0, (found, expected)
    for one in found:
        assert any(
            one["class_id"] == other["class_id"]
            and all(
                abs(value - other["relative_coordinates"][key]) <= tolerance
                for key, value in one["relative_coordinates"].items()
            )
            for other in expected
        ), (one, expected)
