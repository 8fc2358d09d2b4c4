"""Extraction from raw text: facts that are written plainly, and its speed."""

from pathlib import Path

from joiner.relations.extraction.extractor import Extractor
from scripts.bench.anchors import hide_hyperlinks
from scripts.bench.plain_facts import FREEBASE, plain_facts
from scripts.bench.workbench import ResultTable, Workbench
from scripts.command import joiner

LIKELY = 0.5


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
    folder = _extractor(bench)[0]
    run, plain, figures = Extractor.open(folder).run, bench.folder / "plain-facts.txt", {}
    for label, other_tails in ("Held-out facts", False), ("With other tails", True):
        written = plain_facts(run, FREEBASE, plain, other_tails=other_tails)
        listed = joiner("extract", folder, "--text", plain)["results"]
        chances = {(x["head"], x["relation"], x["tail"]): x["probability"] for x in listed}
        found = [chances[fact] for fact in written if fact in chances]
        likely = sum(chance >= LIKELY for chance in found)
        figures[label] = {"facts": len(written), "found": len(found), "likely": likely}
    rows = [[label, *map(str, own.values())] for label, own in figures.items()]
    return ResultTable(["Sentences", "Found", f"At {LIKELY} or more"], rows, figures)


def speed(bench: Workbench) -> ResultTable:
    folder, text = _extractor(bench)
    timing = bench.time("extract", folder, "--text", text)
    figures = {
        "speed": Extractor.open(folder).run.sizes.tokens / timing.seconds,
        "memory": timing.peak_bytes / 1e9,
        "fitting": bench.made["extractor"],
    }
    cells = f"{figures['speed']:,.0f}", f"{figures['memory']:.2f} GB", f"{figures['fitting']:.0f} s"
    return ResultTable(
        ["Tokens a second", "Peak memory", "`extractor`"], [["`extract`", *cells]], figures
    )
