"""A file of pairs as examples to learn from: for each relation, vectors, pairs and labels."""

import zlib
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from joiner.base.arrays import Counts, Mask, Vectors
from joiner.base.errors import JoinerError, UsageError
from joiner.base.files import line_error, shown
from joiner.base.words import parts_of
from joiner.formats.tables.pairs import PairRow, read_pairs
from joiner.formats.vectors.export import ENTITY_PREFIX
from joiner.jointspace.estimator import MIN_PAIRS
from joiner.relations.jointspace.features import pairs_among
from joiner.relations.jointspace.negatives import (
    Origin,
    misplaced,
    neighbours_partners,
    sample_negatives,
)
from joiner.relations.jointspace.vectors import TermVectors, with_terms
from joiner.store.graph import are_linked
from joiner.store.run import Run
from joiner.text.name_index import named_entities, variants_of


class SeenPairs:
    """A term stands for every entity that it is the id, a name or an anchored word of."""

    def __init__(self, run: Run) -> None:
        self._graph, self._tokeniser = run.graph, run.tokeniser
        self._by_id = {key: entity for entity, key in enumerate(run.graph.entities)}
        self._by_word: defaultdict[str, set[int]] = defaultdict(set)
        for entity, names, _ in named_entities(run.graph):
            for words in map(run.tokeniser.tokenise, variants_of(names)):
                parts = [part for word in words for part in parts_of(word)]
                for word in {"_".join(words), run.tokeniser.spell(parts)} - {""}:
                    self._by_word[word].add(entity)
        for row, entity in zip(run.anchors.words, run.anchors.entities.tolist(), strict=True):
            self._by_word[run.tokeniser.fold(run.vocabulary.words[row])].add(entity)

    def among(self, firsts: Sequence[str], seconds: Sequence[str], pairs: Counts) -> Mask:
        """Say which pairs a training triple joins. `pairs` index `firsts` and `seconds`."""
        places, heads = self._entities(firsts)[pairs[:, 0]].nonzero()
        at, tails = self._entities(seconds)[pairs[places, 1]].nonzero()
        seen = np.zeros(len(pairs), bool)
        seen[places[at][are_linked(self._graph.train, heads[at], tails)]] = True
        return seen

    def _entities(self, terms: Sequence[str]) -> csr_array:
        """Return a row for each term, with a column for each entity."""
        ids = enumerate(term.removeprefix(ENTITY_PREFIX) for term in terms)
        cells = [(row, self._by_id[key]) for row, key in ids if key in self._by_id]
        for row, term in enumerate(terms):
            for word in {
                self._tokeniser.fold(term),
                self._tokeniser.word_for(term, lowercase=True),
            }:
                cells += [(row, entity) for entity in self._by_word.get(word, ())]
        rows, columns = np.array(cells, np.int64).reshape(-1, 2).T
        shape = len(terms), len(self._graph.entities)
        return csr_array((np.ones(len(cells), bool), (rows, columns)), shape)


UNNAMED = "related"  # the relation of a file that names none
# Negatives from outside the examples use this many of the commonest terms, whose vectors are good.
_COMMON_TERMS = 50_000
# An F1 needs this many unseen pairs of each label, or half of them. With fewer it is mostly luck.
MIN_UNSEEN = 30


@dataclass(frozen=True)
class Relation:
    first: TermVectors
    second: TermVectors
    first_rows: Counts  # of each first term, in `first`
    second_rows: Counts
    pairs: Counts  # rows of an index into `x` and one into `y`
    labels: NDArray[np.int8]  # 1 or 0
    scored: Mask  # the pairs that may be held out; the others are only fitted on
    origins: NDArray[np.int8]  # of each pair
    sampled: bool = False  # whether the negatives were drawn, and not given
    notes: tuple[str, ...] = ()

    @property
    def rows(self) -> Counts:
        """The pairs, as rows of `first` and `second`."""
        a, b = self.pairs.T
        return np.column_stack([self.first_rows[a], self.second_rows[b]])

    @property
    def first_terms(self) -> list[str]:
        return [self.first.keys[row] for row in self.first_rows]

    @property
    def second_terms(self) -> list[str]:
        return [self.second.keys[row] for row in self.second_rows]

    @property
    def x(self) -> Vectors:
        return self.first.vectors[self.first_rows]

    @property
    def y(self) -> Vectors:
        return self.second.vectors[self.second_rows]


