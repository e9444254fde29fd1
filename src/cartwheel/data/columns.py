"""One column of NumPy, pandas, polars or Arrow, brought to one form.

pandas and polars are never imported to recognise their objects: whoever holds one has imported it already.
"""

import sys
from collections.abc import Sequence
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from numbers import Complex, Real
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from cartwheel.arrays import Array
from cartwheel.data.arrow import period_starts, without_extension
from cartwheel.data.schema import DAY, Column, Kind, Subtype
from cartwheel.data.spelling import NA_VALUES
from cartwheel.errors import CartwheelError

if TYPE_CHECKING:
    from polars import Series

_EPOCH = datetime(1970, 1, 1)


class Values(NamedTuple):
    """Numbers in the units of `cartwheel.data.schema`, or for text, indices into `labels` with -1 for missing."""

    kind: Kind
    array: Array  # (n_rows,)
    labels: Sequence[str] = ()  # in any order, and some may be unused
    subtype: Subtype | None = None
    as_written: bool = False  # the labels were declared, as those of a polars Enum are

    def counts(self) -> Array:
        """The number of rows of each label, of shape (n_labels,)."""
        return np.bincount(np.add(self.array, 1, dtype=np.intp), minlength=len(self.labels) + 1)[1:]

    def missing(self) -> Array:
        if self.kind == "text":
            return np.array([*(label == "" for label in self.labels), True]).take(self.array)
        return np.isnan(self.array)

    def as_text(self) -> "Values":
        """The same column with each distinct value as a level."""
        if self.kind == "text":
            return self
        distinct, indices = np.unique(self.array, return_inverse=True)
        return Values("text", indices, [_label(value, self.subtype or self.kind) for value in distinct], self.subtype)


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


def values_of(column: Any, name: str, known: Column | None = None) -> Values:
    """`column` is a 1-D NumPy array or a pandas or polars series. `name` is how an error calls it.

    `known` is what the column was in training, if there has been any.
    """
    try:
        if isinstance(column, np.ndarray):
            return _from_numpy(column, name, known)
        if is_from("polars", column, "Series"):
            return _from_polars(unnamed(column), name, known)
        return _from_pandas(column, name, known)
    except OverflowError:
        raise CartwheelError(f"A value in {name} is too large for a 64-bit float.") from None


def as_level_names(series: "Series") -> "Series":
    """A polars series of any type as text, with each value under its name as a level."""
    pl = sys.modules["polars"]
    text = values_of(series, f"column {series.name!r}").as_text()
    labels = pl.Series([*(label or None for label in text.labels), None], dtype=pl.String)
    return labels.gather(text.array).alias(series.name)


def _label(value: Any, kind: Kind | Subtype) -> str:
    if kind in ("number", "duration") or not np.isfinite(value):
        return level_name(value)
    if kind == "boolean":
        return level_name(bool(value))
    moment = _EPOCH + (timedelta(days=float(value)) if kind == "date" else timedelta(seconds=float(value)))
    return str(moment.time()) if kind == "time" else str(moment).removesuffix(" 00:00:00")


def _is_missing(value: Any) -> bool:
    if isinstance(value, float | np.floating | Decimal | datetime | np.datetime64 | np.timedelta64):
        return bool(value != value)
    return value is None or value is getattr(sys.modules.get("pandas"), "NA", None)


def _from_numpy(array: Array, name: str, known: Column | None = None) -> Values:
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
            return Values("number", _seconds(array), subtype="duration")
        case "c":
            raise CartwheelError(f"Complex data not supported: {name} holds complex numbers.")
    return _from_objects(array.tolist(), name, known)


def _seconds(spans: Array) -> Array:
    # One unit first, so that a moment is the same float whichever unit it came in.
    return spans.astype("m8[us]") / np.timedelta64(1, "s")


def _kind_of_type(cell_type: type) -> Kind:
    if issubclass(cell_type, bool | np.bool_):
        return "boolean"
    if issubclass(cell_type, Real | Decimal | timedelta | time):
        return "number"
    if issubclass(cell_type, datetime | np.datetime64):
        return "datetime"
    return "date" if issubclass(cell_type, date) else "text"


def _subtype_of(types: set[type]) -> Subtype | None:
    if any(issubclass(cell_type, timedelta | np.timedelta64) for cell_type in types):
        return "duration"
    return "time" if time in types else None


def _as_float(cell: Any) -> float:
    if isinstance(cell, time):
        return (datetime.combine(_EPOCH, cell, None) - _EPOCH).total_seconds()
    if isinstance(cell, datetime):
        return ((cell.astimezone(UTC).replace(tzinfo=None) if cell.tzinfo else cell) - _EPOCH).total_seconds()
    if isinstance(cell, date):
        return (cell - _EPOCH.date()).total_seconds()
    if isinstance(cell, np.datetime64 | np.timedelta64):
        return float(_seconds(np.array(cell - np.datetime64(0, "s") if isinstance(cell, np.datetime64) else cell)))
    return cell.total_seconds() if isinstance(cell, timedelta) else float(cell)


