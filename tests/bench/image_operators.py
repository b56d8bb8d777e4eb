"""Times the image operators beside OpenCV on the CPU and NPP, after checking each result."""

import argparse
import ctypes
import math
import statistics
import timeit
from collections import defaultdict
from typing import NamedTuple

import cv2
import numpy as np
import torch
from bench.npp import Npp
from bench.timing import copy_rate, graph_time
from image import operators
from image.operators import Case, Image

SIZES = ((320, 240), (640, 480), (1920, 1080), (3840, 2160))
ROTATED_BYTES, MOST_COPIES, LEAST_LAUNCHES = 200e6, 16, 12
NOT_PER_PIXEL = ("pad", "flip", "resize", "warp", "dilate", "erode")


class Timing(NamedTuple):
    """In microseconds. NPP's is NaN where it has no such operator."""

    ours: float
    opencv: float
    npp: float
    moved_bytes: int
    is_largest: bool


def measure(library: ctypes.CDLL, npp: Npp, case: Case, is_largest: bool) -> Timing:
    expected = case.expected()
    arrays = [*case.sources, expected]
    moved = sum(array.nbytes for array in arrays)
    if case.name == "YUV2GRAY_420":
        moved = 2 * expected.nbytes
    copies = min(math.ceil(ROTATED_BYTES / moved) + 1, MOST_COPIES)
    stacks = [torch.from_numpy(array).cuda().repeat(copies, 1, 1, 1) for array in arrays]
    stacks[-1].fill_(77)
    rotation = [
        [
            case.describe(array, stack[copy].data_ptr(), array[0].nbytes, array is expected)
            for array, stack in zip(arrays, stacks, strict=True)
        ]
        for copy in range(copies)
    ]

    def launch(images: list[Image]) -> None:
        stream = torch.cuda.current_stream().cuda_stream
        operators.call(library, case.function, *images, *case.arguments, stream=stream)

    launch(rotation[0])
    case.check(stacks[-1][0].cpu().numpy(), expected)
    peer = npp.launcher(case, rotation[0])
    if peer:
        peer(rotation[0])  # its first call may do what a capture forbids
    rotation *= math.ceil(LEAST_LAUNCHES / copies)
    on_cpu = timeit.repeat(lambda: case.opencv(*case.sources, dst=expected), number=1, repeat=3)
    theirs = graph_time(peer, rotation) if peer else math.nan
    return Timing(graph_time(launch, rotation), 1e6 * min(on_cpu), theirs, moved, is_largest)


def print_table(rows: dict[tuple[str, str], list[Timing]], rate: float) -> None:
    print(f"{'':30}{'speed-up over OpenCV':>24}{'at 3840x2160':>30}")
    print(f"{'':30}{'min':>8}{'median':>8}{'max':>8}{'us':>10}{'of copy':>9}{'over NPP':>11}")
    shares, ratios = [], []
    for (name, kind), timings in sorted(rows.items(), key=lambda row: row[0][0].lower()):
        gains = sorted(each.opencv / each.ours for each in timings)
        large = [each for each in timings if each.is_largest]
        share = statistics.median(each.moved_bytes / each.ours / rate for each in large)
        over_npp = [each.npp / each.ours for each in large if each.npp > 0]
        shares += [share] * (not name.startswith(NOT_PER_PIXEL))
        ratios += over_npp
        print(
            f"{name:22}{kind:8}{gains[0]:8.1f}{statistics.median(gains):8.1f}{gains[-1]:8.1f}"
            f"{statistics.median(each.ours for each in large):10.1f}{share:9.0%} ",
            *(f"{ratio:.2f}" for ratio in over_npp),
        )
    print(f"median per-pixel operator: {statistics.median(shares):.0%} of copy bandwidth")
    if ratios:
        print(f"over NPP: median {statistics.median(ratios):.2f}x, least {min(ratios):.2f}x")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", type=ctypes.CDLL)
    parser.add_argument("--largest", action="store_true", help="only 3840x2160, for tuning")
    arguments = parser.parse_args()
    rate, npp, rows = copy_rate(), Npp(), defaultdict(list)
    print(f"{torch.cuda.get_device_name()} copies at {rate / 1e6:.2f} TB/s.")
    print(
        f"OpenCV {cv2.__version__}, {cv2.getNumThreads()} threads: best of 3, with no allocation."
    )
    print("Ours and NPP: time a launch in a CUDA graph, with images on the card, so no upload.")
    print("Speed-ups are over sizes and channels; NPP's figures are for 1, 3 and 4 channels.")
    torch.cuda.set_stream(torch.cuda.Stream())
    for size in SIZES[-1:] if arguments.largest else SIZES:
        for kind, dtype in (("bytes", np.uint8), ("floats", np.float32)):
            for case in operators.usual_cases(operators.Pixels(*size, dtype)):
                rows[case.name, kind].append(
                    measure(arguments.library, npp, case, size == SIZES[-1])
                )
    print_table(rows, rate)


if __name__ == "__main__":
    main()
