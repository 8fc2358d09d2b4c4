"""Replace a stored folder atomically, and keep any files that the user has put in it.

A draft is the new folder while it is being written under a hidden name.
"""

import errno
import glob
import os
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from joiner.base.errors import Busy, JoinerError
from joiner.store import storage
from joiner.store.storage import MANIFEST, Checksum, Folder

SCRATCH = ".scratch"  # working files, inside a draft or a run that is training
_RANDOM = "[0-9a-f]" * 8


class _NoLocks(JoinerError):
    """The file system cannot lock files."""


def check_target(folder: Path, kind: str, overwrite: bool) -> None:
    """Refuse to write over a folder that is not joiner's, or over any without `overwrite`."""
    if Path.cwd().is_relative_to(folder.resolve()):
        raise JoinerError(f"{folder} holds the working directory. Choose a folder of its own.")
    if not folder.exists() or (folder.is_dir() and not any(folder.iterdir())):
        return
    if storage.kind_of(folder) != kind:
        option = "--data" if kind == "dataset" else "--out"
        raise JoinerError(
            f"{folder} exists and is not a joiner {kind}. Choose another folder with {option}."
        )
    if not overwrite:
        raise JoinerError(f"{folder} already holds a {kind}. Pass --overwrite to replace it.")


@contextmanager
def locked(folder: Path) -> Iterator[Path]:
    """Keep other jobs from a folder, and clear up after a killed one. Yield its real path."""
    target = folder.resolve()
    with _holding(folder):
        for old in _leftovers(target, "old"):
            if target.exists():
                _dispose_of(old, target)
            else:
                old.rename(target)
        for draft in _leftovers(target, "draft"):
            shutil.rmtree(draft, ignore_errors=True)
        yield target


@contextmanager
def locked_file(path: Path) -> Iterator[None]:
    """Keep other jobs from writing a file, and delete any draft that a killed job left.

    A file is replaced atomically, so it can also be written on a file system with no locks.
    """
    with ExitStack() as stack:
        with suppress(_NoLocks):
            stack.enter_context(_holding(path))
            for draft in _leftovers(path.resolve(), "draft"):
                storage.discard(draft)
        yield


@contextmanager
def _holding(place: Path) -> Iterator[None]:
    """Hold the lock for a path. The system releases it if the process dies."""
    from filelock import FileLock, Timeout  # slow to import, and queries take no lock

    target = place.resolve()
    path = target.parent / f".{target.name}.lock"
    lock = FileLock(path, blocking=False, fallback_to_soft=False)
    try:
        lock.acquire()
    except Timeout:
        raise Busy(f"Another job is writing {place}. Wait, or choose another name.") from None
    except OSError as error:
        if error.errno not in (errno.ENOSYS, errno.ENOLCK, errno.ENOTSUP):
            raise JoinerError(f"Cannot write {place}: {error.strerror}.") from error
        storage.discard(path)
        raise _NoLocks(
            f"Cannot lock {place}: its file system has no working locks.\n"
            "Mount it with locks, or choose a folder on a local disk."
        ) from error
    try:
        yield
    finally:
        storage.discard(path)
        lock.release()


@contextmanager
def replacing_folder(folder: Path, kind: str, overwrite: bool) -> Iterator[Path]:
    """Yield an empty folder that takes the place of `folder` if the block succeeds."""
    with locked(folder):
        check_target(folder, kind, overwrite)
        with drafting(folder) as draft:
            yield draft
            check_target(folder, kind, overwrite)  # it may have been made by hand meanwhile


@contextmanager
def drafting(folder: Path, *, private: bool = False) -> Iterator[Path]:
    """Like `replacing_folder`, for a caller that holds the lock and has checked the target.

    A draft that will replace a folder, or that is `private`, can be read only by its owner until
    `swap` gives it the permissions of the old folder.
    """
    target = folder.resolve()
    with _temporary(storage.beside(target, "draft"), private or target.exists()) as draft:
        yield draft
        for name in [*storage.files_in(draft), MANIFEST]:
            storage.flush(draft / name)
        swap(draft, target)


