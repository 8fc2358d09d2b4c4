"""Vectors for texts and for unknown words."""

import csv
import io
import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from planted import fit, settings_for
from planted_facts import dataset_of, nonsense

import joiner as api
from joiner.api import Embeddings
from joiner.evaluation.hiding import make_split
from joiner.preprocess.anchors.finding import anchors_of
from joiner.queries.texts import name_and_description
from joiner.store.anchors import Anchors
from joiner.training.train import train

RELEASED = Path(__file__).parents[1] / "released/format1"
KINDS, EACH = 6, 30
WORDS = nonsense(KINDS * (8 + 2 * EACH), np.random.default_rng(0))
TOPICS = np.reshape(WORDS[: 8 * KINDS], (KINDS, 8)).tolist()
NAMES = [f"{a} {b}" for a, b in np.reshape(WORDS[8 * KINDS :], (-1, 2))]
ODD = ["", " \n", "?!", "1234", "\udcff", "a\0b", "東京タワー", "x" * 9999]


def about(kind):
    return " ".join(TOPICS[kind][:7])


@pytest.fixture(scope="module")
def things(tmp_path_factory):
    """A description's words tell a thing's kind. The last thing of each kind has no triples."""
    random, ids = np.random.default_rng(0), [f"e{i}" for i in range(len(NAMES))]
    facts = [(key, "is a", f"kind{i % KINDS}") for i, key in enumerate(ids[:-KINDS])]
    facts += [(ids[i], "is like", ids[i + KINDS]) for i in range(len(ids) - 2 * KINDS)]
    texts = [" ".join(random.choice(TOPICS[i % KINDS], 9)) for i in range(len(ids))]
    return dataset_of(
        tmp_path_factory.mktemp("things"),
        facts,
        names=list(zip(ids, NAMES, strict=True)),
        descriptions=list(zip(ids, texts, strict=True)),
        keep_named=True,
    )


@pytest.fixture(scope="module")
def run(things):
    return Embeddings(fit("joiner", things, things.path.parent / "run"))


