"""Times fresh frames from host memory to boxes, beside the network alone and stock darknet."""

import argparse
import os
import subprocess
import tempfile
from pathlib import Path

from bench.command import write_yolov3

CASES = {
    "paced": "1080p, paced",
    "pinned": "1080p, paced, pinned",
    "many": "256 photos a call",
    "queue": "16 threads on a queue",
}


def output_of(*words: object) -> str:
    return subprocess.check_output(list(map(str, words)), text=True)


def write_1080p(picture: Path) -> Path:
    from PIL import Image

    Image.open(picture).convert("RGB").resize((1920, 1080)).save("1080p.ppm")
    return Path("1080p.ppm")


def measure(build: Path, model: tuple[Path, Path], picture: Path, large: Path) -> None:
    alone, batched = (
        float(output_of(build / "bench-network", *model, picture, 416, 416, batch, "time"))
        for batch in (1, 32)
    )
    network_rate = 32e3 / batched
    print(f"the network alone: {alone:.3f} ms, and {network_rate:.0f}/s at batch 32")
    frames = (build / "bench-frames", *model)
    *lines, idle = (
        output_of(*frames, large, "paced", "pinned")
        + output_of(*frames, picture, "many", "queue", "idle")
    ).splitlines()
    print(f"{'':24} {'median ms':>9} {'p99 ms':>8} {'frames/s':>9}  the network's share")
    for name, median, slow, rate in map(str.split, lines):
        is_paced = name in ("paced", "pinned")
        share = alone / float(median) if is_paced else float(rate) / network_rate
        print(f"{CASES[name]:24} {median:>9} {slow:>8} {rate:>9}  {share:.0%}")
    print(f"an idle detector and queue use {float(idle.split()[1]):.2%} of a core", flush=True)


def compare_with_stock(compare: Path, model: tuple[Path, Path], pictures: list[Path]) -> None:
    """The newer forks are fastest with their CUDA graph. pjreddie's ignores the key."""
    Path("stock.cfg").write_text(model[0].read_text().replace("[net]", "[net]\nuse_cuda_graph=1"))
    for picture in pictures:
        print(output_of(compare, "stock.cfg", model[1], picture), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("build", "compare", "picture", "models"):
        parser.add_argument(name, type=lambda path: Path(path).resolve())
    parser.add_argument("--reads-yolov4", action="store_true", help="compare's darknet does")
    arguments = parser.parse_args()
    tiny = (arguments.models / "yolov4-tiny.cfg", arguments.models / "yolov4-tiny.weights")
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        write_yolov3(arguments.build, arguments.picture)
        pictures = [arguments.picture, write_1080p(arguments.picture)]
        for name, model in ("YOLOv3", (Path("v3.cfg"), Path("v3.weights"))), ("YOLOv4-tiny", tiny):
            print(f"\n{name}")
            if not all(path.exists() for path in model):
                print(f"skipped: not in {arguments.models}")
                continue
            measure(arguments.build, model, *pictures)
            if model != tiny or arguments.reads_yolov4:
                compare_with_stock(arguments.compare, model, pictures)


if __name__ == "__main__":
    main()
