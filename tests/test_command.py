"""darknet-turbo detect and info: inputs and outputs."""

import json
import os
import pty
import re
import select
import subprocess
import time
from pathlib import Path
from unittest import SkipTest

from support.programs import (
    BUILD,
    CFG,
    COMMAND,
    DATA,
    NAMES,
    PICTURE,
    SMALL,
    WEIGHTS,
    assert_close,
    copies,
    detect,
    detections,
    has_gpu,
    need,
    need_gpu,
    refusal,
    run,
)


def filenames(*words, **options):
    return [frame["filename"] for frame in detections(*words, *SMALL, **options)]


def test_json_is_alexeyabs():
    (frame,) = detections(PICTURE, "-names", NAMES)
    assert list(frame) == ["frame_id", "filename", "objects"]
    assert (frame["frame_id"], frame["filename"], len(frame["objects"])) == (1, str(PICTURE), 6)
    for found in frame["objects"]:
        assert list(found) == ["class_id", "name", "relative_coordinates", "confidence"]
        assert list(found["relative_coordinates"]) == ["center_x", "center_y", "width", "height"]
        assert found["name"] == NAMES.read_text().split()[found["class_id"]]


def test_every_output_has_the_same_boxes():
    copies("COCO_val2014_000139.jpg", "b.jpg")
    done = detect(
        "COCO_val2014_000139.jpg",
        "b.jpg",
        "-names",
        NAMES,
        "-out",
        "r.json",
        "-jsonl",
        "r.jsonl",
        "-coco",
        "c.json",
        "-save_labels",
        "-draw",
        "out/deep",
    )
    frames = json.loads(Path("r.json").read_text())
    assert [json.loads(line) for line in Path("r.jsonl").read_text().splitlines()] == frames
    coco = json.loads(Path("c.json").read_text())
    assert [each["image_id"] for each in coco] == [139] * 6 + ["b"] * 6
    labels = [line.split() for line in Path("b.txt").read_text().splitlines()]
    for found, result, label in zip(frames[1]["objects"], coco[6:], labels, strict=True):
        x, y, w, h = found["relative_coordinates"].values()
        expected = (640 * (x - w / 2), 480 * (y - h / 2), 640 * w, 480 * h)
        assert all(abs(a - b) < 4 for a, b in zip(result["bbox"], expected, strict=True))
        assert all(abs(float(a) - b) < 0.01 for a, b in zip(label[1:], (x, y, w, h), strict=True))
        assert int(label[0]) == result["category_id"] == found["class_id"]
        assert f"  {found['name']}: {100 * found['confidence']:.0f}% (left" in done.out
    assert Path("out/deep/b.jpg").read_bytes() != PICTURE.read_bytes()
    assert len(detections("out/deep/b.jpg")[0]["objects"]) >= 4
    assert not list(Path().rglob("*partial*"))


def test_coco_categories_and_known_scores():
    model = need(DATA / "models") / "yolo-fastest"
    words = (f"{model}.cfg", f"{model}.weights", need(BUILD / "darknet/data/dog.jpg"), "-coco", "-")
    found = {
        each["category_id"]: each["score"]
        for each in reversed(json.loads(run(COMMAND, "detect", *words).out))
    }
    assert all(
        abs(found[category] - score) < 0.015
        for category, score in ((18, 0.65), (2, 0.55), (3, 0.88))
    )


def test_flags_change_the_result():
    def objects(*flags):
        return detections(PICTURE, *flags)[0]["objects"]

    usual = objects()
    assert objects("-thresh", 1) == [] and len(objects("--nms", 1)) > len(usual)
    for flags in (["-letter_box"], ["-width", 192]):
        assert objects(*flags) != usual
        assert_close(objects(*flags), usual, 0.05)


def test_folders_are_walked_in_order():
    names = copies("in/a/1.jpeg", "in/a/2.JPG", "in/a/10.jpg", "in/b.jpg")
    copies("in/.hidden.jpg", "in/notes.md")
    Path("in/loop").symlink_to(".")
    assert filenames("in") == filenames("in/", "-draw", "in/out") == names
    assert Path("in/out/a/2.JPG").exists()
    assert filenames("in", "-draw", "in/out", "-overwrite") == names


