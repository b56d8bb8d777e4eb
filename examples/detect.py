"""darknet-turbo from Python, through ctypes and NumPy: detect.py CFG WEIGHTS PICTURE."""

import ctypes
import sys
from ctypes import POINTER, byref, c_char_p, c_float, c_int, c_size_t, c_void_p

import numpy as np
from PIL import Image


class Picture(ctypes.Structure):
    _fields_ = [
        ("pixels", c_void_p),
        *((name, c_int) for name in ("width", "height", "format", "on_device")),
        ("pitch", c_size_t),
    ]


class Box(ctypes.Structure):
    _fields_ = [
        *((name, c_float) for name in ("x", "y", "width", "height", "score", "objectness")),
        *((name, c_int) for name in ("class_id", "origin")),
    ]


RGB, BGR = 0, 1  # an array from OpenCV is BGR
library = ctypes.CDLL("libdarknet_turbo.so.1")
library.dnt_error.restype = c_char_p
library.dnt_boxes.restype = POINTER(Box)


def check(status: int) -> None:
    if status:
        sys.exit(library.dnt_error().decode())


cfg, weights, path = sys.argv[1:]
detector, count = c_void_p(), c_int()
check(library.dnt_open(cfg.encode(), weights.encode(), None, byref(detector)))
pixels = np.asarray(Image.open(path).convert("RGB"))
picture = Picture(pixels.ctypes.data, pixels.shape[1], pixels.shape[0], RGB, 0, pixels.strides[0])
check(library.dnt_detect(detector, byref(picture), 1))
boxes = library.dnt_boxes(detector, 0, byref(count))
for box in boxes[: count.value]:
    print(f"class {box.class_id}, {box.score:.0%}, centre {box.x:.3f} {box.y:.3f}")
library.dnt_close(detector)
