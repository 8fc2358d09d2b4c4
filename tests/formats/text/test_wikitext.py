import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from joiner.formats.text.hyperlinks import MARK, split_links
from joiner.formats.text.mediawiki.site import Site
from joiner.formats.text.mediawiki.wikitext import clean
from joiner.formats.text.titles import canonical_title

ENGLISH = Site.create("en", {"Portal": "100"}, False)


def lines(wikitext, site=ENGLISH):
    text = "".join(split_links(clean(wikitext, site))[0])
    return [" ".join(line.split()) for line in text.splitlines()]


def links(wikitext):
    runs, titles = split_links(clean(wikitext, ENGLISH))
    return list(zip(runs[1::2], map(canonical_title, titles), strict=True))


@pytest.mark.parametrize(
    ("wikitext", "expected"),
    [
        ("a {{x|{{y|[[z]]}}\n|b=c}} b", "a b"),
        ("a{{ndash}}b", "a b"),
        ('a<ref name="x/y" /> b<REF name=z>{{c</ref > d', "a b d"),
        ("a<!-- {{ <ref> -->b <!-- never closed", "ab never closed"),
        ("a<ref>b. C<ref name=x/> d<ref>no<ref name=y />no</ref>", "a b. C d"),
        ("to {{w|Norvik}} or {{w|Sundby harbour|Sundby}}", "to Norvik or Sundby"),
        ("a {{x|<math>}}</math>}} b", "a b"),
        ("a <ref>b", "a b"),
        ("a {{b {{c}} d", "a {{b d"),
        ("<nowiki>[[a]] ''b'' &amp; {{c}}</nowiki>", "[[a]] ''b'' & {{c}}"),
        ("a\n:{| x\n|\n{|\n| b\n|}\nc\n|}\nd", "a/d"),
        ("{{start}}\n|-\n| a\n! b\n|}\nc", "c"),
        ("a<table><tr><td>b</td></tr></table>c", "a/c"),
        ("a [[File:x.png|thumb|b [[c]]\n[http://d e]]] f", "a ] f"),
        ("a [[ category : B|c]] [[de:D]] [[zh-min-nan:E]] [[Foto:f.JPG|g]]", "a"),
        ("'''''a''''' ''Hamlet'''s", "a Hamlet's"),
        ("l'''amour'' est", "l'amour est"),
        ("[http://a.org/x?y=1 b c] [//d.org] https://e.org/f g", "b c g"),
        ('H<sub>2</sub>O<br/>10<sup>3</sup> <span style="x">a</span>', "H2O 10^3 a"),
        ("a <b and c> d", "a <b and c> d"),
        (
            "caf&eacute;&nbsp;&lt;ref&gt; &region; __NOTOC__ __init__",
            "café <ref> &region; __init__",
        ),
        ("-{zh-cn:软件;zh-tw:軟體}- -{H|zh-cn:a}- -{b}-", "软件 b"),
        ("a\nb\n\nc\n* d\n#: e\n----\nf", "a b/c/d/e/f"),
        ("== A ==\n=== B ===\n=== C ===\nd\n== Notes ==\n* {{reflist}}", "A/C/d"),
    ],
)
def test_markup_leaves_its_prose(wikitext, expected):
    assert lines(wikitext) == expected.split("/")


@pytest.mark.parametrize(
    ("wikitext", "expected"),
    [
        ("[[ new_York  City#History |the ''city'']]", [("the city", "New York City")]),
        ("[[Caf%C3%A9|a]] [[Caf&eacute;|b]]", [("a", "Café"), ("b", "Café")]),
        ("[[CSI: Miami]] [[:Oslo]]", [("CSI: Miami", "CSI: Miami"), ("Oslo", "Oslo")]),
        ("[[en:Oslo|a [b] c]]", [("a [b] c", "Oslo")]),
        ("[[Oslo|a\nb]]", [("a b", "Oslo")]),
    ],
)
def test_links_name_their_pages(wikitext, expected):
    assert links(wikitext) == expected


def test_links_to_other_places_are_plain_text():
    wikitext = "[[#x|a]] [[wikt:b]] [[:Category:X|c]] [[:de:X|d]] [[Portal:X|e]]"
    assert (lines(wikitext), links(wikitext)) == (["a b c d e"], [])


def test_names_come_from_the_site_and_its_language():
    wikitext = "a [[Sammlung:B]] [[Bild:C|mini]] [[Image:D]] [[en:E]]"
    assert lines(wikitext, Site.create("de", {"Sammlung": "14"}, False)) == ["a"]
    assert links("[[Bild: Die Story|a]]") == [("a", "Bild: Die Story")]


