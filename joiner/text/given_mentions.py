"""Check a user's own spans against the text, and attach them to the batches that they lie in."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np

from joiner.base import progress
from joiner.base.errors import JoinerError
from joiner.base.words import normalise
from joiner.formats.tables.spans import Span
from joiner.formats.text.hyperlinks import without_marks
from joiner.store.lookup import Lookup
from joiner.store.mentions import NEW, Mentions
from joiner.store.run import Run
from joiner.text.reading import BATCH_SIZE, Batch
from joiner.text.source import BLANK_LINE


def with_spans(batches: Iterable[Batch], spans: Sequence[Span], run: Run) -> Iterator[Batch]:
    by_id, by_document = Lookup(run).by_id, defaultdict[str, list[int]](list)
    known = {key: by_id.find(key) for key in {span.id for span in spans} - {""}}
    numbers = {key: number for key, number in known.items() if number is not None}
    if unknown := known.keys() - numbers.keys():
        progress.note(
            f"Ids in --mentions that the graph lacks, which are taken for new names: "
            f"{len(unknown):,} of {len(known):,}, such as {min(unknown)!r}."
        )
    for number, span in enumerate(spans):
        by_document[span.document].append(number)
    is_placed, lengths, example = [False] * len(spans), dict[int, int](), ""
    for batch in batches:
        rows, first = [], 0
        for piece in batch.pieces:
            text, example = without_marks(piece.text), example or piece.document
            for number in by_document.get(piece.document, ()):
                if not _is_same_file((span := spans[number]).file, piece.file):
                    continue
                lengths[number] = piece.offset + len(text.rstrip())
                start, end = span.start - piece.offset, span.end - piece.offset
                # A long document goes on in the next piece, and a span may cross into that.
                goes_on = len(piece.text) >= BATCH_SIZE // 2 and start < len(text) < end
                if start < 0 or (end > len(text) and not goes_on):
                    continue
                if is_placed[number]:
                    raise JoinerError(
                        f"{span.origin}: more than one document is called {span.document!r}.\n"
                        "Give each span its file, and each row of a file an id of its own."
                    )
                if not goes_on:
                    _check_text(span, text[start:end])
                is_placed[number] = True
                entity = numbers.get(span.id, NEW)
                rows.append((first + start, first + min(end, len(text)), entity))
            first += len(text) + len(BLANK_LINE)
        yield batch._replace(given=Mentions.certain(np.array(rows, np.int64).reshape(-1, 3)))
    if not all(is_placed):
        number = is_placed.index(False)
        raise _outside(spans[number], lengths.get(number), example)


@lru_cache(1024)
def _is_same_file(given: str, read: str) -> bool:
    """The tagger may have been run from another folder, so the end of a path is enough."""
    shorter, longer = sorted([Path(given).parts, Path(read).parts], key=len)
    ends_alike = longer[len(longer) - len(shorter) :] == shorter
    return ends_alike or Path(given).resolve() == Path(read).resolve()


def _check_text(span: Span, found: str) -> None:
    """A table may have changed the white space of a span's text."""
    is_same = span.text == found or normalise(span.text).split() == normalise(found).split()
    if not found.strip() or (span.text and not is_same):
        expected = f", not {span.text[:60]!r}" if span.text else ""
        raise JoinerError(
            f"{span.origin}: characters {span.start} to {span.end} of {span.document!r} are "
            f"{found[:60]!r}{expected}.\nCount characters, not bytes, from 0 in each document. "
            "CRLF counts as two, and a byte order mark as none."
        )


def _outside(span: Span, length: int | None, example: str) -> JoinerError:
    if length is not None:
        return JoinerError(
            f"{span.origin}: the span ends at {span.end}, but {span.document!r} has {length} "
            "characters.\nCount characters, not bytes, from 0 in each document."
        )
    file = f" in {span.file}" if span.file else ""
    return JoinerError(
        f"{span.origin}: --text has no document {span.document!r}{file}.\n"
        f"A document is a row's id, a page's title or a file's name, such as {example!r}."
    )
