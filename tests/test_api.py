"""The examples of docs/python.md, and the rest of the API on the run that they train."""

import contextlib
import io
import pickle
import pkgutil
import re
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pandas
import polars
import pytest
from pages import examples, page
from planted import DIM, PLACES, TOPICS, place, write_world

import joiner as api
from joiner.formats.vectors.export import write_vectors

REAL_NAMES = {"atown0": "Paris", "atown1": "Lyon", "btown0": "Rome", "region 0": "France"}


@pytest.fixture(scope="module")
def session(tmp_path_factory):
    """What the page's examples leave behind, when run in order."""
    folder = tmp_path_factory.mktemp("python")
    write_world(folder)
    for path in folder.iterdir():
        text = path.read_text()
        for planted, real in REAL_NAMES.items():
            text = text.replace(planted, real)
        path.write_text(text)
    (folder / "terms.txt").write_text("Paris\nRome\n")
    names = {}
    with contextlib.chdir(folder), contextlib.redirect_stdout(io.StringIO()) as printed:
        exec("\n".join(examples("python.md", "python")), names)
    return SimpleNamespace(**names, folder=folder, printed=printed.getvalue().splitlines())


@pytest.fixture
def run(session, monkeypatch):
    monkeypatch.chdir(session.folder)
    return api.load()


def test_the_documented_examples_give_the_planted_answers(session):
    assert all(re.match(r"(Paris|Lyon|atown\d) \1 entity", line) for line in session.printed[:3])
    assert "paris" in "".join(session.printed[3:]).lower().replace("pariss", "")
    assert session.country.id == "France"
    assert [len(reply.answers) for reply in session.replies] == [5, 5]
    assert session.by_id["Rome"].shape == (DIM,)
    assert [*session.table["query"]] == ["Paris"] * 5 + ["Rome"] * 5
    assert session.around[0].id == "paris"
    assert session.mrr > 0.3
    assert session.anchors >= TOPICS * PLACES


def test_figures_are_those_of_the_command_line(run, joiner, tmp_path):
    questions = tmp_path / "questions.txt"
    questions.write_text("Paris Lyon Rome btown1\n")
    command = ["eval", "analogy", run.path.resolve(), "--questions", questions]
    assert run.eval_analogy(str(questions)) == joiner.json(*command)


def test_own_anchors_are_stored_and_listed(tmp_path, session):
    data, own = str(tmp_path / "data"), tmp_path / "own.tsv"
    api.make_dataset(data, text=[session.folder / "text.txt"], triples=session.folder / "train.txt")
    own.write_text("Paris\tFrance\nnowhere\tFrance\n")
    result = api.make_anchors(data, file=str(own))
    assert (result["count"], result["stored"], len(result["dropped"])) == (1, True, 1)
    assert [row[:2] for row in api.list_anchors(data)] == [("paris", "France")]


def test_a_joint_space_is_fitted_described_and_asked(run, tmp_path):
    pairs, out = tmp_path / "pairs.tsv", str(tmp_path / "space")
    places = [(topic, number) for topic in range(2, TOPICS) for number in range(1, PLACES)]
    pairs.write_text("".join(f"{place(t, n)}\tseat\t{place(t, 0)}\n" for t, n in places))
    api.fit_jointspace("runs/main", str(pairs), out, mu=0, dim=10, negatives=3)
    assert api.describe(out)["relations"] == ["seat"]
    (best,) = api.JointSpace(out).partners(place(5, 5), among="examples", top=1)["results"]
    assert best["partner"] == place(5, 0)
    scored = api.JointSpace(out).score([(place(5, 5), place(5, 0)), (place(5, 5), "qqqqqq")])
    assert [*polars.DataFrame(scored)["holds"]] == [True, None]
    assert scored["missing"] == ["qqqqqq"]


def test_a_run_is_indexed_and_searched_by_a_vector(session):
    run = api.load(session.folder / "runs/main")
    assert np.array_equal(run[["entity:Paris", "rome"]], [run["entity:Paris"], run.vector("rome")])
    with pytest.raises(KeyError, match=r"^There is no"):
        run["Pariss"]
    own, *others = run.nearest(run["entity:Paris"].tolist(), among="entities", top=4)
    assert (own.id, own.score) == ("Paris", pytest.approx(1))
    assert [a.id for a in others] == [
        a.id for a in run.nearest("entity:Paris", among="entities")[:3]
    ]
    assert {a.kind for a in run.nearest(run["paris"], top=50)} == {"word", "entity"}
    for wrong in np.ones(DIM + 1), np.zeros(DIM), np.full(DIM, np.nan), ["paris", 1], 7:
        with pytest.raises(api.JoinerError):
            run.nearest(wrong)
    with pytest.raises(api.UsageError, match="one vector"):
        run.nearest(["paris", run["rome"]])


