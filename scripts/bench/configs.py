"""Each tuned file of configs/, which is then made to state the figure that it gave."""

import re

from scripts.bench.table import Row, Table
from scripts.bench.workbench import Workbench
from scripts.command import Figures

TARGETS = {
    "fb15k-237/transe.toml": ("mrr", 0.31),
    "fb15k-237/transh.toml": ("hits@10", 0.49),
    "fb15k-237/transd.toml": ("hits@10", 0.49),
    "fb15k-237/distmult.toml": ("mrr", 0.32),
    "wn18rr/transe.toml": ("hits@10", 0.50),
    "wn18rr/distmult.toml": ("mrr", 0.42),
}
LABELS = {"mrr": "MRR", "hits@10": "Hits@10"}
LONGEST = 900  # seconds


def tuned(bench: Workbench) -> Table:
    rows, figures = [], {}
    for folder, dataset in {"fb15k-237": bench.graph_only, "wn18rr": bench.wordnet}.items():
        for path in sorted((bench.configs / folder).glob("*.toml")):
            name = f"{folder}/{path.name}"
            figures[name] = scores = bench.score("config", dataset, "--config", path)
            stated = ", ".join(f"{label} {scores[key]:.3f}" for key, label in LABELS.items())
            line = f"# Measured on the test split: {stated}."
            path.write_text(re.sub(r"(?m)^# Measured.*$", line, path.read_text("utf-8")), "utf-8")
            rows.append(_row(name, scores))
    return Table([*LABELS.values(), "Training"], rows, figures)


def _row(name: str, scores: Figures) -> Row:
    cells = [*(format_score(scores, key) for key in LABELS), f"{scores['seconds']:.0f} s"]
    if name not in TARGETS:
        return Row(f"`{name}`", cells)
    key, least = TARGETS[name]
    met = scores[key] >= least and scores["seconds"] <= LONGEST
    return Row(f"`{name}`", cells, f"{LABELS[key]} {least}; {LONGEST} s", met)


def format_score(scores: Figures, key: str) -> str:
    return format(scores[key], ".1%" if key == "analogy" else ".3f") if key in scores else ""
