"""Score predictions for unseen entities: hide some entities, train again, and ask by their text."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from msgspec import structs
from numpy.typing import NDArray

from joiner.base.arrays import Vectors
from joiner.base.errors import JoinerError, UsageError
from joiner.base.machine import usable_cpus
from joiner.config.settings import Settings
from joiner.evaluation.hiding import HiddenSplit, make_split
from joiner.evaluation.text_gain import train_like
from joiner.predict.predictor import Predictor
from joiner.predict.vectors import Batch
from joiner.queries.embedding import embed_texts
from joiner.queries.facts import queries_from
from joiner.queries.terms import Term
from joiner.store.dataset import ENTITIES, WORDS
from joiner.store.run import Run
from joiner_eval.ranking import summarise
from joiner_eval.words import alignment_ranks

RIDGE = 1.0  # the penalty of the baselines' linear maps


def evaluate_unseen(
    run: Run, share: float = 0.1, seed: int = 1, data: Path | None = None
) -> dict[str, Any]:
    """Train the run's settings on a split of its dataset, with coupling and then without."""
    if not 0 < share <= 0.5 or seed < 0:
        raise UsageError("--share must be above 0 and at most 0.5, and --seed 0 or more.")
    settings = _settings_of(run)
    split = make_split(run.open_dataset(data), run.anchors, share, seed)
    with TemporaryDirectory() as folder:
        unjoined = structs.replace(settings, coupling=None, rerank=False, encoder="")
        joint, apart = (
            train_like(run, own, split.dataset, split.anchors, Path(folder, name))
            for name, own in {"joint": settings, "apart": unjoined}.items()
        )
        return {
            "links": _score_links(split, joint, apart),
            "entities": int(split.hidden.sum()),
            "triples": len(split.questions.triples),
            "alignment": _score_alignment(split, joint, apart),
            "anchors": len(split.unanchored),
        }


def _settings_of(run: Run) -> Settings:
    settings = run.manifest.settings
    if run.has("entities"):
        run.require("relations")
    if not (run.is_joint and settings.graph):
        raise JoinerError(
            f"{run.path} does not tie words to entities, so names tell it nothing.\n"
            "Train on text and a graph, with anchors and a --beta above 0."
        )
    graph = structs.replace(settings.graph, validate_every=0, patience=0)
    return structs.replace(settings, graph=graph)


def _score_links(split: HiddenSplit, joint: Run, apart: Run) -> dict[str, dict[str, float]]:
    questions, workers, hidden = split.questions, usable_cpus(), split.hidden
    by_text = np.array(joint.vectors(ENTITIES))
    by_text[hidden] = embed_texts(
        joint, [split.texts[entity] for entity in np.flatnonzero(hidden)]
    )[0]
    words, placed = embed_texts(apart, split.texts)[0], np.array(apart.vectors(ENTITIES))
    examples = (split.dataset.graph.degrees > 0) & words.any(axis=1)
    placed[hidden] = fit_map(words[examples], placed[examples])(words[hidden])
    ranks = {
        "joint": _rerank(split, joint, by_text)
        if joint.manifest.reranker
        else questions.by_vote(by_text),
        "tfidf_vote": questions.by_text(split.texts),
        "commonest": questions.by_count(),
        "linear_map": questions.by_score(replace(apart.scorer, entities=placed), workers),
        "joint_translated": questions.by_score(replace(joint.scorer, entities=by_text), workers),
        "linear_map_voted": questions.by_vote(placed),
    }
    return {method: summarise(each) for method, each in ranks.items()}


def _rerank(split: HiddenSplit, run: Run, vectors: Vectors) -> NDArray[np.float64]:
    """Ask as `predict --text` does."""
    questions = split.questions
    backwards = questions.given == 2
    entities = np.where(backwards, questions.triples[:, 2], questions.triples[:, 0])
    terms = [Term(WORDS, -1, vectors[entity], split.texts[entity]) for entity in entities.tolist()]
    predictor, directed = Predictor.for_evaluation(run), 2 * questions.triples[:, 1] + backwards
    ranks = np.empty(len(entities))

    def note(batch: Batch) -> None:
        ranks[batch.rows] = list(map(questions.rank_in, batch.rows, batch.scores))

    list(
        predictor.rank(
            queries_from(run, predictor, terms, directed.astype(np.int32)),
            note,
            assume_missing=True,
        )
    )
    return ranks


def _score_alignment(
    split: HiddenSplit, joint: Run, apart: Run
) -> dict[str, dict[str, float]] | None:
    if not len(split.unanchored):
        return None
    taught = split.anchors.where(split.dataset.graph.degrees[split.anchors.entities] > 0)
    to_entity = fit_map(
        apart.vectors(WORDS)[taught.words], apart.vectors(ENTITIES)[taught.entities]
    )
    words, entities = split.unanchored.words, split.unanchored.entities
    shown, rows = ~split.hidden, np.cumsum(~split.hidden)[entities] - 1
    ranks = {
        "joint": alignment_ranks(joint.vectors(WORDS)[words], joint.vectors(ENTITIES)[shown], rows),
        "linear_map": alignment_ranks(
            to_entity(apart.vectors(WORDS)[words]), apart.vectors(ENTITIES)[shown], rows
        ),
    }
    return {method: summarise(each) for method, each in ranks.items()}


def fit_map(sources: Vectors, targets: Vectors) -> Callable[[Vectors], Vectors]:
    """Fit an affine map by ridge regression."""
    padded = np.pad(sources.astype(np.float64), [(0, 0), (0, 1)], constant_values=1)
    moments = padded.T @ padded + RIDGE * np.eye(padded.shape[1])
    weights = np.linalg.solve(moments, padded.T @ targets).astype(np.float32)
    return lambda vectors: vectors @ weights[:-1] + weights[-1]
