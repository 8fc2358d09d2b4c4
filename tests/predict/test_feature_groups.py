"""For each group of features, a planted graph that the ranker solves with it and not without.

Every graph asks for the tail of (q0, "r", ?), (q1, "r", ?) and so on. The first third of those
facts are trained on, the second are for fitting, and the last are the test. Each query has its
answer and five decoys at the top of its shortlist, in random order, so chance is an MRR of 0.41.
The trained vectors are replaced by random ones of DistMult, which know only what a case plants.
"""

import re
from collections import defaultdict
from dataclasses import replace

import numpy as np
import pytest
from planted import DIM, fit
from planted_facts import dataset_of, nonsense

from joiner.predict.fitting import Fold, fit_ranker
from joiner.predict.predictor import Predictor
from joiner.predict.queries import Queries
from joiner.predict.shortlists import Shortlister
from joiner.predict.vectors import VectorStage
from joiner.text.encoded_texts import Whitened
from joiner_kernels.predict.features import NAMES, Feature
from joiner_kernels.predict.shortlist import BY_VECTORS, TextPoints

THIRD, DECOYS = 80, 5
COUNT = 3 * THIRD
QUERIES = [f"q{n}" for n in range(COUNT)]
WORDS = nonsense(12 * COUNT, np.random.default_rng(1))
GROUPS = {}


def group(pattern):
    """Register a graph for the features whose names match."""
    return lambda make: GROUPS.setdefault(make.__name__, (pattern, make))


class Graph:
    """Each query has its own answer and decoys, which only the planted pattern tells apart."""

    def __init__(self):
        self.random = np.random.default_rng(0)
        self.candidates = [[f"c{n}_{k}" for k in range(1 + DECOYS)] for n in range(COUNT)]
        self.rows, self.names, self.descriptions, self.text = [], {}, {}, []
        self.text_vectors, self.false, self.alike = None, [], None
        self.connect_queries, self.plant_vectors, self.promote = True, lambda *_: None, True

    def __iter__(self):
        """Yield each query's number, the query, and its candidates with the answer first."""
        return zip(range(COUNT), QUERIES, self.candidates, strict=True)

    def share_answers(self):
        """Each third of the queries gets the same answers, which are also one another's decoys."""
        self.candidates = [
            [f"c{(n + k) % THIRD}" for k in [0, *1 + self.random.choice(THIRD - 1, DECOYS, False)]]
            for n in range(COUNT)
        ]

    def path(self, start, relations, end):
        nodes = [start, *(f"m{len(self.rows)}_{k}" for k in range(len(relations) - 1)), end]
        self.rows += zip(nodes, relations, nodes[1:], strict=False)

    def paths(self, start, before, candidates):
        """Reach the answer by the last relation "yes", and each decoy by another."""
        for k, candidate in enumerate(candidates):
            self.path(start, [*before, "no" if k else "yes"], candidate)
            # Every candidate has both roles, so that roles do not give the answer away.
            self.path(f"x{candidate}", ["yes" if k else "no"], candidate)

    def name(self, candidates, first):
        self.names |= zip(candidates, map(str.title, WORDS[first:]), strict=False)
        return [self.names[candidate] for candidate in candidates]

    def shuffled(self, items):
        return self.random.permutation(list(items)).tolist()


@group(r"paths\.fact\.")
def one_fact(graph):
    for _, query, candidates in graph:
        graph.paths(query, [], candidates)


@group(r"paths\.two_facts")
def two_facts(graph):
    for _, query, candidates in graph:
        graph.paths(query, ["via"], candidates)


@group(r"paths\.three_facts")
def three_facts(graph):
    for _, query, candidates in graph:
        graph.paths(query, ["via", "via"], candidates)


@group(r"paths\.(mention|cue)")
def mentions_in_descriptions(graph):
    for n, query, candidates in graph:
        answer, *decoys = graph.name(candidates, 6 * n)
        sentences = [f"It was built by {answer}.", *(f"It is far from {x}." for x in decoys)]
        graph.descriptions[query] = " ".join(graph.shuffled(sentences))


