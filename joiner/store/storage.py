"""Stored folders: arrays, text lists, and a manifest with a checksum for each file."""

import hashlib
import os
import secrets
import shutil
import stat
from collections.abc import Callable, Container, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import islice
from pathlib import Path
from types import SimpleNamespace
from typing import Annotated, Any, TypeVar

import msgspec
import numpy as np
import xxhash
from numpy.typing import NDArray

from joiner.base import __version__
from joiner.base.errors import JoinerError
from joiner.base.threads import in_background

FORMAT = 3
MANIFEST = "manifest.json"

Fields = dict[str, Any]  # a manifest as plain JSON
# For each file name: a function that makes its content, which is an array or a list of lines.
DerivedFiles = Mapping[str, Callable[[], Any]]
# A file's name cannot lead outside its folder, or to a hidden file.
FileName = Annotated[str, msgspec.Meta(pattern=r"^[^/.][^/]*(/[^/.][^/]*)*$")]


class Checksum(msgspec.Struct, frozen=True):
    bytes: int
    xxh3: str

    @classmethod
    def of(cls, path: Path) -> "Checksum":
        algorithm: Any = xxhash.xxh3_64
        with path.open("rb") as file:
            return cls(path.stat().st_size, hashlib.file_digest(file, algorithm).hexdigest())


class Manifest(msgspec.Struct, kw_only=True):
    """The fields that the manifest of every kind of folder has."""

    kind: str
    product: str = "joiner"
    format: int = FORMAT  # of the files on disk; the other fields are upgraded as they are read
    version: str = __version__
    # A file that keeps changing, such as a log, or that is yet to be written, has no checksum.
    files: dict[FileName, Checksum | None] = {}


AnyManifest = TypeVar("AnyManifest", bound=Manifest)


@dataclass(frozen=True)
class Folder:
    """Reads the files of a stored folder, and checks each against the manifest."""

    path: Path
    manifest: Manifest

    @cached_property
    def derived(self) -> DerivedFiles:
        """The files of today's format that must be computed, because the folder is older."""
        if self.manifest.format == FORMAT:
            return {}
        from joiner.store.upgrade import derived_files

        return derived_files(self)

    def holds(self, name: str) -> bool:
        return name in self.manifest.files or name in self.derived

    def array(self, name: str, *, mapped: bool = False) -> NDArray[Any]:
        if name in self.derived:
            return np.asarray(self.derived[name]())
        with self._opening(name) as path:
            return read_array(path, mapped=mapped)

    def lines(self, name: str) -> list[str]:
        if name in self.derived:
            return list(self.derived[name]())
        with self._opening(name) as path:
            return read_list(path)

    def checked(self, name: str) -> Path:
        """Return the path of a file on disk, after comparing it with its checksum."""
        with self._opening(name) as path:
            return path

    @contextmanager
    def _opening(self, name: str) -> Iterator[Path]:
        """Yield a file's path after checking it, and then check that the folder was not replaced.

        Readers take no lock, so another job may replace the folder at any moment. If the manifest
        on disk still lists the same checksum after the read, then the file that was read belongs
        with those that were read before.
        """
        path, expected = self.path / name, self.manifest.files.get(name)
        early = vars(self).get("_early", {}).pop(name, None)
        try:
            with reading(path):
                # A background checksum may have failed only because the folder was being replaced,
                # so it is computed again.
                passed = early and not early.exception() and early.result() == expected
                if expected and not passed and Checksum.of(path) != expected:
                    raise ValueError("it has changed since joiner wrote it")
                yield path
        except JoinerError as error:
            # While a folder is being replaced, all its files are missing for a moment.
            was_missing = isinstance(error.__cause__, FileNotFoundError)
            if self._is_listed(name) and not (was_missing and path.exists()):
                raise
        else:
            if self._is_listed(name):
                return
        raise JoinerError(
            f"{self.path} was replaced or moved after it was opened.\n"
            "Run the command again or, in Python, load it again."
        )

    def _is_listed(self, name: str) -> bool:
        """Whether the manifest on disk says the same of a file as the one that was opened."""
        listed = _listed_in(_manifest_bytes(self.path))
        return listed is not None and listed.get(name) == self.manifest.files.get(name)

    def check_early(self, *folders: str) -> None:
        """Start computing the checksums of these files or subfolders in a background thread."""
        if "_early" not in vars(self):
            names = [name for name in self.manifest.files if name.startswith(folders)]
            checksums = in_background(Checksum.of, (self.path / name for name in names))
            vars(self)["_early"] = dict(zip(names, checksums, strict=True))

    def copy_file(self, name: str, folder: Path) -> None:
        """Write one file into another folder, in today's format."""
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        if name not in self.derived:
            shutil.copyfile(self.checked(name), folder / name)
        elif name.endswith(".npy"):
            write_array(folder / name, self.array(name))
        else:
            write_list(folder / name, self.lines(name))

    def copy_to(self, folder: Path, leave_out: Container[str] = ()) -> None:
        """Copy joiner's files as they are stored, and none of the user's."""
        files = {name: own for name, own in self.manifest.files.items() if name not in leave_out}
        for name in [MANIFEST, *files]:
            if files.get(name) or (self.path / name).exists():
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                with self._opening(name) as path:
                    shutil.copyfile(path, folder / name)
        write_file_list(folder, files)

    def verify(self) -> int:
        """Check every file that has a checksum, and return how many have."""
        return len([self.checked(name) for name, known in self.manifest.files.items() if known])


