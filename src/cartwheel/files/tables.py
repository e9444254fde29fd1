"""Reading a table from CSV, TSV, whitespace-separated text, a workbook or Parquet, zipped or not."""

import os
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import fields, replace
from typing import Any

import polars as pl

from cartwheel.data.arrow import is_unnamed_index
from cartwheel.data.limits import MOST_ROWS, refuse_past
from cartwheel.data.schema import Schema
from cartwheel.errors import CartwheelError, suggestion
from cartwheel.files.atomic import PathLike
from cartwheel.files.partitions.listing import table_files
from cartwheel.files.partitions.many_files import folder_batches
from cartwheel.files.read_options import ReadOptions
from cartwheel.files.reading.batches import file_cells
from cartwheel.files.reading.capacity import joined_within_memory
from cartwheel.files.reading.cells import Cells, Origin
from cartwheel.files.reading.forks import require_working_polars
from cartwheel.files.reading.formats.delimited import Splitter, block_cells
from cartwheel.files.reading.names import named_columns, quoted_list
from cartwheel.files.reading.plain_numbers import NumberParser, TextNeededError
from cartwheel.files.reading.totals import typed_without_totals, without_footnotes
from cartwheel.notes import KEEP_COLUMN, Guess, Note


def read_table(
    path: PathLike,
    options: ReadOptions | None = None,
    *,
    drop: str | Sequence[str] = (),
    keep: str | Sequence[str] = (),
    **overrides: Any,
) -> pl.DataFrame:
    """Read a table as the command line does. `path` may be a folder, a pattern, or "-" for standard input.

    The overrides are the command line's options: `encoding`, `sheet`, `separator`, `header`, `skip_rows`,
    `skip_line`, `decimal`, `dates`, `missing`, `text` and `keep_totals`. `drop` names columns to leave out.
    A written-out row index is left out unless `keep` names it.

    The result's `notes` attribute lists what was guessed, merged or left out. A guess that could be wrong also warns.
    """
    allowed = [field.name for field in fields(ReadOptions)]
    for name in overrides.keys() - allowed:
        raise CartwheelError(f"read_table has no option {name!r}.{suggestion(name, allowed)}")
    cells = without_empty_columns(read_cells(path, replace(options or ReadOptions(), **overrides)))
    origin, (columns, faults, _) = cells.origin, typed_without_totals(cells)[1]
    dropped, kept = (named_columns(names, columns) for names in (drop, keep))
    if row_numbers := [name for name in row_index(cells, columns) if name not in kept | dropped]:
        origin.note(Note(f"Left out {quoted_list(row_numbers)} as a row index.", KEEP_COLUMN))
    dropped.update(row_numbers)
    for name in columns:
        if name in faults and name not in dropped:
            raise faults[name]
    for note in origin.notes:
        if isinstance(note, Guess):
            warnings.warn(f"{origin.name}: {note.for_python()}", stacklevel=2)
    table = pl.DataFrame([column for name, column in columns.items() if name not in dropped])
    # An attribute, since a subclass would pass its type on to derived tables.
    vars(table)["notes"] = [note.for_python() for note in origin.notes]
    return table


def cell_batches(
    path: PathLike,
    options: ReadOptions,
    schema: Schema | None = None,
    streaming: bool = True,
    split: Splitter = block_cells,
) -> Iterator[Cells]:
    """A file's rows, empty ones too, a batch at a time. `schema` is that of the model that they are for."""
    if not isinstance(path, str | os.PathLike) or "\0" in os.fspath(path):
        raise CartwheelError(f"A table is read from the path of a file, not from {path!r:.60}.")
    require_working_polars()
    origin, expected = origin_for(path, options, schema), schema.names if schema else ()
    if table_files(path):
        return folder_batches(origin, expected, streaming)
    return file_cells(origin, expected, streaming, split)


def origin_for(path: PathLike, options: ReadOptions, schema: Schema | None) -> Origin:
    """A new `Origin`, with what a model remembers of how its training file was written."""
    if schema is None:
        return Origin(path, options)
    return Origin(path, replace(options, missing=(*options.missing, *schema.notation.missing)), schema.notation)


def read_cells(path: PathLike, options: ReadOptions, schema: Schema | None = None, verbatim: bool = False) -> Cells:
    """All of a file's rows that are not empty, less its footnotes. Unless `verbatim`, plain numbers may be parsed."""
    cells = None
    # A model may know numbers as levels, and a pipe cannot be started again.
    if not verbatim and schema is None and _is_regular_file(path):
        with suppress(TextNeededError):
            cells = joined_within_memory(cell_batches(path, options, streaming=False, split=NumberParser()))
    cells = cells or joined_within_memory(cell_batches(path, options, schema, streaming=False))
    cells = without_footnotes(cells.filter(cells.filled()))
    if not cells.table.height:
        raise no_rows(cells.origin)
    refuse_past(MOST_ROWS, cells.table.height, cells.origin.name, "rows")
    named_columns(options.text, cells.table.columns)
    return cells


def _is_regular_file(path: PathLike) -> bool:
    return isinstance(path, str | os.PathLike) and path != "-" and os.path.isfile(os.path.expanduser(path))


def no_rows(origin: Origin) -> CartwheelError:
    return CartwheelError(f"{origin.name} has a header but no rows.")


def without_empty_columns(cells: Cells) -> Cells:
    """Leave out columns with neither a name nor a value. Without a header, the rest are named anew."""
    return cells.pick(cells.used_indices())


def row_index(cells: Cells, columns: Mapping[str, pl.Series]) -> list[str]:
    """The columns that pandas or R wrote to number or name the rows."""
    stored = [name for name in columns if name in cells.origin.pandas.row_index or is_unnamed_index(name)]
    if 0 < len(stored) < len(columns):
        return stored
    return [
        name
        for index, (name, column) in enumerate(columns.items())
        if (name.startswith(("Unnamed: 0", "__index_level_")) or (index == 0 and cells.header and cells.is_unnamed(0)))
        and len(columns) > 1
        and column.dtype == pl.Int64
        and not column.has_nulls()
    ]
