"""Tables of triples are read by evidence or by options, and say how they were read."""

import json
import random
import re
import subprocess
import sys

import pytest
from graphs import names, spelled, write

from joiner import make_dataset
from joiner.base.errors import JoinerError, UsageError
from joiner.config.options import DatasetOptions
from joiner.preprocess.build import preprocess
from joiner.store.dataset import Dataset

DRUGS = ["Aspirin", "Codeine", "Insulin"]
FACTS = [
    (drug, ["treats", "causes"][(n + m) % 2], illness)
    for n, drug in enumerate(DRUGS)
    for m, illness in enumerate(["Fever", "Gout", "Asthma"])
]
ALL = [" ".join(fact) for fact in FACTS]
WIDE = "service,owner,tier\nLedger,Payments,1\nVault,Security,1\n"
WEIGHTS = "Aspirin,Fever,0.9\nCodeine,Gout,0.4\n"
FLAGGED = "head,relation,tail,checked\na,r,b,TRUE\na,r,c,FALSE\n"


def table(form):
    return "".join(form.format(*fact) + "\n" for fact in FACTS)


@pytest.fixture
def made(tmp_path):
    def make(triples, files=(), **options):
        write(tmp_path, {"triples": triples, **dict(files)})
        paths = {role: tmp_path / role for role in ("triples", *files)}
        return preprocess(DatasetOptions(tmp_path / "data", threads=1, **paths, **options))

    return make


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Drug,Effect,Disease\n" + table("{},{},{}"), "looks like a header.*--header"),
        ("gene1,link,gene2\n" + table("{},{},{}") + "x,rare,y\n", "looks like a header"),
        (table("{0}\t{2}\t{1}"), "has 3 values, and the tail 2.*--columns"),
        ("r,a,b\nr,b,c\nr,c,a\ns,a,c\n", "also tails.*--columns"),
        (WEIGHTS, "only numbers.*--columns"),
        ("a,b,3\nc,d,4\ne,f,7\n", "only numbers"),
        ("1 2 0.5\n2 3 1\n", "only numbers"),
        ("a,b,true\nc,b,false\n", "true and false"),
        (FLAGGED, "'checked' holds true and false.*--columns 1,2,3,4"),
        ("head,tail,label\na,b,1\na,c,0\n", "holds relations"),
        ("Source,Target,Type\na,b,Directed\n", "holds relations"),
        (WIDE, "--wide"),
        ("h,r,t,label\na,r,b,1\na,r,c,0\na,r,d,maybe\n", "line 4: the label 'maybe'"),
        ("name,a,b,c\nx,1,2,3\n", "--wide"),
        ("a,r,b,\nc,r,d,\ne,,f,0.9\n", "line 3: cell 2 is empty"),
        ("a r b\n# r c\n", "line 2: this could be a comment or a row"),
    ],
)
def test_an_ambiguous_table_stops_and_names_an_option(made, text, message):
    with pytest.raises(JoinerError, match=re.compile(message, re.DOTALL)):
        made(text)


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("Drug,Effect,Disease\n" + table("{},{},{}"), {"header": True}, ALL),
        ("a,b,c\n" + table("{},{},{}"), {"header": False}, ["a b c", *ALL]),
        ("s,p,o\na,p,b\n", {"header": False}, ["s p o", "a p b"]),
        (table("{0}\t{2}\t{1}"), {"columns": "head,tail,relation"}, ALL),
        (table("{0}\t{2}\t{1}"), {"columns": "1,3,2"}, ALL),
        (table('/a/[{0},]\t{1}\t{0}\t{2}\t{{"w": 1}}'), {"columns": "-,relation,head,tail"}, ALL),
        ("Title\nIll,Drug,How\n" + table("{2},{0},{1}"), {"columns": ["drug", "How", "Ill"]}, ALL),
        ("head,relation,tail\n" + table("{},{},{}"), {"columns": "head,tail,relation"}, ALL),
        ("Source,Target,Type,Label\n" + table("{0},{2},Directed,{1}"), {}, ALL),
        (table(",{},,{},{},"), {}, ALL),
        (
            WEIGHTS,
            {"columns": "head,tail,-"},
            ["Aspirin related_to Fever", "Codeine related_to Gout"],
        ),
        ("a,r,0.5\n", {"columns": "head,relation,tail"}, ["a r 0.5"]),
        (FLAGGED, {"columns": "1,2,3,4"}, ["a r b"]),
        (FLAGGED, {"columns": "1,2,3"}, ["a r b", "a r c"]),
        (WIDE, {"wide": True, "columns": "owner,tier"}, ["Payments tier 1", "Security tier 1"]),
        (
            WIDE + "Mail,,2\n",
            {"wide": True},
            [
                "Ledger owner Payments",
                "Ledger tier 1",
                "Vault owner Security",
                "Vault tier 1",
                "Mail tier 2",
            ],
        ),
    ],
)
def test_a_header_or_an_option_settles_the_columns(made, text, options, expected):
    assert sorted(spelled(made(text, **options))) == sorted(expected)


