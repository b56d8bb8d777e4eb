"""The library's detectors serve one thread at a time, so each thread borrows one."""

import threading
from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from . import _core

# A frame's xyxy, confidence and class_id, or why it has none.
Outcome: TypeAlias = tuple[NDArray[np.float32], NDArray[np.float32], NDArray[np.int64]] | Exception


class Pool:
    """Detectors of one batch size on the same weights. They open as more threads come."""

    def __init__(self, source: _core.Detector, batch: int, most: int) -> None:
        self._source = source
        self.batch = batch
        self._turns = threading.Semaphore(most)
        self._idle: list[_core.Detector] = []

    def add(self, detector: _core.Detector) -> None:
        self._idle.append(detector)

    def detect(self, frames: Sequence[_core.Frame]) -> list[Outcome]:
        with self._turns:
            try:
                detector = self._idle.pop()
            except IndexError:
                detector = self._source.share(self.batch, self._source.width, self._source.height)
            try:
                return detector.detect(frames)
            finally:
                self._idle.append(detector)
