"""Which entity a name means, by links, page titles and contexts."""

import random
import re

import pytest
from planted import preprocess

from joiner.preprocess.anchors.finding import find_anchors


@pytest.fixture
def anchored(tmp_path):
    """Links are written [page|text]. An entity with no row in `names` is named by its id."""

    def anchored(lines, names, titles=None, triples=(), test=()):
        text = re.sub(r"\[(.+?)\|(.+?)\]", r'<a href="\1">\2</a>', "\n".join(lines))
        (tmp_path / "text.txt").write_text(text)
        tables = {
            "triples": [(h, "r", t) for h, t in [*triples, *((key, "Q0") for key in names)]],
            "test": [(h, "r", t) for h, t in test],
            "names": names.items(),
            "titles": (titles or {}).items(),
        }
        files = {role: tmp_path / f"{role}.tsv" for role, rows in tables.items() if rows}
        for role, path in files.items():
            path.write_text("".join("\t".join(row) + "\n" for row in tables[role]))
        files |= {"text": [tmp_path / "text.txt"], "triples": [files["triples"]]}
        dataset = preprocess(tmp_path / "data", **files, min_count=1, overwrite=True)
        anchors = find_anchors(dataset)
        pairs = zip(anchors.words, anchors.entities, strict=True)
        return {dataset.vocabulary.words[word]: dataset.graph.entities[e] for word, e in pairs}

    return anchored


@pytest.mark.parametrize(
    ("title", "targets", "unlinked", "kept"),
    [
        ("Old Mill", ["Elsewhere"] * 2, 200, False),
        ("Old Mill", ["Elsewhere"], 200, True),
        ("Old Mill", ["Elsewhere", "Yonder", "Old Mill"], 200, True),
        ("March", ["Elsewhere"] * 2, 200, True),
        ("March", ["Elsewhere"] * 2, 20, False),
        ("March (film)", ["March (film)"] * 5, 200, True),
        ("March (film)", ["March (film)"] * 2, 200, False),
    ],
)
def test_links_veto_or_confirm_a_name(anchored, title, targets, unlinked, kept):
    lines = [f"in [{page}|March]" for page in targets] + ["in March"] * unlinked
    assert anchored(lines, {"m": "March"}, {"m": title}) == ({"march": "m"} if kept else {})


def test_a_title_is_an_alias(anchored):
    found = anchored(["in the United States"], {"us": "America"}, {"us": "United States"})
    assert found == {"united_states": "us"}


def test_a_qualifier_does_not_join_the_name(anchored):
    found = anchored(["in Reno, Nevada"], {"r": "Reno", "n": "Nevada"}, {"r": "Reno, Nevada"})
    assert found == {"reno": "r", "nevada": "n"}


def test_the_bare_title_beats_more_triples(anchored):
    names, titles = {"ga": "Athens", "gr": "Athens"}, {"ga": "Athens, Georgia", "gr": "Athens"}
    assert anchored(["in Athens"], names, None, [("ga", "Q1")]) == {"athens": "ga"}
    assert anchored(["in Athens"], names, titles, [("ga", "Q1")]) == {"athens": "gr"}


@pytest.mark.parametrize(
    ("line", "split", "expected"),
    [
        ("so Spielberg made Lincoln", "triples", "film"),
        ("so Spielberg made Lincoln", "test", None),
        ("so Spielberg made\nthe speech of Lincoln", "triples", None),
        ("so Spielberg " + "and so " * 10 + "Lincoln", "triples", None),
    ],
)
def test_a_qualified_name_needs_training_neighbours_nearby(anchored, line, split, expected):
    names, titles = {"film": "Lincoln", "s": "Spielberg"}, {"film": "Lincoln (2012 film)"}
    found = anchored([line] * 9, names, titles, **{split: [("film", "s")]})
    assert found.get("lincoln") == expected


@pytest.mark.parametrize(("near", "expected"), [("Tbilisi", "country"), ("Atlanta", "state")])
def test_contexts_choose_among_namesakes(anchored, near, expected):
    names = {"country": "Georgia", "state": "Georgia", "t": "Tbilisi", "a": "Atlanta"}
    lines = [f"from {near} in Georgia"] * 20 + ["in Tbilisi", "in Atlanta"] * 30
    found = anchored(lines, names, None, [("country", "t"), ("state", "a")])
    assert found["georgia"] == expected


TOWNS = [f"Town{a}{b}" for a in "abcdefgh" for b in "abcde"]
TWINS = list(zip(TOWNS[::2], TOWNS[1::2], strict=True))


@pytest.mark.parametrize(
    ("name", "neighbour", "related", "kept"),
    [
        ("Heat", TOWNS[0], True, False),
        ("Heat", TOWNS[0], False, True),  # the text says nothing of the graph
        ("Heat", "Unheard", True, True),
        ("heat", TOWNS[0], True, True),
    ],
)
def test_a_misfit_goes_only_where_contexts_tell(anchored, name, neighbour, related, kept):
    draw = random.Random(0)
    pairs = TWINS * 60 if related else [draw.sample(TOWNS, 2) for _ in range(1200)]
    lines = [f"from {a} to {b}" for a, b in pairs] + [f"the {name} rose"] * 60
    found = anchored(lines, {"h": name}, None, [*TWINS, ("h", neighbour)])
    assert found == {town.lower(): town for town in TOWNS} | ({"heat": "h"} if kept else {})


def test_vetoes_do_not_make_the_graphs_capitals_seem_habitual(anchored):
    films, nouns = ["Lincoln", "Nixon"], ["Heat", "Crash", "Milk"]
    lines = [f"of {film}" for film in films] + [f"the {noun.lower()}" for noun in nouns]
    titles = {film: f"{film} (film)" for film in films}
    assert anchored(lines, {name: name for name in films + nouns}, titles) == {}
