"""Rows that are not data: totals, which would wreck a model, and notes below the table."""

import re
from collections.abc import Mapping

import numpy as np
import polars as pl

from cartwheel.arrays import Floats, Mask
from cartwheel.data.columns import unnamed
from cartwheel.data.schema import Column
from cartwheel.errors import counted
from cartwheel.files.reading.cells import Cells, first_values
from cartwheel.files.reading.formats import parquet
from cartwheel.files.reading.formats.layout import is_value
from cartwheel.files.reading.names import quoted
from cartwheel.files.reading.types.columns import Typed, typed
from cartwheel.notes import Remedy, RowsLeftOut

_WORDS = (
    "(sub-? ?|grand |overall )?totals?|sum|summe|gesamt(summe|ergebnis)?|insgesamt|totale|totaal|total général|suma|"
    "итого|всего|合计|总计|小计|合計|總計|総計|小計|합계"
)
_AVERAGES = "average|avg|mean|mittelwert|平均值?"
_LABEL = re.compile(rf"(?i)^(({_WORDS}|{_AVERAGES}|all)[\s:：.]*|.{{1,40}} (sub)?total|(sub)?total[ :].{{1,40}})$")
_SURE_LABEL = re.compile(rf"(?i)({_WORDS})[\s:：.]*")
_END_ROWS = 3
_MOST_FOOTNOTES = 10
_MOST_COLUMNS = 50


def typed_without_totals(cells: Cells, known: Mapping[str, Column] | None = None) -> tuple[Cells, Typed]:
    """The rows that are not totals, and their typed columns."""
    origin = cells.origin
    notes, conventions = list(origin.notes), dict(origin.conventions)
    table = typed(cells, known)
    if rows := _totals_rows(cells, table):
        # Types and guesses are made afresh, as they would be for the file without those rows.
        totals_note = origin.notes[-1]
        origin.notes[:], origin.conventions, origin.other_decimal = notes, conventions, set()
        cells = cells.filter(pl.repeat(True, cells.table.height, eager=True).scatter(rows, False))
        table = typed(cells, known)
        origin.note(totals_note)
    return cells, table


def _totals_rows(cells: Cells, table: Typed) -> list[int]:
    """The indices of totals rows. Their arithmetic must bear them out; a label alone is an error to settle."""
    origin, height, columns = cells.origin, cells.table.height, table.columns
    numeric = [unnamed(column) for column in columns.values() if column.dtype.is_numeric()][:_MOST_COLUMNS]
    if origin.options.keep_totals or height < 3 or not numeric:
        return []
    labels = _labels(cells, table)
    rows = _summing_rows(labels, numeric) if labels else []
    if not rows and height - 1 not in labels and _ends_in_sums(numeric, columns):
        rows = [height - 1]
    for row, label in labels.items():
        is_alone = row >= height - (_END_ROWS if height > 10 else 1) and list(labels.values()).count(label) == 1
        if is_alone and row not in rows and _SURE_LABEL.fullmatch(label):
            line = cells.lines[row]
            raise origin.error(
                line,
                f"{quoted(label)} looks like a totals row. Give --skip-line {line} or --keep-totals.",
            )
    if rows:
        which = "a totals row" if len(rows) == 1 else f"{counted(len(rows), 'totals row')}, the first"
        fact = f"Left out {which} at {origin.at(cells.lines[rows[0]])}."
        origin.note(RowsLeftOut(fact, Remedy("keep-totals", "keeps totals"), ("totals",)))
    return rows


def without_footnotes(cells: Cells) -> Cells:
    """Leave out lone words that an empty row sets apart from the end of the table."""
    if cells.origin.options.keep_totals or cells.table.width < 3 or cells.origin.form == parquet.FORM:
        return cells
    tail = cells.rows(slice(-_MOST_FOOTNOTES - 1, None))
    lines, count = tail.lines.to_list(), 0
    for index, row in reversed(list(enumerate(tail.table.rows()))[1:]):
        filled = [cell for cell in row if cell is not None and str(cell).strip()]
        if len(filled) != 1 or not isinstance(filled[0], str) or is_value(filled[0].strip()):
            break
        count = len(lines) - index if lines[index] > lines[index - 1] + 1 else count
    if not count:
        return cells
    fact = f"Left out {cells.origin.at(lines[-count])} and on, as notes below the table."
    cells.origin.note(RowsLeftOut(fact, topic=("footnotes",)))
    return cells.rows(slice(-count))


