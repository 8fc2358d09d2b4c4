"""The links of a corpus, with each page's title turned into its entity."""

from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np

from joiner.arrays import Counts
from joiner.storage import write_array
from joiner.text.corpus import Corpus
from joiner.text.links import load_links

NO_ENTITY = -1

Pages = Mapping[str, int]  # the entity of each canonical title


class EntityLinks:
    """For each batch, rows of start, stop and entity.

    Links to pages with no entity stay in, as they show what else a word can mean.
    """

    def __init__(self, corpus: Corpus, pages: Pages | None) -> None:
        self._batches = corpus.batches
        self.dropped: Counter[str] = Counter()
        for path in corpus.batches:
            links, titles = load_links(path)
            if pages is None:
                self.dropped["links, which need --titles"] += len(links)
                links = links[:0]
            else:
                entities = np.array([pages.get(title, NO_ENTITY) for title in titles], np.int64)
                links[:, 2] = entities[links[:, 2]]
            known, worded = links[:, 2] != NO_ENTITY, links[:, 0] < links[:, 1]
            self.dropped["links to pages with no entity"] += int((~known).sum())
            self.dropped["links with no words"] += int((known & ~worded).sum())
            write_array(_file(path), links[worded])

    def __iter__(self) -> Iterator[Counts]:
        return (np.load(_file(path)) for path in self._batches)

    def to_entities(self) -> Iterator[Counts]:
        return (links[links[:, 2] != NO_ENTITY] for links in self)


def _file(batch: Path) -> Path:
    return batch.with_suffix(".entities.npy")
