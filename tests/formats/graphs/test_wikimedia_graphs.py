"""The habits of Wikidata's, DBpedia's and YAGO's real files."""

import gzip
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from graphs import names, pages, read, spelled, write

from joiner.base.errors import JoinerError
from joiner.formats.graphs.rdf import rules
from joiner.preprocess.graph import selection
from joiner.store.dataset import Dataset
from joiner.store.lookup import Lookup
from joiner.store.run import Run

PREFIXES = """@prefix wd: <http://www.wikidata.org/entity/> . @prefix : <x:> .
@prefix wdt: <http://www.wikidata.org/prop/direct/> . @prefix schema: <http://schema.org/> .
"""
FACT = PREFIXES + "wd:Q1 wdt:P17 wd:Q2 .\n"


@pytest.mark.parametrize("address", ["https://a.org/b#c#d", "http://a.org/b c", "http://a.org/%z"])
def test_a_bad_address_costs_only_its_statement(tmp_path, address):
    found = read(tmp_path, {"g.ttl": f"{FACT}:ref :url <{address}> .\nwd:Q3 wdt:P17 wd:Q2 ."})
    assert spelled(found) == ["Q1 P17 Q2", "Q3 P17 Q2"]
    assert found.dropped == {rules.BAD_IRI: 1}


@pytest.mark.parametrize("gap", ["\n", " "])
def test_an_unclosed_iri_swallows_nothing_unsaid(tmp_path, gap):
    with pytest.raises(JoinerError, match="is not closed"):
        read(tmp_path, {"g.ttl": f"{FACT}:a :r <http://a.org .{gap}:b :r <http://b.org> ."})


@pytest.mark.parametrize(
    "statement",
    [
        "<< wd:Q1 wdt:P17 wd:Q2 >> :source :diary",
        "wd:Q1 wdt:P17 wd:Q2 {| :source :diary |}",
        ":ann :doubts << :a :r :b >>",
        "wd:Q9 wdt:P31 wd:Q22808320 . wd:Q8 wdt:P31 wd:Q15407973 . wd:Q7 wdt:P31 wd:Q15647814",
        "<https://wikisource.org/wiki/Poem> a schema:Article ; schema:about wd:Q1",
        ":Ulm <http://de.dbpedia.org/property/wikiPageUsesTemplate> :Infobox",
        ":Ulm schema:mainEntityOfPage <https://de.wikipedia.org/wiki/Ulm>",
    ],
)
def test_housekeeping_and_quoted_statements_are_no_facts(tmp_path, statement):
    assert spelled(read(tmp_path, {"g.ttl": f"{FACT}{statement} ."})) == ["Q1 P17 Q2"]


@pytest.mark.parametrize(
    ("tag", "wiki", "languages"),
    [
        ("nb", "no", "nb no nb-NO"),
        ("yue", "zh-yue", "yue zh-yue"),
        ("lzh", "zh-classical", "lzh zh-classical"),
        ("be-tarask", "be-tarask", "be-tarask be-x-old"),
        ("en", "simple", "simple"),
        ("pt-br", "pt", "pt-BR"),
    ],
)
def test_a_language_gives_both_names_and_pages(tmp_path, tag, wiki, languages):
    text = f"""{FACT}wd:Q1 schema:name "Oslo"@{tag}, "Other"@zh .
        <https://{wiki}.wikipedia.org/wiki/Oslo_(by)> schema:about wd:Q1 ."""
    for language in languages.split():
        found = read(tmp_path, {"g.ttl": text}, language=language)
        assert (names(found)["Q1"], pages(found)) == (["Oslo"], {"Oslo (by)": "Q1"})


@pytest.mark.parametrize("name", ["g.ttl", "g.nt"])
@pytest.mark.parametrize("form", ['"{}"^^<http://www.w3.org/2001/XMLSchema#anyURI>', "<{}>"])
def test_yago_gives_pages(tmp_path, name, form):
    page = form.format("https://en.wikipedia.org/wiki/Troms%C3%B8")
    text = f"<x:a> <x:r> <x:b> .\n<x:a> <http://schema.org/mainEntityOfPage> {page} .\n"
    found = read(tmp_path, {name: text})
    assert (spelled(found), pages(found)) == (["x:a x:r x:b"], {"Tromsø": "x:a"})


