"""Fit the weights of joiner/relations/extraction/statements.py again, and print them.

    python -m scripts.fit_statements DATA WORK

DATA is the folder of `make bench`. Extractors are built in WORK, unless they are there already.

Most examples are model-labelled: a language model read facts that `extract` proposed from
Wikipedia, and said whether each sentence states its fact, with the right entity at both ends.
scripts/statement_labels.tsv has a digest of each, as `digest` makes it, and 1 if it is stated.
The other examples are Re-DocRED's test documents, which people labelled. Its dev documents, and
parts 0 and 2 of enwiki/, are kept for measuring.
"""

import argparse
import hashlib
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from sklearn.metrics import roc_auc_score

from joiner.base.arrays import Mask, Reals
from joiner.base.files import Encodings
from joiner.learn.calibration import calibration_error
from joiner.learn.folds import fold_of
from joiner.learn.logistic import fit_logistic, logistic
from joiner.relations.extraction.extractor import Extractor
from joiner.relations.extraction.passages import read_passage
from joiner.relations.extraction.pooling import MIN_SENTENCE_PROBABILITY, candidates_in, entities_of
from joiner.relations.extraction.quotations import quotations
from joiner.relations.extraction.statements import statement_features
from joiner.text.reading import Batch, in_order, read_files
from scripts.bench import redocred
from scripts.bench.completion import graph_files
from scripts.bench.extraction import run_without_hyperlinks
from scripts.bench.workbench import Workbench
from scripts.command import joiner

LABELS = Path(__file__).with_name("statement_labels.tsv")
# The texts in which each graph's facts were labelled.
TEXTS = {
    "fb15k-237": ("enwiki/part-1", "enwiki/part-3", "simplewiki/part-0", "simplewiki/part-2"),
    "codex-s": ("enwiki/part-1", "simplewiki/part-0", "simplewiki/part-2"),
    "wn18rr": ("simplewiki/part-0",),
}
REDOCRED_SHARE = 0.25  # of the total weight
PENALTY = 3.0
FOLDS = 8
# Weights are pulled towards 0, except for these features, which few examples have.
PRIOR = {"owners_relative": -3.0}

Example = tuple[str, bool, dict[str, float]]  # its relation, whether it is stated, its features
# Given a document, a sentence, a head, a relation and a tail, this may not know the label.
Judge = Callable[[str, str, str, str, str], bool | None]


def digest(*cells: str) -> str:
    return hashlib.sha256("\t".join(cells).encode()).hexdigest()[:12]


def examples_in(folder: Path, texts: list[Path], judge: Judge) -> Iterator[Example]:
    """A sentence may offer one fact in several ways, and only the likeliest is an example."""
    extractor = Extractor.open(folder)
    model, linker, relations = extractor.model, extractor.linker, extractor.manifest.labels[1:]
    entities = entities_of(model, linker.inventory)

    def read(batch: Batch) -> list[Example]:
        passage = read_passage(linker, batch, implicit=True)
        text, found = candidates_in(model, passage, entities, MIN_SENTENCE_PROBABILITY)
        features = statement_features(text, found, model.keywords, passage.first_new)
        quotes, examples = quotations(batch, passage.prose, text.contexts.places), {}
        for row in np.argsort(found.log_odds):
            head, tail = (
                linker.inventory.entity(end).id if end < passage.first_new else passage.name_of(end)
                for end in text.contexts.ends[row].tolist()
            )
            relation = relations[found.labels[row]]
            cells = quotes["document"][row], quotes["sentence"][row], head, relation, tail
            if not text.contexts.denied[row] and (is_stated := judge(*cells)) is not None:
                examples[cells] = relation, is_stated, {x: features[x][row] for x in features}
        return [*examples.values()]

    for examples in in_order(read, read_files(texts, [], Encodings("utf-8"))):
        yield from examples


