"""Spread work that releases the GIL, as NumPy's and the kernels' does, over threads."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from joiner.base.machine import usable_cpus

Job = TypeVar("Job")
Result = TypeVar("Result")

ROWS = 4096  # of a block: a few MB of vectors, which stay in the cache from one step to the next


def streamed(work: Callable[[Job], Result], jobs: Iterable[Job], threads: int) -> Iterator[Result]:
    """Like `map`. Only a job or so for each thread is ahead of the caller, to spare memory."""
    threads = min(threads, usable_cpus())
    ahead: deque[Future[Result]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        for job in jobs:
            ahead.append(pool.submit(work, job))
            if len(ahead) > threads + 1:
                yield ahead.popleft().result()
        while ahead:
            yield ahead.popleft().result()


def blocks(count: int, size: int = ROWS) -> list[slice]:
    return [slice(start, start + size) for start in range(0, count, size)]


def by_block(work: Callable[[slice], Result], count: int, threads: int) -> list[Result]:
    """The blocks do not depend on the number of threads, so neither do the results."""
    if count <= ROWS or threads == 1:
        return list(map(work, blocks(count)))
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(work, blocks(count)))
