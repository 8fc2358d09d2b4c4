"""How well the default model completes a graph, and what the text adds to that."""

import json
from pathlib import Path

from joiner.evaluation.link_prediction import rank_split
from joiner.store.run import Run
from joiner_eval.ranking import summarise
from scripts import markdown
from scripts.bench.quality import tenth
from scripts.bench.workbench import BRIEF_GRAPH, ResultTable, TimedRun, Workbench
from scripts.command import Figures, joiner

GRAPHS = {"codex-s": "CoDEx-S", "wn18rr": "WN18RR", "fb15k-237": "FB15k-237"}
PUBLISHED = [  # MRR in that order, hardware and time
    ["ComplEx with relation prediction", "0.473", "0.488", "0.388", "", "1 to 12 hours"],
    ["NBFNet", "", "0.551", "0.415", "Four V100 GPUs", ""],
    ["SimKGC, with BERT", "", "0.666", "0.336", "Four V100 GPUs", "Under 3 hours"],
    ["MoCoKGC", "", "0.742", "", "", ""],
    ["DIFT, with a 7B language model", "", "", "0.439", "", ""],
]


def graph_files(bench: Workbench, graph: str) -> dict[str, Path]:
    names = {
        "--triples": "train",
        **{f"--{x}": x for x in ("valid", "test", "names", "descriptions")},
    }
    return {flag: bench.data / graph / f"{name}.tsv" for flag, name in names.items()}


def default_run(bench: Workbench, graph: str) -> TimedRun:
    if graph not in bench.described:
        dataset, brief = (
            bench.preprocess(graph, graph_files(bench, graph)),
            ("--epochs", 1, *BRIEF_GRAPH),
        )
        # The kernels are the same for every graph, so only the first needs a run to compile them.
        bench.described[graph] = bench.train(graph, dataset, brief=() if bench.described else brief)
    return bench.described[graph]


def completion(bench: Workbench) -> ResultTable:
    rows, figures = [], {}
    for graph, title in GRAPHS.items():
        training = default_run(bench, graph)
        ranking = bench.time("eval", "links", training.run, "--json")
        result, times = json.loads(ranking.output), (training.timing.seconds, ranking.seconds)
        figures[graph] = result | {"seconds": times}
        scores = (
            *map(result["filtered"].get, ("mrr", "hits@1", "hits@10")),
            result["vectors"]["filtered"]["mrr"],
        )
        rows.append([title, *(f"{x:.3f}" for x in scores), *(f"{x:.0f} s" for x in times)])
    columns = ["MRR", "Hits@1", "Hits@10", "MRR, vectors alone", "`train`", "`eval links`"]
    return ResultTable(columns, rows, figures)


def against_published(figures: Figures) -> str:
    """`figures` are those of `completion`."""
    times = [figures[graph]["seconds"][0] for graph in GRAPHS]
    ours = [f"**{figures[graph]['filtered']['mrr']:.3f}**" for graph in GRAPHS]
    cost = ["**Two CPU cores**", f"**{min(times):.0f} to {max(times):.0f} s**"]
    header = ["MRR", *GRAPHS.values(), "Hardware", "Training"]
    return markdown.table(header, [["**joiner**", *ours, *cost], *PUBLISHED])


def without_validation(bench: Workbench) -> ResultTable:
    """Train with no validation split. Its triples join the test file, to be filtered as usual."""
    rows, figures = [], {}
    for graph, title in GRAPHS.items():
        files, both = graph_files(bench, graph), bench.folder / "test-and-valid.tsv"
        test = files["--test"].read_text("utf-8")
        both.write_text(test + files.pop("--valid").read_text("utf-8"), "utf-8")
        dataset = bench.preprocess("unvalidated", files | {"--test": both})
        ranks = rank_split(Run.open(bench.train("unvalidated", dataset, brief=()).run))
        figures[graph] = summarise(ranks.filtered[: len(test.splitlines())])
        rows.append([title, *(f"{figures[graph][key]:.3f}" for key in ("mrr", "hits@10"))])
    return ResultTable(["MRR", "Hits@10"], rows, figures)


def text_gain(bench: Workbench) -> ResultTable:
    freebase = graph_files(bench, "fb15k-237")
    cases = {
        "WN18RR, descriptions": graph_files(bench, "wn18rr"),
        "A tenth of FB15k-237, descriptions": freebase | {"--triples": tenth(bench)},
        "FB15k-237, `enwiki-links/`": bench.files.graph | bench.files.hyperlinked,
    }
    rows = []
    figures: Figures = {}
    for title, files in cases.items():
        if files == graph_files(bench, "wn18rr"):
            joint = bench.score(default_run(bench, "wn18rr").run)
        else:
            joint = bench.train_and_score("gain", bench.preprocess("with-text", files))
        # At β = 0 the graph trains as it would alone, so the text need not be trained.
        alone = bench.preprocess(
            "no-text", {flag: files[flag] for flag in ("--triples", "--valid", "--test")}
        )
        both = [
            bench.train_and_score("gain", alone, "--beta", 0),
            joint,
        ]
        figures[title] = both
        rows.append([title, *(f"{each[key]:.3f}" for key in ("mrr", "hits@10") for each in both)])
    return ResultTable(["MRR, β = 0", "MRR", "Hits@10, β = 0", "Hits@10"], rows, figures)


def classification(bench: Workbench) -> ResultTable:
    folder, with_false = bench.data / "codex-s", bench.run_path("codex-false")
    false = folder / "valid-negatives.tsv"
    files = {
        f"--{role}": folder / f"{role}.tsv" for role in ("valid", "test", "names", "descriptions")
    }
    dataset = bench.preprocess(
        "codex-false", {"--triples": folder / "train.tsv", "--false": false} | files
    )
    joiner("train", "--data", dataset, "--out", with_false, "--overwrite")
    runs = {
        "CoDEx-S": default_run(bench, "codex-s").run,
        "With the validation negatives as `--false`": with_false,
    }
    negatives = "--negatives", folder / "test-negatives.tsv", "--valid-negatives", false
    figures = {label: joiner("eval", "triples", run, *negatives) for label, run in runs.items()}
    keys = "accuracy", "f1", "calibration_error"
    rows = [[label, *(f"{own[key]:.3f}" for key in keys)] for label, own in figures.items()]
    return ResultTable(["Accuracy", "F1", "Calibration error"], rows, figures)
