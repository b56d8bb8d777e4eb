"""darknet_turbo.ray and its example. Ray runs in a network namespace that has only loopback."""

import importlib
import os
import sys
import tempfile
from pathlib import Path
from unittest import SkipTest

from support.package import FOLDER, assert_alike, darknet_turbo, error_of, np, python, shapes
from support.programs import CFG, NAMES, PICTURE, ROOT, WEIGHTS, copies, need_module, need_tool, run

need_module("pyarrow")
parquet, ours = map(importlib.import_module, ("pyarrow.parquet", "darknet_turbo.ray"))
ONLY_LOOPBACK = (
    "unshare",
    "--map-root-user",
    "--net",
    "sh",
    "-c",
    'ip link set lo up && exec "$@"',
    "sh",
)


def check_row(row, expected):
    arrays = (np.array(row[name]) for name in ("xyxy", "confidence", "class_id"))
    assert_alike(darknet_turbo.Detections(*arrays, ()), expected)
    assert row["error"] is None and sorted(row["class_name"]) == sorted(expected.class_name)


def test_takes_bytes_and_arrays():
    expected = shapes()(PICTURE)
    rgb = expected[:0].draw()[..., ::-1]
    for column, frames in (
        ("bytes", np.array([PICTURE.read_bytes(), b"text"], object)),
        ("image", np.stack([rgb, 0 * rgb])),
    ):
        detect = ours.Detect(CFG, WEIGHTS, names=NAMES, column=column)
        first, second = detect({column: frames, "id": np.arange(2)}).to_pylist()
        check_row(first, expected)
        assert column not in second and second["id"] == 1
        assert second["xyxy"] == [] if column == "image" else second["error"]
    assert "only path" in error_of(KeyError, detect, {"path": np.array(["a"])})


def test_takes_tiles_and_a_roi():
    roi, paths = (50, 50, 400, 400), np.array([str(PICTURE)])
    (row,) = ours.Detect(CFG, WEIGHTS, names=NAMES, tile_size=300, roi=roi)(
        {"path": paths}
    ).to_pylist()
    check_row(row, shapes(tile_size=300)(PICTURE, roi=roi))


def test_on_the_cpu_keeps_to_the_actors_cores():
    script = (
        "import sys, darknet_turbo.ray; darknet_turbo.ray.Detect(*sys.argv[1:], mode='cpu');"
        "print(darknet_turbo.threads())"
    )
    every = darknet_turbo.threads()
    for share, setting, threads in (("1", "", 1), ("1", str(every), every), ("4,2", "", every)):
        env = {"OMP_NUM_THREADS": share, "DARKNET_TURBO_THREADS": setting}
        assert int(python("-c", script, CFG, WEIGHTS, env=env).out) == threads


def test_two_nodes_label_a_folder_though_a_worker_is_killed():
    need_module("ray")
    for tool in ("unshare", "ip"):
        need_tool(tool)
    if run(*ONLY_LOOPBACK, "true", status=None).returncode:
        raise SkipTest("no network namespace can be made")
    pictures = copies(*(f"in/{number:02} é.jpg" for number in range(60)), "spare")[:-1]
    gate, broken = Path("in/30 gate.jpg"), Path("in/broken.png")
    os.mkfifo(gate)
    broken.write_text("text")
    # Ray's sockets need a short path.
    with tempfile.TemporaryDirectory(dir="/tmp") as short:
        env = {
            "PYTHONPATH": str(FOLDER),
            "RAY_TMPDIR": short,
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
        }
        cluster = (sys.executable, ROOT / "tests/python/ray_cluster.py", gate, "spare")
        example = (ROOT / "examples/label_folder.py", CFG, WEIGHTS, NAMES, "in", "out")
        done = run(*ONLY_LOOPBACK, *cluster, *example, env=env, timeout=900)
    assert "killed a worker" in done.out
    rows = parquet.read_table("out").to_pylist()
    paths = [os.path.realpath(path) for path in (*pictures, gate, broken)]
    assert sorted(row["path"] for row in rows) == sorted(paths)
    expected = shapes()(PICTURE)
    for row in rows:
        if row["path"].endswith(broken.name):
            assert row["xyxy"] is None and "broken.png: " in row["error"]
        else:
            check_row(row, expected)
