"""Anchors from links and from a user's file, and their listing."""

import re

import pytest
from planted import preprocess

from joiner.preprocess.anchors.finding import find_anchors

ENTITIES = {"ny": "New York", "fr": "Paris", "tx": "Paris, Texas", "co": "Apple Inc.", "=x": "=1+1"}


@pytest.fixture
def build(tmp_path):
    """Links are written [page|text], and each entity's page is its id."""

    def build(text, min_count=2):
        files = {
            "text.txt": re.sub(r"\[(.+?)\|(.+?)\]", r'<a href="\1">\2</a>', text),
            "g.tsv": "".join(f"{key}\tis\tQ0\n" for key in ENTITIES),
            "names.tsv": "".join(f"{key}\t{name}\n" for key, name in ENTITIES.items()),
            "titles.tsv": "".join(f"{key}\t{key}\n" for key in ENTITIES),
        }
        for name, content in files.items():
            (tmp_path / name).write_text(content)
        text, graph, names, titles = (tmp_path / name for name in files)
        options = {"names": names, "titles": titles, "min_count": min_count}
        return preprocess(tmp_path / "data", text=[text], triples=[graph], **options)

    return build


def anchored(dataset, kind="all"):
    anchors = find_anchors(dataset, kind)
    pairs = zip(anchors.words, anchors.entities, strict=True)
    return {dataset.vocabulary.words[word]: dataset.graph.entities[e] for word, e in pairs}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("in [ny|Gotham]\n" * 2 + "in Gotham\n" * 20, {"gotham": "ny"}),
        ("in [ny|Big Apple]\n" * 2 + "in Big Apple\n" * 20, {"big_apple": "ny"}),
        ("in [ny|Gotham]\n" + "in Gotham\n" * 5, {}),
        ("in [fr|Paris]\n" + "in Paris\n" * 5, {"paris": "fr"}),
        ("See [ny|here]\n" * 9, {}),
        ("In [ny|the city]\n" + "In the city\n" * 4, {}),
        ("A [ny|town]\n" * 2 + "A town\n" * 20, {}),
        ("In [ny|1898], [ny|1920s], [ny|N] or [ny|1914-1918]\n" * 9, {}),
        ("at [co|Apple]\n" * 5 + "an apple\n" * 6, {}),
        ("in [ny|Gotham] or [Batman|Gotham]\n" * 5, {}),
        ("in [ny|Gotham] or [ny|Gotham] or [fr|Gotham]\n", {"gotham": "ny"}),
        ("in [ny|Old Gotham] or Gotham, Gotham\n", {}),
        ("我们都爱[ny|纽约]的天气\n" * 2, {"纽约": "ny"}),
    ],
)
def test_which_links_anchor(build, text, expected):
    assert anchored(build(text), "links") == expected


def test_a_links_text_is_one_token_wherever_it_stands(build):
    dataset = build("in [ny|Big Apple]\n" * 2 + "in Big Apple, a big apple\n", min_count=3)
    assert (dataset.vocabulary.words, dataset.vocabulary.counts.tolist()) == (
        ["in", "big_apple"],
        [3, 3],
    )


@pytest.mark.parametrize(("links", "winner"), [(1, "fr"), (2, "tx")])
def test_two_links_overrule_a_name(build, links, winner):
    dataset = build("in [tx|Paris]\n" * links + "in Paris\n")
    assert anchored(dataset) == {"paris": winner}
    assert anchored(dataset, "names") == ({"paris": "fr"} if links == 1 else {})


TEXT = "in [ny|Gotham], [ny|New York], Paris, Paris, Paris, [=x|Sum]\n" * 2 + "in [Bat|Gotham]\n"


def test_kinds_and_listing(build, joiner):
    build(TEXT)
    for kind, expected in {"names": (2, 2, 0), "links": (3, 0, 3), "all": (4, 2, 3)}.items():
        result = joiner.json("anchors", "--kind", kind)
        assert (result["anchors"], result["by_name"], result["by_link"]) == expected
    assert "gotham" in joiner("anchors").stdout
    assert joiner("anchors", "--list").stdout.splitlines() == [
        "word\tentity\tname\tsource\tmentions\tlinks\tother_links",
        "paris\tfr\tParis\tname\t6\t0\t0",
        "gotham\tny\tNew York\tlinks\t3\t2\t1",
        "sum\t'=x\t'=1+1\tlinks\t2\t2\t0",
        "new_york\tny\tNew York\tname and links\t2\t2\t0",
    ]


def test_a_listing_can_be_read_back(build, joiner, tmp_path):
    build(TEXT)
    (tmp_path / "own.tsv").write_text(joiner("anchors", "--list").stdout)
    assert joiner.json("anchors", "--from", "own.tsv")["anchors"] == 4
    assert joiner.json("anchors")["by_name"] == 0


def test_own_anchors(build, joiner, tmp_path):
    build(TEXT)
    (tmp_path / "own.csv").write_text("ID;Phrase\ntx;New York\nfr;Rome\nQ9;Paris\ntx;new york\n")
    shown = joiner("anchors", "--from", "own.csv").stderr
    assert "'Rome' (line 3)" in shown
    assert "'Q9' (line 4)" in shown
    listed = joiner.json("anchors", "--list")["list"]
    assert [(row["word"], row["entity"], row["source"]) for row in listed] == [
        ("new_york", "tx", "file")
    ]
    both = joiner.json("anchors", "--from", "own.csv", "--kind", "names", "--list")
    assert [row["entity"] for row in both["list"]] == ["fr", "tx"]
    assert list(both["dropped"].values()) == [1, 1]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("Paris,fr\nGotham,ny\nparis,tx\n", "line 3: 'paris' is tied to 'tx', but line 1"),
        ("fr,Paris\n", "must be word, entity id"),
    ],
)
def test_a_bad_file_leaves_the_anchors(build, joiner, tmp_path, rows, message):
    build(TEXT)
    joiner("anchors", "--kind", "links")
    (tmp_path / "own.csv").write_text(rows)
    assert message in joiner("anchors", "--from", "own.csv", status=1).stderr
    assert joiner.json("anchors", "--list")["anchors"] == 3
