"""Spread jobs over processes, and get the results back in order."""

import gc
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import (
    BrokenExecutor,
    Executor,
    ProcessPoolExecutor,
)
from itertools import chain, islice
from typing import Self

import numpy as np

from joiner.base.errors import JoinerError
from joiner.base.machine import usable_memory
from joiner.base.threads import Job, Result, map_in_order, thread_map

# The main process, which reads the inputs and holds the tables, needs this many bytes.
MAIN_MEMORY = 1_200_000_000
# Each worker process, with the jobs that are queued for it, needs this many bytes.
WORKER_MEMORY = 300_000_000
# More threads than this would mostly wait for the GIL.
MOST_THREADS = 8
# The garbage collector runs after this many new objects. At Python's default, it would walk the
# large tables again and again.
COLLECT_AFTER = 1_000_000
# This many jobs are done sooner than worker processes could start.
FEW_JOBS = 3


class Workers:
    """One executor for a whole command. Its processes start when there is enough to do.

    An executor that is passed in is left running. It may be on other machines, so jobs carry
    absolute paths and rely on no state of this process.
    """

    def __init__(self, count: int, executor: Executor | None = None) -> None:
        room = max(1, (usable_memory() - MAIN_MEMORY) // WORKER_MEMORY)
        self.count = count if executor else min(count, room)
        self._executor = executor
        self._owned = executor is None

    @property
    def local(self) -> bool:
        """Whether jobs are sure to see this machine's files."""
        return self._owned

    def __enter__(self) -> Self:
        _keep_freed_memory()
        self._thresholds = gc.get_threshold()
        gc.set_threshold(COLLECT_AFTER)
        return self

    def __exit__(self, *_: object) -> None:
        gc.set_threshold(*self._thresholds)
        if self._executor and self._owned:
            self._executor.shutdown(cancel_futures=True)
            self._executor = None

    def expect(self, work: Callable[[Job], Result], jobs: int) -> None:
        """Start the processes for at least so many jobs now, so that they are ready in time."""
        if self._owned and self.count > 1 and jobs > FEW_JOBS:
            for _ in range(min(jobs, self.count)):
                self._started().submit(callable, work)  # Receiving a function imports its module.

    def _started(self) -> Executor:
        if self._executor is None:
            spawn = multiprocessing.get_context("spawn")
            self._executor = ProcessPoolExecutor(self.count, spawn, _start_worker)
        return self._executor

    def map(self, work: Callable[[Job], Result], jobs: Iterable[Job]) -> Iterator[Result]:
        """Like `map`, holding only a few jobs in memory at a time."""
        jobs = iter(jobs)
        if self._executor is None:
            first = list(islice(jobs, FEW_JOBS + 1 if self.count > 1 else 0))
            jobs = chain(first, jobs)
            if len(first) <= FEW_JOBS:
                yield from map(work, jobs)
                return
        try:
            yield from map_in_order(self._started(), work, jobs, self.count + 1)
        except BrokenExecutor as error:
            raise JoinerError(
                "A worker process was stopped, perhaps for lack of memory. Try fewer --threads."
            ) from error

    def map_in_threads(
        self, work: Callable[[Job], Result], jobs: Iterable[Job], most: int = MOST_THREADS
    ) -> Iterator[Result]:
        """Like `map`, for NumPy's work on tables that are too large to send with each job."""
        if self.count == 1:
            yield from map(work, jobs)
            return
        threads = min(self.count, most)
        yield from thread_map(work, jobs, threads, ahead=threads)

    def pipeline(self, work: Callable[[Job], Result], jobs: Iterable[Job]) -> list[Result]:
        """Do the jobs one after another in a second thread, while this one makes the next."""
        return list(self.map_in_threads(work, jobs, most=1))


def _start_worker() -> None:
    _keep_freed_memory()
    gc.set_threshold(COLLECT_AFTER)
    _follow_parent()


def _keep_freed_memory() -> None:
    """Make glibc reuse freed memory, since page faults on fresh memory cost a tenth of the time.

    Once a block under 32 MB has been freed, glibc keeps blocks up to that size instead of returning
    them to the system. See M_MMAP_THRESHOLD in mallopt(3).
    """
    np.empty(30_000_000, np.uint8)


def _follow_parent() -> None:
    """Leave Ctrl-C to the parent, and do not outlive it if it is killed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def wait() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=wait, daemon=True).start()
