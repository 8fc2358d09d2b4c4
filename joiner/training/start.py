"""What training starts from: an earlier run or a file of word vectors, matched by key."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np
import xxhash

from joiner.base import progress
from joiner.base.arrays import Ids, Mask, Vectors
from joiner.base.errors import JoinerError, UsageError
from joiner.base.words import unhyphenated
from joiner.config.configure import InitSettings
from joiner.config.settings import MOST_DIMENSIONS, Settings
from joiner.formats.vectors.word2vec import read_word2vec
from joiner.store.dataset import ENTITIES, KINDS, RELATIONS, WORDS, Dataset, Table
from joiner.store.graph import are_among, no_triples
from joiner.store.run import ARRAYS, TRAINING, VECTORS, ArrayName, Origin, Run
from joiner.store.storage import Checksum
from joiner.training.coupling import word_scale
from joiner.training.plan import unsettle

# Vectors from a file are scaled to this root mean square distance from their mean, which is what
# training gives.
SPREAD = 2.5


class WordFile(NamedTuple):
    path: Path
    keys: list[str]
    vectors: Vectors


def open_source(path: Path) -> Run | WordFile:
    if not path.exists():
        raise JoinerError(f"There is no run or file of vectors at {path}. Check --init.")
    return Run.open(path) if path.is_dir() else WordFile(path, *read_word2vec(path))


def settings_of(source: Run | WordFile) -> InitSettings:
    """Return the settings that a new run inherits from its `--init`."""
    if isinstance(source, WordFile):
        if (dim := source.vectors.shape[1]) > MOST_DIMENSIONS:
            raise JoinerError(
                f"{source.path} has {dim:,} dimensions, and a run has {MOST_DIMENSIONS:,} at most."
            )
        return InitSettings(source.path, None, {"dim": dim})
    settings = unsettle(source.manifest.settings, source.sizes)
    # An objective that the earlier run lacked is left out, so that the preset supplies it.
    layer = {
        key: value for key, value in msgspec.to_builtins(settings).items() if value is not None
    }
    if model := source.manifest.pretrained:  # Its folder may have been named from another place.
        layer["encoder"] = model.name
    if not settings.graph:
        del layer["rerank"], layer["rerank_text"]
    return InitSettings(source.path, source.manifest.model, layer)


@dataclass(frozen=True)
class Start:
    """The earlier vectors, matched to the keys of the dataset that is about to be trained on."""

    origin: Origin
    rows: Mapping[Table, Ids]  # for each of the dataset's keys: its earlier row, or -1
    arrays: Mapping[ArrayName, Vectors]  # by earlier row
    scale: float  # multiplies the earlier word vectors, to give them the scale of training
    run: Run | None = None
    learnt: Ids = field(default_factory=no_triples)  # the triples that the earlier runs trained on

    def has(self, table: Table) -> Mask:
        return self.rows[table] >= 0

    def vectors(self, name: ArrayName) -> Vectors:
        """Return the earlier vectors of the matched keys, in the dataset's order."""
        rows = self.rows[ARRAYS[name][0]]
        return self.arrays[name][rows[rows >= 0]]

    def contexts(self) -> Vectors | None:
        """Return the context vectors of the matched words, if the source stored any."""
        name = f"{TRAINING}/contexts.npy"
        if not (self.run and self.run.holds(name)):
            return None
        return self.run.array(name)[self.rows[WORDS][self.has(WORDS)]].astype(np.float32)

    def announce(self) -> None:
        origin = self.origin
        found = (
            f"{count:,} of {len(self.rows[table]):,} {table}"
            for table, count in origin.matched.items()
        )
        progress.note(f"Starting from {origin.path}, which has {', '.join(found)}")
        for table, count in origin.matched.items():
            offered = self.run and (table == WORDS or self.run.has(RELATIONS))
            if self.run and offered and self.run.count(table) - count > count:
                progress.note(
                    f"The dataset lacks {self.run.count(table) - count:,} of its {table}, which "
                    "are left out. To keep them, preprocess the old files with the new."
                )
        for split, count in origin.leaked.items():
            if count:
                progress.note(
                    f"It was trained on {count:,} of this dataset's {split} triples, "
                    "so scores on that split will be too high."
                )


def match(source: Run | WordFile, settings: Settings, dataset: Dataset, freeze: bool) -> Start:
    """Match the source's keys to the dataset's. `settings` must have been through `settle`."""
    if isinstance(source, Run):
        start = _match_run(source, settings, dataset, freeze)
    else:
        start = _match_file(source, settings, dataset, freeze)
    if not any(start.origin.matched.values()):
        kinds = " or ".join(KINDS[table] for table in start.origin.matched) or "vector"
        raise JoinerError(
            f"{source.path} has no {kinds} of {dataset.path}. Check --init, or leave it out."
        )
    return start


