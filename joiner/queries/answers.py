"""What comes out of a query."""

from dataclasses import dataclass, field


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
