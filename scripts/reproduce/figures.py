"""The paper's two figures, as SVG."""

from joiner.experiments.report.charts import drawing, svg
from scripts.reproduce.tables import BETA_SCORES, SweepRows, curve_label
from scripts.reproduce.variants import BETA, CURVES, GRAPH, METHODS, OTHER_BETAS, PAPER, SCHEDULES


def extraction(results: SweepRows) -> str:
    """Points, not bars, since the axis does not start at 0."""
    with drawing(3.6) as figure:
        axes = figure.add_subplot(
            title="Relation extraction", xlabel="Accuracy on pairs that the graph does not link, %"
        )
        axes.set_yticks(range(len(GRAPH)), [METHODS[key].label for key in GRAPH])
        axes.set_ylim(len(GRAPH) - 0.5, -0.5)
        unmeasured = set(range(len(GRAPH)))
        for number, schedule in enumerate(SCHEDULES):
            rows = enumerate(results.get(schedule, key) for key in GRAPH)
            scored = {place: row for place, row in rows if "extraction" in row.mean}
            unmeasured -= set(scored)
            axes.errorbar(
                [100 * row.mean["extraction"] for row in scored.values()],
                [place + 0.24 * number - 0.12 for place in scored],
                xerr=[100 * row.spread.get("extraction", 0) for row in scored.values()],
                fmt="so"[number],
                label=results.title(schedule),
            )
        for place in sorted(unmeasured):
            middle = axes.get_yaxis_transform()
            axes.text(0.5, place, "not measured", transform=middle, c="grey", va="center")
        if (alone := results.get(PAPER, "apart").mean.get("extractor")) is not None:
            axes.axvline(100 * alone, color="grey", ls="--", label="The extractor alone")
        figure.legend(loc="outside upper center", ncols=3)
        return svg(figure, "Accuracy of relation extraction with each method's embeddings")


def betas(results: SweepRows) -> str:
    swept = sorted([BETA, *OTHER_BETAS])
    measured = {title: score for title, score in BETA_SCORES.items() if results.has(score)}
    with drawing(3.2) as figure:
        for place, (title, score) in enumerate(measured.items(), 1):
            axes = figure.add_subplot(1, len(measured), place)
            axes.set(title=f"{title}, %", xlabel="β", xscale="log")
            axes.set_xticks(swept, [f"{beta:g}" for beta in swept])
            axes.minorticks_off()
            for number, (schedule, key) in enumerate(CURVES):
                means = {beta: results.get(schedule, key, beta).mean for beta in swept}
                points = {beta: 100 * mean[score] for beta, mean in means.items() if score in mean}
                label = curve_label(schedule, key)
                axes.plot(list(points), list(points.values()), marker="so"[number], label=label)
                if (apart := results.get(schedule, "apart").mean.get(score)) is not None:
                    axes.axhline(100 * apart, c=f"C{number}", ls=":", label="At β = 0")
            if place == 1:
                figure.legend(loc="outside upper center", ncols=4)
        return svg(figure, "Scores against β, for the paper's coupling and for ours")
