"""The examples of docs/python.md, and the rest of the API on the run that they train."""

import contextlib
import io
import pkgutil
import re
import subprocess
import sys
from types import SimpleNamespace

import pytest
from pages import examples, page
from planted import DIM, PLACES, TOPICS, place, write_world

import joiner as api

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


def test_wrong_choices_are_usage_errors(run):
    for call in run.vectors, run.eval_links, lambda what: run.export("x.txt", what=what):
        with pytest.raises(api.UsageError, match="train"):
            call("train")


def test_every_name_is_documented_and_no_submodule():
    assert not {module.name for module in pkgutil.iter_modules(api.__path__)} & set(api.__all__)
    for name in api.__all__:
        assert getattr(api, name).__name__ == name
        assert f"joiner.{name}" in page("python.md")


def test_importing_the_package_imports_nothing_heavy():
    check = "import joiner_cli.main, sys; print({'numpy', 'regex', 'msgspec'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", check], text=True) == "set()\n"
