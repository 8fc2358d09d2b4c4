"""Joint spaces of older formats."""

from typing import Any

import numpy as np

from joiner.store.storage import DerivedFiles, Fields
from joiner.store.upgrade.step import Step, list_files

# Format 1 scored a pair by the joint space alone. In the classifier of format 2, that is a weight
# on the space's score, and none on the 18 other features, the bias or the threshold. The weight is
# a usual slope from an SVM's margin to log-odds, so the probabilities are only rough.
_SPACE_ALONE = np.array([2.0] + [0.0] * 20)


def _manifest_1(fields: Fields) -> None:
    arrays = "known first_centre first_matrix second_centre second_matrix weights offsets settings"
    numbers, sides = range(len(fields["relations"])), ("first", "second")
    fitted = [f"relations/{number}/{name}.npy" for number in numbers for name in arrays.split()]
    vectors = [f"{side}/{name}" for side in sides for name in ("terms.txt", "vectors.npy")]
    list_files(fields, fitted + vectors)
    for relation in fields["relations"]:
        relation["arrays"].append("decider")


def _files_1(old: Any) -> DerivedFiles:
    numbers = range(len(old.manifest.relations))
    return {f"relations/{number}/decider.npy": _SPACE_ALONE.copy for number in numbers}


STEPS = {1: Step(_manifest_1, _files_1)}
