"""The columns that tables have, and the headings that name each of them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

# A heading may add one of these to a column's word, as in `head_id` or `Subject URI`.
_ENDINGS = ("", "id", "entity", "entityid", "node", "uri", "iri", "type", "name", "label")
_DEFAULT_HEADING = re.compile(r"col(?:umn)?\d+")


@dataclass(frozen=True)
class Column:
    name: str
    synonyms: str = ""  # other words for it, the most likely first, separated by spaces
    blank: bool = False  # whether a cell may be empty
    free_text: bool = False  # whether, as the last column, it may hold the spaces that separate
    prose: bool = False  # whether a quoted cell may span lines, even in a tab-separated file
    exact: bool = False  # whether a heading must be one of its words, with no ending

    @cached_property
    def headings(self) -> list[str]:
        """Every heading that means this column, best first: `head`, `headid`, ..., `subject`."""
        words = [plain_heading(word) for word in (self.name, *self.synonyms.split())]
        return [
            word + ending
            for word in words
            for ending in (_ENDINGS if len(word) > 1 and not self.exact else [""])
        ]

    def is_headed(self, heading: str) -> bool:
        return plain_heading(heading) in self.headings

    def place_in(self, header: Sequence[str]) -> int | None:
        return named_columns(header, (), [self]).get(self)

    def also(self, synonyms: str) -> "Column":
        return replace(self, synonyms=f"{self.synonyms} {synonyms}")


def plain_heading(cell: str) -> str:
    """Case, spaces and punctuation make no difference to a heading."""
    return re.sub(r"[\W_]", "", cell).casefold() or cell


def is_default_heading(cell: str) -> bool:
    """Spreadsheets write `Column1`, `Column2` and so on above a table that has no header."""
    return bool(_DEFAULT_HEADING.fullmatch(plain_heading(cell)))


def named_columns(
    cells: Sequence[str], columns: Sequence[Column], optional: Sequence[Column] = ()
) -> dict[Column, int]:
    """Return the place of each column that `cells` would name if they were a header.

    The heading `Column2` names the second of `columns`, but never an optional one.
    """
    words = [plain_heading(cell) for cell in cells]
    places = {}
    for number, column in enumerate([*columns, *optional], 1):
        numbered = number <= len(columns) and not column.exact
        headings = column.headings + [f"column{number}", f"col{number}"] * numbered
        if heading := next((heading for heading in headings if heading in words), None):
            places[column] = words.index(heading)
            words[places[column]] = ""  # a cell names only one column
    return places


def find_columns(cells: Sequence[str], columns: Sequence[Column]) -> list[int]:
    """Return where each column is if `cells` name them all, or else an empty list."""
    places = named_columns(cells, columns)
    return [*places.values()] if len(places) == len(columns) else []


# These words are safe in any kind of table, because they seldom stand together in a row of data.
_HEAD = "subject subj source src entity1 node1"
_TAIL = "object obj target dst entity2 node2"
_RELATION = "predicate pred relationship rel property"

# Triples accept everyday words too, such as `from` and `to`, since all three must be in one row.
TRIPLE = HEAD, RELATION, TAIL = (
    Column("head", "subject subj sub source src from start entity1 node1 h s"),
    Column("relation", f"{_RELATION} edge type label r p"),
    Column("tail", "object obj target dst destination to end entity2 node2 t o"),
)
LABEL = Column("label", "truth istrue gold holds correct positive ispositive")
NEGATED = Column("negated", "negation isnegated isnegative isfalse not excluded", blank=True)

# What a graph's other tables say of an entity.
_ID = "identifier entity mid qid uri iri node item key code"
ENTITY_ID = Column("id", _ID)
NAME = Column("name", "label entityname itemlabel title alias text", blank=True, free_text=True)
SYNONYMS = Column(
    "synonyms", "synonym aliases alias altlabels altlabel", blank=True, prose=True, exact=True
)
PAGE_TITLE = Column(
    "title",
    "pagetitle wikipediatitle page article wikipedia sitelink url name label",
    blank=True,
    free_text=True,
)
DESCRIPTION = Column(
    "description",
    "descriptions entitydescription itemdescription desc definition abstract summary gloss text "
    "body content",
    blank=True,
    free_text=True,
    prose=True,
)
ANCHOR = (
    Column("word", "phrase term token mention anchor text surfaceform alias name label"),
    Column("entity", f"id {_ID}"),
)

# Texts to embed or to query by, and the documents of a corpus.
TEXT = Column("text", blank=True, prose=True, exact=True)
TEXT_ID = Column("id", "identifier key code")
DOCUMENT = TEXT.also("body content contents fulltext plaintext rawtext passage sentence")

# Queries.
TERM = Column("term", "query word entity name id")
LISTED_TERM = Column("id", "term entity identifier curie uri iri word name gene genesymbol symbol")
ANALOGY = tuple(Column(c, f"word{n} word{c} term{n} term{c}") for n, c in enumerate("abc", 1))
PARTIAL_TRIPLE = (
    Column("head", f"{_HEAD} h", blank=True),
    Column("relation", f"{_RELATION} r", blank=True),
    Column("tail", f"{_TAIL} t", blank=True),
)

# Example pairs of a relation.
PAIR = (
    Column("term 1", f"word1 terma head {_HEAD} arg1 first firstterm term x"),
    Column("term 2", f"word2 termb tail {_TAIL} arg2 second secondterm term y"),
)
PAIR_RELATION = Column("relation", _RELATION)
PAIR_LABEL = Column("label", f"class {LABEL.synonyms} related", blank=True)

# Sentences that mention two entities.
SENTENCE = (
    Column("head id", "subjectid e1id entity1id id1 hid"),
    Column("tail id", "objectid e2id entity2id id2 tid"),
    Column("head name", f"head {_HEAD} e1 name1 h"),
    Column("tail name", f"tail {_TAIL} e2 name2 t"),
    Column("relation", f"{_RELATION} label", blank=True),
    Column("sentence", "text", free_text=True),
)

# Test sets for word vectors. Single letters are no headings here, since "a b c d" is a question.
QUESTION = (
    Column("word 1", "worda term1 w1"),
    Column("word 2", "wordb term2 w2"),
    Column("word 3", "wordc term3 w3"),
    Column("word 4", "wordd term4 w4 answer expected target"),
)
SCORED_PAIR = (
    QUESTION[0].also("terma first firstword left word term"),
    QUESTION[1].also("termb second secondword right word term"),
    Column(
        "score",
        "similarity similarityscore sim humanmean human humanscore simlex999 relatedness "
        "rating mean average gold value",
    ),
)
