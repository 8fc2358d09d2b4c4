"""What a saved model answers: the scores of pairs, a term's best partners, and mapped vectors."""

from collections import defaultdict
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple, get_args

import numpy as np

from joiner.base.arrays import Rows, Vectors
from joiner.base.errors import JoinerError, UsageError
from joiner.base.files import shown
from joiner.config.options import Partners
from joiner.formats.tables.cells import listed
from joiner.formats.tables.pairs import read_pairs
from joiner.formats.vectors.export import write_vectors
from joiner.relations.jointspace.features import Directions, mean_of_top, pairs_among, top_columns
from joiner.relations.jointspace.model import (
    ARGUMENTS,
    FittedRelation,
    JointSpaceModel,
    Tables,
    side_of,
)
from joiner.relations.jointspace.vectors import with_terms

AMONG = get_args(Partners)
_BLOCK_TERMS = 50_000
_BLOCK_COSINES = 10_000
# A positive example gains these log-odds, since the classifier scores it as if it were new.
_KNOWN_BONUS = 5.0
# A word that is this close to a composed term is just another spelling of it, and no partner.
_RESPELLING = 0.97
# Each source of candidates gives this many, and only those are scored in full.
_SHORTLIST = 300
# A term's similarity to the examples is its mean cosine with this many, out of a sample of them.
_NEIGHBOURS = 5
_MAX_EXAMPLES = 500
# `--among similar` keeps the terms that are more similar than this share of the examples are.
_OUTLYING = 0.25

Result = dict[str, Any]


class Verdict(NamedTuple):
    score: float | None = None
    holds: bool | None = None
    known: bool = False  # it was a positive example
    probability: float | None = None


def score_file(
    model: JointSpaceModel,
    pairs: Path,
    relation: str | None = None,
    top: int | None = None,
    encoding: str = "utf-8",
) -> Result:
    """Score each row, in the file's order, or give the `top` best. A row with no score has None.

    A row that names no relation is scored for `relation`, or else for each of the model's.
    """
    names = model.names if relation is None else [model.relation(relation).name]
    find = cache(model.find)
    given = list(read_pairs(pairs, encoding))
    tables = with_terms(model.vectors, (r.first for r in given), (r.second for r in given))
    results: list[Result] = []
    asked: dict[str, list[int]] = defaultdict(list)  # result, first row, second row, end to end
    missing: dict[str, None] = {}
    composed: dict[str, None] = {}
    unknown: dict[str, None] = {}
    for row in given:
        wanted = names if row.relation is None else [find(row.relation) or row.relation]
        if relation is not None and wanted != names:
            continue
        a, b = tables[0].lookup(row.first), tables[1].lookup(row.second)
        for table, term, at in zip(tables, (row.first, row.second), (a, b), strict=True):
            if at is None or table.is_composed(at):
                (missing if at is None else composed)[term] = None
        for name in wanted:
            if find(name) is None:
                unknown[name] = None
            elif a is not None and b is not None:
                asked[name] += len(results), a, b
            results.append(_result(row.first, name, row.second, Verdict()))
    if not any(find(result["relation"]) for result in results):
        raise JoinerError(f"{shown(pairs)} has no pair of the relations {listed(names)}.")
    for name, flat in asked.items():
        rows = np.array(flat, np.int64).reshape(-1, 3)
        verdicts = _judge(model.relation(name, tables), rows[:, 1:])
        for place, verdict in zip(rows[:, 0].tolist(), verdicts, strict=True):
            results[place].update(verdict._asdict())
    if top is not None:
        scored = [result for result in results if result["score"] is not None]
        results = sorted(scored, key=lambda r: (-r["probability"], -r["score"]))[:top]
    return {
        "results": results,
        "missing": list(missing),
        "composed": list(composed),
        "unknown_relations": list(unknown),
    }


def best_partners(
    model: JointSpaceModel,
    term: str,
    relation: str | None = None,
    argument: str | None = None,
    among: str = "similar",
    top: int = 10,
) -> Result:
    """Rank the `top` partners of a term under `relation`, or else under each relation in turn.

    Without `argument`, the term takes the place that it has in the examples, or looks most like.
    """
    if among not in AMONG:
        raise UsageError(f"There is no --among {among!r}. Choose one of: {', '.join(AMONG)}.")
    sides = (0, 1) if argument is None else (side_of(argument),)
    tables = model.vectors
    if all(tables[side].lookup(term) is None for side in sides):
        tables = with_terms(tables, *([term] * (side in sides) for side in (0, 1)))
    rows = {side: row for side in sides if (row := tables[side].lookup(term)) is not None}
    if not rows:
        sources = " or ".join(dict.fromkeys(model.vectors[side].source for side in sides))
        raise JoinerError(f"{term!r} has no vector in {sources}, which the model was fitted on.")
    results, arguments = [], {}
    for name in model.names if relation is None else [relation]:
        fitted = model.relation(name, tables)
        side = _likeliest_side(tables, fitted, rows)
        pairs = _candidates(tables, fitted, rows[side], side, among, top)
        verdicts = _judge(fitted, pairs)
        for place in np.argsort([-(v.score or 0) for v in verdicts], kind="stable")[:top]:
            a, b = (table.keys[row] for table, row in zip(tables, pairs[place], strict=True))
            results.append({**_result(a, fitted.name, b, verdicts[place]), "partner": (b, a)[side]})
        arguments[fitted.name] = ARGUMENTS[side]
    composed = [term] * any(tables[side].is_composed(row) for side, row in rows.items())
    return {"term": term, "argument": arguments, "results": results, "composed": composed}


