"""Match texts to the entities that they name, or to none."""

from collections.abc import Sequence
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from joiner.base.arrays import Ids, Mask, Reals, Rows, Vectors, stacked, taken
from joiner.base.blas import one_blas_thread
from joiner.base.machine import usable_cpus
from joiner.base.sparse import heaviest, sparse_rows
from joiner.base.threads import blocks, thread_map
from joiner.store import storage
from joiner.store.dataset import NO_ENTITY, WORDS, NumberedFolder
from joiner.store.nested import restored
from joiner.store.run import MATCHER, Run
from joiner.text.encoded_texts import TextVectors
from joiner.text.matcher.aliases import Aliases
from joiner.text.matcher.cosines import Cosines, EncodedBags, Whitening
from joiner.text.matcher.examples import (
    MOST_ENCODED,
    MOST_SYNONYMS,
    Example,
    bags_of,
    make_examples,
)
from joiner.text.matcher.fitting import fit_model, shortlist_examples
from joiner.text.matcher.index import Index, make_index
from joiner.text.matcher.model import Model
from joiner.text.matcher.reviews import Reviews
from joiner.text.matcher.shortlists import Shortlister
from joiner.text.word_bags import folded_index

BATCH = 1_000  # texts
NO_VECTORS = np.empty((0, 0), np.float32)
WITH_ENCODER = "with_encoder."  # begins the names of the arrays of a `WithEncoder`


class StoredMatcher(NamedTuple):
    index: Index  # type: ignore[assignment]
    model: Model


class WithEncoder(NamedTuple):
    """A run with a pretrained encoder stores this too. `tag` does without it, to stay fast."""

    bags: EncodedBags
    whitening: Whitening
    model: Model


class Matched(NamedTuple):
    """Sorted by text, and then with the likeliest first."""

    texts: Rows
    entities: Ids
    probabilities: Reals
    aliases: Rows

    def likeliest(self, top: int, allowed: Mask | None) -> "Matched":
        """Keep each text's `top` entities in the mask, and as many outside it."""
        groups = self.texts if allowed is None else 2 * self.texts + allowed[self.entities]
        _, kept, _ = heaviest(groups, np.arange(len(groups)), self.probabilities, top)
        return taken(self, kept[np.lexsort((-self.probabilities[kept], self.texts[kept]))])


def fit_matcher(folder: NumberedFolder, vectors: Vectors, seed: int, threads: int) -> StoredMatcher:
    """`vectors` are those of the folder's words, or `NO_VECTORS`."""
    fitting = _Fitting(folder, vectors, seed, threads)
    return StoredMatcher(fitting.index, fitting.model(None))


def fit_with_encoder(
    folder: NumberedFolder, vectors: Vectors, encoded: TextVectors, seed: int, threads: int
) -> WithEncoder:
    fitting = _Fitting(folder, vectors, seed, threads)
    bags = EncodedBags.of(fitting.index.vocabulary, fitting.texts, encoded.stored)
    cosines = Cosines(fitting.index, encoded, bags)
    return WithEncoder(bags, cosines.whitening, fitting.model(cosines))


class _Fitting:
    def __init__(self, folder: NumberedFolder, vectors: Vectors, seed: int, threads: int) -> None:
        self._folder, self._vectors, self._seed, self._threads = folder, vectors, seed, threads
        word_rows = folded_index(folder.keys(WORDS)[: len(vectors)], folder.tokeniser)
        self.index, self.texts, self._differences = make_index(folder, word_rows)

    def model(self, cosines: Cosines | None) -> Model:
        random, tokeniser = np.random.default_rng(self._seed), self._folder.tokeniser
        most = MOST_ENCODED if cosines else MOST_SYNONYMS
        examples = make_examples(self.index.vocabulary, self.texts, most, random)
        examples += [
            Example(text, entity, entity, [], rejected=True)
            for text, entity, is_yes in self._folder.reviewed_matches
            if not is_yes and entity != NO_ENTITY
        ]
        with one_blas_thread():
            labelled = shortlist_examples(
                self.index, self._differences, tokeniser, self._vectors, examples, self._threads,
                cosines,
            )  # fmt: skip
            return fit_model(*labelled, self._seed)