def _match_run(run: Run, settings: Settings, dataset: Dataset, freeze: bool) -> Start:
    sides = {WORDS: settings.text, ENTITIES: settings.graph, RELATIONS: settings.graph}
    # Entities that were placed by their text alone are no start for a graph model.
    usable = {WORDS: run.has(WORDS), ENTITIES: run.has(RELATIONS), RELATIONS: run.has(RELATIONS)}
    rows = {
        table: _rows_of(dataset.keys(table), run.keys(table) if side and usable[table] else [])
        for table, side in sides.items()
    }
    if settings.text and run.has(WORDS):
        _match_split_words(run, dataset.keys(WORDS), rows[WORDS])
    names = [name for name in run.manifest.vectors if (rows[ARRAYS[name][0]] >= 0).any()]
    scale = word_scale(run.manifest.settings)
    if freeze and WORDS in names and scale != word_scale(settings):
        raise UsageError(
            f"--freeze cannot keep the words of {run.path}, since the coupling would rescale them."
            "\nLeave it out, or keep that run's --beta and coupling.scale."
        )
    if lost := len(run.decisions.keys() - dataset.decisions.keys()):
        progress.note(
            f"{dataset.path} lacks {lost:,} of the decisions of {run.path}, whose rows may be "
            "listed again. To keep them, add the reviewed tables to --triples of preprocess."
        )
    learnt, graph = _learnt(run, rows), dataset.graph
    checksums = [Checksum.of(run.path / VECTORS / f"{name}.npy").xxh3 for name in names]
    origin = Origin(
        kind="run",
        path=str(run.path.resolve()),
        fingerprint=xxhash.xxh3_64_hexdigest("".join(checksums).encode()),
        frozen=freeze,
        matched={table: int((rows[table] >= 0).sum()) for table in rows if sides[table]},
        leaked={
            "valid": int(are_among(graph.valid, learnt).sum()),
            "test": int(are_among(graph.test, learnt).sum()),
        },
    )
    return Start(origin, rows, {name: run.vectors(name) for name in names}, scale, run, learnt)


def _match_split_words(run: Run, words: list[str], rows: Ids) -> None:
    """Give a new word `covid-19` the row of `covid_19`, unless that is a word of its own."""
    places = [place for place in np.flatnonzero(rows < 0).tolist() if "-" in words[place][1:-1]]
    taken = set(rows.tolist()) if places else set()
    for place in places:
        if (row := run.vocabulary.index.get(unhyphenated(words[place]), -1)) not in taken:
            rows[place] = row


def _learnt(run: Run, rows: Mapping[Table, Ids]) -> Ids:
    """Return, in the dataset's ids, the triples that the run's vectors have been trained on."""
    triples, earlier = run.triples("train"), f"{TRAINING}/earlier"
    if run.holds(f"{earlier}.npy"):
        triples = np.concatenate([triples, run.triples(earlier)])
    columns = []
    for column, table in zip(triples.T, (ENTITIES, RELATIONS, ENTITIES), strict=True):
        # Unmatched keys (-1) write to the last place.
        ids = np.full(run.count(table) + 1, -1, np.int32)
        ids[rows[table]] = np.arange(len(rows[table]))
        columns.append(ids[column])
    renumbered: Ids = np.column_stack(columns)
    return renumbered[(renumbered >= 0).all(axis=1)]


def _match_file(file: WordFile, settings: Settings, dataset: Dataset, freeze: bool) -> Start:
    if not settings.text:
        raise UsageError(
            f"{file.path} holds word vectors, and this training has no text. Give --init a run."
        )
    words, lowercase = dataset.vocabulary.words, dataset.manifest.settings.lowercase
    exact = _rows_of(words, file.keys)
    keys = [unhyphenated(dataset.tokeniser.word_for(key, lowercase)) for key in file.keys]
    found = np.where(exact >= 0, exact, _rows_of([*map(unhyphenated, words)], keys))
    vectors = file.vectors[found[found >= 0]].astype(np.float64)
    if len(vectors):
        spread = np.sqrt(vectors.var(axis=0).sum()) or np.linalg.norm(vectors[0]) or 1
        if settings.text.model == "euclidean" and len(vectors) > 1:
            vectors -= vectors.mean(axis=0)  # this model centres words on the origin
        vectors *= SPREAD / spread / word_scale(settings)
    rows = {table: np.full(dataset.count(table), -1, np.int32) for table in KINDS}
    rows[WORDS][found >= 0] = np.arange(len(vectors))
    origin = Origin(
        kind="vectors",
        path=str(file.path.resolve()),
        fingerprint=xxhash.xxh3_64_hexdigest(found.tobytes() + vectors.tobytes()),
        frozen=freeze,
        matched={WORDS: len(vectors)},
    )
    return Start(origin, rows, {WORDS: vectors.astype(np.float32)}, word_scale(settings))


def _rows_of(wanted: Sequence[str], keys: Sequence[str]) -> Ids:
    """Return each wanted key's row, or -1. Of equal keys the first, most frequent, one is taken."""
    index = dict(zip(reversed(keys), range(len(keys) - 1, -1, -1), strict=True))
    return np.array([index.get(key, -1) for key in wanted], np.int32)
