"""A table in many files, or in partitions of one, is the table that one file would give."""

import gzip
from datetime import date, datetime, timedelta
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import cartwheel as cw
from cartwheel.errors import CartwheelError
from cartwheel.files import memory
from cartwheel.files.partitions.many_files import whole_files
from cartwheel.files.read_options import ReadOptions
from cartwheel.files.reading.cells import Origin, joined
from cartwheel.files.tables import read_cells
from cartwheel.workflows.distributed.predicting import DistributedPredictions
from cartwheel.workflows.distributed.reading import read_distributed
from cartwheel.workflows.predicting import Predictions


def folder_of(root, files):
    for name, content in files.items():
        (path := root / name).parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, pl.DataFrame):
            content.write_parquet(path)
        else:
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return root


def test_files_are_joined_in_natural_order_and_typed_together(tmp_path):
    files = {
        "part-10.csv.gz": gzip.compress(b"Day,code,size\n13/02/2024,x,3\n"),
        "part-2.csv": "Sales\n\nsize,code,day\n2.5,7,02/02/2024\n",
        "part-1.csv": "day,code,size\n01/02/2024,007,1\n",
        "part-3.csv": "day,code,size\n",
        "part-4.csv": "",
        "_SUCCESS": "done",
        "_temporary/part-5.csv": "half",
        "README.txt": "About these files",
    }
    expected = folder_of(tmp_path, {"all.csv": "day,code,size\n01/02/2024,007,1\n02/02/2024,7,2.5\n13/02/2024,x,3\n"})
    folder = folder_of(tmp_path / "parts [new]", files)
    assert_frame_equal(cw.read_table(folder), cw.read_table(expected / "all.csv"))
    assert cw.read_table(tmp_path / "parts*" / "part-?.csv", drop="day")["size"].to_list() == [1, 2.5]


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_folder_names_become_columns(tmp_path, suffix):
    def content(value):
        return f"y\n{value}\n" if suffix == "csv" else pl.DataFrame({"y": [value]})

    names = ["year=2023/city=New%20York", "year=2024/city=__HIVE_DEFAULT_PARTITION__"]
    table = cw.read_table(folder_of(tmp_path, {f"{name}/0.{suffix}": content(y) for y, name in enumerate(names)}))
    assert table.columns == ["year", "city", "y"]
    assert table.rows() == [(2023, "New York", 0), (2024, None, 1)]


def test_each_file_may_end_in_its_own_totals(tmp_path):
    text = "item,a,b\np,1,10\nq,2,20\nr,4,40\n,7,70\n"
    with pytest.warns(UserWarning, match="1.csv: Left out a totals row"):
        assert cw.read_table(folder_of(tmp_path, {"1.csv": text, "2.csv": text}))["a"].to_list() == [1, 2, 4] * 2


DISAGREEING = [
    ("a;y\n0,25;1\n", "a,y\n1.125,3\n"),
    ("a,y\n0.25,1\n", "a;y\n1.125;3\n"),
    ("a;y\n0,25;1\n", "a,y\n0.5,3\n"),
    ('a,y\n"0,25",1\n', "a,y\n" + "7,1\n" * 3000 + "1.125,3\n"),
    ("a;y\n0,25;1\n", 'a,y\n"1,125",3\n'),
    ("a,y\n13/02/2024,1\n", "a,y\n02/13/2024,3\n"),
    ("a;y\n13/02/2024;1\n", "a,y\n01/02/2024,3\n"),
    ("a,y\n02/13/2024,1\n", "a,y\n01.02.2024,3\n"),
    *(
        (pl.DataFrame({"a": [first], "y": [1]}), pl.DataFrame({"a": [second], "y": [3]}))
        for first, second in [
            (date(2024, 1, 1), 7),
            (datetime(2024, 1, 1, 9), 0.5),
            (timedelta(1), 7),
            (True, 7),
            (1.125, "0,25"),
        ]
    ),
]


@pytest.mark.parametrize("step", [1, -1])
@pytest.mark.parametrize("contents", DISAGREEING, ids=range(len(DISAGREEING)))
def test_files_that_disagree_are_both_named(tmp_path, contents, step):
    folder = folder_of(tmp_path, dict(zip(["1.part", "2.part"], contents[::step], strict=True)))
    with pytest.raises(CartwheelError, match=r"1\.part.*2\.part|2\.part.*1\.part"):
        cw.read_table(folder)


@pytest.mark.parametrize(
    ("contents", "values"),
    [
        (["a;y\n0,25;1\n", "a;y\n1.125;3\n"], [0.25, 1125]),
        (["a;y\n0,25;1\n", "a,y\n7,3\n"], [0.25, 7]),
        ([[7], [0.5]], [7, 0.5]),
        ([pl.Series([None], dtype=pl.Float64), [date(2024, 1, 1)]], [None, date(2024, 1, 1)]),
        ([pl.Series([level], dtype=pl.Enum([level])) for level in "pq"], ["p", "q"]),
    ],
)
def test_files_that_differ_harmlessly_are_joined(tmp_path, contents, values):
    tables = [found if isinstance(found, str) else pl.DataFrame({"a": found, "y": [1]}) for found in contents]
    assert cw.read_table(folder_of(tmp_path, {"1.part": tables[0], "2.part": tables[1]}))["a"].to_list() == values


