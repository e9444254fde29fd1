"""Parsing numbers while the text is split changes no table, note or error."""

import gzip
import re

import polars as pl
import pytest

from cartwheel import CartwheelError
from cartwheel.files.read_options import ReadOptions
from cartwheel.files.reading import plain_numbers
from cartwheel.files.reading.formats import sources
from cartwheel.files.reading.totals import typed_without_totals
from cartwheel.files.reading.types.na_values import notation_of
from cartwheel.files.tables import read_cells, without_empty_columns

HEADER = "w,x,y,z\n"
ROWS = "".join(f"{row / 8 + 0.5},{row * 37 % 101},{'abé'[row % 3]},{-row}.25\n" for row in range(70))
TEXT = HEADER + ROWS
CELLS = [
    *["007", "-01", "+1", "-0", "2.5", "3.0", "1.234", '"1,234"', '"1,5"', "1e3", "1e400", "1.", ".5", "12%", "$3"],
    *["inf", "-Infinity", "nan", "NA", "#N/A", "", '""', " ", " 1", "1 ", " 01", '"1"', '"01"', '"\n1"', '"1\n"', '1"'],
    *["9007199254740993", "9" * 20, "oops", "Total", "true", "2024-03-25", "-999", "1,2"],
]


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(plain_numbers, "LEAST_BYTES", 0)
    monkeypatch.setattr(sources, "BLOCK_BYTES", 1500)


def outcome(path, options, verbatim):
    try:
        cells, table = typed_without_totals(without_empty_columns(read_cells(path, options, verbatim=verbatim)))
    except CartwheelError as error:
        return str(error)
    columns = [(name, column.dtype, repr(column.to_list())) for name, column in table.columns.items()]
    faults = {name: str(error) for name, error in table.faults.items()}
    return columns, faults, table.levels, cells.lines.to_list(), cells.origin.notes, notation_of(cells.origin)


def assert_same_either_way(path, **options):
    assert outcome(path, ReadOptions(**options), False) == outcome(path, ReadOptions(**options), True)


@pytest.mark.parametrize("content", [TEXT + ROWS, gzip.compress((TEXT + ROWS).encode())], ids=["plain", "zipped"])
def test_numbers_are_parsed_unless_their_text_is_asked_for(save, content):
    path = save(content)
    assert read_cells(path, ReadOptions()).table.dtypes == [pl.Float64, pl.Int64, pl.String, pl.Float64]
    assert read_cells(path, ReadOptions(), verbatim=True).table.dtypes == [pl.String] * 4


def test_a_word_in_the_first_block_leaves_only_its_column_as_text(save):
    path = save(f"{TEXT}NA,1,a,1.5\n{ROWS}")
    assert read_cells(path, ReadOptions()).table.dtypes == [pl.String, pl.Int64, pl.String, pl.Float64]


@pytest.mark.parametrize("above", [HEADER, TEXT, TEXT + ROWS], ids=["head", "first block", "later block"])
@pytest.mark.parametrize("cell", CELLS)
def test_one_odd_cell(save, above, cell):
    for row in (f"{cell},2,a,3.5", f"1.5,{cell},a,3.5", f"1.5,2,a,{cell}"):
        assert_same_either_way(save(f"{above}{row}\n{ROWS}"))


@pytest.mark.parametrize(
    "end", ["\n", ",,,\n", "NA,NA,,NA\n", "\n, ,Source,\n", "\nnan,,,\n", "\n,NA,,\n", "\n1.5,,,\n", "1,1,Total,1\n"]
)
def test_odd_last_rows(save, end):
    assert_same_either_way(save(TEXT + end))
    assert_same_either_way(save(TEXT + ROWS + end))


@pytest.mark.parametrize(
    "text",
    [
        ROWS * 2,
        "A title\n\n" + TEXT + "\n\n" + ROWS,
        (TEXT + ROWS).replace(",", "  "),
        (TEXT + ROWS).replace(",", ", "),
        re.sub(r"(?m)^(?=.)", ",", ROWS * 2),
        re.sub(r"-?[\d.]+", r'"\g<0>"', TEXT + ROWS),
        re.sub(",.*", "", TEXT + "\n" + ROWS + " \n\n1\n"),
        TEXT.replace("é", '"a\nb"') + ROWS,
        TEXT + "1.5,,a,\n" * 500,
        "a;b\n" + "1.25;1.234\n" * 200,  # the parsed column settles the other
        "a;b;c\n" + "1,5;2,25;1.25\n" * 200,
        "a,b,c\n" + "u,1,3\nu,2,3\n" * 4 + "Mean,1.5,3\n",  # only a row that is left out has a fraction
        "a;b\n1.000;u\n2.000;u\n4.000;u\n4.500;u\n11.5;Total\n",
    ],
    ids=range(13),
)
@pytest.mark.parametrize(
    "options",
    [{}, {"missing": ["37", "0.50"]}, {"text": ["w"]}, {"text": ["x0"]}, {"decimal": ","}, {"skip_line": [3, 120]}],
    ids=str,
)
def test_layouts_and_options(save, text, options):
    assert_same_either_way(save(text), **options)
