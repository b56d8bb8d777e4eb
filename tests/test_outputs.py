"""No output lands on an input or on another output, and no result gives way to a worse one."""

import json
import os
import shutil
import struct
from pathlib import Path

from support.programs import (
    CFG,
    COMMAND,
    NAMES,
    PICTURE,
    QUICK,
    WEIGHTS,
    copies,
    detect,
    need_gpu,
    refusal,
    run,
)


def contents():
    return {str(path): path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def untouching_refusal(*words, **options):
    before = contents()
    message = refusal(*words, **options)
    assert contents() == before
    return message


def test_a_drawing_never_lands_on_another_input():
    copies("day1/IMG_1.jpg", "day2/IMG_1.jpg")
    Path("link").symlink_to("day2")
    Path("hard").mkdir()
    os.link("day2/IMG_1.jpg", "hard/IMG_1.jpg")
    for folder in ("day2", "./day2/", "link", "hard", "new/../day2", Path("day2").resolve()):
        message = untouching_refusal("day1", "day2", "-draw", folder, "-overwrite")
        assert "IMG_1.jpg is an input, so the output of day1/IMG_1.jpg cannot" in message


def test_a_drawing_never_lands_on_an_input_that_a_stream_names_later():
    copies("day1/a.jpg", "day2/a.jpg")
    paths = b"day1/a.jpg\nday2/a.jpg\n"
    assert "may yet name it" in untouching_refusal("-", "-draw", "day2", "-overwrite", input=paths)
    for _ in range(2):
        detect("-", "-draw", "out", "-overwrite", input=b"day1/a.jpg\n" * 2)
    assert "would both go to out/a.jpg" in refusal("-", "-draw", "out", "-overwrite", input=paths)
    refusal("-", "-out", "day2/a.jpg", "-overwrite", input=paths)
    assert Path("day2/a.jpg").read_bytes() == PICTURE.read_bytes()


def test_photos_in_the_folder_of_drawings_are_inputs():
    copies("ph/a.jpg", "ph/best/a.jpg")
    assert "is an input" in untouching_refusal("ph", "-draw", "ph/best", "-overwrite")
    Path("ph/best/a.jpg").rename("ph/best/b.jpg")
    for _ in range(2):
        done = detect("ph", "-draw", "ph/best", "-overwrite", "-out", "-")
        assert [each["filename"] for each in json.loads(done.out)] == ["ph/a.jpg", "ph/best/b.jpg"]
    assert "left out earlier drawings: 2" in done.err


def test_results_never_land_on_inputs():
    copies("a.jpg", "in/b.jpg")
    for source, name in ((CFG, "m.cfg"), (WEIGHTS, "m.weights"), (NAMES, "names.json")):
        shutil.copy(source, name)
    Path("a.txt").write_text("a.jpg")
    before = contents()
    words = (COMMAND, "detect", "m.cfg", "m.weights", "a.txt", "in", "-names", "names.json")
    for flags in (["-save_labels"], *(["-out", f"in/../{name}"] for name in before)):
        assert "is an input" in run(*words, *flags, "-overwrite", status=1).err
    with open("a.txt") as paths:
        assert "is an input" in refusal("-", "-jsonl", "a.txt", "-overwrite", stdin=paths)
    assert contents() == before


def test_results_never_land_on_the_word_tree_that_a_cfg_names():
    copies("words.jpg")
    Path("words.txt").write_text("animal -1\ndog 0\n")
    Path("m.cfg").write_text(
        "[net]\nwidth=4\nheight=4\nchannels=3\n"
        "[convolutional]\nfilters=7\nsize=1\nactivation=linear\n"
        "[region]\nclasses=2\nnum=1\nanchors=1,1\ntree=words.txt\n"
    )
    Path("m.weights").write_bytes(struct.pack("<3iq28f", 0, 2, 0, 0, *[0] * 28))
    before = contents()
    words = (COMMAND, "detect", "m.cfg", "m.weights", "words.jpg", "-overwrite")
    run(*words)
    for flags in (["-save_labels"], ["-out", "./words.txt"]):
        assert "words.txt is an input" in run(*words, *flags, status=1).err
    assert contents() == before


def test_two_outputs_never_share_a_file():
    copies("cam1/0001.jpg", "cam2/0001.jpg", "x.jpg", "x.png")
    message = untouching_refusal("cam1", "cam2", "-draw", "o", "-overwrite")
    assert "cam1/0001.jpg and cam2/0001.jpg would both go to o/0001.jpg" in message
    assert "x.jpg and x.png would both" in untouching_refusal("x.jpg", "x.png", "-save_labels")
    for flags in (
        ["-out", "r.json", "-coco", "cam1/../r.json"],
        ["-out", "-", "-jsonl", "/dev/stdout"],
        ["-out", "x.txt", "-save_labels"],
        ["-out", "o", "-draw", "o"],
    ):
        assert "would both go to" in untouching_refusal("x.jpg", *flags)
    detect("x.jpg", "./x.jpg", "-draw", "o", "-save_labels")
    assert Path("o/x.jpg").exists() and Path("x.txt").exists()


def image_ids(*words):
    results = json.loads(detect(*words, "-coco", "-").out)
    return list(dict.fromkeys(each["image_id"] for each in results))


def test_coco_ids_are_distinct():
    copies("cam1/0001.jpg", "cam2/0001.jpg", "img_0007.jpg", "cam_7.jpg", "dog.jpg")
    message = untouching_refusal("cam1", "cam2", "-coco", "c.json")
    assert "cam1/0001.jpg and cam2/0001.jpg would both be image_id 1" in message
    assert "image_id 1" in refusal("-", "-coco", "-", input=b"cam1/0001.jpg\ncam2/0001.jpg")
    assert image_ids("img_0007.jpg", "cam1", "dog.jpg") == [7, 1, "dog"]
    assert image_ids("img_0007.jpg", "cam_7.jpg") == ["img_0007", "cam_7"]


def test_a_missing_input_stops_the_job_at_once():
    copies("a/1.jpg")
    detect("a", "-out", "r.json")
    message = untouching_refusal("a", "mistyped", "-out", "r.json", "-draw", "o", "-save_labels")
    assert "mistyped: No such file" in message


def test_a_result_with_gaps_leaves_an_earlier_one():
    Path("list.txt").write_text("\n".join(copies("1.jpg", "2.jpg")))
    detect("list.txt", "-out", "r.json")
    Path("2.jpg").unlink()
    message = refusal("list.txt", "-out", "r.json", "-overwrite")
    (partial,) = Path().glob("r.partial-*.json")
    assert "r.json stays as it was" in message and partial.name in message
    assert [len(json.loads(path.read_text())) for path in (Path("r.json"), partial)] == [2, 1]


def detect_with_red_amplifier(gain, undone, *words, **options):
    """One box, whose objectness before its logistic is 1 + red * gain^2 * undone."""
    Path("red.cfg").write_text(
        "[net]\nwidth=1\nheight=1\nchannels=3\n"
        + "[conv]\nactivation=linear\n" * 2
        + "[conv]\nfilters=6\nactivation=linear\n[yolo]\nclasses=1\nanchors=1,1\n"
    )
    weights = (0, gain, 0, 0, 0, gain, 0, 0, 0, 0, 1, 9, 0, 0, 0, 0, undone, 0)
    Path("red.weights").write_bytes(struct.pack("<16x18f", *weights))
    for name, value in (("black", 0), ("gray", 9), ("white", 255)):
        Path(f"{name}.ppm").write_bytes(b"P6 1 1 255\n" + bytes([value] * 3))
    return run(COMMAND, "detect", "red.cfg", "red.weights", *words, "-out", "-", **options)


def test_a_picture_whose_output_is_not_finite_fails_alone():
    count = 2000 if QUICK else 20_000
    Path("list.txt").write_text("black.ppm\n" * 13 + "white.ppm\n" + "black.ppm\n" * (count - 14))
    done = detect_with_red_amplifier(1e20, 1, "list.txt", "-batch", 8, status=1)
    assert "white.ppm: the network's output is infinite or NaN" in done.err
    frames = json.loads(done.out)
    assert [frame["frame_id"] for frame in frames] == [n for n in range(1, count + 1) if n != 14]
    assert all(abs(frame["objects"][0]["confidence"] - 0.731) < 1e-3 for frame in frames)


def test_an_overflow_of_fp16_changes_no_other_picture():
    need_gpu()
    Path("list.txt").write_text("gray.ppm\n" * 50 + "white.ppm\n" + "gray.ppm\n" * 2000)
    first, second = (detect_with_red_amplifier(1000, 2**-19, "list.txt") for _ in range(2))
    assert first.out == second.out and "overflow fp16" in first.err
    scores = [frame["objects"][0]["confidence"] for frame in json.loads(first.out)]
    assert set(scores[:50] + scores[51:]) == {scores[0]} and scores[50] != scores[0]
