"""A short cut for large, tidy CSV files: a kernel parses the numbers, and polars each different cell of text.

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
from cartwheel.files.read_options import SEPARATORS
from cartwheel.files.reader.cells import Cells, Origin
from cartwheel.files.reader.delimited import block_cells, find_shape
from cartwheel.files.reader.numbers import PLAINLY_DECIMAL, whole_if_possible
from cartwheel.kernels.byte_lanes import MARGIN
from cartwheel.kernels.decimals import MEMORY_BITS, MOST_EXPONENT, count_lines, make_whole, parse_rows, place_cells

HEAD_BYTES = 1 << 17
PIECE_BYTES = 1 << 21
_WHOLE = re.compile(r"-?(0|[1-9][0-9]{0,14})|NA|NaN|nan")
_Parsed = tuple[pl.Series, pl.Series | None]  # a column and, if it is text, its variety


def large_cells(text: mmap.mmap, origin: Origin) -> Cells | None:
    options = origin.options
    head = text[: text.find(b"\n", HEAD_BYTES) + 1]
    if codecs.lookup(options.encoding).name not in ("utf-8", "utf-8-sig"):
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
    if origin.separator not in SEPARATORS.values() or any(line >= shape.first_line for line in options.skip_line):
        return None

    start = len(head) - len(head.removeprefix(codecs.BOM_UTF8).split(b"\n", shape.first_line - 1)[-1])
    columns = _parse(_pieces(text, start), origin.separator or ",", mark, numeric)
    if columns is None:
        return None
    table = pl.DataFrame([column.alias(name) for name, (column, _) in zip(shape.names, columns, strict=True)])
    variety = {name: cells for name, (_, cells) in zip(shape.names, columns, strict=True) if cells is not None}
    if mark:
        origin.conventions["decimal"] = mark
    lines = pl.Series(np.arange(shape.first_line, shape.first_line + table.height))
    return Cells(table, lines, shape.header, origin, is_verbatim=False, variety=variety)


def _plain_columns(sample: Cells) -> tuple[str, Mask]:
    """The decimal mark, where the first rows leave no doubt of it, and the columns that start as plain numbers."""
    options, verbatim = sample.origin.options, sample.asked_as_text()
    columns = [
        [] if column.name in verbatim else list(filter(None, column.head(50).to_list())) for column in sample.table
    ]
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


def _pieces(text: mmap.mmap, start: int) -> list[Array]:
    """Runs of whole lines. Those at the ends of the file are copied, to give them the margins that the kernel needs."""
    places = [start + MARGIN, *range(start + PIECE_BYTES, len(text), PIECE_BYTES)]
    cuts = {text.find(b"\n", place) + 1 or len(text) for place in places}
    cuts.add(max(start, text.rfind(b"\n", 0, len(text) - MARGIN) + 1))
    pieces = []
    for first, stop in pairwise(sorted({start, len(text), *cuts})):
        if first >= MARGIN and stop <= len(text) - MARGIN:
            pieces.append(np.frombuffer(text, np.uint8, stop - first, first))
        else:
            padded = bytes(MARGIN) + text[first:stop].removesuffix(b"\n") + b"\n" + bytes(MARGIN)
            pieces.append(np.frombuffer(padded, np.uint8)[MARGIN:-MARGIN])
    return pieces


def _parse(pieces: list[Array], separator: str, mark: str, numeric: Mask) -> list[_Parsed] | None:
    marks, powers, failed = (ord(separator), ord(mark) if mark else -1), _powers_of_ten(), False

    def parse_piece(place: int) -> tuple[bytes, int]:
        nonlocal failed
        text = pieces[place]
        cells = np.empty(0 if numeric.all() else len(text) + MARGIN, np.uint8)
        memory = np.zeros((0 if numeric.all() else 1 << MEMORY_BITS, 5), np.uint64)
        size, count = (-1, -1) if failed else parse_rows(text, marks, numeric, powers, out, rows[place], cells, memory)
        failed = failed or size < 0
        return b"\n" + cells[:size].tobytes(), 1 + count  # cell 0 of each piece is the empty one

    def column(place: int) -> _Parsed:
        found = out[place]
        if not numeric[place]:
            places, used = np.empty((2, len(found)), np.uint32)
            count = place_cells(
                found, np.array(rows), np.cumsum((0, *counts[:-1])), places, np.zeros(len(cells), bool), used
            )
            return cells[pl.Series(places)], cells[pl.Series(used[:count])]
        if make_whole(found, found.view(np.int64)):
            return pl.Series(found.view(np.int64)), None
        return whole_if_possible(pl.Series(found, nan_to_null=bool(np.isnan(found.min())))), None

    with Threads() as threads:
        rows = [0, *accumulate(threads.map(count_lines, pieces))]
        if rows[-1] * len(numeric) > 2 * sum(map(len, pieces)):
            return None  # mostly blank lines, which are not worth a row of numbers each
        out = np.empty((len(numeric), rows[-1]))
        texts, counts = zip(*threads.map(parse_piece, range(len(pieces))), strict=True)
        if failed:
            return None
        if not numeric.all():
            try:
                cells = (
                    pl.read_csv(b"".join([b"cell\n", *texts]), separator=separator, infer_schema=False)
                    .to_series()
                    .rechunk()
                )
            except pl.exceptions.PolarsError:
                return None
            if len(cells) != sum(counts):
                return None
        return threads.map(column, range(len(numeric)))


@cache
def _powers_of_ten() -> Floats:
    """Each as the sum of two floats."""
    powers = []
    for exponent in range(-MOST_EXPONENT, MOST_EXPONENT + 1):
        top, bottom = 10 ** max(exponent, 0), 10 ** max(-exponent, 0)
        near_top, near_bottom = (top / bottom).as_integer_ratio()
        powers.append((top / bottom, (top * near_bottom - near_top * bottom) / (bottom * near_bottom)))
    return np.array(powers)
