"""Analogy questions, and pairs of words that people have scored for similarity."""

import re
from pathlib import Path

from joiner.base.errors import JoinerError
from joiner.base.files import line_error
from joiner.formats.tables.layout import Column, Schema
from joiner.formats.tables.reader import TableReader
from joiner.formats.tables.sheets import read_blocks

# The letters alone are no header, since "a b c d" is a question.
QUESTION = (
    Column("word 1", "worda term1 w1"),
    Column("word 2", "wordb term2 w2"),
    Column("word 3", "wordc term3 w3"),
    Column("word 4", "wordd term4 w4 answer expected target"),
)
NO_SECTION = "(no section)"
PAIR = (
    Column("word 1", "worda term1 terma w1 first firstword left word term"),
    Column("word 2", "wordb term2 termb w2 second secondword right word term"),
    Column(
        "score",
        "similarity similarityscore sim humanmean human humanscore simlex999 relatedness "
        "rating mean average gold value",
    ),
)
_NUMBER = re.compile(r"[+-]?(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:[eE][+-]?\d+)?")


def read_questions(path: Path, encoding: str = "utf-8") -> dict[str, list[list[str]]]:
    """Return the questions of each section, in the order of the file."""
    sections: dict[str, list[list[str]]] = {}
    section = NO_SECTION
    schema = Schema(QUESTION, comments=True, heading=":")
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
    table = TableReader(path, read_blocks(path, encoding), Schema(PAIR, comments=True))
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
