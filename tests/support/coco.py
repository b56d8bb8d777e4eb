"""COCO's files and its measure, by pycocotools."""

import contextlib
import io
import json
from pathlib import Path

from PIL import Image
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

UNUSED_IDS = (12, 26, 29, 30, 45, 66, 68, 69, 71, 83)
CATEGORY_IDS = [number for number in range(1, 91) if number not in UNUSED_IDS]


def annotations_of(pictures):
    """From darknet's labels for COCO's 80 classes. The pictures are named by their ids."""
    images, annotations = [], []
    for path in pictures:
        with Image.open(path) as picture:
            width, height = picture.size
        images.append(
            {"id": int(path.stem), "file_name": path.name, "width": width, "height": height}
        )
        for line in path.with_suffix(".txt").read_text().splitlines():
            class_id, x, y, w, h = map(float, line.split())
            bbox = [(x - w / 2) * width, (y - h / 2) * height, w * width, h * height]
            annotations.append(
                {
                    "id": len(annotations) + 1,
                    "image_id": int(path.stem),
                    "category_id": CATEGORY_IDS[int(class_id)],
                    "bbox": bbox,
                    "area": bbox[2] * bbox[3],
                    "iscrowd": 0,
                }
            )
    categories = [{"id": number, "name": f"kind {number}"} for number in CATEGORY_IDS]
    return {"images": images, "annotations": annotations, "categories": categories}


def evaluate(annotations, results):
    """AP, AP50, AP75, and AP for small, medium and large objects, in percent."""
    if isinstance(results, Path):
        results = json.loads(results.read_text())
    with contextlib.redirect_stdout(io.StringIO()):
        truth = COCO()
        truth.dataset = json.loads(json.dumps(annotations))
        truth.createIndex()
        evaluation = COCOeval(truth, truth.loadRes(results), "bbox")
        evaluation.evaluate()
        evaluation.accumulate()
        evaluation.summarize()
    return [100 * float(figure) for figure in evaluation.stats[:6]]
