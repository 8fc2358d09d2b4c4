"""Keep users' text as text in a table that a spreadsheet may open."""

import re

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]")
_FORMULA_START = re.compile(r"""[\s"]*[-=+@＝＋－＠]""")
# A spreadsheet may be set to split at commas and semicolons as well as tabs.
_FORMULA = re.compile(rf"(^|[,;])(?={_FORMULA_START.pattern})")
_OPENING_QUOTE = re.compile(r'(^|[,;])(?= *")')


def as_text(cell: str) -> str:
    """Replace what would end a cell or a row, and put an apostrophe before a formula."""
    return _FORMULA.sub(r"\1'", _CONTROL.sub("\ufffd", cell))


def as_key(cell: str) -> str:
    """For a row's first cell, in quotes. Removing one leading apostrophe gives it back."""
    return f"'{cell}" if cell.startswith("'") or _FORMULA_START.match(cell) else cell


def as_unquoted_text(cell: str) -> str:
    """For a format with no quoting, where a spreadsheet would read a quote on into later rows."""
    return _OPENING_QUOTE.sub(r"\1'", as_text(cell))
