"""Rows that add up the others, which would wreck a model that took them for data."""

import re
from collections.abc import Mapping

import numpy as np
import polars as pl

from cartwheel.arrays import Floats, Mask
from cartwheel.files.reader.cells import Cells, counted, quoted

_WORDS = (
    "(sub-? ?|grand |overall )?totals?|sum|summe|gesamt(summe|ergebnis)?|insgesamt|totale|totaal|total général|suma|"
    "итого|всего|合计|总计|小计|合計|總計|総計|小計|합계"
)
_AVERAGES = "average|avg|mean|mittelwert|平均值?"
_LABEL = rf"(?i)^(({_WORDS}|{_AVERAGES}|all)[\s:：.]*|.{{1,40}} (sub)?total|(sub)?total[ :].{{1,40}})$"
_SURE_LABEL = re.compile(rf"(?i)({_WORDS})[\s:：.]*")
_END_ROWS = 3
_MOST_COLUMNS = 50


def totals_rows(cells: Cells, columns: Mapping[str, pl.Series]) -> list[int]:
    """The places of totals rows. Their arithmetic must bear them out; a label alone is an error to settle."""
    origin, height = cells.origin, cells.table.height
    numeric = [column for column in columns.values() if column.dtype in (pl.Float64, pl.Int64)][:_MOST_COLUMNS]
    if origin.options.keep_totals or height < 3 or not numeric:
        return []
    labels = _labels(cells, columns)
    rows = _summing_rows(labels, numeric) if labels else []
    if not rows and height - 1 not in labels and _ends_in_sums(numeric, columns):
        rows = [height - 1]
    for row, label in labels.items():
        is_alone = row >= height - _END_ROWS and list(labels.values()).count(label) == 1
        if is_alone and row not in rows and _SURE_LABEL.fullmatch(label):
            line = cells.lines[row]
            raise origin.error(
                line,
                f"{quoted(label)} looks like a totals row. Give --skip-line {line} or --keep-totals.",
            )
    if rows:
        which = "a totals row" if len(rows) == 1 else f"{counted(len(rows), 'totals row')}, the first"
        origin.note(f"Left out {which} at {origin.at(cells.lines[rows[0]])} (--keep-totals keeps totals).")
    return rows


def _labels(cells: Cells, columns: Mapping[str, pl.Series]) -> dict[int, str]:
    """Labels are sought in the first columns of text, and all across the rows at either end."""
    labels: dict[int, str] = {}
    written = [column for column in cells.table if column.dtype == pl.String]
    wordy = [
        column.alias("")
        for column in written
        if columns[column.name].dtype == pl.String or columns[column.name].null_count() > column.null_count()
    ]
    for column in wordy[:3]:
        found = column.str.strip_chars().str.contains(_LABEL).fill_null(False)
        labels |= dict(zip(found.arg_true().to_list(), column.filter(found).str.strip_chars().to_list(), strict=True))
    for row in (0, *range(cells.table.height - _END_ROWS, cells.table.height)):
        for column in wordy[3:]:
            if re.match(_LABEL, cell := (column[row] or "").strip()):
                labels[row] = cell
    return dict(sorted(labels.items()))


def _summing_rows(labels: Mapping[int, str], numeric: list[pl.Series]) -> list[int]:
    """Labelled rows that hold the sums or means of all the plain rows, or of those since the last label."""
    rows = np.array(list(labels))
    votes, filled = np.zeros(len(rows)), np.zeros(len(rows))
    # An "Average" among other levels is a level.
    kinds, counts = np.unique(list(labels.values()), return_counts=True)
    lone = set(kinds[counts == 1].tolist())
    once = np.array([label in lone for label in labels.values()])
    at_end = once & (rows >= len(numeric[0]) - _END_ROWS)
    eligible = once | np.array([not re.fullmatch(rf"(?i){_AVERAGES}", label) for label in labels.values()])
    if not eligible.any():
        return []
    rows, at_end, votes, filled = rows[eligible], at_end[eligible], votes[eligible], filled[eligible]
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
    """With no label, the sums must be too many or too large to be chance."""
    height, agreeing, filled = len(numeric[0]), 0, 0
    for column in numeric:
        if last := column[-1]:
            filled += 1
            above = column.head(-1)
            # Most columns fail on their first rows, which spares a pass over the rest.
            start = above.head(100).drop_nulls()
            if len(start) == 100 and abs(last) <= max(map(abs, start.to_list())) and filled > 2 * agreeing + 2:
                return False
            total = float(above.cast(pl.Float64).sum())
            agreeing += abs(last - total) <= 1e-6 * abs(total) and (above != 0).sum() > 2
    has_blanks = any(column[-1] is None for column in columns.values())
    return agreeing > filled / 2 - has_blanks / 2 and agreeing >= (1 if has_blanks or height > 20 else 2)
