"""What only hank-ai's darknet has, as its users run it."""

import json
import os
import re
import sys
from pathlib import Path

from support.darknet import (
    FACTS,
    OFF,
    OURS,
    announcements,
    assert_same_rows,
    detector,
    numbers,
    only_for,
    set_up_folder,
)
from support.programs import (
    BUILD,
    CFG,
    DATA,
    HOST,
    NAMES,
    PICTURE,
    ROOT,
    WEIGHTS,
    copies,
    encode,
    need,
    run,
)

only_for("hank")
SOURCE = Path(FACTS["source"])
FOUND = {"LD_LIBRARY_PATH": f"{HOST}/src-lib:{os.environ.get('LD_LIBRARY_PATH', '')}"}


def on_both(*words, env=FOUND):
    """What the plugin prints, and then what stock does."""
    for mode in (OURS, OFF):
        done = run(*words, env=env | mode)
        (announcement,) = announcements(done)
        assert ("stock" in announcement) == (mode == OFF)
        yield done.out


def boxes(text):
    return numbers("\n".join(re.findall("^box .*", text, re.M)))


def test_c_and_cpp_interfaces():
    opencv = [word for word in FACTS["libraries"].split() if "opencv" in word]
    source = ROOT / "tests/drop_in/through_hank.cpp"
    library = HOST / "src-lib/libdarknet.so"
    run("c++", "-std=c++17", *FACTS["flags"].split(), source, library, *opencv, "-o", "user")
    ours, stock = map(boxes, on_both("./user", CFG, NAMES, WEIGHTS, PICTURE))
    for entry in range(6):
        for class_id in range(3):
            assert_same_rows(
                *([row for row in side if row[:2] == [entry, class_id]] for side in (ours, stock)),
                tolerance=1,
                fewest=1,
            )


def test_darknet_py():
    Path("user.py").write_text(
        "import sys, darknet\n"
        "cfg, weights, picture = sys.argv[1:]\n"
        "network = darknet.load_network(cfg, None, weights)\n"
        "image = darknet.load_image(picture.encode(), 0, 0, 3)\n"
        "for name, score, box in darknet.detect_image(network, [0, 100, 200], image):\n"
        "    print('box', name, score, *box)\n"
    )
    env = FOUND | {"PYTHONPATH": str(SOURCE / "src-python"), "PYTHONDONTWRITEBYTECODE": "1"}
    printed = on_both(sys.executable, "user.py", CFG, WEIGHTS, PICTURE, env=env)
    assert_same_rows(*map(boxes, printed), 1)


def example(name):
    return (need(HOST / f"src-examples/darknet_{name}"), CFG, NAMES, WEIGHTS)


def test_video_programs():
    programs = [example("04_process_videos"), example("05_process_videos_multithreaded")]
    encode("-vf", "scale=640:480", "-qscale", 2, "clip.avi", frames=5)
    for program in programs:
        totals = [
            int(re.search(r"total objects found \.+ (\d+)", printed)[1])
            for printed in on_both(*program, "clip.avi")
        ]
        assert totals[0] == totals[1] >= 5 * 5


def test_images_to_json():
    sides = []
    for _ in on_both(*example("06_images_to_json"), PICTURE):
        (picture,) = json.loads(Path("output.json").read_text())["file"]
        sides.append(
            [[100 * each["best_class"], *each["rect"].values()] for each in picture["predictions"]]
        )
    assert_same_rows(*sides, 1)


def printed_map(done):
    return float(re.findall(r"mAP@0.50\)=\S*?(\d+\.\d+)%", done.out)[-1])


def test_map():
    models = need(DATA / "models")
    set_up_folder(sorted((DATA / "coco64").glob("*.jpg")), models / "yolo-fastest.names")
    for name in ("yolov4-tiny", "yolo-fastest", "yolov3-nano"):
        files = {"cfg": models / f"{name}.cfg", "weights": models / f"{name}.weights"}
        ours, stock = (printed_map(detector("map", env=env, **files)) for env in (OURS, OFF))
        print(f"  {name}: mAP {ours} beside stock's {stock}")
        assert abs(ours - stock) <= 0.15 and stock > 25


def test_training_with_map():
    pictures = copies(*(Path.cwd() / f"{number}.jpg" for number in range(4)))
    run(BUILD / "darknet-turbo", "detect", CFG, WEIGHTS, *pictures, "-save_labels")
    set_up_folder(pictures)
    settings = "[net]\nmax_batches=3\nlearning_rate=0\nbatch=2\nsubdivisions=2"
    text = re.sub("(?m)^(max_batches|learning_rate|batch|subdivisions)=.*", "", CFG.read_text())
    Path("train.cfg").write_text(text.replace("[net]", settings))
    # Without a GPU it asks whether that is meant.
    ours, stock = (
        detector("train", "-map", "-clear", env=env, cfg="train.cfg", input=b"yes\n")
        for env in (OURS, OFF)
    )
    assert announcements(ours) == ["training has started: running stock darknet from here on"]
    assert printed_map(ours) == printed_map(stock) > 50
