"""Relation extraction in the planted world, where only the embeddings know what is near."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
from planted import PLACES, TOPICS, fit, place

from joiner.base.errors import JoinerError
from joiner.formats.tables.sentences import Mention
from joiner.relations.sentences.classifiers import fit_logistic
from joiner.relations.sentences.embeddings import SOURCES, find_entities, map_relations
from joiner.relations.sentences.evaluate import evaluate_relations
from joiner.relations.sentences.task import load_task
from joiner.store.graph import are_linked
from joiner.store.run import Run
from joiner_eval.ranking import rank
from joiner_eval.relations import assign_folds, best_alpha, score_answers
from joiner_eval.scorer import Scorer, score_relations


@pytest.fixture(scope="module")
def run(world, tmp_path_factory):
    path = tmp_path_factory.mktemp("relations") / "run"
    fit("joiner", world, path, {"rerank": False})
    return Run.open(path)


@pytest.fixture(scope="module")
def sentences(tmp_path_factory):
    random, lines = np.random.default_rng(0), []
    for _ in range(450):
        topic, other = random.permutation(TOPICS)[:2]
        a, b = random.permutation(PLACES)[:2]
        relation = str(random.choice(["near", "NA", "rival"]))
        head, tail = place(topic, a), place(topic if relation == "near" else other, b)
        text = f"<e1>{head}</e1> {'fought' if relation == 'rival' else 'and'} <e2>{tail}</e2>"
        lines.append(json.dumps({"text": text, "relation": relation}))
    path = tmp_path_factory.mktemp("sentences") / "s.jsonl"
    path.write_text("\n".join(lines))
    return path


def test_embeddings_add_what_the_words_lack_and_are_saved(joiner, run, sentences):
    shutil.copytree(run.path, joiner.folder / "run")
    result = joiner.json("eval", "relations", "run", "--sentences", sentences, "--save=saved")
    every = result["all"]
    assert result["paper"]["combined"] >= every["combined"] > every["extractor"] + 0.15
    assert {key: result[key] for key in every} == result["unlinked"] != every
    assert result["unmapped"] == ["rival"]
    assert 0.2 < result["coverage"]["linked"] < 0.4
    again = joiner("eval", "relations", "run", "--sentences", sentences, "--save=saved", status=1)
    assert "--overwrite" in again.stderr

    shutil.rmtree(joiner.folder / "run")
    (joiner.folder / "new").write_text(
        "<e1>atown1</e1> and <e2>atown2</e2>\n"
        "<e1>atown1</e1> and <e2>ctown2</e2>\n"
        "<e1>=Oz</e1> fought <e2>Mordor</e2>\n"
    )
    rows = joiner("extract", "saved", "--sentences=new").stdout.splitlines()[1:]
    assert [row.split("\t")[:2] for row in rows] == [
        ["atown1", "near"],
        ["atown1", "NA"],
        ["'=Oz", "rival"],
    ]


def test_the_test_half_chooses_only_the_papers_alpha(run, sentences):
    task = load_task(run, [sentences])
    test = assign_folds(task.couples, 2, np.random.default_rng(1).spawn(1)[0]) == 1
    spoiled = np.where(test[:, None], np.roll(task.truth, 1, axis=1), task.truth)
    honest, other = evaluate_relations(task), evaluate_relations(replace(task, truth=spoiled))
    assert other["alpha"] == honest["alpha"]
    assert other["combined"] < 0.2


def test_pairs_that_the_graph_links_choose_no_alpha_and_lead_no_figure(run, sentences):
    task = load_task(run, [sentences])
    evidence = replace(task.examples.evidence, linked=np.ones(len(task.truth), bool))
    result = evaluate_relations(replace(task, examples=replace(task.examples, evidence=evidence)))
    assert evaluate_relations(task)["alpha"] < result["alpha"] == 1
    assert result["combined"] is result["extractor"] is None
    assert result["all"]["combined"] > 0.5


def test_an_entity_outside_the_graph_takes_its_names_vector(run):
    wanted = [("atown1", "x"), ("q1", "Atown2"), ("q2", "btown1 Hall"), ("q3", "Oz")]
    found = find_entities(run, [Mention(*entity) for entity in wanted])
    assert [SOURCES[source] for source in found.sources] == ["graph", "word", "parts", "none"]
    assert (found.vectors[1] == run.vectors("words")[run.vocabulary.index["atown2"]]).all()
    linked = are_linked(run.graph.train, found.entities[[0, 0]], found.entities[[1, 3]])
    assert linked.tolist() == [True, False]


def test_relations_map_by_id_or_through_a_file(run, tmp_path):
    path, row = tmp_path / "map", run.graph.relations.index
    path.write_text("label,graph relation\ninside,lies in\n")
    mapped = map_relations(run, ["NA", "inside", "near", "rival"], path)
    assert mapped == {"inside": row("lies in"), "near": row("near")}
    path.write_text("inside\tlies on\n")
    with pytest.raises(JoinerError, match="line 1: the run's graph has no relation 'lies on'"):
        map_relations(run, ["NA", "inside"], path)


@pytest.mark.parametrize(
    ("model", "metric"),
    [("transe", "squared"), ("transh", "l1"), ("transd", "l2"), ("distmult", "dot")],
)
def test_pairs_are_scored_as_the_ranker_scores_them(model, metric):
    random = np.random.default_rng(0)
    entities, entity_extras, relations, relation_extras = random.normal(size=(4, 30, 8)).astype("f")
    extras = {"transh": (None, relation_extras), "transd": (entity_extras, relation_extras)}
    scorer = Scorer(model, metric, entities, relations, *extras.get(model, ()))
    triples = np.array([(0, 2, tail) for tail in range(30)], np.int32)
    scores = score_relations(scorer, entities, np.arange(30), triples[:, ::2], [1, 2])[:, 1]
    assert (1 + (-scores).argsort().argsort() == rank(scorer, triples, triples, 1).raw[:, 1]).all()


def test_precision_and_recall_leave_out_na():
    truth = np.array([[1, 0, 0], [1, 0, 0], [0, 1, 1], [0, 1, 0], [0, 0, 1], [0, 0, 1]], bool)
    figures = score_answers(np.array([0, 1, 2, 0, 1, 0]), truth)
    assert figures == pytest.approx({"accuracy": 2 / 6, "precision": 1 / 3, "recall": 1 / 4})


def test_alpha_moves_only_as_far_as_it_helps():
    extractor, embeddings = np.array([[[0.6, 0.4]], [[0.03, 0.97]]], np.float32)
    assert best_alpha(extractor, embeddings, np.array([[True, False]])) == 1
    assert best_alpha(extractor, embeddings, np.array([[False, True]])) == 0.8


def test_a_label_that_training_lacks_is_never_given():
    features, truth = np.eye(2, dtype="f")[[0, 1] * 5], np.eye(3, dtype=bool)[[2, 0] * 5]
    probabilities = fit_logistic(features, truth, 5).probabilities(features[:2])
    assert probabilities.argmax(axis=1).tolist() == [2, 0]
    assert not probabilities[:, 1].any()
