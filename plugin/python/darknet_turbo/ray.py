"""Detection as a step of Ray Data. It needs the extra `darknet-turbo[ray]`."""

import os
from collections.abc import Mapping
from typing import Any

import pyarrow as pa

from ._core import set_threads
from ._detections import Detections
from ._detector import Detector
from ._frames import Format, Roi, StrPath

# Ray would otherwise infer each block's own, and a block may have no box or no error.
_RESULTS = pa.schema(
    {
        "xyxy": pa.list_(pa.list_(pa.float32())),
        "confidence": pa.list_(pa.float32()),
        "class_id": pa.list_(pa.int64()),
        "class_name": pa.list_(pa.string()),
        "error": pa.string(),
    }
)
# A frame's own faults. Others, such as a card's, fail the task, so that no rows are lost to them.
_BAD_FRAME = (OSError, ValueError, TypeError, FloatingPointError)


def _row_of(result: Detections | Exception) -> dict[str, Any]:
    if isinstance(result, _BAD_FRAME):
        return {"error": str(result)}
    if isinstance(result, Exception):
        raise result
    return {name: getattr(result, name).tolist() for name in _RESULTS.names if name != "error"}


class Detect:
    """A class for `Dataset.map_batches`, which adds each picture's boxes to its row.

    column: holds paths, picture files' bytes, or arrays. Unless it holds paths, it is dropped.
    format: of arrays. It is RGB, as `ray.data.read_images` gives them.
    roi: left, top, width and height of the part of each picture to look at.
    The other arguments are those of `Detector`.

    The new columns are the lists xyxy, confidence, class_id and class_name, and error. A picture
    that cannot be read has its reason in error, and null in the others.
    """

    def __init__(
        self,
        cfg: StrPath,
        weights: StrPath,
        *,
        column: str = "path",
        format: Format = "rgb",
        roi: Roi = None,
        **options: Any,
    ) -> None:
        self._detector = Detector(cfg, weights, **options)
        self._column = column
        self._format = format
        self._roi = roi
        # Ray puts the actor's num_cpus here.
        share = os.environ.get("OMP_NUM_THREADS", "")
        is_chosen = os.environ.get("DARKNET_TURBO_THREADS")
        if self._detector.mode == "cpu" and share.isdecimal() and not is_chosen:
            set_threads(int(share))

    def __call__(self, batch: Mapping[str, Any]) -> pa.Table:
        if self._column not in batch:
            raise KeyError(f"there is no column {self._column!r}, only {', '.join(batch)}")
        frames = list(batch[self._column])
        results = self._detector(frames, format=self._format, roi=self._roi, return_exceptions=True)
        table = pa.Table.from_pylist(list(map(_row_of, results)), _RESULTS)
        has_paths = any(isinstance(frame, str) for frame in frames)
        kept = {name: values for name, values in batch.items() if has_paths or name != self._column}
        return pa.table(kept | {name: table[name] for name in _RESULTS.names})
