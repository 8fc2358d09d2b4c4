"""Have a pretrained entailment model check facts against their sentences.

The sentence is the premise, and the fact in words is the hypothesis, after Sainz et al. (2021).
Such a model often accepts a fact whose ends are exchanged, and it takes a relation's name more
literally than a graph does. So its verdict only adjusts the extractor's probability. So does a
probe on its hidden states, which learns from the whole list what each relation means in this graph.
"""

from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from joiner.base import progress
from joiner.base.arrays import Reals
from joiner.learn.logistic import logistic
from joiner.learn.probe import disagreement
from joiner.relations.extraction.seeds import as_sentence, names_of
from joiner.relations.extraction.subjects import stands_for_subject
from joiner.text.pretrained import EntailmentModel

# `python -m scripts.fit_reader` fits these to labelled sentences.
READER_WEIGHTS = {"bias": -0.27, "extractor": 0.98, "verdict": 0.16, "probe": 1.09}
MIN_CHECKED_PROBABILITY = 0.1  # No verdict could make a less probable fact likely.
MOST_LOG_ODDS = 7.0  # Some models are far surer than the one that the weights were fitted to.
UNNAMED = "related to"  # the wording of a relation that has no name, such as P577

Cells = Mapping[str, Any]  # the fields of a `Fact` that name it and quote its sentence


class Claim(NamedTuple):
    premise: str
    hypothesis: str


def _name_of(fact: Cells) -> str | None:
    relation, name = fact["relation"], fact["relation_name"]
    return next(iter(names_of(relation, ([name] if name != relation else [], ""))), None)


def claim_of(fact: Cells) -> Claim:
    sentence = fact["sentence"]
    head, tail = _as_written(fact, "head"), _as_written(fact, "tail")
    # The model sees no title, so it must be told whom a sentence such as "She won" is about.
    subject = "".join(f"{end}: " for end in (head, tail) if end not in sentence)
    return Claim(subject + sentence, as_sentence(head, _name_of(fact) or UNNAMED, tail))


def _as_written(fact: Cells, end: str) -> str:
    """Return what the sentence calls the head or the tail, or else the entity's own name."""
    sentence, start = fact["sentence"], fact["start"]
    # If runs of spaces were tidied in the quotation, then the offsets do not count its characters.
    if fact[f"{end}_start"] is not None and len(sentence) == fact["end"] - start:
        words = sentence[fact[f"{end}_start"] - start : fact[f"{end}_end"] - start]
        if not stands_for_subject(words):
            return str(words)
    return str(fact[f"{end}_name"])


class Reader:
    """An entailment model, and the most facts that it may check."""

    def __init__(self, name: str, budget: int) -> None:
        self._model, self._budget = EntailmentModel(name), budget

    def features(self, facts: Sequence[Cells], log_odds: Reals) -> tuple[dict[str, Reals], Reals]:
        """Return the inputs of `READER_WEIGHTS`, and the model's log-odds of entailment.

        `log_odds` are the extractor's. A relation with no name has no verdict, and so gets NaN.
        """
        verdicts, states = self._model.read([claim_of(fact) for fact in facts])
        verdicts[[_name_of(fact) is None for fact in facts]] = np.nan
        relations, sentences = (
            np.unique(np.array([fact[key] for fact in facts], object), return_inverse=True)[1]
            for key in ("relation", "sentence")
        )
        return {
            "bias": np.ones(len(facts)),
            "extractor": log_odds,
            "verdict": np.nan_to_num(verdicts).clip(-MOST_LOG_ODDS, MOST_LOG_ODDS),
            "probe": disagreement(states, log_odds, relations, sentences),
        }, verdicts

    def check(self, facts: Iterable[Cells], log_odds: Reals) -> tuple[Reals, Reals]:
        """Return the facts' new log-odds, and the model's verdicts, with NaN where there is none.

        The facts come likeliest first. The old and the new log-odds are calibrated on the same
        labels, so a fact that is not checked keeps its own, and they can be ranked together.
        """
        likely = int(np.count_nonzero(logistic(log_odds) >= MIN_CHECKED_PROBABILITY))
        adjusted, verdicts = log_odds.copy(), np.full(len(log_odds), np.nan)
        if count := min(likely, self._budget):
            features, verdicts[:count] = self.features([*islice(facts, count)], log_odds[:count])
            adjusted[:count] = sum(READER_WEIGHTS[name] * x for name, x in features.items())
        note = f"Facts that the reader checked: {count:,}."
        if likely > count:
            note += f" Less likely ones beyond --reader-budget: {likely - count:,}."
        progress.note(note)
        return adjusted, verdicts
