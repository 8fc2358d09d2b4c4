"""One small step of each kernel, against finite differences of a plain NumPy loss."""

from itertools import product

import numpy as np
import pytest
from formulas import as_complex, graph_loss, logistic_loss, pair_score, triple_score
from planted import having, start

from joiner_kernels.formulas import ANY_LENGTH
from joiner_kernels.round import run_round

RATE = 1e-3
SHARP = {"graph.sharpness": 0.7}
SCORE_COUPLING = {"coupling": "score", "beta": 0.3}


def prepare(world, name, flags, scratch=None):
    model = start(name, world, scratch, flags)
    random = np.random.default_rng(1)
    for kind in model.layout.counts:
        model.layout[kind][:] = random.normal(0, 0.22, model.layout[kind].shape)
    for kind in {"relations", "relation_inverses"} & model.layout.counts.keys():
        model.layout[kind][:] = allowed(model, model.layout[kind])
    return model, snapshot(model)


def allowed(model, relations):
    if model.settings.graph.model != "rotate":
        return relations
    return relations / np.repeat(abs(as_complex(relations)), 2, axis=1)


def snapshot(model):
    return {kind: model.layout[kind].astype(np.float64) for kind in model.layout.counts}


def take_one_step(model, text=None, graph=None, with_prior=False):
    """The idle side keeps its type, so that no further kernel has to compile."""
    sides = {"text": model.job.text._replace(steps=0), "graph": model.job.graph._replace(steps=0)}
    sides |= {
        name: side._replace(steps=1)
        for name, side in {"text": text, "graph": graph}.items()
        if side
    }
    prior = model.job.prior._replace(pulls=model.job.prior.pulls * with_prior)
    run_round(model.job._replace(steps=1, prior=prior, **sides), 0, 1, 1)


def assert_followed_gradient(model, before, loss):
    random, after = np.random.default_rng(2), snapshot(model)
    assert any((after[kind] != before[kind]).any() for kind in before)
    for kind in before:
        step = (after[kind] - before[kind]) / RATE
        for direction in step, *random.normal(size=(3, *step.shape)):
            moved = [before[kind] + s * 1e-6 * direction for s in (1, -1)]
            moved = [allowed(model, rows) if "relation" in kind else rows for rows in moved]
            nudged = [{**before, kind: rows} for rows in moved]
            gradient = (loss(nudged[0]) - loss(nudged[1])) / 2e-6
            slack = 0.01 * np.linalg.norm(step) * np.abs(direction).max() + 1e-6
            assert (step * direction).sum() == pytest.approx(-gradient, rel=0.02, abs=slack), kind
    assert not model.layout.table["row"][:, model.layout.dim :].any()


def penalty(model, vectors, fixed, kind, ids):
    """β |x - partner|² / 2 under `score` coupling, the partner held constant."""
    coupling, anchors = model.settings.coupling, model.anchors
    if not coupling or coupling.kind != "score":
        return 0
    own, partner_kind, partners = anchors.entities, "words", anchors.words
    if kind == "contexts":
        own, partner_kind, partners = anchors.words, "entities", anchors.entities
    penalties = np.zeros(len(vectors[kind]))
    penalties[own] = ((vectors[kind][own] - fixed[partner_kind][partners]) ** 2).sum(1) / 2
    return coupling.beta * penalties[ids]


@pytest.mark.parametrize(
    ("name", "flags"),
    [
        ("joiner", {"beta": 0, "text.bias": 1}),
        ("joiner", {"beta": 0, "negatives": 20}),
        ("joiner", SCORE_COUPLING),
        ("skipgram", {}),
    ],
)
def test_text_follows_its_gradient(world, name, flags):
    plain = {"window": 2, "sample": 0, "text.rate": RATE, "text.exact": True}
    model, before = prepare(world, name, flags | plain)
    text, windows = model.settings.text, model.job.text
    lines = [[3, 50, 7], [90, 3], list(range(20, 37))]  # the last runs into a second stretch
    tokens = np.array([token for line in lines for token in [*line, -1]], np.int32)
    tokens.flags.writeable = False
    noise = np.arange(windows.score.negatives) * 2 + 1
    pool = np.tile(model.layout.rows("contexts", noise), 100)
    take_one_step(model, text=windows._replace(tokens=tokens, noise=pool))

    def loss(vectors):
        def score(word, contexts):
            plain = pair_score(text, vectors["words"][word], vectors["contexts"][contexts])
            return plain - penalty(model, vectors, before, "contexts", contexts)

        # word2vec's loss, as a mean over the two widths of window, and over the negatives.
        return sum(
            logistic_loss(score(w, v), score(w, noise), text.negatives / len(noise)) / 2
            for line in lines
            for (i, w), (j, v), width in product(enumerate(line), enumerate(line), (1, 2))
            if 0 < abs(i - j) <= width
        )

    assert_followed_gradient(model, before, loss)


