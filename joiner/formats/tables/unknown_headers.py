"""Evidence that a row is a header, where its words are not all in the vocabulary of headings.

A heading does not recur in the rows below it, and it is written unlike them.
"""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import takewhile

from joiner.formats.tables.cells import Row, are_numbers, cells_at, count_filled, usual_width
from joiner.formats.tables.columns import (
    HEAD,
    PAIR_LABEL,
    PAIR_RELATION,
    RELATION,
    TAIL,
    Column,
    find_columns,
    named_columns,
    plain_heading,
)
from joiner.formats.tables.truth import are_mostly_truths, heads_truths, negation_places

# With fewer rows below it, a first row may differ from the others by chance.
FEWEST_BELOW = 5
# A relation that occurs once is a surprise only if at most this share of the rows have one.
RARE_SHARE = 0.2
# A title and a header together seldom take more rows than this.
MOST_HEADING_ROWS = 3

_HEADING = re.compile(r"[^\W\d]+(?:[ .-][^\W\d]+){0,3}(?: ?[12]| \(.*\))?")
_CODE = re.compile(r"[\d/:]")
_NEVER_DATA = {"relation", "predicate"}
_KINDS_OF_TERM = """
    abbreviation adjective antonym author brand capital category cause child city company country
    currency disease drug effect entity gene generic id language name nationality noun organ parent
    person place plural product protein singular state symptom synonym title treatment verb word
"""
_KINDS = frozenset(_KINDS_OF_TERM.split())


def names_some(cells: list[str], below: Sequence[Row], columns: Sequence[Column]) -> bool:
    """Say whether a row names some of the columns, as `person,relation,city` does."""
    later = _all_cells(below)
    new = [cell for cell in cells if cell not in later]
    words = [plain_heading(new[place]) for place in named_columns(new, columns).values()]
    return sum(len(word) > 1 for word in words) > 1 or not _NEVER_DATA.isdisjoint(words)


def heads_edges(cells: list[str], below: Sequence[Row]) -> bool:
    """Say whether a row names a head and a tail, or a column of true and false."""
    marked = any(heads_truths(cell, cells_at(below, place)) for place, cell in enumerate(cells))
    return marked or bool(find_columns(cells, (HEAD, TAIL)))


def heads_pairs(cells: list[str], below: Sequence[Row]) -> bool:
    """Say whether a row heads two terms of any kind, as `drug,disease,label` does."""
    below = [row for row in below if count_filled(row[1]) > 1]
    later, negations = _all_cells(below), negation_places(cells, below)
    # A word that recurs below is data, such as a relation that is called "class".
    new = ["" if cell in later else cell for cell in cells]
    named = named_columns(new, (), [PAIR_RELATION, PAIR_LABEL])
    terms = [c for place, c in enumerate(cells) if c and place not in [*named.values(), *negations]]
    if len(terms) != 2 or count_filled(cells) < usual_width([(0, cells), *below]):
        return False
    if negations or PAIR_RELATION in named:
        return True
    if PAIR_LABEL in named:  # between the terms, the word would be a relation
        return named[PAIR_LABEL] != 1 and are_mostly_truths(cells_at(below, named[PAIR_LABEL]))
    if len(below) < FEWEST_BELOW or not later.isdisjoint(terms):
        return False
    unlike = {*map(_capitals, terms)}.isdisjoint(map(_capitals, later))
    return unlike or _KINDS.issuperset(map(str.casefold, terms))


def may_head_triples(triples: Sequence[str], columns: Sequence[Column]) -> bool:
    """Say whether the first of these triples, given end to end, may be a header.

    This evidence is too weak to skip a row by, so the user is asked.
    """
    first, below = triples[:3], triples[3:]
    if len(below) < 6:
        return False
    if RELATION not in columns:
        # With one relation, a first row of new entities is odd only where all others recur.
        ends = [cell for place, cell in enumerate(triples) if place % 3 != 1]
        once = {cell for cell, count in Counter(ends).items() if count == 1}
        return once == set(ends[:2]) or (are_numbers(ends[2:]) and not are_numbers(ends[:2]))
    if not all(map(_HEADING.fullmatch, first)) or set(first) & set(below):
        return False
    rows, relations = len(below) // 3, Counter(below[1::3])
    rare = sum(count == 1 for count in relations.values())
    return (
        (rows >= FEWEST_BELOW and rare <= RARE_SHARE * rows)
        or any(are_numbers(below[place::3]) for place in range(3))
        or all(relation[0].isupper() != first[1][0].isupper() for relation in relations)
    )


def headings_above_codes(ids: Sequence[str], entities: Sequence[str]) -> list[str]:
    """Return the words that a column of ids starts with, if all other ids are codes such as Q42."""
    words = list(takewhile(lambda cell: not _CODE.search(cell), ids[:MOST_HEADING_ROWS]))
    return words if words and all(map(_CODE.search, [*entities, *ids[len(words) :]])) else []


def _all_cells(rows: Sequence[Row]) -> set[str]:
    return {cell for _, cells in rows for cell in cells if cell}


def _capitals(cell: str) -> tuple[bool, bool]:
    return cell[0].isupper(), cell.isupper()
