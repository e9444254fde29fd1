"""What a model knows about its columns.

Every table is encoded as a matrix of floats, with NaN for a missing value:

    number    itself
    boolean   0 or 1
    date      days since 1970-01-01
    datetime  seconds since 1970-01-01 00:00 (in UTC, where the column has a time zone)
    text      the level's place in `Column.levels`, or UNSEEN
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np

from cartwheel.arrays import Integers

Kind = Literal["number", "boolean", "date", "datetime", "text"]
UNSEEN = -1
DAY = 86_400  # seconds


@dataclass(frozen=True)
class Column:
    name: str
    kind: Kind = "number"
    levels: tuple[str, ...] = ()  # sorted, so that codes do not depend on the order of the rows
    has_missing: bool = False  # in training
    used: bool = True  # False where no prediction depends on the column, so that nothing in it is an error
    omitted_levels: int = 0  # seen in training but not kept, since the model treats them as it does unseen ones

    @cached_property
    def codes(self) -> dict[str, int]:
        return {level: code for code, level in enumerate(self.levels)}


@dataclass(frozen=True)
class Notation:
    """How the training file was written. Empty for a model that was fitted on a table in Python."""

    missing: tuple[str, ...] = ()  # text that marks a missing value, in any column
    missing_numbers: tuple[float, ...] = ()  # what the marks stand for in columns of numbers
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
    named: bool = True  # False for an array, whose columns are called x0, x1, ... and matched by place
    notation: Notation = NO_NOTATION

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
    def with_marks(self) -> tuple[Column, ...]:
        """The columns, with the marks of missing values as further levels of each that is text."""
        marks = self.notation.missing
        return tuple(
            replace(column, levels=(*column.levels, *(mark for mark in marks if mark not in column.codes)))
            if marks and column.kind == "text"
            else column
            for column in self.columns
        )

    @cached_property
    def is_plain(self) -> bool:
        """Whether an array of numbers is its own encoding."""
        return all(column.kind in ("number", "boolean") for column in self.columns)

    def reduced_to(self, needed: Mapping[int, Integers]) -> "Schema":
        """The schema with no value that a model does not need.

        `needed` maps each feature in use to the rising codes of the levels to keep, which are then numbered from 0.
        """
        columns = []
        for feature, column in enumerate(self.columns):
            levels = tuple(column.levels[code] for code in needed.get(feature, ()))
            omitted = column.omitted_levels + len(column.levels) - len(levels)
            columns.append(replace(column, levels=levels, used=feature in needed, omitted_levels=omitted))
        return replace(self, columns=tuple(columns))
