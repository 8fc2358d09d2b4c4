"""Apply a curator's yeses and noes to a graph, and remember them for the next dataset."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path

import numpy as np

from joiner.base.arrays import Ids
from joiner.base.errors import JoinerError
from joiner.base.progress import note
from joiner.formats.graphs.statements import Decision
from joiner.formats.tables.cells import NUMBER
from joiner.store.dataset import DECISIONS, ENTITIES, Dataset
from joiner.store.graph import are_among
from joiner.store.ids import tidy_id

MOST_LISTED = 5  # in a message
# The labels in the stored list. A yes that brought a new id into the graph may do so again.
YES, NO, YES_WITH_NEW_ID = "yes", "no", "new"

_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
# What a spreadsheet makes of a cell that it takes for a number, a date, a time or a truth value.
_CONVERTED = re.compile(
    rf"{NUMBER.pattern}|\d+(?:[-/.: ]\d+)+(?: [AP]M)?|\d+[-./ ]+{_MONTH}(?:[-./ ]+\d+)?"
    rf"|{_MONTH}[-./ ]+\d+|true|false|#NAME\?|#VALUE!",
    re.IGNORECASE,
)


def remembered(data: Path) -> list[Decision]:
    """Return the decisions of the dataset that is about to be replaced."""
    if not (data / DECISIONS).exists():
        return []
    try:
        dataset = Dataset.open(data)
        rows = dataset.decisions.items()
        added = {key for ids, label in rows if label == YES_WITH_NEW_ID for key in ids[::2]}
        entities = enumerate(dataset.keys(ENTITIES) if added else ())
        names = {key: dataset.name(ENTITIES, row) for row, key in entities if key in added}
    except JoinerError as error:
        raise JoinerError(
            f"{str(error).splitlines()[0]}\nThe decisions of earlier reviews would be lost. "
            f"Restore it, or delete {data / DECISIONS} to go on without them."
        ) from error
    return [
        Decision(
            ids, label != NO, "", tuple(names.get(key, "") for key in ids), label == YES_WITH_NEW_ID
        )
        for ids, label in rows
    ]


def stored_line(decision: Decision) -> str:
    yes = YES_WITH_NEW_ID if decision.may_add else YES
    return "\t".join([*decision.ids, yes if decision.is_true else NO])


class _Ids:
    """Finds the entity or the relation that a cell of a reviewed table means."""

    def __init__(self, keys: Sequence[str], names: Iterable[str]) -> None:
        self._keys, self._names = keys, names
        self.rows = {key: row for row, key in enumerate(keys)}

    @cached_property
    def _by_value(self) -> dict[float | str, list[str]]:
        groups = defaultdict(list)
        for key in self._keys:
            groups[_value(key)].append(key)
        return groups

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        groups = defaultdict(list)
        for key, name in zip(self._keys, self._names, strict=True):
            groups[name].append(key)
        return groups

    def restored(self, cell: str, name: str, place: str) -> str:
        """Return the id that a spreadsheet turned into `cell`, such as 00123 for 123."""
        if not _CONVERTED.fullmatch(cell):
            return cell
        alike = self._by_value.get(_value(cell), [])
        named = self._by_name.get(name, []) if name and not _CONVERTED.fullmatch(name) else []
        # Where a name is all that is left, the id must be one that a spreadsheet would change.
        found = [key for key in alike if key in named] or alike or [*filter(_is_fragile, named)]
        if len(found) == 1:
            return found[0]
        if cell in found:
            if not cell.startswith("0"):
                note(f"{place}: {cell!r} is taken as written, but may have been: {_some(found)}")
            return cell
        raise JoinerError(
            f"{place}: {cell[:40]!r} is no id of the graph. A spreadsheet may have changed it.\n"
            "Format the cell as text and type the id again. If it is new, add it in another file."
        )


def _value(key: str) -> float | str:
    """Ids with the same value are one and the same to a spreadsheet."""
    is_number = NUMBER.fullmatch(key) and not key.endswith("%")
    return float(f"{float(key.replace(',', '.')):.15g}") if is_number else key.casefold()


def _is_fragile(key: str) -> bool:
    """Say whether a spreadsheet may turn an id into a date, or round it."""
    is_plain_number = re.fullmatch(r"\d{1,11}", key)
    return not is_plain_number and bool(
        _CONVERTED.fullmatch(key) or re.fullmatch(rf"{_MONTH}\d+", key, re.IGNORECASE)
    )


class Decisions:
    """The remembered decisions, and then those of each table. The last one on a fact wins.

    Decisions on matches are checked and stored in the same way, but never change the graph.
    """

    def __init__(
        self,
        decisions: Iterable[Decision],
        current: Callable[[Sequence[str]], Sequence[str]],
        dropped: Counter[str],
    ) -> None:
        """`current` spells a fact as the graph now does, or is empty for an obsolete fact."""
        self._decisions, self._dropped = [], dropped
        self._new: dict[str, str] = {}  # the ids that only a yes has, with the names beside them
        self.lines: list[str] = []  # to store
        spellings: dict[str, str] = {}  # so that a text is the same text in other capitals
        for each in decisions:
            if each.is_match:
                text, key = tidy_id(each.ids[0]), each.ids[1]
                text = spellings.setdefault(text.casefold(), text)
                # The entity is respelt as the head of a fact would be.
                respelt = current([key, "matches", key]) if key else [key]
                each = each._replace(ids=(text, key))
                ids: tuple[str, ...] = (text, respelt[0]) if respelt else ()
            else:
                ids = tuple(current(each.ids))
            self._decisions.append(each._replace(ids=ids) if ids else each._replace(may_add=False))

    def add_new_ids(self, entities: list[str], relations: list[str]) -> None:
        """Append the ids that only a yes has, unless they look like a spreadsheet's doing."""
        if not self._decisions:
            return
        ends = set(entities)
        known = ends, set(relations), ends
        for each in {each.ids: each for each in self._decisions if not each.is_match}.values():
            is_known = [key in keys for key, keys in zip(each.ids, known, strict=True)]
            # A remembered fact that shares nothing with this graph belongs to another one.
            if each.is_true and each.may_add and (each.place or any(is_known)):
                for key, name, keys, table in zip(
                    each.ids, each.names, known, (entities, relations, entities), strict=True
                ):
                    is_intact = not each.place or key in each.intact
                    if key not in keys and (is_intact or not _CONVERTED.fullmatch(key)):
                        keys.add(key)
                        table.append(key)
                        self._new[key] = " ".join(name.split())
        if self._new:
            note(f"Ids that only a reviewed table has, and are added: {_some(sorted(self._new))}")

    def name_new_entities(self, numbers: Mapping[str, int], names: list[list[str]]) -> None:
        """Give an entity that only a yes has the name in its row, unless it has one already.

        If another entity has that name, the row was copied and the name was left behind.
        """
        unnamed = {
            numbers[key]: name
            for key, name in self._new.items()
            if name and key in numbers and names[numbers[key]] == [key]
        }
        taken = {own[0] for own in names} if unnamed else set()
        for entity, name in unnamed.items():
            if name not in taken:
                names[entity] = [name]

    def number(
        self,
        entities: Sequence[str],
        names: Iterable[str],
        relations: Sequence[str],
        relation_names: Iterable[str],
        is_whole: bool,
    ) -> tuple[Ids, Ids]:
        """Return the facts that have a yes, and those that have a no.

        Unless the graph `is_whole`, any id may be missing.
        """
        triples: dict[bool, list[list[int]]] = {True: [], False: []}
        if self._decisions:
            ends = _Ids(entities, names)
            tables = ends, _Ids(relations, relation_names), ends
            final, dormant = self._final(tables, is_whole), []
            for ids, each in final.items():
                is_new = not self._new.keys().isdisjoint(ids) if each.place else each.may_add
                may_add = is_new and not each.is_match
                self.lines.append(stored_line(each._replace(ids=ids, may_add=may_add)))
                rows = [table.rows.get(key, -1) for table, key in _graph_ids(tables, ids)]
                if min(rows, default=0) < 0:
                    dormant.append(" ".join(ids))
                elif not each.is_match:
                    triples[each.is_true].append(rows)
            if taken := [each.is_true for each in final.values() if each.is_match and each.place]:
                note(f"Decisions on matches: {sum(taken):,} yes and {taken.count(False):,} no")
            if carried := sum(not each.place for each in final.values()):
                note(f"Decisions carried over from earlier reviews: {carried:,}")
            if dormant:
                note(f"Decisions kept for later, since the graph lacks an id: {_some(dormant)}")
        yes, no = (np.array(sorted(triples[key]), np.int32).reshape(-1, 3) for key in (True, False))
        return yes, no

    def _final(self, tables: Sequence[_Ids], is_whole: bool) -> dict[tuple[str, ...], Decision]:
        final: dict[tuple[str, ...], Decision] = {}
        restored: dict[str, str] = {}
        changed = []
        for each in self._decisions:
            ids = each.ids
            # A remembered id is undamaged, even if the graph has since lost it.
            is_lost = ids in final and any(k not in t.rows for t, k in _graph_ids(tables, ids))
            if each.place and is_whole and each.may_add and not is_lost:
                if each.is_match:
                    ids = ids[0], tables[0].restored(ids[1], each.names[1], each.place)
                else:
                    cells = zip(tables, ids, each.names, strict=True)
                    ids = tuple(
                        key if key in each.intact else table.restored(key, name, each.place)
                        for table, key, name in cells
                    )
                restored |= {old: new for old, new in zip(each.ids, ids, strict=True) if old != new}
            if ids in final and final[ids].is_true != each.is_true:
                changed.append((ids, final[ids]))
            final[ids] = each
        if restored:
            pairs = [f"{old} as {new}" for old, new in restored.items()]
            note(f"Ids that a spreadsheet had changed were read back: {_some(pairs)}")
        overruled = {ids: old for ids, old in changed if old.is_true != final[ids].is_true}
        self._dropped["decisions that a later one overrules"] += len(overruled)
        for ids, old in [*overruled.items()][:MOST_LISTED]:
            new = final[ids]
            note(
                f"{' '.join(ids)}: the {YES if new.is_true else NO} of {new.place or 'a review'} "
                f"overrules the {YES if old.is_true else NO} of {old.place or 'an earlier review'}."
            )
        return final


