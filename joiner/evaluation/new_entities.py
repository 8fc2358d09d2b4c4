"""How far a run can be trusted on what it was not taught: hide some, train again, and see."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from msgspec import structs
from numpy.typing import NDArray

from joiner.base.arrays import Ids, Vectors, find
from joiner.base.errors import JoinerError, UsageError
from joiner.base.machine import usable_cpus
from joiner.config.settings import Settings
from joiner.evaluation.text_gain import train_like
from joiner.predict.predictor import Predictor
from joiner.predict.vectors import Batch
from joiner.queries.embedding import embed_texts
from joiner.queries.facts import queries_from
from joiner.queries.terms import Term
from joiner.store.anchors import Anchors
from joiner.store.dataset import BREAK, ENTITIES, TOKENS, WORDS, Dataset
from joiner.store.run import Run
from joiner.text.mentions import mentions_of
from joiner.text.tokeniser import Tokens
from joiner_eval.ranking import summarise
from joiner_eval.unseen import Questions
from joiner_eval.words import alignment_ranks
from joiner_kernels.hashing import BASE

MOST_QUESTIONS = 50_000
RIDGE = 1.0  # in examples
BLOCK, SAME_LINE = 4_000_000, 0.85  # tokens; the share of a line's pairs that a hidden text has


@dataclass(frozen=True)
class HiddenSplit:
    """Some entities lose their triples and their text. Others lose only their anchors and names."""

    dataset: Dataset  # what is left to train on
    anchors: Anchors
    hidden: NDArray[np.bool_]  # for each entity
    questions: Questions
    untied: Anchors
    texts: list[str]  # for each entity, as `--text` would be given it


def evaluate_unseen(
    run: Run, share: float = 0.1, seed: int = 1, data: Path | None = None
) -> dict[str, Any]:
    """Train the run's settings on a split of its dataset, jointly and then apart."""
    if not 0 < share <= 0.5 or seed < 0:
        raise UsageError("--share must be above 0 and at most 0.5, and --seed 0 or more.")
    settings = _settings_of(run)
    split = make_split(run.open_dataset(data), run.anchors, share, seed)
    with TemporaryDirectory() as folder:
        unjoined = structs.replace(settings, coupling=None, rerank=False)
        joint, apart = (
            train_like(run, own, split.dataset, split.anchors, Path(folder, name))
            for name, own in {"joint": settings, "apart": unjoined}.items()
        )
        return {
            "links": _score_links(split, joint, apart),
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
    valid = graph.valid[~hidden[graph.valid[:, ::2]].any(axis=1)]
    rest = replace(graph, train=graph.train[hidden_ends == 0], valid=valid)
    asked: Ids = random.permutation(graph.train[hidden_ends == 1])[:MOST_QUESTIONS]
    if not (len(asked) and len(rest.train)):
        raise JoinerError(
            f"Hiding a share of {share:g} of the entities leaves no triple to "
            f"{'train on' if len(asked) else 'ask'}. Choose another --share."
        )
    untied = draw(np.unique(anchors.entities[rest.degrees[anchors.entities] > 0]))
    # A name would give the anchor away. "?" has no word in it, where an id might.
    names = [["?"] if lost else own for own, lost in zip(graph.names, untied | hidden, strict=True)]
    described = [
        "" if lost else own for own, lost in zip(dataset.descriptions, hidden, strict=True)
    ]
    texts = [
        f"{own[0]}: {text}" for own, text in zip(graph.names, dataset.descriptions, strict=True)
    ]
    secret = [texts[entity] for entity in np.flatnonzero(hidden) if dataset.descriptions[entity]]
    known = np.concatenate([graph.train, graph.valid, graph.test])
    tokens, mentions = _without(dataset, secret), mentions_of(dataset, anchors)
    is_shown = ~(untied | hidden)[mentions.entities] & (tokens[mentions.starts] != BREAK)
    return HiddenSplit(
        dataset=dataset.but(
            graph=replace(rest, names=names),
            descriptions=described,
            tokens=tokens,
            mentions=mentions.where(is_shown),
        ),
        anchors=anchors.where(~(untied | hidden)[anchors.entities]),
        hidden=hidden,
        questions=Questions(asked, hidden, rest.train, known),
        untied=anchors.where(untied[anchors.entities]),
        texts=texts,
    )


def _without(dataset: Dataset, texts: list[str]) -> Ids:
    """Blank the corpus's lines that are among these texts, known by their pairs of words."""
    if not texts:
        return dataset.tokens
    tokens = np.asarray(np.load(dataset.checked(TOKENS), mmap_mode="c"))
    parts, text = (Tokens.of(some, dataset.tokeniser) for some in (dataset.vocabulary.words, texts))
    firsts, lasts = np.zeros((2, len(dataset.vocabulary) + 1), np.int64)
    lasts[parts.lines], firsts[parts.lines[::-1]] = parts.stems, parts.stems[::-1]
    # A word may be missing from a line, as too rare, or be there within a phrase.
    pairs = np.unique([text.stems * BASE + np.roll(text.stems, -step) for step in range(1, 5)])
    for start in range(0, len(tokens), BLOCK):
        block = tokens[start : start + BLOCK]
        lines, real = np.cumsum(block < 0)[:-1], (block[:-1] >= 0) & (block[1:] >= 0)
        found = real & (find(pairs, lasts[block[:-1]] * BASE + firsts[block[1:]]) >= 0)
        block[:-1][(np.bincount(lines, found) > SAME_LINE * np.bincount(lines, real))[lines]] = (
            BREAK
        )
    return tokens


def _settings_of(run: Run) -> Settings:
    settings = run.manifest.settings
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

    list(predictor.rank(queries_from(run, predictor, terms, directed.astype(np.int32)), note))
    return ranks


def _score_alignment(
    split: HiddenSplit, joint: Run, apart: Run
) -> dict[str, dict[str, float]] | None:
    if not len(split.untied):
        return None
    taught = split.anchors.where(split.dataset.graph.degrees[split.anchors.entities] > 0)
    to_entity = fit_map(
        apart.vectors(WORDS)[taught.words], apart.vectors(ENTITIES)[taught.entities]
    )
    words, entities = split.untied.words, split.untied.entities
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
