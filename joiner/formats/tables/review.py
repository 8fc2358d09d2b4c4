"""The table that a curator reviews: how it is written, recognised and read back."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from joiner.base.files import line_error, shown
from joiner.base.progress import note
from joiner.formats.graphs.statements import Decision, Statements
from joiner.formats.outputs import check_ending, check_output
from joiner.formats.tables.cells import cells_at
from joiner.formats.tables.columns import Column, plain_heading
from joiner.formats.tables.layout import Layout
from joiner.formats.tables.reader import TableReader
from joiner.formats.tables.sniffer import Sample
from joiner.formats.tables.truth import Marker, are_labels, is_labelled_false, truth_of
from joiner.formats.tables.writer import write_delimited

IDS = "head", "relation", "tail"
NAMES = "head_name", "relation_name", "tail_name"
NEW_ENDS = "new_ends"  # the column in which extract says "head" or "tail" for a new name
UNDECIDED = "rows to review whose label is empty"

_NEEDED = {*IDS, "label"}
_TYPED_BY_PEOPLE = {"", "yes", "no", "y", "n"}


def check_destination(out: Path, overwrite: bool, inputs: Iterable[Path] = ()) -> None:
    check_ending(out, ("csv", "tsv"))
    check_output(out, overwrite, inputs)


def write_table(
    out: Path, overwrite: bool, figures: Sequence[str], rows: Iterable[Mapping[str, object]]
) -> None:
    """Write each fact once. A row has the keys in `IDS`, `NAMES` and `figures`, and "reasons"."""
    header = [*IDS, *NAMES, *figures, "reasons"]
    facts: dict[tuple[object, ...], list[object]] = {}
    for row in rows:
        facts.setdefault(tuple(row[key] for key in IDS), [row[key] for key in header])
    write_rows(out, overwrite, header, facts.values())


def write_rows(
    out: Path, overwrite: bool, header: Sequence[str], rows: Collection[Sequence[object]]
) -> None:
    """Write any table to review, and add its empty column `label`."""
    write_delimited(out, overwrite, [*header, "label"], ([*row, ""] for row in rows))
    note(
        f"Rows to review in {out}: {len(rows):,}. Type yes or no under label, "
        "and add the file to --triples of joiner preprocess."
    )


def starts_with_header(text: str) -> bool:
    """Say whether a file starts with the headings that `write_table` gives it."""
    first_line = text[:1000].lstrip().partition("\n")[0]
    return {*_NEEDED, "reasons"} <= {*re.findall(r"\w+", first_line.casefold())}


def review_layout(sample: Sample, beside_others: bool) -> Layout | None:
    """Return the layout of a reviewed table, or None for any other table.

    A table that has lost its column `reasons`, or never had one, might be a whole labelled graph.
    So it is a review only `beside_others`, and only if its labels look as a person leaves them.
    """
    header = [*map(plain_heading, sample.header or ())]
    if not {*header} >= _NEEDED:
        return None
    label = header.index("label")
    cells = cells_at(sample.rows, label)
    is_typed = len(cells) < len(sample.rows) or _TYPED_BY_PEOPLE & {*map(str.casefold, cells)}
    is_bare_review = beside_others and is_typed and (are_labels(cells) or not any(cells))
    if "reasons" not in header and not is_bare_review:
        return None
    names = [name for name in NAMES if plain_heading(name) in header]
    if plain_heading(NEW_ENDS) in header and "reasons" in header:
        names += NEW_ENDS, "reasons"
    return Layout(
        [Column(name, blank=True) for name in (*IDS, *names)],
        [header.index(plain_heading(name)) for name in (*IDS, *names)],
        [Marker(label, is_labelled_false)],
    )


def decision_of(label: str, path: Path, line: int) -> bool:
    """Say whether a label is a yes. Any word but a yes or a no is an error."""
    if (is_true := truth_of(label)) is None:
        cause = f"the label {label[:40]!r} is not yes or no"
        raise line_error(path, line, cause, "Correct it, or leave it empty to decide later")
    return is_true


def review_batches(table: TableReader) -> Iterator[Statements]:
    """Yield the yeses, the noes, and then both as decisions, with how the table was read."""
    path, headings = table.sample.path, [column.name for column in table.layout.columns]
    decisions = []
    for line, (*cells, label) in table.rows():
        if not label:
            table.skipped[UNDECIDED] += 1
        elif not all(cells[:3]):
            cause = f"the {IDS[cells.index('')]} is empty"
            raise line_error(path, line, cause, "Fill it in, or empty the label")
        else:
            is_true = decision_of(label, path, line)
            row = dict(zip(headings, cells, strict=True))
            names = tuple(row.get(name, "") for name in NAMES)
            # A new year or date is undamaged if its sentence still has it. A no adds nothing.
            new = [row[end] for end in IDS[::2] if end in row.get(NEW_ENDS, "").casefold()]
            intact = tuple(key for key in new if not is_true or key in row["reasons"])
            place = f"{shown(path)}, line {line}"
            decisions.append(Decision(tuple(cells[:3]), is_true, place, names, intact=intact))
    for is_true in True, False:
        if triples := [key for each in decisions if each.is_true == is_true for key in each.ids]:
            yield Statements(triples, are_false=not is_true)
    summary = table.summary(decisions[0].ids if decisions else [])
    yield Statements(dropped=table.skipped, tables=[summary], decisions=decisions)
