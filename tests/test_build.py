"""What the build makes of each toolkit, card and darknet. nvcc is a fake, and make runs dry."""

import os
import platform
import re
import shutil
from pathlib import Path

from support.driver import mock_driver
from support.programs import CLEAN, ROOT, need_tool, run

OLD = "35 50 52 53 60 61 62 70 72 75 80 86 87"
KNOWN = {
    "10.2": "",
    "11.2": "35 50 52 53 60 61 62 70 72 75 80 86",
    "11.4": OLD,
    "11.8": f"{OLD} 89 90",
    "12.0": f"{OLD} 89 90".removeprefix("35 "),
    "13.0": "75 80 86 87 88 89 90 100 110 103 120 121",
}
ON_ARM = platform.machine() == "aarch64"
COMMON_11_4 = "50 60 70 72 75 80 86 87" if ON_ARM else "50 60 70 75 80 86"
COMMON_13 = "75 80 86 87 89 90 100 110 120" if ON_ARM else "75 80 86 89 90 100 120"


def write_tool(name, script):
    tool = Path("tools", name)
    tool.parent.mkdir(exist_ok=True)
    tool.write_text(f"#!/bin/sh\n{script}\n")
    tool.chmod(0o755)


def machine(release, smi="exit 9", driver=None):
    """The environment of a machine with Debian's layout of this toolkit, and by default no card."""
    write_tool("nvidia-smi", smi)
    listing = f"printf 'sm_%s\\n' {KNOWN[release]}" if KNOWN[release] else "exit 1"
    write_tool(
        "nvcc",
        f"""case $1 in
        --version) echo 'Cuda compilation tools, release {release}, V{release}.1' ;;
        --list-gpu-code) {listing} ;;
        --dryrun) echo '#$ LIBRARIES=  -L{Path.cwd()}/lib/stubs -L{Path.cwd()}/lib' >&2 ;;
        esac""",
    )
    found = mock_driver(capabilities=driver) if driver else mock_driver(start_error=100)
    return found | {"PATH": f"{Path.cwd()}/tools:{os.environ['PATH']}"}


def make(env, *words, status=0):
    return run(
        *CLEAN, "make", "-nC", ROOT, f"BUILD={Path.cwd()}/made", *words, env=env, status=status
    )


def codes(text, kind="sm"):
    """On the line that compiles one of our files."""
    line = next(line for line in text.splitlines() if "-c cuda/runtime/device.cu" in line)
    return " ".join(re.findall(rf"code={kind}_(\w+)", line))


def test_an_old_toolkit_is_refused_in_one_line():
    for release in ("10.2", "11.2"):
        (line,) = make(machine(release), status=2).err.splitlines()
        assert f"is CUDA {release}" in line and "11.4 or later" in line
    assert "rm -rf" in make(machine("10.2"), "clean").out
    assert "nvcc cuda" not in make(machine("10.2"), "NVCC=", "engine").out
    assert "does not run" in make(machine("13.0"), "NVCC=/no/nvcc", status=2).err


def test_a_card_that_the_toolkit_lacks_is_named():
    assert "cannot build for 61" in make(machine("13.0"), "ARCHS=61 75", status=2).err
    done = make(machine("13.0", "echo 6.1; echo 8.6"), "engine")
    assert "has dropped a card" in done.err and codes(done.out) == "86"


def test_later_cards_always_get_ptx():
    for release, archs, machine_code, ptx in (
        ("13.0", "90", "90a", "90"),
        ("13.0", "90 75", "75 90a", "75 90"),
        ("13.0", "75 80", "75 80", "80"),
        ("13.0", "all", "75 80 86 87 88 89 90a 100 103 110 120 121", "120 121"),
        ("11.8", "90", "90", "90"),
        ("11.4", "all", OLD, "86 87"),
    ):
        text = make(machine(release), f"ARCHS={archs}", "engine").out
        assert (codes(text), codes(text, "compute")) == (machine_code, ptx), (release, archs)


def test_hoppers_files_need_cuda_12_and_the_card():
    for release, archs, has_them in (("12.0", 90, True), ("12.0", 89, False), ("11.8", 90, False)):
        text = make(machine(release), f"ARCHS={archs}", "engine").out
        assert ("wgmma.cu" in text) == ("-DDNT_WITH_HOPPER" in text) == has_them


def test_the_machines_cards_are_found():
    old_smi = "echo 'Field \"compute_cap\" is not a valid field to query.'; exit 2"
    for release, smi, driver, expected in (
        ("13.0", "echo 12.0; echo 7.5; echo 7.5", None, "75 120"),
        ("11.4", old_smi, "86,61", "61 86"),
        ("11.4", "exit 127", "72", "72"),
        ("11.4", "echo 8.9", None, "86"),
    ):
        assert codes(make(machine(release, smi, driver), "engine").out) == expected


def test_no_card_means_the_common_ones():
    assert codes(make(machine("11.4"), "engine").out) == COMMON_11_4
    assert codes(make(machine("13.0"), "engine").out) == COMMON_13.replace("90", "90a")
    assert codes(make(machine("11.4", "echo 7.5"), "ARCHS=common", "engine").out) == COMMON_11_4


def test_tests_without_a_card_build_little():
    made = Path("made").resolve()
    assert codes(make(machine("13.0"), made / "tests").out) == "75"
    run(
        *CLEAN,
        "make",
        "-C",
        ROOT,
        f"BUILD={made}",
        "ARCHS=80 86",
        made / "cuda-flags",
        env=machine("13.0"),
    )
    assert codes(make(machine("13.0"), made / "tests").out) == "80 86"


