"""Nothing in a column that a model does not use can stop a prediction."""

import json
from dataclasses import replace
from datetime import date

import numpy as np
import polars as pl
import pytest

import cartwheel as cw
from cartwheel.data.encoding import encode
from tests.render.engines import ENGINES, predictions

X = pl.DataFrame({"x": np.arange(40.0), "n": 1.0, "day": date(2024, 1, 1), "email": "ann@example.org"})
ROWS = X[[0, 39]]


@pytest.fixture(scope="module")
def tree():
    model = cw.RegressionTree().fit(X, 1 + np.arange(40) // 20).model_
    return cw.RegressionTree.from_model(replace(model, schema=model.schema.reduced_to({0: np.zeros(0, int)})))


@pytest.mark.parametrize("name", ["n", "day", "email"])
@pytest.mark.parametrize("cells", [["junk", "3"], [np.inf, 1.0], [date(2020, 1, 1), None], [[1], [2]], None])
def test_any_value_or_none(tree, name, cells, cartwheel, tmp_path):
    rows = ROWS.drop(name) if cells is None else ROWS.with_columns(pl.Series(name, cells))
    assert tree.predict(rows).tolist() == [1, 2]
    tree.save(model := tmp_path / "model.json")
    rows.with_columns(pl.Series(tree.model_.target, [1, 2])).write_parquet(path := tmp_path / "rows.parquet")
    status, output, notes = cartwheel("predict", model, path, "--json")
    assert (status, json.loads(output)["prediction"], "not seen" in notes) == (0, [1, 2], False)
    assert cartwheel("prune", model, path)[0] == 0


def test_valid_values_are_still_encoded_and_used_columns_still_checked(tree):
    rows = ROWS.with_columns(n=pl.Series(["junk", "3"]))
    np.testing.assert_array_equal(encode(rows, tree.model_.schema)[:, 1], [np.nan, 3])
    with pytest.raises(cw.CartwheelError, match="'x' has an infinite value"):
        tree.predict(ROWS.with_columns(n=np.inf, x=np.inf))
    with pytest.raises(cw.CartwheelError, match=r"lacks the model's column 'x'\."):
        tree.predict(ROWS.select("n"))


@pytest.mark.parametrize("junk_row", [0, 1999])
def test_junk_in_one_batch_is_written_back(tree, cartwheel, tmp_path, monkeypatch, junk_row):
    monkeypatch.setattr("cartwheel.files.reading.formats.sources.BLOCK_BYTES", 3000)
    tree.save(model := tmp_path / "model.json")
    cells = ["junk" if row == junk_row else "7" for row in range(2000)]
    pl.DataFrame({"x": 0, "n": cells}).write_csv(path := tmp_path / "rows.csv")
    assert cartwheel("predict", model, path, "-o", tmp_path / "out.parquet")[0] == 0
    assert pl.read_parquet(tmp_path / "out.parquet")["n"].to_list() == cells


@pytest.mark.parametrize("engine", ENGINES)
def test_exports_of_a_reduced_model(tree, engine):
    assert predictions(engine, tree, ROWS.with_columns(n=np.inf)) == [1, 2]


@pytest.mark.parametrize("estimator", [cw.RegressionTree(), cw.ModelTree(), cw.KMeans(2)], ids=str)
@pytest.mark.parametrize("empty", [None, np.nan, "NA"])
def test_a_column_that_was_empty_in_training(estimator, empty):
    model = estimator.fit({"x": X["x"], "note": [empty] * 40}, 1 + X["x"] // 20)
    expected = model.predict({"x": [0, 39], "note": [None, None]}).tolist()
    for cells in (["late", "5"], [date(2024, 1, 1)] * 2, [np.inf, 1]):
        rows = pl.DataFrame({"x": [0, 39], "note": cells}, strict=False)
        assert model.predict(rows).tolist() == expected
        assert predictions("sqlite", model, rows) == pytest.approx(expected)


def test_the_one_filled_cell_may_fall_among_the_held_out_rows(cartwheel, save):
    for filled in range(0, 40, 2):
        rows = "".join(f"{row},{'late' * (row == filled)},{row // 20 * 1.5}\n" for row in range(40))
        status, _, errors = cartwheel("fit", save("x,note,y\n" + rows), "--kind", "regression")
        assert status == 0, errors


def test_a_level_is_not_called_new_where_the_model_left_some_out(cartwheel, save, tmp_path):
    model = cw.RegressionTree().fit({"t": ["a", "b"] * 20}, [1, 2] * 20).model_
    for omitted in (0, 1):
        schema = replace(model.schema, columns=(replace(model.schema[0], omitted_levels=omitted),))
        cw.RegressionTree.from_model(replace(model, schema=schema)).save(tmp_path / "model.json")
        notes = cartwheel("predict", tmp_path / "model.json", save("t,n\nc,1\n"))[2]
        assert ("not seen" in notes) == (not omitted)


@pytest.mark.parametrize("engine", ENGINES)
def test_a_column_of_which_only_the_gaps_count_needs_no_level(engine):
    model = cw.RegressionTree().fit({"email": ["ann@example.org", None] * 20}, [1, 2] * 20).model_
    tree = cw.RegressionTree.from_model(replace(model, schema=model.schema.reduced_to({0: np.zeros(0, int)})))
    rows = pl.DataFrame({"email": ["ann@example.org", None, "NA", "bo@example.org"]})
    assert predictions(engine, tree, rows) == tree.predict(rows).tolist() == [1, 2, 2, 1]
    assert "ann@" not in str(tree.to_onnx() if engine == "onnx" else tree.to_sql(engine))
