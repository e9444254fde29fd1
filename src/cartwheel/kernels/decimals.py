"""Parsing the plain numbers of a large CSV file. Whatever is not plain is left to the general reader."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types, uint64
from numba.extending import intrinsic

from cartwheel.arrays import Array, Floats, Mask
from cartwheel.kernels.compiler import kernel, step

OVERREAD = 16  # bytes that must follow the text
MOST_EXPONENT = 250

_NEWLINE, _RETURN, _QUOTE, _MINUS, _PLUS, _ZERO, _E = b'\n\r"-+0e'
_NA, _NAN, _NAN_LOWER = (int.from_bytes(word, "little") for word in (b"NA", b"NaN", b"nan"))
_TENS = np.array([10**power for power in range(9)], np.uint64)
_ROOM = np.array([10 ** (19 - count) for count in range(9)], np.uint64)  # 19 digits fit in 64 bits
_ONES = 0x0101010101010101
_FAILED = np.uint64(2**63)


def _word_pointer(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, args[0]).data
    return builder.bitcast(builder.gep(data, [args[1]]), ir.IntType(64).as_pointer())


@intrinsic
def _eight_bytes(typing_context: Any, text: Any, at: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_word_pointer(context, builder, signature, args), align=1)

    return types.uint64(text, types.uint64), generate


@intrinsic
def _store_eight_bytes(typing_context: Any, text: Any, at: Any, word: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _word_pointer(context, builder, signature, args), align=1)

    return types.void(text, types.uint64, types.uint64), generate


@intrinsic
def _trailing_zeros(typing_context: Any, word: Any) -> Any:
    return types.uint64(types.uint64), lambda _, builder, __, args: builder.cttz(args[0], ir.IntType(1)(0))


@intrinsic
def _fused(typing_context: Any, first: Any, second: Any, addend: Any) -> Any:
    return types.float64(*[types.float64] * 3), lambda _, builder, __, args: builder.fma(*args)


@step
def _below(word: Any, bound: Any) -> Any:
    """The lowest bit set lies in the first byte that is below `bound`."""
    return (word - uint64(_ONES) * uint64(bound)) & ~word & (uint64(_ONES) << uint64(7))


@step
def _eight_digits(text: Array, at: Any) -> tuple[Any, Any]:
    """The value and the length of the run of up to eight digits at `at`, with no branch on that length."""
    word = _eight_bytes(text, at) ^ uint64(_ONES * _ZERO)
    count = _trailing_zeros(((word + uint64(_ONES * 0x76)) | word) & (uint64(_ONES) << uint64(7))) >> uint64(3)
    half_shift = uint64(32) - uint64(4) * count
    word = word << half_shift << half_shift
    word = (word * uint64(10) + (word >> uint64(8))) & uint64(0x00FF00FF00FF00FF)
    word = (word * uint64(100) + (word >> uint64(16))) & uint64(0x0000FFFF0000FFFF)
    return (word * uint64(10_000) + (word >> uint64(32))) & uint64(0xFFFFFFFF), count


@step
def _scaled(digits: Any, exponent: int, powers: Floats) -> float:
    """digits × 10^exponent, correctly rounded, or NaN where twice a float's precision cannot tell."""
    if digits < uint64(10**13) and -22 <= exponent <= 0:
        return float(np.int64(digits)) / powers[uint64(MOST_EXPONENT - exponent), 0]  # both are exact
    if abs(exponent) > MOST_EXPONENT:
        return np.nan
    high = np.float64(digits)
    low = np.float64(np.int64(digits - uint64(high)))
    power, power_low = powers[exponent + MOST_EXPONENT, 0], powers[exponent + MOST_EXPONENT, 1]
    product = high * power
    rest = _fused(high, power, -product) + (high * power_low + low * power)
    doubt = product * 2.0**-100
    value = product + (rest + doubt)
    return value if value == product + (rest - doubt) else np.nan


