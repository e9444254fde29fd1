"""From a user's table to the matrix of floats that `cartwheel.data.schema` describes."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from numbers import Integral
from typing import Any, TypeVar

import numpy as np

from cartwheel.arrays import Array
from cartwheel.data.columns import Values, values_of
from cartwheel.data.frames import Frame, frame_of, refuse_duplicates
from cartwheel.data.limits import MOST_COLUMNS, MOST_ROWS, refuse_many_levels, refuse_past
from cartwheel.data.recoding import encode_unmarked, encode_values
from cartwheel.data.schema import Column, Schema
from cartwheel.data.threads import Threads
from cartwheel.errors import CartwheelError, RowError, suggestion

Result = TypeVar("Result")

NO_ROWS = "The table has no rows."
NO_VALUES = "The table has no usable column: every value is missing."

_THREADED_ROWS, _THREADED_TEXT_ROWS = 50_000, 10_000
_FLOATS = (np.dtype(np.float64), np.dtype(np.float32))


def learn(X: Any, categorical_features: Any = None, *, n_jobs: int | None = None) -> tuple[Schema, Array]:
    """The schema of a training table, and its matrix, which may be the caller's own array."""
    schema, matrix = learn_unchecked(X, categorical_features, n_jobs=n_jobs)
    if all(column.has_missing for column in schema.columns) and np.isnan(matrix[0]).all() and np.isnan(matrix).all():
        raise CartwheelError(NO_VALUES)
    return schema, matrix


def learn_unchecked(X: Any, categorical_features: Any, *, n_jobs: int | None) -> tuple[Schema, Array]:
    """The same for part of a table, in which every value may be missing."""
    frame = frame_of(X)
    _refuse_empty(frame)
    refuse_past(MOST_ROWS, frame.shape[0], "The table", "rows")
    refuse_past(MOST_COLUMNS, frame.shape[1], "The table", "columns")
    schema = _schema_of_numbers(frame.shape[1], None if frame.names is None else tuple(frame.names))
    names = schema.names
    categorical = chosen_places("categorical_features", categorical_features, names)

    if not categorical and (numbers := frame.numbers(None)) is not None:
        matrix = _floats(numbers)
        if not (finite := _surely_finite(matrix)):
            gaps = np.isnan(matrix.min(axis=0)).tolist()
            columns = [Column(name, has_missing=gap) for name, gap in zip(names, gaps, strict=True)]
            schema = Schema(tuple(columns), schema.named)
    else:
        sources = [frame.column(place) for place in range(len(names))]
        single = not categorical and all(str(source.dtype).lower() == "float32" for source in sources)
        matrix = np.empty(frame.shape, np.float32 if single else np.float64, order="F")

        def learn_column(place: int) -> tuple[Column, bool]:
            values = values_of(sources[place], f"column {names[place]!r}")
            return _learn_column(names[place], values.as_text() if place in categorical else values, matrix[:, place])

        learnt = _each_column(learn_column, frame.shape, n_jobs)
        schema, finite = Schema(tuple(column for column, _ in learnt), schema.named), all(clean for _, clean in learnt)
    if not finite:
        refuse_infinite(matrix, schema)
    return schema, matrix


@lru_cache(maxsize=4)
def _schema_of_numbers(column_count: int, names: tuple[str, ...] | None) -> Schema:
    """Remembered, since making it takes as long as growing a small tree."""
    refuse_duplicates(names or ())
    columns = map(Column, names or [f"x{place}" for place in range(column_count)])
    return Schema(tuple(columns), named=names is not None)


class Columns:
    """Encoded columns, mostly the caller's own. A few rows at a time can be joined without leaving the cache."""

    def __init__(self, arrays: list[Array]) -> None:
        self.arrays, self.shape = arrays, (len(arrays[0]), len(arrays))

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, rows: slice) -> Array:
        cells = np.concatenate([array[rows] for array in self.arrays], dtype=np.float64)
        return cells.reshape(len(self.arrays), -1).T

    def joined(self, n_jobs: int | None) -> Array:
        matrix = np.empty(self.shape, order="F")
        _each_column(lambda feature: np.copyto(matrix[:, feature], self.arrays[feature]), self.shape, n_jobs)
        return matrix


Encoded = Array | Columns


def encode(X: Any, schema: Schema, *, n_jobs: int | None = None) -> Array:
    """The matrix of a table with the columns of `schema`, which may be the caller's own array."""
    encoded = encode_lazily(X, schema, n_jobs)
    matrix = encoded.joined(n_jobs) if isinstance(encoded, Columns) else encoded
    if not _surely_finite(matrix):
        refuse_infinite(matrix, schema)
    return matrix


