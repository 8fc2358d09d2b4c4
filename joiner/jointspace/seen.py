"""The pairs of terms that a run's vectors were taught, and that therefore cannot test them."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array

from joiner.arrays import Counts
from joiner.run import Run
from joiner.splits import Mask, are_linked
from joiner.text.names import names_of, spell
from joiner.text.tokenise import fold, word_for


class SeenPairs:
    """A term stands for every entity that it is the id, a name or an anchored word of."""

    def __init__(self, run: Run) -> None:
        self._graph = run.graph
        self._by_id = {key: entity for entity, key in enumerate(run.graph.entities)}
        self._by_word: defaultdict[str, set[int]] = defaultdict(set)
        for name in names_of(run.graph, lowercase=True):
            for word in (name.word, spell(name.parts)):
                self._by_word[word].add(name.entity)
        for row, entity in zip(run.anchors.words, run.anchors.entities.tolist(), strict=True):
            self._by_word[fold(run.vocabulary.words[row])].add(entity)

    def among(self, firsts: Sequence[str], seconds: Sequence[str], pairs: Counts) -> Mask:
        """Say which pairs a training triple joins. `pairs` index `firsts` and `seconds`."""
        places, heads = self._entities(firsts)[pairs[:, 0]].nonzero()
        at, tails = self._entities(seconds)[pairs[places, 1]].nonzero()
        seen = np.zeros(len(pairs), bool)
        seen[places[at][are_linked(self._graph.train, heads[at], tails)]] = True
        return seen

    def _entities(self, terms: Sequence[str]) -> csr_array:
        """Return a row for each term, with a column for each entity."""
        cells = [(row, self._by_id[term]) for row, term in enumerate(terms) if term in self._by_id]
        for row, term in enumerate(terms):
            for word in {fold(term), word_for(term, lowercase=True)}:
                cells += [(row, entity) for entity in self._by_word.get(word, ())]
        rows, columns = np.array(cells, np.int64).reshape(-1, 2).T
        shape = len(terms), len(self._graph.entities)
        return csr_array((np.ones(len(cells), bool), (rows, columns)), shape)
