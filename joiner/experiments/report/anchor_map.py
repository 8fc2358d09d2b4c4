"""A two-dimensional map of anchored words and their entities, with labels that do not overlap."""

import math
import unicodedata
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import regex
from matplotlib.collections import LineCollection
from numpy.typing import NDArray

from joiner.base.arrays import Vectors
from joiner.experiments.report.charts import WIDTH, drawing, svg
from joiner.experiments.report.markup import Section, printable
from joiner.store.run import Run
from joiner_eval.distances import unit

FONT_SIZE = 8.5
_LONGEST = 28  # letters
_LINE_HEIGHT = 1.3 * FONT_SIZE
_GAP = 4.0  # between a point and its label

Spot = tuple[float, float]


class Box(NamedTuple):
    x: float  # of the centre
    y: float
    width: float
    height: float

    def meets(self, other: "Box") -> bool:
        return (
            abs(self.x - other.x) < (self.width + other.width) / 2
            and abs(self.y - other.y) < (self.height + other.height) / 2
        )

    def fits(self, size: Spot) -> bool:
        return (
            self.width / 2 <= self.x <= size[0] - self.width / 2
            and self.height / 2 <= self.y <= size[1] - self.height / 2
        )


def shorten(name: str) -> str:
    letters = regex.findall(r"\X", printable(name[: 20 * _LONGEST]))
    return "".join(letters if len(letters) <= _LONGEST else [*letters[: _LONGEST - 1], "…"])


def place_pairs(
    pairs: Iterable[Sequence[tuple[str, Spot]]], size: Spot, most: int
) -> dict[int, list[Box]]:
    """Give boxes to the first `most` pairs that have room for both labels, by their number."""
    placed: dict[int, list[Box]] = {}
    taken: list[Box] = []
    for number, pair in enumerate(pairs):
        marks = [Box(*point, 2 * _GAP - 1, 2 * _GAP - 1) for _, point in pair]
        if any(mark.meets(box) for mark in marks for box in taken):
            continue
        boxes: list[Box] = []
        for (text, point), (_, partner) in zip(pair, reversed(pair), strict=True):
            obstacles = [*taken, *marks, *boxes]
            free = (box for box in _around(point, partner, _width(text)) if box.fits(size))
            boxes += [box for box in free if not any(map(box.meets, obstacles))][:1]
        if len(boxes) == len(pair):
            placed[number] = boxes
            # A margin shows which labels belong together.
            taken += [Box(x, y, w + 8, h + 8) for x, y, w, h in marks + boxes]
        if len(placed) == most:
            break
    return placed


def _around(point: Spot, partner: Spot, width: float) -> list[Box]:
    """Return four places for a point's label, with those that face away from its partner first."""
    across, up = _GAP + width / 2, _GAP + _LINE_HEIGHT / 2
    steps = [(0, up), (0, -up), (across, 0), (-across, 0)]
    x, y = partner[0] - point[0], partner[1] - point[1]
    steps.sort(key=lambda step: (step[0] * x + step[1] * y) / math.hypot(*step))
    return [Box(point[0] + dx, point[1] + dy, width, _LINE_HEIGHT) for dx, dy in steps]


def _width(text: str) -> float:
    """Overestimate a label's width, since the reader's browser chooses the font."""
    return FONT_SIZE * sum(map(_ems, text))


def _ems(letter: str) -> float:
    if unicodedata.combining(letter):
        return 0.0
    if unicodedata.east_asian_width(letter) in "WF" or letter in "mwMW@%…":
        return 1.0
    return 0.62 if letter.isascii() and not letter.isupper() else 0.75


_SHOWN = 400  # anchors that are drawn
_NAMED = 45  # the most anchors that get labels
_HEIGHT = 6.6  # inches
_SIZE = (72 * WIDTH, 72 * _HEIGHT)  # points, which are the unit of both axes
_MARGINS = (45, 35)
_KINDS = (("word", "#0b62a4", "o"), ("entity", "#b84a00", "s"))


