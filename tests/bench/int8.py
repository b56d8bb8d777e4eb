"""int8's accuracy on trained models, and its speed beside our own fp16 on generated weights."""

import argparse
import re
import tempfile
from pathlib import Path

from support.int8 import output_of, try_int8

WITH_COCOS_CLASSES = ("yolov4-tiny", "yolov3-nano", "yolo-fastest", "yolo-lite-coco")
OTHERS = ("yolo-lite-voc", "dronetv3", "yoloface")
# Generated weights lose more boxes than trained ones, but a wrong kernel loses nearly all.
LEAST_KEPT = 90  # percent


def print_accuracy(command: Path, data: Path, name: str, work: Path) -> None:
    photos = sorted((data / "coco64").glob("*.jpg"))
    model = [data / "models" / f"{name}.{kind}" for kind in ("cfg", "weights")]
    halves = [(photos[:32], photos[32:]), (photos[::2], photos[1::2])]
    splits = [*halves, *(pair[::-1] for pair in halves)]
    has_labels = name in WITH_COCOS_CLASSES
    outcomes = [try_int8(command, model, *split, work, has_labels) for split in splits]
    shares = (
        f"{sum(kept for kept, _ in counts) / sum(clear for _, clear in counts):6.1%} "
        for counts in ([o.photos for o in outcomes], [o.views for o in outcomes])
    )
    each = (
        f" {o.photos[0]:3}/{o.photos[1]:<3} {o.map_change:+.2f} {o.products:2}% " for o in outcomes
    )
    print(f"{name:15}", *shares, *each, flush=True)


def print_speed(title: str, command: Path, model: list[Path], *words: object) -> None:
    report = output_of(command, "calibrate", *model, *words)
    kept = re.search(r"([\d.]+)% of fp32's clear boxes", report)
    products = re.search(r"(\d+)% of the products", report)
    if not kept or not products or not float(kept[1]) >= LEAST_KEPT:
        raise SystemExit(f"{title} loses too many boxes:\n{report}")
    for batch, fp16, int8, gain in re.findall(r"^ *(\d+) +(\S+) +(\S+) +(\S+)x$", report, re.M):
        rate = int(batch) / float(int8) * 1e3
        print(
            f"{title:32} {products[1]:>7}% {kept[1]:>5}% {batch:>5} {fp16:>8} {int8:>8}"
            f" {gain:>7}x {rate:10,.0f}",
            flush=True,
        )


def generated_model(build: Path, cfg: Path, picture: Path, work: Path) -> list[Path]:
    model = [work / cfg.name, work / f"{cfg.stem}.weights"]
    model[0].write_text(re.sub(r"(?m)^(width|height) *=.*", r"\1=416", cfg.read_text()))
    output_of(build / "bench-network", *model, picture, 416, 416, 1, "time")
    return model


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="with sm_75 and sm_80 in it")
    parser.add_argument("picture", type=Path)
    parser.add_argument("data", type=Path)
    parser.add_argument("cfgs", type=Path, nargs="+", help="the first is timed in every build")
    arguments = parser.parse_args()
    build, data = arguments.build, arguments.data
    command, photos = build / "darknet-turbo", sorted((data / "coco64").glob("*.jpg"))[:32]
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        print("clear boxes kept on the photos and on their views; then for each split")
        print("kept/clear on the photos, points of mAP@0.5, and the products in int8")
        for name in (*WITH_COCOS_CLASSES, *OTHERS):
            print_accuracy(command, data, name, work)
        print(f"\n{'':32} products   kept batch  fp16 ms  int8 ms speed-up pictures/s")
        models = [generated_model(build, cfg, arguments.picture, work) for cfg in arguments.cfgs]
        models.append([data / "models" / f"yolov4-tiny.{kind}" for kind in ("cfg", "weights")])
        runs = [(model[0].stem, command, model) for model in models]
        runs += [
            (f"{models[0][0].stem}, sm_{code}", build / f"sm_{code}" / command.name, models[0])
            for code in (80, 75)
        ]
        for title, program, model in runs:
            words = (*photos, "-letter_box", "-out", work / "timed.int8")
            print_speed(f"{title}, -keep 0", program, model, *words, "-keep", 0)
            print_speed(title, program, model, *words)


if __name__ == "__main__":
    main()
