"""Rows that a table marks false are counted, and never become facts."""

import re

import pyarrow
import pytest
from graphs import spelled
from pyarrow import parquet

from joiner.base.errors import JoinerError
from joiner.base.files import expand
from joiner.config.options import DatasetOptions
from joiner.formats.tables.pairs import read_pairs
from joiner.preprocess.build import preprocess

FALSE = "false facts with an id that is in no triple"
MARKS = [  # a heading, the cell of a fact, and that of a false row
    ("label", "Y", "N"),
    ("Label", "t", "f"),
    ("label", "1.0", "-1.0"),
    ("gold", "positive", "negative"),
    ("label", "WAHR", "FALSCH"),
    ("negated", "False", "True"),
    ("is_negated", "", "1"),
    ("negation", "NA", "neg"),
    ("predicate_modifier", "", "Not"),
    ("qualifiers", "notable", "Ｎｏｔ."),
    ("Qualifier", "not specified", "NOT|enables"),
    ("frequency", "10/12", "0/12"),
]


@pytest.fixture
def made(tmp_path):
    def make(text=None, **options):
        if text:
            (tmp_path / "facts").write_text(text)
        triples = tmp_path / "facts"
        return preprocess(
            DatasetOptions(tmp_path / "data", triples=triples, threads=1, overwrite=True, **options)
        )

    return make


@pytest.mark.parametrize(("heading", "true", "false"), MARKS)
@pytest.mark.parametrize("columns", [None, "1,2,3", "1,2,3,4", "subject,predicate,object"])
def test_a_marked_row_is_left_out(made, heading, true, false, columns):
    text = f"subject,predicate,object,{heading}\na,r,b,{true}\na,r,c,{false}\n"
    dataset = made(text, columns=columns)
    assert (spelled(dataset), dataset.manifest.dropped) == (["a r b"], {FALSE: 1})
    assert dataset.manifest.tables[0]["markers"] == [heading]


@pytest.mark.parametrize(("heading", "true", "false"), MARKS)
def test_pairs_are_marked_as_triples_are(tmp_path, heading, true, false):
    path = tmp_path / "pairs"
    path.write_text(f"subject,predicate,object,{heading}\na,r,b,{true}\na,r,c,{false}\n")
    assert [(pair.second, pair.label) for pair in read_pairs(path)] == [("b", True), ("c", False)]


@pytest.mark.parametrize("header", ["term 1,term 2,negated", "drug,disease,negated"])
def test_a_pairs_negation_is_not_its_label(tmp_path, header):
    (tmp_path / "pairs").write_text(f"{header}\na,b,no\na,c,yes\n")
    assert [pair.label for pair in read_pairs(tmp_path / "pairs")] == [True, False]


@pytest.mark.parametrize(
    ("heading", "false"), [("qualifier", "NOT"), ("negated", "yes"), ("label", "no")]
)
@pytest.mark.parametrize("end", ["\t\n", "\n"])
def test_the_first_false_row_may_come_late(made, monkeypatch, heading, false, end):
    monkeypatch.setattr("joiner.base.files.BLOCK_SIZE", 1 << 15)
    facts = "".join(f"a{n}\tr\tb{end}" for n in range(9000))
    text = f"head\trelation\ttail\t{heading}\n{facts}x\tr\ty\t{false}\n{facts}"
    dataset = made(text)
    assert (len(dataset.graph.train), dataset.manifest.dropped[FALSE]) == (9000, 1)
    assert "x" not in dataset.graph.entities


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        ("disease,qualifier,term,frequency\na,,b,1/2\na,NOT,c,\na,,d,0/2\n", "disease,term"),
        ("#a title\ndisease,qualifier,term\na,,b\na,NOT,c\n", "1,3"),
        ("drug,disease,negated\na,b,no\na,c,yes\n", "1,2"),
        ("head,tail,label\na,b,1\na,c,0\n", "head,tail,-"),
        ("a\t\tb\na\tNOT\tc\n", "1,3"),
    ],
)
def test_a_list_of_edges_is_marked_too(made, text, columns):
    assert spelled(made(text, columns=columns)) == ["a related_to b"]


def test_a_wide_table_is_marked_only_if_its_rows_are_statements(made):
    text = "disease,qualifier,has,frequency\na,,b,1/2\na,NOT,c,\na,,d,0/2\n"
    assert spelled(made(text, wide=True, columns="disease,has")) == ["a has b"]
    assert spelled(made(text, wide=True)) == ["a has b", "a frequency 1/2"]
    assert spelled(made("patient,excluded\na,yes\n", wide=True)) == ["a excluded yes"]


