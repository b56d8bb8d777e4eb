"""The benchmarks' own checks can fail."""

import importlib
import json
from multiprocessing import Pipe
from pathlib import Path

from bench.command import FRAMES, REPEATS, Usage, check_and_print_rate, check_frames, check_repeats
from bench.peer import Answer, Case, Peer
from support.programs import need_module


def is_refused(check, *arguments):
    try:
        check(*arguments)
    except SystemExit:
        return True
    return False


def test_command_notices_lost_or_wrong_results():
    frames = [{"frame_id": number + 1, "objects": [1] * 8} for number in range(FRAMES)]
    wrong = [*frames[:-1], {"frame_id": FRAMES, "objects": []}]
    for results, is_bad in ((frames, False), (frames[:1], True), (wrong, True)):
        assert is_refused(check_frames, list(map(json.dumps, results))) == is_bad
        Path("result.json").write_text(json.dumps(results))
        assert is_refused(check_and_print_rate, FRAMES, "none", Usage(1, 1), 8) == is_bad


def test_command_notices_a_wrong_round_of_photos():
    right = [{"objects": [1] * count} for count in (3, 8)] * REPEATS
    for results, is_bad in ((right, False), (right[2:], True), ([*right[:-1], right[0]], True)):
        Path("result.json").write_text(json.dumps(results))
        assert is_refused(check_repeats, [3, 8]) == is_bad


def test_networks_refuse_our_wrong_heads_but_time_a_wrong_peer():
    peer = Peer.__new__(Peer)
    peer.case = Case("yolov3", 416, 416)
    peer.orders, there = Pipe()
    for ours, its_own, is_bad in ((3e-3, 0.1, False), (0.1, 3e-3, True), (float("nan"), 0, True)):
        there.send(Answer(ours, its_own, 1))
        assert is_refused(peer.check_and_time) == is_bad


def test_cpu_refuses_wrong_heads_and_boxes():
    need_module("cv2")
    np, cpu = map(importlib.import_module, ("numpy", "bench.cpu"))
    heads, boxes = (
        [np.full((4, 7), 0.5)],
        np.array([[1, 0.9, 10, 10, 50, 50], [2, 0.3, 0, 0, 9, 9]]),
    )
    heads[0][:2, 5:] = boxes[:, 1:2]
    right = cpu.Result(heads, boxes)
    assert not is_refused(cpu.check, right._replace(boxes=boxes[::-1]), right)
    for wrong in (
        *(right._replace(heads=[heads[0] + error]) for error in (0.01, np.nan)),
        *(right._replace(boxes=boxes + error) for error in (*3 * np.eye(6), np.nan)),
        right._replace(boxes=boxes[:1]),
        right._replace(boxes=boxes[:0]),
    ):
        assert is_refused(cpu.check, wrong, right) and is_refused(cpu.check, right, wrong)
