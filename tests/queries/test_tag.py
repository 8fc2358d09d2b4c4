"""Mentions of entities in documents, with runs that have only names."""

import csv
import json

import pytest

import joiner as api

PHENOTYPES = {
    "all": "All",
    "left": "Left",
    "fever": "Fever",
    "anemia": "Hemolytic anemia",
    "liver": "Enlarged liver",
    "stature": "Short stature",
    "septum": "Atrial septal defect",
    "autism": "Autism spectrum disorder",
    "diarrhea": "Diarrhea",
    "cell": "cell",
    "sertoli": "Sertoli cell",
    "helper": "CD4-positive T cell",
}
SYNONYMS = [("autism", "ASD"), ("diarrhea", "Diarrhoea")]
PROPER = {"ny": "New York", "ada": "Ada Lovelace", "paris": "Paris", "nl": "the Netherlands"}


def run_of(names, folder):
    api.make_dataset(names=names, data=folder / "data")
    return api.train(data=folder / "data", out=folder / "run")


@pytest.fixture(scope="module")
def ontology(tmp_path_factory):
    return run_of([*PHENOTYPES.items(), *SYNONYMS], tmp_path_factory.mktemp("ontology"))


@pytest.fixture(scope="module")
def places(tmp_path_factory):
    return run_of([*PROPER.items(), ("calc", "=Big Sum")], tmp_path_factory.mktemp("places"))


def found(run, *texts, **options):
    return [(tag.text, tag.id) for tag in run.tag(iter(texts), **options)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("He left, and all is well but for a fever.", [("fever", "fever")]),
        ("fever and short stature", [("fever", "fever"), ("short stature", "stature")]),
        ("The findings were:\n- Short Stature\n", [("Short Stature", "stature")]),
        (
            "We saw Sertoli cells and CD4-positive T cells.",
            [("Sertoli cells", "sertoli"), ("CD4-positive T cells", "helper")],
        ),
        ("She has haemolytic anaemia.", [("haemolytic anaemia", "anemia")]),
        ("She had diarrhoea.", [("diarrhoea", "diarrhea")]),
        ("Nothing here.", []),
        ("...", []),
    ],
)
def test_an_ontologys_terms_are_found_but_not_ordinary_words(ontology, text, expected):
    assert found(ontology, text) == expected


def test_an_abbreviation_means_what_its_own_document_says(ontology):
    defined = "He has an atrial septal defect (ASD). Such ASDs close."
    assert [key for _, key in found(ontology, defined)] == ["septum"] * 3
    assert found(ontology, "His ASD (atrial septal defect) is small.")[0] == ("ASD", "septum")
    assert found(ontology, "She has acute stress disorder (ASD). Her ASD is new.") == []
    both = found(ontology, defined, "She has ASD.", min_probability=0)
    assert both[-1] == ("ASD", "autism")


@pytest.mark.parametrize("short", ["A-SD", "A-S-D", "DSA", "D-SA"])
def test_an_abbreviation_may_have_hyphens_or_another_order(ontology, short):
    defined = f"A doctor saw an atrial septal defect ({short}). Such {short}s close, unlike B-SD."
    assert found(ontology, defined)[1:] == [(short, "septum"), (f"{short}s", "septum")]
    assert found(ontology, f"His {short} (atrial septal defect) is small.")[0] == (short, "septum")


def test_an_abbreviation_may_end_in_another(ontology):
    text = "A Sertoli cell (SC) and autism spectrum disorder (A-SC). Both SC and A-SC remain."
    assert found(ontology, text)[-2:] == [("SC", "sertoli"), ("A-SC", "autism")]


def test_the_uses_of_an_abbreviation_never_overlap(ontology):
    assert found(ontology, "Short stature (S-S). S-S-S")[1:] == [("S-S", "stature")] * 2


def test_a_part_of_a_longer_name_is_unlikely(places):
    text = "Paris is far from New York, said the New York Times in the Netherlands."
    assert found(places, text) == [("Paris", "paris"), ("New York", "ny"), ("Netherlands", "nl")]
    every = places.tag(iter([text]), min_probability=0)
    assert every[2].text == "New York" and every[2].probability < 0.5 < every[1].probability < 1


@pytest.fixture(scope="module")
def thesaurus(tmp_path_factory):
    names = ["Breast Cancer", "Myotonic Dystrophy", "Wilson Disease", "Big Fish", "Hard Rain"]
    return run_of([(name, name) for name in names], tmp_path_factory.mktemp("thesaurus"))


