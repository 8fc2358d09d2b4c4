"""Workers' own replicas of the rows that all of them write."""

import numpy as np
import pytest
from planted import fit, start

from joiner import load
from joiner.training import replicas as choosing
from joiner.training.replicas import merges_in
from joiner_kernels.round import run_round

LONG = {"epochs": 5000, "graph_epochs": 50_000}  # or no row of so small a world is hot


def test_the_commonest_words_and_the_relations_are_replicated(world):
    model = start("joiner", world, None, {"threads": 4, **LONG})
    hot, layout = set(model.job.space.replicas.originals.tolist()), model.layout
    assert {*layout.rows("relations"), layout.starts["words"], layout.starts["contexts"]} <= hot
    assert hot.isdisjoint(layout.rows("prior_means"))
    assert not len(start("joiner", world, None).job.space.replicas.originals)


def test_a_rare_row_stays_shared(world):
    model = start("joiner", world, None, {"threads": 30, "epochs": 1, "graph_epochs": 1})
    assert not len(model.job.space.replicas.originals)


@pytest.mark.parametrize("workers", [3, 5])
def test_replicas_merge_between_their_mean_and_their_sum(world, workers):
    model = start("joiner", world, None, {"threads": workers, "beta": 0, "graph.prior": 0, **LONG})
    space, replicas = model.job.space, model.job.space.replicas
    before = space.vectors["row"][replicas.originals].astype(float)
    run_round(model.job, 0, model.job.steps // 2000, workers)

    replica_rows = (
        replicas.first + replicas.stride * np.arange(workers)[:, None] + np.arange(len(before))
    )
    ways = space.vectors["row"][replica_rows] - before
    summed = ways.sum(axis=0)
    shares = np.minimum((ways**2).sum(axis=(0, 2)) / (summed**2).sum(axis=1), 1)
    after = space.vectors["row"][replicas.originals]
    np.testing.assert_allclose(after, before + shares[:, None] * summed, atol=1e-5)
    assert 1 / workers <= shares.min() < 0.9
    np.testing.assert_allclose(
        space.squares[replicas.originals], space.squares[replica_rows].sum(axis=0), rtol=1e-5
    )


def test_merging_more_often_takes_each_step_and_each_penalty_once(world):
    tables = []
    for merges in 1, 7:
        model = start("joiner", world, None, {"threads": 1})
        run_round(model.job, 0, model.job.steps // 20, 1, merges)
        tables.append(model.layout.table["row"])
    np.testing.assert_array_equal(*tables)


def test_replicas_merge_most_often_at_the_start(world):
    replicas = start("joiner", world, None, {"threads": 30, **LONG}).job.space.replicas
    assert [merges_in(number, 200, replicas, 30) for number in (0, 3, 199)] == [120, 30, 10]
    assert merges_in(0, 200, start("joiner", world, None).job.space.replicas, 2) == 1


def test_a_replica_keeps_its_partner_under_score_coupling(world):
    space = start("joiner", world, None, {"threads": 3, "coupling": "score", **LONG}).job.space
    rows, replicas = space.replicas.originals, space.replicas
    tied = space.partners[rows] != rows
    assert tied.any() and not tied.all()
    for worker in range(3):
        replica_rows = replicas.rows[rows] + worker * replicas.stride
        np.testing.assert_array_equal(
            space.partners[replica_rows], np.where(tied, space.partners[rows], replica_rows)
        )


def test_a_whole_run_with_replicas_learns_as_much_as_one_without(world, tmp_path, monkeypatch):
    monkeypatch.setattr(choosing, "FEWEST_WRITES", 0.05)
    assert len(start("joiner", world, None, {"threads": 6}).job.space.replicas.originals) > 100
    runs = (load(fit("joiner", world, tmp_path / str(n), {"threads": n}).path) for n in (1, 6))
    (alone, replicated) = [
        (
            run.eval_links()["vectors"]["filtered"]["mrr"],
            np.mean([x.id[0] == "c" for x in run.nearest("ctown3", among="words", top=8)]),
        )
        for run in runs
    ]
    assert min(alone) > 0.5
    assert replicated == pytest.approx(alone, abs=0.1)
