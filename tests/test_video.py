"""YUV4MPEG2 streams, and video files through ffmpeg."""

import shutil
from pathlib import Path
from unittest import SkipTest

from support.programs import PICTURE, assert_close, detect, detections, refusal, run


def encode(*flags):
    if not shutil.which("ffmpeg"):
        raise SkipTest("no ffmpeg")
    return run("ffmpeg", "-v", "error", "-loop", 1, "-i", PICTURE, "-frames:v", 3, *flags).stdout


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
    assert "is the input" in refusal(name, "-out_filename", name, "-overwrite")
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
