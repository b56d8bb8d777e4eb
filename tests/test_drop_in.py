"""A darknet build with the plugin, as its users run it."""

import json
import re
import sys
from pathlib import Path
from unittest import SkipTest

from support.darknet import (
    FACTS,
    OFF,
    OURS,
    PROGRAM,
    announcements,
    assert_same_rows,
    detector,
    numbers,
    only_for,
    scores,
    set_up_folder,
)
from support.programs import BUILD, CFG, DATA, HOST, PICTURE, ROOT, STOCK_MAPS, WEIGHTS, need, run


def test_detector_test_gives_stocks_objects():
    labels = set_up_folder()
    stock = scores(detector("test", PICTURE, env=labels | OFF))
    for mode in {OURS["DARKNET_TURBO"], "cpu", "layers"}:
        done = detector("test", PICTURE, env=labels | {"DARKNET_TURBO": mode})
        assert len(announcements(done)) == 1 and "stock" not in announcements(done)[0]
        assert len(stock) == 6 and Path("predictions.jpg").exists()
        for (name, score), (stock_name, stock_score) in zip(scores(done), stock, strict=True):
            assert name == stock_name and abs(int(score) - int(stock_score)) <= 2


def test_reads_the_stored_tuning():
    env = set_up_folder() | OURS | {"DARKNET_TURBO_TUNING": "kept"}
    run(BUILD / "darknet-turbo", "tune", CFG, "-batch", 1, env=env)
    tuned = detector("test", PICTURE, env=env)
    assert len(announcements(tuned)) == 1 and len(scores(tuned)) == 6
    (stored,) = Path("kept").glob("*.tuning")
    stored.write_text(stored.read_text()[:-9])
    untuned = detector("test", PICTURE, env=env)
    _, warning = announcements(untuned)
    assert f"{stored}: it is cut short" in warning and len(scores(untuned)) == 6


def test_darknet_detect():
    only_for("pjreddie", "alexeyab")  # hank-ai's always waits in a window
    labels = set_up_folder()
    Path("cfg").mkdir()
    Path("set.data").rename("cfg/coco.data")
    done = run(PROGRAM, "detect", CFG, WEIGHTS, PICTURE, env=labels | OURS)
    assert len(scores(done)) == 6 and "running" in announcements(done)[0]


def valid_rows(**options):
    detector("valid", **options)
    return [
        [index, *row]
        for index, path in enumerate(sorted(Path().glob("comp4_*.txt")))
        for row in numbers(path.read_text())
    ]


def test_detector_valid_gives_stocks_boxes():
    set_up_folder()
    ours, stock = ([row for row in valid_rows(env=env) if row[1] > 0.25] for env in (OURS, OFF))
    assert_same_rows(ours, stock, 1)


def test_off_is_the_unhooked_build():
    only_for("pjreddie")
    if "-DGPU" in FACTS["flags"]:
        raise SkipTest("the unhooked build is for the CPU")
    set_up_folder()
    unhooked = valid_rows(env={}, program=BUILD / "darknet-stock/darknet")
    assert len(unhooked) >= 24 and valid_rows(env=OFF) == unhooked


def test_without_a_gpu_the_cpu_kernels_run():
    if "-DGPU" in FACTS["flags"]:
        raise SkipTest("this darknet needs a GPU")
    env = set_up_folder() | {"CUDA_VISIBLE_DEVICES": "", "DARKNET_TURBO": ""}
    done = detector("test", PICTURE, env=env)
    (said,) = announcements(done)
    assert said.startswith("running on the CPU: ")
    assert scores(done) == scores(detector("test", PICTURE, env=env | OFF))


def test_a_wrong_setting_is_named_and_stock_runs():
    env = set_up_folder() | {"DARKNET_TURBO": "cpu"}
    for name in ("DARKNET_TURBO", "DARKNET_TURBO_THREADS", "DARKNET_TURBO_ISA"):
        done = detector("test", PICTURE, env=env | {name: "many"})
        (said,) = announcements(done)
        assert said.startswith(f"running stock darknet: {name}=many") and len(scores(done)) == 6


def test_shared_library_through_ctypes():
    only_for("pjreddie")
    script = (sys.executable, ROOT / "tests/drop_in/through_ctypes.py", HOST / "libdarknet.so")
    ours, stock = (run(*script, CFG, WEIGHTS, PICTURE, env=env) for env in (OURS, OFF))
    assert "stock" not in announcements(ours)[0]
    assert_same_rows(numbers(ours.out), numbers(stock.out), 1)


