"""How soon a large run answers. Its vectors are random, since only their number matters."""

import shutil
from datetime import UTC, datetime
from pathlib import Path

import numpy as np

from joiner.config.configure import configure
from joiner.config.preprocessing import DatasetSettings
from joiner.store import storage
from joiner.store.anchors import Anchors
from joiner.store.dataset import DatasetManifest, Sizes, Vocabulary
from joiner.store.graph import Graph
from joiner.store.run import RunManifest
from scripts.bench.table import Row, Table
from scripts.bench.workbench import Workbench

WORDS, ENTITIES, RELATIONS, TRIPLES, QUERIES = 500_000, 200_000, 1000, 2_500_000, 10_000


def measure(bench: Workbench) -> Table:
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
        for what, arguments, limit in (
            ("one query", singles[command], 1),
            (f"{QUERIES:,} queries", ["--queries", str(path)], 60),
        ):
            timing = bench.time(command, *arguments, "--run", folder / "run")
            figures[f"{command}, {what}"] = timing.seconds
            cells = [f"{timing.seconds:.2f} s", f"{timing.peak_bytes / 1e6:,.0f} MB"]
            met = timing.seconds <= limit
            rows.append(Row(f"`{command}`, {what}", cells, f"{limit} s at most", met))
    shutil.rmtree(folder)
    return Table(["Time", "Peak memory"], rows, figures)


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
    name, settings = configure("joiner", None, {})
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
            fingerprint="", settings=DatasetSettings(), inputs=[], sizes=sizes, dropped={}
        ),
        vectors=[*counts, "entity_biases"],
        finished=datetime.now(UTC),
        seconds=0,
        tokens=0,
        triples=0,
        validation=[],
    )
    storage.seal(folder, manifest)
    return words, graph
