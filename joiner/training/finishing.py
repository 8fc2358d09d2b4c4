"""Add to the trained vectors what a run needs in order to answer queries by text."""

from typing import Any

from numpy.typing import NDArray

from joiner.base.arrays import Vectors
from joiner.config.settings import Settings
from joiner.store.dataset import Dataset
from joiner.store.nested import arrays_of
from joiner.store.run import ENCODER, SEARCH, VECTORS
from joiner.text.entity_tokens import EntityTokens
from joiner.text.search_index import SearchIndex
from joiner.training.regression import fit_to_names
from joiner.training.text_space import place_entities

Parts = dict[str, dict[Any, NDArray[Any]]]  # a run's arrays, by folder and name


def add_text_parts(parts: Parts, requested: Settings, dataset: Dataset, threads: int) -> None:
    """`requested` are the settings as the user chose them, before any objective was dropped."""
    vectors: dict[Any, Vectors] = parts[VECTORS]
    if not dataset.sizes.entities:
        return
    graph, coupling = dataset.graph, requested.coupling
    if not len(graph.train):
        encoder, vectors["entities"] = place_entities(
            requested, dataset, EntityTokens.of_folder(dataset), vectors.get("words")
        )
        parts[ENCODER] = arrays_of(encoder)
    elif (
        not dataset.sizes.tokens
        and coupling
        and coupling.beta * coupling.terms
        and dataset.names != graph.entities
    ):
        # This follows training, so the names change no vector, and no ranking of known entities.
        text = EntityTokens.of_folder(dataset)
        encoder = fit_to_names(coupling, text, vectors["entities"], graph.degrees, threads)
        parts[ENCODER] = arrays_of(encoder)
    if parts.get(ENCODER):  # Any other run builds its index when it is searched.
        parts[SEARCH] = arrays_of(SearchIndex.of(dataset, threads))
