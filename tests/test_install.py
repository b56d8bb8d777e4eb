"""From the latest commit to an installed product, and the examples."""

import os
import re
import shutil
import sys
from pathlib import Path

from support.programs import (
    BUILD,
    CFG,
    CLEAN,
    PICTURE,
    ROOT,
    WEIGHTS,
    has_gpu,
    need,
    need_gpu,
    need_tool,
    run,
)

CPU = {"DARKNET_TURBO": "cpu"}
# Without CUDA, whose kernels take minutes.
MAKE = (*CLEAN, "make", "-s", f"-j{os.cpu_count()}", "NVCC=")
EXAMPLE = (ROOT / "examples/yolov3.c", BUILD / "objects/plugin/media/stb.c.o")
UNPACKED_STB = BUILD / "packages/libstb-dev/usr/include"


def need_tools(*names):
    need(ROOT / ".git")
    for name in names:
        need_tool(name)


def count_boxes(*words, env):
    return len(
        re.findall(r"class \d|^  \d: ", run(*words, CFG, WEIGHTS, PICTURE, env=env).out, re.M)
    )


def check_drop_in(makefile):
    """Into a tree that has been built before, as most are."""
    shutil.copytree(BUILD / "darknet-stock", "darknet")
    run(*MAKE, "-C", "darknet", "-f", "Makefile", "-f", makefile, "DEBUG=1")
    script = (sys.executable, ROOT / "tests/drop_in/through_ctypes.py", "darknet/libdarknet.so")
    done = run(*script, CFG, WEIGHTS, PICTURE, env=CPU)
    assert len(done.out.splitlines()) == 6 and "darknet-turbo: running on the CPU" in done.err
    shutil.rmtree("darknet")


def check_pkg_config(env):
    flags = run("pkg-config", "--cflags", "--libs", "darknet-turbo", env=env).out.split()
    run("cc", *EXAMPLE, "-I", UNPACKED_STB, *flags, "-lm", "-o", "example")
    assert count_boxes("./example", env=env) == 6


def check_cmake(prefix):
    Path("CMakeLists.txt").write_text(
        f"""cmake_minimum_required(VERSION 3.16)
        project(user C)
        find_package(darknet-turbo ${{WANTED}} REQUIRED)
        include_directories({UNPACKED_STB})
        foreach(target darknet-turbo static)
          add_executable(${{target}} {" ".join(map(str, EXAMPLE))})
          target_link_libraries(${{target}} darknet-turbo::${{target}} m)
        endforeach()"""
    )
    configure = ("cmake", "-S.", "-Bcmake", f"-DCMAKE_PREFIX_PATH={prefix}")
    assert '"99"' in run(*configure, "-DWANTED=99", status=1).err
    run(*configure, "-DWANTED=1.0")
    run(*MAKE, "-C", "cmake")
    for program in ("cmake/darknet-turbo", "cmake/static"):
        assert count_boxes(program, env=CPU) == 6


def check_installed(source):
    prefix = Path("prefix").resolve()
    run(*MAKE, "-C", source, "install", f"PREFIX={prefix}", f"DESTDIR={Path('stage').resolve()}")
    Path(f"stage{prefix}").rename(prefix)
    shutil.rmtree(source)
    env = CPU | {"PKG_CONFIG_PATH": f"{prefix}/lib/pkgconfig", "LD_LIBRARY_PATH": f"{prefix}/lib"}
    assert count_boxes(prefix / "bin/darknet-turbo", "detect", env=env) == 6
    check_pkg_config(env)
    check_cmake(prefix)
    check_drop_in(run("pkg-config", "--variable=turbo_mk", "darknet-turbo", env=env).out.strip())
    (prefix / "lib/libother.so").touch()
    run(*MAKE, "-C", ROOT, "uninstall", f"PREFIX={prefix}")
    assert [path.name for path in prefix.rglob("*") if not path.is_dir()] == ["libother.so"]


