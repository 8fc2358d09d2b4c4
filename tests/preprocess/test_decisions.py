"""A reviewed table outranks the sources, and its decisions are remembered."""

from pathlib import Path

import pytest
from graphs import spelled, write

from joiner import api
from joiner.base.errors import JoinerError
from joiner.formats.tables.review import IDS, NAMES, write_table
from joiner.preprocess.graph import decisions
from joiner.store.dataset import Dataset

FACTS = "a,r,b\nb,r,c\nc,r,d\nd,r,a\n"
HEADER = "head,relation,tail,head_name,tail_name,reasons,label\n"


def review(*rows):
    """A row is a head, a tail and a label, and perhaps the head's name."""
    cells = ([*row.split(","), "Other"] for row in rows)
    return HEADER + "".join(f"{c[0]},r,{c[1]},{c[3]},Other,Why,{c[2]}\n" for c in cells)


def quoted(cell):
    return '"' + cell.replace('"', '""') + '"'


@pytest.fixture
def notes(monkeypatch):
    said = []
    monkeypatch.setattr(decisions, "note", said.append)
    return said


@pytest.fixture
def made(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def make(*reviews, facts=FACTS, files=None, **options):
        tables = {"facts": facts} | {f"round{n}": text for n, text in enumerate(reviews, 1)}
        write(tmp_path, tables | (files or {}))
        api.make_dataset(triples=[*tables], threads=1, overwrite=True, **options)
        return Dataset.open(Path("data"))

    return make


def test_decisions_outrank_the_sources_without_a_conflict(made):
    table = review("a,c,Yes", "a,b,no", "b,c,y", "b,d,")
    dataset = made(table, files={"wrong": "a,r,c\n"}, false="wrong")
    assert sorted(spelled(dataset, "train")) == ["a r c", "b r c", "c r d", "d r a"]
    assert spelled(dataset, "false") == ["a r b"]
    assert spelled(dataset, "confirmed") == ["a r c", "b r c"]
    assert (dataset.manifest.contradictions, dataset.names) == ([], [*"abcd"])


@pytest.mark.parametrize("last", [[], ["a,c,yes"]])
@pytest.mark.parametrize("heading", ["reasons", "remarks"])
def test_blank_rows_are_ignored_however_many_come_first(made, last, heading):
    dataset = made(review(*(f"x{n},a," for n in range(5000)), *last).replace("reasons", heading))
    assert (dataset.sizes.entities, len(dataset.graph.train)) == (4, 4 + len(last))


def test_a_slip_in_a_label_is_an_error_with_its_line(made):
    with pytest.raises(JoinerError, match="line 302: the label 'yse' is not yes or no"):
        made(review(*["a,c,"] * 300, "b,d,yse"))


def test_only_a_labelled_row_needs_its_ids(made):
    assert made(review("Total,,", "a,c,yes")).sizes.confirmed == 1
    with pytest.raises(JoinerError, match="line 2: the tail is empty"):
        made(review("a,,yes"))


def test_a_yes_adds_a_new_entity_under_its_name_for_good(made):
    table = review("Acme Inc,a,yes,Acme Inc", "x:1,a,yes,Bolt Ltd", "x:2,a,yes,b", "x:3,a,no,Cog")
    for dataset in made(table), made():
        names = dict(zip(dataset.keys("entities")[4:], dataset.names[4:], strict=True))
        assert names == {"Acme Inc": "Acme Inc", "x:1": "Bolt Ltd", "x:2": "x:2"}
    assert made(names="names", files={"names": "x:1\tBolt\n"}).names[5] == "Bolt"


def test_a_new_date_is_added_unless_a_spreadsheet_has_changed_it(made):
    header = "head,relation,tail,new_ends,reasons,label\n"
    rows = "a,r,1950,tail,In 1950.,yes\nb,r,3 May 1950,tail,On 3 May 1950.,yes\n"
    for dataset in made(header + rows + "c,r,4-May-50,tail,On 4 May 1950.,no\n"), made():
        assert dataset.keys("entities")[4:] == ["1950", "3 May 1950"]
        assert dataset.sizes.confirmed == 2
    with pytest.raises(JoinerError, match="A spreadsheet may have changed it"):
        made(header + "c,r,5-May-50,tail,On 5 May 1950.,yes\n")


def test_a_remembered_id_is_neither_an_error_nor_taken_for_a_changed_one(made):
    facts, names = "a,r,b\n007,r,a\n7,r,a\n", {"names": "id,name\n007,Bond\n7,Seven\n"}
    made(review("7,b,yes,Seven"), facts=facts, files=names, names="names")
    dataset = made(review("7,b,no,Bond"), facts=facts, files=names, names="names")
    assert (spelled(dataset, "confirmed"), spelled(dataset, "false")) == (["7 r b"], ["007 r b"])
    assert made(review("7,b,yes,Seven")).decisions == dataset.decisions


def test_the_later_table_wins_and_that_is_reported(made, notes):
    dataset = made(review("a,c,yes", "b,d,no"), review("a,c,no", "b,d,yes"))
    assert (spelled(dataset, "false"), spelled(dataset, "confirmed")) == (["a r c"], ["b r d"])
    assert "a r c: the no of round2, line 2 overrules the yes of round1, line 2." in notes


def test_decisions_outlive_their_table_and_a_graph_that_lacks_their_ids(made):
    first = made(review("a,c,yes", "a,b,no", "new,a,yes")).decisions
    assert made(facts="x,s,y\n").graph.entities == ["x", "y"]
    dataset = made()
    assert spelled(dataset, "confirmed") == ["a r c", "new r a"]
    assert (spelled(dataset, "false"), dataset.decisions) == (["a r b"], first)
    Path("data/decisions.txt").unlink()
    assert made().sizes.confirmed == 0


def test_a_remembered_yes_does_not_bring_back_an_entity_that_the_source_dropped(made):
    made(review("a,c,yes"))
    assert made(facts="a,r,b\n").graph.entities == ["a", "b"]


def test_a_yes_is_never_drawn_into_a_held_out_split(made):
    facts = "".join(f"e{n},r,e{(n + k) % 40}\n" for n in range(40) for k in (1, 2))
    table = review(*(f"e{n},e{n + k},yes" for n in range(30) for k in (1, 3)))
    dataset = made(table, facts=facts, test_share=0.2, valid_share=0.1)
    assert len(dataset.graph.test) > 10
    assert {*spelled(dataset, "confirmed")} <= {*spelled(dataset, "train")}
    assert dataset.sizes.confirmed == 60


@pytest.mark.parametrize(
    ("row", "meant"),
    [
        ("123,b,yes", "00123"),
        ("7,b,yes,Bond", "007"),
        ("7,b,yes,Seven", "7"),
        ("2-Sep,b,yes,Septin", "SEPT2"),
        ("1.00E+05,b,yes", "1E5"),
    ],
)
def test_an_id_that_a_spreadsheet_changed_is_restored(made, row, meant):
    ids = "00123", "007", "7", "SEPT2", "1E5"
    facts = "head,relation,tail\n" + FACTS + "".join(f"{key},r,a\n" for key in ids)
    names = {"names": "id,name\n007,Bond\n7,Seven\nSEPT2,Septin\n"}
    dataset = made(review(row), facts=facts, files=names, names="names")
    assert (spelled(dataset, "confirmed"), dataset.sizes.entities) == ([f"{meant} r b"], 9)


@pytest.mark.parametrize("cell", ["124", "01-Mar", "9/2/2026", "1.23457E+17"])
def test_a_number_or_date_that_matches_no_id_is_an_error(made, cell):
    with pytest.raises(JoinerError, match=r"round1, line 3: .* is no id of the graph"):
        made(review("a,c,yes", f"{cell},a,yes"))


@pytest.mark.parametrize("options", [{"columns": "1,3,2"}, {"columns": "1,3,2", "header": False}])
def test_options_for_the_sources_do_not_apply_to_a_review(made, options):
    dataset = made(review("a,c,no", "c,a,"), facts="a,b,r\nb,c,r\n", **options)
    assert (spelled(dataset, "false"), len(dataset.graph.train)) == (["a r c"], 2)


@pytest.mark.parametrize("name", ["out.csv", "out.tsv"])
def test_users_text_stays_text_and_comes_back(made, name):
    ids = ["=1+1", "# 1", 'Zoë, "Z"', "@x;-y"]
    rows = [dict(zip(IDS + NAMES, [key, "r", "a"] * 2, strict=True), reasons="=A1") for key in ids]
    write_table(Path(name), False, [], rows)
    assert Path(name).read_bytes().startswith(b"\xef\xbb\xbf") == (name == "out.csv")
    header, *lines = Path(name).read_text("utf-8").splitlines()
    assert lines[0].startswith("'=1+1") and all("'=A1" in line for line in lines)
    filled = "\n".join([header, *(line.removesuffix('""') + "no" for line in lines)])
    dataset = made(
        filled,
        facts="head\trelation\ttail\n"
        + "".join("\t".join([quoted(k), "r", "b\n"]) for k in [*ids, "a"]),
    )
    assert spelled(dataset, "false") == [f"{key} r a" for key in ids]
