"""Find the words of a vocabulary that share most character trigrams with some other words."""

import numpy as np

from joiner_kernels.compiling import serial_entry
from joiner_kernels.predict.signals import top_k
from joiner_kernels.tables import Floats, Ids, Sparse


@serial_entry
def nearest_words(postings: Sparse, words: int, asked: Sparse, found: Ids, cosines: Floats) -> None:
    """Fill a row of `found` and of `cosines` for each asked word, with the nearest first.

    `postings` has a row for each trigram. It and `asked` hold TF-IDF vectors of length 1.
    """
    totals, sums = np.zeros(words, np.float32), np.empty(words, np.float32)
    reached = np.empty(words + 1, np.int32)
    for row in range(len(found)):
        count = 0
        for cell in range(asked.starts[row], asked.starts[row + 1]):
            trigram = asked.columns[cell]
            for posting in range(postings.starts[trigram], postings.starts[trigram + 1]):
                reached[count] = word = postings.columns[posting]
                count += totals[word] == 0
                totals[word] += asked.values[cell] * postings.values[posting]
        for place in range(count):
            sums[place], totals[reached[place]] = totals[reached[place]], 0
        for rank in range(top_k(sums[:count], 0.0, found[row])):
            place = found[row, rank]
            found[row, rank], cosines[row, rank] = reached[place], sums[place]
