"""What the sentences of a text say of each fact, summed in bounded memory."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from joiner.base import progress
from joiner.base.arrays import (
    Counts,
    Ids,
    Reals,
    Rows,
    Vectors,
    find,
    pair_keys,
    stacked,
    taken,
)
from joiner.learn import calibration
from joiner.learn.logistic import logistic
from joiner.relations.extraction.features import Entities
from joiner.relations.extraction.inventory import Inventory, InventoryLinker
from joiner.relations.extraction.pairs import PairSentences
from joiner.relations.extraction.passages import Passage, read_passage
from joiner.relations.extraction.quotations import SentenceLog, quotations
from joiner.relations.extraction.sentence_model import SentenceModel, with_bias
from joiner.relations.extraction.statements import (
    Candidates,
    Sentences,
    stated_log_odds,
    statement_features,
)
from joiner.text.reading import Batch, in_order
from joiner_kernels.sentences.classifier import POWER

# To save memory, a sentence or a fact with a lower probability than these is forgotten.
MIN_SENTENCE_PROBABILITY = 0.02
MIN_FACT_PROBABILITY = 0.05
MIN_NEW_PROBABILITY = 0.2  # of a sentence about a new name, since that name must be kept too
# Marked pairs are few, and the embeddings may still choose a label that their text finds unlikely.
MIN_MARKED_PROBABILITY = 0.002
# Once there are twice this many facts, only the likeliest this many are kept.
MAX_FACTS = 500_000
# A denial is scored without its "not", as "does cause". That is a rarer phrase than "causes" and
# scores lower, so its probability is multiplied by this.
DENIAL_FACTOR = 2
# Contexts times labels that are scored at once, which bounds the memory.
BLOCK_CELLS = 4_000_000
CORPUS_POWER = 12  # the order of the norm that pools a fact's sentences
TINY = 1e-300


class PooledFacts(NamedTuple):
    """A row for each fact, sorted, with sums over its sentences."""

    facts: Ids  # head, label and tail
    support: Reals  # the sum of exp(log-odds) ** POWER over the sentences that state it
    total_weight: Reals  # the sum of probability ** POWER over all its sentences, denials included
    asserted_weight: Reals  # the part of that which means these two entities and is no denial
    counts: Counts  # of the sentences that state it
    best: Vectors  # the log-odds of the best one
    quotes: NDArray[Any]  # that sentence and its place

    def where(self, rows: Rows) -> "PooledFacts":
        return taken(self, rows)

    def log_odds(self, model: SentenceModel) -> Reals:
        """Return each fact's log-odds by the text alone.

        The model's probability is multiplied by the share of the sentences that assert the fact.
        """
        slope, intercept = model.calibration
        log_odds = slope * np.log(self.support + TINY) / _power(model) + intercept
        share = self.asserted_weight / self.total_weight
        return np.asarray(
            np.log(share + TINY) - np.logaddexp(-log_odds, np.log1p(-share.clip(max=1 - 1e-6)))
        )


def _power(model: SentenceModel) -> int:
    """In a corpus, many vague sentences must not add up to a statement, so the best counts most."""
    return CORPUS_POWER if model.has_kinds else POWER


def candidates_in(
    model: SentenceModel, text: Passage | PairSentences, entities: Entities, least: float
) -> tuple[Sentences, Candidates]:
    """Return each context and label to which the sentence model gives a probability of `least`."""
    step, parts = BLOCK_CELLS // max(model.labels, 200), []
    slope, intercept = model.calibration
    wording, contexts = model.wording_of(text.prose, text.mentions, text.contexts)
    for start in range(0, max(len(contexts.ends), 1), step):
        some = contexts.where(slice(start, start + step))
        rows, labels, log_odds = model.log_odds(wording, some, entities)
        log_odds = slope * log_odds + intercept
        kept = log_odds >= calibration.log_odds(np.array(least))
        parts.append(Candidates(start + rows[kept], labels[kept], log_odds[kept]))
    found = stacked(parts)
    own, places = text.contexts.where(found.rows), contexts.places[found.rows]
    return Sentences(text.prose, text.mentions, own, wording, places), found


def facts_in(
    model: SentenceModel, text: Passage | PairSentences, entities: Entities, least: float
) -> PooledFacts:
    """Return a row for each candidate, ready to be summed. Its quote is its context's number."""
    sentences, found = candidates_in(model, text, entities, least)
    contexts, log_odds = sentences.contexts, found.log_odds
    if model.has_kinds:
        features = statement_features(sentences, found, model.keywords, len(model.kinds) - 1)
        log_odds = stated_log_odds(features)
    asserting = 1 if model.has_kinds else np.exp(contexts.offsets)
    stated = ~contexts.denied | model.negative[found.labels]
    weight = (logistic(log_odds) * np.where(stated, 1, DENIAL_FACTOR)).clip(max=1) ** POWER
    slope, intercept = model.calibration
    scores = (log_odds - intercept) / slope
    return PooledFacts(
        np.column_stack([contexts.ends[:, 0], found.labels, contexts.ends[:, 1]]),
        np.exp(_power(model) * scores.clip(max=calibration.CERTAIN)) * stated,
        weight,
        weight * asserting * stated,
        stated.astype(np.int64),
        np.where(stated, scores, -np.inf).astype(np.float32),
        found.rows,
    )


