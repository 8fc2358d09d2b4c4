"""The singular and the plural of English nouns, by rule."""

import re
from itertools import islice

# A plural's ending, and the singular's. Most results are no word, so they must be looked up.
_ENDINGS = [("s", ""), ("ies", "y"), ("i", "us"), ("a", "um"), ("a", "on"), ("ae", "a")]
_ENDINGS += [(f"{x}es", x) for x in ("s", "x", "ch", "sh")] + [("ses", "sis"), ("tes", "tis")]
# A short word in capitals is an acronym, so "SARS" is not the plural of "SAR".
_PLURAL_WORD = re.compile(r"\b[^\W\d_]{3,}(?:s|i|ae?|(?<=\w{5})(?:S|I|AE?))\b")
_ENDS_IN_WORD = re.compile(r"(?:[a-z]{3}|[A-Z]{5})$")
MOST_CHANGED = 6  # words of one text


def plural(noun: str) -> str:
    if noun.endswith("y") and noun[-2:-1] not in "aeiou":
        return f"{noun[:-1]}ies"
    return noun + ("es" if noun.endswith(("s", "x", "ch", "sh")) else "s")


def in_other_number(text: str) -> list[str]:
    """Return a phrase with each of its words in the singular, and with its last in the plural."""
    forms = [plural(text)] if _ENDS_IN_WORD.search(text[-5:]) else []
    for word in islice(_PLURAL_WORD.finditer(text), MOST_CHANGED):
        start, rest = text[: word.end()].lower(), text[word.end() :]
        forms += (start[: -len(x)] + y + rest for x, y in _ENDINGS if start.endswith(x))
    return forms
