"""Write vectors in formats that other programs load."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from itertools import chain
from pathlib import Path
from types import SimpleNamespace
from typing import Any, BinaryIO, Literal, get_args
from urllib.parse import quote

import numpy as np

from joiner.base.arrays import Vectors
from joiner.base.errors import UsageError
from joiner.base.machine import usable_cpus
from joiner.base.threads import blocks, thread_map
from joiner.config.options import Format
from joiner.formats.outputs import (
    STDOUT,
    check_ending,
    check_output,
    compression_of,
    ending_of,
    open_output,
)
from joiner.formats.tables.escaping import as_unquoted_text
from joiner.formats.vectors.scoring import columns_of, formula_of
from joiner.formats.vectors.tables import WRITERS, Buffer, Metadata, Point, TablePart, decimal_rows
from joiner.store.dataset import ENTITIES, KINDS, RELATIONS, WORDS, Table
from joiner.store.run import Run

# TensorBoard looks for this name in its --logdir, and takes the paths as relative to it.
CONFIG_FILE = "projector_config.pbtxt"
CONFIG = """\
embeddings {
  tensor_name: "joiner"
  tensor_path: "vectors.tsv"
  metadata_path: "metadata.tsv"
}"""


def projector_files(out: Path) -> dict[str, Path]:
    """A name with no ending is a folder for TensorBoard. Any other is the file of vectors."""
    if out.suffix and not out.is_dir():
        return {"out": out, "keys": out.with_suffix(".metadata.tsv")}
    return {"out": out / "vectors.tsv", "keys": out / "metadata.tsv", "config": out / CONFIG_FILE}


def metadata_lines(points: Iterable[Point]) -> Iterator[str]:
    """The projector wants a header over several columns, and splits at tabs with no quoting."""
    yield "\t".join(Point._fields)
    for point in points:
        yield "\t".join(map(as_unquoted_text, point))


FORMATS = get_args(Format)
ENTITY_PREFIX = "ENTITY/"  # no word holds a slash

_FORMAT_OF_ENDING = {
    "txt": "word2vec",
    "bin": "word2vec-binary",
    "npy": "npy",
    "tsv": "projector",
    "parquet": "parquet",
    "pq": "parquet",
    "jsonl": "jsonl",
    "ndjson": "jsonl",
    "csv": "csv",
}
_NEEDS_ESCAPE = re.compile(r"\s|%(?=[0-9A-Fa-f]{2})")
_BLOCK_VALUES = 1 << 19
# More threads would not help, because this many format text faster than a disk takes it.
_MOST_THREADS = 4


def export_vectors(
    run: Run,
    what: Table | Literal["all"],
    out: Path,
    format: str | None = None,
    overwrite: bool = False,
) -> dict[str, Any]:
    """Write the "words", "entities" or "relations" of a run, or "all" that the format can hold."""
    format = _choose_format(out, format)
    if format in WRITERS:
        return {"what": what, **_export_table(run, what, out, format, overwrite)}
    sides = [side for side in (WORDS, ENTITIES) if run.has(side)]
    parts = sides if what == "all" else [what]
    tables = [run.vectors(part) for part in parts]
    vectors = np.concatenate(tables) if len(tables) > 1 else tables[0]
    prefixes = {"entities": ENTITY_PREFIX} if what == "all" else {}
    keys = [prefixes.get(part, "") + key for part in parts for key in run.keys(part)]
    points = None
    if format == "projector":
        # TensorBoard shows only the first rows of a large table, so the kinds take turns.
        order = np.argsort(np.concatenate([np.arange(len(t)) for t in tables]), kind="stable")
        listed = [point for part in parts for point in _points(run, part)]
        vectors, points = vectors[order], [listed[row] for row in order]
    written = write_vectors(keys, vectors, out, format, overwrite, points, run.inputs)
    return {"what": what, **written}


def _export_table(
    run: Run, what: Table | Literal["all"], out: Path, format: str, overwrite: bool
) -> dict[str, Any]:
    every = [table for table in (WORDS, ENTITIES, RELATIONS) if run.has(table)]
    parts = every if what == "all" else [what]
    sections = [TablePart(_points(run, part), columns_of(run, part)) for part in parts]
    metadata = {} if parts == [WORDS] or not run.has(RELATIONS) else {"formula": formula_of(run)}
    check_output(out, overwrite, run.inputs)
    return _write_sections(sections, out, format, overwrite, metadata)


def _write_sections(
    sections: Sequence[TablePart], out: Path, format: str, overwrite: bool, metadata: Metadata
) -> dict[str, Any]:
    with open_output(out, overwrite) as file:
        WRITERS[format](sections, file, metadata)
    count, dim = sum(len(points) for points, _ in sections), sections[0].columns["vector"].shape[1]
    return _written({"out": out}, format, count, dim) | dict(metadata)


def plan_files(
    out: Path, format: str | None, overwrite: bool, inputs: Sequence[Path]
) -> tuple[str, dict[str, Path]]:
    """Return the format and the files to write, or refuse to write them."""
    format = _choose_format(out, format)
    files = projector_files(out) if format == "projector" else {"out": out}
    if format == "npy":
        files["keys"] = out.with_suffix(".keys.txt")
    for path in files.values():
        check_output(path, overwrite, inputs)
    return format, files


def write_vectors(
    keys: Sequence[str],
    vectors: Vectors,
    out: Path,
    format: str | None = None,
    overwrite: bool = False,
    points: Iterable[Point] | None = None,
    inputs: Sequence[Path] = (),
) -> dict[str, Any]:
    """Write a vector for each key.

    Tables and the projector get `points` instead, if it is given.
    """
    format, files = plan_files(out, format, overwrite, inputs)
    points = points or (Point(key, key, "term") for key in keys)
    if format in WRITERS:
        section = TablePart(list(points), {"vector": vectors})
        return _write_sections([section], out, format, overwrite, {})

    with ExitStack() as stack:  # no file is replaced until all are whole
        opened = {
            role: stack.enter_context(open_output(path, overwrite)) for role, path in files.items()
        }
        if format == "npy":
            np.save(SimpleNamespace(write=opened["out"].write), vectors)
            _write_lines(map(escape_key, keys), opened["keys"])
        elif format == "projector":
            _write_table(vectors, opened["out"])
            _write_lines(metadata_lines(points), opened["keys"])
            if "config" in opened:
                _write_lines([CONFIG], opened["config"])
        else:
            encode = decimal_rows if format == "word2vec" else _as_binary
            _write_word2vec(keys, vectors, opened["out"], encode)
        for file in opened.values():
            file.flush()
    return _written(files, format, len(vectors), vectors.shape[1])


def _written(files: dict[str, Path], format: str, count: int, dim: int) -> dict[str, Any]:
    paths = {role: str(path) for role, path in files.items()}
    return {"keys": None, **paths, "format": format, "vectors": count, "dim": dim}


def escape_key(key: str) -> str:
    """Percent-encode white space, and as little else as lets `urllib.parse.unquote` undo it."""
    return key if key.isalnum() else _NEEDS_ESCAPE.sub(lambda match: quote(match[0]), key)


def _points(run: Run, what: Table) -> list[Point]:
    return [Point(run.name(what, row), key, KINDS[what]) for row, key in enumerate(run.keys(what))]


def _choose_format(out: Path, format: str | None) -> str:
    """Without a `format`, the ending of `out` chooses it."""
    if not format:
        check_ending(out, _FORMAT_OF_ENDING)
    format = format or _FORMAT_OF_ENDING.get(ending_of(out), "word2vec")
    if format not in FORMATS:
        raise UsageError(f"There is no format {format!r}. Choose one of: {', '.join(FORMATS)}.")
    if format in ("npy", "projector") and out == STDOUT:
        raise UsageError(f"{format} has its keys in a second file, so --out must name a file.")
    if format == "npy" and compression_of(out):
        raise UsageError(f"NumPy cannot load a compressed {out.name}. End the name with .npy.")
    if format == "parquet" and compression_of(out):
        raise UsageError(f"Parquet has its own compression. End {out.name} with .parquet.")
    if format == "projector" and compression_of(out):
        raise UsageError(f"The projector cannot load a compressed {out.name}. End it with .tsv.")
    return format


def _write_blocks(encode: Callable[[slice], bytes], vectors: Vectors, file: BinaryIO) -> None:
    rows = blocks(len(vectors), max(1, _BLOCK_VALUES // vectors.shape[1]))
    for text in thread_map(encode, rows, min(usable_cpus(), _MOST_THREADS)):
        file.write(text)


def _write_lines(lines: Iterable[str], file: BinaryIO) -> None:
    file.writelines(f"{line}\n".encode() for line in lines)


def _write_table(vectors: Vectors, file: BinaryIO) -> None:
    _write_blocks(
        lambda rows: b"\n".join([*decimal_rows(vectors[rows], b"\t"), b""]), vectors, file
    )


def _write_word2vec(
    keys: Sequence[str],
    vectors: Vectors,
    file: BinaryIO,
    encode: Callable[[Vectors], Iterable[Buffer]],
) -> None:
    def lines(block: slice) -> bytes:
        rows = zip(keys[block], encode(vectors[block]), strict=True)
        parts = ((escape_key(key).encode(), b" ", row, b"\n") for key, row in rows)
        return b"".join(chain.from_iterable(parts))

    file.write(b"%d %d\n" % vectors.shape)
    _write_blocks(lines, vectors, file)


def _as_binary(vectors: Vectors) -> Iterable[bytes]:
    return (row.tobytes() for row in vectors.astype("<f4"))
