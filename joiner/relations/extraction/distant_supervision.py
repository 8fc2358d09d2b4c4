"""Distant supervision: a pair that a training triple joins is an example of its relation."""

import re
from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from joiner.base import progress
from joiner.base.arrays import Counts, Ids, Keys, Mask, Reals, Rows, find, scrambled
from joiner.base.errors import JoinerError
from joiner.learn.folds import fold_of
from joiner.relations.extraction.contexts import (
    generalised,
    neighbouring,
)
from joiner.relations.extraction.entity_types import EntityTypes
from joiner.relations.extraction.features import HashedContexts
from joiner.relations.extraction.inventory import InventoryLinker
from joiner.relations.extraction.kinds import roles_of
from joiner.relations.extraction.passages import read_passage
from joiner.relations.extraction.seed_examples import seed_examples
from joiner.relations.extraction.seeds import keywords_of, names_of
from joiner.relations.extraction.sentence_model import (
    MAX_LABELS,
    Bits,
    PairBags,
    Targets,
    TrainingSet,
    fits_roles,
    plausible,
)
from joiner.relations.extraction.statements import keyword_keys
from joiner.store.dataset import ENTITIES, RELATIONS, RelationText
from joiner.store.graph import are_among, couple_keys
from joiner.store.run import Run
from joiner.text.reading import Batch, in_order

# To bound memory, pairs are sampled once related ones, or the others, have this many contexts.
MAX_CONTEXTS = 400_000
# A relation with fewer pairs in the corpus can be learnt only from its names.
MIN_PAIRS = 3
# A real name often shares a sentence with its entity's neighbours in the graph. A name that might
# be an ordinary word, such as "heat", is dropped if its rate is below this share of the usual one.
ORDINARY = 0.3
# That rate is smoothed by adding this many mentions at the usual rate.
USUAL_MENTIONS = 3
# One entity in this many has its roles hidden in training. The model then learns to tell kinds by
# names and contexts too, as it must for an entity that has no triples.
HIDING = 2
MISFITS = 30  # About so many of the labels that such an entity does not really fit are learnt from.
BLOCK = 50_000  # pairs whose labels are listed at once
LEAST_CONFIDENCE = 0.1  # that a fact which the graph lacks is not stated
DATED_SHARE = 0.3  # A new date may be the end of a relation if this share of those ends are dates.
_DATE = re.compile(r"(\w+,? ){0,2}\d{4}|\d{4}-\d\d(-\d\d.*)?")


class LabelledCorpus(NamedTuple):
    examples: TrainingSet
    relations: Ids  # the graph's relation for each label


def label_corpus(
    linker: InventoryLinker, read: Callable[[], Iterable[Batch]], relation_texts: list[RelationText]
) -> LabelledCorpus:
    """Also teach `linker` which of its names are ordinary words."""
    run = linker.inventory.run
    linker.ordinary, together = _survey(linker, read())
    train = run.triples("train")
    stated = train[find(together, couple_keys(train[:, 0], train[:, 2])) >= 0]
    names = [*map(names_of, run.keys(RELATIONS), relation_texts)]
    relations = _learnable(train, stated, np.array([*map(bool, names)]))
    types = EntityTypes(train, run.sizes.entities, run.sizes.relations, relations)
    roles, samples = types.roles(), (_Sample(), _Sample())  # unrelated pairs, and related ones
    kinds = roles_of(train, len(linker.inventory))
    has_triples = np.append(run.graph.degrees > 0, False)
    is_hidden = fold_of(np.arange(len(roles)), count=HIDING) == 0
    seen_roles, seen_kinds = np.where(is_hidden[:, None, None], np.uint8(255), roles), kinds.copy()
    seen_kinds[np.flatnonzero(is_hidden)] = 0

    def are_related(ends: Ids) -> Mask:
        return find(linker.joined, couple_keys(ends[:, 0], ends[:, 1])) >= 0

    def gather(batch: Batch) -> list[HashedContexts]:
        prose, mentions, contexts, *_ = read_passage(linker, batch, implicit=True)
        # The graph cannot say what is false of an entity that has no triples.
        contexts = contexts.where(np.logical_and(*has_triples.take(contexts.ends.T, mode="clip")))
        contexts = contexts.where(
            np.unique(plausible(seen_roles, contexts.ends, len(relations))[0])
        )
        wording, contexts = generalised(prose, mentions, contexts, seen_kinds)
        related, ends = are_related(contexts.ends), contexts.ends
        return [
            HashedContexts.of(
                wording, contexts.where((related == kind) & ~contexts.denied & own.holds(ends))
            )
            for kind, own in enumerate(samples)
        ]

    for parts in in_order(gather, read()):
        for sample, part in zip(samples, parts, strict=True):
            sample.add(part)
    hashed = HashedContexts.joined([sample.emptied() for sample in samples])
    bags = PairBags.of(hashed.contexts.ends)
    rows, labels, weights = _labels_to_learn(roles, seen_roles, bags.ends, len(relations))
    facts = np.column_stack([bags.ends[rows, 0], labels, bags.ends[rows, 1]])
    confidence = types.negative_confidence(facts).clip(LEAST_CONFIDENCE)
    facts[:, 1] = relations[labels]
    # Unrelated pairs were sampled more thinly, so each of them stands for several.
    thinning = 2.0 ** (samples[0].halvings - samples[1].halvings)
    stands_for = np.where(are_related(facts[:, ::2]), 1, thinning)
    importance = weights * confidence * stands_for
    targets = Targets(rows, labels, are_among(facts, train), importance.astype(np.float32))
    fitting = fits_roles(roles, bags.ends[rows], labels) * stands_for
    held, every = (
        np.bincount(labels, x, len(relations)) for x in (fitting * targets.truths, fitting)
    )
    examples = TrainingSet(
        hashed,
        bags,
        targets,
        np.ones((1, 1), np.float32),
        _with_date_roles(roles, run, relations),
        negative=np.zeros(len(relations), bool),
        with_names=False,
        blanked_labels=len(relations),
        kinds=kinds,
        keywords=keyword_keys([keywords_of(names[x]) for x in relations.tolist()]),
        densities=held / (every + 1),
        corpus_bags=len(bags.ends),
    )
    texts = [(names[x], relation_texts[x][1]) for x in relations.tolist()]
    seeded = examples.with_examples(*seed_examples(run, relations, texts, roles, kinds))
    return LabelledCorpus(seeded, relations)


