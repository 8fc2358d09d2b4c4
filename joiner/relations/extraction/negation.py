"""Find the mentions in the scope of a negation or a supposition, and the clause of each."""

import numpy as np

from joiner.base.arrays import Counts, Mask, Offsets, spans
from joiner.relations.extraction.negation_cues import Cues
from joiner.text.sentences import Prose, following, previous
from joiner.text.tokeniser import CAPITAL, SMALL

_CLAUSE_STARTS = """
    ; : — but however although though whereas while because since until unless instead which who
    whose where when after before aber sondern mais pero sino mas maar но 但 而 ，
"""
# A negation this many tokens after a mention also denies it, as in "X and Y are not related".
_AFTERWARDS = 3
_AUXILIARIES = "is are was were has have had can may will does do did"
# A mention is a clause's subject only if another mention follows within this many tokens.
_OBJECT = 8


def read_clauses(
    prose: Prose, starts: Offsets, stops: Offsets, *, with_plans: bool = True
) -> tuple[Mask, Mask, Counts]:
    """Say which mentions are denied, and which only supposed. Number their clauses.

    Unless `with_plans`, a plan is not taken for a supposition.
    """
    named = np.zeros(len(prose), bool)
    named[spans(starts, stops - starts)] = True
    cues, questions = Cues(prose, named), prose.among("? ？") & ~named
    scopes, (words, phrases) = _Scopes(prose, named, starts, cues), cues.negations()
    # "Did not join until 1990" says that the joining happened.
    words &= ~scopes.end_at(words, prose.among("until"))
    denied = scopes.after(words | phrases) | scopes.before(words, stops)
    denied |= scopes.between(*cues.refuted_reports()) | scopes.between(*cues.rejected_sentences())
    asked = np.isin(prose.sentences[starts], prose.sentences[questions])
    supposed = scopes.after(cues.guesses() | (cues.plans() & with_plans)) | asked
    return denied, supposed, _clauses(prose, named, starts, stops)


class _Scopes:
    """The scope of a cue, such as "not", ends with its clause, but not within a list of names."""

    def __init__(self, prose: Prose, named: Mask, starts: Offsets, cues: Cues) -> None:
        self._prose, self._named, self._starts = prose, named, starts
        self._commas, ands = prose.among(","), prose.among("and")
        listing = previous(named) | previous(self._commas & previous(named))
        self._ends = (prose.among(_CLAUSE_STARTS) | ((self._commas | ands) & ~listing)) & ~named
        self._ends |= self._commas & following(ands) & ~following(following(named))
        # A list of names also ends at an apposition or at another predicate.
        self._ends |= self._commas & following(prose.among("a an") & ~named)
        self._ends |= cues.before_ending(ands, "ed") | ands & following(prose.among(_AUXILIARIES))
        depths = np.cumsum(prose.among("(").astype(np.int32) - prose.among(")"))
        self._outside = depths <= np.append(0, depths)[prose.firsts[prose.sentences]]

    def after(self, cues: Mask) -> Mask:
        """Say which mentions follow a cue. An aside, as in "not, however,", ends no scope."""
        cues, outside = cues & ~self._named, self._outside
        aside = self._commas & previous(cues) & following(following(self._commas))
        ends = self._ends & ~(aside | previous(aside) | previous(previous(aside)))
        inner = self._reached(cues, ends) & ~outside[self._starts]
        return self._reached(cues & outside, ends & outside) | inner

    def before(self, cues: Mask, stops: Offsets) -> Mask:
        """Say which mentions come shortly before a cue."""
        prose, (going, found) = self._prose, np.zeros((2, len(stops)), bool)
        ends = self._ends | self._commas | ~self._outside | self._named
        ends |= prose.among("and rather instead")
        going[:] = True
        for step in range(_AFTERWARDS):
            places = np.minimum(stops + step, len(prose) - 1)
            going &= ~ends[places] & (prose.sentences[places] == prose.sentences[self._starts])
            found |= going & cues[places] & (step > 0)
        return np.asarray(found)

    def end_at(self, cues: Mask, words: Mask) -> Mask:
        """Keep the cues whose scope ends at one of these words."""
        ends = np.union1d(np.flatnonzero(self._ends), self._prose.firsts[1:] - 1)
        kept = cues.copy()
        kept[cues] = words[ends[ends.searchsorted(np.flatnonzero(cues))]]
        return kept

    def between(self, openings: Mask, closings: Mask) -> Mask:
        """Say which mentions lie between an opening and a closing in their own sentence."""
        prose, closed = self._prose, np.append(np.flatnonzero(closings), len(self._prose))
        sentences = prose.sentences[self._starts]
        is_opened = _latest(openings, self._starts) >= prose.firsts[sentences]
        return is_opened & (closed[closed.searchsorted(self._starts)] < prose.firsts[sentences + 1])

    def _reached(self, cues: Mask, ends: Mask) -> Mask:
        cue, end = (_latest(flags, self._starts) for flags in (cues, ends))
        return (cue >= self._prose.firsts[self._prose.sentences[self._starts]]) & (cue >= end)


def _clauses(prose: Prose, named: Mask, starts: Offsets, stops: Offsets) -> Counts:
    """In "A treats B, and C treats D", C opens a clause: verbs lie on both sides of it."""
    words = prose.has(SMALL) & ~prose.has(CAPITAL) & ~prose.is_common & ~named
    verbs = np.append(words | prose.among(_AUXILIARIES), False)
    sentences = prose.sentences[starts]
    firsts = starts[sentences.searchsorted(sentences)]
    has_object = np.append((np.diff(sentences) == 0) & (starts[1:] - stops[:-1] <= _OBJECT), False)
    joined = previous(prose.among("and but while whereas"))[starts]
    return np.cumsum(
        joined & verbs[stops] & has_object[: len(starts)] & (_latest(verbs, starts) > firsts)
    )


def _latest(flags: Mask, places: Offsets) -> Offsets:
    """Return the last flagged token before each place, or -1."""
    flagged = np.append(-1, np.flatnonzero(flags))
    return flagged[flagged.searchsorted(places) - 1]
