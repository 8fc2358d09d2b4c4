"""The manual's links resolve, and its estimator example runs."""

import re
from urllib.parse import unquote, urlsplit

import numpy as np
import pytest
from markdown_it import MarkdownIt
from pages import DOCS, examples

PAGES = [DOCS.parent / "README.md", DOCS.parent / "CHANGELOG.md", *sorted(DOCS.glob("*.md"))]


def parse(path):
    return MarkdownIt().enable("table").parse(path.read_text("utf-8"))


def anchors(path):
    """Each heading's anchor, as GitHub spells it."""
    tokens = parse(path)
    titles = [tokens[i + 1].content for i, t in enumerate(tokens) if t.type == "heading_open"]
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def broken_links(path):
    for token in (child for block in parse(path) for child in block.children or ()):
        link = token.attrs.get("href") or token.attrs.get("src")
        if link and not (url := urlsplit(link)).scheme:
            target = path.parent / (unquote(url.path) or path.name)
            if not target.exists() or (
                url.fragment and unquote(url.fragment) not in anchors(target)
            ):
                yield link


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_every_relative_link_resolves(path):
    assert list(broken_links(path)) == []


def test_a_missing_page_figure_or_heading_is_noticed(tmp_path):
    path = tmp_path / "a.md"
    path.write_text("# It's `β`\n[a](#its-β) [a](a.md) [b](b.md) ![c](c.svg) [d](a.md#d)", "utf-8")
    assert list(broken_links(path)) == ["b.md", "c.svg", "a.md#d"]


def test_the_estimator_example_learns_a_planted_relation():
    random = np.random.default_rng(0)
    first, noise = random.normal(size=(2, 1200, 100))
    labels = np.arange(1200) % 2
    rows = np.hstack([first, noise + 3 * first * labels[:, None]])
    names = {"rows": rows[:1000], "labels": labels[:1000]}
    (example,) = examples("jointspace.md", "python")
    exec(example, names)
    assert len(names["mapped"]) == 1000
    assert names["model"].score(rows[1000:], labels[1000:]) > 0.9
