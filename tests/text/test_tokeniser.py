from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from joiner.base.words import Tokeniser, is_segmented
from joiner.preprocess.corpus.batches import load_batch, tokenise_batch
from joiner.text.tokeniser import LINE_END

ENGLISH, UNRECORDED = Tokeniser.of(), Tokeniser()
scan, tokenise, word_for = ENGLISH.scan, ENGLISH.tokenise, ENGLISH.word_for


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("Hello, (big) World!", "hello big world"),
        ("Obama's and O’Brien’s don't", "obama s and o'brien s don't"),
        ("l'Europe d'abord", "l europe d abord"),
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
    assert tokenise(text) == UNRECORDED.tokenise(text) == tokens.split()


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
    assert scan(text) == UNRECORDED.scan(text)


def test_a_folder_that_records_no_rules_has_no_terms():
    assert UNRECORDED.tokenise("IL-6 HER2+ .NET IŞIK Van'da") == [
        "il",
        "6",
        "her2",
        "net",
        "işik",
        "van'da",
    ]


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


@given(
    st.text(st.sampled_from("aAsSlU1 .,'’-_\"+\t\u0301\u200d北ก") | st.characters(min_codepoint=32))
)
def test_a_batch_has_the_tokens_and_marks_of_the_whole_text(tmp_path_factory, text):
    text = f"x, {text}"
    batch = tokenise_batch(
        (tmp_path_factory.mktemp("batch") / "0", f"{text}\n".encode(), ENGLISH, False)
    )
    ids, marks = load_batch(batch.path)
    tokens, expected, _ = replace(ENGLISH, segmented=bool(batch.segmented)).scan(text)
    assert [batch.words[number] for number in ids] == [*tokens, LINE_END]
    assert marks[1:-1].tolist() == expected[1:]


@given(*[st.text(',;()[]%$.:?!"', max_size=3)] * 2, st.text("aZ1-", min_size=1, max_size=4))
def test_the_shortcut_for_plain_words_agrees_with_the_rules(before, after, word):
    assert scan(before + word + after) == scan(f"\t{before}{word}{after}")
    assert scan(f"{word} {before}{word}") == scan(f"{word}\t{before}{word}")
