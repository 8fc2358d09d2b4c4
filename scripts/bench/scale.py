"""One epoch at the size of the paper's data, which is generated here."""

import json
import shutil
from pathlib import Path

import numpy as np

from joiner.base.arrays import Ids
from joiner.config.preprocessing import DatasetSettings
from joiner.preprocess.corpus.build import growing_array
from joiner.store import storage
from joiner.store.anchors import Anchors
from joiner.store.dataset import BREAK, LINKS, TOKENS, DatasetManifest, Sizes, Vocabulary
from joiner.store.graph import Graph
from joiner.training.objective import noise_pool
from scripts.bench.table import Row, Table
from scripts.bench.workbench import Workbench

PAPER = Sizes(
    tokens=1_100_000_000,
    words=490_000,
    entities=200_000,
    relations=3442,
    triples={"train": 2_460_000, "valid": 0, "test": 490_000},
)
LINE, BLOCK = 100, 10_000_000  # tokens
ENTITY_SLOPE = 0.7  # about FB15k-237's


def measure(bench: Workbench) -> Table:
    data, run = bench.folder / "scale/data", bench.folder / "scale/run"
    write_dataset(data, PAPER)
    training = bench.time(
        "train", "--epochs", 1, "--data", data, "--out", run, "--overwrite", "--json"
    )
    ranking = bench.time("eval", "links", run, "--json")
    done, ranked = json.loads(training.output), json.loads(ranking.output)["triples"]
    memory = (training.peak_bytes - (data / TOKENS).stat().st_size) / 1e9
    shutil.rmtree(data.parent)
    minutes = training.seconds / 60
    tokens, triples = (f"{done[unit] / 1e6:,.0f}M {unit}" for unit in ("tokens", "triples"))
    what = f"Training on {tokens} and {triples}"
    rows = [
        Row(what, [f"{minutes:.1f} min"], "20 min at most", minutes <= 20),
        Row(
            "Its peak memory, beside the corpus",
            [f"{memory:.2f} GB"],
            "1.5 GB at most",
            memory <= 1.5,
        ),
        Row(f"Ranking {ranked:,} test triples", [f"{ranking.seconds / 60:.1f} min"]),
    ]
    figures = {"training": training.seconds, "memory": memory, "ranking": ranking.seconds}
    return Table(["joiner"], rows, figures)


def write_dataset(folder: Path, sizes: Sizes) -> None:
    """Words, entities and relations follow Zipf's law. Half of the entities have an anchor."""
    folder.mkdir(parents=True, exist_ok=True)
    random = np.random.default_rng(0)

    def zipf(count: int, slope: float, size: int) -> Ids:
        weights = np.arange(1, count + 1) ** -slope
        return noise_pool(np.arange(count, dtype=np.int32), weights, size + 1, random)[:size]

    pool, counts = zipf(sizes.words, 1.0, 100 * sizes.words), np.zeros(sizes.words, np.int64)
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
    parts = (sizes.entities, ENTITY_SLOPE), (sizes.relations, 1.0), (sizes.entities, ENTITY_SLOPE)
    splits = {
        split: np.column_stack([zipf(*part, count) for part in parts])
        for split, count in sizes.triples.items()
    }
    relations = [f"r{number}" for number in range(sizes.relations)]
    Graph([f"e{e}" for e in entities], relations, names, **splits).save(folder)
    manifest = DatasetManifest(
        fingerprint="generated", settings=DatasetSettings(), inputs=[], sizes=sizes, dropped={}
    )
    storage.seal(folder, manifest)
