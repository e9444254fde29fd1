"""Writing rows as CSV, TSV, xlsx or Parquet, a batch at a time."""

import gzip
import math
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, Any, NamedTuple

import polars as pl

from cartwheel.errors import CartwheelError
from cartwheel.files.atomic import PathLike, replacing
from cartwheel.files.reader.cells import Cells, quoted

_SHEET_ROWS, _SHEET_COLUMNS, _CELL_CHARACTERS = 1_048_576, 16_384, 32_767
_UNWRITABLE = {".xls", ".xlsm", ".xlsb", ".ods", ".json", ".jsonl", ".zip", ".feather", ".arrow", ".bz2", ".xz", ".zst"}


class Batch(NamedTuple):
    """The same rows twice: text files take the user's own cells, and typed files the typed ones."""

    header: list[str]
    cells: pl.DataFrame
    typed: pl.DataFrame
    decimal_comma: bool = False


def extended(cells: Cells, columns: Mapping[str, pl.Series], added: Mapping[str, Any]) -> Batch:
    """The user's rows with columns added, under names that the file does not use already."""
    names = cells.table.columns
    new = []
    for wanted, values in added.items():
        name, number = wanted, 1
        while name in names:
            name = f"{wanted}_{(number := number + 1)}"
        if name != wanted:
            cells.origin.note(f"There is a column {quoted(wanted)} already, so the new one is {quoted(name)}.")
        names = [*names, name]
        new.append(pl.Series(name, values.tolist() if getattr(values, "dtype", None) == "O" else values))
    typed = [
        column if column.dtype != pl.String or (found := columns.get(column.name, column)).dtype == pl.String else found
        for column in cells.table
    ]
    return Batch(
        [*(cells.header or cells.table.columns), *names[cells.table.width :]],
        cells.table.hstack(new),
        pl.DataFrame([*typed, *new]),
        decimal_comma=cells.origin.separator is not None and cells.origin.conventions.get("decimal") == ",",
    )


def check_table_path(path: PathLike | None) -> None:
    """Refuse a format that cannot be written, before any work is done."""
    suffixes = [suffix.lower() for suffix in Path(path or "").suffixes]
    if _UNWRITABLE.intersection(suffixes[-1:]) or suffixes[-2:] in ([".xlsx", ".gz"], [".parquet", ".gz"]):
        raise CartwheelError(f"Cannot write {path}. Use .csv, .tsv, .csv.gz, .xlsx or .parquet.")


def write_table(batches: Iterable[Batch], path: PathLike | None) -> None:
    """Write by extension, whole or not at all. With no path, write CSV to standard output."""
    check_table_path(path)
    if path is None or path == "-":
        sys.stdout.flush()
        _write_text(batches, sys.stdout.buffer, ",")
        sys.stdout.buffer.flush()
        return
    name = Path(path).name.lower()
    with replacing(path) as draft, ExitStack() as stack:
        if name.endswith(".xlsx"):
            _write_workbook(iter(batches), draft)
        elif name.endswith((".parquet", ".pq")):
            _write_parquet(batches, draft)
        else:
            stream: Any = stack.enter_context(open(draft, "wb"))
            if name.endswith(".gz"):
                stream = stack.enter_context(gzip.GzipFile("", "wb", compresslevel=3, fileobj=stream, mtime=0))
            _write_text(batches, stream, "\t" if name.removesuffix(".gz").endswith((".tsv", ".tab")) else ",")


def _write_text(batches: Iterable[Batch], stream: IO[bytes], separator: str) -> None:
    for number, batch in enumerate(batches):
        header = pl.DataFrame([[name or None for name in batch.header]], orient="row") if number == 0 else None
        for table in (header, batch.cells):
            if table is not None:
                try:
                    text = table.write_csv(separator=separator, include_header=False, decimal_comma=batch.decimal_comma)
                except pl.exceptions.PolarsError:
                    raise CartwheelError(
                        "Some columns hold lists or bytes, which text cannot. Write to .parquet."
                    ) from None
                stream.write(text.encode())


def _write_parquet(batches: Iterable[Batch], path: Path) -> None:
    # polars cannot append to a Parquet file, but it can join parts without holding them in memory.
    with TemporaryDirectory(dir=path.parent, prefix=".") as folder:
        parts = []
        for number, batch in enumerate(batches):
            batch.typed.write_ipc(part := Path(folder, str(number)), compression="lz4")
            parts.append(pl.scan_ipc(part, glob=False))
        pl.concat(parts, how="vertical_relaxed").sink_parquet(path)


def _write_workbook(batches: Iterator[Batch], path: Path) -> None:
    import xlsxwriter

    first = next(batches)
    with TemporaryDirectory() as folder, open(path, "wb") as stream:
        book = xlsxwriter.Workbook(stream, {"constant_memory": True, "tmpdir": folder, "remove_timezone": True})
        sheet = book.add_worksheet()
        forms = {pl.Date: "yyyy-mm-dd", pl.Datetime: "yyyy-mm-dd hh:mm:ss"}
        styles = {dtype: book.add_format({"num_format": form}) for dtype, form in forms.items()}
        try:
            sheet.freeze_panes(1, 0)
            for place, name in enumerate(first.header):
                sheet.set_column(place, place, min(max(len(name) + 2, 12), 40))
                if name:
                    sheet.write_string(0, place, name)
            row = 1
            for batch in chain([first], batches):
                if row + batch.typed.height > _SHEET_ROWS or batch.typed.width > _SHEET_COLUMNS:
                    raise CartwheelError(
                        f"A sheet holds {_SHEET_ROWS:,} rows and {_SHEET_COLUMNS:,} columns. Write to .csv or .parquet."
                    )
                _write_rows(sheet, row, batch, styles)
                row += batch.typed.height
        finally:
            book.close()


def _write_rows(sheet: Any, first_row: int, batch: Batch, styles: dict[Any, Any]) -> None:
    """Never `sheet.write`, which makes a formula or a link of text that looks like one."""
    column_styles = [styles.get(dtype.base_type()) for dtype in batch.typed.dtypes]
    for row, (values, cells) in enumerate(
        zip(batch.typed.iter_rows(), batch.cells.iter_rows(), strict=True), first_row
    ):
        for place, (value, cell) in enumerate(zip(values, cells, strict=True)):
            if isinstance(value, bool):
                sheet.write_boolean(row, place, value)
            elif (isinstance(value, float) and math.isfinite(value)) or (isinstance(value, int) and abs(value) < 1e15):
                sheet.write_number(row, place, value)
            elif value is not None and column_styles[place] and value.year > 1900:
                sheet.write_datetime(row, place, value, column_styles[place])
            elif cell is not None:
                if len(text := str(cell)) > _CELL_CHARACTERS:
                    raise CartwheelError(f"A cell holds {_CELL_CHARACTERS:,} characters. Write to .csv or .parquet.")
                if text.startswith("<r>") and text.endswith("</r>"):
                    sheet.write_rich_string(row, place, text[:1], text[1:2], text[2:])  # or it is taken for markup
                else:
                    sheet.write_string(row, place, text)
