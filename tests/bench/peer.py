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


# Relative L2 between two runtimes. In fp16 each is up to 1e-2 from the truth.
TOLERANCES = {"fp16": 2e-2, "fp32": 1e-3}


def serve(case: Case, files: Files, style: Style, orders: Connection) -> None:
    """Compiles at once. Each order is then answered with the saved heads' distance, and a time."""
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
        got, wanted = (torch.cat([h.float().flatten() for h in side]) for side in (ours, heads))
        orders.send((float((got - wanted).norm() / wanted.norm()), statistics.median(times[1:])))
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

    def check_and_time(self) -> tuple[float, float]:
        """The distance from the heads that were saved last, and the peer's time in ms."""
        self.orders.send(None)
        distance, milliseconds = self.orders.recv()
        if not distance < TOLERANCES[self.case.arithmetic]:
            raise SystemExit(f"{self.case}: our heads are {distance:.1e} from the peer's")
        return distance, milliseconds
