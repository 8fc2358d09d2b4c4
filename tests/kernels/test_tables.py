"""Arrays are laid out so that threads keep out of each other's way."""

import numpy as np
import pytest

from joiner_kernels.tables import aligned, for_workers, table


@pytest.mark.parametrize("like", [aligned(2, dtype=np.float64), aligned(3, 2000), table(5, 100)])
def test_each_workers_array_is_aligned_and_a_page_from_the_next(like):
    arrays = for_workers(3, like)
    used = [array[: len(like)] for array in arrays]
    starts = np.array([array.ctypes.data for array in used])
    assert all(np.array_equal(array, like) and array.dtype == like.dtype for array in used)
    assert not (starts % 64).any()
    assert (np.diff(starts) >= like.nbytes + 4096).all()
