"""Tiles, the region of interest and the choice of classes, in the command and in Python."""

import importlib
import pickle
from functools import partial
from pathlib import Path
from unittest import SkipTest

from support.package import assert_alike, assert_same, darknet_turbo, error_of, np, shapes, trained
from support.programs import (
    CFG,
    COMMAND,
    DATA,
    NAMES,
    PICTURE,
    QUICK,
    WEIGHTS,
    detect,
    detections,
    need,
    need_module,
    refusal,
    run,
)

need_module("PIL")
Image = importlib.import_module("PIL.Image")
PLACES = ((100, 60), (1500, 900), (2300, 1450))


def large_picture():
    """Three small copies of the built-in picture, far apart."""
    with Image.open(PICTURE) as photo:
        large = Image.new("RGB", (2500, 1600), photo.getpixel((2, 2)))
        for place in PLACES:
            large.paste(photo.resize((160, 120)), place)
    large.save("large.png")
    return "large.png"


def corners(objects, width, height):
    boxes = np.array([list(each["relative_coordinates"].values()) for each in objects])
    return np.hstack([boxes[:, :2] - boxes[:, 2:] / 2, boxes[:, :2] + boxes[:, 2:] / 2]) * (
        (width, height) * 2
    )


def test_find_small_objects_by_every_way():
    path, expected = large_picture(), shapes(threshold=0.5)(PICTURE)
    detector = shapes(threshold=0.5, tiles=True)
    found = detector(path)
    assert len(shapes(threshold=0.5)(path)) < len(expected)
    for left, top in PLACES:
        for box in expected.xyxy / 4 + (left, top, left, top):
            assert abs(found.xyxy - box).max(axis=1).min() < 6, box
    assert_same(pickle.loads(pickle.dumps(detector))(path), found)
    for other in (*detector([path, path]), *detector.stream([path, path])):
        assert_alike(other, found)
    objects = detections(path, "-tiles", "-thresh", 0.5)[0]["objects"]
    assert len(objects) == len(found)
    assert all(abs(found.xyxy - box).max(axis=1).min() < 1 for box in corners(objects, 2500, 1600))


def test_size_and_overlap_reach_the_library():
    found = shapes(tile_size=(300, 200), tile_overlap=0.5)(PICTURE)
    objects = detections(PICTURE, "-tile_size", "300x200", "-tile_overlap", 0.5)[0]["objects"]
    assert len(objects) == len(found)
    assert all(abs(found.xyxy - box).max(axis=1).min() < 1 for box in corners(objects, 640, 480))
    assert detections(PICTURE, "-tile_size", "300x200")[0]["objects"] != objects
    assert detections(PICTURE, "-tile_size", 640) == detections(PICTURE, "-batch", 32)


def test_are_as_accurate_as_sahis():
    for name in ("sahi", "pycocotools"):
        need_module(name)
    if QUICK:
        raise SkipTest("too slow under a sanitizer")
    from support import coco, mosaics, sahi_peer

    cfg, weights, _ = trained("yolov4-tiny")
    pictures = mosaics.write_mosaics(need(DATA / "coco64"), "mosaics", 6, 4)
    truth = coco.annotations_of(pictures)
    # That of `map`. Below 0.1, SAHI merges by NMS.
    threshold, merge = 0.005, ("NMS", "IOU")
    run(
        COMMAND,
        "detect",
        cfg,
        weights,
        "mosaics",
        "-tiles",
        "-thresh",
        threshold,
        "-coco",
        "r.json",
    )
    ours = coco.evaluate(truth, Path("r.json"))[1]
    untiled = darknet_turbo.Detector(cfg, weights, threshold=threshold)
    theirs = coco.evaluate(truth, sahi_peer.coco_results(untiled, threshold, pictures, merge))[1]
    print(f"  AP50 {ours:.2f} beside SAHI's {theirs:.2f}")
    assert ours >= theirs > 20


