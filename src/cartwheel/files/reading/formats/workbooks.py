"""A workbook's table, as the cells of text that a CSV file of it would hold."""

from collections.abc import Collection
from typing import Any

import fastexcel
import polars as pl

from cartwheel.errors import CartwheelError
from cartwheel.files.reading.cells import Cells, Origin, is_empty
from cartwheel.files.reading.formats.layout import SAMPLE_ROWS, Record, column_names, find_start
from cartwheel.files.reading.formats.sheet_sizes import refuse_vast_sheet, require_memory_to_open
from cartwheel.files.reading.names import matches, quoted, quoted_list
from cartwheel.notes import Note, Remedy


def workbook_cells(source: bytes, origin: Origin, expected: Collection[str]) -> Cells:
    require_memory_to_open(source, origin.name)
    try:
        book = fastexcel.read_excel(source)
        sheet = _choose_sheet(book, source, origin)
        grid = _exact_text(sheet.to_polars(), _load(book, sheet.name, "float").to_polars())
        if origin.options.decimal == "," or (origin.options.decimal is None and any(map(_has_decimal_commas, grid))):
            origin.conventions["decimal"] = ","
            grid = _with_decimal_commas(grid, _load(book, sheet.name, "boolean").to_polars())
        elif origin.options.decimal is None and origin.training.decimal == ",":
            respelled = _with_decimal_commas(grid, truths := _load(book, sheet.name, "boolean").to_polars())
            # The training file speaks for text such as "1.234", and never for the sheet's true numbers.
            texts = (column.filter(truth.is_null()) for column, truth in zip(grid, truths, strict=True))
            if any(text.str.contains(r"^\D*\d{1,3}[.,]\d{3}\D*$").any() for text in texts):
                origin.conventions["decimal"], grid = ",", respelled
                origin.note(
                    Note("Text such as '1.234' is read with a decimal comma, as in training.", Remedy("decimal"))
                )
            else:
                origin.conventions["decimal"] = "."
    except BaseException as error:
        # A Rust panic is not an Exception.
        if not isinstance(error, fastexcel.FastExcelError) and type(error).__name__ != "PanicException":
            raise
        raise CartwheelError(
            f"{origin.name} cannot be read as a workbook: it is damaged, has a password, or is not one."
        ) from error
    origin.form = f"sheet {quoted(sheet.name)}"

    options = origin.options
    lines = pl.int_range(1, grid.height + 1, eager=True)
    cells = Cells(grid, lines, None, origin)
    if grid.width:
        cells = cells.filter((lines > (options.skip_rows or 0)) & ~lines.is_in(list(options.skip_line)))
    head = cells.filter(cells.filled())
    rows = zip(head.lines.head(SAMPLE_ROWS), head.table.head(SAMPLE_ROWS).fill_null("").rows(), strict=True)
    first, has_header = find_start([Record(line, list(row)) for line, row in rows], origin, expected)

    cells = cells.filter(cells.lines >= first.line)
    margin = next(index for index, column in enumerate(cells.table) if not is_empty(column))
    table, lines = cells.table[int(has_header) :, margin:], cells.lines[int(has_header) :]
    table.columns = column_names(Record(first.line, first.cells[margin:]) if has_header else None, table.width, origin)
    return Cells(table, lines, first.cells[margin:] if has_header else None, origin)


def _load(book: Any, name: str, dtype: str) -> Any:
    return book.load_sheet(name, header_row=None, skip_rows=0, dtypes=dtype)


def _choose_sheet(book: Any, source: bytes, origin: Origin) -> Any:
    def load(name: str) -> Any:
        refuse_vast_sheet(source, name, origin.name)
        return _load(book, name, "string")

    names, chosen = book.sheet_names, origin.options.sheet
    if chosen is not None:
        found = matches(chosen, names) if isinstance(chosen, str) else []
        found = found or [name for index, name in enumerate(names, 1) if str(index) == str(chosen)]
        if len(found) != 1:
            raise CartwheelError(
                f"{origin.name} has no sheet {chosen!r}. "
                f"Give --sheet one of {quoted_list(names, 12)}, or a position from 1."
            )
        return load(found[0])
    sheets = [load(name) for name in names]
    sheets = [sheet for sheet in sheets if sheet.height and sheet.visible == "visible"]
    if len(sheets) > 1:
        sheets = [sheet for sheet in sheets if _could_be_table(sheet.to_polars())] or sheets
    if not sheets:
        raise CartwheelError(f"{origin.name} is empty, or its sheets are hidden. --sheet names a hidden one.")
    if len(sheets) > 1:
        raise CartwheelError(
            f"{origin.name} has several sheets that could be the table: "
            f"{quoted_list((sheet.name for sheet in sheets), 12)}. Choose one with --sheet."
        )
    return sheets[0]


def _could_be_table(grid: pl.DataFrame) -> bool:
    """A cover or a page of notes lacks two rows of two cells."""
    return grid.select((pl.sum_horizontal(pl.all().is_not_null()) > 1).sum()).item() > 1


def _exact_text(text: pl.DataFrame, numbers: pl.DataFrame) -> pl.DataFrame:
    """fastexcel writes numbers to nine decimals, times with a date, and dates with a time."""
    columns = []
    for written, number in zip(text, numbers, strict=True):
        rounded = (written.cast(pl.Float64, strict=False) != number).fill_null(False) & number.is_finite()
        if rounded.any():
            written = number.cast(pl.String).zip_with(rounded.fill_null(False), written)
        if written.str.contains(":", literal=True).any():
            written = written.str.replace(r"^1899-12-31 (\d\d:)", "$1")
            written = written.str.replace(r"^(\d{4}-\d\d-\d\d) 00:00:00$", "$1")
        columns.append(written)
    return pl.DataFrame(columns)


def _has_decimal_commas(column: pl.Series) -> bool:
    if not column.str.contains(
        r"^-?[\d. \xa0]*\d,(\d\d?|\d{4,})$|^-?\d{1,3}(\.\d{3})+,\d+$|^-?\d{1,3}(\.\d{3}){2,}$"
    ).any():
        return False
    return 2 * column.str.contains(r"^-?[\d., \xa0]+$").sum() > column.count()


def _with_decimal_commas(text: pl.DataFrame, truths: pl.DataFrame) -> pl.DataFrame:
    """Spell true numbers as the sheet's text does, or the number 2.295 could not be told from the text "2.295".

    Read as booleans, true numbers have a value and text has none.
    """
    return pl.DataFrame(
        [
            written.str.replace(".", ",", literal=True).zip_with(truth.is_not_null(), written)
            for written, truth in zip(text, truths, strict=True)
        ]
    )
