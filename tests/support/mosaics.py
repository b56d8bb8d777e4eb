"""Large pictures with darknet's labels, made of a folder's photos."""

import random
from pathlib import Path

from PIL import Image

WIDTH, HEIGHT = 3840, 2160


def write_mosaics(photos, folder, columns, rows, seed=0):
    """Uses each photo once, stretched to its cell. Spare cells stay gray. Returns the paths."""
    left = sorted(Path(photos).glob("*.jpg"))
    random.Random(seed).shuffle(left)
    width, height = WIDTH // columns, HEIGHT // rows
    Path(folder).mkdir(parents=True, exist_ok=True)
    paths = []
    for first in range(0, len(left), columns * rows):
        mosaic, lines = Image.new("RGB", (WIDTH, HEIGHT), "gray"), []
        for cell, photo in enumerate(left[first : first + columns * rows]):
            row, column = divmod(cell, columns)
            with Image.open(photo) as picture:
                mosaic.paste(picture.resize((width, height)), (column * width, row * height))
            for line in photo.with_suffix(".txt").read_text().splitlines():
                class_id, x, y, w, h = map(float, line.split())
                box = ((column + x) / columns, (row + y) / rows, w / columns, h / rows)
                lines.append(f"{class_id:.0f} {' '.join(f'{value:.7f}' for value in box)}\n")
        paths.append(Path(folder) / f"{len(paths)}.bmp")
        mosaic.save(paths[-1])
        paths[-1].with_suffix(".txt").write_text("".join(lines))
    return paths
