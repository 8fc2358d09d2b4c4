"""Compiled kernels on disk. A cache that is damaged or unwritable costs only time."""

import hashlib
import os
import pickle
import secrets
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import llvmlite
import numba
import numpy as np
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.runtime import rtsys
from numba.core.serialize import dumps

CHECKSUM_BYTES = hashlib.sha256().digest_size
# `Path.home` raises RuntimeError if the user has no home directory.
UNUSABLE = (OSError, RuntimeError)


class KernelCache(NullCache):  # type: ignore[misc]
    """A file for each signature: a checksum, then the code.

    Numba's own cache runs whatever bytes it finds, and processes race to number its files.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            stored = self._path(signature, context.codegen()).read_bytes()
        except UNUSABLE:
            return None
        checksum, content = stored[:CHECKSUM_BYTES], stored[CHECKSUM_BYTES:]
        if checksum != hashlib.sha256(content).digest():
            return None
        saved_for, code = pickle.loads(content)  # two types can print alike, and so share a path
        # This is the only part of the slow `context.refresh()` that loading needs.
        rtsys.initialize(context)
        return CompileResult._rebuild(context, *code) if saved_for == signature else None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        # Such code holds addresses that are valid only in this process.
        if compiled.library.has_dynamic_globals:
            return
        content = dumps((signature, compiled._reduce()))
        with suppress(*UNUSABLE):
            path = self._path(signature, compiled.codegen)
            path.parent.mkdir(parents=True, exist_ok=True)
            draft = path.with_suffix(f".draft-{secrets.token_hex(8)}")
            try:
                draft.write_bytes(hashlib.sha256(content).digest() + content)
                draft.replace(path)
            finally:
                draft.unlink(missing_ok=True)

    def _path(self, signature: Any, codegen: Any) -> Path:
        function = self._function
        tools = sys.version, numba.__version__, llvmlite.__version__, np.__version__
        key = hashlib.sha256(repr((signature, codegen.magic_tuple(), tools)).encode())
        key.update(Path(function.__code__.co_filename).read_bytes())
        root = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
        return root / "joiner" / _SOURCES / f"{function.__name__}-{key.hexdigest()[:16]}.nbc"


def _hash_sources() -> str:
    """A kernel holds the code of those that it calls, so a change in any file outdates it."""
    sources = hashlib.sha256()
    for path in sorted(Path(__file__).parent.rglob("*.py")):
        sources.update(path.read_bytes())
    return sources.hexdigest()[:16]


_SOURCES = _hash_sources()
