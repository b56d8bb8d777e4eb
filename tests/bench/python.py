"""Times the Python package beside the C library, and the video example beside the command."""

import argparse
import importlib.util
import itertools
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import darknet_turbo
from bench.command import write_yolov3
from bench.library import DNT_FP16, FromC, Model

PHOTOS, BATCH, STREAMED, ROUNDS, VIDEO_FRAMES = 256, 32, 80, 5, 9000
EXAMPLE = Path(__file__).resolve().parents[2] / "examples/gpu_video.py"


def medians(calls: list[Callable[[], object]], repeats: int) -> list[float]:
    """In seconds. They take turns, so that the machine's drift falls on all alike."""
    times: list[list[float]] = [[] for _ in calls]
    for _ in range(ROUNDS):
        for call, taken in zip(calls, times, strict=True):
            for _ in range(repeats):
                start = time.perf_counter()
                call()
                taken.append(time.perf_counter() - start)
    return list(map(statistics.median, times))


def measure_calls(build: Path, model: Model, frames: list[Any], label: str) -> None:
    in_c = FromC(build, model, frames, mode=DNT_FP16)
    detector = darknet_turbo.Detector(*model, mode="fp16")
    in_c.detect_one()
    if not len(detector(frames[0])) == len(in_c.boxes()) > 0:
        raise SystemExit("Python's boxes are not those from C")
    each = itertools.cycle(frames)
    c, ours = (1e6 * t for t in medians([in_c.detect_one, lambda: detector(next(each))], 400))
    print(f"a call, {label}: {ours:.0f} µs; from C {c:.0f}; {ours - c:+.0f}", flush=True)


def measure_rates(build: Path, model: Model, frames: list[Any]) -> None:
    in_c = FromC(build, model, frames, mode=DNT_FP16, batch=BATCH)
    in_c.detect_all()
    detector = darknet_turbo.Detector(*model, mode="fp16", batch=BATCH)
    if not all(len(found) == len(in_c.boxes()) for found in detector(frames)):
        raise SystemExit("a list's boxes are not those from C")

    def stream() -> None:
        if set(map(len, detector.stream(frames * STREAMED))) != {len(in_c.boxes())}:
            raise SystemExit("a stream's boxes are not those from C")

    c, listed = (PHOTOS / t for t in medians([in_c.detect_all, lambda: detector(frames)], 5))
    streamed = PHOTOS * STREAMED / medians([stream], 1)[0]
    print(
        f"photos a second: from C {c:.0f}; a list {listed:.0f}, {listed / c:.0%}; "
        f"stream {streamed:.0f}, {streamed / c:.0%}",
        flush=True,
    )


def write_video(picture: Path) -> None:
    """A slow pan with grain, at a camera's bit rate."""
    ffmpeg = ("ffmpeg", "-v", "error", "-nostdin")
    scene = "scale=2220:1080,crop=1920:1080:n:0,noise=alls=8:allf=t,format=yuv420p"
    encoding = ("-frames:v", "300", "-c:v", "libx264", "-preset", "veryfast", "-b:v", "6M")
    subprocess.run(
        [
            *ffmpeg,
            "-framerate",
            "30",
            "-loop",
            "1",
            "-i",
            picture,
            "-vf",
            scene,
            *encoding,
            "part.mp4",
        ],
        check=True,
    )
    loops = str(VIDEO_FRAMES // 300 - 1)
    subprocess.run(
        [*ffmpeg, "-stream_loop", loops, "-i", "part.mp4", "-c", "copy", "video.mp4"], check=True
    )


def measure_video(build: Path, model: Model) -> None:
    """Whole processes."""
    boxes = []
    for name, words, key in (
        (
            "the command",
            (build / "darknet-turbo", "detect", *model, "video.mp4", "-jsonl", "-"),
            "objects",
        ),
        ("gpu_video.py", (sys.executable, EXAMPLE, *model, "video.mp4"), "xyxy"),
    ):
        start, used = time.perf_counter(), sum(os.times()[2:4])
        lines = subprocess.check_output(list(map(str, words))).splitlines()
        seconds = time.perf_counter() - start
        rows = map(json.loads, lines)
        boxes.append(sum(len(row[key]) for row in rows))
        if len(lines) != VIDEO_FRAMES or not abs(boxes[-1] - boxes[0]) < boxes[0] / 100:
            raise SystemExit(f"{name} gave {len(lines)} frames, and the boxes number {boxes}")
        cores = (sum(os.times()[2:4]) - used) / seconds
        print(
            f"1080p H.264, {name}: {VIDEO_FRAMES / seconds:.0f} frames/s on {cores:.1f} cores",
            flush=True,
        )


def main() -> None:
    import torch

    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("build", "picture", "models"):
        parser.add_argument(name, type=lambda path: Path(path).resolve())
    build, picture, models = vars(parser.parse_args()).values()
    tiny = (models / "yolov4-tiny.cfg", models / "yolov4-tiny.weights")
    has_video = shutil.which("ffmpeg") and importlib.util.find_spec("PyNvVideoCodec")
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        write_yolov3(build, picture)
        if has_video:
            write_video(picture)
        for name, model in ("YOLOv3", (Path("v3.cfg"), Path("v3.weights"))), ("YOLOv4-tiny", tiny):
            print(f"\n{name}")
            if not all(path.exists() for path in model):
                print(f"skipped: not in {models}")
                continue
            photo = darknet_turbo.Detector(*model)(picture)[:0].draw()
            frames = [photo.copy() for _ in range(PHOTOS)]
            measure_calls(build, model, frames, "an array")
            tensors = [torch.from_numpy(frame).cuda() for frame in frames]
            measure_calls(build, model, tensors, "a GPU tensor")
            measure_rates(build, model, frames)
            if has_video:
                measure_video(build, model)
            else:
                print("skipped the video: it needs ffmpeg and PyNvVideoCodec")


if __name__ == "__main__":
    main()
