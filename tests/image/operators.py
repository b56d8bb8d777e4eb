"""darknet_turbo_image.h through ctypes, with OpenCV's form of each operator beside it."""

import ctypes
from collections.abc import Callable, Iterator
from ctypes import c_double, c_float, c_int, c_size_t, c_void_p
from dataclasses import dataclass, field
from typing import Any

import cv2
import numpy as np

TYPES = {np.dtype(np.uint8): 1, np.dtype(np.int8): 2, np.dtype(np.float32): 11}
BORDERS = ("constant", "replicate", "reflect", "wrap", "reflect_101")  # OpenCV's order, and ours
FILL = (7, 200, 31, 90)
CONVERSIONS = [
    "BGR2BGRA",
    "BGRA2BGR",
    "BGR2RGB",
    "BGRA2RGBA",
    "BGR2GRAY",
    "GRAY2BGR",
    "BGRA2GRAY",
    "GRAY2BGRA",
    "BGR2YCrCb",
    "YCrCb2BGR",
    "BGR2HSV",
    "HSV2BGR",
    "BGR2Lab",
    "Lab2BGR",
    "YUV2BGR_NV12",
    "YUV2BGRA_NV12",
    "YUV2BGR_NV21",
    "YUV2BGRA_NV21",
    "YUV2BGR_I420",
    "YUV2BGRA_I420",
    "BGR2YUV_I420",
    "BGRA2YUV_I420",
    "YUV2GRAY_420",
    "YUV2BGR_UYVY",
    "YUV2GRAY_UYVY",
    "YUV2BGR_YUYV",
    "YUV2GRAY_YUYV",
]


class Image(ctypes.Structure):
    _fields_ = [
        ("pixels", c_void_p),
        *((name, c_int) for name in ("width", "height", "channels", "type")),
        ("pitch", c_size_t),
    ]


@dataclass
class Case:
    """One call. Arrays are [row][column][channel], and 4:2:0 has its chroma in further rows."""

    name: str
    function: str
    sources: list[Any]
    opencv: Callable[..., Any]  # takes the sources and dst=
    arguments: tuple[Any, ...] = ()
    byte_bound: float = 0
    float_bound: float = 0
    details: dict[str, Any] = field(default_factory=dict)

    def expected(self) -> Any:
        return np.atleast_3d(self.opencv(*self.sources, dst=None))

    def describe(self, like: Any, address: int, pitch: int, is_target: bool) -> Image:
        height, width, channels = like.shape
        if self.details.get("420") == ("target" if is_target else "source"):
            height = height * 2 // 3
        return Image(address, width, height, channels, TYPES[like.dtype], pitch)

    def check(self, got: Any, expected: Any) -> None:
        is_float = got.dtype == np.float32
        error = np.atleast_3d(cv2.absdiff(got, expected))
        if self.name == "BGR2HSV":
            hue = error[..., 0].astype(np.float32)
            error[..., 0] = np.minimum(hue, np.abs((360 if is_float else 180) - hue))
        if "ties" in self.details:
            error[self.details["ties"]()] = 0
        if is_float and self.name == "divide":
            error /= np.maximum(expected, 1)
        worst, bound = error.max(), self.float_bound if is_float else self.byte_bound
        assert worst <= bound, f"{self.name} {got.dtype} {got.shape}: off by {worst}, bound {bound}"


class Pixels:
    """Random images of one size and type."""

    def __init__(self, width: int, height: int, dtype: Any, seed: int = 0) -> None:
        self.width, self.height, self.dtype = width, height, dtype
        self.random = np.random.default_rng(seed)

    def make(self, channels: int, width: int = 0, height: int = 0) -> Any:
        shape = (height or self.height, width or self.width, channels)
        if self.dtype == np.uint8:
            return self.random.integers(0, 256, shape, np.uint8)
        return self.random.random(shape, np.float32)


def arithmetic(pixels: Pixels, channels: int) -> Iterator[Case]:
    a, b = pixels.make(channels), pixels.make(channels)
    signed = a.view(np.int8) if pixels.dtype == np.uint8 else a - 0.5
    zeros = np.zeros_like(signed)
    yield Case("abs", "abs", [signed], lambda x, dst: cv2.absdiff(x, zeros, dst))
    yield Case("add", "add", [a, b], cv2.add)
    yield Case("subtract", "subtract", [a, b], cv2.subtract)
    weights = (c_float(0.7), c_float(0.45), c_float(-3))
    yield Case(
        "add weighted",
        "add_weighted",
        [a, b],
        lambda x, y, dst: cv2.addWeighted(x, 0.7, y, 0.45, -3, dst),
        weights,
        1,
        1e-6,
    )
    yield Case(
        "multiply",
        "multiply",
        [a, b],
        lambda x, y, dst: cv2.multiply(x, y, dst, 1 / 128),
        (c_float(1 / 128),),
        1,
        1e-6,
    )
    divisor = b if pixels.dtype == np.uint8 else b + 0.01
    yield Case(
        "divide",
        "divide",
        [a, divisor],
        lambda x, y, dst: cv2.divide(x, y, dst, 16),
        (c_float(16),),
        1,
        1e-6,
    )


