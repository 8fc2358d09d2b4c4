"""Refuse RDF that would exhaust the parser's memory or its stack."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from joiner.base.errors import JoinerError

# The parser holds a whole JSON-LD document, in about twelve times its size.
LARGEST_JSON = 100_000_000  # characters
DEEPEST = 100  # levels of JSON, or of statements quoted inside statements

_JSON_STRING = re.compile(rb'"(?:[^"\\]++|\\.)*+"')
_NOT_BRACKETS = bytes(set(range(256)) - set(b"[]{}"))
# Only the value of a quoted statement may be another one, so all the levels close together.
_DEEP_QUOTATION = re.compile(rf"\)>>(?:\s*+\)>>){{{DEEPEST}}}")


def is_quoted_too_deeply(text: str) -> bool:
    return bool(_DEEP_QUOTATION.search(text))


def checked_turtle(path: Path, texts: Iterable[str]) -> Iterator[str]:
    for text in texts:
        if is_quoted_too_deeply(text):
            raise JoinerError(f"{path} quotes statements over {DEEPEST} deep.\nLeave those out.")
        yield text


def checked_json(path: Path, texts: Iterable[str]) -> Iterator[str]:
    """Check the whole document before any of it is parsed. No JSON string spans two blocks."""
    held, size, depth = [], 0, 0
    for text in texts:
        if (size := size + len(text)) > LARGEST_JSON:
            raise JoinerError(
                f"{path} is over {LARGEST_JSON:,} characters of JSON-LD.\n"
                "Split it, or save it as N-Quads."
            )
        brackets = _JSON_STRING.sub(b"", text.encode()).translate(None, _NOT_BRACKETS)
        opens = np.isin(np.frombuffer(brackets, np.uint8), list(b"[{"))
        if depth + np.cumsum(2 * opens - 1).max(initial=0) > DEEPEST:
            raise JoinerError(
                f"{path} is nested over {DEEPEST} deep.\nFlatten it, or save it as N-Quads."
            )
        depth += 2 * int(opens.sum()) - len(opens)
        held.append(text)
    return iter(held)
