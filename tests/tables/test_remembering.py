"""A model reads new rows as its training file was read."""

import json
from datetime import date

import numpy as np
import pandas as pd
import polars as pl
import pytest

import cartwheel as cw
from tests.render.engines import ENGINES, predictions, run_sql

MARKS = ["--missing", "-999", "--missing", "unknown", "--missing", "31/12/9999", "--missing", "-99.9"]
MARKS += ["--missing", "inf"]


def marked_rows():
    """The target tells which cells are missing, and missing values are unlike both the low and the high ones."""
    for row in range(400):
        size, colour, day = (None if row >> bit & 1 else row % 5 for bit in range(3))
        target = sum(
            weight * (1 if value is None else value == 2) for weight, value in [(1, size), (2, colour), (4, day)]
        )
        cells = [-999 if size is None else size, "unknown" if colour is None else "abcde"[colour]]
        yield ",".join(map(str, [*cells, "31/12/9999" if day is None else f"2{day}/01/2024", target]))


TRAINING = "size,colour,day,y\n" + "\n".join(marked_rows()) + "\n"
NEW = pl.DataFrame(
    {
        "size": [-999.0, 0, 0, -99.9, float(np.float32(-99.9)), np.inf, 0],
        "colour": ["a", "unknown", "a", " unknown ", "a", "a", "a"],
        "day": [date(9999, 12, 31) if row == 2 else date(2024, 1, 20) for row in range(7)],
    }
)
EXPECTED = [1, 2, 4, 3, 1, 1, 0]


@pytest.fixture
def fitted(cartwheel, save, tmp_path):
    def fitted(text, *options, command=("fit", "--kind", "regression", "--all-rows", "--pruning", "none")):
        path = tmp_path / "model.json"
        code, _, errors = cartwheel(*command, save(text, "training.csv"), "-o", path, *options)
        assert code == 0, errors
        return path

    return fitted


@pytest.fixture
def predicted(cartwheel):
    def predicted(*arguments):
        code, output, errors = cartwheel("predict", *arguments, "--json")
        return errors if code else json.loads(output)["prediction"]

    return predicted


def test_marks_hold_in_files_and_in_python(fitted, predicted, save, tmp_path):
    path = fitted(TRAINING, *MARKS)
    NEW.write_parquet(tmp_path / "new.parquet")
    assert predicted(path, save(NEW.write_csv())) == predicted(path, tmp_path / "new.parquet") == EXPECTED
    model = cw.load(path)
    assert model.predict(NEW).tolist() == model.predict(pd.DataFrame(NEW.to_dict(as_series=False))).tolist() == EXPECTED
    assert model.predict([["unknown", "a", "31/12/9999"], [0, -999, "2024-01-20"]]).tolist() == [5, 2]
    assert predicted(path, save("size,colour,day\n-999,a,20/01/2024\n0,??,20/01/2024\n"), "--missing", "??") == [1, 2]


def test_marks_hold_in_another_letter_case(fitted, predicted, save):
    path = fitted(TRAINING.replace("unknown", "Unknown"), *MARKS)
    assert predicted(path, save(NEW.write_csv().replace("unknown", "UNKNOWN"))) == EXPECTED
    assert cw.load(path).model_.schema.notation.missing == ("-99.9", "-999", "31/12/9999", "Unknown", "inf", "unknown")


@pytest.mark.parametrize("engine", ENGINES)
def test_marks_hold_in_exports(fitted, engine):
    model = cw.load(fitted(TRAINING, *MARKS))
    assert predictions(engine, model, NEW) == EXPECTED
    if engine != "onnx":
        assert run_sql(engine, model.to_sql(engine), NEW[-1].with_columns(size=pl.lit("unknown"))) == [(1,)]


def test_marks_outlast_pruning(cartwheel, fitted, predicted, save, tmp_path):
    _, output, _ = cartwheel("prune", fitted(TRAINING, *MARKS), save(TRAINING), "-o", tmp_path / "cut.json", "--json")
    assert json.loads(output)["scores"]["before"]["rmse"] == 0
    assert predicted(tmp_path / "cut.json", save(NEW.write_csv())) == EXPECTED


def test_marks_hold_in_clusterings_and_arrays(fitted, predicted, save):
    path = fitted("a,b\n" + "0,0\n10,10\n-999,10\n" * 10, "--missing", "-999", command=("cluster", "-k", "2"))
    rows = np.array([[-999.0, 10], [10, 10], [0, 0]])
    labels = cw.load(path).predict(rows).tolist()
    assert labels[0] == labels[1] != labels[2] and rows[0, 0] == -999
    assert predicted(path, save("a,b\n-999,10\n10,10\n0,0\n")) == labels


def test_a_mark_stands_for_its_value(read, tmp_path):
    assert read("a,b\n-999.0,-999\n1.0,2\n", missing=-999) == {"a": [None, 1], "b": [None, 2]}
    assert read("a;b\n-999;0\n1,5;00\n", missing=["-999,0", "00"]) == {"a": [None, 1.5], "b": [0, None]}
    stored = pl.DataFrame({"a": [-999, 1], "b": pl.Series(["-999", "x"], dtype=pl.Categorical)})
    stored.write_parquet(tmp_path / "a.parquet")
    assert cw.read_table(tmp_path / "a.parquet", missing=-999).rows() == [(None, None), (1, "x")]


@pytest.mark.parametrize(("low", "options"), [("2", ["--decimal", "comma"]), ("2,5", [])])
def test_the_decimal_mark_settles_doubtful_numbers(fitted, predicted, save, workbook, low, options):
    path = fitted("a\tb\ty\n" + f"{low}\t1\t0\n1.500\t1\t1\n" * 20, *options)
    assert predicted(path, save("a\tb\n1.234\t1\n")) == [1]
    assert predicted(path, save("a\tb\n1.234\t1\n"), "--decimal", "point") == [0]
    assert predicted(path, save("a\tb\n1.234\t1\n1.5\t1\n")) == [0, 0]
    assert "--decimal point or --decimal comma" in predicted(path, save("a,b\n1.234,1\n"))
    assert predicted(path, workbook([["a", "b"], [1.234, 1]])) == [0]
    assert predicted(path, workbook([["a", "b"], [1.234, 1], ["1.234", 1]])) == [0, 1]


def test_a_column_keeps_its_own_decimal_mark(fitted, predicted, save):
    path = fitted("a;b;c;y\n" + "2.5;1,5;1,5;0\n1500.5;1,5;1,5;1\n" * 20)
    assert predicted(path, save("a;b;c\n1.234;1,5;1,5\n")) == [0]
    assert predicted(path, save("a;b;c\n1500.5;1,234;1\n")) == [1]


@pytest.mark.parametrize(("late", "options"), [("02.02.2024", ["--dates", "month-first"]), ("02.13.2024", [])])
def test_the_order_of_dates_settles_doubtful_dates(cartwheel, fitted, predicted, save, late, options):
    training = "day,y\n" + f"01.01.2024,0\n{late},1\n" * 20
    path = fitted(training, *options)
    assert predicted(path, save("day\n01.02.2024\n")) == [0]
    assert predicted(path, save("day\n01.02.2024\n13.02.2024\n")) == [1, 1]
    test = save("day,y\n01.02.2024,0\n02.02.2024,1\n", "test.csv")
    _, output, _ = cartwheel("fit", save(training), "--kind", "regression", "--test", test, "--json", *options)
    assert json.loads(output)["scores"]["tree"]["rmse"] == 0
