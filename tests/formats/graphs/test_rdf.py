import gzip
import random
import re

import pytest
from graphs import names, pages, read, spelled
from hypothesis import given
from hypothesis import strategies as st
from pyoxigraph import RdfFormat, parse

from joiner.base import files as blocks
from joiner.base.errors import JoinerError
from joiner.base.workers import Workers
from joiner.formats.graphs.rdf import rules
from joiner.formats.graphs.rdf.parsing import (
    _PLAIN_LINE,
    LineBlock,
    _kinds_of,
    _reason_to_skip,
    parse_block,
)
from joiner.formats.graphs.rdf.rules import rows_of, sort_statements
from joiner.formats.graphs.reader import Sources

PREFIXES = {
    "wd": "http://www.wikidata.org/entity/",
    "wdt": "http://www.wikidata.org/prop/direct/",
    "wdtn": "http://www.wikidata.org/prop/direct-normalized/",
    "p": "http://www.wikidata.org/prop/",
    "ns": "http://rdf.freebase.com/ns/",
    "key": "http://rdf.freebase.com/key/",
    "dbr": "http://dbpedia.org/resource/",
    "dbo": "http://dbpedia.org/ontology/",
    "rdf": "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
    "rdfs": "http://www.w3.org/2000/01/rdf-schema#",
    "owl": "http://www.w3.org/2002/07/owl#",
    "skos": "http://www.w3.org/2004/02/skos/core#",
    "schema": "http://schema.org/",
}


def ntriples(text, separator=" "):
    """Spell out prefixed names, and end each line."""
    text = re.sub(
        rf"\b({'|'.join(PREFIXES)}):(\S+)", lambda name: f"<{PREFIXES[name[1]]}{name[2]}>", text
    )
    rows = (line.split(None, 2) for line in text.strip().split("\n"))
    return "".join(separator.join([*row, ".\n"]) for row in rows)


WIKIDATA = ntriples("""
    <http://wikiba.se/ontology#Dump> <http://creativecommons.org/ns#license> <http://cc.example/0>
    <https://www.wikidata.org/wiki/Special:EntityData/Q42> rdf:type schema:Dataset
    <https://www.wikidata.org/wiki/Special:EntityData/Q42> schema:about wd:Q42
    wd:Q42 rdf:type <http://wikiba.se/ontology#Item>
    wd:Q42 skos:altLabel "DNA"@en
    wd:Q42 rdfs:label "Douglas Adams"@mul
    wd:Q42 skos:prefLabel "Douglas Adams"@mul
    wd:Q42 schema:name "Douglas Adams"@mul
    wd:Q42 schema:description "writer"@en
    wd:Q42 wdt:P31 wd:Q5
    wd:Q42 wdt:P214 "113230702"
    wd:Q42 wdtn:P214 <http://viaf.org/viaf/113230702>
    wd:Q42 wdt:P856 <https://douglasadams.example/>
    wd:Q42 wdt:P22 <http://www.wikidata.org/.well-known/genid/0a1b>
    wd:Q42 wdt:P25 _:genid1
    wd:Q42 rdf:type p:novalue/P40
    wd:Q42 p:P31 wd:statement/Q42-1
    wd:Q42 wdt:P910 wd:Q7
    wd:Q42 wdt:P1889 wd:Q8
    wd:Q8 wdt:P31 wd:Q4167410
    wd:Q9 owl:sameAs wd:Q42
    wd:P31 wdt:P31 wd:Q5
    wd:Q5 rdfs:label "Mensch"@de
    wd:Q5 rdfs:label "human being"@en-gb
    wd:Q5 rdfs:label "human"@en
    <https://en.wikipedia.org/wiki/Douglas_Adams> rdf:type schema:Article
    <https://en.wikipedia.org/wiki/Douglas_Adams> schema:about wd:Q42
    <https://en.wikipedia.org/wiki/Douglas_Adams> schema:isPartOf <https://en.wikipedia.org/>
    <https://de.wikipedia.org/wiki/Mensch_%28Art%29> schema:about wd:Q5
""")
FREEBASE = r"""
    ns:m.01 ns:location.location.containedby ns:m.02
    ns:m.01 ns:type.object.name "Caf\u00e9 \"X\""@en
    ns:m.01 ns:common.topic.alias "The X"@en
    ns:m.01 key:wikipedia.en_title "Caf$00E9_$0028X$0029"
    ns:m.01 key:wikipedia.en_id "12"
    ns:m.01 ns:type.object.type ns:location.location
    ns:m.01 rdf:type ns:location.location
    ns:m.01 ns:common.topic.notable_types ns:m.03
    ns:m.01 ns:common.topic.description "a bad \x escape"@en
    ns:m.01 ns:location.location.area 4.5
    ns:m.02 ns:type.object.name "a bad \x escape"@en
    ns:m.02 ns:location.statistical_region.population ns:g.11b
    ns:m.02 ns:internet.website.url <http://x.example/>
    ns:location.location ns:type.type.instance ns:m.01
"""


