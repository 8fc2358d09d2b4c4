"""Build a dataset from a corpus, a graph, or both."""

import dataclasses
import errno
import hashlib
import os
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import chain
from pathlib import Path

from msgspec.structs import replace

from joiner.base import in_memory
from joiner.base.cluster import connect
from joiner.base.errors import JoinerError, UsageError
from joiner.base.files import STDIN, Encodings, expand, shown
from joiner.base.machine import usable_cpus
from joiner.base.progress import advance, metering, note
from joiner.base.workers import Workers
from joiner.config.dataset_settings import DatasetSettings, TableOptions, settings_of
from joiner.config.options import DatasetOptions
from joiner.config.sources import FILE_KEYS
from joiner.formats.text.documents import ForWorker, TextReader
from joiner.formats.text.leads import Leads
from joiner.formats.text.openings import opening, to_bytes
from joiner.formats.text.titles import Redirects
from joiner.preprocess.anchors.hand_made import DORMANT, HandMade
from joiner.preprocess.corpus.batches import BATCH_SIZE, gather, keep_sentences, tokenise_batch
from joiner.preprocess.corpus.build import RARE, build_text
from joiner.preprocess.corpus.words import read_corpus
from joiner.preprocess.graph.build import GraphInput, read_graph
from joiner.preprocess.graph.decisions import remembered
from joiner.preprocess.graph.descriptions import lead_pages
from joiner.preprocess.graph.names import titles_by_entity
from joiner.store import replacing, storage
from joiner.store.anchors import FILE as ANCHORS
from joiner.store.dataset import (
    DECISIONS,
    DESCRIPTIONS,
    PAGES,
    RELATION_DESCRIPTIONS,
    RELATION_NAMES,
    SENTENCES,
    Dataset,
    DatasetManifest,
    Input,
    Sizes,
)
from joiner.store.graph import SPLITS
from joiner.store.mentions import FILE as MENTIONS

Files = Mapping[str, Sequence[Path]]  # by role

ROLES = ("text", "triples", "valid", "test", "names", "titles", "descriptions", "false")
# A few stray comments are too little text to learn words from, and should not make a run a joint
# one. This many descriptions make a corpus, however many other entities the graph has.
ENOUGH_DESCRIPTIONS = 100
MOST_JOBS = 32  # out on a cluster at a time; each is held in memory here until it is done


