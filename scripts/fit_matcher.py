"""Fit the matcher's prior weights again, and print them as in joiner/text/matcher/model.py.

    python -m scripts.fit_matcher DATA

DATA is the folder of the benchmarks' data. Some vocabularies there are asked for synonyms that they
were not given. The prior matters most where there are no synonyms, so most of them have none.
"""

import argparse
from collections.abc import Callable
from pathlib import Path

import numpy as np

from joiner.base.arrays import stacked
from joiner.learn.network import fit_linear
from joiner.store.dataset import Dataset
from joiner.text.encoded_texts import TextVectors
from joiner.text.matcher.cosines import Cosines, EncodedBags
from joiner.text.matcher.examples import Example, other_examples
from joiner.text.matcher.fitting import answer_first, shortlist_examples
from joiner.text.matcher.index import make_index
from joiner.text.matcher.matcher import NO_VECTORS
from joiner.text.matcher.model import Model
from scripts.bench.matching import Task, encoded_texts, tuning_tasks
from scripts.bench.workbench import Workbench

# Hardly any example has these features, so their weights start from here and not from 0.
START = {"reviewed": 10.0, "is_swapped": -5.0, "outranked": -6.0, "same_but_number": 6.0}
RIDGE = 3.0  # Many of the features are nearly the same.


def fit_prior(
    tasks: list[Task], encode: Callable[[Dataset], TextVectors] | None
) -> dict[str, float]:
    parts, places, random = [], [], np.random.default_rng(0)
    for task in tasks:
        dataset = Dataset.open(task.dataset)
        index, texts, differences = make_index(dataset, {})
        examples = [Example(text, min(x), min(x), []) for text, x in task.answers.items()]
        examples += other_examples(index.vocabulary, texts, examples, random)
        cosines = None
        if encode:
            encoded = encode(dataset)
            cosines = Cosines(
                index, encoded, EncodedBags.of(index.vocabulary, texts, encoded.stored)
            )
        lists, answers, _ = shortlist_examples(
            index, differences, dataset.tokeniser, NO_VECTORS, examples, 2, cosines
        )
        parts.append(lists)
        places.append(answers)
    _, weights, inputs = answer_first(stacked(parts), np.concatenate(places))
    names = Model.prior(parts[0]).linear_names.tolist()
    start = np.array([START.get(name, 0.0) for name in names])
    return dict(
        zip(names, fit_linear(inputs, weights, start, np.full(len(names), RIDGE)), strict=True)
    )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("--work", type=Path, default=Path("build/bench"))
    parser.add_argument("--encoder", action="store_true", help="Fit ENCODER_PRIOR instead.")
    arguments = parser.parse_args()
    arguments.work.mkdir(parents=True, exist_ok=True)
    bench = Workbench(arguments.data, arguments.work, 0, Path("configs"))
    encode = encoded_texts if arguments.encoder else None
    for name, weight in fit_prior([*tuning_tasks(bench).values()], encode).items():
        print(f'    "{name}": {weight:.1f},')


if __name__ == "__main__":
    main()
