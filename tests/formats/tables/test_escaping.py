"""Whatever joiner writes for a spreadsheet, it reads back unchanged."""

import csv
import io
import re
from contextlib import redirect_stdout

import numpy as np
import pyarrow
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from pyarrow import parquet

from joiner.formats.tables.columns import ENTITY_ID, NAME, TRIPLE
from joiner.formats.tables.pairs import read_pairs
from joiner.formats.tables.queries import PREDICT, read_queries
from joiner.formats.tables.reader import read_table
from joiner.formats.vectors.export import Point, metadata_lines, write_vectors
from joiner.preprocess.anchors.hand_made import ANCHOR
from joiner_cli.output import show_tsv

AWKWARD = ["@ann", "'@ann", "''@ann", "'s-Hertogenbosch", "=1", "-ase", "+1", "a,-b", "a,'-b"]
AWKWARD += ["3'-UTR", '"Al" Y', "'\"Al", "''", "'", "# 1"]
ids = st.lists(
    st.text("''\"=+-@＝ ,;#a", min_size=1, max_size=6).map(str.strip).filter(bool),
    min_size=1,
    max_size=6,
    unique=True,
)


def written(path, header, rows):
    with path.open("w", encoding="utf-8") as file, redirect_stdout(file):
        show_tsv(header, rows)
    return path


def cells_of(path, columns):
    return [cells for _, cells in read_table(path, columns)]


@given(ids)
@example(AWKWARD)
def test_printed_tables_read_back(tmp_path_factory, keys):
    path, rows = tmp_path_factory.getbasetemp() / "printed", [[key] * 3 for key in keys]
    written(path, ["head", "relation", "tail", "score"], [[*row, 0.5] for row in rows])
    assert cells_of(path, TRIPLE) == rows
    assert [[*pair[1:4]] for pair in read_pairs(path)] == rows
    for row in csv.reader(io.StringIO(path.read_text("utf-8")), delimiter="\t"):
        assert not any(re.search(r"(^|[,;])\s*[-=+@＝]", cell) for cell in row)

    written(path, ["line", "head", "relation", "tail"], [[1, *row] for row in rows])
    assert [[*query.cells.values()] for query in read_queries(path, PREDICT, "utf-8")] == rows

    written(path, ["word", "entity", "name"], rows)
    assert cells_of(path, ANCHOR) == [row[:2] for row in rows]


@given(ids)
@example(AWKWARD)
def test_exports_read_back(tmp_path_factory, keys):
    folder, rows = tmp_path_factory.mktemp("exports"), [[key, key] for key in keys]
    for name in "v.csv", "v.parquet":
        write_vectors(keys, np.ones((len(keys), 2), np.float32), folder / name)
        assert cells_of(folder / name, [ENTITY_ID, NAME]) == rows
    lines = metadata_lines(Point(f"{key}a", key, "entity") for key in keys if key[0] != "#")
    (folder / "metadata.tsv").write_text("\n".join(lines), "utf-8")
    assert cells_of(folder / "metadata.tsv", [ENTITY_ID, NAME]) == [
        [k, f"{k}a"] for k in keys if k[0] != "#"
    ]


@pytest.mark.parametrize("key", AWKWARD)
def test_a_long_table_reads_back_as_a_short_one_does(tmp_path, monkeypatch, key):
    monkeypatch.setattr("joiner.base.files.BLOCK_SIZE", 1 << 14)
    rows = [[*"arb"]] * 4000 + [[key] * 3] + [[*"arb"]] * 2000
    assert cells_of(written(tmp_path / "t", ["head", "relation", "tail"], rows), TRIPLE) == rows


def test_parquet_has_no_guards(tmp_path):
    table = pyarrow.table({"head": ["'@ann"], "relation": ["r"], "tail": ["'=1"]})
    parquet.write_table(table, tmp_path / "t")
    assert cells_of(tmp_path / "t", TRIPLE) == [["'@ann", "r", "'=1"]]
    assert read_queries(tmp_path / "t", PREDICT, "utf-8")[0].cells["head"] == "'@ann"
