"""One column's values, in the encoding that a column had in training."""

import re
from collections.abc import Sequence
from datetime import datetime

import numpy as np

from cartwheel.arrays import Array
from cartwheel.data.columns import Values, level_name, values_of
from cartwheel.data.schema import DAY, UNSEEN, Column, Schema
from cartwheel.errors import CartwheelError


def encode_values(values: Values, column: Column) -> Array:
    """One column in the encoding of `column`."""
    if column.kind == "text":
        text = values.as_text()
        is_coded = text.labels is column.levels
        codes = np.arange(len(text.labels)) if is_coded else _codes(text.labels, column, values.kind == "text")
        return np.append(codes, np.nan).take(text.array)
    if values.kind == "text":
        used = np.zeros(len(values.labels) + 1, bool)
        used[values.array] = True
        numbers = [_parsed(label, column) if use else np.nan for label, use in zip(values.labels, used, strict=False)]
        return np.array([*numbers, np.nan])[values.array]
    match values.kind, column.kind:
        case "date", "datetime":
            return values.array * DAY
        case "datetime", "date":
            return np.floor(values.array / DAY)
        case ("number", "boolean") | ("boolean", "number"):
            return values.array
    if values.kind != column.kind and not values.missing().all():
        raise CartwheelError(f"Column {column.name!r} held {column.kind}s in training, but now holds {values.kind}s.")
    return values.array


def encode_unmarked(values: Values, schema: Schema, feature: int) -> Array:
    """`encode_values`, with NaN for what the training file's marks stand for."""
    column, notation = schema[feature], schema.notation
    if column.kind == "text":
        codes = encode_values(values, schema.with_marks[feature])
        return np.where(codes >= len(column.levels), np.nan, codes)
    labels = ["" if label.strip() in notation.missing else label for label in values.labels]
    numbers = encode_values(values._replace(labels=labels), column)
    return np.where(np.isin(numbers, notation.missing_values(column.kind)), np.nan, numbers)


def _codes(labels: Sequence[str], column: Column, came_as_text: bool) -> list[float]:
    """Each label's code. Another reader may have made 1 of "01", True of "TRUE", or "1.0" of 1."""
    known = column.codes
    codes: list[float] = [known.get(label, UNSEEN) if label else np.nan for label in labels]
    if UNSEEN not in codes:
        return codes
    if came_as_text:
        labels = [
            _plain(label) if re.fullmatch(r"(?i)-?\d+\.\d*0|true|false", label) else label.strip() for label in labels
        ]
    else:
        known = {}
        for code, level in enumerate(column.levels):
            known[_plain(level)] = UNSEEN if _plain(level) in known else code
    return [known.get(label, UNSEEN) if code == UNSEEN else code for label, code in zip(labels, codes, strict=True)]


def _plain(label: str) -> str:
    """The level that a label would be, had it been read as a number or a boolean."""
    try:
        return str(int(label)) if label.isdecimal() else level_name(float(label))
    except ValueError:
        return label.lower()


def _parsed(label: str, column: Column) -> float:
    """Text in a column that was not text in training."""
    try:
        if not label.strip():
            return np.nan
        if column.kind in ("date", "datetime"):
            return float(encode_values(values_of(np.array([datetime.fromisoformat(label.strip())]), ""), column)[0])
        return float({"true": "1", "false": "0"}.get(label.strip().lower(), label))
    except ValueError:
        raise CartwheelError(
            f"Column {column.name!r} held {column.kind}s in training, but now holds the text {label!r}."
        ) from None
