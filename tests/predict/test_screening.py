"""The list of new facts covers a graph that has more queries than one round asks."""

import numpy as np
import pytest
from planted import fit
from planted_facts import dataset_of

from joiner import load
from joiner.predict import screening
from joiner.predict.predictor import Predictor
from joiner.queries import new_facts

LACKING = [f"member{n}" for n in range(0, 300, 50)]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """A club's members live in its town. Each loner has no club, and no town either."""
    folder = tmp_path_factory.mktemp("clubs")
    rows = [(f"member{n}", "is_in", f"club{n // 10}") for n in range(300)]
    rows += [
        (x, "lives_in", club.replace("club", "town")) for x, _, club in rows if x not in LACKING
    ]
    rows += [(f"loner{n}", "is_in", f"own{n}") for n in range(100)]
    return fit("joiner", dataset_of(folder, train=rows), folder / "run", {"graph_epochs": 30})


def test_only_an_unknown_answer_that_a_rule_gives_is_support(run):
    evidence, keys = Predictor.of(run).reranker.evidence, run.keys("entities")
    directed = 2 * run.keys("relations").index("lives_in")
    support = screening.best_support(evidence, directed, np.arange(len(keys)))
    members = {key: x for key, x in zip(keys, support, strict=True) if key.startswith("member")}
    # Nine of a club's members vote for its town, and the smoothing adds three voters.
    assert {key for key, x in members.items() if x >= (9 / 12) ** 2} == {*LACKING}


def test_short_rounds_find_what_asking_every_query_finds(run, monkeypatch):
    def listed():
        return {(x.head, x.tail) for x in load(run.path).predict(relation="lives_in", top=6)}

    whole, asked, rank = listed(), [], Predictor.rank
    assert whole == {(f"member{n}", f"town{n // 10}") for n in range(0, 300, 50)}
    monkeypatch.setattr(new_facts, "ROUND", 2)
    monkeypatch.setattr(new_facts, "PATIENCE", 10)
    monkeypatch.setattr(new_facts, "FEWEST_CHECKED", 0)
    monkeypatch.setattr(
        Predictor,
        "rank",
        lambda *given, **named: asked.extend(given[1].entities) or rank(*given, **named),
    )
    assert listed() == whole
    assert len(asked) < 100
