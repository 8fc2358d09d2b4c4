"""What a released joiner stored opens whole, and answers as it did."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from released.write import UNFINISHED

from joiner import describe, load

FORMAT_1 = Path(__file__).parent / "released/format1"
ANSWERS = json.loads((FORMAT_1 / "answers.json").read_text())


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


@pytest.mark.parametrize("command", ANSWERS)
def test_answers_are_the_same(released, command):
    assert_holds(released.json(*command.split()), ANSWERS[command])


@pytest.mark.parametrize("folder", ["data", "run", "unfinished", "sweep", "space", "extractor"])
def test_every_kind_is_described(folder):
    kind = json.loads((FORMAT_1 / folder / "manifest.json").read_text())["kind"]
    assert describe(FORMAT_1 / folder)["kind"] == kind


def test_an_unfinished_run_continues(released):
    assert "Resuming from 12%" in released(*UNFINISHED.split(), "--resume").stderr
    run = load(released.folder / "unfinished")
    assert np.isfinite(run.vectors("entities")).all()
    assert run.eval_alignment()["hits@1"] > 0.5
