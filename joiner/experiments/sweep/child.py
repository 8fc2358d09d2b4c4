"""The process that trains and scores one run: a task on standard input, its outcome on output."""

import os
import signal
import sys
import threading
import time
from pathlib import Path

import msgspec
from msgspec.structs import replace

from joiner.base.errors import Busy, JoinerError
from joiner.base.machine import usable_cpus
from joiner.config.settings import Settings
from joiner.evaluation.link_prediction import evaluate_links
from joiner.evaluation.words import evaluate_alignment, evaluate_analogy, evaluate_similarity
from joiner.experiments.sweep.results import Outcome
from joiner.experiments.sweep.schedule import differences
from joiner.experiments.sweep.task import POLL_SECONDS, Inputs, Task
from joiner.store.dataset import Dataset
from joiner.store.run import Run
from joiner.training.train import train

BUSY_SECONDS = 120  # an earlier attempt may still be writing its checkpoint


def main() -> None:
    task = msgspec.json.decode(sys.stdin.buffer.readline(), type=Task)
    threading.Thread(target=_follow_parent, daemon=True).start()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        if changed := differences(task.fingerprints, task.inputs.fingerprints()):
            raise JoinerError(f"Since the sweep started, {changed[0]} changed.")
        run = _train(task)
        outcome = Outcome(score_run(run, task.inputs), run.manifest.seconds)
    except (JoinerError, OSError) as error:
        outcome = Outcome(error=str(error))
    except MemoryError:
        outcome = Outcome(error="Out of memory. Try fewer --jobs.")
    sys.stdout.buffer.write(msgspec.json.encode(outcome))


def _follow_parent() -> None:
    """The parent holds standard input open for as long as it lives."""
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)


def _train(task: Task) -> Run:
    out, dataset = task.trial.run_path(Path(task.mark).parent), Dataset.open(Path(task.inputs.data))
    deadline = time.monotonic() + BUSY_SECONDS
    while True:
        try:
            return train(task.trial.model, _settings(task), dataset, out, resume=True)
        except Busy:
            if time.monotonic() > deadline:
                raise
            time.sleep(POLL_SECONDS)


def _settings(task: Task) -> Settings:
    settings, trial = task.settings, task.trial
    threads, coupling = settings.threads, settings.coupling
    if threads == "auto":
        threads = max(usable_cpus() // task.sharing, 1)
    if coupling and trial.beta is not None:
        coupling = replace(coupling, beta=trial.beta)
    return replace(settings, seed=trial.seed, threads=threads, coupling=coupling)


if __name__ == "__main__":
    main()


def score_run(run: Run, inputs: Inputs) -> dict[str, float]:
    scores: dict[str, float | None] = {}
    data, triples = Path(inputs.data), run.manifest.dataset.sizes.triples
    words, entities = ("words" in run.manifest.vectors), ("entities" in run.manifest.vectors)
    if entities and triples["valid"]:
        scores["valid_mrr"] = evaluate_links(run, "valid", data)["filtered"]["mrr"]
    if entities and triples["test"]:
        filtered = evaluate_links(run, "test", data)["filtered"]
        scores.update({name: filtered[name] for name in ("mrr", "hits@10")})
    if words and inputs.questions:
        answered = evaluate_analogy(run, Path(inputs.questions), encoding=inputs.encoding)
        scores["analogy"] = answered["accuracy"]
    if words and inputs.pairs:
        compared = evaluate_similarity(run, Path(inputs.pairs), inputs.encoding)
        scores["similarity"] = compared["spearman"]
    if words and entities and len(run.anchors):
        scores["alignment"] = evaluate_alignment(run)["hits@1"]
    return {name: float(score) for name, score in scores.items() if score is not None}