def preprocess(given: DatasetOptions) -> Dataset:
    """Write the dataset whole, or not at all."""
    given, held = _with_data_named(given)
    data, settings = Path(given.data), settings_of(given)
    sources = {role: in_memory.inputs(getattr(given, role), role) for role in ROLES}
    for source in settings.sources:
        path = held.get(source.path, Path(source.path))
        sources[source.option] = [*dict.fromkeys([*sources[source.option], path])]
    _check_call(sources, settings, given.threads)
    files = _find_files(sources)
    encodings = Encodings(settings.encoding, settings.file_encodings)
    encodings.check(path for paths in files.values() for path in paths)
    inputs = _describe(files, data)

    with _writing(data), replacing.replacing_folder(data, "dataset", given.overwrite) as draft:
        hand_made, decided = HandMade.of(data), remembered(data)
        with (
            replacing.scratch_in(draft) as scratch,
            _workers(given.threads, given.scheduler, draft) as workers,
            metering(path for paths in files.values() for path in paths),
        ):
            text_bytes = sum(each.bytes or 0 for each in inputs if each.role == "text")
            workers.expect(tokenise_batch, text_bytes // BATCH_SIZE)
            read = read_graph(
                sources["triples"],
                {role: sources[role] for role in ROLES[2:-2]},
                settings=settings.graph,
                encodings=encodings,
                tables=settings.tables,
                described=settings.sources,
                workers=workers,
                scratch=scratch,
                descriptions=sources["descriptions"],
                false=sources["false"],
                remembered=decided,
                corpus={path.resolve() for path in files["text"]},
            )
            graph, dropped = read.graph, Counter(read.dropped)
            graph.save(draft)

            redirects = Redirects(read.pages)
            text = _text(files, set(sources["text"]), read, redirects, settings, dropped)
            batches = gather(chain(text, _descriptions(files, read, draft)), BATCH_SIZE)
            corpus = read_corpus(batches, scratch, settings, workers, dropped)
            advance("Building the vocabulary" if corpus.batches else "Writing")
            pages = None if read.pages is None else redirects.resolved()
            titles = titles_by_entity(read.pages, len(graph.entities)) if read.pages else []
            vocabulary, links, rest = build_text(
                corpus, graph, pages, titles, draft, settings, workers, link=bool(files["text"])
            )
            dropped.update(rest)
            keep_sentences(corpus.batches, draft / SENTENCES)
        if files["text"] and not vocabulary:
            raise JoinerError(
                f"No word of the text occurs {settings.min_count} times. "
                "Lower --min-count, or add text."
                if dropped[RARE]
                else f"There are no words in {', '.join(map(shown, sources['text']))}."
            )
        sizes = Sizes(
            tokens=int(vocabulary.counts.sum()),
            words=len(vocabulary),
            entities=len(graph.entities),
            relations=len(graph.relations),
            triples={split: len(getattr(graph, split)) for split in SPLITS},
            links=links,
            descriptions=len(read.descriptions),
            false=len(graph.false),
            confirmed=len(graph.confirmed),
        )
        manifest = DatasetManifest(
            fingerprint=_fingerprint(draft),
            settings=replace(settings, tokeniser=corpus.tokeniser),
            inputs=inputs,
            sizes=sizes,
            dropped=dict(+dropped),
            tables=read.tables,
            case_variants=read.case_variants,
            possible_duplicates=read.possible_duplicates,
            contradictions=read.contradictions,
            obsolete_in_use=read.obsolete_in_use,
        )
        if read.pages:  # only look-ups read them, so they are no part of the fingerprint
            storage.write_list(draft / PAGES, titles)
        for name, lines in read.lookup_lists.items():
            storage.write_list(draft / name, lines)
        if read.decisions:
            storage.write_list(draft / DECISIONS, read.decisions)
        if any(lines := ["\t".join(names) for names, _ in read.relation_texts]):
            storage.write_list(draft / RELATION_NAMES, lines)
        if any(lines := [description for _, description in read.relation_texts]):
            storage.write_list(draft / RELATION_DESCRIPTIONS, lines)
        storage.seal(draft, manifest, ANCHORS, DORMANT)
        if hand_made.pairs:
            hand_made.carry_into(Dataset(draft, manifest))
    if dropped[RARE] and not vocabulary:
        note(
            f"No word of the descriptions occurs {settings.min_count} times, so the dataset has "
            "no words. Lower --min-count to keep some."
        )
    if given.keep_named:
        note(f"{(graph.degrees == 0).sum():,} of the entities are in no training triple.")
    return Dataset(data, manifest)


def _with_data_named(given: DatasetOptions) -> tuple[DatasetOptions, dict[str, Path]]:
    """Settings are stored, so a source's data in memory is replaced by a name that leads to it."""
    held: dict[str, Path] = {}

    def named(key: str, value: object, number: int) -> object:
        marks_rows = key == "false" and isinstance(value, Mapping)
        if key not in FILE_KEYS or marks_rows or isinstance(value, str | os.PathLike | None):
            return value
        path = in_memory.one_input(value, key, f"source {number}")
        return held.setdefault(str(path), path)

    sources = [
        {key: named(key, value, number) for key, value in source.items()}
        if isinstance(source, Mapping)
        else source
        for number, source in enumerate(given.sources, 1)
    ]
    return dataclasses.replace(given, sources=sources), held


def _text(
    files: Files,
    named: set[Path],
    read: GraphInput,
    redirects: Redirects,
    settings: DatasetSettings,
    dropped: Counter[str],
) -> Iterator[ForWorker]:
    """Yield the text, whose wiki pages give their leads as descriptions."""
    names, described = read.graph.names, read.descriptions
    if files["text"]:
        wanted = lead_pages(names, read.pages or {}, described, by_name=not files["titles"])
        leads = Leads(wanted, described.add_lead)
        reader = TextReader(
            BATCH_SIZE, settings.encoding, settings.text_fields, redirects, dropped, leads
        )
        encodings = Encodings(settings.encoding, settings.file_encodings)
        yield from reader.read_all(files["text"], named, encodings)


def _descriptions(files: Files, read: GraphInput, draft: Path) -> Iterator[bytes]:
    """Store the descriptions, and yield those that join the corpus."""
    names, described = read.graph.names, read.descriptions
    enough = min(ENOUGH_DESCRIPTIONS, len(names) / 2)  # a small graph may not have so many entities
    join = files["text"] or files["descriptions"] or len(described) >= enough
    if described:
        if join:
            yield to_bytes(opening("descriptions", ""))
        yield from (line.encode() for line in described.store(draft / DESCRIPTIONS, names) if join)


@contextmanager
def _workers(threads: int | None, scheduler: str | None, draft: Path) -> Iterator[Workers]:
    with connect(scheduler) as cluster:
        if cluster:
            cluster.check_shared(draft)
        count = threads or (min(cluster.threads.total(), MOST_JOBS) if cluster else usable_cpus())
        with Workers(count, cluster) as workers:
            yield workers


def _check_call(sources: Files, settings: DatasetSettings, threads: int | None) -> None:
    has_entities = sources["triples"] or sources["names"] or sources["descriptions"]
    if not (sources["text"] or has_entities):
        raise UsageError(
            "There is nothing to read. Pass --text, --triples, --names or --descriptions."
        )
    if not sources["triples"]:
        roles = ["valid", "test", "false", *["titles"] * (not has_entities)]
        needless = [role for role in roles if sources[role]]
        graph_options = ["max_entities", "valid_share", "test_share"]
        graph_options += ["keep_named"] * (not has_entities)
        needless += [name for name in graph_options if getattr(settings.graph, name)]
        if settings.tables != TableOptions():
            needless.append(
                "wide"
                if settings.tables.wide
                else "columns"
                if settings.tables.columns
                else "header"
            )
        if needless:
            option = needless[0].replace("_", "-")
            raise UsageError(f"--{option} needs a graph. Pass --triples too.")
    if settings.text_fields and not sources["text"]:
        raise UsageError("--text-field needs text. Pass --text too.")
    if sum(STDIN in paths for paths in sources.values()) > 1:
        raise UsageError("Only one option can read standard input. Give the others files.")
    if settings.min_count < 1 or (threads is not None and threads < 1):
        raise UsageError("--min-count and --threads must be at least 1.")


def _find_files(sources: Files) -> Files:
    """A folder of text may hold the graph's files too, which are then not read as text."""
    files = {role: expand(paths) for role, paths in sources.items()}
    named = {path.resolve() for role, paths in sources.items() if role != "text" for path in paths}
    files["text"] = [p for p in files["text"] if p in sources["text"] or p.resolve() not in named]
    return files


def _describe(files: Files, data: Path) -> list[Input]:
    inputs, target = [], data.resolve()
    own = {target / name for name in storage.own_files(target)}
    for role, paths in files.items():
        for path in paths:
            if path.resolve() in own:
                raise JoinerError(
                    f"{path} is a file of the dataset {data}, which would be replaced.\n"
                    "Choose a folder for it with --data, apart from the inputs."
                )
            # A file's name need not be valid Unicode, but JSON must be.
            typed, place = (
                os.fsencode(name).decode(errors="replace")
                for name in (path, os.path.relpath(path.resolve(), target))
            )
            inputs.append(
                Input(role, typed, path.stat().st_size if path.is_file() else None, place)
            )
    return inputs


@contextmanager
def _writing(data: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        raise JoinerError(
            f"Cannot write {data}: {error.strerror}.\n"
            "Free some disk space, or choose another disk with --data. Nothing was replaced."
        ) from error


def _fingerprint(folder: Path) -> str:
    digest = hashlib.sha256()
    for name in storage.files_in(folder):
        # No run depends on how the text was spaced, and the mentions follow from the other files.
        if name.startswith(f"{SENTENCES}/") or name == MENTIONS:
            continue
        with (folder / name).open("rb") as file:
            digest.update(name.encode() + hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()
