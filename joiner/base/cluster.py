"""A Dask cluster as an executor. Its machines have joiner installed and share a file system."""

import logging
import os
import secrets
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Executor, Future
from contextlib import closing, contextmanager
from functools import partial
from importlib.metadata import version
from pathlib import Path
from traceback import walk_tb
from typing import Any, ParamSpec, TypeVar

from joiner.base.errors import JoinerError, UsageError

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

CONNECT_SECONDS = 5
FIRST_WORKER_SECONDS = 60


class SchedulerLost(JoinerError):
    """No job can finish any more."""


class Cluster(Executor):
    def __init__(self, client: Any, address: str) -> None:
        self._client, self._address = client, address
        self.threads: Counter[str] = Counter()  # by host, as they were at the start
        for worker in client.scheduler_info(n_workers=-1)["workers"].values():
            self.threads[worker["host"]] += worker["nthreads"]

    def submit(
        self, fn: Callable[Arguments, Result], /, *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> Future[Result]:
        """Run a job on the cluster, and release it as soon as it is done.

        Dask's own executor keeps a finished job, and runs it again if its worker then dies. That
        would rewrite files while they are being read.
        """
        from distributed import KilledWorker

        if self._client.status != "running":
            raise self._lost()
        local: Future[Result] = Future()
        local.set_running_or_notify_cancel()  # closing the client is what cancels jobs

        def relay(remote: Any) -> None:
            try:
                result = remote.result()
                remote.release()
                local.set_result(result)
            except KilledWorker:
                cause = "Every Dask worker that took this job died, perhaps for lack of memory."
                local.set_exception(JoinerError(cause))
            except BaseException as error:
                lost = isinstance(error, CancelledError) or self._client.status != "running"
                local.set_exception(self._lost() if lost else error)

        # As one callable, so that Dask does not search the arguments for keys of its own.
        job = partial(fn, *args, **kwargs)
        self._client.submit(job, key=f"joiner-{secrets.token_hex(16)}").add_done_callback(relay)
        return local

    def check_shared(self, path: Path) -> None:
        seen = self._client.run(os.path.exists, str(path.resolve()), on_error="ignore")
        if unshared := [worker for worker, exists in seen.items() if not exists]:
            raise JoinerError(
                f"The Dask worker at {unshared[0]} cannot see {path.resolve()}.\n"
                "Use a file system that every machine has at the same path."
            )

    def _lost(self) -> SchedulerLost:
        return SchedulerLost(f"Lost the Dask scheduler at {self._address}. Start the job again.")


@contextmanager
def connect(address: str | None) -> Iterator[Cluster | None]:
    """Yield the cluster of the scheduler at `address`, or None for no address."""
    if address is None:
        yield None
        return
    with _without_tracebacks(), closing(_client(address)) as client:
        try:
            client.wait_for_workers(1, timeout=FIRST_WORKER_SECONDS)
        except TimeoutError as error:
            raise JoinerError(
                f"The Dask scheduler at {address} has no workers.\n"
                f"With the scheduler's version of Dask, run: dask worker {address}"
            ) from error
        _check_versions(client)
        yield Cluster(client, address)


@contextmanager
def _without_tracebacks() -> Iterator[None]:
    """Hide the traceback that Dask logs on losing its scheduler, since joiner reports that."""

    def is_plain(record: logging.LogRecord) -> bool:
        return not record.exc_info

    logger = logging.getLogger("distributed.client")
    logger.addFilter(is_plain)
    try:
        yield
    finally:
        logger.removeFilter(is_plain)


def _client(address: str) -> Any:
    try:
        import distributed
    except ImportError as error:
        raise JoinerError(
            "--scheduler needs Dask, which is not installed.\n"
            "Install joiner with its cluster extra, or run: pip install 'dask[distributed]'"
        ) from error
    if not address.rpartition(":")[2].isdecimal():
        raise UsageError(f"--scheduler takes an address such as tcp://host:8786, not {address!r}.")
    untyped: Any = distributed
    try:
        return untyped.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        cause = str(error).partition("\n")[0].rstrip(".")
        # A scheduler of another version fails in this way before Dask compares the versions.
        if "unexpected keyword argument" in cause:
            _close_half_made_client(error)
            own = version("distributed")
            raise JoinerError(
                f"The scheduler at {address} runs another version of Dask than {own}: {cause}.\n"
                f"On every machine, run: pip install 'dask[distributed]=={own}'"
            ) from error
        raise JoinerError(
            f"Cannot reach a Dask scheduler at {address}: {cause}.\n"
            "Check the address, and that dask scheduler is running there."
        ) from error


def _close_half_made_client(error: Exception) -> None:
    """Close a client whose constructor failed.

    Dask leaves it open, which delays the exit and prints a traceback.
    """
    from distributed.client import Client

    for frame, _ in walk_tb(error.__traceback__):
        if isinstance(client := frame.f_locals.get("self"), Client):
            client.close()


def _check_versions(client: Any) -> None:
    """The scheduler unpickles jobs too, so it needs joiner as much as the workers do."""
    found = client.run(version, "joiner", on_error="return")
    try:
        found["the scheduler"] = client.run_on_scheduler(version, "joiner")
    except ImportError:
        found["the scheduler"] = None
    own = version("joiner")
    for place, theirs in found.items():
        if theirs != own and not isinstance(theirs, OSError):  # a worker may just have left
            raise JoinerError(f"Dask has no joiner {own} on {place}. Install it on every machine.")
