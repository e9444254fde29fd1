"""The same data gives the same table, however it was saved."""

import gzip
import io
import sys
from datetime import date

import pandas as pd
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from cartwheel import CartwheelError, read_table
from cartwheel.files.reading.formats import sources

pytestmark = pytest.mark.filterwarnings("ignore:table.csv")  # guesses are tested in test_notes.py

TABLE = pl.DataFrame(
    {
        "town": ["Oslo", "San José", "None", "Na", "北京"],
        "code": ["01", "10", "007", "10", "01"],
        "sold": [date(2024, 1, 31), date(2024, 2, 1), None, date(2023, 12, 5), date(2024, 3, 3)],
        "new": [True, False, True, None, False],
        "面积": [1234.5, 1e-12, None, -2.25, 0.1],
        "price": [100, 2500, 30, 4_000_000, -5],
    }
)
CLEAN = TABLE.write_csv()
LINES = CLEAN.splitlines()


def each_line(change):
    return "".join(change(line) + "\n" for line in LINES)


FORMS = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "sep line": "sep=:\n" + CLEAN.replace(",", ":"),
    "aligned": TABLE.write_csv(separator=" ", null_value="?").replace(" ", " \t  ").replace("San \t  ", "San "),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": TABLE.write_csv(decimal_comma=True),
    "thousands commas": CLEAN.replace("1234.5", '"1,234.5"')
    .replace("2500", '"2,500"')
    .replace("4000000", '"4,000,000"'),
    "thousands points": CLEAN.replace(",", ";").replace(".", ",").replace("1234", "1.234").replace("2500", "2.500"),
    "thousands spaces": CLEAN.replace("1234", "1\u202f234").replace("4000000", "4 000 000"),
    "whole numbers with a point": CLEAN.replace(",30\n", ",30.0\n"),
    "Windows line ends": CLEAN.replace("\n", "\r\n"),
    "Mac line ends": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "byte-order mark": "\ufeff" + CLEAN,
    "title": "Sales\n" + CLEAN,
    "title with a comma": "Sales, by town\n\n" + CLEAN,
    "padded title": "Sales,,,,,\n,,,,,\n" + CLEAN,
    "metadata": "Exported,2024-05-01\nRows,5\n\n" + CLEAN,
    "title with as many commas": "Sales, by town, code, day, age, size\n" + CLEAN,
    "footnote": CLEAN + ",,,,,\nSource: census,,,,,\n",
    "comments": "# made by hand\n# towns, codes, prices\n" + CLEAN,
    "blank lines": "\n\n" + each_line(lambda line: line + "\n") + "  \n",
    "empty rows": each_line(lambda line: line + "\n,,,,,"),
    "empty first column": each_line(lambda line: "," + line),
    "empty inner column": each_line(lambda line: line.replace(",", ",,", 1)),
    "trailing separator": each_line(lambda line: line + ","),
    "trailing separator on rows": LINES[0] + "\n" + "".join(line + ",\n" for line in LINES[1:]),
    "trailing separator on header": CLEAN.replace("\n", ",\n", 1),
    "spaces": each_line(lambda line: " " + line.replace(",", " , ") + " "),
    "all quoted": TABLE.write_csv(quote_style="always"),
    "spaces around quotes": TABLE.write_csv(quote_style="always").replace('","', '" , "'),
    "pandas index": TABLE.to_pandas().to_csv(),
    "R row names": LINES[0] + "\n" + "".join(f'"{row}",{line}\n' for row, line in enumerate(LINES[1:], 1)),
    "gzip": gzip.compress(CLEAN.encode()),
}


@pytest.mark.parametrize("form", FORMS)
def test_text_forms(save, form):
    assert_frame_equal(read_table(save(FORMS[form])), TABLE, check_exact=True)


@pytest.mark.parametrize("encoding", ["gb18030", "utf-16", "utf-8-sig"])
def test_named_encoding(save, encoding):
    assert_frame_equal(read_table(save(CLEAN.encode(encoding)), encoding=encoding), TABLE)


@pytest.mark.parametrize("content", [CLEAN.encode(), FORMS["gzip"]], ids=["plain", "gzip"])
def test_standard_input(monkeypatch, content):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))
    assert_frame_equal(read_table("-"), TABLE)


def test_parquet(tmp_path):
    path = tmp_path / "table[1].parquet"
    TABLE.cast({"town": pl.Categorical, "price": pl.Int32, "sold": pl.Datetime("ms")}).write_parquet(path)
    assert_frame_equal(read_table(path), TABLE, check_exact=True)


def test_parquet_with_a_date_that_python_cannot_hold(tmp_path):
    table = TABLE.with_columns(sold=pl.Series([1, 2, 3, 4, 20_000_000]).cast(pl.Date))
    table.write_parquet(tmp_path / "t.parquet")
    assert_frame_equal(read_table(tmp_path / "t.parquet"), table)


