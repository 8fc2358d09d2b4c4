"""Tidy the ids that files give, and find the Wikipedia page that a DBpedia id stands for."""

import re
import unicodedata
from collections.abc import Iterable
from urllib.parse import unquote

from joiner.store.ids import tidy_id

_RESOURCE = re.compile(r"(?:dbr:|http://([a-z-]+)\.dbpedia\.org/resource/)(.+)")


def tidy_ids(ids: list[str]) -> list[str]:
    """Apply `tidy_id` to each. Most lists need no change, which one test of them all shows."""
    text = "|".join(ids)
    plain = text.isprintable() and "  " not in text  # no other space is printable
    return ids if plain and unicodedata.is_normalized("NFC", text) else [*map(tidy_id, ids)]


def dbpedia_titles(entities: Iterable[str], language: str) -> dict[str, str]:
    resources = filter(_RESOURCE.fullmatch, entities)
    return {key: title for key in resources if (title := dbpedia_title(key, language))}


def dbpedia_title(entity: str, language: str) -> str | None:
    """Return the title of the page in `language` that a DBpedia resource was made from."""
    resource = _RESOURCE.fullmatch(entity)
    # Two underscores mark a node that DBpedia made up for a part of an infobox.
    if resource and (resource[1] or "en") == language and "__" not in resource[2]:
        return unquote(resource[2]).replace("_", " ")
    return None
