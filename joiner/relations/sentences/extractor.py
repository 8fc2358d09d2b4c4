"""A fitted extractor on disk, and its answers. It holds a copy of its run, and so works alone."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Annotated, NamedTuple

import numpy as np
from msgspec import Meta, Struct

from joiner.base.arrays import Ids, Keys, Mask, Reals, Vectors, find
from joiner.base.errors import JoinerError
from joiner.formats.tables.sentences import Mention, read_sentences
from joiner.learn.logistic import logistic
from joiner.predict.known import KnownFacts
from joiner.relations.sentences.answers import Extraction, Fact
from joiner.relations.sentences.classifiers import Classifiers, Logistic, MixedClassifier
from joiner.relations.sentences.contexts import contexts_of, marked
from joiner.relations.sentences.features import Pair, contexts_in, pairs_of
from joiner.relations.sentences.linking import Linker
from joiner.relations.sentences.mixing import Mixture
from joiner.relations.sentences.names import Inventory
from joiner.relations.sentences.pooling import Evidence, evidence_in, pool
from joiner.relations.sentences.reading import Batch
from joiner.relations.sentences.sentence_model import SentenceModel, with_bias
from joiner.relations.sentences.task import examples_of
from joiner.store import storage
from joiner.store.dataset import RELATIONS
from joiner.store.graph import are_among
from joiner.store.nested import arrays_of, restored
from joiner.store.run import Run
from joiner.text.sentences import line_keys
from joiner_eval.relations import mix

KIND = "relation extractor"
MENTIONED = "mentioned.txt"


class Skill(Struct, frozen=True):
    pairs: int
    precision: float | None
    recall: float


class ExtractorManifest(storage.Manifest, kw_only=True):
    kind: str = KIND
    labels: list[str]  # NA first
    relations: dict[str, int]
    alpha: Annotated[float, Meta(ge=0, le=1)] | None = None  # None without labelled sentences
    seed: int
    pairs: int
    skills: dict[str, Skill] | None = None

    def name_of(self, label: str, run: Run) -> str:
        """Return the name of a label's relation. A label that the graph lacks is its own name."""
        return run.name(RELATIONS, self.relations[label]) if label in self.relations else label


class Stored(NamedTuple):
    model: SentenceModel
    ordinary: Keys
    mixture: Mixture


def save(
    draft: Path,
    manifest: ExtractorManifest,
    inventory: Inventory,
    stored: Stored,
    classifier: MixedClassifier | None = None,
) -> None:
    inventory.run.copy_without_text(draft / "run")
    cells = (" ".join(cell.split()) for mention in inventory.mentioned for cell in mention)
    storage.write_list(draft / MENTIONED, cells)
    arrays = arrays_of(stored)
    if classifier:
        arrays |= {name: getattr(classifier, name) for name in ("features", "negative")}
        arrays |= {name: part.weights for name, part in vars(classifier.classifiers).items()}
    for name, array in arrays.items():
        storage.write_array(draft / f"{name}.npy", array)
    storage.seal(draft, manifest)


