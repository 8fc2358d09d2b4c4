"""joiner jointspace fit, predict and export, on items that each belong to one of six groups."""

import numpy as np
import pytest
from planted import PLACES, TOPICS, fit, place

from joiner.base.errors import JoinerError, UsageError
from joiner.formats.vectors.export import write_vectors
from joiner.formats.vectors.word2vec import read_word2vec
from joiner.relations.jointspace.fit import fit_jointspace
from joiner.relations.jointspace.model import JointSpaceModel
from joiner.relations.jointspace.predict import best_partners, export_space, score_file

GROUPS, ITEMS, SEEN = 6, 180, 150


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("jointspace")
    random = np.random.default_rng(0)
    items = np.eye(8)[np.arange(ITEMS) % GROUPS] + random.normal(0, 0.05, (ITEMS, 8))
    names = [*(f"Item_{i}" for i in range(ITEMS - 1)), "=1+1"]
    write_vectors(names, items.astype(np.float32), folder / "items.bin")
    groups = random.normal(size=(GROUPS, 12)).astype(np.float32)
    write_vectors([f"group {g}" for g in range(GROUPS)], groups, folder / "groups.txt")
    rows = [f"item {i}\tin\tGroup {i % GROUPS}" for i in range(SEEN)]
    rows += [f"item {i}\tsingle\tGroup 0" for i in range(0, SEEN, GROUPS)]
    rows += ["item 1\trare\tgroup 1", "nothing\tin\tgroup 1"]
    (folder / "pairs.tsv").write_text("\n".join(rows))
    return folder / "pairs.tsv", folder / "items.bin", folder / "groups.txt"


@pytest.fixture(scope="module")
def model(inputs):
    pairs, *vectors = inputs
    fit_jointspace(pairs, pairs.parent / "model", *vectors)
    return JointSpaceModel.open(pairs.parent / "model")


def test_fit_reports_what_it_left_out(joiner, inputs):
    pairs, first, second = inputs
    call = ["jointspace", "fit", "--pairs", pairs, "--out", "m", "--vectors", first]
    result = joiner.json(*call, "--second-vectors", second, "--mu", 0.5)
    assert (list(result["relations"]), list(result["skipped"])) == (["in", "single"], ["rare"])
    assert result["missing"] == ["nothing"]
    assert result["relations"]["in"]["mu"] == 0.5
    assert "--overwrite" in joiner(*call, status=1).stderr
    assert "not both" in joiner(*call, "run", status=2).stderr


def test_a_model_outlives_its_run(joiner, world, tmp_path):
    fit("skipgram", world, tmp_path / "runs" / "one")
    rows = [f"{place(t, n)},{place(t, 0)}" for t in range(TOPICS) for n in range(1, PLACES - 1)]
    (tmp_path / "pairs.csv").write_text("\n".join(rows))
    assert "related" in joiner("jointspace", "fit", "--pairs", "pairs.csv", "--out", "m").stdout
    (tmp_path / "runs").rename(tmp_path / "gone")
    (tmp_path / "m").rename(tmp_path / "moved")
    call = ["--term", place(3, PLACES - 1), "--as", "first", "--among", "examples", "--top", 1]
    (best,) = joiner.json("jointspace", "predict", "moved", *call)["results"]
    assert (best["partner"], best["known"]) == (place(3, 0), False)


def test_scores_are_a_table_in_the_files_order(joiner, model, tmp_path):
    (tmp_path / "ask").write_text("item 0,group 0\nitem 0,group 1\n=1+1,group 5\nzz,group 0\n")
    done = joiner("jointspace", "predict", model.path, "--pairs", "ask", "--relation", "IN")
    rows = [line.split("\t") for line in done.stdout.splitlines()[1:]]
    assert [row[0] for row in rows] == ["item 0", "item 0", "'=1+1", "zz"]
    assert [row[4:6] for row in rows] == [["yes", "yes"], ["no", "no"], ["yes", "no"], ["", "no"]]
    assert float(rows[1][3]) < 0
    assert float(rows[0][6]) > 0.9 > 0.1 > float(rows[1][6]) and rows[3][6] == ""
    assert "'zz'" in done.stderr


def test_a_single_object_sets_its_terms_apart(model, tmp_path):
    (tmp_path / "ask").write_text("item 157,single,group 0\nitem 156,single,group 0\na,other,b\n")
    result = score_file(model, tmp_path / "ask", top=2)
    assert [(r["first"], r["holds"]) for r in result["results"]] == [
        ("item 156", True),
        ("item 157", False),
    ]
    assert result["unknown_relations"] == ["other"]


def test_partners_of_a_second_argument(model):
    result = best_partners(model, "group 2", "in", among="all", top=ITEMS // GROUPS)
    assert result["argument"] == {"in": "second"}
    marks = {row["partner"]: row["known"] for row in result["results"]}
    assert marks == {f"Item_{i}": i < SEEN for i in range(2, ITEMS, GROUPS)}
    similar = best_partners(model, "group 2", "in", top=ITEMS)["results"]
    assert SEEN < len(similar) < ITEMS
    with pytest.raises(JoinerError, match="no vector"):
        best_partners(model, "group 2", "in", "first")


def test_exported_partners_lie_together(joiner, model, tmp_path):
    with pytest.raises(UsageError, match="--relation"):
        export_space(model, "first", tmp_path / "x.txt")
    export_space(model, "first", tmp_path / "x.txt", "in")
    joiner("jointspace", "export", model.path, "--relation=in", "--what=second", "--out=y.bin")
    x, y = (read_word2vec(tmp_path / name)[1] for name in ("x.txt", "y.bin"))
    nearest = np.linalg.norm(x[:, None] - y, axis=2).argmin(axis=1)
    assert np.array_equal(nearest, np.arange(ITEMS) % GROUPS)


def test_a_failed_fit_keeps_the_old_model(model, inputs, tmp_path):
    (tmp_path / "few").write_text("item 0,group 0\nitem 1,group 1\n")
    with pytest.raises(JoinerError, match="Too few pairs"):
        fit_jointspace(tmp_path / "few", model.path, *inputs[1:], overwrite=True)
    assert JointSpaceModel.open(model.path).names == ["in", "single"]
