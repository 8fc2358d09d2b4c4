import json
import random

import numpy as np
import pyarrow
import pytest
from pyarrow import parquet

from joiner.base.files import Encodings
from joiner.base.words import Tokeniser
from joiner.text import reading
from joiner.text.sentences import Prose


def pieces_of(path):
    return [p for batch in reading.read_files([path], [], Encodings()) for p in batch.pieces]


def places_of(path, word):
    for batch in reading.read_files([path], [], Encodings()):
        prose = Prose.of_sources(batch.texts(), Tokeniser())
        starts = np.flatnonzero(prose.among(word))
        yield from batch.locate(prose, starts, starts + 1)


def write_document(path, text):
    if path.suffix == ".parquet":
        parquet.write_table(pyarrow.table({"id": [path.name], "text": [text]}), path)
        return
    quoted = text.replace('"', '""')
    written = {
        ".txt": text,
        ".jsonl": json.dumps({"id": path.name, "text": text}),
        ".csv": f'id,text\r\nother,No.\r\n\r\n{path.name},"{quoted}"\r\nlast,No.\r\n',
    }
    path.write_bytes(written[path.suffix].encode("utf-8-sig"))


SPELLINGS = ["Café", "Cafe\u0301", "Ca\u00adfé", "Caf&eacute;"]
AROUND = [
    " ",
    "\r\n",
    "\r",
    "\n \n\n",
    "’s ",
    " e\u0301-",
    " \x1b[1m",
    " &amp; ",
    " 😀 ",
    ' <a href="X">y</a> ',
]


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("name", ["notes.txt", "notes.jsonl", "notes.csv", "notes.parquet"])
def test_offsets_are_those_of_the_text_as_it_was_written(tmp_path, monkeypatch, name, seed):
    monkeypatch.setattr(reading, "BATCH_SIZE", 200)
    chance, text, expected = random.Random(seed), " " * seed, []
    for _ in range(200):
        word = chance.choice(SPELLINGS)
        expected.append((len(text), len(text) + len(word), word))
        text += word + chance.choice(AROUND)
    write_document(tmp_path / name, text)
    found = list(places_of(tmp_path / name, "café"))
    assert [place[2:] for place in found] == expected
    assert {place[:2] for place in found} == {(str(tmp_path / name), name)}


DOCUMENTS = {
    "a.txt": ("Annual report\n\nOne thing.", [("a.txt", "Annual report")]),
    "b.txt": ("One thing.\n\nAnother.", [("b.txt", "")]),
    "a.md": ("# The *title*\n\nOne thing.", [("a.md", "The title")]),
    "a.html": ("<title>A page</title><h1>Top</h1><p>One thing.", [("A page", "A page")]),
    "a.csv": ("text,ID,Title\nOne thing.,7,First\nAnother.\n", [("7", "First"), ("a.csv:3", "")]),
    "a.jsonl": (
        '{"id": 0, "text": "One thing."}\n{"title": "Second", "text": "Another."}',
        [("0", ""), ("Second", "Second")],
    ),
    "wiki_00": (
        '<doc id="1" title="AT&amp;T">\nOne.\n</doc>\n<doc id="2" title="B">\nTwo.\n</doc>\n',
        [("AT&T", "AT&T"), ("B", "B")],
    ),
    "dump.xml": (
        "<mediawiki><page><title>A</title><ns>0</ns><revision><text>One thing.</text></revision>"
        "</page></mediawiki>",
        [("A", "A")],
    ),
}


@pytest.mark.parametrize("name", DOCUMENTS)
def test_each_piece_knows_its_document_and_title(tmp_path, name):
    (tmp_path / name).write_text(DOCUMENTS[name][0])
    assert [(p.document, p.title) for p in pieces_of(tmp_path / name)] == DOCUMENTS[name][1]


def test_offsets_in_markup_count_the_text_without_it(tmp_path):
    (tmp_path / "a.md").write_text("# Top\n\nA [big](Big) **café**.")
    assert [place[2:4] for place in places_of(tmp_path / "a.md", "café")] == [(10, 14)]


def test_headings_are_short_lines_above_longer_ones():
    prose = Prose.of(
        ["Early life\nShe was born in Leeds. She left.\nThe end", "It rained all day."]
    )
    assert prose.is_heading.tolist() == [True, False, False, False, False]