@pytest.fixture(scope="module")
def cased(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cased")
    lines = ["Amsterdam has New_York and canals", "Москва столица России", "हिन्दी भाषा है"]
    (folder / "text").write_text("\n".join(lines * 50), "utf-8")
    api.make_dataset(folder / "data", text=folder / "text", keep_case=True, phrases=False)
    settings = {"dim": 20, "threads": 1}
    return api.train("skipgram", data=folder / "data", out=folder / "run", settings=settings)


@pytest.mark.parametrize(
    ("text", "name", "description"),
    [
        ("New York: a city: large", "New York", "a city: large"),
        ("a name of more than five words:", "a name of more than five words", ""),
        ("Rome\xa0:\xa0une ville", "Rome", "une ville"),
        ("St. Paul", "St. Paul", ""),
        ("a swelling of the left kidney", "", "a swelling of the left kidney"),
        ("北京大学", "北京大学", ""),
        ("由于尿路阻塞而引起的肾脏肿胀和疼痛", "", "由于尿路阻塞而引起的肾脏肿胀和疼痛"),
    ],
)
def test_a_text_is_a_name_a_description_or_both(text, name, description):
    assert name_and_description(text) == (name, description)


@pytest.mark.parametrize(
    "flags", [{}, {"text.vectors": "word"}, {"coupling.terms": 0}, {"rerank": False, "dim": 7}]
)
def test_a_text_gets_the_same_vector_in_a_query_as_in_training(things, tmp_path, flags):
    """An entity with no triples lies on its encoded text. One is anchored, one has only a name."""
    rows = np.flatnonzero(things.graph.degrees == 0)
    names, descriptions = list(things.graph.names), list(things.descriptions)
    # With no terms, a query would guess at the spelling of a word that has no vector.
    for kind, row in enumerate(rows):
        names[row] = names[row] if flags.get("coupling.terms", 1) else [TOPICS[kind][0]]
    names[rows[1]], descriptions[rows[2]] = [TOPICS[1][0]], ""
    anchors = Anchors(*np.int32([[things.vocabulary.index[TOPICS[1][0]]], [rows[1]], [1], [0]]))
    dataset = things.but(graph=replace(things.graph, names=names), descriptions=descriptions)
    settings = settings_for("joiner", flags)
    run = Embeddings(train("joiner", settings, dataset, tmp_path / "run", anchors=anchors))
    trained = run.vectors("entities")[rows]
    texts = [f"{names[row][0]}: {descriptions[row]}" for row in rows]
    np.testing.assert_allclose(run.embed(texts), trained, atol=1e-4)
    assert len(np.unique(trained.round(3), axis=0)) == KINDS


def test_a_text_alone_has_the_vector_that_it_has_in_a_batch(run):
    texts = [f"{NAMES[0]}: a\rb\u2028c\x85d", *ODD, *NAMES[:20], about(1), f"{TOPICS[2][0]}x"]
    together = run.embed(texts)
    np.testing.assert_allclose(together, np.vstack([*map(run.embed, texts)]), atol=1e-5)
    assert together.any(axis=1).tolist() == [text not in ODD for text in texts]
    assert run.embed([]).shape == (0, together.shape[1])


def test_a_text_asks_as_a_head_does(run):
    for kind in range(KINDS):
        (best,) = run.predict(relation="is a", text=about(kind), top=1, explain=True)
        assert (best.id, bool(best.reasons)) == (f"kind{kind}", True)
        (full,) = run.predict(None, "is a", best.id, text=about(kind))
        assert (full.rank, full.probability) == (1, pytest.approx(best.probability))
        assert run.predict(tail=best.id, text=about(kind), explain=True)[0].id == "is a"
    with pytest.raises(api.JoinerError, match="knows no word"):
        run.nearest(text="")


def test_an_entity_with_no_triples_lacks_the_answers_that_its_like_have(run):
    bare = len(NAMES) - 1
    (best,) = run.predict(f"e{bare}", "is a", top=1)
    assert (best.id, best.probability > 0.5) == (f"kind{bare % KINDS}", True)
    listed = {(fact.head, fact.tail) for fact in run.predict(relation="is a", top=2 * KINDS)}
    assert (f"e{bare}", best.id) in listed


def test_an_entity_with_no_triples_is_of_the_type_of_its_prefix(tmp_path):
    terms, tools = ([f"{x}:{n}" for n in range(150)] for x in ("term", "tool"))
    facts = [(term, "is a", f"kind{n % KINDS}") for n, term in enumerate(terms[:-1])]
    facts += [(tool, "uses", terms[n % 9]) for n, tool in enumerate(tools[:-1])]
    texts = [(key, about(n % KINDS)) for keys in (terms, tools) for n, key in enumerate(keys)]
    names = [(key, NAMES[n]) for keys in (terms, tools) for n, key in enumerate(keys)]
    dataset = dataset_of(tmp_path, facts, names=names, descriptions=texts, keep_named=True)
    run = Embeddings(fit("joiner", dataset, tmp_path / "run"))
    term, tool = (run.predict(keys[-1], "is a", top=1)[0].probability for keys in (terms, tools))
    assert tool < 0.1 < term


def test_with_no_reranker_a_text_gets_a_vote(things, tmp_path):
    run = Embeddings(fit("joiner", things, tmp_path / "run", {"rerank": False}))
    (best,) = run.predict(relation="is a", text=about(3), top=1)
    assert (best.id, best.voted) == ("kind3", True)
    assert run.predict(None, "is a", "kind3", text=about(3))[0].id == "kind3"


def test_apart_a_text_is_among_the_words(things, tmp_path):
    run = Embeddings(fit("joiner", things, tmp_path / "run", {"beta": 0, "rerank": False}))
    assert run.nearest(text=TOPICS[2][0])[0].id == TOPICS[2][0]
    with pytest.raises(api.JoinerError, match="trained apart"):
        run.predict(relation="is a", text=about(2))


def test_a_text_counts_only_where_the_terms_make_no_query(run, tmp_path):
    rows = ["head,relation,tail,text", f',is a,,"{about(1)}, too"', f"e0,is a,,{about(1)}"]
    rows += [f"?,is a,kind2,{about(1)}", ",is a,,1234", f",,kind4,{about(4)}", "e1,is a,,?"]
    (tmp_path / "q").write_text("\n".join(rows))
    expected = [
        run.predict(relation="is a", text=f"{about(1)}, too"),
        run.predict("e0", "is a"),
        run.predict(None, "is a", "kind2"),
        [],
        run.predict(tail="kind4", text=about(4)),
        run.predict("e1", "is a"),
    ]
    for reply, answers in zip(run.ask_file("predict", tmp_path / "q"), expected, strict=True):
        assert [a.id for a in reply.answers][:3] == [a.id for a in answers][:3]
        assert bool(reply.error) == (not answers)


def test_released_runs_take_texts(tmp_path):
    (tmp_path / "q").write_text("term,text\n,drugaa treats illcc\nDrugaa,\n")
    replies = api.load(RELEASED / "run").ask_file("nearest", tmp_path / "q")
    assert [len(reply.answers) for reply in replies] == [10, 10]
    by_text, by_term = api.load(RELEASED / "transd").ask_file("nearest", tmp_path / "q")
    assert by_term.answers
    assert {answer.name.lower() for answer in by_text.answers[:2]} == {"drugaa", "illcc"}


def test_a_typing_error_finds_the_right_word(run):
    words = [word for topic in TOPICS for word in topic]
    typos = {w[:2] + w[3] + w[2] + w[4:]: w for w in words} | {
        w[:3] + "q" + w[3:]: w for w in words
    }
    for typo, word in typos.items():
        answers = run.nearest(typo, among="words")
        assert word in [answer.id for answer in answers] and answers[0].guessed
    assert not run.nearest(words[0])[0].guessed
    with pytest.raises(api.JoinerError, match="Close to it"):
        run.predict(NAMES[0] + "q", "is a")


def test_an_analogy_does_not_answer_with_a_misspelt_term(run):
    a, b, c = TOPICS[0][0], TOPICS[0][1], TOPICS[1][0]
    answers = run.analogy(a, b, c + "q", top=1000)
    assert answers[0].guessed and c not in [answer.id for answer in answers]


@pytest.mark.parametrize(
    ("typed", "word"), [("amsterdm", "Amsterdam"), ("МОСКВВА", "Москва"), ("हिन्दि", "हिन्दी")]
)
def test_guesses_hold_in_any_case_and_script(cased, typed, word):
    assert cased.nearest(typed)[0].id == cased.nearest(text=typed)[0].id == word


def test_a_word_that_is_only_in_a_phrase_is_guessed_from_it(cased):
    (best,) = cased.nearest("york", top=1)
    assert (best.id, best.guessed) == ("New_York", True)


def test_every_word_of_a_document_counts_alike_in_a_run_of_words(cased):
    start, end = "Amsterdam has canals. ", "Москва столица России " * 400
    forwards, backwards = cased.embed([start + end + start * 99, start * 100 + end])
    assert forwards == pytest.approx(backwards, abs=1e-5)
    assert forwards != pytest.approx(cased.embed([start + end])[0], abs=1e-3)


def test_a_name_holds_its_phrase(cased):
    (best,) = cased.nearest(text="new york", top=1)
    assert (best.id, best.score) == ("New_York", pytest.approx(1))


def test_the_commands_say_what_they_guessed_and_skipped(run, joiner, tmp_path):
    texts = [about(0), TOPICS[1][0] + "q", "1234"]
    (tmp_path / "t").write_text("text\n" + "\n\n".join(texts))
    result = joiner.json("embed", run.path, "--text", "t", "--out", "v.jsonl")
    assert [result[key] for key in ("vectors", "guessed", "empty", "skipped")] == [3, 1, 1, 2]
    rows = [*map(json.loads, (tmp_path / "v.jsonl").read_text().splitlines())]
    assert [(row["id"], row["name"]) for row in rows] == [*zip("246", texts, strict=True)]
    np.testing.assert_allclose([row["vector"] for row in rows], run.embed(texts), atol=1e-6)
    done = joiner("nearest", "--queries", "t", "--run", run.path, "--top", 1)
    rows = csv.DictReader(io.StringIO(done.stdout), delimiter="\t")
    assert [(row["guessed"], bool(row["error"])) for row in rows] == [
        ("", False),
        ("yes", False),
        ("", True),
    ]


def test_a_hidden_entitys_description_leaves_the_corpus(things):
    def corpus(dataset):
        words = [*dataset.vocabulary.words, "\n"]
        return " ".join(words[max(token, -1)] for token in dataset.tokens.tolist())

    split = make_split(things, anchors_of(things), 0.1, seed=1)
    before, after = corpus(things), corpus(split.dataset)
    hidden = [things.descriptions[row] for row in np.flatnonzero(split.hidden)]
    hidden = list(filter(None, hidden))
    assert len(hidden) > 10
    assert all(text in before and text not in after for text in hidden)
    assert not set(hidden) & set(split.dataset.descriptions)


def test_a_name_finds_its_entity_first_even_with_a_slip_in_a_rare_word(run):
    rare = max(NAMES, key=lambda name: len(name.split()[0]))
    assert rare.split()[0] not in run.ids("words")
    assert [(a.name, a.score) for a in run.nearest(text=rare, top=1)] == [(rare, 1)]
    (found,) = run.nearest(text=f"{rare[:2]}x{rare[2:]}", top=1)
    assert (found.name, found.guessed) == (rare, True)
