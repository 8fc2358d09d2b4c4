"""Training and queries at the size of the paper's data. Only size matters, so it is generated."""

import json
import shutil
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
from msgspec import structs

from joiner.base.arrays import Ids
from joiner.config.configure import configure
from joiner.config.dataset_settings import settings_of
from joiner.config.options import DatasetOptions
from joiner.preprocess.corpus.build import growing_array
from joiner.store import storage
from joiner.store.anchors import Anchors
from joiner.store.dataset import BREAK, LINKS, TOKENS, DatasetManifest, Input, Sizes, Vocabulary
from joiner.store.graph import Graph
from joiner.store.run import RunManifest
from joiner.training.objective import noise_pool
from scripts.bench.timing import THREADS, Timing
from scripts.bench.workbench import BRIEF_GRAPH, BRIEF_TEXT, ResultTable, Workbench
from scripts.command import joiner

PAPER = Sizes(
    tokens=1_100_000_000,
    words=490_000,
    entities=200_000,
    relations=3442,
    triples={"train": 2_460_000, "valid": 0, "test": 490_000},
)
LINE, BLOCK = 100, 10_000_000  # tokens
ENTITY_SLOPE = 0.7  # about FB15k-237's
WORDS, ENTITIES, RELATIONS, TRIPLES, QUERIES = 500_000, 200_000, 1000, 2_500_000, 10_000


def paper_size(bench: Workbench) -> ResultTable:
    """Time a full run, and estimate its serial part from a run with almost no rounds."""
    data, run = bench.folder / "scale/data", bench.folder / "scale/run"
    write_dataset(data, PAPER)
    folders = "--data", data, "--out", run, "--overwrite"
    train = "train", "--no-rerank", "--threads", THREADS, *folders
    joiner(*train, *BRIEF_TEXT, *BRIEF_GRAPH)  # compiles the kernels before anything is timed
    brief, full = bench.time(*train, *BRIEF_TEXT, *BRIEF_GRAPH), bench.time(*train, "--json")
    ranking = bench.time("eval", "links", run, "--json")
    done, ranked = json.loads(full.output), json.loads(ranking.output)["triples"]
    memory = (full.peak_bytes - (data / TOKENS).stat().st_size) / 1e9
    shutil.rmtree(data.parent)
    serial = brief.serial_seconds
    tokens, triples = (f"{done[unit] / 1e6:,.0f}M {unit}" for unit in ("tokens", "triples"))
    rows = [
        [f"Training: {tokens}, {triples}", f"{full.seconds / 60:.1f} min", f"{memory:.2f} GB"],
        [f"On one thread: {serial / full.cpu_seconds:.1%} of its CPU time", f"{serial:.1f} s", ""],
        [f"Ranking {ranked:,} test triples", f"{ranking.seconds / 60:.1f} min", ""],
    ]
    figures = {"training": full.seconds, "cpu": full.cpu_seconds, "serial": serial}
    return ResultTable(["Time", "Peak memory"], rows, figures | {"ranking": ranking.seconds})


def reranking(bench: Workbench) -> ResultTable:
    """The reranker's work does not depend on the epochs, and it reads only a sample of the text."""
    folder = bench.folder / "reranking"
    data, run, queries = folder / "data", folder / "run", folder / "queries.tsv"
    write_dataset(data, structs.replace(PAPER, tokens=2 * BLOCK))
    flags = "--epochs", 1, "--graph-epochs", 1, "--data", data, "--out", run, "--overwrite"
    without, training = (bench.time("train", x, *flags) for x in ("--no-rerank", "--rerank"))
    asked = storage.read_array(data / "test.npy")[:QUERIES].tolist()
    storage.write_list(queries, (f"e{head}\tr{relation}\t?" for head, relation, _ in asked))
    one = "--head", f"e{asked[0][0]}", "--relation", f"r{asked[0][1]}"
    timings = {
        "Added to `train`": Timing(
            "", training.seconds - without.seconds, training.peak_bytes - without.peak_bytes
        ),
        "One `predict`": bench.time("predict", *one, "--run", run),
        f"{QUERIES:,} of them": bench.time("predict", "--queries", queries, "--run", run),
    }
    rows = [
        [what, f"{t.seconds:.1f} s", f"{t.peak_bytes / 1e9:.2f} GB"] for what, t in timings.items()
    ]
    shutil.rmtree(folder)
    figures = {what: [t.seconds, t.peak_bytes] for what, t in timings.items()}
    return ResultTable(["Time", "Peak memory"], rows, figures)


def zipf(count: int, slope: float, size: int, random: np.random.Generator) -> Ids:
    weights = np.arange(1, count + 1) ** -slope
    return noise_pool(np.arange(count, dtype=np.int32), weights, size + 1, random)[:size]


def draw_splits(sizes: Sizes, random: np.random.Generator) -> dict[str, Ids]:
    parts = (sizes.entities, ENTITY_SLOPE), (sizes.relations, 1.0), (sizes.entities, ENTITY_SLOPE)
    splits = {
        split: np.column_stack([zipf(*part, count, random) for part in parts])
        for split, count in sizes.triples.items()
    }
    mirrored = splits["train"][:-1:5]  # so that a reranker has something to learn
    mirrored[:] = splits["train"][1::5][: len(mirrored), ::-1]
    return splits


