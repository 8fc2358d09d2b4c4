"""The training loop: rounds, with the checks and checkpoints that come between them."""

import math
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

from joiner.base import progress
from joiner.base.errors import JoinerError, Stopped
from joiner.training.checkpoint import ExtraArrays, Position, read_checkpoint, write_checkpoint
from joiner.training.log import Log, Status
from joiner.training.model import Model
from joiner.training.reranking import Reranking
from joiner.training.validation import Validation


class Interrupts:
    """Turns SIGINT, SIGTERM and SIGHUP into KeyboardInterrupt, which can be deferred.

    It does nothing outside the main thread, since only that thread receives signals.
    """

    def __init__(self) -> None:
        self._holding = self._pending = False
        self._earlier: dict[int, Any] = {}

    def __enter__(self) -> Self:
        if threading.current_thread() is threading.main_thread():
            under_nohup = signal.getsignal(signal.SIGHUP) == signal.SIG_IGN
            for number in [signal.SIGINT, signal.SIGTERM] + [signal.SIGHUP] * (not under_nohup):
                self._earlier[number] = signal.signal(number, self._receive)
        return self

    def __exit__(self, *_: object) -> None:
        for number, handler in self._earlier.items():
            signal.signal(number, handler)

    @contextmanager
    def held(self) -> Iterator[None]:
        """Defer any interrupt until the block has ended."""
        self._holding = True
        try:
            yield
        finally:
            self._holding = False
        if self._pending:
            raise KeyboardInterrupt

    def hold_from_now(self) -> None:
        self._holding = True

    def _receive(self, *_: object) -> None:
        self._pending = True
        if not self._holding:
            raise KeyboardInterrupt


CHECKPOINT_SECONDS = 300
# By default, checkpoints are spaced so that they take at most 1% of the time on a slow disk.
TRAINING_PER_CHECKPOINT_SECOND = 100


class TrainingLoop:
    def __init__(
        self, model: Model, validation: Validation, reranking: Reranking, folder: Path
    ) -> None:
        self._model, self._validation = model, validation
        self._reranking, self._folder = reranking, folder
        self.position = read_checkpoint(folder, model.state(), self._extra_arrays())
        # The job may be divided into another number of rounds than when the checkpoint was written.
        self.position.rounds = round(self.position.done * model.rounds)
        # If the reranker is already fitted, its held-out triples must rejoin the training set now,
        # because there may be no round left to do that in.
        if reranking.learnt:
            reranking.before_round(model, self.position.done)
        validation.checks = self.position.checks
        self._log = Log(folder, self.position.log_bytes, self.position.done)

    def finish(self, checkpoint_every: float | None) -> Position:
        position = self.position
        if position.rounds:
            progress.note(f"Resuming from {position.done:.0%}")
        wait = CHECKPOINT_SECONDS if checkpoint_every is None else checkpoint_every
        due = time.monotonic() + wait
        with Interrupts() as signals:
            try:
                while self._validate() and position.done < 1:
                    self._reranking.before_round(self._model, position.done)
                    with signals.held():
                        self._take_round()
                        if (now := time.monotonic()) >= due:
                            self.save()
                            cost = (time.monotonic() - now) * (checkpoint_every is None)
                            due = time.monotonic() + max(
                                wait, TRAINING_PER_CHECKPOINT_SECOND * cost
                            )
                self._check_not_diverged()
                self._reranking.finish(self._model, self._validation.best_vectors)
            except KeyboardInterrupt:
                signals.hold_from_now()  # a second signal must not cost the checkpoint
                self.save()
                raise Stopped(position.done) from None
        return position

    def save(self) -> None:
        self._check_not_diverged()
        self.position.log_bytes = self._log.size
        write_checkpoint(self._folder, self.position, self._model.state(), self._extra_arrays())

    def _extra_arrays(self) -> ExtraArrays:
        prior_means = self._model.prior_means
        return {
            "best": self._validation.best_vectors,
            "reranker": self._reranking.learnt,
            "encoder": prior_means.fitted if prior_means else {},
        }

    def _take_round(self) -> None:
        model, position, started = self._model, self.position, time.monotonic()
        model.run_round(position.rounds)
        position.rounds += 1
        position.done = position.rounds / model.rounds
        position.seconds += time.monotonic() - started
        losses = model.text.take_loss(), model.graph.take_loss()
        if not all(math.isfinite(loss or 0) for loss in losses):
            raise self._diverged()
        self._log.add(Status(position.done, position.seconds, *model.items(position.done), *losses))

    def _validate(self) -> bool:
        """Check the validation split if it is time to. Return whether training should go on."""
        if self._validation.is_due(self.position.done):
            self._check_not_diverged()
            check = self._validation.check(self.position.done)
            progress.note(f"Graph epoch {check.epoch:,}: validation MRR {check.mrr:.4f}")
        return not self._validation.is_out_of_patience()

    def _check_not_diverged(self) -> None:
        if not self._model.is_sound():
            raise self._diverged()

    def _diverged(self) -> JoinerError:
        return JoinerError(
            f"Training diverged at {self.position.done:.0%}, and those vectors were not saved.\n"
            "Lower text.rate or graph.rate, or β under --coupling score."
        )
