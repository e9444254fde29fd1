"""One column of NumPy, pandas, polars or Arrow, brought to one form.

pandas and polars are never imported to recognise their objects: whoever holds one has imported it already.
"""

import sys
from collections.abc import Sequence
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from numbers import Complex, Real
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from cartwheel.arrays import Array
from cartwheel.data.schema import Kind
from cartwheel.errors import CartwheelError

if TYPE_CHECKING:
    from polars import Series

_EPOCH = datetime(1970, 1, 1)


class Values(NamedTuple):
    """Numbers in the units of `cartwheel.data.schema`, or for text, places in `labels` with -1 for missing."""

    kind: Kind
    array: Array
    labels: Sequence[str] = ()  # in any order, and some may be unused

    def missing(self) -> Array:
        if self.kind == "text":
            return np.array([*(label == "" for label in self.labels), True]).take(self.array)
        return np.isnan(self.array)

    def as_text(self) -> "Values":
        """The same column with each distinct value as a level."""
        if self.kind == "text":
            return self
        distinct, places = np.unique(self.array, return_inverse=True)
        return Values("text", places, [_label(value, self.kind) for value in distinct])


def is_from(library: str, value: object, *types: str) -> bool:
    module = None if type(value) is np.ndarray else sys.modules.get(library)
    return module is not None and isinstance(value, tuple([getattr(module, name, ()) for name in types]))


def unnamed(series: "Series") -> "Series":
    """A polars series that is safe to work on: many of its methods fail if its name is like ^a$, a pattern."""
    return series.alias("")


def level_name(value: Any) -> str:
    """A value as a level: 1, 1.0 and "1" are all "1", and a missing value is empty."""
    if isinstance(value, str):
        return str.__str__(value)
    if _is_missing(value):
        return ""
    if isinstance(value, bool | np.bool_):
        return "true" if value else "false"
    if isinstance(value, float | np.floating | Decimal):
        return str(int(value)) if float(value).is_integer() else repr(float(str(value)))
    return value.decode(errors="backslashreplace") if isinstance(value, bytes) else str(value)


def values_of(column: Any, name: str, levels: Sequence[str] = ()) -> Values:
    """`column` is a 1-D NumPy array or a pandas or polars series. `name` is how an error calls it.

    `levels` are those that it probably has, which spares a search for them.
    """
    try:
        if isinstance(column, np.ndarray):
            return _from_numpy(column, name)
        if is_from("polars", column, "Series"):
            return _from_polars(unnamed(column), name, levels)
        return _from_pandas(column, name)
    except OverflowError:
        raise CartwheelError(f"A value in {name} is too large for a 64-bit float.") from None


def _label(value: Any, kind: Kind) -> str:
    if kind == "number" or not np.isfinite(value):
        return level_name(value)
    if kind == "boolean":
        return level_name(bool(value))
    moment = _EPOCH + (timedelta(days=float(value)) if kind == "date" else timedelta(seconds=float(value)))
    return str(moment).removesuffix(" 00:00:00")


def _is_missing(value: Any) -> bool:
    if isinstance(value, float | np.floating | Decimal | datetime | np.datetime64 | np.timedelta64):
        return bool(value != value)
    return value is None or value is getattr(sys.modules.get("pandas"), "NA", None)


def _from_numpy(array: Array, name: str) -> Values:
    match array.dtype.kind:
        case "f" | "i" | "u":
            return Values("number", array)
        case "b":
            return Values("boolean", array)
        case "M" if np.datetime_data(array.dtype)[0] in "YMWD":
            return Values("date", (array - np.datetime64(0, "D")) / np.timedelta64(1, "D"))
        case "M":
            return Values("datetime", _seconds(array - np.datetime64(0, "s")))
        case "m":
            return Values("number", _seconds(array))
        case "c":
            raise CartwheelError(f"Complex data not supported: {name} holds complex numbers.")
    return _from_objects(array.tolist(), name)


def _seconds(spans: Array) -> Array:
    # One unit first, so that a moment is the same float whichever unit it came in.
    return spans.astype("m8[us]") / np.timedelta64(1, "s")


def _kind_of_type(cell_type: type) -> Kind:
    if issubclass(cell_type, bool | np.bool_):
        return "boolean"
    if issubclass(cell_type, Real | Decimal | timedelta):
        return "number"
    if issubclass(cell_type, datetime | np.datetime64):
        return "datetime"
    return "date" if issubclass(cell_type, date) else "text"


def _as_float(cell: Any) -> float:
    if isinstance(cell, datetime):
        return ((cell.astimezone(UTC).replace(tzinfo=None) if cell.tzinfo else cell) - _EPOCH).total_seconds()
    if isinstance(cell, date):
        return (cell - _EPOCH.date()).total_seconds()
    if isinstance(cell, np.datetime64 | np.timedelta64):
        return float(_seconds(np.array(cell - np.datetime64(0, "s") if isinstance(cell, np.datetime64) else cell)))
    return cell.total_seconds() if isinstance(cell, timedelta) else float(cell)


