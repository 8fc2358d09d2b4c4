"""The words that deny what follows them, or only suppose it. `negation` finds their scope."""

import numpy as np

from joiner.base.arrays import Mask
from joiner.text.sentences import Prose, following, previous
from joiner.text.tokeniser import CAPITAL, DIGIT, SMALL

NEGATIONS = """
    not no never neither nor none cannot unlikely unrelated denies denied myth false falsely wrongly
    mistakenly erroneously incorrectly
    nicht kein keine keinen nie niemals pas jamais aucun aucune nunca jamás não non niet geen
    inte ikke не нет 不 没 未
"""
# A negation before one of these denies nothing, as in "not only".
_NOT_NEGATIONS = "only just merely doubt nur seulement sólo solo только 仅 但 只 同 少 久"
_DENYING_WORDS = """
    deny denying untrue nobody lacks lacked ineffective incapable misconception misattributed
"""

# What an infinitive after one of these describes does not happen, as in "refuses to sell".
_FAILING = """
    fail fails failed failing failure refuse refuses refused refusing refusal decline declines
    declined declining cease ceases ceased ceasing neglect neglects neglected forgot forgets
    pretend pretends pretended pretending unable inability unwilling forbidden powerless yet
"""
# What an infinitive after one of these describes may or may not happen, as in "plans to sell".
_INTENDING = """
    plan plans planned planning intend intends intended intending intention aim aims aimed aiming
    hope hopes hoped hoping want wants wanted wanting wish wishes wished try tries tried trying
    attempt attempts attempted attempting seek seeks sought seeking propose proposes proposed
    proposal threaten threatens threatened threatening promise promises promised pledged vowed
    offer offers offered bid talks negotiations prepares preparing expect expects expected supposed
    scheduled slated poised set due about reluctant rumoured rumored alleged purported claims
    claimed
"""
# These deny a gerund or an activity: "stopped selling", and "ceased production of".
_STOPPING = """
    stop stops stopped cease ceases ceased quit quits discontinued halted suspended avoid avoids
    avoided
"""
_ACTIVITIES = "production manufacture sales sale operations work use support"
# These deny a gerund after "from": "was barred from selling".
_PREVENTING = """
    prevent prevents prevented barred banned blocked prohibited forbidden stopped dissuaded refrain
    refrains refrained far
"""
# These deny a deal that follows within two words: "abandoned its bid for".
_DROPPING = "abandons abandoned cancels cancelled canceled drops dropped scraps scrapped withdrew"
_DEALS = "bid offer plan plans purchase acquisition takeover merger deal move"
_CONSIDERING = "consider considers considered considering contemplated contemplating"
_HEDGES = """
    whether if unclear hypothesis hypothesized hypothesised speculated allegedly supposedly
    purportedly
"""

# The writer does not vouch for a clause after one of these and "that".
_HEARSAY = """
    claim claims claimed rumour rumours rumor rumors rumoured rumored allegation allegations alleged
    alleges speculation suspicion doubt doubts doubted doubtful possible possibility
"""
# A clause after one of these and "that" or "of" stands, unless the sentence goes on to refute it.
_REPORTS = f"""
    {_HEARSAY} report reports story stories news idea notion belief theory suggestion suggestions
    statement assertion assumption view legend finding findings account accounts
"""
_REFUTED = """
    untrue false unfounded baseless groundless wrong incorrect inaccurate mistaken erroneous
    unsubstantiated unproven unconfirmed apocryphal refuted disproved disproven debunked discredited
    disputed retracted withdrawn denied dismissed rejected fabricated myth hoax lie misconception
"""
_COPULAS = "is are was were be been proved proves proven remain remains"


