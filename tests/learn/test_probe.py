"""A probe on hidden states, which denoises another model's scores."""

import numpy as np
import pytest

from joiner.learn.probe import disagreement


def noisy_scores(count):
    """Each of two tasks has its own direction in the states, and the scores add noise to that."""
    random = np.random.default_rng(0)
    states, tasks = random.normal(size=(count, 20)).astype(np.float32), np.arange(count) % 2
    truth = np.where(tasks, states[:, 0], -states[:, 0])
    return states, truth + random.normal(size=count), tasks, truth


def test_the_disagreement_points_from_a_noisy_score_towards_the_truth():
    states, scores, tasks, truth = noisy_scores(2000)
    found = disagreement(states, scores, tasks, np.arange(2000) // 3)
    assert np.corrcoef(found, truth - scores / 2)[0, 1] > 0.9
    assert abs(np.corrcoef(found, scores)[0, 1]) < 0.01


def test_states_that_say_nothing_do_not_echo_the_scores():
    states, scores, tasks, _ = noisy_scores(2000)
    assert disagreement(states[:, 1:], scores, tasks, np.arange(2000)).std() < 0.25


@pytest.mark.parametrize("count", [1, 30])
def test_a_single_group_has_nothing_to_learn_from(count):
    states, scores, tasks, _ = noisy_scores(count)
    assert disagreement(states, scores, tasks, np.zeros(count, int)).tolist() == [0] * count
