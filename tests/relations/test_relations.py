"""Relation extraction in the planted world, where only the embeddings know what is near."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
from planted import PLACES, TOPICS, fit, place

from joiner.base.errors import JoinerError
from joiner.formats.tables.sentences import Mention
from joiner.learn.folds import random_folds
from joiner.relations.extraction.embeddings import SOURCES, find_entities, map_relations
from joiner.relations.extraction.evaluate import evaluate_relations
from joiner.relations.extraction.labelled_sentences import load_labelled
from joiner.store.graph import are_linked
from joiner.store.run import Run
from joiner_eval.ranking import rank
from joiner_eval.relations import best_alpha, score_answers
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
    result = joiner.json("eval", "relations", "run", "--sentences", sentences)
    every = result["all"]
    assert result["paper"]["combined"] >= every["combined"] > every["extractor"] + 0.15
    assert result["unlinked"] != every
    assert result["unmapped"] == ["rival"]
    assert 0.2 < result["coverage"]["linked"] < 0.4

    joiner("extractor", "run", "--sentences", sentences, "--out=saved")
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
    data = load_labelled(run, [sentences])
    test = random_folds(data.groups, 2, np.random.default_rng(1).spawn(1)[0]) == 1
    spoiled = np.where(test[:, None], np.roll(data.truth, 1, axis=1), data.truth)
    honest, other = evaluate_relations(data), evaluate_relations(replace(data, truth=spoiled))
    assert other["alpha"] == honest["alpha"]
    assert other["unlinked"]["combined"] < 0.2


def test_pairs_that_the_graph_links_choose_no_alpha_and_are_scored_apart(run, sentences):
    data = load_labelled(run, [sentences])
    embeddings = data.embeddings._replace(linked=np.ones(len(data.truth), bool))
    result = evaluate_relations(replace(data, embeddings=embeddings))
    assert evaluate_relations(data)["alpha"] < result["alpha"] == 1
    assert result["unlinked"]["combined"] is result["unlinked"]["extractor"] is None
    assert result["all"]["combined"] > 0.5


def test_the_extractor_alone_does_not_depend_on_the_embeddings(run, sentences):
    data = load_labelled(run, [sentences])
    noise = np.random.default_rng(0).permutation(data.embeddings.features)
    spoiled = replace(data, embeddings=data.embeddings._replace(features=noise))
    honest, other = (evaluate_relations(each)["all"] for each in (data, spoiled))
    assert other["extractor"] == honest["extractor"]
    assert other["combined"] < honest["combined"] - 0.1


def test_names_stand_in_for_the_types_of_new_entities(run, tmp_path):
    def marked(number):
        head = f"K{number}" + ("mycin", "ville")[number % 2]
        text = f"<e1>{head}</e1> and <e2>X{number // 2}</e2>"
        return json.dumps({"text": text, "relation": ("treats", "NA")[number % 2]})

    (tmp_path / "s").write_text("\n".join(map(marked, range(120))))
    assert evaluate_relations(load_labelled(run, [tmp_path / "s"]))["all"]["extractor"] > 0.95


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
