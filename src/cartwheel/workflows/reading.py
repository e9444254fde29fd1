"""A file as a command needs it: features, a target, and a note of what was read."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import polars as pl

from cartwheel.arrays import Array
from cartwheel.data.arrow import is_unnamed_index
from cartwheel.data.columns import level_name, unnamed
from cartwheel.data.schema import Column, Kind, Notation, Schema
from cartwheel.errors import CartwheelError, counted, suggestion
from cartwheel.files.atomic import PathLike
from cartwheel.files.memory import refuse_too_large
from cartwheel.files.read_options import ReadOptions
from cartwheel.files.reading.cells import Cells
from cartwheel.files.reading.names import find_column, folded, named_columns, quoted, quoted_list
from cartwheel.files.reading.totals import typed_without_totals
from cartwheel.files.reading.types.columns import Typed
from cartwheel.files.reading.types.na_values import notation_of
from cartwheel.files.tables import read_cells, row_index, without_empty_columns
from cartwheel.files.writing.tables import extended, write_table
from cartwheel.notes import KEEP_COLUMN, Note, Remedy
from cartwheel.workflows.matching import features_of, is_numbered, known_columns, matched

_IDENTIFIER = re.compile(
    r"(?i:(.*[\W_])?(id|uuid|guid|key)|id[\W_].*|(row)?[\W_]?(index|idx|no|nr|num|number|names?)\.?|row|obs|#|.*[\W_](no|nr)\.?|"
    r"(row|customer|user|record|order|item|product|serial|case|sample)[\W_]?(id|no|nr|number)\.?)|.*[a-z]I[dD]|.*(编号|序号)"
)
_EMAIL = r"[^@\s]+@[^@\s]+\.\w"
_LEAST_IDENTIFIER_ROWS = 20
_MOST_DEFAULT_CLASSES = 50
NUMERIC_TARGET = Column("", "number")


@dataclass(frozen=True)
class Reading:
    features: pl.DataFrame
    target: pl.Series | None
    notes: list[Note]
    cells: Cells  # the same rows with all the file's columns, as text if it was read verbatim
    columns: Mapping[str, pl.Series]  # those of its columns that were given a type

    @property
    def notation(self) -> Notation:
        """How the file writes numbers, dates and missing values, which a model fitted on it saves."""
        return notation_of(self.cells.origin)

    def write_with(self, added: Mapping[str, Any], path: PathLike | None) -> None:
        """Write the user's rows, with a value added to each for each item of `added`, in the format of `path`."""
        write_table([extended(self.cells, self.columns, added)], path)


def read_training(
    path: PathLike,
    options: ReadOptions,
    target: str | None = None,
    supervised: bool = True,
    drop: Sequence[str] = (),
    keep: Sequence[str] = (),
    verbatim: bool = True,
) -> Reading:
    """A file's features and target. Without `supervised`, `target` is an optional label, which rows may lack.

    `verbatim` keeps the text of every cell, which `Reading.write_with` needs. Reading is quicker without it.
    """
    return training_rows(*read_typed(path, options, verbatim), target, supervised, drop, keep)


def read_typed(path: PathLike, options: ReadOptions, verbatim: bool = False) -> tuple[Cells, Typed]:
    refuse_too_large(path)
    return typed_without_totals(without_empty_columns(read_cells(path, options, verbatim=verbatim)))


def training_rows(
    cells: Cells, table: Typed, target: str | None, supervised: bool, drop: Sequence[str], keep: Sequence[str]
) -> Reading:
    """The features and target of a typed table. `cells` is not changed, so it can serve other choices too."""
    cells = replace(cells, origin=replace(cells.origin, notes=list(cells.origin.notes)))
    names, target = chosen_columns(cells, table, target, supervised, drop, keep)
    return _reading(cells, table, {name: name for name in names}, target, supervised)


def chosen_columns(
    cells: Cells, table: Typed, target: str | None, supervised: bool, drop: Sequence[str], keep: Sequence[str]
) -> tuple[list[str], str | None]:
    """The names of the features, and of the target."""
    origin, columns, faults = cells.origin, table.columns, table.faults
    dropped, kept = named_columns(drop, columns), named_columns(keep, columns)
    if unnamed_indices := sorted(filter(is_unnamed_index, kept)):
        raise CartwheelError(
            f"{quoted(unnamed_indices[0])} is a row index with no name, which a model never uses, even with --keep. "
            "Give the column a name in the file."
        )
    empty = [name for name, column in columns.items() if column.null_count() == len(column) and name not in faults]
    if target is not None:
        target = find_column(target, columns)
        if target in dropped:
            raise CartwheelError(
                f"{quoted(target)} is the {'target' if supervised else 'label'}, so it cannot be dropped."
            )
    elif supervised:
        unusable = {*dropped, *empty, *row_index(cells, columns)}
        usable = [name for name in reversed(columns) if name not in unusable] or cells.table.columns[-1:]
        target = next((name for name in usable if name in faults or not _names_rows(columns[name], table)), None)
        if target is None:
            raise CartwheelError(
                f"No column of {origin.name} could be the target, since each names its rows: "
                f"{quoted_list(reversed(usable))}. Name one with --target."
            )
        last = "the last column" if target == cells.table.columns[-1] else "the last usable column"
        origin.note(Note(f"The target is {quoted(target)}, {last}.", Remedy("target", "names another")))

    names = [name for name in columns if name != target and name not in dropped]
    if vacant := [name for name in names if name in empty and name not in kept]:
        origin.note(Note(f"Set aside as empty: {quoted_list(vacant)}."))
    names = [name for name in names if name not in vacant]
    row_numbers = row_index(cells, columns)
    identifiers = [
        name for name in names if name not in kept and (name in row_numbers or _identifies(columns[name], table))
    ]
    if identifiers and len(identifiers) < len(names):
        origin.note(Note(f"Set aside as naming the rows: {quoted_list(identifiers)}.", KEEP_COLUMN))
        names = [name for name in names if name not in identifiers]
    if not names:
        raise CartwheelError(
            f"{origin.name} has no usable column{f' besides {quoted(target)}' if target else ''}."
            + " If it should have more, give --separator." * (len(columns) == 1 and origin.separator is not None)
        )
    return names, target


