"""Change a stored folder whole or not at all, and never a file of the user's in it."""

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
    """Refuse to write where anything would be lost unasked, or that is not ours to lose."""
    if Path.cwd().is_relative_to(folder.resolve()):
        raise JoinerError(f"{folder} holds the working directory. Choose a folder of its own.")
    if not folder.exists() or (folder.is_dir() and not any(folder.iterdir())):
        return
    if storage.kind_of(folder) != kind:
        raise JoinerError(f"{folder} exists and is not a joiner {kind}. Choose another folder.")
    if not overwrite:
        raise JoinerError(f"{folder} already holds a {kind}. Pass --overwrite to replace it.")


@contextmanager
def locked(folder: Path) -> Iterator[Path]:
    """Keep other jobs from a folder, and clear up after a killed one. Yield its real path."""
    target = folder.resolve()
    with _holding(folder):
        for old in _leftovers(target, "old"):
            if target.exists():
                _retire(old, target)
            else:
                old.rename(target)
        for draft in _leftovers(target, "draft"):
            shutil.rmtree(draft, ignore_errors=True)
        yield target


@contextmanager
def locked_file(path: Path) -> Iterator[None]:
    """Keep other jobs from writing a file, and delete the draft of a killed one.

    A file is replaced at one stroke, so it can also be written where there are no locks.
    """
    with ExitStack() as stack:
        with suppress(_NoLocks):
            stack.enter_context(_holding(path))
            for draft in _leftovers(path.resolve(), "draft"):
                storage.discard(draft)
        yield


@contextmanager
def _holding(place: Path) -> Iterator[None]:
    """The system frees the lock of a process that dies. Its file is removed, to leave no litter."""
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
    """As `replacing_folder`, for a caller that holds the lock and has checked the target.

    What will replace a folder is `private` until `swap` gives it the permissions of the old one.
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
        # Listed without checksums first, so that a kill between the renames damages nothing.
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
            (folder.path / name).touch()  # or make would find it older than the manifest


@contextmanager
def scratch_in(folder: Path) -> Iterator[Path]:
    """Yield a folder for working files. The system's own is often held in memory."""
    _sweep_up(folder)
    with _temporary(folder / SCRATCH) as scratch:
        yield scratch


def swap(draft: Path, target: Path) -> None:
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
        _retire(old, target)


def _predecessor(new: Path, old: Path, folder: Path) -> Path:
    """Return whose permissions `new` takes. If it replaces nothing, they are the folder's own."""
    if old.exists() and old.is_dir() == new.is_dir():
        return old
    return folder if new.is_dir() else folder / MANIFEST


def remove(folder: Path) -> None:
    """Take our files away at one stroke, so that a kill cannot leave half of them."""
    target = folder.resolve()
    _retire(target.rename(storage.beside(target, "old")), target)


def _retire(old: Path, target: Path) -> None:
    """Move the user's files to `target`, and delete ours. The next job finishes what fails."""
    with suppress(OSError):
        _sweep_up(old)
        _hand_over(old, target, {old / name for name in storage.own_files(old)})
        shutil.rmtree(old.rename(storage.beside(target, "draft")))


def _hand_over(source: Path, target: Path, own: set[Path]) -> None:
    for path in sorted(set(source.iterdir()) - own):
        place = target / path.name
        if not path.is_symlink() and path.is_dir() and any(path in file.parents for file in own):
            _hand_over(path, place, own)
            continue
        while os.path.lexists(place):  # the new folder has a file of ours by that name
            place = place.with_name(f"{place.name}.kept")
        target.mkdir(source.stat().st_mode, parents=True, exist_ok=True)
        path.rename(place)


def _sweep_up(folder: Path) -> None:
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
