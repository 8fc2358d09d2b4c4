"""`train --init` against training anew, on data that grows by a twentieth at a time."""

import lzma
from pathlib import Path

import numpy as np

from joiner.store.dataset import ENTITIES, WORDS, Table
from joiner.store.run import Run
from scripts.bench.timing import THREADS
from scripts.bench.workbench import ResultTable, Workbench
from scripts.command import Figures, joiner

GROWTH, UPDATES = 1.05, 10
SETTINGS = "--no-rerank", "--epochs", 5, "--graph-epochs", 100
SMALL = 0.1  # of a part of the corpus
COLUMNS = {
    "work": "Work",
    "mrr": "MRR",
    "analogy": "Analogies",
    WORDS: "Cosine, words",
    ENTITIES: "Cosine, entities",
}


def measure(bench: Workbench) -> ResultTable:
    stages = [grown(bench, GROWTH ** (step - UPDATES)) for step in range(UPDATES + 1)]
    whole, anew = stages[-1], _train(bench, "anew", stages[-1], *SETTINGS)
    before = _train(bench, "before", stages[-2], *SETTINGS)
    chain = [_train(bench, "chain-0", stages[0], *SETTINGS)]
    for step, dataset in enumerate(stages[1:], 1):
        chain.append(_train(bench, f"chain-{step}", dataset, "--init", chain[-1]))
    runs = {
        "Anew": (anew, before),
        "One update": (_train(bench, "update", whole, "--init", before), before),
        "One update, frozen": (
            _train(bench, "frozen", whole, "--init", before, "--freeze"),
            before,
        ),
        "The last of ten updates": (chain[-1], chain[0]),
    }
    figures = {
        label: bench.score(run) | compare(Run.open(run), Run.open(earlier), Run.open(anew))
        for label, (run, earlier) in runs.items()
    } | _borrowing(bench, anew)
    rows = [
        [label, *(f"{found[key]:.3f}" if key in found else "" for key in COLUMNS)]
        for label, found in figures.items()
    ]
    return ResultTable(list(COLUMNS.values()), rows, figures)


def grown(bench: Workbench, share: float) -> Path:
    """Return a dataset of the text's first articles, and of the triples that arrive first."""
    source, folder = bench.data / "codex-s", bench.folder / "growing"
    folder.mkdir(parents=True, exist_ok=True)
    splits = {
        split: np.loadtxt(source / f"{split}.tsv", str, delimiter="\t")
        for split in ("train", "valid", "test")
    }
    train, random = splits["train"], np.random.default_rng(0)
    entities, ends = np.unique(train[:, ::2].ravel(), return_inverse=True)
    # About half of the late triples are late because one of their entities is.
    arrivals = (random.random(len(entities)) ** 2)[ends].reshape(-1, 2).max(axis=1)
    order = np.argsort(np.maximum(arrivals, random.random(len(train))), kind="stable")
    splits["train"] = train = train[order[: round(share * len(train))]]
    inputs = {"--text": _articles(bench, 0, share), "--names": source / "names.tsv"}
    for (split, triples), flag in zip(
        splits.items(), ("--triples", "--valid", "--test"), strict=True
    ):
        inputs[flag] = folder / f"{split}.tsv"
        np.savetxt(inputs[flag], triples[np.isin(triples, train).all(axis=1)], "%s", "\t")
    return bench.preprocess(f"grown-{share:.2f}", inputs)


def compare(run: Run, earlier: Run, anew: Run) -> Figures:
    now, full = run.manifest, anew.manifest
    work = max(now.tokens / full.tokens, now.triples / full.triples)
    return {
        "work": work,
        **{table: mean_cosine(run, earlier, table) for table in (WORDS, ENTITIES)},
    }


def mean_cosine(run: Run, earlier: Run, table: Table) -> float:
    _, *rows = np.intersect1d(run.keys(table), earlier.keys(table), return_indices=True)
    now, then = run.vectors(table)[rows[0]], earlier.vectors(table)[rows[1]]
    lengths = np.linalg.norm(now, axis=1) * np.linalg.norm(then, axis=1)
    return float(((now * then).sum(axis=1) / lengths).mean())


def _borrowing(bench: Workbench, large: Path) -> Figures:
    small = bench.preprocess("small", {"--text": _articles(bench, 1, SMALL)})
    vectors = bench.folder / "growing" / "words.bin"
    joiner("export", large, "--what", "words", "--out", vectors, "--overwrite")
    starts = {"A small corpus": (), "The same, from a file of vectors": ("--init", vectors)}
    return {
        label: bench.score(_train(bench, "small", small, *flags)) for label, flags in starts.items()
    }


def _articles(bench: Workbench, part: int, share: float) -> Path:
    text = lzma.decompress((bench.data / f"enwiki/part-{part}.txt.xz").read_bytes())
    path, end = bench.folder / "growing" / "text.txt", b"</doc>\n"
    path.write_bytes(text[: text.rindex(end, 0, round(share * len(text))) + len(end)])
    return path


def _train(bench: Workbench, name: str, dataset: Path, *flags: object) -> Path:
    run = bench.run_path(f"updates-{name}")
    joiner("train", *flags, "--threads", THREADS, "--data", dataset, "--out", run, "--overwrite")
    return run
