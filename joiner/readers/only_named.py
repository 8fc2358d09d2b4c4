"""The ids that have a name and no triple."""

import re
from collections.abc import Sequence
from itertools import dropwhile

from joiner.readers.names import EntityIndex
from joiner.readers.statements import Statements

MOST_HEADINGS = 3  # rows


def only_named(batches: Sequence[Statements], entities: list[str]) -> list[str]:
    """Return none if no row names an entity of the graph: such a file is misread, or another's."""
    find, shapes = EntityIndex(entities).find, set(map(_shape, entities))
    ids = [written for batch in batches for written, _, name in batch.names if name.strip()]
    if all(find(written) is None for written in ids):
        return []
    # A title, or a header in words that the table reader does not know, looks like no id.
    first = dropwhile(lambda written: _shape(written) not in shapes, ids[:MOST_HEADINGS])
    ids = [*first, *ids[MOST_HEADINGS:]]
    return [written for written in dict.fromkeys(ids) if find(written) is None]


def _shape(written: str) -> tuple[bool, bool]:
    return written[:1].isupper(), bool(re.search(r"[\d/:]", written))
