"""Tiles beside SAHI around the same model: accuracy on mosaics, and the time of a 4K frame."""

import argparse
import itertools
import tempfile
import time
from pathlib import Path
from typing import Any

import darknet_turbo
import numpy as np
from bench.python import medians
from PIL import Image
from support import coco, mosaics, sahi_peer

LAYOUTS = ((4, 3), (6, 4), (8, 8))
FRAMES = 24  # more than the processor's caches hold
HUGE = 20_000


def results_of(detector: darknet_turbo.Detector, pictures: list[Path]) -> list[dict[str, Any]]:
    return [
        {
            "image_id": int(path.stem),
            "category_id": coco.CATEGORY_IDS[class_id],
            "bbox": [*box[:2], *(box[2:] - box[:2])],
            "score": score,
        }
        for path, found in zip(pictures, detector(list(pictures)), strict=True)
        for box, score, class_id in zip(found.xyxy, found.confidence, found.class_id, strict=True)
    ]


def measure_accuracy(model: list[Path], pictures: list[Path], label: str) -> None:
    truth = coco.annotations_of(pictures)
    for threshold in (0.005, 0.25):
        untiled, tiled = (
            darknet_turbo.Detector(model[0], model[1], threshold=threshold, tiles=on)
            for on in (False, True)
        )
        without, ours = (
            coco.evaluate(truth, results_of(each, pictures))[1] for each in (untiled, tiled)
        )
        theirs = {
            "/".join(merge): coco.evaluate(
                truth, sahi_peer.coco_results(untiled, threshold, pictures, merge)
            )[1]
            for merge in sahi_peer.MERGES
        }
        listed = ", ".join(f"{merge} {figure:.1f}" for merge, figure in theirs.items())
        print(
            f"AP50, {label}, above {threshold}: {ours:.1f}; untiled {without:.1f}; SAHI's {listed}",
            flush=True,
        )
        if not ours >= max(theirs.values()):
            raise SystemExit("the tiles are less accurate than SAHI's")


def measure_times(model: list[Path], pictures: list[Path]) -> None:
    frames = [np.array(Image.open(pictures[i % 2])) for i in range(FRAMES)]
    each = itertools.cycle(frames)
    untiled, tiled = (darknet_turbo.Detector(model[0], model[1], tiles=on) for on in (False, True))
    (ours,) = medians([lambda: tiled(next(each), format="rgb")], 100)
    (theirs,) = medians([lambda: sahi_peer.predict(untiled, 0.25, next(each))], 4)
    paced = []
    for frame in frames * 4:
        time.sleep(1 / 30)
        start = time.perf_counter()
        tiled(frame, format="rgb")
        paced.append(time.perf_counter() - start)
    (streamed,) = medians([lambda: sum(map(len, tiled.stream(frames * 20, format="rgb")))], 1)
    print(
        f"a 4K frame: {1e3 * ours:.2f} ms; at 30 frames a second {1e3 * np.median(paced):.2f}; "
        f"in a stream {1e3 * streamed / (20 * FRAMES):.2f}; SAHI {1e3 * theirs:.1f}",
        flush=True,
    )


def measure_huge_picture(model: list[Path], pictures: list[Path]) -> None:
    import torch

    huge = np.tile(np.array(Image.open(pictures[0])), (10, 6, 1))[:HUGE, :HUGE]
    detector = darknet_turbo.Detector(model[0], model[1], tiles=True)
    vacant = torch.cuda.mem_get_info()[0]
    for picture in (huge[: mosaics.HEIGHT, : mosaics.WIDTH], huge):
        count = len(detector(picture, format="rgb"))
        start = time.perf_counter()
        detector(picture, format="rgb")
        seconds, taken = time.perf_counter() - start, vacant - torch.cuda.mem_get_info()[0]
        print(
            f"{picture.shape[1]}x{picture.shape[0]}: {count} boxes in {1e3 * seconds:.0f} ms, "
            f"with {taken / 1e6:.0f} MB of the card for its batches",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
    model = [data / f"models/yolov4-tiny.{kind}" for kind in ("cfg", "weights")]
    with tempfile.TemporaryDirectory() as folder:
        sets = {
            (columns, rows): mosaics.write_mosaics(
                data / "coco64", f"{folder}/{columns}", columns, rows
            )
            for columns, rows in LAYOUTS
        }
        for (columns, rows), pictures in sets.items():
            measure_accuracy(model, pictures, f"{columns}x{rows} photos")
        measure_times(model, sets[6, 4])
        measure_huge_picture(model, sets[6, 4])


if __name__ == "__main__":
    main()
