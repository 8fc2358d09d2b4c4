"""Compare the joint space with its baselines, on the same pairs and with as many trials each."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import numpy as np
from sklearn.metrics import f1_score
from threadpoolctl import threadpool_limits

from joiner.base import progress
from joiner.base.arrays import Ids, Vectors
from joiner.base.errors import JoinerError
from joiner.base.machine import usable_cpus
from joiner.base.threads import thread_map
from joiner.config.options import SplitBy
from joiner.jointspace.svm import Scores, best_threshold, concatenated, expanded, with_distance
from joiner.relations.jointspace.baselines import (
    PairScorer,
    TrainingPairs,
    affine,
    combined,
    joint,
    offset,
    product,
    rbf,
)
from joiner.relations.jointspace.examples import Pairs, Relation, load_relations
from joiner.relations.jointspace.features import pairs_among
from joiner.relations.jointspace.graph_baselines import DECAYS, PairModel, Rescal, TransE
from joiner.relations.jointspace.pair_classifier import fit_pair_classifier
from joiner.relations.jointspace.splits import (
    LabelledPairs,
    PairSplit,
    split_pairs,
    split_terms,
    without_reverses,
)
from joiner.relations.jointspace.vectors import TermVectors, lsa_of, open_both
from joiner.store import storage
from joiner.store.dataset import Dataset
from joiner.store.run import Run

Method = Callable[[TrainingPairs], Iterator[PairScorer]]
Row = dict[str, float | None]  # by relation; None where too few pairs are unseen

MEAN = "mean"
LSA = "concatenation_lsa"
FITTED = "joint_fit"  # what `fit` saves
# Each part of a split needs this many positives, and as many negatives.
MIN_POSITIVES = 2

VARIANTS: dict[str, Method] = {
    "joint_mu0": partial(joint, 0, with_distance),
    "joint_mu1": partial(joint, 1, with_distance),
    "joint_mu0_expanded": partial(joint, 0, expanded),
    "joint_mu1_expanded": partial(joint, 1, expanded),
}
BASELINES: dict[str, Method] = {
    "concatenation": partial(combined, concatenated),
    "concatenation_expanded": partial(combined, expanded),
    "concatenation_rbf": rbf,
    LSA: partial(combined, concatenated),
    "sum": partial(combined, np.add),
    "difference": partial(combined, np.subtract),
    "product": product,
    "offset": offset,
    "affine": partial(affine, with_distance),
    "affine_expanded": partial(affine, expanded),
}
GRAPH_MODELS: dict[str, type[Rescal | TransE]] = {"rescal": Rescal, "transe": TransE}


class F1Scores(NamedTuple):
    valid: float
    test: float


@dataclass
class Comparison:
    f1: dict[str, Row] = field(default_factory=dict)  # by method
    validation_f1: dict[str, Row] = field(default_factory=dict)
    picked: dict[str, str] = field(default_factory=dict)  # the variant that `joint` stands for
    positives: dict[str, dict[str, int]] = field(default_factory=dict)  # in each part of the split
    skipped: dict[str, str] = field(default_factory=dict)  # why a relation is left out
    missing: list[str] = field(default_factory=list)  # terms with no vector

    def add(self, method: str, outcomes: Mapping[str, F1Scores], names: Sequence[str]) -> None:
        for table, part in ((self.validation_f1, 0), (self.f1, 1)):
            row = {name: outcome[part] for name, outcome in outcomes.items()}
            mean = fmean(row.values()) if row else None
            table[method] = {name: row.get(name) for name in names} | {MEAN: mean}


def compare(
    pairs: Pairs,
    lsa: TermVectors | None = None,
    *,
    split_by: SplitBy = "pair",
    seed: int = 0,
    threads: int | None = None,
) -> Comparison:
    """Score every method on every relation that has enough pairs."""
    result = Comparison(skipped=dict(pairs.skipped), missing=pairs.missing)
    splits = _splits(pairs.relations, split_by, seed, result)
    relations = {name: pairs.relations[name] for name in splits}
    methods = {key: value for key, value in (VARIANTS | BASELINES).items() if lsa or key != LSA}
    jobs: list[tuple[str, Callable[[], dict[str, F1Scores]]]] = [
        (method, partial(_graph_outcomes, kind, relations, splits, seed))
        for method, kind in GRAPH_MODELS.items()
        if splits
    ]
    for name, relation in relations.items():
        task = TrainingPairs(relation.x, relation.y, splits[name].train, seed)
        jobs.append((FITTED, partial(_fitted_outcome, name, relation, splits[name], seed)))
        for method, trials in methods.items():
            given = _in_lsa(task, relation, lsa) if lsa and method == LSA else task
            jobs.append((method, partial(_outcome, name, trials(given), splits[name])))

    outcomes: dict[str, dict[str, F1Scores]] = {m: {} for m in [FITTED, *methods, *GRAPH_MODELS]}
    results = thread_map(lambda job: (job[0], job[1]()), jobs, threads or usable_cpus(), len(jobs))
    with threadpool_limits(1):
        for done, (method, found) in enumerate(results, 1):
            outcomes[method] |= found
            progress.advance("Comparing", done, len(jobs))

    for name in splits:
        valid = {
            variant: outcomes[variant][name].valid
            for variant in [FITTED, *VARIANTS]
            if name in outcomes[variant]
        }
        result.picked[name] = max(valid, key=valid.__getitem__)
    best = {name: outcomes[variant][name] for name, variant in result.picked.items()}
    shown = [name for name, own in pairs.relations.items() if name in splits or _has_seen(own)]
    if not shown:
        name, reason = next(iter(result.skipped.items()))
        raise JoinerError(f"No relation can be compared.\n{name!r}: {reason}")
    for method, found in {"joint": best, **outcomes}.items():
        result.add(method, found, shown)
    return result


def _splits(
    relations: Mapping[str, Relation], by: SplitBy, seed: int, result: Comparison
) -> dict[str, PairSplit]:
    if MEAN in relations:
        raise JoinerError(
            f"A relation is called {MEAN!r}, like the table's last column. Rename it."
        )
    splits = {}
    for name, relation in relations.items():
        examples = LabelledPairs(relation.pairs.astype(np.int32), relation.labels.astype(bool))
        if by == "pair":
            split = split_pairs(examples, seed, relation.scored)
        else:
            seconds = relation.second_terms if by == "term" else None
            split = split_terms(examples, relation.first_terms, seconds, seed, relation.scored)
        split = without_reverses(
            split, relation.first_terms, relation.second_terms, relation.sampled
        )
        if min(np.bincount(part.labels, minlength=2).min() for part in split) < MIN_POSITIVES:
            result.skipped[name] = (
                "Too few pairs that the run was not trained on."
                if _has_seen(relation)
                else f"Too few pairs: training, validation and test each need {MIN_POSITIVES} "
                f"with the relation and {MIN_POSITIVES} without it."
            )
            continue
        splits[name] = split
        result.positives[name] = {key: int(p.labels.sum()) for key, p in split._asdict().items()}
    return splits


def _has_seen(relation: Relation) -> bool:
    return not relation.scored.all()


def _outcome(name: str, trials: Iterable[PairScorer], split: PairSplit) -> dict[str, F1Scores]:
    """Choose a trial and its threshold on the validation pairs, and only then see the test."""
    tried = [(best_threshold(s(split.valid.pairs), split.valid.labels), s) for s in trials]
    (valid, threshold), scorer = max(tried, key=lambda trial: trial[0][0])
    test = f1_score(split.test.labels, scorer(split.test.pairs) > threshold)
    return {name: F1Scores(valid, float(test))}


def _fitted_outcome(
    name: str, relation: Relation, split: PairSplit, seed: int
) -> dict[str, F1Scores]:
    """Fit on the training pairs as `fit` would, if they are enough. That is a single trial."""
    kept = pairs_among(relation.pairs, split.train.pairs.astype(np.int64))
    parts = {key: getattr(relation, key)[kept] for key in ("pairs", "labels", "scored", "origins")}
    try:
        classifier, _ = fit_pair_classifier(replace(relation, **parts), seed=seed)
    except JoinerError:
        return {}

    def score(pairs: Ids) -> Scores:
        return classifier.score(replace(relation, pairs=pairs.astype(np.int64)).rows)

    return _outcome(name, [score], split)


def _graph_outcomes(
    kind: type[Rescal | TransE],
    relations: Mapping[str, Relation],
    splits: Mapping[str, PairSplit],
    seed: int,
) -> dict[str, F1Scores]:
    """Train on all the relations together, as a graph, with one vector for each term."""
    numbers: dict[str, int] = {}
    shared = {}
    for name, relation in relations.items():
        firsts, seconds = (
            np.array([numbers.setdefault(term, len(numbers)) for term in terms], np.int32)
            for terms in (relation.first_terms, relation.second_terms)
        )
        shared[name] = PairSplit._make(
            LabelledPairs(np.column_stack([firsts[pairs[:, 0]], seconds[pairs[:, 1]]]), labels)
            for pairs, labels in splits[name]
        )
    models = [PairModel(kind, len(numbers), len(shared), seed) for _ in DECAYS]
    for model, decay in zip(models, DECAYS, strict=True):
        model.fit([split.train for split in shared.values()], decay)
    outcomes: dict[str, F1Scores] = {}
    for number, (name, split) in enumerate(shared.items()):
        outcomes |= _outcome(name, [partial(model.score, number) for model in models], split)
    return outcomes


def _in_lsa(task: TrainingPairs, relation: Relation, lsa: TermVectors) -> TrainingPairs:
    def vectors(terms: list[str]) -> Vectors:
        """A term that the dataset lacks gets zeros, so that the pairs stay the same."""
        blank = np.zeros(lsa.vectors.shape[1], np.float32)
        return np.array([blank if r is None else lsa.vectors[r] for r in map(lsa.lookup, terms)])

    return TrainingPairs(
        vectors(relation.first_terms), vectors(relation.second_terms), task.train, task.seed
    )


def compare_file(
    pairs: Path,
    vectors: Path,
    second_vectors: Path | None = None,
    *,
    data: Path | None = None,
    split_by: SplitBy = "pair",
    negatives: int = 10,
    seed: int = 0,
    threads: int | None = None,
    encoding: str = "utf-8",
) -> Comparison:
    first, second = open_both(vectors, second_vectors, encoding)
    loaded = load_relations(pairs, first, second, negatives=negatives, seed=seed, encoding=encoding)
    for name, relation in loaded.relations.items():
        for note in relation.notes:
            progress.note(f"{name!r}: {note}")
    lsa = first if storage.kind_of(vectors) == "dataset" and not data else _lsa(vectors, data)
    if lsa:
        terms = (t for own in loaded.relations.values() for t in own.first_terms + own.second_terms)
        lsa = lsa.including(terms)
    return compare(loaded, lsa, split_by=split_by, seed=seed, threads=threads)


def _lsa(vectors: Path, data: Path | None) -> TermVectors | None:
    """If there is no text, the LSA baseline is left out. With --data, that is an error instead."""
    progress.note("Building the LSA baseline's vectors")
    is_run = storage.kind_of(vectors) == "run"
    if data:
        return lsa_of(Run.open(vectors).open_dataset(data) if is_run else Dataset.open(data))
    if not is_run:
        progress.note(f"Left out {LSA}, which needs text. Pass a dataset with --data.")
        return None
    try:
        return lsa_of(Run.open(vectors).open_dataset())
    except JoinerError as error:
        progress.note(f"Left out {LSA}: {error}")
        return None
