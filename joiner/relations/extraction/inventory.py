"""The entities that a text may mention to an extractor."""

from collections.abc import Sequence
from functools import cached_property
from threading import Lock

import numpy as np

from joiner.base.arrays import Keys, Rows, Vectors, find
from joiner.formats.tables.sentences import Mention
from joiner.relations.extraction.embeddings import find_entities
from joiner.store.dataset import ENTITIES
from joiner.store.lookup import Lookup
from joiner.store.run import Run
from joiner.text.linker import RunLinker
from joiner.text.sentences import Prose
from joiner_eval.distances import unit


class Inventory:
    """The run's entities, and after them those that only labelled sentences know."""

    def __init__(self, run: Run, mentioned: Sequence[Mention] = ()) -> None:
        self.run, self.mentioned = run, list(dict.fromkeys(mentioned))
        lookup, others = Lookup(run), dict[str, int]()
        self._new_names, self._new_numbers, self._lock = list[str](), dict[str, int](), Lock()
        self.others: list[Mention] = []
        self.numbers: dict[Mention, int] = {}
        for mention in self.mentioned:
            found = [lookup.by_id.find(mention.id)] if mention.id else lookup.entities(mention.name)
            if len(found) != 1 or found[0] is None:
                if mention.key not in others:
                    others[mention.key] = run.sizes.entities + len(self.others)
                    self.others.append(mention)
                found = [others[mention.key]]
            self.numbers[mention] = found[0] or 0

    def __len__(self) -> int:
        return self.run.sizes.entities + len(self.others)

    def new(self, name: str) -> int:
        """Number a name that only the text being read knows. Such names are not in `len`."""
        with self._lock:
            number = self._new_numbers.setdefault(name.casefold(), len(self._new_names))
            self._new_names += [name] * (number == len(self._new_names))
        return len(self) + number

    def entity(self, number: int) -> Mention:
        if number >= len(self):
            return Mention(*[self._new_names[number - len(self)]] * 2)
        if (other := number - self.run.sizes.entities) >= 0:
            return Mention(
                self.others[other].id or self.others[other].name, self.others[other].name
            )
        return Mention(self.run.keys(ENTITIES)[number], self.run.name(ENTITIES, number))

    def with_names(self, keys: Keys) -> Rows:
        """Return the entity whose main name has each of these `Prose.span_keys`, or -1."""
        names, entities = self._main_names
        return np.append(entities, -1)[find(names, keys)]

    @cached_property
    def _main_names(self) -> tuple[Keys, Rows]:
        names = [self.run.name(ENTITIES, number) for number in range(self.run.sizes.entities)]
        names += [other.name for other in self.others]
        prose = Prose.of_sentences(names, self.run.tokeniser)
        entities = np.flatnonzero(np.diff(prose.firsts))
        keys = prose.span_keys(prose.firsts[entities], prose.firsts[entities + 1])
        keys, firsts = np.unique(keys, return_index=True)
        return keys, entities[firsts]

    @cached_property
    def vectors(self) -> Vectors:
        """Each entity's vector has length 1, or is zero if the run has none for it."""
        run, count = self.run, self.run.sizes.entities
        if run.has(ENTITIES):
            own = [run.vectors(ENTITIES), find_entities(run, self.others).vectors]
        else:
            named = [Mention("", run.name(ENTITIES, number)) for number in range(count)]
            own = [find_entities(run, named + self.others).vectors]
        return unit(np.concatenate(own))


class InventoryLinker(RunLinker):
    """Links text to all the entities of an inventory, by the names in labelled sentences too."""

    def __init__(self, inventory: Inventory, ordinary: Keys | None = None) -> None:
        names = ((number, mention.name) for mention, number in inventory.numbers.items())
        super().__init__(inventory.run, inventory.vectors, ordinary, names)
        self.inventory = inventory