def test_parquet_keeps_text_codes_and_loses_a_pandas_index(tmp_path):
    pd.DataFrame({"code": ["1", "2", "3"], "y": [1.5, 2, 3]}, index=[7, 3, 9]).to_parquet(tmp_path / "t.parquet")
    assert read_table(tmp_path / "t.parquet").rows() == [("1", 1.5), ("2", 2.0), ("3", 3.0)]


@pytest.mark.parametrize("corner", [(0, 0), (3, 2)])
@pytest.mark.parametrize("title", [[], [["Sales"], []]])
def test_workbook(workbook, corner, title):
    sheets = {
        "Notes": [["About this file"], ["Made in May"]],
        "Data": [*title, TABLE.columns, *TABLE.rows()],
        "Empty": [],
    }
    assert_frame_equal(read_table(workbook(sheets, corner)), TABLE, check_exact=True)


def test_workbook_with_numbers_typed_as_text(workbook):
    path = workbook([["a", "b"], [2.295, "1,5"], ["2.295", "1.000,25"], [0.5, 3]])
    assert read_table(path).rows() == [(2.295, 1.5), (2295, 1000.25), (0.5, 3)]


def test_sheets(workbook):
    rows = [["a", "b"], [1, 2]]
    path = workbook({"North": rows, "South side": [*rows, [3, 4]], "Old": rows}, hidden=["Old"])
    with pytest.raises(CartwheelError, match=r"'North', 'South side'\. .*--sheet"):
        read_table(path)
    assert [len(read_table(path, sheet=sheet)) for sheet in ("south side", 2, "1", "Old")] == [2, 2, 1, 1]
    with pytest.raises(CartwheelError, match="no sheet 'West'"):
        read_table(path, sheet="West")


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ("1.5\t2\n3\t4\n", [(1.5, 2), (3, 4)]),
        ("  1.5   2\n 30.0  4\n", [(1.5, 2), (30, 4)]),
        ("1,5;2,5\n3,5;4,5\n", [(1.5, 2.5), (3.5, 4.5)]),
        ("5.1,setosa\n4.9,virginica\n", [(5.1, "setosa"), (4.9, "virginica")]),
        ("?,,3\n1,2,4\n2,2,5\n", [(None, None, 3), (1, 2, 4), (2, 2, 5)]),
        ("red,big\nred,small\nblue,big\n", [("red", "big"), ("red", "small"), ("blue", "big")]),
        ("Readings\n1,2,7\n4,5,5\n", [(1, 2, 7), (4, 5, 5)]),
        ("1,2\n3.5,4\n5,9\n", [(1, 2), (3.5, 4), (5, 9)]),
        ("7\n8\n", [(7,), (8,)]),
    ],
)
def test_no_header_loses_no_row(save, text, rows):
    table = read_table(save(text))
    assert table.rows() == rows
    assert table.columns == [f"x{place}" for place in range(table.width)]


@pytest.mark.parametrize(
    "text",
    [
        "land,2019,2020\nPeru,5.5,6.1\nMali,1.2,0.4\n",
        "0,1,2,3\n0.5,0.1,7,2\n0.2,0.9,1,1\n",
        "400,402,404,406,fat\n.1,.2,.3,.1,5\n.3,.1,.3,.2,6\n",
        "colour,size\nred,big\nblue,big\n",
        "body mass\n1\n2\n",
        "when\n2024-01-05 10:00\n2024-01-06 11:00\n",
        "full name\nAda Lovelace\nAlan Turing\n",
        "#id,a b,c\n1,2,3\n4,5,6\n",
        "*,^a.*$\n1,x\n2.5,y\n",
    ],
)
def test_odd_headers(read, text):
    columns = read(text)
    assert list(columns) == text.split("\n")[0].split(",")
    assert all(len(column) == 2 for column in columns.values())


@pytest.mark.parametrize("title", ["Colours\n", "Colours,,\n", "Made by,me,\n,,\n"])
def test_a_title_above_nothing_but_words(read, title):
    assert read(title + "a,b,c\nred,big,old\nblue,big,new\n")["a"] == ["red", "blue"]


def test_quotes(read):
    assert read('a,b\n"x,\n""y""",1\n5" disk,2\n') == {"a": ['x,\n"y"', '5" disk'], "b": [1, 2]}


@pytest.mark.parametrize("size", [64, 65, 101, 256])
def test_blocks_may_end_anywhere(read, monkeypatch, size):
    rows = [(row, "é\nñ" if row % 7 == 3 else "x") for row in range(200)]
    text = "a,b\r\n" + "".join(f'{row},"{word}"\r\n' + "\r\n" * (row % 5 == 0) for row, word in rows)
    monkeypatch.setattr(sources, "BLOCK_BYTES", size)
    assert list(zip(*read(text).values(), strict=True)) == rows
    last = text.count("\n") + 1
    for fault in ("oops,x", "1", "1,2,3"):
        with pytest.raises(CartwheelError, match=f"line {last}:"):
            read(text + fault)