class Cues:
    """Flags for the tokens of a text. A word inside a name is never a cue."""

    def __init__(self, prose: Prose, named: Mask) -> None:
        self._prose, self._named = prose, named
        self._is_small = prose.has(SMALL) & ~prose.has(CAPITAL) & ~named
        # A capital inside a sentence suggests a title that the graph lacks, such as "False Dawn".
        self._is_ordinary = ~prose.has(CAPITAL)
        self._is_ordinary[prose.firsts[:-1]] = True
        self._is_ordinary &= ~named
        may_be_verb = self._is_small & (~prose.is_common | prose.among("be have do"))
        may_be_verb &= ~prose.among("music")  # as in "was set to music by"
        self._before_infinitive = following(prose.among("to") & following(may_be_verb))

    def negations(self) -> tuple[Mask, Mask]:
        """Flag words like "not", and then the verbs and phrases that deny, like "ceased to"."""
        prose, among = self._prose, self._among
        words = prose.among(NEGATIONS) | prose.ends_with("n't")
        words &= ~following(prose.among(_NOT_NEGATIONS) | prose.is_joint | prose.has(DIGIT))
        words &= ~prose.among("false myth") | self._is_ordinary & ~following(among("of"))

        stopping = among(_STOPPING)
        verbs = among(_FAILING) & self._before_infinitive
        verbs |= self.before_ending(stopping, "ing") | stopping & following(among(_ACTIVITIES))
        verbs |= among(_DENYING_WORDS)
        # Two negations cancel out, as in "never stopped selling".
        doubled = words & following(verbs)
        phrases = verbs & ~previous(doubled)
        phrases |= self.before_ending(among("from"), "ing") & _soon_after(among(_PREVENTING), 4)
        phrases |= among(_DEALS) & _soon_after(among(_DROPPING), 2)
        phrases |= among("out") & previous(among("backs backed pulls pulled"))
        without = among("without")
        phrases |= self.before_ending(among("without ever"), "ing") & (without | previous(without))
        phrases |= among("down") & previous(among("turn turns turned"))
        phrases |= among("than of") & previous(prose.among("rather instead"))
        # "Nearly signed" did not happen, whereas "nearly all" and "almost completed" mostly did.
        nearly = among("almost nearly") & ~previous(among("a an the is are was were"))
        return words & ~doubled, phrases | self.before_ending(nearly, "ed")

    def guesses(self) -> Mask:
        """Flag the words of a guess or of hearsay."""
        among = self._among
        hearsay = among(_HEARSAY) & following(among("that")) & ~previous(among("no"))
        # "May cause" is how a leaflet states a side effect, but "may be" is a guess.
        return among(_HEDGES) | hearsay | among("may") & following(among("be have"))

    def plans(self) -> Mask:
        """Flag the words that put what follows in the future."""
        among = self._among
        cues = among(_INTENDING) & self._before_infinitive
        # "Due to" and "set to" are plans only after a copula, unlike in "due to illness".
        cues &= ~among("due set about") | previous(among("is are was were"))
        cues |= self.before_ending(among(_CONSIDERING), "ing")
        return cues | among("will might could") & ~previous(
            among("his her their the a of free last")
        )

    def refuted_reports(self) -> tuple[Mask, Mask]:
        """Flag the start and the verdict of "reports that ... are untrue", and the like."""
        among = self._among
        verdicts = among(_REFUTED) | among("true correct") & previous(among("not"))
        reports = among(_REPORTS) & following(among("that of"))
        return reports, verdicts & _soon_after(among(_COPULAS), 3)

    def rejected_sentences(self) -> tuple[Mask, Mask]:
        """Flag the start of every sentence, and a last word that rejects one, as in ": no."."""
        prose, opens = self._prose, np.zeros(len(self._prose) + 1, bool)
        opens[prose.firsts] = True
        is_last = opens[1:] | following(opens[1:] & prose.among(". !"))
        is_verdict = prose.among("no false untrue") & previous(prose.among(": — – -"))
        return opens[:-1], is_verdict & is_last & ~self._named

    def before_ending(self, flags: Mask, ending: str) -> Mask:
        """Keep the flags whose next token is a word in lower case with this ending."""
        kept, prose = flags & following(self._is_small), self._prose
        words = map(prose.types.spellings.__getitem__, prose.ids[previous(kept)].tolist())
        kept[kept] = [word.endswith(ending) for word in words]
        return kept

    def _among(self, words: str) -> Mask:
        return self._prose.among(words) & self._is_ordinary


def _soon_after(flags: Mask, tokens: int) -> Mask:
    """Say of each token whether one of the few before it is flagged."""
    found = np.zeros(len(flags), bool)
    for step in range(1, tokens + 1):
        found[step:] |= flags[:-step]
    return found
