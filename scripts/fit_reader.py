"""Fit the weights of joiner/relations/extraction/entailment.py again, and print them.

    python -m scripts.fit_reader DATA WORK

The arguments, the extractors and the labels are those of scripts/fit_statements.py. An example is
a fact that `extract` lists, with its best sentence. This needs the extra `models`.
"""

from pathlib import Path

import numpy as np
from sklearn.metrics import average_precision_score

from joiner.base.arrays import Mask, Reals
from joiner.learn.calibration import calibration_error, log_odds
from joiner.learn.logistic import fit_logistic, logistic
from joiner.relations.extraction.entailment import MIN_CHECKED_PROBABILITY, READER_WEIGHTS, Reader
from scripts import fit_statements
from scripts.bench.redocred import READER
from scripts.bench.workbench import Workbench
from scripts.command import Figures, joiner

GRAPHS = "fb15k-237", "codex-s"
TEXTS = "enwiki/part-1", "simplewiki/part-0"
UNLABELLED = 6_000  # The probe also learns from an even sample of about this many other facts.

Examples = tuple[Reals, Mask]  # the features of some facts, and whether each is stated


def checkable_facts(extractor: Path, texts: list[Path]) -> list[Figures]:
    flags = [part for text in texts for part in ("--text", text)]
    listed = joiner("extract", extractor, *flags, "--min-probability", MIN_CHECKED_PROBABILITY)
    return [*listed["results"]]


def features_of(reader: Reader, facts: list[Figures]) -> Reals:
    features, _ = reader.features(facts, log_odds(np.array([x["probability"] for x in facts])))
    return np.column_stack([features[name] for name in READER_WEIGHTS])


def model_labelled(bench: Workbench, reader: Reader, graph: str) -> Examples:
    labels, texts = fit_statements.read_labels(), [bench.data / f"{x}.txt.xz" for x in TEXTS]
    labelled, truths, others = [], [], []
    for fact in checkable_facts(fit_statements.extractor_of(bench, graph), texts):
        cells = (fact[key] for key in ("document", "sentence", "head", "relation", "tail"))
        if (is_stated := labels.get(fit_statements.digest(*cells))) is None:
            others.append(fact)
        else:
            labelled.append(fact)
            truths.append(is_stated)
    features = features_of(reader, labelled + others[:: len(others) // UNLABELLED + 1])
    return features[: len(truths)], np.array(truths)


def from_redocred(bench: Workbench, reader: Reader) -> Examples:
    extractor, asked = fit_statements.redocred_for_fitting(bench)
    facts = checkable_facts(extractor, [asked.text])
    truths = [(x["head"], x["relation"], x["tail"]) in asked.facts for x in facts]
    return features_of(reader, facts), np.array(truths)


def main() -> None:
    bench, reader = fit_statements.workbench_of_arguments(__doc__), Reader(READER, budget=0)
    by_graph = [model_labelled(bench, reader, graph) for graph in GRAPHS]
    own = np.vstack([x for x, _ in by_graph]), np.concatenate([x for _, x in by_graph])
    others = from_redocred(bench, reader)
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
