"""The same jobs in gensim and PyKEEN. Each imports its peer, in a process of its own."""

import ctypes
import logging
import time
from pathlib import Path
from typing import Any

import numpy as np

from joiner.base.arrays import Ids
from joiner.base.files import read_lines
from joiner.store.dataset import Dataset
from joiner.store.graph import Graph
from joiner.store.run import Run
from scripts.bench.timing import THREADS
from scripts.command import Figures

BLOCK = 1_000_000  # tokens
TRAINING_BATCH = 1024
RANKING_BATCHES = (2, 4, 8, 16, 32)
TRIAL_TRIPLES = 96
PART_TRIPLES = 500


def gensim_vocabulary(files: list[Path]) -> Figures:
    """The tokens are held in memory, which spares gensim a second tokenising."""
    from gensim.models import Word2Vec
    from gensim.models.phrases import ENGLISH_CONNECTOR_WORDS, Phrases
    from gensim.utils import tokenize

    start = time.perf_counter()
    lines = (line for file in files for _, line in read_lines(file))
    prose = (line for line in lines if line and not line.startswith(("<doc ", "</doc>")))
    sentences = [list(tokenize(line, lowercase=True)) for line in prose]
    tokenised = time.perf_counter()
    phrases = Phrases(sentences, connector_words=ENGLISH_CONNECTOR_WORDS)
    counted = time.perf_counter()
    model = Word2Vec(min_count=5, vector_size=1)  # so that no time goes on filling vectors
    model.build_vocab(phrases.freeze()[sentences])
    end = time.perf_counter()
    steps = {"tokenise": tokenised - start, "phrases": counted - tokenised, "vocab": end - counted}
    return {"seconds": end - start, "steps": steps, "words": len(model.wv)}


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


def fasttext_typos(data: Path, right: dict[str, str]) -> Figures:
    from gensim.models import FastText

    write_corpus(Dataset.open(data), corpus := data.with_suffix(".txt"))
    vectors = FastText(corpus_file=str(corpus), sg=1, epochs=1, min_count=0, workers=THREADS).wv
    found = [word in dict(vectors.most_similar(typo)) for typo, word in right.items()]
    return {"fasttext": float(np.mean(found))}


def write_corpus(dataset: Dataset, path: Path) -> None:
    """Write the tokens as lines of words. The -1 that ends a line indexes the last spelling."""
    spellings = np.array([*(f"{word} " for word in dataset.vocabulary.words), "\n"], dtype=object)
    with path.open("w", encoding="utf-8") as corpus:
        for start in range(0, len(dataset.tokens), BLOCK):
            corpus.write("".join(spellings[dataset.tokens[start : start + BLOCK]]))


def pykeen_training(data: Path, name: str, dim: int, negatives: int) -> Figures:
    """Time the second epoch, which leaves out the set-up and the warm-up."""
    import torch
    from pykeen import models
    from pykeen.training import SLCWATrainingLoop, TrainingCallback

    epoch_ends = []

    class Clock(TrainingCallback):  # type: ignore[misc]
        def post_epoch(self, *args: object, **kwargs: object) -> None:
            epoch_ends.append(time.perf_counter())

    torch.set_num_threads(THREADS)
    graph = Dataset.open(data).graph
    triples = _factory(graph)
    model = getattr(models, name)(triples_factory=triples, embedding_dim=dim, random_seed=0)
    loop = SLCWATrainingLoop(
        model=model,
        triples_factory=triples,
        optimizer=torch.optim.SGD(model.parameters(), lr=0.01),  # cheaper than its default, Adam
        negative_sampler_kwargs={"num_negs_per_pos": negatives},
        automatic_memory_optimization=False,
    )
    loop.train(
        triples,
        num_epochs=2,
        batch_size=TRAINING_BATCH,
        callbacks=Clock(),
        use_tqdm=False,
        pin_memory=False,
    )
    return {"seconds": epoch_ends[1] - epoch_ends[0], "triples": len(graph.train)}


def pykeen_ranking(path: Path, out: Path) -> Figures:
    """Rank the test split with a run's vectors, and save the filtered head and tail ranks."""
    import torch
    from pykeen.evaluation import RankBasedEvaluator

    torch.set_num_threads(THREADS)
    logging.getLogger("torch_max_mem").setLevel(logging.ERROR)  # it warns of having no GPU
    run = Run.open(path)
    graph = run.open_dataset().graph
    model = _with_our_vectors(run, graph)
    known = [_tensor(split) for split in (graph.train, graph.valid, graph.test)]
    evaluator = RankBasedEvaluator(metrics=["mrr"], add_defaults=False, clear_on_finalize=False)

    def rank(triples: Ids, batch: int) -> float:
        start = time.perf_counter()
        evaluator.evaluate(
            model, _tensor(triples), batch, additional_filter_triples=known, use_tqdm=False
        )
        return time.perf_counter() - start

    trial = graph.test[:TRIAL_TRIPLES]
    rank(trial, RANKING_BATCHES[0])  # a warm-up
    batch = min(RANKING_BATCHES, key=lambda size: rank(trial, size))
    seconds, ranks = 0.0, []
    for part in np.array_split(graph.test, -(-len(graph.test) // PART_TRIPLES)):
        evaluator.clear()
        ctypes.CDLL(None).malloc_trim(0)  # in one go, its heap grew past 24 GB
        seconds += rank(part, batch)
        sides = [np.concatenate(evaluator.ranks[side, "realistic"]) for side in ("head", "tail")]
        ranks.append(np.column_stack(sides))
    np.save(out, np.concatenate(ranks))
    return {"seconds": seconds, "batch": batch}


def _with_our_vectors(run: Run, graph: Graph) -> Any:
    import torch
    from pykeen.models import TransE
    from pykeen.nn.init import PretrainedInitializer

    entities, relations = (torch.tensor(run.vectors(what)) for what in ("entities", "relations"))
    biases = torch.tensor(run.vectors("entity_biases"))

    class Biased(TransE):  # type: ignore[misc]
        def score_h(self, *args: Any, **options: Any) -> Any:
            return super().score_h(*args, **options) + biases

        def score_t(self, *args: Any, **options: Any) -> Any:
            return super().score_t(*args, **options) + biases

    return Biased(
        triples_factory=_factory(graph),
        embedding_dim=entities.shape[1],
        scoring_fct_norm=1,
        entity_initializer=PretrainedInitializer(entities),
        entity_constrainer=None,
        relation_initializer=PretrainedInitializer(relations),
        random_seed=0,
    )


def _factory(graph: Graph) -> Any:
    from pykeen.triples import CoreTriplesFactory

    return CoreTriplesFactory(_tensor(graph.train), len(graph.entities), len(graph.relations))


def _tensor(triples: Ids) -> Any:
    import torch

    return torch.tensor(triples, dtype=torch.long)
