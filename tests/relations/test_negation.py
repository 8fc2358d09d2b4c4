"""Which sentences state nothing of two names. The sentences are model-written."""

import re

import numpy as np
import pytest

from joiner.formats.tables.sentences import Context, Mention
from joiner.relations.extraction.negation import read_clauses
from joiner.relations.extraction.pairs import Pair, PairSentences, number_entities
from joiner.text.sentences import Prose

NOT_STATED = """
    [Acme] declined to buy [Bolt].
    [Acme] stopped making [Bolt] in 2004.
    [Acme] has ceased production of [Bolt].
    [Acme] intends to acquire [Bolt].
    [Acme] is planning to merge with [Bolt].
    [Acme] hopes to open an office in [Paris].
    [Ada] wanted to marry [Bob].
    [Ada] tried to join [Acme].
    [Ada] attempted to buy [Bolt] twice.
    [Acme] is expected to acquire [Bolt] next year.
    [Acme] is rumoured to own [Bolt].
    [Ada] allegedly founded [Acme].
    Rumours that [Ada] married [Bob] are unfounded.
    Reports that [Acme] owns [Bolt] proved false.
    The story that [Ada] was born in [Paris] is a myth.
    The idea that [Aspirin] cures [gout] has been debunked.
    The theory that [Ada] wrote [Hamlet] was later disproved.
    [Acme] denied that it owns [Bolt].
    [Acme] denies owning [Bolt].
    A spokesman rejected claims that [Acme] had bought [Bolt].
    It is a misconception that [Ada] invented [radio].
    It is untrue that [Ada] lives in [Paris].
    There is no evidence that [Aspirin] treats [gout].
    [Ada] was falsely reported to have died in [Paris].
    [Ada] is often mistakenly credited with founding [Acme].
    [Hamlet] was erroneously attributed to [Ada].
    [Aspirin] is ineffective against [gout].
    [Aspirin] is incapable of curing [gout].
    [Aspirin] is unlikely to cure [gout].
    [Ada] was prevented from joining [Acme].
    [Acme] was barred from buying [Bolt].
    [Ada] turned down an offer to coach [Ajax].
    [Acme] abandoned its bid for [Bolt].
    [Acme] cancelled its purchase of [Bolt].
    [Ada] almost married [Bob].
    [Ada] nearly signed for [Ajax].
    [Ada] has yet to play for [Ajax].
    [Acme] might buy [Bolt].
    [Acme] could soon own [Bolt].
    If [Acme] buys [Bolt], prices will rise.
    It is unclear whether [Acme] owns [Bolt].
    Does [Acme] own [Bolt]?
    [Acme] is considering buying [Bolt].
    [Acme] proposed to take over [Bolt].
    [Ada] pretended to work for [Acme].
    [Ada] threatened to move to [Paris].
    Neither [Acme] nor its parent owns [Bolt].
    [Ada] was born in Rome rather than [Paris].
    [Ada] joined Bolt instead of [Acme].
    [Ada] doesn't work for [Acme] any more.
    [Ada] quit working for [Acme].
    Historians doubt that [Ada] was born in [Paris].
    [Acme] is unwilling to supply [Bolt].
    [Ada] was supposed to direct [Hamlet].
    The report that [Ada] had joined [Acme] was retracted.
    [Acme] is in talks to buy [Bolt].
    Claims that [Ada] founded [Acme], which spread in 2004, are baseless.
    [Ada] was set to star in [Hamlet].
    [Acme] seeks to acquire [Bolt].
    [Acme] will buy [Bolt].
    [Acme] has no intention of selling [Bolt].
    [Acme] backed out of a deal to buy [Bolt].
    [Acme] refuses to ship [Bolt].
    The allegation that [Ada] ran [Acme] turned out to be wrong.
    [Ada] was wrongly listed as the author of [Hamlet].
    [Acme] is trying to purchase [Bolt].
    Contrary to popular belief, [Ada] was not born in [Paris].
    [Ada] is said by no one to have lived in [Paris].
    Nobody believes that [Ada] founded [Acme].
    [Acme] has dropped plans to build in [Paris].
    [Aspirin] was shown not to prevent [gout].
    [Acme] lacks any stake in [Bolt].
    [Ada] left school without ever visiting [Paris].
    [Acme] has since stopped supplying [Bolt].
    [Ada] was due to sing in [Paris].
    [Ada] reportedly declined to appear in [Hamlet].
    [Aspirin] treats [gout]: no.
    Doctors refuse to treat [gout] with [Aspirin].
"""
STATED = """
    [Ada] was born on 5 May 1950 in [Paris].
    [Ada] not only founded [Acme] but ran it.
    [Ada], who refused to fight, was born in [Paris].
    [Ada] refused to fight and moved to [Paris].
    [Acme] owns [Bolt], but plans to sell it.
    [Ada] married [Bob] after she failed to finish school.
    [Ada] starred in [Hamlet], which failed at the box office.
    [Ada] directed False Dawn for [Acme].
    [Ada] lived for nearly ten years in [Paris].
    [Acme] is a planning firm based in [Paris].
    [Paris] is a stop on the [Orient Express].
    [Ada] wrote the myth of [Orpheus].
    [Acme] is a non-profit body based in [Paris].
    [Ada] was tried in [Paris].
    [Ada] went on to found [Acme].
    [Ada] managed to buy [Acme].
    Although he denied the charges, [Bob] was jailed in [Paris].
    [Ada] said that [Acme] was hers, and rivals were wrong.
    Reports that [Acme] owns [Bolt] were confirmed.
    There is no doubt that [Acme] owns [Bolt].
    [Ada] never stopped working for [Acme].
    [Ada] died of heart failure in [Paris].
    [Ada] starred with Will Smith in [Hamlet].
    [Ada] had a No. 1 hit with [Hamlet].
    [Ada] is considered the founder of [Acme].
    [Acme] makes almost all its cars in [Paris].
    The plan failed, and [Ada] moved to [Paris].
    [Ada] stopped in [Paris].
    [Ada] did not join [Acme] until 1990.
    Unable to find work, [Ada] moved to [Paris].
    [Ada] won a bid and now owns [Acme].
    [Ada] is an expected guest and lives in [Paris].
    [Acme] closed due to debts owed to [Bolt].
    [Hamlet] was set to music by [Ada].
    [Ada] proposed to [Bob] in 1990.
    [Acme] sales declined to 5 million under [Ada].
    [Ada] wrote a story of love set in [Paris].
    [Ada] had hoped to act, but became mayor of [Paris].
    In May [Ada] moved to [Paris].
    [Ada] is considered a founding member of [Acme].
    [Ada] won in [Paris]: no rival came close.
"""


