"""The words between and around two mentions, in the manner of Mintz et al. (2009).

A feature's key is that of a line of text, such as `between > born in`.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from joiner_kernels.compiling import inlined, kernel, serial_entry
from joiner_kernels.hashing import BASE
from joiner_kernels.tables import Ids, Offsets

# The words that features are spelt with. The first six name their kinds.
SPELLING = "gap phrase between beside near outside < > before after head tail [ ] " + " ".join(
    map(str, range(32))
)
GAP, PHRASE, BETWEEN, BESIDE, NEAR, OUTSIDE, ORDER = range(7)
BEFORE, AFTER, HEAD, TAIL, OPEN, CLOSE, NUMBERS = range(8, 15)
KINDS = 6

# The whole text between two mentions is a feature up to this length. A longer one does not recur.
LONGEST_PHRASE = 6
# This many tokens on each side of a mention count as near it.
WINDOW = 3
# A context has at most this many features, plus two for each token.
FIXED = 4 + 4 * (2 + WINDOW)

# A context is a row of these: places among the tokens, and whether the head comes first.
START, FIRST, FIRST_STOP, SECOND, SECOND_STOP, STOP, HEAD_FIRST = range(7)


class Features(NamedTuple):
    starts: Offsets  # of each context's
    keys: Offsets
    kinds: NDArray[np.uint8]


@serial_entry
def list_features(tokens: Offsets, contexts: Ids, words: Offsets, found: Features) -> None:
    """`words` holds the keys of `SPELLING`."""
    for row in range(len(contexts)):
        found.starts[row + 1] = _describe(tokens, contexts[row], words, found, found.starts[row])


@kernel
def _describe(tokens: Offsets, context: Ids, words: Offsets, found: Features, end: Any) -> Any:
    before, after = (
        tokens[context[START] : context[FIRST]],
        tokens[context[SECOND_STOP] : context[STOP]],
    )
    between = tokens[context[FIRST_STOP] : max(context[SECOND], context[FIRST_STOP])]
    order, bits = words[ORDER + context[HEAD_FIRST]], 0
    while len(between) >> bits:
        bits += 1
    end = _add(found, end, GAP, extend(extend(words[GAP], order), words[NUMBERS + bits]))
    for width in range(WINDOW if len(between) <= LONGEST_PHRASE else 0):
        key = _spell(extend(words[PHRASE], order), before, max(len(before) - width, 0), len(before))
        key = _spell(_spell(key, words, OPEN, CLOSE + 1), between, 0, len(between))
        key = _spell(_spell(key, words, OPEN, CLOSE + 1), after, 0, min(width, len(after)))
        end = _add(found, end, PHRASE, key)
    for place in range(len(between)):
        key = extend(extend(words[BETWEEN], order), between[place])
        end = _add(found, end, BETWEEN, key)
        if place + 1 < len(between):
            end = _add(found, end, BETWEEN, extend(key, between[place + 1]))
    for side in range(4):  # before the first mention, after it, before the second, after it
        run, is_after = before if side == 0 else after if side == 3 else between, side % 2
        role = words[HEAD if (side < 2) == context[HEAD_FIRST] else TAIL]
        beside = extend(extend(words[BESIDE], words[BEFORE + is_after]), role)
        near = extend(extend(words[NEAR], words[BEFORE + is_after]), role)
        for step in range(WINDOW):
            if step < len(run):
                token = run[step if is_after else len(run) - 1 - step]
                beside, end = extend(beside, token), _add(found, end, NEAR, extend(near, token))
            if step == 0 or step == 1 < len(run):
                end = _add(found, end, BESIDE, beside)
    for run in before, after:
        for place in range(len(run)):
            end = _add(found, end, OUTSIDE, extend(words[OUTSIDE], run[place]))
    return end


@inlined
def extend(key: Any, token: Any) -> Any:
    return key * BASE + token


@inlined
def _spell(key: Any, tokens: Offsets, start: int, stop: int) -> Any:
    for place in range(start, stop):
        key = extend(key, tokens[place])
    return key


@inlined
def _add(found: Features, end: Any, kind: int, key: Any) -> Any:
    found.keys[end], found.kinds[end] = key, kind
    return end + 1