def export_space(
    model: JointSpaceModel,
    what: str,
    out: Path,
    relation: str | None = None,
    format: str | None = None,
    overwrite: bool = False,
) -> Result:
    """Write every term as it is mapped when it is the "first" or "second" of a relation."""
    side, fitted = side_of(what), model.relation(relation)
    table, space = model.vectors[side], fitted.classifier.space
    mapping = (space.map_first, space.map_second)[side]
    blocks = np.array_split(table.vectors, len(table.keys) // _BLOCK_TERMS + 1)
    mapped = np.concatenate([mapping(block).astype(np.float32) for block in blocks])
    inputs = [*map(Path, (model.manifest.pairs, *model.manifest.sources))]
    written = write_vectors(table.keys, mapped, out, format, overwrite, inputs=inputs)
    return {"what": what, "relation": fitted.name, **written}


def _likeliest_side(tables: Tables, fitted: FittedRelation, rows: dict[int, int]) -> int:
    def claim(side: int) -> tuple[bool, float]:
        examples, row = np.unique(fitted.known[:, side]), rows[side]
        if row in examples:
            return True, 0
        if tables[0] is tables[1]:
            pairs = _candidates(tables, fitted, row, side, "similar", 1)
            return False, float(fitted.classifier.score(pairs).max(initial=-np.inf))
        return False, float(_similarity(tables[side].directions, examples, np.array([row]))[0])

    return max(rows, key=claim) if len(rows) > 1 else next(iter(rows))


def _candidates(
    tables: Tables, fitted: FittedRelation, row: int, side: int, among: str, top: int
) -> Rows:
    """Return the pairs in which to look for the `top` partners of a term."""
    others, examples = tables[1 - side], np.unique(fitted.known[:, 1 - side])
    space, count = fitted.classifier.space, _SHORTLIST + top

    def paired(partners: Rows) -> Rows:
        return np.insert(partners[:, None], side, row, axis=1)

    def best_in_space(partners: Rows) -> Rows:
        scores = space.score_pairs(tables[0].vectors, tables[1].vectors, paired(partners))
        return np.asarray(partners[top_columns(scores[None], count)[0]])

    lists = [fitted.known[fitted.known[:, side] == row, 1 - side], best_in_space(examples)]
    if among != "examples":
        wider = np.arange(len(others.keys))
        if among == "similar":
            similarities = _similarity(others.directions, examples, wider)
            wider = wider[similarities >= np.quantile(similarities[examples], _OUTLYING)]
        lists.append(best_in_space(wider))
        if tables[0] is tables[1]:
            target = fitted.classifier.features.target(np.array([row]), side)[0]
            lists.append(top_columns(others.directions.cosines(target)[None], count)[0])
    partners = np.unique(np.concatenate(lists))
    if tables[0] is tables[1] and (fitted.known[:, 0] != fitted.known[:, 1]).all():
        partners = partners[partners != row]  # No example is its own partner.
        if others.is_composed(row):
            units = others.directions
            partners = partners[units[partners] @ units[np.array([row])][0] < _RESPELLING]
    return paired(partners)


def _similarity(table: Directions, examples: Rows, rows: Rows) -> Vectors:
    """Return the mean cosine between each of these terms and its nearest examples."""
    examples = examples[:: len(examples) // _MAX_EXAMPLES + 1]
    units, count = table[examples], max(1, min(_NEIGHBOURS, len(examples) - 1))
    parts = []
    for block in np.array_split(rows, len(rows) // _BLOCK_COSINES + 1):
        cosines = table[block] @ units.T
        cosines[block[:, None] == examples] = -1  # A term is not its own neighbour.
        parts.append(mean_of_top(cosines, count))
    return np.concatenate(parts)


def _judge(fitted: FittedRelation, pairs: Rows) -> list[Verdict]:
    known = pairs_among(pairs, fitted.known)
    scores = fitted.classifier.score(pairs) + _KNOWN_BONUS * known
    columns = scores, scores > 0, known, fitted.classifier.probability(scores)
    return list(map(Verdict, *(column.tolist() for column in columns)))


def _result(first: str, relation: str, second: str, verdict: Verdict) -> Result:
    return {"first": first, "relation": relation, "second": second, **verdict._asdict()}
