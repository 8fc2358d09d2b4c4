"""Match a user's texts, or another vocabulary's terms, to a run's entities."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np

from joiner.base.arrays import Mask, pair_keys, stacked, taken
from joiner.base.errors import JoinerError, UsageError
from joiner.base.in_memory import InMemory, is_frame, one_input
from joiner.base.progress import note
from joiner.config.options import FITS, LEAST_LISTED, Data
from joiner.formats import sssom
from joiner.formats.outputs import check_ending
from joiner.formats.tables.match_queries import read_text_rows
from joiner.formats.tables.match_review import HEADER
from joiner.formats.tables.review import check_destination, write_rows
from joiner.formats.tables.typed_cells import cells_of_values
from joiner.queries.answers import Match, Results
from joiner.store.dataset import ENTITIES, NO_ENTITY
from joiner.store.ids import tidy_id
from joiner.store.lookup import Lookup
from joiner.store.run import Run
from joiner.text.matcher.matcher import Matched, Matcher

Query = dict[str, Any]  # the fields of a `Match` that say what was asked


def allowed_entities(
    run: Run, among: Data | None, under: str | Sequence[str], encoding: str
) -> Mask | None:
    if among is None and not under:
        return None
    from joiner.queries.restriction import resolve_restriction
    from joiner.queries.terms import Terms

    terms = Terms(run, run.once("lookup", lambda: Lookup(run)), noting=True)
    return resolve_restriction(run, terms, among, under, encoding, True).mask(ENTITIES)


class Matching:
    """Lists each query's `top` entities, the likeliest first. A query with none gets one row."""

    def __init__(
        self, run: Run, allowed: Mask | None, top: int, min_probability: float | None
    ) -> None:
        self._run, self._allowed, self._top, self._least = run, allowed, top, min_probability
        self._matcher = Matcher.best_of(run)

    @classmethod
    def of(
        cls,
        run: Run,
        among: Data | None,
        under: str | Sequence[str],
        top: int,
        min_probability: float | None,
        encoding: str,
    ) -> "Matching":
        if not isinstance(top, int) or top < 1:
            raise UsageError("--top must be a whole number, at least 1.")
        if min_probability is not None and not 0 <= min_probability <= 1:
            raise UsageError("--min-probability must be from 0 to 1.")
        if not run.count(ENTITIES):
            raise JoinerError(f"{run.path} has no entities to match. Train on a graph or on names.")
        allowed = allowed_entities(run, among, under, encoding)
        return cls(run, allowed, top, min_probability)

    def texts(self, queries: Sequence[Query]) -> Results[Match]:
        texts = [query["text"] for query in queries]
        return self._listed(queries, self._by_id_or_name(texts), LEAST_LISTED)

    def source(self, path: Path, encoding: str, to_review: bool) -> Results[Match]:
        """A curator is shown a term's best candidate, even if it is too unlikely for a mapping."""
        from joiner.formats.graphs.vocabulary import read_vocabulary
        from joiner.queries.mapping import map_terms

        language = self._run.source.settings.graph.language.lower().replace("_", "-")
        terms = read_vocabulary(path, language, encoding)
        queries = [{"text": terms.name(row), "source": key} for row, key in enumerate(terms.ids)]
        decided = self._matcher.reviews.on([query["text"] for query in queries])
        found = map_terms(self._run, self._matcher, terms, decided, self._top, self._allowed)
        if to_review and self._least is None:
            best = found.likeliest(1, self._allowed)
            is_best = np.isin(
                pair_keys(found.texts, found.entities), pair_keys(best.texts, best.entities)
            )
            found = taken(found, is_best | (found.probabilities >= FITS))
        return self._listed(queries, found, 0 if to_review else FITS)

    def _by_id_or_name(self, texts: Sequence[str]) -> Matched:
        """A text that is an entity's id names that entity, unless it is a word that fits a name."""
        lookup = self._run.once("lookup", lambda: Lookup(self._run))
        by_text = [lookup.with_id(text) for text in texts]
        # An id is kept from the matcher, which might load a pretrained model to read it.
        names = [
            text if text.isalpha() or text.isdecimal() or not own else ""
            for text, own in zip(texts, by_text, strict=True)
        ]
        found = self._matcher.match(names, self._top, self._allowed)
        certain = {*found.texts[found.probabilities >= FITS].tolist()}
        pairs = [
            (row, entity)
            for row, own in enumerate(by_text)
            if row not in certain or not names[row]
            for entity in own
        ]
        rows, entities = np.array(pairs, np.int64).reshape(-1, 2).T
        aliases = self._matcher.index.vocabulary.firsts[entities]
        by_id = Matched(rows, entities.astype(np.int32), np.ones(len(rows)), aliases)
        return stacked([taken(found, ~np.isin(found.texts, rows)), by_id])

    def _listed(self, queries: Sequence[Query], found: Matched, least: float) -> Results[Match]:
        least = least if self._least is None else self._least
        run, keys, allowed = self._run, self._run.keys(ENTITIES), self._allowed
        is_inside = np.ones(len(found.texts), bool) if allowed is None else allowed[found.entities]
        outside = taken(found, ~is_inside & (found.probabilities >= FITS))
        if len(outside.texts):
            text, entity = queries[outside.texts[0]]["text"], int(outside.entities[0])
            note(
                f"Texts that name an entity outside --among or --under: {len(outside.texts):,}. "
                f"{text[:80]!r} names {keys[entity]}, {run.name(ENTITIES, entity)[:80]!r}."
            )
        kept = taken(found, is_inside & (found.probabilities >= least))
        decided = self._matcher.reviews.on([query["text"] for query in queries])
        by_query: list[list[Match]] = [[] for _ in queries]
        for row, entity, probability, met in zip(*(each.tolist() for each in kept), strict=True):
            query, decision = queries[row], decided[row].get(entity)
            if query["text"] and decision is not False:
                status = "reviewed" if decision else "match" if probability >= FITS else "possible"
                names = run.name(ENTITIES, entity), self._matcher.alias(met)
                by_query[row].append(Match(keys[entity], *names, probability, status, **query))
        excluded = {*outside.texts.tolist()}
        for row, matches in enumerate(by_query):
            if not matches:
                status = "excluded" if row in excluded else "no match"
                matches.append(Match(None, None, None, None, status, **queries[row]))
        counts = Counter(matches[0].status for matches in by_query)
        summary = {
            "queries": len(queries),
            "matched": counts["match"] + counts["reviewed"],
            "possible": counts["possible"],
            "unmatched": counts["no match"] + counts["excluded"],
        }
        return Results((match for matches in by_query for match in matches), summary)

    def write_review(self, out: Path, overwrite: bool, matches: Sequence[Match]) -> None:
        """Write a table to review, without the texts that have a yes or that name nothing."""
        decided = self._matcher.reviews.on([each.text for each in matches])
        is_open = (NO_ENTITY not in own and not any(own.values()) for own in decided)
        rows = [*compress(matches, is_open)]
        if settled := len({each.text for each in matches} - {each.text for each in rows}):
            note(f"Texts that are left out, since a review has settled them: {settled:,}")
        header = [*matches[0].asked(), *HEADER[1:]] if matches else [*HEADER]
        cells = ({**each.asked(), **vars(each)} for each in rows)
        write_rows(out, overwrite, header, [[row[key] for key in header] for row in cells])


