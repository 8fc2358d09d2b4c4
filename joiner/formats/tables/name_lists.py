"""Tell a list of names that has no ids from a table of ids and names."""

import re

from joiner.base.files import TextBlock
from joiner.formats.tables.columns import DESCRIPTION, ENTITY_ID, NAME, SYNONYMS
from joiner.formats.tables.sniffer import SAMPLE_LINES, Schema

_TERM = NAME.also("term")
_SEPARATORS = "\t,;|"
# A line of a table has a separator, or starts with a code and a space, as "Q90 Paris" does.
_ROW = re.compile(rf".*[{_SEPARATORS}]|\S*\d\S* ")
# A header may stand under a title of a few lines.
HEADER_WITHIN = 6


def name_list_schema(first: TextBlock) -> Schema | None:
    """Return how to read a file that starts with this block, or None if it seems to have ids."""
    lines = (line.strip() for line in first.text.split("\n", SAMPLE_LINES)[:SAMPLE_LINES])
    filled = [bare for line in lines if (bare := line.strip(_SEPARATORS)) and line[0] != "#"]
    for line in filled[:HEADER_WITHIN]:
        cells = re.split(f"[{_SEPARATORS}]", line)
        if len(cells) > 1 and ENTITY_ID.place_in(cells) is not None:
            return None
        # Further down, a word such as "title" is more likely one of the names.
        is_heading = _TERM.is_headed(cells[0]) if line is filled[0] else cells[0].lower() == "name"
        others = [cell for cell in cells[1:] if not SYNONYMS.is_headed(cell)]
        if is_heading and NAME.place_in(others) is None:
            return Schema(
                [_TERM], optional=[DESCRIPTION, SYNONYMS], given_headings=cells[:1], comments=True
            )
    # Some names have a comma, so only most of the lines need be a single cell.
    is_list = 2 * sum(bool(_ROW.match(line)) for line in filled) < len(filled)
    return Schema([_TERM], comments=True, lenient=True) if is_list else None
