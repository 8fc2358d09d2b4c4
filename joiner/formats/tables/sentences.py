"""Sentences with two entities each: a table such as NYT10's, JSON Lines, or marked text."""

import re
from collections.abc import Iterable, Iterator
from itertools import accumulate, chain, islice, product
from pathlib import Path
from typing import Any, NamedTuple

from joiner.base.errors import JoinerError
from joiner.base.files import TextBlock, expand, line_error, lines_of, shown
from joiner.base.words import fold, normalise
from joiner.formats.tables.cells import RowError
from joiner.formats.tables.columns import SENTENCE, find_columns
from joiner.formats.tables.reader import TableReader
from joiner.formats.tables.sheets import read_blocks
from joiner.formats.tables.sniffer import Schema
from joiner.formats.tables.typed_tables import TypedBlock, TypedTable
from joiner.formats.text.hyperlinks import NOT_TEXT
from joiner.formats.text.records import is_json, parse_record

NA = "NA"
LONGEST_SENTENCE = 100_000  # characters
_NO_RELATION = {"na", "n/a", "none", "no_relation", "no relation"}
_MOST_MENTIONS = 30

Span = tuple[int, int]


class Mention(NamedTuple):
    id: str  # empty if it has none
    name: str

    @property
    def key(self) -> str:
        """What two mentions of one entity share."""
        return self.id or plain(self.name).replace("_", " ")


class Context(NamedTuple):
    before: str
    between: str
    after: str
    head_first: bool


class Sentence(NamedTuple):
    head: Mention
    tail: Mention
    relation: str  # empty if it has no label
    text: str
    context: Context | None  # None if the text lacks one of the names


def plain(text: str) -> str:
    return " ".join(fold(normalise(text)).split())


def label_of(written: str) -> str:
    label = " ".join(written.split())
    return NA if label.casefold() in _NO_RELATION else label


def context_at(text: str, head: Span, tail: Span) -> Context:
    (start, first_end), (second_start, end) = sorted([head, tail])
    return Context(text[:start], text[first_end:second_start], text[end:], head <= tail)


def find_context(text: str, head: str, tail: str) -> Context | None:
    """Take the two mentions that are closest. Whole words come before parts of a word."""
    text = plain(text)
    spaced = text.replace("_", " ")
    places = (islice(_mentions(spaced, name), _MOST_MENTIONS) for name in (head, tail))
    choices = [
        (_inside_word(text, a) + _inside_word(text, b), gap, a, b)
        for a, b in product(*places)
        if (gap := max(a[0] - b[1], b[0] - a[1])) >= 0
    ]
    return context_at(text, *min(choices)[2:]) if choices else None


def _mentions(text: str, name: str) -> Iterator[Span]:
    name, start = plain(name).replace("_", " "), -1
    while (start := text.find(name, start + 1)) >= 0:
        yield start, start + len(name)


def _inside_word(text: str, span: Span) -> bool:
    start, end = span
    return bool(re.search(r"\w", text[max(start - 1, 0) : start] + text[end : end + 1]))


MARK = re.compile(r"<(/?e[12])>", re.IGNORECASE)
_ORDERS = (["e1", "/e1", "e2", "/e2"], ["e2", "/e2", "e1", "/e1"])
_OTHER_KEYS = {"sentence": "text", "h": "head", "t": "tail", "label": "relation"}


def sentence_of(record: dict[str, Any]) -> Sentence:
    fields = {key.casefold(): value for key, value in record.items() if value is not None}
    fields = {new: fields[old] for old, new in _OTHER_KEYS.items() if old in fields} | fields
    words = fields.get("token", fields.get("tokens"))
    if words is not None and not (
        isinstance(words, list) and all(isinstance(w, str) for w in words)
    ):
        raise RowError('"token" is not a list of strings', "Correct the record")
    text, marked = _unmark(_string({"text": " ".join(words)} if words else fields, "text"))
    if words:  # OpenNRE's other format, in which places count tokens
        ends = [*accumulate(len(word) + 1 for word in words)]
        fields["token"] = [
            (end - len(word) - 1, end - 1) for word, end in zip(words, ends, strict=True)
        ]
    if not text.strip():
        raise RowError('there is no "text"', "Give each record a sentence")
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
        raise RowError("the entities' marks do not pair up", advice)
    ends = [sum(map(len, pieces[:count])) for count in range(1, 5)]
    return "".join(pieces), {marks[0]: (ends[0], ends[1]), marks[2]: (ends[2], ends[3])}


def _entity(
    record: dict[str, Any], role: str, text: str, span: Span | None
) -> tuple[Mention, Span | None]:
    given = record.get(role)
    fields = {"name": _string(record, role)} if not isinstance(given, dict) else given
    fields = {key.casefold(): value for key, value in fields.items()}
    name = _string(fields, "name").strip()
    if not span and fields.get("pos") is not None:
        span = _place(fields["pos"], name, text, record.get("token"), role)
    name = name or (text[slice(*span)].strip() if span else "")
    if not name:
        advice = "Mark the entities as <e1>head</e1> and <e2>tail</e2>, or name them in JSON"
        raise RowError(f"there is no {role} entity", advice)
    return Mention(_string(fields, "id").strip(), name), span


