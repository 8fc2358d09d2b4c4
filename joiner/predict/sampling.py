"""Turn examples into lists to fit on: one right answer, and a weighted sample of negatives."""

from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from joiner.base import progress
from joiner.base.arrays import Counts, Mask, Rows, Vectors
from joiner.base.threads import Result
from joiner.learn.network import Lists, Scaling
from joiner.predict.examples import Example, as_queries
from joiner.predict.ranker import LINEAR_COLUMNS
from joiner.predict.shortlists import Shortlister, Shortlists
from joiner.predict.vectors import Batch
from joiner_kernels.predict.features import COLUMNS, NAMES, Feature

WIDTH = 32  # rows of a list: its answer, and its negatives
# Negatives are drawn in proportion to this power of their probability. Below 1, it also draws
# some that the pilot model is wrong to dismiss.
TEMPERING = 0.7

# Scores candidates, given their raw features, the network's inputs and the directed relation.
Pilot = Callable[[Vectors, Vectors, int], Vectors]


class Sample(NamedTuple):
    """A list for each held-out answer, even one that its shortlist missed."""

    lists: Lists
    linear_inputs: Vectors  # for each list and row: the features of the linear model
    found: Mask  # for each list: whether the shortlist has its answer, as the first row
    examples: Rows  # the example that each list comes from
    is_new: Mask  # its query entity has no triples
    answer_counts: Vectors  # of its query
    vector_ranks: Counts  # of its answer among all entities


def _map_shortlists(
    shortlisters: Sequence[Shortlister],
    examples: list[Example],
    use: Callable[[Shortlists, Batch], Result],
    threads: int,
) -> Iterator[Result]:
    """Each example goes to its own fold's shortlister. A batch's rows are among the `examples`."""
    folds = np.array([example.fold for example in examples])

    def of_fold(fold: int) -> Iterator[Result]:
        shortlister, numbers = shortlisters[fold], np.flatnonzero(folds == fold)
        queries = as_queries([examples[number] for number in numbers], shortlister.entities)
        return shortlister.stage.map(
            queries,
            lambda x: use(shortlister.draw(queries, x), x._replace(rows=numbers[x.rows])),
            threads,
        )

    return chain.from_iterable(map(of_fold, np.unique(folds).tolist()))


def fit_scaling(
    shortlisters: Sequence[Shortlister], examples: list[Example], threads: int
) -> Scaling:
    parts = list(_map_shortlists(shortlisters, examples, lambda lists, _: lists, threads))
    starts = np.append(0, np.cumsum(np.concatenate([part.sizes for part in parts])))
    return Scaling.of(np.concatenate([part.features for part in parts]), NAMES, starts)


def draw_sample(
    shortlisters: Sequence[Shortlister],
    examples: list[Example],
    scaling: Scaling,
    pilot: Pilot,
    threads: int,
    stage: str,
) -> Sample:
    """Keep the negatives that the pilot finds likely, weighted to stand for the whole shortlist."""
    firsts = np.cumsum([0, *(len(example.answers) + WIDTH for example in examples)])
    inputs = np.zeros((firsts[-1], len(scaling.centres)), np.float16)
    linear_inputs = np.zeros((len(inputs), len(LINEAR_COLUMNS)), np.float32)
    is_new, counts = np.zeros(len(examples), bool), np.zeros(len(examples), np.float32)

    def thin(lists: Shortlists, batch: Batch) -> list[tuple[Rows, Vectors, bool, int, int]]:
        _forget_own_triples(shortlisters[0], lists, [examples[row] for row in batch.rows])
        is_new[batch.rows], counts[batch.rows] = lists.answer_counts()
        scaled = scaling.inputs(lists.features, COLUMNS, lists.starts)
        scores = pilot(lists.features, scaled, batch.directed)
        random, found = (
            np.random.default_rng(batch.rows),
            list[tuple[Rows, Vectors, bool, int, int]](),
        )
        for place in np.flatnonzero(lists.sizes).tolist():
            query, (start, stop) = int(batch.rows[place]), lists.starts[place : place + 2]
            example, candidates = examples[query], lists.candidates[start:stop, None]
            right = np.append(example.answers, example.others)
            wrong = start + np.flatnonzero(~(candidates == right).any(axis=1))
            negatives, weights = priority_sample(scores[wrong], random)
            hits = candidates == example.answers
            kept = np.concatenate([wrong[negatives], start + hits.argmax(axis=0)])
            stored = firsts[query] + np.arange(len(kept))
            inputs[stored] = scaled[kept]
            linear_inputs[stored] = lists.features[kept[:, None], LINEAR_COLUMNS]
            for number, answer in enumerate(example.answers):
                beating = batch.scores[place] > batch.scores[place, answer]
                rank = 1 + int(np.count_nonzero(beating) - np.count_nonzero(beating[right]))
                rows = np.full(WIDTH, stored[len(negatives) + number])
                rows[1 : 1 + len(negatives)] = stored[: len(negatives)]
                listed = bool(hits[:, number].any())
                found.append((rows, np.append(np.float32(listed), weights), listed, query, rank))
        return found

    every, total = [], sum(len(example.answers) for example in examples)
    for some in _map_shortlists(shortlisters, examples, thin, threads):
        every += some
        progress.advance(stage, len(every), total)
    rows = np.array([each[0] for each in every], np.int64).reshape(-1, WIDTH)
    weights = np.array([each[1] for each in every], np.float32).reshape(-1, WIDTH)
    found, sources, ranks = np.array([each[2:] for each in every], np.int64).reshape(-1, 3).T
    rejected = np.array([example.rejected for example in examples])[sources]
    directed = np.array([example.directed for example in examples], np.int32)[sources]
    lists = Lists(inputs, rows, weights, directed, np.zeros_like(weights), rejected)
    by_query = is_new[sources], counts[sources]
    return Sample(lists, linear_inputs[rows], found > 0, sources, *by_query, ranks)


def _forget_own_triples(
    shortlister: Shortlister, lists: Shortlists, examples: list[Example]
) -> None:
    """An inductive query's hidden triples must not count towards its answers' popularity."""
    for place, example in enumerate(examples):
        if example.inductive:
            cells = slice(*lists.starts[place : place + 2])
            own = np.isin(lists.candidates[cells], shortlister.evidence.answers(*example[:2]))
            lists.features[cells, [Feature.TIMES_AN_ANSWER, Feature.DEGREE]] -= own[:, None]


def priority_sample(scores: Vectors, random: np.random.Generator) -> tuple[Rows, Vectors]:
    """Draw rows with weights that estimate sums over all rows (Duffield, Lund and Thorup, 2007).

    The weights are padded with zeros to the number of negatives in a list.
    """
    sizes = np.exp(TEMPERING * (scores - scores.max(initial=-np.inf)).clip(-40))
    priorities = np.append(sizes / (1 - random.random(len(sizes))), 0)
    *kept, cut = np.argsort(-priorities, kind="stable")[:WIDTH]
    weights = np.zeros(WIDTH - 1, np.float32)
    weights[: len(kept)] = np.maximum(priorities[cut] / sizes[kept], 1)
    return np.array(kept, np.int64), weights
