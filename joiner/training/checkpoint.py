"""A run's state in training, as one archive that is replaced whole and has checksums."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import msgspec
import numpy as np

from joiner.base.arrays import Vectors
from joiner.store import storage
from joiner.store.run import CHECKPOINT, Check
from joiner.store.upgrade.reranker import upgrade_checkpoint_arrays
from joiner.store.upgrade.run import resumable_state

# Arrays are stored in blocks of this many values, so that loading needs no second copy of them.
BLOCK = 1 << 24


class Position(msgspec.Struct):
    """How far training has got. Random draws depend on nothing else."""

    rounds: int = 0
    done: float = 0.0
    seconds: float = 0.0
    log_bytes: int = 0
    checks: list[Check] = []


ExtraArrays = Mapping[str, dict[Any, Any]]  # by prefix: arrays whose names and shapes vary


def write_checkpoint(
    folder: Path, position: Position, state: Mapping[str, Vectors], extra: ExtraArrays
) -> None:
    arrays: dict[str, Any] = {"position": np.frombuffer(msgspec.json.encode(position), np.uint8)}
    arrays |= _blocks(state) | {
        f"{prefix}.{name}": array for prefix, some in extra.items() for name, array in some.items()
    }
    with storage.replacing_file(folder / CHECKPOINT) as draft, draft.open("wb") as file:
        np.savez(file, **arrays)


def read_checkpoint(folder: Path, state: Mapping[str, Vectors], extra: ExtraArrays) -> Position:
    """Fill `state` and `extra` in place."""
    if not (folder / CHECKPOINT).exists():
        return Position()
    with _opened(folder) as archive:
        for name, block in _blocks(resumable_state(state, archive)).items():
            block[:] = archive[name].reshape(block.shape)
        for key in archive:
            prefix, _, name = key.partition(".")
            if prefix in extra:
                extra[prefix][name] = archive[key]
        for arrays in extra.values():
            upgrade_checkpoint_arrays(arrays)
        return _position(archive)


def checkpoint_done(folder: Path) -> float | None:
    """Return the share of the training that the last checkpoint holds, if there is one."""
    if not (folder / CHECKPOINT).exists():
        return None
    with _opened(folder) as archive:
        return _position(archive).done


def _position(archive: Any) -> Position:
    return msgspec.json.decode(archive["position"].tobytes(), type=Position)


def _blocks(state: Mapping[str, Vectors]) -> dict[str, Vectors]:
    return {
        f"{name}.{number}": block
        for name, array in state.items()
        for number, block in enumerate(np.array_split(array, 1 + array.size // BLOCK))
    }


@contextmanager
def _opened(folder: Path) -> Iterator[Any]:
    with storage.reading(folder / CHECKPOINT) as path:
        try:
            with np.load(path, allow_pickle=False) as archive:
                yield archive
        except (BadZipFile, KeyError, ValueError) as error:
            raise ValueError("it is cut short or corrupt") from error
