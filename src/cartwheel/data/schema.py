"""What a model knows about its columns.

Every table is encoded as a matrix of floats, with NaN for a missing value:

    number    itself; a time of day or a duration in seconds
    boolean   0 or 1
    date      days since 1970-01-01
    datetime  seconds since 1970-01-01 00:00 (in UTC, where the column has a time zone)
    text      the level's index in `Column.levels`, or UNSEEN
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np

from cartwheel.arrays import Integers
from cartwheel.data.lookup import UNSEEN as UNSEEN
from cartwheel.data.lookup import LevelLookup
from cartwheel.data.spelling import NA_VALUES

Kind = Literal["number", "boolean", "date", "datetime", "text"]
Subtype = Literal["time", "duration"]
DAY = 86_400  # seconds


@dataclass(frozen=True)
class Column:
    name: str
    kind: Kind = "number"
    levels: tuple[str, ...] = ()  # sorted, so that codes do not depend on the order of the rows
    has_missing: bool = False  # in training
    used: bool = True  # False where no prediction depends on the column, so that nothing in it is an error
    omitted_levels: int = 0  # seen in training but not kept, since the model treats them as it does unseen ones
    subtype: Subtype | None = None  # what the values were before they became seconds or levels
    any_spelling: bool = False  # whether text is matched by `LevelLookup`, or as in format version 1
    verbatim: tuple[str, ...] = ()  # levels that resemble another level or a missing value, so match only as written

    @cached_property
    def codes(self) -> dict[str, int]:
        return {level: code for code, level in enumerate(self.levels)}

    def with_use(self, used: bool) -> "Column":
        """A copy. `replace` would take a third as long as a whole fit to a small table."""
        vars(column := object.__new__(Column)).update(vars(self), used=used)
        return column

    def lookup(self, na_values: tuple[str, ...] = ()) -> LevelLookup:
        """What turns text into the column's codes, where the user has called `na_values` missing."""
        lookup = LevelLookup(self.codes, self.any_spelling, self.verbatim, na_values)
        return self._lookups.setdefault(na_values, lookup)

    @cached_property
    def _lookups(self) -> dict[tuple[str, ...], LevelLookup]:
        """Kept, since their tables take longer to make than a row takes to predict."""
        return {}


@dataclass(frozen=True)
class Notation:
    """How the training file was written. Empty for a model that was fitted on a table in Python."""

    missing: tuple[str, ...] = ()  # text that stands for a missing value, in any column
    missing_numbers: tuple[float, ...] = ()  # the same as values, in columns of numbers
    missing_moments: tuple[float, ...] = ()  # and in columns of dates and datetimes, in seconds
    decimal: str | None = None  # "." or ","
    dates: str | None = None  # "day-first" or "month-first"
    other_decimal: tuple[str, ...] = ()  # the columns that had the other decimal mark
    separator: str | None = None  # of a text file. One that has another may be from another program

    def missing_values(self, kind: Kind) -> tuple[float, ...]:
        """The values that count as missing, in the encoding of a column that is not text."""
        days = tuple(moment / DAY for moment in self.missing_moments)
        return {"number": self.missing_numbers, "date": days, "datetime": self.missing_moments}.get(kind, ())


NO_NOTATION = Notation()


@dataclass(frozen=True)
class Schema:
    columns: tuple[Column, ...]
    named: bool = True  # False for an array, whose columns are called x0, x1, ... and matched by position
    notation: Notation = NO_NOTATION
    numbered: bool = False  # x0, x1, ... had pandas' default labels 0, 1, ..., by which they are matched

    def __len__(self) -> int:
        return len(self.columns)

    def __getitem__(self, feature: int) -> Column:
        return self.columns[feature]

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(column.name for column in self.columns)

    @cached_property
    def level_counts(self) -> Integers:
        """The number of levels of each column: 0 unless it is text."""
        return np.array([len(column.levels) for column in self.columns], dtype=np.int32)

    @cached_property
    def unused(self) -> list[int]:
        """The features on which no prediction depends."""
        return [feature for feature, column in enumerate(self.columns) if not column.used]

    @cached_property
    def is_plain(self) -> bool:
        """Whether an array of numbers is its own encoding."""
        return all(column.kind in ("number", "boolean") for column in self.columns)

    def using(self, features: Collection[int]) -> "Schema":
        """The schema in which just these features are used."""
        if not (changed := set(range(len(self))).difference(features).symmetric_difference(self.unused)):
            return self
        columns = list(self.columns)
        for feature in changed:
            columns[feature] = columns[feature].with_use(not columns[feature].used)
        return replace(self, columns=tuple(columns))

    def reduced_to(self, needed: Mapping[int, Integers]) -> "Schema":
        """The schema with no value that a model does not need.

        `needed` maps each feature in use to the rising codes of the levels to keep, which are then numbered from 0.
        """
        columns = []
        for feature, column in enumerate(self.columns):
            levels = tuple(column.levels[code] for code in needed.get(feature, ()))
            omitted = column.omitted_levels + len(column.levels) - len(levels)
            used = column.used and feature in needed
            # A level such as NA must not turn into a missing value by being left out.
            verbatim = tuple(sorted({*column.verbatim} & {*levels, *NA_VALUES})) if used else ()
            columns.append(replace(column, levels=levels, used=used, omitted_levels=omitted, verbatim=verbatim))
        return replace(self, columns=tuple(columns))
