"""The facts that the user gave, in any split, those that follow, and those that cannot be."""

from bisect import bisect_left, bisect_right
from collections import Counter
from functools import cache, cached_property, lru_cache
from typing import Literal, NamedTuple

import numpy as np

from joiner.base.arrays import Ids, Keys, Mask, pair_keys
from joiner.base.threads import in_background
from joiner.store.dataset import RELATIONS, NumberedFolder
from joiner.store.graph import FALSE, are_reflexive
from joiner.store.hierarchies import is_hierarchy, is_subclass, leads_down, leads_up
from joiner.store.run import Run

# A relation is tested for symmetry and transitivity on a sample of its triples.
FEWEST_TESTED, MOST_TESTED = 20, 1_000
TRANSITIVE_SHARE = 0.8  # of the chains a-b-c, for which the graph also has a-c
SYMMETRIC_SHARE = 0.95  # of the triples, for which the graph also has the reverse
ASYMMETRIC_SHARE = 0.01  # and the share up to which such reverses are taken for mistakes
# A head has few ancestors, but a tail may have a million descendants. So a search starts from the
# tail only if it would otherwise have to start from this many heads.
MANY_HEADS = 256
CACHED_SEARCHES = 20_000


Ruling = Literal["loops", "contradictions", "rejections"]


class Step(NamedTuple):
    """One part of a path pattern: an edge of any of these directed relations."""

    relations: tuple[int, ...]  # twice the relation's row, plus 1 from tail to head
    repeated: bool = False  # any number of such edges, or none


class Rule(NamedTuple):
    """A triple is implied if a path of this pattern leads from its head to its tail."""

    steps: tuple[Step, ...]
    generalises: bool  # the triple says less than one that is known


