import bz2
import io
import pickle
from collections import Counter
from pathlib import Path
from xml.sax.saxutils import escape

import pytest
from hypothesis import given
from hypothesis import strategies as st

from joiner.base.errors import JoinerError
from joiner.formats.text.documents import TextReader
from joiner.formats.text.leads import Leads
from joiner.formats.text.mediawiki import xml as export
from joiner.formats.text.mediawiki.articles import read_dump
from joiner.formats.text.mediawiki.xml import is_dump
from joiner.formats.text.titles import Redirects
from joiner.store.dataset import Dataset


def page(title, *texts, extra="<ns>0</ns>"):
    revisions = "".join(f"<revision><text>{escape(text)}</text></revision>" for text in texts)
    return f"<page><title>{escape(title)}</title>{extra}{revisions}</page>\n"


def redirect(title, target):
    return page(title, "", extra=f'<ns>0</ns><redirect title="{target}"/>')


def dump(*pages, language="en", siteinfo=""):
    root = f'<mediawiki xmlns="http://www.mediawiki.org/xml/export-0.10/" xml:lang="{language}">'
    return f"{root}<siteinfo>{siteinfo}</siteinfo>\n{''.join(pages)}</mediawiki>".encode()


def read(data, pages=None, size=1000):
    redirects, dropped = Redirects(pages), Counter()
    batches = list(
        read_dump(io.BytesIO(data), Path("wiki.xml"), size, redirects, dropped, Leads(), {})
    )
    text = "".join(pickle.loads(pickle.dumps(batch)).text() for batch in batches)
    return text, redirects.resolved(), dropped


def test_only_articles_are_read_and_the_rest_are_counted():
    text, _, dropped = read(
        dump(
            page("A", "old", "new {{disambiguation needed}} <!-- {{dab}} -->"),
            page("Talk:A", "talk", extra="<ns>1</ns>"),
            page("B", "may be {{ Template:Disambig |geo}}"),
            page("C", ""),
            redirect("D", "A"),
            page("E", "{}").replace("<text>", "<model>json</model><text>"),
            page("F", "kept", "").replace("<text></text>", '<text deleted="deleted"/>'),
        )
    )
    assert text == "new\nkept\n"
    assert dropped == {
        "pages in other namespaces": 1,
        "disambiguation pages": 1,
        "pages with no text": 1,
        "redirect pages": 1,
        "pages that are not wikitext": 1,
    }


def test_an_old_schema_in_another_language():
    text, pages, _ = read(
        dump(
            page("Diskussion:Köln", "Gerede", extra=""),
            page("Köln: Ein Film", "Film", extra=""),
            page("Cöln", "#Weiterleitung: [[köln#Name]]", extra=""),
            page("Kölle", "#anders [[K%C3%B6ln]]", extra="<redirect/>"),
            page("Keulen", "#SUUNA_ÜMBER[[Köln]]", extra=""),
            page("Liste", "#Erst [[#x|eins]]", extra=""),
            page("Bank", "Viele {{Begriffsklärung}}", extra=""),
            language="de",
            siteinfo='<namespaces><namespace key="1">Diskussion</namespace></namespaces>',
        ),
        {"Köln": 7},
    )
    assert text == "Film\nErst eins\n"
    assert pages == dict.fromkeys(["Köln", "Cöln", "Kölle", "Keulen"], 7)


@given(st.permutations(["AB", "BC", "CD", "XY", "YX", "ED", "FE", "GZ", "HI"]))
def test_redirects_are_followed_in_any_order(pairs):
    pages = read(dump(*(redirect(*pair) for pair in pairs)), {"D": 0, "E": 1, "H": 2})[1]
    assert pages == {"A": 0, "B": 0, "C": 0, "D": 0, "E": 1, "F": 1, "H": 2}


def test_a_case_sensitive_wiki_does_not_confuse_two_pages():
    data = dump(
        *(page(title, "text") for title in ("polish", "Polish", "cat", "tom")),
        *(redirect(*pair) for pair in [("Cat", "cat"), ("Tom", "cat"), ("puss", "cat")]),
        redirect("shine", "polish"),
        siteinfo="<case>case-sensitive</case>",
    )
    assert read(data, {"Polish": 0, "Cat": 1})[1] == {"Cat": 1, "Puss": 1}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_dump_saved_by_an_editor(encoding):
    written = '<?xml version="1.0"?>\n<!-- mine -->\n' + dump(page("A", "é\n\nb")).decode()
    data = written.replace("\n", "\r\n").encode(encoding)
    assert is_dump(data)
    assert read(data)[0] == "é\nb\n"


def test_text_about_dumps_is_not_one():
    assert not is_dump(b"The root is <mediawiki>.")
    assert not is_dump(b"<mediawikis>")


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b'<!DOCTYPE x [<!ENTITY a "b">]>' + dump(page("A", "a")), "line 1: a DTD"),
        (dump(page("A", "a\nb"))[:-35], "line 3: the dump is cut short, in the page 'A'"),
        (dump(page("A", "?")).replace(b"?", b"\xff"), "line 2: bad XML in column 49"),
        (dump(page("A", "?")).replace(b"?", b"a<b>c</b>"), "line 2: the tag <b> is not escaped"),
        (dump("<a>" * 40), "line 2: XML elements are nested over 32"),
        (dump(page("A", "a")) * 2, "line 3: there is more after </mediawiki>"),
        (b'<?xml version="1.0" encoding="x"?>' + dump(), "line 1: .*unknown encoding"),
    ],
)
def test_a_bad_dump_is_an_error_with_a_place(data, message):
    assert is_dump(data)
    with pytest.raises(JoinerError, match=f"wiki.xml, {message}"):
        read(data)