@pytest.mark.parametrize("limit", [None, 3])
def test_wikidata_gives_statements_between_items(tmp_path, limit):
    found = read(tmp_path, {"latest-truthy.nt.gz": WIKIDATA}, max_entities=limit)
    assert spelled(found) == ["Q42 P31 Q5"]
    assert names(found) == {"Q42": ["Douglas Adams", "DNA"], "Q5": ["human", "human being"]}
    assert pages(found) == {"Douglas Adams": "Q42"}
    assert found.dropped[rules.NOT_ENTITY] == 3


def test_the_language_chooses_labels_and_pages(tmp_path):
    found = read(tmp_path, {"dump": WIKIDATA}, language="DE")
    assert names(found) == {"Q42": ["Douglas Adams"], "Q5": ["Mensch"]}
    assert pages(found) == {"Mensch (Art)": "Q5"}


def test_freebase_as_published(tmp_path):
    found = read(tmp_path, {"freebase-rdf-latest.gz": ntriples(FREEBASE, "\t")})
    assert spelled(found) == [
        "/m/01 /location/location/containedby /m/02",
        "/m/02 /location/statistical_region/population /g/11b",
    ]
    assert names(found)["/m/01"] == ['Café "X"', "The X", "Café (X)"]
    assert pages(found) == {"Café (X)": "/m/01"}
    counts = {rules.LITERAL: 2, rules.SCHEMA: 4, rules.MALFORMED: 2, rules.NOT_ENTITY: 1}
    assert found.dropped == counts


def test_dbpedia_resources_are_pages(tmp_path):
    text = ntriples("""
        dbr:Who%3F_(film) dbo:country dbr:Côte_d'Ivoire
        dbr:Ivory_Coast dbo:wikiPageRedirects dbr:Côte_d'Ivoire
        dbr:"Bad" dbo:country dbr:France
    """)
    labels = ntriples('dbr:Who%3F_(film) rdfs:label "Who?"@en')
    found = read(tmp_path, {"objects.ttl": "# started\n" + text, "names.ttl": labels})
    assert names(found) == {"dbr:Who%3F_(film)": ["Who?"], "dbr:Côte_d'Ivoire": ["Côte d'Ivoire"]}
    assert list(pages(found)) == ["Who? (film)", "Côte d'Ivoire"]


def test_tables_may_spell_rdf_ids_in_any_usual_way(tmp_path):
    files = {
        "more.tsv": "wd:Q5\tP279\t<http://www.wikidata.org/entity/Q1>\n",
        "dump": WIKIDATA,
        "test.csv": "Q42,http://www.wikidata.org/prop/direct/P31,Q1\n",
        "names.csv": "item,itemLabel\nhttp://www.wikidata.org/entity/Q5,person\n",
        "titles.csv": "wd:Q1,Douglas Adams\n",
    }
    found = read(tmp_path, files)
    assert spelled(found) + spelled(found, "test") == ["Q5 P279 Q1", "Q42 P31 Q5", "Q42 P31 Q1"]
    assert names(found)["Q5"][:2] == ["person", "human"]
    assert pages(found) == {"Douglas Adams": "Q1"}


def test_turtle_keeps_classes_and_each_files_blank_nodes_apart(tmp_path):
    turtle = "\ufeff@prefix : <x:> .\r\n:a a :Dog ;\r\n :r [ :r _:b ], <c> ; :age 3 .\r\n"
    found = read(tmp_path, {"one": turtle, "two": "_:b<x:r><x:a>.\n"})
    assert set(spelled(found)) == {
        *(f"x:a {rules.TYPE} x:Dog", "x:a x:r _:1.[1]", "_:1.[1] x:r _:1.b"),
        *("x:a x:r c", "_:2.b x:r x:a"),
    }


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("g", "@prefix : <x:> .\n:a :r :b .\n:a y:r :c .\n", "line 3: this is not valid Turtle"),
        ("g", b'@prefix : <x:> .\n:a :r "\xe9" .\n', "(?s)line 2: .*--encoding"),
        ("g", b'<x:a> <x:r> <x:b> .\n<x:a> <x:r> "\xe9" .\n', "(?s)line 2: .*--encoding"),
        ("g.nt", "a r b\n", "1 of its lines are not N-Triples"),
        ("g", '<x:a> <x:r> "1" .\n', "(?s)no triples.*literal"),
        ("g", '<?xml version="1.0"?>\n<graphml/>\n', "is XML"),
    ],
)
def test_unreadable_rdf_is_an_error_with_its_cause(tmp_path, name, text, message):
    with pytest.raises(JoinerError, match=message):
        read(tmp_path, {name: text})


def test_workers_and_block_size_do_not_change_the_graph(tmp_path, monkeypatch):
    whole = read(tmp_path, {"dump": WIKIDATA})
    monkeypatch.setattr(blocks, "BLOCK_SIZE", 200)
    with Workers(2) as workers:
        cut = read(tmp_path, {"dump": WIKIDATA}, workers=workers)
    assert (spelled(cut), names(cut), cut.pages) == (spelled(whole), names(whole), whole.pages)


