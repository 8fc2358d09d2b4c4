"""Analogy questions, and pairs of words that people have scored for similarity."""

import re
from pathlib import Path

from joiner.base.errors import JoinerError
from joiner.base.files import line_error
from joiner.formats.tables.columns import QUESTION, SCORED_PAIR
from joiner.formats.tables.reader import TableReader
from joiner.formats.tables.sheets import read_blocks
from joiner.formats.tables.sniffer import Schema

NO_SECTION = "(no section)"
_NUMBER = re.compile(r"[+-]?(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:[eE][+-]?\d+)?")


def read_questions(path: Path, encoding: str = "utf-8") -> dict[str, list[list[str]]]:
    """Return the questions of each section, in the order of the file."""
    sections: dict[str, list[list[str]]] = {}
    section = NO_SECTION
    schema = Schema(QUESTION, comments=True, section_mark=":")
    for _, cells in TableReader(path, read_blocks(path, encoding), schema).rows():
        if len(cells) == 1:
            section = cells[0].removeprefix(":").strip() or NO_SECTION
        else:
            sections.setdefault(section, []).append(cells)
    if not sections:
        raise JoinerError(f"There are no questions in {path}.")
    return sections


def read_scored_pairs(path: Path, encoding: str = "utf-8") -> list[tuple[str, str, float]]:
    pairs = []
    marks: set[str] = set()
    table = TableReader(path, read_blocks(path, encoding), Schema(SCORED_PAIR, comments=True))
    for number, (first, second, score) in table.rows():
        if not _NUMBER.fullmatch(score):
            advice = "Rows are word 1, word 2, score, and a header must use those words"
            raise line_error(path, number, f"the score {score[:40]!r} is not a number", advice)
        marks.update(mark for mark in ".," if mark in score)
        if len(marks) > 1:  # one of them may separate thousands
            cause = f"the score {score[:40]!r} has another decimal mark than those above it"
            raise line_error(path, number, cause, "Use points or commas throughout")
        pairs.append((first, second, float(score.replace(",", "."))))
    if not pairs:
        raise JoinerError(f"There are no pairs in {path}.")
    return pairs
