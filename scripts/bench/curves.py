"""The README's plot of accuracy against time, from the figures that three sections saved."""

import json
from collections.abc import Sequence
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, MultipleLocator, PercentFormatter

from joiner.experiments.report.charts import drawing, svg

SOURCES = "text", "biggraph", "completion"
OURS, PEERS = "#0b62a4", ("#b84a00", "#6e40aa")


def draw(folder: Path) -> str:
    text, graph, default = (json.loads((folder / f"{x}.json").read_bytes()) for x in SOURCES)
    with drawing(3.7) as figure:
        words, links = figure.subplots(1, 2)
        words.set(title="Words: analogy accuracy, from 16M tokens")
        words.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
        _plot(words, text["curve"], "joiner", OURS)
        for name, colour in zip(("gensim", "fastText"), PEERS, strict=True):
            _plot(words, [(text[name]["seconds"], text[name]["analogy"])], name, colour, "s")

        links.set(title="Graph: MRR on FB15k-237")
        reranked, peer = default["fb15k-237"], graph["biggraph"]
        point = reranked["seconds"][0], reranked["filtered"]["mrr"]
        _plot(links, [point], "joiner, default", OURS, "D")
        _plot(links, graph["curve"], "joiner, ComplEx", OURS)
        epochs = list(zip(peer["seconds"], peer["mrr"], strict=True))
        _plot(links, epochs, "PyTorch-BigGraph, ComplEx", PEERS[0], "s")

        for axes in words, links:
            axes.set(xscale="log", xlabel="Seconds of training, on two cores")
            axes.xaxis.set_major_formatter(FuncFormatter(lambda x, _: f"{x:g}"))
            axes.yaxis.set_major_locator(MultipleLocator(0.05))
            axes.legend(loc="lower right", frameon=True)
        return svg(figure, "Accuracy against training time, for joiner and its peers")


def _plot(
    axes: Axes, points: Sequence[Sequence[float]], label: str, colour: str, marker: str = "o"
) -> None:
    line = "-" if len(points) > 1 else ""
    axes.plot(*zip(*points, strict=True), marker + line, color=colour, markersize=5, label=label)
