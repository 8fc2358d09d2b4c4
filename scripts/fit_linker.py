"""Fit the linker's weights again, and print them as they stand in joiner/text/linker.py.

    python -m scripts.fit_linker RUN part-0.txt.xz part-1.txt.xz

RUN is a joint run with the entities' page titles, trained on text whose hyperlinks were hidden, as
`make bench ONLY=extraction` leaves one. The files are Wikipedia text with hyperlinks. The linker
reads them without the hyperlinks, which then say which sense of each shared name was meant.
"""

import argparse
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from joiner.base.arrays import Mask, Reals, Rows, find, firsts_of
from joiner.formats.text.documents import TextReader
from joiner.relations.extraction.inventory import Inventory
from joiner.store.run import Run
from joiner.text.linker import CONTEXT_WEIGHTS, NAME_WEIGHTS, RunLinker, softmax

WEIGHTS = NAME_WEIGHTS | CONTEXT_WEIGHTS
BATCH_SIZE = 2_000_000  # characters
PENALTY = 1.0  # An L2 penalty keeps finite the weight of a feature that is never wrong.


class Examples(NamedTuple):
    """A row for each sense of each hyperlink whose text is a shared name of its entity."""

    features: Reals
    hyperlinks: Rows  # numbered from 0, in order
    is_meant: Mask


def examples_in(linker: RunLinker, texts: Iterable[str]) -> Examples:
    features, sizes, is_meant = map(np.concatenate, zip(*_batches(linker, texts), strict=True))
    return Examples(features, np.repeat(np.arange(len(sizes)), sizes), is_meant)


def _batches(linker: RunLinker, texts: Iterable[str]) -> Iterator[tuple[Reals, Rows, Mask]]:
    for text in texts:
        passage = linker.read([text])[1]
        truth, hidden = passage.linked(), passage._replace(hyperlinks=passage.hyperlinks[:0])
        found = linker.candidates(hidden)
        shared, features = linker.features(hidden, found)
        if not len(shared):
            continue
        owners = found.owners[shared]
        rows = find(truth.starts << 32 | truth.stops, (found.starts << 32 | found.stops)[owners])
        is_meant = (
            np.append(truth.entities, -1)[rows] == linker.senses.entities[found.senses[shared]]
        )
        kept = np.isin(owners, owners[is_meant])
        table = np.column_stack([features[name] for name in WEIGHTS]).astype(np.float64)
        yield table[kept], np.unique(owners[kept], return_counts=True)[1], is_meant[kept]


def fit(examples: Examples) -> Reals:
    """Maximise the likelihood of the meant senses, under a softmax over each name's senses."""
    features, hyperlinks, is_meant = examples

    def loss(weights: Reals) -> tuple[float, Reals]:
        probabilities = softmax(features @ weights, hyperlinks)
        value = -np.log(probabilities[is_meant]).sum() + PENALTY / 2 * weights @ weights
        return value, (probabilities - is_meant) @ features + PENALTY * weights

    return np.asarray(minimize(loss, np.zeros(features.shape[1]), jac=True, method="L-BFGS-B").x)


def accuracy(examples: Examples, weights: Reals) -> float:
    order = np.lexsort((-examples.features @ weights, examples.hyperlinks))
    return float(examples.is_meant[order[firsts_of(examples.hyperlinks)]].mean())


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("run", type=Path)
    parser.add_argument("files", type=Path, nargs="+")
    arguments = parser.parse_args()
    run = Run.open(arguments.run)
    texts = (str(text) for path in arguments.files for text in TextReader(BATCH_SIZE).read(path))
    examples = examples_in(RunLinker(run, Inventory(run).vectors), texts)
    weights = fit(examples)
    for name, weight in zip(WEIGHTS, weights, strict=True):
        print(f'    "{name}": {weight:.1f},')
    now, before = (accuracy(examples, x) for x in (weights, np.array([*WEIGHTS.values()])))
    count = examples.is_meant.sum()
    print(f"Right on {now:.1%} of {count:,} hyperlinks; the present weights, on {before:.1%}.")


if __name__ == "__main__":
    main()
