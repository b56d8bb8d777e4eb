"""Timing on the GPU."""

import math
import statistics
import time
from collections.abc import Callable
from itertools import pairwise

import torch
from torch import Tensor

PAST_L2 = 400e6  # bytes that a rotation of buffers covers
Kernel = Callable[[Tensor, Tensor], object]


def wall_time(work: Callable[[], object], rounds: int = 21) -> float:
    """Microseconds from the call until the card is idle."""
    times = []
    for _ in range(rounds + 1):
        start = time.perf_counter()
        work()
        torch.cuda.synchronize()
        times.append((time.perf_counter() - start) * 1e6)
    return statistics.median(times[1:])


def replay_time(graph: torch.cuda.CUDAGraph) -> float:
    """Microseconds a replay, queued behind another so that the host's latency does not count."""
    marks = [torch.cuda.Event(enable_timing=True) for _ in range(6)]
    for mark in marks:
        graph.replay()
        mark.record()
    torch.cuda.synchronize()
    return statistics.median(1e3 * float(a.elapsed_time(b)) for a, b in pairwise(marks))


def device_time(kernel: Kernel, source: Tensor, target: Tensor) -> float:
    """Microseconds a launch, in a graph that rotates through more buffers than L2 holds."""
    copies = min(math.ceil(PAST_L2 / (source.nbytes + target.nbytes)), 500)
    pairs = [(source.clone(), target.clone()) for _ in range(copies)] * math.ceil(4 / copies)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        for pair in pairs:
            kernel(*pair)
    return replay_time(graph) / len(pairs)


def copy_rate() -> float:
    """Bytes read and written a microsecond, by a kernel: a graph's own copy is slower."""
    source = torch.rand(1 << 28, device="cuda")
    return 2 * int(source.nbytes) / device_time(lambda a, b: torch.neg(a, out=b), source, source)
