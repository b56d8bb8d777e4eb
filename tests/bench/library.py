"""The C library through ctypes, which adds about 1 µs to a call."""

import ctypes
import itertools
from ctypes import POINTER, byref, c_float, c_int, c_size_t, c_void_p
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

DNT_FP16, DNT_CPU, DNT_STRETCH, DNT_RESIZE_OPENCV, DNT_BGR = 1, 3, 1, 1, 1
THRESHOLD, OVERLAP = 0.25, 0.45
Model = tuple[Path, Path]
BOX = np.dtype(
    [("rect", "4f4"), ("score", "f4"), ("objectness", "f4"), ("class_id", "i4"), ("origin", "i4")]
)


class Options(ctypes.Structure):
    _fields_ = [
        ("size", c_size_t),
        *((name, c_int) for name in ("mode", "device", "batch", "width", "height", "fit")),
        *((name, c_float) for name in ("threshold", "overlap")),
        *((name, c_void_p) for name in ("on_message", "message_context")),
        *((name, c_int) for name in ("keep_fp16", "ignore_extra_weights", "no_fusion")),
        *((name, c_void_p) for name in ("on_layer", "layer_context")),
        *((name, c_int) for name in ("keep_current_device", "resize")),
    ]


class Picture(ctypes.Structure):
    _fields_ = [
        ("pixels", c_void_p),
        *((name, c_int) for name in ("width", "height", "format", "on_device")),
        ("pitch", c_size_t),
    ]


class LayerOutput(ctypes.Structure):
    _fields_ = [
        *((name, c_int) for name in ("picture", "layer")),
        ("kind", c_void_p),
        *((name, c_int) for name in ("width", "height", "channels")),
        ("values", c_void_p),
        ("anchors", c_int),
    ]


class FromC:
    """dnt_detect on pictures that were described beforehand."""

    def __init__(self, build: Path, model: Model, frames: list[Any], **settings: float) -> None:
        self.library, self.detector = ctypes.CDLL(str(build / "libdarknet_turbo.so")), c_void_p()
        self.library.dnt_error.restype = ctypes.c_char_p
        self.library.dnt_boxes.restype = POINTER(ctypes.c_char)
        defaults = {"batch": 1, "threshold": THRESHOLD, "overlap": OVERLAP}
        options = Options(ctypes.sizeof(Options), **(defaults | settings))
        self.must(self.library.dnt_open(*map(bytes, model), byref(options), byref(self.detector)))
        self.pictures = (Picture * len(frames))(*map(self.describe, frames))
        self.each = itertools.cycle([byref(picture) for picture in self.pictures])

    def must(self, status: int) -> None:
        if status:
            raise SystemExit(self.library.dnt_error().decode())

    @staticmethod
    def describe(frame: Any) -> Picture:
        on_device = not isinstance(frame, np.ndarray)
        address = frame.data_ptr() if on_device else frame.ctypes.data
        return Picture(address, frame.shape[1], frame.shape[0], DNT_BGR, on_device, 0)

    def detect_one(self) -> None:
        self.must(self.library.dnt_detect(self.detector, next(self.each), 1))

    def detect_all(self) -> None:
        self.must(self.library.dnt_detect(self.detector, self.pictures, len(self.pictures)))

    def boxes(self) -> NDArray[np.void]:
        """Of the first picture."""
        count = c_int()
        first = self.library.dnt_boxes(self.detector, 0, byref(count))
        return np.frombuffer(first[: count.value * BOX.itemsize], BOX)
