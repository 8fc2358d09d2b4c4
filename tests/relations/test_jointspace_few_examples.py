"""Near misses, partners and composed terms, where a plural is its noun plus an offset."""

import itertools

import numpy as np
import pytest

from joiner import JointSpace, fit_jointspace
from joiner.formats.vectors.export import write_vectors
from joiner.learn.calibration import calibration_error
from joiner.relations.jointspace.examples import load_relations
from joiner.relations.jointspace.features import Directions, PairFeatures
from joiner.relations.jointspace.negatives import Origin
from joiner.relations.jointspace.vectors import TermVectors

NOUNS, TOPICS, DIM, TAUGHT = 300, 6, 40, 24
NEW = range(TAUGHT, 3 * TAUGHT)


@pytest.fixture(scope="module")
def table():
    """Nouns n and n + TOPICS are neighbours. A synonym differs from its noun by noise alone."""
    random = np.random.default_rng(0)
    nouns = random.normal(size=(TOPICS, DIM))[np.arange(NOUNS) % TOPICS]
    nouns += 0.7 * random.normal(size=nouns.shape)
    forms = np.stack([nouns, nouns + 0.7 * random.normal(size=DIM), nouns], axis=1)
    forms += 0.3 * random.normal(size=forms.shape)
    keys = [f"{form}{n}" for n in range(NOUNS) for form in ("one", "many", "like")]
    keys[0:0], keys[3 * 99 + 1] = ["the"], "elephant"
    vectors = np.vstack([random.normal(size=DIM), forms.reshape(-1, DIM)]).astype(np.float32)
    return TermVectors(keys, vectors, words=len(keys))


def write(path, rows):
    path.write_text("".join("\t".join(row) + "\n" for row in rows))
    return path


def pairs_of(first, second, numbers, shift=0):
    return [(f"{first}{n}", f"{second}{n + shift}") for n in numbers]


@pytest.fixture(scope="module")
def fitted(table, tmp_path_factory):
    folder = tmp_path_factory.mktemp("few")
    write_vectors(table.keys, table.vectors, folder / "words.bin")
    rows = [(a, "plural", b) for a, b in pairs_of("one", "many", range(TAUGHT))]
    rows += [(a, "synonym", b) for a, b in pairs_of("one", "like", range(TAUGHT))]
    rows.append(("the one100", "plural", "many100"))
    result = fit_jointspace(folder / "words.bin", write(folder / "pairs", rows), folder / "m", mu=0)
    (folder / "words.bin").unlink()
    return JointSpace(folder / "m"), result


def scored(fitted, tmp_path, pairs, relation="plural", key="holds"):
    results = fitted[0].score(write(tmp_path / "asked", pairs), relation=relation)["results"]
    return np.array([row[key] for row in results])


@pytest.mark.parametrize(
    ("first", "second", "shift"),
    [
        ("one", "one", 0),
        ("many", "many", 0),
        ("many", "one", 0),
        ("one", "many", TOPICS),
        ("one", "like", 0),
    ],
)
def test_near_misses_are_rejected(fitted, tmp_path, first, second, shift):
    assert scored(fitted, tmp_path, pairs_of(first, second, NEW, shift)).mean() <= 0.1


def test_new_pairs_are_accepted_as_often_as_reported(fitted, tmp_path):
    report = fitted[1]["relations"]["plural"]
    assert scored(fitted, tmp_path, pairs_of("one", "many", NEW)).mean() > 0.9
    assert report["recall"] > 0.9 and report["near_misses_accepted"] < 0.1


def test_a_symmetric_relation_that_is_listed_one_way_holds_both_ways(fitted, tmp_path):
    for forms in ("one", "like"), ("like", "one"):
        assert scored(fitted, tmp_path, pairs_of(*forms, NEW), "synonym").mean() > 0.8
    assert not scored(fitted, tmp_path, pairs_of("one", "one", NEW), "synonym").any()


def test_the_partner_comes_first_from_either_side(fitted):
    def best(term, top):
        return {
            row["partner"]
            for row in fitted[0].partners(term, relation="plural", top=top)["results"]
        }

    for n in range(TAUGHT - 2, TAUGHT + 8):
        assert best(f"one{n}", 1) == {f"many{n}"}
        assert f"one{n}" in best(f"many{n}", 2)  # its synonym is as good an answer


def test_a_second_partner_is_penalised_only_where_terms_have_one(table):
    units, cities = Directions(table.vectors), np.arange(10, 40)
    features = PairFeatures(units, Directions(table.vectors), np.column_stack([cities, cities % 3]))
    losses = features.competing_partner_penalty(np.array([[10, 1], [10, 2], [50, 2]]))
    assert losses == pytest.approx([0, np.log(31), 0])


