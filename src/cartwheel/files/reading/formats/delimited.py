"""Delimited text as columns, a block at a time.

polars splits the fields. It pads a short row in silence, fails on a stray quote and never says on which line, so a
block that is not regular goes to the `csv` module, which reads it or names the line at fault.
"""

import csv
import io
import re
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import IO

import polars as pl

from cartwheel.errors import counted
from cartwheel.files.reading.cells import Cells, Origin
from cartwheel.files.reading.formats.shape import Shape, blanking_skipped, find_shape
from cartwheel.files.reading.formats.sources import count_of, text_blocks
from cartwheel.files.reading.formats.spaces import has_spaced_quotes, single_spaced

Splitter = Callable[[bytes, int, Shape, Origin], Cells]


def delimited_cells(stream: IO[bytes], origin: Origin, expected: Collection[str], split: Splitter) -> Iterator[Cells]:
    blocks = text_blocks(stream, origin)
    origin.separator = origin.options.separator or ","
    line, block = next(blocks, (1, b""))
    shape = find_shape(block, origin, expected)
    with ThreadPoolExecutor(1) as pool:  # splits one block while this thread decodes the next
        pending = pool.submit(split, block, line, shape, origin)
        for line, block in blocks:
            cells, pending = pending.result(), pool.submit(split, block, line, shape, origin)
            yield cells
        yield pending.result()


def block_cells(block: bytes, line: int, shape: Shape, origin: Origin) -> Cells:
    """The rows of a block that starts at `line`, as text."""
    if cells := parsed_cells(block, line, shape, origin):
        return cells
    return _unskipped(*_split_irregular(*_table_text(block, line, shape, origin), shape, origin), shape, origin)


def parsed_cells(block: bytes, line: int, shape: Shape, origin: Origin, floats: Collection[str] = ()) -> Cells | None:
    """The rows with the columns in `floats` parsed, or None if polars cannot read them."""
    split = _split_regular(*_table_text(block, line, shape, origin), shape, origin.separator or ",", floats)
    return None if split is None else _unskipped(*split, shape, origin)


def _table_text(block: bytes, line: int, shape: Shape, origin: Origin) -> tuple[bytes, int]:
    """The part of the block that holds rows, and its first line."""
    if line < shape.first_line:
        *above, block = block.split(b"\n", shape.first_line - line)
        line += len(above)
    if origin.options.skip_line:
        block = b"".join(blanking_skipped(io.BytesIO(block).readlines(), line, origin))
    if origin.separator == " ":
        block = single_spaced(block)
    rest = block.lstrip(b"\n")
    if len(shape.names) == 1:
        return block, line  # a blank line is then a missing value
    return rest.rstrip(b"\n") + b"\n" if rest.endswith(b"\n\n") else rest, line + len(block) - len(rest)


def _unskipped(table: pl.DataFrame, lines: pl.Series, shape: Shape, origin: Origin) -> Cells:
    cells = Cells(table, lines, shape.header, origin)
    return cells.filter(~lines.is_in(list(origin.options.skip_line))) if origin.options.skip_line else cells


def _split_regular(
    block: bytes, line: int, shape: Shape, separator: str, floats: Collection[str]
) -> tuple[pl.DataFrame, pl.Series] | None:
    """The cells and each row's line, or None unless every row has all its fields and well-formed quotes."""
    has_quotes, line_count = b'"' in block, count_of("\n", block)
    # polars would pad every blank or short line to the full width, which could take far more memory than the text.
    if line_count * len(shape.names) > 2 * len(block) or has_spaced_quotes(block, separator):
        return None
    with suppress(pl.exceptions.PolarsError):
        schema = dict.fromkeys(shape.names, pl.String) | dict.fromkeys(floats, pl.Float64)
        table = pl.read_csv(
            block, has_header=False, schema=schema, separator=separator, quote_char='"' if has_quotes else None
        )
        lines = pl.int_range(line, line + table.height, eager=True)
        if line_count != table.height:  # some cells have line breaks
            breaks = pl.sum_horizontal(pl.col(pl.String).str.count_matches("\n", literal=True))
            lines += table.select(breaks.cum_sum().shift(fill_value=0)).to_series()
        if not table.to_series(-1).has_nulls():
            return table, lines
        if not has_quotes and count_of(separator, block) == table.height * (table.width - 1):
            return table, lines  # polars fails on a row that is too long, so none is too short
        bare = pl.Series([block[:-1]]).cast(pl.String)
        bare = (bare.str.replace_all('"[^"]*"', "q") if has_quotes else bare).str.split("\n")[0]
        if len(bare) == table.height:
            whole = bare.str.count_matches(separator, literal=True) == table.width - 1
            if whole.all():
                return table, lines
            if (whole | (bare == "")).all():
                return table.filter(whole), lines.filter(whole)
    return None


def _split_irregular(block: bytes, line: int, shape: Shape, origin: Origin) -> tuple[pl.DataFrame, pl.Series]:
    separator, width = origin.separator or ",", len(shape.names)
    text = block.decode()
    if separator != " ":
        text = re.sub(f'" +(?=[{re.escape(separator)}\n])', '"', text)
    spaced = has_spaced_quotes(block, separator)
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=spaced, strict=True)
    rows, lines, start = [], [], line
    try:
        for cells in reader:
            if shape.min_fields <= len(cells) <= width or (width == 1 and not cells):
                rows.append(cells + [""] * (width - len(cells)))
                lines.append(start)
            elif "".join(cells).strip():
                raise origin.error(
                    start,
                    f"the row has {counted(len(cells), 'field')}, where the table has {width} ({origin.form}). "
                    f"Correct it, leave it out with --skip-line {start}, or give --separator.",
                )
            start = line + reader.line_num
    except csv.Error:
        raise origin.error(
            start, f'a quote (") opens a cell and does not close it. Correct it, or give --skip-line {start}.'
        ) from None
    columns = zip(*rows, strict=True) if rows else [()] * width
    table = {name: [cell or None for cell in column] for name, column in zip(shape.names, columns, strict=True)}
    return pl.DataFrame(table, schema=dict.fromkeys(shape.names, pl.String)), pl.Series(lines, dtype=pl.Int64)
