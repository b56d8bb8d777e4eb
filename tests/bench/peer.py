"""A network in PyTorch with cuDNN, in a process of its own, to check ours against and to time."""

import atexit
import multiprocessing
import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from multiprocessing.connection import Connection
from pathlib import Path
from typing import NamedTuple


class Case(NamedTuple):
    model: str
    width: int
    height: int
    batch: int = 1
    arithmetic: str = "fp16"

    def __str__(self) -> str:
        size = self.width if self.width == self.height else f"{self.width}x{self.height}"
        return f"{self.model} {size}, batch {self.batch}" + ", fp32" * (self.arithmetic == "fp32")


class Files(NamedTuple):
    cfg: Path
    weights: Path
    saved: Path  # our input and heads


class Style(NamedTuple):
    compiled: bool = True
    channels_last: bool = True


class Answer(NamedTuple):
    """Distances are of the heads, from those of PyTorch without compiling."""

    our_distance: float
    own_distance: float
    milliseconds: float


# Relative L2 between two runtimes. In fp16 each is up to 1e-2 from the truth.
TOLERANCES = {"fp16": 2e-2, "fp32": 1e-3}


def serve(case: Case, files: Files, style: Style, orders: Connection) -> None:
    """Compiles at once. Each order then gets an Answer about the heads that were saved last."""
    import numpy as np
    import torch
    from darknet_torch import Darknet

    torch.set_grad_enabled(False)
    torch.set_num_threads(1)
    torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = False
    stored, dtype = (
        (np.float16, torch.half) if case.arithmetic == "fp16" else (np.float32, torch.float)
    )
    layout = torch.channels_last if style.channels_last else torch.contiguous_format
    model = Darknet(files.cfg).eval()
    model.load(files.weights)
    for convolution in model.convolutions():
        convolution.fold()
    model = model.to("cuda", dtype).to(memory_format=layout)

    def read_saved(shapes: list[tuple[int, int, int]]) -> list[torch.Tensor]:
        saved = torch.from_numpy(np.fromfile(files.saved, stored)).cuda()
        tensors: list[torch.Tensor] = []
        for channels, height, width in shapes:
            pitch = -(-channels // 8) * 8 if tensors else 4
            count = case.batch * height * width * pitch
            part, saved = saved[:count].view(case.batch, height, width, pitch), saved[count:]
            tensors.append(
                part[..., :channels].permute(0, 3, 1, 2).contiguous(memory_format=layout)
            )
        return tensors

    input_shape = (3, case.height, case.width)
    (pictures,) = read_saved([input_shape])
    # torch.compile gets some networks wrong, so it cannot be the judge.
    wanted = torch.cat([head.float().flatten() for head in model(pictures)])

    def distance(heads: list[torch.Tensor]) -> float:
        got = torch.cat([head.float().flatten() for head in heads])
        return float((got - wanted).norm() / wanted.norm())

    options = {"layout_optimization": style.channels_last}
    network = torch.compile(model, options=options) if style.compiled else model
    # cuDNN keeps the kernels that it first finds fastest, so it may only look on an idle card.
    network(pictures)
    torch.cuda.synchronize()
    orders.send(None)
    orders.recv()
    torch.backends.cudnn.benchmark = True
    graph = torch.cuda.CUDAGraph()

    @torch.no_grad()
    def record() -> list[torch.Tensor]:
        for _ in range(3):
            network(pictures)
        with torch.cuda.graph(graph):
            return list(network(pictures))

    # Those choices belong to a thread, so a new one starts without any.
    with ThreadPoolExecutor(1) as fresh:
        heads = fresh.submit(record).result()
    while True:
        times = []
        for _ in range(22):
            start = time.perf_counter()
            for _ in range(10):
                graph.replay()
            torch.cuda.synchronize()
            times.append((time.perf_counter() - start) * 100)
        ours = read_saved([input_shape, *(head.shape[1:] for head in heads)])[1:]
        orders.send(Answer(distance(ours), distance(heads), statistics.median(times[1:])))
        orders.recv()


class Peer:
    """Starts compiling in the background. `files.saved` must exist."""

    def __init__(self, case: Case, files: Files, style: Style) -> None:
        self.case = case
        self.orders, there = multiprocessing.Pipe()
        process = multiprocessing.Process(target=serve, args=(case, files, style, there))
        process.start()
        atexit.register(process.kill)
        there.close()

    def await_compiled(self) -> None:
        self.orders.recv()

    def check_and_time(self) -> Answer:
        """A peer that is wrong is still timed, with a warning."""
        self.orders.send(None)
        answer: Answer = self.orders.recv()
        tolerance = TOLERANCES[self.case.arithmetic]
        if not answer.our_distance < tolerance:
            raise SystemExit(f"{self.case}: our heads are {answer.our_distance:.1e} from PyTorch's")
        if not answer.own_distance < tolerance:
            print(
                f"{self.case}: torch.compile's heads are {answer.own_distance:.1e}"
                " from those of PyTorch without it"
            )
        return answer
