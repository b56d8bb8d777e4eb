"""Times each network beside the same one under torch.compile, after checking that they agree."""

import argparse
import multiprocessing
import statistics
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from multiprocessing.connection import Connection
from pathlib import Path
from typing import NamedTuple

TOLERANCE = 2e-2  # relative L2 between two fp16 runtimes, each up to 1e-2 from the truth


class Case(NamedTuple):
    model: str
    width: int
    height: int
    batch: int = 1

    def __str__(self) -> str:
        size = self.width if self.width == self.height else f"{self.width}x{self.height}"
        return f"{self.model} {size}, batch {self.batch}"


CASES = [
    *(Case("yolov3", 416, 416, batch) for batch in (1, 4, 8, 32)),
    Case("yolov3", 608, 608),
    Case("yolov3", 320, 320),
    Case("yolov3", 544, 320),
    Case("yolov3-3-classes", 416, 416),
    Case("yolov2", 416, 416),
    Case("yolov3-tiny", 416, 416),
    Case("yolo-fastest", 320, 320),
    Case("yolo-fastest", 320, 320, 32),
    Case("yolov4", 416, 416),
    Case("yolov4-tiny", 416, 416),
    Case("yolov7-tiny", 416, 416),
]


class Files(NamedTuple):
    cfg: Path
    weights: Path
    saved: Path


def write_cfg(model: str, folders: list[Path], work: Path) -> bool:
    name = model.removesuffix("-3-classes") + ".cfg"
    found = [folder / name for folder in folders if (folder / name).exists()]
    if not found:
        print(f"skipped {model}: no {name} in {', '.join(map(str, folders))}")
        return False
    text = found[0].read_text()
    if model.endswith("-3-classes"):
        text = text.replace("classes=80", "classes=3").replace("filters=255", "filters=24")
    (work / f"{model}.cfg").write_text(text)
    return True


def files_of(case: Case, work: Path) -> Files:
    return Files(work / f"{case.model}.cfg", work / f"{case.model}.weights", work / f"{case}.bin")


def run_ours(arguments: argparse.Namespace, case: Case, files: Files, *actions: str) -> str:
    command = [arguments.program, files.cfg, files.weights, arguments.picture, *case[1:], *actions]
    return subprocess.check_output([str(word) for word in command], text=True)


def serve_peer(case: Case, files: Files, eager: bool, orders: Connection) -> None:
    """Compiles at once, reports its distance from our heads, and is timed when told to."""
    import numpy as np
    import torch
    from darknet_torch import Darknet

    torch.set_grad_enabled(False)
    torch.set_num_threads(1)
    model = Darknet(files.cfg).eval()
    model.load(files.weights)
    for convolution in model.convolutions():
        convolution.fold()
    model = model.half().cuda().to(memory_format=torch.channels_last)
    saved = torch.from_numpy(np.fromfile(files.saved, np.float16)).cuda()

    def take(height: int, width: int, channels: int, pitch: int) -> torch.Tensor:
        nonlocal saved
        count = case.batch * height * width * pitch
        part, saved = saved[:count].view(case.batch, height, width, pitch), saved[count:]
        return part[..., :channels].contiguous().permute(0, 3, 1, 2)

    pictures = take(case.height, case.width, 3, 4)
    network = model if eager else torch.compile(model)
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
    times = []
    for _ in range(22):
        start = time.perf_counter()
        for _ in range(10):
            graph.replay()
        torch.cuda.synchronize()
        times.append((time.perf_counter() - start) * 100)
    ours = [take(h.shape[2], h.shape[3], h.shape[1], -(-h.shape[1] // 8) * 8) for h in heads]
    got, wanted = (torch.cat([h.float().flatten() for h in side]) for side in (ours, heads))
    orders.send((float((got - wanted).norm() / wanted.norm()), statistics.median(times[1:])))


def start_peer(case: Case, files: Files, eager: bool) -> Connection:
    here, there = multiprocessing.Pipe()
    multiprocessing.Process(target=serve_peer, args=(case, files, eager, there)).start()
    there.close()
    return here


def draw_chart(rows: list[tuple[Case, float, float]], path: Path) -> None:
    from matplotlib import pyplot

    pyplot.rcParams["svg.fonttype"] = "none"
    figure, axes = pyplot.subplots(figsize=(7, 0.3 * len(rows) + 0.9), layout="constrained")
    bars = axes.barh([str(case) for case, _, _ in rows], [peer / ours for _, ours, peer in rows])
    axes.bar_label(bars, fmt="%.2fx", padding=3)
    axes.axvline(1, color="black", linewidth=1)
    axes.invert_yaxis()
    axes.margins(x=0.1)
    axes.set_xlabel("speed-up over torch.compile with cuDNN, network only, fp16")
    figure.savefig(path, metadata={"Date": None})


def compare(arguments: argparse.Namespace, cases: list[Case], work: Path) -> None:
    with ThreadPoolExecutor() as pool:
        firsts = {case.model: case for case in reversed(cases)}.values()
        for batch in (firsts, cases):
            jobs = [(case, files_of(case, work)) for case in batch]
            list(pool.map(lambda job: run_ours(arguments, *job, f"save={job[1].saved}"), jobs))
    eager = arguments.peer == "eager"
    wanted = [] if arguments.peer == "0" else cases
    peers = {case: start_peer(case, files_of(case, work), eager) for case in wanted}
    for peer in peers.values():
        peer.recv()

    rows = []
    summary = [f"{'ms':34} {'ours':>7} {'peer':>7} {'ratio':>6} {'pictures/s':>10}  heads differ"]
    for case in cases:
        distance, theirs = 0.0, float("nan")
        if peers:
            peers[case].send(None)
            distance, theirs = peers[case].recv()
        if not distance < TOLERANCE:
            raise SystemExit(f"{case}: our heads are {distance:.1e} from the peer's")
        total, layers = run_ours(
            arguments, case, files_of(case, work), "time", "memory", "layers"
        ).split("\n", 1)
        print(f"\n{case}\n{layers}", flush=True)
        ours = float(total)
        rows.append((case, ours, theirs))
        summary.append(
            f"{case!s:34} {ours:7.3f} {theirs:7.3f} {theirs / ours:6.2f}"
            f" {1e3 * case.batch / ours:10.0f}  {f'{distance:.1e}' if peers else 'not checked'}"
        )
    print("\n".join(summary))
    if peers and arguments.chart:
        draw_chart(rows, arguments.chart)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="bench-network")
    parser.add_argument("picture", type=Path)
    parser.add_argument("folders", type=Path, nargs="+", help="where to look for cfgs")
    parser.add_argument("--model", default="", help="a model, or a case as the table names it")
    parser.add_argument("--peer", choices=["0", "1", "eager"], default="1")
    parser.add_argument("--chart", type=Path)
    arguments = parser.parse_args()
    cases = [case for case in CASES if arguments.model in ("", case.model, str(case))]
    if not cases:
        parser.error(f"the models are {', '.join(sorted({case.model for case in CASES}))}")
    with tempfile.TemporaryDirectory() as folder:
        models = dict.fromkeys(case.model for case in cases)
        present = [name for name in models if write_cfg(name, arguments.folders, Path(folder))]
        compare(arguments, [case for case in cases if case.model in present], Path(folder))


if __name__ == "__main__":
    main()