@pytest.mark.parametrize("columns", ["1,2,9", "Drug,How,Ill", "0,1,2", "head", "1,1,2"])
def test_columns_that_do_not_fit_are_refused(made, columns):
    with pytest.raises(JoinerError, match="--columns"):
        made(table("{},{},{}"), columns=columns)


@pytest.mark.parametrize("form", ["{} {} {}", "e{} r{} e{}", "0{} _is{} 0{}"])
@pytest.mark.parametrize(("entities", "relations"), [(5, 2), (14, 55), (900, 11)])
def test_ordinary_graphs_are_not_stopped(made, form, entities, relations):
    draw = random.Random(0).randrange
    rows = {form.format(draw(entities), draw(relations), draw(entities)): 0 for _ in range(300)}
    assert sorted(spelled(made("\n".join(rows)))) == sorted(rows)


def test_skipped_rows_are_counted(made):
    text = (
        "My facts\nhead,relation,tail,label\na,r,b,1\n# note\nhead,relation,tail,label\na,r,c,0\n"
    )
    dataset = made(text)
    assert spelled(dataset) == ["a r b"]
    reasons = "lines above a header", "comment lines", "repeated headers"
    unknown = "false facts with an id that is in no triple"
    assert dataset.manifest.dropped == dict.fromkeys([*reasons, unknown], 1)


def test_ids_that_look_the_same_are_one(made):
    files = {"test": "Caféine,r,a b\n", "names": "Cafe\u0301ine,Coffee\n"}
    dataset = made("Cafe\u0301ine,s,a\xa0 b\nCaféine,S,A  b\n", files)
    assert names(dataset) == {"Caféine": ["Coffee"], "a b": ["a b"], "A b": ["A b"]}
    assert dataset.manifest.case_variants == [["s", "S"], ["a b", "A b"]]


@pytest.mark.parametrize(
    ("triples", "given"),
    [("Aspirin,r,Gout", "zinc,Zinc\nGout,gout"), ("Q1,r,Q2", "id,name\nzinc,Zinc\nQ1,One")],
)
def test_a_first_name_unlike_the_graphs_is_kept(made, triples, given):
    assert "zinc" in made(triples, {"names": given}, keep_named=True).graph.entities


def test_one_file_may_have_its_own_encoding(made, tmp_path):
    triples, files = "Ménière,r,b\n".encode("cp1252"), {"text": "café " * 5}
    with pytest.raises(JoinerError, match=r"--encoding \S+triples=cp1252"):
        made(triples, files)
    with pytest.raises(UsageError, match="not among the inputs"):
        made(triples, files, encoding="other=cp1252")
    dataset = made(triples, files, encoding=f"{tmp_path / 'triples'}=cp1252")
    assert (spelled(dataset), dataset.vocabulary.words) == (["Ménière r b"], ["café"])


