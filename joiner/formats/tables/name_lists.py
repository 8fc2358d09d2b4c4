"""Tell a plain list of names from a table of ids and names."""

import re

from joiner.base.files import TextBlock
from joiner.formats.tables.columns import NAME
from joiner.formats.tables.sniffer import SAMPLE_LINES, Schema

NAME_LIST = Schema([NAME.also("term")], comments=True, lenient=True)
# A line of a table has a separator, or starts with a code and a space, as "Q90 Paris" does.
_ROW = re.compile(r".*[\t,;|]|\S*\d\S* ")


def is_name_list(first: TextBlock) -> bool:
    """Say whether most lines are a single cell. Some names have a comma, so not all need be."""
    lines = (line.strip() for line in first.text.split("\n", SAMPLE_LINES)[:SAMPLE_LINES])
    filled = [line for line in lines if line.strip("\t,;|") and not line.startswith("#")]
    return 2 * sum(bool(_ROW.match(line)) for line in filled) < len(filled)
