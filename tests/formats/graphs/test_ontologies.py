import pytest
from graphs import names, read, spelled
from hypothesis import given
from hypothesis import strategies as st
from planted import preprocess
from pyoxigraph import RdfFormat, parse, serialize

from joiner.base.errors import JoinerError
from joiner.base.files import TextBlock
from joiner.formats.graphs.obo import read_obo
from joiner.formats.graphs.ontologies import (
    COMPLEX,
    IMPLIED_GENUS,
    OBSOLETE,
    OF_OBSOLETE,
    Ontologies,
)
from joiner.store.ids import OBO
from joiner.store.lookup import Lookup

PREFIXES = f"""@prefix o: <{OBO}> . @prefix : <http://e.example/> .
@prefix owl: <http://www.w3.org/2002/07/owl#> .
@prefix rdf: <http://www.w3.org/1999/02/22-rdf-syntax-ns#> .
@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
@prefix oio: <http://www.geneontology.org/formats/oboInOwl#> .
"""
SUBCLASS = "http://www.w3.org/2000/01/rdf-schema#subClassOf"
TURTLE = f"""{PREFIXES}
o:go.owl a owl:Ontology ; :licence :free .
o:GO_1 a owl:Class ; rdfs:label "inner membrane" ; oio:hasExactSynonym "inner envelope" ;
  oio:hasBroadSynonym "layer" ; o:IAO_0000115 "The inner layer." ; oio:inSubset :slim ;
  rdfs:subClassOf o:GO_3, o:GO_9,
    [ a owl:Restriction ; owl:onProperty o:BFO_0000050 ; owl:someValuesFrom o:GO_2 ] .
[ a owl:Axiom ; owl:annotatedSource o:GO_1 ; oio:hasSynonymType :plural ; rdfs:label "x" ] .
o:GO_2 a owl:Class ; rdfs:label "organelle" ; rdfs:subClassOf owl:Thing .
o:GO_3 a owl:Class ; rdfs:label "membrane" ; owl:equivalentClass [ owl:intersectionOf
  ( o:GO_4 [ owl:onProperty o:RO_1 ; owl:someValuesFrom o:GO_2 ] ) ] .
o:GO_9 a owl:Class ; rdfs:label "old" ; owl:deprecated true .
o:RO_1 a owl:ObjectProperty ; rdfs:label "adjacent to" .
"""
FLAT = """format-version: 1.2

[Term]
id: GO:1
name: inner membrane
def: "The inner layer." [GOC:x]
synonym: "inner envelope" EXACT plural []
synonym: "layer" BROAD []
subset: slim
is_a: GO:3 ! membrane
is_a: GO:9
relationship: part_of GO:2 {source="x"} ! organelle

[Term]
id: GO:2
name: organelle

[Term]
id: GO:3
name: membrane
intersection_of: GO:4
intersection_of: RO:1 GO:2

[Term]
id: GO:9
name: old
is_obsolete: true

[Typedef]
id: RO:1
name: adjacent to
"""
FACTS = ["GO:1 is_a GO:3", "GO:1 part_of GO:2", "GO:3 adjacent_to GO:2", "GO:3 is_a GO:4"]


def as_xml(turtle):
    return serialize(parse(turtle, RdfFormat.TURTLE), format=RdfFormat.RDF_XML).decode()


def dataset(folder, text):
    (folder / "go").write_text(text)
    return preprocess(folder / "data", triples=[folder / "go"], threads=1)


@pytest.mark.parametrize("text", [FLAT, as_xml(TURTLE)], ids=["obo", "xml"])
def test_obo_and_owl_give_one_graph(tmp_path, text):
    found = read(tmp_path, {"go.gz": text})
    assert sorted(spelled(found)) == FACTS
    assert names(found) == {
        "GO:1": ["inner membrane", "inner envelope"],
        "GO:2": ["organelle"],
        "GO:3": ["membrane"],
        "GO:4": ["GO:4"],
    }
    assert [found.dropped[why] for why in (OBSOLETE, OF_OBSOLETE)] == [1, 1]


