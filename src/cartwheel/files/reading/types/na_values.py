"""The texts given with --missing. One that is a word, a number or a date stands for it however a file spells it."""

import math
import re

import numpy as np
import polars as pl

from cartwheel.data.schema import Notation
from cartwheel.data.spelling import word_of
from cartwheel.files.read_options import ReadOptions
from cartwheel.files.reading.cells import Origin
from cartwheel.files.reading.types.dates import date_readings
from cartwheel.files.reading.types.numbers import number_readings


def notation_of(origin: Origin) -> Notation:
    """How the file is written, as far as it has been read."""
    na_values = sorted(_na_values(origin) | origin.na_spellings)
    decimal, dates = origin.conventions.get("decimal"), origin.conventions.get("dates")
    numbers, moments = set(), set()
    for na_value in na_values:
        text = pl.Series([na_value])
        number = _value(number_readings(text, text.cast(pl.Float64, strict=False)), decimal or ".")
        if (
            number is not None and not math.isnan(number) and not re.match(r"-?0\d", na_value)
        ):  # 00 is a code, and not 0
            numbers |= {number, _in_single_precision(number)}
        readings = {order: found.dt.epoch("us") / 1e6 for order, found in date_readings(text).items()}
        if (moment := _value(readings, dates or "day-first")) is not None:
            moments.add(moment)
    return Notation(
        tuple(na_values),
        tuple(sorted(numbers)),
        tuple(sorted(moments)),
        decimal,
        dates,
        tuple(sorted(origin.other_decimal)),
        origin.separator if decimal or dates else None,
    )


def notation_for(options: ReadOptions) -> Notation:
    """The notation that the options state, where there is no file."""
    stated = {"decimal": options.decimal, "dates": options.dates}
    return notation_of(Origin("", options, conventions={name: value for name, value in stated.items() if value}))


def nullify_na_text(text: pl.Series, origin: Origin) -> pl.Series:
    """The text with null for each value given with --missing, which for a word holds in any letter case."""
    if not origin.options.missing:
        return text
    words = {word_of(na_value) for na_value in _na_values(origin)}
    cells = text.unique().drop_nulls()
    lowered = pl.Series([word.lower() for word in words | _na_values(origin)], dtype=pl.String).implode()
    bare = cells.str.strip_chars().str.to_lowercase()
    alike = cells.filter(bare.is_in(lowered) | bare.str.strip_suffix(".").is_in(lowered))
    matches = [cell for cell in alike if word_of(cell) in words]
    origin.na_spellings.update(cell.strip() for cell in matches)
    return text.set(text.is_in(matches), None) if matches else text


def nullify_na_values(column: pl.Series, notation: Notation) -> pl.Series:
    """A typed column, with null for each number or moment that was given with --missing."""
    if column.dtype.is_numeric():
        values, na_values = column.cast(pl.Float64), list(notation.missing_numbers)
    elif column.dtype in (pl.Date, pl.Datetime):
        values, na_values = column.dt.epoch("us") / 1e6, list(notation.missing_moments)
    else:
        return column
    return column.set(values.is_in(na_values), None) if na_values else column


def _na_values(origin: Origin) -> set[str]:
    return {na_value.strip() for na_value in origin.options.missing} - {""}


def _value(readings: dict[str, pl.Series], convention: str) -> float | None:
    values = {name: float(found[0]) for name, found in readings.items() if found[0] is not None}
    return values.get(convention, next(iter(values.values()), None))


def _in_single_precision(number: float) -> float:
    """What a column of 32-bit floats holds for -999.9. Not for 99999999, which it cannot tell from 1e8."""
    single = np.float32(number if abs(number) < 3e38 else 0)
    return float(single) if float(str(single)) == number else number
