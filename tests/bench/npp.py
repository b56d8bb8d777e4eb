"""NPP's nearest equivalent of each image operator. Its rounding, colour ranges and edges differ
from OpenCV's, so it is timed but its pixels are not compared."""

import ctypes
import ctypes.util
from collections.abc import Callable
from ctypes import c_float, c_int, c_size_t, c_ubyte, c_void_p
from typing import Any

import torch
from image.operators import FILL, Case, Image

PLAIN_COLOURS = {
    "BGR2YCrCb": "BGRToYUV_8u_C3R",
    "YCrCb2BGR": "YUVToBGR_8u_C3R",
    "BGR2HSV": "RGBToHSV_8u_C3R",
    "HSV2BGR": "HSVToRGB_8u_C3R",
    "BGR2Lab": "BGRToLab_8u_C3R",
    "Lab2BGR": "LabToBGR_8u_C3R",
    "YUV2BGR_UYVY": "CbYCr422ToBGR_709HDTV_8u_C2C3R",
    "YUV2BGR_YUYV": "YCbCr422ToBGR_8u_C2C3R",
}
Call = tuple[Any, ...]  # a function's name and its arguments


class Pair(ctypes.Structure):
    _fields_ = [("x", c_int), ("y", c_int)]


class Rectangle(ctypes.Structure):
    _fields_ = [("corner", Pair), ("size", Pair)]


class Context(ctypes.Structure):
    _fields_ = [
        ("stream", c_void_p),
        *((name, c_int) for name in ("device", "multiprocessors", "threads", "block_threads")),
        ("shared", c_size_t),
        *((name, c_int) for name in ("major", "minor", "flags", "reserved")),
    ]


def rows(image: Image) -> tuple[c_void_p, int]:
    return c_void_p(image.pixels), image.pitch


def size(image: Image) -> Pair:
    return Pair(image.width, image.height)


def planes(image: Image) -> tuple[Any, Any]:
    luma, pitch = image.pitch * image.height, image.pitch
    starts = (c_void_p * 3)(image.pixels, image.pixels + luma, image.pixels + luma * 5 // 4)
    return starts, (c_int * 3)(pitch, pitch // 2, pitch // 2)


def colour(name: str, kind: str, source: Image, target: Image) -> Call | None:
    ends, order = (*rows(source), *rows(target), size(target)), (c_int * 4)(2, 1, 0, 3)
    change = f"C{source.channels}" + f"C{target.channels}" * (source.channels != target.channels)
    if name in PLAIN_COLOURS:
        return (PLAIN_COLOURS[name], *ends) if kind == "8u" else None
    if name in ("BGR2BGRA", "BGRA2BGR", "BGR2RGB", "BGRA2RGBA"):
        alpha = [c_float(1) if kind == "32f" else 255] * (name == "BGR2BGRA")
        return (f"SwapChannels_{kind}_{change}R", *ends, order, *alpha)
    if name in ("BGR2GRAY", "BGRA2GRAY"):
        weights = (c_float * 3)(0.114, 0.587, 0.299)
        return (f"ColorToGray_{kind}_{'A' * (source.channels == 4)}{change}R", *ends, weights)
    if name.startswith("GRAY2"):
        return (f"Dup_{kind}_{change}R", *ends)
    if name in ("YUV2BGR_NV12", "YUV2BGRA_NV21"):
        return (f"{name[-4:]}ToBGR_8u_P2C{target.channels}R", planes(source)[0], *ends[1:])
    if name.endswith("2YUV_I420"):
        layout = "C3P3R" if source.channels == 3 else "AC4P3R"
        return (f"BGRToYCbCr420_8u_{layout}", *rows(source), *planes(target), size(target))
    if name.endswith("_I420"):
        return (f"YUV420ToBGR_8u_P3C{target.channels}R", *planes(source), *ends[2:])
    return ("Copy_8u_C1R", *ends) if name == "YUV2GRAY_420" else None


def equivalent(case: Case, images: list[Image], mask: torch.Tensor | None) -> Call | None:
    source, target = images[0], images[-1]
    kind = "32f" if source.type == 11 else "8u"
    form, (*_, variant) = f"{kind}_C{source.channels}R", case.name.split(" ")
    whole = (Rectangle(Pair(), size(source)), Rectangle(Pair(), size(target)))
    match case.function:
        case "convert":
            return colour(case.name, kind, source, target)
        case "abs" if kind == "32f":
            return (f"Abs_{form}", *rows(source), *rows(target), size(target))
        case "add" | "subtract" | "multiply" | "divide":
            shift = [{"multiply": 7, "divide": -4}.get(case.name, 0)] * (kind == "8u")
            name = f"{case.name[:3].title()}_{form}{'Sfs' * len(shift)}"
            return (name, *rows(images[1]), *rows(source), *rows(target), size(target), *shift)
        case "pad" if "reflect" not in variant:
            values: Any = ((c_float if kind == "32f" else c_ubyte) * 4)(*FILL)
            fill = [values if source.channels > 1 else values._type_(FILL[0])]
            name = f"Copy{variant.title().replace('Constant', 'Const')}Border_{form}"
            ends = (*rows(source), size(source), *rows(target), size(target))
            return (
                name,
                *ends,
                case.details["top"],
                case.details["left"],
                *fill * (variant == "constant"),
            )
        case "flip":
            axis = ("up-down", "left-right", "both").index(variant)
            return (f"Mirror_{form}", *rows(source), *rows(target), size(target), axis)
        case "resize" if case.name != "resize area up":
            before, after = (*rows(source), size(source)), (*rows(target), size(target))
            return (
                f"Resize_{form}",
                *before,
                whole[0],
                *after,
                whole[1],
                (1, 2, 8)[case.arguments[0]],
            )
        case "warp_affine":
            before = (c_void_p(source.pixels), size(source), source.pitch, whole[0])  # type: ignore[assignment]
            return (
                f"WarpAffine_{form}",
                *before,
                *rows(target),
                whole[1],
                case.arguments[0],
                1 + case.arguments[1],
            )
        case "dilate" | "erode" if mask is not None:
            height, width = mask.shape
            window = (c_void_p(mask.data_ptr()), Pair(width, height), Pair(width // 2, height // 2))
            return (
                f"{case.name.title()}Border_{form}",
                *rows(source),
                size(source),
                Pair(),
                *rows(target),
                size(target),
                *window,
                2,
            )
    return None


class Npp:
    def __init__(self) -> None:
        names = (
            ctypes.util.find_library(f"npp{part}") for part in ["ial", "icc", "idei", "ig", "im"]
        )
        self.libraries = [ctypes.CDLL(name) for name in names if name]
        card = torch.cuda.get_device_properties(0)
        counts = (card.multi_processor_count, card.max_threads_per_multi_processor, 1024, 48 << 10)
        self.context = Context(None, 0, *counts, card.major, card.minor, 1)

    def launcher(self, case: Case, example: list[Image]) -> Callable[[list[Image]], None] | None:
        """None where NPP is not installed or lacks the operator."""
        mask = torch.from_numpy(case.details["mask"]).cuda() if "mask" in case.details else None
        call = equivalent(case, example, mask)
        if not call or not self.libraries:
            return None
        name = f"nppi{call[0]}_Ctx"
        function = next(getattr(each, name) for each in self.libraries if hasattr(each, name))

        def launch(images: list[Image]) -> None:
            self.context.stream = torch.cuda.current_stream().cuda_stream
            status = function(*(equivalent(case, images, mask) or ())[1:], self.context)
            if status < 0:
                raise SystemExit(f"{name} failed with status {status}")

        return launch
