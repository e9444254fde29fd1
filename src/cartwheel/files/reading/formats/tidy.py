"""A tidy text file, read at one go, with the columns that start as plain numbers parsed on the way.

The result is the table that `delimited.py` and `types` would make of the same file, or nothing.
"""

import codecs
import io
import mmap
import re
from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from itertools import filterfalse
from typing import IO, NamedTuple

import numpy as np
import polars as pl

from cartwheel.data.threads import Threads
from cartwheel.files.read_options import SEPARATORS
from cartwheel.files.reading.cells import Cells, Origin
from cartwheel.files.reading.formats.scans import Text, count_of, has_leading_zeros, has_spaced_quotes
from cartwheel.files.reading.formats.shape import Shape, find_shape, first_lines
from cartwheel.files.reading.formats.sources import MOST_LINE_BYTES, text_blocks
from cartwheel.files.reading.names import matches
from cartwheel.files.reading.types.numbers import GAPS, PLAINLY_DECIMAL

_WHOLE = re.compile(r"-?[0-9]{1,15}")
_NUMBER = {mark: re.compile(rf"-?[0-9]+([{mark}][0-9]+)?([eE][-+]?[0-9]+)?") for mark in ".,"}
_THREE_PLACES = re.compile(r"-?[0-9]+\.(?!000)[0-9]{3}")
LARGE_BYTES = 1 << 25  # below this, the kernel would not repay its loading
_WAGER_ROWS = 30
_THREADED_BYTES = 1 << 22


class Numbers(NamedTuple):
    """A wager on the first rows, which any later cell of another kind loses."""

    dtypes: dict[int, type[pl.DataType]]  # by place
    mark: str = "."
    gap: str | None = None  # how the file spells a missing number


NO_NUMBERS = Numbers({})


class Body(NamedTuple):
    path: str
    text: Text
    start: int  # the first byte of the rows
    shape: Shape
    separator: str
    has_quotes: bool


def tidy_cells(stream: IO[bytes], path: str, origin: Origin, expected: Collection[str], verbatim: bool) -> Cells | None:
    options = origin.options
    if options.skip_line or codecs.lookup(options.encoding).name != "utf-8":
        return None
    try:
        text = mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ)
    except (OSError, ValueError):  # it is empty, or its file system cannot map it
        return None
    if text.find(b"\n", 0, MOST_LINE_BYTES) < 0:
        return None
    lines = first_lines(stream, origin)
    stream.seek(0)
    origin.separator = options.separator or ","
    head = b"".join(block for _, block in text_blocks(io.BytesIO(b"".join(lines)), origin))
    shape = find_shape(head, origin, expected)
    has_a_row_a_line = shape.sample and shape.sample[-1].line == shape.first_line + len(shape.sample) - 1
    if origin.separator == " " or not has_a_row_a_line:
        return None
    start = sum(map(len, lines[: shape.first_line - 1]))
    numbers = NO_NUMBERS if verbatim or options.missing else _plain_numbers(shape, head, origin)
    if numbers.dtypes and len(text) >= LARGE_BYTES and (cells := _large_cells(text, start, shape, numbers, origin)):
        return cells
    body = Body(path, text, start, shape, origin.separator, text.find(b'"', start) >= 0)
    for wager in [numbers, NO_NUMBERS] if numbers.dtypes else [NO_NUMBERS]:
        if (table := _cut(body, wager)) is not None:
            cells = _as_cells(table, shape, wager, origin)
            if not wager.gap or cells.filled().all():  # a row of NA must not pass for an empty row
                return cells
    return None


def _as_cells(table: pl.DataFrame, shape: Shape, numbers: Numbers, origin: Origin) -> Cells:
    table.columns = shape.names
    lines = pl.Series(np.arange(shape.first_line, shape.first_line + table.height))
    return Cells(table, lines, shape.header, origin, numbers.mark if numbers.dtypes else "")


def _large_cells(text: mmap.mmap, start: int, shape: Shape, numbers: Numbers, origin: Origin) -> Cells | None:
    from cartwheel.files.reading.formats.large import parsed_columns  # Numba is slow to import

    if (separator := origin.separator or ",") not in SEPARATORS.values():
        return None
    is_numeric = np.isin(np.arange(len(shape.names)), list(numbers.dtypes))
    mark = numbers.mark * (pl.Float64 in numbers.dtypes.values())
    if (columns := parsed_columns(text, start, separator, mark, is_numeric)) is None:
        return None
    table = pl.DataFrame({str(place): column for place, (column, _) in enumerate(columns)})
    cells = _as_cells(table.head(table.height - max(0, _last_line_ends(text) - 1)), shape, numbers, origin)
    variety = {name: found for name, (_, found) in zip(shape.names, columns, strict=True) if found is not None}
    return replace(cells, variety=variety) if cells.filled().all() else None  # the kernel makes a row of NA empty


