import csv
import functools
import gzip
import itertools
import json
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import unquote

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace
from planted_facts import spelt
from pyarrow import BufferReader, parquet
from xopen import xopen

from joiner.api import Embeddings
from joiner.base.errors import JoinerError
from joiner.formats.vectors import export
from joiner.formats.vectors import tables as vector_tables
from joiner.formats.vectors.export import escape_key, write_vectors
from joiner.formats.vectors.tables import decimal_rows
from joiner.store.run import ARRAYS, Run
from joiner_kernels.graph.models import GRAPH_MODELS

RELEASED = Path(__file__).parents[2] / "released/format1"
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


def read_table(path):
    """Return a table's rows as the manual says to read them."""
    if path.suffix == ".parquet":
        return parquet.read_table(path).to_pylist()
    with xopen(path, encoding="utf-8", newline="") as file:
        if ".jsonl" in path.suffixes:
            return [json.loads(line) for line in file]
        rows = []
        for cells in csv.DictReader(file):
            row = {"id": cells.pop("id").removeprefix("'")}
            row |= {key: cells.pop(key) for key in ("name", "kind")}
            for title, cell in cells.items():
                if cell:
                    row.setdefault(title.partition("_")[0], []).append(float(cell))
            rows.append(row)
        return rows


@pytest.mark.parametrize("name", ["v.parquet", "v.jsonl", "v.csv", "v.csv.gz", "v.jsonl.xz"])
def test_tables_give_back_every_id_and_float(tmp_path, monkeypatch, name):
    monkeypatch.setattr(vector_tables, "TEXT_VALUES", 1000)
    monkeypatch.setattr(vector_tables, "GROUP_VALUES", 1000)
    keys = [*KEYS, "=1+1", "'=1+1", "'tis", " -2", 'a,"b";=c', "two\nlines", "007", "東京"]
    vectors = np.random.default_rng(0).integers(2**32, size=(13, 500), dtype=np.uint32).view("f4")
    vectors[~np.isfinite(vectors)] = 0
    assert write_vectors(keys, vectors, tmp_path / name)["vectors"] == len(keys)
    rows = read_table(tmp_path / name)
    assert [row["id"] for row in rows] == keys
    assert np.float32([row["vector"] for row in rows]).tobytes() == vectors.tobytes()


def test_a_csv_holds_no_formula(tmp_path):
    write_vectors(["=1+1", "@a", " +b", "a;=b", "\t-c"], VECTORS, tmp_path / "v.csv")
    lines = (tmp_path / "v.csv").read_text("utf-8").splitlines()
    assert lines[0] == "id,name,kind,vector_0,vector_1"
    for separator in ",;":
        cells = [cell for row in csv.reader(lines, delimiter=separator) for cell in row]
        assert not [cell for cell in cells if cell.lstrip().startswith(tuple("=+-@"))]


def test_parquet_is_not_compressed_twice(tmp_path):
    with pytest.raises(JoinerError, match="its own compression"):
        write_vectors(KEYS, VECTORS, tmp_path / "v.parquet.gz")


def test_parquet_goes_down_a_pipe():
    command = "export", RELEASED / "transd", "--what", "all", "--format", "parquet", "--out", "-"
    data = subprocess.check_output([sys.executable, "-m", "joiner_cli", *command])
    table = parquet.read_table(BufferReader(data))
    assert table.column_names == ["id", "name", "kind", "vector", "extra"]
    assert set(table["kind"].to_pylist()) == {"entity", "relation"}


def ranks_from(rows, formula, triples, known):
    """Rank by the exported rows and the exported formula, with nothing of joiner's."""
    entities, relations = (
        {
            row["id"]: SimpleNamespace(**{k: np.squeeze(v) for k, v in row.items()})
            for row in rows
            if row["kind"] == kind
        }
        for kind in ("entity", "relation")
    )
    names = {"dot": np.dot, "norm": np.linalg.norm, "sum": np.sum, "real": np.real, "conj": np.conj}
    names["complex"] = lambda row: np.array(row[::2]) + 1j * np.array(row[1::2])
    names["pairs"] = lambda z: np.column_stack([z.real, z.imag]).ravel()
    project = eval(f"lambda e, r: {formula['p']}", names)
    ranks = []
    for triple, (side, end) in itertools.product(triples, [("head", 0), ("tail", 2)]):
        score, r = eval(f"lambda h, r, t, p: {formula[side]}", names), relations[triple[1]]
        competitors = [(*triple[:end], e, *triple[end + 1 :]) for e in entities]
        scores = {
            (h, key, t): score(entities[h], r, entities[t], functools.partial(project, r=r))
            for h, key, t in competitors
        }
        beating = [competitor for competitor in competitors if scores[competitor] > scores[triple]]
        ranks.append((1 + len(beating), 1 + len(set(beating) - known)))
    return np.array(ranks).T


