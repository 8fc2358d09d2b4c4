"""The projector's files, and words and entities in one export."""

import csv
import io
import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from planted import fit

from joiner.base.errors import JoinerError
from joiner.formats.vectors.export import export_vectors, metadata_lines
from joiner.formats.vectors.tables import Point
from joiner.formats.vectors.word2vec import read_word2vec


@pytest.fixture(scope="module")
def run(world, tmp_path_factory):
    out = tmp_path_factory.mktemp("projector") / "run"
    return fit("joiner", world, out, {"epochs": 1, "graph_epochs": 2})


def test_a_word_and_an_entity_of_one_spelling_keep_their_own_vectors(run, tmp_path):
    export_vectors(run, "all", tmp_path / "all.bin")
    keys, vectors = read_word2vec(tmp_path / "all.bin")
    assert len(set(keys)) == len(run.keys("words")) + len(run.keys("entities"))
    for what, key in ("words", "atown0"), ("entities", "ENTITY/atown0"):
        own = run.vectors(what)[run.keys(what).index("atown0")]
        assert np.array_equal(vectors[keys.index(key)], own)


def test_a_tensorboard_folder_labels_each_row(joiner, run):
    joiner("export", run.path, "--what=all", "--format=projector", "--out=board")
    config = (joiner.folder / "board/projector_config.pbtxt").read_text()
    tensor, metadata = (joiner.folder / "board" / n for n in re.findall('_path: "(.*)"', config))
    header, *rows = (line.split("\t") for line in metadata.read_text().splitlines())
    assert header == ["label", "id", "kind"]
    assert [row[2] for row in rows[:4]] == ["word", "entity"] * 2
    for (_, key, kind), vector in zip(rows, np.loadtxt(tensor, "f4", delimiter="\t"), strict=True):
        what = "words" if kind == "word" else "entities"
        assert np.array_equal(vector, run.vectors(what)[run.keys(what).index(key)])


def test_a_tsv_has_its_labels_beside_it_and_replaces_nothing_unasked(run, tmp_path):
    (tmp_path / "r.metadata.tsv").write_text("mine")
    with pytest.raises(JoinerError, match="--overwrite"):
        export_vectors(run, "relations", tmp_path / "r.tsv")
    assert not (tmp_path / "r.tsv").exists()
    export_vectors(run, "relations", tmp_path / "r.tsv", overwrite=True)
    assert "lies in\tlies in\trelation\n" in (tmp_path / "r.metadata.tsv").read_text()


@given(st.lists(st.text('=+-@" ,;\t\r\n\x85\u2028a'), max_size=4))
def test_no_label_breaks_a_row_or_starts_a_formula(labels):
    text = "\n".join(metadata_lines(Point(label, label, "word") for label in labels))
    assert [line.count("\t") for line in text.splitlines()] == [2] * (len(labels) + 1)
    for separator in "\t,;":
        rows = list(csv.reader(io.StringIO(text), delimiter=separator))
        assert len(rows) == len(labels) + 1
        assert not any(re.match(r"\s*[-=+@]", cell) for row in rows for cell in row)
