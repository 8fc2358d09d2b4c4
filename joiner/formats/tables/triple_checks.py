"""Evidence that a table's columns are not head, relation and tail, in that order."""

import re
from collections.abc import Sequence

from joiner.formats.tables.cells import NUMBER, are_numbers
from joiner.formats.tables.truth import are_truths

# A graph with fewer rows may have any shape, so its counts of distinct values prove nothing.
FEWEST_TO_COUNT = 8

ONLY_TRUTHS = "holds only true and false"

_FRACTION = re.compile(r"[-+]?\d*[.,]\d+(?:[eE][-+]?\d+)?%?")
_SIGNS = {"positive", "negative", "pos", "neg"}  # the relations of a signed network


def evidence_against_order(triples: Sequence[str]) -> str | None:
    """Return what speaks against these triples, given end to end, in words for the user."""
    heads, relations, tails = (set(triples[place::3]) for place in range(3))
    rows, numbered = len(triples) // 3, any(map(NUMBER.fullmatch, heads))
    for name, cells in ("relation", relations), ("tail", tails):
        signed = cells is relations and {*map(str.casefold, cells)} <= _SIGNS
        if (
            are_truths(cells)
            and not signed
            and not (are_numbers(cells) and (numbered or rows < FEWEST_TO_COUNT))
        ):
            return f"the {name} column {ONLY_TRUTHS}"
        fractions = any(map(_FRACTION.fullmatch, cells)) and are_numbers(cells)
        if fractions and not any(map(_FRACTION.fullmatch, heads)):
            return f"the {name} column holds only numbers, as weights would"
    many = rows >= FEWEST_TO_COUNT
    # Where nodes are numbered, small whole weights look like nodes too.
    are_nodes = 2 * len(relations & heads) > len(relations) > len(tails)
    if many and are_nodes and are_numbers(tails):
        return "the relation column holds nodes, and the tail a few numbers, as weights would"
    if len(heads) == 1 or 2 * len(tails & heads) > len(tails):  # the tails are entities
        return None
    if are_numbers(tails) and not numbered and rows > 2 and 2 * len(relations) > rows:
        return "the tail column holds only numbers, as weights would"
    if len(relations) > len(tails) and (many or relations & heads):
        return f"the relation column has {len(relations):,} values, and the tail {len(tails):,}"
    if many and len(relations) == rows:
        return "no relation occurs twice"
    if len(relations) > len(heads) and 2 * len(relations & tails) > len(relations):
        return "most of the relations are also tails"
    return None
