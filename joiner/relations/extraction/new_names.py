"""Find the names and dates that the linker does not know, by their capitals and digits."""

import numpy as np

from joiner.base.arrays import Mask, Offsets, spans
from joiner.store.mentions import NEW, Mentions
from joiner.text.sentences import Prose, following, previous
from joiner.text.tokeniser import CAPITAL, SMALL

FIRST_DATE = 1 << 30  # New dates are numbered from here, since they fit fewer relations than names.
WHOLE_NAME = 0.8  # the probability that a run of capitalised words is exactly one name
MOST_TOKENS = 8
# A name that the linker found inside a longer run of capitals has a lower probability than this.
DOUBTFUL = 0.5
_CONNECTORS = "of de del della di da du la le van von der den al bin &"
_MONTHS = "january february march april may june july august september october november december"
_WEEKDAYS = "monday tuesday wednesday thursday friday saturday sunday"
_YEARS, _DAYS = (" ".join(map(str, numbers)) for numbers in (range(1000, 2101), range(1, 32)))


def with_new_names(prose: Prose, mentions: Mentions) -> Mentions:
    """Add mentions of `NEW`. One takes the place of a doubtful mention that lies inside it."""
    # The month of a date is no mention of that month.
    in_date = np.append(_dates(prose, np.ones(len(prose), bool)), False)
    is_month = prose.among(_MONTHS)[mentions.starts] & (mentions.stops - mentions.starts == 1)
    mentions = mentions.where(~(is_month & in_date[mentions.starts]))
    # A document that opens with "Chico Marx" is not about the graph's "Marx".
    starts = mentions.starts
    is_second = np.isin(starts - 1, np.append(0, prose.documents)) & (mentions.stops - starts == 1)
    is_second &= (prose.has(CAPITAL) & ~prose.is_common)[starts - 1] & ~np.isin(starts - 1, starts)
    sure = mentions.where((mentions.probabilities >= DOUBTFUL) & ~is_second)
    free = sure.outside(len(prose))
    opens = np.zeros(len(prose) + 1, bool)
    opens[prose.firsts] = True
    dates = _dates(prose, free)
    names = _names(prose, free & ~dates & ~prose.among(f"{_MONTHS} {_WEEKDAYS}"), opens[:-1])
    starts, stops = np.hstack([_runs(flags, opens) for flags in (names, dates)])
    chances = np.where(dates[starts], 1, WHOLE_NAME).astype(np.float32)
    found = Mentions(starts, stops, np.full(len(starts), NEW), chances)

    # A run that is exactly a doubtful mention is that entity, or a namesake of it.
    ends = np.zeros(len(prose) + 1, np.int64)
    ends[mentions.starts] = mentions.stops
    found = found.where((stops - starts <= MOST_TOKENS) & (ends[starts] != stops))
    taken = np.zeros(len(prose) + 1, np.int64)
    taken[1 + spans(found.starts, found.stops - found.starts)] = 1
    taken = taken.cumsum()
    return mentions.where(taken[mentions.stops] == taken[mentions.starts]).merged_with(found)


def _names(prose: Prose, free: Mask, opens: Mask) -> Mask:
    capitals = prose.has(CAPITAL) & free & ~(prose.is_common & (prose.stops - prose.starts > 1))
    capitals &= ~prose.among("a i") | following(prose.is_joint)
    # Any word has a capital at the start of a sentence. There it is a name if it is capitalised
    # elsewhere and never in lower case, or if a name or a verb such as "is" follows it.
    keys, ids = prose.types.keys, prose.ids
    lower = np.unique(keys[(prose.types.marks & (CAPITAL | SMALL)) == SMALL])
    elsewhere = np.bincount(ids[capitals & ~opens], minlength=len(keys)) > 0
    supported = elsewhere[ids] | following(capitals | prose.among("is was has"))
    capitals &= ~opens | (supported & ~np.isin(keys, lower)[ids])
    links = (prose.among(_CONNECTORS) | prose.is_joint) & free
    return np.asarray(capitals | (links & previous(capitals) & following(capitals)))


def years_in(prose: Prose) -> Mask:
    return prose.among(_YEARS)


def _dates(prose: Prose, free: Mask) -> Mask:
    """Flag years, with the month and the day before them: "3 May 1950" and "May 3, 1950"."""
    years, days = years_in(prose) & free, prose.among(_DAYS) & free
    months = prose.among(_MONTHS) & prose.has(CAPITAL) & free
    commas = prose.among(",") & following(years) & previous(days & previous(months))
    later_days = days & following(commas | years) & previous(months)
    months &= following(years | later_days)
    return np.asarray(years | commas | later_days | months | (days & following(months)))


def _runs(flags: Mask, opens: Mask) -> Offsets:
    """Return a row of starts and one of stops. No run crosses into another sentence."""
    starts = flags & (~previous(flags) | opens[:-1])
    lasts = flags & (~following(flags) | opens[1:])
    return np.stack([np.flatnonzero(starts), np.flatnonzero(lasts) + 1])