def summed(parts: Sequence[PooledFacts]) -> PooledFacts:
    every = stacked(parts)
    heads, labels, tails = every.facts.T
    every = every.where(np.lexsort((-every.best, labels, pair_keys(heads, tails))))
    firsts = np.flatnonzero(np.diff(every.facts, axis=0, prepend=-1).any(axis=1))
    sums = ("support", "total_weight", "asserted_weight", "counts")
    return every.where(firsts)._replace(
        **{x: np.add.reduceat(getattr(every, x), firsts) for x in sums}
    )


def label_probabilities(model: SentenceModel, text: PairSentences) -> Reals:
    """Return a row for each pair: the probability of NA, and then of each of the model's labels."""
    each = facts_in(model, text, text.entities, MIN_MARKED_PROBABILITY)
    found = summed([each])
    ends, (heads, labels, tails) = text.ends.astype(np.int64), found.facts.T.astype(np.int64)
    keys, numbers = np.unique(ends[:, 0] << 32 | ends[:, 1], return_inverse=True)
    probabilities = np.zeros((len(keys), 1 + model.labels))
    cells = find(keys, heads << 32 | tails), labels + 1
    probabilities[cells] = logistic(found.log_odds(model))
    probabilities[:, 0] = 1 - probabilities.max(axis=1)
    return probabilities[numbers]


def entities_of(model: SentenceModel, inventory: Inventory) -> Entities:
    """A name from the labelled sentences comes before the graph's, as the model learnt those."""
    names = {number: mention.name for mention, number in inventory.numbers.items()}
    vectors = with_bias(inventory.vectors[:, : model.ends.shape[-1] - 1])
    return Entities(vectors, lambda number: names.get(number) or inventory.entity(number).name)


def _facts_of(
    model: SentenceModel, passage: Passage, entities: Entities, inventory: Inventory
) -> PooledFacts:
    """Like `facts_in`, but give each new name the number that it has in every batch."""

    def name_of(entity: int) -> str:
        return entities.name_of(entity) if entity < passage.first_new else passage.name_of(entity)

    found = facts_in(model, passage, entities._replace(name_of=name_of), MIN_SENTENCE_PROBABILITY)
    is_known = found.facts[:, ::2].max(axis=1) < passage.first_new
    found = found.where(
        np.flatnonzero(is_known | (found.total_weight >= MIN_NEW_PROBABILITY**POWER))
    )
    ends = found.facts[:, ::2]
    is_new = ends >= passage.first_new
    ends[is_new] = [inventory.new(name_of(entity)) for entity in ends[is_new].tolist()]
    return found


def pool(
    model: SentenceModel,
    linker: InventoryLinker,
    batches: Iterable[Batch],
    log: SentenceLog | None = None,
) -> PooledFacts:
    """Read a text, and give every sentence that states a fact to `log`."""
    entities = entities_of(model, linker.inventory)

    def read(batch: Batch) -> tuple[PooledFacts, list[int]]:
        passage = read_passage(linker, batch, implicit=model.has_kinds)
        prose, mentions, contexts, *_ = passage
        found = _facts_of(model, passage, entities, linker.inventory)
        found = found if log else summed([found])
        quotes = quotations(batch, prose, contexts.places[found.quotes])
        sizes = [len(prose.firsts) - 1, len(mentions.starts), len(contexts.ends) // 2]
        return found._replace(quotes=quotes), sizes

    parts: list[PooledFacts] = []
    counts = np.zeros(3, np.int64)
    for part, sizes in in_order(read, batches):
        if log:
            stating = part.where(np.flatnonzero(part.counts))
            log.add(stating.facts, logistic(stating.log_odds(model)), stating.quotes)
        parts.append(summed([part]) if log else part)
        counts += sizes
        if sum(len(each.facts) for each in parts) > 2 * MAX_FACTS:
            every = summed(parts)
            parts = [every.where(np.argsort(-every.total_weight, kind="stable")[:MAX_FACTS])]
    progress.note(
        "Sentences: {:,}. Mentions of entities: {:,}. Pairs of them: {:,}.".format(*counts)
    )
    every = summed(parts)
    return every.where(np.flatnonzero(logistic(every.log_odds(model)) >= MIN_FACT_PROBABILITY))
