"""N-Quads, TriG, JSON-LD and GraphML."""

import pytest
from graphs import names, read, spelled
from pyoxigraph import RdfFormat, parse, serialize

from joiner.base.errors import JoinerError
from joiner.formats.graphs.rdf import limits
from joiner.formats.graphs.rdf.rules import MALFORMED

E = "http://e.example/"
LABEL = "<http://www.w3.org/2000/01/rdf-schema#label>"
QUADS = f"""<{E}a> <{E}r> <{E}b> <{E}g> .
<{E}b> <{E}r> <{E}c> .
<{E}c> <{E}r> <{E}a> _:g .
<{E}a> {LABEL} "Aare [[[ \\" {{"@en <{E}g> .
<{E}b> {LABEL} "Birs"@en <{E}g> .
<{E}b> {LABEL} "Birse"@fr <{E}g> .
"""


@pytest.mark.parametrize("named", [True, False])
@pytest.mark.parametrize("syntax", [RdfFormat.N_QUADS, RdfFormat.TRIG, RdfFormat.JSON_LD], ids=str)
def test_the_statements_of_every_named_graph_are_read(tmp_path, syntax, named):
    text = serialize(parse(QUADS, RdfFormat.N_QUADS), format=syntax).decode()
    name = f"g.{syntax.file_extension}.gz" if named else "g"
    found = read(tmp_path, {name: "\ufeff" + text.replace("\n", "\r\n")})
    assert sorted(fact.replace(E, "") for fact in spelled(found)) == ["a r b", "b r c", "c r a"]
    assert [names(found)[E + key] for key in "ab"] == [['Aare [[[ " {'], ["Birs"]]


def graphml(body, keys="", default="directed"):
    return f"""<?xml version="1.0"?><!-- a <comment> -->
    <graphml xmlns="http://graphml.graphdrawing.org/xmlns" xmlns:y="x:y">{keys}
    <graph edgedefault="{default}">{body}</graph></graphml>"""


def key(name, domain="edge", inner=""):
    return f'<key id="d-{domain}" for="{domain}" attr.name="{name}">{inner}</key>'


def edge(inner="", attributes=""):
    return f'<edge source="a" target="b" {attributes}>{inner}</edge>'


FEEDS = '<data key="d-edge"> feeds </data>'


@pytest.mark.parametrize(
    ("text", "facts"),
    [
        (graphml(edge(FEEDS), key("labelE")), ["a feeds b"]),
        (graphml(edge(FEEDS), key("Edge Label")), ["a feeds b"]),
        (graphml(edge(attributes='label="feeds"')), ["a feeds b"]),
        (graphml(edge(), key("type", inner="<default>feeds</default>")), ["a feeds b"]),
        (graphml(edge("<data><y:EdgeLabel>feeds<y:M/> </y:EdgeLabel></data>")), ["a feeds b"]),
        (graphml(edge('<data key="d-edge">3</data>'), key("weight")), ["a related_to b"]),
        (graphml(edge(), default="undirected"), ["a related_to b", "b related_to a"]),
        (graphml(edge(attributes='directed="true"'), default="undirected"), ["a related_to b"]),
        (graphml(f'<node id="n"><graph>{edge()}</graph></node>'), ["a related_to b"]),
    ],
)
def test_graphml_edges_are_triples(tmp_path, text, facts):
    assert spelled(read(tmp_path, {"g": text})) == facts


def test_a_negated_graphml_edge_is_a_false_fact(tmp_path):
    edges = edge('<data key="d-edge">True</data>', 'label="x"') + edge(attributes='label="z"')
    edges += '<edge source="b" target="a" label="x"/>'
    found = read(tmp_path, {"g": graphml(edges, key("negated"))})
    assert (spelled(found), spelled(found, "false")) == (["a z b", "b x a"], ["a x b"])


def test_graphml_nodes_give_names_and_descriptions(tmp_path):
    nodes = '<node id="a"><data key="d-node">R&amp;D</data><desc>A lab.</desc></node>'
    nodes += '<node id="b"><data><y:Shape><y:NodeLabel>Tank</y:NodeLabel></y:Shape></data></node>'
    found = read(tmp_path, {"g": graphml(edge() + nodes, key("name", "node"))})
    assert names(found) == {"a": ["R&D"], "b": ["Tank"]}
    assert len(found.descriptions) == 1


def test_xml_is_read_in_the_encoding_that_it_declares(tmp_path):
    text = graphml(edge() + '<node id="a" label="café"/>').replace("?>", ' encoding="latin1"?>')
    assert names(read(tmp_path, {"g": text.encode("latin1")}))["a"] == ["café"]


DEEP_QUOTATION = "<x:a> <x:r> " + "<<( <x:a> <x:r> " * 101 + "<x:b>" + " )>>" * 101 + " .\n"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"@context": "context.jsonld", "@id": "x:a"}', "nothing is fetched"),
        ('{"@id": "x:a",\n"x:r": }', "line 2: this is not valid JSON-LD"),
        ('{\n  "nodes": []\n}', "is JSON, but not JSON-LD"),
        ('{"@id": "x:a", "x:r":\n' * 101, "nested over 100 deep"),
        ('{"@id": "x:a"' + " " * 5000 + "}", "over 5,000 characters"),
        ("@prefix : <x:> .\n" + DEEP_QUOTATION, "over 100 deep"),
        (graphml('<node id="n"><graph>' * 50), "nested over 100 deep"),
        (graphml(f'<node id="n"><desc>{"a" * 100_001}</desc></node>'), "over 100,000 characters"),
        (graphml('<edge source="a"/>'), "line 3: this edge lacks its source or target"),
        (graphml(edge(FEEDS), key("negated")), "line 3: the negation 'feeds' is not"),
        (graphml(edge()).removesuffix("</graphml>"), "not valid XML"),
        ('<!DOCTYPE graphml SYSTEM "graphml.dtd"><graphml></graphml>', "not fetched"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_or_oversized_file_is_refused_with_its_cause(tmp_path, monkeypatch, text, message):
    monkeypatch.setattr(limits, "LARGEST_JSON", 5000)
    with pytest.raises(JoinerError, match=message):
        read(tmp_path, {"g": text})


def test_a_line_of_too_deep_a_quotation_is_malformed(tmp_path):
    assert read(tmp_path, {"g.nq": QUADS + DEEP_QUOTATION}).dropped[MALFORMED] == 1
