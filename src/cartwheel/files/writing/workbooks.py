"""Writing rows to xlsx, where text must stay text."""

import math
from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import polars as pl
import xlsxwriter

from cartwheel.errors import CartwheelError
from cartwheel.files.writing.values import sheet_text, sheet_values

_SHEET_ROWS, _SHEET_COLUMNS, _CELL_CHARACTERS = 1_048_576, 16_384, 32_767
_FORMATS = {pl.Date: "yyyy-mm-dd", pl.Datetime: "yyyy-mm-dd hh:mm:ss"}


def write_workbook(batches: Iterable[tuple[list[str], pl.DataFrame, pl.DataFrame]], path: Path) -> None:
    """Each batch is a header, the user's cells, and their values. A cell with no value that xlsx can hold is text."""
    with TemporaryDirectory() as folder, open(path, "wb") as stream:
        settings = {"constant_memory": True, "tmpdir": folder, "remove_timezone": True}
        book = xlsxwriter.Workbook(stream, settings)
        sheet = book.add_worksheet()
        sheet.freeze_panes(1, 0)
        styles = {dtype: book.add_format({"num_format": form}) for dtype, form in _FORMATS.items()}
        row = 1
        try:
            for header, cells, values in batches:
                if row + cells.height > _SHEET_ROWS or cells.width > _SHEET_COLUMNS:
                    raise CartwheelError(
                        f"A sheet holds {_SHEET_ROWS:,} rows and {_SHEET_COLUMNS:,} columns. Write to .csv or .parquet."
                    )
                values = pl.DataFrame([sheet_values(column) for column in values])
                cells = pl.DataFrame([sheet_text(column) for column in cells])
                column_styles = [styles.get(dtype.base_type()) for dtype in values.dtypes]
                for index, name in enumerate(header if row == 1 else ()):
                    sheet.set_column(index, index, min(max(len(name) + 2, 19 if column_styles[index] else 12), 40))
                    _write_cell(sheet, 0, index, name, name, None)
                for pair in zip(values.iter_rows(), cells.iter_rows(), strict=True):
                    for index, (value, cell) in enumerate(zip(*pair, strict=True)):
                        _write_cell(sheet, row, index, value, cell, column_styles[index])
                    row += 1
        finally:
            try:
                book.close()
            except xlsxwriter.exceptions.FileCreateError as error:
                raise error.args[0] from None  # the OSError that it wraps


def _write_cell(sheet: Any, row: int, index: int, value: Any, cell: Any, date_style: Any) -> None:
    """Never `sheet.write`, which makes a formula or a link of text that looks like one."""
    if isinstance(value, bool):
        sheet.write_boolean(row, index, value)
    elif (isinstance(value, float) and math.isfinite(value)) or (isinstance(value, int) and abs(value) < 1e15):
        sheet.write_number(row, index, value)
    elif value is not None and date_style and value.year > 1900:
        sheet.write_datetime(row, index, value, date_style)
    elif cell is not None and (text := str(cell)):
        if len(text) > _CELL_CHARACTERS:
            raise CartwheelError(f"A cell holds {_CELL_CHARACTERS:,} characters. Write to .csv or .parquet.")
        if text.startswith("<r>") and text.endswith("</r>"):
            sheet.write_rich_string(row, index, text[:1], text[1:2], text[2:])  # XlsxWriter would take it for markup
        else:
            sheet.write_string(row, index, text)
