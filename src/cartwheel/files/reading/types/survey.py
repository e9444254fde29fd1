"""A first look at every column of text. It is the only look that most columns get at all their rows.

An expression costs polars about as much as a pass over 10,000 cells, so this prefers casts and comparisons.
"""

from collections.abc import Mapping
from functools import cached_property

import polars as pl

from cartwheel.data.columns import unnamed
from cartwheel.data.threads import Threads
from cartwheel.files.reading.cells import Cells, first_values
from cartwheel.files.reading.types.dates import regular_readings
from cartwheel.files.reading.types.marks import without_marked_text
from cartwheel.files.reading.types.numbers import GAPS
from cartwheel.files.reading.types.words import FEW_LEVELS, distinct_cells

_THREADED_ROWS = 10_000


class Survey:
    """At most one of `wholes`, `moments`, `is_plain` and `distinct` holds."""

    def __init__(self, text: pl.Series) -> None:
        self.text = text
        start = [cell for cell in first_values(text, 5) if cell.lower() not in GAPS]
        self.wholes = _wholes(text) if start and all(cell.lstrip("-").isdecimal() for cell in start) else None
        self.moments = regular_readings(text)
        self.is_plain = self.wholes is None and _are_numbers(text.head(20)) and self.plain.count() == text.count()
        self.distinct: list[str] = []  # up to FEW_LEVELS of its different cells, from the top

    @cached_property
    def plain(self) -> pl.Series:
        """Its cells that are bare numbers."""
        return self.text.cast(pl.Float64, strict=False)


def survey(cells: Cells) -> dict[str, Survey]:
    """Of each column of text, without spaces around its cells, and with null for an empty or marked one."""
    threads = Threads(1 if cells.table.height < _THREADED_ROWS else None)
    texts = {
        column.name: without_marked_text(unnamed(column), cells.origin)
        for column in cells.table.get_columns()
        if column.dtype == pl.String
    }
    found = _surveyed(texts, cells.variety, threads)
    doubtful = [
        name
        for name, column in found.items()
        if len(column.distinct) == FEW_LEVELS
        or "" in column.distinct
        or column.distinct != [*map(str.strip, column.distinct)]
    ]
    trimmed = zip(doubtful, threads.map(lambda name: _trimmed(texts[name]), doubtful), strict=True)
    return found | _surveyed({name: text for name, text in trimmed if text is not texts[name]}, {}, threads)


def _surveyed(texts: Mapping[str, pl.Series], variety: Mapping[str, pl.Series], threads: Threads) -> dict[str, Survey]:
    found = dict(zip(texts, threads.map(Survey, texts.values()), strict=True))
    wordy = [name for name, it in found.items() if it.wholes is None and not (it.moments or it.is_plain)]
    for names in [[name] for name in wordy] if variety else [wordy]:  # varieties differ in length
        columns = [variety.get(name, texts[name]) for name in names]
        for name, distinct in zip(names, distinct_cells(columns), strict=True):
            found[name].distinct = distinct
    return found


def _trimmed(text: pl.Series) -> pl.Series:
    trimmed = text.str.strip_chars()
    return trimmed.set(empty, None) if (empty := trimmed == "").any() or (trimmed != text).any() else text


def _are_numbers(text: pl.Series) -> bool:
    return text.cast(pl.Float64, strict=False).null_count() == text.null_count()


def _wholes(text: pl.Series) -> pl.Series | None:
    """If all cells are gaps or whole numbers, with no leading zeros."""
    wholes = text.cast(pl.Int64, strict=False)
    if wholes.null_count() > text.null_count():
        [others] = distinct_cells([text.filter(wholes.is_null())])
        if not all(cell.lower() in GAPS for cell in others):
            return None
    return None if ((text > "0") & (text < "1")).any() else wholes
