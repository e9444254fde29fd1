"""Rows stay paired with their targets and predictions, however Dask shuffles or fuses them."""

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

import cartwheel as cw

COLUMNS = ["x", "z"]
ROWS = pd.DataFrame(np.random.default_rng(0).random((600, 7)), columns=[*COLUMNS, *"abcde"]).assign(
    key=np.arange(600) % 50, y=lambda rows: 10.0 * (rows.x > 0.5)
)
KEYS = dd.from_pandas(pd.DataFrame({"key": range(50), "weight": np.linspace(1, 2, 50)}), 3)
SHUFFLES = {
    "merge": lambda table: table.merge(KEYS, on="key"),
    "merge on disk": lambda table: table.merge(KEYS, on="key", shuffle_method="disk"),
    "merge by tasks": lambda table: table.merge(KEYS, on="key", shuffle_method="tasks"),
    "merge and filter": lambda table: table.merge(KEYS, on="key").query("z > 0.2").assign(one=1),
    "sort": lambda table: table.sort_values("key"),
    "index": lambda table: table.set_index("key"),
}
every_table = pytest.mark.parametrize("change", [lambda table: table, *SHUFFLES.values()], ids=["plain", *SHUFFLES])


@pytest.fixture(scope="module")
def parquet(tmp_path_factory):
    dd.from_pandas(ROWS, 6).to_parquet(folder := tmp_path_factory.mktemp("rows"))
    return dd.read_parquet(folder)


@pytest.fixture(scope="module")
def tree():
    return stump().fit(ROWS[COLUMNS], ROWS.y)


def stump():
    return cw.RegressionTree(max_depth=1, pruning=None)


def assert_paired(X, y):
    tree = stump().fit(X, y)
    assert tree.predict(np.array([[0.1, 0.5], [0.9, 0.5]])).tolist() == pytest.approx([0, 10])
    assert tree.score(X, y) == pytest.approx(1)


@every_table
def test_columns_of_one_frame_are_paired(parquet, change):
    table = change(parquet)
    assert_paired(table[COLUMNS], table.y)


@every_table
def test_predictions_stay_with_their_rows(parquet, tree, change):
    table = change(parquet)
    for X in (table, table[COLUMNS]):
        result = table.assign(p=tree.predict(X))[["p", "y"]].compute()
        assert result.p.tolist() == result.y.tolist()
    assert (tree.predict(table) == table.y).all().compute()


def test_a_merge_on_workers_is_paired(parquet, tree, client):
    table = SHUFFLES["merge"](parquet)
    assert_paired(table[COLUMNS], table.y)
    predicted, actual = dask.compute(tree.predict(table), table.y)
    assert predicted.tolist() == actual.tolist()
    with pytest.raises(cw.CartwheelError, match="cannot be paired"):
        stump().fit(table[COLUMNS].to_dask_array(), table.y)


@pytest.mark.parametrize("shuffle", ["merge", "merge by tasks", "sort"])
def test_rows_that_were_shuffled_apart_are_refused(parquet, shuffle):
    table = SHUFFLES[shuffle](parquet)
    X, y = table[COLUMNS], table.y
    for arguments in (
        (X.to_dask_array(), y),
        (X.to_dask_array(), y.to_dask_array()),
        (X, y.compute()),
        (X, y, np.ones(len(ROWS))),
        (X, parquet.y),
    ):
        with pytest.raises(cw.CartwheelError, match=r"cannot be paired.*persist\(\)"):
            stump().fit(*arguments)


def test_arrays_are_paired_without_a_shuffle_or_with_one_that_they_share(parquet):
    merged = SHUFFLES["merge"](parquet)
    for table in (parquet, merged.persist()):
        assert_paired(table[COLUMNS].to_dask_array(), table.y)
    array = merged[[*COLUMNS, "y"]].to_dask_array()
    assert_paired(array[:, :2], array[:, 2])


def test_predictions_for_an_array_in_no_repeatable_order_are_refused(parquet, tree):
    predictions = tree.predict(SHUFFLES["merge"](parquet)[COLUMNS].to_dask_array())
    with pytest.raises(cw.CartwheelError, match="cannot be paired"):
        predictions.compute()
