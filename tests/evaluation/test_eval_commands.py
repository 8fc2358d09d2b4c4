"""eval and export as a user runs them, on a run whose vectors are planted."""

import numpy as np
import pytest
from conftest import Shell

from joiner.store import storage
from joiner.store.run import Run

WORDS = {  # most frequent first
    "man": [1, 0, 0, 0],
    "woman": [1, 1, 0, 0],
    "king": [0, 0, 1, 0],
    "queen": [0, 1, 1, 0],
    "paris": [0, 0, 0, 1],
    "rome": [-1, 0, 0, 0],
}
ENTITIES = {"city 1": [0, 0, 0, 1], "city 2": [1, 0, 0, 0], "land": [0, 1, 0, 0]}
QUESTIONS = """\
: family
Man Woman King Queen
man woman king rome
man woman New_York queen
: gram1
king queen man woman
"""


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("planted")
    names = ["man", "woman", "king", "queen", "Paris", "Rome"]
    sentences = [names[:end] for end in range(2, 7)]
    (folder / "text").write_text("".join(" ".join(words) + "\n" for words in sentences) * 20)
    (folder / "train").write_text("city 1\tin\tland\ncity 2\tnear\tcity 1\n")
    (folder / "test").write_text("city 2\tin\tland\n")
    (folder / "names").write_text("city 1\tParis\ncity 2\tRome\n")
    shell = Shell(folder)
    shell("preprocess", "--text=text", "--triples=train", "--test=test", "--names=names")
    shell("train", "--out=run", "--epochs=1", "--graph-epochs=1")
    run = Run.open(folder / "run")
    for what, planted in (("words", WORDS), ("entities", ENTITIES)):
        vectors = np.zeros_like(run.vectors(what))
        vectors[:, :4] = [planted[key] for key in run.keys(what)]
        np.save(run.path / "vectors" / f"{what}.npy", vectors)
    storage.seal(run.path, run.manifest)
    return run.path


def test_analogy_counts_what_it_asks_and_skips(joiner, run):
    (joiner.folder / "q").write_text(QUESTIONS)
    result = joiner.json("eval", "analogy", run, "--questions=q", "--top=0")
    expected = {"accuracy": 2 / 3, "accuracy_of_all": 0.5, "asked": 3, "skipped": 1}
    expected |= {"semantic": 0.5, "syntactic": 1, "words": 2 / 3, "phrases": None}
    assert {key: result[key] for key in expected} == expected
    assert result["sections"]["family"]["skipped"] == 1
    table = joiner("eval", "analogy", run, "--questions=q", "--top=4").stdout
    assert table.splitlines()[-1].split() == ["Total", "2", "2", "2", "1.000", "0.500"]
    assert joiner.json("eval", "analogy", run, "--questions=q", "--top=1")["accuracy"] is None


def test_similarity_correlates_the_known_pairs(joiner, run):
    (joiner.folder / "p").write_text("Man,woman,9\nman,king,5\nman,Rome,1\nman,yeti,3\n")
    result = joiner.json("eval", "similarity", run, "--pairs=p")
    assert result == {"spearman": pytest.approx(1), "asked": 3, "skipped": 1}
    (joiner.folder / "p").write_text("man,yeti,3\n")
    assert joiner("eval", "similarity", run, "--pairs=p").stdout.split()[-3:] == ["0", "1", "-"]


def test_alignment_ranks_each_anchor(joiner, run):
    result = joiner.json("eval", "alignment", run)
    assert (result["anchors"], result["hits@1"], result["hits@10"]) == (2, 0.5, 1)


def test_the_links_table_shows_the_figures_of_the_json(joiner, run):
    result = joiner.json("eval", "links", run)
    rows = [line.split()[:3] for line in joiner("eval", "links", run).stdout.splitlines()]
    assert ["filtered", "both", f"{result['filtered']['mrr']:.3f}"] in rows
    assert ["raw", "head", f"{result['raw']['head']['mrr']:.3f}"] in rows


def test_export_keys_entities_by_id(joiner, run):
    assert joiner.json("export", run, "--what=entities", "--out=e.txt")["vectors"] == 3
    rows = [line.split() for line in (joiner.folder / "e.txt").read_text().splitlines()[1:]]
    found = {row[0].replace("%20", " "): [*map(float, row[1:5])] for row in rows}
    assert found == ENTITIES


def test_export_never_replaces_a_file_of_the_run(joiner, run):
    out = run / "entities.txt"
    done = joiner("export", run, "--what=entities", "--out", out, "--overwrite", status=1)
    assert "belongs to the run" in done.stderr
