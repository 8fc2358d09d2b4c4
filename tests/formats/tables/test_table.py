import csv
import io
import random
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from joiner.base.errors import JoinerError
from joiner.formats import arrow
from joiner.formats.tables.bulk import split_block
from joiner.formats.tables.cells import split_cells
from joiner.formats.tables.columns import ENTITY_ID, NAME, TRIPLE
from joiner.formats.tables.queries import ANALOGY, PREDICT, read_queries
from joiner.formats.tables.reader import TableReader, read_table
from joiner.formats.tables.sheets import read_blocks
from joiner.formats.tables.sniffer import Schema
from joiner.formats.tables.word_tests import read_questions, read_scored_pairs

ROWS = [["007", "knows", "NA"], ["#tag", "likes", "1e3"]]


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("tables") / "table.txt"

    def save(text):
        path.write_bytes(text.encode())
        return path

    return save


def rows_of(path, columns=TRIPLE):
    return [cells for _, cells in read_table(path, columns)]


@pytest.mark.parametrize(
    "text",
    [
        "007\tknows\tNA\n#tag\tlikes\t1e3",
        "\ufeff007,knows,NA\r\n\r\n,,\r\n#tag,likes,1e3\r\n",
        "007;knows;NA;;\r#tag;likes;1e3;;\r",
        " 007 | knows | NA \n #tag | likes | 1e3 \n",
        "007   knows NA\n#tag  likes\xa01e3\n",
        "007,knows,NA\t\n#tag,likes,1e3\t\n",
        '"007", "knows", "NA"\n"#tag", "likes", "1e3"\n',
        "sep=:\n007:knows:NA\n#tag:likes:1e3\n",
        "# A small graph\n007\tknows\tNA\n#\n#tag\tlikes\t1e3\n",
        "# head\trelation\ttail\n007\tknows\tNA\n#tag\tlikes\t1e3\n",
        "# The head relation tail of each\n007 knows NA\n#tag likes 1e3\n",
        "My graph data,,\n\nSubject,Predicate,Object\n007,knows,NA\n#tag,likes,1e3\n",
        ",tail_id,Head ID,relation,note\n0,NA,007,knows\n1,1e3,#tag,likes,x\n",
        'h,r,t,note\n007,knows,NA,"two,\nlines"\n#tag,likes,1e3,\n',
        "Column1,Column2,Column3\n007,knows,NA\n#tag,likes,1e3\n",
        "\ufeffs,p,o\n007,knows,NA\n\ufeffs,p,o\n#tag,likes,1e3\n",
    ],
)
def test_every_ordinary_form_gives_the_same_rows(saved, text):
    assert rows_of(saved(text)) == ROWS


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a\tr\tb\n\nc\tr\n", "line 3: expected 3 cells .* tabs, but found 2"),
        ("a\tr\nc\tr\td\n", "line 1: expected 3 cells"),
        ("a,r,b\nc,r,d,e\nf,r,g\n", "line 2: expected 3 cells .* commas, but found 4"),
        ("a\tr\tb\nc\t\td\n", "line 2: the relation is empty"),
        ("a\tr\tb\n#c\tr\n", "line 2: expected 3 cells"),
        ("a\tr\tb\n# c\tr\td\n", "line 2: this could be a comment or a row"),
        ('a,r,b\nc,r,"d\ne,r,f\n', "line 2: a quote is not closed"),
        ('a,r,b\nc,r,"d\ne,r,"f"\n', "line 2: a quote is not closed"),
        ("person,relation,city\na,r,b\n", "line 1: this looks like a header"),
        ("a,r,b\nhead,relation,tail\nc,r,d\n", "line 1: this could be a row"),
    ],
)
def test_a_malformed_row_is_an_error_with_its_line(saved, text, message):
    with pytest.raises(JoinerError, match=rf"table\.txt, {message}"):
        rows_of(saved(text))


@pytest.mark.parametrize("first", ["head part_of body", "object type thing", "a r b"])
def test_data_that_uses_header_words_is_data(saved, first):
    assert rows_of(saved(f"{first}\nx type y\n")) == [first.split(), ["x", "type", "y"]]


