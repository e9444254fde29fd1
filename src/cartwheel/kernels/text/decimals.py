"""Parsing the plain numbers of a large CSV file. Whatever is not plain is left to the general reader."""

from typing import Any

import numpy as np
from numba import uint64

from cartwheel.arrays import Array, Floats, Integers, Mask
from cartwheel.kernels.compiler import inlined, kernel
from cartwheel.kernels.text.byte_lanes import (
    LANE,
    copy_lane,
    digit_groups,
    first_bit,
    fused,
    non_digits,
    stops,
    word,
    words,
)

MOST_EXPONENT = 250
MEMORY_BITS = 13

_NEWLINE, _RETURN, _QUOTE, _MINUS, _PLUS, _ZERO, _E = b'\n\r"-+0e'
_GAPS = tuple(int.from_bytes(word, "big") for word in (b"", b"NA", b"NaN", b"nan"))
_SCATTER = np.uint64(0x9E3779B97F4A7C15)
_FAILED = np.uint64(2**63)
_EACH = 0x0101010101010101


@inlined
def _scaled(digits: Any, exponent: int, powers: Floats) -> float:
    """digits × 10^exponent, correctly rounded, or NaN where twice a float's precision cannot tell."""
    if abs(exponent) > MOST_EXPONENT:
        return np.nan
    spill = digits & uint64(2047 * (digits >> uint64(53) != uint64(0)))  # the bits that a float has no room for
    high, low = float(digits - spill), float(np.int64(spill))
    power, power_low = powers[uint64(exponent + MOST_EXPONENT), 0], powers[uint64(exponent + MOST_EXPONENT), 1]
    product = high * power
    rest = fused(high, power, -product) + (high * power_low + low * power)
    doubt = product * 2.0**-92
    value = product + (rest + doubt)
    return value if value == product + (rest - doubt) else np.nan


@inlined
def _short_magnitude(text: Array, first: Any, end: Any, mark: int, powers: Floats) -> float:
    """`_magnitude` within one register, for up to eight digits and marks. NaN for anything else."""
    one, length = uint64(1), end - first
    written = word(text, first) ^ uint64(_ZERO * _EACH)
    digits = written << (uint64(64) - uint64(8) * length & uint64(63))
    odd = ((digits + uint64(118 * _EACH) | digits) & uint64(128 * _EACH)) >> uint64(7)  # 1 in each byte over 9
    lead, second = written & uint64(255), written >> uint64(8) & uint64(255)
    if (length - one > uint64(7)) | (lead > uint64(9)) | ((lead + (second > uint64(9)) == 0) & (length > one)):
        return np.nan
    fraction = uint64(0)
    if odd:
        if (odd & odd - one) | (digits & odd * uint64(255) ^ odd * uint64(mark ^ _ZERO)):
            return np.nan
        digits = (digits & odd - one) << uint64(8) | digits & ~((odd << uint64(8)) - one)
        fraction = odd * uint64(0x0706050403020100) >> uint64(56)
    digits = (digits * uint64(10 << 8 | 1) >> uint64(8) & uint64(0x00FF00FF00FF00FF)) * uint64(100 << 16 | 1)
    digits = (digits >> uint64(16) & uint64(0x0000FFFF0000FFFF)) * uint64(10_000 << 32 | 1) >> uint64(32)
    return float(np.int64(digits)) / powers[uint64(MOST_EXPONENT) + fraction, 0]  # both are exact


@inlined
def _magnitude(text: Array, first: Any, end: Any, mark: int, powers: Floats) -> float:
    """The number that fills `first` to `end`, or NaN if there is no plain one."""
    one, breaks = uint64(1), non_digits(text, first)
    whole = first_bit(breaks)
    # A leading zero makes a code, and so do more digits than a float holds.
    if (whole - one >= uint64(15)) | ((text[first] == _ZERO) & (whole > one)):
        return np.nan
    has_mark = uint64(text[first + whole] == mark)
    length = first_bit(breaks & (breaks - has_mark))
    count, at = length - has_mark, first + length
    fraction = count - whole
    top, high, middle, low = digit_groups(text, at, count, fraction if has_mark else count)
    digits = high * uint64(10**16) + middle * uint64(10**8) + low
    if (at >= end) & (count <= uint64(15)):
        return float(np.int64(digits)) / powers[uint64(MOST_EXPONENT) + fraction, 0]
    exponent = -int(np.int64(fraction))
    if at < end:
        sign = text[at + one]
        start = at + one + uint64((sign == _MINUS) | (sign == _PLUS))
        count = first_bit(non_digits(text, start))
        if text[at] | 32 != _E or count - one >= uint64(4) or start + count < end:
            return np.nan
        exponent += int(np.int64(digit_groups(text, end, count, count)[3])) * (-1 if sign == _MINUS else 1)
    fits = (top == uint64(0)) & (high < uint64(1000))  # 19 digits
    return _scaled(digits, exponent, powers) if fits else np.nan


@inlined
def _is_gap(text: Array, at: Any, length: Any) -> bool:
    spelling = 0
    for place in range(at, at + min(length, uint64(4))):
        spelling = spelling << 8 | text[place]
    return spelling in _GAPS


