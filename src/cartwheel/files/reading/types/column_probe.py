"""One pass over each column of text, to learn whether it is bare numbers or else which cells it has.

A polars expression costs about as much as a pass over 10,000 cells, so this prefers casts and comparisons.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import polars as pl

from cartwheel.data.columns import unnamed
from cartwheel.data.threads import Threads
from cartwheel.files.reading.cells import Cells, first_values
from cartwheel.files.reading.types.na_values import nullify_na_text
from cartwheel.files.reading.types.numbers import GAPS
from cartwheel.files.reading.types.words import FEW_LEVELS, distinct_cells

_THREADED_ROWS = 10_000


@dataclass
class ColumnProbe:
    text: pl.Series
    integers: pl.Series | None = None  # if every cell is missing or an integer with no leading zero
    is_floats: bool = False  # whether, failing that, every cell is a bare number
    distinct: list[str] = field(default_factory=list)  # failing both, its first FEW_LEVELS different cells

    @property
    def is_integers(self) -> bool:
        """Whether every cell is an integer or empty, with no word such as NA."""
        return self.integers is not None and self.integers.null_count() == self.text.null_count()

    @cached_property
    def floats(self) -> pl.Series:
        """The column as Float64, with null for a cell that is not a bare number."""
        return self.text.cast(pl.Float64, strict=False)


def probe_columns(cells: Cells) -> dict[str, ColumnProbe]:
    """A probe of each column of text, by name. Its cells are stripped, and null if empty or given to --missing."""
    threads = Threads(1 if cells.table.height < _THREADED_ROWS else None)
    texts = {
        column.name: nullify_na_text(unnamed(column), cells.origin)
        for column in cells.table.get_columns()
        if column.dtype == pl.String
    }
    probes = _probed(texts, threads)
    # Stripping is costly, and the distinct cells show that most columns do not need it.
    padded = [
        name
        for name, probe in probes.items()
        if len(probe.distinct) == FEW_LEVELS or any(not cell or cell != cell.strip() for cell in probe.distinct)
    ]
    stripped = zip(padded, threads.map(lambda name: _stripped(texts[name]), padded), strict=True)
    return probes | _probed({name: text for name, text in stripped if text is not texts[name]}, threads)


def _probed(texts: Mapping[str, pl.Series], threads: Threads) -> dict[str, ColumnProbe]:
    probes = dict(zip(texts, threads.map(_probe_numbers, texts.values()), strict=True))
    others = [probe for probe in probes.values() if probe.integers is None and not probe.is_floats]
    for probe, distinct in zip(others, distinct_cells([probe.text for probe in others]), strict=True):
        probe.distinct = distinct
    return probes


def _probe_numbers(text: pl.Series) -> ColumnProbe:
    probe = ColumnProbe(text, _integers(text))
    if probe.integers is None and ColumnProbe(head := text.head(20)).floats.count() == head.count():
        probe.is_floats = probe.floats.count() == text.count()
    return probe


def _integers(text: pl.Series) -> pl.Series | None:
    start = [cell for cell in first_values(text, 5) if cell.lower() not in GAPS]
    if not start or not all(cell.lstrip("-").isdecimal() for cell in start):
        return None
    integers = text.cast(pl.Int64, strict=False)
    if integers.null_count() > text.null_count():
        [others] = distinct_cells([text.filter(integers.is_null())])
        if not all(cell.lower() in GAPS for cell in others):
            return None
    has_leading_zeros = ((text > "0") & (text < "1")).any()
    return None if has_leading_zeros else integers


def _stripped(text: pl.Series) -> pl.Series:
    """The same object, if no cell changes."""
    stripped = text.str.strip_chars()
    return stripped.set(empty, None) if (empty := stripped == "").any() or (stripped != text).any() else text