def test_static_library_brings_the_plugin():
    only_for("pjreddie")
    Path("user.c").write_text(
        "void do_nms_sort(void *, int, int, float);\n"
        "int main(void) { do_nms_sort(0, 0, 1, 0.5f); }\n"
    )
    libraries = FACTS["libraries"].split()
    run("cc", "user.c", HOST / "libdarknet.a", *libraries, "-o", "user")
    assert announcements(run("./user", env={"DARKNET_TURBO": "cpu"})) == ["running on the CPU"]


def test_warns_of_short_weights_at_the_first_prediction():
    only_for("pjreddie", "alexeyab")
    set_up_folder()
    Path("short.weights").write_bytes(WEIGHTS.read_bytes()[:-4000])
    done = detector("valid", env=OURS, weights="short.weights")
    (warning,) = (line for line in announcements(done) if "warning" in line)
    assert "short.weights" in warning and str(WEIGHTS.stat().st_size) in warning


def test_warns_of_keys_that_pjreddies_misreads():
    only_for("pjreddie")
    set_up_folder()
    text = (
        CFG.read_text()
        .replace("=leaky", "=mish")
        .replace("[yolo]", "[yolo]\nscale_x_y=1.2\nnew_coords=1")
    )
    Path("newer.cfg").write_text(text.replace("layers=-4", "layers=-4\ngroups=2"))
    (warning,) = (
        line
        for line in announcements(detector("valid", env=OURS, cfg="newer.cfg"))
        if "misreads" in line
    )
    assert all(warning.count(key) == 1 for key in ("=mish", "scale_x_y", "new_coords", "groups"))


def stock_map(done):
    return float(re.findall(r"mAP@0.50\) = \S+ or ([\d.]+) %", done.out)[-1])


def test_alexeyab_map():
    only_for("alexeyab")
    models = need(DATA / "models")
    set_up_folder(sorted((DATA / "coco64").glob("*.jpg")), models / "yolo-fastest.names")
    for name, published in STOCK_MAPS.items():
        files = {"cfg": models / f"{name}.cfg", "weights": models / f"{name}.weights"}
        ours, stock = (stock_map(detector("map", env=env, **files)) for env in (OURS, OFF))
        print(f"  {name}: mAP {ours} beside stock's {stock}")
        assert abs(ours - stock) <= 0.15 and abs(ours - published) <= 0.15


def test_alexeyab_training_with_map():
    only_for("alexeyab")
    Path("own.jpg").write_bytes(PICTURE.read_bytes())
    run(BUILD / "darknet-turbo", "detect", CFG, WEIGHTS, "own.jpg", "-save_labels")
    set_up_folder(["own.jpg"] * 4)
    # With more than one picture a pass, stock's own -map fails in cuDNN's half mode.
    settings = "[net]\nmax_batches=3\nlearning_rate=0\nbatch=2\nsubdivisions=2"
    Path("train.cfg").write_text(CFG.read_text().replace("[net]", settings))
    ours, stock = (
        detector("train", "-map", "-clear", env=env, cfg="train.cfg") for env in (OURS, OFF)
    )
    assert announcements(ours) == ["training has started: running stock darknet from here on"]
    assert stock_map(ours) == stock_map(stock) > 50


def test_alexeyab_python_with_batches():
    only_for("alexeyab")
    Path("libdarknet.so").symlink_to(need(HOST / "libdarknet.so"))
    Path("darknet.py").write_text((HOST / "darknet.py").read_text())
    set_up_folder()
    script = (sys.executable, ROOT / "tests/drop_in/through_darknet_py.py", CFG, WEIGHTS, PICTURE)
    ours, stock = (run(*script, env=env | {"PYTHONPATH": "."}) for env in (OURS, OFF))
    assert len(announcements(ours)) == 1 and "stock" not in announcements(ours)[0]
    rows = [json.loads(Path(f"{env['DARKNET_TURBO']}.json").read_text()) for env in (OURS, OFF)]
    assert len(rows[0]) == 4 * 6
    assert_same_rows(*rows, 0.5)


def test_alexeyab_cpp_detector():
    only_for("alexeyab")
    source = ROOT / "tests/drop_in/through_detector.cpp"
    run("c++", "-I", HOST / "include", source, need(HOST / "libdarknet.so"), "-o", "user")
    found = {"LD_LIBRARY_PATH": str(HOST)}
    ours, stock = (run("./user", CFG, WEIGHTS, PICTURE, env=env | found) for env in (OURS, OFF))
    assert len(announcements(ours)) == 1 and "stock" not in announcements(ours)[0]
    assert_same_rows(
        *(numbers("\n".join(re.findall("box .*", each.out))) for each in (ours, stock)), 1
    )