@dataclass(frozen=True)
class Extractor(storage.Folder):
    manifest: ExtractorManifest
    run: Run

    @classmethod
    def open(cls, path: Path) -> "Extractor":
        if not path.exists():
            raise JoinerError(f"There is no extractor at {path}. Make one with joiner extractor.")
        manifest, run = storage.read_manifest(path, KIND, ExtractorManifest), Run.open(path / "run")
        relations = np.array([*manifest.relations.values()], np.int64)
        storage.check_ids(path / storage.MANIFEST, relations, len(run.graph.relations))
        return cls(path, manifest, run)

    @cached_property
    def stored(self) -> Stored:
        if self.manifest.format == 1:
            raise JoinerError(
                f"{self.path} was made by joiner 0.1, and reads only marked sentences.\n"
                "Make it again with joiner extractor --sentences, to read raw text."
            )
        stored = restored(Stored, lambda name: self.array(f"{name}.npy"))
        if not stored.model.is_sound(len(self.manifest.labels) - 1, self.run.manifest.settings.dim):
            raise storage.damaged(
                self.path / "model.features.npy", "it does not match the manifest"
            )
        return stored

    @cached_property
    def linker(self) -> Linker:
        ordinary, cells = self.stored.ordinary, self.lines(MENTIONED)
        return Linker(Inventory(self.run, [*map(Mention, cells[::2], cells[1::2])]), ordinary)

    def find_facts(self, batches: Iterable[Batch], least: float, only_new: bool) -> list[Fact]:
        """Return the facts with a probability of `least` or more, the likeliest first."""
        inventory, known = self.linker.inventory, KnownFacts.of(self.run)
        evidence = pool(self.stored.model, self.linker, batches)
        chances, triples = self.chances(evidence), self.triples(evidence)
        # A relation that holds both ways is one fact.
        mirrored = [r for r in self.manifest.relations.values() if known.is_symmetric(r)]
        both_ways = np.isin(triples[:, 1], mirrored)
        new = ~(known.hold(triples) | (both_ways & known.hold(triples[:, ::-1])))
        order = np.argsort(-chances, kind="stable")
        facts: dict[tuple[int, ...], Fact] = {}
        for row in order[((chances >= least) & (new | (not only_new)))[order]].tolist():
            first, label, second = key = tuple(evidence.facts[row].tolist())
            if not (both_ways[row] and key[::-1] in facts):
                head, tail = inventory.entity(first), inventory.entity(second)
                relation = self.manifest.labels[label + 1]
                name = self.manifest.name_of(relation, self.run)
                if relation in self.manifest.relations:
                    relation = self.run.graph.relations[self.manifest.relations[relation]]
                sentence, file = evidence.quotes[row]
                rest = head.name, tail.name, int(evidence.counts[row]), file, sentence, name
                facts[key] = Fact(
                    head.id, relation, tail.id, float(chances[row]), bool(new[row]), *rest
                )
        return list(facts.values())

    def triples(self, evidence: Evidence) -> Ids:
        """Return the facts in the graph's numbers, with -1 for what it lacks."""
        relations = [self.manifest.relations.get(label, -1) for label in self.manifest.labels[1:]]
        triples = np.where(evidence.facts < self.run.sizes.entities, evidence.facts, -1)
        triples[:, 1] = np.array(relations)[evidence.facts[:, 1]]
        return triples

    def chances(self, evidence: Evidence, evaluating: bool = False) -> Reals:
        """For a known fact the text speaks alone. While `evaluating`, held-out ones are unknown."""
        triples, odds = self.triples(evidence), evidence.odds(self.stored.model)
        asked: Mask = (triples >= 0).all(axis=1) & (triples[:, 0] != triples[:, 2])
        known = self.run.triples("train") if evaluating else self.run.facts
        asked[asked] = ~are_among(triples[asked], known)
        if asked.any():
            odds[asked] = self.stored.mixture.odds(
                self.run, triples[asked], odds[asked], evaluating
            )
        return logistic(odds)

    def label_pairs(self, paths: Iterable[Path], encoding: str = "utf-8") -> list[Extraction]:
        """Give each pair of entities its likeliest label, in the order of the sentences."""
        pairs = pairs_of(read_sentences(paths, encoding, labelled=False))
        alpha = self.manifest.alpha
        chances = self._by_sentences(pairs) if alpha is None else self._by_pairs(pairs, alpha)
        return [
            Extraction(
                pair.head.name,
                self.manifest.labels[row.argmax()],
                pair.tail.name,
                min(float(row.max()), 1.0),
                pair.head.id,
                pair.tail.id,
                len(pair.sentences),
                self.manifest.name_of(self.manifest.labels[row.argmax()], self.run),
            )
            for pair, row in zip(pairs, chances, strict=True)
        ]

    def _by_sentences(self, pairs: list[Pair]) -> Reals:
        mentioned = [entity for pair in pairs for entity in (pair.head, pair.tail)]
        inventory, (given, owners) = Inventory(self.run, mentioned), contexts_in(pairs)
        ends = np.array([inventory.numbers[entity] for entity in mentioned]).reshape(-1, 2)
        prose, mentions, places = marked(given, ends[owners])
        contexts, vectors = contexts_of(prose, mentions, places), with_bias(inventory.vectors)
        evidence = evidence_in(self.stored.model, prose, contexts, vectors)
        keys, numbers = np.unique(ends[:, 0] << 32 | ends[:, 1], return_inverse=True)
        heads, labels, tails = evidence.facts.T.astype(np.int64)
        chances = np.zeros((len(keys), len(self.manifest.labels)))
        chances[find(keys, heads << 32 | tails), labels + 1] = self.chances(evidence)
        chances[:, 0] = 1 - chances.max(axis=1)
        return chances[numbers]

    def _by_pairs(self, pairs: list[Pair], alpha: float) -> Vectors:
        examples = examples_of(self.run, pairs, [*self.manifest.relations.values()])
        if self.manifest.format == 1:  # it spelt its features out, and knew of no negation
            features = line_keys(self.lines("features.txt"))
            negative = np.ones(len(self.manifest.labels), bool)
        else:
            features, negative = self.array("features.npy"), self.array("negative.npy")
        classifiers = Classifiers(
            self._logistic("extractor", len(features)),
            self._logistic("embeddings", examples.evidence.features.shape[1]),
        )
        model = MixedClassifier(features, negative, classifiers, alpha)
        return mix(*model.probabilities(examples, np.arange(len(pairs))), alpha)

    def _logistic(self, name: str, features: int) -> Logistic:
        path, weights = self.path / f"{name}.npy", self.array(f"{name}.npy")
        shape = features + 1, len(self.manifest.labels)
        if weights.dtype != np.float32 or weights.shape != shape:
            raise storage.damaged(path, "it does not match the extractor's lists")
        return Logistic(weights)
