"""Charts of losses, of calibration and of scores against β, as inline SVG whose text stays text."""

import html
import io
import math
import warnings
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from matplotlib import colormaps, style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from joiner.base.arrays import Mask, Numbers
from joiner.experiments.report.markup import Section, beta_text, printable
from joiner.experiments.sweep.results import SCORES, Summary, scores_in
from joiner.learn.calibration import BINS, calibration_error
from joiner.store import storage
from joiner.store.run import LOG

WIDTH = 10.0  # inches; the page scales every figure to its own width

_STYLE: dict[str, Any] = {
    "svg.fonttype": "none",  # the browser draws the letters, so every script works
    "svg.hashsalt": "joiner",  # the same input gives the same bytes
    "text.parse_math": False,  # a $ in a name is a dollar sign
    "font.sans-serif": ["DejaVu Sans"],
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.formatter.useoffset": False,
    "figure.constrained_layout.h_pad": 0.1,
    "figure.constrained_layout.w_pad": 0.1,
    "grid.color": "#e8ebee",
    "legend.frameon": False,
}


@contextmanager
def drawing(height: float) -> Iterator[Figure]:
    """Yield an empty figure. Call `svg` inside the block, where the style holds."""
    with style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield Figure((WIDTH, height), layout="constrained")


def svg(figure: Figure, description: str) -> str:
    buffer = io.StringIO()
    no_metadata = dict.fromkeys(("Creator", "Date", "Format", "Type"))
    figure.savefig(buffer, format="svg", metadata=no_metadata)
    _, _, rest = buffer.getvalue().partition("<svg ")  # HTML takes no XML prologue
    return f'<svg role="img" aria-label="{html.escape(description)}" {rest}'


Curve = list[tuple[float, float]]  # the share of training done, and the loss there

# Losses in this first share of training are so large that they would flatten the rest.
_WARM_UP = 0.02


class _Line(msgspec.Struct):
    done: float
    text_loss: float | None = None
    graph_loss: float | None = None


def loss_part(runs: Mapping[tuple[str, float | None], Path], remark: str = "") -> Section | None:
    """Plot the losses of one run for each model and β.

    Each model has its own panel, because different losses cannot be compared.
    """
    panels: dict[str, dict[float | None, Curve]] = {}
    for (model, beta), path in runs.items():
        for side, curve in _read_curves(path).items():
            panels.setdefault(f"{printable(model)}: {side}", {})[beta] = curve
    if not panels:
        return None
    lines = (len(panels) + 1) // 2
    with drawing(2.7 * lines) as figure:
        for number, (title, curves) in enumerate(panels.items(), 1):
            axes = figure.add_subplot(lines, 2, number)
            axes.set(title=title, xlabel="Training done", xlim=(0, 1))
            axes.xaxis.set_major_formatter(PercentFormatter(1))
            for index, (beta, curve) in enumerate(curves.items()):
                axes.plot(
                    *zip(*curve, strict=True),
                    color=colormaps["viridis"](0.15 + 0.8 * index / len(curves)),
                    linewidth=1.2,
                    marker="." if len(curve) < 20 else "",  # a lone point draws no line
                    label=f"β = {beta_text(beta)}",
                )
            if limits := _limits(curves.values()):
                axes.set_ylim(limits)
            if len(curves) > 1:
                axes.legend(loc="upper right", ncols=3, columnspacing=1, handlelength=1.2)
        body = svg(figure, "Loss curves")
    caption = f"The mean loss as training went on. Its first {_WARM_UP:.0%} may be off the scale."
    return Section("loss", "Loss", f"{caption} {remark}".strip(), body)


def _limits(curves: Collection[Curve]) -> tuple[float, float] | None:
    losses = [loss for curve in curves for done, loss in curve if done > _WARM_UP]
    if len(set(losses)) < 2:
        return None
    span = max(losses) - min(losses)
    return min(losses) - 0.05 * span, max(losses) + 0.4 * span  # with room for the legend


def _read_curves(run: Path) -> dict[str, Curve]:
    path = run / LOG
    if not path.exists():
        return {}
    with storage.reading(path):
        lines = msgspec.json.Decoder(_Line).decode_lines(path.read_bytes())
    curves = {
        "text loss, per word pair": [
            (x.done, x.text_loss) for x in lines if x.text_loss is not None
        ],
        "graph loss, per triple": [
            (x.done, x.graph_loss) for x in lines if x.graph_loss is not None
        ],
    }
    return {side: curve for side, curve in curves.items() if curve}


