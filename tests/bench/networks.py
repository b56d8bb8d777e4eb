"""Times each network beside the same one under torch.compile, after checking that they agree."""

import argparse
import os
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from bench.peer import Case, Files, Peer, Style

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
    Case("yolo-fastest-3-classes", 448, 256, 24),
    Case("yolov4", 416, 416),
    Case("yolov4", 608, 608, 8),
    Case("yolov4-3-classes", 512, 288, 6),
    Case("yolov4-tiny", 416, 416),
    Case("yolov4-tiny", 416, 416, 64),
    Case("yolov7-tiny", 416, 416),
    *(Case("csresnext50-panet-spp", 512, 512, batch) for batch in (1, 8)),
]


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


def run_ours(
    program: Path, picture: Path, case: Case, files: Files, *actions: str, **settings: str
) -> str:
    """Untuned, unless the settings for its environment say otherwise."""
    command = [
        program,
        files.cfg,
        files.weights,
        picture,
        case.width,
        case.height,
        case.batch,
        *actions,
    ]
    environment = os.environ | {"DARKNET_TURBO": case.arithmetic, "DARKNET_TURBO_TUNING": "off"}
    return subprocess.check_output(list(map(str, command)), text=True, env=environment | settings)


def save_all(program: Path, picture: Path, cases: list[Case], work: Path) -> None:
    """A model's first run generates its weights, so that goes ahead of the others."""

    def save(case: Case) -> None:
        files = files_of(case, work)
        run_ours(program, picture, case, files, f"save={files.saved}")

    with ThreadPoolExecutor() as pool:
        list(pool.map(save, {case.model: case for case in reversed(cases)}.values()))
        list(pool.map(save, cases))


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
    save_all(arguments.program, arguments.picture, cases, work)
    style = Style(compiled=arguments.peer != "eager")
    wanted = [] if arguments.peer == "0" else cases
    peers = {case: Peer(case, files_of(case, work), style) for case in wanted}
    for peer in peers.values():
        peer.await_compiled()

    rows = []
    summary = [f"{'ms':34} {'ours':>7} {'peer':>7} {'ratio':>6} {'pictures/s':>10}  heads differ"]
    for case in cases:
        distance, _, theirs = peers[case].check_and_time() if peers else [float("nan")] * 3
        total, layers = run_ours(
            arguments.program,
            arguments.picture,
            case,
            files_of(case, work),
            "time",
            "memory",
            "layers",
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
    parser.add_argument(
        "--model", default="", help="models, or cases as the table names them, with ; between"
    )
    parser.add_argument("--peer", choices=["0", "1", "eager"], default="1")
    parser.add_argument("--chart", type=Path)
    arguments = parser.parse_args()
    wanted = {name.strip() for name in arguments.model.split(";")} - {""}
    known = {case.model for case in CASES}
    if unknown := wanted - known - set(map(str, CASES)):
        parser.error(f"there is no {min(unknown)!r}; the models are {', '.join(sorted(known))}")
    cases = [case for case in CASES if not wanted or wanted & {case.model, str(case)}]
    with tempfile.TemporaryDirectory() as folder:
        models = dict.fromkeys(case.model for case in cases)
        present = [name for name in models if write_cfg(name, arguments.folders, Path(folder))]
        compare(arguments, [case for case in cases if case.model in present], Path(folder))


if __name__ == "__main__":
    main()
