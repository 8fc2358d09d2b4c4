"""The speed and memory of `preprocess`, on real inputs and on generated ones."""

import json
import shutil
from pathlib import Path
from string import ascii_lowercase

import numpy as np

from joiner.base.files import expand
from joiner.formats.text.documents import TextReader
from joiner.preprocess.corpus.batches import BATCH_SIZE
from scripts.bench import peers
from scripts.bench.timing import THREADS, time_with_workers
from scripts.bench.workbench import ResultTable, Workbench, flags_of
from scripts.command import Figures, announce, command_line

COPIES = 10
TRIPLES, RELATIONS = 5_000_000, 300
ITEMS = 100_000
LANGUAGES = {
    **dict.fromkeys(("en", "de", "fr", "es", "it", "nl", "pt-br", "sv"), "Item"),
    **{"ru": "Предмет", "ar": "عنصر", "zh-hans": "项目", "ja": "項目"},
}


def measure(bench: Workbench) -> ResultTable:
    folder = bench.folder / "preprocess"
    folder.mkdir(exist_ok=True)
    text, table, dump = bench.files.text["--text"], folder / "triples.tsv", folder / "truthy.nt"
    graph = flags_of(bench.files.graph)
    titles = bench.files.graph["--triples"].with_name("titles.tsv")
    copies = write_copies(expand([text])[0], folder)
    write_table(table, TRIPLES)
    lines = write_wikidata(dump, ITEMS)
    inputs: dict[str, list[object]] = {
        "The standard set": ["--text", text, *graph],
        "enwiki-links": ["--text", bench.data / "enwiki-links", *graph, "--titles", titles],
        f"A table of {TRIPLES / 1e6:.0f}M triples": ["--triples", table],
        f"N-Triples, {lines / 1e6:.1f}M lines": ["--triples", dump],
        "Ten parts": [part for copy in copies for part in ("--text", copy)],
        "One part": ["--text", copies[0]],
    }
    figures = {name: _preprocess(folder, *flags) for name, flags in inputs.items()}
    rows = [
        [name, f"{own['seconds']:.1f} s", f"{own['peak_bytes'] / 1e6:,.0f} MB"]
        for name, own in figures.items()
    ]
    figures["gensim"] = peer = bench.peer(peers.gensim_vocabulary, copies[:1])
    rows.append(["One part, in gensim", f"{peer['seconds']:.1f} s", ""])
    shutil.rmtree(folder)
    return ResultTable(["Time", "Peak memory"], rows, figures, ("gensim",))


def write_copies(source: Path, folder: Path) -> list[Path]:
    """Write the text again and again with its alphabet shifted, so that the words all differ."""
    text = "".join(map(str, TextReader(BATCH_SIZE).read(source))).encode()
    letters = ascii_lowercase.encode()
    copies = [folder / f"copy-{shift}.txt" for shift in range(COPIES)]
    for shift, copy in enumerate(copies):
        shifted = letters[shift:] + letters[:shift]
        table = bytes.maketrans(letters + letters.upper(), shifted + shifted.upper())
        copy.write_bytes(text.translate(table))
    return copies


def write_table(path: Path, triples: int) -> None:
    """Five triples to an entity, with ids like Freebase's. Tails and relations are skewed."""
    random, count = np.random.default_rng(0), triples // 5
    ids = [f"/m/0{number:x}" for number in random.permutation(16 * count)[:count].tolist()]
    relations = [f"/domain_{n % 20}/type_{n % 70}/property_{n}" for n in range(RELATIONS)]
    rows = (random.random((triples, 3)) ** [1, 3, 3] * [count, RELATIONS, count]).astype(int)
    with path.open("w", encoding="utf-8") as file:
        for some in np.array_split(rows, 100):
            file.writelines(f"{ids[h]}\t{relations[r]}\t{ids[t]}\n" for h, r, t in some.tolist())


def write_wikidata(path: Path, items: int) -> int:
    """Write items as the truthy dump has them, with about 50 lines each. Return the lines."""
    random, lines = np.random.default_rng(0), 0
    entity, direct = "http://www.wikidata.org/entity/Q", "http://www.wikidata.org/prop/direct"
    labels = [
        "http://www.w3.org/2000/01/rdf-schema#label",
        "http://www.w3.org/2004/02/skos/core#prefLabel",
        "http://schema.org/name",
    ]
    is_a = "<http://www.w3.org/1999/02/22-rdf-syntax-ns#type>"
    date = '"2001-01-15T00:00:00Z"^^<http://www.w3.org/2001/XMLSchema#dateTime>'
    with path.open("w", encoding="utf-8") as file:
        for item in range(items):
            facts = (random.random((5, 2)) ** 3 * [RELATIONS, items]).astype(int).tolist()
            said = [f"{is_a} <http://wikiba.se/ontology#Item>"]
            for tag, word in LANGUAGES.items():
                if tag == "en" or random.random() < 0.75:
                    said += (f'<{label}> "{word} {item}"@{tag}' for label in labels)
                    said.append(
                        f'<http://schema.org/description> "{word} of kind {item % 99}"@{tag}'
                    )
            said += (f"<{direct}/P{relation}> <{entity}{tail}>" for relation, tail in facts)
            said += (f'<{direct}/P{number}> "{item:08}"' for number in (646, 2671, 7859))
            said.append(f"<{direct}/P571> {date}")
            said.append(f"<{direct}-normalized/P214> <http://viaf.org/viaf/{item}>")
            file.writelines(f"<{entity}{item}> {rest} .\n" for rest in said)
            lines += len(said)
    return lines


def _preprocess(folder: Path, *inputs: object) -> Figures:
    args = ("preprocess", *inputs, "--threads", THREADS, "--data", folder / "data", "--overwrite")
    announce(*args)
    timing = time_with_workers(command_line(*args, "--json"))
    return {**json.loads(timing.output), "seconds": timing.seconds, "peak_bytes": timing.peak_bytes}