UNPLACED = 'o:GO_5 a owl:Class ; rdfs:label "pore" . o:GO_6 a owl:Class .\n'
UNPLACED += 'oio:Subset a owl:Class ; rdfs:label "subset" .\n'


@pytest.mark.parametrize(
    "text",
    [f"{FLAT}\n[Term]\nid: GO:5\nname: pore\n", as_xml(TURTLE + UNPLACED)],
    ids=["obo", "xml"],
)
def test_a_named_term_in_no_triple_is_kept(tmp_path, text):
    found = read(tmp_path, {"go": text})
    assert sorted(spelled(found)) == FACTS
    assert sorted(names(found)) == ["GO:1", "GO:2", "GO:3", "GO:4", "GO:5"]
    assert names(found)["GO:5"] == ["pore"]
    assert "GO:5" not in names(read(tmp_path, {"go": text}, max_entities=9))


@pytest.mark.parametrize("text", [FLAT, as_xml(TURTLE)], ids=["obo", "xml"])
def test_an_ontology_that_is_also_given_as_names_keeps_its_triples(tmp_path, text):
    found = read(tmp_path, {"names": text, "notes.tsv": "s1\thas\tGO:1\n"})
    assert sorted(spelled(found)) == [*FACTS, "s1 has GO:1"]
    assert found.dropped[OBSOLETE] == 1


def test_obsolete_terms_are_named_if_facts_use_them(tmp_path):
    old = "false", "true", "true"
    terms = "".join(
        f"[Term]\nid: X:{n}\nis_a: X:0\nis_obsolete: {x}\n\n" for n, x in enumerate(old, 1)
    )
    notes = "head\trelation\ttail\ns1\thas\tX:1\ns2\thas\tX:2\n"
    found = read(tmp_path, {"x.obo": f"format-version: 1.2\n\n{terms}", "notes.tsv": notes})
    assert found.obsolete_in_use == ["X:2"]


def test_turtle_keeps_its_iris_and_no_blank_node(tmp_path):
    found = read(tmp_path, {"go.ttl": TURTLE})
    assert {fact.replace(OBO, "") for fact in spelled(found)} == {
        *(f"GO_1 {SUBCLASS} GO_3", "GO_1 BFO_0000050 GO_2"),
        *(f"GO_3 {SUBCLASS} GO_4", "GO_3 RO_1 GO_2"),
    }
    assert names(found)[OBO + "GO_1"] == ["inner membrane", "inner envelope"]


@pytest.mark.parametrize("text", [FLAT, TURTLE, as_xml(TURTLE)], ids=["obo", "turtle", "xml"])
def test_terms_are_described_and_found_by_either_spelling(tmp_path, text):
    data = dataset(tmp_path, text)
    lookup = Lookup(data)
    (term,) = lookup.entities("GO:1")
    assert lookup.entities(OBO + "GO_1") == [term]
    assert data.descriptions[term] == "The inner layer."
    for relation, tail in ("is_a", "membrane"), ("part_of", "organelle"):
        fact = [term, *lookup.relations(relation), *lookup.entities(tail)]
        assert fact in data.graph.train.tolist()


def test_files_of_several_formats_share_their_terms(tmp_path):
    files = {"go.obo": FLAT, "more.ttl": PREFIXES + "o:GO_4 o:RO_1 o:GO_1, o:GO_9 ."}
    found = read(tmp_path, files | {"test.tsv": f"{OBO}GO_2\tis_a\tGO:4\n"})
    assert sorted(spelled(found)) == [*FACTS, "GO:4 adjacent_to GO:1"]
    assert spelled(found, "test") == ["GO:2 is_a GO:4"]


def hierarchy(syntax, parents, genera, obsolete=""):
    """Each link is two letters: a class and its superclass."""
    if syntax == "obo":
        clauses = [(a, f"is_a: X:{b}") for a, b in parents.split()]
        clauses += [(a, f"intersection_of: X:{b}") for a, b in genera.split()]
        clauses += [(a, "is_obsolete: true") for a in obsolete]
        return "".join(f"[Term]\nid: X:{term}\n{clause}\n" for term, clause in clauses)
    lines = [f"o:X_{a} rdfs:subClassOf o:X_{b} ." for a, b in parents.split()]
    lines += [
        f"o:X_{a} owl:equivalentClass [ owl:intersectionOf ( o:X_{b} ) ] ."
        for a, b in genera.split()
    ]
    turtle = PREFIXES + "\n".join(lines + [f"o:X_{a} owl:deprecated true ." for a in obsolete])
    return as_xml(turtle) if syntax == "owl" else turtle


