"""The members of a model file: how they are written, and how they are checked as they are read."""

import math
import struct
from collections.abc import Collection, Mapping
from dataclasses import fields
from typing import Any, TypeVar

import msgspec
import numpy as np

from cartwheel.arrays import Array
from cartwheel.data.limits import MOST_COLUMNS, MOST_LEVELS
from cartwheel.data.schema import NO_NOTATION, Column, Notation, Schema
from cartwheel.errors import CartwheelError
from cartwheel.files.models.signing import Document as Document

Settings = TypeVar("Settings")

_LISTS = {"f": list[float], "i": list[int], "b": list[bool]}
_WITH_NULLS = list[float | None]


def require(condition: object, fault: str) -> None:
    if not condition:
        raise CartwheelError(f"{fault}.")


def item(document: Document, key: str, kind: Any, strict: bool = True) -> Any:
    """A member of a JSON object, as the given type. Unless `strict`, text may stand for a number."""
    require(key in document, f"{key!r} is absent")
    try:
        if isinstance(value := document[key], msgspec.Raw):
            return msgspec.json.decode(value, type=kind, strict=strict)
        return msgspec.convert(value, kind, strict=strict)
    except ValueError as error:
        raise CartwheelError(f"{key!r} has the wrong type or value ({error}).") from None


def part(document: Document, key: str) -> Document:
    """A member that is itself an object, for `item` to read from."""
    return item(document, key, dict[str, msgspec.Raw] if isinstance(document.get(key), msgspec.Raw) else dict)


def array_item(
    document: Document, key: str, dtype: Any = np.float64, length: int | None = None, null: float | None = None
) -> Array:
    """A flat list of finite numbers, or of booleans. `null`, if given, is what a null stands for."""
    dtype = np.dtype(dtype)
    values = item(document, key, _LISTS[dtype.kind] if null is None else _WITH_NULLS)
    require(length is None or len(values) == length, f"{key!r} has {len(values):,} items, not {length or 0:,}")
    array = np.empty(len(values), dtype)
    try:  # three times as fast as NumPy's own conversion
        struct.Struct(f"{len(values)}{dtype.char}").pack_into(array.data, 0, *values)
    except struct.error:
        require(null is not None, f"{key!r} has a number out of range")
        array[:] = values
    if dtype.kind == "f" and not np.isfinite(array).all():
        require(not np.isinf(array).any(), f"{key!r} has a number out of range")
        array[np.isnan(array)] = null
    return array


def schema_document(schema: Schema) -> Document:
    columns = [
        {"name": column.name, "kind": column.kind, "has_missing": column.has_missing}
        | ({"levels": list(column.levels)} if column.kind == "text" else {})
        | ({} if column.used else {"used": False})
        | ({"omitted_levels": column.omitted_levels} if column.omitted_levels else {})
        | ({"subtype": column.subtype} if column.subtype else {})
        | ({"any_spelling": True} if column.any_spelling else {})
        | ({"verbatim": list(column.verbatim)} if column.verbatim else {})
        for column in schema.columns
    ]
    notation = {key: _plain(value) for key, value in vars(schema.notation).items()}
    notation["missing_numbers"] = [
        str(number) if math.isinf(number) else number for number in notation["missing_numbers"]
    ]
    return (
        {"columns": columns, "named": schema.named}
        | ({"numbered": True} if schema.numbered else {})
        | ({} if schema.notation == NO_NOTATION else {"notation": notation})
    )


def read_schema(document: Document) -> Schema:
    """The schema in a document. A member that format version 2 added defaults to version 1's meaning."""
    columns = item(document, "columns", tuple[Column, ...])
    require(len(columns) <= MOST_COLUMNS, "it has more columns than a table may")
    for column in columns:
        require(column.omitted_levels >= 0, f"column {column.name!r} omits a negative number of levels")
        if levels := column.levels:
            require(len(levels) <= MOST_LEVELS, f"column {column.name!r} has more levels than a table may")
            require(column.kind == "text", f"column {column.name!r} has levels, but is not text")
            in_order = all(map(str.__lt__, levels, levels[1:]))
            require(in_order, f"the levels of column {column.name!r} are repeated or out of order")
    notation = item(document, "notation", Notation, strict=False) if "notation" in document else NO_NOTATION
    require(notation.decimal in (None, ".", ","), f"the decimal mark {notation.decimal!r} is unknown")
    require(notation.dates in (None, "day-first", "month-first"), f"the order of dates {notation.dates!r} is unknown")
    numbered = "numbered" in document and item(document, "numbered", bool)
    schema = Schema(columns, item(document, "named", bool), notation, numbered)
    require(0 < len(columns) == len(set(schema.names)), "the columns are absent or repeated")
    return schema


def settings_document(settings: Any, without: Collection[str] = ()) -> Document:
    """A dataclass of parameters as JSON. A mapping becomes {"pairs": ...}, since its keys need not be text."""
    return {
        field.name: _plain(getattr(settings, field.name)) for field in fields(settings) if field.name not in without
    }


def read_settings(document: Document, settings_type: type[Settings]) -> Settings:
    """The settings in a document, checked by their dataclass. Absent parameters take their defaults."""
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
