"""The mechanism that presents an older folder as one of today's."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from joiner import JoinerError, train
from joiner.store import replacing, storage
from joiner.store.dataset import Dataset
from joiner.store.run import Run
from joiner.store.upgrade import dataset as dataset_upgrade
from joiner.store.upgrade.step import Step


@pytest.fixture
def old(tmp_path):
    return shutil.copytree(Path(__file__).parents[1] / "released/format1", tmp_path / "old")


def test_each_step_reads_the_files_that_the_step_before_it_derived(old, monkeypatch):
    def changing(change):
        return lambda folder: {"counts.npy": lambda: change(folder.array("counts.npy"))}

    steps, stored = dataset_upgrade.STEPS, np.load(old / "data/counts.npy")
    monkeypatch.setitem(steps, 1, steps[1]._replace(files=changing(lambda counts: counts + 1)))
    monkeypatch.setitem(steps, 2, steps.get(2, Step())._replace(files=changing(np.negative)))
    dataset = Dataset.open(old / "data")
    dataset.copy_file("counts.npy", old / "copy")
    for counts in dataset.vocabulary.counts, np.load(old / "copy/counts.npy"):
        np.testing.assert_array_equal(counts, -(stored + 1))
    np.testing.assert_array_equal(np.load(old / "data/counts.npy"), stored)


def test_adding_a_file_changes_only_the_list_of_files_in_an_old_manifest(old):
    before = json.loads((old / "data/manifest.json").read_text())
    with replacing.amending(Dataset.open(old / "data")) as draft:
        storage.write_list(draft / "added.txt", ["a"])
    after = json.loads((old / "data/manifest.json").read_text())
    assert {"added.txt", "tokens.npy"} <= after.pop("files").keys()
    assert after == before


def test_held_out_triples_that_went_with_the_dataset_are_asked_for(old):
    assert len(Run.open(old / "run").whole_graph().test) == 3
    (old / "data").rename(old / "moved")
    with pytest.raises(JoinerError, match="Pass --data"):
        Run.open(old / "run").whole_graph()
    assert len(Run.open(old / "run").whole_graph(old / "moved").test) == 3


def test_resuming_keeps_an_earlier_default_but_refuses_another_value(old):
    def resume(**more):
        settings = {"dim": 20, "epochs": 20, "graph_epochs": 20, **more}
        return train(data=old / "data", out=old / "run", settings=settings, resume=True)

    assert resume().info()["settings"]["graph"]["margin"] == 6
    with pytest.raises(JoinerError, match=r"graph.margin \(6.0 then, 7.0 now\)"):
        resume(**{"graph.margin": 7})


def test_an_old_manifest_that_lacks_a_field_is_reported_as_damaged(old):
    fields = json.loads((old / "run/manifest.json").read_text())
    del fields["settings"]
    (old / "run/manifest.json").write_text(json.dumps(fields))
    with pytest.raises(JoinerError, match=r"manifest\.json is damaged"):
        Run.open(old / "run")