@pytest.mark.parametrize("syntax", ["obo", "owl", "ttl"])
@pytest.mark.parametrize(
    ("parents", "genera", "obsolete", "kept"),
    [
        ("12 23", "13", "", "12 23"),
        ("12", "12", "", "12"),
        ("12", "13 23", "", "12 23"),  # an ancestor through another definition
        ("12 23 13", "14", "", "12 13 14 23"),  # a stated parent always stays
        ("23 32", "12 13", "", "13 23 32"),  # two genera imply each other
        ("12 21", "13 23", "", "12 21 23"),  # a cycle keeps one way up
        ("12 23", "13", "2", "13"),  # the other way up is through an obsolete term
    ],
)
def test_a_genus_that_is_an_ancestor_already_is_no_parent(
    tmp_path, syntax, parents, genera, obsolete, kept
):
    found = read(tmp_path, {f"x.{syntax}": hierarchy(syntax, parents, genera, obsolete)})
    facts = [fact.split() for fact in spelled(found)]
    assert sorted(head[-1] + tail[-1] for head, _, tail in facts) == kept.split()
    assert {relation for _, relation, _ in facts} == {SUBCLASS if syntax == "ttl" else "is_a"}


def test_a_genus_may_be_an_ancestor_through_another_file(tmp_path):
    files = {"x.obo": hierarchy("obo", "12", "13"), "y.ttl": hierarchy("ttl", "23", "")}
    found = read(tmp_path, files)
    assert sorted(spelled(found)) == ["X:1 is_a X:2", "X:2 is_a X:3"]
    assert found.dropped[IMPLIED_GENUS] == 1


def test_an_ontology_names_the_terms_of_a_table(tmp_path):
    found = read(tmp_path, {"g.tsv": "GO:1\tnear\tGO:2\n", "names.owl": as_xml(TURTLE)})
    assert names(found)["GO:2"] == ["organelle"]


@pytest.mark.parametrize(
    "expression",
    [
        "[ owl:onProperty :r ; owl:allValuesFrom :c ]",
        "[ owl:onProperty :r ; owl:qualifiedCardinality 0 ; owl:onClass :c ]",
        "[ owl:onProperty [ owl:inverseOf :r ] ; owl:someValuesFrom :c ]",
        "[ owl:onProperty :r ; owl:someValuesFrom [ owl:unionOf ( :c :d ) ] ]",
        "[ owl:complementOf [ owl:onProperty :r ; owl:someValuesFrom :c ] ]",
        "[ owl:unionOf ( :c :d ) ]",
        "_:loop . _:loop owl:intersectionOf _:loop",
    ],
)
def test_an_expression_that_implies_no_fact_gives_none(tmp_path, expression):
    found = read(tmp_path, {"g.ttl": f"{PREFIXES}:a :r :b ; rdfs:subClassOf {expression} ."})
    assert list(names(found)) == ["http://e.example/a", "http://e.example/b"]
    assert found.dropped[COMPLEX] == 1


def test_lists_and_blank_nodes_that_are_data_stay(tmp_path):
    found = read(tmp_path, {"g.ttl": PREFIXES + ":a a owl:Class ; :r ( :b ) ; a [ :r :c ] ."})
    assert len(spelled(found)) == 5


def test_properties_that_share_a_name_stay_apart(tmp_path):
    text = ":a :r :b ; <http://f.example/r> :b ; :s :b . <http://f.example/r> a owl:ObjectProperty."
    text += ' :r a owl:ObjectProperty . :s a owl:ObjectProperty ; rdfs:label "part of" .'
    found = read(tmp_path, {"g.owl": as_xml(PREFIXES + text)})
    assert set(found.graph.relations) == {"http://e.example/r", "http://f.example/r", "part_of"}


