"""A rough time for each run, from the work in it. The rates are those of one recent x86 core."""

from joiner.store.dataset import Dataset
from joiner.training.text import pairs_per_epoch
from scripts.reproduce.methods import Job

TEXT_SCORES, GRAPH_SCORES, RANKING_SCORES = 75e6, 60e6, 300e6  # a second, at 100 dimensions
TRIPLE_COST = 25  # in scores, for reading and moving its rows
GLOVE_TOKENS, COUNTING_EPOCHS = 5e6, 12
START_SECONDS, EXTRACTION_SECONDS = 5, 12


def expected_seconds(job: Job, dataset: Dataset, extracting: bool) -> float:
    text, graph, sizes = job.settings.text, job.settings.graph, dataset.manifest.sizes
    work = 0.0
    if text and text.model == "glove":
        work += sizes.tokens * (int(text.epochs) + COUNTING_EPOCHS) / GLOVE_TOKENS
    elif text:
        pairs = pairs_per_epoch(text, dataset.vocabulary.counts) * int(text.epochs)
        work += pairs * (text.negatives + 1) / TEXT_SCORES
    if graph:
        scores = 2 * graph.negatives + graph.relation_negatives + TRIPLE_COST
        copies = 2 if job.method in ("an", "both") else 1
        work += copies * sizes.triples["train"] * int(graph.epochs) * scores / GRAPH_SCORES
        ranked = sizes.triples["valid"] + 2 * sizes.triples["test"]
        work += 2 * ranked * sizes.entities / RANKING_SCORES
    shared = work * job.settings.dim / 100 / int(job.settings.threads) ** 0.8
    return float(shared + START_SECONDS + EXTRACTION_SECONDS * bool(graph and extracting))


def in_words(seconds: float) -> str:
    hours, minutes = divmod(max(round(seconds / 60), 1), 60)
    return f"{hours} h {minutes} min" if hours else f"{minutes} min"
