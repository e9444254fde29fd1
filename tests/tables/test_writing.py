"""Typed columns keep their values on the way from Parquet to any output."""

from datetime import date, datetime, time, timedelta
from decimal import Decimal

import openpyxl
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import cartwheel as cw

MOMENTS = [datetime(2024, 3, 1, 9, 30), datetime(2024, 3, 2, 0, 0), None, datetime(2024, 7, 1, 23, 59, 59)]
TABLE = pl.DataFrame(
    {
        "wait": [timedelta(seconds=90.5), timedelta(days=400, microseconds=1), None, timedelta(seconds=-100)],
        "price": [Decimal("1.50"), Decimal("-0.07"), None, Decimal("12345.67")],
        "zoned": pl.Series(MOMENTS).dt.replace_time_zone("Asia/Tokyo"),
        "fine": [moment and moment.replace(microsecond=123456) for moment in MOMENTS],
        "clock": [time(9, 30), time(0, 0, 1), None, time(23, 59)],
        "long": [Decimal("1234567890123456789.01"), Decimal("1.00"), None, Decimal("0")],
        "single": pl.Series([0.1, 2.5, None, 3], dtype=pl.Float32),
        "x": [1, 2, 3, 5],
    }
)


@pytest.fixture
def predicted(cartwheel, tmp_path):
    def predicted(name, table=TABLE):
        features = TABLE["wait", "price", "zoned", "x"]
        tree = cw.RegressionTree(min_samples_leaf=1, pruning=None).fit(features, [1.0, 2, 3, 4])
        tree.save(model := tmp_path / "model.json")
        table.write_parquet(source := tmp_path / "in.parquet")
        code, _, message = cartwheel("predict", model, source, "-o", tmp_path / name)
        return message if code else tmp_path / name

    return predicted


@pytest.mark.parametrize("name", ["out.csv", "out.xlsx"])
def test_values_read_back(predicted, name):
    back = cw.read_table(predicted(name), text="long")
    assert back["wait"].to_list() == [90.5, 34560000.000001, None, -100]
    assert back["price"].to_list() == [1.5, -0.07, None, 12345.67]
    assert back["zoned"].to_list() == [moment and moment - timedelta(hours=9) for moment in MOMENTS]
    assert back["fine"].equals(TABLE["fine"])
    assert [cell and time.fromisoformat(cell) for cell in back["clock"]] == TABLE["clock"].to_list()
    assert back["long"][0] == "1234567890123456789.01"
    assert back["single"].to_list() == [0.1, 2.5, None, 3]
    assert back["prediction"].to_list() == [1, 2, 3, 4]


def test_a_sheet_has_numbers_as_numbers_and_shows_the_zone(predicted):
    wait, price, zoned, *_ = (cell.value for cell in openpyxl.load_workbook(predicted("out.xlsx")).active[2])
    assert (wait, price) == (90.5, 1.5)
    assert datetime.fromisoformat(zoned) == TABLE["zoned"][0] and zoned.startswith("2024-03-01 09:30")


def test_parquet_keeps_every_type(predicted):
    assert_frame_equal(pl.read_parquet(predicted("out.parquet")).drop("prediction"), TABLE)


def test_a_column_of_lists_is_named(predicted):
    assert "Column 'tags' holds lists" in predicted("out.csv", TABLE.with_columns(tags=[1, 2]))


def test_dates_are_not_joined_to_numbers(cartwheel, tmp_path):
    cw.RegressionTree().fit(TABLE[["x"]], [1.0, 2, 3, 4]).save(model := tmp_path / "model.json")
    (folder := tmp_path / "parts").mkdir()
    for name, other in {"1.pq": date(2024, 1, 1), "2.pq": 7}.items():
        pl.DataFrame({"x": [1], "other": [other]}).write_parquet(folder / name)
    assert "'other' has numbers in some files" in cartwheel("predict", model, folder, "-o", tmp_path / "o.parquet")[2]
    assert cartwheel("predict", model, folder)[1].splitlines()[1].startswith("1,2024-01-01,")
