"""The user's own words that a reason quotes."""

import numpy as np

from joiner.base.arrays import find
from joiner.predict.text_evidence import TextIndex
from joiner.store import storage
from joiner.store.dataset import TOKENS, WORDS
from joiner.store.graph import couple_keys
from joiner.store.run import Run
from joiner.text.entity_tokens import REACH
from joiner.text.sentences import Prose
from joiner.text.tokeniser import Tokens

LONGEST_QUOTE = 300  # A sentence of more characters is cut down to the words around the name.
MARGIN = 20  # The words that are then kept on each side.


def sentence_naming(run: Run, index: TextIndex, description: str, entity: int) -> str:
    """Return the first sentence of a description that mentions an entity, if any does."""
    sentences = Prose(description[: REACH[1]], run.tokeniser).sentence_texts()
    tokens = Tokens.of(sentences, run.tokeniser)
    found = index.names.find(tokens.stems, tokens.marks)
    places, entities = index.names.bearers(found.names)
    for token in found.starts[places[entities == entity]][:1].tolist():
        if len(sentence := sentences[int(tokens.lines[token])]) <= LONGEST_QUOTE:
            return sentence
        words = sentence.split()
        middle = len(words) * tokens.places[token] // (tokens.lines == tokens.lines[token]).sum()
        return f"... {' '.join(words[max(middle - MARGIN, 0) : middle + MARGIN])} ..."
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
