from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from joiner.training.glove import cooccurrences


@given(
    tokens=st.lists(st.integers(-1, 5), min_size=1, max_size=60),
    window=st.integers(1, 7),
    budget=st.sampled_from([1000, 5000, 10**6]),
)
def test_counts_are_the_same_under_any_budget(tokens, window, budget):
    expected = Counter()
    for i in range(len(tokens)):
        for j in range(i + 1, min(i + window + 1, len(tokens))):
            if -1 not in tokens[i : j + 1]:
                expected[tuple(sorted([tokens[i], tokens[j]]))] += 1 / (j - i)
    with TemporaryDirectory() as scratch:
        parts = cooccurrences(np.array(tokens, np.int32), 6, window, budget, Path(scratch))
        found = [((a, b), count) for part in parts for a, b, count in zip(*part, strict=True)]
    assert len(found) == len(expected)
    assert dict(found) == pytest.approx(dict(expected), rel=1e-5)
