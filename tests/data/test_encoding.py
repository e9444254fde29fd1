import itertools
import subprocess
import sys
from datetime import UTC, date, datetime, timedelta, timezone
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse
from numpy.testing import assert_array_equal

from cartwheel import CartwheelError
from cartwheel.data import encoding
from cartwheel.data.encoding import encode, learn
from cartwheel.data.schema import UNSEEN

NAN = np.nan
COLUMNS = {
    "count": [1, None, 3],
    "town": ["b", "", "a"],
    "new": [True, None, False],
    "day": [date(1970, 1, 3), None, date(1969, 12, 31)],
    "time": [datetime(1970, 1, 1, 0, 1, 0, 500_000), None, datetime(1970, 1, 2)],
    "wait": [timedelta(minutes=1), None, timedelta(0)],
}
MATRIX = [[1, 1, 1, 2, 60.5, 60], [NAN] * 6, [3, 0, 0, -1, 86_400, 0]]
HOLDERS = {
    "dict": dict,
    "rows": lambda columns: list(zip(*columns.values(), strict=True)),
    "records": lambda columns: pl.DataFrame(columns).to_dicts(),
    "objects": lambda columns: np.array(list(columns.values()), dtype=object).T,
    "pandas": pd.DataFrame,
    "pandas nullable": lambda columns: pd.DataFrame(columns).convert_dtypes(),
    "pandas category": lambda columns: pd.DataFrame(columns).astype({"town": pd.CategoricalDtype(["z", "b", "a", ""])}),
    "pandas on Arrow": lambda columns: pa.table(columns).to_pandas(types_mapper=pd.ArrowDtype),
    "polars": pl.DataFrame,
    "polars category": lambda columns: pl.DataFrame(columns).cast({"town": pl.Categorical}),
    "polars enum": lambda columns: pl.DataFrame(columns).cast({"town": pl.Enum(["z", "b", "a", ""])}),
    "polars lazy": pl.LazyFrame,
    "Arrow": pa.table,
}


@pytest.mark.parametrize("repeats", [1, 1000])
@pytest.mark.parametrize("holder", HOLDERS)
def test_every_holder_gives_the_same_matrix(holder, repeats, monkeypatch):
    monkeypatch.setattr(encoding, "_THREADED_ROWS", 100)
    X = HOLDERS[holder]({name: cells * repeats for name, cells in COLUMNS.items()})
    schema, matrix = learn(X)
    assert [column.kind for column in schema.columns] == ["number", "text", "boolean", "date", "datetime", "number"]
    assert schema[1].levels == ("a", "b")
    assert all(column.has_missing for column in schema.columns)
    assert_array_equal(matrix, MATRIX * repeats)
    assert_array_equal(encode(X, learn(COLUMNS)[0]), matrix)


@pytest.mark.parametrize("holder", [pl.DataFrame, pd.DataFrame])
def test_a_rare_level_in_a_long_column(holder):
    schema, matrix = learn(holder({"a": ["x"] * 20_001 + ["rare", None] + ["x"] * 20_000}))
    assert schema[0].levels == ("rare", "x")
    assert_array_equal(matrix[20_000:20_004, 0], [1, 0, NAN, 1])


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("order", "CF")
def test_contiguous_floats_are_not_copied(dtype, order):
    X = np.ones((5, 3), dtype, order)
    X.flags.writeable = False
    schema, matrix = learn(X)
    assert matrix is X
    assert encode(X, schema) is X
    assert not schema.named


@pytest.mark.parametrize(
    "X",
    [
        np.arange(12).reshape(4, 3),
        np.arange(24.0).reshape(4, 6)[::-1, ::2],
        np.arange(12, dtype=">f8").reshape(4, 3),
        np.array([[Decimal("1.5"), 2]]),
        pd.DataFrame(np.arange(12.0).reshape(4, 3)),
        pl.DataFrame({"a": pl.Series([0.1], dtype=pl.Float32), "b": [0.1]}),
    ],
)
def test_other_numbers_become_contiguous_float64(X):
    matrix = learn(X)[1]
    assert matrix.dtype == np.float64
    assert matrix.flags.forc
    assert_array_equal(matrix, np.asarray(X, dtype=np.float64))


def test_masked_cells_are_missing():
    assert_array_equal(learn(np.ma.masked_equal([[1, -9], [2, 3]], -9))[1], [[1, NAN], [2, 3]])


def test_the_callers_array_is_not_changed():
    X = np.array([[10.0, 1], [30, 2]])
    schema, matrix = learn(X, categorical_features=[0])
    assert_array_equal(encode(X, schema), matrix)
    assert (X.tolist(), matrix.tolist()) == ([[10, 1], [30, 2]], [[0, 1], [1, 2]])


@pytest.mark.parametrize("holder", [dict, pd.DataFrame, pl.DataFrame])
def test_time_zones_become_utc(holder):
    moment = datetime(1970, 1, 1, 1, tzinfo=UTC).astimezone(timezone(timedelta(hours=3)))
    assert learn(holder({"t": [moment]}))[1][0, 0] == 3600


