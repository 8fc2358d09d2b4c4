"""What a released joiner stored opens whole, and answers as it did."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from released.write_format1 import UNFINISHED

from joiner import describe, load

FORMAT_1 = Path(__file__).parents[1] / "released/format1"
ANSWERS = json.loads((FORMAT_1 / "answers.json").read_text())
# These commands have tests of their own below.
RECOMPUTED = ("predict", "extract", "jointspace")


@pytest.fixture
def released(joiner):
    shutil.copytree(FORMAT_1, joiner.folder, dirs_exist_ok=True)
    return joiner


def assert_holds(found, then):
    """Later releases may add keys."""
    if isinstance(then, dict):
        for key, value in then.items():
            assert_holds(found[key], value)
    elif isinstance(then, list):
        for each, value in zip(found, then, strict=True):
            assert_holds(each, value)
    else:
        assert found == (pytest.approx(then, abs=1e-4) if isinstance(then, float) else then)


@pytest.mark.parametrize("command", [each for each in ANSWERS if not each.startswith(RECOMPUTED)])
def test_answers_are_the_same(released, command):
    assert_holds(released.json(*command.split()), ANSWERS[command])


@pytest.mark.parametrize("command", [each for each in ANSWERS if each.startswith("predict")])
def test_predictions_are_the_same_less_the_given_entity_and_know_every_split(released, command):
    words = command.split()
    facts = "".join((FORMAT_1 / f"{s}.tsv").read_text() for s in ("train", "valid", "test"))
    pattern = f"{words[4]}\ttreats\t{{}}" if "--head" in words else f"{{}}\ttreats\t{words[4]}"
    expected = [
        answer | {"known": pattern.format(answer["id"]) in facts}
        for answer in ANSWERS[command]["results"]
        if answer["id"] != words[4]
    ]
    assert_holds(released.json(*words)["results"], expected)


def test_an_extractor_gives_the_same_labels_but_reads_no_raw_text(released):
    command = "extract extractor --sentences sentences.jsonl"
    found = released.json(*command.split())["results"]
    for now, then in zip(found, ANSWERS[command]["results"], strict=True):
        assert_holds(now, then | {"probability": pytest.approx(then["probability"], abs=0.05)})
    assert "joiner 0.1" in released("extract", "extractor", "--text", "text.txt", status=1).stderr


def test_a_joint_space_keeps_its_order_and_gains_probabilities(released):
    command = "jointspace predict space --pairs pairs.tsv"
    now, then = (each["results"] for each in (released.json(*command.split()), ANSWERS[command]))
    assert all(row["holds"] and row["known"] and row["probability"] > 0.5 for row in now)
    now, then = (np.argsort([row["score"] for row in rows]).tolist() for rows in (now, then))
    assert now == then
    assert released.json("jointspace", "predict", "space", "--term", "Drughh")["results"][0][
        "holds"
    ]


def test_held_out_facts_are_known_while_the_dataset_is_there(released):
    fact = (FORMAT_1 / "test.tsv").read_text().splitlines()[0].split("\t")
    assert load(released.folder / "run").predict(*fact)[0].known
    shutil.rmtree(released.folder / "data")
    assert not load(released.folder / "run").predict(*fact)[0].known


@pytest.mark.parametrize(
    ("folder", "command"),
    [
        ("own-anchors", "preprocess --text text.txt --triples train.tsv --data own-anchors"),
        ("run", "train transe --dim 20 --graph-epochs 1 --out run"),
        ("space", "jointspace fit run --pairs pairs.tsv --out space"),
        ("extractor", "extractor run --sentences sentences.jsonl --out extractor"),
    ],
)
def test_overwriting_replaces_our_files_and_no_others(released, folder, command):
    path = released.folder / folder
    (path / "notes.txt").write_text("mine")
    released(*command.split(), "--overwrite")
    listed = json.loads((path / "manifest.json").read_text())["files"]
    found = {str(file.relative_to(path)) for file in path.rglob("*") if file.is_file()}
    assert found - set(listed) == {"manifest.json", "notes.txt"}
    assert describe(path)["verified"] > 5


@pytest.mark.parametrize("folder", ["data", "run", "unfinished", "sweep", "space", "extractor"])
def test_every_kind_is_described(folder):
    kind = json.loads((FORMAT_1 / folder / "manifest.json").read_text())["kind"]
    assert describe(FORMAT_1 / folder)["kind"] == kind


def test_an_unfinished_run_continues(released):
    assert "Resuming from 12%" in released(*UNFINISHED.split(), "--resume").stderr
    run = load(released.folder / "unfinished")
    assert np.isfinite(run.vectors("entities")).all()
    assert run.eval_alignment()["hits@1"] > 0.5
    # It is finished in today's format, and so holds its held-out triples.
    shutil.rmtree(released.folder / "data")
    assert load(run.path).eval_links()["triples"] == 3
