"""Sentences, mentions and negation in running text."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import joiner
from joiner.formats.text.hyperlinks import mark_link
from joiner.relations.extraction.contexts import (
    contexts_of,
    features_of,
    neighbouring,
    plain_wording,
)
from joiner.relations.extraction.inventory import Inventory, InventoryLinker
from joiner.store.run import Run
from joiner.text.sentences import Prose

NAMES = {
    "state": "Georgia",
    "country": "Georgia",
    "abe": "Abraham Lincoln",
    "film": "Lincoln (film)",
    "it": "It",
    "ny": "New York",
    "stl": "St. Louis",
    "il": "IL",
    "il6": "IL-6",
    "seizure": "seizure",
    "fever": "Fever",
    "who": "WHO",
    "bj": "北京",
    "cn": "中国",
}
AMERICA, CAUCASUS = ["Atlanta", "Savannah", "Macon"], ["Tbilisi", "Batumi", "Kutaisi"]


@pytest.fixture(scope="module")
def linker(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prose")
    triples = [(town, "state") for town in AMERICA] + [(town, "country") for town in CAUCASUS]
    triples += [(key, "things") for key in list(NAMES)[2:]]
    (folder / "t.tsv").write_text("".join(f"{head}\tin\t{tail}\n" for head, tail in triples))
    (folder / "n.tsv").write_text("".join(f"{key}\t{name}\n" for key, name in NAMES.items()))
    (folder / "p.tsv").write_text("state\tGeorgia (U.S. state)\ncountry\tGeorgia (country)\n")
    files = {"triples": "t.tsv", "names": "n.tsv", "titles": "p.tsv"}
    joiner.make_dataset(**{role: folder / name for role, name in files.items()}, data=folder / "d")
    run = joiner.train("transe", data=folder / "d", out=folder / "run", settings={"threads": 1})
    return InventoryLinker(Inventory(Run.open(run.path)))


def sentences(text):
    prose = Prose(text)
    return [prose.quote(*prose.firsts[n : n + 2]) for n in range(len(prose.firsts) - 1)]


@pytest.mark.parametrize(
    "expected",
    [
        ["Dr. J. R. Lee of St. Louis paid $3.50, e.g. in the U.S. Army.", "He left."],
        ["She moved to the U.S.", "It was cold!", '"Was it?"', "Yes."],
        ["Mamma Mia! is a musical.", "It ran (for years).", "Then it closed."],
        ["ann was born in rome .", "bob was not ."],
    ],
)
def test_sentences_end_at_full_stops_and_not_at_abbreviations(expected):
    assert sentences(" ".join(expected)) == sentences("\n".join(expected)) == expected


def test_wrapped_lines_are_joined_but_headings_and_items_are_not():
    text = (
        "Early life\nThe mathematician and writer Ada Lovelace was born\nNear London.\n\n- A\n- B"
    )
    assert sentences(text) == [
        "Early life",
        "The mathematician and writer Ada Lovelace was born Near London.",
        "- A",
        "- B",
    ]
    assert sentences("北京是首都。上海很大。") == ["北京是首都。", "上海很大。"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("He left Atlanta for Georgia.", "Atlanta state"),
        ("He left Tbilisi for Georgia.", "Tbilisi country"),
        (f"He left Tbilisi for {mark_link('Georgia (U.S. state)', 'there')}.", "Tbilisi state"),
        (f"He saw {mark_link('Atlanta, Texas', 'Atlanta')}.", ""),
        ("We saw Lincoln twice.", "film"),
        ("Abraham Lincoln spoke, and then Lincoln left.", "abe abe"),
        ("It is in St Louis, and St. Louis is not New York's.", "stl stl ny"),
        ("We found IL 6 and IL-6, but no IL-12.", "il6 il6"),
        ("Seizures follow a fever, said the man who led the WHO.", "seizure fever who"),
        ("北京是中国的首都。", "bj cn"),
        ("", ""),
    ],
)
def test_names_are_linked_by_spelling_and_context(linker, text, expected):
    entities = linker.link([text]).mentions.entities
    assert [linker.inventory.entity(number).id for number in entities] == expected.split()


def test_a_surname_does_not_reach_into_another_file(linker):
    entities = linker.link(["Abraham Lincoln spoke.", "We saw Lincoln twice."]).mentions.entities
    assert [linker.inventory.entity(number).id for number in entities] == ["abe", "film"]


@pytest.mark.parametrize(
    ("text", "denied"),
    [
        ("The fever was caused by IL-6.", [False]),
        ("The fever was not caused by IL-6.", [True]),
        ("The fever wasn’t, however, caused by IL-6.", [True]),
        ("There is no evidence that IL-6 causes fever.", [True]),
        ("IL-6 failed to cause fever.", [True]),
        ("IL-6 and fever are not related.", [True]),
        ("IL-6 does not cause fever or seizures.", [True, True, True]),
        ("IL-6 causes not only fever.", [False]),
        ("IL-6, which nobody had not heard of, causes fever.", [False]),
        ("IL-6 (not a drug) causes fever.", [False]),
        ("IL-6 causes fever, not seizures.", [False, True, True]),
        ("IL-6 does not hurt but causes fever.", [False]),
        ("It does not hurt. IL-6 causes fever.", [False]),
    ],
)
def test_a_negation_reaches_to_the_end_of_its_clause(linker, text, denied):
    prose, mentions, _ = linker.link([text])
    assert contexts_of(prose, mentions, neighbouring(prose, mentions)).denied.tolist() == denied


@pytest.mark.parametrize(
    ("text", "asserted"),
    [
        ("We tested whether IL-6 causes fever.", [False]),
        ("Does IL-6 cause fever?", [False]),
        ("IL-6 may be a cause of fever.", [False]),
        ("IL-6 may cause fever.", [True]),
        (
            "IL-6 causes fever, and Atlanta lies in Georgia.",
            [True, False, False, False, False, True],
        ),
        ("Atlanta and Macon lie in Georgia.", [True, True, True]),
        ("IL-6 causes fever, seizures, and Macon in adults.", [True] * 6),
    ],
)
def test_suppositions_and_pairs_across_clauses_are_weak_evidence(linker, text, asserted):
    prose, mentions, _ = linker.link([text])
    offsets = contexts_of(prose, mentions, neighbouring(prose, mentions)).offsets
    assert (offsets > -2).tolist() == asserted


PIECES = [
    *NAMES.values(),
    *" \n.,-(\")'_+",
    "not",
    "\n\n",
    "é",
    "😀",
    mark_link("Georgia (country)", ""),
]


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.lists(st.lists(st.sampled_from(PIECES)).map("".join), min_size=1, max_size=3))
def test_any_text_gives_mentions_in_order_and_inside_it(linker, texts):
    prose, mentions, _ = linker.link(texts)
    bounds = np.column_stack(mentions[:2]).ravel()
    assert (np.diff([0, *bounds, len(prose)]) >= 0).all()
    contexts = contexts_of(prose, mentions, neighbouring(prose, mentions))
    places = contexts.places
    assert (np.diff(places[:, :6]) >= 0).all()
    assert (np.diff(features_of(plain_wording(prose.keys), contexts, margin=8).starts) > 0).all()
