"""The scores of all runs, as means over the seeds."""

from dataclasses import dataclass
from statistics import fmean, stdev

from scripts.reproduce.methods import METHODS, PAPER, Job
from scripts.reproduce.tasks import Scores


@dataclass(frozen=True)
class Mean:
    value: float
    spread: float | None  # the sample standard deviation; None for one seed


@dataclass(frozen=True)
class Results:
    runs: list[tuple[Job, Scores | None]]  # None where the run failed

    def mean(
        self, schedule: str, method: str, score: str, beta: float | None = None
    ) -> Mean | None:
        values = [s[score] for s in self._scores(schedule, method, beta) if s and score in s]
        return Mean(fmean(values), stdev(values) if values[1:] else None) if values else None

    def has(self, score: str) -> bool:
        return any(scores and score in scores for _, scores in self.runs)

    def has_failed(self, schedule: str, method: str) -> bool:
        return None in self._scores(schedule, method, None)

    def title(self, schedule: str) -> str:
        seeds = len({job.seed for job, _ in self.runs if job.schedule == schedule})
        name = "The paper's settings" if schedule == PAPER else "joiner's defaults"
        return f"{name}, {seeds} seed{'s' * (seeds > 1)}"

    def _scores(self, schedule: str, method: str, beta: float | None) -> list[Scores | None]:
        wanted = schedule, method, METHODS[method].beta if beta is None else beta
        return [s for job, s in self.runs if (job.schedule, job.method, job.beta) == wanted]
