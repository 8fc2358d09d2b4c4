"""What comes out of a query."""

from dataclasses import dataclass, field

ONLY_VECTORS = "Only the vectors suggest it."


@dataclass(frozen=True)
class Answer:
    id: str
    name: str
    kind: str  # "word", "entity" or "relation"
    score: float  # higher is better
    known: bool | None = None  # for predictions: whether the user gave it, in any split
    rank: float | None = None  # for a full triple: the place of its tail among all entities
    voted: bool | None = None  # True where the score is a share of a vote, not the model's own
    probability: float | None = None  # that it is right, if the query lacks an answer
    implied: bool | None = None  # it follows from known facts
    guessed: bool | None = None  # True where an unknown word got a vector from its spelling
    reasons: list[str] | None = None
    # The whole fact, where only its relation was given.
    head: str | None = None
    head_name: str | None = None
    relation: str | None = None
    relation_name: str | None = None
    tail: str | None = None
    tail_name: str | None = None


@dataclass(frozen=True)
class Wanted:
    """What a prediction is to list."""

    top: int
    hide_known: bool
    explain: bool
    hide_implied: bool = True
    quote: bool = True  # reasons may quote the user's documents and descriptions


@dataclass(frozen=True)
class Reply:
    """The outcome of one row of a file of queries."""

    line: int
    query: dict[str, str]  # by column
    answers: list[Answer] = field(default_factory=list)
    error: str | None = None
