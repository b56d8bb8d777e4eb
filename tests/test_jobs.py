"""Long jobs: -resume, -shard, -labels and -jsonl_errors."""

import fcntl
import json
import os
import random
import re
import shutil
import signal
import subprocess
import time
from pathlib import Path

from support.programs import (
    CFG,
    COMMAND,
    NAMES,
    PICTURE,
    QUICK,
    ROOT,
    SMALL,
    WEIGHTS,
    copies,
    detect,
    encode,
    refusal,
    run,
)

OUTPUTS = (
    "-labels",
    "out/labels",
    "-draw",
    "out/drawn",
    "-out",
    "out/r.json",
    "-jsonl",
    "out/r.jsonl",
    "-coco",
    "out/coco.json",
)
SIDE = 96


def write_pictures(count, folder="in"):
    """Each has a box of another place and colour, so that no two give the same result."""
    chance = random.Random(count)
    for number in range(count):
        left, top, colour = chance.randrange(50), chance.randrange(50), chance.randbytes(3)
        plain = b"\xee" * 3 * SIDE
        crossed = plain[: 3 * left] + colour * 40 + plain[3 * (left + 40) :]
        path = Path(folder, "ab"[number % 2], f"{number}.ppm")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(
            b"P6 %d %d 255\n" % (SIDE, SIDE)
            + plain * top
            + crossed * 40
            + plain * (SIDE - 40 - top)
        )


def files_in(folder):
    return {
        str(path.relative_to(folder)): path.read_bytes()
        for path in Path(folder).rglob("*")
        if path.is_file()
    }


def records():
    return sorted(Path().rglob(".darknet-turbo-*.job"))


def unbroken(*words, status=0):
    """The files and the lines of a run, which then leaves an empty folder `out`."""
    Path("out").mkdir(exist_ok=True)
    lines = detect(*words, status=status).out
    for record in records():
        record.unlink()
    files = files_in("out")
    shutil.rmtree("out")
    Path("out").mkdir()
    return files, lines


def start(*words):
    """Its lines go into a small pipe, so it cannot get far ahead of their reader."""
    reader, writer = os.pipe()
    fcntl.fcntl(writer, fcntl.F_SETPIPE_SZ, 4096)
    words = list(map(str, (COMMAND, "detect", CFG, WEIGHTS, *words)))
    process = subprocess.Popen(words, stdout=writer, stderr=subprocess.DEVNULL)
    os.close(writer)
    process.stdout = os.fdopen(reader, "rb", buffering=0)
    return process


def wait_for_pictures(process, count):
    while count > 0:
        line = process.stdout.readline()
        assert line, "the job ended first"
        count -= not line.startswith(b" ")


def done_before(finished):
    return int(re.search(r"resuming: (\d+) of", finished.err)[1])


def test_killed_at_random_moments_end_with_the_files_of_an_unbroken_run():
    """Each run is killed a random time after it has got to a random picture, or after its start."""
    count, kills, chance = 400 if QUICK else 1200, 4 if QUICK else 20, random.Random(1)
    write_pictures(count)
    words = ("in", *OUTPUTS, *SMALL)
    expected, lines = unbroken(*words)
    labels = [Path("out", name) for name in expected if name.startswith("labels")]
    assert len({expected[str(path.relative_to("out"))] for path in labels}) > count / 2
    for number, goal in enumerate(sorted(chance.sample(range(1, count - 300), kills))):
        with start(*words, "-threads", 4, *["-resume"] * (number > 0)) as process:
            is_early = number % 7 == 2
            wait_for_pictures(process, 0 if is_early else goal)
            time.sleep(chance.uniform(0, 0.03 if is_early else 0.003))
            process.kill()
        assert process.returncode == -signal.SIGKILL
    saved = {path: path.stat().st_ino for path in labels if path.exists()}
    finished = detect(*words, "-resume")
    assert files_in("out") == expected and finished.out == lines
    assert goal <= done_before(finished) < count
    assert saved == {path: path.stat().st_ino for path in saved}


def test_resume_from_a_record_that_is_cut_anywhere():
    """The files are then ahead of the record, as after a kill between a file and its entry."""
    write_pictures(4)
    words = ("in", *OUTPUTS[:-1], "out/coco.txt", "-resume")
    expected, lines = unbroken(*words)
    detect(*words)
    (record,) = records()
    whole, counts = record.read_bytes(), set()
    for size in (0, 7, 60, *range(whole.index(b"}}") + 2, len(whole), 37), len(whole)):
        record.write_bytes(whole[:size] + bytes(200) * (size > 600 and size % 2))
        finished = detect(*words)
        counts.add(done_before(finished) if "resuming" in finished.err else 0)
        assert finished.out == lines and done_before(detect(*words)) == 4
        record.unlink()
        assert files_in("out") == expected
    assert counts == {0, 1, 2, 3, 4}


