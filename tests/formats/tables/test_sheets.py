"""Workbooks and Parquet are read wherever a table is."""

import io
import struct
import zipfile
from html import escape

import pyarrow
import pytest
from graphs import names, spelled
from hypothesis import given
from hypothesis import strategies as st
from pyarrow import parquet

from joiner import make_dataset
from joiner.base.errors import JoinerError
from joiner.config.options import DatasetOptions
from joiner.formats.tables.columns import TRIPLE
from joiner.formats.tables.reader import read_table
from joiner.preprocess.build import preprocess

LINKS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"


def cell(value):
    if isinstance(value, str):
        return f'<c t="inlineStr"><is><t>{escape(value)}</t></is></c>'
    return f"<c><v>{value}</v></c>"


def as_workbook(*sheets, merged=(), hidden=()):
    """A sheet is its rows, or their XML."""
    data, numbers = io.BytesIO(), range(len(sheets))
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as book:
        for number, rows in enumerate(sheets):
            if not isinstance(rows, str):
                rows = "".join(f"<row>{''.join(map(cell, row))}</row>" for row in rows)
            ranges = "".join(f'<mergeCell ref="{cells}"/>' for cells in merged)
            ranges = ranges and f"<mergeCells>{ranges}</mergeCells>"
            xml = f"<worksheet><sheetData>{rows}</sheetData>{ranges}</worksheet>"
            book.writestr(f"xl/worksheets/{number}.xml", xml)
        entry = '<sheet name="S{0}" sheetId="{1}" r:id="r{0}" state="{2}"/>'
        states = ("hidden" if n in hidden else "visible" for n in numbers)
        listed = "".join(entry.format(n, n + 1, state) for n, state in enumerate(states))
        xml = f'<workbook xmlns:r="{LINKS}"><sheets>{listed}</sheets></workbook>'
        book.writestr("xl/workbook.xml", xml)
        link = '<Relationship Id="r{}" Type="' + LINKS + '/{}" Target="{}.xml"/>'
        links = "".join(link.format(n, "worksheet", f"worksheets/{n}") for n in numbers)
        book.writestr("xl/_rels/workbook.xml.rels", f"<Relationships>{links}</Relationships>")
        links = link.format(0, "officeDocument", "xl/workbook")
        book.writestr("_rels/.rels", f"<Relationships>{links}</Relationships>")
    return data.getvalue()


def as_parquet(rows):
    data, (header, *rest) = io.BytesIO(), rows
    parquet.write_table(pyarrow.table([*map(list, zip(*rest, strict=True))], names=header), data)
    return data.getvalue()


def rows_of(folder, data):
    (folder / "table").write_bytes(data)
    return list(read_table(folder / "table", TRIPLE))


@pytest.mark.parametrize(("ending", "save"), [("xlsx", as_workbook), ("parquet", as_parquet)])
def test_every_input_may_be_a_sheet(tmp_path, ending, save):
    tables = {
        "triples": [["head", "relation", "tail"], [7.0, "is\na", "007"], [8.0, "r", "# 1"]],
        "names": [["id", "name"], [7, 'Seven, "the" first']],
        "descriptions": [["id", "description"], [8, "eight\nlegs"]],
        "text": [["", "text"], [41, "one,two\nthree"], [42, "four"]],
    }
    paths = {role: tmp_path / f"{role}.{ending}" for role in tables}
    for role, rows in tables.items():
        paths[role].write_bytes(save(rows))
    dataset = preprocess(DatasetOptions(tmp_path / "data", min_count=1, threads=1, **paths))
    assert spelled(dataset) == ["7 is a 007", "8 r # 1"]
    assert names(dataset)["7"] == ['Seven, "the" first']
    assert set(dataset.vocabulary.words) - {"8"} == {"one", "two", "three", "four", "eight", "legs"}


def test_parquets_column_names_are_never_a_row(tmp_path):
    assert rows_of(tmp_path, as_parquet([[*"012"], [*"arb"]])) == [(2, [*"arb"])]
    with pytest.raises(JoinerError, match="does not name all of"):
        rows_of(tmp_path, as_parquet([["head", "tail", "kind"], [*"abr"]]))


def test_one_of_several_sheets_can_be_named(tmp_path):
    book = tmp_path / "book.xlsx"
    book.write_bytes(as_workbook([[*"arb"]], [], [[*"crd"], [*"dre"]]))
    assert make_dataset(tmp_path / "data", triples=book, sheet="s2")["sizes"]["entities"] == 3
    with pytest.raises(JoinerError, match="no data in the sheet 'S1'"):
        make_dataset(tmp_path / "other", triples=book, sheet="S1")