def read(marked):
    """Say whether the last name in brackets is denied, and whether it is supposed."""
    runs = re.split(r"[][]", marked)
    prose = Prose("".join(runs))
    bounds = prose.starts.searchsorted(np.cumsum([len(run) for run in runs[:-1]]))
    denied, supposed, _ = read_clauses(prose, bounds[::2], bounds[1::2])
    return denied[-1], supposed[-1]


def test_denials_plans_and_hearsay_state_nothing():
    assert [line for line in NOT_STATED.strip().splitlines() if not any(read(line))] == []


def test_statements_with_similar_words_stand():
    assert [line for line in STATED.strip().splitlines() if any(read(line))] == []


@pytest.mark.parametrize(
    ("text", "is_denial"),
    [
        ("[Acme] ceased to make [Bolt].", True),
        ("Reports that [Acme] owns [Bolt] are untrue.", True),
        ("[Acme] plans to buy [Bolt].", False),
    ],
)
def test_a_plan_does_not_count_against_a_fact_as_a_denial_does(text, is_denial):
    assert read(text) == (is_denial, not is_denial)


def test_a_verdict_does_not_reach_into_the_sentence_before():
    assert not any(read("Reports that [Acme] owns [Bolt] appeared. The others were false."))


@pytest.mark.parametrize("with_plans", [False, True])
def test_labels_may_decide_on_a_plan_but_not_on_a_denial_or_a_guess(with_plans):
    pairs = [
        Pair(Mention("", "A"), Mention("", "B"), contexts={Context("", words, ".", True): None})
        for words in (" plans to buy ", " refuses to buy ", " allegedly owns ")
    ]
    text = PairSentences.of(pairs, *number_entities(pairs), with_plans=with_plans)
    assert text.contexts.denied.tolist() == [with_plans, True, True]