def _from_objects(cells: list[Any], name: str, known: Column | None) -> Values:
    types = set(map(type, cells)) - {type(None)}
    if any(issubclass(cell_type, Complex) and not issubclass(cell_type, Real) for cell_type in types):
        raise CartwheelError(f"Complex data not supported: {name} holds complex numbers.")
    if types <= {int, float}:
        return Values("number", np.array(cells, dtype=np.float64))
    if not types <= {str}:
        cells = [None if _is_missing(cell) or (isinstance(cell, str) and not cell) else cell for cell in cells]
        if (values := _without_text(cells, known)) is not None:
            return values
        cells = list(map(level_name, cells))
    indices = {cell: index for index, cell in enumerate(dict.fromkeys(cells))}
    return Values(
        "text", np.fromiter(map(indices.__getitem__, cells), np.intp, len(cells)), list(map(level_name, indices))
    )


def _without_text(cells: list[Any], known: Column | None) -> Values | None:
    """The cells as numbers, booleans or dates, if they are all of one such kind. NA among them is missing."""
    types = set(map(type, cells)) - {type(None)}
    if str in types and len(types) > 1 and (known is None or known.kind != "text"):
        cells = [None if type(cell) is str and cell in NA_VALUES else cell for cell in cells]
        types = set(map(type, cells)) - {type(None)}
    kinds = set(map(_kind_of_type, types))
    if time in types and len(types) > 1:
        return None
    for kind, allowed in _MIXTURES:
        if kinds <= allowed:
            numbers = np.array([np.nan if cell is None else _as_float(cell) for cell in cells])
            numbers = numbers / DAY if kind == "date" else numbers
            return Values(kind if kinds else "number", numbers, subtype=_subtype_of(types))
    return None


_MIXTURES: list[tuple[Kind, set[Kind]]] = [
    ("boolean", {"boolean"}),
    ("number", {"boolean", "number"}),
    ("date", {"date"}),
    ("datetime", {"date", "datetime"}),
]


def _from_pandas(series: Any, name: str, known: Column | None) -> Values:
    pandas = sys.modules["pandas"]
    dtype = series.dtype
    if isinstance(dtype, pandas.CategoricalDtype):
        labels = values_of(
            dtype.categories.to_series(), name, known or Column(name, "text", any_spelling=True)
        ).as_text()
        return Values("text", series.array.codes, [labels.labels[index] for index in labels.array], labels.subtype)
    # In format version 1, periods were text in pandas, and their ordinals in Arrow.
    if isinstance(dtype, pandas.PeriodDtype) and not (known and known.kind == "text" and not known.any_spelling):
        return _from_numpy(period_starts(series.array.asi8, series.array.freqstr), name)
    if isinstance(dtype, np.dtype) and dtype.kind != "O":
        return _from_numpy(series.to_numpy(), name)
    if dtype.kind in "fiub":
        exact = dtype.kind in "iu" and not series.hasnans
        numbers = series.to_numpy(f"{dtype.kind}8") if exact else series.to_numpy(np.float64, na_value=np.nan)
        return Values("boolean" if dtype.kind == "b" else "number", numbers)
    if isinstance(dtype, pandas.DatetimeTZDtype):
        return _from_numpy(series.dt.tz_convert(None).to_numpy(), name)
    if len(series) > 100 and (dtype.kind == "U" or pandas.api.types.infer_dtype(series) == "string"):
        indices, labels = series.array.factorize()
        return Values("text", indices, labels.tolist())
    return _from_objects(series.tolist(), name, known)


def _from_polars(series: Any, name: str, known: Column | None) -> Values:
    pl = sys.modules["polars"]
    if series.dtype.is_extension():
        series = series.ext.storage() if known and known.kind == "number" else without_extension(series)
    dtype = series.dtype
    if dtype.is_numeric():
        native = dtype in (pl.Float64, pl.Int64, pl.Float32, pl.UInt64)
        return Values("number", (series if native else series.cast(pl.Float64)).to_numpy())
    if dtype == pl.Boolean:
        return Values("boolean", series.cast(pl.UInt8).to_numpy())
    if dtype in (pl.Date, pl.Datetime, pl.Duration):
        return _from_numpy(series.to_numpy(), name)
    if dtype == pl.Time:
        return Values("number", series.to_physical().to_numpy() / 1e9, subtype="time")
    if dtype.is_nested():
        raise CartwheelError(f"Each cell must hold one value, but {name} holds {dtype}. Unpack it or leave it out.")
    if dtype == pl.Enum or (len(series) > 300 and dtype in (pl.String, pl.Categorical)):
        levels = known.levels if known else ()
        coded, labels = (series, dtype.categories.to_list()) if dtype == pl.Enum else _as_enum(series, levels)
        indices = coded.to_physical()
        indices = indices.cast(pl.Int32).fill_null(-1) if indices.has_nulls() else indices
        return Values("text", indices.to_numpy(), labels, as_written=dtype == pl.Enum)
    return _from_objects(series.to_list(), name, known)


def _as_enum(series: Any, levels: Sequence[str]) -> tuple[Any, Sequence[str]]:
    """The series as an Enum, and its labels. Those of `levels` or of a sample are usually all, which saves a pass."""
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