@inlined
def _copy_cell(text: Array, at: Any, separator: int, cells: Array, written: Any) -> tuple[Any, Any]:
    """Stops at the end of the cell, or short of it at what does not belong there."""
    is_quoted, inside = text[at] == _QUOTE, False
    while True:
        copy_lane(text, at, cells, written)
        count = first_bit(stops(text, at, separator))
        at, written = at + count, written + count
        if count < uint64(LANE):
            if not ((text[at] == _QUOTE and is_quoted) or (text[at] == separator and inside)):
                return at, _FAILED if inside else written
            inside ^= text[at] == _QUOTE
            at, written = at + uint64(1), written + uint64(1)


@inlined
def _recall(text: Array, stop: Any, length: Any, memory: Array, fresh: int) -> int:
    """The number of the cell that ends at `stop`: that of an equal one, if it is remembered, or else `fresh`."""
    if length > uint64(LANE):
        return fresh
    a, b, c, d = words(text, stop, length)
    slot = (((a ^ (b >> uint64(7))) + c * _SCATTER + (d ^ (d >> uint64(29)))) * _SCATTER) >> uint64(64 - MEMORY_BITS)
    if (memory[slot, 0] ^ a) | (memory[slot, 1] ^ b) | (memory[slot, 2] ^ c) | (memory[slot, 3] ^ d):
        memory[slot, 0], memory[slot, 1], memory[slot, 2], memory[slot, 3], memory[slot, 4] = a, b, c, d, fresh
    return int(np.int64(memory[slot, 4]))


@kernel
def count_lines(text: Array) -> int:
    count = 0
    for start in range(0, len(text), 240):  # a byte counts them, so that a vector holds many counters
        piece, found = text[start : start + 240], np.uint8(0)
        for at in range(len(piece)):
            found = np.uint8(found + np.uint8(piece[at] == _NEWLINE))
        count += int(found)
    return count


@kernel
def make_whole(numbers: Floats, wholes: Integers) -> bool:
    """If all are exact whole numbers, write them to `wholes`, which may share their memory."""
    for start in range(0, len(numbers), 1024):
        piece, are_whole = numbers[start : start + 1024], True
        for at in range(len(piece)):
            are_whole &= (np.floor(piece[at]) == piece[at]) & (abs(piece[at]) < 2.0**53)
        if not are_whole:
            return False
    for at in range(len(numbers)):
        wholes[at] = np.int64(numbers[at])
    return True


@kernel
def place_cells(found: Floats, rows: Integers, firsts: Integers, places: Array, is_used: Mask, used: Array) -> int:
    """From a column's numbers of cells, which start afresh at each of `rows`, to `places` among all pieces' cells.

    Lists the different places in `used`, in the order in which they appear, and returns how many there are.
    """
    count = 0
    for piece in range(len(firsts)):
        for row in range(uint64(rows[piece]), uint64(rows[piece + 1])):
            places[row] = place = uint64(firsts[piece] + np.int64(found[row]))
            if not is_used[place]:
                is_used[place], used[count], count = True, place, count + 1
    return count


@kernel
def parse_rows(
    text: Array,
    marks: tuple[int, int],
    numeric: Mask,
    powers: Floats,
    out: Floats,
    first_row: int,
    cells: Array,
    memory: Array,
) -> tuple[int, int]:
    """Parse the lines of `text` into `out[:, first_row:]`. `marks` are the separator and the decimal mark.

    A `numeric` field gives its value, or NaN for a gap. Any other gives 0 if it is empty, or else the number of a
    line of `cells` that holds it. `memory` starts as zeros. Returns the bytes and the lines written to `cells`, or
    -1 at anything unusual: a ragged row, a word among numbers, a leading zero, a stray quote, a line end in a cell.
    """
    separator, mark = marks
    one, at, written, row = uint64(1), uint64(0), uint64(0), uint64(first_row)
    width, cell_count = uint64(len(numeric)), 0
    while at < uint64(len(text)):
        is_blank = text[at] == _NEWLINE or text[at] == _RETURN
        for field in range(width):
            start = at
            if numeric[field]:
                is_quoted = text[at] == _QUOTE
                if is_quoted:
                    start, at = at + one, at + one
                # The end is found apart from the value, so that the processor works on several fields at once.
                at += first_bit(stops(text, at, separator))
                negative = text[start] == _MINUS
                first = start + uint64(negative)
                number = _short_magnitude(text, first, at, mark, powers) if at - first <= uint64(8) else np.nan
                if number != number:
                    number = _magnitude(text, first, at, mark, powers)
                    if number != number and not _is_gap(text, start, at - start):
                        return -1, -1
                # Any other way to set the sign is compiled to a branch, which cannot be predicted.
                signed = np.float64(number).view(np.uint64) | np.uint64(negative) << np.uint64(63)
                out[field, row] = np.uint64(signed).view(np.float64)
                if is_quoted:
                    if text[at] != _QUOTE:
                        return -1, -1
                    at += one
            else:
                at, stop = _copy_cell(text, at, separator, cells, written)
                if stop == _FAILED:
                    return -1, -1
                out[field, row] = cell = _recall(text, at, at - start, memory, cell_count + 1) if at > start else 0
                if cell > cell_count:
                    cells[stop] = _NEWLINE
                    written, cell_count = stop + one, cell
            if field + one < width and not is_blank:
                if text[at] != separator:
                    return -1, -1
                at += one
        at += uint64(text[at] == _RETURN)
        if text[at] != _NEWLINE:
            return -1, -1
        at, row = at + one, row + one
    return int(np.int64(written)), cell_count
