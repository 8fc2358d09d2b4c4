import subprocess
import sys

import numpy as np
import pytest
from planted import preprocess

from joiner.base.errors import JoinerError
from joiner.store import storage
from joiner.store.dataset import BREAK, Dataset

INPUTS = ["--text", "text.txt", "--triples", "train.tsv", "--names", "names.tsv"]


@pytest.fixture(autouse=True)
def inputs(tmp_path):
    (tmp_path / "text.txt").write_text("We left New York for Paris.\n\n" * 5 + "Seldom\n")
    (tmp_path / "train.tsv").write_text("Q60\tnear\tQ90\nQ1\tnear\tQ2\n")
    (tmp_path / "names.tsv").write_text("Q60\tNew York\nQ90\tParis\n")


def test_preprocess_then_anchors(joiner, tmp_path):
    summary = joiner.json("preprocess", *INPUTS)
    assert [summary[key] for key in ["tokens", "words", "entities", "relations"]] == [25, 5, 4, 1]
    assert summary["triples"] == {"train": 2, "valid": 0, "test": 0}
    assert summary["dropped"]["tokens under the minimum count"] == 1
    assert Dataset.open(tmp_path / "data").tokens.tolist() == [0, 1, 4, 2, 3, BREAK] * 5
    assert joiner.json("anchors") == {
        "anchors": 2,
        "by_name": 2,
        "by_link": 0,
        "coverage": {"words": 0.4, "entities": 0.5, "tokens": 0.4, "triples": 0.5},
    }
    assert "Tokens covered" in joiner("anchors").stdout


@pytest.mark.parametrize(("side", "absent"), [(INPUTS[:2], "entities"), (INPUTS[2:], "tokens")])
def test_either_side_may_be_left_out(joiner, side, absent):
    assert joiner.json("preprocess", *side)[absent] == 0
    assert joiner.json("anchors")["anchors"] == 0


@pytest.mark.parametrize(
    ("args", "status", "message"),
    [
        (["preprocess"], 2, "--triples, --names or --descriptions"),
        (["preprocess", "--text", "text.txt", "--valid", "names.tsv"], 2, "--valid needs a graph"),
        (["preprocess", "--text", "text.txt", "--min-count", 9], 1, "Lower --min-count"),
        (["anchors"], 1, "Run joiner preprocess"),
    ],
)
def test_errors_say_what_to_do(joiner, tmp_path, args, status, message):
    assert message in joiner(*args, status=status).stderr
    assert len(list(tmp_path.iterdir())) == 3


def test_nothing_is_lost_to_a_second_run(tmp_path):
    data, text = tmp_path / "data", tmp_path / "text.txt"
    first = preprocess(data, text=[text]).manifest
    (tmp_path / "bad.txt").write_bytes(b"\xff")
    with pytest.raises(JoinerError, match="--overwrite"):
        preprocess(data, text=[text])
    with pytest.raises(JoinerError, match="not UTF-8"):
        preprocess(data, text=[text, tmp_path / "bad.txt"], overwrite=True)
    with pytest.raises(JoinerError, match="a file of the dataset"):
        preprocess(data, text=[data / "words.txt"], overwrite=True)
    assert Dataset.open(data).manifest == first


def test_any_number_of_workers_gives_the_same_dataset(tmp_path, monkeypatch):
    def fingerprint(name, **options):
        sources = {"text": [tmp_path / "text.txt"], "triples": [tmp_path / "train.tsv"]}
        dataset = preprocess(tmp_path / name, names=tmp_path / "names.tsv", **sources, **options)
        return dataset.manifest.fingerprint

    whole = fingerprint("whole")
    monkeypatch.setattr("joiner.preprocess.build.BATCH_SIZE", 30)
    assert fingerprint("one", threads=1) == fingerprint("two", threads=2) == whole
    assert fingerprint("other", min_count=1, threads=1) != whole


def test_ids_out_of_range_are_refused(tmp_path):
    dataset = preprocess(tmp_path / "data", text=[tmp_path / "text.txt"])
    np.save(dataset.path / "tokens.npy", np.array([0, 99], np.int32))
    storage.seal(dataset.path, dataset.manifest)
    with pytest.raises(JoinerError, match="out of range"):
        len(dataset.tokens)


def test_opening_a_dataset_imports_nothing_heavy():
    code = "import sys, joiner.store.run; print({'regex', 'xopen', 'numba'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
