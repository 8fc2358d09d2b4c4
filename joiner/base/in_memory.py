"""Data that a Python program gives in place of a file, and how it is told from a path.

The type of a value decides, and never its content. A string is a path, and so is each string of a
list where several files are allowed. The strings of any other iterable are texts.
"""

import os
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, islice
from pathlib import Path, PosixPath
from typing import Any

from joiner.base.errors import JoinerError, UsageError

# In these inputs, a row is a text, which may come as a list of its tokens.
_TEXTS = ("text",)
# In these, a row is a key and a value, so a dict or an indexed Series gives the rows.
_KEYED = ("names", "titles", "descriptions", "anchors", "relation_map")
_LOOKED_AT = 20  # the first items of an iterable, which show what it holds


class InMemory(PosixPath):
    """Stands where a path would, as `-` does for standard input. Like a pipe, it is no file.

    Its name, such as `<triples>`, is what messages and manifests call it.
    """

    data: Any  # an Arrow-compatible frame, or an iterable of rows
    holds_texts: bool

    @classmethod
    def of(cls, data: Any, role: str, name: str = "") -> "InMemory":
        made = cls(f"<{name or role}>")
        made.data, made.holds_texts = data, role in _TEXTS
        return made

    def exists(self, **_: object) -> bool:
        return True

    def keep(self) -> None:
        """Hold the rows of an iterator, so that they can be read again."""
        if isinstance(self.data, Iterator) and not is_frame(self.data):
            self.data = list(self.data)


def is_frame(value: object) -> bool:
    """Say whether a value is a table that offers Arrow's stream interface, and not one column."""
    kind = type(value)
    is_column = hasattr(kind, "to_list") or hasattr(kind, "type")
    return hasattr(kind, "__arrow_c_stream__") and not is_column


def one_input(value: Any, role: str, name: str = "") -> Path:
    """Return the path or the data that was given for a parameter that takes one file."""
    if isinstance(value, str | os.PathLike):
        return value if isinstance(value, Path) else Path(value)
    return InMemory.of(value if is_frame(value) else _rows(value, role), role, name)


def inputs(value: Any, role: str) -> list[Path]:
    """Return the paths or the data that were given for a parameter that takes several files."""
    if value is None:
        return []
    if isinstance(value, str) and role in _TEXTS:
        return [_listed_input(value, role, 0)]
    if isinstance(value, str | os.PathLike) or is_frame(value):
        return [one_input(value, role)]
    rows = _rows(value, role)
    rest = iter(rows)
    first = list(islice(rest, _LOOKED_AT))
    rows = chain(first, rest) if isinstance(rows, Iterator) or not _is_sized(rows) else rows
    has_strings = any(isinstance(item, str) for item in first)
    if any(isinstance(item, os.PathLike) or is_frame(item) for item in first) or (
        has_strings
        and (isinstance(value, list | tuple | set) or role not in (*_TEXTS, "sentences"))
    ):
        return [_listed_input(item, role, number) for number, item in enumerate(rows, 1)]
    if has_strings and all(isinstance(s, str) and os.path.isfile(s) for s in first):  # noqa: PTH113
        raise UsageError(
            f"`{role}` starts with {first[0]!r}, which could be a file or a sentence.\n"
            "Give files as a list, or sentences as lists of tokens."
        )
    # An empty list is the default. An empty iterator may have been used up, which is reported.
    return [InMemory.of(rows, role)] if first or not isinstance(value, list | tuple) else []


def _is_sized(rows: Iterable[Any]) -> bool:
    """An iterable with no length, such as a corpus that wraps a stream, may not start again."""
    return hasattr(rows, "__len__")


def _listed_input(item: Any, role: str, number: int) -> Path:
    if is_frame(item):
        return InMemory.of(item, role, f"{role} {number}")
    if not isinstance(item, str | os.PathLike):
        raise UsageError(f"`{role}` mixes paths with rows. Give paths and frames, or else rows.")
    if isinstance(item, str) and item != "-" and not os.path.lexists(item):
        how = (
            "Give sentences as iter(sentences)"
            if role in _TEXTS
            else "Give rows as tuples in a list"
        )
        raise JoinerError(
            f"{item[:200]} does not exist.\nA string, alone or in a list, is a path. {how}."
        )
    return one_input(item, role)


def _rows(value: Any, role: str) -> Iterable[Any]:
    kind = type(value)
    if hasattr(kind, "columns") or isinstance(value, bytes) or not isinstance(value, Iterable):
        raise UsageError(
            f"`{role}` cannot be read from this {kind.__name__}.\n"
            "Give a path, rows, or a frame of pyarrow, polars or pandas 2.2 or later."
        )
    if role in _KEYED and hasattr(kind, "items"):
        return list(kind.items(value))
    if isinstance(value, Mapping):
        raise UsageError(f"`{role}` cannot be read from a dict. Give rows, or a frame of it.")
    # Iterating over a column of Arrow or polars would yield their own objects, and not Python's.
    to_list = getattr(kind, "to_pylist", None) or getattr(kind, "to_list", None)
    rows: Iterable[Any] = to_list(value) if to_list else value
    return rows
