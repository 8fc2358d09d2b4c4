"""How far a run can be trusted on what it was not taught: hide some, train again, and see."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from msgspec import structs
from numpy.typing import NDArray

from joiner.base.arrays import Ids, Vectors
from joiner.base.errors import JoinerError, Stopped, UsageError
from joiner.base.machine import usable_cpus
from joiner.config.settings import Settings
from joiner.store.anchors import Anchors
from joiner.store.dataset import Dataset
from joiner.store.run import ArrayName, Run, make_scorer
from joiner.training.descriptions import COMMON_IN_NAMES, name_words, rarity
from joiner.training.log import announce
from joiner.training.loop import Fitting
from joiner.training.model import Model
from joiner.training.plan import check_memory
from joiner.training.reranking import Reranking
from joiner.training.validation import Validation
from joiner_eval.ranking import summarise
from joiner_eval.unseen import Questions
from joiner_eval.words import alignment_ranks

MOST_QUESTIONS = 50_000


@dataclass(frozen=True)
class HiddenSplit:
    """Some entities lose their triples. Others keep them, and lose their anchors and names."""

    dataset: Dataset  # what is left to train on
    anchors: Anchors
    hidden: NDArray[np.bool_]  # for each entity
    questions: Questions
    untied: Anchors


def evaluate_unseen(
    run: Run,
    share: float = 0.1,
    seed: int = 1,
    data: Path | None = None,
) -> dict[str, Any]:
    """Train the run's settings on a split of its dataset, jointly and then apart."""
    if not 0 < share <= 0.5 or seed < 0:
        raise UsageError("--share must be above 0 and at most 0.5, and --seed 0 or more.")
    settings = _settings_of(run)
    split = make_split(run.open_dataset(data), run.anchors, share, seed)
    joint = _train(settings, split)
    apart = _train(structs.replace(settings, coupling=None), split)
    return {
        "links": _score_links(settings, split, joint, apart),
        "entities": int(split.hidden.sum()),
        "triples": len(split.questions.triples),
        "alignment": _score_alignment(split, joint, apart),
        "anchors": len(split.untied),
    }


def make_split(dataset: Dataset, anchors: Anchors, share: float, seed: int) -> HiddenSplit:
    graph, random = dataset.graph, np.random.default_rng(seed)

    def draw(entities: NDArray[np.integer]) -> NDArray[np.bool_]:
        drawn = np.zeros(len(graph.entities), bool)
        drawn[random.permutation(entities)[: round(share * len(entities))]] = True
        return drawn

    hidden = draw(np.flatnonzero(graph.degrees))
    hidden_ends = hidden[graph.train[:, ::2]].sum(axis=1)
    rest = replace(graph, train=graph.train[hidden_ends == 0])
    asked: Ids = random.permutation(graph.train[hidden_ends == 1])[:MOST_QUESTIONS]
    if not (len(asked) and len(rest.train)):
        raise JoinerError(
            f"Hiding a share of {share:g} of the entities leaves no triple to "
            f"{'train on' if len(asked) else 'ask'}. Choose another --share."
        )
    untied = draw(np.unique(anchors.entities[rest.degrees[anchors.entities] > 0]))
    # A name would give the anchor away. "?" has no word in it, where an id might.
    names = [["?"] if lost else own for own, lost in zip(graph.names, untied, strict=True)]
    known = np.concatenate([graph.train, graph.valid, graph.test])
    return HiddenSplit(
        dataset=dataset.with_graph(replace(rest, names=names)),
        anchors=anchors.where(~untied[anchors.entities]),
        hidden=hidden,
        questions=Questions(asked, hidden, rest.train, known),
        untied=anchors.where(untied[anchors.entities]),
    )


