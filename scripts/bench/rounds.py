"""Time rounds inside one process. Models take turns, so the machine's moods fall on all alike."""

import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from joiner.config.configure import configure
from joiner.preprocess.anchors.finding import anchors_of
from joiner.store.dataset import Dataset
from joiner.training.model import Model
from joiner.training.plan import settle


def start_model(name: str, data: Path, scratch: Path, **flags: object) -> Model:
    dataset = Dataset.open(data)
    anchors = anchors_of(dataset)
    model = Model(
        settle(configure(name, None, flags)[1], dataset, anchors), dataset, anchors, scratch
    )
    model.load_kernels()
    return model


class Abreast:
    """Two runs at once, which share nothing: the most that two threads can give."""

    def __init__(self, *models: Model) -> None:
        self._models, self._pool = models, ThreadPoolExecutor(len(models))
        self.rounds = models[0].rounds

    def run_round(self, number: int) -> None:
        list(self._pool.map(lambda model: model.run_round(number), self._models))


def time_in_turn(models: Sequence[Model | Abreast], share: float = 1.0) -> list[float]:
    """Return the seconds that each whole run would take, from an even sample of its rounds."""
    seconds, taken, turns = [0.0] * len(models), [0] * len(models), round(100 * share)
    for turn in range(turns):
        for place, model in enumerate(models):
            first = model.rounds * turn // turns
            started = time.perf_counter()
            for number in range(first, first + model.rounds // 100):
                model.run_round(number)
                taken[place] += 1
            seconds[place] += time.perf_counter() - started
    return [s * model.rounds / n for s, model, n in zip(seconds, models, taken, strict=True)]
