"""However a table is spelled and typed, Python, the commands, the explorer, SQL and ONNX predict the same."""

import json
import unicodedata
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from functools import cache

import numpy as np
import polars as pl
import pytest

import cartwheel as cw
from cartwheel.explorer.forms import Form
from cartwheel.explorer.rows import tried_row
from cartwheel.workflows.trees import Labelled
from tests.render.engines import ENGINES, predictions

SEEDS = range(8)
ROWS, TRIED_ROWS = 60, 12
GAPS = ["", " ", "NA", "N/A", "n/a", "NULL", "NaN", "#N/A", " NA\t", None]


def padded(rng, text):
    return "".join([rng.choice(["", " ", "\t", "\xa0"]), text, rng.choice(["", "  ", "\r\n", "\u3000"])])


def word(rng, text):
    text = "".join(letter.upper() if rng.random() < 0.5 else letter.lower() for letter in text)
    text = text.replace(" ", rng.choice([" ", "   ", "\xa0", " \t"])) + rng.choice(["", "."])
    return padded(rng, unicodedata.normalize(rng.choice(["NFC", "NFD"]), text))


def code(rng, text):
    return padded(rng, unicodedata.normalize(rng.choice(["NFC", "NFD"]), text))


def fraction(rng, number):
    return padded(rng, f"{Decimal(repr(float(number))):f}" + "0" * rng.integers(3))


def truth(rng, value):
    return rng.choice([str(value), str(value).upper(), str(int(value))])


def moment(rng, value):
    value = value if isinstance(value, datetime) else datetime.combine(value, time())
    return value.isoformat(rng.choice(["T", " "]), rng.choice(["auto", "microseconds"])) + rng.choice(["", "Z"])


def plain(rng, value):
    return str(value)


def zoned(series):
    return series.cast(pl.Datetime("us")).dt.replace_time_zone("UTC")


DAYS = [date(1969, 12, 31), date(2024, 2, 29), date(2024, 3, 1)]
MOMENTS = [datetime(2024, 1, 1), datetime(2024, 1, 1, 9, 30), datetime(2024, 1, 1, 9, 30, 0, 250_000)]
TIMES = [time(0, 15), time(9, 30, 1, 500_000), time(23, 59, 59)]
SPANS = [timedelta(minutes=-90), timedelta(seconds=1.5), timedelta(hours=24), timedelta(hours=50)]
# A column's values, how to spell one as text, and the other types that may store it. Those named "... level" are
# categorical.
COLUMNS = {
    "words": (["Female", "Male", "None", "Yes", "New York", "it's 50% off"], word, [pl.Categorical]),
    "accents": (["Zürich", "São Paulo", "Москва", "Αθήνας", "서울특별시", "Genève"], word, []),
    "codes": (["US", "DE", "NA", "Aa", "FR", "ÖL", "aa"], code, [pl.Categorical]),
    "versions": (["1.1", "1.10", "1.1.0", "2.x"], code, []),
    "zeros": (["007", "010", "120"], code, [pl.Int64]),
    "number": ([-1.5, 0.25, 3.0, 1200.5], fraction, [pl.Decimal(10, 3), pl.Float32]),
    "flag": ([False, True], truth, [pl.Int64]),
    "day": (DAYS, moment, [pl.Datetime("us")]),
    "moment": (MOMENTS, moment, [zoned]),
    "time": (TIMES, plain, []),
    "span": (SPANS, plain, []),
    "fraction level": ([0.5, 1.0, 10.0, 0.00001], fraction, [pl.Decimal(10, 6)]),
    "third level": ([1 / 3, 2 / 3, 1e15], fraction, []),
    "whole level": ([0, 1, 10, -100], fraction, [pl.Float64, pl.Float32, pl.Decimal(10, 2)]),
    "flag level": ([False, True], truth, [pl.Int64]),
    "day level": (DAYS, moment, [pl.Datetime("us"), zoned]),
    "moment level": (MOMENTS, moment, [zoned]),
    "time level": (TIMES, plain, []),
}


def respelled(rng, column):
    gaps = [gap for gap in GAPS if column.name != "codes" or "NA" not in (gap or "")]
    spell = COLUMNS[column.name][1]
    cells = [gaps[rng.integers(len(gaps))] if cell is None else str(spell(rng, cell)) for cell in column]
    return pl.Series(column.name, cells)


def retyped(rng, column):
    others = COLUMNS[column.name][2]
    other = others[rng.integers(len(others))] if others else column.dtype
    return zoned(column) if other is zoned else column.cast(other)


