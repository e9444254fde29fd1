"""Blocks split by polars, against the csv module, and numbers against Python's own parsing."""

import re
from unittest.mock import patch

import numpy as np
import pytest
from polars.testing import assert_frame_equal

from cartwheel import CartwheelError, read_table
from cartwheel.files.read_options import ReadOptions
from cartwheel.files.reading.formats import delimited
from cartwheel.workflows.reading import read_training

ROWS = "".join(
    f"{row / 8},{row * 37 % 101},{('a', chr(34) + 'b, c' + chr(34), 'é')[row % 3]},{-row}.25\n" for row in range(60)
)
TEXT = "w,x,y,z\n" + ROWS
WITH_GAPS = TEXT.replace("0.125,37", "NA,NA")
WITH_COMMAS = TEXT.replace(",", ";").replace(".", ",")


def assert_as_the_csv_module_reads(path, **options):
    outcomes = []
    for split in (delimited._split_regular, lambda *_: None):
        try:
            with patch.object(delimited, "_split_regular", split):
                outcomes.append(read_table(path, **options))
        except CartwheelError as error:
            outcomes.append(str(error))
    if any(isinstance(outcome, str) for outcome in outcomes):
        assert str(outcomes[0]) == str(outcomes[1])
    else:
        assert_frame_equal(*outcomes, check_exact=True)


@pytest.mark.parametrize("form", ["{!r}", "{:.18e}", "{:.6g}"])
def test_every_bit_is_right(save, form):
    random = np.random.default_rng(0)
    numbers = random.normal(size=2_000) * 10.0 ** random.integers(-200, 10, 2_000)
    cells = ["0.5", *map(form.format, numbers.tolist())]
    path = save("x\n" + "\n".join(cells))
    assert read_table(path)["x"].to_list() == list(map(float, cells))


@pytest.mark.parametrize(
    "text",
    [
        TEXT,
        ROWS,
        "\ufeff" + ROWS,
        "A title\n\n" + TEXT.rstrip(),
        TEXT.replace("\n", "\r\n") + "\r\n",
        TEXT.replace("\n", ",\n"),
        re.sub(r"-?[\d.]+", r'"\g<0>"', TEXT) + '"","1","",""\n',
        TEXT + ",,,\n1,2,,nan\n1,2,a,\n\n\n",
        WITH_GAPS + "1,2,NA,NA\n",
        TEXT.replace(".25\n", "1.250\n") + "1,2,a,950\n",
        WITH_COMMAS + "1;2;St. Ives;3\n",
    ],
    ids=range(11),
)
def test_regular_files_need_only_polars(save, text, monkeypatch):
    assert_as_the_csv_module_reads(save(text))
    monkeypatch.delattr(delimited, "_split_irregular")
    assert len(read_table(save(text))) >= 60


@pytest.mark.parametrize(
    "row",
    [
        *["1,2,a", "1,2,a,3,4", "1,02,a,3", "1,2.5,a,3", "1,oops,a,3", "1,2,a,3x", "1,-,a,3", "1,e5,a,3", "1e,2,a,3"],
        *['"1,2,a,3', '1",2,a,3', '"1"2,2,a,3', '"1""",2,a,3', '"1,5",2,a,3', '"",2,a,"NA"', '1,2,a,"3\n"', '1,2,a,"'],
        *['1,2,"a\nb",3', '1,2,5" a,3', '1,2,"a,3', '1,2, "a",3', "1,2,a\0,3", "1, 2,a,3 ", "1,2,a,3\r1,2,a,3"],
        *["1,9007199254740993,a,3", "1e400,2,a,1e-400", "0.1234567890123456789012,2,a,inf", '"1,000",2,a,3'],
        *["1,2.000,a,3", "1,NaN,a,nan", "Total,1,,"],
        *["1,1e18,a,.5", '1,"02",a,3', "1, 02,a,3", "1\r,2,a,3", '1,2,"a,b"', "", "NA,NA,,NA", f"1,{'9' * 20},a,3"],
    ],
)
def test_a_late_surprise(save, row):
    assert_as_the_csv_module_reads(save(f"{TEXT}{row}\n{ROWS}"))
    assert_as_the_csv_module_reads(save(f"{WITH_GAPS}{row}\n{ROWS}1,oops,a,\n"), drop="x")


def test_a_late_point_among_decimal_commas_marks_thousands(save):
    assert read_table(save(WITH_COMMAS + "1.500;2;a;3\n"))["w"][-1] == 1500


def test_a_name_that_starts_as_a_zipped_file_does(read):
    assert read("x^2,y\n1.5,2\n2.5,4\n") == {"x^2": [1.5, 2.5], "y": [2, 4]}


def test_rows_are_written_back_in_the_users_own_text(save, tmp_path):
    reading = read_training(save(TEXT + "1.50,2,a,\n2.50,2,a,1e3\n"), ReadOptions())
    reading.write_with({"cluster": range(61)}, tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text().endswith("2.50,2,a,1e3,60\n")
