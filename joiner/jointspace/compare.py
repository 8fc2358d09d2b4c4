"""The study's table: every method on the same pairs, with the same number of trials."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from statistics import fmean
from typing import Literal, NamedTuple

import numpy as np
from sklearn.metrics import f1_score
from threadpoolctl import threadpool_limits

from joiner.arrays import Vectors
from joiner.errors import JoinerError
from joiner.jointspace.baselines import Scorer, Task, affine, combined, joint, product, rbf
from joiner.jointspace.compare_splits import (
    Examples,
    Split,
    split_pairs,
    split_terms,
    without_reverses,
)
from joiner.jointspace.features import concatenated, expanded, with_distance
from joiner.jointspace.graph_baselines import DECAYS, GraphModel, Rescal, TransE
from joiner.jointspace.pairs import Pairs, Relation
from joiner.jointspace.sources import TermVectors
from joiner.jointspace.svm import best_threshold
from joiner.machine import usable_cpus

SplitBy = Literal["pair", "first", "term"]
Method = Callable[[Task], Iterator[Scorer]]
Row = dict[str, float | None]  # by relation; None where too few pairs are unseen

MEAN = "mean"
LSA = "concatenation_lsa"
MIN_POSITIVES = 2  # and as many negatives, in each part of a split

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
    "affine": partial(affine, with_distance),
    "affine_expanded": partial(affine, expanded),
}
GRAPH_MODELS: dict[str, type[Rescal | TransE]] = {"rescal": Rescal, "transe": TransE}


class Outcome(NamedTuple):
    valid: float  # F1
    test: float


@dataclass
class Comparison:
    f1: dict[str, Row] = field(default_factory=dict)  # by method
    validation_f1: dict[str, Row] = field(default_factory=dict)
    picked: dict[str, str] = field(default_factory=dict)  # the variant that `joint` stands for
    positives: dict[str, dict[str, int]] = field(default_factory=dict)  # in each part of the split
    skipped: dict[str, str] = field(default_factory=dict)  # why a relation is left out
    missing: list[str] = field(default_factory=list)  # terms with no vector

    def add(self, method: str, outcomes: Mapping[str, Outcome], names: Sequence[str]) -> None:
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
    report: Callable[[str], None] = lambda stage: None,
) -> Comparison:
    """Score every method on every relation that has enough pairs. `report` hears of progress."""
    result = Comparison(skipped=dict(pairs.skipped), missing=pairs.missing)
    splits = _splits(pairs.relations, split_by, seed, result)
    relations = {name: pairs.relations[name] for name in splits}
    methods = {key: value for key, value in (VARIANTS | BASELINES).items() if lsa or key != LSA}
    jobs: list[tuple[str, Callable[[], dict[str, Outcome]]]] = [
        (method, partial(_graph_outcomes, kind, relations, splits, seed))
        for method, kind in GRAPH_MODELS.items()
        if splits
    ]
    for name, relation in relations.items():
        task = Task(relation.x, relation.y, splits[name].train, seed)
        for method, trials in methods.items():
            given = _in_lsa(task, relation, lsa) if lsa and method == LSA else task
            jobs.append((method, partial(_outcome, name, trials(given), splits[name])))

    outcomes: dict[str, dict[str, Outcome]] = {method: {} for method in [*methods, *GRAPH_MODELS]}
    with threadpool_limits(1), ThreadPoolExecutor(threads or usable_cpus()) as pool:
        for done, (method, found) in enumerate(pool.map(lambda job: (job[0], job[1]()), jobs), 1):
            outcomes[method] |= found
            if 5 * done // len(jobs) > 5 * (done - 1) // len(jobs):
                report(f"Comparing: {done / len(jobs):.0%}")

    for name in splits:
        valid = {variant: outcomes[variant][name].valid for variant in VARIANTS}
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
) -> dict[str, Split]:
    if MEAN in relations:
        raise JoinerError(
            f"A relation is called {MEAN!r}, like the table's last column. Rename it."
        )
    splits = {}
    for name, relation in relations.items():
        examples = Examples(relation.pairs.astype(np.int32), relation.labels.astype(bool))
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


def _outcome(name: str, trials: Iterable[Scorer], split: Split) -> dict[str, Outcome]:
    """Choose a trial and its threshold on the validation pairs, and only then see the test."""
    tried = [(best_threshold(s(split.valid.pairs), split.valid.labels), s) for s in trials]
    (valid, threshold), scorer = max(tried, key=lambda trial: trial[0][0])
    test = f1_score(split.test.labels, scorer(split.test.pairs) > threshold)
    return {name: Outcome(valid, float(test))}


def _graph_outcomes(
    kind: type[Rescal | TransE],
    relations: Mapping[str, Relation],
    splits: Mapping[str, Split],
    seed: int,
) -> dict[str, Outcome]:
    """Train on all the relations together, as a graph, with one vector for each term."""
    numbers: dict[str, int] = {}
    shared = {}
    for name, relation in relations.items():
        firsts, seconds = (
            np.array([numbers.setdefault(term, len(numbers)) for term in terms], np.int32)
            for terms in (relation.first_terms, relation.second_terms)
        )
        shared[name] = Split._make(
            Examples(np.column_stack([firsts[pairs[:, 0]], seconds[pairs[:, 1]]]), labels)
            for pairs, labels in splits[name]
        )
    models = [GraphModel(kind, len(numbers), len(shared), seed) for _ in DECAYS]
    for model, decay in zip(models, DECAYS, strict=True):
        model.fit([split.train for split in shared.values()], decay)
    outcomes: dict[str, Outcome] = {}
    for number, (name, split) in enumerate(shared.items()):
        outcomes |= _outcome(name, [partial(model.score, number) for model in models], split)
    return outcomes


def _in_lsa(task: Task, relation: Relation, lsa: TermVectors) -> Task:
    def vectors(terms: list[str]) -> Vectors:
        """A term that the dataset lacks gets zeros, so that the pairs stay the same."""
        blank = np.zeros(lsa.vectors.shape[1], np.float32)
        return np.array([blank if r is None else lsa.vectors[r] for r in map(lsa.lookup, terms)])

    return Task(
        vectors(relation.first_terms), vectors(relation.second_terms), task.train, task.seed
    )
