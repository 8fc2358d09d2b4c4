"""The three kinds of query, one at a time or from a file."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice
from numbers import Real
from pathlib import Path
from typing import TypeVar

import numpy as np

from joiner.base import progress
from joiner.base.arrays import Vectors
from joiner.base.errors import BadQuery, UsageError
from joiner.config.options import Data, listed
from joiner.queries.answers import Answer, Finding, Reply, Wanted
from joiner.queries.facts import predict
from joiner.queries.neighbours import Search, find_neighbours
from joiner.queries.new_facts import new_facts
from joiner.queries.restriction import Restriction, resolve_restriction
from joiner.queries.terms import Pattern, Term, Terms, entities_of, vectors_of
from joiner.store.dataset import ENTITIES, RELATIONS, WORDS, Table
from joiner.store.lookup import Lookup
from joiner.store.run import Run
from joiner_eval.distances import unit

Query = TypeVar("Query")
Asking = str | Term  # a term as it was typed, or a text that has been given its vector

ANALOGY_SIGNS = -1, 1, 1
_BATCH_ANSWERS = 100_000
_ERRORS_WITH_ADVICE = 20  # in a file; each search for close terms reads every name
_UNKNOWN_TEXT = "The run knows no word of that text, nor any that is spelt like one."


class QueryEngine:
    """Answers come best first. Those `for_review` are whole facts, with any reasons there are."""

    def __init__(self, run: Run, for_review: bool = False) -> None:
        self._for_review = for_review
        self._run, self._lookup = run, run.once("lookup", lambda: Lookup(run))
        self._terms = Terms(run, self._lookup, noting=True)

    def nearest(
        self,
        term: str | Sequence[str] | None,
        among: Data | None = None,
        top: int = 10,
        text: str | None = None,
        minus: str | Sequence[str] = (),
        under: str | Sequence[str] = (),
        encoding: str = "utf-8",
    ) -> list[Answer]:
        """Return the words and entities with the highest cosine to a sum of terms, or to a text."""
        terms, minus = listed(term), listed(minus)
        if bool(terms) == (text is not None) or (minus and not terms):
            raise UsageError("Give either a TERM or --text.")
        kept = resolve_restriction(self._run, self._terms, among, under, encoding)
        self._check(top, kept.table)
        search = self._search(self._terms, [*minus, *terms] or [self._text(text)], kept)
        signs = [-1] * len(minus) + [1] * max(len(terms), 1)
        return find_neighbours(self._run, [search], top, signs, kept)[0]

    def nearest_to_vector(
        self,
        given: Sequence[object],
        among: Data | None,
        top: int,
        under: str | Sequence[str],
        encoding: str,
    ) -> list[Answer]:
        """Return the words and entities with the highest cosine to a vector."""
        kept = resolve_restriction(self._run, self._terms, among, under, encoding)
        self._check(top, kept.table)
        run, dim = self._run, self._run.manifest.settings.dim
        if len(given) != dim or not all(isinstance(value, Real) for value in given):
            raise UsageError(f"Give terms as strings, or one vector of {dim} numbers.")
        vector = np.array(given, np.float64)
        if not (np.isfinite(vector).all() and vector.any()):
            raise BadQuery("A vector must be finite and not zero, or it has no direction.")
        tables = (kept.table,) if kept.table else tuple(t for t in (WORDS, ENTITIES) if run.has(t))
        if len(tables) > 1 and not run.is_joint:
            raise UsageError(
                f"{run.path} trained its words apart from its entities. "
                "Say with `among` which of them the vector is to be compared with."
            )
        direction = (vector / np.abs(vector).max()).astype(np.float32)
        search = Search((Term(tables[0], -1, direction),), tables)
        return find_neighbours(run, [search], top, [1], kept)[0]

    def vector(self, term: str) -> Vectors:
        """Nothing is guessed."""
        return np.asarray(vectors_of(self._run, [self._terms.find(_typed(term))])[0])

    def similarity(self, first: str, second: str) -> float:
        one, other = (self._terms.find(_typed(term)) for term in (first, second))
        self._check_crossing(first, one, other.table)
        return float(np.dot(*unit(vectors_of(self._run, [one, other]))))

    def knows(self, term: str) -> bool:
        run, lookup = self._run, self._lookup
        is_word = run.has(WORDS) and lookup.words.row(_typed(term)) is not None
        return is_word or (run.has(ENTITIES) and bool(lookup.entities(_typed(term))))

    def _text(self, text: str | None) -> Term:
        return next(self._texts(self._terms, [text or ""]))

    def _texts(self, terms: Terms, texts: list[str]) -> Iterator[Term]:
        """A text that the run cannot embed has no vector, but may still be searched for."""
        embedded = terms.texts(texts) if texts and self._run.embeds_texts else [None] * len(texts)
        return (term or Term(WORDS, -1, text=x) for x, term in zip(texts, embedded, strict=True))

    def _check_embedded(self, term: Term) -> None:
        if term.text is not None and term.vector is None:
            raise BadQuery(_UNKNOWN_TEXT if self._run.embeds_texts else self._run.lack(WORDS))

    def analogy(
        self, a: str, b: str, c: str, among: Table | None = None, top: int = 10
    ) -> list[Answer]:
        """Return what is to C as B is to A."""
        self._check(top, among)
        search = self._search(self._terms, [a, b, c], kept := Restriction(among))
        return find_neighbours(self._run, [search], top, ANALOGY_SIGNS, kept)[0]

    def predict(
        self,
        head: str | None = None,
        relation: str | None = None,
        tail: str | None = None,
        top: int = 10,
        known: str = "hide",
        explain: bool = False,
        text: str | None = None,
        implied: str = "hide",
        among: Data | None = None,
        under: str | Sequence[str] = (),
        false: Data | None = None,
        encoding: str = "utf-8",
    ) -> list[Answer]:
        """Fill in the missing part, or score a full triple. `known` is "hide" or "mark"."""
        if head and text is not None:
            raise UsageError("--text stands for the head. Leave out one of --head and --text.")
        wanted = self._wanted(top, known, implied, explain, among, under, false, encoding)
        parts: list[Asking] = [
            head or "" if text is None else self._text(text),
            relation or "",
            tail or "",
        ]
        if [*map(_is_gap, parts)] == [True, False, True]:
            self._require_reranker("--relation alone")
            return new_facts(self._run, self._terms.relation(relation or ""), wanted)
        if sum(map(_is_gap, parts)) > 1:
            raise UsageError("Give --relation, or both --head and --tail.")
        (answers,) = self._predict([self._pattern(self._terms, parts, wanted)], wanted)
        if answers and answers[0].voted:
            progress.note(
                "That has no triples, so these are shares of a vote. "
                + (
                    "joiner eval unseen says how far to trust them."
                    if self._run.is_joint
                    else "They rest on the spelling of the names alone."
                    if not self._run.has(WORDS) and self._run.embeds_texts
                    else "This run has not coupled names to entities, so any such gets the same."
                )
            )
        return answers

    def _predict(self, patterns: list[Pattern], wanted: Wanted) -> list[list[Answer]]:
        answers = predict(self._run, patterns, wanted)
        if not self._for_review:
            return answers
        from joiner.queries.review import as_facts

        return [as_facts(self._run, *each) for each in zip(patterns, answers, strict=True)]

    def audit(self, relation: str | None, top: int, explain: bool) -> list[Finding]:
        from joiner.queries.audit import audit  # Numba takes a while to import

        self._check(top, ENTITIES)
        self._run.require(RELATIONS)
        self._require_reranker("audit")
        return audit(self._run, self._terms.relation(relation) if relation else None, top, explain)

    def ask_file(
        self,
        command: str,
        path: Path,
        *,
        among: Data | None = None,
        under: str | Sequence[str] = (),
        false: Data | None = None,
        top: int = 10,
        known: str = "hide",
        implied: str = "hide",
        explain: bool = False,
        encoding: str = "utf-8",
    ) -> Iterator[Reply]:
        """Answer a table of "nearest", "analogy" or "predict" queries, in its order."""
        from joiner.formats.tables.queries import ANALOGY, NEAREST, PREDICT, read_queries

        layouts = {"nearest": NEAREST, "analogy": ANALOGY, "predict": PREDICT}
        if command not in layouts:
            raise UsageError(f"The command must be nearest, analogy or predict, not {command!r}.")
        self._check(top, ENTITIES if command == "predict" else None, known)
        if false is not None and command != "predict":
            raise UsageError(f"`false` is for predict, and not for {command}.")
        rows = [
            Reply(row.line, row.cells, error=row.error)
            for row in read_queries(path, layouts[command], encoding)
        ]
        if command == "predict":
            wanted = self._wanted(top, known, implied, explain, among, under, false, encoding)
            parse = partial(self._pattern, wanted=wanted)
            return self._replies(rows, top, parse, lambda q: self._predict(q, wanted))
        kept = resolve_restriction(self._run, self._terms, among, under, encoding)
        self._check(top, kept.table)
        signs = ANALOGY_SIGNS if command == "analogy" else [1]
        return self._replies(
            rows,
            top,
            lambda terms, texts: self._search(terms, texts, kept),
            lambda searches: find_neighbours(self._run, searches, top, signs, kept),
        )

    def _replies(
        self,
        rows: list[Reply],
        top: int,
        parse: Callable[[Terms, list[Asking]], Query],
        solve: Callable[[list[Query]], list[list[Answer]]],
    ) -> Iterator[Reply]:
        terms, failures, rest = Terms(self._run, self._lookup, noting=False), 0, iter(rows)
        while batch := list(islice(rest, max(_BATCH_ANSWERS // top, 1))):
            queries, texts = [], [row.query["text"] for row in batch if _asks_by_text(row.query)]
            embedded = self._texts(terms, texts)
            for place, row in enumerate(batch):
                try:
                    if not row.error:
                        queries.append(parse(terms, self._parts(row.query, embedded)))
                except BadQuery as error:
                    batch[place], failures = replace(row, error=str(error)), failures + 1
                    terms.suggesting = failures < _ERRORS_WITH_ADVICE
            answers = iter(solve(queries) if queries else [])
            for row in batch:
                yield row if row.error else replace(row, answers=next(answers))

    def _parts(self, query: dict[str, str], embedded: Iterator[Term]) -> list[Asking]:
        first, others = _first_and_others(query)
        if not _asks_by_text(query):
            return [first or "", *others]
        return [next(embedded), *others]

    def _check(self, top: int, among: Table | None, known: str = "hide") -> None:
        if top < 1:
            raise UsageError("--top must be 1 or more.")
        if among not in (None, WORDS, ENTITIES):
            raise UsageError(f"--among must be words or entities, not {among!r}.")
        if known not in ("hide", "mark"):
            raise UsageError(f"--known must be hide or mark, not {known!r}.")
        if among:
            self._run.require(among)

    def _search(self, terms: Terms, asked: Sequence[Asking], kept: Restriction) -> Search:
        among = kept.table
        if isinstance(text := asked[0], Term):
            return self._text_search(text, kept)
        texts = list(map(_typed, asked))
        if kept.masks and self._run.is_joint:
            meant = tuple(terms.find(text, guess=True) for text in texts)
            return Search(_as_meant(meant), tuple(kept.masks))
        if self._run.is_joint:
            found = tuple(terms.find(text, guess=True) for text in texts)
            usual = (WORDS, ENTITIES) if len(found) == 1 else (found[1].table,)
            return Search(_as_meant(found), (among,) if among else usual)
        found = tuple(terms.find(text, among or WORDS, among != ENTITIES) for text in texts)
        if not among and len({term.table for term in found}) > 1:
            found = tuple(terms.find(text, ENTITIES) for text in texts)
        table = among or found[0].table
        for text, term in zip(texts, found, strict=True):
            self._check_crossing(text, term, table)
        return Search(_as_meant(found), (table,))

    def _text_search(self, text: Term, kept: Restriction) -> Search:
        from joiner.queries.retrieval import can_search  # Most queries have no text.

        run = self._run
        tables = (kept.table or (WORDS if run.has(WORDS) and not run.is_joint else ENTITIES),)
        searched = tuple(kept.masks) if kept.masks and run.is_joint else tables
        if WORDS in searched:
            self._check_embedded(text)
        elif not can_search(run, text):
            raise BadQuery(_UNKNOWN_TEXT)
        return Search((text,), searched)

    def _pattern(self, terms: Terms, parts: Sequence[Asking], wanted: Wanted) -> Pattern:
        if sum(map(_is_gap, parts)) > 1:
            raise BadQuery("Give at least two of head, relation and tail.")

        def entity(text: Asking) -> Term | None:
            if _is_gap(text):
                return None
            term = text if isinstance(text, Term) else terms.find(text, ENTITIES)
            if term.text and term.vector is None and self._encoder_can_answer(parts):
                term = term._replace(
                    table=ENTITIES, vector=np.zeros(self._run.manifest.settings.dim, np.float32)
                )
            self._check_embedded(term)
            self._check_crossing(term.text or str(text), term, ENTITIES)
            if self._for_review and entities_of(self._run, [term])[0] < 0:
                raise BadQuery(
                    f"{(term.text or str(text))[:80]!r} has no id in the graph, and a table to "
                    "review needs one.\nLeave out --out, or first add it to the graph."
                )
            return term

        head, relation, tail = parts
        if _is_gap(relation) and wanted.allowed is not None:
            raise BadQuery("--among and --under choose entities, but this asks for a relation.")
        return (
            entity(head),
            None if _is_gap(relation) else terms.relation(str(relation)),
            entity(tail),
        )

    def _encoder_can_answer(self, parts: Sequence[Asking]) -> bool:
        """The reranker can complete a fact about a text that only a pretrained encoder can read."""
        manifest, (head, relation, tail) = self._run.manifest, map(_is_gap, parts)
        reads = manifest.pretrained and manifest.reranker and manifest.settings.rerank_text
        return bool(reads and self._run.embeds_texts and (head or tail) and not relation)

    def _wanted(
        self,
        top: int,
        known: str,
        implied: str,
        explain: bool,
        among: Data | None,
        under: str | Sequence[str],
        false: Data | None,
        encoding: str,
    ) -> Wanted:
        if implied not in ("hide", "mark"):
            raise UsageError(f"--implied must be hide or mark, not {implied!r}.")
        self._check(top, ENTITIES, known)
        self._run.require(RELATIONS)
        if explain:
            self._require_reranker("--explain")
        explain = explain or (self._for_review and bool(self._run.manifest.reranker))
        kept = resolve_restriction(
            self._run, self._terms, among, under, encoding, only_entities=True
        )
        wanted = Wanted(
            top, known == "hide", explain, implied == "hide", allowed=kept.mask(ENTITIES)
        )
        if false is None:
            return wanted
        from joiner.queries.decisions import read_decisions  # Most queries read no table.

        noes, yeses = read_decisions(self._lookup, false, encoding)
        return replace(wanted, false=noes, true=yeses)

    def _require_reranker(self, feature: str) -> None:
        if not self._run.manifest.reranker:
            raise UsageError(
                f"{feature} needs a reranker, and {self._run.path} has none. Train with --rerank."
            )

    def _check_crossing(self, text: str, term: Term, table: Table) -> None:
        if term.table != table and not self._run.is_joint:
            raise BadQuery(
                f"{text[:80]!r} is among the {term.table}, which {self._run.path} trained "
                f"apart from its {table}.\nTo cross between them, train with anchors and a --beta "
                "above 0."
            )


def _typed(term: object) -> str:
    if not isinstance(term, str):
        raise UsageError(f"A term must be a string, not {type(term).__name__}.")
    return term


def _is_gap(text: Asking) -> bool:
    return isinstance(text, str) and text.strip() in ("", "?")


def _as_meant(terms: tuple[Term, ...]) -> tuple[Term, ...]:
    """An analogy's terms are no answers to it, and nor are the words that they misspell."""
    return tuple(t._replace(row=t.meant) if t.guessed and len(terms) > 1 else t for t in terms)


def _first_and_others(query: dict[str, str]) -> tuple[str | None, list[str]]:
    """The first term is None if the file has only `text` for it."""
    cells = [cell for column, cell in query.items() if column != "text"]
    return (None, cells) if next(iter(query)) == "text" else (cells[0], cells[1:])


def _asks_by_text(query: dict[str, str]) -> bool:
    """Beside terms that make a query without it, a text is only a remark."""
    if _is_gap(query.get("text", "")):
        return False
    first, others = _first_and_others(query)
    return first is None or (_is_gap(first) and (not others or any(map(_is_gap, others))))
