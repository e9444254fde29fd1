"""One column's values, in the encoding that the column had in training."""

import numpy as np

from cartwheel.arrays import Array
from cartwheel.data import version_1
from cartwheel.data.columns import Values
from cartwheel.data.parsing import parsed
from cartwheel.data.schema import DAY, NO_NOTATION, Column, Notation
from cartwheel.data.spelling import word_of
from cartwheel.errors import CartwheelError


def encode_values(values: Values, column: Column, notation: Notation = NO_NOTATION) -> Array:
    """An array of shape (n_rows,), which may be that of `values`. NaN is missing, as are the `notation`'s values."""
    if column.kind == "text":
        return _codes(values, column, notation)
    numbers = _parsed(values, column, notation) if values.kind == "text" else _converted(values, column)
    na_numbers = notation.missing_values(column.kind)
    return np.where(np.isin(numbers, na_numbers), np.nan, numbers) if na_numbers else numbers


def _codes(values: Values, column: Column, notation: Notation) -> Array:
    text = values.as_text()
    codes: Array | list[float]
    if text.labels is column.levels and not notation.missing:
        codes = np.arange(len(text.labels))
    elif column.any_spelling:
        codes = column.lookup(notation.missing).codes(text.labels)
    else:
        codes = version_1.level_codes(text.labels, column, notation.missing, values.kind == "text")
        if values.subtype == "time" and values.kind != "text" and not any(":" in level for level in column.levels):
            return _codes(values._replace(subtype=None), column, notation)  # its levels are seconds
    return np.append(codes, np.nan).take(text.array)


def _parsed(values: Values, column: Column, notation: Notation) -> Array:
    na_words = set(map(word_of, notation.missing))
    numbers = np.full(len(values.labels) + 1, np.nan)
    for index in values.counts().nonzero()[0].tolist():
        try:
            numbers[index] = parsed(label := values.labels[index], column, na_words)
        except ValueError:
            if column.used:
                raise _other_kind(column, f"the text {label!r}") from None
    return numbers[values.array]


def _converted(values: Values, column: Column) -> Array:
    match values.kind, column.kind:
        case "date", "datetime":
            return values.array * DAY
        case "datetime", "date":
            return np.floor(values.array / DAY)
        case ("number", "boolean") | ("boolean", "number"):
            return values.array
    if values.kind == column.kind:
        return values.array
    if column.used and not values.missing().all():
        raise _other_kind(column, f"{values.kind}s")
    return np.full(len(values.array), np.nan)


def _other_kind(column: Column, found: str) -> CartwheelError:
    return CartwheelError(f"Column {column.name!r} held {column.kind}s in training, but now holds {found}.")