PAPERS = FACT + "".join(f"wd:Q9{a} wdt:P2860 wd:Q9{b} .\n" for a in range(5) for b in range(a))
TITLED = "".join(f'wd:Q9{n} schema:name "Paper {n}"@en .\n' for n in range(5))
SITELINKS = "".join(f"<https://en.wikipedia.org/wiki/{n}> schema:about wd:Q{n} .\n" for n in "12")


@pytest.mark.parametrize(
    "files",
    [
        {"g.ttl": PAPERS + TITLED + SITELINKS},
        {"g.ttl": PAPERS + TITLED, "titles": "id\ttitle\nwd:Q1\tOslo\nQ2\tNorge\nQ3\tNone\n"},
        {"g.ttl": PAPERS, "names": "id\tname\nQ1\tOslo\nQ2\tNorge\n"},
        {"g.ttl": PAPERS + 'wd:Q1 schema:name "Oslo"@en . wd:Q2 schema:name "Norge"@mul .'},
    ],
)
def test_a_limit_prefers_what_text_can_reach(tmp_path, monkeypatch, files):
    monkeypatch.setattr(selection, "PART_TRIPLES", 3)
    found = read(tmp_path, files, max_entities=4)
    assert spelled(found) == ["Q1 P17 Q2", "Q91 P2860 Q90"]
    assert (found.pages or names(found)["Q1"] == ["Oslo"]) and "Q3" not in names(found)


def test_an_address_finds_the_entity_of_that_page(joiner, tmp_path):
    files = {
        "g.tsv": "head\trelation\ttail\nq1\tr\tq2\nq2\tr\tq3\n",
        "names.tsv": "id\tname\nq1\tMercury\nq2\tMercury\nq3\tWho\n",
        "titles.tsv": "id\ttitle\nq1\tMercury (planet)\nq2\tMercury (élément)\nq3\tWho?\n",
    }
    write(tmp_path, files)
    joiner.json("preprocess", "--triples=g.tsv", "--names=names.tsv", "--titles=titles.tsv")
    joiner.json("train", "transe", "--graph-epochs", 1, "--threads", 1, "--out", "run")
    expected = {
        "Mercury_(planet)": [0],
        "mercury_(%C3%A9l%C3%A9ment)#History": [1],
        "Mercury_(planet)?oldid=1": [0],
        "Who%3F": [2],
        "Mercury_(god)": [],
        "Mercury": [],
    }
    for folder in Dataset.open(tmp_path / "data"), Run.open(tmp_path / "run"):
        find = Lookup(folder).entities
        assert {t: find(f"https://en.wikipedia.org/wiki/{t}") for t in expected} == expected


@pytest.mark.skipif(not shutil.which("perl"), reason="the recipe needs Perl")
def test_the_recipe_makes_titles_for_the_truthy_dump(tmp_path):
    tutorial = (Path(__file__).parents[3] / "docs/recipes.md").read_text(encoding="utf-8")
    rows = r"""(5,1,'dewiki','L\'Haÿ, (Ort)'),(6,1,'dewikiquote','X'),(7,2,'dewiki','\"Heroes\"')"""
    dump = tmp_path / "wikidatawiki-latest-wb_items_per_site.sql.gz"
    dump.write_bytes(gzip.compress(f"INSERT INTO `wb_items_per_site` VALUES {rows};\n".encode()))
    recipe = re.search(r"gzip -dc wikidatawiki[^`]+", tutorial)[0]
    subprocess.run(["sh", "-c", recipe], cwd=tmp_path, check=True)
    found = read(tmp_path, {"g.ttl": FACT, "titles.tsv": (tmp_path / "titles.tsv").read_bytes()})
    assert pages(found) == {"L'Haÿ, (Ort)": "Q1", '"Heroes"': "Q2"}