def _manifest_bytes(folder: Path) -> bytes:
    try:
        return (folder / MANIFEST).read_bytes()
    except (FileNotFoundError, NotADirectoryError):
        return b""


@lru_cache(maxsize=4)  # This is asked once for every file that is read.
def _listed_in(manifest: bytes) -> dict[str, Checksum | None] | None:
    """Return a manifest's list of files, or None if it cannot be decoded."""
    try:
        return msgspec.json.decode(manifest, type=Manifest).files
    except msgspec.DecodeError:
        return None


def kind_of(folder: Path) -> str | None:
    """Return what joiner made here, such as "dataset" or "run", or None if it made nothing."""
    return _kind_in(_manifest_bytes(folder))


def _kind_in(manifest: bytes) -> str | None:
    try:
        fields = msgspec.json.decode(manifest, type=dict)
    except msgspec.DecodeError:
        return None
    return fields.get("kind") if fields.get("product") == "joiner" else None


def own_files(folder: Path) -> set[str]:
    """Return the names that are joiner's in a folder. Any other file there is the user's."""
    if kind_of(folder) is None:
        return set()
    fields = msgspec.json.decode((folder / MANIFEST).read_bytes())
    return {MANIFEST, *(fields.get("files") or _upgraded(folder, fields).get("files", ()))}


def owner_of(path: Path) -> Path | None:
    """Return the stored folder whose manifest lists this file, if there is one."""
    target = path.resolve()
    owners = (f for f in target.parents[:3] if target.relative_to(f).as_posix() in own_files(f))
    return next(owners, None)


def files_in(draft: Path) -> list[str]:
    """List the files of a folder that is being written, but for hidden working files."""
    names = (path.relative_to(draft).as_posix() for path in draft.rglob("*") if path.is_file())
    return sorted(name for name in names if name[0] != "." and name != MANIFEST)


def seal(draft: Path, manifest: Manifest, *later: str) -> None:
    """Write a new folder's manifest. `later` names files that will be added without checksums."""
    checksums = {name: Checksum.of(draft / name) for name in files_in(draft)}
    manifest.files = dict.fromkeys(later) | checksums
    write_manifest(draft, manifest)


def write_manifest(folder: Path, manifest: Manifest | Fields) -> None:
    with replacing_file(folder / MANIFEST) as draft:
        draft.write_bytes(msgspec.json.format(msgspec.json.encode(manifest)) + b"\n")


def write_file_list(folder: Path, files: Mapping[str, Checksum | None]) -> None:
    """Change only a stored manifest's list of files, so that an older one keeps its format."""
    write_manifest(folder, msgspec.json.decode(_manifest_bytes(folder)) | {"files": files})


def read_manifest(folder: Path, kind: str, schema: type[AnyManifest]) -> AnyManifest:
    content = _manifest_bytes(folder)  # It is read once, since another job may replace it.
    found = _kind_in(content)
    if found is None:
        raise JoinerError(f"{folder} is not a joiner {kind}: it has no readable {MANIFEST}.")
    if found != kind:
        raise JoinerError(f"{folder} is a {found}, not a {kind}.")
    with reading(folder / MANIFEST):
        header = msgspec.json.decode(content, type=Manifest)
        if header.format > FORMAT:
            raise JoinerError(f"{folder} was written by joiner {header.version}. Upgrade joiner.")
        if header.format < FORMAT:
            content = msgspec.json.encode(_upgraded(folder, msgspec.json.decode(content)))
        return msgspec.json.decode(content, type=schema)


