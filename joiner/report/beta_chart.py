"""Each score against β."""

import math
from collections.abc import Sequence

from matplotlib.axes import Axes

from joiner.report.drawing import drawing, svg
from joiner.report.markup import Part, beta_text, printable
from joiner.sweep.results import SCORES, Summary, scores_in

_MOST_TICKS = 6
_DASHES = ("--", "-.", ":")


def beta_part(rows: Sequence[Summary]) -> Part | None:
    swept = [row for row in rows if row.beta is not None]
    betas = sorted({row.beta for row in swept if row.beta is not None})
    scores = scores_in(swept)
    if len(betas) < 2 or not scores:
        return None
    places = _places(betas)
    ticks = _spaced(places)
    columns = 2 if len(scores) in (1, 2, 4) else 3
    lines = math.ceil(len(scores) / columns)
    models = list(dict.fromkeys(row.model for row in rows))
    with drawing(2.7 * lines + 0.4) as figure:
        for number, score in enumerate(scores, 1):
            axes = figure.add_subplot(lines, columns, number)
            axes.set(title=SCORES[score].full, xlabel="β", xscale="log")
            for index, model in enumerate(models):
                own = [row for row in rows if row.model == model and score in row.mean]
                _draw_model(axes, own, score, places, index)
            axes.set_xticks([places[beta] for beta in ticks], [*map(beta_text, ticks)])
            axes.minorticks_off()
        keys = {
            label: handle
            for axes in figure.axes
            for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)
        }
        figure.legend(keys.values(), keys.keys(), loc="outside upper center", ncols=8)
        body = svg(figure, "Score against β")

    caption = "β is on a log axis."
    if betas[0] == 0:
        caption += " β = 0, no coupling, stands apart at the left."
    if any(row.spread for row in rows):
        caption += " Bars and bands span one standard deviation over the seeds, each way."
    if len(swept) < len(rows):
        caption += " A model that has no β is a level line."
    return Part("beta", "Score against β", caption, body)


def _places(betas: list[float]) -> dict[float, float]:
    """A log axis has no zero, so β = 0 goes a step below the smallest of the others."""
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
        label, mean, spread = printable(row.model), row.mean[score], row.spread.get(score)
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
