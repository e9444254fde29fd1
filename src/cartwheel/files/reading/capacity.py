"""Stopping before memory runs out. polars and fastexcel end the process if they cannot allocate."""

from collections.abc import Iterable

import polars as pl
import polars.selectors as cs

from cartwheel.errors import ON_WORKERS, CartwheelError
from cartwheel.files import memory
from cartwheel.files.reading.cells import Cells, joined
from cartwheel.files.reading.formats import parquet

_ALWAYS_FITS = 1 << 26


def require_memory(needed: float, name: str, advice: str = "") -> None:
    """Refuse the file called `name` unless `needed` more bytes are free."""
    if needed > _ALWAYS_FITS and needed > (free := memory.free_bytes()):
        raise CartwheelError(
            f"{name} will not fit in memory: reading it needs at least {needed / 1e9:,.1f} GB more, "
            f"and {free / 1e9:,.1f} GB is free.\n{advice}".rstrip()
        )


def text_bytes(table: pl.DataFrame) -> pl.Series:
    """The length of each row's text, counting every repeat, though polars may hold a repeated string once."""
    lengths = [pl.col(pl.String).str.len_bytes(), (cs.categorical() | cs.enum()).cat.len_bytes()]
    zeros = pl.repeat(0, pl.len(), dtype=pl.Int64)
    return table.select(pl.sum_horizontal(zeros, *(length.cast(pl.Int64) for length in lengths))).to_series()


def joined_within_memory(batches: Iterable[Cells]) -> Cells:
    """The batches as one table. It is measured as it grows, since a compressed file's size says little of it."""
    held, needed = [], 0.0
    for cells in batches:
        held.append(cells)
        table = cells.table
        # Typing makes 8 bytes of each cell, and may copy the text twice.
        needed += 8 * (table.width + 1) * table.height
        if cells.origin.form == parquet.FORM:
            needed += 2 * int(text_bytes(table).sum())
        else:
            needed += 2 * sum(column.estimated_size() for column in table.get_columns() if column.dtype == pl.String)
        require_memory(needed, cells.origin.name, ON_WORKERS)
    return joined(held)