def _upgraded(folder: Path, fields: Fields) -> Fields:
    from joiner.store.upgrade import upgrade_manifest  # That package builds on this module.

    try:
        upgrade_manifest(fields)
    except (KeyError, TypeError, AttributeError) as error:
        raise damaged(folder / MANIFEST, "a field is missing or has the wrong type") from error
    return fields


@contextmanager
def reading(path: Path) -> Iterator[Path]:
    """Report a stored file that is missing or does not parse as damage to its folder."""
    try:
        yield path
    except (FileNotFoundError, EOFError, ValueError, msgspec.DecodeError) as error:
        cause = "it is missing" if isinstance(error, FileNotFoundError) else str(error)
        raise damaged(path, cause) from error


def damaged(path: Path, cause: str) -> JoinerError:
    return JoinerError(f"{path} is damaged: {cause}.\nRestore {path.parent}, or build it again.")


def write_array(path: Path, array: NDArray[Any]) -> None:
    """Save an array, and raise an error if the disk is full.

    Given a real file, NumPy ignores a failure to write the last few kilobytes. It is therefore
    given only the file's `write` method.
    """
    with path.open("wb") as file:
        np.save(SimpleNamespace(write=file.write), array, allow_pickle=False)


def read_array(path: Path, *, mapped: bool = False) -> NDArray[Any]:
    with reading(path):
        return np.asarray(np.load(path, mmap_mode="r" if mapped else None, allow_pickle=False))


def check_ids(path: Path, ids: NDArray[Any], count: int, lowest: int = 0) -> None:
    """Refuse ids that are out of range, since the kernels do not check bounds."""
    if ids.dtype.kind != "i" or (ids.size and not lowest <= ids.min() <= ids.max() < count):
        raise damaged(path, "it holds ids that are out of range")


def write_list(path: Path, items: Iterable[str]) -> None:
    """Write one item a line. Items hold no line feed; any other character is kept."""
    with path.open("w", encoding="utf-8", newline="") as file:
        rest = iter(items)
        while some := list(islice(rest, 1000)):
            file.write("\n".join([*some, ""]))


def read_list(path: Path) -> list[str]:
    with reading(path):
        return path.read_bytes().decode().split("\n")[:-1]


@contextmanager
def replacing_file(path: Path) -> Iterator[Path]:
    """Yield a path that takes the place of `path` if the block succeeds."""
    target = path.resolve()
    draft = beside(target, "draft")
    try:
        draft.touch(0o600 if target.exists() else 0o666)  # The old file may be private.
    except OSError as error:
        raise JoinerError(f"Cannot write {path}: {error.strerror}.") from error
    try:
        yield draft
        flush(draft)
        copy_access(target, draft)
        draft.replace(target)
    finally:
        discard(draft)


def copy_access(old: Path, new: Path) -> None:
    """Give `new` the owner, group, mode and access control list of `old`, if that exists."""
    with suppress(OSError):  # Some file systems have no modes.
        wanted, written = old.stat(), new.stat()
        with suppress(OSError):
            os.chown(new, -1, wanted.st_gid)
            os.chown(new, wanted.st_uid, -1)  # Only root may do this.
        shutil.copystat(old, new)  # Unlike copymode, it copies the access control list.
        os.utime(new, ns=(written.st_atime_ns, written.st_mtime_ns))
        if new.stat().st_gid != wanted.st_gid:
            # The file now has another group, which must get no more rights than other users have.
            anyone = wanted.st_mode & stat.S_IRWXO
            new.chmod(wanted.st_mode & ~stat.S_IRWXG | anyone << 3)


def discard(path: Path) -> None:
    """Delete a file if possible. A failure to tidy up must not fail the job."""
    with suppress(OSError):
        path.unlink()


def beside(path: Path, role: str) -> Path:
    """Return an unused hidden name in the same folder, from which a rename is atomic."""
    return path.with_name(f".{path.name}.{role}-{secrets.token_hex(4)}")


def flush(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