@pytest.mark.parametrize(
    ("name", "flags"),
    [
        *[(name, {}) for name in having("graph") if name not in having("text")],
        ("distmult", {"graph.reciprocal": True, "graph.penalty": 0}),
        ("complex", {"negatives": "all", "graph.relation_negatives": "all"}),
        ("complex", {"graph.reciprocal": False, "graph.batch": 21}),
        ("rotate", {"graph.relation_negatives": 3, "graph.relation_weight": 0.4}),
        ("transe", {"graph.metric": "l1", "graph.penalty": 0.5}),
        ("joiner", {"beta": 0}),
        ("joiner", SCORE_COUPLING),
        *[
            (
                "joiner",
                {"beta": 0, "graph.loss": loss, "negatives": 37, "graph.margin": 0.5, **sharp},
            )
            for loss, sharp in [("margin", {}), ("adversarial", SHARP), ("softmax", SHARP)]
        ],
    ],
)
def test_graph_follows_its_gradient(world, name, flags):
    plain = {"graph.optimiser": "sgd", "graph.rate": RATE, "graph.batch": 5}
    model, before = prepare(world, name, plain | flags)
    graph, batches, starts = model.settings.graph, model.job.graph, model.layout.starts
    free = {"lengths": ANY_LENGTH, "extra_lengths": ANY_LENGTH}
    kinds = {kind: getattr(batches, kind)._replace(**free) for kind in ("entities", "relations")}
    fine = batches.loss._replace(quantisation_step=np.float32(1e-5))
    drawn = {}
    for name, kind in kinds.items():  # any stretch of these pools holds the same rows
        drawn[name] = np.resize(np.unique(kind.noise)[::-1], kind.negatives)
        kinds[name] = kind._replace(noise=np.tile(drawn[name], 3), size=max(kind.negatives, 1))
    take_one_step(model, graph=batches._replace(loss=fine, **kinds))

    relations, entities = (drawn[name] - starts[name] for name in ("relations", "entities"))
    first_rows = [starts["entities"], starts["relations"], starts["entities"]]
    triples = batches.triples[slice(*batches.bounds[0])] - first_rows
    shares = [2 * batches.head_shares[0], graph.relation_weight, 2 - 2 * batches.head_shares[0]]

    def score(vectors, asked, h, r, t):
        tied = sum(penalty(model, vectors, before, "entities", ids) for ids in (h, t))
        return triple_score(graph, vectors, h, r, t, asked) - tied

    def loss(vectors):
        summed = 0
        for triple in triples:
            for part, others in enumerate([entities, relations, entities]):
                if len(others):
                    corrupt = [*triple[:part], others[others != triple[part]], *triple[part + 1 :]]
                    scores = score(vectors, part, *triple), score(vectors, part, *corrupt)
                    fixed = score(before, part, *corrupt)
                    summed += shares[part] * graph_loss(graph, *scores, len(others), fixed)
        return summed

    assert model.graph.take_loss() == pytest.approx(loss(before) / len(triples), rel=1e-3)

    def cubes(vectors):
        inverses = vectors.get("relation_inverses", vectors["relations"])
        ends = vectors["entities"][triples[:, ::2]]
        used = ends, ends, vectors["relations"][triples[:, 1]], inverses[triples[:, 1]]
        used = map(as_complex, used) if graph.model in ("complex", "rotate") else used
        return graph.penalty * sum((np.abs(rows) ** 3).sum() for rows in used) / 6

    assert_followed_gradient(model, before, lambda vectors: loss(vectors) + cubes(vectors))


