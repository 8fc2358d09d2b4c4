"""Which words and entities may be answers, by --among and --under."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple, get_args

import numpy as np

from joiner.base import progress
from joiner.base.arrays import Mask
from joiner.base.errors import JoinerError, UsageError
from joiner.base.files import shown
from joiner.base.in_memory import InMemory, one_input
from joiner.config.options import Among, Data, listed
from joiner.predict.known import KnownFacts
from joiner.queries.terms import Terms, first_few
from joiner.store.dataset import ENTITIES, WORDS, Table
from joiner.store.run import Run


class Restriction(NamedTuple):
    table: Table | None = None  # the only table that may have answers
    # For each table that has answers: which of its rows may be one. None allows every row.
    masks: dict[Table, Mask] | None = None

    def mask(self, table: Table) -> Mask | None:
        return None if self.masks is None else self.masks[table]


def resolve_restriction(
    run: Run,
    terms: Terms,
    among: Data | None,
    under: str | Sequence[str] | None,
    encoding: str,
    only_entities: bool = False,
) -> Restriction:
    """`among` is "words", "entities" or a list. An answer must also be in a branch of `under`."""
    roots = listed(under)
    kind: Any = among.lower() if isinstance(among, str) else None
    table: Table | None = kind if kind in get_args(Among) else None
    if only_entities or roots:
        if table == WORDS:
            raise UsageError("The answers here are entities. Leave out --among words.")
        run.require(ENTITIES)
    masks = None
    if among is not None and not table:
        tables = [ENTITIES] if only_entities or roots else [ENTITIES, WORDS]
        masks = _listed(run, terms, one_input(among, "among"), tables, encoding)
    if roots:
        branches = _branches(run, terms, roots)
        masks = {ENTITIES: branches & masks[ENTITIES] if masks else branches}
        if not masks[ENTITIES].any():
            raise JoinerError(f"Nothing in the list of --among is under {first_few(roots)}.")
    return Restriction(next(iter(masks)) if masks and len(masks) == 1 else table, masks)


def _listed(
    run: Run, terms: Terms, path: Path, tables: list[Table], encoding: str
) -> dict[Table, Mask]:
    masks = {table: np.zeros(run.count(table), bool) for table in tables}
    given, unknown = dict.fromkeys(_read(path, encoding)), []
    for text in given:
        found = [term for term in terms.meanings(text) if term.table in masks]
        # In a shared space, a term is listed once: as an entity, or else as a word.
        for term in found:
            masks[term.table][term.row] |= term.table == found[0].table or not run.is_joint
        if not found:
            unknown.append(text)
    if not given:
        raise JoinerError(f"There are no terms in {shown(path)}.")
    if len(unknown) == len(given):
        raise JoinerError(
            f"The run knows none of the terms in {shown(path)}: {first_few(unknown)}.\n"
            "Give an id or a name on each line, or a table with a column headed id or name."
        )
    if unknown:
        progress.note(
            f"The run lacks {len(unknown):,} of the {len(given):,} terms in {shown(path)}: "
            f"{first_few(unknown)}."
        )
    return {table: mask for table, mask in masks.items() if mask.any()}


def _read(path: Path, encoding: str) -> list[str]:
    from joiner.formats.tables.queries import read_terms  # Most queries read no table.

    if isinstance(path, InMemory):
        path.keep()
        if isinstance(path.data, list | tuple | set) and all(isinstance(t, str) for t in path.data):
            return [*path.data]
    elif str(path) != "-" and not path.exists():
        raise UsageError(
            f"--among must be words, entities or a file, and {shown(path)} does not exist."
        )
    return read_terms(path, encoding)


def _branches(run: Run, terms: Terms, roots: Sequence[str]) -> Mask:
    mask = np.zeros(run.count(ENTITIES), bool)
    for root in roots:
        branch = KnownFacts.of(run).branch(terms.entity(root))
        if len(branch) == 1:
            progress.note(f"{root!r} has no subclasses, instances or parts in the graph.")
        mask[branch] = True
    return mask
