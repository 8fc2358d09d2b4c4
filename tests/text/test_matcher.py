"""The matcher, on planted vocabularies whose synonyms follow rules that only they show."""

import itertools

import numpy as np
import pytest
from planted import fit, preprocess
from planted_facts import dataset_of, nonsense
from sklearn.feature_extraction.text import TfidfVectorizer

from joiner.store.run import Run
from joiner.text import trigrams
from joiner.text.matcher.matcher import NO_VECTORS, Matcher, fit_matcher
from joiner.text.plurals import in_other_number

RANDOM = np.random.default_rng(0)
QUALITIES, LAY_QUALITIES, PARTS, LAY_PARTS, OTHERS = np.split(
    np.array(nonsense(220, RANDOM)), [20, 40, 80, 120]
)
TERMS = RANDOM.permutation([*itertools.product(range(20), range(40))]).tolist()
KNOWN, ABSENT = TERMS[:700], TERMS[700:]


def name(term):
    return f"{QUALITIES[term[0]]} {PARTS[term[1]]}"


def synonym(term):
    """It shares no word with the name."""
    return f"{LAY_PARTS[term[1]]} that is {LAY_QUALITIES[term[0]]}"


def vocabulary(folder, names, facts=(), **files):
    """`names` has the names of each entity, whose id is its place."""
    rows = [(f"e{row}", text) for row, own in enumerate(names) for text in own]
    facts = [*facts] or [("e0", "near", "e1")]
    return dataset_of(folder, facts, names=rows, keep_named=True, **files)


def matcher_of(dataset):
    return Matcher(dataset, fit_matcher(dataset, NO_VECTORS, 1, 2), NO_VECTORS)


def best(matcher, texts, allowed=None):
    """Return each text's likeliest alias, and its probability."""
    found, aliases, chances = matcher.match(texts, 1, allowed), [""] * len(texts), [0] * len(texts)
    for text, _, chance, alias in zip(*found, strict=True):
        aliases[text], chances[text] = matcher.alias(alias), chance
    return aliases, np.array(chances)


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    names = [[name(term), *[synonym(term)] * (row >= 100)] for row, term in enumerate(KNOWN)]
    return vocabulary(tmp_path_factory.mktemp("vocabulary"), names)


@pytest.fixture(scope="module")
def matcher(dataset):
    return matcher_of(dataset)


def test_synonyms_teach_which_words_stand_for_one_another(matcher):
    aliases, chances = best(matcher, [*map(synonym, KNOWN[:100])])
    assert np.mean(np.array(aliases) == [*map(name, KNOWN[:100])]) > 0.9
    assert np.mean(chances > 0.5) > 0.8


def test_a_term_that_the_vocabulary_lacks_fits_nothing(matcher):
    texts = [*map(name, ABSENT), *map(synonym, ABSENT), " ".join(OTHERS[:3]), "", "?!"]
    assert np.mean(best(matcher, texts)[1] > 0.2) < 0.05


def test_answers_are_sorted_and_leave_room_for_no_entity(matcher):
    found = matcher.match([*map(synonym, TERMS)] * 2, 5)
    assert (np.lexsort((-found.probabilities, found.texts)) == np.arange(len(found.texts))).all()
    assert np.bincount(found.texts, found.probabilities).max() <= 1 + 1e-6
    first, second = found.texts < len(TERMS), found.texts >= len(TERMS)
    assert (found.entities[first] == found.entities[second]).all()  # in any batch
    assert not len(matcher.match([], 5).texts)


def test_an_allowed_entity_is_listed_however_many_others_fit_better(dataset, matcher):
    text = f"{name(KNOWN[0])} {PARTS[KNOWN[0][1] - 1]}"
    listed = matcher.match([text], 99).entities
    sharing = [f"e{row}" for row, term in enumerate(KNOWN) if term[0] == KNOWN[0][0]][:25]
    allowed = np.isin(dataset.keys("entities"), sharing)
    allowed[listed] = False
    found = matcher.match([text], 99, allowed)
    assert allowed.any() and {*found.entities} == {*listed, *np.flatnonzero(allowed)}
    assert len(found.entities) == len(listed) + allowed.sum()


