"""Decide which files are trained on, so that a folder's held-out files never are."""

import re
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from joiner.base.errors import UsageError
from joiner.base.files import expand
from joiner.formats.graphs.openke import openke_role

_ROLE_WORDS = {
    **dict.fromkeys(("valid", "validation", "val", "dev"), "valid"),
    **dict.fromkeys(("test", "testing"), "test"),
    **dict.fromkeys(("false", "negatives"), "false"),
    "names": "names",
    "titles": "titles",
    "descriptions": "descriptions",
}


def assign_roles(
    triples: Sequence[Path],
    given: Mapping[str, Sequence[Path]],
    descriptions: Sequence[Path],
    false: Sequence[Path],
    mixed: Collection[Path],
) -> dict[str, list[Path]]:
    """Return the files of "train", of "false" and of each role in `given`.

    The `mixed` files are trained on even if they have another role, since each role reads its own
    rows or statements. Any other such file is in `triples` only because a pattern matched it.
    """
    files = {role: expand(paths) for role, paths in given.items()}
    files["false"] = expand(false)
    taken = {file.resolve() for paths in files.values() for file in paths}
    named = {path.resolve() for path in triples}
    taken |= {file.resolve() for file in expand(descriptions)} - named
    taken -= {file.resolve() for file in expand(mixed)}
    train: dict[Path, Path] = {}
    for source in triples:
        found = expand([source])
        if source.is_dir():
            openke = {file.parent for file in found if openke_role(file) == "train"}
            for file in found:
                role = openke_role(file)
                if role in ("valid", "test") and file.parent in openke and not given[role]:
                    files[role] += [] if file.resolve() in taken else [file]
                    taken.add(file.resolve())
            # The rest of OpenKE's folder is id lists, scripts and subsets of the test triples.
            found = [f for f in found if f.parent not in openke or openke_role(f) == "train"]
            if len(found) > 1:
                _refuse_other_roles(source, [f for f in found if f.resolve() not in taken | named])
        train |= {file.resolve(): file for file in found if file.resolve() not in taken}
    for file in train.values():
        if openke_role(file) not in (None, "train"):
            raise UsageError(
                f"{file} does not hold OpenKE's training triples.\n"
                "Pass its folder or train2id.txt as --triples."
            )
    if triples and not train:
        raise UsageError(
            "Every file of --triples is also given as --valid, --test, --false, --names, "
            "--titles or --descriptions."
        )
    return {"train": list(train.values()), **files}


def _refuse_other_roles(folder: Path, files: list[Path]) -> None:
    roles: dict[str, Path] = {}
    for file in files:
        # A partition such as `negated=false` says nothing of a file's role.
        words = re.findall("=false|[a-z]+", str(file.relative_to(folder)).lower())
        if role := next((_ROLE_WORDS[word] for word in words if word in _ROLE_WORDS), None):
            roles.setdefault(role, file)
    if roles:
        options = " ".join(f"--{role} {file}" for role, file in roles.items())
        raise UsageError(
            f"{folder} holds files that, by their names, are not training triples.\n"
            f"Add {options}, or give --triples each file to train on."
        )