def _place(given: Any, name: str, text: str, tokens: list[Span] | None, role: str) -> Span | None:
    """Where a name contradicts the characters at `pos`, that counts words, or else is ignored."""
    match given:
        case [int(start), int(end)] if 0 <= start < end <= len(tokens or text):
            span = (tokens[start][0], tokens[end - 1][1]) if tokens else (start, end)
        case _:
            advice = (
                f"Give it as [start, end], counting {'tokens' if tokens else 'characters'} from 0"
            )
            raise RowError(f'the {role}\'s "pos" is not a part of the text', advice)
    if not name or _spelt(text[slice(*span)]) == _spelt(name):
        return span
    words = [word.span() for word in re.finditer(r"\S+", text)][start:end]
    if words and _spelt(text[words[0][0] : words[-1][1]]) == _spelt(name):
        return words[0][0], words[-1][1]
    # A pronoun or a short form may stand for the name, but a piece of a word does not.
    if text[slice(*span)].strip() and not _inside_word(text, span) and text[span[0]] != " ":
        return span
    return None


def _spelt(name: str) -> str:
    return re.sub(r"[\W_]", "", plain(name))


def _string(fields: dict[str, Any], key: str) -> str:
    value = fields.get(key)
    if isinstance(value, bool) or not isinstance(value, str | int | None):
        raise RowError(f'"{key}" is not a string', "Correct the record")
    return "" if value is None else NOT_TEXT.sub(" ", str(value))


_END = re.compile(r"###END###", re.IGNORECASE)
_PROSE = re.compile(r"[A-Z\W]\w*,? (?:\S+ )+\S+[.!?]\W*")
_SAMPLE_LINES = 20
_HOW_TO_NAME = "Spell each name as its sentence does, or mark them: <e1>Ada</e1> met <e2>Bob</e2>"


def read_sentences(
    paths: Iterable[Path], encoding: str = "utf-8", *, labelled: bool = True
) -> list[Sentence]:
    """Pool the sentences of all the files."""
    return [one for path in expand(paths) for one in _read_file(path, encoding, labelled)]


def _read_file(path: Path, encoding: str, labelled: bool) -> list[Sentence]:
    sentences, unplaced = [], []
    for number, sentence in _parse(path, read_blocks(path, encoding)):
        if labelled and not sentence.relation:
            advice = "Give it one, or NA if the entities have none"
            raise line_error(path, number, "this sentence has no relation", advice)
        sentences.append(sentence)
        if sentence.context is None:
            unplaced.append(number)
    if not sentences:
        raise JoinerError(f"There are no sentences in {shown(path)}.")
    if 2 * len(unplaced) > len(sentences):
        cause = "this sentence, like most in the file, does not hold both entities' names"
        raise line_error(path, unplaced[0], cause, _HOW_TO_NAME)
    return sentences


def _parse(path: Path, blocks: Iterator[TextBlock]) -> Iterator[tuple[int, Sentence]]:
    head = next(
        (b for b in blocks if b.text.strip() or isinstance(b, TypedBlock)), TextBlock(1, "")
    )
    blocks = chain([head], blocks)
    if isinstance(head, TypedBlock):
        table = head.table
        if _holds_records(table):
            yield from _from_records(path, enumerate(table.records(), table.first_line))
        else:
            yield from _read_table(path, blocks)
        return
    top = "\n".join(islice(filter(str.strip, head.text.split("\n")), _SAMPLE_LINES))
    as_json = is_json(top)
    if not (as_json or MARK.search(top)):
        if (
            top
            and "\t" not in top
            and not _END.search(top)
            and all(map(_PROSE.fullmatch, top.split("\n")))
        ):
            advice = "Pass raw text as --text, or mark them: <e1>Ada</e1> met <e2>Bob</e2>"
            raise line_error(path, head.line, "these sentences have no entities marked", advice)
        yield from _read_table(path, blocks)
        return
    lines = ((number, line.strip()) for number, line in lines_of(blocks) if line.strip())
    records = ((n, parse_record(line, path, n) if as_json else {"text": line}) for n, line in lines)
    yield from _from_records(path, records)


def _holds_records(table: TypedTable) -> bool:
    """Say whether a typed table has the fields of JSON Lines, and not the columns of a table."""
    if table.header is None:
        return table.width == 1
    has_text = {"text", "sentence", "token", "tokens"} & {*map(str.casefold, table.header)}
    return bool(has_text) and not find_columns(table.header, SENTENCE)


def _from_records(
    path: Path, records: Iterable[tuple[int, dict[str, Any]]]
) -> Iterator[tuple[int, Sentence]]:
    for number, record in records:
        try:
            sentence = sentence_of(record)
        except RowError as error:
            raise line_error(path, number, *error.args) from error
        if len(sentence.text) > LONGEST_SENTENCE:
            cause = f"this sentence is over {LONGEST_SENTENCE:,} characters long"
            raise line_error(path, number, cause, "Give each sentence a line of its own")
        yield number, sentence


def _read_table(path: Path, blocks: Iterable[TextBlock]) -> Iterator[tuple[int, Sentence]]:
    unended = (b._replace(text=_END.sub("", b.text)) if b.text else b for b in blocks)
    table = TableReader(path, unended, Schema(SENTENCE))
    for number, (head_id, tail_id, head, tail, label, text) in table.rows():
        text = _END.sub("", text).rstrip()  # A typed table still has it.
        entities = Mention(head_id, head), Mention(tail_id, tail)
        yield number, Sentence(*entities, label_of(label), text, find_context(text, head, tail))
