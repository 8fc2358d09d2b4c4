"""Read the files of `predict --false`: tables of false triples, or a review's yeses and noes."""

from pathlib import Path

import numpy as np

from joiner.base import progress
from joiner.base.arrays import Ids
from joiner.base.errors import JoinerError
from joiner.base.files import shown
from joiner.base.in_memory import inputs
from joiner.config.dataset_settings import TableOptions
from joiner.config.options import Data
from joiner.config.sources import Source
from joiner.formats.tables.sheets import read_blocks
from joiner.formats.tables.triples import triple_table
from joiner.queries.terms import first_few
from joiner.store.graph import are_among
from joiner.store.lookup import Lookup

Row = tuple[str, str, str]


def read_decisions(lookup: Lookup, given: Data, encoding: str) -> tuple[Ids, Ids]:
    """Return the false triples and the true ones.

    A triple that one file gives as both is false. Where two files disagree, the later one wins.
    """
    noes = yeses = np.empty((0, 3), np.int32)
    for path in inputs(given, "false"):
        decided = _read(path, encoding)
        triples = _numbered(lookup, [*decided], path)
        is_false, is_usable = np.array([*decided.values()], bool), (triples >= 0).all(axis=1)
        false, true = triples[is_usable & is_false], triples[is_usable & ~is_false]
        true = true[~are_among(true, false)]
        confirmed, rejected = are_among(noes, true), are_among(yeses, false)
        if overruled := int(confirmed.sum() + rejected.sum()):
            progress.note(f"Decisions of earlier files that {shown(path)} overrules: {overruled:,}")
        noes = np.unique(np.concatenate([noes[~confirmed], false]), axis=0)
        yeses = np.unique(np.concatenate([yeses[~rejected], true]), axis=0)
    return noes, yeses


def _read(path: Path, encoding: str) -> dict[Row, bool]:
    """Say whether each row is false. All are, unless the table has a column that marks some."""
    decided: dict[Row, bool] = {}
    is_marked = False
    for batch in triple_table(
        path, read_blocks(path, encoding), TableOptions(), set(), Source(), "", beside_others=True
    ):
        cells = batch.flat_triples()
        for row in zip(cells[::3], cells[1::3], cells[2::3], strict=True):
            decided[row] = batch.are_false or decided.get(row, False)
        is_marked |= batch.are_false or any("markers" in table for table in batch.tables)
    return decided if is_marked else dict.fromkeys(decided, True)


def _numbered(lookup: Lookup, rows: list[Row], path: Path) -> Ids:
    """A part that the run lacks, or that could mean several things, becomes -1."""
    found = ((lookup.entities(h), lookup.relations(r), lookup.entities(t)) for h, r, t in rows)
    numbers = [part[0] if len(part) == 1 else -1 for parts in found for part in parts]
    triples = np.array(numbers, np.int32).reshape(-1, 3)
    unknown = dict.fromkeys(rows[row][part] for row, part in np.argwhere(triples < 0).tolist())
    if skipped := int((triples < 0).any(axis=1).sum()):
        cause = f"name what the run lacks or has several of: {first_few([*unknown])}."
        if skipped == len(rows):
            raise JoinerError(
                f"All rows of {shown(path)} {cause}\nGive the ids of a head, a relation and a tail."
            )
        progress.note(f"{skipped:,} of the {len(rows):,} rows of {shown(path)} {cause}")
    return triples