def test_a_run_stores_the_matcher_that_it_would_fit_on_demand(dataset, tmp_path):
    run = fit("transe", dataset, tmp_path / "run", {"graph_epochs": 1, "seed": 1})
    assert run.manifest.has_matcher
    texts = [*map(synonym, KNOWN[:50])]
    stored, fresh = best(Matcher.of(Run.open(run.path)), texts), best(matcher_of(dataset), texts)
    assert stored[0] == fresh[0]
    assert stored[1] == pytest.approx(fresh[1], abs=1e-4)


def test_a_large_graph_of_serial_numbers_gets_its_matcher_on_demand(tmp_path, monkeypatch):
    monkeypatch.setattr("joiner.store.dataset.MOST_SERIAL_NUMBERS", 10)
    dataset = dataset_of(tmp_path, [(f"Q{n}", "near", f"Q{n + 1}") for n in range(99980, 100030)])
    run = fit("transe", dataset, tmp_path / "run", {"graph_epochs": 1})
    assert not run.manifest.has_matcher
    assert best(Matcher.of(run), ["Q99987"])[0] == ["Q99987"]


PLAIN = """
Left-to-right shunt; Calcium-dependent protein binding; Zinc-dependent protein binding;
Zinc-independent protein binding; São Tomé; IL6 receptor; Hair loss; Type 1 diabetes; Kidney stone;
Abnormality of the kidney; Abnormality of the liver; Hypoglycemia; C; C++; Titanic (1997 film);
Springfield; Springfield; 急性心筋梗塞; 慢性腎臓病;
CEO; Product manager; Sales representative; Sales manager;
Negative regulation of cell cycle; Positive regulation of cell cycle; Gallbladder serosal surface;
Bladder serosal surface; Canonical Wnt signaling pathway; Non-canonical Wnt signaling pathway;
T cell receptor signaling pathway; B cell receptor signaling pathway;
Response to lipopolysaccharide;
Cellular response to lipoprotein particle stimulus; Carpenter; Data scientist; Data science;
Colon; Quantitative trait locus; Artery of the heart; Microcephaly; Postnatal macrocephaly;
Bronchocentric
"""


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    """A vocabulary with no synonyms."""
    names = [[" ".join(text.split())] for text in PLAIN.split(";")]
    return matcher_of(vocabulary(tmp_path_factory.mktemp("plain"), names))


@pytest.mark.parametrize(
    ("text", "alias"),
    [
        ("sao tome", "São Tomé"),
        ("IL-6 Receptor", "IL6 receptor"),
        ("hairloss", "Hair loss"),
        ("kidney stones", "Kidney stone"),
        ("kidney abnormalities", "Abnormality of the kidney"),
        ("hypoglycaemia", "Hypoglycemia"),
        ("postnatal macrocefaly", "Postnatal macrocephaly"),
        ("diabetes, type 1", "Type 1 diabetes"),
        ("c++", "C++"),
        ("quantitative trait loci", "Quantitative trait locus"),
        ("arteries of the heart", "Artery of the heart"),
        ("titanic", "Titanic"),
        ("心筋梗塞", "急性心筋梗塞"),
        ("C.E.O.", "CEO"),
        ("sales reps", "Sales representative"),
        ("Prod. Mgr", "Product manager"),
        ("neg. reg. of cell cycle", "Negative regulation of cell cycle"),
        ("gall bladder serosal surfaces", "Gallbladder serosal surface"),
        ("noncanonical Wnt signaling", "Non-canonical Wnt signaling pathway"),
        ("TCR signaling pathway", "T cell receptor signaling pathway"),
        ("response to LPS", "Response to lipopolysaccharide"),
    ],
)
def test_a_variant_of_a_name_needs_no_synonyms(plain, text, alias):
    (found,), (chance,) = best(plain, [text])
    assert found == alias
    assert chance > 0.5


@pytest.mark.parametrize(
    "text",
    [
        "right-to-left shunt",
        "calcium-independent protein binding",
        "type 2 diabetes",
        "hyperglycemia",
        "banana bread recipe",
        "car",
        "CRP",
        "BCCs",
        "postnatal microcephaly",
        "PR manager",
        "data sci.",
        "TLR signaling pathway",
        "word " * 100_000,
    ],
    ids=lambda text: text[:20],
)
def test_a_difference_that_matters_is_no_match(plain, text):
    assert best(plain, [text])[1][0] < 0.5


