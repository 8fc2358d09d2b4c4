"""The paper's two figures, as SVG."""

from joiner.experiments.report.charts import drawing, svg
from scripts.reproduce.methods import BETA, CURVES, METHODS, OTHER_BETAS, SCHEDULES
from scripts.reproduce.results import Results
from scripts.reproduce.tables import BETA_SCORES, EXTRACTION, GRAPH, curve_label


def extraction(results: Results) -> str:
    """Points, not bars, since the axis does not start at 0."""
    with drawing(3.6) as figure:
        axes = figure.add_subplot(
            title="Relation extraction", xlabel="Accuracy on pairs that the graph does not link, %"
        )
        axes.set_yticks(range(len(GRAPH)), [METHODS[key].label for key in GRAPH])
        axes.set_ylim(len(GRAPH) - 0.5, -0.5)
        for number, schedule in enumerate(SCHEDULES):
            means = [results.mean(schedule, key, EXTRACTION) for key in GRAPH]
            axes.errorbar(
                [100 * mean.value for mean in means if mean],
                [place + 0.24 * number - 0.12 for place, mean in enumerate(means) if mean],
                xerr=[100 * (mean.spread or 0) for mean in means if mean],
                fmt="so"[number],
                label=results.title(schedule),
            )
        for place, key in enumerate(GRAPH):
            if not any(results.mean(schedule, key, EXTRACTION) for schedule in SCHEDULES):
                middle = axes.get_yaxis_transform()
                axes.text(0.5, place, "not measured", transform=middle, c="grey", va="center")
        if alone := results.mean(SCHEDULES[0], "apart", "extractor, unlinked"):
            axes.axvline(100 * alone.value, color="grey", ls="--", label="The extractor alone")
        figure.legend(loc="outside upper center", ncols=3)
        return svg(figure, "Accuracy of relation extraction with each method's embeddings")


def betas(results: Results) -> str:
    swept = sorted([BETA, *OTHER_BETAS])
    measured = {title: score for title, score in BETA_SCORES.items() if results.has(score)}
    with drawing(3.2) as figure:
        for place, (title, score) in enumerate(measured.items(), 1):
            axes = figure.add_subplot(1, len(measured), place)
            axes.set(title=f"{title}, %", xlabel="β", xscale="log")
            axes.set_xticks(swept, [f"{beta:g}" for beta in swept])
            axes.minorticks_off()
            for number, (schedule, key) in enumerate(CURVES):
                means = {b: mean for b in swept if (mean := results.mean(schedule, key, score, b))}
                values = [100 * mean.value for mean in means.values()]
                label = curve_label(schedule, key)
                axes.plot(list(means), values, marker="so"[number], label=label)
                if apart := results.mean(schedule, "apart", score):
                    axes.axhline(100 * apart.value, c=f"C{number}", ls=":", label="At β = 0")
            if place == 1:
                figure.legend(loc="outside upper center", ncols=4)
        return svg(figure, "Scores against β, for the paper's coupling and for ours")
