"""A short cut for large, tidy CSV files: a kernel parses the numbers, and polars only the other columns.

It gives the table that the general reader would, or nothing.
"""

import codecs
import mmap
import re
from functools import cache
from itertools import accumulate, pairwise

import numpy as np
import polars as pl

from cartwheel.arrays import Array, Floats, Mask
from cartwheel.data.threads import Threads
from cartwheel.errors import CartwheelError
from cartwheel.files.reader.cells import Cells, Origin, matches
from cartwheel.files.reader.delimited import block_cells, find_shape
from cartwheel.files.reader.numbers import PLAINLY_DECIMAL, whole_if_possible
from cartwheel.kernels.decimals import MOST_EXPONENT, OVERREAD, count_lines, parse_rows

HEAD_BYTES = 1 << 17
PIECE_BYTES = 1 << 21
_WHOLE = re.compile(r"-?(0|[1-9][0-9]{0,14})|NA|NaN|nan")


def large_cells(text: mmap.mmap, origin: Origin) -> Cells | None:
    options = origin.options
    head = text[: text.find(b"\n", HEAD_BYTES) + 1]
    if codecs.lookup(options.encoding).name not in ("utf-8", "utf-8-sig") or options.missing:
        return None
    try:
        block = head.decode("utf-8-sig").replace("\r\n", "\n").encode()
        if b"\r" in block or b"\0" in block:
            return None
        shape = find_shape(block, origin, ())
        sample = block_cells(block, 1, shape, origin)
    except (UnicodeError, CartwheelError):
        return None
    mark, numeric = _plain_columns(sample)
    if not numeric.any() or any(line >= shape.first_line for line in options.skip_line):
        return None

    start = len(head) - len(head.removeprefix(codecs.BOM_UTF8).split(b"\n", shape.first_line - 1)[-1])
    columns = _parse(_pieces(text, start), origin.separator or ",", mark, numeric)
    if columns is None:
        return None
    table = pl.DataFrame([column.alias(name) for name, column in zip(shape.names, columns, strict=True)])
    if mark:
        origin.conventions["decimal"] = mark
    lines = pl.int_range(shape.first_line, shape.first_line + table.height, eager=True)
    return Cells(table, lines, shape.header, origin, is_verbatim=False)


def _plain_columns(sample: Cells) -> tuple[str, Mask]:
    """The decimal mark, where the first rows leave no doubt of it, and the columns that start as plain numbers."""
    options, names = sample.origin.options, sample.table.columns
    verbatim = {name for wanted in options.text for name in matches(wanted, names)}
    columns = [[] if column.name in verbatim else column.head(50).drop_nulls().to_list() for column in sample.table]
    decimals = [[cell for cell in cells if not _WHOLE.fullmatch(cell)] for cells in columns]
    marks = {
        mark
        for cells in decimals
        for cell in cells
        for mark in ".,"
        if mark in cell and PLAINLY_DECIMAL.fullmatch(cell)
    }
    mark = (
        marks.pop()
        if len(marks) == 1 and options.decimal in (None, *marks) and sample.origin.separator not in marks
        else ""
    )
    plain = re.compile(rf"-?(0|[1-9][0-9]*)({re.escape(mark)}[0-9]*)?([eE][-+]?[0-9]+)?" if mark else "")
    return mark, np.array(
        [
            any(cell[-1].isdigit() for cell in cells) and all(map(plain.fullmatch, rest))
            for cells, rest in zip(columns, decimals, strict=True)
        ]
    )


def _pieces(text: mmap.mmap, start: int) -> list[tuple[Array, int]]:
    """Runs of whole lines, each with its length, and with bytes after it that the kernel may look at."""
    last = max(start, text.rfind(b"\n", 0, len(text) - OVERREAD) + 1)
    cuts = {text.find(b"\n", place, last) + 1 or last for place in range(start + PIECE_BYTES, last, PIECE_BYTES)}
    whole = np.frombuffer(text, np.uint8)
    tail = text[last:].removesuffix(b"\n") + b"\n"
    pieces = [(whole[first:], stop - first) for first, stop in pairwise(sorted({start, last, *cuts}))]
    return [*pieces, (np.frombuffer(tail + bytes(OVERREAD), np.uint8), len(tail))]


def _parse(pieces: list[tuple[Array, int]], separator: str, mark: str, numeric: Mask) -> list[pl.Series] | None:
    other_count = int((~numeric).sum())
    powers, failed = _powers_of_ten(), False

    def parse_piece(place: int) -> bytes:
        nonlocal failed
        (text, length), rows = pieces[place], np.array(firsts[place : place + 2])
        others = np.empty(OVERREAD + length + other_count * (rows[1] - rows[0]) if other_count else 0, np.uint8)
        size = (
            -1
            if failed
            else parse_rows(text, ord(separator), ord(mark) if mark else -1, numeric, powers, numbers, rows, others)
        )
        failed = failed or size < 0
        return others[: max(size, 0)].tobytes()

    with Threads() as threads:
        firsts = [0, *accumulate(threads.map(lambda piece: count_lines(piece[0][: piece[1]]), pieces))]
        if firsts[-1] * len(numeric) > 2 * sum(length for _, length in pieces):
            return None  # mostly blank lines, which are not worth a row of numbers each
        numbers = np.empty((len(numeric) - other_count, firsts[-1]))
        others = threads.map(parse_piece, range(len(pieces)))
        if failed:
            return None
        parsed = iter(threads.map(_series, numbers))
    rest = pl.DataFrame()
    if other_count:
        schema = {str(place): pl.String for place in range(other_count)}
        try:
            rest = pl.read_csv(
                b"".join([separator.join(schema).encode(), b"\n", *others]), schema=schema, separator=separator
            )
        except pl.exceptions.PolarsError:
            return None
        if rest.height != firsts[-1]:
            return None
    written = iter(rest)
    return [next(parsed if is_numeric else written) for is_numeric in numeric]


def _series(numbers: Floats) -> pl.Series:
    return whole_if_possible(pl.Series(numbers, nan_to_null=bool(np.isnan(numbers.min()))))


@cache
def _powers_of_ten() -> Floats:
    """Each as the sum of two floats."""
    powers = []
    for exponent in range(-MOST_EXPONENT, MOST_EXPONENT + 1):
        top, bottom = 10 ** max(exponent, 0), 10 ** max(-exponent, 0)
        near_top, near_bottom = (top / bottom).as_integer_ratio()
        powers.append((top / bottom, (top * near_bottom - near_top * bottom) / (bottom * near_bottom)))
    return np.array(powers)