def read_for_model(
    path: PathLike,
    options: ReadOptions,
    schema: Schema,
    target_name: str | None = None,
    target_column: Column = NUMERIC_TARGET,
) -> Reading:
    """Held-out rows, with the model's columns and a target, which is the last other column if it has no name."""
    refuse_too_large(path)
    cells = read_cells(path, options, schema)
    indices, sources = matched(cells, schema, spare=1)
    cells = cells.pick(indices)
    others = [name for name in cells.table.columns if name not in sources.values()]
    if not others:
        raise CartwheelError(
            f"{cells.origin.name} has no target column{f' {quoted(target_name)}' if target_name else ''}."
        )
    if target_name is None or (target_name not in others and (cells.header is None or is_numbered([target_name]))):
        target = others[-1]
    elif any(folded(name) == folded(target_name) for name in others):
        target = find_column(target_name, others)
    else:
        raise CartwheelError(
            f"{cells.origin.name} has no target column {quoted(target_name)}.{suggestion(target_name, others)}"
        )
    known = known_columns(schema, sources) | {target: target_column}
    cells, table = typed_without_totals(cells, known)
    return _reading(cells, table, sources, target, supervised=True, schema=schema)


def _reading(
    cells: Cells,
    table: Typed,
    sources: Mapping[str, str],
    target: str | None,
    supervised: bool,
    schema: Schema | None = None,
) -> Reading:
    origin = cells.origin
    columns = {name: column for name, column in table.columns.items() if name not in table.faults}
    features = features_of(cells, table, sources, schema)
    values = None if target is None else features_of(cells, table, {target: target}).to_series()
    summary = f"Read {counted(cells.table.height, 'row')} and {counted(cells.table.width, 'column')}"
    if supervised and values is not None and values.has_nulls():
        if values.null_count() == len(values):
            raise CartwheelError(f"The target {quoted(values.name)} is missing in every row of {origin.name}.")
        origin.note(Note(f"Dropped {counted(values.null_count(), 'row')} with no target."))
        present = unnamed(values).is_not_null()
        cells, features, values = cells.filter(present), features.filter(present), values.filter(present)
        columns = {name: column.filter(present) for name, column in columns.items()}
    return Reading(features, values, [Note(f"{summary} from {origin.described}."), *origin.notes], cells, columns)


def _names_rows(column: pl.Series, table: Typed) -> bool:
    """Whether a column is unfit to be the default target. Its values would be classes, which are printed and saved."""
    if column.dtype not in (pl.String, pl.Enum, pl.Date, pl.Datetime):
        return _identifies(column, table)
    values = unnamed(column).drop_nulls().unique()
    count, distinct = column.count(), len(values)
    if column.dtype in (pl.String, pl.Enum) and (
        distinct > _MOST_DEFAULT_CLASSES
        or _IDENTIFIER.fullmatch(column.name)
        or values.cast(pl.String).str.contains(_EMAIL).any()
    ):
        return True
    return distinct == count > 2 or (count >= _LEAST_IDENTIFIER_ROWS and 2 * distinct > count)


def _identifies(column: pl.Series, table: Typed) -> bool:
    """Whether a column is an identifier: text that hardly repeats, or distinct whole numbers named like `id`."""
    is_named = _IDENTIFIER.fullmatch(column.name) is not None
    count = len(column) - column.null_count()
    if column.dtype in (pl.String, pl.Enum) and (is_named or count >= _LEAST_IDENTIFIER_ROWS):
        is_varied = column.name not in table.levels or len(table.levels[column.name]) >= 0.95 * count
        return is_varied and unnamed(column).drop_nulls().n_unique() >= 0.95 * count
    return is_named and column.dtype == pl.Int64 and unnamed(column).drop_nulls().n_unique() == count > 2


def class_column(classes: Array) -> Column:
    """The column as which a target with these classes is read."""
    kinds: dict[str, Kind] = {"b": "boolean", "i": "number", "u": "number", "f": "number", "M": "date"}
    if classes.dtype.kind in kinds:
        return Column("", kinds[classes.dtype.kind])
    return Column("", "text", tuple(map(level_name, classes)))
