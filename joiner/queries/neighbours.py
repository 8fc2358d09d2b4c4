"""Nearest neighbours and analogies, by cosine."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from joiner.queries.answers import Answer
from joiner.queries.restriction import Restriction
from joiner.queries.terms import Term, answer_for, entities_of, flagged, vectors_of
from joiner.store.dataset import ENTITIES, WORDS, Table
from joiner.store.run import Run
from joiner_eval.distances import unit
from joiner_eval.search import Mask, Rows, TopK, nearest


class Search(NamedTuple):
    terms: tuple[Term, ...]
    tables: tuple[Table, ...]  # where the answers may be


def find_neighbours(
    run: Run, searches: Sequence[Search], top: int, signs: Sequence[int], among: Restriction
) -> list[list[Answer]]:
    """Each search has a term for each of the signs, with which their directions are summed."""
    numbers = defaultdict(list)
    for number, search in enumerate(searches):
        for table in search.tables:
            numbers[table, table == ENTITIES and search.terms[0].text is not None].append(number)
    found: list[list[tuple[float, Table, int]]] = [[] for _ in searches]
    for (table, by_text), some in numbers.items():
        asked = [searches[number].terms for number in some]
        if by_text:
            from joiner.queries.retrieval import retrieve  # Most queries have no text.

            best_so_far = retrieve(run, [text for (text,) in asked], top, among.mask(table))
        else:
            best_so_far = _search(run, table, asked, top, signs, among.mask(table))
        for place, number in enumerate(some):
            found[number] += [(score, table, row) for row, score in best_so_far.of(place)]
    ranked = (sorted(each, key=lambda item: -item[0])[:top] for each in found)
    return [
        flagged([answer_for(run, table, row, score) for score, table, row in each], search.terms)
        for each, search in zip(ranked, searches, strict=True)
    ]


def _search(
    run: Run,
    table: Table,
    asked: list[tuple[Term, ...]],
    top: int,
    signs: Sequence[int],
    allowed: Mask | None,
) -> TopK:
    columns = list(zip(*asked, strict=True))
    vectors = np.stack([unit(vectors_of(run, column)) for column in columns], axis=-1)
    queries = unit(vectors @ np.array(signs, np.float32))
    own = np.array([[term.row if term.table == table else -1 for term in terms] for terms in asked])
    # Across the tables, B − A + C is mostly nearest to the partner of B or C, which is no answer.
    partners = np.full((len(asked), 0), -1)
    if len(columns) > 1 and run.is_joint:
        entities = np.column_stack([entities_of(run, column) for column in columns])
        partners = np.where((own < 0) & (entities >= 0), entities, -2)

    def hides(rows: Rows, candidates: Rows) -> Mask:
        hidden = (own[rows] == candidates[:, None]).any(axis=1)
        if partners.size:
            entities = run.anchored[candidates] if table == WORDS else candidates
            hidden |= (partners[rows] == entities[:, None]).any(axis=1)
        return np.asarray(hidden)

    if allowed is None:
        return nearest(queries, run.vectors(table), top, hides)
    kept = np.flatnonzero(allowed)
    best = nearest(queries, run.vectors(table)[kept], top, lambda rows, c: hides(rows, kept[c]))
    best.candidates = np.where(best.candidates >= 0, kept[best.candidates], -1)
    return best
