"""Loss curves, from the logs that runs keep."""

from collections.abc import Collection, Mapping
from pathlib import Path

import msgspec
from matplotlib import colormaps
from matplotlib.ticker import PercentFormatter

from joiner import storage
from joiner.report.drawing import drawing, svg
from joiner.report.markup import Part, beta_text, printable
from joiner.training.progress import LOG

Curve = list[tuple[float, float]]  # the share of training done, and the loss there

_WARM_UP = 0.02  # of training; the first losses are so large that they would flatten the rest


class _Line(msgspec.Struct):
    done: float
    text_loss: float | None = None
    graph_loss: float | None = None


def loss_part(runs: Mapping[tuple[str, float | None], Path], remark: str = "") -> Part | None:
    """Draw the run of each model and β. Models' losses differ in kind, so share no panel."""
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
    return Part("loss", "Loss", f"{caption} {remark}".strip(), body)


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
