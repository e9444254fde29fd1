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
def pack_keys(matrix: Array, row_step: int, column_step: int, row_mask: int, keys: Array, rounded: Mask) -> None:
    """Fill `keys`, of shape (columns, rows), with integers that sort as the values do and end in the row's number.

    `rounded` is set for the columns in which that cost a value some of its bits.
    """
    column_count, row_count = keys.shape
    for start in range(0, row_count, 512):
        for column in range(column_count):
            dropped = 0
            for row in range(start, min(start + 512, row_count)):
                value = np.float64(matrix[np.uint64(row * row_step + column * column_step)]) + 0.0  # -0.0 becomes 0.0
                bits = np.float64(value).view(np.int64)
                dropped |= bits & row_mask
                key = _LAST if value != value else (bits if bits >= 0 else _SIGN - bits)
                keys[column, np.uint64(row)] = key & ~row_mask | row
            rounded[column] |= dropped != 0


@kernel
def unpack_keys(matrix: Array, row_step: int, row_mask: int, keys: Array, rounded: bool, entries: Array) -> bool:
    """Turn one column's sorted keys into entries. False if rounding left too much disorder to repair."""
    previous = ~keys[0]
    for position in range(len(keys)):
        key, row = keys[position] | row_mask, keys[position] & row_mask
        entries[position] = row | (TIED if key == previous else 0) | (MISSING if key == _LAST else 0)
        if rounded and key == previous and key != _LAST:
            value = matrix[row * row_step]
            hole = position
            while (
                hole > 0 and keys[hole - 1] | row_mask == key and matrix[(entries[hole - 1] & ROW) * row_step] > value
            ):
                entries[hole] = entries[hole - 1]
                hole -= 1
                if position - hole > _LONGEST_REPAIR:
                    return False
            tied = hole > 0 and matrix[(entries[hole - 1] & ROW) * row_step] == value
            entries[hole] = row | (TIED if tied else 0)
        previous = key
    return True


@kernel
def partition_columns(
    columns: Array, has_flags: Mask, renumbered: Array, start: int, middle: int, stop: int, spare: Array
) -> None:
    """Renumber the entries from `start` to `stop`, and move those below `middle` first, all in order."""
    for column in range(len(columns)):
        entries = columns[column, start:stop]
        lefts = rights = 0
        if has_flags[column]:
            # An entry stays tied only if all since the last on its side were tied.
            left_tied = right_tied = 0
            for position in range(len(entries)):
                entry = np.int64(entries[position])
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
            for position in range(len(entries)):
                row = np.int64(renumbered[entries[position]])
                entries[np.uint64(position - rights)] = row
                spare[np.uint64(rights)] = row
                rights += row >= middle
        tail = entries[middle - start :]
        for position in range(len(tail)):
            tail[position] = spare[position]


@kernel
def select(columns: Array, renumbered: Array, selected: Array) -> None:
    """Copy the entries whose new row number fits `selected`, which keeps them in order."""
    size = selected.shape[1]
    for column in range(len(columns)):
        kept = tied = 0
        for position in range(columns.shape[1]):
            entry = np.int64(columns[column, position])
            row = np.int64(renumbered[entry & ROW])
            tied &= entry
            selected[column, np.uint64(kept)] = row | tied | entry & MISSING
            fits = all_ones_if_below(row, size)
            tied |= fits & TIED
            kept -= fits
            if kept == size:
                break
