"""The pairs and vectors that joint spaces are fitted on."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from planted import PLACES, TOPICS, place

from joiner.base.errors import JoinerError
from joiner.formats.tables.pairs import read_pairs
from joiner.formats.vectors.export import write_vectors
from joiner.formats.vectors.word2vec import read_word2vec
from joiner.relations.jointspace.examples import load_relations
from joiner.relations.jointspace.negatives import Origin, sample_negatives
from joiner.relations.jointspace.vectors import TermVectors, open_vectors


def written(tmp_path, text):
    path = tmp_path / "input"
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


@pytest.mark.parametrize(
    ("text", "relation", "label"),
    [
        ("a b\tin\tc\nd\tin\te\n", "in", True),
        ("a b,c\r\nd,e\r\n", None, True),
        ("\ufeffa b;c;Yes\n\n;;\nd;e;NO\n", None, False),
        ("a b|in|c|1.0\nd|in|e|0.0\n", "in", False),
        ("1\ta b\tc\n-1\td\te\n", None, False),
        ("My pairs\n\nDrug,Disease,Label\na b,c,TRUE\nd,e,false\n", None, False),
        ("person,relation,city\na b,in,c\nd,in,e\n", "in", True),
        ("note,tail,label,head,relation\nz,c,1,a b,in\n,e,0,d,in\n", "in", False),
        ("head,tail,label\na b,c,in\nd,e,in\n", "in", True),
        ("term1\tterm2\na b\tc\nd\te\n", None, True),
        ("# my pairs\na b\tclass\tc\nd\tclass\te\n", "class", True),
    ],
)
def test_layouts_of_pairs(tmp_path, text, relation, label):
    rows = [row[1:] for row in read_pairs(written(tmp_path, text))]
    assert rows == [("a b", relation, "c", True), ("d", relation, "e", label)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no pairs"),
        ("a\tb\t1\nc\td\t0\ne\tf\tmaybe\n", "line 3: the label 'maybe'"),
        ("a\tin\tb\nc\tin\td\ne\tf\n", "line 3: expected 3 cells"),
        ("a\tb\t0.7\nc\td\t0.2\n", "line 1: .* a score"),
    ],
)
def test_bad_pairs(tmp_path, text, message):
    with pytest.raises(JoinerError, match=message):
        list(read_pairs(written(tmp_path, text)))


@pytest.mark.parametrize("name", ["v.txt", "v.bin", "v.bin.gz"])
@given(
    keys=st.lists(st.text("aB %20_é\t\xa01", min_size=1), min_size=1, max_size=5, unique=True),
    dim=st.integers(1, 9),
    seed=st.integers(0, 999),
)
def test_exported_vectors_come_back(tmp_path_factory, name, keys, dim, seed):
    path = tmp_path_factory.getbasetemp() / name
    vectors = np.random.default_rng(seed).normal(size=(len(keys), dim)).astype(np.float32)
    write_vectors(keys, vectors, path, overwrite=True)
    found, values = read_word2vec(path)
    assert found == keys
    assert np.array_equal(values, vectors)


@pytest.mark.parametrize(
    "text",
    [
        "the 1 2\n. . . 3.5 -4\n",
        "\ufeff2 2\r\nthe 1 2 \r\n\r\n. . .\t3.5\t-4\r\n",
        b"2 2\nthe %b. . . %b".replace(b". . .", b".%%20.%%20.")
        % tuple(row.tobytes() for row in np.array([[1, 2], [3.5, -4]], "<f4")),
    ],
)
def test_other_programs_vectors(tmp_path, text):
    keys, vectors = read_word2vec(written(tmp_path, text))
    assert (keys, vectors.tolist()) == (["the", ". . ."], [[1, 2], [3.5, -4]])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no vectors"),
        (b"\x80\x04\x95", "is a pickle"),
        ("3 2\na 1 2\n", "holds 1 vectors"),
        ("a 1 2\nb 1\n", "line 2: expected a term and 2"),
        ("a 1 2\nb 1 2 3\n", "line 2: expected a term and 2"),
        ("a 1 2\nb 1 x\n", "line 2: a value"),
        ("a 1 2\nb 1 nan\n", "'b' is not finite"),
        (b"99999999999 2\na \0\0\0\0\0\0\0\0b \0", "holds 1 vectors"),
    ],
)
def test_bad_vectors(tmp_path, text, message):
    with pytest.raises(JoinerError, match=message):
        read_word2vec(written(tmp_path, text))


def test_lookup_prefers_the_spelling_given():
    table = TermVectors(["Apple", "apple", "New_York", "st_louis", ","], np.zeros((5, 2)))
    terms = ["Apple", "APPLE", "new york", "St. Louis", "?", "pear"]
    assert [table.lookup(term) for term in terms] == [0, 1, 2, 3, None, None]


def test_lsa_finds_the_topics(world):
    table = open_vectors(world.path)
    rows = [table.lookup(place(t, n)) for t in range(TOPICS) for n in range(PLACES)]
    cosines = table.vectors[rows, :TOPICS] @ table.vectors[rows, :TOPICS].T
    np.fill_diagonal(cosines, -1)
    assert np.array_equal(cosines.argmax(axis=1) // PLACES, np.arange(len(rows)) // PLACES)


cells = st.sets(st.tuples(st.integers(0, 5), st.integers(0, 5)), min_size=1)


@given(positives=cells, known=cells, count=st.integers(1, 20))
def test_negatives_are_distinct_and_never_known(positives, known, count):
    firsts, seconds = [4, 0, 2, 3], [1, 2, 5]
    arrays = [np.array(list(part)) for part in (positives, firsts, seconds)]
    drawn = sample_negatives(*arrays, count, np.random.default_rng(0), np.array(list(known)))
    free = set(itertools.product(firsts, seconds)) - positives - known
    assert set(map(tuple, drawn)) <= free
    assert len(set(map(tuple, drawn))) == len(drawn) == min(len(free), count)


def test_awkward_relations_stop_no_other(tmp_path):
    table = TermVectors(list("abcdefgh"), np.eye(8, dtype=np.float32))
    rows = "a one h 1|b One h 1|A one h 1|a lost zz 1|a no b 0|a r b 1|c r d 0|e r f 1|e r f 0"
    pairs = load_relations(written(tmp_path, rows.replace("|", "\n")), table, table)
    assert (pairs.missing, list(pairs.skipped)) == (["zz"], ["lost", "no"])
    one, given = pairs.relations.values()
    assert one.labels.sum() == 2 < len(one.labels)
    assert "rest of the vocabulary" in one.notes[0]
    own = given.origins == Origin.GIVEN
    assert (given.rows[own].tolist(), given.labels[own].tolist()) == ([[0, 1], [2, 3]], [1, 0])
    assert "both ways" in given.notes[0]


@pytest.mark.parametrize(
    ("first", "rows"), [("nation,seat", 6), ("Country,Capital", 6), ("Peru,Lima", 7)]
)
def test_a_header_of_two_words_is_no_pair(tmp_path, first, rows):
    (tmp_path / "p").write_text("\n".join([first, *(f"Land{n},Town{n}" for n in range(6))]))
    assert len(list(read_pairs(tmp_path / "p"))) == rows
