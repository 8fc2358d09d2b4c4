"""Workers' own copies of the rows that all of them write."""

import numpy as np
import pytest
from planted import start

from joiner_kernels.round import run_round


def test_the_commonest_words_and_the_relations_are_copied(world):
    model = start("joiner", world, None, {"threads": 4, "graph_epochs": 5000})
    hot, layout = set(model.job.space.copies.originals.tolist()), model.layout
    assert {*layout.rows("relations"), layout.starts["words"], layout.starts["contexts"]} <= hot
    assert hot.isdisjoint(layout.rows("guesses"))
    assert not len(start("joiner", world, None).job.space.copies.originals)


def test_a_rare_row_stays_shared(world):
    model = start("joiner", world, None, {"threads": 30, "epochs": 1, "graph_epochs": 1})
    assert not len(model.job.space.copies.originals)


@pytest.mark.parametrize("workers", [3, 5])
def test_copies_merge_between_their_mean_and_their_sum(world, workers):
    model = start("joiner", world, None, {"threads": workers, "beta": 0, "graph.prior": 0})
    space, copies = model.job.space, model.job.space.copies
    before = space.vectors["row"][copies.originals].astype(float)
    run_round(model.job, 0, model.job.turns // 20, workers)

    seats = copies.first + copies.stride * np.arange(workers)[:, None] + np.arange(len(before))
    ways = space.vectors["row"][seats] - before
    summed = ways.sum(axis=0)
    shares = np.minimum((ways**2).sum(axis=(0, 2)) / (summed**2).sum(axis=1), 1)
    after = space.vectors["row"][copies.originals]
    np.testing.assert_allclose(after, before + shares[:, None] * summed, atol=1e-5)
    assert 1 / workers <= shares.min() < 0.9
    np.testing.assert_allclose(
        space.squares[copies.originals], space.squares[seats].sum(axis=0), rtol=1e-5
    )


def test_a_copy_keeps_its_partner_under_score_coupling(world):
    space = start("joiner", world, None, {"threads": 3, "coupling": "score"}).job.space
    rows, copies = space.copies.originals, space.copies
    tied = space.partners[rows] != rows
    assert tied.any() and not tied.all()
    for worker in range(3):
        seats = copies.seats[rows] + worker * copies.stride
        np.testing.assert_array_equal(
            space.partners[seats], np.where(tied, space.partners[rows], seats)
        )