@dataclass
class Pairs:
    tables: tuple[TermVectors, TermVectors]  # with a row for each term that was composed
    relations: dict[str, Relation] = field(default_factory=dict)
    missing: list[str] = field(default_factory=list)  # terms with no vector, in the file's order
    skipped: dict[str, str] = field(default_factory=dict)  # why a relation is not in `relations`
    rows: int = 0
    rows_left_out: int = 0  # for a missing term

    @property
    def composed(self) -> list[str]:
        """The terms whose vectors come from their text."""
        tables = dict.fromkeys(self.tables)
        return [key for table in tables if table.words for key in table.keys[table.words :]]


def load_relations(
    path: Path,
    first: TermVectors,
    second: TermVectors,
    *,
    negatives: int = 10,
    seed: int = 0,
    encoding: str = "utf-8",
) -> Pairs:
    """Read and look up pairs. A relation with no negatives gets `negatives` for each pair."""
    if negatives < 1 or seed < 0:
        raise UsageError("--negatives must be 1 or more, and --seed 0 or more.")
    listed = list(read_pairs(path, encoding))
    terms = (row.first for row in listed), (row.second for row in listed)
    loaded = Pairs(with_terms((first, second), *terms))
    first, second = loaded.tables
    runs = [SeenPairs(t.graph_run) for t in dict.fromkeys([first, second]) if t.graph_run]
    for name, rows in _look_up(path, listed, loaded).items():
        # Seeded by name, so that a relation does not depend on what else the file holds.
        random = np.random.default_rng([seed, zlib.crc32(name.casefold().encode())])
        try:
            relation = _given(np.array(rows, np.int64).reshape(-1, 3), first, second)
            relation = _without_seen(relation, runs)
            if relation.labels.all():
                relation = _with_negatives(relation, negatives, random)
            relation = _without_seen(_with_misplaced(relation, random), runs)
            loaded.relations[name] = _with_note_on_seen(relation)
        except JoinerError as error:
            loaded.skipped[name] = str(error)
    if loaded.rows == loaded.rows_left_out:
        sources = " and ".join(dict.fromkeys([first.source, second.source]))
        examples = ", ".join(repr(term[:40]) for term in loaded.missing[:5])
        raise JoinerError(
            f"No pair of {shown(path)} has both its terms in {sources}.\n"
            f"Not found: {len(loaded.missing):,}, such as {examples}. Check the columns' order."
        )
    return loaded


def _look_up(path: Path, listed: Sequence[PairRow], tally: Pairs) -> dict[str, list[int]]:
    """Return each relation's first row, second row and label, end to end."""
    first_row, second_row = (table.lookup for table in tally.tables)
    found: dict[str, list[int]] = {}
    spellings: dict[str, str] = {}
    missing: dict[str, None] = {}
    for row in listed:
        if row.label is None:
            raise line_error(path, row.line, "the label is empty", "Fill it in, or delete the row")
        name = row.relation or UNNAMED
        rows = found.setdefault(spellings.setdefault(name.casefold(), name), [])
        a, b = first_row(row.first), second_row(row.second)
        tally.rows += 1
        if a is not None and b is not None:
            rows += a, b, row.label
            continue
        tally.rows_left_out += 1
        missing |= {term: None for term, at in ((row.first, a), (row.second, b)) if at is None}
    tally.missing = list(missing)
    return found


def _given(rows: Counts, first: TermVectors, second: TermVectors) -> Relation:
    """Keep each pair once, in an order that does not depend on the file's."""
    if not len(rows):
        raise JoinerError("None of its pairs has vectors for both terms.")
    cells = rows[:, 0] * len(second.keys) + rows[:, 1]
    yes, no = np.unique(cells[rows[:, 2] == 1]), np.unique(cells[rows[:, 2] == 0])
    both = np.intersect1d(yes, no, assume_unique=True)
    yes, no = (np.setdiff1d(part, both, assume_unique=True) for part in (yes, no))
    if not len(yes):
        raise JoinerError("It has no positive pair with vectors for both terms.")
    notes = []
    if len(both):
        a, b = divmod(both[0], len(second.keys))
        notes.append(
            f"Pairs labelled both ways were left out: {len(both):,}, "
            f"such as {first.keys[a]!r} and {second.keys[b]!r}."
        )
    pairs = np.column_stack(np.divmod(np.append(yes, no), len(second.keys)))
    return replace(_numbered(first, second, pairs, len(yes)), notes=tuple(notes))


