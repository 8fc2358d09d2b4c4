"""Extraction from raw text: the new facts against held-out triples, and the linking of names."""

import json
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np

from joiner.base.arrays import Ids, Numbers
from joiner.base.files import Encodings
from joiner.formats.text.documents import TextReader
from joiner.formats.text.hyperlinks import without_marks
from joiner.formats.text.titles import unqualified
from joiner.relations.extraction.extractor import Extractor
from joiner.relations.extraction.pooling import pool
from joiner.store.graph import are_among
from joiner.text.linker import in_tokens
from joiner.text.reading import BATCH_SIZE, read_files
from scripts.bench.anchors import hide_hyperlinks
from scripts.bench.workbench import ResultTable, Workbench
from scripts.command import joiner

TOPS = 100, 1_000
JUDGED_PARTS = "23"  # the linker's weights were fitted on the others


def _extractor(bench: Workbench) -> tuple[Path, Path]:
    """Return an extractor and its text, with the hyperlinks hidden from both."""
    text, out = bench.folder / "extraction.txt", bench.folder / "extractor"
    if "extractor" not in bench.made:
        hide_hyperlinks(sorted((bench.data / "enwiki-links").glob("part-*")), text)
        folder, names = bench.data / "fb15k-237", bench.folder / "names-and-aliases.tsv"
        names.write_bytes(
            b"".join((folder / f"{x}.tsv").read_bytes() for x in ("names", "aliases"))
        )
        inputs = {"--text": text, "--names": names, "--titles": folder / "titles.tsv"}
        dataset = bench.preprocess("extraction", bench.files.graph | inputs)
        run = bench.run_path("extraction")
        joiner("train", "--data", dataset, "--out", run, "--overwrite")
        bench.made["extractor"] = bench.time("extractor", run, "--out", out, "--overwrite").seconds
    return out, text


def facts(bench: Workbench) -> ResultTable:
    folder, text = _extractor(bench)
    timing = bench.time("extract", folder, "--text", text, "--json")
    extractor = Extractor.open(folder)
    run, model = extractor.run, extractor.model
    given = np.concatenate([run.triples("train"), run.triples("valid")])

    def precisions(triples: Ids, scores: Numbers) -> list[float]:
        new = ~are_among(triples, given)
        best = triples[new][np.argsort(-scores[new], kind="stable")[: max(TOPS)]]
        return [float(are_among(best[:top], run.triples("test")).mean()) for top in TOPS]

    evidence = pool(model, extractor.linker, read_files([text], [], Encodings()))
    found = {"The text alone": precisions(extractor.triples(evidence), evidence.log_odds(model))}
    table = [[label, *(f"{x:.1%}" for x in shares), "", ""] for label, shares in found.items()]
    speed = run.sizes.tokens / timing.seconds
    table[-1][-2:] = f"{speed:,.0f}", f"{timing.peak_bytes / 1e9:.2f} GB"
    listed = len(json.loads(timing.output)["results"])
    figures = found | {"speed": speed, "listed": listed, "fitting": bench.made["extractor"]}
    return ResultTable(
        [*(f"Top {x:,}" for x in TOPS), "Tokens a second", "Peak memory"], table, figures
    )


def linking(bench: Workbench) -> ResultTable:
    linker = Extractor.open(_extractor(bench)[0]).linker
    run, bearers = linker.inventory.run, defaultdict(set)
    for entity, (names, titles) in enumerate(zip(run.graph.names, run.pages, strict=True)):
        for name in [*names, *unqualified(titles)]:
            bearers[name.casefold()].add(entity)
    judged = []  # a shared name, the entity that its hyperlink leads to, and the linker's
    for part in JUDGED_PARTS:
        for text in TextReader(BATCH_SIZE).read(bench.data / f"enwiki-links/part-{part}.txt.xz"):
            prose, passage, tokens = linker.read([str(text)])
            hyperlinks = in_tokens(passage.linked(), tokens)
            found = linker.link([without_marks(str(text))]).mentions
            chosen = {(a, b): entity for a, b, entity in np.column_stack(found[:3]).tolist()}
            for start, stop, entity in np.column_stack(hyperlinks[:3]).tolist():
                name = prose.quote(start, stop).casefold()
                if entity in bearers[name] and len(bearers[name]) > 1:
                    judged.append((name, entity, chosen.get((start, stop))))
    degrees, answered = run.graph.degrees, [row for row in judged if row[2] is not None]
    figures = {}
    for title, some in {"Every hyperlink": judged, "Those taken for a name": answered}.items():
        right = Counter(meant == max(bearers[name], key=degrees.item) for name, meant, _ in some)
        ours = sum(meant == taken for _, meant, taken in some)
        figures[title] = len(some), right[True] / len(some), ours / len(some)
    rows = [[title, f"{n:,}", f"{a:.1%}", f"{b:.1%}"] for title, (n, a, b) in figures.items()]
    return ResultTable(["Hyperlinks", "The commonest entity", "joiner"], rows, figures)
