"""Nearest neighbours and analogies, by cosine."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from joiner.queries.answers import Answer
from joiner.queries.contents import Contents
from joiner.queries.search import Leaders, Mask, Rows, candidate_blocks, query_blocks
from joiner.store.lookup import Term
from joiner.store.run import WORDS
from joiner_eval.cosine import unit
from joiner_eval.metrics import similarities

_SIGNS = {1: [1], 3: [-1, 1, 1]}


class Search(NamedTuple):
    terms: tuple[Term, ...]  # one, or the A, B and C of an analogy
    tables: tuple[str, ...]  # where the answers may be


def find_neighbours(contents: Contents, searches: Sequence[Search], top: int) -> list[list[Answer]]:
    """The searches all have the same number of terms."""
    numbers = defaultdict(list)
    for number, search in enumerate(searches):
        for table in search.tables:
            numbers[table].append(number)
    found: list[list[tuple[float, str, int]]] = [[] for _ in searches]
    for table, some in numbers.items():
        leaders = _search(contents, table, [searches[number].terms for number in some], top)
        for place, number in enumerate(some):
            found[number] += [(score, table, row) for row, score in leaders.of(place)]
    ranked = (sorted(each, key=lambda item: -item[0])[:top] for each in found)
    return [[contents.answer(table, row, score) for score, table, row in each] for each in ranked]


def _search(contents: Contents, table: str, asked: list[tuple[Term, ...]], top: int) -> Leaders:
    columns = list(zip(*asked, strict=True))
    vectors = np.stack([unit(contents.vectors_of(column)) for column in columns], axis=-1)
    queries = unit(vectors @ np.array(_SIGNS[len(columns)], np.float32))
    own = np.array([[row if kind == table else -1 for kind, row in terms] for terms in asked])
    # Across the tables, B − A + C is mostly nearest to the partner of B or C, which is no answer.
    partners = np.full((len(asked), 0), -1)
    if len(columns) > 1 and contents.is_joint:
        entities = np.column_stack([contents.entities_of(column) for column in columns])
        partners = np.where((own < 0) & (entities >= 0), entities, -2)

    def hides(rows: Rows, candidates: Rows) -> Mask:
        hidden = (own[rows] == candidates[:, None]).any(axis=1)
        if partners.size:
            entities = contents.anchored[candidates] if table == WORDS else candidates
            hidden |= (partners[rows] == entities[:, None]).any(axis=1)
        return np.asarray(hidden)

    candidates = contents.vectors(table)
    leaders = Leaders(len(asked), min(top, len(candidates)), hides)
    for block in candidate_blocks(len(candidates)):
        for rows in query_blocks(len(asked)):
            scores = similarities("cosine", queries[rows], candidates[block])
            leaders.offer(rows.start, block.start, scores)
    return leaders
