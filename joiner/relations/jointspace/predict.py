"""What a saved model answers: the scores of pairs, a term's best partners, and mapped vectors.

A relation is fitted on terms of the right kinds, so its scores for other terms mean little.
"""

from collections import defaultdict
from functools import cache
from pathlib import Path
from typing import Any, get_args

import numpy as np
from sklearn.preprocessing import normalize

from joiner.base.arrays import Counts, Vectors
from joiner.base.errors import JoinerError, UsageError
from joiner.base.files import shown
from joiner.config.options import Partners
from joiner.formats.export import write_vectors
from joiner.formats.pairs import read_pairs
from joiner.formats.records import listed
from joiner.relations.jointspace.model import ARGUMENTS, FittedRelation, JointSpaceModel, side_of

AMONG = get_args(Partners)
_BLOCK_TERMS = 50_000

Result = dict[str, Any]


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
    first_row, second_row = (cache(table.lookup) for table in model.vectors)
    results: list[Result] = []
    asked: dict[str, list[int]] = defaultdict(list)  # result, first row, second row, end to end
    missing: dict[str, None] = {}
    unknown: dict[str, None] = {}
    for row in read_pairs(pairs, encoding):
        wanted = names if row.relation is None else [find(row.relation) or row.relation]
        if relation is not None and wanted != names:
            continue
        a, b = first_row(row.first), second_row(row.second)
        missing |= {term: None for term, at in ((row.first, a), (row.second, b)) if at is None}
        for name in wanted:
            if find(name) is None:
                unknown[name] = None
            elif a is not None and b is not None:
                asked[name] += len(results), a, b
            results.append(_result(row.first, name, row.second, None, False))
    if not any(find(result["relation"]) for result in results):
        raise JoinerError(f"{shown(pairs)} has no pair of the relations {listed(names)}.")
    for name, flat in asked.items():
        rows = np.array(flat, np.int64).reshape(-1, 3)
        answers = _score(model, model.relation(name), rows[:, 1:])
        for place, score, known in zip(rows[:, 0].tolist(), *answers, strict=True):
            results[place].update(score=score, holds=score > 0, known=known)
    if top is not None:
        scored = [result for result in results if result["score"] is not None]
        results = sorted(scored, key=lambda result: -result["score"])[:top]
    return {"results": results, "missing": list(missing), "unknown_relations": list(unknown)}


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
    rows = {side: row for side in sides if (row := model.vectors[side].lookup(term)) is not None}
    if not rows:
        sources = " or ".join(dict.fromkeys(model.vectors[side].source for side in sides))
        raise JoinerError(f"{term!r} has no vector in {sources}, which the model was fitted on.")
    results, arguments = [], {}
    for name in model.names if relation is None else [relation]:
        fitted = model.relation(name)
        side = _likeliest_side(model, fitted, rows)
        others = model.vectors[1 - side]
        candidates = np.unique(fitted.known[:, 1 - side])
        if among == "similar":
            candidates = with_lookalikes(others.vectors, candidates)
        elif among == "all":
            candidates = np.arange(len(others.keys))
        if others is model.vectors[side] and (fitted.known[:, 0] != fitted.known[:, 1]).all():
            candidates = candidates[candidates != rows[side]]  # no example is its own partner
        pairs = np.column_stack([candidates, candidates])
        pairs[:, side] = rows[side]
        scores, known = _score(model, fitted, pairs)
        for place in np.argsort(np.negative(scores), kind="stable")[:top]:
            a, b = (table.keys[row] for table, row in zip(model.vectors, pairs[place], strict=True))
            result = _result(a, fitted.name, b, scores[place], known[place])
            results.append({**result, "partner": (b, a)[side]})
        arguments[fitted.name] = ARGUMENTS[side]
    return {"term": term, "argument": arguments, "results": results}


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
    table = model.vectors[side]
    mapping = (fitted.classifier.map_first, fitted.classifier.map_second)[side]
    blocks = np.array_split(table.vectors, len(table.keys) // _BLOCK_TERMS + 1)
    mapped = np.concatenate([mapping(block).astype(np.float32) for block in blocks])
    inputs = [*map(Path, (model.manifest.pairs, *model.manifest.sources))]
    written = write_vectors(table.keys, mapped, out, format, overwrite, inputs=inputs)
    return {"what": what, "relation": fitted.name, **written}


def _likeliest_side(model: JointSpaceModel, fitted: FittedRelation, rows: dict[int, int]) -> int:
    def evidence(side: int) -> tuple[bool, float]:
        examples, vectors = np.unique(fitted.known[:, side]), model.vectors[side].vectors
        if rows[side] in examples:
            return True, 0
        return False, likeness(vectors, examples, rows[side])

    return max(rows, key=evidence)


def _score(
    model: JointSpaceModel, fitted: FittedRelation, pairs: Counts
) -> tuple[list[float], list[bool]]:
    """Return each pair's score, and whether it was a positive example."""
    first, second = model.vectors
    scores: list[float] = []
    for start in range(0, len(pairs), _BLOCK_TERMS):
        block = pairs[start : start + _BLOCK_TERMS]
        (firsts, a), (seconds, b) = (np.unique(rows, return_inverse=True) for rows in block.T)
        tables = first.vectors[firsts], second.vectors[seconds]
        scores += fitted.classifier.score_pairs(*tables, np.column_stack([a, b])).tolist()
    cell = np.array([len(second.keys), 1])
    return scores, np.isin(pairs @ cell, fitted.known @ cell).tolist()


def _result(first: str, relation: str, second: str, score: float | None, known: bool) -> Result:
    return {
        "first": first,
        "relation": relation,
        "second": second,
        "score": score,
        "holds": None if score is None else score > 0,
        "known": known,
    }


_NEIGHBOURS = 5
_OUTLYING = 0.25  # about this share of unseen terms of the right kind is left out
_MOST_EXAMPLES = 500
_BLOCK_COSINES = 10_000


def likeness(vectors: Vectors, examples: Counts, row: int) -> float:
    """Return the mean cosine between a term and its nearest examples."""
    return float(_likeness(vectors, examples, np.array([row]))[0])


def with_lookalikes(vectors: Vectors, examples: Counts) -> Counts:
    """Add the terms that are as near to the examples as all but the outlying examples are."""
    if len(examples) < 2:
        return examples
    near = _likeness(vectors, examples, np.arange(len(vectors)))
    return np.union1d(examples, np.flatnonzero(near >= np.quantile(near[examples], _OUTLYING)))


def _likeness(vectors: Vectors, examples: Counts, rows: Counts) -> Vectors:
    examples = examples[:: len(examples) // _MOST_EXAMPLES + 1]
    centre = vectors[:: len(vectors) // _BLOCK_COSINES + 1].mean(axis=0)
    units = normalize(vectors[examples] - centre)
    count = max(1, min(_NEIGHBOURS, len(examples) - 1))
    parts = []
    for block in np.array_split(rows, len(rows) // _BLOCK_COSINES + 1):
        cosines = normalize(vectors[block] - centre) @ units.T
        cosines[block[:, None] == examples] = -1  # a term is no evidence for itself
        parts.append(np.partition(cosines, -count)[:, -count:].mean(axis=1))
    return np.concatenate(parts)
