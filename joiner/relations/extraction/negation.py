"""Find the mentions in the scope of a negation or a supposition, and the clause of each."""

import numpy as np

from joiner.base.arrays import Counts, Mask, Offsets, spans
from joiner.text.sentences import Prose, following, previous
from joiner.text.tokeniser import CAPITAL, DIGIT, SMALL

NEGATIONS = """
    not no never neither nor none cannot unlikely unrelated denies denied myth false falsely wrongly
    mistakenly erroneously
    nicht kein keine keinen nie niemals pas jamais aucun aucune nunca jamás não non niet geen
    inte ikke не нет 不 没 未
"""
# A negation before one of these denies nothing, as in "not only".
_NOT_NEGATIONS = "only just merely doubt nur seulement sólo solo только 仅 但 只 同 少 久"
_CLAUSE_STARTS = """
    ; : — but however although though whereas while because since until unless instead which who
    whose aber sondern mais pero sino mas maar но 但 而 ，
"""
# A negation this many tokens after a mention also denies it, as in "X and Y are not related".
_AFTERWARDS = 3
_SUPPOSITIONS = "whether if unclear hypothesis hypothesized hypothesised speculated allegedly"
_MAYBE = "may might could"
_AUXILIARIES = "is are was were has have had can may will does do did"
# A mention is a clause's subject only if another mention follows within this many tokens.
_OBJECT = 8


def read_clauses(prose: Prose, starts: Offsets, stops: Offsets) -> tuple[Mask, Mask, Counts]:
    """Say which mentions are denied, and which only supposed. Number their clauses."""
    named = np.zeros(len(prose), bool)
    named[spans(starts, stops - starts)] = True
    scopes, questions = _Scopes(prose, named, starts), prose.among("? ？") & ~named
    negations = prose.among(NEGATIONS)
    negations |= prose.ends_with("n't")
    negations &= ~following(prose.among(_NOT_NEGATIONS) | prose.is_joint | prose.has(DIGIT))
    negations |= prose.among("fail fails failed") & following(prose.among("to"))
    negations |= prose.among("than of") & previous(prose.among("rather instead"))
    # "May cause" is how a leaflet states a side effect, but "may be" is a guess.
    guesses = prose.among(_SUPPOSITIONS) | (prose.among(_MAYBE) & following(prose.among("be")))
    asked = np.isin(prose.sentences[starts], prose.sentences[questions])
    denied = scopes.after(negations) | scopes.before(negations, stops)
    return denied, scopes.after(guesses) | asked, _clauses(prose, named, starts, stops)


class _Scopes:
    """The scope of a cue, such as "not", ends with its clause, but not within a list of names."""

    def __init__(self, prose: Prose, named: Mask, starts: Offsets) -> None:
        self._prose, self._named, self._starts = prose, named, starts
        self._commas, ands = prose.among(","), prose.among("and")
        listing = previous(named) | previous(self._commas & previous(named))
        self._ends = (prose.among(_CLAUSE_STARTS) | ((self._commas | ands) & ~listing)) & ~named
        self._ends |= self._commas & following(ands) & ~following(following(named))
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
