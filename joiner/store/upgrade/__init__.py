"""Present a folder of an older format as one of today's, in memory. Its files are not rewritten.

Each kind of folder has a module here, whose `STEPS` say how each old format differs from the next.
`storage.read_manifest` and `storage.Folder` apply the steps in turn, so no other code needs to ask
which format it is reading. A step has two parts, and either may be left out:

    def _manifest_2(fields):  # Change the JSON of a format 2 manifest into that of format 3.
        fields["new_name"] = fields.pop("old_name")

    def _files_2(old):  # Map each file of format 3 that format 2 lacks to a function that makes it.
        return {"lengths.npy": lambda: np.diff(old.array("offsets.npy"))}

    STEPS = {2: Step(_manifest_2, _files_2)}
"""

from dataclasses import replace

from joiner.store.storage import FORMAT, DerivedFiles, Fields, Folder
from joiner.store.upgrade import dataset, extractor, jointspace, run, sweep
from joiner.store.upgrade.step import Step

_STEPS_BY_KIND = {
    "dataset": dataset.STEPS,
    "run": run.STEPS,
    "sweep": sweep.STEPS,
    "jointspace model": jointspace.STEPS,
    "relation extractor": extractor.STEPS,
}


def upgrade_manifest(fields: Fields) -> None:
    """Give a manifest today's fields. `format` and `files` still describe what is on disk."""
    for step in _steps(fields["kind"], fields["format"]):
        step.manifest(fields)


def derived_files(folder: Folder) -> DerivedFiles:
    """Return the files of today's format that a folder lacks, or stores in another form."""
    derived: DerivedFiles = {}
    for step in _steps(folder.manifest.kind, folder.manifest.format):
        # Each step reads the folder as the steps before it have left it.
        old = replace(folder)
        vars(old)["derived"] = derived
        derived = {**derived, **step.files(old)}
    return derived


def _steps(kind: str, stored_format: int) -> list[Step]:
    steps = _STEPS_BY_KIND.get(kind, {})
    return [steps[format] for format in range(stored_format, FORMAT) if format in steps]
