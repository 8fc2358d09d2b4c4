"""Parquet, frames and rows are read as typed columns, and give what the same file would."""

import csv
import datetime
import gzip
import io
import subprocess
import sys
from decimal import Decimal

import numpy as np
import pandas
import polars
import pyarrow
import pytest
from graphs import names, spelled
from pyarrow import parquet

from joiner.base.errors import JoinerError
from joiner.base.in_memory import inputs, one_input
from joiner.config.options import DatasetOptions
from joiner.formats.tables.columns import TRIPLE
from joiner.formats.tables.pairs import read_pairs
from joiner.formats.tables.reader import read_table
from joiner.formats.tables.sentences import read_sentences
from joiner.formats.tables.word_tests import read_questions
from joiner.preprocess.build import preprocess

HEADER = ["head", "relation", "tail"]
ROWS = [("007", "r", "null"), ("# 1", "is, a", "'@ann"), ("NA", "r", '"é"')]


def frame(rows):
    return pandas.DataFrame(rows, columns=HEADER)


FORMS = {
    "tuples": list,
    "generator": lambda rows: (list(row) for row in rows),
    "rows under a header": lambda rows: [HEADER[::-1], *(row[::-1] for row in rows)],
    "dicts": lambda rows: frame(rows)[HEADER[::-1]].to_dict("records"),
    "named tuples": lambda rows: frame(rows).itertuples(),
    "numpy": np.array,
    "pandas": frame,
    "pandas with no names": pandas.DataFrame,
    "pandas with an index": lambda rows: frame(rows).set_index("head"),
    "pandas, filtered": lambda rows: pandas.DataFrame(rows, index=np.arange(len(rows)) ** 2),
    "categories": lambda rows: frame(rows).astype("category"),
    "several frames": lambda rows: [frame(rows[:1]), frame(rows[1:])],
    "polars": lambda rows: polars.DataFrame(rows, HEADER, orient="row"),
    "polars with no names": lambda rows: polars.DataFrame(rows, orient="row"),
    "polars categories": lambda rows: polars.from_pandas(frame(rows)).cast(polars.Categorical),
    "a stream": lambda rows: pyarrow.table(frame(rows)).to_reader(700),
}


@pytest.fixture
def made(tmp_path):
    def make(**options):
        given = {"threads": 1, "min_count": 1, "overwrite": True} | options
        return preprocess(DatasetOptions(tmp_path / "data", **given))

    return make


@pytest.fixture
def saved(tmp_path):
    def save(name="table.parquet", **columns):
        parquet.write_table(pyarrow.table(columns), tmp_path / name)
        return tmp_path / name

    return save


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("more", [0, 1500], ids=["row by row", "in batches"])
def test_each_form_gives_the_same_triples(made, form, more):
    rows = ROWS + [(f" e{n}", "r", f"e{n + 1}") for n in range(more)]
    assert spelled(made(triples=FORMS[form](rows))) == [" ".join(row).strip() for row in rows]


@pytest.mark.parametrize(
    ("values", "kind", "cells"),
    [
        ([Decimal(70), Decimal(0), Decimal("1.50")], pyarrow.decimal128(38, 10), "70 0 1.5"),
        ([b"\x80\x80", b"\x81\x81", b"\0\1"], pyarrow.binary(2), "0x8080 0x8181 0x0001"),
        (["é".encode()], pyarrow.binary(), "é"),
        ([7.0, 0.5], pyarrow.float64(), "7 0.5"),
        ([2**63 + 1], pyarrow.uint64(), "9223372036854775809"),
        ([0, 1], pyarrow.timestamp("ns"), "1970-01-01 1970-01-01 00:00:00.000000001"),
        ([datetime.date(2024, 1, 31)], pyarrow.date32(), "2024-01-31"),
        ([["x", None, "y, z"], [], None, ["w"]], pyarrow.list_(pyarrow.string()), "x y, z w"),
        ([[1, 2]], pyarrow.list_(pyarrow.int8(), 2), "1 2"),
    ],
)
def test_each_type_has_its_cells(saved, values, kind, cells):
    same = ["a"] * len(values)
    path = saved(head=same, relation=same, tail=pyarrow.array(values, kind))
    assert " ".join(row[2] for _, row in read_table(path, TRIPLE)) == cells


