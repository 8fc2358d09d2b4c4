"""Hash the sentence model's features of a pair of mentions, and add features of the two names.

`joiner_kernels.sentences.features` chooses which words of the sentence become features.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from joiner.base.arrays import Ids, Keys, Offsets, Rows, Vectors, scrambled, spans, stacked
from joiner.base.sparse import cells_of
from joiner.relations.extraction.contexts import Contexts, features_of, plain_lines
from joiner.text.sentences import Prose, line_keys
from joiner_kernels.sentences.classifier import Sentences
from joiner_kernels.sentences.features import FORM, GAP, KINDS, OUTSIDE, Wording

# The number of tokens that count on each side of a pair. Words further out are mostly noise.
MARGIN = 8
# The value of a feature of each of the kernel's kinds. Kinds with many features get less.
VALUES = np.array([1, 1, 0.7, 0.7, 0.5, 0.25, 3, 2, 1.2, 0.7], np.float32)
# Four more kinds describe names: the head's words, the tail's, the head's shape and the tail's.
NAME_WORDS, NAME_SHAPE, ALL_KINDS = KINDS, KINDS + 2, KINDS + 4


class Entities(NamedTuple):
    """What the sentence model may know of the entities, by their numbers."""

    # The last column is all ones, and gives each label its bias. The last row serves new names.
    vectors: Vectors
    name_of: Callable[[int], str]


class HashedContexts(NamedTuple):
    """Contexts with their features, in CSR form. They no longer need the text."""

    contexts: Contexts
    starts: Offsets
    hashes: Ids
    kinds: NDArray[np.uint8]

    @classmethod
    def of(cls, text: Wording, contexts: Contexts) -> "HashedContexts":
        starts, keys, kinds = features_of(text, contexts, MARGIN)
        return cls(contexts, starts, _hashes(keys), kinds)

    @classmethod
    def joined(cls, parts: Sequence["HashedContexts"]) -> "HashedContexts":
        contexts, starts, hashes, kinds = zip(*parts, strict=True)
        return cls(
            stacked(contexts),
            np.cumsum(np.concatenate([[0], *map(np.diff, starts)])),
            np.concatenate(hashes),
            np.concatenate(kinds),
        )

    def where(self, rows: Rows) -> "HashedContexts":
        sizes = np.diff(self.starts)[rows]
        cells, starts = spans(self.starts[rows], sizes), np.append(0, np.cumsum(sizes))
        contexts = self.contexts.where(rows)
        return HashedContexts(contexts, starts, self.hashes[cells], self.kinds[cells])

    def with_names(self, name_of: Callable[[int], str]) -> "HashedContexts":
        """Add features of both names. They stand in for the entity types of Mintz et al."""
        if not len(self.contexts.ends):
            return self
        roles, role_of_end = np.unique(2 * self.contexts.ends + [0, 1], return_inverse=True)
        names = [name_of(entity) for entity in (roles // 2).tolist()]
        described = _name_features(names, (roles % 2).tolist())
        owners, kinds, lines = zip(*described, strict=True)
        role_starts = np.searchsorted(owners, np.arange(len(roles) + 1))
        cells, end_of_cell = cells_of(role_starts, role_of_end.ravel())
        places = self.starts[1:][end_of_cell // 2]
        return HashedContexts(
            self.contexts,
            self.starts + end_of_cell.searchsorted(2 * np.arange(len(self.starts))),
            np.insert(self.hashes, places, _hashes(line_keys(lines))[cells]),
            np.insert(self.kinds, places, np.array(kinds, np.uint8)[cells]),
        )

    def blanked(self) -> "HashedContexts":
        """Return the contexts without the words that stand between and beside the mentions."""
        kept = (self.kinds == GAP) | (self.kinds == OUTSIDE) | (self.kinds >= FORM)
        starts = np.append(0, np.cumsum(kept))[self.starts]
        return HashedContexts(self.contexts, starts, self.hashes[kept], self.kinds[kept])

    def with_words_of(self, others: "HashedContexts") -> "HashedContexts":
        """Keep what each context says of its two entities, and take its words from another."""
        both = HashedContexts.joined([self, others])
        count = len(self.starts) - 1
        owners = np.repeat(np.arange(2 * count), np.diff(both.starts))
        cells = np.flatnonzero((both.kinds >= FORM) == (owners < count))
        cells = cells[np.argsort(owners[cells] % count, kind="stable")]
        starts = (owners[cells] % count).searchsorted(np.arange(count + 1))
        return HashedContexts(self.contexts, starts, both.hashes[cells], both.kinds[cells])

    def for_kernel(self, vectors: Vectors, table_size: int, with_names: bool) -> Sentences:
        """With names, each kind of feature has length 1, or a long sentence would outweigh them."""
        count = len(self.starts) - 1
        if with_names:
            cells = np.repeat(ALL_KINDS * np.arange(count), np.diff(self.starts)) + self.kinds
            sizes = np.bincount(cells, minlength=count * ALL_KINDS).reshape(count, ALL_KINDS)
            values = sizes.clip(1).astype(np.float32) ** -0.5
        else:
            values = np.tile(VALUES, (count, 1))
        slots, offsets = self.hashes & np.int32(table_size - 1), self.contexts.offsets
        ends = np.minimum(self.contexts.ends, np.int32(len(vectors) - 1))
        return Sentences(self.starts, slots, self.kinds, values, offsets, ends, vectors)


def _hashes(keys: Keys) -> Ids:
    return (scrambled(keys) >> 33).astype(np.int32)


def _name_features(names: list[str], sides: list[int]) -> Iterator[tuple[int, int, str]]:
    """Yield the number of a name, the kind of a feature, and that feature as a line of text."""
    prose = Prose.of_sentences(plain_lines(names))
    spelt, starts = [prose.types.spellings[token] for token in prose.ids.tolist()], prose.firsts
    for number, side in enumerate(sides):
        words = spelt[starts[number] : starts[number + 1]]
        role, name = ("head", "tail")[side], " ".join(words)
        for feature in f"is {name}", *(f"has {word}" for word in words):
            yield number, NAME_WORDS + side, f"{role} {feature}"
        for feature in f"words {min(len(words), 4)}", f"ends {name[-2:]}", f"ends {name[-3:]}":
            yield number, NAME_SHAPE + side, f"{role} shape {feature}"
