"""One step of an upgrade: how a kind of folder changed from one format to the next."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from joiner.store.storage import DerivedFiles, Fields


class Step(NamedTuple):
    # Changes the manifest's JSON in place.
    manifest: Callable[[Fields], None] = lambda fields: None
    # Takes the opened folder (a `Run`, for example), which has today's manifest but the files of
    # the older format. The functions that it returns are called only when their file is read.
    files: Callable[[Any], DerivedFiles] = lambda old: {}


def list_files(fields: Fields, names: Iterable[str]) -> None:
    """Format 1 did not list its files, unless a later release has added one to the folder."""
    fields["files"] = fields.get("files") or dict.fromkeys(sorted(names))
