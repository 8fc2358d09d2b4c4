"""Folders of arrays, text lists and one manifest, which names and checks every file of ours."""

import hashlib
import os
import secrets
import shutil
import stat
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import lru_cache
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

FORMAT = 3
MANIFEST = "manifest.json"

# Format 1 did not list its files.
_LISTS = "words.txt counts.npy entities.txt relations.txt names.txt train.npy valid.npy test.npy"
_ARRAYS = "words entities relations entity_extras relation_extras relation_inverses entity_biases"
_RUN = [*_LISTS.split(), "anchors.npy", "log.jsonl", "checkpoint.npz"]
_RUN += [f"vectors/{name}.npy" for name in _ARRAYS.split()]
_FITTED = "known first_centre first_matrix second_centre second_matrix weights offsets settings"


def _files_of_format_1(manifest: Any) -> list[str]:
    match manifest.kind:
        case "dataset":
            arrays = "tokens links evidence link_evidence anchors"
            return [*_LISTS.split(), *(f"{name}.npy" for name in arrays.split())]
        case "run":
            return _RUN
        case "relation extractor":
            copy = [f"run/{name}" for name in (*_RUN, MANIFEST)]
            return ["features.txt", "extractor.npy", "embeddings.npy", *copy]
        case "jointspace model":
            numbers, sides = range(len(manifest.relations)), ("first", "second")
            return [f"relations/{n}/{name}.npy" for n in numbers for name in _FITTED.split()] + [
                f"{side}/{name}" for side in sides for name in ("terms.txt", "vectors.npy")
            ]
    return []


FileName = Annotated[str, msgspec.Meta(pattern=r"^[^/.][^/]*(/[^/.][^/]*)*$")]  # inside its folder


class Checksum(msgspec.Struct, frozen=True):
    bytes: int
    xxh3: str

    @classmethod
    def of(cls, path: Path) -> "Checksum":
        algorithm: Any = xxhash.xxh3_64
        with path.open("rb") as file:
            return cls(path.stat().st_size, hashlib.file_digest(file, algorithm).hexdigest())


class Manifest(msgspec.Struct, kw_only=True):
    """What every folder of ours says of itself."""

    kind: str
    product: str = "joiner"
    format: int = FORMAT
    version: str = __version__
    files: dict[
        FileName, Checksum | None
    ] = {}  # None for one that changes, or is yet to be written


AnyManifest = TypeVar("AnyManifest", bound=Manifest)


@dataclass(frozen=True)
class Folder:
    """Reads the files of a stored folder, and checks each against the manifest."""

    path: Path
    manifest: Manifest

    def array(self, name: str, *, mapped: bool = False) -> NDArray[Any]:
        with self._opening(name) as path:
            return read_array(path, mapped=mapped)

    def lines(self, name: str) -> list[str]:
        with self._opening(name) as path:
            return read_list(path)

    def checked(self, name: str) -> Path:
        with self._opening(name) as path:
            return path

    @contextmanager
    def _opening(self, name: str) -> Iterator[Path]:
        """Readers take no lock, so another job may replace the folder at any moment.

        If the manifest on disk still lists the same checksum after the read, then the file that
        was read belongs with those that were read before.
        """
        path, expected = self.path / name, self.manifest.files.get(name)
        early = vars(self).get("_early", {}).pop(name, None)
        try:
            with reading(path):
                # An early checksum that failed may have met a swap, so it is taken again.
                passed = early and not early.exception() and early.result() == expected
                if expected and not passed and Checksum.of(path) != expected:
                    raise ValueError("it has changed since joiner wrote it")
                yield path
        except JoinerError as error:
            # Every file is missing for a moment during a swap, even one that both folders have.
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
        """Start on these checksums in another thread, once, while this one has other work."""
        if "_early" not in vars(self):
            names, pool = (
                (n for n in self.manifest.files if n.startswith(folders)),
                ThreadPoolExecutor(1),
            )
            vars(self)["_early"] = {n: pool.submit(Checksum.of, self.path / n) for n in names}
            pool.shutdown(wait=False)

    def copy_to(self, folder: Path) -> None:
        """Copy our files, and none of the user's."""
        for name in [MANIFEST, *self.manifest.files]:
            if self.manifest.files.get(name) or (self.path / name).exists():
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                with self._opening(name) as path:
                    shutil.copyfile(path, folder / name)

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
    fields = SimpleNamespace(**msgspec.json.decode((folder / MANIFEST).read_bytes()))
    return {MANIFEST, *(getattr(fields, "files", None) or _files_of_format_1(fields))}


def owner_of(path: Path) -> Path | None:
    """Return the stored folder that has, or may write, this file."""
    target = path.resolve()
    owners = (f for f in target.parents[:3] if target.relative_to(f).as_posix() in own_files(f))
    return next(owners, None)


def files_in(draft: Path) -> list[str]:
    """List a draft's files. Hidden ones are scratch."""
    names = (path.relative_to(draft).as_posix() for path in draft.rglob("*") if path.is_file())
    return sorted(name for name in names if name[0] != "." and name != MANIFEST)


def seal(draft: Path, manifest: Manifest, *later: str) -> None:
    """Write the manifest of a new folder. `later` names the files that it may yet be given."""
    checksums = {name: Checksum.of(draft / name) for name in files_in(draft)}
    manifest.files = dict.fromkeys(later) | checksums
    write_manifest(draft, manifest)


def write_manifest(folder: Path, manifest: Manifest) -> None:
    with replacing_file(folder / MANIFEST) as draft:
        draft.write_bytes(msgspec.json.format(msgspec.json.encode(manifest)) + b"\n")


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
        manifest = msgspec.json.decode(content, type=schema)
    manifest.files = manifest.files or dict.fromkeys(sorted(own_files(folder) - {MANIFEST}))
    return manifest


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
    """Given a real file, NumPy says nothing if the disk fills within its last few kilobytes."""
    with path.open("wb") as file:
        np.save(SimpleNamespace(write=file.write), array, allow_pickle=False)


def read_array(path: Path, *, mapped: bool = False) -> NDArray[Any]:
    with reading(path):
        return np.asarray(np.load(path, mmap_mode="r" if mapped else None, allow_pickle=False))


def check_ids(path: Path, ids: NDArray[Any], count: int, lowest: int = 0) -> None:
    """Kernels check no bounds, so no stored id reaches one unchecked."""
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
            # The old group's rights must not pass to another group, which gets those of anyone.
            anyone = wanted.st_mode & stat.S_IRWXO
            new.chmod(wanted.st_mode & ~stat.S_IRWXG | anyone << 3)


def discard(path: Path) -> None:
    """Failing to tidy up must not cost a result."""
    with suppress(OSError):
        path.unlink()


def beside(path: Path, role: str) -> Path:
    return path.with_name(f".{path.name}.{role}-{secrets.token_hex(4)}")


def flush(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
