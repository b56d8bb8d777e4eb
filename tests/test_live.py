"""Live sources: cameras on loopback, pipes and recordings."""

import json
import os
import re
import signal
import subprocess
import threading
import time
from contextlib import contextmanager
from pathlib import Path

from support.cameras import Camera, Mjpeg, Rtsp
from support.programs import (
    CFG,
    COMMAND,
    PICTURE,
    WEIGHTS,
    assert_close,
    detect,
    detections,
    encode,
    refusal,
)

LOG, MESSAGES = Path("log.jsonl"), Path("messages.txt")
SMALL = ("-width", 32, "-height", 32)


def h264_frames(*flags):
    stream = encode(*flags, "-g", 1, "-crf", 15, "-pix_fmt", "yuv420p", "-f", "h264", "-", frames=2)
    parameters = b"\0\0\0\1\x67"
    return [parameters + frame for frame in stream.split(parameters)[1:]]


def small_camera(**options):
    return Camera(Rtsp, h264_frames("-s", "160x120"), **options)


def gray_stream(frames):
    return b"YUV4MPEG2 W64 H64 F25:1\n" + (b"FRAME\n" + b"\x80" * 6144) * frames


def logged(source=None):
    lines = LOG.read_text().split("\n")[:-1] if LOG.exists() else []
    return [frame for frame in map(json.loads, lines) if source in (None, frame["filename"])]


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline, MESSAGES.read_text()
        time.sleep(0.05)


def wait_for_message(words, count=1):
    wait_for(lambda: MESSAGES.read_text().count(words) >= count)


def wait_for_more_frames(source):
    before = len(logged(source))
    wait_for(lambda: len(logged(source)) >= before + 3)


@contextmanager
def live_job(*words, status=0, ending=signal.SIGINT):
    """A terminal sends Ctrl-C to the whole group, and so to ffmpeg too."""
    command = map(str, (COMMAND, "detect", CFG, WEIGHTS, *words, "-quiet", "-jsonl", LOG))
    with MESSAGES.open("w") as messages:
        job = subprocess.Popen(
            list(command), stdin=subprocess.DEVNULL, stderr=messages, start_new_session=True
        )
    try:
        yield
        (os.killpg if ending == signal.SIGINT else os.kill)(job.pid, ending)
        assert job.wait(60) == status, MESSAGES.read_text()
    finally:
        job.kill()
        job.wait()


def check_counts(source, messages):
    """Every frame that came was either done or counted as dropped."""
    frames = logged(source)
    done = [frame["frame_id"] - frame["dropped"] for frame in frames]
    assert done == list(range(1, len(frames) + 1))
    dropped, received = re.search(
        f"{re.escape(source)}: dropped (.+) of (.+) fr", messages
    ).groups()
    assert int(dropped) + len(frames) == int(received) == frames[-1]["frame_id"]
    return int(dropped)


def test_cameras_are_read_side_by_side_until_ctrl_c():
    encode("-vf", "hflip", "-q:v", 2, "mirrored.jpg", frames=1)
    started = time.time()
    with (
        Camera(Rtsp, h264_frames()) as first,
        Camera(Mjpeg, [Path("mirrored.jpg").read_bytes()]) as second,
        live_job(first.url, second.url, "-out", "all.json"),
    ):
        for camera in (first, second, first):
            wait_for_more_frames(camera.url)
    for camera, picture in ((first, PICTURE), (second, "mirrored.jpg")):
        check_counts(camera.url, MESSAGES.read_text())
        still = detections(picture)[0]["objects"]
        for frame in logged(camera.url):
            assert_close(frame["objects"], still)
            assert started < frame["unix_time"] < time.time()
    assert json.loads(Path("all.json").read_text()) == logged()
    assert not list(Path().glob("*partial*")) and "trying again" not in MESSAGES.read_text()


def test_a_lost_camera_is_retried_while_the_other_goes_on():
    with small_camera() as steady, small_camera() as shaky:
        shaky.state = "off"
        with live_job(shaky.url, steady.url, *SMALL, ending=signal.SIGTERM):
            for losses, state in enumerate(("off", "off", "silent"), 1):
                shaky.state = state
                wait_for_message("trying again", losses)
                wait_for_more_frames(steady.url)
                shaky.state = "on"
                wait_for_message(f"{shaky.url}: connected", losses)
                wait_for_more_frames(shaky.url)
    assert f"{shaky.url}: it has gone silent" in MESSAGES.read_text()
    check_counts(shaky.url, MESSAGES.read_text())
    times = [frame["time"] for frame in logged(shaky.url)]
    assert times == sorted(set(times))


