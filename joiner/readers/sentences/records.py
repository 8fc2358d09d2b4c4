"""Sentences as JSON objects, and entities marked in a sentence's text."""

import re
from typing import Any

from joiner.readers.json_lines import NOT_TEXT
from joiner.readers.sentences.mentions import (
    Entity,
    Sentence,
    SentenceError,
    Span,
    context_at,
    find_context,
    label_of,
)

MARK = re.compile(r"<(/?e[12])>", re.IGNORECASE)
_ORDERS = (["e1", "/e1", "e2", "/e2"], ["e2", "/e2", "e1", "/e1"])
_OTHER_KEYS = {"sentence": "text", "h": "head", "t": "tail", "label": "relation"}


def sentence_of(record: dict[str, Any]) -> Sentence:
    fields = {key.casefold(): value for key, value in record.items() if value is not None}
    fields = {new: fields[old] for old, new in _OTHER_KEYS.items() if old in fields} | fields
    text, marked = _unmark(_string(fields, "text"))
    if not text.strip():
        raise SentenceError('there is no "text"', "Give each record a sentence")
    head, head_span = _entity(fields, "head", text, marked.get("e1"))
    tail, tail_span = _entity(fields, "tail", text, marked.get("e2"))
    context = (
        context_at(text, head_span, tail_span)
        if head_span and tail_span
        else find_context(text, head.name, tail.name)
    )
    return Sentence(head, tail, label_of(_string(fields, "relation")), text, context)


def _unmark(text: str) -> tuple[str, dict[str, Span]]:
    parts = MARK.split(text)
    pieces, marks = parts[::2], [mark.lower() for mark in parts[1::2]]
    if not marks:
        return text, {}
    if marks not in _ORDERS:
        advice = "Write <e1>head</e1> and <e2>tail</e2> once each, and not one inside the other"
        raise SentenceError("the entities' marks do not pair up", advice)
    ends = [sum(map(len, pieces[:count])) for count in range(1, 5)]
    return "".join(pieces), {marks[0]: (ends[0], ends[1]), marks[2]: (ends[2], ends[3])}


def _entity(
    record: dict[str, Any], role: str, text: str, span: Span | None
) -> tuple[Entity, Span | None]:
    given = record.get(role)
    fields = {"name": _string(record, role)} if not isinstance(given, dict) else given
    fields = {key.casefold(): value for key, value in fields.items()}
    if not span and fields.get("pos") is not None:
        match fields["pos"]:
            case [int(start), int(end)] if 0 <= start < end <= len(text):
                span = start, end
            case _:
                advice = "Give it as [start, end], counting characters from 0"
                raise SentenceError(f'the {role}\'s "pos" is not a part of the text', advice)
    name = _string(fields, "name").strip() or (text[slice(*span)].strip() if span else "")
    if not name:
        advice = "Mark the entities as <e1>head</e1> and <e2>tail</e2>, or name them in JSON"
        raise SentenceError(f"there is no {role} entity", advice)
    return Entity(_string(fields, "id").strip(), name), span


def _string(fields: dict[str, Any], key: str) -> str:
    value = fields.get(key)
    if isinstance(value, bool) or not isinstance(value, str | int | None):
        raise SentenceError(f'"{key}" is not a string', "Correct the record")
    return "" if value is None else NOT_TEXT.sub(" ", str(value))
