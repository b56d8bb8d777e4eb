"""Draws the pictures that the built-in models are trained and scored on."""

import argparse
import random
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw

NAMES = Path(__file__).with_name("shapes.names").read_text().split()
# Training draws from the seeds at and above this one, so all below it are unseen.
FIRST_TRAINING_SEED = 1_000_000


class Label(NamedTuple):
    """A box in darknet's label format: centre and size as fractions of the picture."""

    class_id: int
    x: float
    y: float
    w: float
    h: float


def iou(a: Label, b: Label) -> float:
    w = min(a.x + a.w / 2, b.x + b.w / 2) - max(a.x - a.w / 2, b.x - b.w / 2)
    h = min(a.y + a.h / 2, b.y + b.h / 2) - max(a.y - a.h / 2, b.y - b.h / 2)
    shared = max(w, 0) * max(h, 0)
    return shared / (a.w * a.h + b.w * b.h - shared)


def random_label(rng: random.Random) -> Label:
    side, aspect = rng.uniform(0.12, 0.42), rng.uniform(0.75, 1.33)
    w, h = side * aspect, side / aspect
    x, y = rng.uniform(w / 2, 1 - w / 2), rng.uniform(h / 2, 1 - h / 2)
    return Label(rng.randrange(len(NAMES)), x, y, w, h)


def draw_shape(picture: Image.Image, label: Label, rng: random.Random) -> None:
    x, y = label.x * picture.width, label.y * picture.height
    dx, dy = label.w * picture.width / 2, label.h * picture.height / 2
    behind = np.asarray(picture)[int(y), int(x)].astype(int)
    colour = tuple(behind)
    while np.abs(behind - colour).sum() < 180:
        colour = tuple(rng.randrange(256) for _ in range(3))
    pen = ImageDraw.Draw(picture)
    name = NAMES[label.class_id]
    if name == "ellipse":
        pen.ellipse((x - dx, y - dy, x + dx, y + dy), colour)
    elif name == "rectangle":
        pen.rectangle((x - dx, y - dy, x + dx, y + dy), colour)
    else:
        apex = x + rng.uniform(-dx, dx) / 2
        pen.polygon([(x - dx, y + dy), (x + dx, y + dy), (apex, y - dy)], colour)


def draw_scene(seed: int, width: int, height: int) -> tuple[Image.Image, list[Label]]:
    """Up to six shapes on a cloudy background, with sensor noise."""
    rng, noise = random.Random(seed), np.random.default_rng(seed)
    clouds = noise.integers(50, 206, 3) + noise.integers(-50, 50, (4, 4, 3))
    picture = Image.fromarray(clouds.astype(np.uint8))
    picture = picture.resize((width, height), Image.Resampling.BICUBIC)
    labels: list[Label] = []
    for _ in range(rng.randint(3, 12)):
        label = random_label(rng)
        if len(labels) < 6 and all(iou(label, other) < 0.02 for other in labels):
            draw_shape(picture, label, rng)
            labels.append(label)
    grain = rng.randint(1, 12)
    pixels = np.asarray(picture) + noise.integers(-grain, grain + 1, (height, width, 3), np.int16)
    return Image.fromarray(pixels.clip(0, 255).astype(np.uint8)), labels


def write_scenes(folder: Path, count: int) -> None:
    """Writes unseen 640x480 pictures, each with its label file."""
    folder.mkdir(parents=True, exist_ok=True)
    for seed in range(count):
        picture, labels = draw_scene(seed, 640, 480)
        picture.save(folder / f"{seed:04}.jpg", quality=85)
        lines = (" ".join(map(str, label)) + "\n" for label in labels)
        (folder / f"{seed:04}.txt").write_text("".join(lines))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("count", type=int)
    arguments = parser.parse_args()
    write_scenes(arguments.folder, arguments.count)
