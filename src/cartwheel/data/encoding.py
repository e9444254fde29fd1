"""From a user's table to the matrix of floats that `cartwheel.data.schema` describes."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from numbers import Integral
from typing import Any, TypeVar

import numpy as np

from cartwheel.arrays import Array
from cartwheel.data.columns import Values, values_of
from cartwheel.data.frames import Frame, frame_of, refuse_duplicates
from cartwheel.data.levels import learn_levels
from cartwheel.data.limits import MOST_COLUMNS, MOST_ROWS, refuse_past
from cartwheel.data.recoding import encode_values
from cartwheel.data.schema import Column, Schema
from cartwheel.data.threads import Threads
from cartwheel.errors import CartwheelError, RowError, suggestion

Result = TypeVar("Result")

NO_ROWS = "The table has no rows."
NO_VALUES = "The table has no usable column: every value is missing."

_ABSENT = -1
_THREADED_ROWS, _THREADED_TEXT_ROWS = 50_000, 10_000
_FLOATS = (np.dtype(np.float64), np.dtype(np.float32))


def learn(X: Any, categorical_features: Any = None, *, n_jobs: int | None = None) -> tuple[Schema, Array]:
    """The schema of a training table, and its matrix (n_rows, n_features), which may be the caller's own array."""
    schema, matrix = learn_unchecked(X, categorical_features, n_jobs=n_jobs)
    if not any(column.used for column in schema.columns):
        raise CartwheelError(NO_VALUES)
    return schema, matrix


def learn_unchecked(
    X: Any, categorical_features: Any, *, n_jobs: int | None, is_partition: bool = False
) -> tuple[Schema, Array]:
    """`learn` for some rows of a table, in which every value may be missing.

    A partition keeps every text as a level, since only all the rows can show which are spellings of one.
    """
    frame = frame_of(X).without_row_index()
    _refuse_empty(frame)
    refuse_past(MOST_ROWS, frame.shape[0], "The table", "rows")
    refuse_past(MOST_COLUMNS, frame.shape[1], "The table", "columns")
    schema = _schema_of_numbers(frame.shape[1], None if frame.names is None else tuple(frame.names), frame.numbered)
    names = schema.names
    categorical = chosen_indices("categorical_features", categorical_features, names)

    if not categorical and (numbers := frame.numbers(None)) is not None:
        matrix = _floats(numbers)
        if not (finite := _surely_finite(matrix)):
            gaps = np.isnan(matrix.min(axis=0)).tolist()
            columns = [
                Column(name, has_missing=gap, used=not (gap and _is_empty(values)))
                for name, gap, values in zip(names, gaps, matrix.T, strict=True)
            ]
            schema = replace(schema, columns=tuple(columns))
    else:
        sources = [frame.column(index) for index in range(len(names))]
        single = not categorical and all(str(source.dtype).lower() == "float32" for source in sources)
        matrix = np.empty(frame.shape, np.float32 if single else np.float64, order="F")

        def learn_column(index: int) -> tuple[Column, bool]:
            values = values_of(sources[index], f"column {names[index]!r}")
            values = values.as_text() if index in categorical else values
            return _learn_column(names[index], values, matrix[:, index], is_partition)

        learnt = _each_column(learn_column, frame.shape, n_jobs)
        schema = replace(schema, columns=tuple(column for column, _ in learnt))
        finite = all(is_finite for _, is_finite in learnt)
    if not finite:
        refuse_infinite(matrix, schema)
    return schema, matrix


def relearn(X: Any, schema: Schema) -> tuple[Schema, Array]:
    """`learn` for the columns of `schema`, in a table that may have others. Levels and gaps are those of these rows."""
    frame = frame_of(X)
    indices = column_indices(frame, schema) or range(len(schema))
    sources = [np.full(frame.shape[0], np.nan) if index == _ABSENT else frame.column(index) for index in indices]
    is_text = [column.kind == "text" for column in schema.columns]
    learnt, matrix = learn(dict(zip(schema.names, sources, strict=True)), is_text)
    schema = replace(schema, columns=learnt.columns)
    return schema, encode(X, schema) if schema.notation.missing else matrix


@lru_cache(maxsize=4)
def _schema_of_numbers(column_count: int, names: tuple[str, ...] | None, numbered: bool) -> Schema:
    """A schema of number columns with no gaps. Cached, since making it takes as long as growing a small tree."""
    refuse_duplicates(names or ())
    columns = map(Column, names or [f"x{index}" for index in range(column_count)])
    return Schema(tuple(columns), named=names is not None, numbered=numbered)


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
    """The matrix (n_rows, n_features) of a table with the columns of `schema`. It may be the caller's own array."""
    encoded = encode_lazily(X, schema, n_jobs)
    matrix = encoded.joined(n_jobs) if isinstance(encoded, Columns) else encoded
    if _surely_finite(matrix) or not (infinite := np.isinf(matrix)).any():
        return matrix
    refuse_infinite(matrix, schema)
    return np.where(infinite, np.nan, matrix)


