"""A relation keeps all its names and its description, from any source."""

import pytest

from joiner import api
from joiner.base.errors import JoinerError
from joiner.base.files import Encodings
from joiner.preprocess.graph.relation_texts import with_aliases
from joiner.store.dataset import RELATIONS, Dataset
from joiner.store.run import Run

FACTS = "a\tP127\tb\nb\tP17\tc\n"
OBO = """format-version: 1.4
[Term]
id: X:1
name: finger
relationship: RO:0009999 X:2
[Term]
id: X:2
name: hand
[Typedef]
id: RO:0009999
name: attached to
def: "Is physically joined to." []
synonym: "fixed to" EXACT []
synonym: "near" BROAD []
[Typedef]
id: unused
name: unused
"""
TURTLE = """@prefix : <http://e.org/> .
@prefix skos: <http://www.w3.org/2004/02/skos/core#> .
:p a <http://www.w3.org/2002/07/owl#ObjectProperty> ; skos:altLabel "fixed to" ;
  skos:prefLabel "attached to" ; skos:definition "Is physically joined to." .
:finger :p :hand .
"""


@pytest.fixture
def made(tmp_path):
    def make(**files):
        for role, text in files.items():
            (tmp_path / role).write_text(text)
        api.make_dataset(**{role: tmp_path / role for role in files}, data=tmp_path / "data")
        return Dataset.open(tmp_path / "data")

    return make


def test_names_and_a_description_reach_the_run(made, tmp_path):
    names = "P127\towned by\nP127\tbelongs  to\nP127\towned by\n"
    made(triples=FACTS, names=names, descriptions="P127\tThe owner of the subject.\n")
    api.train("transe", data=tmp_path / "data", out=tmp_path / "run", settings={"graph_epochs": 1})
    run = Run.open(tmp_path / "run")
    assert dict(zip(run.keys(RELATIONS), run.relation_texts, strict=True)) == {
        "P127": (["owned by", "belongs to"], "The owner of the subject."),
        "P17": ([], ""),
    }
    assert {run.name(RELATIONS, row) for row in range(2)} == {"owned by", "P17"}


@pytest.mark.parametrize("ontology", [OBO, TURTLE], ids=["obo", "turtle"])
def test_an_ontology_gives_exact_synonyms_and_a_definition(made, ontology):
    dataset = made(triples=ontology)
    assert dataset.relation_texts == [(["attached to", "fixed to"], "Is physically joined to.")]
    assert not [reason for reason in dataset.manifest.dropped if "in no triple" in reason]


def test_aliases_are_added_after_the_stored_names(made, tmp_path):
    dataset, more = made(triples=FACTS, names="P127\towned by\n"), tmp_path / "more.csv"
    more.write_text("id,name\nP127,a unit of\nP127,owned by\nP17,lies in\na,Acme\n")
    texts = with_aliases(dataset, [more], Encodings())
    assert sorted(texts) == [(["lies in"], ""), (["owned by", "a unit of"], "")]
    more.write_text("id,name\nP9,a unit of\n")
    with pytest.raises(JoinerError, match="names no relation"):
        with_aliases(dataset, [more], Encodings())