def test_sloppy_obo(tmp_path):
    text = """[term]
        name: Yahoo! {1} ! a comment
        id:A:1
        def: "the "best" one"
        exact_synonym: "old style" []
        synonym: "no scope"
        creation_date: 3 May 2001
        my_tag: 3
        is_a: A:2!two
        relationship: has_part A:3 {cardinality="0"}
        """
    found = read(tmp_path, {"a.obo": text.replace("\n", "\r\n")})
    assert spelled(found) == ["A:1 is_a A:2"]
    assert names(found)["A:1"] == ["Yahoo! {1}", "old style"]


XML = """<?xml version="1.0" encoding="ISO-8859-1"?>{}
<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#" xmlns:e="x:">
<rdf:Description rdf:about="&b;a"><e:r rdf:resource="&b;b"/></rdf:Description></rdf:RDF>"""
NESTED = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(4))


def test_entities_may_abbreviate_namespaces(tmp_path):
    text = XML.format("<!DOCTYPE r [<!ENTITY a 'x:'><!ENTITY b '&a;y/'>]>")
    assert spelled(read(tmp_path, {"g": text})) == ["x:y/a x:r x:y/b"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (XML.format(f'<!DOCTYPE r [<!ENTITY e0 "ab">{NESTED}]>'), "line 1: .* over 1,000"),
        (XML.format('<!DOCTYPE r [<!ENTITY b "&a;"><!ENTITY a "x:">]>'), "may expand"),
        (XML.format('<!DOCTYPE r [<!ENTITY b SYSTEM "other.txt">]>'), "is external"),
        (XML.format('<!DOCTYPE r SYSTEM "other.dtd">'), "not fetched"),
        (XML.format(""), "line 3: .*undefined entity"),
        (XML.format("").replace("&b;", "x:").removesuffix("</rdf:RDF>"), "not valid XML"),
        (XML.format("").replace("&b;", "x:").replace("e:r", "f:r"), "not valid RDF/XML"),
        ('<Ontology xmlns="http://www.w3.org/2002/07/owl#"/>', "is OWL/XML"),
        ("Prefix(:=<x:>)\nOntology(<x:o>)\n", "functional or Manchester"),
        ("[Term]\nid: A:1\nrelationship: A:2\n", "line 3: relationship takes a relation and"),
        ("[Term]\nid: A:1\n\nid: A:2\n", "line 1: this stanza has 2 ids"),
        ('[Term]\nid: A:1\ndef: "open\n', "line 3: the quoted text is not closed"),
        ("[Term]\nid: A:1\nis_a A:2\n", "line 3: .* is not OBO"),
    ],
)
def test_an_unreadable_ontology_is_an_error_with_its_cause(tmp_path, text, message):
    with pytest.raises(JoinerError, match=message):
        read(tmp_path, {"g": text})


def statements(text):
    (batch,) = read_obo("a.obo", [TextBlock(1, "[Term]\nid: A:1\n" + text)], Ontologies())
    return batch


@given(
    st.text('ab "\\!{}[]=:é', min_size=1).map(str.strip).filter(bool),
    st.sampled_from(["", ' ! a "b" {c="d"}', ' {source="x!y"}', ' {a="b"} ! c']),
)
def test_escaped_text_is_read_as_it_was(text, trailer):
    escaped = "".join("\\" * (letter in '"\\!{') + letter for letter in text)
    lines = f"name: {escaped}", f'synonym: "{escaped}" EXACT [A:b "c"]', "is_a: A:2"
    batch = statements("".join(f"{line}{trailer}\n" for line in lines))
    assert [name for _, _, name in batch.names] == [text, text]
    assert batch.triples == ["A:1", "is_a", "A:2"]


@given(
    st.sampled_from(["name", "def", "synonym", "is_a", "intersection_of", "property_value"]),
    st.text('a "\\!{[:'),
)
def test_any_clause_gives_whole_triples_or_names_its_line(tag, value):
    try:
        batch = statements(f"{tag}: {value}\n")
    except JoinerError as error:
        assert "line 3" in str(error)
    else:
        assert len(batch.triples) in (0, 3)
        assert all(batch.triples)
