"""Check and convert the arguments of the public API."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

from joiner.base.errors import UsageError
from joiner.base.files import Encodings
from joiner.base.in_memory import one_input
from joiner.config.options import (
    AnyPath,
    AnyPaths,
    Data,
    listed,
)

if TYPE_CHECKING:
    pass

Result = dict[str, Any]  # what the command prints under --json


def optional_path(path: AnyPath | None) -> Path | None:
    return None if path is None else Path(path)


def optional_input(value: Data | None, role: str) -> Path | None:
    return None if value is None else one_input(value, role)


def paths_of(paths: AnyPaths) -> list[Path]:
    return [*map(Path, listed(paths))]


def one_encoding(given: str | Sequence[str]) -> str:
    encodings = Encodings.given(listed(given))
    if encodings.own:
        raise UsageError("--sentences take one --encoding, for all their files.")
    return encodings.usual


def check_choice(name: str, value: object, choices: object) -> None:
    if value is not None and value not in get_args(choices):
        raise UsageError(
            f"{value!r} is not a choice for `{name}`. Choose from {', '.join(get_args(choices))}."
        )