def test_quantised_coefficients_keep_their_expected_values(world):
    """A full softmax puts every coefficient below the quantisation step, so a cut-off loses all."""
    flags = {"negatives": "all", "graph.optimiser": "sgd", "graph.rate": RATE, "graph.penalty": 0}
    model, before = prepare(world, "complex", flags | {"graph.relation_negatives": 0})
    batches, steps = model.job.graph, []
    assert len(before["entities"]) * batches.loss.quantisation_step > 3
    for seed, quantisation_step in enumerate([1e-6, *[batches.loss.quantisation_step] * 200]):
        model.job = model.job._replace(seed=seed)
        take_one_step(
            model,
            graph=batches._replace(
                loss=batches.loss._replace(quantisation_step=np.float32(quantisation_step))
            ),
        )
        steps.append(snapshot(model)["entities"] - before["entities"])
        for kind, vectors in before.items():
            model.layout[kind][:] = vectors
    others = np.setdiff1d(np.arange(len(steps[0])), batches.triples[slice(*batches.bounds[0]), ::2])
    exact, *coarse = np.array(steps)[:, others]
    errors = [
        np.linalg.norm(some - exact) / np.linalg.norm(exact)
        for some in (coarse[0], np.mean(coarse, 0))
    ]
    assert errors[0] > 0.5 and errors[1] < errors[0] / 8


def test_glove_follows_its_gradient(world, tmp_path):
    model, before = prepare(world, "glove", {}, tmp_path)
    glove = model.job.text
    cells = np.array([(3, 9, 1.5, 0.7), (9, 20, -0.5, 0.2), (4, 4, 2.0, 1.0)], glove.cells.dtype)
    cells.flags.writeable = False
    plain = glove.optimiser._replace(adaptive=False, rate=np.float32(RATE))
    take_one_step(model, text=glove._replace(cells=cells, optimiser=plain))

    def loss(vectors):
        return sum(
            weight * (vectors["words"][w] @ vectors["contexts"][v] - log) ** 2 / 2
            for a, b, log, weight in cells.tolist()
            for w, v in {(a, b), (b, a)}
        )

    assert_followed_gradient(model, before, loss)
    assert np.sign(glove.biases[4, 0]) == np.sign(2 - before["words"][4] @ before["contexts"][4])


def test_adagrad_takes_a_first_step_as_long_as_its_rate(world):
    flags = {"beta": 0, "graph.rate": 0.3, "graph.batch": 1, "graph.constraint": "none"}
    model, before = prepare(world, "joiner", flags)
    take_one_step(model, graph=model.job.graph)
    steps = np.linalg.norm(snapshot(model)["entities"] - before["entities"], axis=1)
    assert np.median(steps[steps > 0]) == pytest.approx(0.3, rel=1e-3)


def test_bernoulli_corruption_favours_the_end_with_fewer_answers(world):
    batches = start("transe", world, None).job.graph
    relations = batches.triples[batches.bounds[:, 0], 1] - len(world.graph.entities)
    (share,) = set(batches.head_shares[relations == world.graph.relations.index("has rank")])
    assert share == pytest.approx(1 / (1 + 12))  # a tail for each head, 12 heads for each tail


def test_term_coupling_shrinks_each_distance_by_the_same_share(world):
    alike = {"coupling.doubt": 0, "coupling.word_pull": 1, "coupling.entity_pull": 1}
    model, before = prepare(world, "joiner", {"beta": 0.002, **alike})
    take_one_step(model)

    def differences(vectors):
        words = (vectors["words"] + vectors["contexts"])[model.anchors.words] / 2
        return words - model.settings.coupling.scale * vectors["entities"][model.anchors.entities]

    weight = 0.002 * (model.text.scores + model.graph.scores) / model.rounds / len(model.anchors)
    left = np.exp(-2 * 0.05 * weight)
    np.testing.assert_allclose(differences(snapshot(model)), left * differences(before), atol=1e-6)


def test_the_prior_holds_an_entity_less_the_more_triples_it_has(world):
    model, before = prepare(world, "joiner", {"beta": 0, "graph_epochs": 9, "graph.prior": 5})
    take_one_step(model, with_prior=True)
    left = np.exp(-5 * 3 / np.sqrt(world.graph.degrees + 1) / model.rounds)[:, None]
    differences = [
        vectors["entities"] - before["prior_means"] for vectors in (before, snapshot(model))
    ]
    np.testing.assert_allclose(differences[1], left * differences[0], atol=1e-6)
