"""Fit the weights of joiner/relations/extraction/entailment.py again, and print them.

    python -m scripts.fit_reader DATA WORK

The arguments, the extractors and the labels are those of scripts/fit_statements.py. An example is
a fact that `extract` lists, with its best sentence. This needs the extra `models`.
"""

import random
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from sklearn.metrics import average_precision_score

from joiner.base.arrays import Mask, Reals
from joiner.learn.calibration import calibration_error, log_odds
from joiner.learn.logistic import fit_logistic, logistic
from joiner.relations.extraction.entailment import (
    MIN_CHECKED_PROBABILITY,
    READER_WEIGHTS,
    Reader,
    claim_of,
    reader_features,
)
from scripts import fit_statements
from scripts.bench.redocred import READERS
from scripts.bench.workbench import Workbench
from scripts.command import Figures, joiner

GRAPHS = "fb15k-237", "codex-s"
TEXTS = "enwiki/part-1", "simplewiki/part-0"
REDOCRED_FACTS = 1_500  # a sample of this size

Examples = list[tuple[Figures, bool]]  # facts, and whether each is stated


def checkable_facts(extractor: Path, texts: list[Path]) -> list[Figures]:
    flags = [part for text in texts for part in ("--text", text)]
    listed = joiner("extract", extractor, *flags, "--min-probability", MIN_CHECKED_PROBABILITY)
    return [fact for fact in listed["results"] if claim_of(fact)]


def model_labelled(bench: Workbench) -> Iterator[tuple[Figures, bool]]:
    labels, texts = fit_statements.read_labels(), [bench.data / f"{x}.txt.xz" for x in TEXTS]
    for graph in GRAPHS:
        for fact in checkable_facts(fit_statements.extractor_of(bench, graph), texts):
            cells = (fact[key] for key in ("document", "sentence", "head", "relation", "tail"))
            if (is_stated := labels.get(fit_statements.digest(*cells))) is not None:
                yield fact, is_stated


def from_redocred(bench: Workbench) -> Examples:
    extractor, asked = fit_statements.redocred_for_fitting(bench)
    facts = random.Random(0).sample(checkable_facts(extractor, [asked.text]), REDOCRED_FACTS)
    return [(x, (x["head"], x["relation"], x["tail"]) in asked.facts) for x in facts]


def features_and_truths(reader: Reader, examples: Examples) -> tuple[Reals, Mask]:
    claims = [claim for fact, _ in examples if (claim := claim_of(fact))]
    before = log_odds(np.array([fact["probability"] for fact, _ in examples]))
    features = reader_features(before, reader.verdicts(claims))
    columns = [features[name] for name in READER_WEIGHTS]
    return np.column_stack(columns), np.array([truth for _, truth in examples])


def main() -> None:
    bench, reader = fit_statements.workbench_of_arguments(__doc__), Reader(READERS[0], budget=0)
    own = features_and_truths(reader, [*model_labelled(bench)])
    others = features_and_truths(reader, from_redocred(bench))
    share, sizes = fit_statements.REDOCRED_SHARE, [len(own[1]), len(others[1])]
    weights = np.repeat([1, share / (1 - share) * sizes[0] / sizes[1]], sizes)
    prior = np.array([name == "extractor" for name in READER_WEIGHTS], float)
    fitted = fit_logistic(
        np.vstack([own[0], others[0]]), np.append(own[1], others[1]), weights, prior
    )
    for name, (features, truths) in ("Model-labelled", own), ("Re-DocRED", others):
        for label, coefficients in ("without", prior), ("with", fitted):
            chances = logistic(features @ coefficients)
            print(
                f"{name}, {len(truths):,} examples, {label} the reader: "
                f"average precision {average_precision_score(truths, chances):.3f}, "
                f"calibration error {calibration_error(chances, truths):.3f}"
            )
    for name, weight in zip(READER_WEIGHTS, fitted, strict=True):
        print(f'    "{name}": {weight:.2f},')


if __name__ == "__main__":
    main()
