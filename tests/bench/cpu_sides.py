"""The two sides of the CPU benchmark. Each has a process of its own, so that its memory shows."""

import ctypes
import re
import timeit
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
from bench import library
from bench.library import OVERLAP, THRESHOLD, FromC, Model
from numpy.typing import NDArray

DNT_HEADS = 5


class Job(NamedTuple):
    build: Path
    model: Model
    picture: Path
    threads: int


class Result(NamedTuple):
    heads: list[NDArray[Any]]  # before NMS, with a row for each cell and anchor
    boxes: NDArray[Any]  # class, score, left, top, width and height, in pixels


def input_size(cfg: Path) -> tuple[int, int]:
    width, height = (
        int(re.findall(rf"(?m)^{key}\s*=\s*(\d+)", cfg.read_text())[0])
        for key in ("width", "height")
    )
    return width, height


class Ours:
    def __init__(self, job: Job, frame: NDArray[Any]) -> None:
        self.limits = np.array(frame.shape[1::-1])
        ctypes.CDLL(str(job.build / "libdarknet_turbo.so")).dnt_set_threads(job.threads)
        like_opencv = {"fit": library.DNT_STRETCH, "resize": library.DNT_RESIZE_OPENCV}
        self.c = FromC(job.build, job.model, [frame], mode=library.DNT_CPU, **like_opencv)

    def detect(self) -> Any:
        self.c.detect_one()
        return self.c.boxes()

    def boxes(self) -> NDArray[Any]:
        """As OpenCV gives them: moved into the picture."""
        found = self.detect()
        centres, sides = np.hsplit(found["rect"] * np.tile(self.limits, 2), 2)
        corners = np.clip(centres - sides / 2, 0, self.limits - 1)
        sides = np.clip(sides, 1, self.limits - corners)
        return np.column_stack([found["class_id"], found["score"], corners, sides])

    def heads(self, blob: NDArray[Any]) -> list[NDArray[Any]]:
        c, detector = self.c.library, self.c.detector
        c.dnt_head_output.restype = ctypes.POINTER(library.LayerOutput)
        self.c.must(c.dnt_forward(detector, blob.ctypes, 1))
        tables = []
        for index in range(c.dnt_get(detector, DNT_HEADS)):
            head = c.dnt_head_output(detector, 0, index).contents
            shape = (head.height * head.width * head.anchors, head.channels // head.anchors)
            tables.append(np.empty(shape, np.float32))
            self.c.must(c.dnt_head_rows(detector, 0, index, ctypes.c_float(0), tables[-1].ctypes))
        return tables


class OpenCV:
    def __init__(self, job: Job, frame: NDArray[Any]) -> None:
        cv2.setNumThreads(job.threads)
        self.frame, self.net = frame, cv2.dnn.readNet(*job.model)
        self.model = cv2.dnn.DetectionModel(self.net)
        self.model.setInputParams(1 / 255, input_size(job.model[0]), swapRB=True)

    def detect(self) -> Any:
        return self.model.detect(self.frame, THRESHOLD, OVERLAP)

    def boxes(self) -> NDArray[Any]:
        classes, scores, rects = self.detect()
        return np.column_stack([classes, scores, np.reshape(rects, (-1, 4))])

    def heads(self, blob: NDArray[Any]) -> list[NDArray[Any]]:
        self.net.setInput(blob)
        return list(self.net.forward(self.net.getUnconnectedOutLayersNames()))


def megabytes(key: str) -> float:
    return int(re.findall(rf"{key}:\s*(\d+)", Path("/proc/self/status").read_text())[0]) * 1024e-6


def serve(kind: type[Ours | OpenCV], job: Job, orders: Connection) -> None:
    """Sends its peak memory and its result, then the times of as many calls as are ordered."""
    frame = np.asarray(cv2.imread(str(job.picture)))
    Path("/proc/self/clear_refs").write_text("5")  # starts the peak anew
    before = megabytes("VmRSS")
    side = kind(job, frame)
    for _ in range(3):
        side.detect()
    orders.send(megabytes("VmHWM") - before)
    blob = cv2.dnn.blobFromImage(frame, 1 / 255, input_size(job.model[0]), swapRB=True)
    orders.send(Result([head.copy() for head in side.heads(blob)], side.boxes()))
    while calls := orders.recv():
        orders.send(timeit.repeat(side.detect, repeat=calls, number=1))