def test_the_size_limit_is_for_each_revision(monkeypatch):
    monkeypatch.setattr(export, "LARGEST_PAGE", 1000)
    assert read(dump(page("A", *["a" * 800] * 5, "b")))[0] == "b\n"
    with pytest.raises(JoinerError, match="over 1,000 bytes long, in the page 'A'"):
        read(dump(page("A", "a" * 1001)))


@given(st.lists(st.text("aé語&>", min_size=1), max_size=9), st.integers(1, 30))
def test_batches_keep_every_article_in_order(texts, size):
    data = dump(*(page("A", text) for text in texts))
    assert read(data, size=size)[0].split() == texts


WHOLE = dump(page("A", "a [[b]] {{c}}"), redirect("B", "A"))


@given(st.integers(0, len(WHOLE) - 1), st.binary(max_size=3))
def test_damage_is_an_error_or_leaves_whole_lines(place, junk):
    with pytest.raises(JoinerError, match="cut short"):
        read(WHOLE[:place])
    try:
        text = read(WHOLE[:place] + junk + WHOLE[place + 1 :], {"A": 0})[0]
    except JoinerError as error:
        assert str(error).startswith("wiki.xml, line ")
    else:
        assert text == "" or text.endswith("\n")


def test_links_reach_entities_through_trails_and_redirects(joiner, tmp_path):
    data = dump(page("A", "Red [[omnibus]]es {{x}} in [[oslo|town]]."), redirect("Omnibus", "Bus"))
    (tmp_path / "wiki.xml.bz2").write_bytes(bz2.compress(data))
    (tmp_path / "triples.tsv").write_text("q1\tin\tq2\n")
    (tmp_path / "titles.tsv").write_text("q1\tBus\nq2\tOslo\n")
    inputs = "--text", "wiki.xml.bz2", "--triples", "triples.tsv", "--titles", "titles.tsv"
    summary = joiner.json("preprocess", *inputs, "--min-count", 1)
    dataset = Dataset.open(tmp_path / "data")
    words, entities = dataset.vocabulary.words, dataset.graph.entities
    found = [(words[dataset.tokens[start]], entities[e]) for start, _, e in dataset.hyperlinks]
    assert found == [("omnibuses", "q1"), ("town", "q2")]
    assert summary["tokens"] == 4


@pytest.mark.parametrize(
    ("language", "template", "is_article"),
    [
        ("fr", "Communes françaises homonymes", False),
        ("fr", "Homonymie de clubs sportifs", False),
        ("fr", "Voir homonymes|A", True),
        ("nb", "Peker", False),
        ("yue", "搞清楚", False),
        ("en", "Peker", True),
    ],
)
def test_listed_disambiguation_templates(language, template, is_article):
    text = read(dump(page("A", f"{{{{{template}}}}} a"), language=language))[0]
    assert text.strip() == ("a" if is_article else "")


def test_a_dump_says_which_templates_disambiguate_in_its_later_parts_too(tmp_path):
    marking = {
        "Own": "<includeonly>{{#if:{{NAMESPACE}}||__DISAMBIG__}}</includeonly>",
        "Caller": "{{own|{{{1|}}}}}",
    }
    others = {
        "Documented": "x<noinclude>{{Own}}</noinclude>",
        "Optional": "{{#ifeq:{{{type|}}}|list|__DISAMBIG__}}",
        "Infobox": "{{{dab|}}} {{{disambig}}} {{#ifeq:dab|a|b}}",
        "Passing": "{{yesno|{{{list}}}|yes={{Own}}}}",
        "Quoting": "<nowiki>__DISAMBIG__</nowiki>",
        "Only": "<onlyinclude>x</onlyinclude>{{Own}}",
    }
    first = dump(
        page("Mal:Early", "", extra='<ns>10</ns><redirect title="Mal:Own"/>'),
        *(page(f"Mal:{n}", text, extra="<ns>10</ns>") for n, text in (marking | others).items()),
        page("Mal:Late", "", extra='<ns>10</ns><redirect title="Mal:Own"/>'),
        page("MediaWiki:Disambiguationspage", "[[Mal:Only]]\n* [[Mal:Listed]]", extra="<ns>8</ns>"),
        language="nb",
    )
    used = [*marking, "Early", "Late", "Listed", *others]
    second = dump(*(page(name, f"{name}{{{{{name}}}}}") for name in used), language="nb")
    reader, text = TextReader(1000), ""
    for name, data in ("1.xml", first), ("2.xml", second):
        (tmp_path / name).write_bytes(data)
        text += "".join(batch.text() for batch in reader.read(tmp_path / name))
    assert text.split() == list(others)
    assert reader.dropped["disambiguation pages"] == 5
