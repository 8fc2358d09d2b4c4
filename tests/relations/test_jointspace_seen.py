"""A joint space is scored only on pairs that its vectors were not trained on."""

import numpy as np
import pytest
from planted import fit, preprocess

from joiner.formats.vectors.export import export_vectors, write_vectors
from joiner.relations.jointspace.compare import Comparison, _splits
from joiner.relations.jointspace.examples import SeenPairs, load_relations
from joiner.relations.jointspace.features import pairs_among
from joiner.relations.jointspace.fit import fit_jointspace
from joiner.relations.jointspace.negatives import Origin
from joiner.relations.jointspace.vectors import open_both
from joiner.store.run import Run

TERMS = 150
EDGES = np.unique(np.random.default_rng(0).integers(TERMS, size=(500, 2)), axis=0).tolist()
TAUGHT = [(a, b) for a, b in EDGES if a >= TERMS // 3]


def write(path, edges, row="drug{} treats disease{}\n"):
    path.write_text("".join(row.format(*edge) for edge in edges))
    return path


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Random pairs. The graph has most of them, reversed, under ids that the text lacks."""
    folder = tmp_path_factory.mktemp("seen")
    triples = write(folder / "graph", TAUGHT, "S{1} yields D{0}\n")
    names = "D{0}\tDrug{0}\nS{0}\tdisease{0}\nS{0}\tillness{0}\n"
    names = write(folder / "names", zip(range(TERMS)), names)
    words = [f"{kind}{n}" for kind in ("drug", "disease", "illness") for n in range(TERMS)]
    lines = np.random.default_rng(0).choice(words, (2000, 8))
    text = write(folder / "text", zip(map(" ".join, lines)), "{}\n")
    dataset = preprocess(folder / "data", text=[text], triples=[triples], names=names)
    fit("joiner", dataset, folder / "coupled", {"rerank": False})
    fit("joiner", dataset, folder / "apart", {"beta": 0, "rerank": False})
    fit("transe", dataset, folder / "entities")
    write(folder / "pairs", EDGES)
    return folder


def relation_of(pairs, *vectors):
    (relation,) = load_relations(pairs, *open_both(*vectors)).relations.values()
    return relation


def numbers(relation, pairs):
    firsts, seconds = relation.first_terms, relation.second_terms
    return {
        tuple(int("".join(filter(str.isdigit, term))) for term in (firsts[a], seconds[b]))
        for a, b in pairs
    }


@pytest.mark.parametrize(
    ("row", "first", "second"),
    [
        ("drug{} r disease{}\n", "coupled", None),
        ("drug{} r illness{}\n", "coupled", None),
        ("drug{} r disease{}\n", "apart", "coupled"),
        ("drug{} r S{}\n", "apart", "entities"),
    ],
)
def test_seen_pairs_are_fitted_on_and_never_held_out(folder, tmp_path, row, first, second):
    pairs = write(tmp_path / "pairs", EDGES, row)
    relation = relation_of(pairs, folder / first, second and folder / second)
    positive, scored = relation.labels == 1, relation.scored
    placed = relation.origins < Origin.ITSELF
    new = numbers(relation, relation.pairs[positive & scored])
    assert new == numbers(relation, relation.pairs[positive]) - set(TAUGHT) != set()
    negatives = numbers(relation, relation.pairs[~positive & scored & placed])
    assert len(negatives) == 10 * len(new)
    assert {a for a, _ in negatives} <= {a for a, _ in new}
    assert len(np.unique(relation.pairs, axis=0)) == len(relation.pairs)
    for by in ("pair", "first"):
        train, valid, test = _splits({"r": relation}, by, 0, Comparison())["r"]
        assert numbers(relation, train.pairs) & set(TAUGHT)
        held = np.concatenate([valid.pairs, test.pairs])
        held = held[~pairs_among(held, relation.pairs[~placed])]  # their numbers name other terms
        assert not numbers(relation, held) & set(TAUGHT)
    misplaced = relation.pairs[scored & ~placed]
    graph = SeenPairs(relation.second.graph_run or relation.first.graph_run)
    assert not graph.among(relation.first_terms, relation.second_terms, misplaced).any()


def test_a_seen_negative_is_not_scored_either(folder, tmp_path):
    rows = [(a, b, (a + b) % 2) for a, b in EDGES]
    pairs = write(tmp_path / "pairs", rows, "drug{},disease{},{}\n")
    relation = relation_of(pairs, folder / "coupled")
    assert numbers(relation, relation.pairs[~relation.scored]) == set(TAUGHT)


@pytest.mark.parametrize("by", ["pair", "first"])
def test_a_symmetric_relation_is_not_tested_on_reverses(folder, tmp_path, by):
    pairs = write(tmp_path / "pairs", EDGES, "drug{0} r drug{1}\ndrug{1} r drug{0}\n")
    relation = relation_of(pairs, folder / "apart")
    train, valid, test = (
        set(map(frozenset, numbers(relation, part.pairs[part.labels])))
        for part in _splits({"r": relation}, by, 0, Comparison())["r"]
    )
    assert len(train | valid | test) == len(set(map(frozenset, EDGES)))
    assert not (train & valid or train & test or valid & test)


def test_words_trained_apart_have_seen_nothing(folder, tmp_path):
    words, _ = open_both(folder / "apart")
    write_vectors(words.keys, words.vectors, tmp_path / "words.bin")
    run, file = (
        fit_jointspace(folder / "pairs", tmp_path / source.stem, source, mu=0)["relations"]
        for source in (folder / "apart", tmp_path / "words.bin")
    )
    assert run == file and run["treats"]["unseen"] == len(EDGES)


def test_a_vector_file_is_read_alone_though_its_run_lies_beside_it(folder, tmp_path):
    export_vectors(Run.open(folder / "coupled"), "words", file := folder / "words.txt")
    pairs = write(tmp_path / "pairs", TAUGHT)
    assert not relation_of(pairs, folder / "coupled").scored.any()
    assert relation_of(pairs, file).scored.any()


def test_random_pairs_score_at_chance(folder, tmp_path):
    result = fit_jointspace(folder / "pairs", tmp_path / "model", folder / "coupled", mu=0)
    assert result["relations"]["treats"]["f1"] == pytest.approx(1 / 6, abs=0.07)


def test_with_no_unseen_pairs_there_is_a_model_and_no_figure(joiner, folder, tmp_path):
    options = folder / "entities", "--pairs", write(tmp_path / "pairs", TAUGHT, "D{} r S{}\n")
    fitted = joiner.json("jointspace", "fit", *options, "--out=m", "--mu=0")["relations"]["r"]
    assert (fitted["f1"], fitted["unseen"]) == (None, 0)
    assert "trained on" in fitted["notes"][0]
    rows = joiner.json("jointspace", "predict", "m", "--pairs=pairs")["results"]
    assert np.mean([row["holds"] for row in rows]) > 0.5

    compared = joiner.json("jointspace", "compare", *options)
    assert all(row == {"r": None, "mean": None} for row in compared["f1"].values())
    assert "not trained on" in compared["skipped"]["r"]
    table = joiner("jointspace", "compare", *options).stdout
    assert table.splitlines()[1].split() == ["joint", "-", "-"]
