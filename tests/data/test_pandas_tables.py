"""A pandas table means the same by its labels, and through Arrow or Parquet."""

from datetime import time

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from numpy.testing import assert_array_equal

import cartwheel as cw
from cartwheel.cli.main import run
from cartwheel.data.encoding import encode, learn

TABLE = pd.DataFrame(
    {
        "time": [time(1), None, time(13, 5, 0, 500_000)],
        "month": pd.PeriodIndex(["2024-01", None, "1960-03"], freq="M"),
        "grade": pd.Categorical([10, None, 2]),
        "share": pd.Categorical([0.5, 1.0, None]),
        "flag": pd.Categorical([True, False, True]),
        "town": pd.Categorical(["b", None, "a"]),
        "range": pd.interval_range(0, 3),
        "wait": pd.to_timedelta([1, 2, None], "h"),
    }
)


@pytest.mark.parametrize("index", [pd.RangeIndex(3), pd.Index([7, 1, 4]), pd.Index(["x", "y", "z"], name="who")])
def test_through_arrow_and_parquet(index, tmp_path):
    table = TABLE.set_index(index)
    table.to_parquet(path := tmp_path / "table.parquet")
    schema, matrix = learn(table)
    assert [column.kind for column in schema.columns] == ["number", "date", *["text"] * 5, "number"]
    for other in (pa.table(table), pq.read_table(path), cw.read_table(path)):
        assert learn(other)[0] == schema
        assert_array_equal(learn(other)[1], matrix)
        assert_array_equal(encode(other, schema), matrix)
    assert_array_equal(encode(pl.read_parquet(path), schema), matrix)
    assert "__index_level_0__" not in learn(pl.read_parquet(path))[0].names


def test_intervals_from_cut_through_arrow():
    table = pd.DataFrame({"band": pd.cut([1, 5, 9], [0, 2.5, 8])})
    assert learn(pa.table(table))[0] == learn(table)[0]


@pytest.mark.parametrize("frequency", ["Y", "Y-JUN", "Q", "Q-FEB", "2M", "W", "W-WED", "D", "h", "min", "s"])
def test_a_period_is_its_start(frequency):
    periods = pd.DataFrame({"t": pd.period_range("1969-11-30", periods=9, freq=frequency)})
    schema, matrix = learn(pa.table(periods))
    assert_array_equal(encode({"t": periods["t"].dt.start_time}, schema), matrix)
    assert_array_equal(encode(periods, schema), matrix)


@pytest.mark.parametrize("trained", [[2, 1, 0], [0, 1, 2]])
@pytest.mark.parametrize("later", [[0, 1, 2], [2, 0, 1], [0, 1, 2, 3]])
def test_integer_labels_are_matched_by_label(trained, later, tmp_path):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(80, 4)))
    cw.RegressionTree().fit(table[trained], table[0]).save(tmp_path / "tree.json")
    tree = cw.load(tmp_path / "tree.json")
    expected = tree.predict(table[trained].to_numpy())
    assert_array_equal(tree.predict(table[later]), expected)
    assert_array_equal(tree.predict(pa.table(table[later])), expected)
    with pytest.raises(cw.CartwheelError, match="lacks the model's column '0'"):
        tree.predict(table[[1, 2, 3]])


def test_labels_do_not_count_where_the_model_had_none_or_had_names():
    table = pd.DataFrame([[1.0, 2.0]], columns=[1, 0])
    assert encode(table, learn(table.to_numpy())[0]).tolist() == [[1, 2]]
    assert encode(pd.DataFrame([[1.0, 2.0]]), learn({"a": [1], "b": [2]})[0]).tolist() == [[1, 2]]


@pytest.mark.parametrize("output", ["out.csv", "out.xlsx", "out.parquet"])
def test_the_command_predicts_from_parquet_as_python_does(output, tmp_path):
    table = pd.concat([TABLE] * 20)
    tree = cw.ModelTree().fit(table, np.arange(60.0) % 3)
    tree.save(model := tmp_path / "tree.json")
    table.to_parquet(path := tmp_path / "table.parquet")
    assert run(["predict", str(model), str(path), "-o", str(tmp_path / output)]) == 0
    np.testing.assert_allclose(cw.read_table(tmp_path / output)["prediction"], tree.predict(table), atol=1e-12)
