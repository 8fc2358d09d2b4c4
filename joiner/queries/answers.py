"""What goes into a query once its terms are found, and what comes out."""

from dataclasses import dataclass, field
from typing import NamedTuple

from joiner.errors import JoinerError

WORDS, ENTITIES, RELATIONS = "words", "entities", "relations"
KINDS = {WORDS: "word", ENTITIES: "entity", RELATIONS: "relation"}


class BadQuery(JoinerError):
    """One query cannot be answered, though others may be."""


class Term(NamedTuple):
    table: str  # WORDS or ENTITIES
    row: int


@dataclass(frozen=True)
class Answer:
    id: str
    name: str
    kind: str  # "word", "entity" or "relation"
    score: float  # higher is better
    known: bool | None = None  # for predictions: whether the user gave it, in any split
    rank: float | None = None  # for a full triple: the place of its tail among all entities
    voted: bool | None = None  # True where the score is a share of a vote, not the model's own


@dataclass(frozen=True)
class Reply:
    """The outcome of one row of a file of queries."""

    line: int
    query: dict[str, str]  # by column
    answers: list[Answer] = field(default_factory=list)
    error: str | None = None