def calibration_part(chances: Numbers, right: Mask, split: str) -> Section | None:
    if not len(chances):
        return None
    bins = np.minimum(chances * BINS, BINS - 1).astype(int)
    counts = np.bincount(bins, minlength=BINS)
    sizes = counts[counts > 0]
    said, true = (np.bincount(bins, x, BINS)[counts > 0] / sizes for x in (chances, right))
    errors = np.sqrt(said * (1 - said) / sizes)
    gap = calibration_error(chances.astype(float), right)
    with drawing(3.6) as figure:
        curve, tally = figure.subplots(1, 2)
        curve.plot([0, 1], [0, 1], color="#8c959f", linestyle="--", linewidth=1)
        curve.errorbar(said, true, errors, marker="o", markersize=4, capsize=2, color="#0b62a4")
        curve.set(ylabel="Share that is right", ylim=(-0.02, 1.02))
        curve.yaxis.set_major_formatter(PercentFormatter(1))
        bars = tally.bar((np.arange(BINS) + 0.5) / BINS, counts, 0.9 / BINS, color="#0b62a4")
        tally.bar_label(bars, [f"{count:,}" for count in counts])
        tally.set(ylabel="Answers", yticks=[])
        for axes in curve, tally:
            axes.set(xlabel="Probability", xlim=(0, 1), axisbelow=True)
            axes.xaxis.set_major_formatter(PercentFormatter(1))
        body = svg(figure, "Calibration curve")
    caption = (
        f"The first ten answers to the {split} split's queries. On the dashed line, they are right "
        f"as often as they say. The mean gap is {gap:.3f}, and the bars show how far luck alone "
        "would move a point. A true answer that the graph lacks counts as wrong. These queries are "
        "known to lack an answer, so their probabilities are higher than joiner predict gives."
    )
    return Section("calibration", "Can the probabilities be trusted?", caption, body)


_MOST_TICKS = 6
_DASHES = ("--", "-.", ":")


def beta_part(rows: Sequence[Summary]) -> Section | None:
    swept = [row for row in rows if row.beta is not None]
    betas = sorted({row.beta for row in swept if row.beta is not None})
    scores = scores_in(swept)
    if len(betas) < 2 or not scores:
        return None
    places = _places(betas)
    ticks = _spaced(places)
    columns = 2 if len(scores) in (1, 2, 4) else 3
    lines = math.ceil(len(scores) / columns)
    models = list(dict.fromkeys(row.label for row in rows))
    with drawing(2.7 * lines + 0.4) as figure:
        for number, score in enumerate(scores, 1):
            axes = figure.add_subplot(lines, columns, number)
            axes.set(title=SCORES[score].full, xlabel="β", xscale="log")
            for index, model in enumerate(models):
                own = [row for row in rows if row.label == model and score in row.mean]
                _draw_model(axes, own, score, places, index)
            axes.set_xticks([places[beta] for beta in ticks], [*map(beta_text, ticks)])
            axes.minorticks_off()
        keys = {
            label: handle
            for axes in figure.axes
            for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)
        }
        across = 3 if any(row.settings for row in rows) else 8
        figure.legend(keys.values(), keys.keys(), loc="outside upper center", ncols=across)
        body = svg(figure, "Score against β")

    caption = "β is on a log axis."
    if betas[0] == 0:
        caption += " β = 0, no coupling, stands apart at the left."
    if any(row.spread for row in rows):
        caption += " Bars and bands span one standard deviation over the seeds, each way."
    if len(swept) < len(rows):
        caption += " A model that has no β is a level line."
    return Section("beta", "Score against β", caption, body)


def _places(betas: list[float]) -> dict[float, float]:
    """Return each β's place on a log axis. Zero goes one step below the smallest other β."""
    least = next(beta for beta in betas if beta > 0)
    step = max(10.0, (betas[-1] / least) ** (1 / 4))
    return {beta: beta or least / step for beta in betas}


def _spaced(places: dict[float, float]) -> list[float]:
    """Keep the βs whose labels have room."""
    ratio = (max(places.values()) / min(places.values())) ** (1 / _MOST_TICKS)
    kept: list[float] = []
    for beta, place in places.items():
        if not kept or place >= places[kept[-1]] * ratio:
            kept.append(beta)
    return kept


def _draw_model(
    axes: Axes, rows: list[Summary], score: str, places: dict[float, float], index: int
) -> None:
    colour = f"C{index}"
    curve = []
    for row in rows:
        label, mean, spread = printable(row.label), row.mean[score], row.spread.get(score)
        if row.beta is None:
            dashes = _DASHES[index % len(_DASHES)]
            axes.axhline(mean, color=colour, linestyle=dashes, linewidth=1.3, label=label)
            if spread:
                axes.axhspan(mean - spread, mean + spread, color=colour, alpha=0.12, linewidth=0)
            continue
        place = places[row.beta]
        axes.errorbar(place, mean, spread, fmt="o", ms=4, capsize=3, color=colour, label=label)
        if row.beta > 0:
            curve.append((place, mean))
    if len(curve) > 1:
        axes.plot(*zip(*sorted(curve), strict=True), color=colour)
