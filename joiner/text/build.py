"""The text side of a dataset: its vocabulary, tokens and links, and the evidence for anchors."""

from collections import Counter
from pathlib import Path

import numpy as np

from joiner import evidence
from joiner.arrays import Counts
from joiner.dataset import BREAK, DatasetSettings
from joiner.graph import Graph
from joiner.storage import write_array
from joiner.text.common_words import common_words
from joiner.text.corpus import END, Corpus
from joiner.text.entity_links import EntityLinks, Pages
from joiner.text.link_texts import link_patterns
from joiner.text.merging import MergedCorpus
from joiner.text.names import names_of
from joiner.text.output import DROPPED, write_corpus
from joiner.text.phrases import PhrasedCorpus
from joiner.text.senses import likely_senses
from joiner.text.tally import link_evidence, name_evidence, tally
from joiner.text.workers import Workers
from joiner.vocabulary import Vocabulary

RARE = "tokens under the minimum count"


def build_text(
    corpus: Corpus,
    graph: Graph,
    pages: Pages | None,
    folder: Path,
    settings: DatasetSettings,
    workers: Workers,
) -> tuple[Vocabulary, int, dict[str, int]]:
    """Write the text side into `folder`. Return its vocabulary, links kept, and drops by reason."""
    least = settings.min_count
    names = list(names_of(graph, settings.lowercase)) if corpus.batches else []
    common = common_words(corpus)
    links = EntityLinks(corpus, pages)
    link_texts = link_patterns(corpus, links, common, least)
    merged = MergedCorpus(corpus, names, link_texts, common, least, workers)

    # Evidence is gathered before phrases, so that they change no anchor.
    seen = tally(corpus, merged, links)
    vocabulary, kept = _frequent(merged.words, seen.counts, least)
    by_name = name_evidence(names, vocabulary, kept, corpus, seen, common)
    by_link = link_evidence(merged.words, corpus, seen, common, least)
    by_name = likely_senses(by_name, by_link, names, graph, pages or {}, merged, seen, common)

    text: MergedCorpus | PhrasedCorpus = merged
    counts = seen.counts
    if settings.phrases:
        anchored = np.zeros(len(counts), bool)
        anchored[evidence.trusted_names(by_name)["word"]] = True
        anchored[evidence.trusted_links(by_link, by_name)["word"]] = True
        taken = {name.word for name in names if len(name.parts) > 1}
        taken |= {merged.words[word] for word in kept[kept >= len(corpus.words)]}
        text = PhrasedCorpus(corpus, merged, links, counts, anchored, taken, least, workers)
        counts = text.counts
        vocabulary, kept = _frequent(text.words, counts, least)

    final = np.full(len(counts), DROPPED, np.int32)
    final[kept] = np.arange(len(kept))
    final[END] = BREAK
    dropped = Counter({RARE: int(counts.sum() - vocabulary.counts.sum())}) + links.dropped
    link_count = write_corpus(folder, text, links.to_entities(), final, dropped)
    vocabulary.save(folder)
    for file, rows in {evidence.FILE: by_name, evidence.LINK_FILE: by_link}.items():
        rows["word"] = final[rows["word"]]
        write_array(folder / file, rows[rows["word"] >= 0])
    return vocabulary, link_count, dict(+dropped)


def _frequent(words: list[str], counts: Counts, min_count: int) -> tuple[Vocabulary, Counts]:
    """Return the vocabulary, and the place of each of its words in `words`."""
    kept = np.flatnonzero(counts >= min_count)
    kept = kept[np.argsort(-counts[kept], kind="stable")]
    return Vocabulary([words[word] for word in kept], counts[kept]), kept