def _without_seen(relation: Relation, runs: Sequence[SeenPairs]) -> Relation:
    """Score no pair that a run trained on, whatever its label, and none if too few are left."""
    scored = relation.scored.copy()
    for run in runs:
        scored &= ~run.among(relation.first_terms, relation.second_terms, relation.pairs)
    for label in (0, 1):
        own = scored[relation.labels == label]
        if not own.all() and own.sum() < np.clip(len(own) / 2, MIN_PAIRS, MIN_UNSEEN):
            scored[:] = False
    return replace(relation, scored=scored)


def _with_note_on_seen(relation: Relation) -> Relation:
    positives = relation.scored[relation.labels == 1]
    if positives.all():
        return relation
    note = (
        f"The run was trained on {(~positives).sum():,} of its {len(positives):,} positives, "
        "so those are fitted on and not scored."
        if positives.any()
        else "No F1: the run was trained on triples that join its pairs, and too few others are "
        "left to score. Add pairs that the graph lacks, or use vectors from text alone."
    )
    return replace(relation, notes=(*relation.notes, note))


def _with_negatives(relation: Relation, per_pair: int, random: np.random.Generator) -> Relation:
    """Scored negatives use the scored positives' terms, or a term would give the label away."""
    positives, notes = relation.rows, relation.notes
    known, tables = positives, (relation.first.directions, relation.second.directions)
    if relation.first is relation.second:  # these may be true, and `misplaced` judges that
        known = np.concatenate([known, known[:, ::-1], known[:, [0, 0]]])
    for scored in (True, False):
        group = positives[relation.scored[: len(positives)] == scored]
        if not len(group):
            continue
        firsts, seconds = map(np.unique, (group if scored else positives).T)
        near = neighbours_partners(group, tables, per_pair, known, random)
        known, count = np.concatenate([known, near]), per_pair * len(group) - len(near)
        found = [sample_negatives(group, firsts, seconds, count, random, known)]
        if 2 * (len(near) + len(found[0])) < len(group):
            # Nearly every pair of these terms is positive, as when all share one object. So the
            # model can learn only what sets these terms apart from the rest of the vocabulary.
            each = (per_pair + 1) // 2 * len(group)
            for sides in (
                (_outsiders(relation.first, firsts), seconds),
                (firsts, _outsiders(relation.second, seconds)),
            ):
                found.append(sample_negatives(group, sides[0], sides[1], each, random, known))
            notes = (
                *relation.notes,
                "Its terms give too few pairs that are not positive, "
                "so negatives were drawn from the rest of the vocabulary.",
            )
        known = np.concatenate([known, *found])
        relation = _with_more(relation, near, Origin.NEIGHBOURS_PARTNER, scored)
        relation = _with_more(relation, np.concatenate(found), Origin.RANDOM, scored)
    if relation.labels.all():
        raise JoinerError("Every pair of known terms is positive, so there are no negatives.")
    return replace(relation, sampled=True, notes=notes)


def _with_misplaced(relation: Relation, random: np.random.Generator) -> Relation:
    positive, scored = relation.labels == 1, bool(relation.scored.any())
    chosen = relation.rows[positive & (relation.scored == scored)]
    tables = relation.first.directions, relation.second.directions
    for origin, pairs in misplaced(relation.rows[positive], chosen, tables, random):
        pairs = np.unique(pairs[~pairs_among(pairs, relation.rows)], axis=0)
        relation = _with_more(relation, pairs, origin, scored)
    return relation


def _with_more(relation: Relation, negatives: Counts, origin: Origin, scored: bool) -> Relation:
    pairs, count = np.concatenate([relation.rows, negatives]), len(negatives)
    return replace(
        _numbered(relation.first, relation.second, pairs, int(relation.labels.sum())),
        scored=np.append(relation.scored, np.full(count, scored)),
        origins=np.append(relation.origins, np.full(count, origin, np.int8)),
        sampled=relation.sampled,
        notes=relation.notes,
    )


def _outsiders(vectors: TermVectors, rows: Counts) -> Counts:
    return np.setdiff1d(np.arange(min(len(vectors.keys), _COMMON_TERMS + len(rows))), rows)


def _numbered(first: TermVectors, second: TermVectors, pairs: Counts, positives: int) -> Relation:
    """`pairs` holds rows of the vectors, with the positives first."""
    first_rows, a = np.unique(pairs[:, 0], return_inverse=True)
    second_rows, b = np.unique(pairs[:, 1], return_inverse=True)
    labels = (np.arange(len(pairs)) < positives).astype(np.int8)
    scored, origins = np.ones(len(pairs), bool), np.full(len(pairs), Origin.GIVEN, np.int8)
    pairs = np.column_stack([a, b])
    return Relation(first, second, first_rows, second_rows, pairs, labels, scored, origins)
