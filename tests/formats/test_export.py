import gzip
from urllib.parse import unquote

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from joiner.base.errors import JoinerError
from joiner.formats import export
from joiner.formats.export import escape_key, write_vectors

KEYS = ["New York", "New_York", "New%20York", "100%", "Zürich\xa0HB"]
VECTORS = np.arange(10, dtype=np.float32).reshape(5, 2) / 7


def parse(data, binary):
    header, data = data.split(b"\n", 1)
    count, dim = map(int, header.split())
    keys, rows = [], []
    for _ in range(count):
        key, data = data.split(b" ", 1)
        end = 4 * dim if binary else data.index(b"\n")
        row, data = data[:end], data[end + 1 :]
        keys.append(unquote(key.decode()))
        rows.append(np.frombuffer(row, "<f4") if binary else [*map(float, row.split(b" "))])
    assert not data
    return keys, np.array(rows, np.float32)


@pytest.mark.parametrize(
    ("name", "format", "binary"),
    [
        ("v.txt", None, False),
        ("v.BIN", None, True),
        ("v.bin.gz", None, True),
        ("v.bin", "word2vec", False),
    ],
)
def test_keys_and_floats_of_every_size_round_trip(tmp_path, monkeypatch, name, format, binary):
    monkeypatch.setattr(export, "_BLOCK_VALUES", 4000)
    vectors = np.random.default_rng(0).integers(2**32, size=(5, 2000), dtype=np.uint32).view("f4")
    vectors[~np.isfinite(vectors)] = 0
    write_vectors(KEYS, vectors, tmp_path / name, format)
    data = (tmp_path / name).read_bytes()
    keys, rows = parse(gzip.decompress(data) if name.endswith("gz") else data, binary)
    assert keys == KEYS
    assert rows.tobytes() == vectors.tobytes()


def test_npy_has_its_keys_beside_it(tmp_path):
    write_vectors(KEYS, VECTORS, tmp_path / "new" / "v.npy")
    assert np.array_equal(np.load(tmp_path / "new/v.npy"), VECTORS)
    keys = (tmp_path / "new/v.keys.txt").read_text(encoding="utf-8").split()
    assert keys == ["New%20York", "New_York", "New%2520York", "100%", "Zürich%C2%A0HB"]


@given(st.text("%20aF é\t\n\x1c\x85\u2028", min_size=1))
def test_any_key_is_one_recoverable_word(key):
    (word,) = escape_key(key).split()
    assert unquote(word) == key


@pytest.mark.parametrize("existing", ["v.npy", "v.keys.txt"])
def test_nothing_is_replaced_unasked(tmp_path, existing):
    (tmp_path / existing).write_text("mine")
    with pytest.raises(JoinerError, match="--overwrite"):
        write_vectors(KEYS, VECTORS, tmp_path / "v.npy")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
    write_vectors(KEYS, VECTORS, tmp_path / "v.npy", overwrite=True)
    assert (tmp_path / existing).read_bytes() != b"mine"


def test_a_failed_export_leaves_the_old_file(tmp_path):
    (tmp_path / "v.txt").write_text("mine")
    with pytest.raises(ValueError, match="zip"):
        write_vectors(KEYS[:-1] * 2, VECTORS, tmp_path / "v.txt", overwrite=True)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
