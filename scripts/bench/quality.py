"""How good the vectors are: each model's, and what joint training adds to each task."""

import re
from itertools import product
from pathlib import Path

import numpy as np

from joiner.store.lookup import Lookup
from joiner.store.run import Run
from scripts.bench.workbench import BETA, BRIEF_GRAPH, ResultTable, Workbench
from scripts.command import Figures, joiner

SPLITS = 5  # of the labelled sentences
GRAPH_MODELS = ("transe", "transh", "transd", "distmult", "complex", "rotate")
LINK_SCORES = {"mrr": "MRR", "hits@10": "Hits@10"}
SIMILARITY = {"WordSim-353": "wordsim353.tsv", "SimLex-999": "simlex999.txt"}


def models(bench: Workbench) -> ResultTable:
    rows, figures = [], {}
    for model in GRAPH_MODELS:
        training = bench.train(model, bench.graph_only, model, brief=BRIEF_GRAPH)
        figures[model] = scores = bench.score(training.run) | {"seconds": training.timing.seconds}
        rows.append([f"`{model}`", *_link_cells(scores), f"{scores['seconds']:.1f} s"])
    return ResultTable([*LINK_SCORES.values(), "Training"], rows, figures)


def tuned(bench: Workbench) -> ResultTable:
    """Train each tuned file of configs/, and write its scores into that file."""
    rows, figures = [], {}
    for folder, dataset in {"fb15k-237": bench.graph_only, "wn18rr": bench.wordnet}.items():
        for path in sorted((bench.configs / folder).glob("*.toml")):
            name = f"{folder}/{path.name}"
            figures[name] = scores = bench.train_and_score("tuned", dataset, "--config", path)
            stated = ", ".join(f"{label} {scores[key]:.3f}" for key, label in LINK_SCORES.items())
            line = f"# Measured on the test split: {stated}."
            path.write_text(re.sub(r"(?m)^# Measured.*$", line, path.read_text("utf-8")), "utf-8")
            rows.append([f"`{name}`", *_link_cells(scores), f"{scores['seconds']:.0f} s"])
    return ResultTable([*LINK_SCORES.values(), "Training"], rows, figures)


def _link_cells(scores: Figures) -> list[str]:
    return [f"{scores[key]:.3f}" for key in LINK_SCORES]


def joint(bench: Workbench) -> ResultTable:
    return joint_table({"apart": _score(bench, 0.0), "joint": _score(bench, BETA)})


def tenth(bench: Workbench) -> Path:
    lines = bench.files.graph["--triples"].read_text("utf-8").splitlines(keepends=True)
    path = bench.folder / "tenth.tsv"
    path.write_text("".join(np.random.default_rng(1).permutation(lines)[::10]), "utf-8")
    return path


def _score(bench: Workbench, beta: float) -> Figures:
    scores = bench.train_and_score("joint", bench.standard, "--no-rerank", "--beta", beta)
    run = bench.run_path("joint")
    for name, file in SIMILARITY.items():
        pairs = bench.data / "words" / file
        scores[name] = joiner("eval", "similarity", run, "--pairs", pairs)["spearman"]
    return scores | {"unlinked": unlinked_accuracy(bench, run)}


def unlinked_accuracy(bench: Workbench, path: Path) -> float:
    """Score the semantic questions A : B = C : D where no training triple joins a C and a D."""
    run, kept = Run.open(path), []
    lookup, linked = Lookup(run), set(map(frozenset, run.triples("train")[:, ::2].tolist()))
    for line in bench.questions.read_text("utf-8").partition(": gram")[0].splitlines():
        ends = [lookup.named(term) for term in line.split()[2:]]
        if ends and linked.isdisjoint(map(frozenset, product(*ends))):
            kept.append(line)
    questions = bench.folder / "unlinked.txt"
    questions.write_text("\n".join(kept), "utf-8")
    return float(joiner("eval", "analogy", path, "--questions", questions)["accuracy"])


def joint_table(runs: Figures) -> ResultTable:
    def row(what: str, key: str, style: str) -> list[str]:
        return [what, *(format(runs[run][key], style) for run in ("apart", "joint"))]

    rows = [
        row("Analogies", "analogy", ".1%"),
        row("Semantic", "semantic", ".1%"),
        row("Semantic, whose answer is in no training triple", "unlinked", ".1%"),
        row("Syntactic", "syntactic", ".1%"),
        *(row(name, name, ".3f") for name in SIMILARITY),
        row("Seconds of training, with no reranker", "seconds", ".0f"),
    ]
    return ResultTable(["Apart", "Joint"], rows, runs)


def relations(bench: Workbench) -> ResultTable:
    files = [f"--sentences={path}" for path in bench.files.sentences]
    result = joiner("eval", "relations", bench.coupled, *files, "--splits", SPLITS)
    parts = {
        "Accuracy, unlinked pairs": result["unlinked"],
        "Accuracy, all pairs": result["all"],
        "Precision without NA": result["all"]["precision"],
        "Recall without NA": result["all"]["recall"],
    }
    rows = [[what, f"{of['extractor']:.1%}", f"{of['combined']:.1%}"] for what, of in parts.items()]
    return ResultTable(["Extractor", "With embeddings"], rows, result)
