"""Link prediction on the whole test split, against PyKEEN's evaluator with the same vectors."""

import json

import numpy as np
from numpy.typing import NDArray

from joiner.evaluation.link_prediction import rank_split
from joiner.store.run import Run
from scripts.bench.peer_pykeen import pykeen_ranking
from scripts.bench.table import Row, Table
from scripts.bench.workbench import Workbench
from scripts.command import Figures


def measure(bench: Workbench) -> Table:
    run, saved = bench.coupled.run, bench.folder / "pykeen-ranks.npy"
    our_ranks = rank_split(Run.open(run), "test").filtered  # this warms the caches too
    timing = bench.time("eval", "links", run, "--json")
    ours = {"seconds": timing.seconds, "mrr": json.loads(timing.output)["filtered"]["mrr"]}

    peer = bench.peer(pykeen_ranking, run, saved)
    peer_ranks = np.load(saved).astype(np.float64)
    peer["mrr"] = float(np.mean(1 / peer_ranks))

    ranks = compare(our_ranks, peer_ranks)
    rows = [speed(ours, peer), agreement(ranks), largest_difference(ranks), mrr(ours, peer)]
    columns = ["joiner", "PyKEEN", "Difference"]
    figures = {"joiner": ours, "pykeen": peer, "ranks": ranks}
    return Table(columns, rows, figures, peers=("pykeen", "torch"))


def compare(ours: NDArray[np.floating], theirs: NDArray[np.floating]) -> Figures:
    gaps = np.abs(ours - theirs)
    return {"all": gaps.size, "identical": int(np.sum(gaps == 0)), "largest": float(gaps.max())}


def speed(ours: Figures, peer: Figures) -> Row:
    ratio = peer["seconds"] / ours["seconds"]
    cells = [f"{ours['seconds']:.1f} s", f"{peer['seconds']:.1f} s", f"{ratio:.1f}× as fast"]
    return Row("Ranking time", cells, "20×", ratio >= 20)


def agreement(ranks: Figures) -> Row:
    same, total = ranks["identical"], ranks["all"]
    cells = ["", "", f"{same:,} of {total:,} ({same / total:.2%})"]
    return Row("Identical ranks", cells, "all", same == total)


def largest_difference(ranks: Figures) -> Row:
    return Row("Largest difference in a rank", ["", "", f"{ranks['largest']:g}"])


def mrr(ours: Figures, peer: Figures) -> Row:
    cells = [f"{ours['mrr']:.4f}", f"{peer['mrr']:.4f}", f"{ours['mrr'] - peer['mrr']:+z.4f}"]
    return Row("Filtered MRR of our vectors", cells, "0.27", ours["mrr"] >= 0.27)
