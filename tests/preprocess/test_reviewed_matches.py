"""A reviewed table of matches is remembered, and never changes the graph."""

from pathlib import Path

import pyarrow
import pytest
from graphs import spelled, write

from joiner import api
from joiner.base.errors import JoinerError
from joiner.formats.tables.match_review import HEADER
from joiner.formats.tables.review import write_rows
from joiner.store.dataset import NO_ENTITY, Dataset

FACTS = "a,r,b\nb,r,007\n"
OBO = "format-version: 1.2\n\n[Term]\nid: X:1\n\n[Term]\nid: X:2\nis_a: X:1\n"


def review(*rows):
    """A row is a text, an id and a label."""
    cells = (row.split(",") for row in rows)
    lines = "".join(f"{text},{key},Name,Alias,0.5,{label}\n" for text, key, label in cells)
    return "text,id,name,alias,probability,label\n" + lines


def decided(dataset):
    keys = dict(enumerate(dataset.keys("entities"))) | {NO_ENTITY: None}
    return [(text, keys[row], is_yes) for text, row, is_yes in dataset.reviewed_matches]


@pytest.fixture
def made(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def make(*reviews, facts=FACTS, more=(), **options):
        tables = {"facts": facts} | {f"round{n}": text for n, text in enumerate(reviews, 1)}
        write(tmp_path, tables)
        api.make_dataset(triples=[*tables, *more], threads=1, overwrite=True, **options)
        return Dataset.open(Path("data"))

    return make


def test_decisions_are_kept_apart_from_the_graph(made):
    dataset = made(review("ay,a,yes", "ay,b,No", "bee,b,", "new,z,yes", "none,,no", "none,,"))
    assert decided(dataset) == [("ay", "a", True), ("ay", "b", False), ("none", None, False)]
    assert decided(made()) == decided(dataset)
    assert spelled(dataset, "train") == ["a r b", "b r 007"]
    assert (dataset.names, dataset.sizes.false, dataset.sizes.confirmed) == (
        ["a", "b", "007"],
        0,
        0,
    )


def test_decisions_survive_an_update_and_the_later_one_wins(made):
    made(review("ay,a,yes", "bee,b,yes", "zed,z,yes"), review("AY,a,no"))
    assert decided(made(review("bee,b,no"), facts=FACTS + "a,r,z\n")) == [
        ("ay", "a", False),
        ("bee", "b", False),
        ("zed", "z", True),
    ]


def test_the_decisions_are_counted(joiner, tmp_path):
    write(tmp_path, {"facts": FACTS, "round": review("ay,a,yes", "ay,b,no", "none,,no", "x,a,")})
    done = joiner("preprocess", "--triples", "facts", "--triples", "round", "--threads", 1)
    assert "Decisions on matches: 1 yes and 2 no" in done.stderr


def test_matches_and_facts_are_reviewed_side_by_side(made):
    dataset = made(review("ay,a,yes"), "head,relation,tail,reasons,label\na,r,007,,yes\n")
    assert (decided(dataset), spelled(dataset, "confirmed")) == ([("ay", "a", True)], ["a r 007"])


def test_a_decision_follows_a_merged_id(made):
    made(review("three,X:3,yes"), facts=OBO + "\n[Term]\nid: X:3\nis_a: X:1\n")
    assert decided(made(facts=OBO + "alt_id: X:3\n")) == [("three", "X:2", True)]


def test_an_id_that_a_spreadsheet_changed_is_restored_and_a_text_is_not(made):
    assert decided(made(review("7,7,yes"))) == [("7", "007", True)]


@pytest.mark.parametrize(
    "table",
    [
        "My review\n\nLabel;Probability;ID;Text\r\nyes;0,5;a;ay\r\n;;;\r\n;0,1;b;ay\r\n",
        "text\tid\tlabel\nay\ta\tyes\nay\tb\n",
        "line,query_id,text,id,name,alias,probability,label\n1,b,ay,a,,,,yes\n",
    ],
)
def test_the_table_may_be_rearranged(made, table):
    assert decided(made(table)) == [("ay", "a", True)]


def test_a_frame_is_read_like_a_file(made):
    rows = [{"text": "ay", "id": "a", "probability": 0.5, "label": True}]
    assert decided(made(more=[pyarrow.Table.from_pylist(rows)])) == [("ay", "a", True)]


@pytest.mark.parametrize("name", ["out.csv", "out.tsv"])
def test_texts_come_back_as_they_were_written(made, name):
    texts = ["=1+1", "# 1", 'a "b", c; -d', '"open', "'tis", "text", "é"]
    write_rows(Path(name), False, HEADER, [(text, "a", "A", "A", 0.5) for text in texts])
    head, *lines = Path(name).read_text().splitlines()
    Path(name).write_text("\n".join([head, *(f"{x.removesuffix(2 * chr(34))}yes" for x in lines)]))
    assert decided(made(more=[name])) == [(text, "a", True) for text in texts]


@pytest.mark.parametrize(
    ("row", "cause"),
    [("ay,a,yse", "the label 'yse' is not"), ("ay,,yes", "the id is"), (",a,no", "the text is")],
)
def test_a_slip_is_an_error_with_its_line(made, row, cause):
    with pytest.raises(JoinerError, match=f"line 3: {cause}"):
        made(review("bee,b,yes", row))


def test_only_triples_takes_the_table(made):
    Path("wrong").write_text(review("ay,a,no"))
    with pytest.raises(JoinerError, match="Pass it as --triples"):
        made(false="wrong")


def test_names_alone_are_enough_beside_the_table(tmp_path):
    write(tmp_path, {"names": "id,name\n007,Bond\n008,Bill\n", "round": review("James,7,yes")})
    options = {"triples": tmp_path / "round", "threads": 1}
    with pytest.raises(JoinerError, match="Pass the graph or the --names too"):
        api.make_dataset(tmp_path / "data", **options)
    api.make_dataset(tmp_path / "data", names=tmp_path / "names", **options)
    assert decided(Dataset.open(tmp_path / "data")) == [("James", "007", True)]
