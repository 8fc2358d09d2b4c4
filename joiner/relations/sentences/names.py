"""The entities that a text may mention, and the senses of each name."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from joiner.base.arrays import Counts, Ids, Keys, Mask, Vectors, find
from joiner.formats.tables.sentences import Mention
from joiner.formats.text.titles import QUALIFIER, unqualified
from joiner.relations.sentences.embeddings import directions_of, find_entities
from joiner.store.dataset import ENTITIES, WORDS
from joiner.store.lookup import Lookup
from joiner.store.run import Run
from joiner.text.name_index import Names
from joiner.text.sentences import Prose, line_keys, running_keys, tokens_by_line
from joiner_kernels.sentences.tokens import CAPITAL, DIGIT, SMALL, WORD

MOST_TOKENS = 24  # a longer name is a description

# Where a spelling comes from. One spelling may have several sources.
MAIN, ALIAS, TITLE, PLURAL = 1, 2, 4, 8


class Inventory:
    """The run's entities, and after them those that only labelled sentences know."""

    def __init__(self, run: Run, mentioned: Sequence[Mention] = ()) -> None:
        self.run, self.mentioned = run, list(dict.fromkeys(mentioned))
        lookup, others = Lookup(run), dict[str, int]()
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

    def entity(self, number: int) -> Mention:
        if (other := number - self.run.sizes.entities) >= 0:
            return Mention(
                self.others[other].id or self.others[other].name, self.others[other].name
            )
        return Mention(self.run.keys(ENTITIES)[number], self.run.name(ENTITIES, number))

    @cached_property
    def vectors(self) -> Vectors:
        """Of length 1, or else zero."""
        run, count = self.run, self.run.sizes.entities
        if run.has(ENTITIES):
            own = [run.vectors(ENTITIES), find_entities(run, self.others).vectors]
        else:
            named = [Mention("", run.name(ENTITIES, number)) for number in range(count)]
            own = [find_entities(run, named + self.others).vectors]
        return directions_of(np.concatenate(own))

    def spellings(self) -> list[tuple[str, int, int]]:
        """Return rows of a name, its entity and its source."""
        run, rows = self.run, []
        for entity, (key, given) in enumerate(zip(run.keys(ENTITIES), run.names, strict=True)):
            for place, name in enumerate([name for name in given.split("\t") if name] or [key]):
                rows.append((name, entity, ALIAS if place else MAIN))
                if name.endswith(")"):
                    rows.append((QUALIFIER.sub("", name), entity, ALIAS))
        for entity, titles in enumerate(run.pages):
            for whole, *parts in map(unqualified, filter(None, titles.split("\t"))):
                rows.append((whole, entity, TITLE))
                rows += [(part, entity, ALIAS) for part in parts if part != whole]
        rows += [(mention.name, number, MAIN) for mention, number in self.numbers.items()]
        nouns = [row for row in rows if row[2] != ALIAS and row[0][1:].islower()]
        return rows + [(_plural(name), entity, PLURAL) for name, entity, _ in nouns]


def _plural(noun: str) -> str:
    if noun.endswith("y") and noun[-2] not in "aeiou":
        return f"{noun[:-1]}ies"
    return noun + ("es" if noun.endswith(("s", "x", "ch", "sh")) else "s")


@dataclass(frozen=True)
class Senses:
    """A row for each name and entity. `names` finds rows in place of entities."""

    names: Names
    entities: Counts
    sources: Counts
    proper: Mask  # the name has a capital
    headed: Mask  # but only as its first letter, as any heading has
    anchored: Ids  # the entity of the run's word for the name: -1 for none, -2 for no such word

    @classmethod
    def of(cls, inventory: Inventory) -> "Senses":
        rows = inventory.spellings()
        lines = [name for name, _, _ in rows]
        owners, sources = np.array([row[1:] for row in rows], np.int64).reshape(-1, 2).T
        tokens, starts = tokens_by_line(lines)
        prose = Prose("", tokens, starts)
        running, keys = running_keys(*without_joints(prose))

        def counted(flags: Mask) -> Counts:
            return np.diff(np.append(0, np.cumsum(flags))[starts])

        lengths, capitals = tokens.stops - tokens.starts, counted(prose.has(CAPITAL))
        letters = prose.has(WORD) & (tokens.shapes & (CAPITAL | SMALL | DIGIT) != DIGIT)
        telling = letters & ~prose.is_common & ((lengths > 1) | ~prose.has(CAPITAL | SMALL))
        shouted = counted(tokens.shapes & (CAPITAL | SMALL) == CAPITAL) > 0
        words = counted(prose.has(WORD))
        usable = (counted(telling) > 0) | (counted(letters) > 0) & (words > 1) & (capitals > 0)
        usable |= shouted & (counted(lengths > 1) > 0)
        usable &= np.diff(starts) <= MOST_TOKENS
        headed = (capitals == 1) & ~shouted & (counted(telling) > 0)
        headed &= np.append(prose.has(CAPITAL), False)[starts[:-1]]

        order = np.flatnonzero(usable)[np.lexsort((owners[usable], keys[usable]))]
        new = np.diff(keys[order], prepend=~keys[order[:1]]) != 0
        firsts = np.flatnonzero(new | (np.diff(owners[order], prepend=-1) != 0))
        bounds = np.append(np.flatnonzero(new[firsts]), len(firsts))
        prefixes = np.unique(running[np.repeat(usable, np.diff(without_joints(prose)[1]))])
        names = Names(keys[order[new]], bounds, np.arange(len(firsts), dtype=np.int32), prefixes)
        return cls(
            names,
            owners[order[firsts]],
            np.bitwise_or.reduceat(sources[order], firsts),
            np.logical_and.reduceat(capitals[order] > 0, firsts),
            np.logical_or.reduceat(headed[order], firsts),
            _anchored(inventory.run, keys[order[firsts]]),
        )

    @cached_property
    def keys(self) -> Keys:
        return np.repeat(self.names.keys, np.diff(self.names.starts))

    def unanchored_words(self) -> Keys:
        """Return a linker's `ordinary` where no corpus can be asked: "heat" is not the film."""
        return np.unique(~self.keys[self.proper & (self.anchored == -1)])


def without_joints(prose: Prose) -> tuple[Keys, Counts]:
    """Return the tokens that names are matched on, and where each sentence's start."""
    kept = ~prose.is_joint
    return prose.keys[kept], np.append(0, np.cumsum(kept))[prose.firsts]


def _anchored(run: Run, keys: Keys) -> Ids:
    words = line_keys([word.replace("-", " ").replace(".", " ") for word in run.keys(WORDS)])
    order = np.lexsort((-run.anchored, words))
    return np.append(run.anchored[order], np.int32(-2))[find(words[order], keys)]
