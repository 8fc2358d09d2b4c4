"""The terms of a query: which reading is meant, and what to say when there is none or several."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import zip_longest
from typing import NamedTuple

import numpy as np

from joiner.base import progress
from joiner.base.arrays import Ids, Vectors
from joiner.base.errors import BadQuery
from joiner.queries.answers import Answer
from joiner.store.dataset import ENTITIES, KINDS, RELATIONS, WORDS, Table
from joiner.store.lookup import Lookup
from joiner.store.run import Run

_PREFIXES = {"word": WORDS, "entity": ENTITIES}
_LISTED, _SUGGESTED = 20, 5
_LEAST_LIKELY = 0.01  # A name that is less likely to be meant is no help as a suggestion.
_SUGGESTED_UP_TO = 200  # characters; comparing two texts takes quadratic time


class Term(NamedTuple):
    table: Table
    row: int  # -1 for an out-of-vocabulary word or a free text
    vector: Vectors | None = None  # given only if `row` is -1
    text: str | None = None
    guessed: bool = False  # some word of it has a vector from its spelling
    meant: int = -1  # the row of the word that it misspells


Pattern = tuple[Term | None, int | None, Term | None]  # one part at most is missing


def vectors_of(run: Run, terms: Sequence[Term]) -> Vectors:
    return np.array(
        [run.vectors(t.table)[t.row] if t.vector is None else t.vector for t in terms], np.float32
    )


def entities_of(run: Run, terms: Sequence[Term]) -> Ids:
    """Return the entity that each term is, or is anchored to, or else -1."""
    rows = [t.row if t.table == ENTITIES or t.row < 0 else run.anchored[t.row] for t in terms]
    return np.array(rows, np.int32)


def answer_for(
    run: Run,
    table: Table,
    row: int,
    score: float,
    known: bool | None = None,
    rank: float | None = None,
) -> Answer:
    return Answer(run.keys(table)[row], run.name(table, row), KINDS[table], score, known, rank)


def flagged(answers: list[Answer], terms: Iterable[object]) -> list[Answer]:
    """Mark the answers if a term that was asked rests on a guess."""
    if any(isinstance(term, Term) and term.guessed for term in terms):
        return [replace(answer, guessed=True) for answer in answers]
    return answers


class Terms:
    """Resolve what a user typed to a word, an entity or a relation of the run.

    With `noting`, tell the user which was chosen when a term is both a word and an entity.
    """

    def __init__(self, run: Run, lookup: Lookup, noting: bool) -> None:
        self._run, self._lookup, self._noting = run, lookup, noting
        self.suggesting = True

    def find(self, text: str, prefer: Table = WORDS, guess: bool = False) -> Term:
        """Return the term in the preferred table, or else in the other. A prefix names one."""
        text, tables = self._split(text.strip(), prefer)
        for table in tables:
            if table == WORDS and (row := self._lookup.words.row(text)) is not None:
                if len(tables) > 1 and self._noting and progress.is_watched():
                    self._note_word(text, prefer)
                return Term(WORDS, row)
            rows = self._lookup.entities(text) if table == ENTITIES else []
            if len(rows) > 1:
                labels = [self._label(row) + self._company(row) for row in rows[:_LISTED]]
                cause = f"{_quoted(text)} names {len(rows):,} entities. Give the id of one"
                raise BadQuery(f"{cause}:\n{_listed(labels, len(rows))}")
            if rows:
                return Term(ENTITIES, rows[0])
        if guess and WORDS in tables and (term := self._guess(text)):
            return term
        kinds, run = " or ".join(KINDS[table] for table in tables), self._run
        # Whoever trained on text alone and asks for a word has no use for a remark on entities.
        asked = [WORDS] if prefer == WORDS and not run.sizes.entities else [WORDS, ENTITIES]
        lacks = "".join(f" {run.lack(table)}" for table in asked if not run.has(table))
        raise BadQuery(f"There is no {kinds} {_quoted(text)}.{lacks}{self._advice(text, tables)}")

    def entity(self, text: str) -> int:
        """Return the row of an entity. No word stands in for one."""
        is_prefixed = self._split(text, ENTITIES)[0] != text
        term = self.find(text if is_prefixed else f"entity:{text}", ENTITIES)
        if term.table != ENTITIES:
            raise BadQuery(f"{_quoted(text)} is a word, but an entity is needed.")
        return term.row

    def meanings(self, text: str) -> list[Term]:
        """Return every entity that a term may mean, and then the word."""
        text, tables = self._split(text.strip(), ENTITIES)
        entities = self._lookup.entities(text) if ENTITIES in tables else []
        word = self._lookup.words.row(text) if WORDS in tables else None
        words = [] if word is None else [Term(WORDS, word)]
        return [Term(ENTITIES, row) for row in entities] + words

    def _guess(self, text: str) -> Term | None:
        from joiner.queries.spelling import Speller

        word = self._run.tokeniser.word_for(text, self._run.source.settings.lowercase)
        guess = Speller.of(self._run).guess(word)
        if guess and self._noting:
            note_guesses({text: guess.closest})
        return Term(WORDS, -1, guess.vector, guessed=True, meant=guess.meant) if guess else None

    def texts(self, texts: Sequence[str]) -> list[Term | None]:
        """Return None for a text of which the run knows nothing."""
        from joiner.queries.texts import TextEmbedder  # Most queries have no text to embed.

        some = TextEmbedder.of(self._run).embed_queries(tuple(texts))
        if self._noting:
            note_guesses(some.guessed)
        table = WORDS if self._run.has(WORDS) else ENTITIES
        return [
            None if is_empty else Term(table, -1, vector, text, bool(guessed))
            for text, vector, guessed, is_empty in zip(
                texts, some.vectors, some.has_guess, some.is_empty, strict=True
            )
        ]

    def relation(self, text: str) -> int:
        ids, rows = self._run.keys(RELATIONS), self._lookup.relations(text)
        if len(rows) == 1:
            return rows[0]
        if rows:
            listed = _listed([ids[row] for row in rows[:_LISTED]], len(rows))
            cause = f"{_quoted(text)} is part of {len(rows):,} relations. Give more of one"
            raise BadQuery(f"{cause}:\n{listed}")
        advice = self._advice(text, [RELATIONS])
        advice = advice or f"\nThey are listed in {self._run.path / 'relations.txt'}."
        raise BadQuery(f"There is no relation {_quoted(text)}.{advice}")

    def _split(self, text: str, prefer: Table) -> tuple[str, list[Table]]:
        """Return the term without its prefix, and the tables to look in."""
        run, lookup = self._run, self._lookup
        prefix, colon, rest = text.partition(":")
        table = _PREFIXES.get(prefix.lower()) if colon else None
        is_id = run.has(ENTITIES) and bool(lookup.ids.find(text))
        if table and not is_id:
            if not run.has(table):
                raise BadQuery(run.lack(table))
            return rest.strip(), [table]
        order = [prefer, ENTITIES if prefer == WORDS else WORDS]
        # An entity's id, such as Q42, must not fall back to the lower-case word q42. But if words
        # and entities do not share a space, the query may need the preferred table, so keep it.
        if is_id and run.is_joint and not lookup.words.find(text):
            order = [ENTITIES]
        return text, [table for table in order if run.has(table)]

    def _note_word(self, text: str, prefer: Table) -> None:
        if prefer == ENTITIES:
            if self._run.is_joint:
                progress.note(f"No entity is named {_quoted(text)}, so the word stands in for one.")
        elif rows := self._lookup.ids.find(text) or self._lookup.named(text):
            listed = _listed([self._label(row) for row in rows[:_LISTED]], len(rows))
            how = f"Write entity:{text} for" if len(rows) == 1 else "Give an id for one of"
            progress.note(f"Taking {_quoted(text)} as a word. {how} {listed}")

    def _advice(self, text: str, tables: Sequence[Table]) -> str:
        worthwhile = self.suggesting and len(text) <= _SUGGESTED_UP_TO
        close = self._close_to(text, tables) if worthwhile else []
        return f"\nClose to it: {_listed(close[:_SUGGESTED], 0)}" if close else ""

    def _close_to(self, text: str, tables: Sequence[Table]) -> list[str]:
        """Take turns among the names, the words and the ids that resemble a text."""
        from joiner.queries.spelling import Speller
        from joiner.text.matcher.matcher import Matcher

        lists = []
        if ENTITIES in tables and any(self._run.names):
            found = (matcher := Matcher.of(self._run)).match([text], _SUGGESTED)
            lists.append([*map(matcher.alias, found.aliases[found.probabilities >= _LEAST_LIKELY])])
        if WORDS in tables:
            lists.append(Speller.of(self._run).close_to("_".join(text.split())))
        turns = zip_longest(*lists, self._lookup.close_to(text, tables))
        return [*dict.fromkeys(term for turn in turns for term in turn if term)]

    def _label(self, row: int) -> str:
        key, names = self._run.keys(ENTITIES)[row], self._run.names[row].split("\t")[:3]
        return f"{key} ({', '.join(names)})" if names[0] else key

    def _company(self, row: int) -> str:
        """Name a few entities that share a triple with this one, to tell it from its namesakes."""
        if not self.suggesting:
            return ""
        ends = self._run.triples("train")[:, ::2]
        others = dict.fromkeys(ends[:, ::-1][ends == row][:20].tolist())
        names = [self._run.name(ENTITIES, other) for other in list(others)[:3]]
        return f", linked to {' / '.join(names)}" if names else ""


def note_guesses(closest: dict[str, str]) -> None:
    for word, known in list(closest.items())[:_SUGGESTED]:
        progress.note(
            f"{_quoted(word)} is unknown, so its vector is guessed from words such as {known!r}."
        )


def first_few(texts: Sequence[str]) -> str:
    return _listed([*map(_quoted, texts[:_SUGGESTED])], len(texts))


def _quoted(text: str) -> str:
    return repr(text[:80])


def _listed(items: list[str], count: int) -> str:
    more = f"; and {count - len(items):,} more" if count > len(items) else ""
    return "".join(c if c.isprintable() else "\ufffd" for c in "; ".join(items)) + more
