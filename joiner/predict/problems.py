"""Facts that are wrong by their form, whatever their meaning."""

from typing import Literal, get_args

import numpy as np
from numpy.typing import NDArray

from joiner.base.arrays import Ids, Mask, Numbers, pair_keys, spans
from joiner.predict.known import FEWEST_TESTED, KnownFacts
from joiner.predict.support import Support
from joiner.store.dataset import RELATIONS
from joiner.store.hierarchies import is_hierarchy, leads_up
from joiner.store.run import Run

Problem = Literal[
    "unsupported", "self-loop", "cycle", "reversed", "wrong kind", "redundant", "second answer"
]
PROBLEMS: tuple[Problem, ...] = get_args(Problem)
Codes = NDArray[np.int8]  # places in `PROBLEMS`

SINGLE_SHARE = 0.95  # of a relation's entities have one answer, if a second one is a problem
WRONG_KIND, RIGHT_KIND = 0.1, 0.5  # bounds on the chance that a fact's ends have the right types


def find_problems(run: Run, support: Support, scores: Numbers) -> Codes:
    """Return the problem of each of the run's facts. Of several that clash, the lowest has it.

    A fact with one problem is left out of the later checks, so that it gets no other fact blamed.
    """
    known, found = KnownFacts.of(run), np.zeros(len(run.facts), np.int8)
    misfits = support.type_fits < WRONG_KIND
    order = np.lexsort((-scores, run.facts[:, 1]))
    for every in np.split(order, np.flatnonzero(np.diff(run.facts[order, 1])) + 1):
        relation = int(run.facts[every[0], 1])
        in_hierarchy = is_hierarchy(run.keys(RELATIONS)[relation])
        for problem in PROBLEMS[1:]:
            rows = every[found[every] == 0]
            own, flagged = run.facts[rows], np.zeros(len(rows), bool)
            match problem:
                case "self-loop" if not known.reflexive[relation]:
                    flagged = own[:, 0] == own[:, 2]
                case "cycle" if in_hierarchy:
                    # An edge that closes a cycle was added beside its child's real parent.
                    children = own[:, 0 if leads_up(run.keys(RELATIONS)[relation]) else 2]
                    places = np.argsort(np.bincount(children)[children] > 1, kind="stable")
                    flagged[places] = _close_cycles(own[places])
                case "reversed":
                    flagged = misfits[rows] & (support.reversed_type_fits[rows] > RIGHT_KIND)
                    flagged |= _reverse_an_earlier_one(own) & known.is_asymmetric(relation)
                case "wrong kind":
                    flagged = misfits[rows]
                case "redundant" if in_hierarchy:
                    flagged = _are_redundant(KnownFacts(run, own), own)
                case "second answer" if len(own):
                    flagged = _are_second(own[:, 0]) | _are_second(own[:, 2])
            found[rows[flagged]] = PROBLEMS.index(problem)
    return found


def usually_occur_once(entities: Ids, share: float = SINGLE_SHARE) -> bool:
    """Say whether the heads, or the tails, of a relation's facts usually have one answer each."""
    counts = np.unique(entities, return_counts=True)[1]
    return len(counts) >= FEWEST_TESTED and bool((counts == 1).mean() >= share)


def _are_second(entities: Ids) -> Mask:
    """If nearly every entity occurs once, flag all but the first occurrence of each."""
    is_second = np.full(len(entities), usually_occur_once(entities))
    is_second[np.unique(entities, return_index=True)[1]] = False
    return is_second


def _are_redundant(known: KnownFacts, triples: Ids) -> Mask:
    _, heads, counts = np.unique(triples[:, 0], return_inverse=True, return_counts=True)
    redundant: Mask = counts[heads] > 1
    redundant[redundant] = [
        known.detour(*triple) is not None for triple in triples[redundant].tolist()
    ]
    return redundant


def _reverse_an_earlier_one(triples: Ids) -> Mask:
    is_later = np.ones(len(triples), bool)
    is_later[np.unique(pair_keys(*np.sort(triples[:, ::2]).T), return_index=True)[1]] = False
    return is_later


def _close_cycles(triples: Ids) -> Mask:
    """Flag the last edge in each strongly connected component, until no cycle is left."""
    from scipy.sparse import coo_array  # slow to import
    from scipy.sparse.csgraph import connected_components

    closing, rows = np.zeros(len(triples), bool), np.flatnonzero(triples[:, 0] != triples[:, 2])
    while len(rows):
        nodes, ends = np.unique(triples[rows, ::2], return_inverse=True)
        heads, tails = ends.reshape(-1, 2).T
        graph = coo_array((np.ones(len(rows), bool), (heads, tails)), (len(nodes),) * 2)
        components = connected_components(graph, connection="strong")[1]
        is_inside = components[heads] == components[tails]
        rows, groups = rows[is_inside][::-1], components[heads[is_inside]][::-1]
        # A large tangle loses a share of its edges at once, which bounds the number of rounds.
        order = np.argsort(groups, kind="stable")
        _, firsts, sizes = np.unique(groups[order], return_index=True, return_counts=True)
        closing[rows[order[spans(firsts, sizes // 100 + 1)]]] = True
        rows = rows[~closing[rows]][::-1]
    return closing