def test_resume_does_only_what_is_left():
    write_pictures(10)
    words = ("in", "-save_labels", "-jsonl", "r.jsonl")
    Path("in/a/4.ppm").rename("4.ppm")
    Path("in/a/4.ppm").write_text("P6 broken")
    detect(*words, status=1)
    assert "-resume would keep" in refusal(*words)
    # A picture that is done is not even read, and a label that was corrected since stays.
    info = Path("in/a/0.ppm").stat()
    Path("in/a/0.ppm").write_bytes(bytes(info.st_size))
    os.utime("in/a/0.ppm", ns=(info.st_atime_ns, info.st_mtime_ns))
    Path("in/a/2.txt").write_text("corrected")
    lost = Path("in/b/1.txt").read_bytes()
    Path("in/b/1.txt").unlink()
    Path("4.ppm").rename("in/a/4.ppm")
    shutil.copy("in/b/3.ppm", "in/a/new.ppm")
    assert done_before(detect(*words, "-resume")) == 8 and not records()
    assert Path("in/a/2.txt").read_text() == "corrected" and Path("in/b/1.txt").read_bytes() == lost
    results = list(map(json.loads, Path("r.jsonl").read_text().splitlines()))
    assert [each["frame_id"] for each in results] == list(range(1, 12)) and not list(
        Path().glob("*partial*")
    )


def test_resume_redoes_a_changed_picture_and_spares_labels_that_are_not_its_own():
    write_pictures(3)
    Path("in/a/0.txt").write_text("mine")
    for _ in range(2):
        assert "0.txt exists; -overwrite" in refusal("in", "-save_labels", "-resume")
        assert Path("in/a/0.txt").read_text() == "mine"
    shutil.copy("in/a/2.ppm", "in/b/1.ppm")
    assert done_before(detect("in", "-save_labels", "-resume", "-overwrite")) == 1
    assert Path("in/b/1.txt").read_text() == Path("in/a/2.txt").read_text() != ""


def test_resume_refuses_another_model_or_other_settings():
    write_pictures(2)
    for path in (CFG, WEIGHTS, NAMES):
        shutil.copy(path, f"x{path.suffix}")
    words = (
        COMMAND,
        "detect",
        "x.cfg",
        "x.weights",
        "in",
        "-names",
        "x.names",
        "-labels",
        "out",
        "-resume",
    )
    detect("in/", "-names", NAMES, "-labels", "./out", "-resume")
    before = files_in("out")
    for flags in (
        ("-thresh", 0.3),
        ("-nms", 0.5),
        ("-agnostic_nms",),
        ("-classes", 1),
        ("-class_thresh", "1=0.5"),
        ("-tiles",),
        ("-roi", "0,0,50,50"),
        ("-letter_box",),
        ("-resize", "opencv"),
        ("-width", 96),
        ("-batch", 2),
    ):
        assert re.search(f"-resume: .*{flags[0]}.* has changed", run(*words, *flags, status=1).err)
    for kind, name in (("cfg", "the cfg"), ("weights", "the weights file"), ("names", "-names")):
        sound = Path(f"x.{kind}").read_bytes()
        Path(f"x.{kind}").write_bytes(sound[:-4] + bytes(4) if kind == "weights" else sound + b"\n")
        assert f"-resume: {name} has changed" in run(*words, status=1).err
        Path(f"x.{kind}").write_bytes(sound)
    assert done_before(run(*words, "-thresh", ".250", "-threads", 1, "-quiet")) == 2
    assert files_in("out") == before
    (record,) = records()
    for first_line, reason in ((b"darknet-turbo job 2", "a later version"), (b"hello", "damaged")):
        foreign = before[record.name].replace(b"darknet-turbo job 1", first_line)
        record.write_bytes(foreign)
        assert reason in run(*words, status=1).err
        run(*words[:-1], "-overwrite")
        assert record.read_bytes() == foreign
    record.write_bytes(before[record.name])
    run(*words[:-1], "-thresh", 0.9, "-overwrite")
    assert not records()


def test_resume_reads_a_record_of_version_1():
    copies("in/a.jpg")
    os.utime("in/a.jpg", ns=(0, 0))
    words, on_cpu = ("in", "-out", "r.json", "-resume"), {"DARKNET_TURBO": "cpu"}
    detect(*words, env=on_cpu)
    objects = json.loads(Path("r.json").read_text())[0]["objects"]
    shutil.copy(ROOT / "tests/released/version-1.job", *records())
    assert done_before(detect(*words, env=on_cpu)) == 1
    assert len(json.loads(Path("r.json").read_text())[0]["objects"]) == len(objects) > 0


