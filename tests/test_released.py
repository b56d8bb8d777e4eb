"""What release 1.0.0 (commit 4f1d597) promised. released/include has its headers, unchanged."""

import re
import shutil
from pathlib import Path
from unittest import SkipTest

from support.programs import (
    BUILD,
    CFG,
    PICTURE,
    ROOT,
    WEIGHTS,
    assert_close,
    detections,
    has_gpu,
    need_module,
    run,
)

RELEASED = ROOT / "tests/released"
OLD_TEXT = re.sub(
    r"/\*.*?\*/|^#[^\n]*",
    "",
    "".join(map(Path.read_text, RELEASED.glob("include/*.h"))),
    flags=re.S | re.M,
)
INCLUDE_ALL = "#include <darknet_turbo_image.h>\n#include <stdio.h>\n"
# Structs with a `size` field may grow at their end.
GROWING = {"dnt_options", "dnt_resize_options", "dnt_head"}


def run_old_program(source, *arguments, compiler="cc"):
    run(compiler, "-I", RELEASED / "include", source, "-L", BUILD, "-ldarknet_turbo", "-o", "old")
    return run("./old", *arguments, env={"LD_LIBRARY_PATH": str(BUILD)}).out


def need_cuda_build():
    if "dnt_image_flip" not in run("nm", "-D", BUILD / "libdarknet_turbo.so").out:
        raise SkipTest("built without CUDA")


def test_detector_program_finds_the_same_boxes():
    need_module("PIL")
    from PIL import Image

    picture = Image.open(PICTURE).convert("RGB")
    Path("pixels").write_bytes(picture.tobytes())
    lines = run_old_program(RELEASED / "detector.c", CFG, WEIGHTS, "pixels", *picture.size)
    keys = ("center_x", "center_y", "width", "height")
    found = [
        {
            "class_id": int(kind),
            "relative_coordinates": dict(zip(keys, map(float, sides), strict=True)),
        }
        for kind, *sides in map(str.split, lines.splitlines())
    ]
    assert_close(found, detections(PICTURE)[0]["objects"])


def test_operator_program_runs_or_says_that_there_is_no_card():
    need_cuda_build()
    nvcc = shutil.which("nvcc") or "/usr/local/cuda/bin/nvcc"
    printed = run_old_program(RELEASED / "operators.c", compiler=nvcc)
    results = ["cast 3 5", "resize 1 1 2 2", "flip 2 1", "head 0.5 0.5 0 0 0.5 0.5", "nms 0 0.75"]
    assert printed.splitlines() == (results if has_gpu() else ["no device"])


def test_every_function_keeps_its_type_and_is_exported():
    declarations = re.findall(r"DNT_API[^;]*;", OLD_TEXT)
    assert len(declarations) == 33
    # A declaration that differs from today's is an error.
    Path("both.c").write_text(INCLUDE_ALL + "\n".join(declarations))
    run("cc", "-I", ROOT / "plugin", "-fsyntax-only", "both.c")
    need_cuda_build()
    names = (re.search(r"(\w+)\(", declaration)[1] for declaration in declarations)
    Path("all.c").write_text(
        f"{INCLUDE_ALL}void *all[] = {{{', '.join(names)}}}; int main(void) {{}}"
    )
    run_old_program("all.c")


def layout_expressions():
    for body in re.findall(r"enum \{(.*?)\}", OLD_TEXT, re.S):
        yield from re.findall(r"DNT_\w+", body)
    for body, struct in re.findall(r"typedef struct \{(.*?)\} (\w+);", OLD_TEXT, re.S):
        if struct not in GROWING:
            yield f"sizeof({struct})"
        for field in re.findall(r"(\w+)(?:\[\w+\])*[,;]", body):
            yield f"offsetof({struct}, {field})"
            yield f"sizeof((({struct} *)0)->{field})"


def test_constants_and_fields_keep_their_values_and_places():
    prints = [f'printf("{each} %zu\\n", (size_t){each});' for each in layout_expressions()]
    assert len(prints) > 150
    Path("layout.c").write_text(f"{INCLUDE_ALL}int main(void) {{ {' '.join(prints)} }}")
    run("cc", "-I", ROOT / "plugin", "layout.c", "-o", "new")
    assert run("./new").out == run_old_program("layout.c")


def test_make_targets_and_products_keep_their_names():
    products = "darknet_turbo.o libdarknet_turbo.a libdarknet_turbo.so darknet-turbo yolov2 yolov3"
    assert all((BUILD / name).exists() for name in (*products.split(), "libdarknet_turbo.so.1"))
    assert all((ROOT / "plugin" / name).exists() for name in ("turbo.mk", "turbo.cmake"))
    rules = run(
        "make", "-C", ROOT, "--print-data-base", "--question", "clean", "NVCC=", status=None
    ).out
    targets = "all engine library clean install dist demo compare test test-programs bench"
    assert set(targets.split()) <= set(re.findall(r"^([\w-]+):", rules, re.M))
