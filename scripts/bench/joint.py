"""Joint training against training apart, as means of three seeds."""

from pathlib import Path

import numpy as np

from scripts.bench.table import Row, Table
from scripts.bench.workbench import BETA, Workbench
from scripts.command import Figures, joiner

SEEDS = (1, 2, 3)
SIMILARITY = {"WordSim-353": "wordsim353.tsv", "SimLex-999": "simlex999.txt"}


def measure(bench: Workbench) -> Table:
    # With every entity kept, the words are the same, and so are their figures at β = 0.
    thin = bench.files.graph | {"--triples": _tenth(bench)}
    thin_joint = bench.preprocess("tenth", bench.files.text | thin, "--keep-named")
    thin_apart = bench.preprocess("tenth-alone", thin, "--keep-named")
    trials = [
        {
            "apart": _score(bench, bench.with_phrases, 0, seed),
            "joint": _score(bench, bench.with_phrases, BETA, seed),
            "thin_apart": _score(bench, thin_apart, 0, seed),
            "thin_joint": _score(bench, thin_joint, BETA, seed),
        }
        for seed in SEEDS
    ]
    return Table(["Apart", "Joint", "Difference"], rows_of(trials), {"trials": trials})


def _tenth(bench: Workbench) -> Path:
    lines = bench.files.graph["--triples"].read_text("utf-8").splitlines(keepends=True)
    path = bench.folder / "tenth.tsv"
    path.write_text("".join(np.random.default_rng(1).permutation(lines)[::10]), "utf-8")
    return path


def _score(bench: Workbench, dataset: Path, beta: float, seed: int) -> Figures:
    if dataset == bench.with_phrases and seed == 1:  # other sections need these runs too
        run = (bench.coupled if beta else bench.apart).run
        scores = bench.scores_of(run)
    else:
        run = bench.folder / "runs/joint"
        scores = bench.score(run.name, dataset, "--beta", beta, "--seed", seed)
    if "analogy" in scores:
        for name, file in SIMILARITY.items():
            pairs = bench.data / "words" / file
            scores[name] = joiner("eval", "similarity", run, "--pairs", pairs)["spearman"]
    return scores


def rows_of(trials: list[Figures]) -> list[Row]:
    def figure(run: str, key: str) -> float:
        return float(np.mean([trial[run][key] for trial in trials]))

    def points(what: str, off: float, on: float, least: float | None = None) -> Row:
        cells = [f"{off:.1%}", f"{on:.1%}", f"{100 * (on - off):+.1f} points"]
        if least is None:
            return Row(what, cells)
        return Row(what, cells, f"{least:+g}" if least else "no lower", 100 * (on - off) >= least)

    def level(what: str, off: float, on: float, target: str = "", met: bool | None = None) -> Row:
        return Row(what, [f"{off:.3f}", f"{on:.3f}", f"{on - off:+.3f}"], target, met)

    def both(key: str) -> tuple[float, float]:
        return figure("apart", key), figure("joint", key)

    def thin(key: str) -> tuple[float, float]:
        return figure("thin_apart", key), figure("thin_joint", key)

    similar = {name: both(name) for name in SIMILARITY}
    off, on = both("mrr")
    return [
        points("Analogies", *both("analogy"), 4),
        points("Semantic", *both("semantic")),
        points("Syntactic", *both("syntactic"), -1),
        *(level(name, a, b, "no lower", b >= a) for name, (a, b) in similar.items()),
        level("Filtered MRR", off, on, "0.31, and higher", on >= 0.31 and on > off),
        points("Filtered Hits@10", *both("hits@10")),
        points("A tenth of the triples: Hits@10", *thin("hits@10"), 3),
        level("A tenth: MRR", *thin("mrr")),
        points(
            "A tenth: analogies", figure("apart", "analogy"), figure("thin_joint", "analogy"), 0
        ),
    ]
