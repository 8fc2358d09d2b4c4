import gzip

import pytest
from hypothesis import given
from hypothesis import strategies as st

from joiner.base.errors import JoinerError
from joiner.formats.text import documents as reader
from joiner.formats.text.documents import TextReader
from joiner.formats.text.hyperlinks import split_links


def read_text(path, size, encoding="utf-8"):
    return TextReader(size, encoding).read(path)


def lines(pieces):
    return [line.split() for line in "".join(pieces).split("\n") if line.split()]


@given(
    st.lists(st.text("aé北 \t", max_size=30), max_size=8),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.integers(1, 40),
)
def test_pieces_never_split_a_word_or_join_lines(tmp_path_factory, rows, end, size):
    path = tmp_path_factory.mktemp("text") / "a.txt"
    path.write_bytes(end.join(rows).encode())
    pieces = list(read_text(path, size))
    assert lines(pieces) == lines(["\n".join(rows)])
    assert [word for piece in pieces for word in piece.split()] == " ".join(rows).split()


def test_one_huge_line_comes_in_small_pieces(tmp_path):
    (tmp_path / "a.gz").write_bytes(gzip.compress(b"some words " * 1000))
    assert max(map(len, read_text(tmp_path / "a.gz", 100))) < 120


def test_wikiextractor_markup_is_not_text(tmp_path):
    (tmp_path / "wiki_00").write_text(
        '<doc id="1" url="u" title="A > B">\nAT&amp;T in &lt;a href="New%20York"&gt;NY&lt;/a&gt;'
        "\n</doc>\n"
    )
    runs, titles = split_links("".join(read_text(tmp_path / "wiki_00", 1000)))
    assert lines(runs) == [["AT&T", "in", "NY"]]
    assert titles == ["New York"]


@pytest.mark.parametrize("bad", ["café".encode("latin-1"), "cafe".encode("utf-16-le")])
def test_undecodable_bytes_are_placed(tmp_path, bad):
    (tmp_path / "a.txt").write_bytes(b"good line\r\n" * 50 + bad + b"\n")
    with pytest.raises(JoinerError, match=r"a\.txt, line 51: .*not UTF-8"):
        list(read_text(tmp_path / "a.txt", 64))


def test_an_endless_word_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(reader, "LONGEST_RUN", 100)
    (tmp_path / "a.txt").write_text("fine\n" + "x" * 1000)
    with pytest.raises(JoinerError, match=r"line 2: .*no white space"):
        list(read_text(tmp_path / "a.txt", 64))


@given(
    st.text("aé北😀 \n", max_size=40),
    st.sampled_from(["utf-16", "utf-32", "gb18030", "utf-8"]),
    st.integers(1, 20),
)
def test_a_named_encoding_gives_the_same_text(tmp_path_factory, text, encoding, size):
    path = tmp_path_factory.mktemp("text") / "a.txt"
    path.write_text(text, encoding, newline="\r\n")
    assert lines(read_text(path, size, encoding)) == lines([text])


@pytest.mark.parametrize("start", [b"%PDF-1.7\n", b"PK\x03\x04", b"{\\rtf1 Hello}"])
def test_other_kinds_of_file_are_named(tmp_path, start):
    (tmp_path / "a").write_bytes(start)
    with pytest.raises(JoinerError, match="not text"):
        list(read_text(tmp_path / "a", 64))
