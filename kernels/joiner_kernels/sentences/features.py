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
# These kinds come from `Wording.cues` and `Wording.kinds`.
CUE, FAR_CUE, FORM, ROLE, KINDS = range(6, 11)

# The whole text between two mentions is a feature up to this length. A longer one does not recur.
LONGEST_PHRASE = 6
# This many tokens on each side of a mention count as near it.
WINDOW = 3
# The words that state a relation mostly stand just before the second mention. They are surer to
# speak of the first one too if they are near it.
CUE_TOKENS, NEAR_CUE = 5, 7
ROLES = 6  # the last columns of `Wording.kinds`
# A context has at most this many features, plus two for each token, plus those of `Wording.kinds`.
FIXED = 6 + 4 * (2 + WINDOW) + 3 * (CUE_TOKENS + 2)

# A context is a row of these: places among the tokens, and whether the head comes first. If it is
# implicit, the first mention is empty, and stands for a subject that the sentence does not name.
START, FIRST, FIRST_STOP, SECOND, SECOND_STOP, STOP, HEAD_FIRST, IMPLICIT = range(8)


class Wording(NamedTuple):
    """A text as hashes. A model that uses no cues and no kinds has empty arrays for them."""

    tokens: Offsets
    cues: Offsets  # for each token: its root, and its root with its ending; 0 for a function word
    kinds: Offsets  # for each mention: what kind of thing it is; 0 is padding


class Features(NamedTuple):
    starts: Offsets  # of each context's
    keys: Offsets
    kinds: NDArray[np.uint8]


@serial_entry
def list_features(
    text: Wording, contexts: Ids, mentions: Ids, words: Offsets, found: Features
) -> None:
    """`mentions` has each context's head and tail. `words` holds the keys of `SPELLING`."""
    for row in range(len(contexts)):
        end = _describe(text.tokens, contexts[row], words, found, found.starts[row])
        if len(text.cues):
            end = _add_cues(text, contexts[row], words, found, end)
        for side in range(2 if len(text.kinds) else 0):
            keys = text.kinds[mentions[row, side]]
            for column in range(len(keys)):
                if keys[column]:
                    kind = FORM if column < len(keys) - ROLES else ROLE
                    end = _add(found, end, kind, extend(keys[column], words[HEAD + side]))
        found.starts[row + 1] = end


@kernel
def _add_cues(text: Wording, context: Ids, words: Offsets, found: Features, end: Any) -> Any:
    """Add the roots of the words that may state the relation, with how each is attached."""
    order, first, second = words[ORDER + context[HEAD_FIRST]], context[FIRST_STOP], context[SECOND]
    others, placeholder = 0, words[OPEN]
    for place in range(first, second):
        others += text.tokens[place] == placeholder
    kind = CUE if second - first <= NEAR_CUE and not others and not context[IMPLICIT] else FAR_CUE
    end = _add(found, end, GAP, extend(extend(words[OPEN], min(others, 3)), context[IMPLICIT]))
    for place in range(max(first, second - CUE_TOKENS), second):
        root = text.cues[place, 0]
        if root:
            # "Owned by" and "owner of" point in opposite directions.
            attached = words[AFTER] if text.cues[place + 1, 0] else text.tokens[place + 1]
            key = extend(root, order)
            end = _add(found, end, kind, key)
            end = _add(found, end, kind, extend(key, attached))
            end = _add(found, end, kind, extend(extend(text.cues[place, 1], order), attached))
    # These stand before the first mention, as in "the capital of X is Y".
    for place in range(max(context[START], context[FIRST] - 3), context[FIRST] - 1):
        if text.cues[place, 0] and second - first <= 2 and not context[IMPLICIT]:
            key = extend(extend(text.cues[place, 0], order), text.tokens[context[FIRST] - 1])
            end = _add(found, end, CUE, extend(key, words[BEFORE]))
            end = _add(found, end, CUE, extend(extend(key, words[BEFORE]), text.tokens[first]))
    return end


@kernel
def _describe(tokens: Offsets, context: Ids, words: Offsets, found: Features, end: Any) -> Any:
    before, after = (
        tokens[context[START] : context[FIRST]],
        tokens[context[SECOND_STOP] : context[STOP]],
    )
    between = tokens[context[FIRST_STOP] : max(context[SECOND], context[FIRST_STOP])]
    order, bits = words[ORDER + context[HEAD_FIRST]] + context[IMPLICIT], 0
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
    # The sides are before the first mention, after it, before the second, and after it.
    for side in range(2 * context[IMPLICIT], 4):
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
