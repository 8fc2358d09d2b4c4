"""Each part of the reranker against brute force, finite differences or a closed form."""

from collections import defaultdict
from functools import reduce

import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from joiner.base.arrays import are_highest, find
from joiner.base.words import Tokeniser
from joiner.learn import calibration, network
from joiner.learn.calibration import in_order_of
from joiner.learn.logistic import fit_logistic, logistic
from joiner.learn.network_fitting import Examples, Trainer, packed
from joiner.predict.evidence import SMOOTHING, gather
from joiner.predict.sampling import priority_sample
from joiner.predict.text_evidence import read_text
from joiner.predict.types import USUAL_LIFT, TypeConstraints
from joiner.store.graph import are_reflexive
from joiner.text.entity_tokens import EntityTokens
from joiner.text.tfidf import spelling_terms
from joiner.text.tokeniser import keys_of
from joiner_kernels.network import INPUT_STEP, TOLERATED
from joiner_kernels.predict import paths
from joiner_kernels.predict.signals import top_k

ENTITIES, RELATIONS = 14, 2


def random_graph(seed):
    """It has self-loops, and an entity with no triples."""
    bounds = [ENTITIES - 1, RELATIONS, ENTITIES - 1]
    triples = np.random.default_rng(seed).integers(bounds, size=(40, 3), dtype=np.int32)
    triples = np.unique(triples, axis=0)
    text = read_text(
        EntityTokens.of([[]] * ENTITIES, [], 0, Tokeniser.of()), None, np.ones(ENTITIES, np.int64)
    )
    ends = defaultdict(list)
    for head, relation, tail in triples.tolist():
        ends[head, 2 * relation].append(tail)
        ends[tail, 2 * relation + 1].append(head)
    return gather(triples, RELATIONS, text, 1), ends


def every_path(ends, nodes, labels=(), chance=1.0):
    for label in range(2 * RELATIONS if len(labels) < 3 else 0):
        following = ends.get((nodes[-1], label), ())
        for end in set(following) - set(nodes):
            path = (*nodes, end), (*labels, label), chance / len(following)
            yield path
            yield from every_path(ends, *path)


def pattern_of(labels):
    return int(reduce(paths.extend_pattern.py_func, labels, np.zeros(1, np.int64))[0])


@pytest.mark.parametrize("seed", range(3))
def test_every_short_path_is_found_once(seed):
    evidence, ends = random_graph(seed)
    edges, walk = evidence.edges, paths.make_walk()
    for source in range(ENTITIES):
        count, found = paths.list_paths(edges, source, source, True, edges, walk)[1], []
        for bundle in walk.bundles[:count]:
            before = [source, *(int(bundle[k]) for k in ("earlier", "middle") if bundle[k] >= 0)]
            for end in edges.ends[bundle["start"] :][: bundle["size"]].tolist():
                if end not in before:
                    found.append(((*before, end), int(bundle["pattern"]), bundle["probability"]))
        expected = [(nodes, pattern_of(by), x) for nodes, by, x in every_path(ends, (source,))]
        assert sorted(found) == [(*path, pytest.approx(x)) for *path, x in sorted(expected)]


@pytest.mark.parametrize("seed", range(3))
def test_a_rule_is_as_sure_as_its_paths_are_right(seed):
    evidence, ends = random_graph(seed)
    for label in range(2 * RELATIONS):
        right, tried = (defaultdict(lambda: np.zeros(2)) for _ in range(2))
        support = defaultdict(set)
        for source in (source for source, its in ends if its == label):
            for nodes, labels, chance in every_path(ends, (source,)):
                tried[labels] += 1, chance
                if nodes[-1] in ends[source, label] and labels != (label,):
                    right[labels] += 1, chance
                    support[labels].add(nodes[:-1])
        expected = {
            pattern_of(labels): right[labels] / (tried[labels] + SMOOTHING)
            for labels, ways in support.items()
            if len(ways) > 1
        }
        patterns, confidences = evidence.rules.of(label)
        assert patterns.tolist() == sorted(expected) != []
        np.testing.assert_allclose(confidences, [expected[k] for k in patterns.tolist()], rtol=1e-5)