class Matcher:
    def __init__(
        self, folder: NumberedFolder, stored: StoredMatcher, vectors: Vectors,
        cosines: Cosines | None = None,
    ) -> None:  # fmt: skip
        self._folder, self._model, self.index = folder, stored.model, stored.index
        self._vectors = vectors
        self._shortlister = Shortlister(stored.index, folder.tokeniser, vectors, cosines)
        self.reviews = Reviews(folder, stored.index)

    @classmethod
    def of(cls, run: Run) -> "Matcher":
        """Return the matcher that needs no pretrained model, and fit it if the run stores none."""

        def load() -> "Matcher":
            vectors = run.vectors(WORDS) if run.has(WORDS) else NO_VECTORS
            if run.manifest.has_matcher:
                stored = restored(StoredMatcher, partial(_array, run))
            else:
                stored = fit_matcher(run, vectors, run.manifest.settings.seed, usable_cpus())
            return cls(run, stored, vectors)

        return run.once(MATCHER, load)

    @classmethod
    def best_of(cls, run: Run) -> "Matcher":
        """Return the matcher that uses the run's pretrained encoder, if it has one."""
        plain, seed = cls.of(run), run.manifest.settings.seed
        if not (encoded := TextVectors.of(run)):
            return plain

        def load() -> "Matcher":
            if run.manifest.has_matcher:
                fitted = restored(WithEncoder, partial(_array, run), WITH_ENCODER)
                storage.check_ids(run.path / MATCHER, fitted.bags.rows, len(encoded.stored.vectors))
            else:
                fitted = fit_with_encoder(run, plain._vectors, encoded, seed, usable_cpus())
            return plain.with_encoder(fitted, encoded)

        return run.once(WITH_ENCODER, load)

    def with_encoder(self, fitted: WithEncoder, encoded: TextVectors) -> "Matcher":
        stored = StoredMatcher(self.index, fitted.model)
        cosines = Cosines(self.index, encoded, fitted.bags, fitted.whitening)
        return Matcher(self._folder, stored, self._vectors, cosines)

    def match(self, texts: Sequence[str], top: int, allowed: Mask | None = None) -> Matched:
        """Return each text's `top` entities in the mask `allowed`, and as many outside it.

        Those outside compete for the probability, or else a text would match its own opposite.
        """
        owners, firsts = self.index.vocabulary.owners, self.index.vocabulary.firsts

        def match_batch(span: slice) -> Matched:
            decided = self.reviews.on(texts[span])
            noes = [[x for x, is_yes in own.items() if not is_yes and x >= 0] for own in decided]
            hidden = sparse_rows([[bag for x in own for bag in bags_of(firsts, x)] for own in noes])
            lists = self._shortlister.draw(texts[span], hidden, allowed)
            chances = self._model.probabilities(lists) * (lists.aliases >= 0)
            chances[np.array([NO_ENTITY in own for own in decided], bool)] = 0
            order = np.argsort(-chances, axis=1, kind="stable")
            rows, ranks = np.nonzero(np.take_along_axis(chances, order, 1)[:, :depth])
            aliases = lists.aliases[cells := (rows, order[rows, ranks])].astype(np.int64)
            found = Matched(
                span.start + rows, owners[aliases], chances[cells].astype(np.float64), aliases
            )
            return found.likeliest(top, allowed)

        depth = top if allowed is None else None
        with one_blas_thread():
            return stacked(
                [*thread_map(match_batch, blocks(max(len(texts), 1), BATCH), usable_cpus())]
            )

    def alias(self, row: int) -> str:
        vocabulary = self.index.vocabulary
        entity = int(vocabulary.owners[row])
        return [*self._aliases.of(entity)][int(row - vocabulary.firsts[entity])]

    @cached_property
    def _aliases(self) -> Aliases:
        return Aliases(self._folder)


def _array(run: Run, name: str) -> Any:
    return run.array(f"{MATCHER}/{name}.npy", mapped=True)
