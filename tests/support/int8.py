"""What int8 does to a model's boxes, measured with the command and nothing of calibrate's own."""

import json
import re
from pathlib import Path
from typing import NamedTuple

from PIL import Image, ImageOps
from support.programs import run


class Outcome(NamedTuple):
    photos: tuple[int, int]  # boxes that are kept, and clear
    views: tuple[int, int]  # the same on save_views of them
    products: int  # percent in int8
    map_change: float  # in points; NaN without labels for the model's classes


def output_of(*words, mode=""):
    return run(*words, env={"DARKNET_TURBO": mode}).out


def overlap(first, second):
    a, b = first["relative_coordinates"], second["relative_coordinates"]

    def shared(centre, size):
        start = max(a[centre] - a[size] / 2, b[centre] - b[size] / 2)
        return max(min(a[centre] + a[size] / 2, b[centre] + b[size] / 2) - start, 0)

    common = shared("center_x", "width") * shared("center_y", "height")
    return common / (a["width"] * a["height"] + b["width"] * b["height"] - common)


def count_kept(exact, found):
    """Of two results in the command's JSON, at the default threshold: kept, and clear."""
    kept = [
        any(o["class_id"] == box["class_id"] and overlap(o, box) > 0.7 for o in tried["objects"])
        for picture, tried in zip(exact, found, strict=True)
        for box in picture["objects"]
        if box["confidence"] > 0.35
    ]
    return sum(kept), len(kept)


def save_views(photos, folder: Path):
    """Each photo whole and in two crops, and the same mirrored. A box is mostly lost where NMS has
    a near tie, and each view has other ties, so their share is far steadier than the photos'."""
    folder.mkdir(exist_ok=True)
    for number, path in enumerate(photos):
        with Image.open(path) as file:
            photo = file.convert("RGB")
        w, h = photo.size
        crops = (0, 0, w, h), (w // 12, 0, w, h - h // 15), (0, h // 11, w - w // 14, h)
        for index, view in enumerate(map(photo.crop, crops)):
            view.save(folder / f"{number}-{index}.ppm")
            ImageOps.mirror(view).save(folder / f"{number}-{index}-mirrored.ppm")
    return folder


def try_int8(command, model, fitting, tried, work: Path, has_labels=False):
    """Calibrates on some pictures, and compares int8 with fp32 on others."""
    calibration, listed = work / "tried.int8", work / "tried.txt"
    listed.write_text("".join(f"{path}\n" for path in tried))
    report = output_of(command, "calibrate", *model, *fitting, "-out", calibration)

    def both_ways(*words):
        return (
            output_of(command, *words, mode="fp32"),
            output_of(command, *words, "-calibration", calibration),
        )

    counts = (
        count_kept(*map(json.loads, both_ways("detect", *model, pictures, "-out", "-")))
        for pictures in (listed, save_views(tried, work / "views"))
    )
    change = float("nan")
    if has_labels:
        exact, found = (
            float(re.findall(r"([\d.]+) ?%", text)[-1]) for text in both_ways("map", *model, listed)
        )
        change = found - exact
    return Outcome(*counts, int(re.search(r"(\d+)% of the products", report)[1]), change)
