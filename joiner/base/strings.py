"""Many short strings as bytes and arrays, since a Python object for each is most of the cost."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from joiner.base.arrays import Counts, Ids, spans

Bytes = NDArray[np.uint8]
Words = NDArray[np.uint64]

LINE_FEED = ord("\n")
# What `str.split` and `str.strip` take for white space, beyond ASCII.
WIDE_SPACES = "".join(filter(str.isspace, map(chr, range(0x80, 0x3001))))

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_PADDING = 0xFF  # a byte that UTF-8 never has
_AT_ONCE = 1 << 16  # strings, whose arrays then stay in the processor's cache


def utf8(text: str) -> bytes:
    return text.encode(errors="surrogatepass")


class PackedStrings(Sequence[str]):
    """Strings in UTF-8, each followed by a line feed, which none of them holds."""

    def __init__(self, data: bytes) -> None:
        self.data = data
        self.codes: Bytes = np.frombuffer(data, np.uint8)

    @classmethod
    def of(cls, strings: Sequence[str]) -> Self:
        return strings if isinstance(strings, cls) else cls(utf8("\n".join([*strings, ""])))

    @classmethod
    def cut(cls, codes: Bytes, starts: Counts, stops: Counts) -> Self:
        """Copy out these parts of `codes`, each of which must have a byte after it."""
        lengths = stops - starts + 1
        copy = codes.take(spans(starts, lengths))
        copy[np.cumsum(lengths) - 1] = LINE_FEED
        return cls(copy.tobytes())

    @cached_property
    def stops(self) -> Counts:
        return np.flatnonzero(self.codes == LINE_FEED)

    @cached_property
    def starts(self) -> Counts:
        return np.append(0, self.stops + 1)[:-1]

    @property
    def text(self) -> str:
        return self.data.decode(errors="surrogatepass")

    def __len__(self) -> int:
        return int(np.count_nonzero(self.codes == LINE_FEED))

    def __iter__(self) -> Iterator[str]:
        return iter(self._unpacked)

    def __getitem__(self, place: Any) -> Any:
        return self._unpacked[place]

    def __reduce__(self) -> tuple[type[Self], tuple[bytes]]:
        return type(self), (self.data,)

    def any_starts_with(self, prefix: str, among: slice) -> bool:
        """A prefix that ends with a line feed asks for the whole string."""
        places = self.starts[among]
        for code in utf8(prefix):
            places = places[self.codes.take(places, mode="clip") == code] + 1
        return bool(len(places))

    @cached_property
    def _unpacked(self) -> list[str]:
        return self.text.split("\n")[:-1]


class StringTable:
    """Numbers strings in the order that they first appear, as a `dict` would, many at a time."""

    def __init__(self) -> None:
        self._tables: dict[int, _RowTable] = {}  # by the bytes in a row
        self._size = 0

    def __len__(self) -> int:
        return self._size

    def number(self, codes: Bytes, starts: Counts, stops: Counts) -> Ids:
        """Return the numbers of these parts of `codes`, which are UTF-8 with no line feed."""
        lengths = stops - starts
        # A string's row is a power of two in size, from 8 bytes.
        powers = np.frexp(np.maximum(lengths, 8) - 1.0)[1]
        padded = np.concatenate([codes, np.zeros(1 << int(powers.max(initial=0)), np.uint8)])
        numbers = np.empty(len(starts), np.int32)
        for first in range(0, len(starts), _AT_ONCE):
            some = slice(first, first + _AT_ONCE)
            self._number(padded, starts[some], lengths[some], powers[some], numbers[some])
        return numbers

    def number_all(self, strings: PackedStrings) -> Ids:
        return self.number(strings.codes, strings.starts, strings.stops)

    def strings(self) -> list[str]:
        """Return the strings by number."""
        strings = np.empty(self._size, object)
        for table in self._tables.values():
            codes = table.rows[: table.size].view(np.uint8)
            lines = np.pad(codes, ((0, 0), (0, 1)), constant_values=LINE_FEED).tobytes()
            packed = PackedStrings(lines.translate(None, bytes([_PADDING])))
            strings[table.numbers[: table.size]] = packed[:]
        return list(strings.tolist())

    def _number(
        self, codes: Bytes, starts: Counts, lengths: Counts, powers: Ids, numbers: Ids
    ) -> None:
        found, is_new = [], np.zeros(len(starts), bool)
        for power in np.flatnonzero(np.bincount(powers)).tolist():
            places, width = np.flatnonzero(powers == power), 1 << power
            if width not in self._tables:
                self._tables[width] = _RowTable(width // 8)
            table = self._tables[width]
            entries, new = table.enter(_rows(codes, starts[places], lengths[places], width))
            is_new[places[new]] = True
            found.append((table, places, entries, new))
        firsts = np.flatnonzero(is_new)
        numbers[firsts] = np.arange(self._size, self._size + len(firsts))
        self._size += len(firsts)
        for table, places, entries, new in found:
            table.numbers[entries[new]] = numbers[places[new]]
            numbers[places] = table.numbers.take(entries)


def _rows(codes: Bytes, starts: Counts, lengths: Counts, width: int) -> Words:
    """Return a row of `width` bytes for each string: itself, and then padding."""

    def windows(source: Bytes, places: Counts) -> Words:
        every = np.ndarray(len(source) - width + 1, f"V{width}", source, strides=(1,))
        return every[places].view(np.uint64).reshape(-1, width // 8)

    rows = windows(codes, starts)
    rows |= windows(np.repeat(np.array([0, _PADDING], np.uint8), width), width - lengths)
    return rows


class _RowTable:
    """A hash table with linear probing, in which all rows take each step together."""

    def __init__(self, words: int) -> None:
        self._factors = np.cumprod(np.full(words, _GOLDEN))
        self.size = 0
        self._empty(0)

    def enter(self, rows: Words) -> tuple[Ids, Counts]:
        """Return each row's entry, and which rows were the first of a new one."""
        if self.size + len(rows) > len(self.rows):
            held, numbers = self.rows[: self.size], self.numbers[: self.size]
            self._empty(2 * self.size + len(rows))
            self.numbers[self.enter(held)[0]] = numbers
        hashes = (rows ^ rows >> np.uint64(29)) @ self._factors
        slots = (hashes >> np.uint64(65 - len(self._slots).bit_length())).view(np.int64)
        entries, waiting = np.empty(len(rows), np.int32), np.arange(len(rows))
        new = [waiting[:0]]
        while len(waiting):
            found = self._slots.take(slots)
            if len(free := np.flatnonzero(found < 0)):
                wanted = slots[free]
                self._slots[wanted[::-1]] = free[::-1]  # the last write wins, so the first row does
                first = free[self._slots.take(wanted) == free]
                start, self.size = self.size, self.size + len(first)
                self.rows[start : self.size] = rows.take(first, axis=0)
                self._slots[slots[first]] = np.arange(start, self.size)
                found[free] = self._slots.take(wanted)
                new.append(waiting[first])
            entries[waiting] = found
            differs = np.zeros(len(rows), bool)
            differs[np.flatnonzero(self.rows.take(found, axis=0) != rows) // rows.shape[1]] = True
            others = np.flatnonzero(differs)
            waiting, rows = waiting[others], rows.take(others, axis=0)
            slots = (slots[others] + 1) % len(self._slots)
        return entries, np.concatenate(new)

    def _empty(self, room: int) -> None:
        room = 1 << room.bit_length()
        self.rows: Words = np.empty((room, len(self._factors)), np.uint64)
        self.numbers: Ids = np.empty(room, np.int32)
        self._slots: Ids = np.full(4 * room, -1, np.int32)
        self.size = 0
