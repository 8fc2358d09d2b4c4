"""gensim's skip-gram on the tokens of one of our datasets."""

import time
from pathlib import Path

import numpy as np

from joiner.store.dataset import Dataset
from scripts.bench.timing import THREADS
from scripts.command import Figures

BLOCK = 1_000_000


def write_corpus(dataset: Dataset, path: Path) -> None:
    """Write the tokens as lines of words. The -1 that ends a line indexes the last spelling."""
    spellings = np.array([*(f"{word} " for word in dataset.vocabulary.words), "\n"], dtype=object)
    with path.open("w", encoding="utf-8") as corpus:
        for start in range(0, len(dataset.tokens), BLOCK):
            corpus.write("".join(spellings[dataset.tokens[start : start + BLOCK]]))


def gensim_skipgram(data: Path, settings: dict[str, float], corpus: Path, out: Path) -> Figures:
    """Time `train` alone, and save both kinds of vectors in the order of our vocabulary."""
    from gensim.models import Word2Vec

    dataset = Dataset.open(data)
    words, counts = dataset.vocabulary.words, dataset.vocabulary.counts
    write_corpus(dataset, corpus)
    model = Word2Vec(
        sg=1,
        vector_size=settings["dim"],
        window=settings["window"],
        negative=settings["negatives"],
        sample=settings["sample"],
        min_count=0,
        workers=THREADS,
    )
    model.build_vocab_from_freq(dict(zip(words, counts.tolist(), strict=True)))
    total = int(np.count_nonzero(dataset.tokens >= 0))
    start = time.perf_counter()
    _, tokens = model.train(corpus_file=str(corpus), total_words=total, epochs=settings["epochs"])
    seconds = time.perf_counter() - start
    rows = [model.wv.key_to_index[word] for word in words]
    np.savez(out, word=model.wv.vectors[rows], mean=(model.wv.vectors + model.syn1neg)[rows] / 2)
    return {"seconds": seconds, "tokens": tokens}
