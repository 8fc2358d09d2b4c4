"""`nearest --text` as a search, and runs that have names or documents but no triples."""

import numpy as np
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer

import joiner
from joiner.base.errors import JoinerError
from joiner.store.run import Run
from joiner.text import search_index
from joiner.text.search_index import SearchIndex
from joiner.text.tokeniser import Tokens

SYNONYM = (
    "a sac of fluid that grows slowly on one or on both of the kidneys of an adult without pain"
)
TERMS = {
    "T1": ["renal cyst", SYNONYM],
    "T2": ["kidneys"],
    "T3": ["Australia"],
    "T4": ["Canberra"],
    "T5": ["capital"],
    "T6": ["hydronephrosis"],
}


def write(path, rows):
    path.write_text("".join("\t".join(row) + "\n" for row in rows), "utf-8")
    return path


def trained(folder, model=None, settings=None, **inputs):
    joiner.make_dataset(data=folder / "data", **inputs)
    return joiner.train(model, data=folder / "data", out=folder / "run", settings=settings or {})


def best(run, text, **options):
    return run.nearest(text=text, top=1, **options)[0]


@pytest.fixture(scope="module")
def names(tmp_path_factory):
    rows = [[key, name] for key, own in TERMS.items() for name in own]
    return write(tmp_path_factory.mktemp("names") / "names.tsv", rows)


@pytest.fixture(scope="module")
def documents(tmp_path_factory):
    """Forty texts of common words. Only the last has two rare ones, at its far end."""
    folder, random = tmp_path_factory.mktemp("documents"), np.random.default_rng(1)
    (folder / "docs").mkdir()
    words = ["".join(random.choice([*"bdfklmnprt"], 3)) + "a" for _ in range(400)]
    texts = [" ".join(random.choice(words, 3000 if n == 39 else 150)) for n in range(40)]
    texts[-1] += " the okapi sleeps"
    for number, text in enumerate(texts):
        (folder / f"docs/{number:02}.txt").write_text(text, "utf-8")
    return trained(folder, descriptions=folder / "docs"), texts


def test_names_alone_answer_every_query_that_needs_no_triples(names, tmp_path):
    run = trained(tmp_path, names=names)
    assert (best(run, SYNONYM.upper()).id, best(run, SYNONYM).score) == ("T1", 1)
    assert best(run, "cysts, renal").id == "T1"
    assert best(run, "hydronefrosis").id == "T6"
    assert run.nearest("kidneys", among="entities")[0].id == "T1"
    assert np.allclose(run.embed(["Canberra"])[0], run.vector("T4"), atol=1e-5)
    with pytest.raises(JoinerError, match="knows no word"):
        best(run, "zzz qqq")


def test_the_commands_on_documents_alone(documents, joiner):
    run = documents[0].path
    assert joiner.json("nearest", "--run", run, "--text", "okapi")["results"][0]["id"] == "39"
    assert joiner.json("export", run, "--what", "entities", "--out", "e.parquet")["vectors"] == 40
    assert joiner.json("info", run)["sizes"]["entities"] == 40
    joiner("report", run, "--out", "report.html")
    for command in ["predict", "--head", "39", "--tail", "38", "--run"], ["audit", "--run"]:
        assert "needs triples" in joiner(*command, run, status=1).stderr
    assert "needs triples" in joiner("eval", "links", run, status=1).stderr


def test_the_end_of_a_long_document_is_found(documents):
    run, texts = documents
    found = best(run, "where does an okapi sleep")
    assert found.id == "39" and not best(run, "okapi").guessed
    # Every document has most of these words, so only their order tells.
    assert best(run, " ".join(texts[-1].split()[2900:2905])).id == "39"


def test_the_index_agrees_with_a_plain_tfidf_in_any_batches(documents, monkeypatch):
    run, texts = Run.open(documents[0].path), documents[1]
    monkeypatch.setattr(search_index, "SLOPE", 1)
    monkeypatch.setattr(search_index, "BATCH", 2000)
    query = " ".join(dict.fromkeys(texts[3].split()[:20]))
    (found,) = SearchIndex.of(run).similarities(Tokens.of([query], run.tokeniser), 1, 40)
    counter = TfidfVectorizer(sublinear_tf=True, use_idf=False, norm=None)
    bags = counter.fit_transform(f"{n:02} {text}" for n, text in enumerate(texts)).toarray()
    idf = np.log(41 / ((bags > 0).sum(axis=0) + 0.5))
    weighted, asked = bags * idf, counter.transform([query]).toarray()[0] * idf
    cosines = weighted @ asked / np.linalg.norm(weighted, axis=1) / np.linalg.norm(asked)
    assert np.allclose(found.cosine, cosines, atol=1e-5)
    assert np.allclose(found.word_share, (bags > 0) @ asked / asked.sum(), atol=1e-5)


def test_a_short_query_finds_a_description_without_a_reranker_or_words(names, tmp_path):
    about = [["T4", "the capital of Australia"], ["T3", "a country"], ["T5", "wealth of a firm"]]
    run = trained(
        tmp_path,
        "transe",
        {"graph_epochs": 1},
        triples=write(tmp_path / "t.tsv", [["T4", "in", "T3"], ["T5", "in", "T3"]]),
        names=names,
        descriptions=write(tmp_path / "about.tsv", about),
    )
    assert best(run, "capital of Australia").id == "T4"
    assert best(run, "capital of Australia", among=["T3"]).id == "T3"


def test_a_graph_with_only_names_places_a_text_by_its_spelling(tmp_path):
    kinds = {"K0": "virus", "K1": "river", "K2": "opera"}
    things = [(f"E{n}", f"K{n % 3}", f"w{n}x {kinds[f'K{n % 3}']}") for n in range(90)]
    inputs = {
        "triples": write(tmp_path / "t.tsv", [[key, "is", kind] for key, kind, _ in things]),
        "names": write(tmp_path / "n.tsv", [[key, name] for key, _, name in things]),
    }
    run = trained(tmp_path, settings={"threads": 1}, **inputs)
    assert best(run, "the w7x").id == "E7"
    for kind, word in kinds.items():
        assert run.predict(text=f"unheard {word}", relation="is", top=1)[0].id == kind
    settings = {"threads": 1, "coupling.terms": 0}
    plain = joiner.train(data=tmp_path / "data", out=tmp_path / "plain", settings=settings)
    assert np.array_equal(plain.vector("E7"), run.vector("E7"))


def test_a_description_that_is_the_query_beats_a_name_that_resembles_it(tmp_path):
    described = {
        "Canberra": "Canberra is the capital city of Australia.",
        "Australian Capital Territory": "It is a territory in the south east of Australia.",
        **{f"Town {n}": f"It is the {n}th city of Peru." for n in range(20)},
    }
    names = write(tmp_path / "names.tsv", [["name", "description"], *described.items()])
    assert best(trained(tmp_path, names=names), "capital of Australia").id == "Canberra"