def conversion(pixels: Pixels, name: str) -> Case:
    origin = name.partition("2")[0]
    width, height = (side + side % 2 * ("YUV" in name) for side in (pixels.width, pixels.height))
    details = {}
    if name.endswith(("UYVY", "YUYV")):
        source = pixels.make(2, width)
    elif origin == "YUV":
        source, details["420"] = pixels.make(1, width, height * 3 // 2), "source"
    else:
        source = pixels.make({"GRAY": 1, "BGRA": 4}.get(origin, 3), width, height)
        details["420"] = "target" if "YUV" in name else ""
    if pixels.dtype == np.float32 and origin in ("HSV", "Lab"):
        source = cv2.cvtColor(source, getattr(cv2, f"COLOR_BGR2{origin}"))
    code = getattr(cv2, f"COLOR_{name}")
    # OpenCV interpolates L*a*b* in a table.
    float_bound = {"BGR2Lab": 0.7, "Lab2BGR": 2e-4, "BGR2HSV": 1e-3}.get(name, 2e-6)
    return Case(
        name,
        "convert",
        [source],
        lambda x, dst: cv2.cvtColor(x, code, dst),
        (CONVERSIONS.index(name),),
        2 if "Lab" in name else 1,
        float_bound,
        details,
    )


def pad(source: Any, border: int, top: int, left: int) -> Case:
    return Case(
        f"pad {BORDERS[border]}",
        "pad",
        [source],
        lambda x, dst: cv2.copyMakeBorder(x, top, top + 1, left, 16 - left % 16, border, dst, FILL),
        (left, top, border, (c_float * 4)(*FILL)),
        details={"top": top, "left": left},
    )


def flip(source: Any, name: str, ours: int, theirs: int) -> Case:
    return Case(f"flip {name}", "flip", [source], lambda x, dst: cv2.flip(x, theirs, dst), (ours,))


def resize(source: Any, kind: str, across: float, down: float) -> Case:
    size = (max(round(source.shape[1] * across), 1), max(round(source.shape[0] * down), 1))
    flag = getattr(cv2, f"INTER_{kind.upper()}")
    return Case(
        f"resize {kind} {'up' if across > 1 else 'down'}",
        "resize",
        [source],
        lambda x, dst: cv2.resize(x, size, dst, interpolation=flag),
        (("nearest", "linear", "area").index(kind),),
        {"nearest": 0, "linear": 2, "area": 1}[kind],
        0 if kind == "nearest" else 1e-3,
    )


def warp(source: Any, linear: bool, border: int, degrees: float, scale: float) -> Case:
    height, width = source.shape[:2]
    matrix = cv2.getRotationMatrix2D((width * 0.47, height * 0.52), degrees, scale)

    def ties() -> Any:
        """Where OpenCV's rounding of positions may choose the other neighbour."""
        inverse = cv2.invertAffineTransform(matrix)
        y, x = np.ogrid[:height, :width]
        u, v = (np.abs((row[0] * x + row[1] * y + row[2]) % 1 - 0.5) < 2e-3 for row in inverse)
        return u | v

    fill = FILL if source.dtype == np.uint8 else tuple(value / 255 for value in FILL)
    return Case(
        f"warp {'linear' if linear else 'nearest'}",
        "warp_affine",
        [source],
        lambda x, dst: cv2.warpAffine(x, matrix, (width, height), dst, int(linear), border, fill),
        ((c_double * 6)(*matrix.flat), int(linear), border, (c_float * 4)(*fill)),
        8 * linear,
        8 / 255 * linear,
        {} if linear else {"ties": ties},
    )


def morphology(source: Any, name: str, mask: Any) -> Case:
    height, width = mask.shape
    places = None if mask.all() else mask.tobytes()
    return Case(
        name,
        name,
        [source],
        lambda x, dst: getattr(cv2, name)(x, mask, dst),
        (places, width, height),
        details={"mask": mask},
    )


def usual_cases(pixels: Pixels) -> Iterator[Case]:
    """Every operator, with settings that people use."""
    for name in CONVERSIONS:
        if pixels.dtype == np.uint8 or "YUV" not in name:
            yield conversion(pixels, name)
    for channels in (1, 3, 4):
        yield from arithmetic(pixels, channels)
        source = pixels.make(channels)
        for border in range(len(BORDERS)):
            yield pad(source, border, 5, 7)
        for name, ours, theirs in (("left-right", 1, 1), ("up-down", 2, 0), ("both", 3, -1)):
            yield flip(source, name, ours, theirs)
        smaller = pixels.make(
            channels, max(pixels.width * 2 // 3, 1), max(pixels.height * 2 // 3, 1)
        )
        for kind in ("nearest", "linear", "area"):
            yield resize(source, kind, 0.4, 0.4)
            yield resize(smaller, kind, 1.5, 1.5)
        for linear in (False, True):
            yield warp(source, linear, 0, 10, 1.3)
        for name in ("dilate", "erode"):
            yield morphology(source, name, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (5, 5)))


def call(library: ctypes.CDLL, function: str, *arguments: object, stream: int = 0) -> None:
    if getattr(library, f"dnt_image_{function}")(*arguments, c_void_p(stream)):
        library.dnt_error.restype = ctypes.c_char_p
        raise ValueError(library.dnt_error().decode())
