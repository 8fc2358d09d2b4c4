import json
import shutil

import pytest
from planted import DIM, PLACES, TOPICS, fit

from joiner import describe
from joiner.base.errors import JoinerError


@pytest.fixture(scope="module")
def run(world, tmp_path_factory):
    out = tmp_path_factory.mktemp("info") / "run"
    return fit("joiner", world, out, {"epochs": 1, "graph_epochs": 2}).path


def test_a_dataset_shows_its_inputs_and_the_anchors_that_train_would_find(joiner, world):
    before = sorted(world.path.iterdir())
    facts = joiner.json("info", world.path)
    assert facts["kind"] == "dataset"
    assert {file["role"] for file in facts["inputs"]} >= {"text", "triples", "test"}
    assert facts["sizes"]["triples"]["test"] == 60
    assert facts["anchors"]["by_name"] == TOPICS * PLACES
    assert "text.txt" in joiner("info", world.path).stdout
    assert sorted(world.path.iterdir()) == before


def test_the_latest_run_is_the_default_and_needs_no_dataset(joiner, run):
    assert "no finished run" in joiner("info", status=1).stderr
    shutil.copytree(run, joiner.folder / "runs/moved")
    facts = joiner.json("info")
    assert (facts["path"], facts["state"]) == ("runs/moved", "finished")
    assert facts["dataset"]["state"] == "missing"
    assert facts["settings"]["dim"] == DIM
    assert "samples" not in facts["settings"]["coupling"]
    assert ["coupling.beta", "0.001"] in map(str.split, joiner("info").stdout.splitlines())


def test_an_unfinished_run_says_so(joiner, run):
    manifest = json.loads((run / "manifest.json").read_text())
    shutil.copytree(run, joiner.folder / "runs/new")
    (joiner.folder / "runs/new/manifest.json").write_text(json.dumps(manifest | {"finished": None}))
    facts = joiner.json("info")
    assert (facts["state"], facts["checkpoint"]) == ("unfinished", None)
    assert "--resume" in joiner("info", "runs/new").stderr


def test_a_run_knows_its_dataset(run):
    assert describe(run)["dataset"]["state"] == "present"


@pytest.mark.parametrize(
    ("manifest", "message"),
    [
        ('{"name": "a web page"}', "not a folder that joiner made"),
        ('{"product": "joiner", "kind": ["run"]}', "not a folder that joiner made"),
        ('{"product": "joiner", "kind": "run"}', "damaged"),
    ],
)
def test_foreign_and_damaged_folders_are_refused(tmp_path, manifest, message):
    (tmp_path / "manifest.json").write_text(manifest)
    with pytest.raises(JoinerError, match=message):
        describe(tmp_path)


def test_a_run_with_no_graph_shows_no_reranker_settings(world, tmp_path, joiner):
    settings = joiner.json("info", fit("skipgram", world, tmp_path / "run").path)["settings"]
    assert set(settings) == {"dim", "seed", "threads", "text"}