SIGNS = """
    {{ }} [[ ]] [ ] | {| |} <!-- --> <ref> </ref> <ref <ref/> <nowiki> </nowiki> <table> <b {{a}}
    [[File: [[a| [[a]] [http://a -{ }- '' ''' == __ &#0; &# %00 : * a # <ſource>
"""
PIECES = [*SIGNS.split(), "\n", " ", MARK, "\n{|", "\n=a="]


@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=60).map("".join))
def test_any_markup_gives_whole_lines_and_whole_links(wikitext):
    text = clean(wikitext, ENGLISH)
    assert text.count(MARK) % 3 == 0
    assert text == "" or text.endswith("\n")


WORDS = st.text("abcé語", min_size=1, max_size=5)
HIDDEN = st.recursive(
    st.sampled_from(["<!-- }} ]] -->", "<ref>{{ [[X]]</ref>", "<math>}}</math>", "{{x}}"]),
    lambda inner: st.builds(
        str.format,
        st.sampled_from(["{{{{x|{}|y={}}}}}", "[[File:x|{} [[X]] {}]]", "\n{{|\n|{}\n{}\n|}}\n"]),
        inner,
        inner,
    ),
)


@given(st.lists(st.tuples(WORDS, st.booleans(), HIDDEN), max_size=8))
def test_prose_and_links_survive_among_nested_markup(parts):
    wikitext = " ".join(f"[[{w}]] {rest}" if link else f"{w} {rest}" for w, link, rest in parts)
    assert " ".join(lines(wikitext)).split() == [word for word, _, _ in parts]
    assert [text for text, _ in links(wikitext)] == [word for word, link, _ in parts if link]


@pytest.mark.parametrize("piece", PIECES)
def test_unbalanced_markup_takes_linear_time(piece):
    start = time.process_time()
    clean(f"a{piece * 30_000} {(piece + 'a ') * 30_000}", ENGLISH)
    assert time.process_time() - start < 2  # quadratic would be a billion steps


def test_nesting_has_no_depth_limit():
    assert lines("a " + "{{x|[[File:y|" * 20_000 + "]]}}" * 20_000 + " b") == ["a b"]


@pytest.mark.parametrize(
    ("wikitext", "expected"),
    [
        ("covers {{formatnum:4200}} hectares", "covers 4200 hectares"),
        (
            "{{convert|12|km}}, {{Convert|12|km|mi|0|abbr=on}}, {{cvt|12|km|0}}",
            "12 km, 12 km, 12 km",
        ),
        ("{{convert|5|to|7|km|mi}} {{convert|6|ft|2|in|m}}", "5 to 7 km 6 ft 2 in"),
        ("({{lang|fi|Orvajärvi|italic=no}}) {{lang-ru|Орва}}", "(Orvajärvi) Орва"),
        ("{{transl|ar|DIN|qamar}} {{chem|H|2|O}} {{frac|1|1|2}}", "qamar H2O 1 1/2"),
        ("{{nowrap|1=a = {{small|[[B|b]]}}{{cn}}}} c", "a = b c"),
        ("a {{infobox|{{convert|1|m}}}} {{citation|b}} {{lang}} {{convert}} c", "a c"),
        ("a {{small|[[File:x.png|b [[c]]]] d}}", "a d"),
    ],
)
def test_inline_templates_keep_their_text(wikitext, expected):
    assert lines(wikitext) == [expected]


def test_links_survive_in_inline_templates():
    found = links("{{nowrap|[[Port Vell]]}} {{ill|Orva|fi|lt=the lake}}")
    assert found == [("Port Vell", "Port Vell"), ("the lake", "Orva")]


@given(st.lists(st.sampled_from([*PIECES, "{{small|", "{{convert|1|", "{{ill|", "{{frac", "2="])))
def test_any_inline_template_gives_whole_links(pieces):
    assert clean("".join(pieces) + "}}}}", ENGLISH).count(MARK) % 3 == 0


def test_a_wikis_own_names_for_templates_and_namespaces():
    french = Site.create("fr", {"Utilisateur": "2"}, False)
    text = "{{unité|12|km}} le {{date|4|mai|1900}} [[Catégorie:A]] [[Utilisatrice:B|b]]"
    assert clean(text, french).split() == ["12", "km", "le", "4", "mai", "1900", "b"]
    assert lines("a [[Kategooria:B]] [[Pilt:c|d]]", Site.create("et", {}, False)) == ["a"]
    assert split_links(clean("[[Portail: le film]]", french))[1] == ["Portail: le film"]