@kernel
def count_lines(text: Array) -> int:
    count = 0
    for start in range(0, len(text), 240):  # a byte counts them, so that a vector holds many counters
        piece, found = text[start : start + 240], np.uint8(0)
        for at in range(len(piece)):
            found = np.uint8(found + np.uint8(piece[at] == _NEWLINE))
        count += int(found)
    return count


@step
def _copy_cell(text: Array, at: Any, separator: int, others: Array, written: Any) -> tuple[Any, Any]:
    """Stops at the end of the cell, or short of it at what does not belong there."""
    is_quoted, inside = text[at] == _QUOTE, False
    while True:
        word = _eight_bytes(text, at)
        _store_eight_bytes(others, written, word)
        count = _trailing_zeros(
            _below(word, 14)
            | _below(word ^ uint64(_ONES * _QUOTE), 1)
            | _below(word ^ (uint64(_ONES) * uint64(separator)), 1)
        ) >> uint64(3)
        at, written = at + count, written + count
        if count < uint64(8):
            if not ((text[at] == _QUOTE and is_quoted) or (text[at] == separator and inside)):
                return at, _FAILED if inside else written
            inside ^= text[at] == _QUOTE
            at, written = at + uint64(1), written + uint64(1)


@kernel
def parse_rows(
    text: Array, separator: int, mark: int, numeric: Mask, powers: Floats, numbers: Floats, rows: Array, others: Array
) -> int:
    """Parse the lines at the start of `text` into `numbers[:, rows[0]:rows[1]]`, with NaN for a gap.

    The fields that are not `numeric` are copied to `others`, as CSV. Returns their length, or -1 at anything
    unusual: a ragged row, a word among numbers, a leading zero, a stray quote or a line end in a cell.
    """
    one, at, written = uint64(1), uint64(0), uint64(0)
    width = len(numeric)
    for row in range(rows[0], rows[1]):
        column = uint64(0)
        is_blank = text[at] == _NEWLINE or text[at] == _RETURN
        for field in range(width):
            if numeric[field]:
                start = at
                negative = text[at] == _MINUS
                at += uint64(negative)
                first = at
                if (text[at + one] == mark) & (uint64(text[at] - _ZERO) < uint64(10)):
                    digits = uint64(text[at] - _ZERO)
                    at += one
                else:
                    digits, count = _eight_digits(text, at)
                    at += count
                    if count == uint64(8):
                        value, count = _eight_digits(text, at)
                        digits = digits * _TENS[count] + value
                        at += count
                length, exponent = np.int64(at - first), 0
                if (length > 15) | ((text[first] == _ZERO) & (length > 1)):
                    return -1
                if text[at] == mark and length:
                    at += one
                    count = uint64(8)
                    while count == uint64(8):
                        value, count = _eight_digits(text, at)
                        if digits >= _ROOM[count]:
                            return -1
                        digits = digits * _TENS[count] + value
                        at += count
                        exponent -= int(np.int64(count))
                if text[at] | 32 == _E and at != first:
                    sign = text[at + one]
                    at += one + uint64((sign == _MINUS) | (sign == _PLUS))
                    value, count = _eight_digits(text, at)
                    if count == uint64(0):
                        return -1
                    at += count
                    exponent += int(np.int64(value)) * (-1 if sign == _MINUS else 1)
                if at != first:
                    number = _scaled(digits, exponent, powers)
                    if number != number:
                        return -1
                    number *= 1 - 2 * np.int64(negative)
                else:
                    word = np.int64(_eight_bytes(text, start)) & 0xFFFFFF
                    at = start + uint64(3 if word in (_NAN, _NAN_LOWER) else 2 if word & 0xFFFF == _NA else 0)
                    number = np.nan
                numbers[column, uint64(row)] = number
                column += one
            else:
                at, written = _copy_cell(text, at, separator, others, written)
                if written == _FAILED:
                    return -1
                others[written] = separator
                written += one
            if field < width - 1 and not is_blank:
                if text[at] != separator:
                    return -1
                at += one
        at += uint64(text[at] == _RETURN)
        if text[at] != _NEWLINE:
            return -1
        at += one
        if written:
            others[written - one] = _NEWLINE
    return int(np.int64(written))
