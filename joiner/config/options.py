"""The choices that commands offer, and the options of preprocessing.

`joiner --help` imports this module, so it must import nothing heavy.
"""

import os
from collections.abc import Iterable, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Literal, Protocol

AnyPath = str | os.PathLike[str]
AnyPaths = AnyPath | Iterable[AnyPath]


class ArrowFrame(Protocol):
    """A table of pyarrow, pandas, polars or any other library with Arrow's stream interface."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> object: ...


# A path or several, or else the data itself. `base/in_memory.py` tells them apart.
Data = AnyPath | ArrowFrame | Iterable[Any]

# A dataset keeps these lists of what may be wrong in its inputs, each up to so many items.
REPORTS = "case_variants", "possible_duplicates", "contradictions", "obsolete_in_use"
MOST_REPORTED = 1000

AnchorKind = Literal["names", "links", "all"]
Among = Literal["words", "entities"]
Known = Literal["hide", "mark"]
What = Literal["words", "entities", "relations"]
Exported = Literal[What, "all"]
Format = Literal["word2vec", "word2vec-binary", "npy", "projector", "parquet", "jsonl", "csv"]
Split = Literal["test", "valid"]
Argument = Literal["first", "second"]
Partners = Literal["similar", "examples", "all"]
SplitBy = Literal["pair", "first", "term"]


def _option(default: Any, value: str, help: str, flag: str = "") -> Any:
    """Declare an option. `value` is its placeholder in the help, or empty for a switch."""
    return field(default=default, metadata={"value": value, "help": help, "flag": flag})


@dataclass(frozen=True)
class DatasetOptions:
    """The parameters of `make_dataset`, from which the command line makes its options."""

    data: AnyPath = _option("data", "DIR", "Where the dataset goes.")
    _: KW_ONLY
    config: AnyPath | None = _option(
        None, "PATH", "A TOML file of these options, and of how to read each file of the graph."
    )
    sources: Sequence[Any] = ()  # dicts with the keys of a config's [[source]]
    text: Data = _option(
        (),
        "PATH",
        "Plain text, HTML, Markdown, a table, JSON Lines, a MediaWiki dump or WikiExtractor "
        "output: a file or a folder, plain or compressed, or - for standard input.",
    )
    text_fields: str | Sequence[str] = _option(
        (), "NAME", "The field or column that holds the text, if not `text`.", "--text-field"
    )
    triples: Data = _option(
        (),
        "PATH",
        "A table or workbook of head, relation and tail; RDF, OWL, OBO or OpenKE files.",
    )
    columns: str | Sequence[str] | None = _option(
        None,
        "NAME,...",
        "What each column of the triples is, as in head,tail,relation, with - for one to leave "
        "out. Or the header's names, or the numbers, of the head, relation and tail.",
    )
    header: bool | None = _option(
        None,
        "",
        "Whether the triples have a header.  [default: detected]",
        "--header/--no-header",
    )
    wide: bool = _option(False, "", "Read a row as one thing, with a column for each relation.")
    sheet: str | None = _option(None, "NAME", "The workbook's sheet that holds the triples.")
    valid: Data | None = _option((), "PATH", "Triples held out for validation.")
    test: Data | None = _option((), "PATH", "Triples held out for testing.")
    false: Data = _option((), "PATH", "Triples that are known to be false.")
    names: Data | None = _option(
        (), "PATH", "Rows of id and name, for entities and relations. More rows are aliases."
    )
    titles: Data | None = _option(
        (), "PATH", "Rows of id and page title, for the hyperlinks in the text."
    )
    descriptions: Data = _option(
        (), "PATH", "Rows of id and text, or a folder of documents named by id. Needs no triples."
    )
    language: str = _option(
        "en",
        "TAG",
        "Of the text, for its rules of case, and of the labels and pages to take from RDF.",
    )
    max_entities: int | None = _option(
        None, "N", "Keep the most frequent entities, those with a page first."
    )
    keep_named: bool = _option(False, "", "Keep the ids of --names that are in no triple.")
    valid_share: float = _option(0.0, "X", "Hold out this share of the triples for validation.")
    test_share: float = _option(0.0, "X", "Hold out this share of the triples for testing.")
    seed: int = _option(1, "N", "Decides which triples are held out.")
    min_count: int = _option(5, "N", "Drop words that occur fewer times.")
    keep_case: bool = _option(False, "", "Do not lower-case the words.")
    phrases: bool = _option(True, "", "Do not look for frequent phrases.", "--no-phrases")
    encoding: str | Sequence[str] = _option(
        (), "[FILE=]NAME", "Of all text and tables, or of one file, if not UTF-8: cp1252, say."
    )
    threads: int | None = _option(
        None, "N", "Processes that parse and tokenise.  [default: one a core]"
    )
    scheduler: str | None = _option(None, "ADDRESS", "Parse and tokenise on this Dask cluster.")
    overwrite: bool = _option(False, "", "Replace the dataset's own files, if there is one.")

    @property
    def lowercase(self) -> bool:
        return not self.keep_case


# A match is likelier right than wrong from this probability, so a mapping keeps it by default.
FITS = 0.5
# A text's less likely matches are listed too, as possible, down to this probability.
LEAST_LISTED = 0.02


def listed(value: Any) -> list[Any]:
    """Let one path or name stand for a list of them."""
    return [] if value is None else [value] if isinstance(value, str | os.PathLike) else [*value]