@group(r"paths\.name")
def ends_of_names(graph):
    for n, query, candidates in graph:
        graph.names[query] = " ".join(graph.name(candidates, 6 * n)[::-1])


@group(r"paths\.difference")
def differences_between_names(graph):
    """A "cold X" has the answer "warm X". Each first word is the answer to one other."""
    kinds = ["cold", "warm", "dry", "wet", "old", "new", "big"]
    for n, query, candidates in graph:
        for k, entity in enumerate([query, *candidates]):
            graph.names[entity] = f"{kinds[(n + k) % len(kinds)]} {WORDS[n]}"


@group(r"paths\.(near|between)")
def mentions_in_the_corpus(graph):
    for n, query, candidates in graph:
        own, answer, *decoys = graph.name([query, *candidates], 7 * n)
        graph.text += [
            f"so {own} was built by {answer}.",
            *(f"so {own} is far from {x}." for x in decoys),
        ]
    graph.text = graph.shuffled(graph.text)


@group(r"paths.two_with_text")
def a_mention_and_a_fact(graph):
    for n, query, candidates in graph:
        graph.descriptions[query] = f"It lies in {graph.name([f'place{n}'], n)[0]}."
        graph.paths(f"place{n}", [], candidates)


@group(r"votes\.\w+\.(?!cosine)")
def votes_of_similar_entities(graph):
    """Each query shares a word with one whose answer is known, and which touches the decoys."""
    graph.share_answers()
    for n, query, (_, *decoys) in graph:
        graph.descriptions[query] = f"A {WORDS[n % THIRD]} thing."
        graph.rows += [(QUERIES[n % THIRD], "no", decoy) for decoy in decoys]


@group(r"votes\.\w+\.cosine|overlap\.\w+\.query_entity")
def similarity_to_the_query_entity(graph):
    for n, query, candidates in graph:
        texts = [f"A {word} thing." for word in WORDS[6 * n : 6 * n + 6]]
        graph.descriptions |= zip([query, *candidates], texts[:1] + texts, strict=True)
        graph.descriptions |= {f"twin{n}_{k}": text for k, text in enumerate(texts[1:])}


@group(r"overlap\.\w+\.\w*known_answers")
def similarity_to_known_answers(graph):
    """The decoys resemble neighbours too, but not neighbours by the relation that is asked."""
    for n, query, candidates in graph:
        for k, candidate in enumerate(candidates):
            like = f"like_{candidate}"
            graph.rows += (query, "no" if k else "r", like), (f"x{like}", "r" if k else "no", like)
            text = f"A {WORDS[6 * n + k]} thing."
            graph.descriptions |= dict.fromkeys([candidate, like], text)


@group("_known$|(parent|child)_votes")
def place_in_a_hierarchy(graph):
    """The answer lies four edges below a known one, which is further than any path reaches."""
    for _, query, candidates in graph:
        for k, candidate in enumerate(candidates):
            top = f"top_{candidate}"
            graph.rows += (query, "no" if k else "r", top), (f"x{top}", "r" if k else "no", top)
            graph.path(candidate, ["is_a"] * 4, top)


@group("reject")
def rejections(graph):
    """Each decoy was rejected for some other entity."""
    for n, _, (_, *decoys) in graph:
        graph.false += [(QUERIES[(n + 1) % COUNT], "r", decoy) for decoy in decoys]


@group(r"overlap\.\w+\.all_answers|type_misfit")
def types(graph):
    for _, _, candidates in graph:
        graph.rows += [(x, f"is_of_kind{k}", f"x{x}") for k, x in enumerate(candidates)]


@group("degree|times_|length|namesakes|^mentions|^known_answers$|_per_|is_query")
def counts(graph):
    for _, _, (answer, *_) in graph:
        graph.rows += [(answer, "has", f"x{answer}_{k}") for k in range(2)]