@pytest.mark.parametrize("chosen", [["a"], "a", [0], [True, False], np.array([True, False])])
@pytest.mark.parametrize("later", [[2, 1, 7], [2.0, 1.0, 7.5], ["2", "1", "01"], ["2.0", " 1", "x"]])
def test_a_level_means_the_same_in_any_type(chosen, later):
    schema, _ = learn({"a": [1.0, 2.0, NAN], "b": [1, 2, 3]}, chosen)
    assert schema[0].levels == ("1", "2")
    assert encode({"a": later, "b": [0, 0, 0]}, schema)[:, 0].tolist() == [1, 0, UNSEEN]


def test_a_code_that_lost_its_zeros_is_matched_only_if_it_is_the_one():
    schema, _ = learn({"a": ["007", "01", "001"]})
    assert encode({"a": [7, 1]}, schema)[:, 0].tolist() == [1, UNSEEN]


@pytest.mark.parametrize("holder", [dict, pd.DataFrame, pl.DataFrame, pa.table])
def test_columns_are_matched_by_name(holder):
    schema, _ = learn({"a": [1.0], "size": [2.0]})
    assert encode(holder({"extra": [9.0], "size": [2.0], "a": [1.0]}), schema).tolist() == [[1, 2]]
    with pytest.raises(CartwheelError, match=r"column 'size'\. Did you mean 'Size'"):
        encode(holder({"a": [1.0], "Size": [2.0]}), schema)


def test_a_column_that_changes_kind():
    schema, _ = learn(COLUMNS)
    assert np.isnan(encode(pd.DataFrame(dict.fromkeys(COLUMNS, (None,))), schema)).all()
    as_text = COLUMNS | {"count": ["1", "", "3"], "day": ["1970-01-03", None, "1969-12-31"], "new": [1, NAN, 0]}
    assert_array_equal(encode(as_text, schema), MATRIX)
    with pytest.raises(CartwheelError, match="'count' held numbers in training, but now holds the text 'many'"):
        encode(COLUMNS | {"count": ["1", "many", "3"]}, schema)
    with pytest.raises(CartwheelError, match="'day' held dates in training, but now holds numbers"):
        encode(COLUMNS | {"day": [1, 2, 3]}, schema)


@pytest.mark.parametrize(
    ("X", "message"),
    [
        (np.empty((0, 2)), "no rows"),
        ([], "no rows"),
        (np.empty((3, 0)), "no usable column"),
        ([[NAN], [None]], "no usable column"),
        ([1, 2], "Reshape your data"),
        ([[1, 2], [3]], "same length"),
        ({"a": [1], "b": [1, 2]}, "same length"),
        ([[1j]], "Complex data not supported"),
        (scipy.sparse.eye_array(2), "Sparse"),
        ([[1, NAN], [2, -np.inf]], "'x1' has an infinite value in row 2"),
        ([[10**400]], "too large"),
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), "2 columns are named 'a'"),
        (pl.DataFrame({"a": [[1]]}), "one value"),
        ("houses.csv", "read_table"),
        (np.zeros((1, 50_001)), "limit"),
    ],
)
def test_refusals(X, message):
    with pytest.raises(CartwheelError, match=message):
        learn(X)


def test_huge_numbers_are_not_taken_for_infinite():
    assert not learn(np.full((60_000, 1), 1e308))[0][0].has_missing


@pytest.mark.parametrize("chosen", [["c"], [2], [True], [0.5]])
def test_bad_categorical_features(chosen):
    with pytest.raises(CartwheelError, match="categorical_features"):
        learn({"a": [1], "b": [2]}, chosen)


def test_no_library_is_imported_that_the_user_did_not_bring():
    script = (
        "import sys; from cartwheel.data.encoding import learn; learn([[1, 'a']]); assert 'polars' not in sys.modules;"
        "import polars; learn(polars.DataFrame({'a': ['x'] * 999}));"
        "assert not {'pandas', 'pyarrow'} & set(sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


@pytest.mark.parametrize("library", ["pandas", "polars"])
@pytest.mark.parametrize("dtypes", list(itertools.product(["f4", "f8", "i8", "i1", "u8"], repeat=2)), ids="".join)
def test_columns_of_numbers_are_the_same_together_as_beside_text(library, dtypes):
    columns = {"a": np.array([1.1, 7, 100]).astype(dtypes[0]), "b": np.array([2**24 + 1, 5, 0]).astype(dtypes[1])}
    table = (pd if library == "pandas" else pl).DataFrame
    expected = np.column_stack([column.astype(float) for column in columns.values()])
    schema, matrix = learn(table(columns))
    assert matrix.dtype == ("f4" if set(dtypes) == {"f4"} else "f8")
    assert (matrix == expected).all()
    shuffled = table({"b": columns["b"], "note": ["x", "y", "z"], "a": columns["a"]})
    assert (encode(shuffled, schema) == expected).all()
    assert (learn(shuffled)[1][:, [2, 0]] == expected).all()
