"""What pandas meant by the columns that it stored in Arrow or Parquet, found without pandas."""

import json
import re
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from cartwheel.arrays import Array
from cartwheel.errors import CartwheelError

if TYPE_CHECKING:
    from polars import Series

_MONTHS = ["JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC"]
_WEEKDAYS = ["MON", "TUE", "WED", "THU", "FRI", "SAT", "SUN"]
_UNITS = {"M": "M", "D": "D", "h": "h", "H": "h", "min": "m", "T": "m", "s": "s", "S": "s", "ms": "ms", "us": "us"}
_UNNAMED_INDEX = re.compile(r"__index_level_\d+__|__null_dask_index__")


class PandasRoles(NamedTuple):
    """The names of the columns that were the row index, and of those that were categorical."""

    row_index: frozenset[str] = frozenset()
    categorical: frozenset[str] = frozenset()


def pandas_roles(metadata: str | bytes | None) -> PandasRoles:
    """From the "pandas" entry of a schema's metadata. One that cannot be read says nothing."""
    try:
        found = json.loads(metadata or "")
        return PandasRoles(
            frozenset(name for name in found["index_columns"] if isinstance(name, str)),
            frozenset(column["field_name"] for column in found["columns"] if column["pandas_type"] == "categorical"),
        )
    except (ValueError, KeyError, TypeError):
        return PandasRoles()


def is_unnamed_index(name: str) -> bool:
    return name.startswith("__") and _UNNAMED_INDEX.fullmatch(name) is not None


def without_extension(series: "Series") -> "Series":
    """Periods as the dates or moments at which they start, intervals as text, and other extension types as stored."""
    import polars as pl

    dtype = series.dtype
    if not isinstance(dtype, pl.BaseExtension):
        return series
    stored = series.ext.storage()
    if dtype.ext_name() == "pandas.period":
        ordinals = stored.fill_null(np.iinfo(np.int64).min).to_numpy()
        return pl.Series(series.name, period_starts(ordinals, json.loads(dtype.ext_metadata() or "")["freq"]))
    if dtype.ext_name() == "pandas.interval":
        closed = json.loads(dtype.ext_metadata() or "")["closed"]
        start, end = "[" if closed in ("left", "both") else "(", "]" if closed in ("right", "both") else ")"
        texts = [cell and f"{start}{cell['left']}, {cell['right']}{end}" for cell in stored.to_list()]
        return pl.Series(series.name, texts, pl.String)
    return stored


def period_starts(ordinals: Array, frequency: str) -> Array:
    """When pandas' periods start, as datetime64 in days or microseconds. The least int64 is a missing one."""
    unit, _, last = frequency.lstrip("0123456789").partition("-")
    is_missing = ordinals == np.iinfo(np.int64).min
    if unit in ("Y", "A", "Q"):
        months = ordinals * (3 if unit == "Q" else 12) + _MONTHS.index(last or "DEC") - 11
        starts = months.astype("M8[M]")
    elif unit == "W":
        starts = (ordinals * 7 + (_WEEKDAYS.index(last or "SUN") + 1) % 7 - 10).astype("M8[D]")
    elif unit in _UNITS:
        starts = ordinals.astype(f"M8[{_UNITS[unit]}]")
    else:
        raise CartwheelError(f"Periods of the frequency {frequency!r} are not supported. Convert them to dates.")
    starts = starts.astype("M8[D]" if unit in ("Y", "A", "Q", "M", "W", "D") else "M8[us]")
    starts[is_missing] = np.datetime64("NaT", "D")
    return starts
