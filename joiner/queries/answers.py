"""What comes out of a query."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple, SupportsIndex, TypeVar, overload

if TYPE_CHECKING:
    from joiner.base.arrays import Ids, Mask

Record = TypeVar("Record")

ONLY_VECTORS = "Only the vectors suggest it."
_OWN_HEADING = re.compile(
    r"[\W_]*(?:id|name|alias|probability|status|text|line|source|columns|label)[\W_]*", re.I
)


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

    def __repr__(self) -> str:
        """Leave out the fields that do not apply, which are most of them."""
        shown = (f"{key}={value!r}" for key, value in vars(self).items() if value is not None)
        return f"{type(self).__name__}({', '.join(shown)})"


@dataclass(frozen=True, kw_only=True, repr=False)
class RowAnswer(Answer):
    """An answer to one row of a table of queries. A row that fails has one, with its `error`."""

    line: int
    query: str  # its cells, with "?" for the part that is asked for
    error: str | None = None


@dataclass(frozen=True)
class ScoredPair:
    """What a joint space says of a pair. A pair with a term that has no vector has no score."""

    first: str
    relation: str
    second: str
    score: float | None
    holds: bool | None
    known: bool
    probability: float | None
    partner: str | None = None  # whichever of the two terms was not given


@dataclass(frozen=True)
class Finding:
    """A fact that an audit doubts."""

    head: str
    relation: str
    tail: str
    head_name: str
    relation_name: str
    tail_name: str
    score: float  # its support, on a logarithmic scale
    problem: str
    suggestion: str | None  # a fact that the graph would rather have
    reasons: list[str]


@dataclass(frozen=True)
class Match:
    """An entity that a text may name. A text that names none has one record, with no `id`."""

    id: str | None
    name: str | None
    alias: str | None  # the name or synonym that the text met
    probability: float | None
    status: str  # "match", "possible", "no match", "excluded" or "reviewed"
    text: str  # the query, or the name of the source's term
    line: int | None = None  # of a file, or the place in a list or a frame, from 1
    source: str | None = None  # the id of the source's term
    columns: dict[str, str] | None = None  # the other cells of the query's row

    def asked(self) -> dict[str, Any]:
        """Return the cells that say what was asked. A column such as `id` becomes `query_id`."""
        cells: dict[str, Any] = {"line": self.line} if self.line else {}
        cells |= {"source": self.source} if self.source else {}
        for heading, cell in (self.columns or {}).items():
            while heading in cells or _OWN_HEADING.fullmatch(heading):
                heading = f"query_{heading}"
            cells[heading] = cell
        return cells | {"text": self.text}


class Tag(NamedTuple):
    """A mention of an entity. `text` is the characters of its document from `start` to `end`."""

    file: str
    document: str
    start: int
    end: int
    text: str
    id: str
    name: str
    probability: float  # that the span is a mention of this entity


class Results(list[Record]):
    """What every query returns: flat records, which pandas and polars take as a frame's rows.

    `summary` has what else the command prints under --json, and a string looks a key up in it.
    """

    def __init__(self, records: Iterable[Record] = (), summary: dict[str, Any] | None = None):
        super().__init__(records)
        self.summary = summary or {}

    @overload
    def __getitem__(self, key: SupportsIndex) -> Record: ...
    @overload
    def __getitem__(self, key: slice) -> list[Record]: ...
    @overload
    def __getitem__(self, key: str) -> Any: ...
    def __getitem__(self, key: SupportsIndex | slice | str) -> Any:
        return self.summary[key] if isinstance(key, str) else super().__getitem__(key)


@dataclass(frozen=True)
class Wanted:
    """What a prediction is to list."""

    top: int
    hide_known: bool
    explain: bool
    hide_implied: bool = True
    quote: bool = True  # reasons may quote the user's documents and descriptions
    allowed: Mask | None = None  # for each entity: whether it may be an answer
    false: Ids | None = None  # facts to take as false, besides those that the run stores
    true: Ids | None = None  # and facts to take as known


@dataclass(frozen=True)
class Reply:
    """The outcome of one row of a file of queries."""

    line: int
    query: dict[str, str]  # by column
    answers: list[Answer] = field(default_factory=list)
    error: str | None = None

    def rows(self) -> list[RowAnswer]:
        """Return the answers, each with the query that it answers."""
        query = " | ".join(cell or "?" for cell in self.query.values())
        answers = [Answer("", "", "", float("nan"))] if self.error else self.answers
        return [
            RowAnswer(**vars(a), line=self.line, query=query, error=self.error) for a in answers
        ]
