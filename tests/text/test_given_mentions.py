import json

import pytest

import joiner
from joiner.base.errors import JoinerError
from joiner.base.files import Encodings
from joiner.formats.tables.spans import read_spans
from joiner.relations.extraction.inventory import Inventory, InventoryLinker
from joiner.store.run import Run
from joiner.text.given_mentions import with_spans
from joiner.text.reading import read_files

TEXTS = {"a": "Zoe\u0308 met Ada King.", "b": "R&amp;D at Ada's."}
SPANS = [
    {"document": "b", "start": 11, "end": 14, "id": "ada", "text": "Ada", "probability": 0.5},
    {"document": "a", "start": 9, "end": 12, "id": "ada", "text": "Ada", "probability": 1},
    {"document": "a", "start": 9, "end": 17, "id": "other", "text": "Ada King", "probability": 1},
    {"document": "a", "start": 0, "end": 4, "id": "", "text": "", "probability": 1},
]
ROWS = [[*SPANS[0]], *([*map(str, span.values())] for span in SPANS)]
FILES = {
    "tsv": "\n".join(map("\t".join, ROWS)),
    "csv": "\r\n".join(",".join(row[::-1]) for row in ROWS),
    "json": json.dumps({"results": SPANS}, indent=1),
    "array": json.dumps(SPANS),
    "jsonl": "\n".join(map(json.dumps, SPANS)),
}


@pytest.fixture(scope="module")
def mentions_by(tmp_path_factory):
    folder = tmp_path_factory.mktemp("given")
    records = (json.dumps({"id": key, "text": text}) for key, text in TEXTS.items())
    (folder / "news.jsonl").write_text("\n".join(records))
    joiner.make_dataset(names={"ada": "Ada", "bob": "Bob"}, data=folder / "d")
    run = Run.open(joiner.train(data=folder / "d", out=folder / "run").path)
    linker = InventoryLinker(Inventory(run))

    def find(content, more_text=()):
        (folder / "spans").write_text(content)
        batches = read_files([folder / "news.jsonl", *more_text], [], Encodings())
        (batch,) = with_spans(batches, read_spans(folder / "spans", "utf-8"), run)
        prose, found, _ = linker.link(batch.texts(), batch.given)
        texts = [place.text for place in batch.locate(prose, found.starts, found.stops)]
        return [*zip(texts, found.entities.tolist(), found.probabilities.tolist(), strict=True)]

    return find


@pytest.mark.parametrize("kind", FILES)
def test_spans_replace_the_linkers_and_unknown_ones_are_new_names(mentions_by, kind):
    assert mentions_by(FILES[kind]) == [("Zoe\u0308", -1, 1), ("Ada King", -1, 1), ("Ada", 0, 1)]


def test_a_file_with_no_spans_gives_no_mentions(mentions_by):
    assert mentions_by("document\tstart\tend\n") == []


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("document,start,end,text\na,8,11,Ada", "line 2: characters 8 to 11 of 'a' are ' Ad', not"),
        ("document,start,end\na,9,90", "ends at 90, but 'a' has 18 characters"),
        ("document,start,end\nc,0,3", "no document 'c'"),
        ("file,document,start,end\nold.jsonl,a,0,3", "no document 'a' in old.jsonl"),
        ("document,start,end\na,3,3", "start is '3' and end is '3'"),
        ("document,start\na,0", "document, start, end"),
        ('[{"document": "a", "start": 0}]', "span 1: each span must be an object with"),
        ('{"document": "a"}\n{"document"', "line 2: this is not valid JSON"),
    ],
)
def test_a_span_that_does_not_fit_the_text_is_an_error(mentions_by, content, message):
    with pytest.raises(JoinerError, match=message):
        mentions_by(content)


def test_the_file_tells_documents_of_one_name_apart(mentions_by, tmp_path):
    (tmp_path / "more.csv").write_text("id,text\na,Bob left.\n")
    with pytest.raises(JoinerError, match="more than one document"):
        mentions_by("document,start,end\na,0,3", [tmp_path / "more.csv"])
    found = mentions_by("file,document,start,end,id\nmore.csv,a,0,3,bob", [tmp_path / "more.csv"])
    assert found == [("Bob", 1, 1)]
