"""Read a batch of documents for relations: its mentions, and the pairs of them to be judged."""

from typing import NamedTuple

import numpy as np

from joiner.base.arrays import Rows
from joiner.relations.extraction.contexts import (
    Contexts,
    both_ways,
    contexts_of,
    neighbouring,
)
from joiner.relations.extraction.inventory import Inventory, InventoryLinker
from joiner.relations.extraction.new_names import FIRST_DATE, with_new_names, years_in
from joiner.relations.extraction.subjects import (
    pronouns_of,
    subjects_of,
    with_subjects_surname,
    with_titles,
)
from joiner.store.mentions import NEW, Mentions
from joiner.text.reading import Batch
from joiner.text.sentences import Prose

NEW_REACH = 10  # tokens


class Passage(NamedTuple):
    prose: Prose
    mentions: Mentions
    contexts: Contexts
    # An entity from this number on is a name that the graph lacks. Such numbers hold for one batch.
    first_new: int
    firsts: dict[int, int]  # each new name's first mention

    def name_of(self, entity: int) -> str:
        row = self.firsts[entity]
        return self.prose.quote(self.mentions.starts[row], self.mentions.stops[row])


def read_passage(linker: InventoryLinker, batch: Batch, *, implicit: bool) -> Passage:
    """With `implicit`, a sentence's names are also paired with a subject that it does not name."""
    prose, linked, _ = linker.link(batch.texts(), batch.given)
    named = with_new_names(prose, linked) if batch.given is None else linked
    titles = linker.link([piece.title for piece in batch.pieces])
    named = _numbered(linker.inventory, prose, named)
    named = with_subjects_surname(prose, named) if batch.given is None else named
    named = with_titles(prose, named, *titles[:2])
    subjects, chances = subjects_of(prose, named)
    pronouns = pronouns_of(prose, named, subjects, chances)
    mentions, first_new = named.merged_with(pronouns), len(linker.inventory)
    subjects[subjects >= 0] += pronouns.starts.searchsorted(named.starts[subjects[subjects >= 0]])

    explicit = neighbouring(prose, mentions)
    unnamed = _with_subjects(prose, mentions, subjects, explicit) if implicit else explicit[:, :0]
    pairs = np.hstack([explicit, unnamed])
    is_implicit = np.arange(pairs.shape[1]) >= explicit.shape[1]
    certainty = np.where(is_implicit, chances[prose.sentences[mentions.starts[pairs[1]]]], 1)
    # One end must be in the graph. Nothing vouches for a new name, so it must be near the other.
    is_near = ~is_implicit & (mentions.starts[pairs[1]] - mentions.stops[pairs[0]] <= NEW_REACH)
    kept = (mentions.entities[pairs] >= first_new).sum(axis=0) <= is_near
    contexts = contexts_of(
        prose, mentions, both_ways(pairs[:, kept]), np.tile(is_implicit[kept], 2)
    )
    contexts.offsets[:] += np.tile(np.log(certainty[kept]), 2)
    new = np.flatnonzero(mentions.entities >= first_new)[::-1]
    firsts = dict(zip(mentions.entities[new].tolist(), new.tolist(), strict=True))
    return Passage(prose, mentions, contexts, first_new, firsts)


def _numbered(inventory: Inventory, prose: Prose, mentions: Mentions) -> Mentions:
    """Give the new names numbers after the inventory's, and the new dates numbers of their own."""
    new, entities = mentions.where(is_new := mentions.entities == NEW), mentions.entities.copy()
    keys = prose.span_keys(new.starts, new.stops)
    firsts = np.where(years_in(prose)[new.stops - 1], FIRST_DATE, len(inventory))
    # The linker passes over some of the graph's names, such as years.
    old, numbers = inventory.with_names(keys), np.unique(keys, return_inverse=True)[1]
    entities[is_new] = np.where(old >= 0, old, firsts + numbers)
    return mentions._replace(entities=entities)


def _with_subjects(prose: Prose, mentions: Mentions, subjects: Rows, paired: Rows) -> Rows:
    """Pair each mention with its sentence's subject, unless they are paired already."""
    own = subjects[prose.sentences[mentions.starts]]
    meant = mentions.entities[own]
    is_open = (own >= 0) & (own < np.arange(len(own))) & (meant != mentions.entities)
    for ones, others in paired, paired[::-1]:
        is_open[ones[mentions.entities[others] == meant[ones]]] = False
    return np.stack([own[is_open], np.flatnonzero(is_open)])