@pytest.mark.parametrize("seed", range(3))
def test_a_type_fits_by_the_mean_lift_of_an_entitys_roles(seed, monkeypatch):
    usual = (
        4 * USUAL_LIFT
    )  # A random graph has no types, so few of its lifts are under the default.
    monkeypatch.setattr("joiner.predict.types.USUAL_LIFT", usual)
    evidence, ends = random_graph(seed)
    has = np.zeros((ENTITIES, 2 * RELATIONS), bool)
    for (entity, role), others in ends.items():
        has[entity, role] = others != [entity]
    shares = (has.sum(0) + 0.5) / (len({entity for entity, _ in ends}) + 1)
    for role, is_member in enumerate(has.T):
        lifts = (has[is_member].sum(0) / shares + 1) / (is_member.sum() + 1)
        expected = np.zeros(ENTITIES + 1)
        for entity in np.flatnonzero(~is_member & has.any(1)):
            lift = np.average(lifts, weights=-np.log(shares) * has[entity])
            expected[entity] = np.log(min(lift / usual, 1))
        assert expected.any()
        assert TypeConstraints(evidence).log_fits(role) == pytest.approx(expected, rel=1e-5)


def test_a_relation_is_reflexive_if_a_tenth_of_its_own_heads_have_a_loop():
    sizes = [(2, 20), (2, 21), (1, 1), (0, 0), (3, 3)]  # loops and heads
    triples = [
        (head, relation, tail)
        for relation, (loops, heads) in enumerate(sizes)
        for head in range(heads)
        for tail in (head if head < loops else 98, 99)
    ]
    found = are_reflexive(np.array(triples, np.int32), len(sizes))
    assert found.tolist() == [True, False, False, False, True]


@given(st.lists(st.integers(0, 4), max_size=20), st.integers(1, 12))
def test_the_highest_are_those_that_a_stable_sort_puts_first(numbers, count):
    values = np.array(numbers, np.float32)
    expected = np.argsort(-values, kind="stable")[:count]
    assert np.flatnonzero(are_highest(values, count)).tolist() == sorted(expected)


@numba.njit
def call_top_k(values, floor, places):
    return top_k(values, floor, places)


@given(st.integers(0, 200), st.integers(0, 60), st.sampled_from([-np.inf, 0.0, 5.0]))
def test_the_best_agree_with_a_stable_sort(count, top, floor):
    values = np.random.default_rng(count).integers(-2, 9, size=count).astype(np.float32)
    values[values == -2], places = -np.inf, np.zeros(top, np.int32)
    expected = [place for place in np.argsort(-values, kind="stable") if values[place] > floor]
    assert places[: call_top_k(values, floor, places)].tolist() == expected[:top]


def test_the_networks_gradients_match_finite_differences():
    random, tasks = np.random.default_rng(0), np.array([0, 2, 2, 0], np.int32)
    weights = random.choice(np.float32([0, 1, 2.5]), (4, 6))
    weights[:, :2], offsets = 1, random.standard_normal((4, 6), np.float32)
    stored, rejected = packed(random.normal(size=(24, 5))), np.array([False, True, False, True])
    examples = Examples(stored, np.arange(24).reshape(4, 6), weights, tasks, offsets, rejected)
    trainer = Trainer(examples, 3, 32)
    for array in trainer.weights:
        array[:] = random.normal(0, 0.3, array.shape)
    member = network.Network(*(array[0].astype(float) for array in trainer.network()))
    inputs = stored.reshape(4, 6, 5) * float(INPUT_STEP)

    def loss():
        hidden = np.maximum(inputs @ member.inner + member.bias + member.task_bias[tasks, None], 0)
        outer = member.outer + member.task_outer[tasks, None]
        scores = offsets + inputs @ member.linear + (hidden * outer).sum(axis=2)
        first = np.exp(scores[:, 0]) / (weights * np.exp(scores)).sum(axis=1)
        return np.where(rejected, np.log1p(first / TOLERATED), -np.log(first)).sum()

    trainer.find_gradients(np.arange(4), np.zeros(4, np.float32), quanta=10**7)
    trainer.weights = trainer.gradients  # so that they are laid out as a network's are
    for array, (found,) in zip(member, trainer.network(), strict=True):
        for cell in np.ndindex(array.shape):
            before = loss()
            array[cell] += 1e-7
            assert found[cell] == pytest.approx((loss() - before) / 1e-7, abs=1e-3)


