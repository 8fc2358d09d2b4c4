"""Read triples, splits, names, titles and descriptions into a numbered graph."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial
from itertools import chain, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import unquote

import numpy as np

from joiner.base.arrays import Ids
from joiner.base.errors import JoinerError, UsageError
from joiner.base.files import Encodings, shown
from joiner.base.progress import note
from joiner.base.workers import Workers
from joiner.config.dataset_settings import GraphSelection, TableOptions
from joiner.config.options import MOST_REPORTED
from joiner.config.sources import Source
from joiner.formats import arrow
from joiner.formats.graphs.descriptions import read_descriptions
from joiner.formats.graphs.ids import dbpedia_titles, tidy_ids
from joiner.formats.graphs.languages import wiki_of
from joiner.formats.graphs.ontologies import Tidy
from joiner.formats.graphs.reader import Sources, is_table, title_table
from joiner.formats.graphs.statements import Decision, Statements, record_batch
from joiner.formats.tables.triples import FALSE_ROWS
from joiner.preprocess.graph.decisions import Decisions, overrule, stored_line
from joiner.preprocess.graph.descriptions import Descriptions
from joiner.preprocess.graph.duplicates import possible_duplicates
from joiner.preprocess.graph.false_facts import number_false, without_false
from joiner.preprocess.graph.file_roles import assign_roles
from joiner.preprocess.graph.names import (
    EntityTexts,
    add_titles,
    collapse,
    lookup_lists,
    merge_pages,
    only_named,
    with_node_texts,
)
from joiner.preprocess.graph.numbering import between, number_triples
from joiner.preprocess.graph.selection import Spill, choose_entities
from joiner.preprocess.graph.splits import hold_out, separate
from joiner.preprocess.graph.vocabulary import entities_of_texts, unplaced_terms
from joiner.store.dataset import RelationText
from joiner.store.graph import FALSE, SPLITS, Graph
from joiner.store.ids import id_of_cell, tidy_id
from joiner.store.lookup import EntityIndex


@dataclass(frozen=True)
class GraphInput:
    descriptions: Descriptions
    graph: Graph = field(default_factory=Graph)
    pages: dict[str, int] | None = None  # the entity of each canonical title
    dropped: dict[str, int] = field(default_factory=dict)  # how much was left out, by reason
    tables: list[dict[str, Any]] = field(default_factory=list)  # how each was read
    case_variants: list[list[str]] = field(default_factory=list)
    relation_texts: list[RelationText] = field(default_factory=list)
    contradictions: list[list[str]] = field(default_factory=list)  # given as true and as false
    lookup_lists: dict[str, list[str]] = field(default_factory=dict)  # a line an entity, by file
    decisions: list[str] = field(default_factory=list)  # a line for each reviewed fact
    possible_duplicates: list[list[str]] = field(default_factory=list)
    obsolete_in_use: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class _File:
    split: str
    spill: Spill
    tidy: Tidy
    # Whether this is a table given beside RDF, so that its cells may be IRIs to shorten.
    respell: bool = False

    def __iter__(self) -> Iterator[Statements]:
        return map(self._tidied, self.spill)

    def without_triples(self) -> Iterator[Statements]:
        return (self._tidied(replace(batch, triples=[])) for batch in self.spill)

    def _tidied(self, batch: Statements) -> Statements:
        if self.respell:
            batch = _respelt(batch, lambda ids: [*map(id_of_cell, ids)])
            batch.names = [(id_of_cell(key), rank, name) for key, rank, name in batch.names]
            batch.descriptions = [(id_of_cell(key), text) for key, text in batch.descriptions]
        return self.tidy(batch)


def _respelt(batch: Statements, respell: Callable[[list[str]], list[str]]) -> Statements:
    columns = [arrow.map_distinct(column, respell) for column in batch.arrow_triples().columns]
    return replace(batch, triples=record_batch(columns))


def read_graph(
    triples: Sequence[Path],
    others: Mapping[str, Sequence[Path]],
    *,
    settings: GraphSelection,
    encodings: Encodings,
    workers: Workers,
    scratch: Path,
    descriptions: Sequence[Path] = (),
    false: Sequence[Path] = (),
    corpus: Collection[Path] = (),
    tables: TableOptions | None = None,
    described: Sequence[Source] = (),
    remembered: Sequence[Decision] = (),
) -> GraphInput:
    """Read a graph of any format. `others` are its other files, by the option that names them.

    `corpus` holds the resolved paths of the files that are read as text too. If there are no
    triples, the entities are the ids that have a name or a description.
    """
    texts = Descriptions(scratch)
    if not (triples or others.get("names") or descriptions):
        return GraphInput(texts, decisions=[stored_line(each) for each in remembered])
    with_rules = {Path(s.path) for s in described if s.option == "triples" and not s.is_plain}
    of_texts = {path.resolve() for role in ("names", "titles") for path in others.get(role, ())}
    mixed = [
        path
        for path in triples
        if path in with_rules
        or (path.resolve() in of_texts and path.is_file() and not is_table(path, encodings))
    ]
    paths = assign_roles(triples, others, descriptions, false, mixed)
    if settings.keep_named and triples and not paths["names"]:
        raise UsageError("--keep-named needs --names.")
    for split, share in (("valid", settings.valid_share), ("test", settings.test_share)):
        if share and paths[split]:
            raise UsageError(
                f"--{split}-share draws a split that {paths[split][0]} already gives.\n"
                "Leave out the share, or pass only the training file."
            )
    sources = Sources(
        settings.language.lower().replace("_", "-"),
        encodings,
        workers,
        tables or TableOptions(),
        described=described,
        files_of_triples=sum(len(paths[split]) for split in (*SPLITS, FALSE)),
    )
    dropped: Counter[str] = Counter()
    with TemporaryDirectory(dir=scratch, ignore_cleanup_errors=True) as folder:
        spilled, reviewed = _spill(paths, sources, Path(folder), dropped)
        triples = triples if paths["train"] else ()
        if not (triples or paths["names"] or descriptions):
            raise UsageError("A table of matches is no graph. Pass the graph or the --names too.")
        decisions = Decisions([*remembered, *reviewed], _speller(sources), dropped)
        files = [file for file in spilled if file.split != FALSE]
        given: dict[str, Iterable[Statements]] = {
            "names": chain.from_iterable(sources.names(p, not triples) for p in paths["names"]),
            "titles": chain.from_iterable(sources.read(p, title_table) for p in paths["titles"]),
        }
        given["names"] = with_node_texts(given["names"], sources, Spill(Path(folder, "texts")))
        entities, relations, splits = _select(
            files, given, settings.max_entities, sources, Path(folder), dropped
        )
        given_names, has_triples = given["names"], bool(len(splits[0]))
        if not has_triples:
            kept = list(given_names)
            kept = list(map(sources.ontologies.tidier(), kept))
            documents = Spill(Path(folder, "documents"))
            entities = entities_of_texts(
                chain(_batches(files), kept), descriptions, sources, corpus, documents
            )
            if not entities:
                raise JoinerError(
                    f"There are no triples, names or descriptions in "
                    f"{_listed([*paths['train'], *paths['names'], *descriptions])}."
                )
            given_names, descriptions = chain(kept, documents), ()
            if triples:
                note(f"There are no triples in {_listed(triples)}, so its terms stand alone.")
        elif not settings.max_entities:
            of_terms = chain.from_iterable(file.without_triples() for file in files)
            entities += unplaced_terms(of_terms, sources.ontologies, entities)
        if has_triples and settings.keep_named:
            kept = list(given_names)
            kept = list(map(sources.ontologies.tidier(), kept))
            of_relations = set(relations)
            entities += (key for key in only_named(kept, entities) if key not in of_relations)
            given_names = chain(kept)
        if has_triples and not settings.max_entities:
            decisions.add_new_ids(entities, relations)
        denied = _batches(file for file in spilled if file.split == FALSE)
        false_facts = number_false(denied, entities, relations, dropped)
        index = EntityIndex(entities)
        statements = _batches(file for file in files if sources.rdf or file.spill.has_texts)
        named, titled, own = (
            EntityTexts(index, EntityIndex(relations), texts, dropped) for _ in range(3)
        )
        for source in descriptions:
            _add_descriptions(source, named, index, sources, corpus, dropped)
        named.add(given_names)
        titled.add(given["titles"])
        _check_found(index, paths, named, titled)
        own.add(statements, exact=True)
    entity_names, pages = _names_and_pages(entities, named, titled, own, sources.language, dropped)
    decisions.name_new_entities(index.numbers, entity_names)
    relation_texts = own.relations.after(named.relations.after([([], "")] * len(relations)))
    labels = [names[0] if names else "" for names, _ in relation_texts]
    first_names = (names[0] for names in entity_names)
    yes, no = decisions.number(entities, first_names, relations, labels, not settings.max_entities)
    splits, false_facts = overrule(separate(splits, dropped), false_facts, yes, no, dropped)
    splits, both = without_false(splits, false_facts, dropped)
    if has_triples and not len(splits[0]):
        raise JoinerError("Every training triple is also held out or false, so none is left.")
    train, valid, test = hold_out(splits, entities, settings, yes)
    graph = Graph(entities, relations, entity_names, train, valid, test, false_facts, yes)
    clashes = [[entities[h], relations[r], entities[t]] for h, r, t in both[:MOST_REPORTED]]
    variants = (_case_variants(relations) + _case_variants(entities))[:MOST_REPORTED]
    merged = sources.ontologies.merged()
    lists = lookup_lists(index, [named, own], merged)
    return GraphInput(
        texts,
        graph,
        pages,
        dict(+dropped),
        sources.tables,
        variants,
        relation_texts,
        clashes,
        lists,
        decisions.lines,
        [*islice(possible_duplicates(index, [named, own], merged), MOST_REPORTED)],
        sorted(sources.ontologies.obsolete_in_use)[:MOST_REPORTED],
    )


def _speller(sources: Sources) -> Callable[[Sequence[str]], list[str]]:
    """Return a function that spells one fact of a table as the graph does, or else drops it."""
    tidy, spell = cache(sources.ontologies.tidier), id_of_cell if sources.rdf else tidy_id
    return lambda ids: tidy()(Statements([*map(spell, ids)])).flat_triples()


def _case_variants(ids: list[str]) -> list[list[str]]:
    """Return the groups of ids that differ only in case, or in the zeros that start a number.

    A spreadsheet drops such zeros. The groups are reported, but not merged.
    """
    text = "\n".join(["", *ids])
    fold = _without_zeros if "\n0" in text else str.casefold
    if fold is str.casefold and text.casefold() == text:
        return []
    # Hashes find the few candidates without a second copy of every id.
    hashes = np.fromiter(map(hash, map(fold, ids)), np.int64, len(ids))
    ordered = np.sort(hashes)
    groups: dict[str, list[str]] = defaultdict(list)
    for place in np.flatnonzero(np.isin(hashes, ordered[1:][ordered[1:] == ordered[:-1]])).tolist():
        groups[fold(ids[place])].append(ids[place])
    return [group for group in groups.values() if len(group) > 1]


def _without_zeros(key: str) -> str:
    return key.lstrip("0") if key.isdecimal() else key.casefold()


def _spill(
    paths: dict[str, list[Path]], sources: Sources, folder: Path, dropped: Counter[str]
) -> tuple[list[_File], list[Decision]]:
    """Return the files on disk, and the decisions of the reviewed tables among --triples.

    A table of matches is no part of the graph, so it is taken out of `paths`.
    """

    def tidied(batch: Statements) -> Statements:
        dropped.update(batch.dropped)
        if batch.decisions is not None:
            reviews.append(batch.decisions)
        if batch.matches is not None:
            if split != "train":
                raise UsageError(f"{shown(path)} is a table of matches. Pass it as --triples.")
            matches[path] = batch.matches
        batch = replace(batch, triples=batch.arrow_triples(), hidden=tidy_ids(batch.hidden))
        is_tidy = all(map(arrow.is_visible_ascii, batch.arrow_triples().columns))
        return batch if is_tidy else _respelt(batch, tidy_ids)

    files: list[tuple[Path, str, Spill]] = []
    reviews: list[list[Decision]] = []
    decisions: list[Decision] = []
    matches: dict[Path, list[Decision]] = {}
    for split in (*SPLITS, FALSE):
        triples, option = 0, "triples" if split == "train" else split
        beside_others = split == FALSE or (split == "train" and len(paths[split]) > 1)
        reviewed: list[tuple[Path, str, Spill]] = []
        for number, path in enumerate(paths[split]):
            reviews.clear()
            true, false = (Spill(folder / f"{split}{number}.{k}.spill") for k in ("true", FALSE))
            earlier = len(sources.tables)
            add = partial(_add_by_truth, true, false)
            sources.workers.pipeline(add, map(tidied, sources.triples(path, option, beside_others)))
            if path in matches:
                continue
            if reviews and split == "train":
                decisions += chain.from_iterable(reviews)
                reviewed += (path, split, true), (path, FALSE, false)
                continue
            triples += true.triples
            if split == FALSE and any("markers" in table for table in sources.tables[earlier:]):
                # A reviewed list has both answers, and its yeses must not become false facts.
                dropped["rows of --false that are not marked false"] += true.triples
            else:
                files.append((path, split, true))
            if split in ("valid", "test"):  # to learn from these would leak the evaluation's labels
                dropped[FALSE_ROWS] += false.triples
            else:
                files.append((path, FALSE, false))
        paths[split] = [path for path in paths[split] if path not in matches]
        if reviewed and not triples:  # With no source to correct, these tables are the graph.
            files, decisions = files + reviewed, []
            triples = sum(spill.triples for _, role, spill in reviewed if role == split)
        is_vocabulary = split == "train" and any(spill.has_texts for *_, spill in files)
        if paths[split] and split != FALSE and not (triples or is_vocabulary):
            dropped[FALSE_ROWS] += sum(s.triples for _, role, s in files if role == FALSE)
            left_out = ", ".join(f"{reason} ({count:,})" for reason, count in (+dropped).items())
            why = f"\nA triple joins two entities. Left out: {left_out}." if left_out else ""
            raise JoinerError(f"There are no triples in {_listed(paths[split])}.{why}")
    tidy, rdf = sources.ontologies.tidier(), sources.rdf
    return [_File(split, spill, tidy, bool(rdf) and p not in rdf) for p, split, spill in files], [
        *decisions,
        *chain.from_iterable(matches.values()),
    ]


def _add_by_truth(true: Spill, false: Spill, batch: Statements) -> None:
    (false if batch.are_false else true).add(batch)


def _select(
    files: list[_File],
    given: dict[str, Iterable[Statements]],
    limit: int | None,
    sources: Sources,
    folder: Path,
    dropped: Counter[str],
) -> tuple[list[str], list[str], list[Ids]]:
    """Return the entities, the relations and the splits, with at most `limit` entities.

    A limit needs the names and titles in `given`, so those are replaced by copies on disk, which
    can be read again.
    """
    batches = [_batches([file for file in files if file.split == split]) for split in SPLITS]
    keep: tuple[Callable[[str], bool], str] | None = None  # a test of entities, and its reason
    if limit:
        rows = sum(file.spill.rows for file in files)
        for role, unread in given.items():
            given[role] = spill = Spill(folder / f"{role}.spill")
            for batch in unread:
                dropped.update(batch.dropped)
                spill.add(replace(batch, triples=[], hidden=[]))
            rows += spill.rows
        spills, wiki = [*files, *given.values()], wiki_of(sources.language)
        chosen, others = choose_entities(spills, rows, limit, wiki, folder)
        dropped["entities beyond --max-entities"] = others
        keep = chosen.__contains__, "triples with an entity beyond --max-entities"
    elif hidden := {key for b in _batches(f for f in files if f.spill.hidden) for key in b.hidden}:
        keep = lambda key: key not in hidden, "triples of housekeeping items and quoted statements"
    if keep:
        batches = [(between(b, keep[0], dropped, keep[1]) for b in split) for split in batches]
    entities, relations, splits = number_triples(batches)
    is_vocabulary = not files or any(file.spill.has_texts for file in files)
    if not len(splits[0]) and (limit or entities or not is_vocabulary):
        raise JoinerError(
            f"No training triple joins two of the {limit:,} entities that were chosen.\n"
            "Raise --max-entities."
            if limit
            else "Every training triple is about an obsolete, housekeeping or quoted item."
        )
    if limit:
        dropped["entities left with no triple"] = len(chosen) - len(entities)
    return entities, relations, splits


def _add_descriptions(
    source: Path,
    texts: EntityTexts,
    index: EntityIndex,
    sources: Sources,
    corpus: Collection[Path],
    dropped: Counter[str],
) -> None:
    kept = 0
    batches = read_descriptions(source, sources, lambda key: index.find(key) is not None, corpus)
    for path, batch in batches:
        dropped.update(batch.dropped)
        kept += texts.describe(batch.descriptions, in_corpus=path.resolve() in corpus)
    if not kept:
        form = "files must be named by id" if source.is_dir() else "rows must be id, description"
        raise JoinerError(
            f"{shown(source)} describes no entity of the graph.\n"
            f"Its {form}, with ids such as {next(iter(index.numbers))!r}."
        )


def _check_found(
    index: EntityIndex, paths: dict[str, list[Path]], named: EntityTexts, titled: EntityTexts
) -> None:
    for role, found_for in ("names", named.names), ("titles", titled.pages):
        if paths[role] and not (found_for or (role == "names" and named.names_a_relation)):
            raise JoinerError(
                f"{_listed(paths[role])} names no entity of the graph.\n"
                f"Its rows must be id, {role[:-1]}, with ids such as {next(iter(index.numbers))!r}."
            )


def _names_and_pages(
    entities: list[str],
    named: EntityTexts,
    titled: EntityTexts,
    own: EntityTexts,
    language: str,
    dropped: Counter[str],
) -> tuple[list[list[str]], dict[str, int] | None]:
    """Return each entity's names, and the entity of each page."""
    resources = dbpedia_titles(entities, wiki_of(language))
    own.add([Statements(pages=list(resources.items()))])
    names = [[name] for name in _own_names(entities, resources)]
    for number in named.names.keys() | own.names.keys():
        names[number] = list(dict.fromkeys(named.names_of(number) + own.names_of(number)))
    pages = merge_pages([titled, named, own], dropped)
    add_titles(names, pages or {})
    return names, pages


def _own_names(entities: list[str], resources: dict[str, str]) -> list[str]:
    text = "".join(entities)
    if not resources and "://" not in text and text.split(None, 1) == [text]:
        return entities
    return [collapse(resources.get(entity) or _own_name(entity)) for entity in entities]


def _own_name(entity: str) -> str:
    """Return the name of an entity that has none: its id, or the last part of an IRI."""
    is_iri = entity.startswith(("http://", "https://"))
    return (is_iri and unquote(re.split("[/#]", entity.rstrip("/#"))[-1]).strip()) or entity


def _batches(files: Iterable[_File]) -> Iterator[Statements]:
    return chain.from_iterable(files)


def _listed(files: Iterable[Path]) -> str:
    first, *others = files
    return f"{first} and {len(others)} more" if others else str(first)
