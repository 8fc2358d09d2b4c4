"""The anchors benchmark hides hyperlinks, and judges by them."""

import lzma

import pytest
from planted import preprocess

from scripts.bench.anchors import hide_hyperlinks, judge


def test_anchors_are_judged_by_where_most_hidden_hyperlinks_go(tmp_path):
    links = [("New%20York", "New York")] * 6 + [("Lincoln%20Cathedral", "Lincoln")] * 5
    links += [("Lincoln", "Lincoln")] + [("March%20(music)", "March")] * 8 + [("Troy", "Paris")] * 4
    text = "".join(f'in <a href="{page}">{words}</a>\n' for page, words in links)
    (tmp_path / "part.xz").write_bytes(lzma.compress(text.encode()))
    pages = {name: name for name in ("New York", "Lincoln", "March", "Paris")}
    (tmp_path / "triples.tsv").write_text("".join(f"{name}\tis\tQ0\n" for name in pages))

    plain = tmp_path / "plain.txt"
    targets = hide_hyperlinks([tmp_path / "part.xz"], plain)
    assert plain.read_text() == "".join(f"in {words}\n" for _, words in links)
    dataset = preprocess(
        tmp_path / "data", text=[plain], triples=[tmp_path / "triples.tsv"], min_count=1
    )
    assert judge(dataset, targets, pages) == pytest.approx(
        {
            "anchors": 4,
            "judged": 3,
            "right": 1,
            "by_mentions": 6 / 20,
            "by_other_mentions": 6 / 12,
            "by_links": 7 / 24,
        }
    )
