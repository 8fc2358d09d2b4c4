"""joiner match, from a text to a reviewed table and back."""

import csv
import io
import json
from pathlib import Path

import pandas
import pytest

import joiner as library

PARTS = "heart", "lung", "liver", "kidney", "femur", "tibia", "retina", "thumb", "ankle"
STATES = {"enlarged": "big", "inflamed": "swollen", "absent": "missing", "painful": "sore"}
NONSENSE = "qqq zzz xxyy"


def ontology():
    stanzas = ["format-version: 1.2\n[Term]\nid: T:root\nname: finding"]
    for part in PARTS:
        stanzas.append(f"[Term]\nid: T:{part}\nname: {part} finding\nis_a: T:root")
        stanzas += (
            f"[Term]\nid: T:{state}-{part}\nname: {state} {part}\nis_a: T:{part}\n"
            f'synonym: "{lay} {part}" EXACT []'
            for state, lay in STATES.items()
        )
    return "\n".join(stanzas) + "\n"


def trained(folder, *reviews):
    (folder / "terms.obo").write_text(ontology())
    library.make_dataset(folder / "data", triples=[folder / "terms.obo", *reviews], threads=1)
    settings = {"dim": 8, "graph_epochs": 2, "threads": 1}
    return library.train("transe", data=folder / "data", out=folder / "run", settings=settings)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return trained(tmp_path_factory.mktemp("match"))


def rows_of(text, delimiter="\t"):
    return [*csv.DictReader(io.StringIO(text), delimiter=delimiter)]


def test_a_text_gets_its_entity_and_the_alias_that_it_met(joiner, run):
    best = joiner.json("match", "--run", run.path, "Big  Heart")["results"][0]
    assert (best["id"], best["name"]) == ("T:enlarged-heart", "enlarged heart")
    assert (best["alias"], best["status"]) == ("big heart", "match")
    assert 0.5 < best["probability"] <= 1


def test_it_says_when_nothing_fits(joiner, run):
    done = joiner("match", "--run", run.path, NONSENSE)
    assert (done.stdout, done.stderr) == ("", "No entity fits this text.\n")


def test_every_row_of_a_table_is_accounted_for(joiner, run, tmp_path):
    (tmp_path / "q.csv").write_text(f'id,term\n007,"lung, sore"\n8,{NONSENSE}\n=9,\n')
    asked = "match", "--run", run.path, "--queries", "q.csv", "--top", 1
    done = joiner(*asked)
    assert [(r["line"], r["query_id"], r["id"], r["status"]) for r in rows_of(done.stdout)] == [
        ("2", "007", "T:painful-lung", "match"),
        ("3", "8", "", "no match"),
        ("4", "'=9", "", "no match"),
    ]
    assert "Matched 1 of 3 texts" in done.stderr
    lines = {key: [row["line"] for row in rows] for key, rows in joiner.json(*asked).items()}
    assert lines == {"results": [2], "unmatched": [3, 4]}


def test_answers_keep_to_a_list_or_a_branch(run):
    def ids(**options):
        return {each.id for each in run.match("big", top=9, min_probability=0, **options)}

    assert "T:enlarged-lung" in ids(under="lung finding")
    assert all(key.endswith("lung") for key in ids(under="lung finding"))
    assert ids(among=["T:enlarged-liver"]) == {"T:enlarged-liver"}


@pytest.mark.parametrize(
    "given", [list, iter, pandas.Series, lambda texts: pandas.DataFrame({"n": 1, "Name": texts})]
)
def test_a_list_or_a_frame_gives_a_row_for_each_text(run, given):
    table = pandas.DataFrame(run.match(given(["sore thumb", None, NONSENSE]), top=1))
    assert table["line"].tolist() == [1, 2, 3]
    assert table["id"].fillna("").tolist() == ["T:painful-thumb", "", ""]
    assert run.match([]) == []


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"text": " "},
        {"text": "a", "source": "b"},
        {"text": "a", "top": 0},
        {"text": "a", "min_probability": 50},
        {"text": "a", "out": "a.sssom.tsv"},
    ],
)
def test_a_wrong_call_is_refused(run, options):
    with pytest.raises(library.UsageError):
        run.match(**options)


SOURCE = f"id,name,synonyms\nS:1,cardiomegaly,big heart\nS:2,Sore_Ankle,\nS:3,{NONSENSE},\n"


