"""Refuse a job that cannot fit, before it takes the machine down with it."""

from joiner.dataset import Sizes
from joiner.errors import JoinerError
from joiner.machine import usable_memory
from joiner.settings import Settings
from joiner.training.coupling import has_samples
from joiner.training.layout import copy_rows, row_counts
from joiner_kernels.tables import padded

RUNTIME = 250_000_000  # bytes: Python, NumPy and Numba
PER_KEY = 250  # its text, its names and its share of a pool of negatives
PER_TRIPLE = 64  # at the peak of sorting them into batches
PER_DESCRIPTION, ALL_DESCRIPTIONS = 7500, 150_000_000  # the words around mentions, and their map


def estimate_memory(settings: Settings, sizes: Sizes) -> int:
    """Return the bytes that training needs, the mapped corpus aside."""
    text, graph, row = settings.text, settings.graph, 4 * padded(settings.dim)
    rows = sum(row_counts(settings, sizes).values())
    needed = RUNTIME + PER_KEY * (sizes.words + sizes.entities)
    needed += (rows + copy_rows(settings, rows)) * (row + 12)
    if text:
        needed += text.memory * 10**6 * (text.model == "glove")
    if graph:
        needed += PER_TRIPLE * sizes.triples["train"] * (4 if has_samples(settings, "an") else 1)
        slots = graph.negatives + graph.relation_negatives + 3 * graph.batch
        needed += int(settings.threads) * slots * (2 * row + 8 * graph.batch)
        if graph.prior and text:
            needed += min(PER_DESCRIPTION * sizes.entities, ALL_DESCRIPTIONS)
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
