"""Files of texts, and files of queries with a column `text`."""

import pytest

from joiner.base.errors import JoinerError
from joiner.formats.tables.queries import NEAREST, PREDICT, read_queries
from joiner.formats.tables.texts import read_texts


@pytest.mark.parametrize(
    ("content", "expected", "skipped"),
    [
        ("a, b\n\n# c\n", {"1": "a, b", "3": "# c"}, 1),
        ("a\ntext\nb", {"1": "a", "2": "text", "3": "b"}, 0),
        ("a\nsound, text, film\nb", {"1": "a", "2": "sound, text, film", "3": "b"}, 0),
        ('Text\r\n"a, ""b"""\r\nc, d\r\n# e\r\n', {"2": 'a, "b"', "3": "c, d", "4": "# e"}, 0),
        ('id,text\n007,"a, b\nc"\n#8,\n,\n', {"007": "a, b\nc", "#8": ""}, 1),
        ("My list\n\nText;ID\na, b;x\n", {"x": "a, b"}, 2),
        ("text,name\na,b\n", {"2": "a"}, 0),
    ],
)
def test_every_line_is_a_text_or_is_counted(tmp_path, content, expected, skipped):
    (tmp_path / "t").write_text(content, newline="")
    assert read_texts(tmp_path / "t", "utf-8") == ([*expected], [*expected.values()], skipped)


@pytest.mark.parametrize(
    ("content", "message"),
    [("\n", "no texts"), ("id,text\n1,a, b\n", "found 3"), ('{"text": "a"}\n', "like JSON")],
)
def test_what_cannot_be_read_as_texts_is_refused(tmp_path, content, message):
    (tmp_path / "t").write_text(content)
    with pytest.raises(JoinerError, match=message):
        read_texts(tmp_path / "t", "utf-8")


@pytest.mark.parametrize(
    ("columns", "content", "last"),
    [
        (NEAREST, "text\na, b c\n", {"text": "a, b c"}),
        (NEAREST, 'My list\n\nid,Text\n1,"a, b"\n', {"text": "a, b"}),
        (NEAREST, 'id,text\n1,"a\nb"\n', {"text": "a b"}),
        (NEAREST, "word;text\na;b c\n", {"term": "a", "text": "b c"}),
        (NEAREST, "a\ntext\nb\n", {"term": "b"}),
        (NEAREST, "term\ntext\nb\n", {"term": "b"}),
        (NEAREST, "n,term\n1,text\n2,b\n", {"term": "b"}),
        (PREDICT, "text\tnear\t?\na\tnear\t\n", {"head": "a", "relation": "near", "tail": ""}),
        (PREDICT, "text, relation\na b c, r\n", {"text": "a b c", "relation": "r", "tail": ""}),
        (PREDICT, 'tail,text\nt,"a, b"\n', {"text": "a, b", "relation": "", "tail": "t"}),
    ],
)
def test_text_is_a_column_only_in_the_header(tmp_path, columns, content, last):
    (tmp_path / "q").write_text(content)
    assert read_queries(tmp_path / "q", columns, "utf-8")[-1].cells == last
