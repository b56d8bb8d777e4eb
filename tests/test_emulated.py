"""Processors that we do not have, under qemu."""

import json
import platform
from pathlib import Path
from unittest import SkipTest

from support.programs import (
    CFG,
    CLEAN,
    COMMAND,
    PICTURE,
    ROOT,
    WEIGHTS,
    assert_close,
    detections,
    need,
    need_tool,
    run,
)

if platform.machine() != "x86_64":
    raise SkipTest("these tests start from x86-64")


def test_one_binary_runs_on_older_x86_processors():
    need_tool("qemu-x86_64")
    env = {"DARKNET_TURBO": "cpu", "DARKNET_TURBO_ISA": ""}
    (expected,) = detections(PICTURE, env=env)
    for processor, kernels in (("qemu64", "sse2"), ("SandyBridge", "sse2"), ("Haswell", "avx2")):
        command = ("qemu-x86_64", "-cpu", processor, COMMAND)
        assert f"<direct {kernels}>" in run(*command, "info", CFG, env=env).out
        done = run(*command, "detect", CFG, WEIGHTS, PICTURE, "-out", "-", env=env)
        assert_close(json.loads(done.out)[0]["objects"], expected["objects"], 1e-5)


def test_aarch64_passes_the_cpu_kernels_tests():
    for tool in ("qemu-aarch64", "aarch64-linux-gnu-gcc"):
        need_tool(tool)
    need(Path("/usr/include/stb"))
    tools = {"CC": "gcc", "LD": "ld", "OBJCOPY": "objcopy"}
    settings = [f"{name}=aarch64-linux-gnu-{tool}" for name, tool in tools.items()]
    settings += ["NVCC=", "UNPACKED=", "CPPFLAGS=-idirafter /usr/include", "LDFLAGS=-static"]
    program = Path.cwd() / "tests"
    run(*CLEAN, "make", "-C", ROOT, f"BUILD={program.parent}", *settings, program)
    groups = ("fast", "layer", "thread_pool")
    done = run("qemu-aarch64", program, *groups, cwd=ROOT, env={"DNT_TEST_QUICK": "5"}, status=None)
    assert done.returncode == 0 and "PASS fast_winograd" in done.out, done.out
