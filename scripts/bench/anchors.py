"""Name anchors found with a corpus's hyperlinks hidden, and judged by those hyperlinks."""

import lzma
import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from urllib.parse import unquote

from joiner.base.words import Tokeniser
from joiner.formats.text.titles import canonical_title
from joiner.preprocess.anchors.finding import find_anchors
from joiner.store.dataset import Dataset
from scripts.bench.workbench import ResultTable, Workbench
from scripts.command import Figures

HYPERLINK = re.compile(r'<a href="([^"]*)">([^<]*)</a>')
# A word needs this many hyperlinks before they show what it means.
FEWEST_LINKS = 5
# This word nearly always means the month, which nobody links, so its hyperlinks mislead.
MISJUDGED = "march"
PARTS = {"All parts": "0123", "Parts 2 and 3": "23"}

Targets = Mapping[str, Counter[str]]  # for each word: its hyperlinks to each page


def measure(bench: Workbench) -> ResultTable:
    titles = bench.data / "fb15k-237/titles.tsv"
    lines = titles.read_text("utf-8").splitlines()
    pages = {key: canonical_title(title) for key, title in (line.split("\t") for line in lines)}
    figures = {}
    for label, parts in PARTS.items():
        text = bench.folder / "hyperlinks-hidden.txt"
        files = [bench.data / f"enwiki-links/part-{part}.txt.xz" for part in parts]
        targets = hide_hyperlinks(files, text)
        inputs = {"--text": text, **bench.files.graph}
        for given, extra in {"with titles": {"--titles": titles}, "names only": {}}.items():
            dataset = Dataset.open(bench.preprocess("hyperlinks-hidden", inputs | extra))
            figures[f"{label}, {given}"] = judge(dataset, targets, pages)
    columns = [
        "Anchors",
        "Judged",
        "Right",
        "By mentions",
        f"Without `{MISJUDGED}`",
        "Hyperlinks that agree",
    ]
    return ResultTable(columns, [_row(label, found) for label, found in figures.items()], figures)


def hide_hyperlinks(parts: Sequence[Path], plain: Path) -> Targets:
    """Write the text without its hyperlinks, and return where they went."""
    targets: dict[str, Counter[str]] = defaultdict(Counter)
    word_for = Tokeniser.of().word_for
    with plain.open("w", encoding="utf-8") as file:
        for part in parts:
            text = lzma.decompress(part.read_bytes()).decode()
            for (page, words), links in Counter(HYPERLINK.findall(text)).items():
                targets[word_for(words, lowercase=True)][canonical_title(unquote(page))] += links
            file.write(HYPERLINK.sub(r"\2", text))
    return dict(targets)


def judge(dataset: Dataset, targets: Targets, pages: Mapping[str, str]) -> Figures:
    """An anchor is right if no page gets more of its word's hyperlinks than its entity's does."""
    anchors, vocabulary = find_anchors(dataset, "names"), dataset.vocabulary
    total: Counter[str] = Counter()
    for word, entity in zip(anchors.words, anchors.entities, strict=True):
        links = targets.get(vocabulary.words[word], Counter())
        page, mentions = pages.get(dataset.graph.entities[entity]), int(vocabulary.counts[word])
        if page is None:
            continue
        total.update(links=links.total(), agreeing=links[page])
        if links.total() >= FEWEST_LINKS:
            right = links[page] == max(links.values())
            total.update(judged=1, right=int(right), mentions=mentions, meant=mentions * right)
            if vocabulary.words[word] != MISJUDGED:
                total.update(other_mentions=mentions, other_meant=mentions * right)
    return {
        "anchors": len(anchors),
        "judged": total["judged"],
        "right": total["right"],
        "by_mentions": total["meant"] / total["mentions"],
        "by_other_mentions": total["other_meant"] / total["other_mentions"],
        "by_links": total["agreeing"] / total["links"],
    }


def _row(label: str, found: Figures) -> list[str]:
    counts = [f"{found[key]:,}" for key in ("anchors", "judged", "right")]
    shares = [f"{found[key]:.1%}" for key in ("by_mentions", "by_other_mentions", "by_links")]
    return [label, *counts, *shares]
