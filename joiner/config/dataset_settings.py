"""The options of preprocessing that decide what a dataset holds, as its manifest records them."""

import re
from typing import Any

import msgspec

from joiner.base.errors import UsageError
from joiner.base.files import Encodings
from joiner.base.words import Tokeniser
from joiner.config.options import DatasetOptions, listed
from joiner.config.sources import Source, source_of


class TableOptions(msgspec.Struct, frozen=True, kw_only=True):
    """What the user says of the tables of triples."""

    columns: tuple[str, ...] = ()
    header: bool | None = None
    wide: bool = False
    sheet: str = ""

    def __post_init__(self) -> None:
        named = [name for name in self.columns if name not in ("", "-", "_")]
        numbers = [int(name) for name in named if name.isdecimal()]
        if self.columns and (len(set(named)) < max(2, len(numbers)) or 0 in numbers):
            raise UsageError("--columns takes two or more different names, or numbers from 1.")
        if self.wide and self.header is False:
            raise UsageError("--wide takes its relations from a header. Leave out --no-header.")

    def under(self, source: Source) -> "TableOptions":
        """Return the options for one file, whose source outranks them."""
        inherits = source.is_plain and not source.wide
        return TableOptions(
            columns=self.columns if inherits else (),
            header=self.header if source.header is None else source.header,
            wide=self.wide if inherits else source.wide,
            sheet=source.sheet or self.sheet,
        )


class GraphSelection(msgspec.Struct, frozen=True, kw_only=True):
    language: str = "en"  # of the labels and Wikipedia pages in RDF
    max_entities: int | None = None
    keep_named: bool = False  # ids that have a name and no triple
    valid_share: float = 0.0
    test_share: float = 0.0
    seed: int = 1

    def __post_init__(self) -> None:
        if not re.fullmatch(r"simple|[A-Za-z]{2,3}([-_][A-Za-z0-9]{1,9})*", self.language):
            raise UsageError(f"--language takes a code such as en or pt-BR, not {self.language!r}.")
        if self.max_entities is not None and self.max_entities < 1:
            raise UsageError("--max-entities must be at least 1.")
        if self.seed < 0:
            raise UsageError("--seed must be 0 or more.")
        if self.keep_named and self.max_entities:
            raise UsageError("--keep-named would bring back what --max-entities leaves out.")
        shares = (self.valid_share, self.test_share)
        if not (all(share >= 0 for share in shares) and sum(shares) < 1):
            raise UsageError("--valid-share and --test-share run from 0 to 1, and sum to below 1.")


class DatasetSettings(msgspec.Struct, frozen=True, kw_only=True):
    min_count: int
    lowercase: bool
    phrases: bool
    text_fields: tuple[str, ...]
    encoding: str
    graph: GraphSelection
    tokeniser: Tokeniser = Tokeniser()
    file_encodings: tuple[str, ...] = ()  # each is FILE=NAME
    tables: TableOptions = TableOptions()
    sources: tuple[Source, ...] = ()


def settings_of(given: DatasetOptions) -> DatasetSettings:
    def taken(record: type[msgspec.Struct]) -> dict[str, Any]:
        return {name: getattr(given, name, None) for name in record.__struct_fields__}

    text_fields, graph = tuple(listed(given.text_fields)), GraphSelection(**taken(GraphSelection))
    recorded = taken(DatasetSettings)
    recorded.update(text_fields=text_fields, graph=graph)
    recorded["tokeniser"] = Tokeniser.of(given.language)
    columns = given.columns.split(",") if isinstance(given.columns, str) else given.columns or ()
    names, encodings = tuple(str(name).strip() for name in columns), listed(given.encoding)
    sources = tuple(
        each if isinstance(each, Source) else source_of(each, f"Source {number}")
        for number, each in enumerate(given.sources, 1)
    )
    encodings += (f"{source.path}={source.encoding}" for source in sources if source.encoding)
    recorded.update(
        sources=sources,
        tables=TableOptions(
            columns=names, header=given.header, wide=given.wide, sheet=given.sheet or ""
        ),
        encoding=Encodings.given(encodings).usual,
        file_encodings=tuple(name for name in encodings if "=" in name),
    )
    return DatasetSettings(**recorded)