def test_quotes_in_tab_separated_names_swallow_nothing(saved):
    names = ['"Weird Al" Yankovic', '"Open', "Denton, Texas", '12"']
    text = "".join(f"{number}\t{name}\n" for number, name in enumerate(names))
    assert [name for _, name in rows_of(saved(text), [ENTITY_ID, NAME])] == names


def test_a_name_keeps_its_spaces_where_spaces_separate(saved):
    assert rows_of(saved("1 New York\n2 Rome\n"), [ENTITY_ID, NAME]) == [
        ["1", "New York"],
        ["2", "Rome"],
    ]


cells = st.text('ab0é ,;|\t"#', min_size=1).map(str.strip).filter(lambda c: c and c[0] != "#")


@given(st.lists(st.lists(cells, min_size=3, max_size=3), max_size=8), st.sampled_from("\t,;|"))
def test_what_a_spreadsheet_writes_is_read_back(saved, rows, separator):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows([["head", "relation", "tail"], *rows])
    assert rows_of(saved(text.getvalue())) == rows


@given(st.text('ab ,;\t"#:\n\r\0', max_size=60))
def test_any_text_gives_whole_rows_or_a_clear_error(saved, text):
    try:
        assert all(len(row) == 3 and all(row) for row in rows_of(saved(text)))
    except JoinerError as error:
        assert ", line " in str(error)


@pytest.mark.parametrize(
    "text",
    [
        "a b c d\n: gram1\n# note\nbig bigger New_York x\n",
        "a,b,c,d\n: gram1,,,\nbig,bigger,New_York,x\n",
    ],
)
def test_questions_are_grouped_by_section(saved, text):
    assert read_questions(saved(text)) == {
        "(no section)": [["a", "b", "c", "d"]],
        "gram1": [["big", "bigger", "New_York", "x"]],
    }


@pytest.mark.parametrize(
    "text",
    [
        "# A set\n# Word 1\tWord 2\tHuman (mean)\nold\tnew\t1.5\n",
        "#note\nold;new;1,5\n",
        "word1\tword2\tPOS\tSimLex999\tSD(SimLex)\nold\tnew\tA\t1.5\t0.4\n",
    ],
)
def test_similarity_sets_are_read_as_published(saved, text):
    assert read_scored_pairs(saved(text)) == [("old", "new", 1.5)]


@pytest.mark.parametrize("score", ["nan", "high", "1,234"])
def test_an_unreadable_score_is_an_error(saved, score):
    with pytest.raises(JoinerError, match=f"line 2: the score '{score}'"):
        read_scored_pairs(saved(f"a\tb\t1.5\nc\td\t{score}\n"))


@pytest.mark.parametrize(
    ("piece", "count", "message"),
    [("x", 100_001, "a cell is over 100,000"), (",x", 500_000, "this row is over 1,000,000")],
)
def test_a_row_or_a_cell_past_its_limit_is_refused(saved, piece, count, message):
    with pytest.raises(JoinerError, match=f"line 3: {message}"):
        rows_of(saved(f"a,r,b\nc,r,d\ne,r,{piece * count}\n"))


def test_a_cell_at_the_limit_is_whole(saved):
    assert rows_of(saved(f"a,r,{'x' * 100_000}\n")) == [["a", "r", "x" * 100_000]]


words = st.text("abé語", min_size=1, max_size=4)


@given(st.lists(st.tuples(words, words, st.floats(-9, 9)), min_size=1), st.sampled_from("\t,; "))
def test_scored_pairs_are_read_back_in_any_encoding(saved, pairs, separator):
    path = saved("")
    path.write_text("".join(separator.join(map(str, p)) + "\n" for p in pairs), "utf-16")
    assert read_scored_pairs(path, "utf-16") == pairs


@given(st.lists(st.lists(words, min_size=4, max_size=4), min_size=1), st.sampled_from("\t,; "))
def test_questions_are_read_back_in_any_encoding(saved, rows, separator):
    path = saved("")
    path.write_text(": é\n" + "\n".join(map(separator.join, rows)), "gb18030")
    assert read_questions(path, "gb18030") == {"é": rows}


