"""Stopping before memory runs out. polars and fastexcel end the process if they cannot allocate."""

from collections.abc import Iterable

import polars as pl
import polars.selectors as cs

from cartwheel.data.columns import unnamed
from cartwheel.errors import ON_WORKERS, CartwheelError
from cartwheel.files import memory
from cartwheel.files.reading.cells import Cells, joined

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


def _text_size(column: pl.Series) -> float:
    if column.dtype in (pl.Categorical, pl.Enum):
        return int(unnamed(column).cat.len_bytes().cast(pl.Int64).sum())
    return column.estimated_size() if column.dtype == pl.String else 0  # which counts every repeat


def joined_within_memory(batches: Iterable[Cells]) -> Cells:
    """The batches as one table. It is measured as it grows, since a compressed file's size says little of it."""
    held, needed = [], 0.0
    for cells in batches:
        held.append(cells)
        # Typing makes 8 bytes of each cell, and may copy the text twice.
        needed += 8 * (cells.table.width + 1) * cells.table.height + 2 * sum(map(_text_size, cells.table.get_columns()))
        require_memory(needed, cells.origin.name, ON_WORKERS)
    return joined(held)
