"""What a column's cells become."""

from datetime import date, datetime

import pytest

from cartwheel import CartwheelError

pytestmark = pytest.mark.filterwarnings("ignore:table.csv")  # guesses are tested in test_notes.py


@pytest.fixture
def column(read):
    def column(*cells, separator=",", **options):
        rows = "".join(f'"{cell}"{separator}k\n' for cell in cells)
        return read(f"a{separator}b\n{rows}", header=True, **options)["a"]

    return column


@pytest.mark.parametrize("gap", ["", " ", "NA", "N/A", "n/a", "?", "#N/A", "#DIV/0!", "NaN", "null", "None", "-"])
def test_gaps_among_values(column, gap):
    assert column(1, gap, 2.5) == [1, None, 2.5]
    assert column("TRUE", gap, "false") == [True, None, False]
    assert column("2024-01-02", gap) == [date(2024, 1, 2), None]


def test_only_some_of_those_words_are_missing_among_levels(column):
    assert column("None", "NA", "Brick", "", "#N/A") == ["None", None, "Brick", None, None]
    assert column("NA", "Brick", missing="NA") == [None, "Brick"]
    assert column(-999, 1, missing=[-999]) == [None, 1]


def test_a_mark_that_is_a_word_holds_in_any_letter_case(column):
    assert column("Unknown", "UNKNOWN ", "Brick", "N/a", missing=["unknown", "n/a"]) == [None, None, "Brick", None]
    assert column(1, "Refused", 2.5, missing="REFUSED") == [1, None, 2.5]
    assert column("NA", "Na", "K", missing="NA") == [None, "Na", "K"]


def test_types_come_from_the_whole_column(column):
    assert column(*[1] * 5000, 1.5)[-1] == 1.5
    assert column(*[90210] * 5000, "02134")[-2:] == ["90210", "02134"]
    assert column(*[""] * 5000, "late")[-1] == "late"


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["(12.5)", "−3", "4-", "+1e3", "１２"], [-12.5, -3, -4, 1000, 12]),
        (["$1,200.50", "-$3", "($4)"], [1200.5, -3, -4]),
        (["1,5 €", "1.200,00 €"], [1.5, 1200]),
        (["7%", "12.3 %", "0"], [0.07, 0.123, 0]),
        (["1,23,456", "1'000"], [123456, 1000]),
        (["1,234", "950"], [1234, 950]),
        (["9007199254740993", "NA"], [9007199254740993, None]),
        (["0", "0.5", "00.5"], [0, 0.5, 0.5]),
    ],
)
def test_numbers(column, cells, values):
    assert column(*cells) == values


@pytest.mark.parametrize(
    "cells",
    [
        ["01", "2", "None"],
        ["12345678901234567890123", "1"],
        ["1", "2", "3", "4+"] * 5,
        ["1.2.10", "1.3.11"],
        ["10-19", "20-29"],
        ["36 months", "60 months"] * 5,
        ["Aa", "aa", "AA"],
        ["yes", "no"],
        ["May", "June"],
    ],
)
def test_text_that_resembles_something_else(column, cells):
    assert column(*cells) == cells


def test_spellings_of_a_word_are_one_level(column):
    assert column("male", "Male", "male", "YES", "yes", "yes") == ["male"] * 3 + ["yes"] * 3
    assert column("male", "Male", text="A") == ["male", "Male"]


@pytest.mark.parametrize(
    "cell",
    [
        *[
            "2024-03-25",
            "2024/3/25",
            "2024.03.25",
            "25/03/2024",
            "3/25/2024",
            "25.03.2024",
            "25-03-24",
            "2024年3月25日",
        ],
        *["25 Mar 2024", "25-MAR-24", "March 25, 2024", "Mon, 25th March 2024", "2024-03-25 00:00:00"],
    ],
)
def test_dates(column, cell):
    assert column(cell) == [date(2024, 3, 25)]


@pytest.mark.parametrize(
    "cell",
    [
        *["2024-03-25 13:05:00", "2024-03-25T13:05", "2024-03-25T13:05:00.000Z", "3/25/2024 1:05 PM"],
        *["2024-03-25T18:35:00+05:30", "2024-03-25 08:05:00-0500", "2024-03-25 14:05:00+01"],
    ],
)
def test_times(column, cell):
    assert column(cell) == [datetime(2024, 3, 25, 13, 5)]


def test_dates_that_change_their_spelling(column):
    assert column("25/03/2024", "26/03/24", " 27/03/2024", "NA") == [
        *(date(2024, 3, day) for day in (25, 26, 27)),
        None,
    ]
    assert column("2024-03-25 10:00", "2024-03-25 10:00+01:00") == [datetime(2024, 3, 25, hour) for hour in (10, 9)]
    assert column(*["01/02/2024"] * 300, "01/13/2024")[0] == date(2024, 1, 2)
    assert column("1969-12-31", "1900-01-01") == [date(1969, 12, 31), date(1900, 1, 1)]


def test_dates_that_repeat(column):
    assert column(*["25/03/2024", "", "01/02/2024"] * 4000) == [date(2024, 3, 25), None, date(2024, 2, 1)] * 4000


def test_day_and_month_are_not_guessed(column, read):
    with pytest.raises(CartwheelError, match=r"line 3: column 'a' has '01/02/2024'.*--dates day-first"):
        column("03/03/2024", "01/02/2024")
    assert column("01/02/2024", dates="day-first") == [date(2024, 2, 1)]
    assert column("01/02/2024", dates="month-first") == [date(2024, 1, 2)]
    assert read("a,b\n01/02/2024,13/02/2024\n")["a"] == [date(2024, 2, 1)]
    with pytest.raises(CartwheelError, match="line 4"):
        column("13/01/2024", "14/01/2024", "01/15/2024")
    with pytest.raises(CartwheelError, match="written day-first"):
        column("13/01/2024", dates="month-first")


@pytest.mark.parametrize(
    ("cells", "separator"), [(["1.234", "2.567"], ";"), (["1,234", "2,567"], "\t"), (["950", "12.500"], "\t")]
)
def test_a_doubtful_decimal_mark_is_not_guessed(column, cells, separator):
    with pytest.raises(CartwheelError, match="--decimal"):
        column(*cells, separator=separator)
    readings = [column(*cells, separator=separator, decimal=mark)[1] for mark in ("point", "comma")]
    assert max(readings) == pytest.approx(1000 * min(readings))


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ([*range(300), "abc", 5], "line 302: column 'a' has 'abc', which is not a number.*--missing 'abc'.*--text 'a'"),
        ([1, 2, "oops", 4], "line 4"),
        ([*range(30), *["unknown"] * 60], "line 32.*59 more"),
        ([*range(100), "<0.5"], "'<0.5'"),
        (["kg", 1, 2, 3], "row of units.*--skip-line 2"),
        ([f"{weight} kg" for weight in range(30)], "unit"),
        (["$1", "$2", "$3", "€4"], "'€4'"),
        (["2024-01-01", "2024-01-02", "2024-02-30"], "line 4.*not a date"),
    ],
)
def test_a_stray_is_named_and_can_be_settled(column, cells, message):
    with pytest.raises(CartwheelError, match=message):
        column(*cells)
    assert column(*cells, text="a") == list(map(str, cells))


def test_spreadsheet_errors_are_missing_among_many_codes(read):
    codes = [f"c{row}" for row in range(2_500)]
    found = read("code,b\n" + "".join(f"{code},1\n" for code in [*codes, "#REF!", "#7"]))["code"]
    assert found == [*codes, None, "#7"]
