"""Settle what the settings leave to the data and the machine, and refuse a job that cannot fit."""

import math

from msgspec.structs import replace

from joiner.base.errors import JoinerError
from joiner.base.machine import usable_cpus, usable_memory
from joiner.config.settings import CouplingSettings, GraphSettings, Settings, TextSettings
from joiner.predict.evidence import MOST_THREADS
from joiner.store.anchors import Anchors
from joiner.store.dataset import Dataset, Sizes
from joiner.training.coupling import has_samples
from joiner.training.layout import replica_room, row_counts
from joiner.training.text import pairs_per_epoch
from joiner_kernels.graph.models import GRAPH_MODELS
from joiner_kernels.tables import padded

# "auto" epochs aim at this much work, within these numbers of passes.
TOKENS, TEXT_EPOCHS = 80_000_000, (3, 30)
GLOVE_TOKENS, GLOVE_EPOCHS = 400_000_000, (15, 200)
TRIPLES, GRAPH_EPOCHS = 30_000_000, (100, 500)
PAPER_TEXT = TextSettings(model="euclidean", epochs=3)  # what a graph-only model matches
USUAL_MARGIN = 2.0
CHECKS = 20  # of the validation split, when only a patience is given


def settle(settings: Settings, dataset: Dataset, anchors: Anchors) -> Settings:
    """Drop a side that the dataset lacks, and replace each "auto" with a number."""
    sizes = dataset.manifest.sizes
    text = settings.text if sizes.tokens else None
    graph = settings.graph if sizes.triples["train"] else None
    needs_both = settings.coupling and settings.coupling.kind == "samples"
    if not (text and graph if needs_both else text or graph):
        no_text = settings.text and not text
        side, option = ("text", "--text") if no_text else ("training triples", "--triples")
        raise JoinerError(f"{dataset.path} has no {side}. Run joiner preprocess with {option}.")

    if text and text.epochs == "auto":
        text = replace(text, epochs=_text_epochs(text, sizes))
    if graph:
        _check(graph, dataset)
        triples = sizes.triples["train"]
        if graph.epochs == "match-text" and sizes.tokens:
            matched = text or PAPER_TEXT
            pairs = pairs_per_epoch(matched, dataset.vocabulary.counts) * int(matched.epochs)
            graph = replace(graph, epochs=_passes(pairs / triples, 1, 1_000_000))
        elif isinstance(graph.epochs, str):
            graph = replace(graph, epochs=_graph_epochs(sizes))
        if graph.margin == "auto":
            graph = replace(graph, margin=_margin(graph, sizes))
        if graph.patience and not graph.validate_every:
            graph = replace(graph, validate_every=max(int(graph.epochs) // CHECKS, 1))
    coupling = settings.coupling if text and graph else None
    if coupling and coupling.kind == "samples":
        coupling = _settle_samples(coupling, dataset, anchors)
    is_coupled = bool(settings.coupling and settings.coupling.beta)
    return replace(
        settings,
        threads=usable_cpus() if settings.threads == "auto" else settings.threads,
        rerank=settings.rerank and graph is not None,
        rerank_text=settings.rerank_text and (is_coupled or not settings.rerank),
        text=text,
        graph=graph,
        coupling=coupling,
    )


def unsettle(settings: Settings, sizes: Sizes) -> Settings:
    """Return a run's settings with "auto" for what came from its data and its machine."""
    text, graph = settings.text, settings.graph
    if text and text.epochs == _text_epochs(text, sizes):
        text = replace(text, epochs="auto")
    if graph and graph.epochs == _graph_epochs(sizes):
        graph = replace(graph, epochs="auto")
    if graph and graph.loss == "softmax" and graph.margin == _margin(graph, sizes):
        graph = replace(graph, margin="auto")
    return replace(settings, threads="auto", text=text, graph=graph)


def _text_epochs(text: TextSettings, sizes: Sizes) -> int:
    if text.model == "glove":
        return _passes(GLOVE_TOKENS / sizes.tokens, *GLOVE_EPOCHS)
    return _passes(TOKENS / sizes.tokens, *TEXT_EPOCHS)


def _graph_epochs(sizes: Sizes) -> int:
    return _passes(TRIPLES / sizes.triples["train"], *GRAPH_EPOCHS)


def _margin(graph: GraphSettings, sizes: Sizes) -> float:
    """Under a softmax, it makes the negatives stand for all entities."""
    each = max(sizes.entities / _counted(graph.negatives, sizes.entities), 1)
    return round(math.log(each), 2) if graph.loss == "softmax" else USUAL_MARGIN


def _counted(negatives: int | str, every: int) -> int:
    return every if isinstance(negatives, str) else negatives


def _passes(wanted: float, fewest: int, most: int) -> int:
    return min(max(round(wanted), fewest), most)


def _settle_samples(
    coupling: CouplingSettings, dataset: Dataset, anchors: Anchors
) -> CouplingSettings:
    possible = {"an": len(anchors) > 0, "aa": dataset.manifest.sizes.links > 0}
    if coupling.samples == "auto" and any(possible.values()):
        return replace(
            coupling, samples="both" if all(possible.values()) else "an" if possible["an"] else "aa"
        )
    if coupling.samples in ("aa", "both") and not possible["aa"]:
        raise JoinerError(
            f"AA samples need hyperlinks, and {dataset.path} has none.\n"
            "Preprocess text that has links, with --titles, or pass --samples an."
        )
    if coupling.samples != "aa" and not possible["an"]:
        raise JoinerError(
            f"AN samples need anchors, and {dataset.path} has none.\n"
            "Preprocess with --names that occur in the text."
        )
    return coupling


def _check(graph: GraphSettings, dataset: Dataset) -> None:
    if (graph.validate_every or graph.patience) and not dataset.manifest.sizes.triples["valid"]:
        raise JoinerError(f"{dataset.path} has no triples to validate on. Preprocess with --valid.")


RUNTIME = 250_000_000  # bytes: Python, NumPy and Numba
PER_KEY = 250  # its text, its names and its share of a pool of negatives
PER_TRIPLE = 64  # at the peak of sorting them into batches
PER_DESCRIPTION, ALL_DESCRIPTIONS = 7500, 150_000_000  # the words around mentions, and their map
TERMS_EACH, ALL_TERMS = 10, 260_000
RERANKING, ALL_RERANKING = 2000, 900_000_000  # for each triple; most of it is sampled
INDEXING, SHORTLISTING = 200, 200  # for each triple, and for each entity in each thread


def estimate_memory(settings: Settings, sizes: Sizes) -> int:
    """Return the bytes that training needs, the mapped corpus aside."""
    text, graph, row = settings.text, settings.graph, 4 * padded(settings.dim)
    rows = sum(row_counts(settings, sizes).values())
    needed = RUNTIME + PER_KEY * (sizes.words + sizes.entities)
    needed += (rows + replica_room(settings, rows)) * (row + 12)
    if text:
        needed += text.memory * 10**6 * (text.model == "glove")
    if graph:
        needed += PER_TRIPLE * sizes.triples["train"] * (4 if has_samples(settings, "an") else 1)
        drawn = max(
            _counted(graph.negatives, sizes.entities),
            _counted(graph.relation_negatives, sizes.relations),
        )
        each = 8 * padded(2 * graph.batch) + row * bool(GRAPH_MODELS[graph.model].relation_extras)
        needed += int(settings.threads) * (drawn * each + 10 * graph.batch * row)
        if graph.prior and text:
            needed += min(PER_DESCRIPTION * sizes.entities, ALL_DESCRIPTIONS)
        if settings.coupling and settings.coupling.terms:
            needed += (3 * sizes.entities + min(TERMS_EACH * sizes.entities, ALL_TERMS)) * row
        if settings.rerank:
            triples, threads = sizes.triples["train"], min(int(settings.threads), MOST_THREADS)
            sampled = min(RERANKING * (triples + 10 * sizes.descriptions), ALL_RERANKING)
            needed += max(sampled, INDEXING * triples)
            needed += sizes.entities * (2 * row + threads * SHORTLISTING)
        if graph.validate_every:  # ranking lays the entities out anew; patience keeps a copy
            needed += 2 * sizes.entities * row + rows * row * bool(graph.patience)
            needed += sizes.words * row * bool(text)
    return needed


def check_memory(settings: Settings, sizes: Sizes) -> None:
    needed, usable = estimate_memory(settings, sizes), usable_memory()
    if needed > usable:
        raise JoinerError(
            f"Training needs about {needed / 1e9:.1f} GB of memory, and {usable / 1e9:.1f} GB "
            "is available.\nLower --dim, or preprocess with a higher --min-count or --max-entities."
        )
