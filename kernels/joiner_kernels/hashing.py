"""The constant of polynomial hashing, which code outside the kernels uses without Numba."""

import numpy as np

# A sequence of keys is hashed as the digits of a number in this base, modulo 2 ** 64.
BASE = np.int64(0x2545F4914F6CDD1D)
