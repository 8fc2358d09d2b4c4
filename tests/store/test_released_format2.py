"""What commit cdd4d50 stored opens whole, and answers as it did."""

import json
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest
from released.write_format2 import UNFINISHED
from store.test_released_format1 import assert_holds

from joiner import describe, load

FORMAT_2 = Path(__file__).parents[1] / "released/format2"
ANSWERS = json.loads((FORMAT_2 / "answers.json").read_text())
FOLDERS = sorted(path.parent.name for path in FORMAT_2.glob("*/manifest.json"))


@pytest.fixture
def released(joiner):
    shutil.copytree(FORMAT_2, joiner.folder, dirs_exist_ok=True)
    return joiner


def commands(*starts, but=None):
    return pytest.mark.parametrize(
        "command", [each for each in ANSWERS if each.startswith(starts) and each != but]
    )


def ask(released, command):
    return released.json(*shlex.split(command))


@pytest.mark.parametrize("folder", FOLDERS)
def test_every_kind_is_described_and_verified(folder):
    manifest = json.loads((FORMAT_2 / folder / "manifest.json").read_text())
    described = describe(FORMAT_2 / folder)
    assert described["kind"] == manifest["kind"]
    assert described["verified"] >= max(1, sum(map(bool, manifest["files"].values())))


@pytest.mark.parametrize(("folder", "helps"), [("run", True), ("unhelped", False)])
def test_vectors_are_those_that_were_stored(folder, helps):
    manifest = json.loads((FORMAT_2 / folder / "manifest.json").read_text())
    assert manifest["reranker"]["helps"] == helps
    run = load(FORMAT_2 / folder)
    for table in {"words", "entities", "relations"} & set(manifest["vectors"]):
        stored = np.load(FORMAT_2 / folder / f"vectors/{table}.npy")
        np.testing.assert_array_equal(run.vectors(table), stored)


BY_TEXT = "nearest --run run --text 'a chronic disorder of the liver'"


@commands("anchors", "nearest", "eval alignment", "sweep", "jointspace", but=BY_TEXT)
def test_answers_are_the_same(released, command):
    assert_holds(ask(released, command), ANSWERS[command])


def test_a_text_finds_the_entities_that_it_describes(released):
    now, then = (
        [r["id"] for r in x["results"]] for x in (ask(released, BY_TEXT), ANSWERS[BY_TEXT])
    )
    assert {"ill:24", "ill:60"} == set(now[:2]) < set(then[:3])  # These two have that very text.
    assert len(set(now) & set(then)) > len(then) / 2  # Texts are searched differently now.


@commands("embed")
def test_texts_have_nearly_the_same_vectors(released, command):
    """The upgrade can only approximate the old encoder, which was not linear."""
    (released.folder / "embedded.txt").unlink()
    ask(released, command)
    now, then = (
        np.loadtxt(folder / "embedded.txt", skiprows=1, usecols=range(1, 13))
        for folder in (released.folder, FORMAT_2)
    )
    lengths = np.linalg.norm([now, then], axis=2)
    assert ((now * then).sum(axis=1) / lengths.prod(axis=0) > 0.9).all()
    np.testing.assert_allclose(*lengths, rtol=0.05)


@commands("eval links")
def test_link_prediction_scores_the_same(released, command):
    found = ask(released, command)
    for ranking in ("filtered", "raw"):
        # It may gain a little, because answers that contradict known facts are no longer ranked.
        assert -0.005 < found[ranking]["mrr"] - ANSWERS[command][ranking]["mrr"] < 0.01


@commands("predict")
def test_the_best_prediction_is_the_same_without_the_dataset(released, command):
    shutil.rmtree(released.folder / "data")
    shutil.rmtree(released.folder / "noise")
    # That release put a disorder of the liver under the heart.
    expected = "liver" if "of the liver" in command else ANSWERS[command]["results"][0]["id"]
    assert ask(released, command)["results"][0]["id"] == expected


@commands("extract")
def test_the_same_facts_are_extracted(released, command):
    now, then = (
        {(fact["head"], fact["relation"], fact["tail"]): fact for fact in answer["results"]}
        for answer in (ask(released, command), ANSWERS[command])
    )
    assert len(then) > 10
    assert now.keys() >= then.keys()
    # That release left out a fact that the graph did not expect, or that was held out.
    gained = [now[fact] for fact in now.keys() - then.keys()]
    assert all(fact["expected"] < 0.5 for fact in gained if fact["new"])
    assert len(gained) < len(then)


def test_a_run_quotes_its_own_passages_and_a_new_extractor_copies_none(released):
    reasons = ask(released, "predict --run run --relation treats --top 30 --explain")
    assert "The corpus has" in str(reasons)
    released("extractor", "run", "--out", "new")
    assert not list((released.folder / "new").rglob("*passages.tokens*"))
    assert describe(released.folder / "new/run")["verified"]
    assert (
        "The corpus has"
        not in released("predict", "--run", "new/run", "--relation", "treats", "--explain").stdout
    )


def test_an_unfinished_run_continues_with_the_reranker_that_it_had_fitted(released):
    with np.load(FORMAT_2 / "unfinished/checkpoint.npz") as checkpoint:
        assert checkpoint["reranker.ranker.network.linear"].size
    said = released(*UNFINISHED.split(), "--resume").stderr
    assert "Resuming from 8" in said
    assert "The reranker lifts MRR" in said
    assert released.json("eval", "links", "unfinished")["filtered"]["mrr"] > 0.7


def test_an_update_keeps_what_the_run_and_its_reranker_learnt(released):
    with (released.folder / "facts.tsv").open("a") as facts:
        facts.write("ill:72\tis_a\tliver\ngene:0\tcauses\till:72\n")
    inputs = "--text text.txt --triples facts.tsv --names names.tsv --descriptions about.tsv"
    released("preprocess", *inputs.split(), "--min-count", 2, "--data", "more")
    update = released("train", "--init", "run", "--data", "more", "--out", "next", "--threads", 1)
    assert "reranker stays" in update.stderr
    (best, *_) = load(released.folder / "next").predict("drug:10", "treats")
    assert best.id == "ill:8"
