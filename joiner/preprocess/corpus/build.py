"""Write the text side of a dataset: its vocabulary, tokens, hyperlinks and mentions."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.lib.format import dtype_to_descr, write_array_header_1_0
from numpy.typing import DTypeLike, NDArray

from joiner.base.arrays import Counts, Ids, Mask
from joiner.base.workers import Workers
from joiner.config.dataset_settings import DatasetSettings
from joiner.preprocess.anchors import evidence
from joiner.preprocess.anchors.finding import anchors_from
from joiner.preprocess.anchors.senses import likely_senses
from joiner.preprocess.anchors.tally import hyperlink_evidence, name_evidence, tally
from joiner.preprocess.corpus.batches import is_sampled
from joiner.preprocess.corpus.hyperlinks import EntityHyperlinks, Pages, hyperlink_patterns
from joiner.preprocess.corpus.merging import MergedBatch, MergedCorpus
from joiner.preprocess.corpus.names import findable, names_of
from joiner.preprocess.corpus.phrases import PhrasedCorpus
from joiner.preprocess.corpus.words import END, Corpus, common_words
from joiner.store import mentions
from joiner.store.dataset import BREAK, LINKS, TOKENS, Vocabulary
from joiner.store.graph import Graph
from joiner.store.mentions import Mentions
from joiner.store.storage import write_array
from joiner.text.linker import Linker, Passage
from joiner.text.mentions import link_corpus
from joiner.text.name_index import Variants, named_entities
from joiner.text.senses import Senses
from joiner.text.tokeniser import Types

RARE = "tokens under the minimum count"
MOST_LINKED = 256  # A corpus of more batches, or about 100 million tokens, is linked in part.
DROPPED = -2  # This stands for the id of a word that the vocabulary leaves out.


def build_text(
    corpus: Corpus,
    graph: Graph,
    pages: Pages | None,
    titles: Sequence[str],
    folder: Path,
    settings: DatasetSettings,
    workers: Workers,
    *,
    link: bool,
) -> tuple[Vocabulary, int, dict[str, int]]:
    """Write the text side into `folder`. Return its vocabulary, hyperlink count and drops.

    `pages` has the entity of each title and redirect, and `titles` each entity's own titles.
    A corpus of descriptions alone has no need to `link`, since the reranker reads those directly.
    """
    least = settings.min_count
    common = common_words(corpus)
    links = EntityHyperlinks(corpus, pages)
    hyperlink_texts = hyperlink_patterns(corpus, links, common, least)
    # A hyperlink's text must not be merged inside a name, so with hyperlinks rare names count too.
    named = findable(graph, corpus, 1 if hyperlink_texts else least) if corpus.batches else []
    variants = Variants.of(named_entities(graph, titles, named), corpus.tokeniser)
    names = names_of(variants, corpus, settings.lowercase, common)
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
        taken = {name.word for name in names if name.length > 1}
        taken |= {merged.words[word] for word in kept[kept >= len(corpus.words)]}
        text = PhrasedCorpus(corpus, merged, links, counts, anchored, taken, least, workers)
        counts = text.counts
        vocabulary, kept = _frequent(text.words, counts, least)

    final = np.full(len(counts), DROPPED, np.int32)
    final[kept] = np.arange(len(kept))
    final[END] = BREAK
    dropped = Counter({RARE: int(counts.sum() - vocabulary.counts.sum())}) + links.dropped
    vocabulary.save(folder)
    for rows in by_name, by_link:
        rows["word"] = final[rows["word"]]
    by_name, by_link = (rows[rows["word"] >= 0] for rows in (by_name, by_link))
    write_array(folder / evidence.FILE, by_name)
    write_array(folder / evidence.HYPERLINK_FILE, by_link)

    linker = None
    if link and named:
        anchored = anchors_from(by_name, by_link, graph).by_word(len(vocabulary))
        senses = Senses.of(variants, Types(vocabulary.words, corpus.tokeniser), anchored)
        linker = Linker(senses, graph.train)

    def read(path: Path) -> tuple[MergedBatch, Counts, Mentions]:
        passage = Passage(corpus.load(path), links.of(path))
        found = passage.linked()
        if linker and is_sampled(int(path.name), len(corpus.batches), MOST_LINKED):
            found = link_corpus(linker, passage)
        batch = text.load(path)
        # A name inside a longer token, as "Boston" is in `boston_globe`, is no mention.
        edges = np.append(batch.heads, True)
        return batch, links.to_entities(path), found.where(edges[found.starts] & edges[found.stops])

    link_count = write_corpus(folder, workers.map_in_threads(read, corpus.batches), final, dropped)
    return vocabulary, link_count, dict(+dropped)


def _frequent(words: list[str], counts: Counts, min_count: int) -> tuple[Vocabulary, Counts]:
    """Return the vocabulary, and the place of each of its words in `words`."""
    kept = np.flatnonzero(counts >= min_count)
    kept = kept[np.argsort(-counts[kept], kind="stable")]
    return Vocabulary([words[word] for word in kept], counts[kept]), kept


def write_corpus(
    folder: Path,
    batches: Iterator[tuple[MergedBatch, Counts, Mentions]],
    final: Ids,
    dropped: Counter[str],
) -> int:
    """Write the tokens, hyperlinks and mentions, and return the number of hyperlinks.

    `final` gives the dataset's id for each merged word.
    """
    last = BREAK
    with (
        growing_array(folder / TOKENS, np.int32) as token_file,
        growing_array(folder / LINKS, np.int64, 3) as link_file,
        growing_array(folder / mentions.FILE, mentions.ROW) as mention_file,
    ):
        for batch, links, found in batches:
            ids = final.take(batch.ids)
            known = ids != DROPPED
            ids = np.insert(ids[known], 0, last)
            last = ids[-1]
            written = (ids[1:] != BREAK) | (ids[:-1] != BREAK)

            extents = np.vstack([links[:, :2], np.column_stack([found.starts, found.stops])])
            extents = _after_dropping(known, batch.covering(extents))
            # Where a whole line is dropped, what it held would seem to belong to the next one.
            in_line = np.append(written, last != BREAK)[extents[:, 0]]
            extents = _after_dropping(written, extents) + token_file.length
            token_file.append(ids[1:][written])

            count = len(links)
            dropped["links in lines with no word left"] += int((~in_line[:count]).sum())
            link_file.append(np.column_stack([extents[:count], links[:, 2]])[in_line[:count]])
            found = found._replace(starts=extents[count:, 0], stops=extents[count:, 1])
            mention_file.append(found.where(in_line[count:]).rows())
    return link_file.length


def _after_dropping(kept: Mask, places: Counts) -> Counts:
    """Return where positions fall once only the `kept` tokens are left."""
    return places - np.flatnonzero(~kept).searchsorted(places)


class ArrayFile:
    """An `.npy` file whose length is known only at the end."""

    def __init__(self, file: BinaryIO, dtype: np.dtype[Any], row: tuple[int, ...]) -> None:
        self._file, self._dtype, self._row = file, dtype, row
        self.length = 0

    def append(self, rows: NDArray[Any]) -> None:
        self._file.write(rows.astype(self._dtype, copy=False).tobytes())
        self.length += len(rows)

    def write_header(self) -> None:
        self._file.seek(0)  # NumPy pads a header so that the length can grow in place
        shape = (self.length, *self._row)
        header = {"descr": dtype_to_descr(self._dtype), "fortran_order": False, "shape": shape}
        write_array_header_1_0(self._file, header)


@contextmanager
def growing_array(path: Path, dtype: DTypeLike, *row: int) -> Iterator[ArrayFile]:
    with path.open("wb") as file:
        array = ArrayFile(file, np.dtype(dtype), row)
        array.write_header()
        yield array
        array.write_header()
