"""False facts are stored with a dataset and its runs, and are in no split."""

from pathlib import Path

import pytest
from graphs import spelled, write

from joiner import api
from joiner.base.errors import UsageError
from joiner.store.dataset import Dataset
from joiner.store.run import Run

FACTS = "a,r,b\nb,r,c\nc,r,d\nd,r,a\n"
REVIEWED = "head,relation,tail,label\na,r,c,yes\nb,r,d,no\n"


@pytest.fixture
def made(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def make(files, **options):
        write(tmp_path, {"facts": FACTS, **files})
        api.make_dataset(**{"triples": "facts", "threads": 1, **options})
        return Dataset.open(Path("data"))

    return make


def test_false_facts_come_from_marked_rows_and_from_files(made):
    files = {"reviewed": REVIEWED, "wrong": "d,r,b\nb,r,d\nd,r,unknown\n"}
    dataset = made(files, triples=["facts", "reviewed"], false="wrong")
    assert (spelled(dataset, "false"), dataset.sizes.false) == (["b r d", "d r b"], 2)
    assert (dataset.graph.entities, len(dataset.graph.train)) == ([*"abcd"], 5)
    assert dataset.manifest.dropped == {"false facts with an id that is in no triple": 1}


@pytest.mark.parametrize("options", [{}, {"test": "held"}, {"test_share": 0.3, "valid_share": 0.3}])
def test_a_fact_that_is_both_is_reported_and_kept_as_false(made, options):
    dataset = made({"wrong": "a,r,b\n", "held": "a,r,b\na,r,c\n"}, false="wrong", **options)
    assert spelled(dataset, "false") == ["a r b"]
    assert all("a r b" not in spelled(dataset, split) for split in ("train", "valid", "test"))
    assert dataset.manifest.contradictions == [["a", "r", "b"]]


def test_the_yeses_of_a_reviewed_list_are_not_false(made):
    assert spelled(made({"reviewed": REVIEWED}, false="reviewed"), "false") == ["b r d"]


def test_the_false_rows_of_a_held_out_file_are_not_learnt_from(made):
    dataset = made({"held": REVIEWED}, test="held")
    assert (dataset.sizes.false, dataset.manifest.dropped) == (0, {"rows labelled false": 1})


def test_a_folders_false_facts_are_never_trained_on(made):
    files = {"graph/train.csv": FACTS, "graph/false.csv": "a,r,c\n"}
    with pytest.raises(UsageError, match=r"--false graph/false\.csv"):
        made(files, triples="graph")
    dataset = made(files, triples="graph", false="graph/false.csv")
    assert (len(dataset.graph.train), spelled(dataset, "false")) == (4, ["a r c"])


def test_a_run_keeps_them(made):
    made({"wrong": "a,r,c\n"}, false="wrong")
    api.train(out="run", settings={"threads": 1, "graph_epochs": 1})
    assert Run.open(Path("run")).triples("false").tolist() == [[0, 0, 2]]
    assert api.describe("run")["sizes"]["false"] == 1


@pytest.mark.parametrize("format", [1, 2])
def test_older_folders_have_none(format):
    folder = Path(__file__).parents[1] / "released" / f"format{format}"
    assert Dataset.open(folder / "data").triples("false").shape == (0, 3)
