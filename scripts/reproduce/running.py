"""Train each run through a sweep, which can be stopped and continued, and keep its scores."""

import json
import time
from dataclasses import dataclass
from pathlib import Path

from joiner.experiments.sweep.results import RunResult, Trial
from joiner.experiments.sweep.schedule import run_sweep
from joiner.store import storage
from joiner.store.dataset import Dataset
from joiner.store.run import Run
from joiner_cli.common import log
from scripts.reproduce.duration import expected_seconds, in_words
from scripts.reproduce.methods import METHODS, Job, config_of
from scripts.reproduce.results import Results
from scripts.reproduce.tasks import Scores, Tasks

TRUST_SECONDS = 300  # of measured time, at which it counts as much as the first guess


@dataclass(frozen=True)
class Runner:
    dataset: Dataset
    tasks: Tasks
    folder: Path

    def expect(self, jobs: list[Job]) -> list[float]:
        """Print the time that is left, and return each job's part of it."""
        done = [job for job in jobs if self._scores_path(job).exists()]
        for job in {job.sweep: job for job in done}.values():
            self._train(job)  # it is trained, but its sweep refuses other data or settings
        extracting = bool(self.tasks.sentences)
        parts = [
            0.0 if job in done else expected_seconds(job, self.dataset, extracting) for job in jobs
        ]
        if left := sum(map(bool, parts)):
            log(f"{left} of {len(jobs)} runs to do. Expect about {in_words(sum(parts))}.")
        else:
            log(f"All {len(jobs)} runs are done.")
        return parts

    def finish(self, jobs: list[Job], expected: list[float]) -> Results:
        runs, started = [], time.monotonic()
        for number, job in enumerate(jobs):
            if expected[number]:
                spent = time.monotonic() - started
                pace = (TRUST_SECONDS + spent) / (TRUST_SECONDS + sum(expected[:number]))
                left = in_words(pace * sum(expected[number:]))
                log(f"[{number + 1}/{len(jobs)}] {job.sweep}/{_trial(job).name}; {left} left")
            runs.append((job, self._finish(job)))
        return Results(runs)

    def _train(self, job: Job) -> RunResult:
        trial = _trial(job)
        config = config_of(job.schedule, trial.model)
        sweep = run_sweep(
            self.folder / job.sweep,
            [trial.model],
            data=self.dataset.path,
            betas=[] if job.beta is None else [job.beta],
            seeds=1,
            configs=[config] if config else [],
            flags=job.flags,
        )
        return next(run for run in sweep.runs if run.path == trial.run_path(sweep.path))

    def _finish(self, job: Job) -> Scores | None:
        path = self._scores_path(job)
        if not path.exists():
            result = self._train(job)
            if result.error:
                log(f"It failed: {result.error}")
                return None
            scores = self.tasks.score(Run.open(result.path))
            with storage.replacing_file(path) as draft:
                draft.write_text(json.dumps(scores) + "\n", "utf-8")
        with storage.reading(path):
            kept: Scores = json.loads(path.read_bytes())
        return kept

    def _scores_path(self, job: Job) -> Path:
        outcome = _trial(job).outcome_path(self.folder / job.sweep)
        return outcome.with_suffix(f".tasks-{self.tasks.fingerprint}.json")


def _trial(job: Job) -> Trial:
    return Trial(METHODS[job.method].model, job.beta, job.seed)
