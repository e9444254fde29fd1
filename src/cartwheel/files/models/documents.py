"""Pieces of a model file: how they are written, and how they are checked as they are read."""

import math
from collections.abc import Mapping
from dataclasses import fields
from typing import Any, TypeVar, get_args

import numpy as np

from cartwheel.arrays import Array
from cartwheel.data.schema import NO_NOTATION, Column, Kind, Notation, Schema
from cartwheel.errors import CartwheelError

Document = dict[str, Any]
Settings = TypeVar("Settings")

_JSON_TYPES: dict[str, set[type]] = {"f": {float, int}, "i": {int}, "b": {bool}}


def require(condition: object, fault: str) -> None:
    if not condition:
        raise CartwheelError(f"{fault}.")


def item(document: Any, key: str, *types: type) -> Any:
    """A member of a JSON object, of exactly one of the given types."""
    require(isinstance(document, dict) and key in document, f"{key!r} is absent")
    require(type(document[key]) in types, f"{key!r} has the wrong type")
    return document[key]


def array_item(
    document: Any, key: str, dtype: Any = np.float64, length: int | None = None, null: float | None = None
) -> Array:
    """A flat list of finite numbers, or of booleans. `null`, if given, is what a null stands for."""
    values = item(document, key, list)
    require(length is None or len(values) == length, f"{key!r} has {len(values):,} items, not {length or 0:,}")
    allowed = _JSON_TYPES[np.dtype(dtype).kind] | (set() if null is None else {type(None)})
    require(set(map(type, values)) <= allowed, f"{key!r} has an item of the wrong type")
    try:
        array = np.array(values, dtype)
    except OverflowError:
        raise CartwheelError(f"{key!r} has a number out of range.") from None
    require(not np.isinf(array).any(), f"{key!r} has a number out of range")
    return array if null is None else np.where(np.isnan(array), null, array)


def listed(array: Array) -> list[Any]:
    """JSON has no infinity, so null stands for it."""
    finite = np.isfinite(array)
    values: list[Any] = (
        array.tolist() if finite.all() else np.where(finite, array.astype(object), np.array(None)).tolist()
    )
    return values


def schema_document(schema: Schema) -> Document:
    columns = [
        {"name": column.name, "kind": column.kind, "has_missing": column.has_missing}
        | ({"levels": list(column.levels)} if column.kind == "text" else {})
        for column in schema.columns
    ]
    notation = {key: _plain(value) for key, value in vars(schema.notation).items()}
    notation["missing_numbers"] = [
        str(number) if math.isinf(number) else number for number in notation["missing_numbers"]
    ]
    return {"columns": columns, "named": schema.named} | (
        {} if schema.notation == NO_NOTATION else {"notation": notation}
    )


def read_schema(document: Document) -> Schema:
    columns = []
    for entry in item(document, "columns", list):
        name, kind = item(entry, "name", str), item(entry, "kind", str)
        require(kind in get_args(Kind), f"column {name!r} is of the unknown kind {kind!r}")
        levels = item(entry, "levels", list) if kind == "text" else []
        require(set(map(type, levels)) <= {str}, f"column {name!r} has a level that is not text")
        require(levels == sorted(set(levels)), f"the levels of column {name!r} are repeated or out of order")
        columns.append(Column(name, kind, tuple(levels), item(entry, "has_missing", bool)))
    notation = _read_notation(item(document, "notation", dict)) if "notation" in document else NO_NOTATION
    schema = Schema(tuple(columns), item(document, "named", bool), notation)
    require(0 < len(columns) == len(set(schema.names)), "the columns are absent or repeated")
    return schema


def _read_notation(saved: Document) -> Notation:
    marks, names, numbers = (item(saved, key, list) for key in ("missing", "other_decimal", "missing_numbers"))
    require(set(map(type, marks + names)) <= {str}, "'notation' has a mark or a name that is not text")
    require(
        all(number in ("inf", "-inf") or type(number) in _JSON_TYPES["f"] for number in numbers),
        "'missing_numbers' has an item of the wrong type",
    )
    decimal, dates, separator = (item(saved, key, str, type(None)) for key in ("decimal", "dates", "separator"))
    require(decimal in (None, ".", ","), f"the decimal mark {decimal!r} is unknown")
    require(dates in (None, "day-first", "month-first"), f"the order of dates {dates!r} is unknown")
    moments = array_item(saved, "missing_moments").tolist()
    return Notation(tuple(marks), tuple(map(float, numbers)), tuple(moments), decimal, dates, tuple(names), separator)


def settings_document(settings: Any) -> Document:
    """A dataclass of parameters. A mapping becomes {"pairs": ...}, since its keys need not be text."""
    return {field.name: _plain(getattr(settings, field.name)) for field in fields(settings)}


def read_settings(document: Document, settings_type: type[Settings]) -> Settings:
    """Parameters that the file lacks take their defaults. The dataclass checks the values."""
    try:
        given = item(document, "settings", dict).items()
        return settings_type(**{key: dict(value["pairs"]) if type(value) is dict else value for key, value in given})
    except (TypeError, KeyError, ValueError, OverflowError) as error:
        raise CartwheelError(f"'settings' are not valid: {error}") from None


def _plain(value: Any) -> Any:
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, Mapping):
        return {"pairs": [[_plain(key), _plain(entry)] for key, entry in value.items()]}
    return [_plain(entry) for entry in value] if np.iterable(value) else str(value)
