"""Learn from labelled sentences: the sentence model, the embeddings' classifier, and their mix.

The mix is the paper's: α · P(sentence model) + (1 − α) · P(embeddings). The sentence model is given
no vectors here, so that it shows what an extractor can do without the embeddings.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from joiner.base import progress
from joiner.base.arrays import Ids, Mask, Reals, Vectors, stacked
from joiner.base.errors import JoinerError
from joiner.formats.tables.sentences import read_sentences
from joiner.learn.folds import cross_fit, random_folds
from joiner.relations.extraction.contexts import plain_wording
from joiner.relations.extraction.embeddings import PairEmbeddings, embed_pairs, map_relations
from joiner.relations.extraction.features import HashedContexts
from joiner.relations.extraction.pairs import (
    Pair,
    PairSentences,
    label_pairs,
    number_entities,
    pairs_of,
    unordered_pairs,
)
from joiner.relations.extraction.pooling import label_probabilities
from joiner.relations.extraction.sentence_model import (
    MAX_LABELS,
    PairBags,
    SentenceModel,
    Targets,
    TrainingSet,
    fit_sentence_model,
    plausible,
)
from joiner.store.graph import are_among
from joiner.store.run import Run
from joiner_eval.relations import best_alpha

# The embeddings' classifier is cross-validated with this many folds, to choose α.
FOLDS = 3
# With this many pairs, a 50/50 split into training and test leaves two pairs for each fold.
MIN_PAIRS = 4 * FOLDS
# The number of training steps of the sentence model. A step takes one pair's bag of sentences, and
# trains every label on it, so fewer steps are needed than with distant supervision from a corpus.
STEPS = 60_000
# If this share of a label's sentences are negations, then negations state the label.
NEGATIVE_SHARE = 1 / 3
# Reversed and blanked examples lower each relation's probability, but not that of "any relation".
# Its true examples get this weight, so that NA does not win too often. It was chosen on NYT10.
RELATED_WEIGHT = 3


@dataclass(frozen=True)
class LabelledPairs:
    run: Run
    pairs: list[Pair]
    labels: list[str]  # NA first
    relations: dict[str, int]  # the graph's relation, for each label that has one
    text: PairSentences
    embeddings: PairEmbeddings
    truth: Mask  # a row for each pair, and a column for each label
    groups: Ids  # a pair and its reverse are one group, which no split may divide
    sentences: int
    unplaced: int  # sentences that lack one of their entities' names


def load_labelled(
    run: Run, paths: Iterable[Path], relation_map: Path | None = None, encoding: str = "utf-8"
) -> LabelledPairs:
    sentences = read_sentences(paths, encoding)
    pairs = pairs_of(sentences)
    if (count := len({sentence.relation for sentence in sentences})) > MAX_LABELS:
        raise JoinerError(
            f"The sentences have {count:,} relations, and the limit is {MAX_LABELS:,}.\n"
            "Check that the relation's column holds labels."
        )
    (labels, truth), groups = label_pairs(pairs), unordered_pairs(pairs)
    if (count := int(groups.max()) + 1) < MIN_PAIRS:
        raise JoinerError(
            f"Too few pairs of entities to train and test on: {count}. "
            f"Give sentences for {MIN_PAIRS} at least."
        )
    if (truth == truth[0]).all():
        raise JoinerError(
            f"Every pair has the label {labels[-1][:80]!r}, so there is nothing to learn.\n"
            "Add sentences with another relation, or with NA for none."
        )
    relations = map_relations(run, labels, relation_map, encoding)
    text = PairSentences.of(pairs, *number_entities(pairs))
    embeddings = embed_pairs(run, pairs, list(relations.values()))
    unplaced = sum(sentence.context is None for sentence in sentences)
    progress.note(f"Read {len(sentences):,} sentences about {len(pairs):,} pairs of entities.")
    if unplaced:
        progress.note(f"{unplaced:,} of them lack an entity's name, so their words are not used.")
    return LabelledPairs(
        run, pairs, labels, relations, text, embeddings, truth, groups, len(sentences), unplaced
    )


class MixedClassifier(NamedTuple):
    model: SentenceModel
    embedding_weights: Vectors
    alpha: float

    def probabilities(
        self, text: PairSentences, embeddings: PairEmbeddings
    ) -> tuple[Vectors, Vectors]:
        """Return the two sets of probabilities that α mixes, with a column for each label."""
        by_text = _text_probabilities(self.model, text, self.embedding_weights.shape[1])
        return by_text, embeddings.probabilities(embeddings.logits(self.embedding_weights), by_text)


def fit_mixed_classifier(
    data: LabelledPairs, training: Mask, random: np.random.Generator
) -> tuple[MixedClassifier, Targets, Reals]:
    """Fit on the `training` pairs.

    Also return the sentence model's targets, and its out-of-fold log-odds for each target.
    """
    text, embeddings = data.text.where(training), data.embeddings.where(training)
    truth = data.truth[training]
    examples = _training_set(text, truth)
    fitted = fit_sentence_model(examples, int(random.integers(2**32)), STEPS)

    # A classifier is too sure of the pairs that it was fitted on, so α is chosen out of fold.
    by_text = _text_probabilities(fitted.by_fold, text, truth.shape[1])
    _, logits = cross_fit(
        random_folds(data.groups[training], FOLDS, random),
        FOLDS,
        lambda kept, _: embeddings.where(kept).fit(truth[kept]),
        lambda weights, held_out: embeddings.where(held_out).logits(weights),
    )
    by_embeddings = embeddings.probabilities(logits, by_text)
    # The embeddings were trained on the pairs that the graph links, so those are left out too.
    new = ~embeddings.linked
    alpha = best_alpha(by_text[new], by_embeddings[new], truth[new])
    classifier = MixedClassifier(fitted.whole, embeddings.fit(truth), alpha)
    return classifier, examples.targets, fitted.held_out_log_odds


def _text_probabilities(model: SentenceModel, text: PairSentences, labels: int) -> Vectors:
    probabilities = label_probabilities(model, text)[:, :labels] + 1e-9
    return np.asarray(probabilities / probabilities.sum(axis=1, keepdims=True), np.float32)


def _training_set(text: PairSentences, truth: Mask) -> TrainingSet:
    """The model gets a label for each relation, and a last one that means "any relation".

    NA is the complement of that last label. This is more accurate than inferring NA from all the
    others, since rare relations then share their examples.
    """
    stated = np.column_stack([truth[:, 1:], ~truth[:, 0]])
    negative = text.denied_shares() @ stated >= NEGATIVE_SHARE * stated.sum(axis=0).clip(1)
    negative[-1], count = False, stated.shape[1]
    # Raw text does not say which entity is the head, so each pair is also read backwards.
    contexts = stacked([text.contexts, text.reversed_contexts])
    # `pooling.py` handles negation, so negated sentences are left out unless they state a label.
    # Otherwise "was not caused by" would teach the model to distrust the words "caused by".
    contexts = contexts.where(~contexts.denied | negative.any())
    bags = PairBags.of(contexts.ends)
    roles = np.zeros((0, 2, -(-count // 8)), np.uint8)  # Any pair may have any label.
    rows, labels = plausible(roles, bags.ends, count)
    # The label "any relation" is only predicted for pairs whose head and tail the input gives, so
    # it is not trained on the reversed copies.
    given = are_among(np.insert(bags.ends, 1, 0, axis=1), np.insert(text.ends, 1, 0, axis=1))
    kept = given[rows] | (labels < count - 1)
    rows, labels = rows[kept], labels[kept]
    pairs, their_labels = np.nonzero(stated)
    truths = are_among(
        np.insert(bags.ends[rows], 1, labels, axis=1),
        np.insert(text.ends[pairs], 1, their_labels, axis=1),
    )
    importance = np.where(truths & (labels == count - 1), RELATED_WEIGHT, 1).astype(np.float32)
    return TrainingSet(
        HashedContexts.of(plain_wording(text.prose.keys), contexts).with_names(
            text.entities.name_of
        ),
        bags,
        Targets(rows, labels, truths, importance),
        text.entities.vectors,
        roles,
        negative,
        with_names=True,
        blanked_labels=count - 1,
    )
