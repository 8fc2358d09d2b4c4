"""Mix known errors into a graph, train on it, and see how early `audit` lists them."""

from pathlib import Path

import numpy as np
from scipy import sparse
from scipy.stats import rankdata
from sklearn.metrics import roc_auc_score

from joiner.base.arrays import Ids, Mask, Numbers
from joiner.predict.support import vector_support
from joiner.queries.audit import score_facts
from joiner.store.dataset import ENTITIES, RELATIONS, Dataset
from joiner.store.graph import are_among
from joiner.store.run import Run
from scripts.bench.releases import PHENOTYPE, load_release
from scripts.bench.workbench import ResultTable, Workbench
from scripts.command import Figures, joiner

NOISE = 0.01  # random phenotypes, as a share of the real ones


def measure(bench: Workbench) -> ResultTable:
    figures = {
        "CoDEx-S, with its hard test negatives": _audit(bench, *_codex(bench)),
        "HPO, with 1% random phenotypes": _audit(bench, *_hpo(bench)),
    }
    methods = "audit", "vectors", "co-occurrence"
    rows = [
        [
            label,
            *("{:.3f}; {:.2f}".format(*own[method]) for method in methods),
            f"{own['seconds']:.0f} s",
            f"{own['training']:.0f} s",
        ]
        for label, own in figures.items()
    ]
    return ResultTable(
        ["`audit`", "The vectors", "Co-occurrence", "Its time", "`train`"], rows, figures
    )


def _codex(bench: Workbench) -> tuple[Path, Path]:
    folder, mixed = bench.data / "codex-s", bench.folder / "codex-with-errors.tsv"
    parts = "train", "valid", "test", "test-negatives"
    mixed.write_bytes(b"".join((folder / f"{part}.tsv").read_bytes() for part in parts))
    texts = {f"--{role}": folder / f"{role}.tsv" for role in ("names", "descriptions")}
    return bench.preprocess(
        "codex-errors", {"--triples": mixed} | texts
    ), folder / "test-negatives.tsv"


def _hpo(bench: Workbench) -> tuple[Path, Path]:
    """An error gives the disease of a random fact any phenotype that some disease has."""
    clean, random = Dataset.open(load_release(bench, "2025-01")), np.random.default_rng(0)
    facts, keys = clean.triples("train"), clean.keys(ENTITIES)
    facts = facts[facts[:, 1] == clean.keys(RELATIONS).index(PHENOTYPE)]
    errors = random.choice(facts, int(NOISE * len(facts)))
    errors[:, 2] = random.choice(np.unique(facts[:, 2]), len(errors))
    errors = errors[~are_among(errors, np.concatenate([facts, clean.triples("false")]))]
    path = bench.folder / "hpo-errors.tsv"
    path.write_text("".join(f"{keys[h]}\t{PHENOTYPE}\t{keys[t]}\n" for h, _, t in errors.tolist()))
    inputs = {"--config": bench.folder / "hpo-2025-01/hpo.toml", "--triples": path}
    return bench.preprocess("hpo-errors", inputs), path


def _audit(bench: Workbench, dataset: Path, errors: Path) -> Figures:
    path = bench.run_path(dataset.name)
    training = joiner("train", "--data", dataset, "--out", path, "--overwrite")["seconds"]
    seconds, run = bench.time("audit", "--run", path).seconds, Run.open(path)
    entities, relations = ({k: n for n, k in enumerate(run.keys(x))} for x in (ENTITIES, RELATIONS))
    rows = map(str.split, errors.read_text().splitlines())
    wrong = np.array([(entities[h], relations[r], entities[t]) for h, r, t in rows], np.int32)
    is_wrong = are_among(run.facts, wrong)
    counted = np.isin(run.facts[:, 1], wrong[:, 1]) | (len(np.unique(wrong[:, 1])) > 1)
    scores = {
        "audit": rankdata(score_facts(run, np.ones_like(counted))[0]),  # some scores are inf
        "vectors": vector_support(run),
        "co-occurrence": _co_occurrence(run.facts, run.count(ENTITIES)),
    }
    figures: Figures = {name: _quality(x[counted], is_wrong[counted]) for name, x in scores.items()}
    return figures | {"seconds": seconds, "training": training}


def _quality(scores: Numbers, is_wrong: Mask) -> tuple[float, float]:
    """Return the AUC, and the precision in the lowest hundredth."""
    worst = np.argsort(scores, kind="stable")[: len(scores) // 100]
    return float(roc_auc_score(is_wrong, -scores)), float(is_wrong[worst].mean())


def _co_occurrence(facts: Ids, entities: int) -> Numbers:
    """Return each fact's mean positive PMI with the other facts of its head, leaving it out."""
    items = np.unique(facts[:, 1].astype(np.int64) * entities + facts[:, 2], return_inverse=True)[1]
    matrix = sparse.csr_array((np.ones(len(facts)), (facts[:, 0], items)))
    counts, together = matrix.sum(axis=0), (matrix.T @ matrix).tocoo()
    expected = counts[together.row] * counts[together.col] / len(np.unique(facts[:, 0]))
    together.data = np.log(np.maximum((together.data - 1) / expected, 1)) * (
        together.row != together.col
    )
    others = np.maximum(matrix.sum(axis=1) - 1, 1)[facts[:, 0]]
    return np.asarray((matrix @ together.tocsr())[facts[:, 0], items] / others)
