"""`audit` finds the errors that were planted in a graph, and says what is wrong with each."""

import numpy as np
import pytest
from planted import fit
from planted_facts import dataset_of, random_pairs

from joiner.api import Embeddings
from joiner.base.errors import UsageError
from joiner.predict.problems import _close_cycles
from joiner.predict.support import vector_support

PLANTED = {
    ("n2", "is_a", "n170"): "cycle",
    ("n200", "is_a", "n12"): "redundant",
    ("city3", "born_in", "person7"): "reversed",
    ("person9", "speaks", "n50"): "wrong kind",
    ("person11", "born_in", "city30"): "second answer",
    ("person13", "speaks", "person13"): "self-loop",
    ("person15", "speaks", "tongue3"): "unsupported",
}


@pytest.fixture(scope="module")
def audited(tmp_path_factory):
    """People speak the language of the city of their birth. Beside them stands a taxonomy."""
    folder = tmp_path_factory.mktemp("audited")
    rows = [(f"n{child}", "is_a", f"n{child // 4}") for child in range(1, 400)]
    rows += [(f"city{city}", "has_language", f"tongue{city // 2}") for city in range(40)]
    for person in range(400):
        rows += [(f"person{person}", "born_in", f"city{person % 40}")]
        rows += [(f"person{person}", "speaks", f"tongue{person % 40 // 2}")]
        rows += [(f"person{person}", "speaks", "latin")] * (person % 2 == 0)
    rows.remove(("person15", "speaks", "tongue7"))
    return Embeddings(fit("joiner", dataset_of(folder, rows + list(PLANTED)), folder / "run"))


def facts_of(findings):
    return {(found.head, found.relation, found.tail): found for found in findings}


def test_planted_errors_lead_the_list_and_are_named(audited):
    findings = audited.audit(top=20)
    listed = facts_of(findings) | facts_of(audited.audit("speaks", top=3))
    assert {fact: listed[fact].problem for fact in PLANTED if fact in listed} == PLANTED
    assert [found.score for found in findings] == sorted(found.score for found in findings)
    assert all(found.reasons for found in findings)
    assert sum(found.problem != "unsupported" for found in findings) == 6  # no other is blamed
    assert listed["person15", "speaks", "tongue3"].suggestion == "person15 -[speaks]-> tongue7"
    assert listed["city3", "born_in", "person7"].suggestion == "person7 -[born_in]-> city3"
    assert listed["n200", "is_a", "n12"].reasons[-1] == "n50 already lies under n12."


def test_a_rejected_fact_is_never_the_suggestion(tmp_path):
    rows = [(f"person{person}", "born_in", f"city{person % 20}") for person in range(400)]
    turned, rejected = ("city3", "born_in", "person7"), ("person7", "born_in", "city3")
    dataset = dataset_of(tmp_path, [*rows, turned], false=[rejected])
    found = facts_of(Embeddings(fit("joiner", dataset, tmp_path / "run")).audit(top=5))[turned]
    assert (found.problem, found.suggestion) == ("reversed", None)


def test_an_annotation_above_another_is_called_redundant(tmp_path):
    rows = [(f"n{child}", "is_a", f"n{child // 4}") for child in range(1, 100)]
    rows += [(f"gene{n}", "has", f"n{30 + (n + k) % 70}") for n in range(200) for k in (0, 9)]
    general = "gene0", "has", "n7"  # It has n30, which lies under n7.
    run = Embeddings(fit("joiner", dataset_of(tmp_path, [*rows, general]), tmp_path / "run"))
    problems = {fact: x.problem for fact, x in facts_of(run.audit("has", top=20)).items()}
    assert [fact for fact in problems if problems[fact] == "redundant"] == [general]


def test_a_no_to_a_redundant_edge_rules_out_none_of_its_branch(tmp_path):
    rows = [(f"n{child}", "is_a", f"n{child // 4}") for child in range(1, 100)]
    noes = [("n90", "is_a", "n1"), ("n90", "is_a", "n2")]  # it lies under n1, by n22 and n5
    run = Embeddings(fit("joiner", dataset_of(tmp_path, rows, false=noes), tmp_path / "run"))
    parents = {answer.id for answer in run.predict("n90", "is_a", top=100)}
    assert {"n4", "n6"} <= parents and not {"n1", "n2", "n8"} & parents


