"""What the command line's parser does for it, done for callers in Python."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, get_args

from joiner.base.errors import UsageError

AnyPath = str | os.PathLike[str]
AnyPaths = AnyPath | Iterable[AnyPath]
Flags = Mapping[str, str | float | bool]
Result = dict[str, Any]  # what the command prints under --json


def optional_path(path: AnyPath | None) -> Path | None:
    return None if path is None else Path(path)


def path_list(paths: AnyPaths) -> list[Path]:
    return [Path(paths)] if isinstance(paths, str | os.PathLike) else [*map(Path, paths)]


def check_choice(name: str, value: object, literal: object) -> None:
    if value not in get_args(literal):
        raise UsageError(
            f"{value!r} is not a choice for `{name}`. Choose from {', '.join(get_args(literal))}."
        )
