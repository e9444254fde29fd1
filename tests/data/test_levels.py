"""Which levels a fit finds, from a file or from any table in Python."""

from dataclasses import replace

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

import cartwheel as cw
from cartwheel.data.distributed.learning import learn_distributed
from cartwheel.data.encoding import encode, learn
from cartwheel.data.schema import UNSEEN, Column, Schema

NAN = np.nan
CASES = [
    (["Female", "female", "Female", " FEMALE ", "Male"], ("Female", "Male")),
    (["Aa", "aa", " aa"], ("Aa", "aa")),
    (["Brick", "NA", "N/A", "NULL", "nan", "?", " ", "None", "-"], ("-", "Brick", "None")),
    (["M", "F", "NA"], ("F", "M")),
    (["YES", "NO", "NA"], ("NO", "YES")),
    (["Gd", "TA", "Ex", "NA"], ("Ex", "Gd", "TA")),
    (["K", "Na", "NA"], ("K", "Na")),
    (["US", "DE", "NA", "N/A"], ("DE", "NA", "US")),
    (["us", "de", "na"], ("de", "na", "us")),
    (["EMEA", "APAC", "NA"], ("APAC", "EMEA", "NA")),
    (["1.1", "1.10", "new", "beta"], ("1.1", "1.10", "beta", "new")),
]


@pytest.mark.parametrize(("cells", "levels"), CASES)
def test_files_and_tables_have_the_same_levels(cells, levels, tmp_path):
    table = pd.DataFrame({"t": cells * 60, "n": 1})
    table.to_csv(tmp_path / "table.csv", index=False)
    schema, matrix = learn(table)
    assert schema[0].levels == levels
    assert_array_equal(encode(table, schema), matrix)
    for other in (cw.read_table(tmp_path / "table.csv"), pl.DataFrame(table), table.astype({"t": "category"})):
        assert learn(other)[0] == schema
        assert_array_equal(learn(other)[1], matrix)
    in_parts = learn_distributed(dd.from_pandas(table.sort_values("t", ignore_index=True), npartitions=4))
    assert in_parts.schema == schema
    found = in_parts.blocks.reduce(lambda rows: [rows.matrix[:, 0]])
    assert_array_equal(np.sort(np.concatenate(found)), np.sort(matrix[:, 0]))


def test_na_is_missing_among_many_levels_and_among_numbers(tmp_path):
    table = pl.DataFrame({"t": [*(f"name{number}x" for number in range(2100)), "NA"], "n": 1})
    table.write_csv(tmp_path / "table.csv")
    assert cw.read_table(tmp_path / "table.csv")["t"][-1] is None
    assert np.isnan(learn(table)[1][-1, 0])
    assert_array_equal(learn({"x": [1.5, "NA", 2]})[1][:, 0], [1.5, NAN, 2])


def test_text_that_was_declared_stays_as_written(tmp_path):
    (path := tmp_path / "table.csv").write_text("t,n\nFemale,1\nfemale,2\nNA,3\nMale,4\n")
    schema, _ = learn(cw.read_table(path, text="t"))
    assert schema[0].levels == ("Female", "Male", "NA", "female")
    later = {"t": ["female", " Female", "FEMALE", "MALE", "NA", "N/A"], "n": [0] * 6}
    assert_array_equal(encode(later, schema)[:, 0], [3, 0, UNSEEN, 1, 2, NAN])


def test_a_level_that_is_left_out_is_unseen_and_not_its_lookalike():
    schema, _ = learn({"t": ["1.1", "1.10", "DE", "FR", "NA", "US"], "email": ["1.2", "1.20"] * 3})
    reduced = schema.reduced_to({0: np.array([0])})
    assert_array_equal(encode({"t": ["1.1", "1.10", "NA", "N/A"]}, reduced)[:, 0], [0, UNSEEN, UNSEEN, NAN])
    assert not any(level in repr(reduced) for level in ("1.10", "1.2", "DE"))


def test_a_model_of_format_version_1_matches_levels_as_it_did():
    schema = Schema((Column("t", "text", ("Female", "NA", "Yes", "female")),))
    later = {"t": ["female", "NA", "yes", "N/A", " Yes", " ", ""]}
    assert_array_equal(encode(later, schema)[:, 0], [3, 1, UNSEEN, UNSEEN, 2, UNSEEN, NAN])
    times = pd.DataFrame({"t": pd.period_range("2024-01", periods=2, freq="M"), "u": [pd.Timestamp(0).time()] * 2})
    old = (Column("t", "text", ("2024-01", "2024-02")), Column("u", "text", ("00:00:00",)))
    assert encode(times, Schema(old)).tolist() == [[0, 0], [1, 0]]
    through_arrow = Schema((Column("t"), replace(old[1], levels=("0",))))
    assert encode(pa.table(times), through_arrow).tolist() == [[648, 0], [649, 0]]
