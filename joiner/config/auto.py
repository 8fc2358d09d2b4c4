"""The defaults that depend on the size of the data: what "auto" stands for."""

import math

from joiner.config.settings import GraphSettings, TextSettings

# The text of the published joint models. A graph-only model with "match-text" epochs matches it.
MATCHED_TEXT = TextSettings(model="euclidean", epochs=3)
# The margin of a loss other than the softmax.
USUAL_MARGIN = 2.0
# When only a patience is given, the validation split is checked this many times in a run.
VALIDATION_CHECKS = 20
# These count the triples that a run trains on, over all its epochs.
GRAPH_WORK, LEAST_GRAPH_WORK, TRIPLES_AN_ENTITY = 30_000_000, 5_000_000, 700


def text_epochs(text: TextSettings, tokens: int) -> int:
    """Aim at a fixed amount of work, so that a small corpus gets more passes."""
    if text.model == "glove":
        return _epochs(400_000_000 / tokens, fewest=15, most=200)
    return _epochs(80_000_000 / tokens, fewest=3, most=30)


def graph_epochs(triples: int) -> int:
    """Aim at a fixed amount of work, so that a small graph gets more passes."""
    return _epochs(GRAPH_WORK / triples, fewest=100, most=500)


def reranked_epochs(triples: int, entities: int, tokens: int) -> int:
    """Return the graph epochs of a run whose vectors only draw up shortlists for a reranker.

    The work follows the number of entities, since a dense graph shows each one more often in a
    pass. Beside a large corpus, a short schedule would save little and teach the words less.
    """
    work = max(min(TRIPLES_AN_ENTITY * entities, GRAPH_WORK), LEAST_GRAPH_WORK, 2 * tokens)
    return _epochs(work / triples, fewest=15, most=graph_epochs(triples))


def matching_epochs(word_pairs: float, triples: int) -> int:
    """Return the graph epochs that train on as many triples as the text has word pairs."""
    return _epochs(word_pairs / triples, fewest=1, most=1_000_000)


def margin(graph: GraphSettings, entities: int) -> float:
    """Under a softmax, the margin weights the sampled negatives to stand for all entities."""
    each = max(entities / negatives_drawn(graph.negatives, entities), 1)
    return round(math.log(each), 2) if graph.loss == "softmax" else USUAL_MARGIN


def validate_every(epochs: int) -> int:
    return max(epochs // VALIDATION_CHECKS, 1)


def negatives_drawn(negatives: int | str, candidates: int) -> int:
    """Return the number that a setting of negatives stands for, since it may be "all"."""
    return candidates if isinstance(negatives, str) else negatives


def _epochs(wanted: float, fewest: int, most: int) -> int:
    return min(max(round(wanted), fewest), most)
