"""The mentions that `preprocess` stores, and how training reads them."""

import numpy as np
import pytest
from planted import preprocess

from joiner.base.errors import JoinerError
from joiner.preprocess import build
from joiner.preprocess.anchors.finding import anchors_of
from joiner.store.anchors import Anchors
from joiner.store.mentions import Mentions
from joiner.text.mentions import mentions_of
from joiner.text.name_index import Source, variants_of

NAMES = {
    "state": "Georgia",
    "country": "Georgia",
    "abe": "Abraham Lincoln",
    "film": "Heat",
    "Atlanta": "Atlanta",
    "Tbilisi": "Tbilisi",
}
FILLER = "and so on " * 100 + "\n"  # It puts the lines around it out of each other's reach.


@pytest.fixture
def make(tmp_path):
    def make(text, min_count=1):
        triples = "Atlanta\tin\tstate\nTbilisi\tin\tcountry\nabe\tsaw\tfilm\n"
        files = {"text": text, "triples": triples, "titles": "abe\tAbraham Lincoln\n"}
        files["names"] = "".join(f"{key}\t{name}\n" for key, name in NAMES.items())
        for role, content in files.items():
            (tmp_path / role).write_text(content)
        given = {role: tmp_path / role for role in files}
        return preprocess(tmp_path / "data", **given, min_count=min_count, phrases=False)

    return make


def listed(dataset, mentions):
    words, entities = dataset.vocabulary.words, dataset.graph.entities
    return [
        (" ".join(words[token] for token in dataset.tokens[start:stop]), entities[entity])
        for start, stop, entity in zip(*mentions[:3], strict=True)
    ]


def test_each_mention_of_a_shared_name_goes_by_its_neighbours(make):
    dataset = make(f"from Atlanta to Georgia\n{FILLER}from Tbilisi to Georgia\n")
    found = [entity for _, entity in listed(dataset, dataset.mentions)]
    assert found == ["Atlanta", "state", "Tbilisi", "country"]


def test_positions_hold_across_batches_merged_names_and_dropped_words(make, monkeypatch):
    lines = ["rare1 so Abraham Lincoln so Atlanta\n", "rare2\n", "so Atlanta so Abraham Lincoln\n"]
    monkeypatch.setattr(build, "gather", lambda *_: map(str.encode, lines))
    dataset = make("", min_count=2)
    abe, atlanta = ("abraham_lincoln", "abe"), ("atlanta", "Atlanta")
    assert listed(dataset, dataset.mentions) == [abe, atlanta, atlanta, abe]


def test_surnames_and_hyperlinks_are_mentions_but_ordinary_words_are_not(make):
    text = 'So Abraham Lincoln and <a href="Abraham%20Lincoln">he</a>, said Lincoln.\n'
    dataset = make(text + "In Heat, the heat is just heat.\n")
    expected = [("abraham_lincoln", "abe"), ("he", "abe"), ("lincoln", "abe")]
    assert listed(dataset, dataset.mentions) == expected


def test_a_dataset_without_stored_mentions_is_linked_from_its_tokens(make):
    dataset = make("So Abraham Lincoln left Atlanta, Georgia in the heat.\nAbraham\nLincoln\n")
    found = mentions_of(dataset.but(mentions=None), anchors_of(dataset))
    expected = [("abraham_lincoln", "abe"), ("atlanta", "Atlanta"), ("georgia", "state")]
    assert listed(dataset, found) == expected


def test_hand_made_anchors_add_mentions_and_overrule_the_linker(make):
    dataset = make("from Atlanta to Georgia with abe\n")
    words = np.array([dataset.vocabulary.index[word] for word in ("georgia", "abe")], np.int32)
    entities = np.array([dataset.graph.entities.index(x) for x in ("country", "abe")], np.int32)
    anchors = anchors_of(dataset).overridden_by(Anchors(words, entities, 0 * words, 0 * words))
    found = [entity for _, entity in listed(dataset, mentions_of(dataset, anchors))]
    assert found == ["Atlanta", "country", "abe"]


def test_mentions_are_checked_as_they_are_read(make):
    dataset = make("from Atlanta to Georgia\n")
    with pytest.raises(JoinerError, match="out of range"):
        Mentions.load(dataset, token_count=2, entity_count=len(NAMES))


def test_variants_record_each_of_their_sources():
    found = variants_of(["Lincoln (film)", "Abe"], ["Lincoln, Nebraska", "City"], plurals=True)
    assert found["Lincoln (film)"] == Source.MAIN
    assert found["Abe"] == Source.ALIAS
    assert found["Lincoln"] == Source.BARE | Source.SHORT_TITLE
    assert (found["City"], found["Cities"]) == (Source.TITLE, Source.PLURAL)
