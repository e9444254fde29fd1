"""Rows of a file as the user wrote them, and what is known about where they came from."""

import os
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import polars as pl

from cartwheel.data.arrow import PandasRoles
from cartwheel.data.columns import unnamed
from cartwheel.data.schema import NO_NOTATION, Notation
from cartwheel.errors import CartwheelError
from cartwheel.files.atomic import PathLike
from cartwheel.files.read_options import ReadOptions
from cartwheel.files.reading.names import matches
from cartwheel.notes import Note

LINES_PER_FILE = 1 << 40  # in a table of many files, a row's line also tells its file


@dataclass
class Origin:
    """The file that rows come from, and what has been learned of it. All its batches share one."""

    path: PathLike
    options: ReadOptions
    training: Notation = NO_NOTATION  # of the file that the model at hand was fitted on
    form: str = ""  # "comma-separated", "sheet 'Sales'" or "Parquet"
    separator: str | None = None  # None unless the file is text
    conventions: dict[str, str] = field(default_factory=dict)  # what the file has shown for "decimal" and "dates"
    assumed: dict[str, str | None] = field(default_factory=dict)  # what it left in doubt, and how that was read
    other_decimal: set[str] = field(default_factory=set)  # the columns that have the other decimal mark
    na_spellings: set[str] = field(default_factory=set)  # the --missing values, as the file spells them
    pandas: PandasRoles = field(default_factory=PandasRoles)  # what a Parquet file says of its columns
    notes: list[Note] = field(default_factory=list)
    label: str = ""  # of one file of many
    files: Sequence[str] = ()  # the labels, where `path` stands for many

    @property
    def name(self) -> str:
        if self.label or len(self.files) > 1:
            return self.label or os.fspath(self.path)
        return "standard input" if self.path == "-" else os.path.basename(self.path) or os.fspath(self.path)

    @property
    def described(self) -> str:
        return f"{self.name} ({f'{len(self.files):,} files, ' * (len(self.files) > 1)}{self.form})"

    def for_trial(self) -> "Origin":
        """A copy to type some rows with, whose notes and guesses do not bind this one."""
        return replace(self, notes=[], conventions=dict(self.conventions), assumed={}, other_decimal=set())

    def note(self, note: Note) -> None:
        if note not in self.notes:
            self.notes.append(note)

    def note_once(self, note: Note) -> None:
        """Add the note, unless there is one on its topic."""
        if all(note.topic != earlier.topic for earlier in self.notes):
            self.notes.append(note)

    def at(self, line: int) -> str:
        return f"{'line' if self.separator else 'row'} {line % LINES_PER_FILE}" + (
            f" of {self.files[line // LINES_PER_FILE]}" if len(self.files) > 1 else ""
        )

    def error(self, line: int, text: str) -> CartwheelError:
        if self.files:
            own = replace(self, label=self.files[line // LINES_PER_FILE], files=())
            text = re.sub(r"(?<=--skip-(?:line|rows) )\d+", lambda found: str(int(found[0]) % LINES_PER_FILE), text)
            return own.error(line % LINES_PER_FILE, text)
        return CartwheelError(f"{self.name}, {self.at(line)}: {text}")


@dataclass(frozen=True)
class Cells:
    """Rows of a file. The columns are text, as written, except in Parquet, which has types of its own."""

    table: pl.DataFrame
    lines: pl.Series  # where each row starts in the file, from 1
    header: list[str] | None  # as written, with "" above an unnamed column
    origin: Origin

    def rows(self, span: slice) -> "Cells":
        return replace(self, table=self.table[span], lines=self.lines[span])

    def filter(self, keep: pl.Series) -> "Cells":
        if keep.all():
            return self
        return replace(self, table=self.table.filter(keep), lines=self.lines.filter(keep))

    def filled(self) -> pl.Series:
        """A mask of the rows that have a cell which is not blank."""
        if any(column.dtype != pl.String and not column.has_nulls() for column in self.table.get_columns()):
            return pl.repeat(True, self.table.height, eager=True)
        empty = pl.Series(np.arange(self.table.height))
        for column in sorted(map(unnamed, self.table), key=lambda column: column.null_count()):
            rest = column if len(empty) == len(column) else column.gather(empty)
            empty = empty.filter(_are_empty(rest))
            if not len(empty):
                break
        filled = np.ones(self.table.height, bool)
        filled[empty.to_numpy()] = False
        return pl.Series(filled)

    def used_indices(self) -> list[int]:
        """The indices of the columns that have a name or a value."""
        return [index for index, column in enumerate(self.table) if not (self.is_unnamed(index) and is_empty(column))]

    def row_namer(self) -> Callable[[int], str]:
        """From a row's index to where the file has it. It does not keep the cells alive."""
        origin, lines = self.origin, self.lines
        return lambda index: origin.at(lines[index])

    def pick(self, indices: Sequence[int]) -> "Cells":
        """Some of the columns. Without a header, they are named after their new indices."""
        if len(indices) == self.table.width:
            return self
        table = pl.DataFrame([self.table.to_series(index) for index in indices])
        if self.header is None:
            table.columns = [f"x{index}" for index in range(table.width)]
        header = self.header and [self.header[index] for index in indices]
        return replace(self, table=table, header=header)

    def asked_as_text(self) -> set[str]:
        """The columns that --text names."""
        return {name for wanted in self.origin.options.text for name in matches(wanted, self.table.columns)}

    def is_unnamed(self, index: int) -> bool:
        return self.header is None or not self.header[index].strip()


def joined(batches: Sequence[Cells]) -> Cells:
    """The batches' rows in order, with the first one's header and origin."""
    if len(batches) == 1:
        return batches[0]
    tables = [batch.table for batch in batches]
    if any(table.schema != tables[0].schema for table in tables):
        tables = [pl.DataFrame([_joinable(column) for column in table]) for table in tables]
    try:
        table = pl.concat(tables, how="vertical_relaxed")
    except pl.exceptions.PolarsError as error:
        raise CartwheelError(f"The files of {batches[0].origin.name} give a column different types.") from error
    return replace(batches[0], table=table, lines=pl.concat([batch.lines for batch in batches]))


def _joinable(column: pl.Series) -> pl.Series:
    """A column with no values has no say in the joined type, and files need not share their categories."""
    if not column.count():
        return pl.repeat(None, len(column), eager=True).alias(column.name)
    return column.cast(pl.String) if column.dtype in (pl.Categorical, pl.Enum) else column


def is_empty(column: pl.Series) -> bool:
    column = unnamed(column)
    return bool(_are_empty(column.head(1)).all() and _are_empty(column).all())


def _are_empty(column: pl.Series) -> pl.Series:
    if column.dtype == pl.String and ((column < "!") | (column > "~")).any():  # some may start with a space
        return (column.str.strip_chars() == "").fill_null(True)
    return column.is_null() if column.has_nulls() else pl.Series(np.zeros(len(column), bool))


def first_values(column: pl.Series, count: int) -> list[Any]:
    """Up to `count` of the column's first values that are not null."""
    values = [value for value in column.head(4 * count).to_list() if value is not None][:count]
    return values or column.drop_nulls().head(count).to_list()
