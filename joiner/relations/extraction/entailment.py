"""Have a pretrained entailment model check facts against their sentences.

The sentence is the premise, and the fact in words is the hypothesis, after Sainz et al. (2021).
Such a model often accepts a fact whose ends are exchanged, and it knows nothing of the graph's
kinds of entity. So its verdict adjusts the extractor's probability, and does not replace it.
"""

from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from joiner.base import progress
from joiner.base.arrays import Reals
from joiner.base.errors import JoinerError
from joiner.learn.logistic import logistic
from joiner.relations.extraction.seeds import as_sentence, names_of
from joiner.relations.extraction.subjects import stands_for_subject
from joiner.text.pretrained import load_model, using_threads

# `python -m scripts.fit_reader` fits these to labelled sentences.
READER_WEIGHTS = {"bias": -0.49, "extractor": 0.93, "reader": 0.24}
MIN_CHECKED_PROBABILITY = 0.1  # No verdict could make a less probable fact likely.
MOST_LOG_ODDS = 7.0  # Some models are far surer than the one that the weights were fitted to.
MOST_TOKENS = 256  # of a premise and its hypothesis together
BATCH = 16  # facts
CHUNK = 256  # facts between reports of progress


class Claim(NamedTuple):
    premise: str
    hypothesis: str


def claim_of(fact: Mapping[str, Any]) -> Claim | None:
    """`fact` has the fields of a `Fact`. A relation with no name, such as P577, gives no claim."""
    relation, name, sentence = fact["relation"], fact["relation_name"], fact["sentence"]
    if not (names := names_of(relation, ([name] if name != relation else [], ""))):
        return None
    head, tail = _as_written(fact, "head"), _as_written(fact, "tail")
    # The model sees no title, so it must be told whom a sentence such as "She won" is about.
    subject = "".join(f"{end}: " for end in (head, tail) if end not in sentence)
    return Claim(subject + sentence, as_sentence(head, names[0], tail))


def _as_written(fact: Mapping[str, Any], end: str) -> str:
    """Return what the sentence calls the head or the tail, or else the entity's own name."""
    sentence, start = fact["sentence"], fact["start"]
    # If runs of spaces were tidied in the quotation, then the offsets do not count its characters.
    if fact[f"{end}_start"] is not None and len(sentence) == fact["end"] - start:
        words = sentence[fact[f"{end}_start"] - start : fact[f"{end}_end"] - start]
        if not stands_for_subject(words):
            return str(words)
    return str(fact[f"{end}_name"])


def reader_features(log_odds: Reals, verdicts: Reals) -> dict[str, Reals]:
    """`log_odds` are the extractor's, and `verdicts` are the model's log-odds of entailment."""
    reader = verdicts.clip(-MOST_LOG_ODDS, MOST_LOG_ODDS)
    return {"bias": np.ones(len(log_odds)), "extractor": log_odds, "reader": reader}


class Reader:
    """An entailment model, and the most facts that it may check."""

    def __init__(self, name: str, budget: int) -> None:
        self._model, _ = load_model("CrossEncoder", name)
        self._model.max_seq_length = min(self._model.max_seq_length, MOST_TOKENS)
        self._budget = budget
        labels = [label for _, label in sorted(self._model.config.id2label.items())]
        self._entails = np.array([label.lower().startswith("entail") for label in labels])
        if self._entails.sum() != 1 or self._entails.all():
            raise JoinerError(
                f"The model {name} has no label for entailment, so it cannot check facts.\n"
                "Give --reader an NLI model, such as cross-encoder/nli-deberta-v3-xsmall."
            )

    def verdicts(self, claims: Sequence[Claim]) -> Reals:
        """Return the log-odds that each premise entails its hypothesis."""
        # Claims of similar length need the least padding.
        order = np.argsort([len(x.premise) + len(x.hypothesis) for x in claims], kind="stable")
        logits = np.empty((len(claims), len(self._entails)))
        with using_threads(None):
            for first in range(0, len(claims), CHUNK):
                progress.advance("Checking", first, len(claims), "facts")
                rows = order[first : first + CHUNK]
                logits[rows] = self._model.predict(
                    [tuple(claims[row]) for row in rows],
                    batch_size=BATCH,
                    show_progress_bar=False,
                    activation_fn=lambda scores: scores,
                )
        others = np.logaddexp.reduce(logits[:, ~self._entails], axis=1)
        return np.asarray(logits[:, self._entails.argmax()] - others)

    def check(self, facts: Iterable[Mapping[str, Any]], log_odds: Reals) -> tuple[Reals, Reals]:
        """Return the facts' new log-odds, and the model's verdicts, with NaN for one not checked.

        The facts come likeliest first. The old and the new log-odds are calibrated on the same
        labels, so a fact that is not checked keeps its own, and they can be ranked together.
        """
        likely = int(np.count_nonzero(logistic(log_odds) >= MIN_CHECKED_PROBABILITY))
        claims: dict[int, Claim] = {}
        unnamed = 0
        for row, fact in enumerate(islice(facts, likely)):
            if len(claims) == self._budget:
                break
            if claim := claim_of(fact):
                claims[row] = claim
            else:
                unnamed += 1
        rows, adjusted, verdicts = [*claims], log_odds.copy(), np.full(len(log_odds), np.nan)
        verdicts[rows] = self.verdicts([*claims.values()])
        features = reader_features(log_odds[rows], verdicts[rows])
        adjusted[rows] = sum(READER_WEIGHTS[name] * x for name, x in features.items())
        note = f"Facts that the reader checked: {len(rows):,}."
        if unnamed:
            note += f" Skipped, as their relations have no name: {unnamed:,}."
        if beyond := likely - len(rows) - unnamed:
            note += f" Less likely ones beyond --reader-budget: {beyond:,}."
        progress.note(note)
        return adjusted, verdicts
