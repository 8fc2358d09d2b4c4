"""Mentions: the places where a text names an entity."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from joiner.base.arrays import Mask, Offsets, Rows, Vectors, spans, stacked, taken
from joiner.store import storage

FILE = "mentions.npy"
NEW = -1  # the entity of a mention that the graph lacks
ROW = np.dtype([("start", "<i8"), ("length", "u1"), ("entity", "<i4"), ("probability", "<f2")])


class Mentions(NamedTuple):
    """Runs of tokens, in order, none of which overlaps another.

    In a dataset, a run is empty if its words were too rare to keep. It then stood before `start`.
    """

    starts: Offsets
    stops: Offsets
    entities: Rows
    probabilities: Vectors  # that the words mean this entity

    @classmethod
    def certain(cls, rows: Offsets) -> "Mentions":
        """Take rows of start, stop and entity, as hyperlinks are stored."""
        return cls(rows[:, 0], rows[:, 1], rows[:, 2], np.ones(len(rows), np.float32))

    def where(self, chosen: Mask | Rows | slice) -> "Mentions":
        return taken(self, chosen)

    def outside(self, tokens: int) -> Mask:
        """Say which of so many tokens lie in no mention."""
        free = np.ones(tokens, bool)
        free[spans(self.starts, self.stops - self.starts)] = False
        return free

    def merged_with(self, others: "Mentions") -> "Mentions":
        both = stacked([self, others])
        return both.where(np.argsort(both.starts, kind="stable"))

    def rows(self) -> NDArray[Any]:
        """Return them as they are stored. Only a hyperlink's text can be too long for that."""
        rows = np.empty(len(self.starts), ROW)
        rows["start"], rows["length"] = self.starts, np.minimum(self.stops - self.starts, 255)
        rows["entity"], rows["probability"] = self.entities, self.probabilities
        return rows

    @classmethod
    def load(cls, folder: storage.Folder, token_count: int, entity_count: int) -> "Mentions":
        path, rows = folder.path / FILE, folder.array(FILE, mapped=True)
        if rows.dtype != ROW or rows.ndim != 1:
            raise storage.damaged(path, "it does not hold mentions")
        starts, entities = (rows[column].astype(np.int64) for column in ("start", "entity"))
        stops = starts + rows["length"]
        storage.check_ids(path, starts, token_count + 1)
        storage.check_ids(path, stops, token_count + 1)
        storage.check_ids(path, entities, entity_count)
        return cls(starts, stops, entities, rows["probability"].astype(np.float32))