def test_a_plural_is_not_taken_for_a_typing_error_of_another_name(tmp_path):
    twins = [word[:4] + letter + word[4:] + "t" for word in OTHERS[:30] for letter in "bc"]
    names = [[name(term), synonym(term)] for term in KNOWN] + [[twin] for twin in twins]
    aliases, chances = best(matcher_of(vocabulary(tmp_path, names)), [f"{x}s" for x in twins])
    assert aliases == twins
    assert chances.min() > 0.8


def test_a_name_outranks_a_synonym_and_that_an_inexact_one(tmp_path):
    terms = [
        'name: elephant trunk\nsynonym: "trunk" RELATED []\nsynonym: "snout" EXACT []',
        "name: trunk",
        'name: torso\nsynonym: "trunk" EXACT []\nsynonym: "snout" BROAD []',
    ]
    obo = "".join(f"[Term]\nid: X:{n}\n{x}\nis_a: X:9\n\n" for n, x in enumerate(terms))
    (tmp_path / "x.obo").write_text(obo)
    dataset = preprocess(tmp_path / "data", triples=[tmp_path / "x.obo"])
    found = matcher_of(dataset).match(["trunk", "Trunks", "snout"], 1)
    assert [dataset.keys("entities")[row] for row in found.entities] == ["X:1", "X:1", "X:0"]
    assert found.probabilities.min() > 0.8


def test_namesakes_share_the_probability(plain):
    assert plain.match(["Springfield"], 2).probabilities == pytest.approx([0.5, 0.5], abs=0.05)


def test_an_excluded_entity_competes_unless_it_is_a_namesake(plain):
    for text, rival in ("non-canonical Wnt signaling pathway", 0.9), ("Springfield", 0):
        allowed = np.ones(len(plain.index.vocabulary.counts), bool)
        allowed[plain.match([text], 1).entities] = False
        found = plain.match([text], 1, allowed)
        inside = found.probabilities[allowed[found.entities]].sum()
        assert inside < 0.1 if rival else inside > 0.9
        assert found.probabilities.sum() - inside >= rival


def test_a_word_with_the_same_stem_is_less_sure_than_a_plural(plain):
    other, plural = best(plain, ["colony", "colons"])[1]
    assert other < 0.5 and plural > 0.9


def test_an_acronym_has_no_other_number():
    assert in_other_number("SARS") == in_other_number("SAR") == []
    assert "kidney stone" in in_other_number("KIDNEY STONES")


def test_a_derived_word_is_not_taken_for_a_typing_error(plain):
    derived, mistyped = best(plain, ["production manager", "prodcut manager"])[1]
    assert derived < min(mistyped, 0.8)


def test_a_description_and_a_parent_tell_namesakes_apart(tmp_path):
    names = [["mercury"], ["mercury"], ["mercury"], ["planet"], ["god"]]
    facts = [("e0", "is_a", "e3"), ("e1", "is_a", "e4")]
    dataset = vocabulary(tmp_path, names, facts, descriptions=[("e2", "a liquid metal")])
    found = matcher_of(dataset).match(["planet mercury", "mercury god", "mercury metal"], 1)
    assert [dataset.keys("entities")[row] for row in found.entities] == ["e0", "e1", "e2"]


def test_the_nearest_spellings_are_those_of_brute_force(monkeypatch):
    monkeypatch.setattr(trigrams, "CACHED_COSINES", 1_000)
    words, asked = nonsense(300, np.random.default_rng(1)), nonsense(40, np.random.default_rng(2))

    def grams(word):
        return [f"^^{word}$"[start : start + 3] for start in range(len(word) + 1)]

    vectoriser = TfidfVectorizer(analyzer=grams, binary=True).fit(words)
    asked = [word for word in asked if vectoriser.vocabulary_.keys() >= {*grams(word)}]
    cosines = (vectoriser.transform(asked) @ vectoriser.transform(words).T).toarray()
    index = trigrams.Trigrams.of(words)
    rows, found, values = index.nearest(*index.vectors(asked), 3)
    assert len(asked) > 3
    assert values == pytest.approx(cosines[rows, found], abs=1e-5)
    assert values == pytest.approx(-np.sort(-cosines)[:, :3].ravel(), abs=1e-5)