def test_a_list_gives_aliases_and_wide_relations(made, saved):
    tags, owners = [["x", "y, z"], ["x"], []], [["p", "q"], ["q"], ["p"]]
    aliases = saved("names.parquet", id=[*"ab"], alias=[["NYC", "Big Apple"], []])
    dataset = made(triples=saved(id=[*"abc"], tag=tags, owner=owners), wide=True, names=aliases)
    expected = "a tag x|a tag y, z|a owner p|a owner q|b tag x|b owner q|c owner p"
    assert "|".join(spelled(dataset)) == expected
    assert names(dataset)["a"] == ["NYC", "Big Apple"]


def test_unused_columns_may_hold_anything(made, saved, tmp_path):
    stamp = pyarrow.array([{"at": 1}], pyarrow.struct({"at": pyarrow.timestamp("ns")}))
    path = saved(head=["a"], seen=stamp, relation=["r"], tail=["b"], vector=[[0.5, 1.0]])
    (packed := tmp_path / "table.parquet.gz").write_bytes(gzip.compress(path.read_bytes()))
    assert spelled(made(triples=path)) == spelled(made(triples=packed)) == ["a r b"]


@pytest.mark.parametrize("count", [2, 3000])
def test_rows_marked_false_are_no_facts(made, count):
    table = frame([("a", "r", f"b{n}") for n in range(count)])
    dataset = made(triples=table.assign(label=np.arange(count) % 2 == 0))
    assert spelled(dataset) == [f"a r b{n}" for n in range(0, count, 2)]


@pytest.mark.parametrize(
    ("triples", "message"),
    [
        ([*ROWS * 900, ("a", None, "b")], "<triples>, row 2701: the relation is empty"),
        ([*ROWS * 900, (*"arbc",)], "row 2701: expected 3 cells"),
        ([(*"arbc",)], "row 1: "),
        (frame([*ROWS * 900, ("a", "r", pandas.NA)]), "row 2701: the tail is empty"),
        (frame([(1, "r", "b"), (*"arb",)]), "one type"),
        (frame(ROWS).rename(columns={"relation": "tail", "tail": "x"}), "<triples>: .* header"),
        ([(["a", "b"], "r", ["c", "d"])], "both the head and the tail are lists"),
        ([("a", "r", {"id": 1})], "struct"),
        (polars.LazyFrame({"head": ["a"]}), "LazyFrame"),
        ({"head": ["a"]}, "dict"),
        (["a", "r", "b"], "a does not exist.\nA string, .* is a path"),
        (frame(ROWS).assign(tail=pandas.Period("2020-01")), "period"),
        (iter(()), "no triples in <triples>"),
        (frame([]), "no triples in <triples>"),
    ],
    ids=range(14),
)
def test_bad_data_names_its_fault(made, triples, message):
    with pytest.raises(JoinerError, match=message):
        made(triples=triples)


def test_every_table_of_a_graph_may_be_in_memory(made):
    dataset = made(
        triples=csv.reader(io.StringIO("a,r,b\nb,r,c\nc,r,a\n")),
        valid=[(*"arc",)],
        false=[(*"crb",)],
        test=frame([(*"bra",)]),
        names={"a": ["Ann", "Annie"], "b": "Bob", "c": None},
        titles=pandas.Series({"c": "Cy (singer)"}),
        descriptions=polars.DataFrame({"description": ["sings\nwell"], "id": ["c"]}),
    )
    assert dataset.manifest.sizes.triples == {"train": 3, "valid": 1, "test": 1}
    assert names(dataset) == {"a": ["Ann", "Annie"], "b": ["Bob"], "c": ["c", "Cy (singer)"]}
    assert {"sings", "well"} <= {*dataset.vocabulary.words}
    assert spelled(dataset, "false") == ["c r b"]
    assert len(made(triples=ROWS, test=[frame([(*"arb",)]), frame([(*"bra",)])]).graph.test) == 2


