"""What comes out of an extractor."""

from typing import NamedTuple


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
    probability: float
    new: bool  # the user gave it in no split
    head_name: str
    tail_name: str
    sentences: int
    file: str
    sentence: str  # the best one
    relation_name: str

    def to_review(self) -> dict[str, object]:
        """Return its row in a table to review, where the reason is the sentence."""
        status, reason = "new" if self.new else "known", f"{self.file}: {self.sentence}"
        return {**self._asdict(), "status": status, "reasons": reason}
