"""What is learnt from partitions, mistakes included, is what the whole table gives."""

import subprocess
import sys
from datetime import date, datetime

import dask.array as da
import numpy as np
import pandas as pd
import pytest

import cartwheel as cw
from cartwheel.data.distributed.learning import learn_distributed
from cartwheel.data.encoding import learn
from cartwheel.errors import CartwheelError
from tests.scaling.tables import cut, evenly, of_parts

ROWS = np.arange(12.0)


@pytest.mark.parametrize(
    "cells",
    [
        ["b", "b", None, None, "a", "c"],
        [None, None, "x", "y", None, None],
        [1, 2, 2.5, None, "2", "two"],
        [True, False, 3, False, None, None],
        [None, None, True, False, True, True],
        [date(2020, 1, 1), None, datetime(2021, 5, 6, 7), None, date(1960, 2, 3), None],
        ["", "", 1, 2, 3, 4],
    ],
)
@pytest.mark.parametrize("categorical", [None, ["plain"]])
def test_partitions_that_hold_different_values_give_one_schema(cells, categorical):
    table = pd.DataFrame({"odd": pd.Series(cells, dtype=object), "plain": np.float32(ROWS[:6])})
    spread = learn_distributed(cut(table, 0, 2, 2, 4), categorical_features=categorical)
    schema, matrix = learn(table, categorical)
    assert spread.schema == schema
    np.testing.assert_array_equal(np.concatenate([rows.matrix for rows in spread.blocks.results()]), matrix)


def test_each_partition_may_have_its_own_categories():
    parts = [
        pd.DataFrame({"kind": pd.Categorical(list(cells), list(known))})
        for cells, known in [("ba", "zba"), ("ca", "ac")]
    ]
    spread = learn_distributed(of_parts(parts))
    assert spread.schema[0].levels == ("a", "b", "c")
    assert [rows.matrix[:, 0].tolist() for rows in spread.blocks.results()] == [[1, 0], [2, 0]]


def test_the_target_and_weights_may_be_cut_otherwise_or_not_at_all():
    for y, weight in ((cut(ROWS, 1, 1, 11), ROWS + 1), (ROWS.tolist(), cut(pd.Series(ROWS + 1), 7))):
        blocks = learn_distributed(cut(ROWS[:, None], 5, 6), y, weight, target="numbers").blocks.results()
        assert [rows.first for rows in blocks] == [0, 5, 6]
        for rows in blocks:
            assert rows.matrix[:, 0].tolist() == rows.target.tolist() == (rows.weight - 1).tolist()


def test_many_small_partitions_are_joined():
    spread = learn_distributed(evenly(np.arange(400.0)[:, None], 100), sample_weight=2)
    blocks = spread.blocks.results()
    assert 8 <= len(blocks) < 16
    assert np.concatenate([rows.matrix[:, 0] * rows.weight for rows in blocks]).tolist() == list(range(0, 800, 2))


def test_an_array_may_be_cut_across_its_columns_and_have_unknown_lengths():
    X = np.arange(60.0).reshape(20, 3)
    lazy = da.from_array(X, chunks=(6, 2))
    blocks = learn_distributed(lazy[lazy[:, 0] % 2 == 0]).blocks.results()
    np.testing.assert_array_equal(np.concatenate([rows.matrix for rows in blocks]), X[::2])


def spoilt(values, indices, value):
    values = values.astype(object if isinstance(value, str) else float)
    values[indices] = value
    return values


@pytest.mark.parametrize(
    ("kind", "x", "y", "weight"),
    [
        (cw.RegressionTree, spoilt(ROWS, [6, 10], np.inf), ROWS, None),
        (cw.RegressionTree, ROWS * np.nan, ROWS, None),
        (cw.RegressionTree, ROWS[:0], ROWS[:0], None),
        (cw.RegressionTree, ROWS, spoilt(ROWS, [5, 6, 11], np.nan), None),
        (cw.RegressionTree, ROWS, spoilt(ROWS, [9], np.inf), None),
        (cw.RegressionTree, ROWS, np.array(["low"] * 12), None),
        (cw.RegressionTree, ROWS, ROWS[:11], None),
        (cw.RegressionTree, ROWS, ROWS * 1e200, None),
        (cw.RegressionTree, ROWS, None, None),
        (cw.RegressionTree, ROWS, ROWS, spoilt(ROWS, [4, 8], -1)),
        (cw.RegressionTree, ROWS, ROWS, ROWS * 0),
        (cw.RegressionTree, ROWS, ROWS, ROWS[:10]),
        (cw.ClassificationTree, ROWS, spoilt(ROWS, [7], 0.5), None),
        (cw.ClassificationTree, ROWS, spoilt(ROWS, [8, 9, 10, 11], "a"), None),
    ],
)
def test_mistakes_are_told_as_for_a_local_table(kind, x, y, weight):
    local = [pd.DataFrame({"x": x}), *(None if it is None else pd.Series(it, name="y") for it in (y, weight))]
    messages = []
    for arguments in (local, [None if table is None else evenly(table, 3) for table in local]):
        with pytest.raises(CartwheelError) as caught:
            kind().fit(*arguments)
        messages.append(str(caught.value))
    assert messages[0] == messages[1]


def test_a_mistake_on_a_worker_names_its_row_in_the_whole_table(client):
    with pytest.raises(CartwheelError, match=r"'x0' has an infinite value in row 10 "):
        cw.RegressionTree().fit(evenly(spoilt(ROWS, [9], np.inf)[:, None], 3), ROWS)


def test_partitions_with_other_columns_are_refused():
    with pytest.raises(CartwheelError, match="lack the column 'b'"):
        learn_distributed(of_parts([pd.DataFrame({"a": [1], "b": [1]}), pd.DataFrame({"a": [1]})]))


def test_work_that_needs_the_rows_refuses_to_gather_them():
    tree = cw.RegressionTree().fit(ROWS[:, None], ROWS)
    with pytest.raises(CartwheelError, match="gather the whole Dask table"):
        tree.explain(evenly(ROWS[:, None], 2))


def test_local_work_never_imports_dask():
    script = (
        "import sys, cartwheel as cw, cartwheel.cli.main; rows = [[1], [2], [8], [9]];"
        "cw.RegressionTree().fit(rows, [1, 1, 2, 2]).predict(rows); cw.KMeans(2).fit(rows).predict(rows);"
        "sys.exit('dask' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
