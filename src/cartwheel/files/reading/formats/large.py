"""The rows of a large tidy file. A kernel parses its numbers, and polars each different cell of text."""

import mmap
from functools import cache
from itertools import accumulate, pairwise

import numpy as np
import polars as pl

from cartwheel.arrays import Array, Floats, Mask
from cartwheel.data.threads import Threads
from cartwheel.files.reading.types.numbers import whole_if_possible
from cartwheel.kernels.text.byte_lanes import MARGIN
from cartwheel.kernels.text.decimals import MEMORY_BITS, MOST_EXPONENT, count_lines, make_whole, parse_rows, place_cells

PIECE_BYTES = 1 << 21
Parsed = tuple[pl.Series, pl.Series | None]  # a column and, if it is text, its variety


def parsed_columns(text: mmap.mmap, start: int, separator: str, mark: str, numeric: Mask) -> list[Parsed] | None:
    """A row for each line from `start` on, or None at anything unusual. With no `mark`, numbers must be whole."""
    pieces = _pieces(text, start)
    marks, powers, failed = (ord(separator), ord(mark) if mark else -1), _powers_of_ten(), False

    def parse_piece(place: int) -> tuple[bytes, int]:
        nonlocal failed
        text = pieces[place]
        cells = np.empty(0 if numeric.all() else len(text) + MARGIN, np.uint8)
        memory = np.zeros((0 if numeric.all() else 1 << MEMORY_BITS, 5), np.uint64)
        size, count = (-1, -1) if failed else parse_rows(text, marks, numeric, powers, out, rows[place], cells, memory)
        failed = failed or size < 0
        return b"\n" + cells[:size].tobytes(), 1 + count  # cell 0 of each piece is the empty one

    def column(place: int) -> Parsed:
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

    threads = Threads()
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


@cache
def _powers_of_ten() -> Floats:
    """Each as the sum of two floats."""
    powers = []
    for exponent in range(-MOST_EXPONENT, MOST_EXPONENT + 1):
        top, bottom = 10 ** max(exponent, 0), 10 ** max(-exponent, 0)
        near_top, near_bottom = (top / bottom).as_integer_ratio()
        powers.append((top / bottom, (top * near_bottom - near_top * bottom) / (bottom * near_bottom)))
    return np.array(powers)
