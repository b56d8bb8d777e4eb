"""Times whole processes on YOLOv3 416 with generated weights, beside stock darknet with GPU=1."""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import IO, NamedTuple

FRAMES, FILES = 2000, 10_000
PRODUCER = f"""
import os, sys
frame = b"FRAME\\n" + os.urandom(1920 * 1080 * 3 // 2)
sys.stdout.buffer.write(b"YUV4MPEG2 W1920 H1080 F30:1\\n")
for _ in range({FRAMES}):
    sys.stdout.buffer.write(frame)
"""


class Usage(NamedTuple):
    seconds: float
    peak_megabytes: float


def run(*words: object, mode: str = "", stdin: IO[bytes] | None = None) -> Usage:
    start, environment = time.perf_counter(), {**os.environ, "DARKNET_TURBO": mode}
    with open("log", "w") as log:
        child = subprocess.Popen(
            list(map(str, words)), stdin=stdin, stdout=log, stderr=log, env=environment
        )
    _, child.returncode, usage = os.wait4(child.pid, 0)
    if child.returncode:
        raise SystemExit(f"{words[0]} failed: {Path('log').read_text()[-1000:]}")
    return Usage(time.perf_counter() - start, usage.ru_maxrss / 1e3)


def frames_a_second(*words: object) -> float:
    """From the first frame's arrival on, so that start-up does not count."""
    with (
        subprocess.Popen([sys.executable, "-c", PRODUCER], stdout=subprocess.PIPE) as producer,
        subprocess.Popen(
            list(map(str, words)), stdin=producer.stdout, stdout=subprocess.PIPE
        ) as reader,
    ):
        assert reader.stdout and producer.stdout
        producer.stdout.close()
        reader.stdout.readline()
        start = time.perf_counter()
        lines = 1 + len(reader.stdout.readlines())
    if reader.returncode or lines not in (1, FRAMES):
        raise SystemExit(f"{words[0]} lost frames")
    return FRAMES / (time.perf_counter() - start)


def box_counts() -> list[int]:
    return [len(frame["objects"]) for frame in json.loads(Path("result.json").read_text())]


def print_rate(files: int, decoder: str, usage: Usage) -> None:
    rate = files / usage.seconds
    print(f"{files} files, {decoder}: {rate:.0f}/s, {usage.peak_megabytes:.0f} MB", flush=True)


def measure(build: Path, picture: Path) -> None:
    cfg = (build / "darknet/cfg/yolov3.cfg").read_text().replace("=608", "=416")
    Path("v3.cfg").write_text(
        cfg.replace("batch=64", "batch=1").replace("subdivisions=16", "subdivisions=1")
    )
    run(build / "bench-network", "v3.cfg", "v3.weights", picture, 416, 416, 1, "time")
    detect = (build / "darknet-turbo", "detect", "v3.cfg", "v3.weights", "-letter_box")
    to_json = ("-quiet", "-out", "result.json")
    seconds = statistics.median(run(*detect, picture, *to_json).seconds for _ in range(7))
    (alone,) = box_counts()
    print(f"one picture, whole process: {seconds:.2f} s, {alone} boxes", flush=True)

    Path("list.txt").write_text(f"{picture}\n" * 4)
    Path("v3.data").write_text(
        f"valid=list.txt\nresults=.\neval=coco\nnames={build}/darknet/data/coco.names\n"
    )
    for mode in ("off", "fp16"):
        valid = (
            build / "darknet-gpu/darknet",
            "detector",
            "valid",
            "v3.data",
            "v3.cfg",
            "v3.weights",
        )
        seconds = min(run(*valid, mode=mode).seconds for _ in range(2))
        print(f"darknet detector valid on four, DARKNET_TURBO={mode}: {seconds:.2f} s", flush=True)

    into_cat = frames_a_second("sh", "-c", "head -c 1 >/dev/null; echo; cat >/dev/null")
    ours = frames_a_second(*detect, "-", "-jsonl", "-")
    print(f"1080p from a pipe: {ours:.0f} frames/s; into cat: {into_cat:.0f}", flush=True)

    Path("photos").mkdir()
    contents = picture.read_bytes()
    for number in range(FILES):
        Path(f"photos/{number}.jpg").write_bytes(contents)
    for decoder in ("stb", "nvjpeg", ""):
        usage = run(*detect, "photos", *to_json, *["-decoder", decoder] * bool(decoder))
        counts = box_counts()
        if len(counts) != FILES or any(abs(count - alone) > alone / 4 for count in counts):
            raise SystemExit(f"{decoder}: the results are wrong")
        print_rate(FILES, decoder or "by default", usage)
    Path("list.txt").write_text("".join(f"photos/{i % FILES}.jpg\n" for i in range(10 * FILES)))
    print_rate(10 * FILES, "by default", run(*detect, "list.txt", *to_json))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("picture", type=Path)
    arguments = parser.parse_args()
    build, picture = arguments.build.resolve(), arguments.picture.resolve()
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        measure(build, picture)


if __name__ == "__main__":
    main()
