"""Open a graph's table by its source, by a known tool's header, or else in the usual way."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path

import msgspec

from joiner.base.errors import UsageError
from joiner.base.files import TextBlock
from joiner.config.sources import Role, Source
from joiner.formats.tables.cells import listed
from joiner.formats.tables.columns import HEAD, TAIL, TRIPLE, find_columns
from joiner.formats.tables.described import Reading, described_layout, described_schema
from joiner.formats.tables.exports import export_reading, is_export_header
from joiner.formats.tables.layout import Layout
from joiner.formats.tables.names import split_aliases
from joiner.formats.tables.reader import TableReader
from joiner.formats.tables.sniffer import Sample, Schema
from joiner.formats.tables.suggestion import flags_of_export, header_and_rows, unclear_table


def open_table(
    path: Path,
    blocks: Iterable[TextBlock],
    source: Source,
    language: str,
    schema: Schema,
    usual_layout: Callable[[Sample], Layout],
) -> tuple[TableReader, Reading | None]:
    """Return the table, and its reading unless `schema` and `usual_layout` describe it."""
    reading = None
    # A schema of any width comes from --columns or --wide, which outrank a known header.
    by_options = schema.any_width and source.is_plain

    def choose_layout(sample: Sample) -> Layout:
        nonlocal reading
        reading = None if by_options else _reading(sample, source, language)
        return described_layout(sample, reading.source) if reading else usual_layout(sample)

    if not source.is_plain:
        schema = described_schema(source)
    if not schema.given_headings:
        schema = replace(schema, is_known_header=is_export_header)
    table = TableReader(path, blocks, schema, choose_layout)
    return table, reading


def _reading(sample: Sample, source: Source, language: str) -> Reading | None:
    if source.columns:
        if source.header is None and not sample.header and (first := header_and_rows(sample)[0]):
            advice = "Add header = true to its source, or header = false if it is a fact"
            raise sample.error(f"{listed(first)} looks like a header", advice)
        return Reading(source, split_aliases)
    reading = export_reading(sample, language)
    if not reading and source.is_plain:
        return None
    reading = reading or Reading(Source(columns=_by_header(sample, source)))
    known = reading.source
    columns = {r: c for r, c in known.columns.items() if not (source.relation and r == "relation")}
    relation = source.relation or known.relation
    if "head" in columns and not (relation or "relation" in columns):
        error = sample.error("no column holds the relation", "Add one, or name it in a source")
        raise unclear_table(error, sample)
    if source.is_plain and (flags := flags_of_export(sample, known)):
        cause = f"the column {flags[0][:40]!r} holds true and false, so some rows may be false"
        advice = "Head it label or negated, or say in a source which rows are false"
        raise unclear_table(sample.error(cause, advice), sample)
    merged = {"columns": columns, "relation": relation, "prefix": known.prefix | source.prefix}
    return replace(reading, source=msgspec.structs.replace(source, **merged))


def _by_header(sample: Sample, source: Source) -> dict[Role, str | int]:
    roles: list[Role] = ["head", "tail"] if source.relation else ["head", "relation", "tail"]
    if places := find_columns(sample.header or (), (HEAD, TAIL) if source.relation else TRIPLE):
        return {role: place + 1 for role, place in zip(roles, places, strict=True)}
    example = ", ".join(f"{role} = {number}" for number, role in enumerate(roles, 1))
    raise sample.error(
        f"no header names the {', '.join(roles)}",
        f"Add their headings or numbers to its source, as in columns = {{ {example} }}",
        UsageError,
    )