def encode_lazily(X: Any, schema: Schema, n_jobs: int | None) -> Encoded:
    """`encode` for taking slices of rows. It leaves infinite values in: on meeting one, call `encode`."""
    frame = frame_of(X)
    _refuse_empty(frame)
    indices = column_indices(frame, schema)
    if schema.is_plain and _ABSENT not in (indices or ()) and (numbers := frame.numbers(indices)) is not None:
        matrix = _floats(numbers)
        if na_numbers := schema.notation.missing_numbers:
            is_number = np.array([column.kind == "number" for column in schema.columns])
            matrix = np.where(np.isin(matrix, na_numbers) & is_number, np.nan, matrix)
        return matrix
    sources = [None if index == _ABSENT else frame.column(index) for index in indices or range(len(schema))]

    def encode_column(feature: int) -> Array:
        column, source = schema[feature], sources[feature]
        if source is not None and (column.used or column.levels or column.kind != "text"):
            try:
                return encode_values(values_of(source, f"column {column.name!r}", column), column, schema.notation)
            except CartwheelError:
                if column.used:
                    raise
        return np.full(frame.shape[0], np.nan)

    much_text = int(np.count_nonzero(schema.level_counts)) > 3
    return Columns(_each_column(encode_column, (frame.shape[0], len(schema)), n_jobs, much_text))


def refuse_infinite(matrix: Array, schema: Schema) -> None:
    """Raise an error that names an infinite value, if a column in use has one."""
    infinite = np.isinf(matrix)
    infinite[:, schema.unused] = False
    if infinite.any():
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
    """True only if every value is finite. It sums them, so False can also mean an overflow."""
    if array.size < 50_000:
        return bool(np.isfinite(array).all())
    return bool(np.isfinite(np.einsum("i->", array.ravel("K"))))


def _each_column(
    function: Callable[[int], Result], shape: tuple[int, int], n_jobs: int | None, much_text: bool = False
) -> list[Result]:
    is_long = shape[0] >= (_THREADED_TEXT_ROWS if much_text else _THREADED_ROWS)
    return Threads(n_jobs if is_long else 1).map(function, range(shape[1]))


def chosen_indices(setting: str, chosen: Any, names: Sequence[str]) -> set[int]:
    """The indices of the columns that a setting picks by name, by position or by mask."""
    if chosen is None:
        return set()
    items = list(chosen) if np.iterable(chosen) and not isinstance(chosen, str) else [chosen]
    if items and all(isinstance(item, bool | np.bool_) for item in items):
        if len(items) != len(names):
            raise CartwheelError(f"{setting} is a mask of {len(items)}, but X has {len(names)} columns.")
        return {index for index, item in enumerate(items) if item}
    return set(indices_named(items, names, f"{setting} has {{!r}}, which is not a column of X."))


def indices_named(items: Sequence[Any], names: Sequence[str], complaint: str) -> list[int]:
    """The indices of columns given by name or by position. `complaint` is formatted with one that does not exist."""
    indices = {name: index for index, name in enumerate(names)}
    for item in items:
        if isinstance(item, str) and item not in indices:
            raise CartwheelError(complaint.format(item) + suggestion(item, names))
        if not isinstance(item, str) and not (isinstance(item, Integral) and 0 <= int(item) < len(names)):
            raise CartwheelError(f"{complaint.format(item)} Places run from 0 to {len(names) - 1}.")
    return [indices[item] if isinstance(item, str) else int(item) for item in items]


def _learn_column(name: str, values: Values, out: Array, is_partition: bool) -> tuple[Column, bool]:
    """Write the encoding into `out` (n_rows,). Returns the column, and whether all its values are surely finite."""
    column = Column(name, values.kind, subtype=values.subtype)
    if values.kind == "text":
        counts: dict[str, int] = {}
        for label, count in zip(values.labels, values.counts().tolist(), strict=True):
            if count:
                counts[label] = counts.get(label, 0) + count
        codes: Mapping[str, float]
        if is_partition:
            levels = tuple(sorted(counts.keys() - {""}))
            column = replace(column, levels=levels, verbatim=levels if values.as_written else ())
            codes = column.codes
        else:
            column, codes = learn_levels(column, counts, values.as_written)
        out[:] = np.array([*(codes.get(label, np.nan) for label in values.labels), np.nan]).take(values.array)
    else:
        out[:] = values.array
    if _surely_finite(out):
        return column, True
    return replace(column, has_missing=bool(np.isnan(out).any()), used=not _is_empty(out)), False


def _is_empty(values: Array) -> bool:
    return bool(np.isnan(values[:100]).all() and np.isnan(values).all())


def column_indices(frame: Frame, schema: Schema) -> list[int] | None:
    """The index in the table of each of the schema's columns, or None if they are the same columns in order.

    It is -1 for an unused column that the table lacks.
    """
    names, labels = frame.names, schema.names
    if schema.numbered and (frame.shape[1] > len(schema) if frame.numbered else any(map(str.isdecimal, names or ()))):
        labels = tuple(map(str, range(len(schema))))
    if frame.numbered and all(map(str.isdecimal, labels)):
        names = list(map(str, range(frame.shape[1])))
    if names is not None:
        if tuple(names) == labels:
            return None
        indices = {name: index for index, name in enumerate(names)}
        is_by_label = schema.named or labels is not schema.names
        needed = [label for label, column in zip(labels, schema.columns, strict=True) if column.used or not is_by_label]
        if not (absent := [label for label in needed if label not in indices]):
            wanted = set(labels)
            refuse_duplicates([name for name in names if name in wanted])
            return [indices.get(label, _ABSENT) for label in labels]
        if is_by_label:
            listed = ", ".join(map(repr, absent[:5])) + (f" and {len(absent) - 5} more" if len(absent) > 5 else "")
            hint = suggestion(absent[0], set(indices) - set(labels))
            raise CartwheelError(f"The table lacks the model's column{'s' * (len(absent) > 1)} {listed}.{hint}")
    if frame.shape[1] != len(schema):
        raise CartwheelError(
            f"X has {frame.shape[1]} features, but Cartwheel is expecting {len(schema)} features as input."
        )
    return None
