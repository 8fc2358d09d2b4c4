"""The other commands, on a small ontology and on a large graph, and how training scales."""

import lzma
import time
import zlib
from collections.abc import Callable
from pathlib import Path

import joiner
from joiner.store.run import Run
from scripts.bench.jobs import Version, cells, genes_files, this_version, train_genes
from scripts.bench.workbench import ResultTable, Workbench
from scripts.command import Figures

TEXTS = 1_000


def measure(bench: Workbench) -> ResultTable:
    version = this_version(bench)
    version.warm_up()
    version.train("pato")
    if not version.run("genes").exists():
        train_genes(version, "genes", genes_files(bench))
    small, large = (_time_commands(version, name) for name in ("pato", "genes"))
    rows = [
        [
            f"`{command}`",
            *(
                f"{own[command][way]:.2f} s"
                for own in (small, large)
                for way in ("shell", "python")
            ),
            f"{large[command]['serial']:.0%}",
        ]
        for command in small
    ]
    columns = ["PATO", "In Python", "genes", "In Python", "Serial share, genes"]
    return ResultTable(columns, rows, {"pato": small, "genes": large})


def _time_commands(version: Version, name: str) -> Figures:
    """In Python each call is timed the second time, when the run has loaded what it needs."""
    path, folder = version.run(name), version.folder
    text, out, extractor = folder / "texts.txt", folder / "vectors.bin", folder / "extractor"
    texts = [line for line in Run.open(path).descriptions if line]
    text.write_text("\n".join(texts[:: len(texts) // TEXTS][:TEXTS]) + "\n", "utf-8")
    version.time("extractor", path, "--out", extractor, "--overwrite")
    run, writing = joiner.load(path), ("--out", out, "--overwrite")
    commands: dict[str, tuple[tuple[object, ...], Callable[[], object]]] = {
        "audit": (("--run", path), run.audit),
        "match": (("--run", path, "--queries", text), lambda: run.match(queries=text)),
        "tag": (("--run", path, "--text", text), lambda: run.tag(text)),
        "extract": ((extractor, "--text", text), lambda: joiner.extract_facts(extractor, text)),
        "embed": (
            (path, "--text", text, *writing),
            lambda: run.embed_file(text, out, overwrite=True),
        ),
        "export": (
            (path, "--what", "entities", *writing),
            lambda: run.export(out, what="entities", overwrite=True),
        ),
    }
    figures = {}
    for command, (arguments, call) in commands.items():
        timing = version.time(command, *arguments)
        call()
        started = time.perf_counter()
        call()
        seconds = time.perf_counter() - started
        figures[command] = {
            "shell": timing.seconds,
            "python": seconds,
            "serial": timing.serial_share,
        }
    return figures


def scaling(bench: Workbench) -> ResultTable:
    version, files = this_version(bench), genes_files(bench)
    version.warm_up()
    tenth = _write_tenth(files["--triples"], version.folder / "tenth.tsv")
    small = train_genes(version, "tenth", files | {"--triples": tenth})
    whole = train_genes(version, "genes", files)
    rows = [[label, *cells(small[label], own)[:3]] for label, own in whole.items()]
    sizes = [Run.open(version.run(name)).sizes for name in ("tenth", "genes")]
    counts = {
        "Triples": [x.triples["train"] for x in sizes],
        "Entities": [x.entities for x in sizes],
    }
    shown = [[label, f"{a:,}", f"{b:,}", f"{a / b:.0%}"] for label, (a, b) in counts.items()]
    return ResultTable(["A tenth", "The whole", "Share"], shown + rows, {"rows": shown + rows})


def _write_tenth(source: Path, out: Path) -> Path:
    """Keep all the triples of a tenth of the heads."""
    with lzma.open(source) as lines:
        out.write_bytes(b"".join(x for x in lines if zlib.crc32(x.partition(b"\t")[0]) % 10 == 0))
    return out