def _labels(cells: Cells, table: Typed) -> dict[int, str]:
    """Labels such as Total, by row. Past the third column, one of many levels is searched only at its ends."""
    labels: dict[int, str] = {}
    height = cells.table.height
    for index, column in enumerate(cells.table):
        values = table.columns[column.name]
        if column.dtype != pl.String or (values.dtype != pl.String and values.null_count() == column.null_count()):
            continue
        levels = table.levels.get(column.name)
        if levels and not any(_LABEL.match(level) and not _is_common_average(level, column) for level in levels):
            continue
        if levels or index < 3:
            rows = unnamed(column).str.strip_chars().str.contains(_LABEL.pattern).arg_true().to_list()
        else:
            rows = [0, *range(height - _END_ROWS, height)]
        found = zip(rows, column[rows].to_list() if rows else [], strict=True)
        labels |= {row: cell.strip() for row, cell in found if cell and is_label(cell)}
    return dict(sorted(labels.items()))


def is_label(cell: str) -> bool:
    return _LABEL.match(cell.strip()) is not None


def _is_common_average(level: str, column: pl.Series) -> bool:
    """Whether the level is a word for average that several rows have, which makes it a rating and no label."""
    return bool(re.fullmatch(f"(?i){_AVERAGES}", level)) and unnamed(column).eq(level).sum() > 1


def _summing_rows(labels: Mapping[int, str], numeric: list[pl.Series]) -> list[int]:
    """Labelled rows that hold the sums or means of all the plain rows, or of those since the last label."""
    rows = np.array(list(labels))
    at_end = rows >= len(numeric[0]) - _END_ROWS
    votes, filled = np.zeros(len(rows)), np.zeros(len(rows))
    for column in numeric:
        values = column.cast(pl.Float64).to_numpy(writable=True)
        claimed = values[rows]
        values[rows] = np.nan
        known = np.isfinite(values)
        sums, counts = np.cumsum(np.where(known, values, 0)), np.cumsum(known)
        group, size = np.diff(sums[rows], prepend=0), np.diff(counts[rows], prepend=0)
        agrees = _near(claimed, sums[-1]) | (_near(claimed, group) & (size > 1))
        agrees |= at_end & _near(claimed, sums[-1] / max(counts[-1], 1), 5e-3)
        votes += agrees
        filled += np.isfinite(claimed) & (claimed != 0)
    found = (votes > 0) & (2 * votes >= filled)
    # Chance alone makes a few of many rows agree.
    return rows[found].tolist() if len(rows) <= 10 or 2 * found.sum() > len(rows) else []


def _near(claimed: Floats, actual: Floats | float, tolerance: float = 1e-3) -> Mask:
    return (claimed != 0) & (np.abs(claimed - actual) <= tolerance * np.abs(actual))


def _ends_in_sums(numeric: list[pl.Series], columns: Mapping[str, pl.Series]) -> bool:
    """Whether an unlabelled last row holds the sums of more columns than chance would explain."""
    height, agreeing, filled = len(numeric[0]), 0, 0
    for column in numeric:
        if last := column[-1]:
            filled += 1
            above = column.head(-1)
            # Most columns fail on their first rows, which spares a pass over the rest.
            start = first_values(above, 100)
            if len(start) == 100 and abs(last) <= max(map(abs, start)) and filled > 2 * agreeing + 2:
                return False
            total = float(above.cast(pl.Float64).sum())
            agreeing += abs(last - total) <= 1e-6 * abs(total) < np.inf and (above != 0).sum() > 2
    has_blanks = any(column.tail(1).has_nulls() for column in columns.values())
    return agreeing > filled / 2 - has_blanks / 2 and agreeing >= (1 if has_blanks or height > 20 else 2)