@contextmanager
def amending(folder: Folder) -> Iterator[Path]:
    """Yield an empty folder whose files then join those of `folder`. The caller holds the lock."""
    with _temporary(storage.beside(folder.path / "files", "draft"), private=True) as draft:
        yield draft
        checksums = {name: Checksum.of(draft / name) for name in storage.files_in(draft)}
        # The files are first listed without checksums, so that the folder is still valid if the job
        # is killed between two renames.
        folder.manifest.files |= dict.fromkeys(checksums)
        storage.write_file_list(folder.path, folder.manifest.files)
        for name in checksums:
            storage.flush(draft / name)
            storage.copy_access(
                _predecessor(draft / name, folder.path / name, folder.path), draft / name
            )
            (folder.path / name).parent.mkdir(exist_ok=True)
            (draft / name).replace(folder.path / name)
        folder.manifest.files |= checksums
        storage.write_file_list(folder.path, folder.manifest.files)
        for name in checksums:
            # Otherwise `make` would find the file older than the manifest, and rebuild it.
            (folder.path / name).touch()


@contextmanager
def scratch_in(folder: Path) -> Iterator[Path]:
    """Yield a folder for working files. The system's temporary folder is often held in memory."""
    _delete_working_files(folder)
    with _temporary(folder / SCRATCH) as scratch:
        yield scratch


def swap(draft: Path, target: Path) -> None:
    """Put a finished draft in the place of `target`, with the old permissions and user's files."""
    old = storage.beside(target, "old")
    if target.exists():
        for path in [*draft.rglob("*"), draft]:
            storage.copy_access(_predecessor(path, target / path.relative_to(draft), target), path)
        target.rename(old)
    try:
        draft.rename(target)
    except BaseException:
        if old.exists():
            old.rename(target)
        raise
    if old.exists():
        _dispose_of(old, target)


def _predecessor(new: Path, old: Path, folder: Path) -> Path:
    """Return the path whose permissions `new` should take.

    That is the file or folder that it replaces, or else the stored folder or its manifest.
    """
    if old.exists() and old.is_dir() == new.is_dir():
        return old
    return folder if new.is_dir() else folder / MANIFEST


def remove(folder: Path) -> None:
    """Delete joiner's files.

    The folder is renamed first, so that a kill cannot leave half of it.
    """
    target = folder.resolve()
    _dispose_of(target.rename(storage.beside(target, "old")), target)


def _dispose_of(old: Path, target: Path) -> None:
    """Move the user's files from a replaced folder to `target`, and delete joiner's.

    If this fails part of the way, the next job that takes the lock finishes it.
    """
    with suppress(OSError):
        _delete_working_files(old)
        _move_user_files(old, target, {old / name for name in storage.own_files(old)})
        shutil.rmtree(old.rename(storage.beside(target, "draft")))


def _move_user_files(source: Path, target: Path, own: set[Path]) -> None:
    for path in sorted(set(source.iterdir()) - own):
        place = target / path.name
        if not path.is_symlink() and path.is_dir() and any(path in file.parents for file in own):
            _move_user_files(path, place, own)
            continue
        while os.path.lexists(place):  # the new folder already has a file of that name
            place = place.with_name(f"{place.name}.kept")
        target.mkdir(source.stat().st_mode, parents=True, exist_ok=True)
        path.rename(place)


def _delete_working_files(folder: Path) -> None:
    """Delete the working files of a job that was killed."""
    for path in [folder / SCRATCH, *folder.glob(f".*.draft-{_RANDOM}")]:
        storage.discard(path)
        shutil.rmtree(path, ignore_errors=True)


@contextmanager
def _temporary(folder: Path, private: bool = False) -> Iterator[Path]:
    folder.mkdir(0o700 if private else 0o777, exist_ok=True)
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def _leftovers(path: Path, role: str) -> list[Path]:
    return list(path.parent.glob(f".{glob.escape(path.name)}.{role}-{_RANDOM}"))