def has_anchors(run: Run) -> bool:
    return {"words", "entities"} <= set(run.manifest.vectors) and len(run.anchors.words) > 0


def map_part(run: Run, remark: str = "") -> Section | None:
    if not has_anchors(run):
        return None
    commonest = np.argsort(run.anchors.words, kind="stable")[:_SHOWN]
    words, entities = run.anchors.words[commonest], run.anchors.entities[commonest]
    vectors = np.concatenate([run.vectors("words")[words], run.vectors("entities")[entities]])
    points, kept = _project(vectors)
    pairs = np.stack(np.split(points, 2), axis=1)  # anchor, word or entity, x or y
    graph = run.graph
    names = [
        (run.vocabulary.words[word], graph.names[entity][0] or graph.entities[entity])
        for word, entity in zip(words, entities, strict=True)
    ]
    labelled: list[list[tuple[str, Spot]]] = [
        [(shorten(name), (x, y)) for name, (x, y) in zip(both, pair.tolist(), strict=True)]
        for both, pair in zip(names, pairs, strict=True)
    ]
    caption = (
        f"The commonest anchored words and their entities: {len(pairs):,} of "
        f"{len(run.anchors.words):,} anchors. Pairs are named, and joined by a line, where there "
        "is room. The axes are the first two principal components of the unit vectors. They hold "
        f"{kept:.0%} of the variance, so points that are near here may be far apart. {remark}"
    )
    return Section("map", "Words beside their entities", caption.strip(), _draw(pairs, labelled))


def _project(vectors: Vectors) -> tuple[NDArray[np.float64], float]:
    """Return points that fill the map, and the share of the variance that they keep.

    The projection is linear, so it cannot make a pair look closer by knowing that it is a pair.
    """
    centred = unit(vectors).astype(np.float64)
    centred -= centred.mean(axis=0)
    centred = np.pad(centred, ((0, 0), (0, 1)))  # a run of one dimension still needs two axes
    left, sizes, _ = np.linalg.svd(centred, full_matrices=False)
    flat = left[:, :2] * sizes[:2]
    flat -= (flat.max(axis=0) + flat.min(axis=0)) / 2
    flat /= np.maximum(np.ptp(flat, axis=0), 1e-6)
    size, total = np.array(_SIZE), float(np.sum(sizes**2))
    kept = float(np.sum(sizes[:2] ** 2)) / total if total else 1.0
    return size / 2 + flat * (size - 2 * np.array(_MARGINS)), kept


def _draw(pairs: NDArray[np.float64], labelled: list[list[tuple[str, Spot]]]) -> str:
    placed = place_pairs(labelled, (_SIZE[0], _SIZE[1] - 20), _NAMED)  # below the legend
    named = pairs[list(placed)]
    with drawing(_HEIGHT) as figure:
        figure.set_layout_engine("none")
        axes = figure.add_axes((0, 0, 1, 1), xlim=(0, _SIZE[0]), ylim=(0, _SIZE[1]))
        axes.set_axis_off()
        axes.add_collection(LineCollection(list(named), colors="#8c959f", linewidths=0.6))
        for side, (kind, colour, marker) in enumerate(_KINDS):
            dots = {"color": colour, "marker": marker, "linestyle": "", "markeredgewidth": 0}
            axes.plot(*pairs[:, side].T, markersize=3, alpha=0.17)[0].set(**dots)
            axes.plot(*named[:, side].T, markersize=4.5, label=kind, zorder=3)[0].set(**dots)
            for number, boxes in placed.items():
                text, box = labelled[number][side][0], boxes[side]
                axes.text(
                    box.x, box.y, text, color=colour, size=FONT_SIZE, ha="center", va="center"
                )
        axes.legend(loc="upper left", ncols=2, borderaxespad=0, handletextpad=0)
        return svg(figure, "A map of anchored words beside their entities")
