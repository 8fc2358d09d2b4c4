"""Find the entities that a text is about, by the terms that it shares and by its vector."""

from collections.abc import Iterator, Sequence
from itertools import compress

import numpy as np

from joiner.base.arrays import Mask, Vectors
from joiner.base.machine import usable_cpus
from joiner.queries.terms import Term
from joiner.queries.texts import TextEmbedder, corrected
from joiner.store.dataset import ENTITIES
from joiner.store.lookup import Lookup
from joiner.store.nested import restored
from joiner.store.run import SEARCH, Run
from joiner.text.encoded_texts import TextVectors
from joiner.text.search_index import SearchIndex
from joiner.text.tokeniser import Tokens, keys_of, stem
from joiner_eval.distances import cosines, unit
from joiner_eval.search import TopK, candidate_blocks

# A score is a weighted sum of powers of five similarities: the four fields of `Similarities`, and
# the cosine of the vectors. The TF-IDF cosine ranks loose matches best. The others have high
# powers, so they count only where an entity has nearly all of the query, or a name is nearly it.
POWERS = np.array([0.5, 8, 2, 4, 2], np.float32)
WEIGHTS = np.array([0.42, 0.12, 0.11, 0.3, 0.05], np.float32)
# With a pretrained encoder, this share of the score is a power of its cosine.
ENCODER_SHARE, ENCODER_POWER = 0.25, 2
# Almost any text shares an n-gram with some name, so a lower cosine than this is no resemblance.
LEAST_NAME_COSINE = 0.3
# This many scores are held at a time, to bound the memory.
BLOCK = 8_000_000


def retrieve(run: Run, texts: Sequence[Term], top: int, allowed: Mask | None = None) -> TopK:
    """Score each entity by a weighted mean of its similarities, or by 1 if the text is its name."""
    count, lookup = run.count(ENTITIES), run.once("lookup", lambda: Lookup(run))
    best = TopK(len(texts), min(top, count), lambda queries, _: queries < 0)
    step = max(BLOCK // count, 1)
    for first in range(0, len(texts), step):
        some = texts[first : first + step]
        scores = np.empty((len(some), count), np.float32)
        for row, parts in zip(scores, similarities(run, some), strict=True):
            row[:] = (WEIGHTS @ parts).round(7)
        if encoded := TextVectors.of(run):
            scores += ENCODER_SHARE * (by_encoder(encoded, some) ** ENCODER_POWER - scores)
        for row, term in zip(scores, some, strict=True):
            row[lookup.named(term.text or "")] = 1
        if allowed is not None:
            scores[:, ~allowed] = -np.inf
        for block in candidate_blocks(count):
            best.offer(first, block.start, scores[:, block])
    return best


def similarities(run: Run, texts: Sequence[Term]) -> Iterator[Vectors]:
    """Yield a matrix for each text, with a row for each of `POWERS` and a column an entity."""
    entities = run.vectors(ENTITIES)
    vectors = np.zeros((len(texts), entities.shape[1]), np.float32)
    for vector, term in zip(vectors, texts, strict=True):
        if _lies_among_entities(run, term):
            vector[:] = term.vector
    by_terms = _index(run).similarities(_tokens(run, texts), len(texts), len(entities))
    for parts, by_vector in zip(by_terms, cosines(unit(vectors), entities), strict=True):
        stacked = np.array([*parts, by_vector], np.float32).clip(0, 1)
        yield np.power(stacked, POWERS[:, None], out=stacked, where=stacked > 0)


def by_encoder(encoded: TextVectors, texts: Sequence[Term]) -> Vectors:
    """Models differ in the cosine of unrelated texts, so each text's mean cosine is moved to 0."""
    found = encoded.cosines_with_entities(encoded.encode([term.text or "" for term in texts]))
    means = found.mean(axis=1, keepdims=True)
    return np.asarray((found - means) / (1 - means).clip(0.05)).clip(0, 1)


def can_search(run: Run, text: Term) -> bool:
    """Say whether a text has a vector, a word of some entity, or a name that is spelt like it."""
    if _lies_among_entities(run, text):
        return True
    if run.manifest.pretrained and any(map(str.isalnum, text.text or "")):
        return True
    index, tokens = _index(run), _tokens(run, [text])
    if index.knows(tokens.stems).any():
        return True
    (found,) = index.similarities(tokens, 1, run.count(ENTITIES))
    return bool(found.name_cosine.max() >= LEAST_NAME_COSINE)


def _lies_among_entities(run: Run, text: Term) -> bool:
    return text.vector is not None and (run.is_joint or text.table == ENTITIES)


def _tokens(run: Run, texts: Sequence[Term]) -> Tokens:
    """Typing errors are corrected. A word that any entity has is none, however rare it is."""
    strings = tuple(term.text or "" for term in texts)
    typos = TextEmbedder.of(run).embed_queries(strings).corrections if run.embeds_texts else {}
    is_indexed = _index(run).knows(keys_of(map(stem, typos)))
    corrections = dict(compress(typos.items(), ~is_indexed))
    return corrected(Tokens.of(strings, run.tokeniser), corrections)


def _index(run: Run) -> SearchIndex:
    def load() -> SearchIndex:
        if not run.holds(f"{SEARCH}/glosses.keys.npy"):
            return SearchIndex.of(run, usable_cpus())
        return restored(SearchIndex, lambda name: run.array(f"{SEARCH}/{name}.npy", mapped=True))

    return run.once(SEARCH, load)