def _settings_of(run: Run) -> Settings:
    settings = run.manifest.settings
    if not (run.is_joint and settings.graph):
        raise JoinerError(
            f"{run.path} does not tie words to entities, so names tell it nothing.\n"
            "Train on text and a graph, with anchors and a --beta above 0."
        )
    graph = structs.replace(settings.graph, validate_every=0, patience=0)
    return structs.replace(
        settings, rerank=False, graph=graph, threads=min(int(settings.threads), usable_cpus())
    )


def _train(settings: Settings, split: HiddenSplit) -> dict[ArrayName, Vectors]:
    check_memory(settings, split.dataset.manifest.sizes)
    announce("again", settings, settings, len(split.anchors), split.dataset.sizes.descriptions)
    with TemporaryDirectory() as folder:
        model = Model(settings, split.dataset, split.anchors, Path(folder))
        validation = Validation(model, split.dataset.graph)
        try:
            Fitting(model, validation, Reranking(settings, split.dataset), Path(folder)).finish(
                checkpoint_every=np.inf
            )
        except Stopped:
            raise KeyboardInterrupt from None  # there is nothing to resume
    return {name: array.copy() for name, array in model.vectors(last=True).items()}


def _score_links(
    settings: Settings,
    split: HiddenSplit,
    joint: dict[ArrayName, Vectors],
    apart: dict[ArrayName, Vectors],
) -> dict[str, dict[str, float]]:
    names = name_vectors(split.dataset, split.anchors, apart["words"])
    examples = (split.dataset.graph.degrees > 0) & names.any(axis=1)
    placed = apart["entities"].copy()
    placed[split.hidden] = fit_map(names[examples], placed[examples])(names[split.hidden])
    questions, workers = split.questions, usable_cpus()
    ranks = {
        "joint": questions.by_vote(joint["entities"]),
        "commonest": questions.by_count(),
        "linear_map": questions.by_score(
            make_scorer(settings, apart | {"entities": placed}), workers
        ),
        "joint_translated": questions.by_score(make_scorer(settings, joint), workers),
        "linear_map_voted": questions.by_vote(placed),
    }
    return {method: summarise(each) for method, each in ranks.items()}


def _score_alignment(
    split: HiddenSplit, joint: dict[ArrayName, Vectors], apart: dict[ArrayName, Vectors]
) -> dict[str, dict[str, float]] | None:
    if not len(split.untied):
        return None
    taught = split.anchors.where(split.dataset.graph.degrees[split.anchors.entities] > 0)
    to_entity = fit_map(apart["words"][taught.words], apart["entities"][taught.entities])
    words, entities = split.untied.words, split.untied.entities
    # Hidden entities lie where their names put them in one model alone, so neither has them.
    shown, rows = ~split.hidden, np.cumsum(~split.hidden)[entities] - 1
    ranks = {
        "joint": alignment_ranks(joint["words"][words], joint["entities"][shown], rows),
        "linear_map": alignment_ranks(
            to_entity(apart["words"][words]), apart["entities"][shown], rows
        ),
    }
    return {method: summarise(each) for method, each in ranks.items()}


RIDGE = 1.0  # in examples


def name_vectors(dataset: Dataset, anchors: Anchors, words: Vectors) -> Vectors:
    """Return the mean of the words in each entity's names, as joint training weighs them."""
    weights = rarity(dataset.vocabulary.counts, COMMON_IN_NAMES)
    vectors = np.zeros((len(dataset.graph.entities), words.shape[1]), np.float32)
    for entity, rows in enumerate(name_words(dataset, anchors).words):
        if rows:
            vectors[entity] = weights[rows] @ words[rows] / weights[rows].sum()
    return vectors


def fit_map(sources: Vectors, targets: Vectors) -> Callable[[Vectors], Vectors]:
    """Fit an affine map by ridge regression."""
    padded = np.pad(sources.astype(np.float64), [(0, 0), (0, 1)], constant_values=1)
    moments = padded.T @ padded + RIDGE * np.eye(padded.shape[1])
    weights = np.linalg.solve(moments, padded.T @ targets).astype(np.float32)
    return lambda vectors: vectors @ weights[:-1] + weights[-1]
