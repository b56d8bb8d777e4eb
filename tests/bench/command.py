"""Times whole processes on YOLOv3 416 with generated weights, beside stock darknet with GPU=1."""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import IO, NamedTuple

FRAMES, FILES, REPEATS = 2000, 10_000, 320
PRODUCER = f"""
import fcntl, os, sys
# The command enlarges its pipe, so the peer gets the same.
fcntl.fcntl(1, fcntl.F_SETPIPE_SZ, 1 << 20)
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


def frames_a_second(*words: object) -> tuple[float, list[bytes]]:
    """From the first frame's arrival on, so that start-up does not count; and the lines."""
    with (
        subprocess.Popen([sys.executable, "-c", PRODUCER], stdout=subprocess.PIPE) as producer,
        subprocess.Popen(
            list(map(str, words)), stdin=producer.stdout, stdout=subprocess.PIPE
        ) as reader,
    ):
        assert reader.stdout and producer.stdout
        producer.stdout.close()
        first = reader.stdout.readline()
        start = time.perf_counter()
        lines = [first, *reader.stdout.readlines()]
    if reader.returncode or producer.returncode:
        raise SystemExit(f"{words[0]} failed")
    return FRAMES / (time.perf_counter() - start), lines


def check_frames(lines: list[bytes]) -> None:
    """The producer repeats one frame."""
    frames = [json.loads(line) for line in lines]
    if [frame["frame_id"] for frame in frames] != list(range(1, FRAMES + 1)) or any(
        frame["objects"] != frames[0]["objects"] for frame in frames
    ):
        raise SystemExit("the pipe's results are wrong")


def count_boxes(result: Path) -> list[int]:
    return [len(frame["objects"]) for frame in json.loads(result.read_text())]


def box_counts() -> list[int]:
    """In another process, since Linux counts this one's peak memory as each later child's too."""
    with ProcessPoolExecutor(1) as counter:
        return counter.submit(count_boxes, Path("result.json").resolve()).result()


def check_and_print_rate(files: int, decoder: str, usage: Usage, boxes: int) -> None:
    counts = box_counts()
    if len(counts) != files or any(abs(count - boxes) > boxes / 4 for count in counts):
        raise SystemExit(f"{decoder}: the results are wrong")
    rate = files / usage.seconds
    print(f"{files} files, {decoder}: {rate:.0f}/s, {usage.peak_megabytes:.0f} MB", flush=True)


def write_yolov3(build: Path, picture: Path) -> None:
    cfg = (build / "darknet/cfg/yolov3.cfg").read_text().replace("=608", "=416")
    Path("v3.cfg").write_text(
        cfg.replace("batch=64", "batch=1").replace("subdivisions=16", "subdivisions=1")
    )
    run(build / "bench-weights", "v3.cfg", picture, "v3.weights")


def check_repeats(wanted: list[int]) -> None:
    """The decoders differ a little, so each round of the list is held to the total alone."""
    counts = box_counts()
    rounds = [sum(counts[i : i + len(wanted)]) for i in range(0, len(counts), len(wanted))]
    if len(counts) != REPEATS * len(wanted) or not all(
        abs(total - sum(wanted)) < sum(wanted) / 10 for total in rounds
    ):
        raise SystemExit("the results of the repeated photos are wrong")


def measure_photos(job: tuple[object, ...], folder: Path) -> None:
    listed = "".join(f"{photo}\n" for photo in sorted(folder.glob("*.jpg")))
    if not listed:
        print(f"skipped the repeated photos: none in {folder}")
        return
    Path("list.txt").write_text(listed)
    run(*job, "list.txt")
    wanted = box_counts()
    Path("list.txt").write_text(listed * REPEATS)
    usages = []
    for _ in range(3):
        # Replacing it would time the file system, which takes 0.2 s to free it.
        Path("result.json").unlink()
        usages.append(run(*job, "list.txt"))
        check_repeats(wanted)
    rates = ", ".join(f"{len(wanted) * REPEATS / usage.seconds:.0f}" for usage in usages)
    peak = max(usage.peak_megabytes for usage in usages)
    print(f"{folder.name} listed {REPEATS} times: {rates}/s, {peak:.0f} MB", flush=True)


def measure(build: Path, picture: Path, photos: Path) -> None:
    write_yolov3(build, picture)
    detect = (build / "darknet-turbo", "detect", "v3.cfg", "v3.weights", "-letter_box")
    to_json = ("-quiet", "-out", "result.json")
    seconds = statistics.median(run(*detect, picture, *to_json).seconds for _ in range(7))
    (alone,) = box_counts()
    if alone == 0:
        raise SystemExit("the picture has no boxes, so no result could be checked")
    print(f"one picture, whole process: {seconds:.2f} s, {alone} boxes", flush=True)
    measure_photos((*detect, *to_json), photos)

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

    into_cat, _ = frames_a_second("sh", "-c", "head -c 1 >/dev/null; echo; cat >/dev/null")
    ours, lines = frames_a_second(*detect, "-", "-jsonl", "-")
    check_frames(lines)
    print(f"1080p from a pipe: {ours:.0f} frames/s; into cat: {into_cat:.0f}", flush=True)

    Path("photos").mkdir()
    contents = picture.read_bytes()
    for number in range(FILES):
        Path(f"photos/{number}.jpg").write_bytes(contents)
    for decoder in ("stb", "nvjpeg", ""):
        usage = run(*detect, "photos", *to_json, *["-decoder", decoder] * bool(decoder))
        check_and_print_rate(FILES, decoder or "by default", usage, alone)
    Path("list.txt").write_text("".join(f"photos/{i % FILES}.jpg\n" for i in range(10 * FILES)))
    check_and_print_rate(10 * FILES, "by default", run(*detect, "list.txt", *to_json), alone)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("picture", type=Path)
    parser.add_argument("photos", type=Path, help="a folder of JPEG files")
    paths = [path.resolve() for path in vars(parser.parse_args()).values()]
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        measure(*paths)


if __name__ == "__main__":
    main()
