"""Soft type constraints: whether an entity is of the kind that stands on one side of a relation.

An entity's roles are the directed relations that it has triples of. They stand in for its type,
which most graphs do not state.
"""

import re
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from joiner.base.arrays import Integers, Mask, Offsets, Reals, Rows, Vectors
from joiner.base.sparse import cells_of, sparse
from joiner.predict.evidence import Evidence
from joiner.text.tokeniser import numbering
from joiner_kernels.predict.features import Channel, Count
from joiner_kernels.predict.roles import sum_over_roles

# The entities of held-out triples seldom have a lower lift than this, so it counts as a full fit.
USUAL_LIFT = 0.5
CACHED_VALUES = 20_000_000
MOST_SAMPLED = 20_000  # entities, whose ids show what each prefix is used for
_LOCAL_ID = re.compile(r"(?<=[A-Za-z]_)\d+$|(?<![^:/#])(?![A-Za-z]+_\d+$)[^:/#]*$")


class TypeConstraints:
    def __init__(self, evidence: Evidence) -> None:
        edges, count = evidence.edges, len(evidence.counts)
        self._evidence, groups = evidence, np.flatnonzero(edges.channels == Channel.FACT)
        entities = np.repeat(np.arange(count), np.diff(edges.firsts))[groups]
        real = self._gives_role(entities, edges.starts[groups], edges.starts[groups + 1])
        roles = edges.labels[groups[real]]
        self._roles = sparse(entities[real], roles, roles[:0], count)
        population = np.count_nonzero(evidence.counts[:, Count.DEGREE])
        sizes = np.bincount(roles, minlength=len(evidence.groups.starts) - 1)
        self._shares = (sizes + 0.5) / (population + 1)
        # A role that nearly every entity has says nothing of its type, so roles are weighed by IDF.
        self._weights = -np.log(self._shares)
        self._usual = USUAL_LIFT * self._sums(self._weights)
        self.log_fits = lru_cache(CACHED_VALUES // count + 2)(self._log_fits)

    def _log_fits(self, directed: int) -> Vectors:
        """Return, for each entity, the logarithm of the chance that it can have this role.

        Another role's lift is how much commoner it is among the entities that have this role than
        among all entities. An entity's lift is the weighted mean over its roles. The last value is
        for the entity -1, which is not in the graph and fits everything.
        """
        sources, bounds = self._evidence.sources(directed)
        members = sources[self._gives_role(sources, *bounds.T)]
        theirs = self._roles.columns[cells_of(self._roles.starts, members)[0]]
        shared = np.bincount(theirs, minlength=len(self._shares))
        sums = self._sums(self._weights * ((shared / self._shares + 1) / (len(members) + 1)))
        sums[members] = np.inf
        unusual = np.flatnonzero(sums < self._usual)
        logs = np.zeros(len(sums) + 1, np.float32)
        logs[unusual] = np.log(sums[unusual] / self._usual[unusual])
        return logs

    def _gives_role(self, entities: Integers, starts: Offsets, stops: Offsets) -> Mask:
        """A self-loop may be a typing mistake, so it gives its entity no role."""
        return np.asarray((stops - starts > 1) | (self._evidence.edges.ends[starts] != entities))

    def _sums(self, values: Reals) -> Reals:
        sums = np.empty(len(self._evidence.counts))
        sum_over_roles(self._roles, values, sums)
        return sums


class Namespaces:
    """For an entity with no triples, its id's prefix, such as `OMIM:`, stands in for its type."""

    def __init__(self, ids: Sequence[str], evidence: Evidence) -> None:
        linked = np.flatnonzero(evidence.counts[:, Count.DEGREE])
        self._ids, self._evidence = ids, evidence
        self._sample = linked[:: len(linked) // MOST_SAMPLED + 1]
        self._numbers, prefixes = numbering(), self._prefixes(self._sample)
        self._of_sample = np.array([self._numbers[x] for x in prefixes], np.int64)

    def log_fits(self, directed: int, entities: Integers) -> Vectors:
        is_member = np.isin(self._sample, self._evidence.sources(directed)[0])
        share, own = (is_member.sum() + 0.5) / (len(is_member) + 1), self._of(entities)
        members, sizes = (
            np.bincount(some, minlength=len(self._numbers) + 1)[own]
            for some in (self._of_sample[is_member], self._of_sample)
        )
        # The lift stays near 1 if a prefix has too few entities to expect a member among them.
        lifts = (members + 1) / (sizes * share + 1)
        return np.asarray(np.log(np.minimum(lifts / USUAL_LIFT, 1)), np.float32)

    def _of(self, entities: Integers) -> Rows:
        return np.array([self._numbers.get(x, -1) for x in self._prefixes(entities)], np.int64)

    def _prefixes(self, entities: Integers) -> list[str]:
        return [_LOCAL_ID.sub("", self._ids[entity]) for entity in entities.tolist()]
