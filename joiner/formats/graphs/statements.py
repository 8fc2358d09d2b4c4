"""What a graph's files say, in batches that are the same whatever the format."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from itertools import chain
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from joiner.formats import arrow

if TYPE_CHECKING:
    import pyarrow

BATCH_ROWS = 50_000

# Either a list of head, relation, tail, head and so on, or three dictionary-encoded columns.
Triples: TypeAlias = "list[str] | pyarrow.RecordBatch"


class Rank(IntEnum):
    """What a text is to its entity. The lowest rank gives the name.

    RDF adds 0, 1 or 2 to each, by how well the text's language tag fits.
    """

    LABEL = 0
    TITLE = 3
    ALIAS = 6
    # These synonyms are not names. "Number" is a broad synonym of "amount", but seldom means it.
    RELATED = 9
    BROAD = 12
    NARROW = 15
    DEFINITION = 18


RANK_STEP = 3
UNTAGGED = 2  # added to the rank of a text that has no language tag


class Decision(NamedTuple):
    """A curator's yes or no to a fact, or to a match."""

    ids: tuple[str, ...]  # head, relation and tail, or else a text and an entity
    is_true: bool
    place: str = ""  # its file and line, or empty if an earlier dataset remembered it
    names: tuple[str, ...] = ("", "", "")  # as the table has them, to recognise a damaged id by
    may_add: bool = True  # whether a yes may bring a new id into the graph
    intact: tuple[str, ...] = ()  # new ids to take as written, even if they are numbers or dates

    @property
    def is_match(self) -> bool:
        return len(self.ids) == 2


@dataclass
class Statements:
    triples: Triples = field(default_factory=list)
    names: list[tuple[str, int, str]] = field(default_factory=list)  # id, rank (low first), name
    pages: list[tuple[str, str]] = field(default_factory=list)  # id, page title
    hidden: list[str] = field(default_factory=list)  # nodes whose triples all go
    descriptions: list[tuple[str, str]] = field(default_factory=list)  # id, text with links marked
    # The names and definitions of the relations that an ontology declares: id, rank and text.
    relation_texts: list[tuple[str, int, str]] = field(default_factory=list)
    dropped: Counter[str] = field(default_factory=Counter)
    tables: list[dict[str, Any]] = field(default_factory=list)  # how each was read
    # Nodes that only hold a name or a definition, as in SKOS-XL: the node, its owner and its rank.
    text_nodes: list[tuple[str, str, int]] = field(default_factory=list)
    are_false: bool = False  # whether the triples are marked as false
    # The last batch of a reviewed table has the triples of the earlier ones again, as decisions.
    decisions: list[Decision] | None = None
    matches: list[Decision] | None = None  # all that a reviewed table of matches says

    def flat_triples(self) -> list[str]:
        if isinstance(self.triples, list):
            return self.triples
        return [*chain.from_iterable(zip(*map(arrow.decode, self.triples.columns), strict=True))]

    def arrow_triples(self) -> "pyarrow.RecordBatch":
        if isinstance(self.triples, list):
            return record_batch([arrow.encode(self.triples[place::3]) for place in range(3)])
        return self.triples


def record_batch(columns: Sequence["pyarrow.DictionaryArray"]) -> "pyarrow.RecordBatch":
    return arrow.batch_of(columns, ["head", "relation", "tail"])


def triple_batches(parts: Iterable[Triples]) -> Iterator[Statements]:
    """Gather single triples into batches, and pass record batches on.

    A table is checked by its first batch, so that is the same however the rows were grouped.
    """
    held: list[str] = []
    size, started = 3 * BATCH_ROWS, False
    for part in parts:
        if isinstance(part, list):
            held += part
        elif started:
            yield from map(Statements, (held, part) if held else (part,))
            held = []
        else:
            held += Statements(part).flat_triples()
        while len(held) >= size:
            yield Statements(held[:size])
            held, started = held[size:], True
    if held:
        yield Statements(held)
