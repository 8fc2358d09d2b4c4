"""Extraction from raw text: the new facts against held-out triples."""

import json
from pathlib import Path

import numpy as np

from joiner.base.arrays import Ids, Numbers
from joiner.base.files import Encodings
from joiner.relations.extraction.extractor import Extractor
from joiner.relations.extraction.pooling import pool
from joiner.store.graph import are_among
from joiner.text.reading import read_files
from scripts.bench.anchors import hide_hyperlinks
from scripts.bench.workbench import ResultTable, Workbench
from scripts.command import joiner

TOPS = 100, 1_000


def run_without_hyperlinks(bench: Workbench) -> tuple[Path, Path]:
    """Return a run and its text, with the hyperlinks hidden from both."""
    text, run = bench.folder / "extraction.txt", bench.run_path("extraction")
    if "extraction" not in bench.made:
        hide_hyperlinks(sorted((bench.data / "enwiki-links").glob("part-*")), text)
        folder, names = bench.data / "fb15k-237", bench.folder / "names-and-aliases.tsv"
        names.write_bytes(
            b"".join((folder / f"{x}.tsv").read_bytes() for x in ("names", "aliases"))
        )
        inputs = {"--text": text, "--names": names, "--titles": folder / "titles.tsv"}
        dataset = bench.preprocess("extraction", bench.files.graph | inputs)
        trained = joiner("train", "--data", dataset, "--out", run, "--overwrite")
        bench.made["extraction"] = trained["seconds"]
    return run, text


def _extractor(bench: Workbench) -> tuple[Path, Path]:
    (run, text), out = run_without_hyperlinks(bench), bench.folder / "extractor"
    if "extractor" not in bench.made:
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