literals = st.builds(
    '"{}"{}'.format,
    st.lists(st.sampled_from(['\\"', *"@ .#<>a\u2028", "de", "en"])).map("".join),
    st.sampled_from(["", "@en", "@EN-gb", "@de", "^^<x:t>"]),
)
lines = st.builds(
    lambda parts, gap, end: gap.join(parts) + end,
    st.tuples(
        st.sampled_from(["<x:a>", "<http://x.org/a>", "_:b"]),
        st.sampled_from(["<x:r>", f"<{PREFIXES['rdfs']}label>", f"<{PREFIXES['rdfs']}range>"]),
        st.sampled_from(["<x:c>", "<http://x.org/c>", "_:d"]) | literals,
    ),
    st.sampled_from(["", " ", "\t"]),
    st.sampled_from([".", " .", ' . # "@de']),
)


@given(st.lists(lines, max_size=12))
def test_filtering_lines_first_changes_nothing(lines):
    text = "\n".join(lines)
    expected = sort_statements(rows_of(parse(text, RdfFormat.N_TRIPLES)), "en", str)
    batch = parse_block(LineBlock(text.encode(), "en", ""))
    batch.triples = batch.flat_triples()
    assert batch == expected


def test_lines_that_bypass_the_parser_are_read_as_it_reads_them():
    line = '<http://a{}/b{}#c{}> <https://x.org/r> "d{}"@en{} .\n'
    draw, plain = random.Random(0), 0
    signs = [*map(chr, range(0x100)), "\u1fff", "\u2028", "\uffff", "-gb", "-hans", "-x", "%41"]
    for place in range(5):
        for sign in [*signs, *("".join(draw.choices(signs, k=2)) for _ in range(300))]:
            text = line.format(*(sign * (place == other) for other in range(5)))
            if (row := _PLAIN_LINE.findall(text)[0])[0]:
                assert [row] == list(rows_of(parse(text, RdfFormat.N_TRIPLES)))
                plain += 1
    assert plain > 500


@pytest.mark.parametrize(
    "odd",
    [
        *("", "<x:a> <x:r> <x:b> .\r\n", "<x:a> <x:r> <x:b> .\r<x:c> <x:r> <x:b> .\n"),
        *("\ufeff<x:a> <x:r> <x:b> .\n", f"<x:{'a' * 300}> <x:r> <x:b> .\n"),
    ],
)
@pytest.mark.parametrize("end", ["", "\n"])
def test_blocks_that_workers_read_are_those_that_they_would_be_sent(
    tmp_path, monkeypatch, odd, end
):
    monkeypatch.setattr(blocks, "BLOCK_SIZE", 100)
    rows = [f"<x:é{n}> <x:r> <x:b> .\n" for n in range(40)]
    data = "".join([*rows[:20], odd, *rows[20:], "<x:z> <x:r> <x:b> .", end]).encode()
    found = []
    for name, content in ("g.nt", data), ("g.nt.gz", gzip.compress(data)):
        (tmp_path / name).write_bytes(content)
        batches = Sources("en", blocks.Encodings(), Workers(1)).triples(tmp_path / name)
        found.append([(batch.flat_triples(), batch.dropped) for batch in batches])
    assert found[0] == found[1]
    assert found[0][-1][0][-3] == "x:z"


def test_lines_that_are_judged_together_would_be_judged_alike():
    draw = random.Random(0)
    predicates = ["<x:r>", "<x:r", *(f"<{PREFIXES['rdfs']}{n}>" for n in ("label", "range"))]
    gaps, texts = [" "] * 9 + ["", "\t", "  ", "\xa0", "\0"], ["a", "#", "é b", '"@de', '"']
    parts = [
        ["<x:a>"] * 6 + ["<x:a", "x:a>", "<x:é>", "<x:#a>", "<x:a>\u2003b>", " <x:a>", "_:b", ""],
        *(gaps, predicates, gaps, ['"', '"', '"', "<", "1", ""], texts, texts),
        ['"@de', '"@en', '"@', '"', ">", '"^^<x:#t>', ""],
        [" .", " .", "", ' . # "@de'],
    ]
    lines = ["", *("".join(map(draw.choice, parts)) for _ in range(20_000)), "<x:a>"]
    kinds = _kinds_of("\n".join([*lines, ""]).encode())[2].tolist()
    verdicts = {
        (k, _reason_to_skip(line, "en", set())) for k, line in zip(kinds, lines, strict=True)
    }
    assert len(verdicts) == len(set(kinds)) < 0.9 * len(lines)


@given(st.lists(st.text('<>"x:_ .\\#@', max_size=12), max_size=8))
def test_a_malformed_line_takes_no_neighbour_with_it(junk):
    text = "".join(f"{line}\n<y:{n}> <y:r> <y:b> .\n" for n, line in enumerate(junk))
    assert {f"y:{n}" for n in range(len(junk))} <= {
        *parse_block(LineBlock(text.encode(), "en", "")).flat_triples()
    }