def test_a_byte_order_mark_needs_no_option(made):
    files = {"text": ("id\ttext\r\n" + "1\tcafé\r\n" * 5).encode("utf-16")}
    dataset = made("é\tr\tb\r\n".encode("utf-16"), files)
    assert (spelled(dataset), dataset.vocabulary.words) == (["é r b"], ["café"])


@pytest.mark.parametrize(
    "data", [b"\x89PNG\r\n\x1a\n\0\0\0\r", b"%PDF-1.7\n%\xe2\xe3\n", b"PK\x03\x04\xff"]
)
def test_no_encoding_is_advised_for_what_is_not_text(made, data):
    with pytest.raises(JoinerError, match="not text") as error:
        made(data)
    assert "--encoding" not in str(error.value)


def test_the_command_shows_what_it_decided(tmp_path):
    (tmp_path / "a.csv").write_text("from,to,type,weight\na,b,r,0.5\n")
    command = [sys.executable, "-m", "joiner_cli", "preprocess", "--triples=a.csv", "--overwrite"]
    shown = subprocess.check_output(command, cwd=tmp_path, text=True)
    assert "Not used: weight\n  First read: 'a', 'r', 'b'" in shown
    options = ["--json", "--no-header", "--columns", "2,3,1"]
    assert json.loads(subprocess.check_output(command + options, cwd=tmp_path))["tables"] == [
        {
            "path": "a.csv",
            "header": None,
            "columns": {"head": "2", "relation": "3", "tail": "1"},
            "unused": ["4"],
            "first": ["to", "type", "from"],
        }
    ]


def test_a_files_own_encoding_outranks_that_for_all(made, tmp_path):
    triples, files = "é,r,b\n".encode("cp1252"), {"text": "zürich " * 5}
    for name, word in ("utf-8", "zürich"), ("cp1252", "zã¼rich"):
        encodings = ["cp1252", f"{tmp_path / 'text'}={name}"]
        dataset = made(triples, files, encoding=encodings, overwrite=True)
        assert (spelled(dataset), dataset.vocabulary.words) == (["é r b"], [word])


def test_a_wide_table_names_and_describes_its_things(made, tmp_path):
    dataset = made("id,Title,Name,Description,Site\ne  1,Chef,Ann Lee,Cooks well,\n", wide=True)
    assert (spelled(dataset), names(dataset)["e 1"]) == (["e 1 Title Chef"], ["Ann Lee"])
    assert (tmp_path / "data/descriptions.txt").read_text().startswith("Cooks well\n")
    [reading] = dataset.manifest.tables
    assert reading["empty"] == ["Site"]
    assert "Site" not in reading["columns"]


@pytest.mark.parametrize("header", ["Employee;Relation;Skill", "source;type;target"])
def test_a_table_of_triples_is_not_read_wide(made, header):
    with pytest.raises(JoinerError, match=r"line 1: .* a header of triples"):
        made(f"{header}\na;knows;b\n", wide=True)


def test_a_wide_cell_is_split_where_its_parts_also_stand_alone(tmp_path):
    (tmp_path / "services.tsv").write_text(
        "Service\tOwner\tNeeds\tUsers\n"
        "cart\tSmith, Ann\tbilling, stock\t1,200\n"
        "billing\tTBD\tstock; outside-bank\t200\n"
        "stock\tOkafor, Ben\t-\t1\n"
    )
    facts = make_dataset(tmp_path / "data", triples=tmp_path / "services.tsv", wide=True)
    graph = Dataset.open(tmp_path / "data").graph
    assert facts["tables"][0]["lists"] == ["Needs"]
    assert set(graph.entities) == {
        *("cart", "billing", "stock", "outside-bank", "Smith, Ann", "Okafor, Ben"),
        *("1,200", "200", "1"),
    }
    assert len(graph.train) == 9
