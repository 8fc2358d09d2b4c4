"""Gather the names, aliases and description of each relation."""

from collections import defaultdict
from collections.abc import Sequence
from operator import itemgetter
from pathlib import Path

from joiner.base.errors import JoinerError
from joiner.base.files import Encodings, expand, shown
from joiner.base.progress import note
from joiner.base.workers import Workers
from joiner.formats.graphs.reader import Sources
from joiner.formats.graphs.statements import Rank
from joiner.formats.text.hyperlinks import without_marks
from joiner.store.dataset import RELATIONS, NumberedFolder, RelationText
from joiner.store.lookup import EntityIndex


class RelationTexts:
    """The texts that one source gives to the graph's relations."""

    def __init__(self, relations: EntityIndex) -> None:
        self._relations = relations
        self.ranked: dict[int, list[tuple[int, str]]] = defaultdict(list)

    def add(self, written: str, rank: int, text: str) -> bool:
        """Keep a name, or a description if `rank` is DEFINITION. Say whether a relation has the id.

        Inexact synonyms are left out, since a sentence that uses one need not state the relation.
        """
        if (relation := self._relations.numbers.get(written)) is None:
            return False
        text = " ".join(without_marks(text).split())
        if text and (rank < Rank.RELATED or rank == Rank.DEFINITION):
            self.ranked[relation].append((rank, text))
        return True

    def after(self, earlier: Sequence[RelationText]) -> list[RelationText]:
        """Return each relation's `earlier` texts, followed by those of this source."""
        merged = []
        for relation, (names, description) in enumerate(earlier):
            own = sorted(self.ranked.get(relation, ()), key=itemgetter(0))
            names = [*names, *(text for rank, text in own if rank != Rank.DEFINITION)]
            texts = [description, *(text for rank, text in own if rank == Rank.DEFINITION)]
            merged.append(([*dict.fromkeys(names)], " ".join(dict.fromkeys(texts)).strip()))
        return merged


def with_aliases(
    folder: NumberedFolder, paths: Sequence[Path], encodings: Encodings
) -> list[RelationText]:
    """Return a run's relation texts, with those that some files of names add."""
    ids = folder.keys(RELATIONS)
    texts = RelationTexts(EntityIndex(ids))
    sources = Sources(folder.source.settings.graph.language, encodings, Workers(1))
    for path in expand(paths):
        rows: list[bool] = []
        for batch in sources.names(path):
            described = ((key, Rank.DEFINITION, text) for key, text in batch.descriptions)
            rows += (texts.add(*row) for row in (*batch.names, *described, *batch.relation_texts))
        if not any(rows):
            raise JoinerError(
                f"{shown(path)} names no relation of the graph.\n"
                f"Its rows must be id, name, with ids such as {next(iter(ids), 'born_in')!r}."
            )
        if not all(rows):
            note(f"Left out of {shown(path)}, as their ids are no relations: {rows.count(False):,}")
    return texts.after(folder.relation_texts)
