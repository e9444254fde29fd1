import csv
import gzip
import io
import json

import openpyxl
import polars as pl
import pytest

from cartwheel.files.reading.formats import sources

TRAINING = "code,size,y\n" + "".join(
    f"{code},{size},{100 * (code == '01') + 10 * (size > 9)}\n" for code in ("01", "1", "2") for size in range(20)
)
NEW = 'note,size,id,code\n=1+1,1.50,7,01\n"a, ""b""", 15 ,8,1\n<r>x</r>,3e0,9,2\n'


@pytest.fixture
def fitted(cartwheel, save, tmp_path):
    def fitted(text=TRAINING, kind="regression", *options):
        path = tmp_path / "model.json"
        assert cartwheel("fit", save(text, "training.csv"), "--kind", kind, "-o", path, *options)[0] == 0
        return path

    return fitted


def predictions(output):
    return [float(row["prediction"]) for row in csv.DictReader(io.StringIO(output))]


def test_rows_keep_their_order_and_their_text(cartwheel, fitted, save):
    code, output, _ = cartwheel("predict", fitted(), save(NEW))
    assert code == 0
    assert [line.rpartition(",")[0] for line in output.splitlines()] == NEW.splitlines()
    assert predictions(output) == pytest.approx([100, 10, 0])


def test_no_row_is_lost(cartwheel, fitted, save):
    _, output, notes = cartwheel("predict", fitted(), save("code,size\n01,\n,\n\nnew,1\nTotal,1\n,\n\n"))
    assert len(predictions(output)) == 4
    assert "not seen: 'Total', 'new'" in notes
    _, output, _ = cartwheel("predict", fitted(TRAINING, "regression", "--drop", "code"), save("size\n1\n\n15\n"))
    assert len(predictions(output)) == 3


@pytest.mark.parametrize("rows", ["01,1\n1,15\n", "01,1,0\n1,15,0\n", "01,1,\n1,15,\n"])
@pytest.mark.parametrize("training", [TRAINING, TRAINING.partition("\n")[2]], ids=["named", "headerless"])
def test_files_with_no_header_match_by_place(cartwheel, fitted, save, training, rows):
    assert predictions(cartwheel("predict", fitted(training), save(rows))[1]) == pytest.approx([100, 10])


@pytest.mark.parametrize("name", ["out.csv", "out.tsv", "out.csv.gz", "out.parquet", "out.xlsx"])
def test_batches_give_what_one_read_does(cartwheel, fitted, save, tmp_path, monkeypatch, name):
    model = fitted()
    rows = save("code,size,late,mixed\n" + "01,1,,5\n" * 40 + ",,,\n" * 40 + "1,15.5,3,5\n" * 40 + "2,1,4,05\n")

    def written():
        assert cartwheel("predict", model, rows, "-o", tmp_path / name)[0] == 0
        if name.endswith("xlsx"):
            return pl.read_excel(tmp_path / name, infer_schema_length=0, drop_empty_rows=False)
        return pl.read_parquet(tmp_path / name) if name.endswith("parquet") else (tmp_path / name).read_bytes()

    whole = written()
    monkeypatch.setattr(sources, "BLOCK_BYTES", 90)
    if isinstance(whole, bytes):
        text = gzip.decompress if name.endswith("gz") else bytes
        assert text(written()) == text(whole)
        assert text(whole).count(b"\n") == 122
    else:
        assert written().equals(whole)
        assert whole["mixed"][-1] == "05"


def test_typed_outputs(cartwheel, fitted, save, tmp_path):
    model = fitted()
    cartwheel("predict", model, save(NEW), "-o", tmp_path / "out.xlsx")
    sheet = openpyxl.load_workbook(tmp_path / "out.xlsx").active
    assert [(cell.value, cell.data_type) for cell in sheet[2]][:4] == [("=1+1", "s"), (1.5, "n"), (7, "n"), ("01", "s")]
    assert sheet["A4"].value == "<r>x</r>"
    cartwheel("predict", model, tmp_path / "out.xlsx", "-o", tmp_path / "out.parquet")
    table = pl.read_parquet(tmp_path / "out.parquet")
    assert table.row(0)[:4] == ("=1+1", 1.5, 7, "01")
    assert table["prediction_2"].to_list() == pytest.approx(table["prediction"].to_list())
    assert predictions(cartwheel("predict", model, tmp_path / "out.parquet")[1]) == pytest.approx([100, 10, 0])


def test_probabilities_and_json(cartwheel, fitted, save):
    code, _, message = cartwheel("predict", fitted(), save(NEW), "--probabilities")
    assert code == 2
    assert "classification tree" in message
    result = json.loads(cartwheel("predict", fitted(kind="classification"), save(NEW), "--probabilities", "--json")[1])
    assert (result["rows"], result["prediction"]) == (3, [100, 10, 0])
    assert result["probability_100"] == pytest.approx([1, 0, 0], abs=0.2)


def test_nothing_is_overwritten_or_half_written(cartwheel, fitted, save, tmp_path, monkeypatch):
    model, rows, old = fitted(), save(NEW + "x,1,1,1\n" * 50 + "x,big,1,1\n"), save("old", "old.csv")
    monkeypatch.setattr(sources, "BLOCK_BYTES", 90)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    targets = {rows: "is an input", model: "is an input", tmp_path / "out.xls": "Use .csv"}
    targets |= dict.fromkeys([old, tmp_path / "out.xlsx", tmp_path / "out.parquet"], "line 55")
    for output, cause in targets.items():
        code, _, message = cartwheel("predict", model, rows, "-o", output)
        assert code == 2
        assert cause in message
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