def _with_date_roles(roles: Bits, run: Run, relations: Ids) -> Bits:
    """Add a row for new dates, with the ends of labels at which the graph often has a date.

    A date that the graph names, but has no triple of, gets that row too.
    """
    names = (run.name(ENTITIES, entity) for entity in range(run.sizes.entities))
    is_date, train = np.array([bool(_DATE.fullmatch(name)) for name in names]), run.triples("train")
    counts = np.bincount(train[:, 1])[relations]
    dated = [np.bincount(train[:, 1], is_date[train[:, end]])[relations] for end in (0, 2)]
    of_dates = np.packbits(np.array(dated) >= DATED_SHARE * counts, axis=1)
    is_unused = np.append(is_date & (run.graph.degrees == 0), True)
    return np.where(is_unused[:, None, None], of_dates, np.pad(roles, [(0, 1), (0, 0), (0, 0)]))


def _labels_to_learn(
    roles: Bits, seen_roles: Bits, ends: Ids, count: int
) -> tuple[Rows, Ids, Reals]:
    """Return rows of a pair, a label and a weight.

    The labels that fit a pair only because its roles are hidden are many, so they are sampled.
    """
    parts = []
    for first in range(0, max(len(ends), 1), BLOCK):
        some = ends[first : first + BLOCK]
        rows, labels = plausible(seen_roles, some, count)
        fits = fits_roles(roles, some[rows], labels)
        step = count // MISFITS + 1
        kept = fits | ((first + rows + labels) % step == 0)
        parts.append((first + rows[kept], labels[kept], np.where(fits[kept], 1.0, step)))
    rows, labels, weights = map(np.concatenate, zip(*parts, strict=True))
    return rows, labels, weights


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


def _learnable(train: Ids, stated: Ids, is_named: Mask) -> Ids:
    """Return the relations that have examples in the text, or a name to make some from."""
    counts, sizes = (np.bincount(x[:, 1], minlength=len(is_named)) for x in (stated, train))
    order = np.lexsort((-sizes, -counts)).astype(np.int32)
    learnable = order[((counts >= MIN_PAIRS) | (is_named & (sizes > 0)))[order]]
    if not len(learnable):
        raise JoinerError(
            f"Only {len(stated):,} training triples have both their entities in one sentence, and "
            f"a relation with no name needs {MIN_PAIRS}.\nName the relations with --names, check "
            "that the entities' names are spelt as in the text, or give --sentences."
        )
    if few := np.count_nonzero(counts[learnable] < MIN_PAIRS):
        progress.note(f"Relations with hardly an example, learnt only from their names: {few:,}")
    return learnable[:MAX_LABELS]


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