def test_a_no_to_a_redundant_annotation_rules_out_none_of_its_branch(tmp_path):
    rows = [(f"n{child}", "is_a", f"n{child // 4}") for child in range(1, 100)]
    rows += [(f"gene{n}", "has", f"n{30 + n % 70}") for n in range(200)]
    noes = [("gene0", "has", "n7"), ("gene0", "has", "n8")]  # It has n30, which lies under n7.
    run = Embeddings(fit("joiner", dataset_of(tmp_path, rows, false=noes), tmp_path / "run"))
    answers = {answer.id for answer in run.predict("gene0", "has", top=300)}
    assert "n31" in answers and not {"n7", "n8", "n32"} & answers


def test_a_suggestion_is_never_a_parent_that_follows_from_the_fact(tmp_path):
    """Most terms hang directly under their trait's hub, so it is the likeliest parent of all."""
    rows = [(f"leaf{leaf}", "is_a", f"hub{leaf % 3}") for leaf in range(600)]
    rows += [(f"leaf{leaf}", "has", f"trait{leaf % 3}") for leaf in range(600)]
    rows += [(f"deep{leaf}", "is_a", f"leaf{leaf}") for leaf in range(4)]
    rows += [(f"deep{leaf}", "has", f"trait{leaf % 3}") for leaf in range(4)]
    run = Embeddings(fit("joiner", dataset_of(tmp_path, rows), tmp_path / "run"))
    deep = [found for found in run.audit(top=10) if found.head.startswith("deep")]
    assert len(deep) >= 4 and not any("hub" in (found.suggestion or "") for found in deep)


def test_the_command_audits_one_relation_and_can_list_all_of_it(audited, joiner):
    call = "audit", "--run", audited.path, "--relation", "has_language"
    results = joiner.json(*call, "--top", 100, "--explain")["results"]
    assert len(results) == 40 and {row["relation"] for row in results} == {"has_language"}
    assert all(any("For it" in reason for reason in row["reasons"]) for row in results)
    assert "-[has_language]-> tongue" in joiner(*call, "--top", 1).stdout


def test_a_tiny_graph_is_audited_and_a_run_with_no_reranker_says_why_not(tmp_path):
    dataset = dataset_of(tmp_path, [("a", "is_a", "b"), ("b", "is_a", "a"), ("c", "r", "a")])
    findings = Embeddings(fit("joiner", dataset, tmp_path / "run")).audit()
    assert sorted(found.problem for found in findings).count("cycle") == 1 and len(findings) == 3
    with pytest.raises(UsageError, match="Train with --rerank"):
        Embeddings(fit("transe", dataset, tmp_path / "plain")).audit()


@pytest.mark.parametrize("seed", range(5))
def test_no_cycle_is_left_without_the_flagged_edges(seed):
    triples = np.unique(np.random.default_rng(seed).integers([30, 1, 30], size=(70, 3)), axis=0)
    kept = triples[~_close_cycles(triples) & (triples[:, 0] != triples[:, 2])]
    adjacency = np.zeros((30, 30))
    adjacency[kept[:, 0], kept[:, 2]] = 1
    assert not np.linalg.matrix_power(adjacency, 30).any() and len(kept) > 40


def test_facts_that_were_held_back_do_not_look_odd_to_the_vectors(tmp_path):
    pairs = random_pairs(3000, 400, np.random.default_rng(0))
    dataset = dataset_of(tmp_path, [(f"e{a}", "near", f"e{b}") for a, b in pairs])
    run = fit("joiner", dataset, tmp_path / "run", {"graph_epochs": 10})
    held_back = run.array("reranker/held_back.npy")
    assert len(held_back) > 100
    assert np.median(vector_support(run)[held_back]) == pytest.approx(0, abs=0.02)