def test_a_pickle_opens_from_any_folder_until_the_run_is_replaced(session, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    options = {"data": session.folder / "words", "out": "run", "settings": {"dim": 4, "epochs": 1}}
    trained = api.train("skipgram", **options)
    expected, pickled = trained.nearest("paris"), pickle.dumps(trained)
    with contextlib.chdir(session.folder):
        assert pickle.loads(pickled).nearest("paris") == pickle.loads(pickle.dumps(expected))
    api.train("skipgram", overwrite=True, **options)
    with pytest.raises(api.JoinerError, match="replaced"):
        pickle.loads(pickled)


@pytest.mark.parametrize("library", [pandas, polars])
def test_queries_take_frames_and_their_results_make_frames(session, library, monkeypatch):
    monkeypatch.chdir(session.folder)
    run = api.load("runs/main")
    queries = library.DataFrame({"relation": ["lies in"] * 2, "head": ["Paris", "Nowhere at all"]})
    queries = queries.join(library.DataFrame({"tail": ["?"]}), how="cross")
    answered = run.ask("predict", queries, known="mark", top=1, explain=True)
    table = library.DataFrame(answered)
    assert [[*table[column]] for column in ("line", "id")] == [[1, 2], ["France", ""]]
    assert answered[0].query == "Paris | lies in | ?" and "Nowhere" in answered[1].error
    for results in run.nearest("Paris"), run.analogy("Paris", "Lyon", "Rome"), answered:
        assert type(results) is api.Results
        assert [*library.DataFrame(results)["id"]] == [answer.id for answer in results]
    assert "entity" in library.DataFrame(api.list_anchors()).columns
    embedded = run.embed(library.Series(["Paris and Lyon", None, "Rome"]))
    assert np.array_equal(embedded, run.embed(["Paris and Lyon", "", "Rome"]))


def test_other_inputs_in_memory_give_what_their_files_do(session, tmp_path, monkeypatch):
    monkeypatch.chdir(session.folder)
    run = api.load("runs/main")
    scored = [("paris", "lyon", 9.5), ("paris", "rome", 2), ("lyon", "rome", 1)]
    for call, rows in [
        (run.eval_analogy, [("Paris", "Lyon", "Rome", "btown1")]),
        (run.eval_similarity, scored),
        (lambda given: api.list_anchors(file=given), [("paris", "France")]),
    ]:
        (tmp_path / "rows").write_text("".join("\t".join(map(str, row)) + "\n" for row in rows))
        assert call(rows) == call(pandas.DataFrame(rows)) == call(tmp_path / "rows")
    settings = {"dim": 4, "epochs": 1}
    sweep = api.run_sweep(tmp_path / "sweep", "skipgram", seeds=1, settings=settings, pairs=scored)
    assert not sweep.failed and "similarity" in str(sweep.rows())


def test_an_extractor_learns_from_an_iterator_and_reads_one(session, tmp_path, monkeypatch):
    monkeypatch.chdir(session.folder)
    run, lines = api.load("runs/main"), (session.folder / "train.txt").read_text().splitlines()
    stated = [" ".join(line.split("\t")) + "." for line in lines]
    stated += (session.folder / "text.txt").read_text().splitlines()[:300]
    pandas.DataFrame({"text": stated}).to_csv(tmp_path / "text.csv")
    found = []
    for name, text in ("a", lambda: iter(stated)), ("b", lambda: tmp_path / "text.csv"):
        run.fit_extractor(tmp_path / name, text=text())
        found.append({fact[:3] for fact in api.extract_facts(tmp_path / name, text())})
    assert found[0] == found[1] != set()


def test_wrong_choices_are_usage_errors(run):
    for call in run.vectors, run.eval_links, lambda what: run.export("x.txt", what=what):
        with pytest.raises(api.UsageError, match="train"):
            call("train")


def test_pandas_keeps_every_id_when_it_reads_exports_as_the_manual_says(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for ids in ["007", "08"], ["null", "NA", "=1", "'x"]:
        for ending in "csv", "jsonl", "parquet":
            vectors = np.ones((len(ids), 2), np.float32)
            write_vectors(ids, vectors, tmp_path / f"vectors.{ending}", overwrite=True)
        exec("\n".join(examples("export.md", "python")), names := {})
        for table in names["from_csv"], names["from_json"], pandas.read_parquet("vectors.parquet"):
            assert [*table["id"]] == ids


def test_every_name_is_documented_and_no_submodule():
    assert not {module.name for module in pkgutil.iter_modules(api.__path__)} & set(api.__all__)
    for name in api.__all__:
        assert getattr(api, name).__name__ == name
        assert f"joiner.{name}" in page("python.md")


def test_importing_the_package_imports_nothing_heavy():
    check = "import joiner_cli.main, sys; print({'numpy', 'regex', 'msgspec'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", check], text=True) == "set()\n"
