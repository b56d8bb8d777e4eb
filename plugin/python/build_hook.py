"""Has the Makefile build what goes into a wheel. It reads ARCHS, NVCC and BUILD as make does."""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class MakeHook(BuildHookInterface[Any]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        folder = os.environ.get("BUILD", "build/pip")
        build = Path(self.root, folder)
        package = build / "python/darknet_turbo"
        # It may hold another interpreter's module, or files that have since been renamed.
        shutil.rmtree(package, ignore_errors=True)
        subprocess.run(
            ["make", f"-j{os.cpu_count()}", f"BUILD={folder}", f"PYTHON={sys.executable}"]
            + ["all", "python"],
            cwd=self.root,
            env={"ARCHS": "common", **os.environ, "MAKEFLAGS": ""},
            check=True,
        )
        build_data.update(pure_python=False, infer_tag=True)
        build_data["force_include"][str(package)] = "darknet_turbo"
        build_data["shared_scripts"][str(build / "darknet-turbo")] = "darknet-turbo"
