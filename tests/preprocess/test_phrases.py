"""Which runs of words are found to be phrases."""

import random
from collections import Counter
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from planted import preprocess

from joiner.base.words import Tokeniser
from joiner.preprocess.anchors.finding import anchors_of
from joiner.preprocess.corpus.counting import BoundedCounter

WORDS = ["".join(letters) for letters in product("bdfgklmnprstvz", "aeiou", repeat=2)]


def prose(*inserts, times=40):
    """Return text with a long tail of words, and each insert among varied neighbours."""
    draw = random.Random(1)
    words = ["the", "of", *WORDS]
    filler = iter(draw.choices(words, [1 / rank for rank in range(1, len(words) + 1)], k=60_000))
    middles = [*inserts * times, *["of the"] * 1500]
    draw.shuffle(middles)

    def some():
        return " ".join(next(filler) for _ in range(8))

    return "".join(f"{some().capitalize()} {middle} {some()}.\n" for middle in middles)


@pytest.fixture
def build(tmp_path):
    def build(text, names=("Nobody",), **options):
        (tmp_path / "text.txt").write_text(text)
        (tmp_path / "g.tsv").write_text("".join(f"{name}\tis\tQ0\n" for name in names))
        files = {"text": [tmp_path / "text.txt"], "triples": [tmp_path / "g.tsv"]}
        return preprocess(tmp_path / "data", **files, overwrite=True, **options)

    return build


def phrases(dataset):
    vocabulary = dataset.vocabulary
    tokens = dataset.tokens
    assert np.bincount(tokens[tokens >= 0]).tolist() == vocabulary.counts.tolist()
    return {w: n for w, n in zip(vocabulary.words, vocabulary.counts, strict=True) if "_" in w}


@pytest.mark.parametrize("case", [str, str.lower])
def test_phrases_of_two_and_three_words(build, case):
    text = case(prose("New York", "New York Times", "Toronto Maple Leafs", "ice cream"))
    expected = ["new_york", "new_york_times", "toronto_maple_leafs", "ice_cream"]
    assert phrases(build(text)) == dict.fromkeys(expected, 40)
    assert phrases(build(text, phrases=False)) == {}


def test_phrases_keep_their_case_if_asked(build):
    assert phrases(build(prose("New York"), keep_case=True)) == {"New_York": 40}


def test_no_phrase_crosses_punctuation_or_lines_or_holds_a_number(build):
    assert phrases(build(prose("Paris, Texas", "ice\ncream", "hot. dog", "Apollo 11"))) == {}


def test_a_capitalised_phrase_leaves_the_plain_words(build):
    text = prose("White House", "white", "house") + "a white house\n"
    assert phrases(build(text)) == {"white_house": 40}


def test_phrases_leave_names_and_anchors_alone(build):
    text = prose("New York Times", "Boston Globe", "Boston", "Hong Kong", "downtown Oslo")
    text += "we saw Kong\n"
    dataset = build(text, ["New York", "Boston", "Kong", "Oslo"])
    assert phrases(dataset) == {"new_york": 40, "boston_globe": 40}
    anchored = {dataset.vocabulary.words[word] for word in anchors_of(dataset).words}
    assert anchored == {"new_york", "boston", "kong", "oslo"}


def test_a_phrase_joins_the_token_that_spells_it(build):
    assert phrases(build(prose("New York", "new_york"))) == {"new_york": 80}


def topics():
    draw = random.Random(1)
    lines = (draw.choices(WORDS[n % 100 * 3 :][:3], k=12) for n in range(3000))
    return "".join(" ".join(line) + "\n" for line in lines)


@pytest.mark.parametrize(
    "text",
    [
        "New York\n" * 50,
        "the quick brown fox jumps over the lazy dog\n" * 200,
        (" ".join(WORDS[:200]) + "\n") * 50,
        prose() + "Please cite quoted sources properly when editing.\n" * 40,
        topics(),
    ],
    ids=["one line", "one sentence", "one page", "boilerplate", "topics"],
)
def test_repeated_and_made_up_text_has_no_phrases(build, text):
    assert phrases(build(text)) == {}


def test_workers_do_not_change_a_pruned_count(build, monkeypatch):
    monkeypatch.setattr("joiner.preprocess.build.BATCH_SIZE", 20_000)
    monkeypatch.setattr("joiner.preprocess.corpus.phrases.MOST_RUNS", 2000)
    text = prose("New York", times=100)
    alone = build(text, threads=1)
    assert phrases(alone) == {"new_york": 100}
    assert build(text, threads=2).manifest.fingerprint == alone.manifest.fingerprint


@given(st.lists(st.lists(st.integers(0, 30))), st.integers(2, 40))
def test_a_bounded_count_is_exact_or_low(batches, limit):
    counter = BoundedCounter(limit, np.int64)
    for batch in batches:
        counter.add_each(np.array(batch, np.int64))
    found = dict(zip(*counter.totals(), strict=True))
    true = Counter(key for batch in batches for key in batch)
    assert len(found) <= limit
    assert all(count <= true[key] for key, count in found.items())
    assert len(true) > limit or found == true


def test_a_phrase_is_spelled_as_a_query_for_it():
    assert [Tokeniser.of().spell(parts) for parts in (["são", "paulo"], ["北", "京"])] == [
        "são_paulo",
        "北京",
    ]