def write_dataset(folder: Path, sizes: Sizes) -> None:
    """Words, entities and relations follow Zipf's law. Half of the entities have an anchor."""
    folder.mkdir(parents=True, exist_ok=True)
    random = np.random.default_rng(0)
    pool, counts = (
        zipf(sizes.words, 1.0, 100 * sizes.words, random),
        np.zeros(sizes.words, np.int64),
    )
    with growing_array(folder / TOKENS, np.int32) as file:
        for start in range(0, sizes.tokens, BLOCK):
            drawn = random.integers(
                len(pool), size=min(BLOCK, sizes.tokens - start), dtype=np.int32
            )
            lines = pool.take(drawn).reshape(-1, LINE)
            counts += np.bincount(lines.ravel(), minlength=sizes.words)
            file.append(np.pad(lines, [(0, 0), (0, 1)], constant_values=BREAK).ravel())
    storage.write_array(folder / LINKS, np.empty((0, 3), np.int64))
    words = [f"w{number}" for number in range(sizes.words)]
    Vocabulary(words, counts).save(folder)

    entities = np.arange(sizes.entities, dtype=np.int32)
    own = random.permutation(np.arange(sizes.words // 100, sizes.words, dtype=np.int32))
    names = [[f"{words[own[e]]} {words[own[-e]]}" if e % 2 else words[own[e]]] for e in entities]
    once = np.ones(len(entities[::2]), np.int64)
    Anchors(own[entities[::2]], entities[::2], once, once).save(folder)
    splits = draw_splits(sizes, random)
    relations = [f"r{number}" for number in range(sizes.relations)]
    Graph([f"e{e}" for e in entities], relations, names, **splits).save(folder)
    manifest = DatasetManifest(
        fingerprint="generated",
        settings=settings_of(DatasetOptions()),
        inputs=[Input("text", "generated", None)],
        sizes=sizes,
        dropped={},
    )
    storage.seal(folder, manifest)


def queries(bench: Workbench) -> ResultTable:
    folder = bench.folder / "queries"
    words, graph = write_run(folder / "run")
    names = [name for name, _ in graph.names]
    asked = graph.train[:QUERIES].tolist()
    files = {
        "nearest": words[:: WORDS // QUERIES],
        "analogy": ["\t".join(words[row : row + 3]) for row in range(0, 3 * QUERIES, 3)],
        "predict": [
            f"{names[head]}\t{graph.relations[relation]}\t?" for head, relation, _ in asked
        ],
    }
    singles = {
        "nearest": [words[-1]],
        "analogy": words[-3:],
        "predict": ["--head", names[-1], "--relation", graph.relations[-1]],
    }
    rows, figures = [], {}
    for command, lines in files.items():
        path = folder / f"{command}.tsv"
        storage.write_list(path, lines)
        timings = [
            bench.time(command, *arguments, "--run", folder / "run")
            for arguments in (singles[command], ["--queries", str(path)])
        ]
        figures[command] = [{"seconds": t.seconds, "peak_bytes": t.peak_bytes} for t in timings]
        cells = (f"{t.seconds:.2f} s, {t.peak_bytes / 1e6:,.0f} MB" for t in timings)
        rows.append([f"`{command}`", *cells])
    shutil.rmtree(folder)
    return ResultTable(["One query", f"{QUERIES:,} queries"], rows, figures)


def write_run(folder: Path) -> tuple[list[str], Graph]:
    """Write a run of the default model, in which each entity has a name and an alias."""
    random = np.random.default_rng(0)
    letters = random.integers(ord("a"), ord("z") + 1, (WORDS, 9), np.uint8)
    words = letters.view("S9").ravel().astype(str).tolist()
    graph = Graph(
        [f"/m/{number:06x}" for number in range(ENTITIES)],
        [f"/domain/type/property_{number}" for number in range(RELATIONS)],
        [
            [f"{words[row].title()} {words[-row].title()}", f"É {words[row]}"]
            for row in range(ENTITIES)
        ],
        random.integers([ENTITIES, RELATIONS, ENTITIES], size=(TRIPLES, 3), dtype=np.int32),
    )
    counts = {"words": WORDS, "entities": ENTITIES, "relations": RELATIONS}
    sizes = Sizes(tokens=WORDS, triples={"train": TRIPLES, "valid": 0, "test": 0}, **counts)
    name, settings = configure("joiner", None, {"rerank": False})
    (folder / "vectors").mkdir(parents=True, exist_ok=True)
    for table, count in counts.items():
        vectors = random.standard_normal((count, settings.dim), np.float32)
        storage.write_array(folder / "vectors" / f"{table}.npy", vectors)
    storage.write_array(folder / "vectors/entity_biases.npy", random.random(ENTITIES, np.float32))
    Vocabulary(words, np.ones(WORDS, np.int64)).save(folder)
    graph.save(folder)
    anchored, once = np.arange(ENTITIES // 2, dtype=np.int32), np.ones(ENTITIES // 2, np.int64)
    Anchors(anchored, anchored, once, once).save(folder)
    manifest = RunManifest(
        model=name,
        settings=settings,
        dataset_path="",
        dataset=DatasetManifest(
            fingerprint="",
            settings=settings_of(DatasetOptions()),
            inputs=[],
            sizes=sizes,
            dropped={},
        ),
        vectors=["words", "entities", "relations", "entity_biases"],
        finished=datetime.now(UTC),
        seconds=0,
        tokens=0,
        triples=0,
        validation=[],
    )
    storage.seal(folder, manifest)
    return words, graph
