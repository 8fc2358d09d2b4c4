"""Fit an extractor, on labelled sentences or on a corpus that the graph labels, and save it."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from joiner.base import progress
from joiner.base.arrays import Reals, taken
from joiner.base.errors import JoinerError
from joiner.formats.tables.sentences import NA
from joiner.relations.extraction.distant_supervision import label_corpus
from joiner.relations.extraction.extractor import KIND, ExtractorManifest, LabelScores, save
from joiner.relations.extraction.inventory import Inventory, InventoryLinker
from joiner.relations.extraction.labelled_sentences import LabelledPairs, fit_mixed_classifier
from joiner.relations.extraction.sentence_model import Targets, fit_sentence_model
from joiner.store import replacing
from joiner.store.dataset import RELATIONS, RelationText
from joiner.store.run import Run
from joiner.text.reading import Batch

# Bags that the sentence model sees of a corpus, so that a small one gets more epochs.
CORPUS_STEPS = 200_000


def check_destination(folder: Path, overwrite: bool) -> None:
    replacing.check_target(folder, KIND, overwrite)


def fit_on_corpus(
    run: Run,
    read: Callable[[], Iterable[Batch]],
    relation_texts: list[RelationText],
    folder: Path,
    seed: int,
    overwrite: bool,
) -> dict[str, Any]:
    if not run.has(RELATIONS):
        raise JoinerError(
            f"{run.path} trained on no graph, so no triples can label its text.\n"
            "Give labelled sentences with --sentences."
        )
    with replacing.replacing_folder(folder, KIND, overwrite) as draft:
        linker = InventoryLinker(Inventory(run))
        examples, relations = label_corpus(linker, read, relation_texts)
        pairs = examples.corpus_bags
        # The corpus also states facts that the graph lacks, and those were trained on as false.
        # So the members are kept, and each pair is scored by the one that never saw it.
        model, whole, log_odds = fit_sentence_model(examples, seed, CORPUS_STEPS)
        model = model.with_last_member(whole, examples.bags.ends[:pairs])
        is_real = examples.targets.bags < pairs
        targets, log_odds = taken(examples.targets, is_real), log_odds[is_real]
        del examples
        labels = [run.keys(RELATIONS)[relation] for relation in relations]
        manifest = ExtractorManifest(
            labels=[NA, *labels],
            relations=dict(zip(labels, relations.tolist(), strict=True)),
            names={label: relation_texts[r][0] for label, r in zip(labels, relations, strict=True)},
            seed=seed,
            pairs=pairs,
            scores=_label_scores(targets, log_odds, labels),
        )
        save(draft, manifest, linker.inventory, model=model, ordinary=linker.ordinary)
    return _summary(folder, manifest, run)


def fit_on_sentences(
    data: LabelledPairs, folder: Path, seed: int, overwrite: bool
) -> dict[str, Any]:
    with replacing.replacing_folder(folder, KIND, overwrite) as draft:
        every_pair, random = np.ones(len(data.pairs), bool), np.random.default_rng(seed)
        classifier, targets, log_odds = fit_mixed_classifier(data, every_pair, random)
        manifest = ExtractorManifest(
            labels=data.labels,
            relations=data.relations,
            alpha=classifier.alpha,
            seed=seed,
            pairs=len(data.pairs),
            scores=_label_scores(targets, log_odds, data.labels[1:]),
        )
        mentioned = [entity for pair in data.pairs for entity in (pair.head, pair.tail)]
        inventory = Inventory(data.run, mentioned)
        save(
            draft,
            manifest,
            inventory,
            model=classifier.model,
            embeddings=classifier.embedding_weights,
            ordinary=InventoryLinker(inventory).senses.unanchored_words(),
        )
    return _summary(folder, manifest, data.run)


def _label_scores(targets: Targets, log_odds: Reals, labels: list[str]) -> dict[str, LabelScores]:
    """Score each label on pairs that were not fitted on, at a probability of a half."""
    true, said = targets.truths, (log_odds > 0) * targets.importance
    pairs, relevant, found, right = (
        np.bincount(targets.labels, column, len(labels)).tolist()
        for column in (true, true * targets.importance, said, said * true)
    )
    return {
        label: LabelScores(
            pairs=int(pairs[n]),
            precision=right[n] / found[n] if found[n] else None,
            recall=right[n] / max(relevant[n], 1e-9),
        )
        for n, label in enumerate(labels)
    }


def _summary(folder: Path, manifest: ExtractorManifest, run: Run) -> dict[str, Any]:
    progress.note(f"Saved the extractor in {folder}")
    scores = msgspec.to_builtins(manifest.scores)
    for label, own in scores.items():
        own["name"] = manifest.name_of(label, run)
    return {"out": str(folder), "pairs": manifest.pairs, "relations": scores}
