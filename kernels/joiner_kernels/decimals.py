"""Print floats with nine significant digits, which give back every float32 exactly."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from joiner_kernels.compiling import inlined, serial_entry
from joiner_kernels.tables import Floats

Text = NDArray[np.uint8]

DIGITS = 9
# The most bytes that a value and its separator take, as in -0.0000123456789.
WIDEST = 17
PLAIN = (-5, 7)  # the powers of ten that are written without an exponent
# `TENS[TENS_OFFSET + n]` is 10 to the power n.
TENS_OFFSET = 60
TENS = np.array([float(f"1e{power}") for power in range(-TENS_OFFSET, TENS_OFFSET)])
TRIPLETS = np.frombuffer("".join(f"{number:03} " for number in range(1000)).encode(), np.uint8)
ZERO, POINT, MINUS, EXPONENT = b"0.-e"


@serial_entry
def print_rows(values: Floats, separator: int, text: Text, stops: NDArray[np.int64]) -> None:
    """Write the rows end to end, and note where each stops. The values must be finite."""
    at, bits = 0, values.view(np.int32)
    for i in range(values.shape[0]):
        for j in range(values.shape[1]):
            # A positive value overwrites the sign, which avoids a branch that cannot be predicted.
            text[at] = MINUS
            at = _print(abs(np.float64(values[i, j])), bits[i, j], text, at + (bits[i, j] < 0))
            text[at] = separator
            at += 1
        stops[i] = at - 1


@inlined
def _print(size: Any, bits: Any, text: Text, at: Any) -> Any:
    # Estimate the decimal exponent from the binary one: 1233 / 4096 is about log10(2).
    power = ((bits >> 23 & 255) - 127) * 1233 >> 12 if size else 0
    power += size >= TENS[TENS_OFFSET + power + 1]
    while 0 < size < TENS[TENS_OFFSET + power]:  # it is subnormal
        power -= 1
    digits = np.int64(size * TENS[TENS_OFFSET + DIGITS - 1 - power] + 0.5)
    if digits == 10**DIGITS:
        digits, power = digits // 10, power + 1

    is_plain = PLAIN[0] <= power <= PLAIN[1]
    if is_plain and power < 0:
        for place in range(1 - PLAIN[0]):
            text[np.uint64(at + place)] = POINT if place == 1 else ZERO
        return _trimmed(text, _digits(digits, text, at + 1 - power))
    stop, whole = _digits(digits, text, at + 1), power + 1 if is_plain else 1
    for place in range(at, at + whole):
        text[place] = text[place + 1]
    text[at + whole] = POINT
    stop = _trimmed(text, stop)
    if is_plain:
        return stop
    text[stop], text[stop + 1] = EXPONENT, MINUS
    stop += 1 + (power < 0)
    text[stop], text[stop + 1] = ZERO + abs(power) // 10, ZERO + abs(power) % 10
    return stop + 2


@inlined
def _digits(number: Any, text: Text, at: Any) -> Any:
    rest, thousand = np.uint32(number), np.uint32(1000)
    for first in range(DIGITS - 3, -1, -3):
        triplet, rest = rest % thousand, np.uint32(rest // thousand)
        for place in range(3):
            text[np.uint64(at + first + place)] = TRIPLETS[np.uint64(4 * np.int64(triplet) + place)]
    return at + DIGITS


@inlined
def _trimmed(text: Text, stop: Any) -> Any:
    while text[stop - 1] == ZERO and text[stop - 2] != POINT:
        stop -= 1
    return stop
