"""Turn the answers of each command into the rows of a table to review."""

from collections.abc import Iterable
from pathlib import Path

from joiner.formats.tables.review import write_table
from joiner.queries.answers import Answer, Finding


def write_answers(out: Path, overwrite: bool, answers: Iterable[Answer]) -> None:
    """A run without a reranker has scores, but no probabilities."""
    rows = [*map(vars, answers)]
    is_scored = any(row["probability"] is None for row in rows)
    write_table(out, overwrite, ["score" if is_scored else "probability"], rows)


def write_findings(out: Path, overwrite: bool, findings: Iterable[Finding]) -> None:
    write_table(out, overwrite, ["score", "problem", "suggestion"], map(vars, findings))
