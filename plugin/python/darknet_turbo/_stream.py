"""Takes frames through the library's queue, and gives their results back in order."""

import time
from collections import deque
from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import NamedTuple

from . import _core
from ._frames import Frame, FrameReader, is_encoded
from ._pool import Outcome

_BATCHES_IN_FLIGHT = 4
# Of the time that the source took over a frame, the share to wait for that frame's result. A camera
# thus gets its boxes before its next frame, and a fast source is never held up.
_PATIENCE = 1 / 8
_FOREVER = -1


class _Submitted(NamedTuple):
    size: tuple[int, int]
    pixels: _core.Frame | None  # a card reads them until the result is there


class _Window:
    """The frames that have been taken from the source, and whose results have not been given."""

    def __init__(self, detector: _core.Detector, batch: int, reader: FrameReader) -> None:
        lanes = _core.threads() if detector.mode == _core.Mode.cpu else 1
        self._room = _BATCHES_IN_FLIGHT * batch * lanes
        self._queue = _core.Queue(detector, batch, self._room)
        self._reader = reader
        self._decoders = ThreadPoolExecutor(_core.threads(), "darknet_turbo")
        self._waiting: deque[
            tuple[int, Frame, _Submitted | Exception | Future[_Submitted | Exception]]
        ] = deque()

    def _submit(self, frame: Frame, tag: int, holds_pixels: bool) -> _Submitted | Exception:
        try:
            pixels = self._reader.read(frame)
            self._queue.submit(pixels, tag)
        except Exception as error:
            return error
        return _Submitted(pixels.size, pixels if holds_pixels else None)

    def add(self, frame: Frame, tag: int) -> None:
        """Pixels are submitted at once, since the source may reuse their memory."""
        if is_encoded(frame):
            self._waiting.append(
                (tag, frame, self._decoders.submit(self._submit, frame, tag, False))
            )
        else:
            self._waiting.append((tag, frame, self._submit(frame, tag, True)))

    def _take_oldest(self, milliseconds: int) -> Outcome | None:
        tag, _, state = self._waiting[0]
        if isinstance(state, Future):
            if milliseconds == 0 and not state.done():
                return None
            state = state.result()
        if isinstance(state, Exception):
            return state
        return self._queue.receive(tag, *state.size, milliseconds)

    def take(self, milliseconds: int) -> Iterator[tuple[Frame, Outcome]]:
        """The results that are ready in time, and enough to leave room for another frame."""
        while self._waiting:
            is_full = len(self._waiting) == self._room
            outcome = self._take_oldest(_FOREVER if is_full else milliseconds)
            if outcome is None:
                return
            yield self._waiting.popleft()[1], outcome

    def close(self) -> None:
        self._decoders.shutdown(cancel_futures=True)
        self._queue.close()


def stream_outcomes(
    detector: _core.Detector, batch: int, reader: FrameReader, frames: Iterable[Frame]
) -> Generator[tuple[Frame, Outcome], None, None]:
    """The source runs on the caller's thread, where its CUDA stream and its other state are."""
    window = _Window(detector, batch, reader)
    try:
        source = enumerate(frames)
        while True:
            start = time.perf_counter()
            try:
                tag, frame = next(source)
            except Exception as end:
                yield from window.take(_FOREVER)
                if isinstance(end, StopIteration):
                    return
                raise
            patience = int(1000 * _PATIENCE * (time.perf_counter() - start))
            window.add(frame, tag)
            yield from window.take(patience)
    finally:
        window.close()
