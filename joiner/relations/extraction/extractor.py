"""A fitted extractor on disk, and its answers. It holds a copy of its run, and so works alone."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from msgspec import Meta, Struct, field

from joiner.base.arrays import Ids, Mask, Numbers, Reals, Rows
from joiner.base.errors import JoinerError
from joiner.formats.tables.review import IDS, NAMES
from joiner.formats.tables.sentences import Mention, read_sentences
from joiner.learn.logistic import logistic
from joiner.predict.known import KnownFacts
from joiner.relations.extraction.answers import Extraction, Fact
from joiner.relations.extraction.embeddings import embed_pairs
from joiner.relations.extraction.entailment import MIN_CHECKED_PROBABILITY, Reader
from joiner.relations.extraction.expectations import other_answers, predicted
from joiner.relations.extraction.inventory import Inventory, InventoryLinker
from joiner.relations.extraction.labelled_sentences import MixedClassifier
from joiner.relations.extraction.pairs import Pair, PairSentences, number_entities, pairs_of
from joiner.relations.extraction.pooling import PooledFacts, entities_of, label_probabilities, pool
from joiner.relations.extraction.quotations import QUOTATION_FIELDS, SentenceLog, cells_of
from joiner.relations.extraction.sentence_model import SentenceModel
from joiner.store import storage
from joiner.store.dataset import ENTITIES, RELATIONS
from joiner.store.graph import FALSE, are_among
from joiner.store.nested import arrays_of, restored
from joiner.store.run import Run
from joiner.text.reading import Batch
from joiner_eval.relations import mix

KIND = "relation extractor"
MENTIONED = "mentioned.txt"


class LabelScores(Struct, frozen=True):
    pairs: int
    precision: float | None
    recall: float


class ExtractorManifest(storage.Manifest, kw_only=True):
    kind: str = KIND
    labels: list[str]  # NA first
    relations: dict[str, int]
    # The names of each label that were learnt from: the run's, and then those of --names.
    names: dict[str, list[str]] = field(default_factory=dict)
    alpha: Annotated[float, Meta(ge=0, le=1)] | None = None  # None without labelled sentences
    seed: int
    pairs: int
    scores: dict[str, LabelScores]  # on held-out pairs
    # The files of the model that labels marked pairs. Only an upgrade names any others.
    pair_model: Literal["model", "pair_model"] = "model"

    def name_of(self, label: str, run: Run) -> str:
        """Return the name of a label's relation. A label that the graph lacks is its own name."""
        return run.name(RELATIONS, self.relations[label]) if label in self.relations else label


def save(draft: Path, manifest: ExtractorManifest, inventory: Inventory, **parts: Any) -> None:
    """Each of `parts` is an array, or a named tuple of arrays."""
    inventory.run.copy_without_text(draft / "run")
    cells = (" ".join(cell.split()) for mention in inventory.mentioned for cell in mention)
    storage.write_list(draft / MENTIONED, cells)
    for part, nested in parts.items():
        for name, array in arrays_of(nested, f"{part}.").items():
            storage.write_array(draft / f"{name}.npy", array)
    storage.seal(draft, manifest)


