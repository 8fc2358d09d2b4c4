"""Turn the seed sentences of the relations into examples for the sentence model."""

import re

import numpy as np

from joiner.base.arrays import Ids, taken
from joiner.formats.tables.sentences import Context
from joiner.predict.known import KnownFacts
from joiner.relations.extraction.contexts import (
    both_ways,
    contexts_of,
    generalised,
    marked,
)
from joiner.relations.extraction.features import HashedContexts
from joiner.relations.extraction.seeds import decoy_of, make_seeds
from joiner.relations.extraction.sentence_model import (
    Bits,
    Targets,
    fits_roles,
    plausible,
)
from joiner.store.dataset import ENTITIES, RelationText
from joiner.store.run import Run
from joiner_kernels.sentences.features import ROLES

SEED_COPIES = 3  # of each sentence, with other entities in each
MOST_SEEDS = 60_000  # Beyond this, there are fewer copies.
SEED_WEIGHT = 2.0  # beside a sentence of the corpus, whose label is less sure
OTHER_LABELS = 0.3  # the weight of a seed as a false example of each other relation
WITHOUT_ROLES = 0.5  # The share of mentions whose roles are hidden, as those of a new name are.
ORIENTED = 0.3  # A relation is oriented if a smaller share of its pairs fit it in reverse.


def seed_examples(
    run: Run, relations: Ids, texts: list[RelationText], roles: Bits, kinds: Ids
) -> tuple[HashedContexts, Targets]:
    """A seed is true of its own label, and false of any that shares no word with it."""
    known, random = KnownFacts.of(run), np.random.default_rng(0)
    facts = [known.triples_of(relation)[:, ::2] for relation in relations.tolist()]
    are_oriented = [_is_oriented(own, roles, label) for label, own in enumerate(facts)]
    seeds, roots = make_seeds(run, texts, are_oriented)
    seeds *= min(MOST_SEEDS // (len(seeds) + 1) + 1, SEED_COPIES)
    # Without decoys, any verb between two entities of the right kinds would do.
    words = ("".join(letters) for letters in random.choice([*"bcfgjklmpqvwxz"], (len(seeds), 5)))
    decoys = [*map(decoy_of, seeds, words)]
    seeds += [x for x, seed in zip(decoys, seeds, strict=True) if x.template != seed.template]
    labels = np.array([seed.label for seed in seeds], np.int32)
    ends = np.array([random.choice(facts[x][:, side]) for x in labels for side in (0, 1)], np.int32)
    ends, contexts, names = ends.reshape(-1, 2), [], []
    for seed, pair in zip(seeds, ends.tolist(), strict=True):
        before, first, between, _, after = re.split(r"\b([HT])\b", f"{seed.template}.")
        contexts.append(Context(before, between, after, first == "H"))
        head, tail = (run.name(ENTITIES, entity) for entity in pair)
        names.append((head, tail) if first == "H" else (tail, head))
    prose, mentions, pairs = marked(contexts, ends, names)
    wording, both = generalised(
        prose, mentions, contexts_of(prose, mentions, both_ways(pairs)), kinds
    )
    wording.kinds[random.random(len(wording.kinds)) < WITHOUT_ROLES, -ROLES:] = 0
    both.offsets[:] = 0

    rows, others = plausible(roles, both.ends, len(relations))
    own, is_reversed = np.tile(labels, 2)[rows], rows >= len(seeds)
    is_symmetric = np.array([*map(known.is_symmetric, relations.tolist())])
    are_alike = np.array([[bool(x & y) for x in roots] for y in roots])
    is_own = own == others
    weights = np.tile([seed.weight for seed in seeds], 2)[rows] * np.where(is_own, 1, OTHER_LABELS)
    truths = is_own & np.array([seed.is_true for seed in seeds] * 2, bool)[rows]
    truths &= ~is_reversed | is_symmetric[own]
    targets = Targets(rows, others, truths, (SEED_WEIGHT * weights).astype(np.float32))
    return HashedContexts.of(wording, both), taken(targets, is_own | ~are_alike[own, others])


def _is_oriented(pairs: Ids, roles: Bits, label: int) -> bool:
    """Say whether a relation's pairs would seldom fit it the other way round."""
    return bool(fits_roles(roles, pairs[:, ::-1], label).mean() < ORIENTED)
