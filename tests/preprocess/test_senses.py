"""Which entity a name means, by hyperlinks, page titles, contexts and peers."""

import random
import re

import pytest
from planted import preprocess

from joiner.preprocess.anchors.finding import find_anchors


@pytest.fixture
def anchored(tmp_path):
    """Links are written [page|text]. An entity with no row in `names` is named by its id."""

    def anchored(lines, names, titles=None, triples=(), test=(), kinds=()):
        text = re.sub(r"\[(.+?)\|(.+?)\]", r'<a href="\1">\2</a>', "\n".join(lines))
        (tmp_path / "text.txt").write_text(text)
        tables = {
            "triples": [(h, "r", t) for h, t in [*triples, *((key, "Q0") for key in names)]],
            "test": [(h, "r", t) for h, t in test],
            "names": names.items(),
            "titles": (titles or {}).items(),
        }
        tables["triples"] += [(key, kind, "Q0") for kind in kinds for key in kinds[kind]]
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
def test_hyperlinks_veto_or_confirm_a_name(anchored, title, targets, unlinked, kept):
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


FITTING = [f"from {a} to {b}" for a, b in TWINS * 60]


@pytest.mark.parametrize(
    ("after", "near", "kept"),
    [("army", 6, False), ("army", 30, True), ("slept", 6, True), (", army", 6, True)],
)
def test_a_name_that_is_used_as_an_adjective_needs_a_better_fit(anchored, after, near, kept):
    lines = [*FITTING, *["the army, the end"] * 700, *[f"of Ruritanian {after}"] * (60 - near)]
    lines += [f"of Ruritanian {after} in {TOWNS[0]}"] * near
    found = anchored(lines, {"r": "Ruritanian"}, None, [*TWINS, ("r", TOWNS[0])])
    assert ("ruritanian" in found) == kept


FILMS = [town.replace("Town", "Film") for town in TOWNS]


@pytest.fixture
def among_peers(anchored):
    """The towns' names fit their contexts, and the films' do not."""

    def among_peers(lines, triples, town=(), film=()):
        lines = [*FITTING, *[f"of {name}" for name in FILMS] * 60, *lines]
        triples = [*TWINS, *((name, TOWNS[0]) for name in FILMS), *triples]
        kinds = {"town": [*TOWNS, *town], "film": [*FILMS, *film]}
        names = dict.fromkeys([*town, *film], "Fargo")
        return anchored(lines, names, None, triples, kinds=kinds).get("fargo")

    return among_peers


@pytest.mark.parametrize("near", [2, 5])  # either side of the fit that is needed without peers
@pytest.mark.parametrize(("kind", "expected"), [("town", "x"), ("film", None)])
def test_peers_decide_a_middling_fit(among_peers, near, kind, expected):
    lines = ["of Fargo"] * (100 - near) + [f"from {TOWNS[0]} to Fargo"] * near
    assert among_peers(lines, [("x", TOWNS[0])], **{kind: ["x"]}) == expected


@pytest.mark.parametrize(("kind", "expected"), [("town", "x"), ("film", None)])
def test_peers_decide_where_no_neighbour_is_mentioned(among_peers, kind, expected):
    assert among_peers(["of Fargo"] * 60, [], **{kind: ["x"]}) == expected


def test_peers_choose_among_rare_namesakes_before_triples_do(among_peers):
    cast = [("film", f"Actor{letter}") for letter in "abc"]
    assert among_peers(["of Fargo"], cast, town=["town"], film=["film"]) == "town"


@pytest.mark.parametrize(
    ("name", "title", "kept"),
    [
        ("Senate", "Senate", True),
        ("Senate", "Ruritanian Senate", False),
        ("Upper House", "Ruritanian Senate", True),  # a long alias is seldom another's name
    ],
)
def test_a_short_name_that_is_not_the_title_must_fit(anchored, name, title, kept):
    found = anchored([*FITTING, *[f"of {name}"] * 60], {"u": name}, {"u": title}, TWINS)
    assert ("u" in found.values()) == kept


def test_vetoes_do_not_make_the_graphs_capitals_seem_habitual(anchored):
    films, nouns = ["Lincoln", "Nixon"], ["Heat", "Crash", "Milk"]
    lines = [f"of {film}" for film in films] + [f"the {noun.lower()}" for noun in nouns]
    titles = {film: f"{film} (film)" for film in films}
    assert anchored(lines, {name: name for name in films + nouns}, titles) == {}
