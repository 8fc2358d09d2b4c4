"""Write the text side of a dataset: its vocabulary, tokens and hyperlinks."""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.lib.format import write_array_header_1_0
from numpy.typing import NDArray

from joiner.base.arrays import Counts, Ids
from joiner.base.workers import Workers
from joiner.config.dataset_settings import DatasetSettings
from joiner.preprocess.anchors import evidence
from joiner.preprocess.anchors.senses import likely_senses
from joiner.preprocess.anchors.tally import hyperlink_evidence, name_evidence, tally
from joiner.preprocess.corpus.hyperlinks import EntityHyperlinks, Pages, hyperlink_patterns
from joiner.preprocess.corpus.merging import MergedBatch, MergedCorpus, count_before
from joiner.preprocess.corpus.names import findable, names_of
from joiner.preprocess.corpus.phrases import PhrasedCorpus
from joiner.preprocess.corpus.words import END, Corpus, common_words
from joiner.store.dataset import BREAK, LINKS, TOKENS, Vocabulary
from joiner.store.graph import Graph
from joiner.store.storage import write_array

RARE = "tokens under the minimum count"
DROPPED = -2  # in place of the id of a word that the vocabulary leaves out


def build_text(
    corpus: Corpus,
    graph: Graph,
    pages: Pages | None,
    folder: Path,
    settings: DatasetSettings,
    workers: Workers,
) -> tuple[Vocabulary, int, dict[str, int]]:
    """Write the text side into `folder`. Return its vocabulary, hyperlink count and drops."""
    least = settings.min_count
    common = common_words(corpus)
    links = EntityHyperlinks(corpus, pages)
    hyperlink_texts = hyperlink_patterns(corpus, links, common, least)
    # Even a rare name keeps a hyperlink's text from being merged inside it.
    named = findable(graph, corpus, 1 if hyperlink_texts else least) if corpus.batches else []
    names = list(names_of(graph, corpus.tokeniser, settings.lowercase, workers, named))
    merged = MergedCorpus(corpus, names, hyperlink_texts, common, least, workers)

    # Evidence is gathered before phrases, so that they change no anchor.
    seen = tally(corpus, merged, links)
    vocabulary, kept = _frequent(merged.words, seen.counts, least)
    by_name = name_evidence(names, vocabulary, kept, corpus, seen, common)
    by_link = hyperlink_evidence(merged.words, corpus, seen, common, least)
    by_name = likely_senses(by_name, by_link, names, graph, pages or {}, merged, seen, common)

    text: MergedCorpus | PhrasedCorpus = merged
    counts = seen.counts
    if settings.phrases:
        anchored = np.zeros(len(counts), bool)
        anchored[evidence.trusted_names(by_name)["word"]] = True
        anchored[evidence.trusted_hyperlinks(by_link, by_name)["word"]] = True
        taken = {name.word for name in names if len(name.parts) > 1}
        taken |= {merged.words[word] for word in kept[kept >= len(corpus.words)]}
        text = PhrasedCorpus(corpus, merged, links, counts, anchored, taken, least, workers)
        counts = text.counts
        vocabulary, kept = _frequent(text.words, counts, least)

    final = np.full(len(counts), DROPPED, np.int32)
    final[kept] = np.arange(len(kept))
    final[END] = BREAK
    dropped = Counter({RARE: int(counts.sum() - vocabulary.counts.sum())}) + links.dropped
    link_count = write_corpus(folder, text, map(links.to_entities, corpus.batches), final, dropped)
    vocabulary.save(folder)
    for file, rows in {evidence.FILE: by_name, evidence.HYPERLINK_FILE: by_link}.items():
        rows["word"] = final[rows["word"]]
        write_array(folder / file, rows[rows["word"] >= 0])
    return vocabulary, link_count, dict(+dropped)


def _frequent(words: list[str], counts: Counts, min_count: int) -> tuple[Vocabulary, Counts]:
    """Return the vocabulary, and the place of each of its words in `words`."""
    kept = np.flatnonzero(counts >= min_count)
    kept = kept[np.argsort(-counts[kept], kind="stable")]
    return Vocabulary([words[word] for word in kept], counts[kept]), kept


def write_corpus(
    folder: Path,
    batches: Iterable[MergedBatch],
    entity_links: Iterable[Counts],
    final: Ids,
    dropped: Counter[str],
) -> int:
    """`final` gives the dataset's id for each merged word. Return the number of hyperlinks."""
    last = BREAK
    with (
        growing_array(folder / TOKENS, np.int32) as token_file,
        growing_array(folder / LINKS, np.int64, 3) as link_file,
    ):
        for batch, links in zip(batches, entity_links, strict=True):
            ids = final.take(batch.ids)
            known = ids != DROPPED
            ids = np.insert(ids[known], 0, last)
            last = ids[-1]
            written = (ids[1:] != BREAK) | (ids[:-1] != BREAK)

            if len(links):
                links[:, :2] = count_before(known)[batch.covering(links[:, :2])]
                # Where a line vanishes, its links would seem to belong to the next one.
                in_line = np.append(written, last != BREAK)[links[:, 0]]
                dropped["links in lines with no word left"] += int((~in_line).sum())
                links = links[in_line]
                links[:, :2] = count_before(written)[links[:, :2]] + token_file.length
                link_file.append(links)
            token_file.append(ids[1:][written])
    return link_file.length


class ArrayFile:
    """An `.npy` file whose length is known only at the end."""

    def __init__(self, file: BinaryIO, dtype: type[np.integer], row: tuple[int, ...]) -> None:
        self._file, self._dtype, self._row = file, np.dtype(dtype), row
        self.length = 0

    def append(self, rows: NDArray[Any]) -> None:
        self._file.write(rows.astype(self._dtype, copy=False).tobytes())
        self.length += len(rows)

    def write_header(self) -> None:
        self._file.seek(0)  # NumPy pads a header so that the length can grow in place
        shape = (self.length, *self._row)
        header = {"descr": self._dtype.str, "fortran_order": False, "shape": shape}
        write_array_header_1_0(self._file, header)


@contextmanager
def growing_array(path: Path, dtype: type[np.integer], *row: int) -> Iterator[ArrayFile]:
    with path.open("wb") as file:
        array = ArrayFile(file, dtype, row)
        array.write_header()
        yield array
        array.write_header()
