"""A model, ready for frames."""

import os
from collections.abc import Generator, Iterable, Mapping, Sequence
from contextlib import closing
from functools import partial
from operator import index
from typing import Any, Literal, NamedTuple, overload

from . import _core
from ._classes import names_of, thresholds_of
from ._detections import Detections
from ._frames import Format, Frame, FrameReader, Matrix, Roi, StrPath, check_choice, is_encoded
from ._lists import list_outcomes
from ._pool import Outcome, Pool
from ._stream import stream_outcomes

_GPU_BATCH, _GPU_TILES = 16, 32
# More detectors than these keep a card no busier.
_MOST_SINGLE, _MOST_BATCHED = 8, 2
_FITS = {None: _core.Fit.as_cfg, False: _core.Fit.stretch, True: _core.Fit.letterbox}


class _Model(NamedTuple):
    first: _core.Detector
    single: Pool
    batched: Pool


def _width_and_height(size: int | tuple[int, int] | None) -> tuple[int, int]:
    width, height = size if isinstance(size, Iterable) else (size or 0, size or 0)
    return index(width), index(height)


class Detector:
    """A darknet model. Call it with a frame, or a list of frames, from any number of threads.

    names: a .names file or a list. Without it, classes are named by their numbers.
    threshold: boxes that score above it are reported.
    overlap: NMS drops the weaker of two boxes that overlap by more; 1 turns NMS off.
    classes: the names or numbers of the only classes to report.
    class_thresholds: from names or numbers to thresholds that replace `threshold`.
    agnostic_nms: a box also drops weaker ones of other classes.
    tiles: for small objects in large frames, run overlapping tiles beside the whole frame.
    tile_size: their width and height in pixels, in place of the network's. It turns tiles on.
    tile_overlap: the share of a tile that its neighbour has too.
    size: the network's width and height, or one number for both, in place of the cfg's.
    letterbox: whether frames keep their shape. By default they do if the cfg has letter_box=1.
    resize: "opencv" gives the bytes of cv2.resize, which a darknet built with OpenCV trains on.
    mode: "auto" follows the variable DARKNET_TURBO, and takes the CPU where there is no GPU.
        "int8" is less exact, and needs the file that `darknet-turbo calibrate` writes.
    calibration: that file, if it is not beside the weights. Naming it asks for int8.
    device: the card's CUDA index.
    batch: the most frames of a list or a stream that run at once; 16, or 32 tiles; 1 on the CPU.
    ignore_extra_weights: take the start of a .weights file that is too long for the cfg.

    A pickle holds these arguments, so the files must be at the same paths where it is loaded.
    """

    def __init__(
        self,
        cfg: StrPath,
        weights: StrPath,
        names: StrPath | Sequence[str] | None = None,
        *,
        threshold: float = 0.25,
        overlap: float = 0.45,
        classes: Iterable[str | int] | str | int | None = None,
        class_thresholds: Mapping[str, float]
        | Mapping[int, float]
        | Mapping[str | int, float]
        | None = None,
        agnostic_nms: bool = False,
        tiles: bool = False,
        tile_size: int | tuple[int, int] | None = None,
        tile_overlap: float = 0.2,
        size: int | tuple[int, int] | None = None,
        letterbox: bool | None = None,
        resize: Literal["darknet", "opencv"] = "darknet",
        mode: Literal["auto", "fp16", "fp32", "int8", "cpu"] = "auto",
        calibration: StrPath | None = None,
        device: int = 0,
        batch: int | None = None,
        ignore_extra_weights: bool = False,
    ) -> None:
        check_choice("mode", mode, dict(_core.Mode.__members__))
        check_choice("resize", resize, dict(_core.Resize.__members__))
        if batch is not None and batch < 1:
            raise ValueError(f"batch must be positive, not {batch}")
        if tiles not in (False, True):
            raise ValueError(f"tiles is True or False, not {tiles!r}; their size is tile_size")
        tiles = bool(tiles or tile_size is not None)
        (width, height), tile = _width_and_height(size), _width_and_height(tile_size)
        first = _core.Detector(
            os.fsencode(cfg),
            os.fsencode(weights),
            mode=_core.Mode[mode],
            calibration=os.fsencode(calibration or ""),
            device=index(device),
            width=width,
            height=height,
            fit=_FITS[None if letterbox is None else bool(letterbox)],
            resize=_core.Resize[resize],
            threshold=float(threshold),
            overlap=float(overlap),
            ignore_extra_weights=bool(ignore_extra_weights),
            agnostic_nms=bool(agnostic_nms),
            tiles=tiles,
            tile_width=tile[0],
            tile_height=tile[1],
            tile_overlap=float(tile_overlap),
        )
        self._names = names_of(names, first.classes)
        thresholds = thresholds_of(self._names, threshold, classes, class_thresholds or {})
        if thresholds:
            first = first.with_thresholds(thresholds)
        self._mode, self._size = first.mode.name, (first.width, first.height)
        self._channels, self._device = first.channels, device
        on_cpu = first.mode == _core.Mode.cpu
        self._batch = index(batch or (1 if on_cpu else _GPU_TILES if tiles else _GPU_BATCH))
        single = Pool(first, 1, _core.threads() if on_cpu else _MOST_SINGLE)
        single.add(first)
        batched = single if self._batch == 1 else Pool(first, self._batch, _MOST_BATCHED)
        # A frame's tiles fill a batch by themselves.
        self._model: _Model | None = _Model(first, batched if tiles else single, batched)
        self._frames_a_batch = 1 if tiles else self._batch
        self._reopen = partial(
            Detector,
            os.path.abspath(cfg),
            os.path.abspath(weights),
            self._names,
            threshold=threshold,
            overlap=overlap,
            class_thresholds=thresholds,
            agnostic_nms=agnostic_nms,
            tiles=tiles,
            tile_size=tile if tiles else None,
            tile_overlap=tile_overlap,
            size=self._size,
            letterbox=letterbox,
            resize=resize,
            mode=mode,
            calibration=os.path.abspath(calibration) if calibration else None,
            device=device,
            batch=batch,
            ignore_extra_weights=ignore_extra_weights,
        )

    @property
    def names(self) -> tuple[str, ...]:
        return self._names

    @property
    def size(self) -> tuple[int, int]:
        """The network's width and height."""
        return self._size

    @property
    def mode(self) -> str:
        """What was chosen: "fp16", "fp32", "int8" or "cpu"."""
        return self._mode

    @overload
    def __call__(
        self,
        frames: Frame,
        /,
        *,
        format: Format = ...,
        matrix: Matrix = ...,
        full_range: bool = ...,
        roi: Roi = ...,
    ) -> Detections: ...
    @overload
    def __call__(
        self,
        frames: list[Any] | tuple[Frame, ...],
        /,
        *,
        format: Format = ...,
        matrix: Matrix = ...,
        full_range: bool = ...,
        roi: Roi = ...,
        return_exceptions: Literal[False] = ...,
    ) -> list[Detections]: ...
    @overload
    def __call__(
        self,
        frames: list[Any] | tuple[Frame, ...],
        /,
        *,
        format: Format = ...,
        matrix: Matrix = ...,
        full_range: bool = ...,
        roi: Roi = ...,
        return_exceptions: bool,
    ) -> list[Detections | Exception]: ...
    def __call__(
        self,
        frames: Any,
        /,
        *,
        format: Format = "bgr",
        matrix: Matrix = "bt601",
        full_range: bool = False,
        roi: Roi = None,
        return_exceptions: bool = False,
    ) -> Any:
        """The boxes of a frame, or of each frame of a list.

        format: of arrays and tensors. matrix and full_range: of those that are YUV.
        roi: left, top, width and height of the part to look at. Boxes are in the frame's pixels.
        return_exceptions: a frame of a list that fails gives its exception in place of its boxes.
        """
        model = self._open_model()
        reader = FrameReader(format, matrix, full_range, self._channels, self._device, roi)
        if not isinstance(frames, (list, tuple)):
            (outcome,) = model.single.detect([reader.read(frames)])
            return self._result(frames, outcome, format, False)
        pool = model.batched if len(frames) > 1 else model.single
        outcomes = list_outcomes(pool, min(pool.batch, self._frames_a_batch), reader, frames)
        return [
            self._result(frame, outcome, format, return_exceptions)
            for frame, outcome in zip(frames, outcomes, strict=True)
        ]

    @overload
    def stream(
        self,
        frames: Iterable[Frame],
        /,
        *,
        format: Format = ...,
        matrix: Matrix = ...,
        full_range: bool = ...,
        roi: Roi = ...,
        return_exceptions: Literal[False] = ...,
    ) -> Generator[Detections, None, None]: ...
    @overload
    def stream(
        self,
        frames: Iterable[Frame],
        /,
        *,
        format: Format = ...,
        matrix: Matrix = ...,
        full_range: bool = ...,
        roi: Roi = ...,
        return_exceptions: bool,
    ) -> Generator[Detections | Exception, None, None]: ...
    def stream(
        self,
        frames: Iterable[Frame],
        /,
        *,
        format: Format = "bgr",
        matrix: Matrix = "bt601",
        full_range: bool = False,
        roi: Roi = None,
        return_exceptions: bool = False,
    ) -> Generator[Detections | Exception, None, None]:
        """Yields each frame's boxes in order, while the frames after it are on their way.

        The source may reuse an array as soon as it is asked for the next frame. A GPU tensor must
        stay unchanged until its boxes have been yielded.
        """
        if is_encoded(frames):
            raise TypeError("stream takes an iterable of frames, such as a list of paths")
        reader = FrameReader(format, matrix, full_range, self._channels, self._device, roi)
        first = self._open_model().first
        with closing(stream_outcomes(first, self._batch, reader, frames)) as outcomes:
            for frame, outcome in outcomes:
                yield self._result(frame, outcome, format, return_exceptions)

    def close(self) -> None:
        """Frees the model's memory, once the calls that are under way have ended."""
        self._model = None

    def __enter__(self) -> "Detector":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __reduce__(self) -> tuple[Any, ...]:
        return self._reopen, ()

    def __repr__(self) -> str:
        return f"<Detector {self._reopen.args[0]!r}, {self._size[0]}x{self._size[1]}, {self._mode}>"

    def _open_model(self) -> _Model:
        model = self._model
        if model is None:
            raise ValueError("the detector is closed")
        return model

    def _result(
        self, frame: Frame, outcome: Outcome, format: str, return_exceptions: bool
    ) -> Detections | Exception:
        if not isinstance(outcome, Exception):
            return Detections(*outcome, self._names, frame, format)
        if return_exceptions:
            return outcome
        raise outcome
