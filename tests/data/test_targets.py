import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from cartwheel import CartwheelError
from cartwheel.data.targets import class_codes, class_target, numeric_target, row_weights, target_name

HOLDERS = [list, np.array, pd.Series, pd.Categorical, pd.array, pl.Series, pa.array, pd.DataFrame, pl.DataFrame]


@pytest.mark.parametrize("holder", HOLDERS)
@pytest.mark.parametrize("labels", [["a", "b"], [9, 10], [-1, 2**60 + 1], [False, True], [0.0, 2.0]])
def test_classes_are_sorted_and_keep_their_type(holder, labels):
    y = holder([labels[1], labels[0], labels[1]])
    classes, codes = class_target(y, 3)
    assert [(type(label), label) for label in classes.tolist()] == [(type(label), label) for label in labels]
    assert codes.tolist() == class_codes(y, classes, 3).tolist() == [1, 0, 1]


def test_an_unknown_class():
    assert class_codes([2.0, 5.0], np.array([1, 2]), 2).tolist() == [1, -1]


@pytest.mark.parametrize("holder", HOLDERS)
def test_numbers(holder):
    target = numeric_target(holder([3, 1]), 2)
    assert (target.dtype, target.tolist()) == (np.float64, [3, 1])


def test_names():
    named = [pd.Series([1], name="y"), pl.Series("y", [1]), pd.DataFrame({"y": [1]})]
    assert [target_name(y) for y in [*named, [1], pl.Series([1])]] == ["y", "y", "y", None, None]


def test_weights():
    assert row_weights(None, 2) is None
    assert row_weights(2, 2).tolist() == [2, 2]
    assert row_weights(pd.Series([0, 1]), 2).tolist() == [0, 1]


@pytest.mark.parametrize(
    ("function", "values", "message"),
    [
        (numeric_target, None, "target y is None"),
        (numeric_target, pl.Series("price", [1, None]), "'price' is missing .* row 2"),
        (numeric_target, [np.inf, 1], "infinite"),
        (numeric_target, ["a", "b"], "classification tree"),
        (numeric_target, [1, 2, 3], "3 values, but X has 2 rows"),
        (numeric_target, [[1, 2], [3, 4]], "one column"),
        (class_target, ["a", ""], "missing"),
        (class_target, [0.5, 1], "continuous"),
        (class_target, pd.Series(["a", 1]), "mixes"),
        (row_weights, [1, -1], "negative in row 2"),
        (row_weights, [0, 0], "zero"),
        (row_weights, [1, np.nan], "missing"),
    ],
)
def test_refusals(function, values, message):
    with pytest.raises(CartwheelError, match=message):
        function(values, 2)


def test_too_many_classes():
    with pytest.raises(CartwheelError, match="1,001 classes"):
        class_target(np.arange(1001), 1001)