@pytest.mark.parametrize(
    ("text", "results"),
    [
        (
            "id,head,relation,tail,retracted\n1,a,r,b,N\n2,a,r,c,Y\n",
            [["a r c"], ["a r b"], ["a r b", "a r c"]],
        ),
        ("head,tail,label\na,b,1\na,c,0\n", [["a related_to b"]]),
        ("a,b,true\na,c,false\n", [["a related_to b"]]),
    ],
)
def test_each_advice_does_what_it_says(made, text, results):
    with pytest.raises(JoinerError) as error:
        made(text)
    advised = re.findall(r"--columns[ =](\S*\w)", str(error.value))
    assert [spelled(made(text, columns=columns)) for columns in advised] == results


@pytest.mark.parametrize(
    ("heading", "cells"), [("negated", ["no", "perhaps"]), ("label", ["no", "ok", "ok", "ok"])]
)
def test_a_mark_that_cannot_be_read_is_an_error(made, heading, cells):
    rows = "".join(f"a,r,b{n},{cell}\n" for n, cell in enumerate(cells))
    with pytest.raises(JoinerError, match=rf"line 3: .*'{cells[1]}'.*\n.*rename"):
        made(f"head,relation,tail,{heading}\n{rows}")


@pytest.mark.parametrize(
    "text", ["a,positive,b\nb,negative,c\n", "head,relation,tail,sex\na,r,b,F\nb,r,c,F\n"]
)
def test_words_that_only_look_like_marks_stop_nothing(made, text):
    assert len(made(text).graph.train) == 2


@pytest.mark.parametrize(("columns", "relation"), [(None, "r"), ("1,3", "related_to")])
def test_marks_are_read_in_record_batches_too(made, monkeypatch, columns, relation):
    monkeypatch.setattr("joiner.base.files.BLOCK_SIZE", 1 << 15)
    monkeypatch.setattr("joiner.formats.graphs.statements.BATCH_ROWS", 100)
    text = "from,type,to,label\n" + "".join(f"a{n},r, b,{n % 2}\n" for n in range(9000))
    dataset = made(text, columns=columns)
    assert spelled(dataset) == [f"a{n} {relation} b" for n in range(1, 9000, 2)]
    assert dataset.manifest.dropped == {FALSE: 4500}
    with pytest.raises(JoinerError, match="line 5002: the label 'maybe'"):
        made(text.replace("a5000,r, b,0", "a5000,r, b,maybe"), columns=columns)


def write_part(path, **columns):
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".csv":
        path.write_text(f"{','.join(columns)}\n{','.join(columns.values())}\n")
    else:
        parquet.write_table(pyarrow.table({name: [cell] for name, cell in columns.items()}), path)


@pytest.mark.parametrize("name", ["0.parquet", "part-00000.csv"])
@pytest.mark.parametrize(
    ("true", "false"), [("label=1", "label=0"), ("negated=false", "negated=true")]
)
def test_a_partition_marks_its_rows(made, tmp_path, name, true, false):
    write_part(tmp_path / "facts" / true / name, head="a", relation="r", tail="b")
    write_part(tmp_path / "facts" / false / name, head="a", relation="r", tail="c")
    dataset = made()
    assert (spelled(dataset), dataset.manifest.dropped) == (["a r b"], {FALSE: 1})


def test_a_partition_is_a_column(made, tmp_path):
    table = pyarrow.table(
        {"head": [*"ab"], "relation": ["is a", "/x=y"], "tail": [*"cd"], "negated": [None, False]}
    )
    parquet.write_to_dataset(table, tmp_path / "facts", partition_cols=["relation", "negated"])
    assert sorted(spelled(made())) == ["a is a c", "b /x=y d"]


def test_a_tables_bookkeeping_is_skipped(made, tmp_path):
    folder = tmp_path / "facts"
    write_part(folder / "part.0.parquet", head="a", relation="r", tail="b")
    write_part(folder / "_temporary/0/part.0.parquet", head="old", relation="r", tail="gone")
    (folder / "_metadata").write_bytes(b"PAR1\0")
    assert spelled(made()) == ["a r b"]
    (folder / "_delta_log").mkdir()
    with pytest.raises(JoinerError, match="Delta Lake"):
        made()


def test_a_document_may_start_with_an_underscore(tmp_path):
    pages = [tmp_path / name for name in ("_index.md", "a.parquet", "part-1.md", "part-2.md")]
    for page in pages:
        page.touch()
    assert expand([tmp_path]) == pages