@pytest.mark.parametrize("count", [1, 600])
def test_a_source_may_describe_a_frame(made, count):
    rows = [
        ("a", "Ann", "b", "P", None),
        ("c", "Cy", "b", "Q", None),
        ("a", "Ann", "d", "P", "NOT"),
    ]
    source = {
        "triples": pandas.DataFrame(rows * count, columns=["who", "called", "what", "kind", "no"]),
        "columns": {"head": "who", "head_name": "called", "tail": "what"},
        "relation": "r",
        "where": {"kind": "P"},
        "false": {"no": "NOT"},
    }
    dataset = made(sources=[source, {"triples": [(*"bsd",)]}])
    assert (spelled(dataset), spelled(dataset, "false")) == (["a r b", "b s d"], ["a r d"])
    assert names(dataset)["a"] == ["Ann"]


SENTENCES = ["text", "The cat sat, twice.", "A dog ran"]


class Corpus:
    def __iter__(self):
        return map(str.split, SENTENCES)


@pytest.mark.parametrize(
    "form",
    [
        iter,
        lambda _: Corpus(),
        lambda lines: [*map(str.split, lines)],
        lambda lines: pandas.Series([*lines, None]),
        lambda lines: polars.Series([*map(str.split, lines)]),
        lambda lines: pyarrow.chunked_array([lines]),
        lambda lines: polars.DataFrame({"id": [1, 2, 3], "body": lines}),
        lambda lines: ({"text": line} for line in lines),
    ],
)
def test_sentences_give_the_dataset_that_their_file_does(made, tmp_path, form):
    (tmp_path / "text.txt").write_text("\n".join(SENTENCES))
    expected = made(text=tmp_path / "text.txt").manifest.fingerprint
    assert made(text=form(SENTENCES)).manifest.fingerprint == expected


def test_a_string_is_never_guessed_to_be_a_path_or_a_text(made, tmp_path):
    (path := tmp_path / "text.txt").write_text("cat")
    assert made(text=[str(path)]).vocabulary.words == ["cat"]
    assert made(text=tmp_path.glob("*.txt")).vocabulary.words == ["cat"]
    for text in SENTENCES, "A long text. " * 500:
        with pytest.raises(JoinerError, match=r"does not exist.\n.*iter\(sentences\)"):
            made(text=text)
    with pytest.raises(JoinerError, match="could be a file or a sentence"):
        made(text=iter([str(path)]))


def test_pairs_questions_and_sentences_may_be_in_memory():
    pairs = one_input(pandas.DataFrame({"drug": [*"ac"], "ill": [*"bd"], "label": [1, 0]}), "pairs")
    assert [row[1:] for row in read_pairs(pairs)] == [
        ("a", None, "b", True),
        ("c", None, "d", False),
    ]
    questions = one_input([": capitals", (*"wxyz",)], "questions")
    assert read_questions(questions) == {"capitals": [[*"wxyz"]]}
    record = {"text": "Ada met Bob", "h": {"name": "Ada"}, "t": {"name": "Bob"}, "relation": "met"}
    for given in (
        iter(["<e1>Ada</e1> met <e2>Bob</e2>"]),
        [record],
        polars.DataFrame([record]),
        [(1, 2, "Ada", "Bob", "met", "Ada met Bob ###END###")],
    ):
        (one,) = read_sentences(inputs(given, "sentences"), labelled=False)
        assert (one.head.name, one.tail.name, one.text) == ("Ada", "Bob", "Ada met Bob")


def test_reading_imports_no_library_of_frames(saved, tmp_path):
    stamps = pyarrow.array(range(1500), pyarrow.timestamp("ns"))
    path = saved(head=[["a"]] * 1500, relation=["r"] * 1500, tail=stamps)
    program = (
        "import joiner, sys;"
        "joiner.make_dataset(sys.argv[1], triples=sys.argv[2], names={'a': 'A'}, threads=1);"
        "print({'pandas', 'polars'} & {*sys.modules})"
    )
    command = [sys.executable, "-c", program, tmp_path / "data", path]
    assert subprocess.check_output(command, text=True) == "set()\n"
