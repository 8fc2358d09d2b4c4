import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from joiner.base.arrays import scrambled
from joiner.base.errors import JoinerError
from joiner.formats.tables.sentences import find_context, read_sentences
from joiner.relations.extraction.contexts import plain_wording
from joiner.relations.extraction.features import HashedContexts
from joiner.relations.extraction.pairs import (
    PairSentences,
    label_pairs,
    number_entities,
    pairs_of,
    unordered_pairs,
)
from joiner.text.sentences import line_keys

TEXT = "so Ann Lee (of Rome) said"
NYT = "m.1\tm.2\tann_lee\trome\tborn\tso ann_lee -lrb- of rome -rrb- said"
NAMED = {"head": "Ann Lee", "tail": {"id": 7, "name": "Rome"}}
PLACED = {"h": {"pos": [3, 10]}, "t": {"pos": [15, 19]}}
TOKENS = ["so", "Ann", "Lee", "(", "of", "Rome", ")", "said"]
IN_TOKENS = {"h": {"name": "Ann Lee", "pos": [1, 3]}, "t": {"name": "Rome", "pos": [5, 6]}}


def read(folder, content, **options):
    (folder / "s").write_text(content)
    return read_sentences([folder / "s"], **options)


@pytest.mark.parametrize(
    "content",
    [
        f"{NYT}\t###END###\r\n\r\n",
        f"{NYT} ###END###".replace("\t", " "),
        f"Sentence,Relation,Head,Tail,Head id,Tail id\n{TEXT},born,Ann Lee,Rome,1,2",
        json.dumps({"text": TEXT, "relation": "born", **NAMED}),
        json.dumps({"token": TOKENS, "relation": "born", **IN_TOKENS}),
        json.dumps({"text": " ".join(TOKENS), "relation": "born", **IN_TOKENS}),
        json.dumps({"text": TEXT, "relation": "born", **IN_TOKENS}),
        json.dumps({"Text": TEXT, "label": "born", **PLACED}),
        json.dumps({"text": "so <e1>Ann Lee</e1> (of <E2>Rome</E2>) said", "relation": "born"}),
    ],
)
def test_every_format_gives_the_same_features(tmp_path, content):
    (pair,), (plain,) = (pairs_of(read(tmp_path, text)) for text in (content, NYT))
    assert pair.relations == {"born"}
    text = PairSentences.of([pair, plain], *number_entities([pair, plain]))
    features = HashedContexts.of(plain_wording(text.prose.keys), text.contexts).with_names(
        text.entities.name_of
    )
    ours, plains = np.split(features.hashes, features.starts[1:2])
    assert ours.tolist() == plains.tolist()
    assert set(scrambled(line_keys(["phrase > so [] ( of [] )", "head has lee"])) >> 33) < set(ours)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no sentences"),
        ("a\tb\tc\n", "line 1: expected 6 cells"),
        ("1\t2\tann\trome\tborn\tnobody was born", "line 1: .* both entities' names"),
        ("<e1>a</e1> <e2>b</e2>", "line 1: this sentence has no relation"),
        ("\n<e1>a <e2>b</e2></e1>", "line 2: .* do not pair up"),
        ('{"text": "a b", "head": "a"}', "no tail entity"),
        ('{"text": "a b", "head": {"pos": [0, 9]}}', "not a part of the text"),
        ('{"token": ["a", "b"], "head": {"pos": [0, 3]}}', "counting tokens"),
        ('{"token": "a b"}', "not a list of strings"),
        (
            "Mutations in FBN1 cause Marfan syndrome.\nIt can lead to seizures.",
            "raw text as --text",
        ),
        ('{"text": ["a"]}', '"text" is not a string'),
        ('{"text": "a', "not valid JSON"),
    ],
)
def test_a_bad_file_is_explained(tmp_path, content, message):
    with pytest.raises(JoinerError, match=message):
        read(tmp_path, content)


def test_the_closest_whole_mentions_are_taken():
    context = find_context("York is far from new_york , near old York .", "new_york", "york")
    assert context.between == " , near old " and context.head_first
    assert find_context("Romeo and Ann left Rome", "Ann", "Rome").between == " left "


@given(st.lists(st.text("abé ,北", min_size=1), min_size=3, max_size=3), st.booleans())
def test_marks_keep_their_places(tmp_path_factory, parts, head_first):
    a, b = (1, 2) if head_first else (2, 1)
    text = f"x{parts[0]}<e{a}>a</e{a}>{parts[1]}<e{b}>b</e{b}>{parts[2]}x"
    (sentence,) = read(tmp_path_factory.mktemp("s"), text, labelled=False)
    assert sentence.context == (f"x{parts[0]}", parts[1], f"{parts[2]}x", head_first)


def test_a_pair_pools_its_labels_and_is_split_with_its_reverse(tmp_path):
    rows = ["1 2 a b NA", "1 2 a b in", "1 2 a b near", "2 1 b a n/a", "1 3 a c in"]
    pairs = pairs_of(read(tmp_path, "".join(f"{row} a b c\n" for row in rows)))
    labels, truth = label_pairs(pairs)
    assert labels == ["NA", "in", "near"]
    assert truth.tolist() == [[0, 1, 1], [1, 0, 0], [0, 1, 0]]
    assert unordered_pairs(pairs).tolist() == [0, 0, 1]
