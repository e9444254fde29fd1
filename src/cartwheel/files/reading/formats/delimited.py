"""Text with a separator, cut into cells a block at a time.

polars cuts tidy blocks. It pads a short row in silence and fails on a stray quote, so any block that
is not provably tidy goes to the `csv` module, which also knows the line of a fault.
"""

import csv
import io
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import chain
from typing import IO

import polars as pl

from cartwheel.errors import counted
from cartwheel.files.reading.cells import Cells, Origin
from cartwheel.files.reading.formats.scans import count_of, has_spaced_quotes, single_spaced
from cartwheel.files.reading.formats.shape import Shape, blanking_skipped, find_shape
from cartwheel.files.reading.formats.sources import text_blocks


def delimited_cells(stream: IO[bytes], origin: Origin, expected: Collection[str]) -> Iterator[Cells]:
    blocks = text_blocks(stream, origin)
    origin.separator = origin.options.separator or ","
    first = next(blocks, (1, b""))
    shape = find_shape(first[1], origin, expected)
    for line, block in chain([first], blocks):
        yield block_cells(block, line, shape, origin)


def block_cells(block: bytes, line: int, shape: Shape, origin: Origin) -> Cells:
    separator = origin.separator or ","
    if line < shape.first_line:
        *above, block = block.split(b"\n", shape.first_line - line)
        line += len(above)
    if origin.options.skip_line:
        block = b"".join(blanking_skipped(io.BytesIO(block).readlines(), line, origin))
    if separator == " ":
        block = single_spaced(block)
    table, lines = _cut_tidy(block, line, shape, separator) or _cut_any(block, line, shape, origin)
    cells = Cells(table, lines, shape.header, origin)
    return cells.filter(~lines.is_in(list(origin.options.skip_line))) if origin.options.skip_line else cells


def _cut_tidy(block: bytes, line: int, shape: Shape, separator: str) -> tuple[pl.DataFrame, pl.Series] | None:
    has_quotes = b'"' in block
    if has_quotes and has_spaced_quotes(block, separator):
        return None
    with suppress(pl.exceptions.PolarsError):
        schema = dict.fromkeys(shape.names, pl.String)
        table = pl.read_csv(
            block, has_header=False, schema=schema, separator=separator, quote_char='"' if has_quotes else None
        )
        lines = pl.int_range(line, line + table.height, eager=True)
        if has_quotes and count_of("\n", block) != table.height:
            breaks = pl.sum_horizontal(pl.all().str.count_matches("\n", literal=True))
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


def _cut_any(block: bytes, line: int, shape: Shape, origin: Origin) -> tuple[pl.DataFrame, pl.Series]:
    separator, width = origin.separator or ",", len(shape.names)
    text = block.decode()
    if separator != " ":
        text = re.sub(f'" +(?=[{re.escape(separator)}\n])', '"', text)
    spaced = has_spaced_quotes(block, separator)
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=spaced, strict=True)
    rows, lines, start = [], [], line
    try:
        for cells in reader:
            if shape.least <= len(cells) <= width or (width == 1 and not cells):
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
