"""Checks that includes run one way between folders. docs/architecture.md explains the folders."""

import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

PUBLIC = ("plugin/darknet_turbo",)
CORE = (*PUBLIC, "plugin/core/")
GRAPH = (*CORE, "plugin/graph/")
# What a file may include besides its own part, by the first of these that its path starts with.
MAY_INCLUDE: dict[str, tuple[str, ...]] = {
    "plugin/darknet_turbo": (),
    "plugin/core/": PUBLIC,
    "plugin/graph/": CORE,
    "plugin/reader/": GRAPH,
    "plugin/passes/": GRAPH,
    "plugin/engine/drop_in.h": PUBLIC,
    "plugin/engine/": (*GRAPH, "plugin/reader/", "plugin/passes/"),
    "plugin/tune/": (*GRAPH, "plugin/reader/", "plugin/passes/", "plugin/engine/"),
    "plugin/calibrate/": (*GRAPH, "plugin/passes/", "plugin/engine/"),
    "plugin/check/": (*GRAPH, "plugin/engine/", "plugin/cpu/reference/"),
    "plugin/cpu/reference/": CORE,
    "plugin/cpu/fast/": CORE,
    "cuda/": CORE,
    "plugin/hosts/": ("plugin/engine/drop_in.h",),
    "plugin/media/": PUBLIC,
    "plugin/command/": (*PUBLIC, "plugin/media/"),
    "plugin/python/": (*PUBLIC, "plugin/media/"),
    "examples/": PUBLIC,
    "tests/": ("",),
    ".ci/": (),
}


def includes_of(source: Path) -> Iterator[str]:
    """The project's own files, wherever on the include path they are found."""
    for name in re.findall(r'^\s*#\s*include\s*["<](.*?)[">]', source.read_text(), re.M):
        found = (
            folder / name for folder in (source.parent, *map(Path, ("plugin", "cuda", "tests")))
        )
        if path := next(filter(Path.is_file, found), None):
            yield path.resolve().relative_to(Path.cwd()).as_posix()


def complaints(sources: list[str]) -> Iterator[str]:
    for source in sources:
        part = next(filter(source.startswith, MAY_INCLUDE), None)
        if part is None:
            yield f"{source} is in no known part"
            continue
        for target in includes_of(Path(source)):
            if not target.startswith((part, *MAY_INCLUDE[part])):
                yield f"{source} must not include {target}"


if __name__ == "__main__":
    listing = ("git", "ls-files", "*.c", "*.h", "*.cu", "*.cuh", "*.cpp")
    sys.exit("\n".join(complaints(subprocess.check_output(listing, text=True).splitlines())) or 0)