def test_a_named_sheet_is_read_though_another_is_the_only_visible_one(tmp_path, joiner):
    (tmp_path / "book.xlsx").write_bytes(as_workbook([[*"arb"]], [[*"crd"]], hidden=[1]))
    command = "preprocess", "--triples", "book.xlsx", "--overwrite"
    for options, sheet, first in ((), "S0", "'a'"), (("--sheet", "S1"), "S1", "'c'"):
        summary = joiner(*command, *options).stdout
        assert f"book.xlsx, sheet '{sheet}': no header" in summary
        assert f"First read: {first}" in summary
    with pytest.raises(JoinerError, match=r"no sheet 'Nope'.\n.*'S0', 'S1'"):
        make_dataset(tmp_path / "other", triples=tmp_path / "book.xlsx", sheet="Nope")


cells = st.text('ab0é ,;|\t"#', min_size=1).map(str.strip).filter(bool)


@given(st.lists(st.lists(cells, min_size=3, max_size=3), min_size=1, max_size=6))
def test_any_cells_are_read_back(tmp_path_factory, rows):
    data = as_parquet([["head", "relation", "tail"], *rows])
    assert rows_of(tmp_path_factory.getbasetemp(), data) == list(enumerate(rows, 2))


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (as_workbook([[*"arb"]], [], [[*"crd"]]), "several sheets: 'S0', 'S2'"),
        (as_workbook([[], ["a\nb", "r", "c"], ["d", "", "e"]]), "line 3: the relation is empty"),
        (as_workbook([[*"arb"]])[:-30], "damaged"),
        (as_parquet([[*"hrt"], [*"arb"]])[:-9], "cannot be read as Parquet"),
    ],
    ids=range(4),
)
def test_a_faulty_sheet_names_its_fault(tmp_path, data, message):
    with pytest.raises(JoinerError, match=message):
        rows_of(tmp_path, data)


def test_a_zip_bomb_is_refused_within_the_cap_on_memory(tmp_path, monkeypatch):
    monkeypatch.setattr("joiner.formats.tables.sheets.LARGEST_WORKBOOK", 1 << 20)
    monkeypatch.setattr("joiner.formats.tables.sheets.WORKBOOK_MEMORY", 100 << 20)
    assert rows_of(tmp_path, as_workbook([[*"arb"]])) == [(1, [*"arb"])]
    bomb = as_workbook([["x" * (60 << 20)]])
    with pytest.raises(JoinerError, match="unpacks to over 1 MB"):
        rows_of(tmp_path, bomb)
    size = zipfile.ZipFile(io.BytesIO(bomb)).infolist()[0].file_size
    understated = bomb.replace(struct.pack("<I", size), struct.pack("<I", 100))
    corners = (
        '<row r="1"><c r="A1"><v>1</v></c></row><row r="9999"><c r="XFD9999"><v>1</v></c></row>'
    )
    for data in understated, as_workbook(corners):
        with pytest.raises(JoinerError, match=r"needs over 100 MB|corrupt"):
            rows_of(tmp_path, data)


def dataset_of(folder, data, **options):
    (folder / "table").write_bytes(data)
    given = DatasetOptions(folder / "data", triples=folder / "table", threads=1, **options)
    return preprocess(given)


def test_a_merged_value_belongs_to_each_of_its_rows(tmp_path):
    rows = [[], ["Staff"], [], ["id", "team", "site"], [*"axp"], ["b", "", "q"], ["c", "", "q"]]
    data = as_workbook(rows, merged=["A2:C3", "B5:B6", "F5:F9"])
    dataset = dataset_of(tmp_path, data, wide=True)
    assert spelled(dataset) == ["a team x", "a site p", "b team x", "b site q", "c site q"]
    assert dataset.manifest.dropped["lines above a header"] == 1


def test_a_headers_second_row_does_not_become_a_thing(tmp_path):
    rows = [["id", "job"], ["", "team", "site"], [*"axp"], [*"bxq"]]
    with pytest.raises(JoinerError, match="line 2: the head is empty"):
        dataset_of(tmp_path, as_workbook(rows, merged=["A1:A2", "B1:C1"]), wide=True)


@pytest.mark.parametrize(
    "rows",
    [
        [["Staff"], ["id", "team", "site", "age"], [*"axp1"], [*"bxq2"]],
        [["Staff"], ["id", "team", "site"], [*"axp"], [*"bxq"]],
        [[*"axp1"], [*"bxq2"]],
    ],
)
def test_the_error_for_a_wide_sheet_advises_wide_and_does_not_mention_tabs(tmp_path, rows):
    with pytest.raises(JoinerError, match="--wide") as error:
        dataset_of(tmp_path, as_workbook(rows))
    assert "tabs" not in str(error.value)
