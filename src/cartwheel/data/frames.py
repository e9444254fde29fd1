"""Whatever table the user holds, seen as a shape, names and columns."""

import sys
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np

from cartwheel.arrays import Array
from cartwheel.data.arrow import is_unnamed_index, pandas_roles
from cartwheel.data.columns import as_level_names, is_from
from cartwheel.errors import CartwheelError

Indices = Sequence[int] | None  # None for all the columns

_DISTRIBUTED_MODULES = ("dask.", "dask_array.", "cartwheel.data.distributed")
_MOST_JOINED_ROWS = 5_000  # above this, the cost of each column's own call no longer counts


class Frame(NamedTuple):
    shape: tuple[int, int]
    names: Sequence[str] | None  # None where columns are known by position
    column: Callable[[int], Any]  # a 1-D array, or a pandas or polars series
    # Some columns as one array, where all hold plain numbers and that is quicker than taking each in turn.
    numbers: Callable[[Indices], Array | None] = lambda indices: None
    numbered: bool = False  # it has no names but pandas' default labels: 0, 1, ...
    row_index: frozenset[str] = frozenset()  # the columns in which pandas stored its index

    def without_row_index(self) -> "Frame":
        """The columns that may be features."""
        if self.names is None:
            return self
        names = self.names
        kept = [at for at, name in enumerate(names) if name not in self.row_index and not is_unnamed_index(name)]
        if len(kept) == len(names):
            return self
        return Frame((self.shape[0], len(kept)), [names[at] for at in kept], lambda at: self.column(kept[at]))


def is_distributed(table: object) -> bool:
    """Whether a table or a column lies in partitions: a Dask collection, or files that workers will read."""
    return type(table).__module__.startswith(_DISTRIBUTED_MODULES)


def frame_of(X: Any) -> Frame:
    if isinstance(X, np.ndarray):
        return _from_array(X)
    if is_from("pandas", X, "DataFrame"):
        return _from_pandas(X)
    if is_from("polars", X, "DataFrame"):
        return Frame(X.shape, X.columns, X.to_series, partial(_polars_numbers, X))
    if is_from("polars", X, "LazyFrame"):
        return frame_of(X.collect())
    if is_distributed(X):
        raise CartwheelError(
            "This works on rows in memory, and would have to gather the whole Dask table. "
            "Give it some of the rows, such as X.head(1000) or X[:1000].compute()."
        )
    if is_from("scipy.sparse", X, "sparray", "spmatrix"):
        raise CartwheelError("Sparse input is not supported. Convert it with X.toarray().")
    if hasattr(X, "__arrow_c_stream__") and getattr(X, "ndim", 2) == 2 and hasattr(X, "schema"):
        return _from_arrow(X)
    if isinstance(X, Mapping):
        return _from_columns({str(name): as_column(cells) for name, cells in X.items()})
    if isinstance(X, list | tuple) and X and all(isinstance(row, Mapping) for row in X):
        return frame_of({name: [row.get(name) for row in X] for name in {name: 0 for row in X for name in row}})
    if X is None or isinstance(X, str) or hasattr(X, "__fspath__"):
        raise CartwheelError(f"X must be a table, not {X!r}. To read a file, use cartwheel.read_table.")
    return _from_array(_as_array(X))


def as_column(cells: Any) -> Any:
    """A series as it is, and anything else as an array."""
    if is_from("pandas", cells, "Series") or is_from("polars", cells, "Series"):
        return cells
    if is_from("pandas", cells, "Categorical", "Index") or is_from("pandas.api.extensions", cells, "ExtensionArray"):
        return sys.modules["pandas"].Series(cells)
    if is_from("pyarrow", cells, "Array", "ChunkedArray"):
        import polars as pl

        return pl.Series(cells)
    return _unmasked(cells) if isinstance(cells, np.ndarray) else _as_array(cells)


def refuse_duplicates(names: Sequence[str]) -> None:
    if len(set(names)) < len(names):
        name, count = Counter(names).most_common(1)[0]
        raise CartwheelError(f"{count} columns are named {name!r}. Give each column its own name.")


def refuse_shape(shape: tuple[int, ...]) -> None:
    if len(shape) != 2:
        raise CartwheelError(
            f"X must be a table of rows and columns, but its shape is {shape}. Reshape your data with "
            "X.reshape(-1, 1) if it is one column, or X.reshape(1, -1) if it is one row."
        )


