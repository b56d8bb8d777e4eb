"""Names and label files, as AlexeyAB's darknet reads and writes them."""

import json
from pathlib import Path

from support.programs import (
    CFG,
    COMMAND,
    DATA,
    PICTURE,
    WEIGHTS,
    copies,
    detect,
    need,
    need_module,
    refusal,
    run,
)


def names_found(text):
    """Each class's name, and the messages."""
    Path("x.names").write_bytes(text.encode())
    done = detect(PICTURE, "-names", "x.names", "-out", "-")
    found = {each["class_id"]: each["name"] for each in json.loads(done.out)[0]["objects"]}
    return [found.get(class_id) for class_id in range(3)], done.err


def test_names_stay_as_typed():
    for names in (["Gate # 1", "Gate # 2", "# 3"], ['C# "round"', "back\\slash #1", "треугольник"]):
        found, messages = names_found("\ufeff" + " \t\r\n".join(names) + "\r\n\r\n")
        assert found == names and ("warning" in messages) == ("# 3" in names)


def test_odd_names_files_get_a_warning():
    for text, names, words in (
        ("a\nb\nc\nspare\n", ["a", "b", "c"], "names from line 4 on are not used"),
        ("a\n\nc\n", ["a", "", "c"], "line 2 is blank or a comment, and stands for a class"),
        ("# shapes\na\n\nb\nc", ["a", "b", "c"], "darknet would take it for a class"),
    ):
        found, messages = names_found(text)
        assert found == names and words in messages


def test_bad_names_files_are_refused():
    Path("x.names").write_bytes("a\nb\ncafé".encode("latin-1"))
    assert "x.names: name 3 is not UTF-8" in refusal(PICTURE, "-names", "x.names", "-out", "r.json")
    Path("x.names").write_text("a\nb\n")
    assert "has 2 names, but the cfg has classes=3" in refusal(PICTURE, "-names", "x.names")


def test_dont_show_hides_a_class_except_from_labels():
    assert names_found("a\ndont_show_b\nc")[0] == ["a", None, "c"]
    copies("a.jpg")
    Path("x.names").write_text("dont_show\n" * 3)
    done = detect("a.jpg", "-names", "x.names", "-save_labels", "-draw", "hidden")
    detect("a.jpg", "-thresh", 1, "-draw", "bare")
    assert done.out == "a.jpg: 0 objects\n" and len(Path("a.txt").read_text().splitlines()) == 6
    assert Path("hidden/a.jpg").read_bytes() == Path("bare/a.jpg").read_bytes()


def test_a_box_is_saved_once_with_its_best_class():
    copies("a.jpg")
    done = detect("a.jpg", "-thresh", 1e-4, "-nms", 1, "-save_labels", "-out", "-")
    objects = json.loads(done.out)[0]["objects"]
    best = {}
    for each in objects:
        best.setdefault(tuple(each["relative_coordinates"].values()), each["class_id"])
    saved = [int(line.split()[0]) for line in Path("a.txt").read_text().splitlines()]
    assert saved == list(best.values()) and len(saved) < len(objects)


def test_a_photo_gets_stocks_two_lines():
    Path("a.jpg").symlink_to(need(DATA / "coco64/000000007784.jpg"))
    model = DATA / "models/yolo-fastest"
    done = run(COMMAND, "detect", f"{model}.cfg", f"{model}.weights", "a.jpg", "-save_labels")
    assert "3 objects" in done.out and len(Path("a.txt").read_text().splitlines()) == 2


def test_are_saved_where_training_reads_them():
    Path("VOC/labels").mkdir(parents=True)
    pictures = copies("VOC/JPEGImages/1.jpg", "coco/images/val2017/2.jpg", "my/images/3.jpg")
    detect(*pictures, "-save_labels")
    assert sorted(map(str, Path().rglob("*.txt"))) == [
        "VOC/labels/1.txt",
        "coco/labels/val2017/2.txt",
        "my/images/3.txt",
    ]


def test_beside_the_picture_count_before_those_under_labels():
    detect(*copies("images/1.jpg"), "-save_labels")
    Path("labels").mkdir()
    Path("labels/1.txt").write_text("0 0.01 0.01 0.01 0.01")
    done = run(COMMAND, "map", CFG, WEIGHTS, "images")
    assert done.out.endswith("= 100.00 %\n")
    assert "using images/1.txt, as darknet does, and not labels/1.txt" in done.err
    Path("images/1.txt").replace("labels/1.txt")
    done = run(COMMAND, "map", CFG, WEIGHTS, "images")
    assert done.out.endswith("= 100.00 %\n") and "darknet would not find" in done.err


def test_of_a_turned_picture_get_a_warning():
    need_module("PIL")
    from PIL import Image

    picture = Image.open(PICTURE)
    picture.getexif()[0x112] = 6
    picture.save("turned.jpg", exif=picture.getexif())
    assert "without OpenCV does not turn it" in detect("turned.jpg", "-save_labels").err
    assert "warning" not in detect(*copies("upright.jpg"), "-save_labels").err