def test_roi_gives_the_boxes_of_that_part_in_the_whole_picture():
    with Image.open(PICTURE) as photo:
        photo.save("whole.png")
        photo.crop((201, 100, 640, 400)).save("part.png")
    for options, flags in (({}, ()), ({"tile_size": 250}, ("-tile_size", 250))):
        detector = shapes(**options)
        expected = detector("part.png")
        expected.xyxy += (201, 100, 201, 100)
        found = detector("whole.png", roi=(201, 100, 9999, 300))
        assert found.confidence.tolist() == expected.confidence.tolist()
        assert abs(found.xyxy.clip((201, 100) * 2, (640, 400) * 2) - expected.xyxy).max() < 0.01
        assert_alike(
            next(detector.stream(["whole.png"], roi=np.array([201, 100, 439, 300]))), found
        )
        objects = detections("whole.png", "-roi", "201, 100, 9999, 300", *flags)[0]["objects"]
        assert abs(corners(objects, 640, 480).clip(0, (640, 480) * 2) - found.xyxy).max() < 1
    assert "outside the frame of 640x480" in error_of(
        ValueError, detector, PICTURE, roi=(640, 0, 5, 5)
    )
    assert "roi is left" in error_of(ValueError, detector, PICTURE, roi=(0, 0, 5))
    error_of(TypeError, detector, PICTURE, roi=(0.1, 0.1, 0.5, 0.5))
    assert "-roi lies outside its 640x480" in refusal(PICTURE, "-roi", "0,480,5,5")


def test_classes_by_name_or_number_with_thresholds_of_their_own():
    blurred, size = partial(shapes, size=64), ("-width", 64, "-height", 64)
    names = NAMES.read_text().split()
    everything = blurred(threshold=0.001)(PICTURE)
    limits = np.array([0.11, 1, 0.001])
    expected = everything[everything.confidence > limits[everything.class_id]]
    assert set(expected.class_id) == {0, 2} and expected.confidence.min() < 0.01
    detector = blurred(
        threshold=0.11, classes=[0, names[2]], class_thresholds={2: 0.001, names[1]: 0.1}
    )
    assert_same(detector(PICTURE), expected)
    assert_same(pickle.loads(pickle.dumps(detector))(PICTURE), expected)
    assert_alike(next(detector.stream([PICTURE])), expected)
    assert set(shapes(classes=names[1])(PICTURE).class_id) == {1}
    assert len(blurred(classes=[])(PICTURE)) == 0
    flags = (
        "-thresh",
        0.11,
        "-classes",
        f"0, {names[2]}",
        "-class_thresh",
        f"2 = 0.001,{names[1]}=.1",
    )
    objects = detections(PICTURE, *size, "-names", NAMES, *flags)[0]["objects"]
    assert [each["class_id"] for each in objects] == expected.class_id.tolist()

    agnostic = blurred(threshold=0.001, agnostic_nms=True)(PICTURE)
    assert 0 < len(agnostic) < len(everything)
    assert len(detections(PICTURE, *size, "-thresh", 0.001, "-agnostic_nms")[0]["objects"]) == len(
        agnostic
    )


def test_names_with_blanks_twins_and_digits():
    Path("x.names").write_text("traffic light\n0\ntraffic light\n")

    def kept(word):
        done = detect(
            PICTURE, "-names", "x.names", "-classes", word, "-save_labels", "-labels", word
        )
        return {line[0] for line in Path(word, "shapes.txt").read_text().splitlines()}, done.err

    assert kept("traffic light")[0] == {"0", "2"}
    classes, messages = kept("0")
    assert classes == {"1"} and "'0' is taken as the name of class 1" in messages


def test_wrong_settings_are_named():
    for flag, value in (
        ("-tile_size", "3"),
        ("-tile_size", "64x"),
        ("-tile_size", "1e9"),
        ("-tile_overlap", "20"),
        ("-roi", "0,0,0,5"),
        ("-roi", "0.1,0.1,0.5,0.5"),
        ("-roi", "1,2,3"),
        ("-classes", "1,,2"),
        ("-class_thresh", "0.5"),
        ("-class_thresh", "1=0,5"),
        ("-class_thresh", "1=50"),
    ):
        assert flag in detect(PICTURE, flag, value, status=2).err
    for word in ("3", "dog"):
        assert f"'{word}' is neither a name in -names nor a number from 0 to 2" in refusal(
            PICTURE, "-classes", word
        )
    assert (
        "-roi does not go"
        in run(COMMAND, "map", CFG, WEIGHTS, ".", "-roi", "0,0,5,5", status=2).err
    )
    for options, words in (
        ({"classes": ["dog"]}, "no class is named 'dog'"),
        ({"classes": [-1]}, "0 to 2"),
        ({"class_thresholds": {0: 50}}, "from 0 to 1"),
        ({"tiles": 640}, "tile_size"),
        ({"tile_size": 3}, "16 pixels"),
        ({"tiles": True, "tile_overlap": 1}, "0.9"),
    ):
        assert words in error_of(ValueError, shapes, **options)