@group("vector_(gap|rank|distance)")
def the_models_score(graph):
    def plant(entities, queries, answers, relation):
        relation[:] = (-1) ** np.arange(DIM)
        entities[answers] = 3 * entities[queries] * relation

    graph.plant_vectors, graph.promote = plant, False


@group("entity_distance|answers_distance")
def cosines_of_vectors(graph):
    def plant(entities, queries, answers, relation):
        entities[answers] = 3 * entities[queries]

    graph.plant_vectors = plant


@group(r"overlap\.\w+\.neighbours")
def similarity_to_neighbours(graph):
    for n, _, candidates in graph:
        for k, candidate in enumerate(candidates):
            like, text = f"like_{candidate}", f"A {WORDS[6 * n + k]} thing."
            graph.rows.append((QUERIES[(n + k) % COUNT], "near", like))
            graph.descriptions |= dict.fromkeys([candidate, like], text)


@group("text_distance|words_distance|moved")
def vectors_from_text(graph):
    def plant(entities, queries, answers, relation):
        graph.text_vectors = graph.random.standard_normal(entities.shape, np.float32)
        graph.text_vectors[answers] = graph.text_vectors[queries]

    graph.plant_vectors = plant


@group("encoded_cosine")
def encoded_like_the_query(graph):
    graph.alike = [(query, candidates[0]) for _, query, candidates in graph]


@group("encoded_.*(vote|source|around)")
def encoded_like_one_with_the_answer(graph):
    graph.share_answers()
    graph.alike = [(QUERIES[n % THIRD], query) for n, query, _ in graph]


@group("encoded_.*(known|neighbour)")
def encoded_like_a_known_answer(graph):
    graph.rows += [(query, "r", f"known_{query}") for query in QUERIES]
    graph.alike = [(f"known_{query}", candidates[0]) for _, query, candidates in graph]


@group("vector_vote")
def votes_of_near_vectors(graph):
    """The queries that are not trained on have no triples, and lie near one that has."""
    graph.share_answers()
    graph.connect_queries = False

    def plant(entities, queries, answers, relation):
        entities[queries] = np.tile(entities[queries[:THIRD]], (3, 1))

    graph.plant_vectors = plant


class Blinded(Shortlister):
    hidden, promoted = (), None

    def draw(self, queries, rows):
        if self.promoted:
            entities = queries.entities[rows]
            self._search.best = lambda *_: np.array([*map(self.first_for, entities)], np.int32)
        lists = super().draw(queries, rows)
        if self.promoted:
            self.hide_vector_scores(lists)
        lists.features[:, self.hidden] = 0
        return lists

    def first_for(self, entity):
        """Put the query's own candidates first, and any other entities after them."""
        scores = np.random.default_rng(entity).random(len(self.entities.vectors))
        scores[self.promoted.get(entity, [])] += 10
        return np.argsort(-scores)[:BY_VECTORS]

    def hide_vector_scores(self, lists):
        is_other = lists.features[:, Feature.VECTOR_RANK] > DECOYS
        lists.features[:, [Feature.VECTOR_GAP, Feature.VECTOR_DISTANCE]] = 10 * is_other[:, None]


def columns_of(pattern):
    # This feature repeats the best of the path features, so it is hidden with any of them.
    pattern += "|strongest_rule" * pattern.startswith("paths")
    return [column for column, name in enumerate(NAMES) if re.search(pattern, name)]