def test_a_camera_that_never_answers_fails_the_job_at_its_end():
    with small_camera() as good, small_camera() as dead:
        dead.state = "off"
        Path("cameras.txt").write_text(f"{dead.url}\r\n{good.url}\r\n")
        with live_job("cameras.txt", *SMALL, status=1):
            wait_for_more_frames(good.url)
    assert f"{dead.url}: no frame ever came" in MESSAGES.read_text() and not logged(dead.url)


def test_passwords_are_used_and_never_written():
    with small_camera(login="admin:secret") as camera:
        wrong, shown = (camera.url.replace("secret", other) for other in ("secrets", "***"))
        with live_job(camera.url, wrong, *SMALL, status=1):
            wait_for_message("trying again")
            wait_for_more_frames(shown)
    assert "401" in MESSAGES.read_text()
    assert "secret" not in MESSAGES.read_text() + LOG.read_text()


def test_frames_that_come_too_fast_are_dropped_and_counted():
    messages = detect("-", "-live", "-jsonl", LOG, input=gray_stream(3000)).err
    assert check_counts("-", messages) > 0 and logged()[-1]["frame_id"] == 3000
    assert messages.count("so some are dropped") == 1


def test_a_second_pipe_is_read_while_the_first_stays_open():
    for name in ("first", "second"):
        os.mkfifo(name)
    with live_job("first", "second", "-live", *SMALL), open("first", "wb", 0) as first:
        first.write(gray_stream(1))
        Path("second").write_bytes(gray_stream(1))
        wait_for(lambda: logged("first") and logged("second"))
        wait_for_message("second: dropped 0 of 1 frames")


def test_without_the_flag_a_waiting_pipe_is_told_of():
    os.mkfifo("second.y4m")
    writer = threading.Thread(
        target=Path("second.y4m").write_bytes, args=(gray_stream(1),), daemon=True
    )
    writer.start()
    messages = detect("-", "second.y4m", "-jsonl", LOG, input=gray_stream(1)).err
    assert "second.y4m is read only after - has ended; -live reads" in messages
    assert [frame["filename"] for frame in logged()] == ["-", "second.y4m"]


def test_a_recording_plays_at_its_own_rate():
    encode("-s", "160x120", "-pix_fmt", "yuv420p", "clip.mp4", frames=26)
    check_counts("clip.mp4", detect("clip.mp4", "-live", "-jsonl", LOG, *SMALL).err)
    last = logged()[-1]
    assert (last["frame_id"], last["time"]) == (26, 1)
    assert time.time() > last["unix_time"] > Path("clip.mp4").stat().st_mtime + 1


def test_json_lines_are_appended():
    def log_a_frame(*flags, **options):
        return detect("-", "-live", "-jsonl", LOG, *flags, input=gray_stream(1), **options)

    earlier = '{"whole": 1}\n{"cut'
    LOG.write_text(earlier)
    for _ in range(2):
        log_a_frame()
    text = LOG.read_text()
    assert text.startswith(earlier + "\n")
    assert [json.loads(line)["frame_id"] for line in text.splitlines()[2:]] == [1, 1]
    LOG.write_text("my notes")
    assert "is not JSON Lines" in log_a_frame(status=1).err and LOG.read_text() == "my notes"
    log_a_frame("-overwrite")
    assert len(logged()) == 1


def test_refusals():
    Path("a.y4m").write_bytes(gray_stream(1))
    assert "takes only videos, pipes and URLs" in refusal(PICTURE, "-live")
    assert "standard input only once" in refusal("-", "-", "-live")
    assert "up to 200 sources" in refusal(*["a.y4m"] * 201, "-live")
    assert "is an input" in refusal("a.y4m", "-live", "-jsonl", "a.y4m", "-overwrite")
    assert "one video" in detect("a.y4m", "a.y4m", "-live", "-out_filename", "b.y4m", status=2).err
    with small_camera() as camera:
        assert "need ffmpeg" in refusal(camera.url, env={"PATH": ""})
