"""Small files that ask for gigabytes, damaged pages and forked processes end in an answer or an error."""

import gzip
import io
import os
import re
import subprocess
import sys
import zipfile

import polars as pl
import pyarrow.parquet as pq
import pytest
from polars.testing import assert_frame_equal

from cartwheel import CartwheelError, read_table
from cartwheel.files import memory
from cartwheel.files.read_options import ReadOptions
from cartwheel.files.reading import capacity
from cartwheel.files.reading.formats import sources
from cartwheel.files.tables import cell_batches

ROWS = [["a", "b"], [1, 2], [3, 5]]
TABLE = pl.DataFrame({"a": range(30), "b": ["x", "yy", None] * 10, "c": [True, False] * 15})


@pytest.fixture
def little_memory(monkeypatch):
    monkeypatch.setattr(memory, "free_bytes", lambda: 5e6)
    monkeypatch.setattr(capacity, "_ALWAYS_FITS", 0)
    monkeypatch.setattr(sources, "BLOCK_BYTES", 1 << 18)


def edited(path, part, change):
    with zipfile.ZipFile(io.BytesIO(path.read_bytes())) as source, zipfile.ZipFile(path, "w") as copy:
        for name in source.namelist():
            text = source.read(name).decode()
            copy.writestr(name, change(text) if name.endswith(part) else text)
    return path


def with_cell(path, cell):
    """The sheet's declared dimension is left as it was."""
    return edited(path, "sheet1.xml", lambda text: text.replace("</sheetData>", f"<row>{cell}</row></sheetData>"))


@pytest.mark.parametrize("tag", ['r="CM1048576"', 'r="Z1048576"', 's="0" r="XFD400"'])
def test_a_stray_cell_stops_only_its_own_sheet(workbook, tag):
    path = with_cell(workbook({"Stray": ROWS, "Good": ROWS}), f"<c {tag}><v>1</v></c>")
    with pytest.raises(CartwheelError, match=r"Sheet 'Stray'.* only 7 values.*stray cell"):
        read_table(path, sheet="Stray")
    assert read_table(path, sheet="Good").shape == (2, 2)


def test_a_far_cell_that_is_only_formatted_is_no_stray(workbook):
    assert read_table(with_cell(workbook(ROWS), '<c r="CM1048576" s="0"/>')).shape == (2, 2)


def test_a_long_string_counts_as_often_as_a_sheet_uses_it(workbook, little_memory):
    assert len(read_table(workbook([["a", "b"], ["x" * 30_000, 1], *[["y", 2]] * 300]))) == 301
    with pytest.raises(CartwheelError, match="will not fit in memory"):
        read_table(workbook([["a", "b"], *[["x" * 30_000, 1]] * 300]))


@pytest.mark.parametrize("head", [b"a,b\n1,2\n", b"PK\x03\x04", b"PAR1\0"])
def test_zipped_content_is_measured_as_it_is_read(save, little_memory, head):
    cut_short = gzip.compress(head + b"1,2\n" * 5_000_000, 1)[:-100]  # its end must never be reached
    with pytest.raises(CartwheelError, match="will not fit in memory"):
        read_table(save(cut_short))


def test_blank_lines_are_not_padded_to_the_width_of_the_table(save, monkeypatch):
    row = ",".join(["7"] * 500) + "\n"
    path = save(",".join(f"c{index}" for index in range(500)) + "\n" + row + "\n" * 100_000 + row)
    heights, read_csv = [0], pl.read_csv

    def measured(*arguments, **settings):
        heights.append(len(table := read_csv(*arguments, **settings)))
        return table

    monkeypatch.setattr(pl, "read_csv", measured)
    assert read_table(path).shape == (2, 500) and max(heights) < 10


@pytest.mark.parametrize("dtype", [pl.String, pl.Categorical])
def test_parquet_of_long_repeated_strings(tmp_path, little_memory, dtype):
    path = tmp_path / "t.parquet"
    pl.select(a=pl.repeat("x" * 100_000, 2_000).cast(dtype)).write_parquet(path)
    with pytest.raises(CartwheelError, match="will not fit in memory"):
        read_table(path)
    heights = [cells.table.height for cells in cell_batches(path, ReadOptions())]
    assert sum(heights) == 2_000 and max(heights) < 700


def test_parquet_of_very_many_equal_rows(tmp_path, little_memory):
    pl.select(a=pl.repeat(1, 2_000_000)).write_parquet(tmp_path / "t.parquet")
    with pytest.raises(CartwheelError, match="will not fit in memory"):
        read_table(tmp_path / "t.parquet")


@pytest.mark.parametrize("count", [b"\x3b", b"\x3e", b"\x01"], ids=["negative", "one more", "minus one"])
def test_a_changed_count_in_a_parquet_page(save, count):
    TABLE.write_parquet(stream := io.BytesIO())
    headers = list(re.finditer(b"\x2c\x15\x3c", content := stream.getvalue()))  # "a data page of 30 values"
    assert len(headers) == 3
    for header in headers:
        with pytest.raises(CartwheelError, match="damaged"):
            read_table(save(content[: header.end() - 1] + count + content[header.end() :]))


def test_a_parquet_checksum_is_checked(tmp_path, save):
    table = pl.DataFrame({"a": ["north", "south"]}).to_arrow()
    pq.write_table(table, path := tmp_path / "t.parquet", compression=None, write_page_checksum=True)
    with pytest.raises(CartwheelError, match="damaged"):
        read_table(save(path.read_bytes().replace(b"north", b"forth", 1)))


@pytest.mark.parametrize(
    "settings",
    [
        {"data_page_version": "2.0", "write_page_checksum": True},
        {"use_dictionary": False, "row_group_size": 7, "write_page_index": True},
        {"data_page_size": 1, "write_batch_size": 4, "version": "1.0", "write_page_checksum": True},
    ],
)
def test_sound_parquet_passes_the_checks(tmp_path, settings):
    table = TABLE.with_columns(lists=pl.Series([[1, 2], [], None] * 10))
    pq.write_table(table.to_arrow(), tmp_path / "t.parquet", **settings)
    assert_frame_equal(read_table(tmp_path / "t.parquet"), table)


FORKING = """
import os, signal, sys, polars

def in_child():
    if not os.fork():
        signal.alarm(60)
        import cartwheel
        from cartwheel.files.reading import forks
        forks.PATIENCE_SECONDS = patience
        try:
            print(cartwheel.read_table(sys.argv[1]).shape, flush=True)
        except cartwheel.CartwheelError as error:
            print(error, flush=True)
        os._exit(0)
    os.wait()

patience = 30
in_child()
polars.read_csv(sys.argv[1])
patience = 0.2
in_child()
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_child_reads_or_says_why_it_cannot(save):
    output = subprocess.check_output([sys.executable, "-c", FORKING, save("a,b\n1,2\n")], text=True)
    before_use, after_use = output.splitlines()
    assert before_use == "(1, 2)"
    assert "forked" in after_use and "spawn" in after_use


def test_a_vast_run_of_blank_lines_is_refused(save, monkeypatch):
    monkeypatch.setattr("cartwheel.files.reading.formats.sources.BLOCK_BYTES", 1000)
    monkeypatch.setattr("cartwheel.files.reading.formats.sources.MOST_LINE_BYTES", 5000)
    assert read_table(save("a,b\n" + ("1,2\n" + "\n" * 4000) * 3)).shape == (3, 2)
    with pytest.raises(CartwheelError, match="blank lines here run past the limit"):
        read_table(save("a,b\n1,2\n" + "\n" * 10_000))
