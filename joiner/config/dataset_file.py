"""Read the TOML file of `preprocess --config`. Its paths are relative to the file."""

import glob
from collections.abc import Collection
from dataclasses import Field, fields, replace
from pathlib import Path
from typing import Any

import msgspec

from joiner.base.errors import JoinerError, UsageError
from joiner.base.in_memory import is_frame
from joiner.config.configure import read_config
from joiner.config.options import DatasetOptions, listed
from joiner.config.sources import Source, refuse_unknown, source_of

# The type of an option, and its name in an error, by the option's placeholder in the help.
_TYPES: dict[str, tuple[Any, str]] = {
    "": (bool, "true or false"),
    "N": (int, "a whole number"),
    "X": (float, "a number"),
    "NAME,...": (str | list[str | int], "names in quotes"),
}


def with_config(given: DatasetOptions, explicit: Collection[str]) -> DatasetOptions:
    """Add the file's options. The `explicit` ones override them, or add to those that repeat."""
    if given.config is None:
        return given
    path = Path(given.config)
    written = read_config(path)
    options: dict[str, Any] = {"sources": _sources(written.pop("source", []), path)}
    known = {f.name: f for f in fields(given) if f.metadata and f.name != "config"}
    for key, value in written.items():
        name = "text_fields" if key in ("text-field", "text_field") else key.replace("-", "_")
        try:
            refuse_unknown(name, [*known, "source"], "an option of preprocess")
            options[name] = _value(known[name], value, path.parent)
        except UsageError as error:
            raise UsageError(f"{path}: {error}") from None
    for name in options.keys() & {*explicit}:
        flagged, repeats = getattr(given, name), name == "sources" or known[name].default == ()
        if name == "encoding" and any("=" not in each for each in listed(flagged)):
            options[name] = [each for each in options[name] if "=" in each]
        if repeats:
            flagged = [*options[name], *([flagged] if is_frame(flagged) else listed(flagged))]
        options[name] = flagged
    return replace(given, **options)


def _sources(tables: Any, path: Path) -> list[Source]:
    if not isinstance(tables, list) or not all(isinstance(table, dict) for table in tables):
        raise UsageError(f"{path}: write [[source]], with double brackets, above each source.")
    sources = (source_of(table, f"{path}, source {n}") for n, table in enumerate(tables, 1))
    return [
        msgspec.structs.replace(source, path=file)
        for source in sources
        for file in _matching(source.path, path.parent)
    ]


def _value(option: Field[Any], value: Any, folder: Path) -> Any:
    placeholder, repeats = option.metadata["value"], option.default == ()
    text = (str | list[str], "texts in quotes") if repeats else (str, "one text in quotes")
    kind, expected = _TYPES.get(placeholder, text)
    try:
        value = msgspec.convert(value, kind)
    except msgspec.ValidationError:
        raise UsageError(f"`{option.name}` takes {expected}.") from None
    if option.name == "encoding":
        pairs = (each.rpartition("=") for each in listed(value))
        return [f"{folder / file}={name}" if file else name for file, _, name in pairs]
    if placeholder not in ("PATH", "DIR"):
        return listed(value) if repeats else value
    if repeats:
        return [file for each in listed(value) for file in _matching(each, folder)]
    return _beside(value, folder)


def _beside(path: str, folder: Path) -> str:
    return path if path == "-" else str(folder / Path(path).expanduser())


def _matching(pattern: str, folder: Path) -> list[str]:
    """Return the files that a path names. A `*` in it stands for any characters."""
    if "*" not in pattern:
        return [_beside(pattern, folder)]
    escaped = "*".join(map(glob.escape, str(Path(pattern).expanduser()).split("*")))
    if found := sorted(glob.glob(escaped, root_dir=folder)):  # noqa: PTH207
        return [str(folder / name) for name in found]
    raise JoinerError(
        f"No file matches {_beside(pattern, folder)}.\nA config's paths are relative to its folder."
    )
