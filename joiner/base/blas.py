"""Limit BLAS to one thread while joiner runs threads of its own."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any

from threadpoolctl import ThreadpoolController

_LOCK, _LIMIT = threading.Lock(), ExitStack()
_holders: list[None] = []


@cache
def _libraries() -> Any:
    return ThreadpoolController().select(user_api="blas")


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Limit BLAS in the block. The limit is global, so the last thread to leave lifts it."""
    with _LOCK:
        if not _holders:
            _LIMIT.enter_context(_libraries().limit(limits=1))
        _holders.append(None)
    try:
        yield
    finally:
        with _LOCK:
            _holders.pop()
            if not _holders:
                _LIMIT.close()