def _last_line_ends(text: Text) -> int:
    return text[-100:][len(text[-100:].rstrip(b"\r\n")) :].count(b"\n")


def _plain_numbers(shape: Shape, head: bytes, origin: Origin) -> Numbers:
    options, separator = origin.options, origin.separator or ","
    as_text = {name for wanted in options.text for name in matches(wanted, shape.names)}
    columns = list(zip(*(record.padded(len(shape.names)) for record in shape.sample[:_WAGER_ROWS]), strict=True))
    showing = {mark: [mark != separator and _shows_mark(cells, mark) for cells in columns] for mark in ".,"}
    mark = options.decimal or ("," if any(showing[","]) else ".")
    # Beside a column that shows a decimal point, 12.345 has one too, unless semicolons suggest otherwise.
    has_points = mark == "." and separator != ";" and any(showing["."])
    takes_wholes = not has_leading_zeros(b"\n" + head, 0, separator)
    dtypes: dict[int, type[pl.DataType]] = {}
    gap = None
    for place, cells in enumerate(columns):
        is_decimal = showing[mark][place] or (has_points and any(map(_THREE_PLACES.fullmatch, cells)))
        filled = set(cells) - {""}
        others = set(filterfalse((_NUMBER[mark] if is_decimal else _WHOLE).fullmatch, filled))
        if gap is None and len(others) == 1 < len(filled) and min(others).lower() in GAPS:
            gap = min(others)
        if others <= {gap} and filled - others and (is_decimal or takes_wholes) and shape.names[place] not in as_text:
            dtypes[place] = pl.Float64 if is_decimal else pl.Int64
    return Numbers(dtypes, mark if pl.Float64 in dtypes.values() else ".", gap)


def _shows_mark(cells: tuple[str, ...], mark: str) -> bool:
    """Whether a cell puts the decimal mark beyond doubt, and shows that its column is not whole numbers or codes."""
    decimals = (cell for cell in cells if mark in cell and PLAINLY_DECIMAL.fullmatch(cell))
    return any(float(cell.replace(",", ".")) % 1 > 0 for cell in decimals)


def _cut(body: Body, numbers: Numbers) -> pl.DataFrame | None:
    text, threads = body.text, Threads(1 if len(body.text) < _THREADED_BYTES else 2)
    table, is_misleading = threads.map(lambda job: job(body, numbers), [_parsed, _would_mislead])
    if not isinstance(table, pl.DataFrame) or is_misleading:
        return None
    # polars makes a row of each blank line, and pads a short row.
    last_ends = _last_line_ends(text)
    table = table.head(table.height - max(0, last_ends - 1))
    if table.to_series(-1).has_nulls() and _outside_text(body.separator, body, table) != table.height * (
        table.width - 1
    ):
        return None
    if body.has_quotes and count_of("\n", text, body.start) - last_ends != table.height - 1:
        return None  # a cell has several lines
    if numbers.mark == "," and _outside_text(".", body, table):
        return None  # polars has read 1.500 as 1.5
    return table


def _parsed(body: Body, numbers: Numbers) -> pl.DataFrame | None:
    with suppress(pl.exceptions.PolarsError, OSError):
        return pl.read_csv(
            body.path,
            glob=False,
            has_header=False,
            skip_lines=body.shape.first_line - 1,
            schema={str(place): numbers.dtypes.get(place, pl.String) for place in range(len(body.shape.names))},
            separator=body.separator,
            quote_char='"' if body.has_quotes else None,
            decimal_comma=numbers.mark == ",",
            null_values=numbers.gap and dict.fromkeys(map(str, numbers.dtypes), numbers.gap),
        )
    return None


def _would_mislead(body: Body, numbers: Numbers) -> bool:
    """Whether the file has something that polars passes over in silence."""
    text, separator = body.text, body.separator
    return (
        text.find(b"\0", 0) >= 0
        or count_of("\r", text) != count_of("\r\n", text)
        or (body.has_quotes and has_spaced_quotes(text, separator))
        or (pl.Int64 in numbers.dtypes.values() and has_leading_zeros(text, max(body.start - 1, 0), separator))
    )


def _outside_text(character: str, body: Body, table: pl.DataFrame) -> int:
    """How often the file has a character elsewhere than in its cells of text."""
    count = count_of(character, body.text, body.start)
    if count and (body.has_quotes or character != body.separator):
        inside = pl.col(pl.String).str.count_matches(character, literal=True).sum().cast(pl.Int64)
        count -= table.select(pl.sum_horizontal(pl.lit(0), inside)).item()
    return count