def _likeliest(log_odds: Reals, least: float) -> Rows:
    """Return the rows with a probability of `least` or more, the likeliest first."""
    probabilities = logistic(log_odds)
    order = np.argsort(-probabilities, kind="stable")
    return order[probabilities[order] >= least]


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
    def model(self) -> SentenceModel:
        """The sentence model, for raw text, where "any relation" is no label to list."""
        return self._load_model("model").first_labels(len(self.manifest.labels) - 1)

    @cached_property
    def linker(self) -> InventoryLinker:
        ordinary, cells = self.array("ordinary.npy"), self.lines(MENTIONED)
        return InventoryLinker(
            Inventory(self.run, [*map(Mention, cells[::2], cells[1::2])]), ordinary
        )

    def find_facts(
        self,
        batches: Iterable[Batch],
        least: float,
        only_new: bool,
        log: SentenceLog | None = None,
        reader: Reader | None = None,
    ) -> list[Fact]:
        """Return the facts with a probability of `least` or more, the likeliest first.

        False facts are left out, and so are those that a curator has confirmed. `log` writes all
        the sentences of the facts that are returned.
        """
        sizes: list[int] = []

        def measured(batch: Batch) -> Batch:
            sizes.append(sum(map(len, batch.texts())))
            return batch

        found = pool(self.model, self.linker, map(measured, batches), log)
        # A reader may raise a fact above `least`, so it is also shown less likely ones.
        floor = min(least, MIN_CHECKED_PROBABILITY) if reader else least
        found = found.where(_likeliest(found.log_odds(self.model), floor))
        rows, new = self._to_list(found, only_new)
        log_odds, verdicts = found.log_odds(self.model), np.full(len(new), np.nan)
        if reader:
            facts = (self._cells(found, row) for row in rows.tolist())
            log_odds[rows], verdicts[rows] = reader.check(facts, log_odds[rows])
            rows = rows[_likeliest(log_odds[rows], least)]
        if log:
            log.write({tuple(fact): self._spelt(*fact) for fact in found.facts[rows].tolist()})
        scores = logistic(log_odds[rows]), verdicts[rows]
        return self._described(found.where(rows), new[rows], *scores, sum(sizes))

    def _to_list(self, found: PooledFacts, only_new: bool) -> tuple[Rows, Mask]:
        """Return the rows of the facts to list, and say which of all the facts are new."""
        triples, known = self.triples(found), KnownFacts.of(self.run)
        # A relation that holds both ways is one fact.
        mirrored = [r for r in self.manifest.relations.values() if known.is_symmetric(r)]
        both_ways = np.isin(triples[:, 1], mirrored)
        new = ~(known.hold(triples) | (both_ways & known.hold(triples[:, ::-1])))
        false = self.run.triples(FALSE)
        false = np.concatenate([false, false[np.isin(false[:, 1], mirrored), ::-1]])
        is_wanted, in_graph = new | (not only_new), (triples >= 0).all(axis=1)
        is_wanted[in_graph] &= ~are_among(triples[in_graph], false)
        listed: dict[tuple[str, ...], int] = {}
        for row in np.flatnonzero(is_wanted).tolist():
            ids, decided = self._spelt(*found.facts[row].tolist())[:3], self.run.decisions
            ways = (ids, ids[::-1]) if both_ways[row] else (ids,)
            if not any(way in listed or way in decided for way in ways):
                listed[ids] = row
        return np.array([*listed.values()], np.int64), new

    def _spelt(self, first: int, label: int, second: int) -> tuple[str, ...]:
        """Return the ids of a fact's head, relation and tail, and then their names."""
        head, tail = map(self.linker.inventory.entity, (first, second))
        relation = self.manifest.labels[label + 1]
        name = self.manifest.name_of(relation, self.run)
        if relation in self.manifest.relations:
            relation = self.run.keys(RELATIONS)[self.manifest.relations[relation]]
        return head.id, relation, tail.id, head.name, name, tail.name

    def _cells(self, found: PooledFacts, row: int) -> dict[str, Any]:
        """Return the fields of a `Fact` that name it and quote its best sentence."""
        cells = [*self._spelt(*found.facts[row].tolist()), *cells_of(found.quotes[row].item())]
        return dict(zip((*IDS, *NAMES, *QUOTATION_FIELDS), cells, strict=True))

    def _described(
        self, found: PooledFacts, new: Mask, probabilities: Reals, verdicts: Reals, characters: int
    ) -> list[Fact]:
        run, triples = self.run, self.triples(found)
        expected, others = np.ones(len(triples)), np.full(len(triples), -1)
        expected[new] = predicted(run, triples[new], characters)
        others[new] = other_answers(KnownFacts.of(run), triples[new])
        is_checked, entailments = (~np.isnan(verdicts)).tolist(), logistic(np.nan_to_num(verdicts))
        facts = []
        for row, other in enumerate(others.tolist()):
            fact = Fact(
                **self._cells(found, row),
                probability=float(probabilities[row]),
                new=bool(new[row]),
                sentences=int(found.counts[row]),
                expected=None if np.isnan(expected[row]) else float(expected[row]),
                changed=other >= 0,
                other_answer=run.keys(ENTITIES)[other] if other >= 0 else None,
                other_answer_name=run.name(ENTITIES, other) if other >= 0 else None,
                new_head=bool(triples[row, 0] < 0),
                new_tail=bool(triples[row, 2] < 0),
                entailment=float(entailments[row]) if is_checked[row] else None,
            )
            facts.append(fact)
        return facts

    def triples(self, found: PooledFacts) -> Ids:
        """Return the facts in the graph's numbers, with -1 for what it lacks."""
        relations = [self.manifest.relations.get(label, -1) for label in self.manifest.labels[1:]]
        triples = np.where(found.facts < self.run.sizes.entities, found.facts, -1)
        triples[:, 1] = np.array(relations)[found.facts[:, 1]]
        return triples

    def label_pairs(self, paths: Iterable[Path], encoding: str = "utf-8") -> list[Extraction]:
        """Give each pair of entities its likeliest label, in the order of the sentences."""
        pairs = pairs_of(read_sentences(paths, encoding, labelled=False))
        alpha = self.manifest.alpha
        probabilities = (
            self._as_facts(pairs) if alpha is None else self._mixed_by_alpha(pairs, alpha)
        )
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
            for pair, row in zip(pairs, probabilities, strict=True)
        ]

    def _as_facts(self, pairs: list[Pair]) -> Reals:
        """An extractor that had no labelled sentences scores a pair as it does one in raw text."""
        mentioned = [entity for pair in pairs for entity in (pair.head, pair.tail)]
        inventory = Inventory(self.run, mentioned)
        ends = np.array([inventory.numbers[entity] for entity in mentioned], np.int32)
        entities = entities_of(self.model, inventory)
        text = PairSentences.of(pairs, ends.reshape(-1, 2), entities, with_plans=True)
        return label_probabilities(self.model, text)

    def _mixed_by_alpha(self, pairs: list[Pair], alpha: float) -> Numbers:
        model, weights = self._load_model(self.manifest.pair_model), self.array("embeddings.npy")
        embeddings = embed_pairs(self.run, pairs, [*self.manifest.relations.values()])
        shape = embeddings.features.shape[1] + 1, len(self.manifest.labels)
        if weights.dtype != np.float32 or weights.shape != shape or model.ends.shape[-1] != 1:
            raise storage.damaged(self.path / "embeddings.npy", "it does not match the manifest")
        text = PairSentences.of(pairs, *number_entities(pairs))
        return mix(*MixedClassifier(model, weights, alpha).probabilities(text, embeddings), alpha)

    def _load_model(self, prefix: str) -> SentenceModel:
        model = restored(SentenceModel, lambda name: self.array(f"{prefix}.{name}.npy"))
        if not model.is_sound(len(self.manifest.labels) - 1, self.run.manifest.settings.dim):
            path = self.path / f"{prefix}.features.npy"
            raise storage.damaged(path, "it does not match the manifest")
        return model