def test_title_case_counts_only_if_the_text_follows_it(thesaurus):
    text = "She had breast cancer, and he had myotonic dystrophy or Wilson disease."
    names = ["Breast Cancer", "Myotonic Dystrophy", "Wilson Disease"]
    assert [key for _, key in found(thesaurus, text)] == names
    text = "We saw Hard Rain, and then we ate a big fish."
    assert [tag.id for tag in thesaurus.tag(iter([text]), min_probability=0)] == ["Hard Rain"]


@pytest.mark.parametrize("text", ["We watched the game.", "In Paris we ate a big fish."])
def test_a_short_text_does_not_make_titles_of_ordinary_words(tmp_path, text):
    run = run_of([(name, name) for name in ("The Game", "Big Fish", "Paris")], tmp_path)
    assert {tag.id for tag in run.tag(iter([text]), min_probability=0)} <= {"Paris"}


def test_a_common_nouns_synonym_in_title_case_is_found_in_lower_case(tmp_path):
    names = [("tumour", "Vestibular schwannoma"), ("tumour", "Acoustic Neuroma"), ("x", "Neuroma")]
    run = run_of([*names, ("ny", "New York"), ("ny", "Big Apple")], tmp_path)
    text = "In New York he ate a big apple. He had an acoustic neuroma."
    assert found(run, text) == [("New York", "ny"), ("acoustic neuroma", "tumour")]


def test_a_term_may_start_with_a_persons_name(tmp_path):
    run = run_of([*PHENOTYPES.items(), ("marfan", "Marfan syndrome")], tmp_path)
    assert found(run, "The boy has Marfan syndrome.") == [("Marfan syndrome", "marfan")]


def test_accents_may_differ_from_the_names(places):
    assert found(places, "We went to París by sea.") == [("París", "paris")]


def test_among_keeps_the_list_to_some_entities(places):
    assert found(places, "Ada Lovelace saw Paris.", among=["paris"]) == [("Paris", "paris")]


def test_the_command_lists_the_same_mentions_as_a_table_and_as_json(places, joiner):
    text = "Cafe\u0301s close.\r\nThen Ada Lovelace went, with the Big Sum, to Paris.\r\n"
    (joiner.folder / "a.txt").write_bytes(text.encode("utf-8-sig"))
    (joiner.folder / "b.jsonl").write_text(json.dumps({"id": 7, "text": "We like New York."}))
    command = "tag", "--run", places.path, "--text", "a.txt", "--text", "b.jsonl"
    tags = joiner.json(*command, "--min-probability", 0.2)["results"]
    assert [(tag["file"], tag["document"], tag["id"]) for tag in tags] == [
        *(("a.txt", "a.txt", key) for key in ("ada", "calc", "paris")),
        ("b.jsonl", "7", "ny"),
    ]
    assert [text[x["start"] : x["end"]] for x in tags[:3]] == ["Ada Lovelace", "Big Sum", "Paris"]
    table = joiner(*command, "--min-probability", 0.2).stdout.splitlines()
    tags[1]["name"] = "'=Big Sum"
    assert [*csv.DictReader(table, delimiter="\t")] == [
        {key: str(value) for key, value in tag.items()} for tag in tags
    ]


def test_a_bad_threshold_is_refused(places):
    with pytest.raises(api.UsageError, match="from 0 to 1"):
        found(places, "Paris", min_probability=2)


def test_a_text_that_a_review_confirmed_is_tagged(tmp_path):
    (tmp_path / "matched.csv").write_text(
        "text,id,name,alias,probability,label\npyrexia,fever,,,,yes\n"
    )
    api.make_dataset(
        tmp_path / "data", names=[*PHENOTYPES.items()], triples=tmp_path / "matched.csv"
    )
    run = api.train(data=tmp_path / "data", out=tmp_path / "run")
    assert found(run, "She has pyrexia.") == [("pyrexia", "fever")]


def test_a_whole_synonym_outranks_a_name_without_its_qualifier(tmp_path):
    names = [
        ("whole", "Vasoactive Intestinal Peptide"),
        ("whole", "vasoactive intestinal polypeptide"),
        ("part", "vasoactive intestinal peptide (6-23)"),
        ("part", "vasoactive intestinal polypeptide (6-23)"),
        ("other", "substance P"),
        ("other", "neurokinin one"),
        ("fragment", "neurokinin one (1-7)"),
    ]
    run = run_of([*PHENOTYPES.items(), *names], tmp_path)
    for text, entity in ("vasoactive intestinal polypeptide", "whole"), ("neurokinin one", "other"):
        assert found(run, f"We gave {text} to rats.") == [(text, entity)]
        assert run.match(text)[0].id == entity
