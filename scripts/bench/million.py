"""The steps around training, on a generated graph of a million entities."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
from msgspec import structs

from joiner.config.dataset_settings import settings_of
from joiner.config.options import DatasetOptions
from joiner.store import storage
from joiner.store.anchors import Anchors
from joiner.store.dataset import LINKS, TOKENS, DatasetManifest, Sizes, Vocabulary
from joiner.store.graph import Graph
from joiner.store.run import LOG
from scripts.bench.scale import draw_splits
from scripts.bench.timing import THREADS, Timing
from scripts.bench.workbench import BRIEF_GRAPH, ResultTable, Workbench

MILLION = Sizes(
    tokens=0,
    words=0,
    entities=1_000_000,
    relations=100,
    triples={"train": 5_000_000, "valid": 0, "test": 5000},
)
MODELS = {"`transe`": ["transe"], "`joiner --no-rerank`": ["joiner", "--no-rerank"]}


def measure(bench: Workbench) -> ResultTable:
    few = structs.replace(MILLION, entities=1000, triples={"train": 5000, "valid": 0, "test": 10})
    time_steps(replace(bench, repeat_under=0), few)  # compiles the kernels
    return time_steps(replace(bench, repeat_under=0), MILLION)


def time_steps(bench: Workbench, sizes: Sizes) -> ResultTable:
    """Each step must run once, so that the log is that of the training that was timed."""
    folder = bench.folder / "million"
    data, run = folder / "data", folder / "run"
    write_graph(data, sizes)
    timings, speeds = {}, {}
    for label, model in MODELS.items():
        flags = *BRIEF_GRAPH, "--threads", THREADS, "--data", data, "--out", run, "--overwrite"
        whole = bench.time("train", *model, *flags)
        rounds = json.loads((run / LOG).read_bytes().splitlines()[-1])
        speeds[f"Triples a second in the rounds of {label}"] = rounds["triples_per_second"]
        outside = Timing("", whole.seconds - rounds["seconds"], whole.peak_bytes)
        timings[f"`train` outside the rounds: {label}"] = outside
    ranked, out = f"`eval links`, {sizes.triples['test']:,} triples", folder / "entities.txt"
    timings[ranked] = bench.time("eval", "links", run)
    timings["`export` as text"] = bench.time(
        "export", run, "--what", "entities", "--out", out, "--overwrite"
    )
    shutil.rmtree(folder)
    rows = [[k, f"{t.seconds:.1f} s", f"{t.peak_bytes / 1e9:.2f} GB"] for k, t in timings.items()]
    rows += [[label, f"{speed:,}", ""] for label, speed in speeds.items()]
    figures = {label: [t.seconds, t.peak_bytes] for label, t in timings.items()}
    return ResultTable(["Time or speed", "Peak memory"], rows, figures | speeds)


def write_graph(folder: Path, sizes: Sizes) -> None:
    """Write a dataset of triples alone, whose entities are named by their ids."""
    folder.mkdir(parents=True, exist_ok=True)
    storage.write_array(folder / TOKENS, np.empty(0, np.int32))
    storage.write_array(folder / LINKS, np.empty((0, 3), np.int64))
    Vocabulary().save(folder)
    Anchors().save(folder)
    entities = [f"e{number}" for number in range(sizes.entities)]
    relations = [f"r{number}" for number in range(sizes.relations)]
    splits = draw_splits(sizes, np.random.default_rng(0))
    Graph(entities, relations, [[key] for key in entities], **splits).save(folder)
    settings = settings_of(DatasetOptions())
    manifest = DatasetManifest(
        fingerprint="generated", settings=settings, inputs=[], sizes=sizes, dropped={}
    )
    storage.seal(folder, manifest)
