import csv
import io
import os
import shutil

import msgspec
import numpy as np
import pytest
from formulas import triple_score
from hypothesis import given
from hypothesis import strategies as st
from planted import DIM, fit

from joiner import watching
from joiner.base.errors import JoinerError
from joiner.queries.engine import QueryEngine
from joiner.store import storage
from joiner.store.run import ARRAYS, Run
from joiner_eval.distances import similarities
from joiner_eval.search import TopK


@pytest.fixture(scope="module")
def run(world, tmp_path_factory):
    tight = {"beta": 0.01}  # a topic's towns are nearly alike, and each must find its own word
    run = fit("joiner", world, tmp_path_factory.mktemp("asked") / "run", tight | {"rerank": False})
    names = {
        "region 0": "São Tomé\tThe Isle",
        "region 1": "Springfield",
        "region 2": "Springfield",
        "region 3": "Titanic (1997 film)",
        "region 4": "=1+1",
    }
    storage.write_list(run.path / "names.txt", [names.get(e, "") for e in world.graph.entities])
    storage.seal(run.path, msgspec.structs.replace(run.manifest, has_matcher=False))
    return Run.open(run.path)


def altered(run, folder, vectors=None, **settings):
    shutil.copytree(run.path, folder)
    for name, array in (vectors or {}).items():
        np.save(folder / "vectors" / f"{name}.npy", array)
    manifest = msgspec.structs.replace(
        run.manifest,
        settings=msgspec.structs.replace(run.manifest.settings, **settings),
        vectors=list(vectors or run.manifest.vectors),
    )
    storage.seal(folder, manifest)
    return QueryEngine(Run(folder, manifest))


def ids(answers):
    return [answer.id for answer in answers]


@given(st.integers(1, 2000), st.integers(1, 80), st.sampled_from([9, 9999]), st.integers(1, 2000))
def test_top_k_agree_with_a_stable_sort(count, top, distinct, width):
    scores = np.random.default_rng(count).integers(distinct, size=(3, count)).astype(np.float32)
    scores[scores == 1] = -np.inf
    hidden = np.arange(count) % np.array([[1000], [3], [1]]) == 0
    hidden[2, scores[2] < 0.1 * distinct] = False
    top_k = TopK(3, top, lambda queries, candidates: hidden[queries, candidates])
    for start in range(0, count, width):
        top_k.offer(0, start, scores[:, start : start + width])
    for query, row in enumerate(scores):
        order = [
            c for c in np.argsort(-row, kind="stable") if row[c] > -np.inf and not hidden[query, c]
        ]
        assert top_k.of(query) == [(c, row[c]) for c in order[:top]]


@pytest.mark.parametrize(
    ("model", "metric", "more"),
    [
        ("transe", "squared", ["entity_biases"]),
        ("transe", "l1", ["relation_inverses"]),
        ("transh", "l2", ["relation_extras", "entity_biases"]),
        ("transd", "l2", ["relation_extras", "entity_extras"]),
        ("distmult", "dot", ["relation_inverses"]),
    ],
)
def test_predictions_follow_each_models_formula(run, tmp_path, model, metric, more):
    random, entities, train = np.random.default_rng(0), run.graph.entities, run.graph.train
    shapes = {n: (run.count(ARRAYS[n][0]), DIM) for n in ["entities", "relations", *more]}
    shapes |= {"entity_biases": len(entities)} if "entity_biases" in more else {}
    vectors = {n: random.normal(0, 0.3, shape).astype(np.float32) for n, shape in shapes.items()}
    graph = msgspec.structs.replace(run.manifest.settings.graph, model=model, metric=metric)
    query_engine = altered(run, tmp_path / "run", vectors, graph=graph)
    h, r, t = triple = train[train[:, 1] == 1][0].tolist()
    texts, whole = [entities[h], run.graph.relations[r], entities[t]], run.graph
    facts = np.concatenate([whole.train, whole.valid, whole.test]).tolist()
    biases = vectors.get("entity_biases", np.zeros(len(entities)))
    for part in (0, 2):
        before, after = triple[:part], triple[part + 1 :]
        scores = triple_score(graph, vectors, *before, np.arange(len(entities)), *after, part)
        scores = scores + biases + biases[triple[2 - part]]
        order, query = np.argsort(-scores).tolist(), [*texts[:part], None, *texts[part + 1 :]]
        order.remove(triple[2 - part])
        marked = query_engine.predict(*query, top=1000, known="mark")
        assert ids(marked) == [entities[e] for e in order]
        assert [a.score for a in marked] == pytest.approx(scores[order], abs=1e-3)
        assert [a.known for a in marked] == [[*before, e, *after] in facts for e in order]
        assert ids(query_engine.predict(*query, top=1000)) == ids(a for a in marked if not a.known)
    (full,) = query_engine.predict(*texts)
    assert (full.known, full.rank) == (True, order.index(t) + 1)
    assert full.score == pytest.approx(scores[t], abs=1e-4)
    both = [sum(triple_score(graph, vectors, h, x, t, side) for side in (0, 2)) for x in range(3)]
    relations = query_engine.predict(texts[0], None, texts[2], known="mark")
    assert ids(relations) == [run.graph.relations[x] for x in np.argsort(both)[::-1]]


