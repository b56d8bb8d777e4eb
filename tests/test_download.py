"""models/download.sh, against a server on loopback."""

import os
import shutil
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread

from support.programs import CFG, COMMAND, DATA, HOST, PICTURE, ROOT, need, need_tool, run


class QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *arguments):
        pass


@contextmanager
def downloader():
    """Serves the folder `served`, and gives a function that downloads a model into `got`."""
    need_tool("curl")
    Path("served").mkdir()
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(QuietHandler, directory="served")) as server:
        Thread(target=server.serve_forever).start()
        url = f"http://127.0.0.1:{server.server_port}"
        env = {"WEIGHTS_URL": url, "CFG_URL": url, "no_proxy": "127.0.0.1"}
        try:
            yield lambda model, status=0: run(
                ROOT / "models/download.sh", model, f"got/{model}.weights", env=env, status=status
            )
        finally:
            server.shutdown()


def test_checks_what_it_gets():
    with downloader() as download:
        for name in ("yolov3.weights", "yolov2.weights", "yolov4-tiny.weights", "yolov4-tiny.cfg"):
            Path("served", name).write_text("<html>")
        assert "SHA-1" in download("yolov3", status=1).err
        assert "cfg does not have the expected SHA-256" in download("yolov4-tiny", status=1).err
        assert "put it at got/yolov3-tiny.weights" in download("yolov3-tiny", status=1).err
        assert os.listdir("got") == []
        Path("got/yolov4-tiny.cfg").write_text("mine")
        assert "weights does not have the expected SHA-256" in download("yolov4-tiny", status=1).err
        assert [path.read_text() for path in Path("got").iterdir()] == ["mine"]
        download("yolov2")
    assert "web page" in run(COMMAND, "detect", CFG, "got/yolov2.weights", PICTURE, status=1).err


def test_of_the_official_yolov4_tiny_weights():
    official = need(DATA / "models/yolov4-tiny.weights")
    with downloader() as download:
        shutil.copy(official, "served")
        Path("got").mkdir()
        shutil.copy(official.with_suffix(".cfg"), "got")
        download("yolov4-tiny")
    assert Path("got/yolov4-tiny.weights").read_bytes() == official.read_bytes()


def test_of_the_official_yolov4_tiny_with_its_cfg():
    """The cfg is that of AlexeyAB's tree."""
    files = (need(DATA / "models/yolov4-tiny.weights"), need(HOST / "cfg/yolov4-tiny.cfg"))
    with downloader() as download:
        for path in files:
            shutil.copy(path, "served")
        download("yolov4-tiny")
    model = ("got/yolov4-tiny.cfg", "got/yolov4-tiny.weights")
    assert "  16: 84% " in run(COMMAND, "detect", *model, HOST / "data/dog.jpg").out
