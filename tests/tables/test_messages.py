"""Files that cannot be read safely, and the options that settle them."""

import gzip

import pytest

from cartwheel import CartwheelError, read_table
from cartwheel.data.limits import MOST_COLUMNS

ROWS = "1,2,4\n4,5,9\n7,3,1\n"


@pytest.mark.parametrize(
    ("content", "message", "option"),
    [
        (f"a,b,c\n{ROWS}1,2\n", "line 5: the row has 2 fields, where the table has 3.*--skip-line 5", {"skip_line": 5}),
        (f"a,b,c\n1,2,3,4\n{ROWS}", "line 2: the row has 4 fields", {"skip_line": 2}),
        (f'a,b,c\n{ROWS}1,2,"3\n', "line 5: a quote", {"skip_line": 5}),
        (f"a,b,c\nkg,m,s\n{ROWS}", "line 2:.*units.*--skip-line 2", {"skip_line": [2]}),
        (f"a,b,c\n{ROWS}a,b,c\n", "line 5", {"skip_line": 5}),
        (f"a,b,a\n{ROWS}", "line 1: 2 columns have the duplicate name 'a'", {"skip_rows": 1}),
        (
            f"a,b,c\n{ROWS}".replace("7", "7 €").encode("cp1252"),
            "line 4:.*not UTF-8.*--encoding",
            {"encoding": "cp1252"},
        ),
        (f"a,b,c\n{ROWS}".encode("utf-16-le"), "--encoding utf-16", {"encoding": "utf-16-le"}),
        (f"2020,2021,2022\n{ROWS}", "--header or --no-header", {"header": True}),
        (f"a,b,c\n{ROWS}Total,3,3\n", "line 5: 'Total' looks like a totals row", {"skip_line": 5}),
    ],
)
def test_message_and_option(save, content, message, option):
    with pytest.raises(CartwheelError, match=message):
        read_table(save(content))
    assert read_table(save(content), **option).shape == (3, 3)


def test_one_column_of_decimal_commas_is_not_two_columns(read):
    with pytest.raises(CartwheelError, match="--separator"):
        read("mass\n1,5\n2,25\n")
    assert read("mass\n1,5\n2,25\n", separator=";") == {"mass": [1.5, 2.25]}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        (" \n,,\n", "is empty"),
        ("a,b\n", "no rows"),
        (f"a,b\n{ROWS}", "line 2: the row has 3 fields"),
        ('[{"a": 1, "b": 2}]', "not a table"),
        (gzip.compress(f"a,b,c\n{ROWS}".encode())[:-9], "Cannot read"),
        (b"PK\x03\x04 cut short", "workbook"),
        (b"PAR1\x15\x04 cut short", "Parquet"),
        ("1," * MOST_COLUMNS + "1\n", "limit is 50,000"),
    ],
    ids=range(9),
)
def test_hopeless_files(read, content, message):
    with pytest.raises(CartwheelError, match=message):
        read(content)


def test_a_stray_cell_in_the_far_corner_of_a_sheet(workbook):
    with pytest.raises(CartwheelError, match="stray cell"):
        read_table(workbook([["a", "b"], [1, 2], *[[]] * 50_000, [None] * 16_000 + ["x"]]))


def test_paths(tmp_path):
    for path, message in [(tmp_path / "absent.csv", "No such file"), (tmp_path, "has no .csv"), (7, "path of a file")]:
        with pytest.raises(CartwheelError, match=message):
            read_table(path)


@pytest.mark.parametrize(
    "option",
    [{"encoding": "klingon"}, {"encoding": "hex"}, {"separator": "ab"}, {"decimal": ";"}, {"dates": "x"}, {"sheat": 1}],
)
def test_bad_options(read, option):
    with pytest.raises(CartwheelError, match=next(iter(option))):
        read("a,b\n1,2\n", **option)


SALES = "shop,units,price\nA,10,1.5\nB,25,2.5\nC,40,3.25\nD,5,1\n"


@pytest.mark.parametrize(
    "totals", ["Total,80,8.25", "合计,80,", "Grand Total:,80,2.06", ",80,8.25", "Sum,80,8.25\nAverage,20,2.06"]
)
def test_totals_are_left_out_and_never_in_silence(read, totals):
    with pytest.warns(UserWarning, match="totals row.* line 6"):
        assert read(SALES + totals) == read(SALES)
    assert len(read(SALES + totals, keep_totals=True)["shop"]) > 4


def test_totals_among_numbers_on_top_and_between_groups(read):
    with pytest.warns(UserWarning, match="totals"):
        assert read("year,n\n2020,5\n2021,7\n2022,9\nTotal,21\n") == {"year": [2020, 2021, 2022], "n": [5, 7, 9]}
    with pytest.warns(UserWarning, match="line 2"):
        assert read(SALES.replace("A,", "Total,80,8.25\nA,")) == read(SALES)
    with pytest.warns(UserWarning, match="3 totals rows"):
        assert read(SALES.replace("C,", "Subtotal,35,4\nC,") + "Subtotal,45,4.25\nTotal,80,8.25\n") == read(SALES)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("text", [SALES.replace("B,", "Total,"), "grade,n\nPoor,1\nAverage,2\nGood,3\nAverage,2\n"])
def test_rows_that_only_sound_like_totals(read, text):
    assert all(len(column) == 4 for column in read(text).values())


@pytest.mark.filterwarnings("error")
def test_an_infinite_value_does_not_make_the_last_row_a_sum(read):
    assert len(read("a,b\ninf,x\n" + "1.5,y\n" * 30)["a"]) == 31
