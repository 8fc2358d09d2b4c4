"""extract --reader: an entailment model checks the likeliest facts against their sentences."""

import csv
import sys

import pytest
from test_stated_facts import FIRM, FIRMS, OTHER, PERSON, TOWN, TOWNS, extractor_of_firms

import joiner as api
from joiner.base import progress
from joiner.base.errors import JoinerError
from joiner.relations.extraction.entailment import claim_of
from joiner.relations.extraction.seeds import as_sentence

MODEL = "cross-encoder/nli-deberta-v3-xsmall"
STATED, DOUBTFUL = (FIRM, "P1", OTHER), (FIRMS[1], "P2", TOWNS[9])
TEXT = f"""
{FIRM} is owned by {OTHER}.

{FIRMS[1]} moved its headquarters out of {TOWNS[9]}.

{PERSON} directs {FIRMS[2]}.

{FIRMS[3]} is now headquartered in {TOWN}.
"""


@pytest.fixture(scope="module")
def extractor(tmp_path_factory):
    return extractor_of_firms(tmp_path_factory.mktemp("firms"))


@pytest.fixture
def text(tmp_path):
    (path := tmp_path / "news.txt").write_text(TEXT)
    return path


@pytest.mark.parametrize(
    ("name", "sentence"),
    [
        ("director", "The director of A is B."),
        ("place of birth", "The place of birth of A is B."),
        ("owned by", "A is owned by B."),
        ("is owned by", "A is owned by B."),
        ("located in the administrative territorial entity", "A is located in B."),
        ("belongs to", "A belongs to B."),
        ("treats", "A treats B."),
        ("directed", "A directed B."),
        ("has part", "A has part B."),
        ("does not treat", "A does not treat B."),
        ("is a", "A is a B."),
    ],
)
def test_a_hypothesis_suits_the_form_of_its_relations_name(name, sentence):
    assert as_sentence("A", name, "B") == sentence


def fact(sentence, head, **others):
    """A fact of Ada Lovelace and London, whose sentence starts 100 characters into a document."""
    cells = {"relation": "P19", "relation_name": "born in", "sentence": sentence}
    cells |= {"head_name": "Ada Lovelace", "tail_name": "London, England"}
    cells |= {"start": 100, "end": 100 + len(sentence)}
    for end, words in ("head", head), ("tail", "London"):
        start = words and 100 + sentence.index(words)
        cells |= {f"{end}_start": start, f"{end}_end": words and start + len(words)}
    return cells | others


def test_a_claim_names_its_ends_as_the_sentence_does():
    claim = claim_of(fact("Lovelace came from London.", "Lovelace"))
    assert claim == ("Lovelace came from London.", "Lovelace is born in London.")


@pytest.mark.parametrize(
    ("sentence", "head"),
    [("She left London.", "She"), ("The band left London.", "The band"), ("Born in London.", None)],
)
def test_a_claim_names_a_subject_that_the_sentence_does_not(sentence, head):
    claim = claim_of(fact(sentence, head))
    assert claim == (f"Ada Lovelace: {sentence}", "Ada Lovelace is born in London.")


def test_offsets_are_not_trusted_where_the_quotation_is_shorter_than_its_source():
    claim = claim_of(fact("Ada Lovelace came from London.", "Ada", end=140, tail_start=133))
    assert claim.hypothesis == "Ada Lovelace is born in London, England."


def test_an_id_is_a_relations_name_only_if_it_is_made_of_words():
    def claim(key):
        return claim_of(fact("Ada left London.", "Ada", relation=key, relation_name=key))

    assert claim("P19").hypothesis == "Ada is related to London."
    assert claim("/people/person/place_of_birth")[1] == "The place of birth of Ada is London."


def test_without_a_reader_no_fact_has_a_verdict(extractor, text):
    assert {fact.entailment for fact in api.extract_facts(extractor, text)} == {None}


