"""The contract that every model keeps."""

from dataclasses import replace

import numpy as np
import planted
import pytest
from formulas import brute_force_ranks
from planted import having, preprocess, start

from joiner.config.presets import PRESETS
from joiner.evaluation.link_prediction import evaluate_links, rank_split
from joiner.evaluation.words import evaluate_alignment
from joiner.store.graph import no_triples
from joiner.store.run import Run
from joiner_kernels.text.stretch import window_weights_of


def fit(name, dataset, out, flags=None):
    """The vectors alone."""
    plain = {"rerank": False} if name == "joiner" else {}
    return planted.fit(name, dataset, out, plain | (flags or {}))


@pytest.fixture(scope="module")
def trained(world, tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs")
    return lambda name: (
        Run.open(folder / name) if (folder / name).exists() else fit(name, world, folder / name)
    )


@pytest.mark.parametrize("name", having("text"))
def test_words_of_a_topic_are_neighbours(trained, name):
    run = trained(name)
    words = run.vectors("words") / np.linalg.norm(run.vectors("words"), axis=1, keepdims=True)
    nearest = (words @ words.T - 2 * np.eye(len(words))).argmax(axis=1)
    topics = np.array([word[0] for word in run.vocabulary.words])
    assert (topics[nearest] == topics).mean() > 0.95


@pytest.mark.parametrize("name", having("graph"))
def test_held_out_links_are_found(trained, name):
    assert evaluate_links(trained(name))["filtered"]["hits@10"] > 0.9


@pytest.mark.parametrize("name", having("graph"))
def test_ranking_uses_the_score_that_training_used(trained, world, name):
    run, graph = trained(name), world.graph
    vectors = {kind: run.vectors(kind).astype(np.float64) for kind in run.manifest.vectors}
    known = np.concatenate([graph.train, graph.valid, graph.test])
    _, expected = brute_force_ranks(run.manifest.settings.graph, vectors, graph.test, known)
    np.testing.assert_array_equal(rank_split(run).filtered, expected)


@pytest.mark.parametrize("name", having("graph"))
def test_held_out_triples_play_no_part_in_training(trained, world, tmp_path, name):
    blind = world.but(graph=replace(world.graph, valid=no_triples(), test=no_triples()))
    again = fit(name, blind, tmp_path / "run")
    assert again.vectors("entities").tobytes() == trained(name).vectors("entities").tobytes()


@pytest.mark.parametrize(
    ("name", "flags", "kind", "shortest"),
    [
        ("transe", {"graph.constraint": "sphere"}, "entities", 1),
        ("transe", {}, "entities", 0),
        ("transh", {}, "relation_extras", 1),
        ("transd", {"graph.margin": 3}, "relations", 0),
    ],
)
def test_norm_constraints_hold(world, tmp_path, name, flags, kind, shortest):
    lengths = np.linalg.norm(fit(name, world, tmp_path / "run", flags).vectors(kind), axis=1)
    assert lengths.min() > shortest - 1e-4
    assert lengths.max() == pytest.approx(1, abs=1e-4)


@pytest.mark.parametrize(
    "flags", [{"graph_model": "transh"}, {"text_model": "skipgram", "graph_model": "distmult"}]
)
def test_other_pairs_couple_into_one_space(world, tmp_path, flags):
    run = fit("joiner", world, tmp_path / "run", {**flags, "beta": 0.01})
    words, entities = run.vectors("words"), run.vectors("entities")
    differences = words[run.anchors.words] - entities[run.anchors.entities]
    assert np.linalg.norm(differences) < 0.2 * np.linalg.norm(words)
    assert evaluate_links(run)["filtered"]["hits@10"] > 0.9


def test_score_coupling_keeps_the_biases_that_it_trained_with(world):
    model = start("joiner", world, None, {"coupling": "score", "beta": 0.5})
    expected = model.vectors()
    for name, array in model.vectors(last=True).items():
        np.testing.assert_array_equal(array, expected[name])
    assert expected["entity_biases"].any()


def test_name_samples_let_a_word_stand_in_for_its_entity(world, tmp_path):
    run = fit("jointas", world, tmp_path / "run", {"samples": "an"})
    assert run.manifest.triples > 3 * run.manifest.settings.graph.epochs * len(world.graph.train)
    assert evaluate_alignment(run)["hits@10"] > 0.9


def test_link_samples_draw_an_entity_to_the_words_around_its_links(world, tmp_path):
    run = fit("jointas", world, tmp_path / "run", {"samples": "aa"})
    regions = [run.graph.entities.index(f"region {topic}") for topic in range(12)]
    differences = run.vectors("entities")[regions, None] - run.vectors("words")
    nearest = np.linalg.norm(differences, axis=2).argmin(axis=1)
    assert "".join(run.vocabulary.words[word][0] for word in nearest) == "abcdefghijkl"


def test_early_stopping_keeps_the_best_vectors(world, tmp_path):
    flags = {"graph_epochs": 2000, "validate_every": 10, "patience": 2}
    run = fit("transe", world, tmp_path / "run", flags)
    scores = [check.mrr for check in run.manifest.validation]
    assert np.argmax(scores) == len(scores) - 3
    assert run.manifest.triples < 2000 * len(world.graph.train)
    known = np.concatenate([world.graph.train, world.graph.valid])
    vectors = {kind: run.vectors(kind) for kind in run.manifest.vectors}
    _, ranks = brute_force_ranks(run.manifest.settings.graph, vectors, world.graph.valid, known)
    assert (1 / ranks).mean() == pytest.approx(max(scores))


@pytest.mark.parametrize("name", PRESETS)
def test_a_seed_decides_every_byte_and_the_run_reopens(trained, world, tmp_path, name):
    again, other = fit(name, world, tmp_path / "a"), fit(name, world, tmp_path / "b", {"seed": 2})
    first = Run.open(trained(name).path)
    assert Run.open(again.path).manifest == again.manifest
    for kind in first.manifest.vectors:
        assert first.vectors(kind).tobytes() == again.vectors(kind).tobytes()
        if kind != "entity_biases":  # which are counted, not learnt
            assert first.vectors(kind).tobytes() != other.vectors(kind).tobytes()


@pytest.mark.parametrize("threads", [2, 30])
def test_many_workers_learn_as_one_does(world, tmp_path, threads):
    run = fit("joiner", world, tmp_path / "run", {"threads": threads})
    assert evaluate_links(run)["filtered"]["hits@10"] > 0.9
    assert evaluate_alignment(run)["hits@1"] > 0.9


def test_without_coupling_the_sides_train_apart(world, tmp_path):
    apart = fit("joiner", world, tmp_path / "a", {"beta": 0})
    other_graph = fit("joiner", world, tmp_path / "b", {"beta": 0, "graph.margin": 2})
    assert evaluate_alignment(apart)["hits@1"] < 0.1
    assert apart.vectors("words").tobytes() == other_graph.vectors("words").tobytes()


def test_a_wide_window_with_many_negatives_is_stable(tmp_path):
    words = np.random.default_rng(0).zipf(1.5, 20_000) % 300
    (tmp_path / "text").write_text(" ".join(f"w{word}" for word in words))
    dataset = preprocess(tmp_path / "data", text=[tmp_path / "text"])
    run = fit("joiner", dataset, tmp_path / "run", {"window": 100, "negatives": 50, "epochs": 2})
    assert np.abs(run.vectors("words")).max() < 20


@pytest.mark.parametrize(("window", "overhang"), [(1, 0), (3, 0), (5, 2), (5, 5), (20, 17)])
def test_each_distance_keeps_word2vecs_weight_where_a_stretch_cuts_pairs_off(window, overhang):
    window_weights = window_weights_of(window, overhang)
    distances = np.arange(-overhang, 16 + overhang) - np.arange(16)[:, None]
    weights = np.bincount(
        abs(distances).ravel(), window_weights[len(window_weights) // 2 + distances].ravel()
    )
    expected = [2 * (window + 1 - distance) / window for distance in range(1, window + 1)]
    assert weights[1 : window + 1] / 16 == pytest.approx(expected)
    assert not weights[window + 1 :].any()
