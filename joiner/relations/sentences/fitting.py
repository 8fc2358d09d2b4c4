"""Fit an extractor, on labelled sentences or on a corpus that the graph labels, and save it."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from joiner.base import progress
from joiner.base.arrays import Ids, Mask, Vectors
from joiner.base.errors import JoinerError
from joiner.formats.tables.sentences import NA
from joiner.relations.sentences import mixing
from joiner.relations.sentences.contexts import both_ways, contexts_of, marked
from joiner.relations.sentences.distant import label_corpus
from joiner.relations.sentences.extractor import KIND, ExtractorManifest, Skill, Stored, save
from joiner.relations.sentences.features import contexts_in
from joiner.relations.sentences.linking import Linker
from joiner.relations.sentences.names import Inventory, Senses
from joiner.relations.sentences.pooling import pool
from joiner.relations.sentences.reading import Batch
from joiner.relations.sentences.sentence_model import (
    Hashed,
    Labelled,
    PairBags,
    fit_sentence_model,
    plausible,
    with_bias,
)
from joiner.relations.sentences.task import ExtractionTask
from joiner.store import replacing
from joiner.store.dataset import ENTITIES, RELATIONS
from joiner.store.graph import are_among
from joiner.store.run import Run


def check_destination(folder: Path, overwrite: bool) -> None:
    replacing.check_target(folder, KIND, overwrite)


def fit_on_corpus(
    run: Run, read: Callable[[], Iterable[Batch]], folder: Path, seed: int, overwrite: bool
) -> dict[str, Any]:
    if not run.has(ENTITIES):
        raise JoinerError(
            f"{run.path} trained on no graph, so no triples can label its text.\n"
            "Give labelled sentences with --sentences."
        )
    with replacing.replacing_folder(folder, KIND, overwrite) as draft:
        linker = Linker(Inventory(run))
        hashed, bags, known, relations, roles, peers = label_corpus(linker, read)
        vectors, negative = with_bias(linker.inventory.vectors), np.zeros(len(relations), bool)
        # The corpus also states facts that the graph lacks, which must not be learnt as false.
        model, odds = fit_sentence_model(
            hashed, bags, known, vectors, roles, peers.answering, negative, seed, keep_folds=True
        )
        del hashed
        mixture = mixing.Mixture.cautious(run)
        if len(run.triples("valid")) >= mixing.FEWEST_HELD_OUT:
            evidence = pool(model, linker, read())
            triples, own = evidence.facts.copy(), evidence.odds(model)
            triples[:, 1] = relations[triples[:, 1]]
            new = ~are_among(triples, run.triples("train"))
            mixture = mixing.fit_mixture(
                run, triples[new], own[new], peers.room(evidence.facts[new])
            )
        labels = [run.keys(RELATIONS)[relation] for relation in relations]
        manifest = ExtractorManifest(
            labels=[NA, *labels],
            relations=dict(zip(labels, relations.tolist(), strict=True)),
            seed=seed,
            pairs=len(bags.ends),
            skills=_skills(known, odds, labels),
        )
        save(draft, manifest, linker.inventory, Stored(model, linker.ordinary, mixture))
    return _summary(folder, manifest, run)


def fit_on_sentences(
    task: ExtractionTask, folder: Path, seed: int, overwrite: bool
) -> dict[str, Any]:
    with replacing.replacing_folder(folder, KIND, overwrite) as draft:
        classifier = task.fit(np.arange(len(task.truth)), np.random.default_rng(seed))
        mentioned = [entity for pair in task.pairs for entity in (pair.head, pair.tail)]
        inventory = Inventory(task.run, mentioned)
        ends = np.array([inventory.numbers[entity] for entity in mentioned], np.int32).reshape(
            -1, 2
        )
        negative = classifier.negative[1:]
        roles = np.zeros((0, 2, -(-len(negative) // 8)), np.uint8)  # any pair may have any label
        hashed, bags, known = _labelled(task, ends, roles, negative)
        model, odds = fit_sentence_model(
            hashed,
            bags,
            known,
            with_bias(inventory.vectors),
            roles,
            np.ones((len(negative), 2), bool),
            negative,
            seed,
            keep_folds=False,
        )
        manifest = ExtractorManifest(
            labels=task.labels,
            relations=task.relations,
            alpha=classifier.alpha,
            seed=seed,
            pairs=len(task.truth),
            skills=_skills(known, odds, task.labels[1:]),
        )
        stored = Stored(
            model, Senses.of(inventory).unanchored_words(), mixing.Mixture.cautious(task.run)
        )
        save(draft, manifest, inventory, stored, classifier)
    return _summary(folder, manifest, task.run)


def _labelled(
    task: ExtractionTask, ends: Ids, roles: NDArray[np.uint8], negative: Mask
) -> tuple[Hashed, PairBags, Labelled]:
    """Raw text does not say which entity is the head, so each pair is also read backwards."""
    given, owners = contexts_in(task.pairs)
    prose, mentions, pairs = marked(given, ends[owners])
    contexts = contexts_of(prose, mentions, both_ways(pairs))
    # Denials are weighed apart, so that "was not caused by" is no evidence against "caused by".
    contexts = contexts.where(~contexts.denied | negative.any())
    bags = PairBags.of(contexts.ends)
    rows, labels = plausible(roles, bags.ends, len(negative))
    asked = np.column_stack([bags.ends[rows, 0], labels, bags.ends[rows, 1]])
    holders, held = np.nonzero(task.truth[:, 1:])
    truths = are_among(asked, np.column_stack([ends[holders, 0], held, ends[holders, 1]]))
    return (
        Hashed.of(prose.keys, contexts),
        bags,
        Labelled(rows, labels, truths, np.ones(len(rows), np.float32)),
    )


def _skills(known: Labelled, odds: Vectors, labels: list[str]) -> dict[str, Skill]:
    """Score each label on pairs that were not fitted on, at a probability of a half."""
    said, weights = odds > 0, known.importance
    pairs, true, found, right = (
        np.bincount(known.labels, column, len(labels)).tolist()
        for column in (
            known.truths,
            known.truths * weights,
            said * weights,
            (said & known.truths) * weights,
        )
    )
    return {
        label: Skill(
            int(pairs[n]), right[n] / found[n] if found[n] else None, right[n] / max(true[n], 1e-9)
        )
        for n, label in enumerate(labels)
    }


def _summary(folder: Path, manifest: ExtractorManifest, run: Run) -> dict[str, Any]:
    progress.note(f"Saved the extractor in {folder}")
    skills = msgspec.to_builtins(manifest.skills or {})
    for label, skill in skills.items():
        skill["name"] = manifest.name_of(label, run)
    return {"out": str(folder), "pairs": manifest.pairs, "relations": skills}
