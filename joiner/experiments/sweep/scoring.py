"""Score a run on every task that it has the data for. Each task is named by its main score."""

from collections.abc import Callable
from pathlib import Path

import msgspec

from joiner.evaluation.link_prediction import evaluate_links
from joiner.evaluation.words import evaluate_alignment, evaluate_analogy, evaluate_similarity
from joiner.experiments.sweep.inputs import SweepInputs
from joiner.experiments.sweep.results import Outcome
from joiner.store.run import LOG, Run

Scores = dict[str, float | None]


def score_run(run: Run, inputs: SweepInputs, earlier: Outcome) -> Outcome:
    """Compute the scores that `earlier` lacks, and return them all."""
    manifest = run.manifest
    if earlier.seconds != manifest.seconds:  # the scored run was deleted and trained again
        earlier = Outcome()
    triples, graph = manifest.dataset.sizes.triples, manifest.settings.graph
    possible = {
        "valid_mrr": graph and triples["valid"],
        "mrr": graph and triples["test"],
        "alignment": graph and manifest.settings.text and len(run.anchors),
    } | dict.fromkeys(inputs.optional_scores(manifest.settings), True)
    found: Scores = {**earlier.scores, **dict.fromkeys(earlier.undefined)}
    for name, score in SCORERS.items():
        if possible.get(name) and not earlier.has(name):
            found |= score(run, inputs)
    return Outcome(
        {name: float(value) for name, value in found.items() if value is not None},
        manifest.seconds,
        loop_seconds=_loop_seconds(run),
        undefined=[name for name, value in found.items() if value is None],
    )


def _validation(run: Run, inputs: SweepInputs) -> Scores:
    return {"valid_mrr": evaluate_links(run, "valid", Path(inputs.data))["filtered"]["mrr"]}


def _link_prediction(run: Run, inputs: SweepInputs) -> Scores:
    links = evaluate_links(run, "test", Path(inputs.data))
    scores: Scores = {name: links["filtered"][name] for name in ("mrr", "hits@10")}
    for end in "head", "tail":
        scores[f"{end}_hits@10"] = links["filtered"][end]["hits@10"]
        scores[f"raw_{end}_hits@10"] = links["raw"][end]["hits@10"]
    return scores


def _analogy(run: Run, inputs: SweepInputs) -> Scores:
    """Score the questions of all the files together."""
    files = [evaluate_analogy(run, Path(p), inputs.top, inputs.encoding) for p in inputs.questions]

    def accuracy(tallies: list[dict[str, int]], *counted: str) -> float | None:
        total = sum(tally[key] for tally in tallies for key in counted)
        return sum(tally["correct"] for tally in tallies) / total if total else None

    return {
        "analogy": accuracy(files, "asked"),
        "analogy_of_all": accuracy(files, "asked", "skipped"),
        "semantic": accuracy([file["groups"]["semantic"] for file in files], "asked"),
        "syntactic": accuracy([file["groups"]["syntactic"] for file in files], "asked"),
    }


def _similarity(run: Run, inputs: SweepInputs) -> Scores:
    assert inputs.pairs
    return {"similarity": evaluate_similarity(run, Path(inputs.pairs), inputs.encoding)["spearman"]}


def _alignment(run: Run, inputs: SweepInputs) -> Scores:
    return {"alignment": evaluate_alignment(run)["hits@1"]}


def _extraction(run: Run, inputs: SweepInputs) -> Scores:
    # scikit-learn is slow to import, and most sweeps do without it.
    from joiner.relations.extraction.evaluate import evaluate_relations
    from joiner.relations.extraction.labelled_sentences import load_labelled

    paths = [Path(path) for path in inputs.sentences]
    figures = evaluate_relations(load_labelled(run, paths, encoding=inputs.encoding))
    return {
        "extraction": figures["unlinked"]["combined"],
        "extractor": figures["unlinked"]["extractor"],
        "extraction_of_all": figures["all"]["combined"],
        "extractor_of_all": figures["all"]["extractor"],
        "extraction_tuned_on_test": figures["paper"]["combined"],
    }


SCORERS: dict[str, Callable[[Run, SweepInputs], Scores]] = {
    "valid_mrr": _validation,
    "mrr": _link_prediction,
    "analogy": _analogy,
    "similarity": _similarity,
    "alignment": _alignment,
    "extraction": _extraction,
}


def _loop_seconds(run: Run) -> float | None:
    """Return the time of the training loop, from the log. It does not include compiling."""
    path = run.path / LOG
    lines = path.read_bytes().splitlines() if path.exists() else []
    return float(msgspec.json.decode(lines[-1])["seconds"]) if lines else None
