"""Names alone, or documents alone, make a dataset."""

import pytest

import joiner
from joiner.base.errors import JoinerError, UsageError
from joiner.store.dataset import ENTITIES, Dataset

OBO = """format-version: 1.2

[Term]
id: X:1
name: renal cyst
synonym: "kidney cyst" EXACT []
def: "A sac of fluid." []

[Term]
id: X:2
name: obsolete fever
is_obsolete: true
"""
OWL = """@prefix owl: <http://www.w3.org/2002/07/owl#> .
@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
<http://x.org/a> a owl:Class ; rdfs:label "renal cyst" .
<http://x.org/b> a owl:Class ; rdfs:label "fever" .
"""


@pytest.fixture
def build(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def build(files, **options):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text, "utf-8")
        joiner.make_dataset(data="data", overwrite=True, **options)
        dataset = Dataset.open(tmp_path / "data")
        assert not dataset.sizes.relations and not any(dataset.sizes.triples.values())
        texts = zip(dataset.names, dataset.descriptions, strict=True)
        return dict(zip(dataset.keys(ENTITIES), texts, strict=True))

    return build


@pytest.mark.parametrize(
    "text",
    [
        "T1\trenal cyst\nT2\tfever\nT1\tkidney cyst\n",
        "name,id\r\nrenal cyst,T1\r\n\r\nfever,T2\r\nkidney cyst,T1\r\n",
        "T1 renal cyst\nT2 fever\nT1 kidney cyst\n",
    ],
)
def test_a_table_of_names(build, text):
    expected = {"T1": ("renal cyst\tkidney cyst", ""), "T2": ("fever", "")}
    assert build({"names.txt": text}, names="names.txt") == expected


@pytest.mark.parametrize("top", ["", "name\n", "Term\r\n\r\n", "My terms\nname\n"])
def test_each_line_of_a_plain_list_is_its_own_id(build, top):
    terms = ["renal cyst", "broken leg", "heart attack, acute", "type 2 diabetes"]
    found = build({"names.txt": top + "\n".join(terms)}, names="names.txt")
    assert found == {term: (term, "") for term in terms}


def test_a_table_with_no_ids(build):
    text = "name,definition,size\ncyst,A sac.,1\nfever,,2\n"
    found = build({"names.csv": text}, names="names.csv")
    assert found == {"cyst": ("cyst", "A sac."), "fever": ("fever", "")}


@pytest.mark.parametrize("option", ["names", "triples"])
def test_an_ontology_with_no_facts(build, option):
    found = build({"x.obo": OBO}, **{option: "x.obo"})
    assert found == {"X:1": ("renal cyst\tkidney cyst", "A sac of fluid.")}
    found = build({"x.ttl": OWL}, **{option: "x.ttl"})
    assert found == {"http://x.org/a": ("renal cyst", ""), "http://x.org/b": ("fever", "")}


def test_each_document_of_a_folder_is_an_entity(build):
    files = {
        "docs/tax_return.md": "# Tax\n\nDue in *May*.",
        "docs/2020/notes.txt": "Old notes.",
        "docs/plan.txt": "Plan one.",
        "docs/plan.html": "<p>Plan two.</p>",
        "docs/style.css": "p {}",
    }
    assert build(files, descriptions="docs") == {
        "2020/notes": ("notes", "Old notes."),
        "plan.html": ("plan", "Plan two."),
        "plan.txt": ("plan", "Plan one."),
        "tax_return": ("tax return", "Tax Due in May."),
    }


def test_names_and_descriptions_each_add_entities(build):
    files = {
        "names.tsv": "T1\tcyst\nT2\tfever\n",
        "docs/T1.txt": "A sac.",
        "docs/other.txt": "More.",
        "about.tsv": "T2\tHeat.\nT3\tUnnamed.\n",
    }
    assert build(files, names="names.tsv", descriptions=["docs", "about.tsv"]) == {
        "T1": ("cyst", "A sac."),
        "T2": ("fever", "Heat."),
        "other": ("other", "More."),
        "T3": ("T3", "Unnamed."),
    }


def test_what_is_refused(build):
    with pytest.raises(JoinerError, match="no triples, names or descriptions in empty"):
        build({"empty.tsv": "id\tname\n", "names.tsv": "T1\tcyst\n"}, names="empty.tsv")
    with pytest.raises(UsageError, match="--test-share needs a graph"):
        build({}, names="names.tsv", test_share=0.1)
    with pytest.raises(JoinerError, match=r"There are no triples in empty\.tsv"):
        build({"empty.tsv": ""}, triples="empty.tsv", names="names.tsv")


@pytest.mark.parametrize("heading", ["synonyms", "Synonym", "aliases", "alias"])
@pytest.mark.parametrize("key", ["id", "name", "source"])
def test_a_column_of_synonyms_is_read(tmp_path, heading, key):
    rows = [f"id,name,{heading}", "1,Cook,Chef; t(9;22)", "2,Nurse,", "3,Vet,a; b|c"]
    path = tmp_path / "jobs.csv"
    path.write_text("\n".join(row.partition(",")[2] if key == "name" else row for row in rows))
    options = {"names": path}
    if key == "source":
        columns = f'{{ id = "id", name = "name", alias = "{heading}" }}'
        (tmp_path / "c.toml").write_text(f"[[source]]\nnames = '{path}'\ncolumns = {columns}")
        options = {"config": tmp_path / "c.toml"}
    joiner.make_dataset(tmp_path / "data", threads=1, **options)
    assert Dataset.open(tmp_path / "data").names == ["Cook\tChef\tt(9;22)", "Nurse", "Vet\ta; b\tc"]