def test_linked_folders_are_read_and_the_rest_is_counted():
    copies("store/1.jpg", "in/v2/2.jpg", "in/.a.jpg", "in/.b/3.jpg", "in/raw.cr2", "in/v2/2.txt")
    for link, folder in (("in/far", "../store"), ("in/latest", "v2"), ("store/back", "../in")):
        Path(link).symlink_to(folder)
    assert filenames("in") == ["in/far/1.jpg", "in/v2/2.jpg"]
    messages = detect("in", *SMALL).err
    for words in (
        "in: left out hidden files and folders: 2, such as in/.",
        "files not named as pictures: 1, such as in/raw.cr2",
        "links to folders that are read anyway: 2",
    ):
        assert words in messages


def test_order_holds_at_any_batch():
    names = copies(*(f"{number}.jpg" for number in range(45)))[::-1]
    Path("train.txt").write_text("\n".join(names))
    assert filenames("train.txt") == filenames("train.txt", "-batch", 7) == names
    assert filenames("-", "3.jpg", input="\n".join(names).encode()) == [*names, "3.jpg"]


def answer_and_threads(*words, env):
    """After a picture's answer, while the command waits for the next path."""
    command = (COMMAND, "detect", CFG, WEIGHTS, "-", "-jsonl", "-", *words)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    env = os.environ | {"DARKNET_TURBO": "cpu"} | env
    with subprocess.Popen(list(map(str, command)), env=env, bufsize=0, **pipes) as process:
        process.stdin.write(bytes(PICTURE) + b"\n")
        return process.stdout.readline(), len(os.listdir(f"/proc/{process.pid}/task"))


def test_threads_can_be_fewer_and_change_no_bit():
    if len(os.sched_getaffinity(0)) < 2:
        raise SkipTest("only one core")
    answer, on_two = answer_and_threads("-threads", 2, env={"DARKNET_TURBO_THREADS": "1"})
    for words, setting in ((("-threads", 1), ""), ((), "1"), ((), " 1\r")):
        same, on_one = answer_and_threads(*words, env={"DARKNET_TURBO_THREADS": setting})
        assert same == answer and b"class_id" in same and on_one < on_two
    for name in ("DARKNET_TURBO_THREADS", "DARKNET_TURBO_ISA"):
        assert f"{name}=2.5 " in refusal(PICTURE, env={"DARKNET_TURBO": "cpu", name: "2.5"})


def test_lists_as_people_save_them():
    names = copies("a b.jpg", 'say "hi".jpg', "back\\slash.jpg", "фото/猫 #1.jpg", "$(x); y.jpg")
    for text in (
        "\ufeff" + "\r\n".join(names) + "\r\n",
        "\r".join(names),
        "# photos\n\n" + "".join(f"\t{name} \t#note\n\n" for name in names),
    ):
        Path("list.TXT").write_bytes(text.encode())
        assert filenames("list.TXT") == names
    Path("list.txt").write_text("\n".join(names), "utf-16")
    assert "UTF-16" in refusal("list.txt")
    Path("list.txt").write_text(f"{names[0]}\n" + ",".join(names * 2000))
    assert "line 2 is longer than" in refusal("list.txt")


def test_each_path_on_standard_input_is_answered_at_once():
    words = [COMMAND, "detect", CFG, WEIGHTS, "-", "-jsonl", "-"]
    with subprocess.Popen(
        words, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, bufsize=0
    ) as child:
        for number in (1, 2, 3):
            child.stdin.write(f"{PICTURE}\n".encode())
            assert json.loads(child.stdout.readline())["frame_id"] == number
    assert child.returncode == 0


def test_progress_shows_on_a_terminal_only():
    """The job lasts until its second picture is written."""
    words = [COMMAND, "detect", CFG, WEIGHTS, "-quiet", *map(str, SMALL), PICTURE, "slow.jpg"]
    os.mkfifo("slow.jpg")
    screen, terminal = pty.openpty()
    with subprocess.Popen(words, stderr=terminal) as child:
        os.close(terminal)
        shown = b""
        while b"s left" not in shown and select.select([screen], [], [], 60)[0]:
            shown += os.read(screen, 4096)
        Path("slow.jpg").write_bytes(PICTURE.read_bytes())
    os.close(screen)
    assert child.returncode == 0 and re.search(rb"\r\[#+ +\] 1/2", shown)
    with subprocess.Popen(words, stderr=subprocess.PIPE) as child:
        with open("slow.jpg", "wb") as slow:
            time.sleep(1)
            slow.write(PICTURE.read_bytes())
        assert b"\r" not in child.stderr.read()


