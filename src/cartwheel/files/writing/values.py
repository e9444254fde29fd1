"""Typed columns in the forms that text files and sheets can hold without changing a value."""

import polars as pl

from cartwheel.data.arrow import without_extension
from cartwheel.data.columns import unnamed
from cartwheel.errors import CartwheelError
from cartwheel.files.reading.names import quoted

_SHEET_DIGITS = 15
_DIGITS_OF_UNIT = {"ms": 3, "us": 6, "ns": 9}


def refuse_nested(table: pl.DataFrame) -> None:
    for name, dtype in table.schema.items():
        if dtype.is_nested() or dtype == pl.Binary:
            raise CartwheelError(f"Column {quoted(name)} holds lists or bytes, which text cannot. Write to .parquet.")


def durations_as_seconds(column: pl.Series) -> pl.Series:
    """Exact decimal seconds, as text, which a model reads as it does the duration. Other columns are unchanged."""
    if not isinstance(column.dtype, pl.Duration):
        return column
    digits = _DIGITS_OF_UNIT[column.dtype.time_unit]
    seconds = unnamed(column).cast(pl.Int64).cast(pl.Decimal(38, digits)) / 10**digits
    return seconds.cast(pl.String).str.strip_chars_end("0").str.strip_suffix(".").alias(column.name)


def sheet_values(column: pl.Series) -> pl.Series:
    """The values that a sheet's numbers and dates can hold, with null for those that must be written as text."""
    name, column = column.name, unnamed(without_extension(column))
    dtype = column.dtype
    if dtype in (pl.Decimal, pl.Duration, pl.Float32):
        text = sheet_text(column)
        digits = text.str.replace_all(r"\D", "").str.strip_chars("0").str.len_bytes()
        column = text.cast(pl.Float64).set((digits > _SHEET_DIGITS).fill_null(False), None)
    elif isinstance(dtype, pl.Datetime):
        # A sheet's times have no zone, and go to the millisecond.
        is_finer = (column.dt.nanosecond() % 10**6 != 0).fill_null(False)
        column = column.clear(len(column)) if dtype.time_zone else column.set(is_finer, None)
    return column.alias(name)


def sheet_text(column: pl.Series) -> pl.Series:
    """What is written where `sheet_values` has none. A time in a zone keeps its clock time and gains its offset."""
    if column.dtype in (pl.Decimal, pl.Float32, pl.Date, pl.Datetime):
        return column.cast(pl.String)
    return durations_as_seconds(column)
