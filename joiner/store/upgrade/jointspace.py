"""Joint spaces of older formats."""

from joiner.store.storage import Fields
from joiner.store.upgrade.step import Step, list_files


def _manifest_1(fields: Fields) -> None:
    arrays = "known first_centre first_matrix second_centre second_matrix weights offsets settings"
    numbers, sides = range(len(fields["relations"])), ("first", "second")
    fitted = [f"relations/{number}/{name}.npy" for number in numbers for name in arrays.split()]
    vectors = [f"{side}/{name}" for side in sides for name in ("terms.txt", "vectors.npy")]
    list_files(fields, fitted + vectors)


STEPS = {1: Step(_manifest_1)}
