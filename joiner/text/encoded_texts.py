"""The vectors that a pretrained encoder gave a run's names and descriptions, at a byte a number."""

from collections.abc import Callable, Sequence
from functools import cached_property
from threading import Lock
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from joiner.base.arrays import Keys, Rows, Vectors, find
from joiner.base.threads import blocks
from joiner.store import storage
from joiner.store.dataset import ENTITIES, NumberedFolder
from joiner.store.nested import restored
from joiner.store.run import PRETRAINED, Run
from joiner.text.matcher.aliases import Aliases
from joiner.text.pretrained import SentenceEncoder
from joiner.text.tokeniser import keys_of

Bytes = NDArray[np.int8]

SIMILAR = 5  # entities that lend a text their vectors
QUERIES = 32  # that are compared with every entity at a time
BLOCK = 512  # So many vectors are widened at a time, and then still fit in the processor's cache.
WHITENING_SAMPLE = 20_000  # entities


class Whitened(NamedTuple):
    """The entities' vectors, with the directions in which they vary most turned down.

    Those directions only tell kinds of entity apart, which the graph does better.
    """

    vectors: Bytes
    centre: Vectors
    basis: Vectors

    @classmethod
    def of(cls, entities: Bytes) -> "Whitened":
        sample = entities[entities.any(axis=1)]
        sample = sample[:: len(sample) // WHITENING_SAMPLE + 1]
        units, count = sample * scales_of(sample)[:, None], max(len(sample), 1)
        centre = units.sum(axis=0) / np.float32(count + 1)
        variances, axes = np.linalg.eigh((units - centre).T @ (units - centre) / count)
        # Adding the mean variance keeps the directions that hardly vary from being magnified.
        shrunk = variances.clip(0) + variances.sum() / min(count, len(variances)) + 1e-6
        fitted = cls(entities[:0], centre, np.asarray(axes / np.sqrt(shrunk), np.float32))
        return fitted._replace(vectors=fitted.transform(entities))

    def transform(self, vectors: Bytes) -> Bytes:
        """The zeros of an empty text stay zeros."""
        whitened = np.empty_like(vectors)
        for block in blocks(len(vectors), BLOCK):
            some = vectors[block]
            centred = (some * scales_of(some)[:, None] - self.centre) * some.any(1, keepdims=True)
            whitened[block] = _quantised(centred @ self.basis)
        return whitened


class Encoded(NamedTuple):
    """A row for each entity, and then one for each alias that is no entity's whole text."""

    vectors: Bytes  # Each row has a scale of its own, so only cosines mean anything.
    keys: Keys  # the hash of each row's text, sorted
    rows: Rows  # for each key
    whitened: Whitened  # for the reranker

    def rows_of(self, texts: Sequence[str]) -> Rows:
        """A text that was not encoded gets -1."""
        return np.append(self.rows, -1)[find(self.keys, keys_of(texts))]


def entity_texts(folder: NumberedFolder) -> list[str]:
    """Return "name: description", or whichever of the two an entity has. An id is no text."""
    names = (own.partition("\t")[0] for own in folder.names)
    return [
        ": ".join(filter(None, parts)) for parts in zip(names, folder.descriptions, strict=True)
    ]


def encode_folder(
    folder: NumberedFolder, encoder: SentenceEncoder, earlier: Encoded | None, threads: int
) -> Encoded:
    """Only the texts that `earlier` lacks are encoded."""
    texts, aliases = entity_texts(folder), Aliases(folder)
    whole, every = set(texts), range(folder.count(ENTITIES))
    texts += dict.fromkeys(x for entity in every for x in aliases.of(entity) if x not in whole)
    order = np.argsort(keys := keys_of(texts), kind="stable")
    vectors = _vectors_of(texts, earlier, encoder.dim, lambda: encoder, threads)
    return Encoded(vectors, keys[order], order, Whitened.of(vectors[: len(every)]))


def _vectors_of(
    texts: Sequence[str],
    known: Encoded | None,
    dim: int,
    encoder: Callable[[], SentenceEncoder],
    threads: int | None = None,
) -> Bytes:
    """An empty text gets zeros. `encoder` is called only if some other text is not `known`."""
    vectors = np.zeros((len(texts), dim), np.int8)
    rows = known.rows_of(texts) if known else np.full(len(texts), -1)
    if known:
        vectors[rows >= 0] = known.vectors[rows[rows >= 0]]
    places = [place for place in np.flatnonzero(rows < 0).tolist() if texts[place].strip()]
    if wanted := sorted(dict.fromkeys(texts[place] for place in places), key=len):
        new = np.concatenate([*map(_quantised, encoder().encode(wanted, threads))])
        numbers = {text: number for number, text in enumerate(wanted)}
        vectors[places] = new[[numbers[texts[place]] for place in places]]
    return vectors


def _quantised(vectors: Vectors) -> Bytes:
    scales = 127 / abs(vectors).max(axis=1, keepdims=True).clip(1e-20)
    return np.asarray(np.rint(vectors * scales), np.int8)


def scales_of(vectors: Bytes) -> Vectors:
    """Return the factors that give the vectors length 1."""
    squares = np.einsum("ij,ij->i", vectors, vectors, dtype=np.int32)
    return np.asarray(np.maximum(squares, 1) ** -0.5, np.float32)


def cosines_with(queries: Bytes, vectors: Bytes, scales: Vectors) -> Vectors:
    """Return a row for each query. `scales` are those of `vectors`."""
    asked = queries * scales_of(queries)[:, None]
    cosines = np.empty((len(queries), len(vectors)), np.float32)
    for block in blocks(len(vectors), BLOCK):
        np.matmul(asked, vectors[block].astype(np.float32).T, out=cosines[:, block])
    cosines *= scales
    return cosines


class TextVectors:
    """Gives any text its pretrained vector, and loads the model only for one that is new."""

    def __init__(self, stored: Encoded, entities: int, load: Callable[[], SentenceEncoder]) -> None:
        self.stored, self.entities, self._load = stored, stored.vectors[:entities], load
        self._lock = Lock()

    @classmethod
    def of(cls, run: Run) -> "TextVectors | None":
        """Return None for a run that was trained without `--encoder`."""
        if not (model := run.manifest.pretrained):
            return None

        def load() -> TextVectors:
            stored = restored(Encoded, lambda x: run.array(f"{PRETRAINED}/{x}.npy", mapped=True))
            vectors, count = stored.vectors, run.sizes.entities
            shapes, dim = [x.shape for x in stored.whitened], vectors.shape[-1]
            fits = shapes == [(count, dim), (dim,), (dim, dim)] and vectors.ndim == 2
            if not fits or vectors.dtype != np.int8 or len(vectors) < count:
                raise storage.damaged(run.path / PRETRAINED, "it does not match the manifest")
            storage.check_ids(run.path / PRETRAINED, stored.rows, len(vectors))
            return cls(stored, count, lambda: SentenceEncoder(model.name, model.revision))

        return run.once(PRETRAINED, load)

    def encode(self, texts: Sequence[str]) -> Bytes:
        with self._lock:  # The model uses every core, and its tokeniser is not thread-safe.
            return _vectors_of(texts, self.stored, self.entities.shape[1], lambda: self._encoder)

    def cosines_with_entities(self, queries: Bytes) -> Vectors:
        return cosines_with(queries, self.entities, self._scales)

    def among_similar(self, queries: Bytes, vectors: Vectors) -> Vectors:
        """Return the mean of the `vectors` of the entities that are most similar to each query."""
        means = np.empty((len(queries), vectors.shape[1]), np.float32)
        count = min(SIMILAR, len(vectors))
        for block in blocks(len(queries), QUERIES):
            cosines = self.cosines_with_entities(queries[block])
            means[block] = vectors[np.argpartition(-cosines, count - 1)[:, :count]].mean(axis=1)
        return means

    @cached_property
    def _scales(self) -> Vectors:
        return scales_of(self.entities)

    @cached_property
    def _encoder(self) -> SentenceEncoder:
        return self._load()
