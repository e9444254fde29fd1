"""Columns of plain numbers are parsed as each block is split, so their text is never held.

A column qualifies only if its text could not change the table or appear in a message. The rules that type text decide.
"""

import io
import math
from contextlib import suppress
from dataclasses import replace
from itertools import islice

import polars as pl

from cartwheel.errors import CartwheelError
from cartwheel.files.reading.cells import Cells, Origin
from cartwheel.files.reading.formats.delimited import block_cells, parsed_cells
from cartwheel.files.reading.formats.shape import Shape
from cartwheel.files.reading.formats.sources import last_record_end
from cartwheel.files.reading.totals import is_label
from cartwheel.files.reading.types.column_probe import probe_columns
from cartwheel.files.reading.types.numbers import HEAD_ROWS, starts_with_decimals, starts_with_fractions

LEAST_BYTES = 1 << 19  # below this, the probe costs more than it saves


class TextNeededError(Exception):
    """A later block has a cell that is not a plain number, so its column must be typed from all of its text."""


class NumberParser:
    """Splits the blocks of one file, in order, as `block_cells` does."""

    def __init__(self) -> None:
        self._is_first = True
        self._floats: list[str] = []
        self._integers: list[str] = []

    def __call__(self, block: bytes, line: int, shape: Shape, origin: Origin) -> Cells:
        is_first, self._is_first = self._is_first, False
        if is_first and len(block) >= LEAST_BYTES and _options_allow(shape, origin):
            head = b"".join(islice(io.BytesIO(block), shape.first_line + HEAD_ROWS))
            with suppress(CartwheelError):  # the whole block will say what is wrong
                self._choose(block_cells(head[: last_record_end(head)], line, shape, origin))
        if not (self._floats or self._integers):
            return block_cells(block, line, shape, origin)
        if cells := self._parsed(block, line, shape, origin):
            return cells
        if not is_first:
            raise TextNeededError
        self._choose(text := block_cells(block, line, shape, origin))  # the whole block shows more than its head
        if cells := self._parsed(block, line, shape, origin):
            return cells
        self._floats, self._integers = [], []
        return text

    def _choose(self, cells: Cells) -> None:
        probes, as_text = probe_columns(cells), cells.asked_as_text()
        # Rows that may be left out as totals prove nothing: the last, and any with a label.
        rows = set(range(min(HEAD_ROWS, cells.table.height - 1)))
        for probe in probes.values():
            if probe.distinct:
                rows -= {row for row, cell in enumerate(probe.text.head(HEAD_ROWS)) if cell and is_label(cell)}
        head = pl.Series(sorted(rows), dtype=pl.UInt32)
        self._integers = [name for name, probe in probes.items() if probe.is_integers and name not in as_text]
        self._floats = [
            name
            for name, probe in probes.items()
            if probe.is_floats
            and name not in as_text
            and math.isfinite(probe.floats.sum())
            and starts_with_decimals(probe.text.gather(head))
            and starts_with_fractions(probe.floats.gather(head))
        ]

    def _parsed(self, block: bytes, line: int, shape: Shape, origin: Origin) -> Cells | None:
        cells = parsed_cells(block, line, shape, origin, self._floats)
        if cells is None or not all(math.isfinite(cells.table[name].sum()) for name in self._floats):
            return None  # NaN is also a word
        # polars would read 007 as 7, so integers are split as text and cast here.
        probes = probe_columns(replace(cells, table=pl.DataFrame([cells.table[name] for name in self._integers])))
        if not all(probe.is_integers or not probe.text.count() for probe in probes.values()):
            return None
        integers = {
            name: probe.text.cast(pl.Int64) if probe.integers is None else probe.integers
            for name, probe in probes.items()
        }
        columns = [integers.get(column.name, column).alias(column.name) for column in cells.table.get_columns()]
        return replace(cells, table=pl.DataFrame(columns))


def _options_allow(shape: Shape, origin: Origin) -> bool:
    """--missing and --decimal comma need the text. Without a header, the names that --text uses may yet shift."""
    options = origin.options
    return not (options.missing or options.decimal == "," or (options.text and shape.header is None))
