"""Keep users' text as text in a table that a spreadsheet may open, and read it back exactly.

An apostrophe guards text that a spreadsheet would run as a formula. Text that already looks
guarded gets one more, so removing one always restores it. Other apostrophes are left alone.
"""

import re

EXPORT_HEADER = ["id", "name", "kind", "vector_0"]  # how a CSV of vectors starts

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]")
_FORMULA = r"""[\s"]*+[-=+@＝＋－＠]"""
_QUOTE = r' *+"'
# A spreadsheet may be set to split at commas and semicolons as well as tabs.
_CELL_START = r"(^|[,;])"
_NEEDS_GUARD = re.compile(rf"{_CELL_START}(?='*+{_FORMULA}|'++{_QUOTE})")
_OPENING_QUOTE = re.compile(rf"{_CELL_START}(?={_QUOTE})")
_GUARD = re.compile(rf"{_CELL_START}'(?='*+(?:{_FORMULA}|{_QUOTE}))")
_POSSIBLE_GUARD = re.compile(rf"'(?<!\w')(?:'|{_FORMULA}|{_QUOTE})")


def as_text(cell: str) -> str:
    """Replace what would end a cell or a row, and put an apostrophe before a formula."""
    return _NEEDS_GUARD.sub(r"\1'", _CONTROL.sub("\ufffd", cell))


def as_key(cell: str) -> str:
    """For the ids in a CSV of vectors. Removing one leading apostrophe gives the id back."""
    return f"'{cell}" if cell.startswith("'") or re.match(_FORMULA, cell) else cell


def as_unquoted_text(cell: str) -> str:
    """Like `as_text`, for a format with no quoting.

    It also guards an opening quote, which a spreadsheet would read on into later rows.
    """
    return _OPENING_QUOTE.sub(r"\1'", as_text(cell))


def without_guards(cell: str) -> str:
    """Remove the apostrophes that `as_text` or `as_unquoted_text` added."""
    return _GUARD.sub(r"\1", cell)


def may_have_guards(lines: str) -> bool:
    """Test whole lines for guards, so that most tables need no test of each cell."""
    return "'" in lines and bool(_POSSIBLE_GUARD.search(lines))
