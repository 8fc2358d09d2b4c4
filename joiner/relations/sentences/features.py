"""Sentences pooled by pair of entities, and their lexical features in the manner of Mintz et al."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np
import regex
from numpy.typing import NDArray
from scipy.sparse import csr_array

from joiner.base.arrays import Ids
from joiner.formats.sentences import NA, Context, Mention, Sentence, plain


@dataclass
class Pair:
    head: Mention
    tail: Mention
    relations: set[str] = field(default_factory=set)  # empty for NA
    contexts: set[Context] = field(default_factory=set)
    sentences: set[str] = field(default_factory=set)  # a file repeats one for each of its labels


def pairs_of(sentences: Iterable[Sentence]) -> list[Pair]:
    """Return the pairs in the order of their first sentences."""
    pairs: dict[tuple[str, str], Pair] = {}
    for head, tail, relation, text, context in sentences:
        pair = pairs.setdefault((head.key, tail.key), Pair(head, tail))
        pair.relations |= {relation} - {NA, ""}
        pair.sentences.add(text)
        if context:
            pair.contexts.add(context)
    return list(pairs.values())


def label_pairs(pairs: Sequence[Pair]) -> tuple[list[str], NDArray[np.bool_]]:
    """Return the labels, NA first, and for each pair which of them it has."""
    labels = [NA, *sorted({relation for pair in pairs for relation in pair.relations})]
    column = {label: number for number, label in enumerate(labels)}
    truth = np.zeros((len(pairs), len(labels)), bool)
    for row, pair in enumerate(pairs):
        truth[row, [column[relation] for relation in pair.relations or [NA]]] = True
    return labels, truth


def couples_of(pairs: Sequence[Pair]) -> Ids:
    """Number the pairs so that (a, b) and (b, a), which share their sentences, are one."""
    couples = [tuple(sorted([pair.head.key, pair.tail.key])) for pair in pairs]
    numbers = {couple: number for number, couple in enumerate(sorted(set(couples)))}
    return np.array([numbers[couple] for couple in couples], np.int32)


# Unlike the corpus's words, these keep punctuation: the comma in "Lyon, France" is the evidence.
_TOKEN = regex.compile(r"[\p{Han}\p{Hiragana}\p{Thai}]|[\p{L}\p{M}\p{N}]+|[^\s_]")
_TREEBANK = {"-lrb-": "(", "-rrb-": ")", "''": '"', "``": '"', "“": '"', "”": '"', "--": "—"}
_LONGEST_PHRASE = 6  # a longer one does not recur
_WINDOW = 3

Features = dict[str, float]


def tokens_of(text: str) -> list[str]:
    text = plain(text)
    for written, meant in _TREEBANK.items():
        text = text.replace(written, meant)
    tokens: list[str] = _TOKEN.findall(text)
    return tokens


def features_of(pair: Pair) -> Features:
    """Each kind of feature has length 1, so that many sentences do not drown the names."""
    kinds: dict[str, Counter[str]] = {}
    found = [set(_of_context(context)) for context in pair.contexts]
    for features in [*found, set(_of_names(pair))]:
        for kind, feature in features:
            kinds.setdefault(kind, Counter())[feature] += 1
    return {
        f"{kind} {feature}": (count / total) ** 0.5
        for kind, counts in kinds.items()
        for total in [counts.total()]
        for feature, count in counts.items()
    }


def _of_context(context: Context) -> Iterator[tuple[str, str]]:
    before, between, after = map(tokens_of, context[:3])
    order = ">" if context.head_first else "<"
    yield "gap", f"{order} {len(between).bit_length()}"
    if len(between) <= _LONGEST_PHRASE:
        for width in range(3):
            window = [*before[::-1][:width][::-1], "[]", *between, "[]", *after[:width]]
            yield "phrase", f"{order} {' '.join(window)}"
    for words in [*zip(between), *pairwise(between)]:
        yield "between", f"{order} {' '.join(words)}"
    first, second = ("head", "tail") if context.head_first else ("tail", "head")
    sides = {
        f"before {first}": before[::-1],
        f"after {first}": between,
        f"before {second}": between[::-1],
        f"after {second}": after,
    }
    for side, outwards in sides.items():
        for width in (1, 2):
            yield "beside", f"{side} {' '.join(outwards[:width])}"
        for word in outwards[:_WINDOW]:
            yield "near", f"{side} {word}"
    for word in [*before, *after]:
        yield "outside", word


def _of_names(pair: Pair) -> Iterator[tuple[str, str]]:
    """Names stand in for the entity types that Mintz et al. took from a tagger."""
    for role, entity in (("head", pair.head), ("tail", pair.tail)):
        words = tokens_of(entity.name)
        name = " ".join(words)
        yield role, f"is {name}"
        yield f"{role} shape", f"words {min(len(words), 4)}"
        yield f"{role} shape", f"ends {name[-2:]}"
        yield f"{role} shape", f"ends {name[-3:]}"
        for word in words:
            yield role, f"has {word}"


def feature_matrix(rows: Sequence[Features], names: Sequence[str]) -> csr_array:
    """Return a row for each pair and a column for each of `names`. Other features are dropped."""
    column = {name: number for number, name in enumerate(names)}
    columns, values, ends = [], [], [0]
    for row in rows:
        known = [name for name in row if name in column]
        columns += [column[name] for name in known]
        values += [row[name] for name in known]
        ends.append(len(columns))
    arrays = np.array(values, np.float32), np.array(columns, np.int32), np.array(ends, np.int32)
    matrix = csr_array(arrays, shape=(len(rows), len(names)))
    matrix.sort_indices()  # so that sums do not depend on the order of a set
    return matrix
