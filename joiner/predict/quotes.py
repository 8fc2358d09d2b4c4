"""The user's own words that a reason quotes."""

import re

import numpy as np

from joiner.base.arrays import find
from joiner.predict.text_evidence import TextIndex
from joiner.store import storage
from joiner.store.dataset import TOKENS, WORDS
from joiner.store.graph import couple_keys
from joiner.store.run import Run
from joiner.text.entity_tokens import REACH
from joiner.text.tokeniser import Tokens

LONGEST_QUOTE = 300  # characters
_SENTENCE_END = re.compile(
    r"(?<=[^\W\d_]{3}[.!?])\s+(?=[^\Wa-z])|(?<=[)\d][.!?])\s+(?=[A-Z])|(?<=。)"
)


def sentence_naming(run: Run, index: TextIndex, description: str, entity: int) -> str:
    """Return the first sentence of a description that mentions an entity, if any does."""
    sentences, names = _SENTENCE_END.split(description[: REACH[1]]), index.names
    tokens = Tokens.of(sentences, run.tokeniser)
    found = names.find(tokens.stems, tokens.lines)
    places, entities, _ = names.bearers(found.names)
    for token in found.starts[places[entities == entity]][:1].tolist():
        words = sentences[tokens.lines[token]].split()
        if len(" ".join(words)) <= LONGEST_QUOTE:
            return " ".join(words)
        middle = len(words) * tokens.places[token] // (tokens.lines == tokens.lines[token]).sum()
        return f"... {' '.join(words[max(middle - 20, 0) : middle + 20])} ..."
    return ""


def passage_naming(run: Run, index: TextIndex, one: int, other: int) -> str:
    """Return a passage of the corpus that mentions both entities, if the dataset is at hand."""
    passages = index.passages
    (place,) = find(passages.pairs, couple_keys(np.array([max(one, 0)]), np.array([other])))
    if place < 0 or one < 0:
        return ""
    tokens = run.quotable_tokens[passages.starts[place] : passages.stops[place]]
    storage.check_ids(run.dataset_path / TOKENS, tokens, run.sizes.words)
    return " ".join(map(run.keys(WORDS).__getitem__, tokens)).replace("_", " ")