def shortlister_for(graph, folder):
    facts = [(query, "r", candidates[0]) for _, query, candidates in graph]
    train, valid, test = (facts[start : start + THIRD] for start in range(0, COUNT, THIRD))
    entities = {*np.ravel(graph.candidates).tolist(), *graph.names, *graph.descriptions} - set(
        QUERIES
    )
    anchoring = [(x, "has", f"own_{x}") for x in sorted(entities) + QUERIES * graph.connect_queries]
    # An id with letters would be read as a name, and its spelling would give the answer away.
    numbers = iter(graph.random.permutation(100_000).astype(str).tolist())
    ids = defaultdict(lambda: next(numbers))
    splits = {"train": train + graph.rows + anchoring, "valid": valid, "test": test}
    splits["false"] = graph.false
    files = {role: [(ids[h], r, ids[t]) for h, r, t in rows] for role, rows in splits.items()}
    for role in "names", "descriptions":
        files[role] = [(ids[entity], text) for entity, text in getattr(graph, role).items()]
    dataset = dataset_of(folder, **{k: v for k, v in (files | {"text": graph.text}).items() if v})
    with pytest.MonkeyPatch.context() as patch:  # this ranker is not the one under test
        patch.setattr("joiner.predict.fitting.FEWEST_FOR_LINEAR", 10**9)
        run = fit("joiner", dataset, folder / "run", {"epochs": 1, "graph_epochs": 1})

    predictor, rows = (
        Predictor.for_evaluation(run),
        {key: n for n, key in enumerate(run.keys("entities"))},
    )
    vectors = graph.random.standard_normal(
        (run.sizes.entities + run.sizes.relations, DIM), np.float32
    )
    entities, relations = np.split(vectors, [run.sizes.entities])
    queries, candidates = (
        np.vectorize(lambda name: rows[ids[name]])(x) for x in (QUERIES, graph.candidates)
    )
    graph.plant_vectors(
        entities, queries, candidates[:, 0], relations[run.keys("relations").index("r")]
    )
    scorer = replace(run.scorer, entities=entities, relations=relations, entity_biases=None)
    stage = VectorStage(
        replace(scorer, model="distmult", metric="dot", relation_inverses=None), predictor.known
    )
    texts = entities[:, :0] if graph.text_vectors is None else graph.text_vectors
    encoded = None
    if graph.alike:  # A pretrained encoder gives the two entities of each pair the same vector.
        encoded = graph.random.integers(-127, 128, (len(entities), 64), np.int8)
        for one, other in graph.alike:
            encoded[rows[ids[other]]] = encoded[rows[ids[one]]]
        encoded = Whitened.of(encoded)
    points = TextPoints(np.arange(len(texts), dtype=np.int32), texts, texts)
    shortlister = Blinded(predictor.reranker.evidence, stage, points, encoded)
    shortlister.promoted = graph.promote and dict(zip(queries, candidates, strict=True))
    return run, shortlister


def mrr_of(run, shortlister):
    ranker, test = fit_ranker([Fold(shortlister, run.triples("valid"))], 0, 1), run.triples("test")
    queries = Queries(test[:, 0].copy(), 2 * test[:, 1])

    def reciprocal_ranks(lists):
        scores = np.split(ranker.scores(lists), lists.starts[1:-1])
        found = np.split(
            lists.candidates == test[lists.rows, 2].repeat(lists.sizes), lists.starts[1:-1]
        )
        return [
            1 / (x >= x[hit]).sum() if hit.any() else 0
            for x, hit in zip(scores, found, strict=True)
        ]

    return np.concatenate([*shortlister.map(queries, reciprocal_ranks, 1)]).mean()


@pytest.mark.parametrize("name", GROUPS)
def test_only_this_group_solves_its_graph(name, tmp_path):
    (pattern, make), graph = GROUPS[name], Graph()
    make(graph)
    run, shortlister = shortlister_for(graph, tmp_path)
    shortlister.hidden = []
    seeing = mrr_of(run, shortlister)
    shortlister.hidden = columns_of(pattern)
    blind = mrr_of(run, shortlister)
    assert seeing > 0.9 and blind < 0.6


def test_every_feature_is_in_a_group():
    guarded = {column for pattern, _ in GROUPS.values() for column in columns_of(pattern)}
    assert [name for column, name in enumerate(NAMES) if column not in guarded] == []