def queries_of(text: Any, table: Data | None, encoding: str) -> list[Query]:
    """Return the queries of one text, of a list or a column of texts, or of a table."""
    if isinstance(text, str):
        if not text.strip():
            raise UsageError("The text to match is empty.")
        return [{"text": tidy_id(text)}]
    given = one_input(table if text is None else text, "text", "queries")
    if isinstance(given, InMemory) and not is_frame(given.data):
        given.data = items = [*given.data]
        if not any(isinstance(item, Mapping | tuple | list) for item in items):
            # A missing value is an empty text, so that each item of a column still gets its row.
            texts = enumerate(cells_of_values(items, prose=True), 1)
            return [{"text": tidy_id(each).strip(), "line": line} for line, each in texts]
    return [
        {"text": tidy_id(each).strip(), "line": line, "columns": others or None}
        for line, each, others in read_text_rows(given, encoding)
    ]


def check_out(out: Path, overwrite: bool, as_sssom: bool, source: object, *others: object) -> bool:
    """Check that `out` can be written and is none of the inputs. Say whether it is to be SSSOM."""
    as_sssom = as_sssom or sssom.is_sssom(out)
    if as_sssom and source is None:
        raise UsageError("SSSOM needs the ids of a --source. Give the table another name.")
    if as_sssom:
        check_ending(out, ["tsv"])
    files = [Path(each) for each in (source, *others) if isinstance(each, str | Path)]
    check_destination(out, overwrite, files)
    return as_sssom


def write_mappings(out: Path, overwrite: bool, matches: Iterable[Match]) -> None:
    mappings = (
        sssom.Mapping(
            m.source, m.text, m.id, m.name or "", m.probability or 0, m.status == "reviewed"
        )
        for m in matches
        if m.source and m.id
    )
    sssom.write_sssom(out, overwrite, mappings)
