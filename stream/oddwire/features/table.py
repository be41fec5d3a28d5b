"""Fixed-size rows found by a 64-bit key, for millions of rows with no Python object each."""

from typing import Any

import numpy as np

from oddwire.arrays import Flags, Ints, Keys, Records, kernel, lean

ABSENT = -1


class Table:
    """Rows lie densely in `buffer`. `index` is an open-addressing hash table of their positions.

    The row type has a `key` field, whose low bits are evenly spread. Growing moves the buffer, so
    keep no view of `rows` across a call that adds some.
    """

    def __init__(self, row_type: np.dtype[np.void], capacity: int = 16) -> None:
        self.buffer: Records = np.zeros(capacity, row_type)
        self.index = np.full(1 << (2 * capacity).bit_length(), ABSENT, np.int32)
        self.size = 0

    @classmethod
    def over(cls, rows: Records) -> "Table":
        """A table for reading these rows, whose keys differ, without copying them."""
        table = cls(rows.dtype)
        table.buffer, table.size = rows, len(rows)
        table._reindex(len(rows))
        return table

    @property
    def rows(self) -> Records:
        return self.buffer[: self.size]

    def reserve(self, extra: int) -> None:
        needed = self.size + extra
        if needed > len(self.buffer):
            # In place, and by little: a copy would double the peak memory of a large table.
            self.buffer.resize(needed + needed // 8, refcheck=False)
        if 2 * needed > len(self.index):
            self._reindex(needed)

    def positions(self, keys: Keys) -> Ints:
        """Where each key's row is, adding a row of zeros for each new key."""
        self.reserve(len(keys))
        found = np.empty(len(keys), np.int64)
        self.size = _place(self.index, self.buffer, self.size, np.array(keys), found)
        return found

    def prefetch(self, keys: Keys) -> None:
        """Draw these keys' rows into the processor's cache together, rather than wait for each."""
        self.buffer.take(self.index.take(keys.view(np.int64) & (len(self.index) - 1)))

    def remove(self, unwanted: Flags) -> None:
        if unwanted.any():
            before, self.size = self.size, _close_gaps(self.buffer, unwanted)
            self.buffer[self.size : before].view(np.uint8).fill(0)
            self._reindex(self.size)

    def _reindex(self, capacity: int) -> None:
        self.index = np.full(1 << (2 * capacity + 16).bit_length(), ABSENT, np.int32)
        _index_all(self.index, self.buffer, self.size)


@lean
def locate(index: Any, rows: Records, key: np.uint64) -> int:
    """The cell of `index` that holds this key's position, or the empty cell where it belongs."""
    mask = len(index) - 1
    cell = int(np.int64(key & np.uint64(mask)))
    while index[cell] != ABSENT and rows[index[cell]]["key"] != key:
        cell = (cell + 1) & mask
    return cell


@kernel
def _place(index: Any, rows: Records, size: int, keys: Keys, found: Ints) -> int:
    for i, key in enumerate(keys):
        cell = locate(index, rows, key)
        if index[cell] == ABSENT:
            index[cell] = size
            rows[size]["key"] = key
            size += 1
        found[i] = index[cell]
    return size


@kernel
def _index_all(index: Any, rows: Records, size: int) -> None:
    for position in range(size):
        index[locate(index, rows, rows[position]["key"])] = position


@kernel
def _close_gaps(rows: Records, unwanted: Flags) -> int:
    size = 0
    for position in range(len(unwanted)):
        if not unwanted[position]:
            rows[size] = rows[position]
            size += 1
    return size