@pytest.mark.parametrize("reciprocal", [False, True])
@pytest.mark.parametrize(
    ("model", "metric"), [(name, m) for name, model in GRAPH_MODELS.items() for m in model.metrics]
)
def test_an_export_reproduces_the_vectors_ranking(tmp_path, model, metric, reciprocal):
    run, random = Run.open(RELEASED / "run"), np.random.default_rng(0)
    graph, extras = run.whole_graph(), ["entity_extras", "relation_extras"]
    names = ["words", "entities", "relations"]
    names += [name for name in extras if getattr(GRAPH_MODELS[model], name)]
    names += ["relation_inverses", "entity_biases"] * reciprocal
    shutil.copytree(run.path, tmp_path / "run")
    for name in names:
        table, is_wide = ARRAYS[name]
        array = random.normal(0, 0.3, (run.count(table), *[run.manifest.settings.dim] * is_wide))
        np.save(tmp_path / f"run/vectors/{name}.npy", array.astype(np.float32))
    settings = run.manifest.settings
    settings = replace(settings, graph=replace(settings.graph, model=model, metric=metric))
    loaded = Embeddings(
        Run(tmp_path / "run", replace(run.manifest, settings=settings, vectors=names))
    )
    expected = loaded.eval_links(data=run.dataset_path)["vectors"]
    known = {*spelt(run, np.concatenate([graph.train, graph.valid, graph.test]))}
    for out in tmp_path / "v.parquet", tmp_path / "v.jsonl", tmp_path / "v.csv":
        formula = loaded.export(out, what="all")["formula"]
        both = ranks_from(read_table(out), formula, spelt(run, graph.test), known)
        for key, ranks in zip(["raw", "filtered"], both, strict=True):
            assert ranks.mean() == pytest.approx(expected[key]["mean_rank"])
            assert (1 / ranks).mean() == pytest.approx(expected[key]["mrr"])
    assert json.loads(parquet.read_schema(tmp_path / "v.parquet").metadata[b"formula"]) == formula


def test_decimals_give_back_floats_of_every_size():
    random = np.random.default_rng(0)
    tens = np.float32(10.0 ** np.arange(-45, 39))
    edges = [tens, np.nextafter(tens, 0), np.nextafter(tens, np.inf), np.float32([0, -0.0])]
    drawn = random.integers(2**32, size=20_000, dtype=np.uint32).view(np.float32)
    values = np.concatenate([*edges, drawn[np.isfinite(drawn)]])
    rows = decimal_rows(np.stack([values, -values]), b",")
    read = np.float32([json.loads(b"[%b]" % row) for row in rows])
    assert read.tobytes() == values.tobytes() + (-values).tobytes()
    assert (
        bytes(*decimal_rows(np.float32([[1, -0.5, 100.25, 0.03125]]))) == b"1.0 -0.5 100.25 0.03125"
    )
    with pytest.raises(JoinerError, match="not finite"):
        decimal_rows(np.float32([[1, np.nan]]))


def test_blocks_are_written_in_order(tmp_path):
    vectors = np.random.default_rng(0).normal(size=(3000, 1024)).astype(np.float32)
    write_vectors([f"k{row}" for row in range(3000)], vectors, tmp_path / "v.txt")
    lines = (tmp_path / "v.txt").read_text().splitlines()[1:]
    assert [line.partition(" ")[0] for line in lines] == [f"k{row}" for row in range(3000)]
    assert np.array_equal(np.float32([line.split()[1:] for line in lines[::97]]), vectors[::97])
