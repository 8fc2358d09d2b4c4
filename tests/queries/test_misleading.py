"""Answers that would look right, and are not: facts that a split hid, and reversed facts."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
from planted import fit
from planted_facts import corpus, dataset_of, nonsense, spelt

from joiner import describe
from joiner.api import Embeddings
from joiner.predict.predictor import Predictor
from joiner.store.nested import arrays_of
from joiner.store.run import Run


def facts_of(answers):
    return [(answer.head, answer.relation, answer.tail) for answer in answers]


def test_a_held_out_fact_is_evidence_like_any_other(tmp_path):
    """Each term has one parent. Those whose parent is held out must not seem to lack one."""
    facts = [(f"n{child}", "is_a", f"n{child // 4}") for child in range(4, 1600)]
    test = facts[400::12]
    dataset = dataset_of(tmp_path, sorted(set(facts) - set(test)), test=test)
    loaded = Embeddings(fit("joiner", dataset, tmp_path / "run", {"graph_epochs": 50}))
    heads = [answer.head for answer in loaded.predict(relation="is_a", top=50)]
    assert len({head for head, _, _ in test}.intersection(heads)) < 15
    assert loaded.predict(*test[0])[0].probability == pytest.approx(1)


def test_evaluation_sees_the_evidence_of_a_dataset_with_no_test_split(described, tmp_path):
    dataset = described.open_dataset()
    graph = replace(dataset.graph, test=dataset.graph.test[:0])
    blind = fit("joiner", dataset.but(graph=graph), tmp_path / "run")
    hidden, never_given = (
        Predictor.for_evaluation(run).reranker.evidence for run in (described, blind)
    )
    for name, array in arrays_of(never_given).items():
        assert np.array_equal(array, arrays_of(hidden)[name]), name


@pytest.fixture(scope="module")
def clinic(tmp_path_factory):
    """A corpus states what each drug treats. The graph lacks twenty of those facts."""
    folder, random = tmp_path_factory.mktemp("clinic"), np.random.default_rng(0)
    drugs, diseases = np.split(np.array(nonsense(550, random)), [400])
    facts = [(str(a), "treats", str(b)) for a in drugs for b in random.choice(diseases, 2, False)]
    missing = facts[:40:2]
    text = [f"{a} cured {b} in the trial." for a, _, b in facts]
    text += [f"Doctors treat {b} with {a}." for a, _, b in facts]
    dataset = dataset_of(folder, [fact for fact in facts if fact not in missing], text=text)
    return Embeddings(fit("joiner", dataset, folder / "run")), missing


def test_known_facts_do_not_come_back_turned_round(clinic):
    loaded, missing = clinic
    listed = facts_of(loaded.predict(relation="treats", top=50))
    assert len(set(listed[:20]) & set(missing)) >= 16
    assert not {head for head, _, _ in listed} & {disease for _, _, disease in missing}
    assert np.median([loaded.predict(*fact)[0].probability for fact in missing]) > 0.5
    for drug, relation, disease in missing:
        assert loaded.predict(disease, relation)[0].probability < 0.05
        assert loaded.predict(None, relation, drug)[0].probability < 0.05


def test_nor_do_they_where_both_ends_are_of_one_kind(tmp_path):
    random = np.random.default_rng(0)
    people = nonsense(700, random)
    facts = [(people[i], "reports_to", people[i // 3]) for i in range(3, 700)]
    missing, text = facts[10::35], [f"{a} works with {b} daily." for a, _, b in facts * 2]
    desks = [(person, "sits_in", f"room{random.integers(50)}") for person in people]
    dataset = dataset_of(tmp_path, desks + [x for x in facts if x not in missing], text=text)
    loaded = Embeddings(fit("joiner", dataset, tmp_path / "run"))
    listed = set(facts_of(loaded.predict(relation="reports_to", top=50)))
    assert len(listed & set(missing)) >= 18
    assert not listed & {fact[::-1] for fact in facts if fact not in missing}
    assert loaded.predict(*facts[0][::-1])[0].probability < 0.01


@pytest.mark.parametrize("model", ["joiner", "transe"])
def test_one_self_loop_does_not_make_a_relation_reflexive(tmp_path, model):
    random = np.random.default_rng(0)
    rows = [(f"s{i}", "calls", f"s{(i + random.integers(1, 60)) % 60}") for i in range(60)]
    rows += [("s0", "calls", "s0"), *((f"s{i}", "restarts", f"s{i}") for i in range(1, 30))]
    loaded = Embeddings(fit(model, dataset_of(tmp_path, rows), tmp_path / "run"))
    assert "s40" not in {answer.id for answer in loaded.predict("s40", "calls", top=99)}
    assert loaded.predict("s40", "restarts")[0].id == "s40"
    if model == "joiner":
        assert all(a.head != a.tail for a in loaded.predict(relation="calls", top=20))


TREE = [(f"t{child}", "is_a", f"t{child // 2}") for child in range(2, 32)]


@pytest.fixture(scope="module", params=["joiner", "transe"])
def ontology(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("ontology")
    rows = [*TREE, ("t4", "part_of", "t7")]
    rows += [(f"d{leaf}", "has_sign", f"t{leaf}") for leaf in range(16, 32)]
    rows += [(f"t{leaf}", "seen_in", f"g{leaf}") for leaf in range(16, 32)]
    return Embeddings(fit(request.param, dataset_of(folder, rows), folder / "run"))


@pytest.mark.parametrize(
    ("query", "general", "inherited"),
    [
        (("d16", "has_sign"), "t8 t4 t2 t1", ""),
        ((None, "has_sign", "t4"), "d16 d17 d18 d19", ""),
        ((None, "seen_in", "g16"), "t8 t4 t2 t1", ""),
        (("t16", "is_a"), "t4 t2 t1", ""),
        (("t4", "part_of"), "t3", ""),
        (("t8", "part_of"), "", "t7 t3"),
    ],
)
def test_a_query_hides_what_is_more_general_than_a_known_fact(ontology, query, general, inherited):
    marked = ontology.predict(*query, top=99, implied="mark")
    assert {a.id for a in marked if a.implied} == {*general.split(), *inherited.split()}
    assert ontology.predict(*query, top=5) == [a for a in marked if a.id not in general.split()][:5]


def test_the_list_hides_all_that_is_implied(ontology, joiner):
    if not ontology.info()["reranker"]:
        pytest.skip("The list needs a reranker.")
    for relation in "is_a", "has_sign", "part_of":
        call = "predict", "--run", ontology.path, "--relation", relation, "--top", 300
        assert any(row["implied"] for row in joiner.json(*call, "--implied", "mark")["results"])
        hidden = ontology.predict(relation=relation, top=300)
        assert len(hidden) == 300 and not any(answer.implied for answer in hidden)
    assert ontology.predict("d16", "has_sign", "t4", explain=True)[0].reasons[0] == (
        "It follows from known facts: d16 -[has_sign]-> t16 -[is_a]-> t8 -[is_a]-> t4"
    )


def test_a_term_with_many_descendants_implies_the_same_from_either_end(tmp_path):
    facts = [(f"n{child}", "is_a", f"n{child // 2}") for child in range(2, 1024)]
    run = fit("transe", dataset_of(tmp_path, facts), tmp_path / "run", {"graph_epochs": 2})
    shown = {answer.id for answer in Embeddings(run).predict(None, "is_a", "n2", top=2000)}
    assert shown == {f"n{n}" for n in range(3, 1024) if not f"{n:b}".startswith("10")}


def test_reasons_tell_namesakes_apart_and_credit_the_spelling(tmp_path):
    rows = [("A:1", "has_sign", "tall"), ("A:2", "has_sign", "thin"), ("A:3", "has_sign", "pale")]
    names = [("A:1", "Marfan syndrome"), ("A:2", "Marfan syndrome"), ("A:3", "Hepatomegalous")]
    names += [("thin", "Hepatomegaly")]
    loaded = Embeddings(fit("joiner", dataset_of(tmp_path, rows, names=names), tmp_path / "run"))
    reasons = loaded.predict("A:1", "has_sign", "thin", explain=True)[0].reasons
    assert any("Marfan syndrome (A:2) and Marfan syndrome (A:1) have" in each for each in reasons)
    (reason,) = loaded.predict("A:3", "has_sign", "thin", explain=True)[0].reasons
    assert reason.startswith("Hepatomegaly and Hepatomegalous have") and "names" in reason


def test_only_the_dataset_holds_the_users_sentences(tmp_path):
    run = fit("joiner", corpus(tmp_path / "in"), tmp_path / "run")
    dataset = run.open_dataset()
    line = np.asarray(dataset.tokens[2:5]).tobytes()  # three words in a row
    assert not any(line in file.read_bytes() for file in run.path.rglob("*.npy"))

    def quotes():
        head, relation, _ = spelt(run, run.graph.test)[0]
        answers = Embeddings(Run.open(run.path)).predict(head, relation, top=3, explain=True)
        return [why for answer in answers for why in answer.reasons if "The corpus has" in why]

    assert "is far from" in quotes()[0]
    shutil.rmtree(dataset.path)
    assert not quotes() and describe(run.path)["verified"]


def test_a_report_quotes_sentences_only_when_asked(clinic, joiner):
    joiner("report", clinic[0].path, "--out", "plain.html")
    joiner("report", clinic[0].path, "--out", "quoting.html", "--quote")
    plain, quoting = ((joiner.folder / f"{x}.html").read_text() for x in ("plain", "quoting"))
    assert "mentioned with" in plain and "The corpus has" not in plain
    assert "The corpus has" in quoting


def test_a_kind_of_something_is_not_offered_as_a_part_of_it(ontology):
    parts = {answer.id for answer in ontology.predict("t16", "part_of", top=99, implied="mark")}
    assert "t5" in parts and not parts & {"t8", "t4", "t2"}
    assert "t7" not in {answer.id for answer in ontology.predict("t4", "is_a", top=99)}


def test_no_relation_is_probable_between_entities_that_are_the_wrong_way_round(clinic):
    loaded, ((drug, _, disease), *_) = clinic
    assert loaded.predict(drug, None, disease)[0].probability > 0.9
    assert loaded.predict(disease, None, drug)[0].probability < 0.01


def test_a_graph_too_small_for_a_network_still_follows_its_rules(tmp_path):
    random = np.random.default_rng(0)
    drugs, diseases = np.split(np.array(nonsense(100, random)), [70])
    facts = [(str(a), "treats", str(b)) for a in drugs for b in random.choice(diseases, 2, False)]
    missing, text = facts[:20:2], [f"{a} cured {b} in the trial." for a, _, b in facts * 2]
    dataset = dataset_of(tmp_path, [fact for fact in facts if fact not in missing], text=text)
    loaded = Embeddings(fit("joiner", dataset, tmp_path / "run"))
    assert sum(loaded.predict(*fact)[0].rank <= 2 for fact in missing) >= 8
