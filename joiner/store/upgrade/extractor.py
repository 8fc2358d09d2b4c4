"""Relation extractors of older formats. The run inside one is upgraded as any run is.

Formats 1 and 2 labelled marked pairs with a softmax classifier of their own. It had the features of
today's sentence model, so its weights are converted into one, under the name `pair_model`.
"""

from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from joiner.base.arrays import Keys, Vectors, scrambled
from joiner.base.errors import JoinerError
from joiner.store.storage import MANIFEST, DerivedFiles, Fields, Folder, damaged
from joiner.store.upgrade import run
from joiner.store.upgrade.step import Step, list_files

# The old classifier gave a label that had no training example a bias below this.
_UNSEEN_BIAS = -1000
# The old weights are dense, so they need a larger hash table than a fitted model does.
_TABLE_BITS = (16, 24)
_NO_KINDS, _NO_KEYS = np.empty((0, 6), np.int32), np.empty(0, np.int64)


def _manifest_1(fields: Fields) -> None:
    copied_run = [f"run/{name}" for name in (*run.FILES_1, MANIFEST)]
    list_files(fields, ["features.txt", "extractor.npy", "embeddings.npy", *copied_run])


def _files_1(old: Any) -> DerivedFiles:
    """Format 1 spelt its features out, and did not treat negations apart."""

    def feature_keys() -> Keys:
        from joiner.text.sentences import line_keys  # That package builds on this one.

        return line_keys(old.lines("features.txt"))

    def refuse_raw_text() -> NoReturn:
        raise JoinerError(
            f"{old.path} was made by joiner 0.1, and reads only marked sentences.\n"
            "Make it again with joiner extractor --sentences, to read raw text."
        )

    return {
        "features.npy": feature_keys,
        "negative.npy": lambda: np.ones(len(old.manifest.labels), bool),
        **dict.fromkeys(["model.features.npy", "ordinary.npy"], refuse_raw_text),
    }


def _manifest_2(fields: Fields) -> None:
    fields["scores"] = fields.pop("skills", None) or {}
    fields["pair_model"] = "pair_model"


def _files_2(old: Any) -> DerivedFiles:
    labels = len(old.manifest.labels)
    return {
        "model.with_names.npy": lambda: np.array([False]),
        **dict.fromkeys(["model.kinds.npy", "pair_model.kinds.npy"], lambda: _NO_KINDS),
        **dict.fromkeys(["model.keywords.npy", "pair_model.keywords.npy"], lambda: _NO_KEYS),
        **dict.fromkeys(["model.pairs.npy", "pair_model.pairs.npy"], lambda: _NO_KEYS),
        "pair_model.features.npy": lambda: _hash_table(old.array("features.npy"), _weights(old)),
        "pair_model.ends.npy": lambda: _biases(_weights(old)),
        "pair_model.calibration.npy": lambda: np.array([1.0, 0.0]),
        "pair_model.roles.npy": lambda: np.zeros((0, 2, -(-labels // 8)), np.uint8),
        "pair_model.negative.npy": lambda: np.append(old.array("negative.npy")[1:], False),
        "pair_model.with_names.npy": lambda: np.array([True]),
    }


def _weights(old: Folder) -> Vectors:
    """Turn the softmax's weights into those of one sigmoid for each label. The last row is biases.

    Well below zero the sigmoid is close to the exponential, so after a shift the sigmoids, divided
    by their sum, are close to the softmax. NA becomes its complement, "any relation", the last.
    """
    weights: Vectors = old.array("extractor.npy").copy()
    if weights.ndim != 2 or len(weights) != len(old.array("features.npy")) + 1:
        raise damaged(old.path / "extractor.npy", "it does not match the extractor's lists")
    seen = weights[-1] > _UNSEEN_BIAS
    weights[:, seen] -= weights[:, seen].mean(axis=1, keepdims=True)
    weights[-1] -= 2 * np.log(seen.sum())  # This is about the logit of a confident answer.
    # The model exponentiates its log-odds, so a missing label's must not be extreme.
    weights[-1, ~seen] = -30
    return np.column_stack([weights[:, 1:], -weights[:, 0]])


def _hash_table(keys: Keys, weights: Vectors) -> NDArray[np.float32]:
    size = 1 << int(np.clip((16 * weights.size).bit_length(), *_TABLE_BITS))
    slots = (scrambled(keys) >> 33).astype(np.int64) % size
    table = np.zeros(size + weights.shape[1], np.float32)
    np.add.at(table, (slots[:, None] + np.arange(weights.shape[1])).ravel(), weights[:-1].ravel())
    return table[None]


def _biases(weights: Vectors) -> Vectors:
    """A label's bias is the sum of its weights for the head's constant and the tail's."""
    return np.repeat(weights[-1] / 2, 2).reshape(1, -1, 2, 1)


STEPS = {1: Step(_manifest_1, _files_1), 2: Step(_manifest_2, _files_2)}
