"""Store the anchors that a user asks for: those found, their own, or both."""

from collections import defaultdict
from dataclasses import asdict
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from joiner.base.errors import JoinerError
from joiner.base.files import line_error
from joiner.config.options import AnchorKind
from joiner.formats.tables.columns import ANCHOR
from joiner.formats.tables.reader import read_table
from joiner.preprocess.anchors.finding import (
    AnchorRow,
    anchor_rows,
    anchors_of,
    coverage,
    find_anchors,
)
from joiner.store import replacing, storage
from joiner.store.anchors import FILE, Anchors
from joiner.store.dataset import Dataset
from joiner.store.lookup import Lookup

DORMANT = "dormant_anchors.txt"
UNKNOWN_WORD = "rows whose word is not in the vocabulary"
UNKNOWN_ENTITY = "rows whose entity is not in the graph"

Unknown = dict[str, list[str]]  # for each reason, the rows left out, as "'text' (line 3)"


def make_anchors(
    data: Path,
    kind: AnchorKind | None,
    own: Path | None,
    encoding: str,
    store: bool,
    rows: int | None,
) -> dict[str, Any]:
    stored = store_anchors(data, kind, own, encoding) if store else None
    dataset = Dataset.open(data)
    anchors, unknown = stored or choose_anchors(dataset, kind, own, encoding)
    table = {"columns": AnchorRow._fields, "list": [*islice(anchor_rows(dataset, anchors), rows)]}
    return describe_anchors(dataset, anchors) | {"dropped": unknown} | table


def describe_anchors(dataset: Dataset, anchors: Anchors) -> dict[str, Any]:
    return {
        **anchors.counts(),
        "hand_made": int(anchors.hand_made.sum()),
        "dormant": [f"{word} ({entity})" for word, entity in dormant_anchors(dataset).items()],
        "stored": (dataset.path / FILE).exists(),
        "coverage": asdict(coverage(dataset, anchors)),
    }


def choose_anchors(
    dataset: Dataset,
    kind: AnchorKind | None = None,
    own: Path | None = None,
    encoding: str = "utf-8",
) -> tuple[Anchors, Unknown]:
    """Return the anchors in the file `own`, over those found of `kind`. Nothing is written."""
    if not (kind or own):
        return anchors_of(dataset), {}
    anchors, unknown = read_anchors(own, dataset, encoding) if own else (Anchors(), {})
    return _beside_found(anchors, dataset, kind), unknown


def store_anchors(
    data: Path, kind: AnchorKind | None = None, own: Path | None = None, encoding: str = "utf-8"
) -> tuple[Anchors, Unknown]:
    Dataset.open(data)  # Fail now if it is missing, since the lock would create its parents.
    with replacing.locked(data):
        dataset = Dataset.open(data)
        anchors, unknown = choose_anchors(dataset, kind, own, encoding)
        if not (kind or own or anchors.hand_made.any()):
            anchors = find_anchors(dataset)
        with replacing.amending(dataset) as draft:
            anchors.save(draft)
            if (kind or own) and (data / DORMANT).exists():
                storage.write_list(draft / DORMANT, [])
    return anchors, unknown


class HandMade(NamedTuple):
    """A dataset's hand-made anchors by word and id, to carry into the one that replaces it."""

    pairs: dict[str, str]
    kind: AnchorKind | None  # of the anchors that were found beside them

    @classmethod
    def of(cls, data: Path) -> "HandMade":
        if not any((data / name).exists() for name in (FILE, DORMANT)):
            return cls({}, None)
        try:
            dataset = Dataset.open(data)
            pairs, stored = dormant_anchors(dataset), anchors_of(dataset)
            if not (own := stored.where(stored.hand_made)):
                return cls(pairs, "all")
            words, entities = dataset.vocabulary.words, dataset.graph.entities
            pairs |= {words[w]: entities[e] for w, e in zip(own.words, own.entities, strict=True)}
            kinds: list[AnchorKind] = ["all", "names", "links"]
            alike = (k for k in kinds if _beside_found(own, dataset, k).same_as(stored))
            return cls(pairs, next(alike, None))
        except JoinerError as error:
            raise JoinerError(
                f"{str(error).splitlines()[0]}\nAny hand-made anchors would be lost. "
                f"Restore it, or delete {data / FILE} and {DORMANT} to go on without them."
            ) from error

    def carry_into(self, dataset: Dataset) -> None:
        """Store the anchors. Any whose word or entity is missing is kept for a later dataset."""
        lookup, applying, dormant = Lookup(dataset), {}, []
        for term, key in self.pairs.items():
            word, entity = lookup.words.row(term), lookup.by_id.find(key)
            if word is None or entity is None or word in applying:
                dormant.append(f"{term}\t{key}")
            else:
                applying[word] = entity
        with replacing.amending(dataset) as draft:
            if applying:
                _beside_found(_hand_made(applying), dataset, self.kind).save(draft)
            if dormant:
                storage.write_list(draft / DORMANT, dormant)


def dormant_anchors(dataset: Dataset) -> dict[str, str]:
    """Return the hand-made anchors whose word or entity the dataset lacks."""
    lines = dataset.lines(DORMANT) if (dataset.path / DORMANT).exists() else []
    return dict(line.split("\t", 1) for line in lines)


def read_anchors(path: Path, dataset: Dataset, encoding: str = "utf-8") -> tuple[Anchors, Unknown]:
    """Read rows of a word or phrase, as a text would have it, and an entity's id."""
    lookup = Lookup(dataset)
    if not dataset.sizes.words or not dataset.sizes.entities:
        raise JoinerError(f"Anchors need a text and a graph, and {dataset.path} lacks one.")
    given: dict[int | str, tuple[str, int]] = {}
    pairs: dict[int, int] = {}
    unknown: Unknown = defaultdict(list)
    for line, (term, entity) in read_table(path, ANCHOR, encoding=encoding):
        word, number = lookup.words.row(term), lookup.by_id.find(entity)
        earlier, earlier_line = given.setdefault(term if word is None else word, (entity, line))
        if earlier != entity:
            cause = (
                f"{term!r} is tied to {entity!r}, but line {earlier_line} ties it to {earlier!r}"
            )
            raise line_error(path, line, cause, "A word has one entity: remove one of the rows")
        if word is None:
            unknown[UNKNOWN_WORD].append(f"{term!r} (line {line})")
        elif number is None:
            unknown[UNKNOWN_ENTITY].append(f"{entity!r} (line {line})")
        else:
            pairs[word] = number
    if not pairs:
        first = next((f": it has {why}, such as {rows[0]}" for why, rows in unknown.items()), "")
        raise JoinerError(
            f"{path} gives no anchor{first}.\n"
            f"Its rows must be word, entity id, with ids such as {dataset.graph.entities[0]!r}."
        )
    return _hand_made(pairs), dict(unknown)


def _hand_made(pairs: dict[int, int]) -> Anchors:
    ids = np.array(sorted(pairs.items()), np.int32).T.copy()
    no_evidence = np.zeros(len(pairs), np.int64)
    return Anchors(ids[0], ids[1], no_evidence, no_evidence)


def _beside_found(own: Anchors, dataset: Dataset, kind: AnchorKind | None) -> Anchors:
    return find_anchors(dataset, kind).overridden_by(own) if kind else own
