"""Which runs of words become one token, and which words are anchored."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from planted import preprocess

from joiner.base.errors import JoinerError
from joiner.preprocess.anchors.finding import anchors_of, coverage
from joiner.store.anchors import Anchors
from joiner.store.dataset import Dataset
from joiner.text.name_index import Matches


@pytest.fixture
def build(tmp_path):
    def build(text, names, triples=(), **options):
        names = [(name, name) if isinstance(name, str) else name for name in names]
        triples = [*triples, *((key, "is", "Q0") for key in dict(names))]
        for file, rows in {"names.tsv": names, "train.tsv": triples}.items():
            (tmp_path / file).write_text("".join("\t".join(row) + "\n" for row in rows))
        (tmp_path / "text.txt").write_text(text)
        return preprocess(
            tmp_path / "data",
            text=[tmp_path / "text.txt"],
            triples=[tmp_path / "train.tsv"],
            names=tmp_path / "names.tsv",
            **{"min_count": 1, **options},
        )

    return build


def written(dataset):
    return " ".join([*dataset.vocabulary.words, "/"][token] for token in dataset.tokens)


def anchored(dataset):
    anchors = anchors_of(dataset)
    pairs = zip(anchors.words, anchors.entities, strict=True)
    return {dataset.vocabulary.words[word]: dataset.graph.entities[e] for word, e in pairs}


@pytest.mark.parametrize(
    ("text", "names", "expected"),
    [
        ("The Band met the band", ["The Band"], "the_band met the band"),
        ("The band played", ["The Band"], "the band played"),
        ("The Office Manager left", ["The Office"], "the office manager left"),
        ("The 300 men saw The 300", ["The 300"], "the 300 men saw the_300"),
        ("A Hot Dog or hot dog", ["hot dog"], "a hot_dog or hot_dog"),
        ("We read science fiction", ["Science fiction"], "we read science_fiction"),
        ("see Gone with the Wind", ["Gone With The Wind"], "see gone_with_the_wind"),
        ("in New York City", ["New York", "New York City"], "in new_york_city"),
        ("in New York's port", ["New_York"], "in new_york s port"),
        ("so New. York, New, York New\nYork", ["New York"], "so new york new york new / york"),
        ("in Paris, Texas or Paris. Texas", ["Paris, Texas"], "in paris_texas or paris texas"),
        ("by John F. Kennedy", ["John F Kennedy"], "by john_f_kennedy"),
        ("the who in new york", ["The Who", "New York"], "the who in new_york"),
        ("我爱北京天安门", ["北京"], "我 爱 北京 天 安 门"),
    ],
)
def test_names_merge_where_the_text_names_the_entity(build, text, names, expected):
    assert written(build(text, names)) == expected + " /"


def test_a_rare_name_falls_back_to_a_shorter_name_or_to_its_words(build):
    text = "in New York City\nin New York\nin Old City\nin Old\n"
    dataset = build(text, ["New York", "New York City", "Old City"], min_count=2)
    assert written(dataset) == "in new_york city / in new_york / in old city / in old /"


@pytest.mark.parametrize(
    ("text", "name", "word"),
    [
        ("in New York\nin New York\nin New_York\n", "New York", "new_york"),
        ("we saw Titanic\n" * 3, "Titanic (1997 disaster film)", "titanic"),
        ("we saw Anne-Marie Roy\n" * 3, "Anne-Marie Roy", "anne_marie_roy"),
    ],
)
def test_a_name_is_found_though_some_of_it_is_rare_as_written(build, text, name, word):
    names = [("Q1", "Unheard Of"), ("Q1", name), ("Q2", "Unheard Too")]
    assert anchored(build(text, names, min_count=3)) == {word: "Q1"}


@given(st.lists(st.tuples(st.integers(0, 20), st.integers(0, 3)), unique=True))
def test_overlaps_are_settled_longest_first(matches):
    lengths = np.array([2, 2, 3, 5])
    taken, expected = set(), []
    for start, pattern in sorted(matches, key=lambda match: (-lengths[match[1]], match)):
        span = set(range(start, start + lengths[pattern]))
        if not span & taken:
            taken |= span
            expected.append([start, pattern])
    starts, patterns = np.array(sorted(matches), np.int64).reshape(-1, 2).T
    found = Matches(starts, starts + lengths[patterns], patterns)
    found = found.where(np.lexsort((-found.stops, starts)))
    assert np.column_stack(found.where(found.is_preferred())[::2]).tolist() == sorted(expected)


@pytest.mark.parametrize(
    ("text", "names", "expected"),
    [
        ("It is up to Obama's dog. We saw it in It.", ["It", "Up", "Obama"], {"obama"}),
        ("Paris is big. It is old.", ["Paris", "It"], {"paris"}),
        ("Heat rises. Heat is heat.", ["Heat"], set()),
        ("go north to North Korea or North Dakota", ["North"], set()),
        ("it is in paris", ["It", "Paris"], {"paris"}),
        ("A dog is in Kyushu", ["a", "in", "dog", "kyushu"], {"dog", "kyushu"}),
        ("by E. Smith in 2012", ["E!", "2012"], set()),
        ("we saw Titanic", ["Titanic (1997 film)"], {"titanic"}),
    ],
)
def test_only_words_used_as_names_are_anchored(build, text, names, expected):
    assert set(anchored(build(text, names))) == expected


def test_frequency_finds_the_function_words_of_a_caseless_language(build):
    text = "".join(f"es wort{number}\n" for number in range(1200)) + "berlin\n" * 20
    assert set(anchored(build(text, ["Es", "Berlin"]))) == {"berlin"}


def test_a_shared_name_goes_by_main_name_then_triples_then_id(build):
    names = [("big", "Large"), ("big", "Paris"), ("small", "Paris"), ("big", "Huge")]
    names += [("r1", "Rome"), ("r2", "Rome"), ("o2", "Oslo"), ("o1", "Oslo")]
    dataset = build("see Paris, Rome, Oslo, Large, Huge", names, [("big", "near", "r2")])
    expected = {"paris": "small", "rome": "r2", "oslo": "o1", "large": "big", "huge": "big"}
    assert anchored(dataset) == expected


def test_a_shared_name_goes_first_by_how_the_text_writes_it(build):
    text = "a hot dog, a hot dog, a Hot Dog, a Big Fish"
    dataset = build(text, ["Hot Dog", "hot dog", "big fish", "Big Fish"])
    assert anchored(dataset) == {"hot_dog": "hot dog", "big_fish": "Big Fish"}


def test_keeping_case_anchors_the_spelling_of_the_name(build):
    text = "an apple at Apple in New York, at Apple in Oslo"
    dataset = build(text, ["Apple", "New York", "oslo"], keep_case=True)
    assert anchored(dataset) == {"Apple": "Apple", "New_York": "New York", "Oslo": "oslo"}


def test_coverage(build):
    dataset = build("in Paris or Paris", ["Paris", "Rome", "Oslo"])
    shares = coverage(dataset, anchors_of(dataset))
    assert (shares.words, shares.entities) == (1 / 3, 1 / 4)
    assert (shares.tokens, shares.triples) == (2 / 4, 1 / 3)


def test_stored_anchors_replace_the_default_and_are_checked(build):
    dataset = build("in Paris", ["Paris"])
    Anchors().save(dataset.path)
    assert anchored(dataset) == {}
    Anchors(*np.array([[7], [0], [1], [0]])).save(dataset.path)
    with pytest.raises(JoinerError, match="out of range"):
        anchors_of(Dataset.open(dataset.path))
