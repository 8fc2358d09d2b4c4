"""Text about entities: rows of a table, JSON Lines, or a folder of documents named by id."""

import os
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from urllib.parse import unquote

from joiner.base.files import TextBlock, expand, line_error, lines_of
from joiner.formats.graphs.reader import Sources, table_batches
from joiner.formats.graphs.statements import Rank, Statements
from joiner.formats.tables.cells import listed
from joiner.formats.tables.columns import DESCRIPTION, ENTITY_ID, find_columns
from joiner.formats.tables.reader import TableReader
from joiner.formats.tables.sniffer import Schema
from joiner.formats.text.documents import PACKED, PAGE_PARTS, TextReader, kind_of, suffix_of
from joiner.formats.text.hyperlinks import mark_prose
from joiner.formats.text.records import JSON_SUFFIXES, TABLE_SUFFIXES, parse_record

# In many small graphs, an entity's name is its id.
COLUMNS = (ENTITY_ID.also("name term title label"), DESCRIPTION)
_GRAPH_SUFFIXES = {".nt", ".nq", ".ttl", ".trig", ".jsonld", ".obo", ".owl", ".rdf", ".graphml"}
_MANY_ENTITIES = JSON_SUFFIXES | TABLE_SUFFIXES | _GRAPH_SUFFIXES
# Batches have few rows, because each row may hold a whole article.
_ROWS = 1000
_PIECE = 1 << 20  # bytes


def read_descriptions(
    source: Path,
    sources: Sources,
    is_entity: Callable[[str], bool],
    corpus: Collection[Path],
    add_entities: bool = False,
) -> Iterator[tuple[Path, Statements]]:
    """Yield what a file says, or each file of a folder. `corpus` has those read as text too.

    With `add_entities`, a document that is no entity's becomes one, named after its file.
    """
    files = {path: path.relative_to(source) for path in expand([source])}
    stems = Counter(_stems(file)[1] for path, file in files.items() if path != source)
    for path, file in files.items():
        ids = _ids(file) if path != source else []
        entity = next(filter(is_entity, ids), None)
        counted = path.resolve() in corpus
        if kind := kind_of(path, sources.encodings.of(path)):
            if path == source:
                raise kind.refusal(path)
            yield path, Statements(dropped=Counter([] if counted else [kind.many]))
        elif not ids or (entity is None and suffix_of(path) in _MANY_ENTITIES):
            schema = Schema(COLUMNS, long_cells=True)
            batches = sources.texts(path, "descriptions", schema, _table, _records)
            yield from ((path, batch) for batch in batches)
        # The file is for an id outside the graph, so it is counted but not read.
        elif entity is None and not add_entities:
            yield path, Statements(descriptions=[(ids[0], "")])
        elif entity is None and suffix_of(path) in PAGE_PARTS:
            yield path, Statements(dropped=Counter([] if counted else ["style sheets and scripts"]))
        else:
            if entity is None:
                stem = _stems(file)[1]
                entity = _readable(stem if stems[stem] == 1 else file.as_posix())
                name = unquote(_readable(stem).rpartition("/")[2]).replace("_", " ")
                yield path, Statements(names=[(entity, Rank.TITLE, name)])
            reader = TextReader(_PIECE, sources.encodings.of(path))
            pieces = reader.read(path)
            text = "".join(piece if isinstance(piece, str) else piece.text() for piece in pieces)
            yield (
                path,
                Statements(
                    descriptions=[(entity, text)], dropped=Counter() if counted else reader.dropped
                ),
            )


def _stems(file: Path) -> tuple[str, str]:
    """Return a file's name as it is once unpacked, with its ending and without."""
    name = (file.with_suffix("") if file.suffix in PACKED else file).as_posix()
    return name, os.path.splitext(name)[0]  # noqa: PTH122


def _readable(name: str) -> str:
    """A file's name need not be valid Unicode, but an id must be."""
    return os.fsencode(name).decode(errors="replace")


def _ids(file: Path) -> list[str]:
    """Return the ids that a file's name could mean: `m/01v3x8.txt` may be `/m/01v3x8`."""
    stems = _stems(file)
    ways = [way for stem in stems for way in (stem, f"/{stem}")]
    ways += [stem.rpartition("/")[2] for stem in stems]
    return [spelling for way in ways for spelling in (way, unquote(way))]


def _table(table: TableReader) -> Iterator[Statements]:
    return table_batches(table, _batch, _ROWS)


def _records(path: Path, blocks: Iterable[TextBlock]) -> Iterator[Statements]:
    lines = ((number, line.strip()) for number, line in lines_of(blocks) if line.strip())
    return _batches(_record(path, number, line) for number, line in lines)


def _record(path: Path, number: int, line: str) -> tuple[str, str]:
    record = parse_record(line, path, number)
    names, values = list(record), list(record.values())
    if not (places := find_columns(names, COLUMNS)):
        cause = f"there is no id and description among {listed(names)}"
        raise line_error(path, number, cause, "Give each record those two fields")
    entity, text = (values[place] for place in places)
    if not isinstance(entity, str | int) or not isinstance(text, str | None):
        cause = "the id or the description is not a string"
        raise line_error(path, number, cause, "Correct the record")
    return str(entity).strip(), text or ""


def _batches(rows: Iterator[tuple[str, str]]) -> Iterator[Statements]:
    while some := list(islice(rows, _ROWS)):
        yield _batch(some)


def _batch(rows: Iterable[Sequence[str]]) -> Statements:
    return Statements(descriptions=[(entity, mark_prose(text)) for entity, text in rows])
