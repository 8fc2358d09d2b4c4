"""Relations' names as evidence, the subject of a document, and names that the graph lacks."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from planted_facts import nonsense

import joiner as api
from joiner.relations.extraction.cues import root_and_ending
from joiner.relations.extraction.extractor import Extractor
from joiner.relations.extraction.new_names import with_new_names
from joiner.relations.extraction.seeds import names_of
from joiner.relations.extraction.sentence_model import FOLDS
from joiner.store.mentions import NEW, Mentions
from joiner.text.sentences import Prose

WORDS = [word.title() for word in nonsense(220, np.random.default_rng(0))]
FIRMS, TOWNS, PEOPLE = WORDS[:80], WORDS[80:110], WORDS[110:190]
FIRM, OTHER, TOWN, PERSON, STRANGER = FIRMS[0], FIRMS[41], TOWNS[7], PEOPLE[9], WORDS[200]
NAMES = [("P1", "owned by"), ("P2", "headquarters location"), ("P3", "director"), ("P3", "run by")]


def extractor_of_firms(folder):
    """The corpus states none of the relations, so only their names can teach them."""
    random = np.random.default_rng(0)
    facts = [(firm, "P1", str(random.choice(FIRMS[:40]))) for firm in FIRMS]
    facts += [(firm, "P2", TOWNS[row % 30]) for row, firm in enumerate(FIRMS)]
    facts += [(firm, "P3", person) for firm, person in zip(FIRMS, PEOPLE, strict=True)]
    facts += [(person, "birth_year", str(1900 + row % 20)) for row, person in enumerate(PEOPLE)]
    verbs = "wrote to", "is larger than", "was mentioned beside", "saw", "is not far from"
    text = [
        f"{random.choice(WORDS[:190])} {random.choice(verbs)} {random.choice(WORDS[:190])}."
        for _ in range(1500)
    ]
    api.make_dataset(
        text=[" ".join(text).split()], triples=facts, names=NAMES, data=folder / "data"
    )
    run = api.train(data=folder / "data", out=folder / "run", settings={"graph_epochs": 5})
    run.fit_extractor(folder / "extractor")
    return folder / "extractor"


@pytest.fixture(scope="module")
def extractor(tmp_path_factory):
    return extractor_of_firms(tmp_path_factory.mktemp("documents"))


def facts_in(extractor, text, name="new.txt"):
    (path := extractor.parent / name).write_text(text)
    return {fact[:3] for fact in api.extract_facts(extractor, path, min_probability=0.5)}


@pytest.mark.parametrize(
    ("sentence", "fact"),
    [
        (f"{FIRM} is owned by {OTHER}.", (FIRM, "P1", OTHER)),
        (f"{FIRM} owns {OTHER}.", (OTHER, "P1", FIRM)),
        (f"{FIRM} is the owner of {OTHER}.", (OTHER, "P1", FIRM)),
        (f"{FIRM} is now headquartered in {TOWN}.", (FIRM, "P2", TOWN)),
        (f"{PERSON} directs {FIRM}.", (FIRM, "P3", PERSON)),
        (f"The director of {FIRM} is {PERSON}.", (FIRM, "P3", PERSON)),
        (f"{FIRM} is run by {PERSON}.", (FIRM, "P3", PERSON)),
    ],
)
def test_a_relations_names_state_it_with_no_example(extractor, sentence, fact):
    assert facts_in(extractor, sentence) == {fact}


@pytest.mark.parametrize(
    "sentence",
    [
        f"{FIRM} is admired by {OTHER}.",
        f"{FIRM} is not owned by {OTHER}.",
        f"{PERSON}'s brother directs {FIRM}.",
        f"{TOWN} is headquartered in {FIRM}.",
        f"{FIRM} and {OTHER} own nothing.",
        f"It is owned by {OTHER}.",
        f"{FIRM} is owned by 3 May 1950.",
    ],
)
def test_other_words_and_other_kinds_state_nothing(extractor, sentence):
    assert not facts_in(extractor, sentence)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.txt", f"{FIRM} makes shoes. It is owned by {OTHER}."),
        ("a.txt", f"{FIRM} makes shoes. In winter, the company is owned by {OTHER}."),
        ("a.md", f"# {FIRM}\n\nShoes sell well there.\n\nIt is owned by {OTHER}, as all know."),
        ("a.md", f"# Makers\n\nSome are listed here.\n\n## {FIRM}\n\nIt is owned by {OTHER}."),
        ("a.csv", f"title,text\n{FIRMS[5]},It makes hats.\n{FIRM},It is owned by {OTHER}."),
    ],
)
def test_a_title_or_a_pronoun_stands_for_the_subject(extractor, name, text):
    assert facts_in(extractor, text, name) == {(FIRM, "P1", OTHER)}


def test_in_a_biography_a_surname_means_its_subject(extractor):
    """The graph has a person whose whole name is this surname."""
    text = f"Anna {PERSON} is a writer, and she is rich. {PERSON} directs {FIRM}."
    assert facts_in(extractor, text) == {(FIRM, "P3", f"Anna {PERSON}")}


def test_entities_that_merely_stand_together_state_no_dense_relation(tmp_path):
    """Nearly all towns trade with one another, so whatever is said of two is labelled true."""
    random = np.random.default_rng(0)
    facts = [
        (a, "trades with", b) for a in TOWNS for b in TOWNS if a != b and random.random() < 0.9
    ]
    verbs = "is near", "is larger than", "lost to", "is north of"
    pairs = (random.choice(TOWNS, 2, replace=False) for _ in range(1000))
    text = [f"{a} {random.choice(verbs)} {b} .".split() for a, b in pairs]
    api.make_dataset(text=text, triples=facts, data=tmp_path / "data")
    run = api.train("transe", data=tmp_path / "data", out=tmp_path / "run")
    run.fit_extractor(out := tmp_path / "extractor")
    assert not facts_in(out, f"{TOWNS[0]} is larger than {TOWNS[1]}.")
    assert facts_in(out, f"{TOWNS[0]} trades with {TOWNS[1]}.")


def test_a_title_with_a_qualifier_may_mean_a_namesake(extractor):
    def chance(title):
        (path := extractor.parent / "d.csv").write_text(
            f"title,text\n{title},It is run by {PERSON}."
        )
        return api.extract_facts(extractor, path)[0].probability

    assert chance(f"{FIRM} (bakery)") < chance(FIRM)


@pytest.mark.parametrize(
    "sentence",
    [
        f"{FIRM}'s sister is owned by {OTHER}.",
        f"{FIRM} is owned by {OTHER} staff.",
        f"{FIRM} is owned by {OTHER} of old.",
        f"A mill near the gate of {FIRM} is owned by {OTHER}.",
    ],
)
def test_a_sentence_that_may_mean_another_thing_is_less_sure(extractor, sentence):
    def chance(text):
        (path := extractor.parent / "e.txt").write_text(text)
        found = api.extract_facts(extractor, path, min_probability=0)
        return max(x.probability for x in found if x[:3] == (FIRM, "P1", OTHER))

    assert chance(sentence) < chance(f"{FIRM} is owned by {OTHER}.") - 0.05


def test_a_pair_that_was_not_fitted_on_gets_the_last_member(extractor):
    model = Extractor.open(extractor).model
    seen = np.column_stack([model.pairs >> 32, model.pairs & 0xFFFFFFFF])
    assert set(model.members_for(seen).tolist()) == set(range(FOLDS))
    assert (model.members_for(seen + np.array([0, 10_000])) == FOLDS).all()


def test_no_subject_carries_over_to_the_next_document(extractor):
    text = f"id,text\n1,{FIRM} makes shoes.\n2,It is owned by {OTHER}."
    assert not facts_in(extractor, text, "b.csv")


def test_a_name_or_a_date_that_the_graph_lacks_can_be_one_end(extractor):
    text = (
        f"{FIRM} is owned by {STRANGER} Holdings.\n\n{PERSON} was born in 1975.\n\n"
        f"{WORDS[201]} Bank is owned by {STRANGER} Holdings."
    )
    expected = {(FIRM, "P1", f"{STRANGER} Holdings"), (PERSON, "birth_year", "1975")}
    assert facts_in(extractor, text) == expected


@settings(max_examples=40, derandomize=True, deadline=None)
@given(
    st.lists(
        st.sampled_from(
            [
                FIRM,
                TOWN,
                "It",
                "He",
                "the company",
                "1950",
                "May",
                "3",
                ",",
                ".",
                "\n",
                "Of",
                "owned by",
                "(",
            ]
        )
    )
)
def test_any_text_is_traced_inside_itself(extractor, words):
    text = " ".join([*words, "end"])
    (path := extractor.parent / "c.txt").write_text(text)
    for fact in api.extract_facts(extractor, path, min_probability=0):
        assert " ".join(text[fact.start : fact.end].split()) == fact.sentence


def test_new_names_are_runs_of_capitals_and_dates():
    prose = Prose(
        "Later she met Jean-Luc de Groot at the Bank of Oz on May 3, 1950. Prices rose later. "
        "Zorbix is 12 km away, and I left on Thursday 3 May 1951."
    )
    found = with_new_names(prose, Mentions.certain(np.empty((0, 3), np.int64)))
    assert [*map(prose.quote, found.starts, found.stops)] == [
        *("Jean-Luc de Groot", "Bank of Oz", "May 3, 1950", "Zorbix", "3 May 1951")
    ]
    assert (found.entities == NEW).all()


@pytest.mark.parametrize(
    "words",
    ["direct directed director directs", "birth born", "education educated", "own owner owned"],
)
def test_forms_of_a_word_share_a_root(words):
    assert len({root_and_ending(word)[0] for word in words.split()}) == 1


def test_an_id_made_of_words_is_a_name():
    assert names_of("http://example.org/ontology#foundedBy", ([], "")) == ["founded by"]
    assert names_of("P112", (["Founded by"], "")) == ["founded by"]
    assert names_of("/a/places_lived./b/location", ([], "")) == ["places lived", "location"]


@pytest.mark.parametrize(
    "relation", ["P7", "is_a", "co-founder", "in_taxon", "{x} (of)", "治疗", "has", "by of"]
)
def test_any_relation_is_learnt_from_its_examples(relation, tmp_path):
    pairs = [*zip(PEOPLE[:41], FIRMS[:41], strict=True)]
    text = [f"{a} helps {b} .".split() for a, b in pairs[:40]]
    text += [f"{a} saw {b} .".split() for a, b in zip(PEOPLE[:40], FIRMS[1:41], strict=True)]
    facts = [(a, relation, b) for a, b in pairs]
    api.make_dataset(text=text, triples=facts, data=tmp_path / "data")
    run = api.train(
        "transe", data=tmp_path / "data", out=tmp_path / "run", settings={"graph_epochs": 1}
    )
    run.fit_extractor(tmp_path / "extractor")
    assert facts_in(tmp_path / "extractor", "{} helps {}.".format(*pairs[40])) == {facts[40]}


def test_a_named_date_with_no_triples_is_no_place(tmp_path):
    facts = [(person, "place of birth", TOWNS[row % 30]) for row, person in enumerate(PEOPLE)]
    api.make_dataset(
        text=[f"{a} was born in {b} .".split() for a, _, b in facts],
        triples=facts,
        names=[(PERSON, PERSON), ("day", "3 May 1950"), ("town", STRANGER)],
        keep_named=True,
        data=tmp_path / "data",
    )
    run = api.train("transe", data=tmp_path / "data", out=tmp_path / "run")
    run.fit_extractor(out := tmp_path / "extractor")
    text = f"{PERSON} was born in 3 May 1950.\n\n{PERSON} was born in {STRANGER}."
    assert facts_in(out, text) == {(PERSON, "place of birth", "town")}
