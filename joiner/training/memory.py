"""Estimate the memory that training needs, and refuse a job that cannot fit."""

from joiner.base.errors import JoinerError
from joiner.base.machine import usable_memory
from joiner.config.auto import negatives_drawn
from joiner.config.settings import Settings
from joiner.store.dataset import Dataset
from joiner.training.coupling import has_samples
from joiner.training.layout import replica_room, row_counts
from joiner_kernels.graph.models import GRAPH_MODELS
from joiner_kernels.tables import padded

# The figures below are bytes, unless they say otherwise.
# Python, NumPy and Numba take this much.
RUNTIME = 250_000_000
# A word or an entity has its text, its names and its share of a pool of negatives.
PER_KEY = 250
# A triple takes this much at the peak of sorting triples into batches.
PER_TRIPLE = 64
# The prior keeps the words around each entity's mentions, up to a total.
PER_DESCRIPTION = 7500
ALL_DESCRIPTIONS = 150_000_000
# The number of term vectors grows with the entities, up to a total.
TERMS_EACH = 10
ALL_TERMS = 260_000
# Fitting the reranker takes this much for each triple, up to a total, since it samples them.
RERANKING = 2000
ALL_RERANKING = 900_000_000
# The reranker's index of the graph takes this much for each triple.
INDEXING = 200
# Each thread that makes shortlists takes this much for each entity, and this much for a batch.
SHORTLISTING, PER_BATCH = 50, 50_000_000
# Indexing the entities' texts for the matcher and for search takes this much for each character.
PER_NAME_CHARACTER, PER_DESCRIPTION_CHARACTER = 100, 35


def estimate_memory(settings: Settings, dataset: Dataset) -> int:
    """Return the bytes that training needs, not counting the memory-mapped corpus."""
    sizes = dataset.sizes
    with_text = min(sum(map(bool, dataset.worded_names)) + sizes.descriptions, sizes.entities)
    text, graph, row = settings.text, settings.graph, 4 * padded(settings.dim)
    rows = sum(row_counts(settings, sizes).values())
    needed = RUNTIME + PER_KEY * (sizes.words + sizes.entities)
    needed += (rows + replica_room(settings, rows)) * (row + 12)
    # These stages take turns at the end of training, so only the largest counts.
    last_stages = [_indexing_texts(dataset) if graph or not sizes.triples["train"] else 0]
    if text:
        needed += text.memory * 10**6 * (text.model == "glove")
    if graph:
        needed += PER_TRIPLE * sizes.triples["train"] * (4 if has_samples(settings, "an") else 1)
        drawn = max(
            negatives_drawn(graph.negatives, sizes.entities),
            negatives_drawn(graph.relation_negatives, sizes.relations),
        )
        each = 8 * padded(2 * graph.batch) + row * bool(GRAPH_MODELS[graph.model].relation_extras)
        needed += int(settings.threads) * (drawn * each + 10 * graph.batch * row)
        if graph.prior and text:
            needed += min(PER_DESCRIPTION * sizes.entities, ALL_DESCRIPTIONS)
        if settings.coupling and settings.coupling.terms:
            needed += (3 * with_text + min(TERMS_EACH * sizes.entities, ALL_TERMS)) * row
        if settings.rerank:
            triples, threads = sizes.triples["train"], int(settings.threads)
            sampled = min(RERANKING * (triples + 10 * sizes.descriptions), ALL_RERANKING)
            last_stages += sampled, INDEXING * triples
            needed += 2 * with_text * row + threads * (sizes.entities * SHORTLISTING + PER_BATCH)
        # Validation copies the entities for ranking, and early stopping keeps the best vectors.
        if graph.validate_every:
            needed += 2 * sizes.entities * row + rows * row * bool(graph.patience)
            needed += sizes.words * row * bool(text)
    return needed + max(last_stages)


def _indexing_texts(dataset: Dataset) -> int:
    names, descriptions = (sum(map(len, x)) for x in (dataset.worded_names, dataset.descriptions))
    return PER_NAME_CHARACTER * names + PER_DESCRIPTION_CHARACTER * descriptions


def check_memory(settings: Settings, dataset: Dataset) -> int:
    """Return the estimate, if that much is available."""
    needed, usable = estimate_memory(settings, dataset), usable_memory()
    if needed > usable:
        raise JoinerError(
            f"Training needs about {needed / 1e9:.1f} GB of memory, and {usable / 1e9:.1f} GB "
            "is available.\nLower --dim, or preprocess with a higher --min-count or --max-entities."
        )
    return needed