def test_a_missing_extra_is_reported_before_any_text_is_read(extractor, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "sentence_transformers", None)
    (unreadable := tmp_path / "news.txt.gz").write_text("This is not compressed.")
    with pytest.raises(JoinerError, match="extra `models`"):
        api.extract_facts(extractor, unreadable, reader=MODEL)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (("--sentences", "news.txt", "--reader", MODEL), "Leave out --sentences"),
        (("--text", "news.txt", "--reader-budget", 9), "needs --reader"),
        (("--text", "news.txt", "--reader", MODEL, "--reader-budget", 0), "1 or more"),
    ],
)
def test_a_wrong_call_is_refused(joiner, extractor, text, flags, message):
    assert message in joiner("extract", extractor, *flags, status=2).stderr


def by_triple(extractor, text, **options):
    facts = api.extract_facts(extractor, text, **{"min_probability": 0, **options})
    assert [x.probability for x in facts] == sorted((x.probability for x in facts), reverse=True)
    return {fact[:3]: fact for fact in facts}


@pytest.mark.models
def test_the_reader_raises_a_stated_fact_and_lowers_one_that_is_not(extractor, text):
    before, after = by_triple(extractor, text), by_triple(extractor, text, reader=MODEL)
    assert before.keys() == after.keys()
    assert after[STATED].entailment > 0.9
    assert after[STATED].probability > before[STATED].probability
    assert after[DOUBTFUL].entailment < 0.1
    assert after[DOUBTFUL].probability < before[DOUBTFUL].probability


@pytest.mark.models
def test_the_threshold_applies_after_the_reader(extractor, text, tmp_path):
    before, after = by_triple(extractor, text), by_triple(extractor, text, reader=MODEL)
    for triple in STATED, DOUBTFUL:
        least = (before[triple].probability + after[triple].probability) / 2
        table = tmp_path / f"{triple[1]}.csv"
        listed = by_triple(
            extractor, text, reader=MODEL, min_probability=least, all_sentences=table
        )
        assert (triple in listed) == (triple == STATED)
        assert {tuple(row[:3]) for row in [*csv.reader(table.open())][1:]} == listed.keys()


@pytest.mark.models
def test_the_budget_goes_to_the_likeliest_and_the_rest_keep_their_probability(extractor, text):
    before, heard = by_triple(extractor, text), []
    with progress.watching(heard.append):
        after = by_triple(extractor, text, reader=MODEL, reader_budget=2)
    assert {x for x in after if after[x].entailment is not None} == {*[*before][:2]}
    assert [after[x] for x in [*before][2:]] == [*before.values()][2:] != []
    assert any("checked: 2." in x and "--reader-budget" in x for x in heard if isinstance(x, str))


@pytest.mark.models
def test_a_text_with_no_facts_needs_no_checks(extractor, tmp_path):
    (path := tmp_path / "weather.txt").write_text("It rained all day.")
    assert by_triple(extractor, path, reader=MODEL) == {}


@pytest.mark.models
def test_a_reviewed_table_has_the_verdict_and_goes_back_into_a_graph(
    joiner, extractor, text, tmp_path
):
    joiner("extract", extractor, "--text", text, "--reader", MODEL, "--out", "new.csv")
    with (tmp_path / "new.csv").open(encoding="utf-8-sig") as file:
        rows = [*csv.DictReader(file)]
    assert float(rows[0]["entailment"]) > 0.5
    with (tmp_path / "new.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows([rows[0] | {"label": "yes"}, *rows[1:]])
    assert joiner.json("preprocess", "--triples", "new.csv")["entities"] == 2


@pytest.mark.models
def test_a_model_that_cannot_judge_entailment_is_refused(extractor, text, tmp_path):
    with pytest.raises(JoinerError, match="no label for entailment"):
        api.extract_facts(extractor, text, reader="sentence-transformers/all-MiniLM-L6-v2")
    with pytest.raises(JoinerError, match="Cannot load the model"):
        api.extract_facts(extractor, text, reader=tmp_path)
