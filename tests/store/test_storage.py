from pathlib import Path

import numpy as np
import pytest

from joiner.base.errors import JoinerError
from joiner.store import storage


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a full device")
def test_a_full_disk_is_noticed_even_for_a_small_array():
    with pytest.raises(OSError, match="No space"):
        storage.write_array(Path("/dev/full"), np.arange(3))


def test_a_view_of_padded_rows_is_saved_as_a_plain_matrix(tmp_path):
    view = np.arange(32, dtype=np.float32).reshape(2, 16)[:, :5]
    storage.write_array(tmp_path / "a.npy", view)
    np.testing.assert_array_equal(storage.read_array(tmp_path / "a.npy", mapped=True), view)


def test_a_later_format_asks_for_an_upgrade(tmp_path):
    storage.write_manifest(tmp_path, storage.Manifest(kind="run", format=storage.FORMAT + 1))
    with pytest.raises(JoinerError, match="Upgrade joiner"):
        storage.read_manifest(tmp_path, "run", storage.Manifest)
