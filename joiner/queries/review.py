"""Turn the answers of predict and audit into the rows of a table to review."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from joiner.formats.tables.review import IDS, write_table
from joiner.queries.answers import Answer, Finding
from joiner.queries.terms import Pattern, entities_of
from joiner.store.dataset import ENTITIES, RELATIONS
from joiner.store.run import Run

_TABLES = ENTITIES, RELATIONS, ENTITIES


def as_facts(run: Run, pattern: Pattern, answers: list[Answer]) -> list[Answer]:
    """Give each answer the whole fact that it completes."""
    head, relation, tail = pattern
    ends = [int(entities_of(run, [term])[0]) if term else None for term in (head, tail)]

    def whole(answer: Answer) -> Answer:
        fields: dict[str, Any] = {}
        for part, table, row in zip(IDS, _TABLES, (ends[0], relation, ends[1]), strict=True):
            fields[part] = answer.id if row is None else run.keys(table)[row]
            fields[f"{part}_name"] = answer.name if row is None else run.name(table, row)
        return replace(answer, **fields)

    return [*map(whole, answers)]


def write_answers(out: Path, overwrite: bool, answers: Iterable[Answer]) -> None:
    """A run without a reranker has scores, but no probabilities."""
    rows = [*map(vars, answers)]
    is_scored = any(row["probability"] is None for row in rows)
    write_table(out, overwrite, ["score" if is_scored else "probability"], rows)


def write_findings(out: Path, overwrite: bool, findings: Iterable[Finding]) -> None:
    write_table(out, overwrite, ["score", "problem", "suggestion"], map(vars, findings))
