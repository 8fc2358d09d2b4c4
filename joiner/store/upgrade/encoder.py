"""The encoder of a run of format 2. Its lexicons, terms' vectors and length are today's."""

from functools import cache, partial

import numpy as np

from joiner.base.arrays import Vectors
from joiner.store.run import Run
from joiner.store.storage import DerivedFiles

# Format 2 multiplied the result of its word map by this, for a text that had a description.
DESCRIBED_FACTOR = 0.3


def files_2(old: Run) -> DerivedFiles:
    if not old.manifest.has_encoder:
        return {}
    converted = cache(partial(_word_map, old))

    def load(name: str) -> Vectors:
        return converted()[name].astype(np.float32)

    names = "intercept", "feature_means", "word_map"
    return {f"encoder/{name}.npy": partial(load, name) for name in names}


def _word_map(old: Run) -> dict[str, Vectors]:
    """Rewrite the word map over today's features, as nearly as a linear map can.

    It had a block of weights for each of three mean word vectors: those of an entity's names, of
    the words around its mentions, and of its description, if the dataset had any. In a query, the
    description stood in for the mentions, so the last two blocks are added together.
    """
    settings = old.manifest.settings
    assert settings.coupling
    dim, scale = settings.dim, settings.coupling.scale  # It read the words at their training scale.
    weights, means = np.zeros((3, dim, dim)), np.zeros((3, dim))
    stored = old.array("encoder/word_map.coefficients.npy").reshape(-1, dim, dim)
    weights[: len(stored)] = stored * scale
    means[: len(stored)] = old.array("encoder/word_map.usual.npy").reshape(-1, dim) / scale

    # The names get the factor that most entities had, because the terms were fitted beside that.
    described = old.sizes.descriptions / old.sizes.entities
    by_name = weights[0] * (DESCRIBED_FACTOR if described > 0.5 else 1)
    by_mentions, by_description = weights[1:] * (DESCRIBED_FACTOR if described else 1)
    name_mean, description_mean = means[0], means[2] + (1 - described) * means[1]
    shift = (description_mean - means[2]) @ by_description
    return {
        "intercept": old.array("encoder/word_map.centre.npy") + shift,
        "feature_means": np.append(name_mean + description_mean, description_mean),
        "word_map": np.vstack([by_name, by_mentions + by_description - by_name]),
    }
