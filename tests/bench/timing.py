"""Timing on the GPU."""

import math
import statistics
import time
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import TypeVar

import torch
from torch import Tensor

PAST_L2 = 400e6  # bytes that a rotation of buffers covers
Kernel = Callable[[Tensor, Tensor], object]
Buffers = TypeVar("Buffers")


def wall_time(work: Callable[[], object], rounds: int = 21) -> float:
    """Microseconds from the call until the card is idle."""
    times = []
    for _ in range(rounds + 1):
        start = time.perf_counter()
        work()
        torch.cuda.synchronize()
        times.append((time.perf_counter() - start) * 1e6)
    return statistics.median(times[1:])


def graph_time(launch: Callable[[Buffers], object], rotation: Sequence[Buffers]) -> float:
    """Microseconds a launch, in a CUDA graph that has one for each entry of the rotation."""
    graph, stream = torch.cuda.CUDAGraph(), torch.cuda.current_stream()
    # The default stream cannot be captured. Another is kept, since a peer may be bound to it.
    with torch.cuda.graph(graph, stream=None if stream == torch.cuda.default_stream() else stream):
        for buffers in rotation:
            launch(buffers)
    # Each replay is queued behind another, so that the host's latency does not count.
    marks = [torch.cuda.Event(enable_timing=True) for _ in range(6)]
    for mark in marks:
        graph.replay()
        mark.record()
    torch.cuda.synchronize()
    replay = statistics.median(1e3 * float(a.elapsed_time(b)) for a, b in pairwise(marks))
    return replay / len(rotation)


def device_time(kernel: Kernel, source: Tensor, target: Tensor) -> float:
    """graph_time over more copies of the two tensors than L2 holds."""
    copies = min(math.ceil(PAST_L2 / (source.nbytes + target.nbytes)), 500)
    pairs = [(source.clone(), target.clone()) for _ in range(copies)]
    return graph_time(lambda pair: kernel(*pair), pairs * math.ceil(4 / copies))


def copy_rate() -> float:
    """Bytes read and written a microsecond, by a kernel: a graph's own copy is slower."""
    source = torch.rand(1 << 28, device="cuda")
    return 2 * int(source.nbytes) / device_time(lambda a, b: torch.neg(a, out=b), source, source)