def test_workers_and_predict_refuse_files_that_disagree(tmp_path):
    folder = folder_of(tmp_path / "parts", dict(zip(["1.csv", "2.csv"], DISAGREEING[0], strict=True)))
    model = cw.RegressionTree().fit(pl.DataFrame({"a": [1.0, 2.0]}), [1.0, 2.0]).model_
    for read in (
        lambda: read_distributed(folder, ReadOptions()),
        lambda: list(Predictions(model, folder, ReadOptions())),
        lambda: list(DistributedPredictions(model, folder, ReadOptions())),
    ):
        with pytest.raises(CartwheelError, match=r"1\.csv has numbers written with a decimal comma.*2\.csv"):
            read()


NUMBERS = "a,b\n" + "".join(f"{row},{row}.5\n" for row in range(60))


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"1.csv": NUMBERS, "2.csv": "a,b\n1,2\n3,oops\n"}, r"^2.csv, line 3: .* 'oops'.* --skip-line 3;"),
        ({"1.csv": NUMBERS, "2.csv": "a,c\n1,2\n"}, "2.csv lacks 'b', which 1.csv has"),
        ({"1.csv": NUMBERS, "2.csv": "a,b,c\n1,2,3\n"}, "2.csv has 'c', which 1.csv lacks"),
        ({"1.csv": NUMBERS, "2.parquet": pl.DataFrame({"a": [1], "b": [1]})}, "only one is Parquet"),
        ({"1.pq": pl.DataFrame({"a": [1]}), "2.pq": b"PAR1\0\0cut short"}, "2.pq cannot be read as Parquet"),
        ({"1.csv": "a,b\n", "2.csv": "a,b\n"}, "has a header but no rows"),
        ({"notes.txt": NUMBERS}, "has no .csv, .tsv or .parquet files"),
    ],
)
def test_a_fault_names_its_file(tmp_path, files, message):
    with pytest.raises(CartwheelError, match=message):
        cw.read_table(folder_of(tmp_path, files))


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_partitions_of_text_hold_every_row_once(tmp_path, monkeypatch, line_end):
    monkeypatch.setattr("cartwheel.files.partitions.file_partition.PARTITION_BYTES", 200)
    rows = [f'{row};"two{line_end}lines é; ""{row}""";{row},5' if row % 3 else f"{row};plain;1" for row in range(100)]
    path = folder_of(tmp_path, {"t.csv": line_end.join(["\ufeffA title", "", "n;note;x", *rows])}) / "t.csv"
    options = ReadOptions(skip_line=[149])
    parts = whole_files(Origin(path, options))[0].cut()
    ours, whole = joined([part.cells() for part in parts]), read_cells(path, options)
    assert len(parts) > 10
    assert_frame_equal(ours.table, whole.table)
    assert ours.lines.to_list() == whole.lines.to_list()


def test_partitions_of_parquet_hold_every_row_once(tmp_path, monkeypatch):
    monkeypatch.setattr("cartwheel.files.partitions.file_partition.PARTITION_CELLS", 60)
    table = pl.DataFrame({"a": range(100), "b": np.arange(100) / 2})
    parts = whole_files(Origin(folder_of(tmp_path, {"t.pq": table}), ReadOptions()))[0].cut()
    cells = joined([part.cells() for part in parts])
    assert len(parts) == 4
    assert_frame_equal(cells.table, table)
    assert cells.lines.to_list() == list(range(1, 101))


@pytest.mark.parametrize("name", ["t.parquet", "t.csv", "t.csv.gz"])
@pytest.mark.parametrize("command", ["fit", "cluster"])
def test_a_table_too_large_for_memory_names_the_options(cartwheel, monkeypatch, name, command):
    table = pl.DataFrame({"a": np.ones(1_000_000, np.int8), "b": 2})
    text = table.write_csv().encode()
    folder_of(Path("big"), {name: table if "parquet" in name else gzip.compress(text, 1) if "gz" in name else text})
    monkeypatch.setattr(memory, "free_bytes", lambda: 1e8)
    code, _, err = cartwheel(command, "big")
    assert code == 2 and len(err.splitlines()) == 2
    assert "will not fit in memory" in err and "--workers N" in err and "--scheduler ADDRESS" in err


def test_an_input_among_many_is_not_overwritten(cartwheel):
    folder_of(Path("parts"), {"1.csv": NUMBERS, "2.csv": NUMBERS})
    code, _, err = cartwheel("cluster", "parts", "--assignments", "parts/2.csv")
    assert code == 2 and "is an input" in err
    assert Path("parts/2.csv").read_text() == NUMBERS


def test_a_pattern_that_the_shell_expanded_gets_advice(cartwheel):
    assert "a pattern in quotes" in cartwheel("fit", "1.csv", "2.csv")[2]
    assert "no*.csv matches no file" in cartwheel("fit", "no*.csv")[2]
