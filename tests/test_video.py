"""YUV4MPEG2 streams, and video files through ffmpeg."""

import json
import os
import re
import shlex
import struct
import subprocess
from pathlib import Path

from support.programs import (
    COMMAND,
    PICTURE,
    ROOT,
    assert_close,
    copies,
    detect,
    detections,
    encode,
    ffmpeg,
    need_tool,
    refusal,
    run,
)


def probe(name, entries):
    return json.loads(run("ffprobe", "-of", "json", "-show_entries", entries, name).out)


def check_three_frames(frames, tolerance=0.01):
    still = detections(PICTURE)[0]["objects"]
    assert [frame["frame_id"] for frame in frames] == [1, 2, 3]
    for frame in frames:
        assert_close(frame["objects"], still, tolerance)


def test_streams_of_each_sampling():
    for layout in ("yuv420p", "yuvj420p", "yuv422p", "yuv444p"):
        for size in ("640x480", "321x243"):
            stream = encode("-s", size, "-pix_fmt", layout, "-f", "yuv4mpegpipe", "-")
            check_three_frames(detections("-", input=stream), 0.02)
    assert detections("-", input=encode("-pix_fmt", "gray", "-f", "yuv4mpegpipe", "-"))[2][
        "objects"
    ]


def test_files_in_and_out_without_a_shell():
    name, annotated = "a: $(touch x) 'b'.MP4", "pipe:$(touch x).mkv"
    encode("-crf", 5, "-pix_fmt", "yuv420p", f"file:{name}")
    check_three_frames(detections(name, "-out_filename", annotated))
    assert sorted(map(str, Path().iterdir())) == [name, annotated]
    assert len(detections(annotated)) == 3
    assert "exists" in refusal(name, "-out_filename", annotated)
    assert "is an input" in refusal(name, "-out_filename", name, "-overwrite")
    assert "need ffmpeg" in refusal(name, env={"PATH": ""})
    assert "out.unknown: " in refusal(name, "-out_filename", "out.unknown")
    Path("bad.mp4").write_text("nothing")
    assert "bad.mp4: ffmpeg failed" in refusal("bad.mp4")
    assert not list(Path().glob("out*"))


def test_annotated_stream_out():
    stream = encode("-r", 7, "-pix_fmt", "yuv420p", "-f", "yuv4mpegpipe", "-")
    annotated = detect("-", "-out_filename", "-", input=stream).stdout
    header, before, after = (
        annotated.split(b"\n")[0],
        stream.partition(b"\n")[2],
        annotated.partition(b"\n")[2],
    )
    assert b" W640 H480 F7:1 " in header and len(before) == len(after)
    assert 0.01 < sum(a != b for a, b in zip(before, after, strict=True)) / len(before) < 0.2


def test_bad_streams():
    frame = b"FRAME\n" + bytes(6)
    for stream, words in (
        (b"YUV4MPEG2 W2 H2\n" + frame + frame[:-1], "ends inside a frame"),
        (b"YUV4MPEG2 W2 H2\n" + frame + b"junk\n", "expected a FRAME"),
        (b"YUV4MPEG2 W2 H2 C420p10\n", "C420p10"),
        (b"YUV4MPEG2 W60000 H60000\n", "outside the limits"),
        (b"YUV4MPEG2 H2\n", "0x2"),
        (b"YUV4MPEG2 W2 H2\n", "no pictures"),
    ):
        assert words in refusal("-", input=stream)
    assert "takes -out_filename" in refusal("-", "-draw", "out", input=b"YUV4MPEG2 W2 H2\n" + frame)
    assert "pictures take -draw" in refusal(PICTURE, "-out_filename", "x.y4m")


def times(*words, **options):
    return [frame["time"] for frame in detections(*words, "-width", 32, "-height", 32, **options)]