def _graph_ids(tables: Sequence[_Ids], ids: Sequence[str]) -> Iterable[tuple[_Ids, str]]:
    """Pair each id of a decision with its table. The text of a match is no id."""
    if len(ids) == len(tables):
        return zip(tables, ids, strict=True)
    return [(tables[0], ids[1])] if ids[1] else []


def overrule(
    splits: list[Ids], false: Ids, yes: Ids, no: Ids, dropped: Counter[str]
) -> tuple[list[Ids], Ids]:
    """Return the splits and the false facts as the decisions leave them."""
    if not (len(yes) or len(no)):
        return splits, false
    rejected, confirmed = [are_among(triples, no) for triples in splits], are_among(false, yes)
    dropped["triples that a review rejects"] += int(sum(map(np.sum, rejected)))
    dropped["false facts that a review confirms"] += int(confirmed.sum())
    train, valid, test = (triples[~mask] for triples, mask in zip(splits, rejected, strict=True))
    added = yes[~are_among(yes, np.concatenate(splits))]
    false = np.unique(np.concatenate([false[~confirmed], no]), axis=0)
    return [np.concatenate([train, added]), valid, test], false


def _some(items: Sequence[str]) -> str:
    more = f", and {len(items) - MOST_LISTED:,} more" if len(items) > MOST_LISTED else ""
    return ", ".join(repr(item[:80]) for item in items[:MOST_LISTED]) + more
