"""darknet-turbo map."""

import re
import shutil
import sys
from pathlib import Path

from support.programs import (
    CFG,
    COMMAND,
    DATA,
    NAMES,
    PICTURE,
    ROOT,
    STOCK_MAPS,
    WEIGHTS,
    detections,
    need,
    need_gpu,
    need_module,
    run,
)


def measure(*words, **options):
    return run(COMMAND, "map", CFG, WEIGHTS, *words, **options)


def last_figure(done):
    return float(re.fullmatch(r"mAP@0.50 = (\d+\.\d\d) %", done.out.splitlines()[-1])[1])


def check_stocks_figures(mode, tolerance):
    for name, stock in STOCK_MAPS.items():
        model = need(DATA / "models") / name
        words = ("map", f"{model}.cfg", f"{model}.weights", DATA / "coco64")
        ours = last_figure(run(COMMAND, *words, env={"DARKNET_TURBO": mode}))
        print(f"  {name}, {mode}: mAP {ours} beside stock's {stock}")
        assert abs(ours - stock) <= tolerance


def test_gives_stocks_figures_cpu():
    check_stocks_figures("cpu", 0.1)


def test_gives_stocks_figures_fp16():
    need_gpu()
    check_stocks_figures("fp16", 0.15)


def test_thresh_moves_only_precision_and_recall():
    model = need(DATA / "models") / "yolo-fastest"
    words = ("map", f"{model}.cfg", f"{model}.weights", DATA / "coco64", "-thresh", 0.5)
    done = run(COMMAND, *words, env={"DARKNET_TURBO": "cpu"})
    assert last_figure(done) == 30.25
    assert (
        "above 0.5: precision = 0.76, recall = 0.25, F1 = 0.38, TP = 115, FP = 36, FN = 346"
        in done.out
    )


def test_built_in_models_on_unseen_pictures():
    need_module("PIL")
    need_module("numpy")
    run(sys.executable, ROOT / "models/shapes.py", "unseen", 200)
    for name in ("shapes-v2", "shapes-v3"):
        model = ROOT / "models" / name
        figure = last_figure(run(COMMAND, "map", f"{model}.cfg", f"{model}.weights", "unseen"))
        print(f"  {name}: mAP {figure}")
        assert figure >= 90


def label_lines(objects):
    return [
        " ".join(map(str, [each["class_id"], *each["relative_coordinates"].values()]))
        for each in objects
    ]


def test_precision_worked_out_by_hand():
    """Ranked: wrong, right; and a second label is never found. Recall 1/2 at precision 1/2."""
    shutil.copy(PICTURE, "a.jpg")
    objects = detections("a.jpg", "-thresh", 0.5)[0]["objects"]
    class_id = max(range(3), key=[each["class_id"] for each in objects].count)
    second = [each for each in objects if each["class_id"] == class_id][1]
    Path("a.txt").write_text("\n".join([*label_lines([second]), f"{class_id} 0.01 0.01 0.01 0.01"]))
    assert last_figure(measure(".")) == round(25 / 3, 2)
    done = measure(".", "-thresh", 1)
    assert last_figure(done) == round(25 / 3, 2) and "TP = 0, FP = 0, FN = 2" in done.out
    assert "precision = 0.17, recall = 0.50, F1 = 0.25, TP = 1, FP = 5, FN = 1" in measure(".").out
    assert last_figure(measure(".", "-points", 11)) == round(50 * 6 / 11 / 3, 2)
    assert last_figure(measure(".", "-points", 2)) == round(25 / 3, 2)


def test_data_and_label_files_as_people_save_them():
    for folder in ("my set/images/val", "my set/labels/val"):
        Path(folder).mkdir(parents=True)
    shutil.copy(PICTURE, "my set/images/val/a.JPG")
    labels = Path("my set/labels/val/a.txt")
    lines = label_lines(detections(PICTURE)[0]["objects"])
    labels.write_bytes(("\ufeff" + " # seen\r\n\r\n".join(lines).replace(" 0.", "\t0.")).encode())
    Path("my set/valid").write_text("my set/images/val/a.JPG\n")
    settings = (
        f"\ufeff# my set\r\nclasses= 3\r\n\tvalid  = my set/valid # held out\r\n\r\nnames={NAMES}"
    )
    Path("x.data").write_bytes(settings.encode())
    done = measure("x.data")
    assert last_figure(done) == last_figure(measure("my set")) > 60 and "ellipse" in done.out
    assert "a.txt: line 1: darknet misreads labels" in done.err
    for line, words in (
        ("3 .5 .5 .1 .1", "class 3"),
        ("0 320 240 50 50", "pixels"),
        ("0 0,5 0,5 0,1 0,1", "five numbers"),
    ):
        labels.write_text(f"\n{line}")
        assert re.search(f"a.txt: line 2: .*{words}", measure("x.data", status=1).err)
    labels.unlink()
    assert "no picture has a label file" in measure("x.data", status=1).err
    Path("x.data").write_text("train=x")
    assert "x.data: has no line 'valid" in measure("x.data", status=1).err
