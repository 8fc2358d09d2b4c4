import re
from dataclasses import replace

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from joiner.base.words import Tokeniser, is_segmented, normalise
from joiner.preprocess.corpus.batches import load_batch, tokenise_batch
from joiner.text.sentences import line_keys
from joiner.text.tokeniser import CAPITAL, LINE_END, PAUSE, START, ScannedText, Types

ENGLISH = Tokeniser.of()
split, tokenise, word_for = ENGLISH.split, ENGLISH.tokenise, ENGLISH.word_for


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("Hello, (big) World!", "hello big world"),
        ("Obama's and O’Brien’s don't", "obama s and o'brien s don't"),
        ("l'Europe d'abord", "l europe d abord"),
        ("Lorsqu'Irène jusqu’à aujourd'hui", "lorsqu irène jusqu à aujourd'hui"),
        ("dell'Umbria un'isola y'all all'd", "dell umbria un isola y'all all'd"),
        ("New York-based", "new york based"),
        ("The U.S. or U.S, not us.", "the u.s or u.s not us"),
        ("3.14 and 1,000. C++ or C#", "3.14 and 1,000 c++ or c#"),
        ("new_york _stress_", "new_york stress"),
        ("cafe\u0301 café", "café café"),
        ("हिन्दी भाषा।", "हिन्दी भाषा"),
        ("می\u200cخواهم", "می\u200cخواهم"),
        ("\ufeffco\u00adoperate", "cooperate"),
        ("İstanbul", "istanbul"),
        ("我 爱 北京", "我 爱 北京"),
        ("我爱北京天安门2008年", "我 爱 北 京 天 安 门 2008 年"),
        ("ภาษา ไทย", "ภาษา ไทย"),
    ],
)
def test_tokens(text, tokens):
    assert tokenise(text) == tokens.split()


TERMS = "IL-6 COVID-19 Covid-19 5-HT2A HER2+ HER2- .NET C++11 PD-L1 TNF-α IL-1β GPT-3.5 Na+ Ту-154"


@pytest.mark.parametrize("term", TERMS.split())
@pytest.mark.parametrize("around", ["{}", "a {}, b", "({})", '"{}".', "a/{}/b"])
def test_a_technical_term_is_one_token_in_either_case(term, around):
    assert term.lower() in tokenise(around.format(term))
    assert tokenise(f"a_{term.lower()}_b") == [f"a_{term.lower()}_b"]


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("IL-6-induced HER2-positive anti-HER2", "il-6 induced her2 positive anti her2"),
        ("SARS-CoV-2 5-FU CD4+CD25+", "sars-cov-2 5-fu cd4+ cd25+"),
        ("IL\u20116 HER2\u2212", "il-6 her2-"),
    ],
)
def test_where_a_term_ends(text, tokens):
    assert tokenise(text) == tokens.split()


@pytest.mark.parametrize(
    "text",
    [
        "well-known 19th-century 1990-1995 5-year-old 3-2 X-ray 60s-70s 9am-5pm 9-to-5",
        "mid-1990s Mid-90s pre-1900 late-20th under-21 top-10 May-2020 then-19th",
        "- a bullet -dash, pre- and post-war, US- and UK-based, B2--and 18+ a+b x1+x2 x\u22121",
        'It ended.Then (so).NEXT "so".and ...and so .The end',
    ],
)
def test_ordinary_hyphens_and_stops_make_no_terms(text):
    assert tokenise(text) == re.findall(r"\w+", text.lower())


@pytest.mark.parametrize("language", ["tr", "TR_tr", "az-Latn"])
def test_turkish_case_and_suffixes(language):
    found = Tokeniser.of(language).tokenise("Işık IŞIK İZMİR Ankara’da")
    assert found == ["ışık", "ışık", "izmir", "ankara", "da"]


@pytest.mark.parametrize(
    ("text", "segmented"),
    [
        ("他 在 中华人民共和国 学习 计算机科学 。", True),
        ("พระนครศรีอยุธยา อยู่ ใน ประเทศไทย", True),
        ("他在中华人民共和国学习，也学 Python 和计算机科学。", False),
        ("夏目 漱石は、日本の小説家、英文学者。", False),
        ("พระนครศรีอยุธยาอยู่ในประเทศไทย และเคยเป็นเมืองหลวง", False),
        ("A long text in English. " * 30 + "山田 太郎", None),
    ],
)
def test_spaces_show_that_text_is_segmented(text, segmented):
    assert is_segmented(text) is segmented


def test_a_term_is_spelled_as_the_vocabulary_spells_it():
    assert {word_for(term, True) for term in ["New York", "new_york", "New_York"]} == {"new_york"}
    assert word_for("New York", False) == "New_York"


TEXTS = st.text(
    st.sampled_from("aAsSlU1 .,;()'’-_\"+\t\u0301\u200b\u200d北ก")
    | st.characters(min_codepoint=32, exclude_categories=["Cs"])
)


@given(TEXTS)
def test_a_batch_has_the_words_of_the_whole_text(tmp_path_factory, text):
    text = f"x, {text}"
    batch = tokenise_batch(
        (tmp_path_factory.mktemp("batch") / "0", f"{text}\n".encode(), ENGLISH, False)
    )
    expected = replace(ENGLISH, segmented=bool(batch.segmented)).tokenise(text, lowercase=False)
    assert [batch.words()[number] for number in load_batch(batch.path)[0]] == [*expected, LINE_END]


@given(TEXTS.map(normalise))
def test_offsets_cut_each_token_out_of_the_text(text):
    scanned = ScannedText(text, ENGLISH, in_parts=True)
    for token, start, stop in zip(scanned.ids, *scanned.offsets(), strict=True):
        assert len(scanned.types.spellings[token]) == stop - start
        assert scanned.types.spellings[token] in (text[start:stop], "-")


def test_offsets_are_those_of_the_text_as_it_was_given():
    text = "un cafe\u0301 co\u00adop à Paris"
    found = zip(*ScannedText(text, ENGLISH).offsets(), strict=True)
    assert [text[start:stop] for start, stop in found] == text.split()


def test_a_word_is_marked_by_its_case_and_by_what_precedes_it():
    _, _, marks = ScannedText('He said, "Go" to (New-York). x\nIt', ENGLISH).words()
    assert (marks & (CAPITAL | PAUSE | START)).tolist() == [
        CAPITAL | START,
        0,
        CAPITAL | PAUSE | START,
        PAUSE | START,
        CAPITAL | PAUSE,
        CAPITAL,
        PAUSE | START,
        0,
        CAPITAL | START,
    ]


def test_keys_ignore_case_and_joints_and_are_those_that_extractors_store():
    keys = Types(["IL-6", "il_6", "HER2-", "her2", "Born"], ENGLISH).keys.tolist()
    assert keys[0] == keys[1] == line_keys(["IL 6"])[0]
    assert keys[2] != keys[3]
    assert keys[4] == 4817052756641481940


@given(st.text("aZsl1éЖ-'.,/–( ", min_size=1, max_size=7))
@example("l'été")
@example("1,000.5-3")
@example("IL-6")
@example("O'Neil's")
def test_the_shortcuts_for_plain_words_agree_with_the_rules(text):
    assert split(text) == split(f"\t{text}")
