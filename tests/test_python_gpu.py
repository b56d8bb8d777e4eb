"""The Python package beside PyTorch, and on a decoder's surfaces."""

import json
from pathlib import Path

from support.package import assert_alike, assert_same, darknet_turbo, error_of, np, python, shapes
from support.programs import CFG, PICTURE, ROOT, WEIGHTS, encode, need_gpu, need_module

need_gpu()
need_module("torch")
import torch  # noqa: E402

BESIDE = """
import sys, {}, {}
ones = torch.ones(256, 256, device="cuda")
detector = darknet_turbo.Detector(*sys.argv[1:3], mode="fp16")
frame = torch.from_numpy(detector(sys.argv[3])[:0].draw()).cuda()
print(len(detector(frame)), int((ones @ ones)[0, 0]), len(list(detector.stream([frame] * 99))))
"""


class WithoutExchange:
    """A producer that has only DLPack's Python methods."""

    def __init__(self, tensor):
        self.__dlpack__, self.__dlpack_device__ = tensor.__dlpack__, tensor.__dlpack_device__


def picture():
    return shapes()(PICTURE)[:0].draw()


def test_either_import_order():
    for order in ("torch", "darknet_turbo"), ("darknet_turbo", "torch"):
        assert python("-c", BESIDE.format(*order), CFG, WEIGHTS, PICTURE).out == "6 256 99\n"


def test_tensors_give_the_bits_of_arrays():
    detector, array = shapes(), picture()
    tensor = torch.from_numpy(array).cuda()
    planar = tensor.permute(2, 0, 1).contiguous()
    for given in (tensor, planar, planar.permute(1, 2, 0), tensor.cpu(), tensor.cpu().pin_memory()):
        assert_same(detector(given), detector(array))
    assert_same(detector(planar.flip(0), format="rgb"), detector(array))
    assert_same(detector(tensor[9:, 5:]), detector(array[9:, 5:]))
    assert (detector(planar).draw() == detector(array).draw()).all()
    assert "contiguous" in error_of(ValueError, detector, tensor[:, ::2])
    assert "uint8" in error_of(TypeError, detector, tensor.float())
    assert "runs on the CPU" in error_of(ValueError, shapes(mode="cpu"), tensor)


def test_tensors_are_let_go():
    detector, array = shapes(), picture()
    before = torch.cuda.memory_allocated()
    for wrap in (lambda tensor: tensor, WithoutExchange):
        assert len(detector(wrap(torch.from_numpy(array).cuda()))) == 6
        assert torch.cuda.memory_allocated() == before


def test_tensors_are_read_in_order_with_their_stream():
    detector, array = shapes(), picture()
    source = torch.from_numpy(array).cuda()

    def late():
        tensor = torch.zeros_like(source)
        torch.cuda._sleep(100_000_000)
        return tensor.copy_(source)

    # The first calls allocate, which would wait for the card and so hide a missing wait.
    expected, _ = detector([source, source])
    detector(source)
    for stream in (torch.cuda.default_stream(), torch.cuda.Stream()):
        with torch.cuda.stream(stream):
            lone, listed = detector(late()), detector([late(), late()])
            older = detector(WithoutExchange(late()))
            for found in (lone, older, *listed, *detector.stream(late() for _ in range(4))):
                assert_alike(found, expected)


def test_video_example():
    need_module("PyNvVideoCodec")
    expected = shapes()(PICTURE)
    tags = ("-vf", "scale=out_color_matrix=bt709", "-colorspace", "bt709")
    encode(*tags, "-pix_fmt", "yuv420p", "-qp", 10, "a.mp4", frames=70)
    example = (ROOT / "examples/gpu_video.py", CFG, WEIGHTS)
    rows = [json.loads(line) for line in python(*example, "a.mp4").out.splitlines()]
    assert [row.pop("frame") for row in rows] == list(range(1, 71))
    for row in rows:
        assert_alike(darknet_turbo.Detections(*map(np.array, row.values()), ()), expected, pixels=3)
    Path("a.mp4").unlink()
    # In H.264 the card would refuse to decode it at all.
    encode("-pix_fmt", "yuv444p", "-c:v", "libx265", "a.mp4")
    refused = python(*example, "a.mp4", status=1)
    assert refused.out == "" and "is not 8-bit 4:2:0" in refused.err, refused.err