class KnownFacts:
    def __init__(
        self,
        folder: NumberedFolder,
        triples: Ids,
        false: Ids | None = None,
        rule_out: Ruling = "rejections",
    ) -> None:
        """`false` are the facts that were given as false, by default those of the folder.

        `rule_out` says how much is impossible: "loops" alone, "contradictions" of the true facts
        too, or also the "rejections" and what follows from them.
        """
        self.false, self._rule_out = folder.triples(FALSE) if false is None else false, rule_out
        self.triples, self._sizes, self._relations = triples, folder.sizes, folder.keys(RELATIONS)
        self._contradictions = cache(self._find_contradictions)
        self._mirrored_share = cache(self._find_mirrored_share)
        self._rules, self._adjacency = cache(self._find_rules), cache(self._build_adjacency)
        self._reach = lru_cache(CACHED_SEARCHES)(self._find_reach)

    @classmethod
    def of(cls, run: Run) -> "KnownFacts":
        return run.once("known facts", lambda: cls(run, run.facts))

    def index_early(self) -> None:
        """Start sorting the facts in a background thread."""
        in_background(lambda known: (known._by_relation, known._sorted), [self])

    def hold(self, triples: Ids) -> Mask:
        keys = self._keys(triples)
        return np.asarray(
            (self._sorted[self._sorted.searchsorted(keys)] == keys) & (triples >= 0).all(1)
        )

    def triples_of(self, relation: int) -> Ids:
        return self._by_relation[relation]

    def false_of(self, relation: int) -> Ids:
        return self._by_relation[len(self._relations) + relation]

    @cached_property
    def upward(self) -> int:
        """The commonest directed relation from a class to its superclass, or else -1."""
        return max(
            self._upwards, key=lambda directed: len(self.triples_of(directed >> 1)), default=-1
        )

    def branch(self, entity: int) -> list[int]:
        """Return an entity with its subclasses, its instances and its parts, at any depth."""
        keys = enumerate(self._relations)
        down = tuple(
            2 * row + leads_up(key) for row, key in keys if leads_up(key) or leads_down(key)
        )
        return list(self._search(entity, (Step(down, repeated=True),))[-1])

    def detour(self, head: int, relation: int, tail: int) -> int | None:
        """Return another parent of the head that also leads to the tail, if there is one."""
        sources, ends = self._adjacency(2 * relation)
        parents = ends[bisect_left(sources, head) : bisect_right(sources, head)]
        others = (parent for parent in parents if parent not in (head, tail))
        is_below = (x for x in others if tail in self._reach(x, relation, False, True))
        return next(is_below, None)

    @cached_property
    def reflexive(self) -> Mask:
        """For each relation: whether an entity may be its own answer."""
        return are_reflexive(self.triples, len(self._relations))

    def impossible_answers(self, entity: int, directed: int) -> list[int]:
        """Return the answers to a query that the known facts rule out."""
        if entity < 0:
            return []
        impossible = set() if self.reflexive[directed >> 1] else {entity}
        for steps in self._contradictions(directed):
            impossible.update(self._search(entity, steps)[-1])
        sources, ends = self._adjacency(directed)
        known = ends[bisect_left(sources, entity) : bisect_right(sources, entity)]
        return list(impossible.difference(known))

    def reject(self, triples: Ids) -> Mask:
        """Say which triples were given as false, or follow from one that was."""
        rejected = np.isin(triples[:, 1], self.false[:, 1]) & (self._rule_out == "rejections")
        rejected[rejected] = [
            tail in self._search(head, self._from_false_facts(relation))[-1]
            for head, relation, tail in triples[rejected].tolist()
        ]
        return rejected

    def imply(self, triples: Ids, only_general: bool = False) -> Mask:
        """Say which triples are not known, but follow from known ones.

        With `only_general`, count only those that put an ancestor in place of a known answer.
        """
        with_rules = [r for r in np.unique(triples[:, 1]).tolist() if r >= 0 and self._rules(r)]
        implied = np.isin(triples[:, 1], with_rules) & (triples >= 0).all(axis=1)
        implied[implied] = ~self.hold(triples[implied])
        asked = triples[implied].tolist()
        heads_of = Counter((relation, tail) for _, relation, tail in asked)
        implied[implied] = [
            head in self._reach(tail, relation, True, only_general)
            if heads_of[relation, tail] > MANY_HEADS
            else tail in self._reach(head, relation, False, only_general)
            for head, relation, tail in asked
        ]
        return implied

    def proof(self, head: int, relation: int, tail: int) -> list[tuple[int, int]]:
        """Return the path that implies a triple: each edge's directed relation, and its end."""
        if not self.imply(np.array([[head, relation, tail]], np.int32))[0]:
            return []
        searches = ((rule, self._search(head, rule.steps)) for rule in self._rules(relation))
        rule, reached = next(search for search in searches if tail in search[1][-1])
        path, entity = list[tuple[int, int]](), tail
        for step, arrivals in zip(rule.steps[::-1], reached[::-1], strict=True):
            while arrival := arrivals[entity]:
                path.insert(0, (arrival[1], entity))
                entity = arrival[0]
                if not step.repeated:
                    break
        return path

    def is_asymmetric(self, relation: int) -> bool:
        return self._mirrored_share(relation) <= ASYMMETRIC_SHARE

    def is_symmetric(self, relation: int) -> bool:
        return self._mirrored_share(relation) >= SYMMETRIC_SHARE

    @cached_property
    def _sorted(self) -> Keys:
        return np.append(np.sort(self._keys(self.triples)), np.iinfo(np.int64).max)

    def _keys(self, triples: Ids) -> Keys:
        heads, relations, tails = triples.T
        return np.asarray(
            (heads.astype(np.int64) * self._sizes.relations + relations) * self._sizes.entities
            + tails
        )

    @cached_property
    def _by_relation(self) -> list[Ids]:
        """The true facts of each relation, and then the false ones, which paths can thus follow."""
        count, both = len(self._relations), np.concatenate([self.triples, self.false])
        # NumPy sorts 16-bit numbers by radix, which is several times as fast.
        groups = both[:, 1].astype(np.min_scalar_type(2 * count))
        groups[len(self.triples) :] += count
        grouped = both.take(np.argsort(groups, kind="stable"), axis=0)
        return np.split(grouped, np.bincount(groups, minlength=2 * count).cumsum()[:-1])

    def _without_loops(self, relation: int) -> Ids:
        triples = self.triples_of(relation)
        return triples.compress(triples[:, 0] != triples[:, 2], axis=0)

    def _known_share(self, triples: Ids) -> float:
        """Return NaN, which fails every comparison, if there are too few triples to tell."""
        return float(self.hold(triples).mean()) if len(triples) >= FEWEST_TESTED else np.nan

    def _find_mirrored_share(self, relation: int) -> float:
        triples = self._without_loops(relation)
        return self._known_share(triples[:: len(triples) // MOST_TESTED + 1, ::-1])

    def _is_transitive(self, relation: int) -> bool:
        triples = self._without_loops(relation)
        triples = triples[np.argsort(triples[:, 0])]
        firsts = triples[:: len(triples) // MOST_TESTED + 1]
        low, high = (triples[:, 0].searchsorted(firsts[:, 2], side) for side in ("left", "right"))
        chains = firsts[low < high]
        seconds = np.random.default_rng(0).integers(low[low < high], high[low < high])
        chains[:, 2] = triples[seconds, 2]
        return self._known_share(chains[chains[:, 0] != chains[:, 2]]) >= TRANSITIVE_SHARE

    @cached_property
    def _upwards(self) -> tuple[int, ...]:
        """The directed relations that lead from a class to its superclass."""
        return tuple(2 * row for row, key in enumerate(self._relations) if is_subclass(key))

    def _find_contradictions(self, directed: int) -> list[tuple[Step, ...]]:
        """Return the patterns of path that lead from a query entity to an impossible answer."""
        patterns = [] if self._rule_out == "loops" else self._against_true_facts(directed)
        if self._rule_out == "rejections" and len(self.false_of(directed >> 1)):
            steps = self._from_false_facts(directed >> 1)
            patterns.append(tuple(map(_reversed, steps[::-1])) if directed & 1 else steps)
        return patterns

    def _from_false_facts(self, relation: int) -> tuple[Step, ...]:
        """What is false of a class is false of its subclasses, whether it is head or tail."""
        false = 2 * (len(self._relations) + relation)
        step = Step((false, false + 1) if self.is_symmetric(relation) else (false,))
        for rule in self._rules(relation):
            if rule.generalises:
                # The rule leads up from a true fact, so this leads down from a false one.
                return tuple(_reversed(x) if x.repeated else step for x in rule.steps)
        return (step,)

    def _against_true_facts(self, directed: int) -> list[tuple[Step, ...]]:
        relation, back = directed >> 1, Step((directed ^ 1,))
        if not is_hierarchy(self._relations[relation]):
            return [(back,)] if self.is_asymmetric(relation) else []
        patterns: list[tuple[Step, ...]] = [(back, back._replace(repeated=True))]  # a cycle
        # A kind of something is not also a part of it, unless this graph says such things.
        is_up = 2 * relation in self._upwards
        for other, key in enumerate(self._relations):
            if is_hierarchy(key) and is_subclass(key) != is_up and self._are_apart(relation, other):
                along = Step((2 * other + (directed & 1),))
                chain = (along,) if is_up else (along, along._replace(repeated=True))
                patterns += [chain, (_reversed(along),)]
        return patterns

    def _are_apart(self, relation: int, other: int) -> bool:
        """Say whether two relations hardly ever join the same pair, in either direction."""
        smaller, larger = sorted((relation, other), key=lambda r: len(self.triples_of(r)))
        sample = self._without_loops(smaller)[:: len(self.triples_of(smaller)) // MOST_TESTED + 1]
        sample[:, 1] = larger
        shared = self.hold(sample) | self.hold(sample[:, ::-1])
        return bool(shared.sum() <= ASYMMETRIC_SHARE * len(sample))

    def _find_rules(self, relation: int) -> list[Rule]:
        own, up = (2 * relation,), self._upwards
        if is_hierarchy(self._relations[relation]):
            onwards = Step(own), Step(tuple({*own, *up}), repeated=True)
            # What a class is part of, its subclasses are part of too.
            inherited = [Rule((Step(up, repeated=True), *onwards), False)]
            return [Rule(onwards, True), *(inherited if up and own[0] not in up else ())]
        rules = []
        if self._is_transitive(relation):
            rules.append(Rule((Step(own), Step(own, repeated=True)), False))
        if self.is_symmetric(relation):
            rules.append(Rule((_reversed(Step(own)),), False))
        elif up and self._tails_are_classes(relation):
            rules.append(Rule((Step(own), Step(up, repeated=True)), True))
        elif up:  # the same annotations may be written with the class as the head
            rules.append(Rule((_reversed(Step(up, repeated=True)), Step(own)), True))
        return rules

    def _tails_are_classes(self, relation: int) -> bool:
        facts, is_class = self.triples, np.zeros(self._sizes.entities, bool)
        is_class[facts[np.isin(2 * facts[:, 1], self._upwards), ::2]] = True
        heads, tails = is_class[self._without_loops(relation)[:, ::2]].sum(axis=0)
        return bool(2 * tails >= heads)

    def _build_adjacency(self, directed: int) -> tuple[memoryview, memoryview]:
        """Return the edges, sorted by source. Python indexes a memoryview faster than an array."""
        triples, false_relation = (
            self.triples_of(directed >> 1),
            directed // 2 - len(self._relations),
        )
        if false_relation >= 0:
            # A no to a redundant fact removes it. It still follows, so it rules nothing out.
            triples = triples[~self.imply(triples, only_general=True)]
        sources, ends = triples.T[:: -2 if directed & 1 else 2]
        keys = np.sort(pair_keys(sources, ends))
        return (keys >> 32).astype(np.int32).data, keys.astype(np.int32).data

    def _find_reach(
        self, entity: int, relation: int, from_tail: bool, only_general: bool
    ) -> set[int]:
        reached = set[int]()
        for rule in self._rules(relation):
            if rule.generalises or not only_general:
                steps = tuple(map(_reversed, rule.steps[::-1])) if from_tail else rule.steps
                reached.update(self._search(entity, steps)[-1])
        return reached

    def _search(
        self, start: int, steps: tuple[Step, ...]
    ) -> list[dict[int, tuple[int, int] | None]]:
        """Search breadth first, and return the entities that each step reaches.

        Each maps to the entity and the directed relation that led to it, or to None if the step
        reached it by no edge.
        """
        found, queue = [], [start]
        for step in steps:
            reached: dict[int, tuple[int, int] | None] = dict.fromkeys(queue * step.repeated)
            matrices = [(directed, *self._adjacency(directed)) for directed in step.relations]
            for entity in queue:
                for directed, sources, ends in matrices:
                    for end in ends[bisect_left(sources, entity) : bisect_right(sources, entity)]:
                        if end not in reached and end != entity:
                            reached[end] = entity, directed
                            if step.repeated:
                                queue.append(end)
            found.append(reached)
            queue = list(reached)
        return found


def _reversed(step: Step) -> Step:
    return step._replace(relations=tuple(directed ^ 1 for directed in step.relations))