ODD_CELLS = [
    *(
        '"Weird Al" Yankovic',
        '"a,b"',
        '"say ""so"""',
        ' "a" ',
        '"two\nlines"',
        '"open',
        '12"',
        '""',
    ),
    *("", "\xa0a\u3000\x1f", "NA", "007", "#tag", "# note", ": part", "a,b", "a\tb", "x" * 99),
]


@pytest.mark.parametrize("separator", ["\t", ","])
@pytest.mark.parametrize("header", ["head relation tail", "note tail head relation", "a r b"])
def test_blocks_give_the_rows_and_errors_that_lines_give(saved, monkeypatch, separator, header):
    draw, names = random.Random(0), header.split()
    rows = [[f"e{draw.randrange(50)}" for _ in names] for _ in range(3000)]
    for row in draw.sample(rows[200:], 300):
        row[draw.randrange(len(row))] = draw.choice(ODD_CELLS)
    for odd in [names, [], [""] * len(names)] * 5:
        rows.insert(draw.randrange(200, len(rows)), odd)
    path = saved("".join(separator.join(row) + "\n" for row in [names, *rows]))
    monkeypatch.setattr("joiner.formats.tables.reader.LONGEST_CELL", 90)

    def table():
        return TableReader(path, read_blocks(path), Schema(TRIPLE, section_mark=":"))

    def outcome():
        errors = []
        return list(table().rows(lambda line, error: errors.append((line, error.args)))), errors

    by_line = outcome()
    monkeypatch.setattr("joiner.base.files.BLOCK_SIZE", 60)
    monkeypatch.setattr("joiner.formats.tables.bulk.FEWEST_LINES", 1)
    assert outcome() == by_line
    parts = [part for _, part in table().parts(lambda *_: None)]
    assert sum(not isinstance(part, list) for part in parts) > 100


@given(
    st.lists(
        st.lists(st.text('a"," \xa0', max_size=5), min_size=2, max_size=2), min_size=1, max_size=3
    )
)
def test_a_block_that_is_split_whole_has_the_cells_of_its_lines(rows):
    lines = [",".join(row) for row in rows]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("joiner.formats.tables.bulk.FEWEST_LINES", 1)
        columns = split_block("\n".join([*lines, ""]), ",", 2, [0, 1], 100)
    if columns is None:
        assert any('"' in line or line.count(",") != 1 for line in lines)
    else:
        found = zip(*map(arrow.decode, columns.values()), strict=True)
        assert [[*map(str.strip, row)] for row in found] == [split_cells(x, ",") for x in lines]


def test_a_small_table_does_not_import_pyarrow(saved):
    code = (
        "import pathlib, sys; from joiner.formats.tables import columns, reader;"
        "rows = list(reader.read_table(pathlib.Path(sys.argv[1]), columns.TRIPLE));"
        "print(len(rows), 'pyarrow' in sys.modules)"
    )
    command = [sys.executable, "-c", code, saved("a,r,b\n" * 50_000)]
    assert subprocess.check_output(command).split() == [b"50000", b"False"]


@pytest.mark.parametrize(
    ("text", "columns", "expected"),
    [
        ("# note\n#tag,r,\n,r,b\n", PREDICT, [["#tag", "r", ""], ["", "r", "b"]]),
        ("relation tail\nr b\n", PREDICT, [["", "r", "b"]]),
        (": part\nw x y z\n", ANALOGY, [["w", "x", "y"]]),
    ],
)
def test_layouts_of_queries(saved, text, columns, expected):
    assert [
        [*row.cells.values()] for row in read_queries(saved(text), columns, "utf-8")
    ] == expected


def test_a_bad_query_costs_only_its_own_line(saved):
    text = f'a,r,\nb,r,"open\nc,r,d,e\nf,r,{"x" * 1_000_000}\ng,r,"h"\n'
    rows = read_queries(saved(text), PREDICT, "utf-8")
    assert [(row.line, (row.error or "").partition(".")[0]) for row in rows] == [
        (1, ""),
        (2, "A quote is not closed"),
        (3, "Expected 3 cells (head, relation, tail) separated by commas, but found 4"),
        (4, "This row is over 1,000,000 characters long"),
        (5, ""),
    ]
