"""Count how each word is written and linked, as evidence for anchors."""

from collections.abc import Iterable, Set
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from joiner.base.arrays import Counts, Ids, Mask, pair_keys
from joiner.preprocess.anchors.evidence import HYPERLINK_ROW, ROW, WordUsage
from joiner.preprocess.corpus.counting import BoundedCounter
from joiner.preprocess.corpus.hyperlinks import NO_ENTITY, EntityHyperlinks
from joiner.preprocess.corpus.merging import MergedBatch, MergedCorpus
from joiner.preprocess.corpus.names import Name
from joiner.preprocess.corpus.words import END, UNKNOWN, Corpus
from joiner.store.dataset import Vocabulary
from joiner.text.tokeniser import CAPITAL, PAUSE, START, Marks

MOST_PAIRS = 4_000_000  # This bounds the memory for counting hyperlinks by word and entity.


class HyperlinkTally:
    """Counts the hyperlinks whose text is exactly one word of the merged corpus."""

    def __init__(self, word_count: int) -> None:
        self._pairs = BoundedCounter(MOST_PAIRS, np.int64)
        self.all_links, self._capitalised = np.zeros((2, word_count), np.int64)

    def add(self, batch: MergedBatch, links: Counts) -> None:
        if not len(links):
            return
        edges = np.append(batch.heads, True)
        starts, stops = batch.covering(links[:, :2]).T
        exact = edges[links[:, 0]] & edges[links[:, 1]] & (stops - starts == 1)
        starts, entities = starts[exact], links[exact, 2]
        words = batch.ids[starts]
        np.add.at(self.all_links, words, 1)
        np.add.at(self._capitalised, words[batch.marks[starts] & (CAPITAL | START) == CAPITAL], 1)
        known = entities != NO_ENTITY
        self._pairs.add_each(pair_keys(words[known], entities[known]))

    def rows(self) -> WordUsage:
        """Return a row for each word and entity, with only the counts of links filled in."""
        keys, links = self._pairs.totals()
        rows = np.zeros(len(keys), HYPERLINK_ROW)
        rows["word"], rows["entity"], rows["links"] = keys >> 32, keys & 0xFFFFFFFF, links
        rows["all_links"] = self.all_links[rows["word"]]
        rows["capitalised_links"] = self._capitalised[rows["word"]]
        return rows


@dataclass(frozen=True)
class Tally:
    counts: Counts  # for each word of the merged corpus
    capitalised: Counts  # for each form, where it was not merged into a name
    lower_case: Counts
    any_case: Counts  # for each word: its occurrences as a merged name that needs no capitals
    links: WordUsage  # with only the counts of links filled in
    all_links: Counts  # for each word: to any page, with an entity or not


def tally(corpus: Corpus, merged: MergedCorpus, links: EntityHyperlinks) -> Tally:
    counts, any_case = np.zeros((2, len(merged.words)), np.int64)
    capitalised, lower_case = np.zeros((2, len(corpus.forms)), np.int64)
    linked = HyperlinkTally(len(merged.words))

    def select(path: Path, batch: MergedBatch) -> tuple[MergedBatch, Counts, list[Ids]]:
        ids, marks, plain, _ = batch
        small = marks & CAPITAL == 0
        forms = (corpus.form_of.take(ids[plain & m]) for m in (_capitalised_alone(marks), small))
        return batch, links.of(path), [ids, *forms, ids[~plain & small]]

    for batch, rows, found in merged.map(select):
        linked.add(batch, rows)
        for totals, ids in zip((counts, capitalised, lower_case, any_case), found, strict=True):
            np.add.at(totals, ids, 1)
    counts[[END, UNKNOWN]] = 0
    return Tally(counts, capitalised, lower_case, any_case, linked.rows(), linked.all_links)


def _capitalised_alone(marks: Marks) -> Mask:
    """A capital says nothing at a sentence's start, nor inside a longer name: "North Korea"."""
    capital: Mask = marks & (CAPITAL | START) == CAPITAL
    joined = capital[:-1] & capital[1:] & (marks[1:] & PAUSE == 0)
    capital[:-1] &= ~joined
    capital[1:] &= ~joined
    return capital


def name_evidence(
    names: Iterable[Name],
    vocabulary: Vocabulary,
    corpus_ids: Counts,
    corpus: Corpus,
    seen: Tally,
    common: Set[str],
) -> WordUsage:
    """`corpus_ids` gives each word's number in the merged corpus, which the rows use."""
    fold = corpus.tokeniser.fold
    # Where case is kept, the name "paris" finds that word, or else the commonest other case of it.
    index = {fold(word): number for word, number in reversed(vocabulary.index.items())}
    index |= vocabulary.index
    rows = []
    for name in names:
        form = fold(name.word)
        word = index.get(name.word, index.get(form))
        proper = corpus.cased and name.has_capitals
        if word is None or (proper and len(form) == 1):  # A lone capital is an initial.
            continue
        mentions, is_common = int(vocabulary.counts[word]), form in common
        if name.length > 1:  # Its capitals were checked at each mention.
            proper = name.pattern is not None and name.pattern.capitals > 0
            lower_case = seen.any_case[corpus_ids[word]]
            capitalised = mentions - lower_case
        else:
            number = corpus.forms[form]
            capitalised, lower_case = seen.capitalised[number], seen.lower_case[number]
        rows.append(
            (
                corpus_ids[word],
                name.entity,
                name.alias,
                proper,
                is_common,
                mentions,
                capitalised,
                lower_case,
            )
        )
    return np.array(rows, ROW)


def hyperlink_evidence(
    words: list[str], corpus: Corpus, seen: Tally, common: Set[str], min_count: int
) -> WordUsage:
    """Set each linked word's other uses beside its links. `words` are the merged corpus's."""
    rows: WordUsage = seen.links[seen.counts[seen.links["word"]] >= min_count]
    ids = rows["word"]
    rows["mentions"] = seen.counts[ids]
    single = ids < len(corpus.words)
    form = corpus.form_of[ids * single]
    rows["lower_case"] = seen.any_case[ids] + seen.lower_case[form] * single
    rows["capitalised"] = np.where(
        single, seen.capitalised[form], rows["mentions"] - rows["lower_case"]
    )
    forms = [corpus.tokeniser.fold(words[word]) for word in ids.tolist()]
    rows["common"] = [form in common or (form[0].isdigit() and "_" not in form) for form in forms]
    rows["symbol"] = [
        not any(map(str.isalpha, form)) or (len(form) == 1 and form.islower()) for form in forms
    ]
    return rows