def test_from_an_archive():
    need_tools("git", "pkg-config", "cmake")
    run(*MAKE, "-C", ROOT, "dist", f"BUILD={Path.cwd()}")
    (archive,) = Path().glob("*.tar.gz")
    shutil.unpack_archive(archive)
    check_installed(archive.name.removesuffix(".tar.gz"))


def test_from_a_clone():
    need_tools("git", "pkg-config", "cmake")
    run("git", "clone", "-q", ROOT.as_uri(), "clone")
    check_drop_in(Path("clone/plugin/turbo.mk").resolve())
    check_installed("clone")


def test_packages_that_cannot_be_had_are_named():
    Path("apt-get").write_text("#!/bin/sh\nexit 100\n")
    Path("apt-get").chmod(0o755)
    offline = {"PATH": f"{Path.cwd()}:{os.environ['PATH']}"}
    for target, advice in (
        ("packages/libwebp-dev", "dnf install stb-devel jansson-devel"),
        ("darknet", "DARKNET=DIR"),
    ):
        made = (f"BUILD={Path.cwd()}", Path.cwd() / target)
        assert advice in run(*MAKE, "-C", ROOT, *made, env=offline, status=2).err


def test_only_the_headers_functions_are_exported():
    listing = run("nm", "-D", "--defined-only", BUILD / "libdarknet_turbo.so").out
    exported = {line.split()[-1] for line in listing.splitlines()}
    headers = "".join(path.read_text() for path in ROOT.glob("plugin/*.h"))
    assert "dnt_open" in exported and exported <= set(
        re.findall(r"DNT_API[^(;]*\b(dnt_\w+)\(", headers)
    )
    needed = run("objdump", "-p", BUILD / "libdarknet_turbo.so").out
    assert re.search(r"SONAME +libdarknet_turbo.so.1\n", needed)
    assert not re.search(r"NEEDED +lib(?!(c|m|dl|rt|pthread)\.)", needed)


def check_compiles_as_c_and_cpp(text, *flags):
    Path("user.c").write_text(text)
    for compiler in (("cc", "-std=c99"), ("c++", "-xc++", "-std=c++11")):
        run(
            *compiler, *flags, "-Wall", "-Wextra", "-pedantic", "-Werror", "-fsyntax-only", "user.c"
        )


def test_headers_compile_as_c_and_cpp():
    for header in ROOT.glob("plugin/*.h"):
        check_compiles_as_c_and_cpp(
            f'#include "{header}"\ndnt_options options = DNT_DEFAULT_OPTIONS;\n'
        )


def test_the_hooks_header_compiles_as_c_and_cpp():
    check_compiles_as_c_and_cpp('#include "engine/drop_in.h"\n', "-I", ROOT / "plugin")


def test_c_examples():
    assert count_boxes(BUILD / "yolov3", env={}) == 6
    model = ROOT / "models/shapes-v2"
    assert (
        run(BUILD / "yolov2", f"{model}.cfg", f"{model}.weights", PICTURE, PICTURE).out.count(
            "class"
        )
        == 12
    )


def test_rectify_example():
    need_gpu()
    run(BUILD / "rectify", CFG, WEIGHTS, PICTURE, 3, ".")
    assert len(list(Path().glob("*-class-*.png"))) == 6


def test_demo_and_compare():
    compare = BUILD / f"with-{'gpu' if has_gpu() else 'cpu'}/compare"
    names = ROOT / "models/shapes.names"
    assert (
        run(need(compare), CFG, WEIGHTS, PICTURE, names, "demo.jpg").out.count("boxes agree") == 3
    )
    assert Path("demo.jpg").exists()
    # pjreddie's darknet ignores this key.
    Path("scaled.cfg").write_text(CFG.read_text().replace("[yolo]", "[yolo]\nscale_x_y=3"))
    assert "boxes DIFFER" in run(compare, "scaled.cfg", WEIGHTS, PICTURE, status=1).out
