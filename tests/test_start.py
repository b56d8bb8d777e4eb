"""Drivers that do not start, cards without memory pools, and cards that compile the PTX."""

import importlib
import json
import os
import re
import sys
from pathlib import Path
from unittest import SkipTest

from support.driver import mock_driver
from support.programs import (
    BUILD,
    CFG,
    HOST,
    PICTURE,
    ROOT,
    WEIGHTS,
    assert_close,
    detect,
    detections,
    need,
    need_gpu,
    refusal,
    run,
)

if not os.environ.get("DNT_TEST_ARCHS"):
    raise SkipTest("built without nvcc")

CAUSES = {
    804: "forward compatibility",
    803: "unsupported display driver",
    802: "not yet initialized",
    999: "unknown error",
    100: "no CUDA-capable device",
    3: "initialization error",
    2: "did not start: out of memory",
}
LIBRARY_USER = """
#include <darknet_turbo_ops.h>
#include <stdio.h>
int main(int count, char **files) {
    dnt_options options = DNT_DEFAULT_OPTIONS;
    options.mode = DNT_FP32;
    dnt_detector *detector;
    dnt_transfer *transfer;
    if (dnt_open(files[1], files[2], &options, &detector) == DNT_NO_DEVICE) puts(dnt_error());
    if (dnt_transfer_open(&transfer) == DNT_NO_DEVICE) puts(dnt_error());
    float box[4] = {0}, score = 1;
    if (dnt_nms_sort(box, &score, 1, 1, 0.5f, 0, NULL) == DNT_NO_DEVICE) puts(dnt_error());
}
"""


def broken_drivers():
    for error, cause in CAUSES.items():
        yield mock_driver(error) | {"DARKNET_TURBO": ""}, cause


def test_the_command_goes_on_with_the_cpu():
    for env, cause in broken_drivers():
        done = detect(PICTURE, env=env)
        assert done.out.count("%") == 6 and re.search(f"running on the CPU: .*{cause}", done.err)
        assert "needs a GPU" in refusal(PICTURE, "-decoder", "nvjpeg", env=env)


def test_calls_that_need_the_gpu_give_no_device():
    Path("user.c").write_text(LIBRARY_USER)
    library = (BUILD / "darknet_turbo.o", "-lm", "-pthread", "-ldl", "-lrt")
    run("cc", "-I", ROOT / "plugin", "user.c", *library, "-o", "user")
    for env, cause in broken_drivers():
        assert run("./user", CFG, WEIGHTS, env=env).out.count(cause) == 3


def test_the_drop_in_goes_on_with_the_cpu():
    if HOST != BUILD / "darknet-cpu":
        raise SkipTest("needs Debian's darknet for the CPU")
    script = (sys.executable, ROOT / "tests/drop_in/through_ctypes.py", HOST / "libdarknet.so")
    wanted = run(*script, CFG, WEIGHTS, PICTURE, env={"DARKNET_TURBO": "cpu"}).out
    for env, cause in broken_drivers():
        done = run(*script, CFG, WEIGHTS, PICTURE, env=env)
        assert done.out == wanted and re.search(f"running on the CPU: .*{cause}", done.err)


def test_python_goes_on_with_the_cpu():
    python = importlib.import_module("support.package").python
    script = "import darknet_turbo as t, sys; print(len(t.Detector(*sys.argv[1:3])(sys.argv[3])))"
    for env, cause in broken_drivers():
        done = python("-c", script, CFG, WEIGHTS, PICTURE, env=env)
        assert done.out == "6\n" and re.search(f"running on the CPU: .*{cause}", done.err)


def test_without_pools_scratch_memory_works():
    need_gpu()
    needing_scratch = ("gpu_nms", "gpu_decode", "gpu_cast_ragged", "detector_drops", "pools")
    done = run(need(BUILD / "tests-without-pools"), *needing_scratch, cwd=ROOT, status=None)
    assert done.returncode == 0 and "SKIP" not in done.out and "PASS" in done.out, done.out


def test_without_pools_nvjpeg_works():
    need_gpu()
    command = (need(BUILD / "darknet-turbo-without-pools"), "detect", CFG, WEIGHTS)
    asked = (PICTURE, "-decoder", "nvjpeg")
    assert json.loads(run(*command, *asked, "-out", "-").out) == detections(*asked)


def test_the_ptx_alone_finds_the_same_boxes():
    """On Hopper it has the card's own number, but no wgmma kernels."""
    need_gpu()
    done = detect(PICTURE, "-out", "-", env={"CUDA_FORCE_PTX_JIT": "1"})
    if "no kernel was built" in done.err:
        raise SkipTest("this build's PTX is for later cards")
    assert "running in" in done.err
    assert_close(json.loads(done.out)[0]["objects"], detections(PICTURE)[0]["objects"])