def test_many_l1_queries_score_as_single_ones_do():
    queries, candidates = np.random.default_rng(0).normal(size=(2, 70, 7)).astype(np.float32)
    singles = np.vstack([similarities("l1", query[None], candidates) for query in queries])
    np.testing.assert_allclose(similarities("l1", queries, candidates), singles, rtol=1e-5)


def test_words_and_entities_meet(run):
    notes = []
    query_engine = QueryEngine(run)
    with watching(notes.append):
        (first, *_) = query_engine.nearest("atown1")
    assert (first.id, first.kind) == ("atown1", "entity")
    assert "entity:atown1" in notes[0]
    assert query_engine.nearest("entity:atown1")[0].kind == "word"
    assert all(word.startswith("atown") for word in ids(query_engine.nearest("ATown1", "words", 5)))
    assert ids(query_engine.predict("word:ctown1", "lies", top=1, known="mark")) == ["region 2"]
    for among in ("words", "entities"):
        found = ids(query_engine.analogy("atown1", "atown2", "btown1", among, 3))
        assert "btown1" not in found and all(key.startswith("btown") for key in found)


@pytest.mark.parametrize(
    ("term", "entity"),
    [("sa\u0303o_TOMÉ", 0), (" the  isle", 0), ("Region 1", 1), ("titanic", 3)],
)
def test_an_entity_is_found_as_people_type_it(run, term, entity):
    assert QueryEngine(run).nearest(term) == QueryEngine(run).nearest(f"region {entity}")


@pytest.mark.parametrize(
    ("head", "relation", "message"),
    [
        ("springfield", "near", r"names 2 entities(.|\n)*region \d.*region \d"),
        ("Sao Tome", "near", "Close to it: São Tomé"),
        ("atown1", "a", "part of 2 relations"),
        ("atown1", "naer", "Close to it: near"),
    ],
)
def test_a_term_that_is_not_found_gets_advice(run, head, relation, message):
    with pytest.raises(JoinerError, match=message):
        QueryEngine(run).predict(head, relation)


def test_a_run_says_what_it_lacks(run, tmp_path):
    apart = altered(run, tmp_path / "apart", coupling=None)
    assert {answer.kind for answer in apart.nearest("atown1")} == {"word"}
    assert {answer.kind for answer in apart.nearest("atown1", "entities")} == {"entity"}
    with pytest.raises(JoinerError, match="trained apart"):
        apart.predict("there", "near")
    text = altered(run, tmp_path / "text", {"words": run.vectors("words")}, graph=None)
    with pytest.raises(JoinerError, match="trained on no graph"):
        text.predict("atown1", "near")


@pytest.mark.parametrize(
    "text",
    [
        "atown1\tlies in\n\tnear\tbtown1\n",
        "\ufeffMy queries\r\n\r\nTail;Head;Relation\r\n;atown1;lies in\r\n;;\r\nbtown1;;near\r\n",
        'atown1 "lies in" ?\n? near btown1\n',
        "atown1,lies in,\n,near,btown1",
    ],
)
def test_a_file_gives_what_single_queries_give(run, tmp_path, text):
    (tmp_path / "q").write_text(text, newline="")
    query_engine = QueryEngine(run)
    singles = [
        query_engine.predict("atown1", "lies in"),
        query_engine.predict(None, "near", "btown1"),
    ]
    assert [reply.answers for reply in query_engine.ask_file("predict", tmp_path / "q")] == singles


@pytest.mark.parametrize("text", ["{}\n{}", "My list\n\nterm\n{}\n{}", "n,Term,\n1,{},\n2,{},"])
def test_a_list_of_terms_needs_no_header(run, tmp_path, text):
    (tmp_path / "q").write_text(text.format("The Isle", "name"))
    replies = QueryEngine(run).ask_file("nearest", tmp_path / "q")
    assert [reply.query["term"] for reply in replies] == ["The Isle", "name"]


def test_a_bad_query_does_not_lose_the_others(run, joiner, tmp_path):
    (tmp_path / "q").write_text("term\natown1\nnowhere, at all\na\tb\n=1+1\n")
    done = joiner("nearest", "--queries", "q", "--run", run.path, "--top", 1)
    rows = list(csv.DictReader(io.StringIO(done.stdout), delimiter="\t"))
    assert [(row["line"], bool(row["id"]), bool(row["error"])) for row in rows] == [
        ("2", True, False),
        ("3", False, True),
        ("4", False, True),
        ("5", True, False),
    ]
    assert rows[3]["term"] == "'=1+1"
    assert "2 of 4" in done.stderr


def test_the_commands(run, joiner):
    results = joiner.json("analogy", "atown1", "atown2", "btown1", "--run", run.path)["results"]
    assert [list(result) for result in results] == [["id", "name", "kind", "score"]] * 10
    query = "--head", "atown1", "--relation", "lies", "--known", "mark", "--top", 1
    env = os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}
    done = joiner("predict", *query, "--run", run.path, env=env)
    assert "São Tomé" in done.stdout
    assert "numba" not in done.stderr
    assert (
        "or a head and --tail"
        in joiner("predict", "--head", "x", "--run", run.path, status=2).stderr
    )
