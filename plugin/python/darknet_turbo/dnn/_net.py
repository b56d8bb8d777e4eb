"""cv2.dnn.Net for darknet's files."""

import os
import time
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any, TypeAlias, overload

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._frames import StrPath
from ._layers import Layer, read_layers

Scalar: TypeAlias = float | Sequence[float]
Source: TypeAlias = StrPath | bytes | bytearray | NDArray[np.uint8]


class Net:
    """A network that gives its heads as OpenCV 4 did. It is for one thread at a time."""

    def __init__(self, cfg: StrPath, weights: StrPath, ignore_extra_weights: bool = False) -> None:
        self._detector = _core.Detector(
            os.fsencode(cfg), os.fsencode(weights), ignore_extra_weights=ignore_extra_weights
        )
        self._cfg_size = self._detector.width, self._detector.height
        self._layers = read_layers(Path(cfg))
        self._heads = [layer for layer in self._layers if layer.type == "Region"]
        self._input: NDArray[np.float32] | None = None
        self._nanoseconds = 0

    def setInput(
        self, blob: NDArray[Any], name: str = "", scalefactor: float = 1.0, mean: Scalar = 0.0
    ) -> None:
        channels = self._detector.channels
        if blob.ndim != 4 or blob.shape[1] != channels or blob.size == 0:
            raise ValueError(
                f"the input's shape is (pictures, {channels}, height, width), not {blob.shape}"
            )
        # A copy, as in OpenCV, so the caller may reuse the blob.
        floats = np.array(blob, np.float32, order="C")
        for channel, value in enumerate(np.atleast_1d(mean)[:channels]):
            if value != 0:
                floats[:, channel] -= value
        if scalefactor != 1:
            floats *= scalefactor
        self._input = floats

    @overload
    def forward(self, outputName: str = "") -> NDArray[np.float32]: ...
    @overload
    def forward(
        self, outputName: Sequence[str] = "", *, outBlobNames: Sequence[str] = ()
    ) -> tuple[NDArray[np.float32], ...]: ...
    def forward(self, outputName: Sequence[str] = "", *, outBlobNames: Sequence[str] = ()) -> Any:
        """For each head that is named, a row for each box. With no name, the last head's."""
        names = outBlobNames or outputName
        if isinstance(names, str):
            return self.forward([names or self._heads[-1].name])[0]
        heads = self.getUnconnectedOutLayersNames()
        for name in names:
            if name not in heads:
                raise ValueError(f"forward gives the heads {', '.join(heads)}, not {name!r}")
        start = time.perf_counter_ns()
        self._run()
        tables = [
            self._detector.head_rows(head, self._heads[head]._score_floor)
            for head in map(heads.index, names)
        ]
        self._nanoseconds = time.perf_counter_ns() - start
        return tuple(table[0] if len(table) == 1 else table for table in tables)

    def _run(self) -> None:
        if self._input is None:
            raise ValueError("forward needs an input; call setInput first")
        pictures, _, height, width = self._input.shape
        detector = self._detector
        if (width, height) != (detector.width, detector.height) or pictures > detector.batch:
            self._detector = detector.share(pictures, width, height)
        self._detector.forward(self._input)

    def getLayerNames(self) -> tuple[str, ...]:
        return tuple(layer.name for layer in self._layers[1:])

    def getUnconnectedOutLayersNames(self) -> tuple[str, ...]:
        return tuple(head.name for head in self._heads)

    def getUnconnectedOutLayers(self) -> NDArray[np.int32]:
        return np.array([self.getLayerId(head.name) for head in self._heads], np.int32)

    def getLayerId(self, layer: str) -> int:
        return next((i for i, each in enumerate(self._layers) if each.name == layer), -1)

    def getLayer(self, layerId: int | str) -> Layer:
        number = self.getLayerId(layerId) if isinstance(layerId, str) else layerId
        if not 0 <= number < len(self._layers):
            raise ValueError(f"there is no layer {layerId!r}")
        return self._layers[number]

    def getPerfProfile(self) -> tuple[int, NDArray[np.float64]]:
        """The latest forward in OpenCV's ticks. Layers are fused, so each one's time is 0."""
        return self._nanoseconds, np.zeros(len(self._layers) - 1)

    def empty(self) -> bool:
        return False

    def setPreferableBackend(self, backendId: int) -> None:
        """Does nothing. The variable DARKNET_TURBO chooses among fp16, fp32, int8 and cpu."""

    def setPreferableTarget(self, targetId: int) -> None:
        """Does nothing."""

    def enableFusion(self, fusion: bool) -> None:
        """Does nothing."""

    def enableWinograd(self, useWinograd: bool) -> None:
        """Does nothing."""


def readNetFromDarknet(
    cfgFile: Source, darknetModel: Source, *, ignore_extra_weights: bool = False
) -> Net:
    """From the two files' paths, or their contents."""
    with ExitStack() as files:

        def path_of(source: Source) -> StrPath:
            if isinstance(source, (str, os.PathLike)):
                return source
            file = files.enter_context(NamedTemporaryFile())
            file.write(bytes(source))
            file.flush()
            return file.name

        return Net(path_of(cfgFile), path_of(darknetModel), ignore_extra_weights)


def _is_darknet(model: object, config: object) -> bool:
    return any(_suffix_of(path) in (".cfg", ".weights") for path in (model, config))


def _suffix_of(path: object) -> str:
    return Path(path).suffix.lower() if isinstance(path, (str, os.PathLike)) else ""


def readNet(model: Any, config: Any = "", framework: Any = "") -> Any:
    """The .weights and the .cfg in either order, or "darknet" and their contents.

    Models of other frameworks go to OpenCV.
    """
    if model == "darknet" and not isinstance(config, str):
        return readNetFromDarknet(framework, config)
    if not _is_darknet(model, config) and str(framework).lower() != "darknet":
        import cv2

        return cv2.dnn.readNet(model, config, framework)
    if not config:
        raise ValueError("a darknet model needs both its .cfg and its .weights")
    is_swapped = _suffix_of(model) == ".cfg" or _suffix_of(config) == ".weights"
    return readNetFromDarknet(model, config) if is_swapped else readNetFromDarknet(config, model)
