"""OpenKE's id files: a count, then rows of numbers that two other files give the ids for."""

import re
from collections.abc import Iterator
from pathlib import Path

from joiner.base.errors import JoinerError
from joiner.base.files import line_error, read_lines

_FILE = re.compile(r"(train|triple|valid|test|entity|relation)2id\.txt(\.\w+)?", re.IGNORECASE)
_COUNT = re.compile(r"[0-9]{1,18}")


def openke_role(path: Path) -> str | None:
    """Return "train", "valid", "test", "entity" or "relation" if OpenKE names a file so."""
    match = _FILE.fullmatch(path.name)
    return match[1].lower().replace("triple", "train") if match else None


def read_openke(path: Path, encoding: str) -> Iterator[list[str]]:
    """Yield head, relation and tail. The file's own order is head, tail, relation."""
    entities, relations = (_read_ids(path, role, encoding) for role in ("entity", "relation"))
    for number, line in _counted_lines(path, encoding):
        cells = line.split()
        if len(cells) != 3:
            cause = f"expected 3 numbers (head, tail, relation), but found {len(cells)}"
            raise line_error(path, number, cause, "Correct the row")
        try:
            yield [entities[cells[0]], relations[cells[2]], entities[cells[1]]]
        except KeyError as error:
            cause = f"{error.args[0][:40]!r} is not listed in entity2id.txt or relation2id.txt"
            raise line_error(path, number, cause, "Rows are head, tail, relation") from None


def _read_ids(triples: Path, role: str, encoding: str) -> dict[str, str]:
    path = next((p for p in sorted(triples.parent.iterdir()) if openke_role(p) == role), None)
    if path is None:
        raise JoinerError(f"{triples} is an OpenKE file, so it needs {role}2id.txt beside it.")
    ids: dict[str, str] = {}
    for number, line in _counted_lines(path, encoding):
        cells = line.rsplit(None, 1)
        if len(cells) != 2 or not _COUNT.fullmatch(cells[1]):
            raise line_error(path, number, "expected an id and its number", "Correct the row")
        if ids.setdefault(cells[1], cells[0]) != cells[0]:
            raise line_error(path, number, f"{cells[1]} is used twice", "Give each id its own")
    return ids


def _counted_lines(path: Path, encoding: str) -> Iterator[tuple[int, str]]:
    lines = ((n, line.strip()) for n, line in read_lines(path, encoding) if line.strip())
    first, count = next(lines, (1, ""))
    if not _COUNT.fullmatch(count):
        cause = "an OpenKE file starts with its number of rows"
        raise line_error(path, first, cause, "Add it, or rename the file to read it as a table")
    rows = 0
    for line in lines:
        rows += 1
        yield line
    if rows != int(count):
        cause = f"the count is {int(count):,}, but {rows:,} rows follow"
        raise line_error(path, first, cause, "Copy the file again, or correct the count")