def test_a_source_is_mapped_by_its_synonyms_and_printed_as_sssom(joiner, run, tmp_path):
    (tmp_path / "s.csv").write_text(SOURCE)
    done = joiner("match", "--run", run.path, "--source", "s.csv")
    rows = rows_of(done.stdout[done.stdout.index("subject_id") :])
    pairs = [("S:1", "T:enlarged-heart"), ("S:2", "T:painful-ankle")]
    assert [(row["subject_id"], row["object_id"]) for row in rows] == pairs
    assert "Matched 2 of 3 terms" in done.stderr
    options = "--source", "s.csv", "--out", "s.sssom.tsv", "--json"
    results = json.loads(joiner("match", "--run", run.path, *options).stdout)["results"]
    assert [(row["source"], row["id"]) for row in results] == pairs
    assert (tmp_path / "s.sssom.tsv").read_text() == done.stdout


def test_a_source_with_nothing_to_map_gives_no_mappings(run):
    assert [each.id for each in run.match(source=[("S:3", NONSENSE)])] == [None]


def test_no_input_is_overwritten(run, tmp_path):
    (path := tmp_path / "s.csv").write_text(SOURCE)
    for role in "text", "queries", "source":
        with pytest.raises(library.JoinerError, match="is one of the inputs"):
            run.match(**{role: path}, out=path, overwrite=True)


@pytest.mark.parametrize("role", ["queries", "source"])
def test_a_review_is_obeyed_and_is_not_asked_for_again(run, tmp_path, role):
    (tmp_path / "s.csv").write_text(SOURCE)
    asked = {role: tmp_path / "s.csv", "top": 1}
    run.match(**asked, out=tmp_path / "round1.csv")
    table = pandas.read_csv(tmp_path / "round1.csv", dtype=str, index_col="text")
    assert table["label"].isna().all() and len(table) == 3
    table.loc["Sore_Ankle", "label"] = "no"
    table.loc[NONSENSE, ["id", "label"]] = "T:absent-tibia", "yes"
    table.to_csv(tmp_path / "round1.csv", sep=";")

    taught = trained(tmp_path, tmp_path / "round1.csv")
    assert sorted(taught.ids("entities")) == sorted(run.ids("entities"))
    _, refused, accepted = taught.match(**asked, out=tmp_path / "round2.tsv")
    assert refused.id != "T:painful-ankle"
    assert (accepted.id, accepted.status) == ("T:absent-tibia", "reviewed")
    again = rows_of(Path(tmp_path, "round2.tsv").read_text())
    assert [row["text"] for row in again] == ["cardiomegaly", "Sore_Ankle"]


def test_one_text_is_shown_with_its_status(joiner, run):
    header, best, *_ = joiner("match", "--run", run.path, "big heart").stdout.splitlines()
    assert (header.split()[-1], best.split()[-1]) == ("status", "match")


def test_an_id_finds_its_entity(run):
    found = run.match(["T:absent-lung", "big heart", "t:ROOT"], top=1)
    assert [each.id for each in found] == ["T:absent-lung", "T:enlarged-heart", "T:root"]
    assert found[0].probability == 1
    assert run.match("T:absent-lung", under="T:heart")[0].status == "excluded"


def test_it_says_when_a_text_names_an_excluded_entity(joiner, run):
    done = joiner("match", "--run", run.path, "big heart", "--under", "T:lung")
    assert not done.stdout and "'big heart' names T:enlarged-heart" in done.stderr
    (term,) = run.match(source=[("S:1", "big heart")], under="T:lung")
    assert (term.id, term.status) == (None, "excluded")


def test_a_review_table_shows_the_best_candidate_of_an_unmapped_term(run, tmp_path):
    source = [("S:1", "swollen")]
    assert run.match(source=source)[0].id is None
    run.match(source=source, out=tmp_path / "round.tsv")
    (row,) = rows_of((tmp_path / "round.tsv").read_text())
    assert row["id"].startswith("T:inflamed") and float(row["probability"]) < 0.5


def test_a_decision_covers_the_same_stems_but_no_name(run, tmp_path):
    rows = [
        "thumb sores,T:painful-thumb,no",
        "sore lungs,T:painful-lung,no",
        "lost shin,T:absent-tibia,yes",
        "heart of gold,,no",
        "big liver,,no",
    ]
    (tmp_path / "round.csv").write_text("\n".join(["text,id,label", *rows]))
    taught = trained(tmp_path, tmp_path / "round.csv")
    texts = ["Thumbs, sore", "sore lung", "lost shins", "hearts of gold", "big liver"]
    assert run.match(texts[0])[0].id == "T:painful-thumb"
    thumb, lung, shin, gold, liver = taught.match(texts, top=1, out=tmp_path / "again.tsv")
    assert thumb.id != "T:painful-thumb"
    assert (lung.id, liver.id) == ("T:painful-lung", "T:enlarged-liver")
    assert (shin.id, shin.status, gold.status) == ("T:absent-tibia", "reviewed", "no match")
    again = [row["text"] for row in rows_of((tmp_path / "again.tsv").read_text())]
    assert again == ["Thumbs, sore", "sore lung", "big liver"]
