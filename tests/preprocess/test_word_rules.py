"""A dataset records what a word is, and all that is made from it keeps to those rules."""

import pytest

from joiner import api
from joiner.base.words import Tokeniser
from joiner.preprocess import build
from joiner.queries.texts import TextEmbedder
from joiner.relations.jointspace.vectors import open_vectors
from joiner.store.dataset import Dataset
from joiner.store.lookup import Lookup, WordIndex
from joiner.store.run import Run

TECHNICAL = """IL-6 and IL-10 rose while p53 and 5-HT2A fell in COVID-19 patients.
CD4+ cells differ from CD4- cells, and HER2+ from HER2- tumours.
She writes C, C++, C#, C++11 and .NET code on the net.
"""
TURKISH = """Irmak kıyısında ışık var. Işık sabah geldi, ırmak taştı.
IŞIK VE IRMAK
Bugün Ankara'da yağmur var. Dün Ankara'ya gittik, sonra Iğdır'ın içinden geçtik.
"""
SEGMENTED = """他 在 中华人民共和国 学习 计算机科学 和 天气 预报
私 は 食べ物 を 食べる
ありがとう 消しゴム
พระนครศรีอยุธยา อยู่ ใน ประเทศไทย
"""


@pytest.fixture
def make(tmp_path):
    def make(text, *names, **options):
        (tmp_path / "text.txt").write_text(text)
        if names:
            options["triples"] = tmp_path / "train.tsv"
            options["triples"].write_text("".join(f"{name}\tis\tthing\n" for name in names))
        options |= {"text": tmp_path / "text.txt", "min_count": 1, "threads": 1}
        api.make_dataset(tmp_path / "data", **options, overwrite=True)
        return Dataset.open(tmp_path / "data")

    return make


def train(joiner, dataset, out, *more):
    joiner("train", "skipgram", "--data", str(dataset.path), "--out", out, "--epochs", "1", *more)
    return Run.open(joiner.folder / out)


def found(folder, *terms):
    words = Lookup(folder).words
    return [None if (row := words.row(term)) is None else words.items[row] for term in terms]


def mentions(dataset, name):
    evidence = dataset.array("evidence.npy")
    return evidence["mentions"][evidence["entity"] == dataset.graph.entities.index(name)].tolist()


def test_queries_and_names_find_technical_terms(make):
    dataset = make(TECHNICAL + "The IL-6 receptor binds.", "HER2+", "IL-6 receptor")
    terms = ["IL-6", "5-HT2A", "HER2+", "HER2-", ".NET", "net", "Covid-19"]
    assert found(dataset, *terms) == [term.lower() for term in terms]
    assert found(dataset, "COVID 19", "IL-6 receptor", "HER2") == [
        "covid-19",
        "il-6_receptor",
        None,
    ]
    assert mentions(dataset, "HER2+") == [1]


@pytest.mark.parametrize("keep_case", [False, True])
def test_turkish_names_have_their_mentions(make, keep_case):
    dataset = make(TURKISH, "Ankara", "Iğdır", language="tr", keep_case=keep_case)
    assert (mentions(dataset, "Ankara"), mentions(dataset, "Iğdır")) == ([2], [1])
    entity = dataset.graph.entities.index("Iğdır")
    assert Lookup(dataset).entities("IĞDIR") == Lookup(dataset).entities("ığdır") == [entity]
    assert entity in dataset.mentions.entities


def test_a_run_keeps_the_rules_for_terms_texts_and_joint_spaces(make, joiner):
    run = train(joiner, make(TURKISH + TECHNICAL, language="tr"), "run")
    assert found(run, "Işık", "ışık", "IŞIK") == ["ışık"] * 3
    assert run.vocabulary.counts[run.vocabulary.index["ışık"]] == 3
    embedded = TextEmbedder.of(run).embed(["IŞIK", "ışık", "HER2+", "HER2-"])
    assert not embedded.guessed and not embedded.is_empty.any()
    upper, lower, positive, negative = embedded.vectors.tolist()
    assert upper == lower and positive != negative
    assert open_vectors(run.path).lookup("IŞIK") == run.vocabulary.index["ışık"]


def test_segmented_text_keeps_its_words(make):
    dataset = make(SEGMENTED, "中华人民共和国")
    assert sorted(dataset.vocabulary.words) == sorted(SEGMENTED.split())
    assert mentions(dataset, "中华人民共和国") == [1]
    assert dataset.tokeniser.tokenise("消しゴム。") == ["消しゴム"]


def test_each_stretch_of_a_corpus_is_judged_on_its_own(make, monkeypatch):
    monkeypatch.setattr(
        build, "gather", lambda *_: map(str.encode, [SEGMENTED, "我爱北京天安门\n"])
    )
    assert {"中华人民共和国", "京"} <= set(make("").vocabulary.words)


def test_an_update_gives_a_hyphenated_term_the_vector_of_its_phrase(make, joiner):
    split = TECHNICAL.replace("COVID-19", "COVID 19").replace("HER2+", "HER2")
    earlier = train(joiner, make(split, "COVID 19"), "earlier")
    assert found(earlier, "COVID-19") == ["covid_19"]
    later = train(joiner, make(TECHNICAL, "COVID-19"), "later", "--init", "earlier", "--freeze")

    def vector(run, word):
        return run.vectors("words")[run.vocabulary.index[word]].tolist()

    assert vector(later, "covid-19") == vector(earlier, "covid_19")
    assert vector(later, "cells") == vector(earlier, "cells")
    assert vector(later, "her2+") != vector(later, "her2-")


def test_another_programs_keys_are_found_with_or_without_a_hyphen():
    words = WordIndex(["HER2", "HER2+", "IL_6", "COVID-19"], Tokeniser.of(), foreign=True)
    assert [*map(words.row, ["her2+", "IL-6", "covid 19", "HER2-"])] == [1, 2, 3, None]
