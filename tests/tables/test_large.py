"""The kernel for large files, against the general reader and against Python's own parsing."""

import re
from itertools import product

import numpy as np
import pytest
from polars.testing import assert_frame_equal

from cartwheel import CartwheelError, read_table
from cartwheel.files import tables
from cartwheel.files.reader import large
from cartwheel.kernels.byte_lanes import MARGIN
from cartwheel.kernels.decimals import parse_rows
from cartwheel.workflows.reading import read_training

ROWS = "".join(
    f"{row / 8},{row * 37 % 101},{('a', chr(34) + 'b, c' + chr(34), 'é')[row % 3]},{-row}.25\n" for row in range(90)
)
TEXT = "w,x,y,z\n" + ROWS


@pytest.fixture(autouse=True)
def small_is_large(monkeypatch):
    monkeypatch.setattr(tables, "LARGE_BYTES", 1)
    monkeypatch.setattr(large, "HEAD_BYTES", 300)
    monkeypatch.setattr(large, "PIECE_BYTES", 200)


def by_kernel(path):
    return not tables.read_cells(path, tables.ReadOptions()).is_verbatim


def assert_as_general(path, monkeypatch, **options):
    outcomes = []
    for threshold in (1, 1 << 40):
        monkeypatch.setattr(tables, "LARGE_BYTES", threshold)
        try:
            outcomes.append(read_table(path, **options))
        except CartwheelError as error:
            outcomes.append(str(error))
    if isinstance(outcomes[1], str):
        assert outcomes[0] == outcomes[1]
    else:
        assert_frame_equal(*outcomes, check_exact=True)


@pytest.mark.parametrize("form", ["{!r}", "{:.18e}", "{:.6g}", "{:.3E}"])
def test_every_bit_is_right(save, monkeypatch, form):
    monkeypatch.setattr(large, "PIECE_BYTES", 1 << 16)
    random = np.random.default_rng(0)
    numbers = (
        random.normal(size=20_000) * 10.0 ** np.r_[random.integers(-200, 10, 10_000), random.integers(-5, 9, 10_000)]
    )
    cells = ["0.5", *map(form.format, numbers.tolist())]
    path = save("x\n" + "\n".join(cells))
    assert by_kernel(path)
    assert read_table(path)["x"].to_list() == list(map(float, cells))


def test_every_short_field_is_read_as_python_does_or_declined():
    cells = ["".join(cell) for length in range(1, 6) for cell in product("019.-e/:é", repeat=length)]
    cells += [f"{'98765432101'[:point]}.{'07060504030'[:rest]}" for point in range(11) for rest in range(11)]
    out, nothing = np.empty((1, 1)), (np.empty(0, np.uint8), np.zeros((0, 5), np.uint64))
    for cell in cells:
        text = np.frombuffer(b"7" * MARGIN + f"{cell}\n".encode() + b"7" * MARGIN, np.uint8)[MARGIN:-MARGIN]
        size, _ = parse_rows(text, (ord(","), ord(".")), np.ones(1, bool), large._powers_of_ten(), out, 0, *nothing)
        if size == 0:
            assert re.fullmatch(r"-?(0|[1-9]\d*)(\.\d*)?(e-?\d+)?", cell) and out.item() == float(cell), cell
        else:
            assert not re.fullmatch(r"-?(0|[1-9]\d*)(\.\d*)?", cell) or len(cell) > 20, cell


@pytest.mark.parametrize("missing", [["37"], ["-1.25", "a"], ["oops"]])
def test_marks_are_missing_as_in_a_small_file(save, monkeypatch, missing):
    assert_as_general(save(TEXT), monkeypatch, missing=missing)
    assert_as_general(save(f"{TEXT}1,oops,oops,37.0\n"), monkeypatch, missing=missing)


@pytest.mark.parametrize(
    "text",
    [
        TEXT,
        ROWS,
        "\ufeff" + ROWS,
        "A title\n\n" + TEXT.rstrip(),
        TEXT.replace("\n", "\r\n"),
        TEXT.replace("\n", ",\n"),
        re.sub(r"-?[\d.]+", r'"\g<0>"', TEXT) + '"","1","",""\n',
        re.sub(r"-?[\d.]+", r"n\g<0>", TEXT),
        TEXT.replace(",", ";").replace(".", ","),
        TEXT + "\n,,,\nNA,,,nan\n1,2,,3\n\n".replace("NA,,,", "NA,1,,"),
    ],
    ids=range(10),
)
def test_tidy_files_take_the_kernel(save, monkeypatch, text):
    assert by_kernel(save(text))
    assert_as_general(save(text), monkeypatch)


@pytest.mark.parametrize(
    "row",
    [
        *["1,2,a", "1,2,a,3,4", "1,02,a,3", "1,2.5,a,3", "1,oops,a,3", "1,2,a,3x", "1,-,a,3", "1,e5,a,3", "1e,2,a,3"],
        *['"1,2,a,3', '1",2,a,3', '"1"2,2,a,3', '"1""",2,a,3', '"1,5",2,a,3', '"",2,a,"NA"', '1,2,a,"3\n"', '1,2,a,"'],
        *[
            '1,2,"a\nb",3',
            '1,2,5" a,3',
            '1,2,"a,3',
            '1,2, "a",3',
            "1,2,a\0,3",
            "1, 2,a,3 ",
            "1,2,a,3\r1,2,a,3",
            "1,NAB,a,3",
        ],
        *[
            "1,9007199254740993,a,3",
            "1e400,2,a,1e-400",
            "0.1234567890123456789012,2,a,inf",
            '"1,000",2,a,3',
            "1,1e18,a,.5",
        ],
    ],
)
def test_a_late_surprise_is_read_as_in_a_small_file(save, monkeypatch, row):
    assert_as_general(save(f"{TEXT}{row}\n{ROWS}"), monkeypatch)


def test_rows_are_written_back_in_the_users_own_text(save, tmp_path):
    path = save(TEXT + "1.50,2,a,\n2.50,2,a,1e3\n")
    reading = read_training(path, tables.ReadOptions())
    assert not reading.cells.is_verbatim
    reading.write_with({"cluster": range(91)}, tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text().endswith("2.50,2,a,1e3,90\n")
