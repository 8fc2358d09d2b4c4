"""The same jobs in other toolkits. Each imports its peer, in a process of its own."""

import ctypes
import json
import logging
import os
import shutil
import sys
import time
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import numpy as np

from joiner.base.arrays import Ids
from joiner.base.files import read_lines
from joiner.store.dataset import Dataset
from joiner.store.graph import Graph
from joiner.store.run import Run
from joiner_eval.ranking import rank, summarise
from joiner_eval.scorer import Scorer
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


def fasttext_skipgram(data: Path, settings: dict[str, float], corpus: Path, out: Path) -> Figures:
    """Without subwords, which is its fastest. The time includes counting the words."""
    import fasttext

    dataset = Dataset.open(data)
    write_corpus(dataset, corpus)
    names = {"dim": "dim", "ws": "window", "neg": "negatives", "t": "sample", "epoch": "epochs"}
    options = {theirs: settings[ours] for theirs, ours in names.items()}
    start = time.perf_counter()
    model = fasttext.train_unsupervised(
        str(corpus), "skipgram", minCount=1, maxn=0, thread=THREADS, verbose=0, **options
    )
    seconds = time.perf_counter() - start
    rows = [model.get_word_id(word) for word in dataset.vocabulary.words]
    words, contexts = model.get_input_matrix()[rows], model.get_output_matrix()[rows]
    np.savez(out, word=words, mean=(words + contexts) / 2)
    return {"seconds": seconds}


def biggraph_complex(data: Path, folder: Path, dim: int, negatives: int, epochs: int) -> Figures:
    """Return the seconds and the test MRR after each epoch. Importing and ranking are not timed."""
    os.environ["TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD"] = "1"
    from torchbiggraph.config import parse_config
    from torchbiggraph.converters.import_from_tsv import convert_input_data
    from torchbiggraph.train import train_and_report_stats

    graph, edges = Dataset.open(data).graph, folder / "train.tsv"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    np.savetxt(edges, graph.train, "%d", "\t")
    relation = {"name": "all", "lhs": "all", "rhs": "all", "operator": "complex_diagonal"}
    config = parse_config(
        {
            **{"entity_path": str(folder), "edge_paths": [str(folder / "edges")]},
            **{"checkpoint_path": str(folder / "model"), "eval_fraction": 0},
            **{"entities": {"all": {"num_partitions": 1}}, "relations": [relation]},
            **{"dynamic_relations": True, "global_emb": False, "comparator": "dot"},
            **{"dimension": dim, "loss_fn": "softmax", "lr": 0.1, "num_epochs": epochs},
            **{"num_batch_negs": 0, "num_uniform_negs": negatives, "batch_size": TRAINING_BATCH},
            **{"workers": THREADS, "hogwild_delay": 0, "checkpoint_preservation_interval": 1},
        }
    )
    with redirect_stdout(sys.stderr):
        places = config.entities, config.relations, config.entity_path, config.edge_paths, [edges]
        convert_input_data(*places, lhs_col=0, rhs_col=2, rel_col=1, dynamic_relations=True)
    start = time.perf_counter()
    seconds = [time.perf_counter() - start for _ in train_and_report_stats(config)]
    known = np.concatenate([graph.train, graph.valid, graph.test])
    scorers = (_biggraph_scorer(folder, graph, epoch + 1) for epoch in range(epochs))
    ranks = (rank(scorer, graph.test, known, THREADS).filtered for scorer in scorers)
    return {"seconds": seconds, "mrr": [summarise(each)["mrr"] for each in ranks]}


def _biggraph_scorer(folder: Path, graph: Graph, epoch: int) -> Scorer:
    """Convert BigGraph's model, which stores real parts first and has an operator for each end."""
    import h5py

    def ordered(names: str, count: int, rows: Any) -> Any:
        table = np.zeros((count, rows.shape[1]), np.complex64)
        table[np.array(json.loads((folder / names).read_bytes()), int)] = rows
        return table.view(np.float32)

    saved = folder / "model" / f"epoch_{epoch}"
    with h5py.File(saved / f"embeddings_all_0.v{epoch}.h5") as file:
        real, imaginary = np.split(file["embeddings"][:], 2, axis=1)
    entities = ordered("entity_names_all_0.json", len(graph.entities), real + 1j * imaginary)
    with h5py.File(saved / f"model.v{epoch}.h5") as file:
        sides = file["model/relations/0/operator"]
        left, right = (sides[x]["real"][:] + 1j * sides[x]["imag"][:] for x in ("lhs", "rhs"))
    forwards, backwards = (
        ordered("dynamic_rel_names.json", len(graph.relations), x) for x in (left, right.conj())
    )
    return Scorer("complex", "dot", entities, forwards, relation_inverses=backwards)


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

    def timed(triples: Ids, batch: int) -> float:
        start = time.perf_counter()
        evaluator.evaluate(
            model, _tensor(triples), batch, additional_filter_triples=known, use_tqdm=False
        )
        return time.perf_counter() - start

    trial = graph.test[:TRIAL_TRIPLES]
    timed(trial, RANKING_BATCHES[0])  # a warm-up
    batch = min(RANKING_BATCHES, key=lambda size: timed(trial, size))
    seconds, ranks = 0.0, []
    for part in np.array_split(graph.test, -(-len(graph.test) // PART_TRIPLES)):
        evaluator.clear()
        ctypes.CDLL(None).malloc_trim(0)  # without this, PyKEEN's heap grows past 24 GB
        seconds += timed(part, batch)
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
