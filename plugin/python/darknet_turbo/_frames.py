"""From whatever holds a picture to a frame that the library reads."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from operator import index
from typing import Any, Literal, Protocol, TypeAlias, TypeGuard

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._layout import CHANNELS, COLOUR, is_channels_first, layout_of, settle_format

StrPath: TypeAlias = str | os.PathLike[str]
Format: TypeAlias = Literal[
    "bgr", "rgb", "bgra", "rgba", "gray", "nv12", "nv21", "i420", "yuyv", "uyvy"
]
Matrix: TypeAlias = Literal["bt601", "bt709"]

Roi: TypeAlias = Sequence[int] | NDArray[np.integer[Any]] | None


class DLPackTensor(Protocol):
    def __dlpack_device__(self) -> tuple[Any, int]: ...


class PILImage(Protocol):
    @property
    def mode(self) -> str: ...
    def getbands(self) -> tuple[str, ...]: ...
    def convert(self, mode: str, /) -> Any: ...


Frame: TypeAlias = NDArray[Any] | DLPackTensor | PILImage | StrPath | bytes

# DLPack's numbers for CUDA's device and managed memory, and for its legacy default stream.
_ON_CARD, _LEGACY_STREAM = (2, 13), 1
_MATRICES = dict(_core.Matrix.__members__)


def is_encoded(frame: object) -> TypeGuard[StrPath | bytes]:
    return not isinstance(frame, np.ndarray) and isinstance(frame, (str, bytes, os.PathLike))


def is_pil(frame: object) -> TypeGuard[PILImage]:
    return hasattr(frame, "getbands")


def check_choice(name: str, value: object, choices: dict[str, Any]) -> None:
    if value not in choices:
        raise ValueError(f"{name} is one of {', '.join(choices)}, not {value!r}")


def _decode(frame: StrPath | bytes, channels: int) -> NDArray[np.uint8]:
    if isinstance(frame, bytes):
        return _core.decode_picture(frame, b"the picture's bytes", channels)
    with open(frame, "rb") as file:
        return _core.decode_picture(file.read(), os.fsencode(frame), channels)


def _pixels_of_pil(image: PILImage, channels: int) -> NDArray[Any]:
    # Pillow's convert would clip these to white.
    if image.mode.startswith("I;16"):
        return np.asarray(np.asarray(image) >> 8, np.uint8)
    if image.mode in ("I", "F"):
        raise ValueError(f"a PIL image of mode {image.mode} has no known range; convert it to L")
    is_ready = image.mode in ("L", "RGB", "RGBA")
    return np.asarray(image if is_ready else image.convert("RGBA" if channels == 4 else "RGB"))


def _not_a_frame(frame: object) -> TypeError:
    hint = "; cv2.imread and VideoCapture.read give None when they fail" if frame is None else ""
    return TypeError(
        "a frame is an array, a DLPack tensor, a PIL image, a path or a picture file's bytes, "
        f"not {type(frame).__name__}{hint}"
    )


def _part_within(
    roi: Iterable[int], frame_width: int, frame_height: int
) -> tuple[int, int, int, int]:
    x, y, width, height = roi
    left, top = max(x, 0), max(y, 0)
    right, bottom = min(x + width, frame_width), min(y + height, frame_height)
    if right <= left or bottom <= top:
        raise ValueError(f"the roi {roi} lies outside the frame of {frame_width}x{frame_height}")
    return left, top, right - left, bottom - top


@dataclass(slots=True)
class FrameReader:
    """What is known of one call's frames."""

    format: str
    matrix: str
    full_range: bool
    channels: int  # of the network
    device: int
    roi: Roi = None

    def __post_init__(self) -> None:
        check_choice("format", self.format, CHANNELS)
        check_choice("matrix", self.matrix, _MATRICES)
        if self.roi is not None:
            self.roi = tuple(map(index, self.roi))
            if len(self.roi) != 4 or min(self.roi[2:]) < 1:
                raise ValueError(f"roi is left, top, width and height in pixels, not {self.roi}")

    def read(self, frame: Frame) -> _core.Frame:
        described = self._read_whole(frame)
        if self.roi is not None:
            described.crop(*_part_within(self.roi, *described.size))
        return described

    def _read_whole(self, frame: Frame) -> _core.Frame:
        if isinstance(frame, np.ndarray):
            return self._of_array(frame, self.format)
        if is_encoded(frame):
            return self._of_array(_decode(frame, self.channels), "rgb")
        if is_pil(frame):
            return self._of_array(_pixels_of_pil(frame, self.channels), "rgb")
        if hasattr(frame, "__dlpack_device__"):
            return self._of_dlpack(frame)
        raise _not_a_frame(frame)

    def _describe(self, pixels: _core.Tensor, format: str) -> _core.Frame | None:
        layout = layout_of(pixels.shape, pixels.strides, format)
        return layout and _core.Frame(
            pixels, *layout, _MATRICES[self.matrix], bool(self.full_range)
        )

    def _of_array(self, array: NDArray[Any], format: str) -> _core.Frame:
        if array.dtype != np.uint8:
            raise TypeError(f"a frame's pixels are uint8, not {array.dtype}")
        described = self._describe(_core.Tensor(array), format)
        if not described:
            packed = np.ascontiguousarray(_channels_last(array))
            described = self._describe(_core.Tensor(packed), format)
        if not described:
            raise ValueError(f"a frame of shape {array.shape} is empty")
        return described

    def _of_dlpack(self, tensor: Any) -> _core.Frame:
        pixels = _core.exchange_tensor(tensor)
        if pixels is None:
            if tensor.__dlpack_device__()[0] not in _ON_CARD:
                return self._of_array(np.from_dlpack(tensor), self.format)
            pixels = _core.Tensor(tensor.__dlpack__(stream=_LEGACY_STREAM))
        if pixels.card != self.device:
            raise ValueError(
                f"the frame is on card {pixels.card}, and the detector on {self.device}"
            )
        if not pixels.is_uint8:
            raise TypeError("a frame's pixels are uint8, and this tensor's are not")
        described = self._describe(pixels, self.format)
        if not described:
            raise ValueError(
                f"a GPU tensor of shape {tuple(pixels.shape)} and strides {tuple(pixels.strides)} "
                "cannot be read in place; make it contiguous, with its channels last"
            )
        return described


def _channels_last(array: NDArray[Any]) -> NDArray[Any]:
    return array.transpose(1, 2, 0) if is_channels_first(list(array.shape)) else array


def copy_as_rgb(frame: Frame, format: str) -> NDArray[np.uint8]:
    array: NDArray[Any]
    if is_encoded(frame):
        array, format = _decode(frame, 3), "rgb"
    elif is_pil(frame):
        array, format = _pixels_of_pil(frame, 3), "rgb"
    elif isinstance(frame, np.ndarray):
        array = frame
    elif hasattr(frame, "__dlpack_device__"):
        tensor: Any = frame
        is_on_card = tensor.__dlpack_device__()[0] in _ON_CARD
        array = np.from_dlpack(tensor, device="cpu") if is_on_card else np.from_dlpack(tensor)
    else:
        raise _not_a_frame(frame)
    if format not in (*COLOUR, "gray"):
        raise ValueError(f"boxes are not drawn on {format}; give draw() the frame in BGR")
    if array.dtype != np.uint8:
        raise TypeError(f"a frame's pixels are uint8, not {array.dtype}")
    format = settle_format(format, list(array.shape))
    order = [0, 0, 0] if format == "gray" else [format.index(colour) for colour in "rgb"]
    return np.atleast_3d(_channels_last(array)).take(order, axis=2)
