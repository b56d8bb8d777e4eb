"""darknet-turbo map with COCO's measure and its annotation files."""

import json
import random
import re
from pathlib import Path
from unittest import SkipTest

from support.programs import (
    CFG,
    COMMAND,
    DATA,
    NAMES,
    PICTURE,
    QUICK,
    WEIGHTS,
    copies,
    detections,
    need,
    need_module,
    run,
)

RANGE = ("-iou_thresh", "0.5:0.95")


def figures_of(done):
    """In pycocotools' order."""
    assert re.fullmatch(r"AP@0\.50:0\.95 = \d+\.\d\d %", done.out.splitlines()[-1])
    found = dict(re.findall(r"^(AP.*) = (.*) %$", done.out, re.M))
    return [
        float(found[name])
        for name in ("AP@0.50:0.95", "AP50", "AP75", "AP small", "AP medium", "AP large")
    ]


def test_agrees_with_pycocotools():
    need_module("pycocotools")
    if QUICK:
        raise SkipTest("too slow under a sanitizer")
    from support import coco

    photos = need(DATA / "coco64")
    plain = coco.annotations_of(sorted(photos.glob("*.jpg")))
    # As in COCO's own files: crowds, and areas that are those of outlines.
    real, chance = json.loads(json.dumps(plain)), random.Random(1)
    for each in real["annotations"]:
        each["area"] *= chance.uniform(0.3, 1)
        each["iscrowd"] = int(chance.random() < 0.15)
    for part in real.values():
        chance.shuffle(part)
    Path("real.json").write_text(json.dumps(real))
    for name in ("yolo-fastest", "yolov4-tiny"):
        model = [need(DATA / f"models/{name}.{kind}") for kind in ("cfg", "weights")]
        run(COMMAND, "detect", *model, photos, "-thresh", 0.005, "-quiet", "-coco", "r.json")
        for truth, flags in ((plain, ()), (real, ("-labels", "real.json"))):
            ours = figures_of(run(COMMAND, "map", *model, photos, *RANGE, *flags))
            theirs = coco.evaluate(truth, Path("r.json"))
            worst = max(abs(a - b) for a, b in zip(ours, theirs, strict=True))
            print(f"  {name}: {ours}, at most {worst:.3f} from pycocotools")
            assert worst <= 0.1 and min(theirs) > 1


def test_darknets_101_points_are_told_from_it():
    model = need(DATA / "models") / "yolo-fastest"
    words = ("map", f"{model}.cfg", f"{model}.weights", DATA / "coco64", "-points", 101)
    note, last = run(COMMAND, *words, env={"DARKNET_TURBO": "cpu"}).out.splitlines()[-2:]
    assert last == "mAP@0.50 = 30.34 %" and "classes without labels as zero: here 17 of 80" in note


def measure(*words, **options):
    return run(COMMAND, "map", CFG, WEIGHTS, *words, **options)


def own_boxes_as_annotations():
    """For in/a/1.jpg, as a labelling tool on Windows might export them. in/b/1.jpg has none."""
    copies("in/a/1.jpg", "in/b/1.jpg", "in/unlisted.jpg")
    annotations = []
    for each in detections(PICTURE, "-thresh", 0.5)[0]["objects"]:
        x, y, w, h = each["relative_coordinates"].values()
        bbox = [(x - w / 2) * 640, (y - h / 2) * 480, w * 640, h * 480]
        annotations.append({"image_id": "7", "category_id": 3.0 - each["class_id"], "bbox": bbox})
    names = ["all shapes", *reversed(NAMES.read_text().upper().split())]
    return {
        "images": [
            {"id": 7, "file_name": "C:\\set\\a\\1.jpg"},
            {"id": "x", "file_name": "b/1.jpg"},
            {"id": 9, "file_name": "gone.jpg"},
        ],
        "annotations": annotations,
        "categories": [{"id": number, "name": name} for number, name in enumerate(names)],
    }


def test_annotation_files_as_people_save_them():
    text = json.dumps(own_boxes_as_annotations(), indent=1).replace("\n", "\r\n")
    Path("x.JSON").write_bytes(("\ufeff" + text).encode())
    flags = ("-labels", "x.JSON", "-names", NAMES)
    done = measure("in/a", *flags, *RANGE)
    assert done.out.endswith("AP@0.50:0.95 = 100.00 %\n") and "only 1 of its 3 pictures" in done.err
    assert measure("in/a", *flags, "-classes", 1).out.endswith("mAP@0.50 = 100.00 %\n")
    assert measure("in/a", *flags, "-iou_thresh", ".75:.9").out.endswith(
        "AP@0.75:0.90 = 100.00 %\n"
    )
    done = measure("in", *flags, *RANGE)
    assert 50 <= float(done.out.split()[-2]) < 100
    assert "1 of 3 pictures are not in the annotation file" in done.err
    copies("c/1.jpg", "d/2.jpg")
    assert "several images of that name" in measure("c", *flags, status=1).err
    assert "no picture has a file_name in x.JSON" in measure("d", *flags, status=1).err
    assert (
        "4 categories and the cfg has classes=3" in measure("in", "-labels", "x.JSON", status=1).err
    )


def test_faulty_annotations_are_named():
    sound = json.dumps(own_boxes_as_annotations())
    for part, change, words in (
        ("categories", {"name": "blob"}, "category 'blob' is not in -names"),
        ("categories", {"id": 0}, "entry 2 of its categories has no id of its own"),
        ("annotations", {"image_id": 8}, "annotation 2: its image_id is not listed"),
        ("annotations", {"bbox": [1, 2, 3]}, "annotation 2: its bbox"),
        ("images", {"file_name": None}, "image 2 has no file_name"),
        ("images", {"width": 480, "height": 640}, "on its side"),
    ):
        document = json.loads(sound)
        document[part][1] |= change
        Path("x.json").write_text(json.dumps(document))
        assert words in measure("in", "-labels", "x.json", "-names", NAMES, status=1).err
    for text, words in ((sound[:-9], "not JSON"), ("[]", "has the lists"), ("", "not JSON")):
        Path("x.json").write_text(text)
        assert words in measure("in", "-labels", "x.json", status=1).err
    assert "as -labels x.json" in measure("x.json", status=2).err
    for value in ("0.95:0.5", "0.5:0.93", "0.5:", "0.5:0.05:0.95", "50", "nan"):
        assert "-iou_thresh takes" in measure("in", "-iou_thresh", value, status=2).err
    assert "101 -points" in measure("in", *RANGE, "-points", 11, status=2).err
