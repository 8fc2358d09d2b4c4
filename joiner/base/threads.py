"""Spread work that releases the GIL, as NumPy's and the kernels' does, over threads."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from typing import TypeVar

from joiner.base.machine import usable_cpus

Job = TypeVar("Job")
Result = TypeVar("Result")

# A block of this many rows is a few MB of vectors, which stay in the cache between operations.
ROWS = 4096


def thread_map(
    work: Callable[[Job], Result], jobs: Iterable[Job], threads: int, ahead: int = 0
) -> Generator[Result, None, None]:
    """Like `map`, in threads. Leaving early drops the jobs that have not started.

    To spare memory, only one job more than there are threads is ahead of the caller. Jobs of very
    unequal length need a larger `ahead`, or the threads would wait for the longest.
    """
    threads = min(threads, usable_cpus())
    with ThreadPoolExecutor(threads) as pool:
        yield from map_in_order(pool, work, jobs, ahead or threads + 1)


def map_in_order(
    executor: Executor, work: Callable[[Job], Result], jobs: Iterable[Job], ahead: int
) -> Iterator[Result]:
    """Unlike `Executor.map`, take jobs only as the results are used."""
    pending: deque[Future[Result]] = deque()
    try:
        for job in jobs:
            pending.append(executor.submit(work, job))
            if len(pending) > ahead:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        for future in pending:
            future.cancel()


def in_background(work: Callable[[Job], Result], jobs: Iterable[Job]) -> list[Future[Result]]:
    """Start the jobs, one after another in one thread, and return at once."""
    pool = ThreadPoolExecutor(1)
    futures = [pool.submit(work, job) for job in jobs]
    pool.shutdown(wait=False)
    return futures


def blocks(count: int, size: int = ROWS) -> list[slice]:
    return [slice(start, start + size) for start in range(0, count, size)]


def by_block(work: Callable[[slice], Result], count: int, threads: int) -> list[Result]:
    """Call `work` on each block of rows. The results do not depend on the number of threads."""
    if count <= ROWS or threads == 1:
        return list(map(work, blocks(count)))
    return list(thread_map(work, blocks(count), threads, ahead=count))
