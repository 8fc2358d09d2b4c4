"""Fit the settings to a dataset and a machine, by the rules of config/auto.py."""

from msgspec.structs import replace

from joiner.base.errors import JoinerError
from joiner.base.machine import usable_cpus
from joiner.config import auto
from joiner.config.settings import CouplingSettings, GraphSettings, Settings
from joiner.store.anchors import Anchors
from joiner.store.dataset import Dataset, Sizes
from joiner.training.text import pairs_per_epoch


def settle(settings: Settings, dataset: Dataset, anchors: Anchors) -> Settings:
    """Drop an objective that the dataset has no data for, and replace each "auto" with a number."""
    sizes = dataset.manifest.sizes
    text = settings.text if sizes.tokens else None
    graph = settings.graph if sizes.triples["train"] else None
    needs_both = settings.coupling and settings.coupling.kind == "samples"
    # A vocabulary or a set of documents may leave nothing to train. Its texts give the vectors.
    is_placed = settings.text and sizes.entities and not sizes.triples["train"]
    if not (text and graph if needs_both else text or graph or is_placed):
        no_text = settings.text and not text
        side, option = ("text", "--text") if no_text else ("training triples", "--triples")
        raise JoinerError(f"{dataset.path} has no {side}. Run joiner preprocess with {option}.")

    if text and text.epochs == "auto":
        text = replace(text, epochs=auto.text_epochs(text, sizes.tokens))
    if graph:
        _check_validation(graph, dataset)
        triples = sizes.triples["train"]
        if graph.epochs == "match-text" and sizes.tokens:
            matched = text or auto.MATCHED_TEXT
            pairs = pairs_per_epoch(matched, dataset.vocabulary.counts) * int(matched.epochs)
            graph = replace(graph, epochs=auto.matching_epochs(pairs, triples))
        elif isinstance(graph.epochs, str):
            # Beside the time that an encoder takes, a short schedule would save little.
            brief = settings.rerank and not settings.encoder
            graph = replace(graph, epochs=_auto_epochs(sizes, brief))
        if graph.margin == "auto":
            graph = replace(graph, margin=auto.margin(graph, sizes.entities))
        if graph.patience and not graph.validate_every:
            graph = replace(graph, validate_every=auto.validate_every(int(graph.epochs)))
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
    """Return a run's settings with "auto" restored wherever `settle` chose the value."""
    text, graph = settings.text, settings.graph
    if text and text.epochs == auto.text_epochs(text, sizes.tokens):
        text = replace(text, epochs="auto")
    if graph and graph.epochs in (_auto_epochs(sizes, settings.rerank), _auto_epochs(sizes, False)):
        graph = replace(graph, epochs="auto")
    if graph and graph.loss == "softmax" and graph.margin == auto.margin(graph, sizes.entities):
        graph = replace(graph, margin="auto")
    return replace(settings, threads="auto", text=text, graph=graph)


def _auto_epochs(sizes: Sizes, brief: bool) -> int:
    triples = sizes.triples["train"]
    if brief:
        return auto.reranked_epochs(triples, sizes.entities, sizes.tokens)
    return auto.graph_epochs(triples)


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


def _check_validation(graph: GraphSettings, dataset: Dataset) -> None:
    if (graph.validate_every or graph.patience) and not dataset.manifest.sizes.triples["valid"]:
        raise JoinerError(f"{dataset.path} has no triples to validate on. Preprocess with --valid.")