def test_resume_after_ctrl_c_and_not_beside_a_running_job():
    write_pictures(300)
    words = ("in", "-draw", "in/drawn", "-jsonl", "r.jsonl", "-threads", 2)
    with start(*words) as process:
        wait_for_pictures(process, 5)
        message = refusal(*words, "-resume")
        process.send_signal(signal.SIGINT)
        process.wait()
    assert "another process is running this job" in message and process.returncode == 1
    (partial,) = Path().glob("r.partial-*.jsonl")
    Path(f"in/drawn/b/99.ppm{partial.suffixes[0]}.jpg").parent.mkdir(exist_ok=True)
    Path(f"in/drawn/b/99.ppm{partial.suffixes[0]}.jpg").touch()
    assert done_before(detect(*words, "-resume")) > 0
    assert not list(Path().rglob("*partial*")) and not records()


def test_resume_says_what_it_cannot_do():
    copies("a.jpg")
    assert "needs an output that goes to a file" in refusal("a.jpg", "-resume", "-jsonl", "-")
    assert "not for streams or videos" in refusal("-", "-resume", "-out", "r.json", input=b"a.jpg")
    Path("v.y4m").write_bytes(encode("-pix_fmt", "yuv420p", "-f", "yuv4mpegpipe", "-"))
    assert "not for streams or videos" in refusal("v.y4m", "-resume", "-out", "r.json")
    results = []
    for _ in range(2):
        detect(".", "-resume", "-out", "r.json")
        results.append(Path("r.json").read_text())
    assert results[0] == results[1] and len(json.loads(results[0])) == 4


def test_shards_together_give_the_whole():
    write_pictures(11)
    Path("in/a/5.ppm").write_text("P6 broken")
    words = ("in", *OUTPUTS[:4], "-jsonl_errors", "-jsonl")
    expected, lines = unbroken(*words, "whole.jsonl", status=1)
    for count in (1, 3, 14):
        shards = [
            detect(*words, f"{count}-{i}.jsonl", "-shard", f"{i}/{count}", status=None)
            for i in range(count)
        ]
        assert sorted(each.returncode for each in shards) == [0] * (count - 1) + [1]
        parts = [Path(f"{count}-{i}.jsonl").read_text() for i in range(count)]
        assert "".join(parts) == Path("whole.jsonl").read_text()
        assert "".join(each.out for each in shards) == lines
        assert {part.count("\n") for part in parts} <= {12 // count, -(-12 // count)}
        for record in records():
            record.unlink()
        assert files_in("out") == expected
        shutil.rmtree("out")
    for value in ("2/2", "1", "0/0", "-1/2", "1/2/3"):
        assert "counted from 0" in detect("in", "-shard", value, status=2).err
    assert "not streams" in refusal("-", "-shard", "0/2")


def test_shards_resume_side_by_side_in_one_folder():
    write_pictures(5)
    for is_again in (False, True):
        for shard, size in (("0/2", 2), ("1/2", 3)):
            finished = detect("in", "-labels", "out", "-shard", shard, "-resume")
            assert (f"{size} of {size} are done" in finished.err) == is_again
    assert len(records()) == 2 and len(list(Path("out").rglob("*.txt"))) == 5


def test_label_folder_has_the_inputs_subfolders_and_map_reads_it():
    copies("in/a/x.jpg", "in/b/x.jpg")
    detect("in", "-labels", "my labels/", "-draw", "my labels")
    assert sorted(files_in("my labels")) == ["a/x.jpg", "a/x.txt", "b/x.jpg", "b/x.txt"]
    assert sorted(files_in("in")) == ["a/x.jpg", "b/x.jpg"]
    words = (COMMAND, "map", CFG, WEIGHTS, "in", "-labels")
    assert run(*words, "my labels").out.endswith("mAP@0.50 = 100.00 %\n")
    assert "no picture has a label file in in" in run(*words, "in", status=1).err
    assert "nowhere: No such file" in run(*words, "nowhere", status=1).err
    assert "would both go to" in refusal("in/a/x.jpg", "in/b/x.jpg", "-labels", "flat")
    assert "is an input" in refusal("in", "-labels", "in/a/x.jpg")


def test_unreadable_files_get_a_record_when_asked():
    copies("in/1.jpg", os.fsdecode(b"in/4\xe9.jpg"))
    Path('in/2 "x".jpg').write_bytes(PICTURE.read_bytes()[:900])
    Path("in/3.png").touch()
    assert detect("in", "-jsonl", "-", status=1).out.count("\n") == 1
    finished = detect("in", "-jsonl", "-", "-jsonl_errors", "-out", "r.json", status=1)
    good, *bad = map(json.loads, finished.out.splitlines())
    assert json.loads(Path("r.json").read_text()) == [good] and "error" not in good
    assert [(each["frame_id"], each["filename"]) for each in bad] == [
        (2, 'in/2 "x".jpg'),
        (3, "in/3.png"),
        (4, "in/4?.jpg"),
    ]
    assert all(each["error"] in finished.err and "objects" not in each for each in bad)
    assert "needs -jsonl" in detect("in", "-jsonl_errors", status=2).err
