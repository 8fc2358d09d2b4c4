"""Which runs of words occur together often enough, and exclusively enough, to be phrases."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from joiner.base.arrays import Counts, Mask
from joiner.preprocess.corpus.batches import load_batch
from joiner.preprocess.corpus.words import FEWEST_FORMS, TIMES_MEDIAN, Corpus
from joiner.text.tokeniser import CAPITAL, PAUSE, START

# A run of two or three words is packed into one number. The top bit says whether it is capitalised.
# The words' ranks by frequency follow, and the third is 0 if there are only two.
RANK_BITS = 21
MOST_RANKS = 2**RANK_BITS - 1

MOST_PHRASES = 200_000
LEAST_SHARE = 1e-7  # of all tokens, so that a long corpus does not fill up with rare phrases
MOST_COVERED = 0.2  # If phrases cover more of a small text, it was made from templates.
Runs = NDArray[np.uint64]


class Threshold(NamedTuple):
    occurrences: int
    times_chance: float
    npmi: float  # normalised pointwise mutual information: 0 by chance, 1 if never apart


CAPITALISED = Threshold(5, 20, 0.35)
CASELESS = Threshold(10, 50, 0.5)
LOWER_CASE = Threshold(20, 50, 0.65)  # This is strict, since names are found by their capitals.
NO_LONG_TAIL = Threshold(10, 20, 0.9)  # The statistics of tiny or made-up text mislead.


class Collocations(NamedTuple):
    ranks: Counts  # three for each; a pair's last is 0
    capitalised: Mask
    least: Counts  # the occurrences that each needs


def pack(capitalised: bool, *ranks: NDArray[np.integer]) -> Runs:
    keys = np.full(len(ranks[0]), capitalised << 3 * RANK_BITS, np.uint64)
    for place, rank in enumerate(ranks):
        keys |= rank.astype(np.uint64) << np.uint64((2 - place) * RANK_BITS)
    return keys


def unpack(keys: Runs) -> tuple[Mask, Counts]:
    """Return which runs are capitalised, and a row of three ranks for each."""
    shifts = np.array([2, 1, 0], np.uint64) * np.uint64(RANK_BITS)
    ranks = (keys[:, None] >> shifts).astype(np.int64) & MOST_RANKS
    return keys >> np.uint64(3 * RANK_BITS) > 0, ranks


def count_runs(path: Path) -> tuple[Runs, Counts]:
    """The batch at `path` holds ranks, with 0 for each token that no phrase may take."""
    ranks, marks = load_batch(path)
    free = ranks > 0
    joined = free[:-1] & free[1:] & (marks[1:] & (PAUSE | START) == 0)
    capital = marks & CAPITAL > 0
    in_name = joined & capital[:-1] & capital[1:]
    plain = joined & ~in_name
    # Only whole names count, or "York Stock" would be one. And at a sentence's start,
    # "Die Stadt" looks as much like a name as "New York".
    before, after = np.pad(in_name, (1, 0))[:-1], np.pad(in_name, (0, 1))[1:]
    opens = in_name & ~before & (marks[:-1] & START == 0)
    kinds = [
        (False, 2, plain),
        (False, 3, plain[:-1] & plain[1:]),
        (True, 2, opens & ~after),
        (True, 3, opens[:-1] & in_name[1:] & ~after[1:]),
    ]
    keys = []
    for capitalised, length, found in kinds:
        starts = np.flatnonzero(found)
        keys.append(pack(capitalised, *(ranks[starts + step] for step in range(length))))
    return np.unique(np.concatenate(keys), return_counts=True)


def collocations(
    keys: Runs, counts: Counts, word_counts: Counts, corpus: Corpus, min_count: int
) -> Collocations:
    """Return the strongest first.

    `keys` are sorted. `word_counts` has two rows, by rank: all uses, and those with a capital.
    """
    total = max(int(corpus.counts.sum()), 1)
    natural = _has_long_tail(corpus)
    plain = LOWER_CASE if corpus.cased else CASELESS
    thresholds = np.array([plain, CAPITALISED] if natural else [NO_LONG_TAIL] * 2)
    thresholds[:, 0] = thresholds[:, 0].clip(max(min_count, int(total * LEAST_SHARE)))
    frequent = counts >= thresholds[:, 0].min()
    keys, counts = keys[frequent], counts[frequent]
    capitalised, ranks = unpack(keys)
    least, times_chance, npmi = thresholds[capitalised.astype(int)].T

    def pair_counts(first: Counts, second: Counts) -> Counts:
        """A pair is at least as frequent as the run that holds it."""
        found: Counts = counts
        for kind in (False, True):
            wanted = pack(kind, first, second)
            places = np.searchsorted(keys, wanted).clip(max=len(keys) - 1)
            found = np.maximum(found, counts[places] * (keys[places] == wanted))
        return found

    # Three words are a pair and a word, and must hold together wherever they are cut.
    first, second, third = ranks.T
    one, two, three = word_counts[capitalised.astype(int)[:, None], ranks].T.astype(float)
    cuts = np.maximum(pair_counts(first, second) * three, one * pair_counts(second, third))
    lift = counts / np.where(third > 0, cuts, one * two) * total
    score = np.log(lift) / np.log(total / counts)

    chosen = np.flatnonzero((counts >= least) & (lift >= times_chance) & (score >= npmi))
    if not natural and 2 * counts[chosen].sum() > MOST_COVERED * total:
        chosen = chosen[:0]
    chosen = np.sort(chosen[np.argsort(-counts[chosen], kind="stable")[:MOST_PHRASES]])
    chosen = chosen[np.argsort(-score[chosen].round(9), kind="stable")]
    return Collocations(ranks[chosen], capitalised[chosen], least[chosen].astype(np.int64))


def _has_long_tail(corpus: Corpus) -> bool:
    counts = corpus.counts[corpus.counts > 0]
    return len(counts) >= FEWEST_FORMS and bool(counts.max() >= TIMES_MEDIAN * np.median(counts))