def test_probabilities_rise_with_the_score_and_come_true(fitted, tmp_path):
    pairs = [pair for n in range(4) for pair in pairs_of("one", "many", NEW, n * TOPICS)]
    scores, chances = (scored(fitted, tmp_path, pairs, key=key) for key in ("score", "probability"))
    assert (np.diff(chances[scores.argsort()]) >= 0).all()
    assert calibration_error(chances, np.arange(len(pairs)) < len(NEW)) < 0.1


def test_a_score_does_not_depend_on_the_other_rows(fitted, tmp_path):
    pairs = [("the one30", "many30"), *pairs_of("one", "many", NEW), ("elephent", "many99")]
    together = scored(fitted, tmp_path, pairs, key="score")
    for place in 0, 5, -1:
        alone = scored(fitted, tmp_path, [pairs[place]], key="score")
        assert alone[0] == pytest.approx(together[place], abs=1e-3)


def test_a_stored_model_composes_phrases_and_misspellings(fitted, tmp_path):
    assert (fitted[1]["composed"], fitted[1]["rows_left_out"]) == (["the one100"], 0)
    rows = [
        ("The one40", "many40"),
        ("elephent", "many99"),
        ("the one40", "many46"),
        ("qq", "one1"),
    ]
    result = fitted[0].score(write(tmp_path / "asked", rows), relation="plural")
    assert [row["holds"] for row in result["results"]] == [True, True, False, None]
    assert (result["composed"], result["missing"]) == (
        ["The one40", "elephent", "the one40"],
        ["qq"],
    )
    partners = [
        row["partner"] for row in fitted[0].partners("elephent", relation="plural")["results"]
    ]
    assert partners[0] == "many99" and "elephant" not in partners


def test_ids_are_not_composed(table):
    ids = TermVectors(table.keys, table.vectors)
    assert ids.including(["the one1", "elephent"]) is ids


def negatives_of(table, tmp_path, rows):
    (relation,) = load_relations(write(tmp_path / "pairs", rows), table, table).relations.values()
    wrong = relation.labels == 0
    pairs = [(table.keys[a], table.keys[b]) for a, b in relation.rows[wrong]]
    assert len(set(pairs)) == len(pairs) and relation.scored.all()
    return set(pairs), set(relation.origins[wrong].tolist())


def test_a_one_to_one_relation_gets_every_kind_of_negative(table, tmp_path):
    rows = pairs_of("one", "many", range(TAUGHT))
    pairs, origins = negatives_of(table, tmp_path, rows)
    assert origins == set(Origin) - {Origin.GIVEN}
    assert not pairs & set(rows) and pairs >= {row[::-1] for row in rows}


def test_given_negatives_are_joined_by_misplaced_terms(table, tmp_path):
    rows = [(*p, str(1 - n)) for n in (0, 1) for p in pairs_of("one", "many", range(TAUGHT), n)]
    origins = negatives_of(table, tmp_path, rows)[1]
    assert origins == set(Origin) - {Origin.RANDOM, Origin.NEIGHBOURS_PARTNER}


def test_reverses_are_not_negatives_where_some_are_listed(table, tmp_path):
    rows = pairs_of("one", "many", range(TAUGHT)) + pairs_of("many", "one", range(4))
    assert not negatives_of(table, tmp_path, rows)[0] & {row[::-1] for row in rows}


def test_a_many_to_many_relation_is_not_taught_its_neighbours_partners(table, tmp_path):
    rows = [pair for n in range(3) for pair in pairs_of("one", "many", range(TAUGHT), n * TOPICS)]
    pairs, origins = negatives_of(table, tmp_path, rows)
    assert not origins & {Origin.NEIGHBOURS_PARTNER, Origin.NEIGHBOUR} and not pairs & set(rows)


def test_a_pair_leaves_its_terms_examples_out_of_the_offset(table):
    units = Directions(table.vectors)
    examples = np.array([[1, 2], [4, 5], [7, 8], [10, 11], [13, 14], [1, 5], [16, 17], [19, 20]])
    pairs = np.array(list(itertools.product([1, 2, 4, 5, 50], repeat=2)))
    found = PairFeatures(units, units, examples)._offsets(
        pairs, units[pairs[:, 1]] - units[pairs[:, 0]]
    )
    for pair, offset in zip(pairs, found, strict=True):
        a, b = examples[~np.isin(examples, pair).any(axis=1)].T
        assert offset == pytest.approx((units[b] - units[a]).mean(axis=0), abs=1e-5)
