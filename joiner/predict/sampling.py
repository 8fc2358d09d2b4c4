"""Turn examples into lists to fit on: one right answer, and a weighted sample of negatives."""

from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from joiner.base import progress
from joiner.base.arrays import Ids, Mask, Rows, Vectors, find, pair_keys, spans, stacked
from joiner.base.sparse import rows_of, sparse_rows
from joiner.base.threads import Result
from joiner.learn.network import Scaling
from joiner.learn.network_fitting import Examples, packed
from joiner.predict.examples import Example, as_queries
from joiner.predict.ranker import LINEAR_COLUMNS
from joiner.predict.shortlists import Shortlister, Shortlists
from joiner_kernels.predict.features import COLUMNS, NAMES, Feature

WIDTH = 32  # rows of a list: its answer, and its negatives
# Negatives are drawn in proportion to this power of their probability. Below 1, it also draws
# some that the pilot model is wrong to dismiss.
TEMPERING = 0.7

# Scores candidates, given their raw features, the network's inputs and the directed relation.
Pilot = Callable[[Vectors, Vectors, int], Vectors]


class Sample(NamedTuple):
    """A list for each held-out answer, even one that its shortlist missed."""

    lists: Examples
    linear_inputs: Vectors  # for each list and row: the features of the linear model
    found: Mask  # for each list: whether the shortlist has its answer, as the first row
    examples: Rows  # the example that each list comes from
    is_new: Mask  # its query entity has no triples
    answer_counts: Vectors  # of its query
    vector_ranks: Vectors  # of its answer on the shortlist, or infinity


class _Thinned(NamedTuple):
    """A row for each answer, as in `Sample`."""

    rows: Rows
    weights: Vectors
    examples: Rows
    vector_ranks: Vectors


def _map_shortlists(
    shortlisters: Sequence[Shortlister],
    examples: list[Example],
    use: Callable[[Shortlists], Result],
    threads: int,
) -> Iterator[Result]:
    """Each example goes to its own fold's shortlister. A batch's rows are among the `examples`."""
    folds = np.array([example.fold for example in examples])

    def of_fold(fold: int) -> Iterator[Result]:
        shortlister, numbers = shortlisters[fold], np.flatnonzero(folds == fold)
        queries = as_queries([examples[number] for number in numbers], shortlister.entities)
        return shortlister.map(queries, lambda x: use(x._replace(rows=numbers[x.rows])), threads)

    return chain.from_iterable(map(of_fold, np.unique(folds).tolist()))


def fit_scaling(
    shortlisters: Sequence[Shortlister], examples: list[Example], threads: int
) -> Scaling:
    parts = list(_map_shortlists(shortlisters, examples, lambda lists: lists, threads))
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
    # An example's stored rows are its negatives, and then its answers.
    firsts = np.cumsum([0, *(len(example.answers) + WIDTH - 1 for example in examples)])
    inputs = np.zeros((firsts[-1], len(scaling.centres)), np.int16)
    linear_inputs = np.zeros((len(inputs), len(LINEAR_COLUMNS)), np.float32)
    is_new, counts = np.zeros(len(examples), bool), np.zeros(len(examples), np.float32)

    def thin(lists: Shortlists) -> _Thinned:
        own = [examples[row] for row in lists.rows.tolist()]
        _forget_own_triples(shortlisters[0], lists, own)
        is_new[lists.rows], counts[lists.rows] = lists.answer_counts()
        scaled = scaling.inputs(lists.features, COLUMNS, lists.starts)
        scores = pilot(lists.features, scaled, lists.directed)
        places, answers = _find_in(lists, [example.answers for example in own])
        right = np.append(answers, _find_in(lists, [example.others for example in own])[1])
        scores[right[right >= 0]] = -np.inf
        scores = lists.padded(scores, -np.inf)
        columns, weights = priority_sample(scores, np.random.default_rng(lists.rows))

        negatives = firsts[lists.rows, None] + np.arange(WIDTH - 1)
        positives = spans(firsts[lists.rows] + WIDTH - 1, np.bincount(places))
        stored = np.append(negatives[weights > 0], positives[answers >= 0])
        kept = np.append((lists.starts[:-1, None] + columns)[weights > 0], answers[answers >= 0])
        inputs[stored] = packed(scaled[kept])
        linear_inputs[stored] = lists.features[kept[:, None], LINEAR_COLUMNS]

        gaps = np.append(lists.features[:, Feature.VECTOR_GAP], np.float32(np.inf))
        wrong_gaps = np.where(scores > -np.inf, lists.padded(gaps[:-1], np.inf), np.inf)
        ranks = 1 + (wrong_gaps[places] < gaps[answers, None]).sum(axis=1, dtype=np.float32)
        return _Thinned(
            np.column_stack([positives, negatives[places]]),
            np.column_stack([answers >= 0, weights[places]]),
            lists.rows[places],
            np.where(answers >= 0, ranks, np.inf),
        )

    parts, done, total = [], 0, sum(len(example.answers) for example in examples)
    for part in _map_shortlists(shortlisters, examples, thin, threads):
        parts.append(part)
        progress.advance(stage, done := done + len(part.rows), total)
    rows, weights, sources, ranks = stacked(parts)
    rejected = np.array([example.rejected for example in examples])[sources]
    directed = np.array([example.directed for example in examples], np.int32)[sources]
    lists = Examples(inputs, rows, weights, directed, np.zeros_like(weights), rejected)
    by_query = is_new[sources], counts[sources]
    return Sample(lists, linear_inputs[rows], weights[:, 0] > 0, sources, *by_query, ranks)


def _find_in(lists: Shortlists, wanted: list[Ids]) -> tuple[Rows, Rows]:
    """Given some entities for each query, return each one's query, and its row there or -1."""
    asked = sparse_rows(wanted)
    keys = pair_keys(np.repeat(np.arange(len(wanted)), lists.sizes), lists.candidates)
    order, places = np.argsort(keys), rows_of(asked)
    return places, np.append(order, -1)[find(keys[order], pair_keys(places, asked.columns))]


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
    """Draw from each row, with weights that estimate its sums (Duffield, Lund and Thorup, 2007).

    A score of -inf is never drawn. Where there are too few others, the last weights are 0.
    """
    scores = np.pad(scores, [(0, 0), (0, max(WIDTH - scores.shape[1], 0))], constant_values=-np.inf)
    gaps = scores - scores.max(axis=1, keepdims=True, initial=-1e30)
    sizes = np.exp(TEMPERING * gaps.clip(-40))
    priorities = sizes / (1 - random.random(sizes.shape)) * (scores > -np.inf)
    order = np.argsort(-priorities, axis=1)[:, :WIDTH]
    sizes, priorities = (np.take_along_axis(x, order, 1) for x in (sizes, priorities))
    weights = np.maximum(priorities[:, -1:] / sizes, 1) * (priorities > 0)
    return order[:, :-1], weights[:, :-1].astype(np.float32)
