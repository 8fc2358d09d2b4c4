"""Edges between names that differ by one word, labelled by that difference.

Rules over these edges learn that "positive regulation of X" is a "regulation of X", and that a
"host X" is never an "X".
"""

from joiner.predict.edges import DIFFERENCE, Links, cue_of, links
from joiner.text.remainders import Remainders


def difference_links(sources: Remainders, graph: Remainders) -> Links:
    """Link some names to those of the graph's entities."""
    own, other = sources.pairs_with(graph)
    kinds = cue_of(DIFFERENCE, sources.left_out[own], graph.left_out[other])
    return links(sources.entities[own], kinds, graph.entities[other])