def _from_arrow(table: Any) -> Frame:
    import polars as pl

    refuse_duplicates(getattr(table.schema, "names", ()))
    frame = frame_of(pl.DataFrame(table))
    if not is_from("pyarrow", schema := table.schema, "Schema"):
        return frame
    roles = pandas_roles((schema.metadata or {}).get(b"pandas"))

    def column(index: int) -> Any:
        """polars keeps only dictionaries of text as categories, and Parquet does no better."""
        series = frame.column(index)
        is_categorical = _is_dictionary(schema.field(index).type) or series.name in roles.categorical
        return _as_category(series) if is_categorical else series

    has_categories = roles.categorical or any(map(_is_dictionary, schema.types))
    frame_with_index = frame._replace(row_index=roles.row_index)
    return frame_with_index._replace(column=column, numbers=lambda _: None) if has_categories else frame_with_index


def _is_dictionary(arrow_type: Any) -> bool:
    return is_from("pyarrow", arrow_type, "DictionaryType")


def _as_category(series: Any) -> Any:
    return series if series.dtype == sys.modules["polars"].Categorical else as_level_names(series)


def _from_pandas(table: Any) -> Frame:
    labels = table.columns.tolist()
    columns = cache(lambda: [column for _, column in table.items()])

    def numbers(indices: Indices) -> Array | None:
        dtypes = table.dtypes.tolist()
        dtypes = set(dtypes if indices is None else [dtypes[index] for index in indices])
        if not all(isinstance(dtype, np.dtype) and dtype.kind in "fiu" for dtype in dtypes):
            return None
        chosen = table if indices is None else table.take(indices, axis=1)
        return chosen.to_numpy(np.float32 if dtypes == {np.dtype(np.float32)} else np.float64)

    names = None if labels == list(range(len(labels))) else list(map(str, labels))
    return Frame(table.shape, names, lambda index: columns()[index], numbers, numbered=names is None)


def _polars_numbers(table: Any, indices: Indices) -> Array | None:
    """Shape (n_rows, n_columns), or None. The table's own `to_numpy` is quicker, but hangs in a forked process."""
    pl, dtypes = sys.modules["polars"], table.dtypes
    dtypes = set(map(type, dtypes if indices is None else [dtypes[index] for index in indices]))
    if len(table) > _MOST_JOINED_ROWS or not dtypes <= {pl.Float64, pl.Float32, pl.Int64}:
        return None
    columns = table.get_columns() if indices is None else list(map(table.to_series, indices))
    if len(dtypes) == 1:
        cells = pl.concat(columns).to_numpy()
    else:
        cells = np.concatenate([column.to_numpy() for column in columns], dtype=np.float64)
    return cells.reshape(len(columns), -1).T


def _as_array(cells: Any) -> Array:
    try:
        array = np.asarray(cells)
    except ValueError as error:
        raise CartwheelError("The rows are not all of the same length.") from error
    # NumPy makes text of every cell if one is text.
    return np.asarray(cells, dtype=object) if array.dtype.kind in "US" else array


def _unmasked(array: Array) -> Array:
    if type(array) is not np.ndarray and is_from("numpy.ma", array, "MaskedArray") and not array.dtype.names:
        masked: Any = array
        hole: Any = np.nan if array.dtype.kind in "fiu" else None
        return np.where(np.ma.getmaskarray(masked), hole, masked.data)
    return np.asarray(array)


def _from_array(X: Array) -> Frame:
    array = _unmasked(X)
    if array.dtype.names and array.ndim == 1:
        return _from_columns({name: array[name] for name in array.dtype.names})
    if array.shape == (0,):
        raise CartwheelError("The table has no rows.")
    refuse_shape(array.shape)

    def numbers(indices: Indices) -> Array | None:
        return None if array.dtype.kind not in "fiu" else array if indices is None else array[:, indices]

    return Frame((array.shape[0], array.shape[1]), None, lambda index: array[:, index], numbers)


def _from_columns(columns: dict[str, Any]) -> Frame:
    shapes = {column.shape for column in columns.values()} or {(0,)}
    if len(shapes) > 1 or len(shape := shapes.pop()) != 1:
        raise CartwheelError("Each column must be a list of values, and all of the same length.")
    return Frame((shape[0], len(columns)), list(columns), list(columns.values()).__getitem__)
