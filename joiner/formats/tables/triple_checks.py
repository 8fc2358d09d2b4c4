"""What a table's first triples say against the way that they were read."""

import re
from collections import Counter
from collections.abc import Collection, Sequence

from joiner.formats.tables.truth import are_truths

# A smaller graph may have any shape.
FEWEST_BELOW_HEADER, FEWEST_TO_COUNT = 5, 8  # rows
RARE_SHARE = 0.2  # of the rows, up to which a relation that occurs once is a surprise

ONLY_TRUTHS = "holds only true and false"

_TITLE = re.compile(r"[^\W\d]+(?:[ .-][^\W\d]+){0,3}(?: ?[12]| \(.*\))?")
_NUMBER = re.compile(r"[-+]?(?:\d*[.,])?\d+(?:[eE][-+]?\d+)?%?")
_FRACTION = re.compile(r"[-+]?\d*[.,]\d+(?:[eE][-+]?\d+)?%?")
_SIGNS = {"positive", "negative", "pos", "neg"}  # the relations of a signed network


def are_numbers(cells: Collection[str]) -> bool:
    return all(map(_NUMBER.fullmatch, cells))


def starts_with_header(triples: Sequence[str]) -> bool:
    """Say whether the first row is words that never recur, above rows of another kind."""
    first, below = triples[:3], triples[3:]
    if len(below) < 6 or not all(map(_TITLE.fullmatch, first)) or set(first) & set(below):
        return False
    rows, relations = len(below) // 3, Counter(below[1::3])
    once = sum(count == 1 for count in relations.values())
    return (
        (rows >= FEWEST_BELOW_HEADER and once <= RARE_SHARE * rows)
        or any(are_numbers(below[place::3]) for place in range(3))
        or all(relation[0].isupper() != first[1][0].isupper() for relation in relations)
    )


def doubt_about_columns(triples: Sequence[str]) -> str | None:
    """Return why the columns may not be head, relation and tail."""
    heads, relations, tails = (set(triples[place::3]) for place in range(3))
    rows, numbered = len(triples) // 3, any(map(_NUMBER.fullmatch, heads))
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
    if len(heads) == 1 or 2 * len(tails & heads) > len(tails):  # the tails are entities
        return None
    many = rows >= FEWEST_TO_COUNT
    if are_numbers(tails) and not numbered and rows > 2 and 2 * len(relations) > rows:
        return "the tail column holds only numbers, as weights would"
    if len(relations) > len(tails) and (many or relations & heads):
        return f"the relation column has {len(relations):,} values, and the tail {len(tails):,}"
    if many and len(relations) == rows:
        return "no relation occurs twice"
    if len(relations) > len(heads) and 2 * len(relations & tails) > len(relations):
        return "most of the relations are also tails"
    return None
