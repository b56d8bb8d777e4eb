"""A model's classes: their names, and which of them are reported above which score."""

import os
from collections.abc import Iterable, Mapping, Sequence
from operator import index
from typing import Any

from . import _core
from ._frames import StrPath

_LEFT_OUT = 1.0


def names_of(names: StrPath | Sequence[str] | None, classes: int) -> tuple[str, ...]:
    if names is None:
        return tuple(map(str, range(classes)))
    if isinstance(names, (str, os.PathLike)):
        try:
            return tuple(name.decode() for name in _core.read_names(os.fsencode(names), classes))
        except UnicodeDecodeError:
            raise OSError(f"{names}: a name is not UTF-8; save the file as UTF-8") from None
    listed = tuple(names)
    if not all(isinstance(name, str) for name in listed):
        raise TypeError("names is a path or a list of strings")
    if len(listed) != classes:
        raise ValueError(f"there are {len(listed)} names, but the cfg has classes={classes}")
    return listed


def _numbers_of(named: str | int, names: Sequence[str]) -> list[int]:
    """Several classes may have one name."""
    if isinstance(named, str):
        if named not in names:
            raise ValueError(f"no class is named {named!r}; the names start with {names[:3]}")
        return [number for number, name in enumerate(names) if name == named]
    if not 0 <= index(named) < len(names):
        raise ValueError(f"class {named} is not one of the cfg's, 0 to {len(names) - 1}")
    return [index(named)]


def thresholds_of(
    names: Sequence[str],
    threshold: float,
    classes: Iterable[str | int] | str | int | None,
    own: Mapping[Any, float],
) -> dict[int, float]:
    """For every class, or empty if they all have `threshold`."""
    if classes is None and not own:
        return {}
    table = dict.fromkeys(range(len(names)), float(threshold))
    for named, value in own.items():
        table |= dict.fromkeys(_numbers_of(named, names), float(value))
    if classes is None:
        return table
    listed = (
        classes if isinstance(classes, Iterable) and not isinstance(classes, str) else [classes]
    )
    kept = {number for named in listed for number in _numbers_of(named, names)}
    return {number: value if number in kept else _LEFT_OUT for number, value in table.items()}
