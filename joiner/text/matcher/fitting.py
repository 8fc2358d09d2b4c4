"""Fit the matcher's model on examples that the vocabulary itself provides."""

import numpy as np

from joiner.base.arrays import Mask, Rows, Vectors, stacked, taken
from joiner.base.sparse import sparse_rows
from joiner.base.threads import thread_map
from joiner.base.words import Tokeniser
from joiner.learn.folds import fold_of
from joiner.learn.network import Scaling, fit_linear
from joiner.learn.network_fitting import Examples, fit_member, packed, some_of
from joiner.store.dataset import NO_ENTITY
from joiner.text.matcher.cosines import Cosines
from joiner.text.matcher.examples import Example
from joiner.text.matcher.index import Index
from joiner.text.matcher.model import FEATURES, Model
from joiner.text.matcher.shortlists import Shortlister, Shortlists
from joiner.text.matcher.word_pairs import NameDifferences
from joiner_kernels.matching.features import Feature

# An example must not meet the pairs of words or the whitening that its own entity taught, so those
# are learnt again without each of this many folds.
FOLDS = 4
PRIOR_PRECISION = 3.0
FEWEST_FOR_NETWORK = 400  # examples
HIDDEN = 32
SCALING_LISTS = 600


def shortlist_examples(
    index: Index, differences: NameDifferences, tokeniser: Tokeniser, vectors: Vectors,
    examples: list[Example], threads: int, cosines: Cosines | None = None,
) -> tuple[Shortlists, Rows, Mask]:  # fmt: skip
    """Return the examples' lists, the place of each one's answer, and which were rejected."""
    folds = fold_of(np.arange(len(index.vocabulary.counts)), count=FOLDS)

    def draw(fold: int) -> tuple[Shortlists, Rows, Mask]:
        own = [example for example in examples if folds[example.source] == fold]
        without = index.with_pairs(differences.word_pairs(folds != fold))
        hidden = sparse_rows([example.hidden for example in own])
        learnt = cosines.learnt_from(folds != fold) if cosines else None
        lists = Shortlister(without, tokeniser, vectors, learnt).draw([x.text for x in own], hidden)
        entities = np.where(lists.aliases >= 0, index.vocabulary.owners[lists.aliases], NO_ENTITY)
        # If the shortlist has missed the answer, the first row, for no entity, is right.
        places = (entities == np.array([x.answer for x in own], np.int64)[:, None]).argmax(axis=1)
        rejected = np.array([example.rejected for example in own], bool)
        # A text that is another entity's name as well is not wrongly matched to that one.
        answers, sameness = (np.arange(len(own)), places), lists.sameness
        is_outranked = lists.features[..., Feature.OUTRANKED][answers] > 0
        kept = rejected | (sameness[answers] == sameness.max(axis=1)) & ~is_outranked
        return taken(lists, kept), places[kept], rejected[kept]

    lists, places, rejected = zip(*thread_map(draw, range(FOLDS), threads), strict=True)
    return stacked(lists), np.concatenate(places), np.concatenate(rejected)


def answer_first(lists: Shortlists, places: Rows) -> tuple[Rows, Vectors, Vectors]:
    """Return each list's rows with its answer's first, their weights and their linear inputs."""
    rows = np.arange(lists.aliases.size).reshape(lists.aliases.shape)
    rows[np.arange(len(rows)), places], rows[:, 0] = rows[:, 0].copy(), rows[:, 0] + places
    inputs = Model.prior(lists).linear_inputs(lists)
    return rows, lists.weights.ravel()[rows], inputs.reshape(-1, inputs.shape[2])[rows]


def fit_model(lists: Shortlists, places: Rows, rejected: Mask, seed: int) -> Model:
    model, (count, width, columns) = Model.prior(lists), lists.features.shape
    rows, weights, inputs = answer_first(lists, places)
    precisions = np.full(len(model.linear_names), PRIOR_PRECISION)
    fitted = fit_linear(inputs[~rejected], weights[~rejected], model.linear_weights, precisions)
    model = model._replace(linear_weights=fitted)
    if count < FEWEST_FOR_NETWORK:
        return model
    sample = lists.features[:: count // SCALING_LISTS + 1]
    starts = width * np.arange(len(sample) + 1)
    scaling = Scaling.of(sample.reshape(-1, columns), FEATURES[:columns], starts)
    model = model._replace(scaling=scaling)
    offsets, tasks = inputs @ fitted.astype(np.float32), np.zeros(count, np.int32)
    examples = Examples(
        packed(model.network_inputs(lists)), rows, weights, tasks, offsets, rejected
    )
    examples = some_of(examples, ~rejected | (places > 0))
    return model._replace(network=fit_member(examples, 1, seed, HIDDEN))
