"""Takes a list of frames through a detector, in batches."""

from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor

from . import _core
from ._frames import Frame, FrameReader, is_encoded
from ._pool import Outcome, Pool

# A long list is cut into calls of this many batches, between which Ctrl-C works.
_BATCHES_A_CALL = 16


def _try_reading(reader: FrameReader, frame: Frame) -> _core.Frame | Exception:
    try:
        return reader.read(frame)
    except Exception as error:
        return error


def list_outcomes(
    pool: Pool, batch: int, reader: FrameReader, frames: Sequence[Frame]
) -> Iterator[Outcome]:
    """`batch` is the number of frames that fill one of the pool's batches."""
    # Decoded pictures take memory, so no more are held than keep the cores and the card busy.
    batches = -(-_core.threads() // batch) if any(map(is_encoded, frames)) else _BATCHES_A_CALL
    step = batches * batch
    with ThreadPoolExecutor(_core.threads(), "darknet_turbo") as decoders:
        for start in range(0, len(frames), step):
            # Tensors are read on this thread, whose current stream they must follow.
            started = [
                decoders.submit(_try_reading, reader, frame)
                if is_encoded(frame)
                else _try_reading(reader, frame)
                for frame in frames[start : start + step]
            ]
            read = [each.result() if isinstance(each, Future) else each for each in started]
            found = iter(pool.detect([each for each in read if isinstance(each, _core.Frame)]))
            for each in read:
                yield each if isinstance(each, Exception) else next(found)
