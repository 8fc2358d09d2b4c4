import csv
import gzip
import io
import json
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from joiner import make_dataset
from joiner.base.errors import JoinerError
from joiner.formats.text.documents import TextReader

DOCUMENTS = st.lists(st.text('aé北1 ,;|\t"\\{\n', max_size=20), min_size=1, max_size=30)


def lines(text):
    return [line.split() for line in text.split("\n") if line.split()]


def read(path, content, *fields, size=1000):
    path.write_text(content, "utf-8", newline="")
    return lines("".join(TextReader(size, fields=fields).read(path)))


@given(DOCUMENTS, st.sampled_from(["text", "Body"]), st.booleans(), st.integers(1, 40))
def test_json_lines_give_their_text_alone(tmp_path_factory, documents, field, escaped, size):
    records = [json.dumps({"n": 1, field: text}, ensure_ascii=escaped) for text in documents]
    content = "\ufeff\n" + "\r\n\r\n".join(records)
    path = tmp_path_factory.mktemp("json") / "any name"
    assert read(path, content, size=size) == lines("\n".join(documents))


@given(DOCUMENTS, st.sampled_from(",;\t|"), st.sampled_from(["", "\ufeff", "My notes\n\n"]))
def test_a_table_gives_its_text_column(tmp_path_factory, documents, separator, top):
    table = io.StringIO()
    rows = [("id", " Text", "year"), *((7, text, 1999) for text in documents)]
    csv.writer(table, delimiter=separator).writerows(rows)
    path = tmp_path_factory.mktemp("table") / "a.csv"
    assert read(path, top + table.getvalue()) == lines("\n".join(documents))


@pytest.mark.parametrize(
    ("name", "content", "fields", "expected"),
    [
        ("a", '{"title": "A", "story": "b"}', ["Title", "story"], "A\nb"),
        ("a", '{"body": "a", "text": "b"}', [], "b"),
        ("a", '{"text": "a\\ud83db", "n": NaN}\n{"text": null}\n{"Text": "c"}', [], "a b\nc"),
        ("a", "id,text\n1,a b\n", [], "a b"),
        ("a", "id;story\n1;a b\n", ["story"], "a b"),
        ("a.txt", "Mind, body, spirit\n", ["story"], "Mind, body, spirit"),
        ("a.txt", "[1] A note\n{sic}\n", [], "[1] A note\n{sic}"),
        ("a.csv", "text\nYes, and no\n", [], "Yes, and no"),
        ("a.tsv", 'id\ttext\n1\t"Go" she said\n', [], '"Go" she said'),
    ],
)
def test_what_is_read(tmp_path, name, content, fields, expected):
    assert read(tmp_path / name, content, *fields) == lines(expected)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        (
            "a",
            '{"body": "a", "content": "b"}',
            "line 1: the text could be any of 'body', 'content'",
        ),
        ("a", '{"id": 1, "story": "a"}', "no field 'text' among 'id', 'story'"),
        ("a", '{"text": "a"}\n{"body": "b"}', "line 2: there is no field 'text'"),
        ("a", '{"text": "a"}\n{"text": 3}', "line 2: the field 'text' is not a string"),
        ("a", '{"text": "a"}\n{"text": "b', "line 2: this is not valid JSON"),
        ("a", 'Export\n{"text": "a"}\n{"text": "b"}', "line 1: this is not valid JSON"),
        ("a", '[\n  {"text": "a"}\n]', "a JSON array"),
        ("a", '["a", "b"]', "a JSON array"),
        ("a", '{\n  "text": "a"\n}', "indented JSON"),
        ("a.jsonl", '"a"\n', "not a JSON object"),
        ("a.csv", "id,story\n1,a\n2,text\n3,b\n", "no field 'text' among 'id', 'story'"),
        ("a.csv", "id,text\n1,a, b\n", "line 2: expected 2 cells .* but found 3"),
        ("a.csv", 'id,text\n1,"a\n2,b\n', "line 2: a quote is not closed"),
    ],
)
def test_what_is_refused(tmp_path, name, content, message):
    with pytest.raises(JoinerError, match=message):
        read(tmp_path / name, content)


def test_standard_input_plain_or_compressed(joiner):
    records = '{"text": "one two"}\n' * 5 + '{"text": ""}\n'
    summary = json.loads(joiner("preprocess", "--text", "-", "--json", input=records).stdout)
    assert (summary["tokens"], summary["dropped"]) == (10, {"documents with no text": 1})
    command = [sys.executable, "-m", "joiner_cli", "preprocess", "--text", "-", "--json"]
    packed = gzip.compress(records.encode())
    output = subprocess.check_output([*command, "--overwrite"], input=packed, cwd=joiner.folder)
    assert json.loads(output) == summary
    assert "Only one" in joiner("preprocess", "--text", "-", "--triples", "-", status=2).stderr


def test_stray_data_is_skipped_only_among_documents(tmp_path):
    (wiki := tmp_path / "wiki").mkdir()
    (wiki / "rota.csv").write_text("week,person\n1,Ann\n")
    (wiki / "index.json").write_text('[{"url": "a.html"}]')
    (wiki / "a.md").write_text("Cart needs billing.")
    with pytest.raises(JoinerError, match="JSON array"):
        make_dataset(tmp_path / "data", text=wiki, min_count=1)
    for name in "bc":
        (wiki / f"{name}.txt").write_text("Billing needs stock.")
    facts = make_dataset(tmp_path / "data", text=wiki, min_count=1)
    assert facts["dropped"] == {"tables and JSON with no field of text": 2}
    assert facts["sizes"]["tokens"] == 9
    with pytest.raises(JoinerError, match="no field 'text'"):
        make_dataset(tmp_path / "other", text=[wiki / "rota.csv", wiki], min_count=1)
