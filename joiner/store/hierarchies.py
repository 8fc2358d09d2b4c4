"""Recognise hierarchical relations, such as `is_a` and `part_of`, by their ids."""

import re

# Hierarchical relations are recognised by the last part of their id, without punctuation. The
# triples cannot show that a relation is transitive, because a hierarchy seldom states what follows.
_SUBCLASS = "isa subclassof subtypeof kindof hypernym broader broadertransitive p279"
_OTHER_HIERARCHIES = """
    subclass hyponym narrower partof haspart locatedin contains containedby ancestor ancestorof
    p361 p527 p131 bfo0000050 bfo0000051
"""
_OTHERS_UPWARDS = (
    "instanceof instancehypernym type p31 partof locatedin containedby p361 p131 bfo0000050"
)


def leads_up(relation: str) -> bool:
    """Say whether an id names a relation from a thing to its class, or to what it is part of."""
    return _is_one_of(relation, f"{_SUBCLASS} {_OTHERS_UPWARDS}")


def leads_down(relation: str) -> bool:
    """Say whether an id names a relation from a class to its subclass or its instance."""
    return _is_one_of(relation, "hyponym instancehyponym narrower narrowertransitive")


def is_subclass(relation: str) -> bool:
    """Say whether an id names a relation from a class to its superclass."""
    return _is_one_of(relation, _SUBCLASS)


def is_hierarchy(relation: str) -> bool:
    """Say whether an id names a relation that is transitive and has no cycles."""
    return _is_one_of(relation, _SUBCLASS + _OTHER_HIERARCHIES)


def _is_one_of(relation: str, names: str) -> bool:
    end = re.split("[/#]", relation.lower())[-1]
    spellings = {re.sub(r"[\W_]", "", text) for text in (end, end.rpartition(":")[2])}
    return not spellings.isdisjoint(names.split())