def test_exif_orientations():
    folder = need(DATA / "formats/exif")
    model = DATA / "models/yolo-fastest"
    words = ("detect", f"{model}.cfg", f"{model}.weights", folder, "-thresh", 0.01, "-out", "-")
    frames = json.loads(run(COMMAND, *words).out)
    assert len(frames) == 4
    for frame in frames:
        best = frame["objects"][0]["relative_coordinates"]
        assert any(
            all(abs(each["relative_coordinates"][key] - best[key]) < 0.02 for key in best)
            for each in frames[0]["objects"]
        )


def test_ordinary_formats_are_read_or_refused_by_name():
    folder = need(DATA / "formats")
    done = detect(folder, "-out", "-", *SMALL, status=1)
    pictures = [path for path in folder.rglob("*") if path.suffix in (".jpg", ".png", ".bmp")]
    assert len(json.loads(done.out)) == len(pictures) - 2
    assert re.search(r"pal8rle.bmp: .*RLE", done.err) and re.search(
        r"testimgari.jpg: .*arithmetic", done.err
    )


def test_nvjpeg_gives_the_boxes_of_stb():
    if not has_gpu():
        assert "needs a GPU" in refusal(PICTURE, "-decoder", "nvjpeg")
        raise SkipTest("no GPU")
    done = detect(PICTURE, "-decoder", "nvjpeg", "-out", "-", "-draw", "out", status=None)
    if "without nvJPEG" in done.err:
        raise SkipTest("no nvJPEG")
    ours, stb = json.loads(done.out)[0]["objects"], detections(PICTURE)[0]["objects"]
    assert ours != stb and Path("out/shapes.jpg").exists()
    assert_close(ours, stb, 0.003)
    formats = (need(DATA / "formats"), *SMALL, "-quiet")
    on_card = refusal(*formats, "-decoder", "nvjpeg").splitlines()
    assert [line for line in on_card if "nvJPEG" not in line] == refusal(*formats).splitlines()


def test_a_large_job_gives_the_same_result_twice():
    need_gpu()
    Path("list.txt").write_text(f"{PICTURE}\n" * 4003)
    first, second = (detections("list.txt") for _ in range(2))
    assert first == second and len(first) == 4003
    for frame in first[::667]:
        assert_close(frame["objects"], first[0]["objects"], 0.003)


def test_info():
    text = run(COMMAND, "info", CFG, "-batch", 4).out
    assert all(
        word in text for word in ("+shortcut", "+upsample", "[yolo]", "batch 4", "none declined")
    )
    assert f"{(WEIGHTS.stat().st_size - 20) // 4} values" in text
    Path("x.cfg").write_text(CFG.read_text().replace("[upsample]", "[lstm]"))
    assert re.search(
        r"declined: x.cfg: line \d+: \[lstm\]: recurrent",
        run(COMMAND, "info", "x.cfg", status=1).err,
    )


def test_usage():
    assert "examples:" in run(COMMAND, "--help").out
    assert re.fullmatch(r"darknet-turbo \d+\.\d+\.\d+\n", run(COMMAND, "--version").out)
    assert "detect, map, info, tune, calibrate or check" in run(COMMAND, status=2).err
    for words, cause in (
        ([], "an INPUT"),
        ([PICTURE, "-thresh", "0,5"], "not '0,5'"),
        ([PICTURE, "-thresh", "25"], "from 0 to 1"),
        ([PICTURE, "-out", "-quiet"], "-out needs a value"),
        ([PICTURE, "-batch", "5000"], "1 to 1024"),
        ([PICTURE, "-resize", "cubic"], "darknet or opencv, not 'cubic'"),
        ([PICTURE, "-points", "11"], "does not go with"),
        ([PICTURE, "-out", "-", "-coco", "-"], "both"),
        ([PICTURE, "-fast"], "unknown flag -fast"),
    ):
        assert cause in detect(*words, status=2).err
    assert re.search(
        "card|driver|nvcc|device", refusal(PICTURE, "-i", 63, env={"DARKNET_TURBO": ""})
    )


def test_a_cfg_cut_after_its_first_head():
    Path("cut.cfg").write_text(CFG.read_text().partition("[route]")[0])
    words = (COMMAND, "detect", "cut.cfg", WEIGHTS, PICTURE, "-out", "-")
    (option,) = re.findall(r" (-\w+)\)", run(*words, status=1).err)
    scores = [each["confidence"] for each in json.loads(run(*words, option).out)[0]["objects"]]
    assert all(abs(a - b) < 2e-3 for a, b in zip(scores, (0.9974, 0.9956, 0.9911), strict=True))
