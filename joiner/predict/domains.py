"""Soft type constraints: whether an entity is of the kind that stands on one side of a relation.

An entity's roles are the directed relations that it has triples of. They stand in for its type,
which most graphs do not state.
"""

from functools import lru_cache

import numpy as np

from joiner.base.arrays import Vectors
from joiner.base.sparse import rows_of
from joiner.predict.edges import sources_of
from joiner.predict.evidence import Evidence

# Held-out triples seldom have an entity with a lower lift than this, so above it nothing changes.
USUAL_LIFT = 0.5
CACHED_VALUES = 20_000_000


class Domains:
    def __init__(self, evidence: Evidence) -> None:
        self._count, self._starts = len(evidence.counts), evidence.groups.starts
        self._roles = rows_of(evidence.groups)
        self._bearers = sources_of(evidence.edges, evidence.groups.columns)
        population = np.count_nonzero(evidence.counts[:, 0])
        self._shares = (np.diff(self._starts) + 0.5) / (population + 1)
        # A role that nearly every entity has says nothing of its type.
        self._weights = -np.log(self._shares)
        self._totals = np.bincount(self._bearers, self._weights[self._roles], self._count)
        self.log_fits = lru_cache(CACHED_VALUES // self._count + 2)(self._log_fits)

    def _log_fits(self, directed: int) -> Vectors:
        """Return, for each entity, the logarithm of the chance that it can have this role.

        A role's lift is how much commoner it is among the entities that have the given role than
        among all. An entity has the weighted mean of its roles' lifts. The last value is for -1,
        an entity that is not in the graph.
        """
        members = self._bearers[self._starts[directed] : self._starts[directed + 1]]
        is_member = np.zeros(self._count, bool)
        is_member[members] = True
        shared = np.bincount(self._roles[is_member[self._bearers]], minlength=len(self._shares))
        lifts = (shared / self._shares + 1) / (len(members) + 1)
        sums = np.bincount(self._bearers, (self._weights * lifts)[self._roles], self._count)
        unsure = np.flatnonzero(~is_member & (sums < USUAL_LIFT * self._totals))
        logs = np.zeros(self._count + 1, np.float32)
        logs[unsure] = np.log(sums[unsure] / (USUAL_LIFT * self._totals[unsure]))
        return logs
