"""A mock of NVIDIA's driver."""

import os
from pathlib import Path

from support.programs import ROOT, run


def mock_driver(start_error=0, capabilities="75"):
    """Returns the environment in which programs find it."""
    Path("driver").mkdir(exist_ok=True)
    settings = (f"-DSTART_ERROR={start_error}", f"-DCAPABILITIES={capabilities}")
    source = ROOT / "tests/cards/mock_driver.c"
    run("cc", "-shared", "-fPIC", *settings, source, "-o", "driver/libcuda.so.1")
    return {"LD_LIBRARY_PATH": f"{Path('driver').resolve()}:{os.getenv('LD_LIBRARY_PATH', '.')}"}
