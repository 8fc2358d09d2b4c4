"""What comes out of an extractor."""

from typing import Any, NamedTuple


class Extraction(NamedTuple):
    """The likeliest label of a pair whose sentences were given."""

    head: str
    relation: str
    tail: str
    probability: float
    head_id: str
    tail_id: str
    sentences: int
    relation_name: str


class Fact(NamedTuple):
    """What a text states."""

    head: str
    relation: str
    tail: str
    probability: float  # that the text states it
    new: bool  # the user gave it in no split
    head_name: str
    tail_name: str
    sentences: int
    file: str
    sentence: str  # the best one
    relation_name: str
    expected: float | None  # the graph's own probability of it
    changed: bool  # the graph has another answer, and the relation usually has one
    other_answer: str | None  # the id of that answer
    other_answer_name: str | None
    new_head: bool  # the graph lacks this entity
    new_tail: bool
    document: str
    start: int  # where `sentence` lies in the document, in characters
    end: int
    head_start: int | None  # None for a document's subject that the sentence does not mention
    head_end: int | None
    tail_start: int | None
    tail_end: int | None
    entailment: float | None  # the reader's own probability that `sentence` states it, if checked

    def to_row(self) -> dict[str, Any]:
        """Return its row in a table, with the keys of `FACT_COLUMNS`.

        No column holds yes and no, as preprocess would ask whether that marks false rows.
        """
        status = "changed" if self.changed else "new" if self.new else "known"
        ends = ["head"] * self.new_head + ["tail"] * self.new_tail
        row = {**self._asdict(), "status": status, "new_ends": " ".join(ends)}
        return {key: row[key] for key in FACT_COLUMNS}

    def to_review(self) -> dict[str, Any]:
        """Return its row in a table to review, where the reason is the sentence."""
        reasons = [f"{self.file}: {self.sentence}"]
        if self.changed:
            reasons.append(f"The graph has {self.other_answer_name} instead.")
        return {**self.to_row(), "reasons": reasons}


_AS_WORDS = {"new": "status", "new_head": "new_ends"}
FACT_COLUMNS = [_AS_WORDS.get(x, x) for x in Fact._fields if x not in ("changed", "new_tail")]
REVIEW_FIGURES = [
    "probability",
    "expected",
    "status",
    "other_answer",
    "new_ends",
    "document",
    "start",
    "end",
]