def _from_objects(cells: list[Any], name: str) -> Values:
    types = set(map(type, cells)) - {type(None)}
    if any(issubclass(cell_type, Complex) and not issubclass(cell_type, Real) for cell_type in types):
        raise CartwheelError(f"Complex data not supported: {name} holds complex numbers.")
    if types <= {int, float}:
        return Values("number", np.array(cells, dtype=np.float64))
    if not types <= {str}:
        cells = [None if _is_missing(cell) or (isinstance(cell, str) and not cell) else cell for cell in cells]
        kinds = {_kind_of_type(cell_type) for cell_type in set(map(type, cells)) - {type(None)}}
        for kind, allowed in _MIXTURES:
            if kinds <= allowed:
                numbers = np.array([np.nan if cell is None else _as_float(cell) for cell in cells])
                return Values(kind if kinds else "number", numbers / 86_400 if kind == "date" else numbers)
        cells = list(map(level_name, cells))
    places = {cell: place for place, cell in enumerate(dict.fromkeys(cells))}
    return Values(
        "text", np.fromiter(map(places.__getitem__, cells), np.intp, len(cells)), list(map(level_name, places))
    )


_MIXTURES: list[tuple[Kind, set[Kind]]] = [
    ("boolean", {"boolean"}),
    ("number", {"boolean", "number"}),
    ("date", {"date"}),
    ("datetime", {"date", "datetime"}),
]


def _from_pandas(series: Any, name: str) -> Values:
    pandas = sys.modules["pandas"]
    dtype = series.dtype
    if isinstance(dtype, pandas.CategoricalDtype):
        labels = values_of(dtype.categories.to_series(), name).as_text()
        return Values("text", series.array.codes, [labels.labels[place] for place in labels.array])
    if isinstance(dtype, np.dtype) and dtype.kind != "O":
        return _from_numpy(series.to_numpy(), name)
    if dtype.kind in "fiub":
        exact = dtype.kind in "iu" and not series.hasnans
        numbers = series.to_numpy(f"{dtype.kind}8") if exact else series.to_numpy(np.float64, na_value=np.nan)
        return Values("boolean" if dtype.kind == "b" else "number", numbers)
    if isinstance(dtype, pandas.DatetimeTZDtype):
        return _from_numpy(series.dt.tz_convert(None).to_numpy(), name)
    if len(series) > 100 and (dtype.kind == "U" or pandas.api.types.infer_dtype(series) == "string"):
        places, labels = series.array.factorize()
        return Values("text", places, labels.tolist())
    return _from_objects(series.tolist(), name)


def _from_polars(series: Any, name: str, levels: Sequence[str]) -> Values:
    pl = sys.modules["polars"]
    dtype = series.dtype
    if dtype.is_numeric():
        native = dtype in (pl.Float64, pl.Int64, pl.Float32, pl.UInt64)
        return Values("number", (series if native else series.cast(pl.Float64)).to_numpy())
    if dtype == pl.Boolean:
        return Values("boolean", series.cast(pl.UInt8).to_numpy())
    if dtype in (pl.Date, pl.Datetime, pl.Duration):
        return _from_numpy(series.to_numpy(), name)
    if dtype == pl.Time:
        return Values("number", series.to_physical().to_numpy() / 1e9)
    if dtype.is_nested():
        raise CartwheelError(f"Each cell must hold one value, but {name} holds {dtype}. Unpack it or leave it out.")
    if len(series) > 300 and dtype in (pl.String, pl.Categorical, pl.Enum):
        coded, labels = (series, dtype.categories.to_list()) if dtype == pl.Enum else _as_enum(series, levels)
        places = coded.to_physical()
        return Values(
            "text", (places.cast(pl.Int32).fill_null(-1) if places.has_nulls() else places).to_numpy(), labels
        )
    return _from_objects(series.to_list(), name)


def _as_enum(series: Any, levels: Sequence[str]) -> tuple[Any, Sequence[str]]:
    """The likely levels, or those of a sample, are usually all, which saves a pass over the column."""
    pl = sys.modules["polars"]

    def levels_in(cells: Any) -> list[str]:
        return [level for level in cells.unique().to_list() if level is not None]

    if not 0 < len(levels) < len(series):
        levels = levels_in(series if len(series) < 40_000 else series.gather_every(len(series) // 20_000))
    coded = series.cast(pl.Enum(levels), strict=False)
    if coded.null_count() == series.null_count():
        return coded, levels
    levels = [*levels, *levels_in(series.filter(coded.is_null()))]
    return series.cast(pl.Enum(levels)), levels
