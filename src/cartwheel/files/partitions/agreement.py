"""Files are typed as one table, so each must mean by its cells what the others do."""

from collections.abc import Collection
from dataclasses import replace
from typing import NamedTuple

import polars as pl

from cartwheel.errors import CartwheelError
from cartwheel.files.reading.cells import Cells
from cartwheel.files.reading.formats import parquet
from cartwheel.files.reading.names import folded, quoted
from cartwheel.files.reading.types.columns import typed
from cartwheel.files.reading.types.conventions import CHOICES, WORDING

# Stored types that lose nothing when they are joined.
_COMPATIBLE = [{"integers", "numbers"}, {"integers", "text"}, {"dates", "text"}]


class FileStyle(NamedTuple):
    """How some rows of a file would be read if it stood alone."""

    name: str
    separator: str | None
    shown: dict[str, str]  # the "decimal" and "dates" conventions that its values prove
    assumed: dict[str, str | None]  # those that it leaves in doubt, with None where it has no usual reading
    stored: dict[str, str]  # of Parquet: what each column that has values holds


def style_of(cells: Cells, used: Collection[str] = ()) -> FileStyle:
    """Of the columns in `used`, if it names any of them."""
    origin, wanted = cells.origin.for_trial(), set(map(folded, used))
    columns = [column for column in cells.table if folded(column.name) in wanted] or cells.table.get_columns()
    if text := [column for column in columns if column.dtype == pl.String and len(column)]:
        typed(replace(cells, table=pl.DataFrame(text), origin=origin))
    stored = {column.name: _kind(column.dtype) for column in columns if origin.form == parquet.FORM and column.count()}
    return FileStyle(origin.name, origin.separator, origin.conventions, origin.assumed, stored)


class Agreement:
    """Takes the styles of a table's files, and raises an error that names two which differ."""

    def __init__(self) -> None:
        self._styles: dict[str, FileStyle] = {}  # the first of each sort, since files tend to be alike

    def add(self, style: FileStyle) -> None:
        if self._styles.setdefault(repr(style[1:]), style) is style:
            for other in self._styles.values():
                if other.name != style.name:
                    _compare_types(other, style)
                    for option in CHOICES:
                        _compare_conventions(other, style, option)
                        _compare_conventions(style, other, option)


def _compare_types(first: FileStyle, second: FileStyle) -> None:
    for name, kind in first.stored.items():
        if (other := second.stored.get(name, kind)) != kind and {kind, other} not in _COMPATIBLE:
            raise CartwheelError(
                f"Column {quoted(name)} holds {kind} in {first.name} and {other} in {second.name}. "
                "Save both files with one type."
            )


def _compare_conventions(first: FileStyle, second: FileStyle, option: str) -> None:
    if (convention := first.shown.get(option) or first.assumed.get(option)) is None:
        return
    things = "numbers" if option == "decimal" else "dates"
    said = f"{first.name} has {things} written {WORDING[convention]}"
    if option in second.shown:
        if option in first.shown and (other := second.shown[option]) != convention:
            raise CartwheelError(f"{said}, and {second.name} {WORDING[other]}. Save them alike, or read each alone.")
    elif option in second.assumed:
        # A file with another separator is probably from another program, whose conventions may differ too.
        usual = second.assumed[option]
        if usual != convention and (usual or first.separator != second.separator):
            raise CartwheelError(
                f"{said}, but those of {second.name} could be written otherwise. "
                f"If the files are alike, give {CHOICES[option]}. If not, read each alone."
            )


def _kind(dtype: pl.DataType) -> str:
    if dtype.is_numeric():
        return "integers" if dtype.is_integer() else "numbers"
    if isinstance(dtype, pl.Datetime) and dtype.time_zone:
        return f"times in {dtype.time_zone}"
    kinds = {pl.Date: "dates", pl.Datetime: "dates", pl.Time: "times of day", pl.Duration: "durations"}
    kinds |= {pl.String: "text", pl.Categorical: "text", pl.Enum: "text", pl.Boolean: "booleans"}
    return kinds.get(dtype.base_type(), f"values of type {dtype.base_type()}")