def test_spellings_are_keyed_by_their_n_grams():
    entity_text = EntityTokens.of(
        [["A banana"], [], ["né 𝔸b", "banana"]], [""] * 3, 100, Tokeniser.of()
    )
    banana = [" ban", "bana", "anan", "nana", "ana "]
    found = spelling_terms(entity_text)
    assert found.keys.tolist() == keys_of([" a ", *banana, " né ", " 𝔸b ", *banana]).tolist()
    assert found.entities.tolist() == [0] * 6 + [2] * 7


def test_many_keys_are_found_as_few_are():
    wanted = np.random.default_rng(0).integers(-9, 200_009, 100_000)
    expected = np.where((wanted % 2 == 0) & (wanted >= 0) & (wanted < 200_000), wanted // 2, -1)
    assert np.array_equal(find(np.arange(0, 200_000, 2), wanted), expected)


def test_rounding_the_odds_makes_no_tie_and_breaks_none():
    scores = np.float32([[0, 2, 1, 1], [3, 2, 1, 0]])
    odds = np.array([-5 + 1e-9 * scores[0].astype(float), [2, 0.5, 0, -1]])
    rounded = in_order_of(scores, odds)
    assert rounded[0, 1] > rounded[0, 2] == rounded[0, 3] > rounded[0, 0] > -5.00001
    assert rounded[1].tolist() == odds[1].tolist()


def test_a_thinned_list_stands_for_the_whole():
    random = np.random.default_rng(0)
    scores = random.standard_normal(200, np.float32)
    kept, weights = priority_sample(np.tile(scores, (1000, 1)), random)
    sums = (weights * np.exp(scores[kept])).sum(axis=1)
    assert np.mean(sums) == pytest.approx(np.exp(scores).sum(), rel=0.02)


def test_a_logistic_fit_recovers_its_coefficients():
    random, planted = np.random.default_rng(0), np.array([2.0, -1.0, 0.0])
    features = random.normal(size=(20_000, 3))
    chances = logistic(features @ planted)
    truths = random.random(len(features)) < chances
    found = fit_logistic(features, truths, np.ones(len(truths)), np.zeros(3))
    assert found == pytest.approx(planted, abs=0.08)
    assert calibration.calibration_error(chances, truths) < 0.01
    assert calibration.calibration_error(chances**3, truths) > 0.1


def test_a_linear_fit_recovers_its_weights_or_keeps_its_prior():
    random, planted, prior = np.random.default_rng(0), np.array([2.0, -1.0]), np.array([0.5, 0.5])
    inputs = random.normal(size=(5_000, 6, 2)).astype(np.float32)
    order = np.argsort(-(inputs @ planted + random.gumbel(size=(5_000, 6))), axis=1)
    lists, weights = (
        np.take_along_axis(inputs, order[..., None], 1),
        np.ones((5_000, 6), np.float32),
    )
    assert network.fit_linear(lists, weights, prior, np.ones(2)) == pytest.approx(planted, abs=0.1)
    assert network.fit_linear(lists[:0], weights[:0], prior, np.ones(2)) == pytest.approx(prior)
