"""Distant supervision: a pair that a training triple joins is an example of its relation."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from joiner.base.arrays import Counts, Ids, Keys, Mask, find, scrambled
from joiner.base.errors import JoinerError
from joiner.relations.extraction.contexts import both_ways, contexts_of, neighbouring
from joiner.relations.extraction.entity_types import EntityTypes
from joiner.relations.extraction.features import HashedContexts
from joiner.relations.extraction.inventory import InventoryLinker
from joiner.relations.extraction.sentence_model import (
    MAX_LABELS,
    PairBags,
    Targets,
    TrainingSet,
    plausible,
    with_bias,
)
from joiner.store.dataset import RelationText
from joiner.store.graph import are_among, couple_keys
from joiner.text.reading import Batch, in_order

# To bound memory, pairs are sampled once related ones, or the others, have this many contexts.
MAX_CONTEXTS = 600_000
# A relation with fewer pairs in the corpus cannot be learnt.
MIN_PAIRS = 3
# A real name often shares a sentence with its entity's neighbours in the graph. A name that might
# be an ordinary word, such as "heat", is dropped if its rate is below this share of the usual one.
ORDINARY = 0.3
# That rate is smoothed by adding this many mentions at the usual rate.
USUAL_MENTIONS = 3


class LabelledCorpus(NamedTuple):
    examples: TrainingSet
    relations: Ids  # the graph's relation for each label
    types: EntityTypes


def label_corpus(
    linker: InventoryLinker, read: Callable[[], Iterable[Batch]], relation_texts: list[RelationText]
) -> LabelledCorpus:
    """Also teach `linker` which of its names are ordinary words."""
    run = linker.inventory.run
    linker.ordinary, together = _survey(linker, read())
    train = run.triples("train")
    stated = train[find(together, couple_keys(train[:, 0], train[:, 2])) >= 0]
    relations = _learnable(stated, run.sizes.relations)
    types = EntityTypes(train, run.sizes.entities, run.sizes.relations, relations)
    roles, samples = types.roles(), (_Sample(), _Sample())  # unrelated pairs, and related ones

    def are_related(ends: Ids) -> Mask:
        return find(linker.joined, couple_keys(ends[:, 0], ends[:, 1])) >= 0

    def gather(batch: Batch) -> list[HashedContexts]:
        prose, mentions, _ = linker.link(batch.texts())
        contexts = contexts_of(prose, mentions, both_ways(neighbouring(prose, mentions)))
        contexts = contexts.where(np.unique(plausible(roles, contexts.ends, len(relations))[0]))
        related, ends = are_related(contexts.ends), contexts.ends
        return [
            HashedContexts.of(
                prose.keys, contexts.where((related == kind) & ~contexts.denied & own.holds(ends))
            )
            for kind, own in enumerate(samples)
        ]

    for parts in in_order(gather, read()):
        for sample, part in zip(samples, parts, strict=True):
            sample.add(part)
    hashed = HashedContexts.joined([sample.emptied() for sample in samples])
    if not len(hashed.hashes):
        raise JoinerError("Every sentence that has two entities denies what it says of them.")
    bags = PairBags.of(hashed.contexts.ends)
    rows, labels = plausible(roles, bags.ends, len(relations))
    facts = np.column_stack([bags.ends[rows, 0], labels, bags.ends[rows, 1]])
    confidence = types.negative_confidence(facts)
    facts[:, 1] = relations[labels]
    # Unrelated pairs were sampled more thinly, so each of them stands for several.
    thinning = 2.0 ** (samples[0].halvings - samples[1].halvings)
    importance = confidence * np.where(are_related(facts[:, ::2]), 1, thinning)
    targets = Targets(rows, labels, are_among(facts, stated), importance.astype(np.float32))
    examples = TrainingSet(
        hashed,
        bags,
        targets,
        with_bias(linker.inventory.vectors),
        roles,
        negative=np.zeros(len(relations), bool),
        with_names=False,
        uses_vector=types.answer_sides,
        blanked_labels=len(relations),
    )
    return LabelledCorpus(examples, relations, types)


def _survey(linker: InventoryLinker, batches: Iterable[Batch]) -> tuple[Keys, Keys]:
    """Return the names that are ordinary words, and the graph's pairs that share a sentence."""
    keys = linker.senses.names.keys
    names, met = np.sort(np.concatenate([[0], keys, ~keys])), np.zeros(len(linker.joined), bool)
    mentioned, fitting = np.zeros((2, len(names)))

    def survey(batch: Batch) -> tuple[Counts, Counts, Counts]:
        prose, mentions, word_keys = linker.link(batch.texts())
        pairs, numbers = neighbouring(prose, mentions), names.searchsorted(word_keys)
        places = find(linker.joined, couple_keys(*mentions.entities[pairs]))
        return numbers, numbers[np.unique(pairs[:, places >= 0])], places[places >= 0]

    for every, beside_neighbour, places in in_order(survey, batches):
        np.add.at(mentioned, every, 1)
        np.add.at(fitting, beside_neighbour, 1)
        met[places] = True
    usual = fitting[names == 0].sum() / max(mentioned[names == 0].sum(), 1)
    fits = (fitting + USUAL_MENTIONS * usual) / (mentioned + USUAL_MENTIONS)
    return names[(fits < ORDINARY * usual) & (names != 0)], linker.joined[met]


def _learnable(stated: Ids, relations: int) -> Ids:
    counts = np.bincount(stated[:, 1], minlength=relations)
    commonest = np.argsort(-counts, kind="stable")[:MAX_LABELS].astype(np.int32)
    if counts.max() < MIN_PAIRS:
        raise JoinerError(
            f"Only {len(stated):,} training triples have both their entities in one sentence, and "
            f"a relation needs {MIN_PAIRS}.\nCheck that the entities' names are spelt as in the "
            "text, or give labelled sentences with --sentences."
        )
    return commonest[counts[commonest] >= MIN_PAIRS]


class _Sample:
    """The contexts of a random share of the pairs. The share halves when there are too many."""

    def __init__(self) -> None:
        self._parts: list[HashedContexts] = []
        self.halvings = 0

    def holds(self, ends: Ids) -> Mask:
        draws = scrambled(couple_keys(ends[:, 0], ends[:, 1]))
        return np.asarray(draws >> 32 < 1 << (32 - self.halvings))

    def add(self, hashed: HashedContexts) -> None:
        # Another thread may have drawn it before the last halving.
        self._parts.append(hashed.where(np.flatnonzero(self.holds(hashed.contexts.ends))))
        if sum(len(part.starts) for part in self._parts) > MAX_CONTEXTS:
            every = self.emptied()
            rows = np.sort(PairBags.of(every.contexts.ends).members)
            while len(rows) > 0.8 * MAX_CONTEXTS:
                self.halvings += 1
                rows = rows[self.holds(every.contexts.ends[rows])]
            self._parts = [every.where(rows)]

    def emptied(self) -> HashedContexts:
        parts, self._parts = self._parts, []
        return HashedContexts.joined(parts)