def encode_lazily(X: Any, schema: Schema, n_jobs: int | None) -> Encoded:
    """The same for a caller that takes slices of rows, and itself looks out for infinite values."""
    frame = frame_of(X)
    _refuse_empty(frame)
    places = column_places(frame, schema)
    if schema.is_plain and (numbers := frame.numbers(places)) is not None:
        matrix = _floats(numbers)
        if marks := schema.notation.missing_numbers:
            is_number = np.array([column.kind == "number" for column in schema.columns])
            matrix = np.where(np.isin(matrix, marks) & is_number, np.nan, matrix)
        return matrix
    sources = [frame.column(place) for place in places or range(len(schema))]

    def encode_column(feature: int) -> Array:
        column = schema[feature]
        values = values_of(sources[feature], f"column {column.name!r}", column.levels)
        return encode_unmarked(values, schema, feature) if schema.notation.missing else encode_values(values, column)

    much_text = int(np.count_nonzero(schema.level_counts)) > 3
    return Columns(_each_column(encode_column, (frame.shape[0], len(schema)), n_jobs, much_text))


def refuse_infinite(matrix: Array, schema: Schema) -> None:
    """Raise an error that names an infinite value, if there is one."""
    if (infinite := np.isinf(matrix)).any():
        row, feature = np.argwhere(infinite)[0]
        advice = ". Replace it with a number, or with NaN if it is missing."
        raise RowError(f"Column {schema[feature].name!r} has an infinite value in", int(row), advice)


def _refuse_empty(frame: Frame) -> None:
    if not frame.shape[1]:
        raise CartwheelError(
            f"The table has no usable column: 0 feature(s) (shape={frame.shape}) while a minimum of 1 is required."
        )
    if not frame.shape[0]:
        raise CartwheelError(NO_ROWS)


def _floats(numbers: Array) -> Array:
    if numbers.dtype in _FLOATS and numbers.flags.forc and numbers.flags.aligned:
        return numbers
    return numbers.astype(np.float32 if numbers.dtype == np.float32 else np.float64)


def _surely_finite(array: Array) -> bool:
    """One pass with no temporary array. False can also mean that the sum overflowed."""
    if array.size < 50_000:
        return bool(np.isfinite(array).all())
    return bool(np.isfinite(np.einsum("i->", array.ravel("K"))))


def _each_column(
    function: Callable[[int], Result], shape: tuple[int, int], n_jobs: int | None, much_text: bool = False
) -> list[Result]:
    is_long = shape[0] >= (_THREADED_TEXT_ROWS if much_text else _THREADED_ROWS)
    return Threads(n_jobs if is_long else 1).map(function, range(shape[1]))


def chosen_places(setting: str, chosen: Any, names: Sequence[str]) -> set[int]:
    """The columns that a setting picks by name, by place or by mask."""
    if chosen is None:
        return set()
    items = list(chosen) if np.iterable(chosen) and not isinstance(chosen, str) else [chosen]
    if items and all(isinstance(item, bool | np.bool_) for item in items):
        if len(items) != len(names):
            raise CartwheelError(f"{setting} is a mask of {len(items)}, but X has {len(names)} columns.")
        return {place for place, item in enumerate(items) if item}
    return set(places_named(items, names, f"{setting} has {{!r}}, which is not a column of X."))


def places_named(items: Sequence[Any], names: Sequence[str], complaint: str) -> list[int]:
    """Of columns given by name or by place. `complaint` is formatted with one that does not exist."""
    places = {name: place for place, name in enumerate(names)}
    for item in items:
        if isinstance(item, str) and item not in places:
            raise CartwheelError(complaint.format(item) + suggestion(item, names))
        if not isinstance(item, str) and not (isinstance(item, Integral) and 0 <= int(item) < len(names)):
            raise CartwheelError(f"{complaint.format(item)} Places run from 0 to {len(names) - 1}.")
    return [places[item] if isinstance(item, str) else int(item) for item in items]


def _learn_column(name: str, values: Values, out: Array) -> tuple[Column, bool]:
    """Fills `out`. Also says whether all of it is surely finite."""
    levels: tuple[str, ...] = ()
    if values.kind == "text":
        used = np.zeros(len(values.labels) + 1, bool)
        used[values.array] = True
        levels = tuple(sorted({values.labels[place] for place in np.flatnonzero(used[:-1]).tolist()} - {""}))
        refuse_many_levels(name, len(levels))
        out[:] = encode_values(values, Column(name, "text", levels))
    else:
        out[:] = values.array
    finite = _surely_finite(out)
    return Column(name, values.kind, levels, has_missing=not finite and bool(np.isnan(out).any())), finite


def column_places(frame: Frame, schema: Schema) -> list[int] | None:
    """Where each of the schema's columns lies in the table, or None if they all lie in their own places."""
    if frame.names is not None:
        if tuple(frame.names) == schema.names:
            return None
        places = {name: place for place, name in enumerate(frame.names)}
        absent = [name for name in schema.names if name not in places]
        if not absent:
            wanted = set(schema.names)
            refuse_duplicates([name for name in frame.names if name in wanted])
            return [places[name] for name in schema.names]
        if schema.named:
            listed = ", ".join(map(repr, absent[:5])) + (f" and {len(absent) - 5} more" if len(absent) > 5 else "")
            hint = suggestion(absent[0], set(places) - set(schema.names))
            raise CartwheelError(f"The table lacks the model's column{'s' * (len(absent) > 1)} {listed}.{hint}")
    if frame.shape[1] != len(schema):
        raise CartwheelError(
            f"X has {frame.shape[1]} features, but Cartwheel is expecting {len(schema)} features as input."
        )
    return None