def test_debians_layout():
    Path("lib").mkdir()
    Path("lib/libcudart_static.a").touch()
    assert f"{Path.cwd()}/lib/libcudart_static.a" in make(machine("11.8"), "engine").out


def write_darknet():
    """As much of AlexeyAB's tree as turbo.mk and turbo.cmake look at."""
    for name in ("include/darknet.h", "src/network.c", "src/dark_cuda.c"):
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).touch()
    Path("Makefile").write_text(
        "ARCH=$(EDIT)\nNVCC=nvcc\nshow:\n\techo darknet: $(ARCH) $(LDFLAGS)\n"
    )
    Path("CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.19)\nproject(darknet C)\n"
        "add_library(dark src/network.c)\nadd_executable(darknet src/network.c)\n"
    )


def test_no_card_means_darknets_own_arch():
    write_darknet()
    made = Path("made").resolve()
    drop_in = ("-f", "Makefile", "-f", ROOT / "plugin/turbo.mk", "GPU=1", f"TURBO_BUILD={made}")
    untouched = "-gencode arch=compute_50,code=sm_50 -gencode arch=compute_61,code=sm_61"
    for release, smi, arch, ours, darknets in (
        ("11.4", "exit 9", "-gencode arch=compute_86,code=[sm_86,compute_86]", "86", "86"),
        ("11.4", "exit 9", "-arch=sm_72", "72", "72"),
        ("11.4", "echo 7.5", "-arch=sm_86", "75", "86"),
        ("11.4", "exit 9", untouched, COMMON_11_4, "50 61"),
        ("13.0", "exit 9", "-arch=sm_61 -arch=sm_89", "89", "89"),
        ("13.0", "echo 8.6", untouched, "86", "86"),
    ):
        goals = (f"EDIT={arch}", "show", made / "darknet_turbo.o")
        text = run(*CLEAN, "make", "-n", *drop_in, *goals, env=machine(release, smi)).out
        (shown,) = re.findall("darknet: .*", text)
        assert (codes(text), re.findall(r"sm_(\d+)", shown)) == (ours, darknets.split()), arch
        assert f"-L{Path.cwd()}/lib/stubs" in shown


def test_no_card_means_cmakes_own_architectures():
    need_tool("cmake")
    write_darknet()
    env = machine("11.4")
    settings = (f"-DCMAKE_PROJECT_INCLUDE={ROOT}/plugin/turbo.cmake", "-S.", "-Bcmake")
    for architectures, ours in (("72;86-real", "72 86"), ("all-major", ""), ("52", "")):
        run(*CLEAN, "cmake", *settings, f"-DCMAKE_CUDA_ARCHITECTURES={architectures}", env=env)
        rule = Path("cmake/CMakeFiles/turbo_make.dir/build.make").read_text()
        (passed,) = re.findall(r'"?(DARKNET_ARCHS=[\d ]*?)"? engine', rule)
        assert codes(make(env, passed, "engine").out) == (ours or COMMON_11_4)


def write_hank(**changes):
    """As much of hank-ai's tree as turbo.cmake reads before it compiles anything."""
    hooked = (ROOT / "plugin/hosts/hank/hooked.h").read_text()
    files = {
        stem: "".join(
            f"\nvoid {name}(int)\n{{\n}}\n" for name in re.findall(r"^DNT_\w+\((\w+)", text, re.M)
        )
        for stem, text in re.findall(r"defined\(DNT_YIELD_(\w+)\)(.*?)#e", hooked, re.S)
    }
    files["darknet"] = "\nvoid Darknet::predict(cv::Mat a)\n{\n\tcv::resize(a, b, size);\n}\n"
    shutil.rmtree("src-lib", ignore_errors=True)
    Path("src-lib").mkdir()
    Path("src-lib/darknet_internal.hpp").touch()
    for stem, text in files.items():
        if changed := changes.get(stem, str)(text):
            Path(f"src-lib/{stem}.cpp").write_text(changed)
    Path("CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.24)\nproject(Darknet CXX)\ninclude_directories(src-lib)\n"
        "add_library(darknetobjlib OBJECT src-lib/darknet.cpp)\n"
        "add_library(darknet src-lib/darknet.cpp)\nadd_executable(darknetcli src-lib/darknet.cpp)\n"
    )


def test_a_hank_darknet_that_does_not_fit_stops_cmake():
    need_tool("cmake")
    settings = (f"-DCMAKE_PROJECT_INCLUDE={ROOT}/plugin/turbo.cmake", "-S.", "-Bcmake")
    for changes, flag, reason in (
        ({"weights": lambda _: ""}, "OFF", "it has no src-lib/weights.cpp"),
        ({"box": lambda text: text.replace("_obj", "")}, "OFF", "box does not define do_nms_obj"),
        ({"darknet": lambda text: text.replace("size)", "size, 0, 0, 0)")}, "OFF", "linear resize"),
        ({}, "ON", "built for ROCm"),
        ({}, "OFF", "a function or a struct has changed"),
    ):
        write_hank(**changes)
        done = run(*CLEAN, "cmake", *settings, f"-DDARKNET_USE_ROCM={flag}", status=1)
        message = " ".join(done.err.split())
        assert "darknet-turbo does not fit this darknet" in message and reason in message, message