def test_each_real_frame_comes_once_with_its_time():
    encode("-s", "160x120", "-pix_fmt", "yuv420p", "even.mkv", frames=30)
    # It stalls after each ten, and for long before the last.
    stalls = "setpts='PTS+(floor(N/10)+2000*eq(N,29))/TB'"
    ffmpeg("-i", "even.mkv", "-vf", stalls, "-bf", 0, "uneven.mkv")
    ffmpeg("-i", "uneven.mkv", "-c", "copy", "uneven.mp4")
    real = [round(n / 25 + n // 10 + 2000 * (n == 29), 6) for n in range(30)]
    for annotated in ("out.mp4", "out.mkv"):
        assert times("uneven.mp4", "-out_filename", annotated) == real
        assert all(abs(a - b) < 1e-3 for a, b in zip(times(annotated), real, strict=True))
    assert "the source's varies" in detect("uneven.mp4", "-out_filename", "out.y4m").err
    assert "warning" not in detect("even.mkv", "-out_filename", "even.y4m").err
    assert times("even.y4m") == times("even.mkv") == [n / 25 for n in range(30)]


def test_formats_of_one_rate_and_pipes():
    encode("-pix_fmt", "yuv420p", "in.mkv")
    for name in ("out.avi", "out.ts"):
        detect("in.mkv", "-out_filename", name)
        assert times(name) == [0, 0.04, 0.08]
    os.mkfifo("pipe.mkv")
    with subprocess.Popen(["cp", "in.mkv", "pipe.mkv"]):
        assert times("pipe.mkv") == [0, 0.04, 0.08]


def test_a_cut_or_damaged_file_fails_and_costs_no_result():
    need_tool("ffmpeg")
    for name, flags in (("a.mp4", ["-movflags", "faststart"]), ("a.mkv", []), ("a.avi", [])):
        ffmpeg("-f", "lavfi", "-i", "testsrc=d=1.2", "-pix_fmt", "yuv420p", *flags, name)
        words = (name, "-width", 32, "-height", 32, "-out", "r.json")
        detect(*words)
        whole = Path(name).read_bytes()
        place = len(whole) * 3 // 4
        for bad in (whole[:place], whole[:place] + b"\xff" * 900 + whole[place + 900 :]):
            Path(name).write_bytes(bad)
            assert f"{name}: it is damaged or cut short: " in refusal(*words)
            assert len(json.loads(Path("r.json").read_text())) == 30


def test_colours_follow_the_tags():
    """The network's scores are the frame's red, green and blue."""
    Path("rgb.cfg").write_text(
        "[net]\nwidth=1\nheight=1\nchannels=3\n[conv]\nfilters=8\nactivation=linear\n"
        "[yolo]\nclasses=3\nanchors=1,1\nnew_coords=1\n"
    )
    weights = [0.5] * 4 + [1, 0, 0, 0] + [0] * 15 + [1, 0, 0, 0, 1, 0, 0, 0, 1]
    Path("rgb.weights").write_bytes(struct.pack("<16x32f", *weights))
    colour = (30, 220, 60)
    Path("flat.ppm").write_bytes(b"P6 64 48 255\n" + bytes(colour) * 64 * 48)

    def check(name, *flags, tolerance=2.5):
        words = ("detect", "rgb.cfg", "rgb.weights", name, "-thresh", 0.01, "-out", "-", *flags)
        objects = json.loads(run(COMMAND, *words).out)[0]["objects"]
        seen = [255 * each["confidence"] for each in sorted(objects, key=lambda o: o["class_id"])]
        assert all(abs(a - b) < tolerance for a, b in zip(seen, colour, strict=True)), (name, seen)

    tags = "stream=color_space,color_range,color_primaries,color_transfer,sample_aspect_ratio"
    for matrix, tag, span, layout in (
        ("bt709", "bt709", "tv", "yuv420p"),
        ("bt709", "bt709", "pc", "yuv444p"),
        ("bt601", "smpte170m", "pc", "yuv420p"),
        ("bt2020", "bt2020nc", "tv", "yuv420p10le"),
    ):
        filters = (
            f"scale=out_color_matrix={matrix}:out_range={span},format={layout},setsar=4/3,"
            f"setparams=colorspace={tag}:range={span}:color_primaries=bt709:color_trc=bt709"
        )
        ffmpeg("-i", "flat.ppm", "-vf", filters, "-c:v", "ffv1", "in.mkv")
        check("in.mkv")
        for name in ("out.mp4", "out.y4m"):
            detect("in.mkv", "-thresh", 1, "-out_filename", name, "-overwrite")
            check(name, tolerance=4)
        assert probe("out.mp4", tags)["streams"] == probe("in.mkv", tags)["streams"]
    ffmpeg("-i", "flat.ppm", "-c:v", "png", "rgb.mkv")
    check("rgb.mkv")


def test_failures_have_their_real_cause():
    encode("-pix_fmt", "yuv420p", "in.mp4", frames=60)
    for flags, cause in (
        (["-draw", "d"], "takes -out_filename"),
        (["-jsonl", "/dev/full"], "No space"),
    ):
        message = refusal("in.mp4", *flags)
        assert cause in message and "ffmpeg" not in message
    assert "the one INPUT" in refusal("in.mp4", PICTURE, "-coco", "c.json")


def test_the_manuals_webcam_line():
    encode("-pix_fmt", "yuyv422", "-c:v", "rawvideo", "camera.nut")
    for text in ((ROOT / "docs/command.md").read_text(), run(COMMAND, "--help").out):
        (flags,) = re.findall(r"ffmpeg -i /dev/video0 (.*?) \|", text)
        check_three_frames(detections("-", input=ffmpeg("-i", "camera.nut", *shlex.split(flags))))


def test_folders_and_lists_hold_videos():
    copies("mixed/1.jpg", "mixed/4.jpg")
    encode("-crf", 5, "-pix_fmt", "yuv420p", "mixed/2.mp4")
    encode("-pix_fmt", "yuv420p", "mixed/3.y4m")
    names = [f"mixed/{name}" for name in ("1.jpg", "2.mp4", "3.y4m", "4.jpg")]
    Path("list.txt").write_text("\n".join(names))
    expected = detections(*names)
    assert [frame["filename"] for frame in expected] == sorted(names + 2 * names[1:3])
    check_three_frames(expected[1:4])
    assert detections("mixed") == detections("list.txt") == expected
    assert detections("-", input=Path("list.txt").read_bytes()) == expected

    assert "videos, since this job is for pictures" in detect("mixed", "-save_labels").err
    assert sorted(path.name for path in Path("mixed").glob("*.txt")) == ["1.txt", "4.txt"]
    Path("mixed/2.mp4").write_text("nothing")
    done = detect("mixed", "-out", "-", status=1)
    assert "2.mp4: ffmpeg failed" in done.err and len(json.loads(done.out)) == 5
