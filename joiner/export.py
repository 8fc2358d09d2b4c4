"""Write a run's vectors in formats that other programs load."""

import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Literal, get_args
from urllib.parse import quote

import msgspec
import numpy as np
from xopen import xopen

from joiner import storage
from joiner.arrays import Vectors
from joiner.errors import JoinerError, UsageError
from joiner.projector import CONFIG, Point, metadata_lines, projector_files
from joiner.run import Run

Format = Literal["word2vec", "word2vec-binary", "npy", "projector"]
FORMATS = get_args(Format)
ENTITY_PREFIX = "ENTITY/"  # no word holds a slash

_KINDS = {"words": "word", "entities": "entity", "relations": "relation"}
_FORMAT_OF_ENDING = {".bin": "word2vec-binary", ".npy": "npy", ".tsv": "projector"}
_COMPRESSED_ENDINGS = (".gz", ".bz2", ".xz")
_NEEDS_ESCAPE = re.compile(r"\s|%(?=[0-9A-Fa-f]{2})")
_BLOCK_VALUES = 1 << 16


def export_vectors(
    run: Run, what: str, out: Path, format: str | None = None, overwrite: bool = False
) -> dict[str, Any]:
    """Write the "words", "entities" or "relations" of a run, or "all" of the first two."""
    if what not in (*_KINDS, "all"):
        raise UsageError(f"There is no --what {what!r}. Choose {', '.join(_KINDS)} or all.")
    format = _choose_format(out, format)
    sides = [side for side in ("words", "entities") if side in run.manifest.vectors]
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
    return {"what": what, **write_vectors(keys, vectors, out, format, overwrite, points)}


def write_vectors(
    keys: Sequence[str],
    vectors: Vectors,
    out: Path,
    format: str | None = None,
    overwrite: bool = False,
    points: Iterable[Point] | None = None,
) -> dict[str, Any]:
    """Write one vector a key. The projector shows `points`, if given, in place of the keys."""
    format = _choose_format(out, format)
    files = projector_files(out) if format == "projector" else {"out": out}
    if format == "npy":
        files["keys"] = out.with_suffix(".keys.txt")
    for path in files.values():
        _check_target(path, overwrite)
    files["out"].parent.mkdir(parents=True, exist_ok=True)

    with ExitStack() as stack:  # no file is replaced until all are whole
        drafts = {role: stack.enter_context(storage.replacing_file(p)) for role, p in files.items()}
        if format == "npy":
            storage.write_array(drafts["out"], vectors)
            storage.write_list(drafts["keys"], map(escape_key, keys))
        elif format == "projector":
            _write_table(vectors, drafts["out"])
            points = points or (Point(key, key, "term") for key in keys)
            storage.write_list(drafts["keys"], metadata_lines(points))
            if "config" in drafts:
                storage.write_list(drafts["config"], [CONFIG])
        else:
            encode = _as_text if format == "word2vec" else _as_binary
            _write_word2vec(keys, vectors, drafts["out"], encode, _compression(out))
    return {
        "keys": None,
        **{role: str(path) for role, path in files.items()},
        "format": format,
        "vectors": len(vectors),
        "dim": vectors.shape[1],
    }


def escape_key(key: str) -> str:
    """Percent-encode white space, and as little else as lets `urllib.parse.unquote` undo it."""
    return _NEEDS_ESCAPE.sub(lambda match: quote(match[0]), key)


def _points(run: Run, what: str) -> list[Point]:
    ids = run.keys(what)
    labels = [names[0] for names in run.graph.names] if what == "entities" else ids
    return [Point(label or id, id, _KINDS[what]) for label, id in zip(labels, ids, strict=True)]


def _compression(out: Path) -> str | None:
    return out.suffix.lower()[1:] if out.suffix.lower() in _COMPRESSED_ENDINGS else None


def _choose_format(out: Path, format: str | None) -> str:
    """Without a `format`, the ending of `out` chooses it."""
    ending = (out.with_suffix("") if _compression(out) else out).suffix.lower()
    if not format and ending in (".csv", ".json", ".npz", ".xlsx"):
        raise UsageError(
            f"joiner writes no {ending} files. End the name with .txt, .bin, .npy or .tsv."
        )
    format = format or _FORMAT_OF_ENDING.get(ending, "word2vec")
    if format not in FORMATS:
        raise UsageError(f"There is no format {format!r}. Choose one of: {', '.join(FORMATS)}.")
    if format == "npy" and _compression(out):
        raise UsageError(f"NumPy cannot load a compressed {out.name}. End the name with .npy.")
    if format == "projector" and _compression(out):
        raise UsageError(f"The projector cannot load a compressed {out.name}. End it with .tsv.")
    return format


def _check_target(path: Path, overwrite: bool) -> None:
    if not path.exists():
        return
    if not path.is_file():
        raise JoinerError(f"{path} exists and is not an ordinary file. Choose another --out.")
    for folder in path.resolve().parents[:2]:
        # A run has its own entities.txt, which is also a natural name for an export.
        if kind := storage.kind_of(folder):
            raise JoinerError(f"{path} belongs to the {kind} {folder}. Choose another --out.")
    if not overwrite:
        raise JoinerError(f"{path} already exists. Pass --overwrite to replace it.")


def _blocks(vectors: Vectors) -> Iterable[slice]:
    step = max(1, _BLOCK_VALUES // vectors.shape[1])
    return (slice(start, start + step) for start in range(0, len(vectors), step))


def _write_table(vectors: Vectors, path: Path) -> None:
    with path.open("wb") as file:
        for block in _blocks(vectors):
            file.write(b"\n".join(_as_text(vectors[block])).replace(b" ", b"\t") + b"\n")


def _write_word2vec(
    keys: Sequence[str],
    vectors: Vectors,
    path: Path,
    encode: Callable[[Vectors], Iterable[bytes]],
    compression: str | None,
) -> None:
    with xopen(path, "wb", threads=0, format=compression) as file:
        file.write(b"%d %d\n" % vectors.shape)
        for block in _blocks(vectors):
            rows = zip(keys[block], encode(vectors[block]), strict=True)
            file.write(b"".join(b"%b %b\n" % (escape_key(key).encode(), row) for key, row in rows))


def _as_binary(vectors: Vectors) -> Iterable[bytes]:
    return (row.tobytes() for row in vectors.astype("<f4"))


def _as_text(vectors: Vectors) -> Iterable[bytes]:
    """Print nine significant digits, which is enough to give back every float32 exactly."""
    values = vectors.astype(np.float64)
    scale = 10 ** (8 - np.floor(np.log10(np.where(values == 0, 1, np.abs(values)))))
    # The JSON encoder prints floats several times faster than string formatting does.
    rows = msgspec.json.encode((np.rint(values * scale) / scale).tolist())
    return rows[2:-2].replace(b",", b" ").split(b"] [")
