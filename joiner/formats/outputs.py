"""Write a user's output files, checking that the name suits the format and may be replaced."""

import sys
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from xopen import xopen

from joiner.base.errors import JoinerError, UsageError
from joiner.store import replacing, storage

STDOUT = Path("-")

_COMPRESSED = ("gz", "bz2", "xz", "zst")
_FORMATS = """
    7z arrow avro bin br csv db docx feather gguf h5 hdf5 htm html joblib jpg json jsonl kv lz4
    lzma mat md ndjson npy npz ods onnx orc parquet pdf pickle pkl png pq pt pth rar safetensors
    sqlite svg tar tgz tsv txt xls xlsx xml yaml zip zstd
"""


def compression_of(out: Path) -> str | None:
    ending = out.suffix.lower()[1:]
    return ending if ending in _COMPRESSED else None


def ending_of(out: Path) -> str:
    """Return the ending that names the format, as "bin" does in `words.bin.gz`."""
    return (out.with_suffix("") if compression_of(out) else out).suffix.lower()[1:]


def check_ending(out: Path, written: Collection[str]) -> None:
    """Refuse a name whose ending belongs to a format other than those `written`."""
    if (ending := ending_of(out)) in _FORMATS.split() and ending not in written:
        endings = ", ".join(f".{each}" for each in written)
        raise UsageError(f"This command writes no .{ending} files. End the name with: {endings}")


def check_output(out: Path, overwrite: bool, inputs: Iterable[Path] = ()) -> None:
    if out == STDOUT:
        return
    if owner := storage.owner_of(out):
        kind = storage.kind_of(owner)
        raise JoinerError(f"{out} belongs to the {kind} {owner}. Choose another --out.")
    if not out.exists():
        return
    if not out.is_file() or out.parts[:2] == ("/", "dev"):
        raise JoinerError(f"{out} exists and is not an ordinary file. Choose another --out, or -.")
    if any(path.exists() and out.samefile(path) for path in inputs):
        raise JoinerError(f"{out} is one of the inputs. Choose another --out.")
    if not overwrite:
        raise JoinerError(f"{out} already exists. Pass --overwrite to replace it.")


@contextmanager
def open_output(out: Path, overwrite: bool) -> Iterator[BinaryIO]:
    """Write a file whole or not at all, compressed as its name says. `-` is standard output."""
    if out == STDOUT:
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
        return
    out.parent.mkdir(parents=True, exist_ok=True)
    with replacing.locked_file(out), storage.replacing_file(out) as draft:
        check_output(out, overwrite)  # Another job may have finished since the caller checked.
        with xopen(draft, "wb", threads=0, format=compression_of(out)) as file:
            yield file
        check_output(out, overwrite)  # Other programs do not take our lock.
