"""Workers' own replicas of the rows that all of them write."""

import numpy as np
import pytest
from planted import start

from joiner_kernels.round import run_round


def test_the_commonest_words_and_the_relations_are_copied(world):
    model = start("joiner", world, None, {"threads": 4, "epochs": 500, "graph_epochs": 5000})
    hot, layout = set(model.job.space.replicas.originals.tolist()), model.layout
    assert {*layout.rows("relations"), layout.starts["words"], layout.starts["contexts"]} <= hot
    assert hot.isdisjoint(layout.rows("prior_means"))
    assert not len(start("joiner", world, None).job.space.replicas.originals)


def test_a_rare_row_stays_shared(world):
    model = start("joiner", world, None, {"threads": 30, "epochs": 1, "graph_epochs": 1})
    assert not len(model.job.space.replicas.originals)


@pytest.mark.parametrize("workers", [3, 5])
def test_copies_merge_between_their_mean_and_their_sum(world, workers):
    model = start("joiner", world, None, {"threads": workers, "beta": 0, "graph.prior": 0})
    space, replicas = model.job.space, model.job.space.replicas
    before = space.vectors["row"][replicas.originals].astype(float)
    run_round(model.job, 0, model.job.steps // 20, workers)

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


def test_a_copy_keeps_its_partner_under_score_coupling(world):
    space = start("joiner", world, None, {"threads": 3, "coupling": "score"}).job.space
    rows, replicas = space.replicas.originals, space.replicas
    tied = space.partners[rows] != rows
    assert tied.any() and not tied.all()
    for worker in range(3):
        replica_rows = replicas.rows[rows] + worker * replicas.stride
        np.testing.assert_array_equal(
            space.partners[replica_rows], np.where(tied, space.partners[rows], replica_rows)
        )
