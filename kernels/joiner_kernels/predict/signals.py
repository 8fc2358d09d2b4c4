"""A sparse accumulator for the features that a query's paths and votes add to entities."""

from typing import NamedTuple

import numpy as np

from joiner_kernels.compiling import inlined, kernel
from joiner_kernels.formulas import unsigned
from joiner_kernels.tables import Floats, Ids

MOST_SLOTS = 1 << 16  # entities that one query can reach; any more go without these features


class Signals(NamedTuple):
    """An entity gets a slot when it is first reached.

    Slot 0 stands for every entity that has none, and is cleared before it is read.
    """

    values: Floats  # a row for each feature, and a column for each slot
    slots: Ids  # for each entity
    entities: Ids  # for each slot, except that the first holds the number of slots in use


@inlined
def slot_of(signals: Signals, entity: int) -> int:
    slot: int = unsigned(signals.slots[unsigned(entity)])
    if slot == 0 and signals.entities[0] < len(signals.entities) - 1:
        signals.entities[0] += 1
        slot = signals.slots[unsigned(entity)] = unsigned(signals.entities[0])
        signals.entities[slot] = entity
    return slot


@kernel
def clear(signals: Signals) -> None:
    used = signals.entities[0] + 1
    for slot in range(1, used):
        signals.slots[signals.entities[slot]] = 0
    for feature in range(len(signals.values)):
        signals.values[feature, :used] = 0
    signals.entities[0] = 0


@kernel
def top_k(values: Floats, floor: float, places: Ids) -> int:
    """Fill `places` with those of the highest values above the floor, and return how many."""
    count, least = 0, np.float32(floor)
    for first in range(0, len(values) if len(places) else 0, 32):
        block, above = values[first : first + 32], 0
        # This loop compiles to a few SIMD comparisons, which rule out most blocks at once.
        for offset in range(len(block)):
            above += block[offset] > least
        for offset in range(len(block) if above else 0):
            if block[offset] > least:
                count = place = min(count + 1, len(places))
                while place > 1 and values[places[place - 2]] < block[offset]:
                    places[place - 1] = places[place - 2]
                    place -= 1
                places[place - 1] = first + offset
                if count == len(places):
                    least = values[places[count - 1]]
    return count
