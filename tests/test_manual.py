"""The manual's estimator example runs. Other examples: test_tutorial.py and test_api.py."""

import numpy as np
from pages import examples


def test_the_estimator_example_learns_a_planted_relation():
    random = np.random.default_rng(0)
    first, noise = random.normal(size=(2, 1200, 100))
    labels = np.arange(1200) % 2
    rows = np.hstack([first, noise + 3 * first * labels[:, None]])
    names = {"rows": rows[:1000], "labels": labels[:1000]}
    (example,) = examples("relations.md", "python")
    exec(example, names)
    assert len(names["mapped"]) == 1000
    assert names["model"].score(rows[1000:], labels[1000:]) > 0.9
