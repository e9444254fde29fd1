"""Columns as lists of row numbers in order of value, and how they are made and parted.

An entry is a row number with two flags, so that a search never needs the values themselves.
"""

import numpy as np

from cartwheel.arrays import Array, Mask
from cartwheel.kernels.compiler import kernel, step

TIED = 1 << 31  # the same value as the entry before
MISSING = 1 << 30  # missing values come last
ROW = MISSING - 1

_SIGN = -(1 << 63)
_LAST = (1 << 63) - 1
_LONGEST_REPAIR = 64


@step
def all_ones_if_below(number: int, limit: int) -> int:
    """-1 or 0, for 32-bit numbers. LLVM would turn a comparison into a branch, which would mispredict."""
    return (number - limit) >> 32


@kernel
def pack_keys(cells: Array, row_step: int, column_step: int, row_mask: int, keys: Array, rounded: Mask) -> None:
    """Integers that sort as the values do, with the row number in place of the last bits."""
    column_count, row_count = keys.shape
    for start in range(0, row_count, 512):
        for column in range(column_count):
            dropped = 0
            for row in range(start, min(start + 512, row_count)):
                value = np.float64(cells[np.uint64(row * row_step + column * column_step)]) + 0.0  # -0.0 becomes 0.0
                bits = np.float64(value).view(np.int64)
                dropped |= bits & row_mask
                key = _LAST if value != value else (bits if bits >= 0 else _SIGN - bits)
                keys[column, np.uint64(row)] = key & ~row_mask | row
            rounded[column] |= dropped != 0


@kernel
def unpack_keys(cells: Array, row_step: int, row_mask: int, keys: Array, rounded: bool, entries: Array) -> bool:
    """Turn one column's sorted keys into entries. False if rounding left too much disorder to repair."""
    previous = ~keys[0]
    for place in range(len(keys)):
        key, row = keys[place] | row_mask, keys[place] & row_mask
        entries[place] = row | (TIED if key == previous else 0) | (MISSING if key == _LAST else 0)
        if rounded and key == previous and key != _LAST:
            value = cells[row * row_step]
            hole = place
            while hole > 0 and keys[hole - 1] | row_mask == key and cells[(entries[hole - 1] & ROW) * row_step] > value:
                entries[hole] = entries[hole - 1]
                hole -= 1
                if place - hole > _LONGEST_REPAIR:
                    return False
            tied = hole > 0 and cells[(entries[hole - 1] & ROW) * row_step] == value
            entries[hole] = row | (TIED if tied else 0)
        previous = key
    return True


@kernel
def partition(
    columns: Array, flagged: Mask, renumbered: Array, start: int, middle: int, stop: int, spare: Array
) -> None:
    """Renumber the entries from `start` to `stop`, and move those below `middle` first, all in order."""
    for column in range(len(columns)):
        entries = columns[column, start:stop]
        lefts = rights = 0
        if flagged[column]:
            # An entry stays tied only if all since the last on its side were tied.
            left_tied = right_tied = 0
            for place in range(len(entries)):
                entry = np.int64(entries[place])
                row = np.int64(renumbered[entry & ROW])
                goes_left = all_ones_if_below(row, middle)
                left_tied &= entry
                right_tied &= entry
                row |= entry & MISSING
                entries[np.uint64(lefts)] = row | left_tied
                spare[np.uint64(rights)] = row | right_tied
                left_tied |= goes_left & TIED
                right_tied |= ~goes_left & TIED
                rights -= ~goes_left
                lefts -= goes_left
        else:
            for place in range(len(entries)):
                row = np.int64(renumbered[entries[place]])
                entries[np.uint64(place - rights)] = row
                spare[np.uint64(rights)] = row
                rights += row >= middle
        tail = entries[middle - start :]
        for place in range(len(tail)):
            tail[place] = spare[place]


@kernel
def select(columns: Array, renumbered: Array, selected: Array) -> None:
    """Copy the entries whose new row number fits `selected`, which keeps them in order."""
    size = selected.shape[1]
    for column in range(len(columns)):
        kept = tied = 0
        for place in range(columns.shape[1]):
            entry = np.int64(columns[column, place])
            row = np.int64(renumbered[entry & ROW])
            tied &= entry
            selected[column, np.uint64(kept)] = row | tied | entry & MISSING
            fits = all_ones_if_below(row, size)
            tied |= fits & TIED
            kept -= fits
            if kept == size:
                break