@cache
def case(seed):
    """A model, clean rows, and the same rows as text and in other types. Any four seeds in a row have every column."""
    rng = np.random.default_rng(seed)
    columns, target = [], 0
    for name in list(COLUMNS)[seed % 4 :: 4]:
        values = [*COLUMNS[name][0], None]
        picks = rng.integers(len(values), size=600)
        columns.append(pl.Series(name, [values[pick] for pick in picks]))
        target += rng.normal(size=len(values))[picks]
    X = pl.DataFrame(columns)
    settings = {"categorical_features": [name for name in X.columns if name.endswith("level")]}
    if seed == SEEDS[-1]:
        model = cw.KMeans(6, scale=True, **settings).fit(X)
    else:
        model = (cw.ModelTree if seed % 3 == 2 else cw.RegressionTree)(pruning=None, max_depth=7, **settings)
        model.fit(X, 20 + target)
    rows = X.head(ROWS)
    return model, rows, [pl.DataFrame([change(rng, column) for column in rows]) for change in (respelled, retyped)]


@pytest.mark.parametrize("seed", SEEDS)
def test_python_and_the_command(seed, cartwheel, tmp_path):
    model, rows, (text, typed) = case(seed)
    expected = model.predict(rows).tolist()
    model.save(path := tmp_path / "model.json")
    for table in (text, typed):
        for held in (table, table.to_pandas(), table.to_arrow(), pl.concat([table] * 6)):
            assert cw.load(path).predict(held).tolist()[:ROWS] == expected
    text.with_row_index().write_csv(tmp_path / "text.csv")
    typed.with_row_index().write_parquet(tmp_path / "typed.parquet")
    for name in ("text.csv", "typed.parquet"):
        status, output, notes = cartwheel("predict", path, tmp_path / name, "--json")
        assert (status, "not seen" in notes) == (0, False), notes
        assert json.loads(output)["prediction"] == expected


@pytest.mark.parametrize("seed", SEEDS[:-1])
def test_trying_a_row(seed):
    model, rows, (text, _) = case(seed)
    table = Labelled(rows, pl.Series(np.zeros(ROWS)))
    forms = [Form({"row": ROWS, "edits": edits}) for edits in text.head(TRIED_ROWS).to_dicts()]
    leaves = [tried_row(model.model_, table, np.zeros(ROWS, bool), [0, 1], form)["leaf"] for form in forms]
    assert leaves == model.model_.apply(rows.head(TRIED_ROWS)).tolist()


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("engine", ENGINES)
def test_exports(seed, engine):
    model, rows, others = case(seed)
    for table in (rows, *others):
        if engine == "onnx":  # which takes only text as strings
            table = table.with_columns(rows[it.name] for it in model.model_.schema.columns if it.kind != "text")
        np.testing.assert_allclose(predictions(engine, model, table), model.predict(rows), rtol=1e-9)


@pytest.mark.parametrize("engine", ENGINES)
def test_text_that_only_resembles_a_level_is_unseen_everywhere(engine):
    levels = ["Istanbul", "Aa", "1.5", "10", "New York", "2024-01-01", "École", *["other"] * 9]
    near = ["İstanbul", "AA", "1.5.0", "100", "1", "NewYork", "2024-01-01 00:00:01", "Ecole", "none", "-", "10..0"]
    X = pl.DataFrame({"t": [*levels, None] * 10})
    tree = cw.RegressionTree(pruning=None).fit(X, [*range(1, 8), *[50] * 9, 99] * 10)
    rows = pl.DataFrame({"t": near})
    assert predictions(engine, tree, rows) == tree.predict(rows).tolist() == [50] * len(near)


@pytest.mark.parametrize("engine", ENGINES)
def test_many_levels_in_another_case(engine):
    X = pl.DataFrame({"shop": [f"Shop {number}" for number in range(600)] * 2})
    tree = cw.RegressionTree(pruning=None, max_depth=3).fit(X, np.arange(1200) % 600 % 8)
    assert predictions(engine, tree, X.select(pl.col("shop").str.to_uppercase())) == tree.predict(X).tolist()


@pytest.mark.parametrize("engine", ENGINES)
def test_a_level_that_is_later_called_missing(engine):
    X = pl.DataFrame({"t": ["Unknown", "Brick", None] * 20})
    tree = cw.RegressionTree().fit(X, [1, 2, 3] * 20).with_missing("unknown")
    rows = pl.DataFrame({"t": ["Unknown", "UNKNOWN", "brick"]})
    assert predictions(engine, tree, rows) == tree.predict(rows).tolist() == [3, 3, 2]
