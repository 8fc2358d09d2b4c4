"""Match texts to the entities that they name, or to none."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from joiner.base.arrays import Ids, Mask, Reals, Rows, Vectors, stacked
from joiner.base.blas import one_blas_thread
from joiner.base.machine import usable_cpus
from joiner.base.sparse import sparse_rows
from joiner.base.threads import blocks, thread_map
from joiner.store.dataset import WORDS, NumberedFolder
from joiner.store.nested import restored
from joiner.store.run import MATCHER, Run
from joiner.text.matcher.aliases import Aliases, whole_keys
from joiner.text.matcher.examples import Example, bags_of, make_examples
from joiner.text.matcher.fitting import fit_model, shortlist_examples
from joiner.text.matcher.index import Index, make_index
from joiner.text.matcher.model import Model
from joiner.text.matcher.shortlists import Shortlister
from joiner.text.word_bags import folded_index

BATCH = 1_000  # texts
NO_VECTORS = np.empty((0, 0), np.float32)


class StoredMatcher(NamedTuple):
    index: Index  # type: ignore[assignment]
    model: Model


class Matched(NamedTuple):
    """Sorted by text, and then with the likeliest first."""

    texts: Rows
    entities: Ids
    probabilities: Reals
    aliases: Rows


def fit_matcher(folder: NumberedFolder, vectors: Vectors, seed: int, threads: int) -> StoredMatcher:
    """`vectors` are those of the folder's words, or `NO_VECTORS`."""
    word_rows = folded_index(folder.keys(WORDS)[: len(vectors)], folder.tokeniser)
    index, texts, differences = make_index(folder, word_rows)
    examples = make_examples(index.vocabulary, texts, np.random.default_rng(seed))
    examples += [
        Example(text, entity, entity, [], rejected=True)
        for text, entity, is_yes in folder.reviewed_matches
        if not is_yes
    ]
    with one_blas_thread():
        labelled = shortlist_examples(
            index, differences, folder.tokeniser, vectors, examples, threads
        )
        return StoredMatcher(index, fit_model(*labelled, seed, threads))


class Matcher:
    def __init__(self, folder: NumberedFolder, stored: StoredMatcher, vectors: Vectors) -> None:
        self._folder, self._model, self.index = folder, stored.model, stored.index
        self._shortlister = Shortlister(stored.index, folder.tokeniser, vectors)

    @classmethod
    def of(cls, run: Run) -> "Matcher":
        """A run that stores no matcher gets one in memory."""

        def load() -> "Matcher":
            vectors = run.vectors(WORDS) if run.has(WORDS) else NO_VECTORS
            if run.manifest.has_matcher:
                stored = restored(
                    StoredMatcher, lambda x: run.array(f"{MATCHER}/{x}.npy", mapped=True)
                )
            else:
                stored = fit_matcher(run, vectors, run.manifest.settings.seed, usable_cpus())
            return cls(run, stored, vectors)

        return run.once(MATCHER, load)

    def match(self, texts: Sequence[str], top: int, allowed: Mask | None = None) -> Matched:
        """Entities outside the mask `allowed` are treated as if the vocabulary lacked them."""
        owners = self.index.vocabulary.owners
        open_bags = None if allowed is None else allowed[owners]

        def match_batch(span: slice) -> Matched:
            hidden = sparse_rows(self._rejected_bags(texts[span]))
            lists = self._shortlister.draw(texts[span], hidden, open_bags)
            chances = self._model.probabilities(lists) * (lists.aliases >= 0)
            best = np.argsort(-chances, axis=1, kind="stable")[:, :top]
            rows, ranks = np.nonzero(np.take_along_axis(chances, best, 1))
            aliases = lists.aliases[cells := (rows, best[rows, ranks])].astype(np.int64)
            return Matched(
                span.start + rows, owners[aliases], chances[cells].astype(np.float64), aliases
            )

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

    def _rejected_bags(self, texts: Sequence[str]) -> list[list[int]]:
        if not self._rejections:
            return [[]] * len(texts)
        return [self._rejections.get(key, []) for key in whole_keys(texts)[:, 1].tolist()]

    @cached_property
    def _rejections(self) -> dict[int, list[int]]:
        """Map the hash of each text that a person said no to, to the bags of those entities."""
        firsts, bags = self.index.vocabulary.firsts, defaultdict[int, list[int]](list)
        noes = [
            (text, entity) for text, entity, is_yes in self._folder.reviewed_matches if not is_yes
        ]
        for key, (_, entity) in zip(
            whole_keys([text for text, _ in noes])[:, 1].tolist(), noes, strict=True
        ):
            bags[key] += bags_of(firsts, entity)
        return bags
