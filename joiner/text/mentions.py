"""The mentions in a dataset's corpus, as training reads them."""

from collections.abc import Iterator

import numpy as np

from joiner.base.arrays import Ids, find, stacked
from joiner.store.anchors import Anchors
from joiner.store.dataset import Dataset
from joiner.store.mentions import Mentions
from joiner.text.linker import Linker, Passage
from joiner.text.name_index import Matches, Variants, named_entities
from joiner.text.senses import NO_ANCHOR, Senses
from joiner.text.tokeniser import LINE_END, SMALL, WORD, Types, Words

BLOCK = 1_000_000  # tokens
MOST_BLOCKS = 100  # A longer corpus is sampled, since more mentions add little.


def mentions_of(dataset: Dataset, anchors: Anchors) -> Mentions:
    """Return the mentions that `preprocess` stored, or else link the stored tokens now.

    The linker finds only names. So where an anchor's word is not a name of its entity, because the
    anchor came from hyperlinks or from the user, every occurrence of the word is a mention too.
    If the linker chose another entity for the same token, a user's anchor overrules it.
    """
    found = dataset.mentions
    if found is None:
        found = stacked([*_link_tokens(dataset, anchors)])
    if anchors.by_name.all():
        return found
    own = _occurrences(dataset, anchors.where(anchors.hand_made))
    linked = _occurrences(dataset, anchors.where((anchors.by_name == 0) & ~anchors.hand_made))
    every = stacked([own, found, linked])
    every = every.where(np.lexsort((-every.stops, every.starts)))
    return every.where(~Matches(*every[:3]).is_inner())


def link_corpus(linker: Linker, passage: Passage) -> Mentions:
    """Link a part of the corpus, leaving out the words that spell a name but got no anchor.

    Anchors are chosen from all the occurrences of a word, so they are better evidence than a single
    mention that "Heat" seldom means the film.
    """
    found, (types, ids, _), senses = linker.mentions_in(passage)[0], passage.words, linker.senses
    firsts = ids[found.starts]
    is_one_word = (found.stops - found.starts == 1) & (types.sizes[firsts] == 1)
    rejected = find(senses.keys[senses.anchored == NO_ANCHOR], types.keys[firsts]) >= 0
    return found.where(~(is_one_word & rejected) | passage.covered()[found.starts])


def _blocks(tokens: Ids) -> Iterator[tuple[int, Ids]]:
    step = BLOCK * max(-(-len(tokens) // (BLOCK * MOST_BLOCKS)), 1)
    return ((first, tokens[first : first + BLOCK]) for first in range(0, len(tokens) + 1, step))


def _link_tokens(dataset: Dataset, anchors: Anchors) -> Iterator[Mentions]:
    """Stored tokens have lost their capitals and punctuation, so they are read as caseless text."""
    types = Types([*dataset.vocabulary.words, LINE_END], dataset.tokeniser)  # BREAK is the last.
    anchored = anchors.by_word(len(types.spellings))
    variants = Variants.of(named_entities(dataset.graph, dataset.pages), dataset.tokeniser)
    linker = Linker(Senses.of(variants, types, anchored), dataset.graph.train)
    hyperlinks = dataset.hyperlinks
    for first, ids in _blocks(dataset.tokens):
        words = Words(types, ids, np.full(len(ids), WORD | SMALL, np.uint8))
        low, high = hyperlinks[:, 0].searchsorted([first, first + len(ids)])
        inside = hyperlinks[low:high] - np.array([first, first, 0], np.int64)
        found = link_corpus(linker, Passage(words, inside[inside[:, 1] <= len(ids)]))
        yield found._replace(starts=found.starts + first, stops=found.stops + first)


def _occurrences(dataset: Dataset, anchors: Anchors) -> Mentions:
    entities = anchors.by_word(dataset.sizes.words + 1)  # The last entry is for BREAK.
    places = [np.empty(0, np.int64)]
    for first, ids in _blocks(dataset.tokens) if len(anchors) else ():
        places.append(first + np.flatnonzero((entities >= 0).take(ids)))
    starts = np.concatenate(places)
    return Mentions.certain(np.column_stack([starts, starts + 1, entities[dataset.tokens[starts]]]))