def extractor_of(bench: Workbench, graph: str) -> Path:
    if (out := bench.folder / graph).exists():
        return out
    if graph == "fb15k-237":
        joiner("extractor", run_without_hyperlinks(bench)[0], "--out", out)
        return out
    folder, run = bench.data / graph, bench.run_path(graph)
    inputs = graph_files(bench, graph)
    names = (x for path in folder.glob("relation-names.tsv") for x in ("--names", str(path)))
    joiner("train", "--data", bench.preprocess(graph, inputs, *names), "--out", run, "--overwrite")
    texts = (("--text", bench.data / f"{x}.txt.xz") for x in ("enwiki/part-3", "simplewiki/part-1"))
    joiner("extractor", run, *(x for pair in texts for x in pair), "--out", out)
    return out


def read_labels() -> dict[str, bool]:
    return {line[:12]: line[-1] == "1" for line in LABELS.read_text().splitlines()}


def model_labelled(bench: Workbench) -> Iterator[Example]:
    labels = read_labels()
    for graph, parts in TEXTS.items():
        texts = [bench.data / f"{part}.txt.xz" for part in parts]
        yield from examples_in(
            extractor_of(bench, graph), texts, lambda *cells: labels.get(digest(*cells))
        )


def redocred_for_fitting(bench: Workbench) -> tuple[Path, redocred.Documents]:
    """Return an extractor of the dev documents, and the test documents for it to read."""
    known, asked = (redocred.Documents.of(bench, split) for split in ("dev", "test"))
    if not (out := bench.folder / "redocred").exists():
        joiner("extractor", redocred.train(bench, known, asked), "--out", out)
    return out, asked


def from_redocred(bench: Workbench) -> Iterator[Example]:
    """Re-DocRED labels whole documents, so only a fact's likeliest sentence can be an example."""
    out, asked = redocred_for_fitting(bench)
    listed = joiner("extract", out, "--text", asked.text, "--min-probability", 0.1)["results"]
    best = {tuple(x[key] for key in ("sentence", "head", "relation", "tail")) for x in listed}
    return examples_in(
        out, [asked.text], lambda *cells: cells[2:] in asked.facts if cells[1:] in best else None
    )


def workbench_of_arguments(description: str | None) -> Workbench:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    args = parser.parse_args()
    args.work.mkdir(parents=True, exist_ok=True)
    return Workbench(args.data, args.work, 0, Path("configs"))


def main() -> None:
    bench = workbench_of_arguments(__doc__)
    own, others = [*model_labelled(bench)], [*from_redocred(bench)]
    relations, labels, rows = zip(*own, *others, strict=True)
    features, truths = np.array([[*row.values()] for row in rows], float), np.array(labels)
    is_own = np.arange(len(rows)) < len(own)
    weights = np.where(is_own, 1, REDOCRED_SHARE / (1 - REDOCRED_SHARE) * len(own) / len(others))

    prior = np.array([PRIOR.get(name, 0) for name in rows[0]], float)

    def fit(chosen: Mask) -> Reals:
        return fit_logistic(features[chosen], truths[chosen], weights[chosen], prior, PENALTY)

    # The weights must suit other graphs, so each fold holds out whole relations.
    folds = fold_of(np.unique(relations, return_inverse=True)[1], count=FOLDS)
    chances = np.empty(len(rows))
    for held in (folds == fold for fold in range(FOLDS)):
        chances[held] = logistic(features[held] @ fit(~held))
    for name, chosen in ("Model-labelled", is_own), ("Re-DocRED", ~is_own):
        area = roc_auc_score(truths[chosen], chances[chosen])
        error = calibration_error(chances[chosen], truths[chosen])
        print(f"{name}: {chosen.sum():,} examples, AUC {area:.3f}, calibration error {error:.3f}")
    for name, weight in zip(rows[0], fit(folds >= 0), strict=True):
        print(f'    "{name}": {weight:.2f},')


if __name__ == "__main__":
    main()
