"""Times pixels to boxes on the CPU, beside OpenCV 4's DetectionModel."""

import argparse
import ctypes
import multiprocessing
import os
import re
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from bench.command import write_yolov3
from bench.cpu_sides import Job, OpenCV, Ours, Result, serve
from bench.library import Model

TRAINED = ("yolov4-tiny", "yolo-fastest", "yolov3-nano", "yolo-lite-coco", "dronetv3")
MATCH_EPSILON = Path(__file__).resolve().parents[1] / "python/match_epsilon.py"
ROUNDS, SECONDS_A_TURN = 9, 0.25


class Side:
    def __init__(self, kind: type[Ours | OpenCV], job: Job) -> None:
        self.orders, there = multiprocessing.Pipe()
        spawn = multiprocessing.get_context("spawn")
        self.process = spawn.Process(target=serve, args=(kind, job, there), daemon=True)
        self.process.start()
        there.close()
        self.megabytes: float = self.orders.recv()
        self.result: Result = self.orders.recv()
        self.times: list[float] = []

    def take_turn(self) -> None:
        self.orders.send(max(2, int(SECONDS_A_TURN / min(self.times, default=1))))
        self.times += self.orders.recv()

    def finish(self) -> float:
        """The median, in ms."""
        self.orders.send(0)
        self.process.join()
        return 1e3 * statistics.median(self.times)


def check(ours: Result, theirs: Result) -> None:
    """OpenCV zeroes low class scores, so the heads are held to their boxes and objectness."""
    for mine, other in zip(ours.heads, theirs.heads, strict=True):
        if not np.allclose(mine[:, :5], other[:, :5], rtol=1e-3, atol=1e-4):
            raise SystemExit("our heads are not OpenCV's")
    tolerances = [0, 1e-3, 2, 2, 2, 2]  # its boxes are whole pixels
    matches = (abs(ours.boxes[:, np.newaxis] - theirs.boxes) <= tolerances).all(axis=2)
    # Darknet also reports a cell's lesser classes, and OpenCV does not.
    best_scores = np.concatenate([head[:, 5:].max(axis=1) for head in ours.heads])
    is_best = (abs(ours.boxes[:, 1:2] - best_scores) < 1e-6).any(axis=1)
    if not (matches.any(axis=0).all() and matches[is_best].any(axis=1).all()):
        raise SystemExit(f"our boxes are not OpenCV's:\n{ours.boxes}\n{theirs.boxes}")


def measure(name: str, model: Model, build: Path, picture: Path, thread_counts: list[int]) -> None:
    # Unlike darknet, OpenCV ignores nms_kind, obeys thresh, and has its own epsilon in batch norm.
    cfg, matched = Path("plain.cfg"), Path("matched.weights")
    cfg.write_text(re.sub("(?m)^(nms_kind|thresh).*", "", model[0].read_text()))
    subprocess.run([sys.executable, MATCH_EPSILON, *model, matched], check=True)
    on_one = 0.0
    for threads in thread_counts:
        ours = Side(Ours, Job(build, (cfg, model[1]), picture, threads))
        peer = Side(OpenCV, Job(build, (cfg, matched), picture, threads))
        check(ours.result, peer.result)
        # They take turns, so that the machine's drift falls on both alike.
        for side in (ours, peer) * ROUNDS:
            side.take_turn()
        our_ms, peer_ms = ours.finish(), peer.finish()
        on_one = on_one or our_ms
        print(
            f"{name:15} {threads:7} {our_ms:8.2f} {peer_ms:9.2f} {peer_ms / our_ms:7.2f}x "
            f"{on_one / our_ms:7.1f}x {ours.megabytes:7.0f} {peer.megabytes:9.0f} "
            f"{len(ours.result.boxes):5}",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("build", "picture", "models"):
        parser.add_argument(name, type=lambda path: Path(path).resolve())
    build, picture, folder = vars(parser.parse_args()).values()
    cores = ctypes.CDLL(str(build / "libdarknet_turbo.so")).dnt_threads()
    thread_counts = [2**power for power in range(cores.bit_length())]
    models = {name: (folder / f"{name}.cfg", folder / f"{name}.weights") for name in TRAINED}
    models["yolov3"] = (Path("v3.cfg"), Path("v3.weights"))
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        write_yolov3(build, picture)
        print(f"{'':15} threads  ours ms OpenCV ms speed-up  scaling ours MB OpenCV MB boxes")
        for name, model in models.items():
            if all(path.exists() for path in model):
                measure(name, model, build, picture, thread_counts)
            else:
                print(f"{name:15} skipped: not in {folder}")


if __name__ == "__main__":
    main()
