"""`tag` against Wikipedia's hidden hyperlinks, beside the commonest entity for each name."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

import joiner
from joiner.store.mentions import Mentions
from joiner.store.run import Run
from joiner.text.linker import in_tokens
from joiner.text.reading import Place
from joiner.text.tagger import Tagger
from scripts.bench.extraction import run_without_hyperlinks
from scripts.bench.hyperlinks import HiddenHyperlinks, pages_of
from scripts.bench.workbench import ResultTable, Workbench

JUDGED_PARTS = "23"  # the weights were fitted on the others
THRESHOLDS = 0.3, 0.5, 0.9  # The first is the default, whose speed is measured.

Tagged = tuple[Place, str]  # a span, and the id of its entity


def measure(bench: Workbench) -> ResultTable:
    path, plain = run_without_hyperlinks(bench)
    run = Run.open(path)
    text = HiddenHyperlinks([bench.data / f"enwiki-links/part-{n}.txt.xz" for n in JUDGED_PARTS])
    pages = pages_of(run)
    figures = {"The commonest entity": _scores([*_commonest(run, text)], text, pages)}
    tags = [
        (Place(*tag[:5]), tag.id, tag.probability)
        for tag in joiner.load(path).iter_tags(plain, min_probability=min(THRESHOLDS))
        if tag.document in text.links
    ]
    for least in THRESHOLDS:
        kept = [(place, key) for place, key, probability in tags if probability >= least]
        figures[f"`tag`, probability {least} or more"] = _scores(kept, text, pages)
    rows = [[label, *(f"{x:.3f}" for x in scores), "", ""] for label, scores in figures.items()]
    timing = bench.time("tag", "--run", path, "--text", plain)
    speed = run.sizes.tokens / timing.seconds
    rows[1][-2:] = f"{speed:,.0f}", f"{timing.peak_bytes / 1e9:.2f} GB"
    columns = ["Recall", "Precision: to entities", "Exact span", "Any overlap"]
    return ResultTable(
        [*columns, "Tokens a second", "Peak memory"], rows, figures | {"speed": speed}
    )


def _commonest(run: Run, text: HiddenHyperlinks) -> Iterator[Tagged]:
    linker = Tagger(run)
    for batch in text.batches:
        prose, passage, tokens = linker.read(batch.texts())
        found = linker.candidates(passage)
        entities = linker.senses.entities[found.senses]
        chosen = entities[found.best(run.graph.degrees[entities].astype(np.float32))]
        mentions = Mentions.certain(np.column_stack([found.starts, found.stops, chosen]))
        places = batch.locate(prose, *in_tokens(mentions, tokens)[:2])
        yield from zip(places, (run.graph.entities[x] for x in chosen.tolist()), strict=True)


def _scores(
    tags: Sequence[Tagged], text: HiddenHyperlinks, pages: Mapping[str, str]
) -> list[float]:
    """Return recall and three precisions. An entity with no page cannot be judged."""
    with_page, found, verdicts = set(pages.values()), set(), []
    for (place, key), link in zip(tags, text.touched(place for place, _ in tags), strict=True):
        if link and key in with_page:
            is_right = pages.get(link.page) == key
            verdicts.append((is_right, link.page in pages, link.text == place.text, True))
            if is_right:
                found.add((place.document, link.start))
    wanted = sum(link.page in pages for links in text.links.values() for link in links)
    right, *judged = np.array(verdicts).T
    return [len(found) / wanted, *(float(right[own].mean()) for own in judged)]
