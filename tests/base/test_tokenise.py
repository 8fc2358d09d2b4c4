import pytest
from hypothesis import given
from hypothesis import strategies as st

from joiner.base.scanning import LINE_END
from joiner.base.tokeniser import scan, tokenise, word_for
from joiner.preprocess.corpus.batches import load_batch, tokenise_batch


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
    assert tokenise(text) == tokens.split()


def test_a_term_is_spelled_as_the_vocabulary_spells_it():
    assert {word_for(term, True) for term in ["New York", "new_york", "New_York"]} == {"new_york"}
    assert word_for("New York", False) == "New_York"


@given(
    st.text(st.sampled_from("aAsSlU1 .,'’-_\"+\t\u0301\u200d北ก") | st.characters(min_codepoint=32))
)
def test_a_batch_has_the_tokens_and_marks_of_the_whole_text(tmp_path_factory, text):
    text = f"x, {text}"
    batch = tokenise_batch((tmp_path_factory.mktemp("batch") / "0", text + "\n"))
    ids, marks = load_batch(batch.path)
    tokens, expected, _ = scan(text)
    assert [batch.spellings[number] for number in ids] == [*tokens, LINE_END]
    assert marks[1:-1].tolist() == expected[1:]


@given(*[st.text(',;()[]%$.:?!"', max_size=3)] * 2, st.text("aZ1", min_size=1, max_size=3))
def test_the_shortcut_for_plain_words_agrees_with_the_rules(before, after, word):
    assert scan(before + word + after) == scan(f" {before}{word}{after}")
