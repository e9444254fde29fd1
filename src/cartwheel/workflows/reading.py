"""A file as a command needs it: features, a target, and a note of what was read."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

from cartwheel.arrays import Array
from cartwheel.data.columns import level_name
from cartwheel.data.schema import Column, Kind, Schema
from cartwheel.errors import CartwheelError, suggestion
from cartwheel.files.atomic import PathLike
from cartwheel.files.read_options import ReadOptions
from cartwheel.files.reader.cells import Cells, counted, folded, listed, quoted
from cartwheel.files.reader.cells import find_column as find_column
from cartwheel.files.reader.column_types import Typed
from cartwheel.files.tables import named_columns, read_cells, row_index, typed_without_totals, without_empty_columns
from cartwheel.files.writing import Batch, write_table

_IDENTIFIER = re.compile(
    r"(?i:(.*[\W_])?(id|uuid|guid|key)|id[\W_].*|(row)?[\W_]?(index|idx|no|nr|num|number|names?)\.?|row|#|"
    r"(row|customer|user|record|order|item|product|serial|case|sample)[\W_]?(id|no|nr|number)\.?)|.*[a-z]I[dD]|.*(编号|序号)"
)
_LEAST_IDENTIFIER_ROWS = 20


@dataclass(frozen=True)
class Reading:
    features: pl.DataFrame
    target: pl.Series | None
    notes: list[str]
    cells: Cells  # the same rows as the file has them, with all its columns
    columns: Mapping[str, pl.Series]  # those of its columns that were given a type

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
) -> Reading:
    """Without `supervised`, `target` is an optional label, which rows may lack."""
    cells, (columns, faults) = typed_without_totals(without_empty_columns(read_cells(path, options)))
    origin = cells.origin
    dropped, kept = named_columns(drop, columns), named_columns(keep, columns)
    empty = [name for name, column in columns.items() if column.null_count() == len(column) and name not in faults]
    if target is not None:
        target = find_column(target, columns)
        if target in dropped:
            raise CartwheelError(
                f"{quoted(target)} is the {'target' if supervised else 'label'}, so it cannot be dropped."
            )
    elif supervised:
        unusable = {*dropped, *empty, *row_index(cells, columns)}
        target = next((name for name in reversed(columns) if name not in unusable), cells.table.columns[-1])
        origin.note(f"The target is {quoted(target)}, the last column (--target names another).")

    names = [name for name in columns if name != target and name not in dropped]
    if vacant := [name for name in names if name in empty and name not in kept]:
        origin.note(f"Set aside as empty: {listed(vacant)}.")
    names = [name for name in names if name not in vacant]
    index = row_index(cells, columns)
    identifiers = [name for name in names if name not in kept and (name in index or _identifies(columns[name]))]
    if identifiers and len(identifiers) < len(names):
        origin.note(f"Set aside as naming the rows: {listed(identifiers)} (--keep uses a column anyway).")
        names = [name for name in names if name not in identifiers]
    if not names:
        raise CartwheelError(
            f"{origin.name} has no usable column{f' besides {quoted(target)}' if target else ''}."
            + " If it should have more, give --separator." * (len(columns) == 1 and origin.separator is not None)
        )
    return _reading(cells, Typed(columns, faults), {name: name for name in names}, target, supervised)


def read_for_model(
    path: PathLike,
    options: ReadOptions,
    schema: Schema,
    target_name: str | None = None,
    classes: Array | None = None,
) -> Reading:
    """Held-out rows, with the model's columns and a target, which is the last other column if it has no name."""
    cells, sources = matched(read_cells(path, options, schema.names), schema, spare=1)
    others = [name for name in cells.table.columns if name not in sources.values()]
    if not others:
        raise CartwheelError(
            f"{cells.origin.name} has no target column{f' {quoted(target_name)}' if target_name else ''}."
        )
    if target_name is None or (target_name not in others and (cells.header is None or _is_numbered([target_name]))):
        target = others[-1]
    elif any(folded(name) == folded(target_name) for name in others):
        target = find_column(target_name, others)
    else:
        raise CartwheelError(
            f"{cells.origin.name} has no target column {quoted(target_name)}.{suggestion(target_name, others)}"
        )
    known = {sources[column.name]: column for column in schema.columns} | {target: _target_column(classes)}
    cells, table = typed_without_totals(cells, known)
    return _reading(cells, table, sources, target, supervised=True)


def matched(cells: Cells, schema: Schema, spare: int = 0) -> tuple[Cells, dict[str, str]]:
    """The file's column for each of the model's. `spare` is the number of other columns that must be there."""
    if cells.header is None and cells.table.width != len(schema) + spare:
        trimmed = without_empty_columns(cells)
        cells = trimmed if trimmed.table.width >= len(schema) + spare else cells
    origin, names = cells.origin, cells.table.columns
    numbered = _is_numbered(schema.names)
    if cells.header is None and len(names) == len(schema):
        return cells, dict(zip(schema.names, names, strict=True))

    present, wanted = set(names), set(schema.names)
    loose: dict[str, list[str]] = {}
    for name in names:
        if name not in wanted:
            loose.setdefault(folded(name), []).append(name)
    sources = {name: name for name in schema.names if name in present}
    sources |= {
        name: loose.pop(folded(name))[0]
        for name in schema.names
        if name not in present and len(loose.get(folded(name), ())) == 1
    }
    absent = [name for name in schema.names if name not in sources]
    if not absent:
        return cells, {name: sources[name] for name in schema.names}

    placed = [name for place, name in enumerate(names) if cells.header is None or not cells.is_unnamed(place)]
    if (numbered or cells.header is None) and len(placed) - len(schema) in (0, 1):
        origin.note(f"The first {counted(len(schema), 'column')} matched the model's by place.")
        return cells, dict(zip(schema.names, placed, strict=False))
    if numbered or cells.header is None:
        raise CartwheelError(
            f"{origin.name} has {counted(len(placed), 'column')} and the model has {len(schema):,}, "
            f"which have to be matched by place: {listed(schema.names)}."
        )
    raise CartwheelError(
        f"{origin.name} lacks the model's column{'s' * (len(absent) > 1)} {listed(absent)}."
        + suggestion(absent[0], present - set(sources.values()))
    )


def features_of(cells: Cells, table: Typed, sources: Mapping[str, str]) -> pl.DataFrame:
    """The columns that `sources` picks, under its names. A fault in any of them is raised."""
    for name in sources.values():
        if name in table.faults:
            raise table.faults[name]
        column = table.columns[name]
        if column.dtype == pl.Float64 and (infinite := column.is_infinite()).any():
            raise cells.origin.error(
                cells.lines[infinite.arg_max() or 0],
                f"column {quoted(name)} has an infinite value. Correct it, or read it as missing with --missing inf.",
            )
    return pl.DataFrame([table.columns[source].alias(name) for name, source in sources.items()])


def extended(cells: Cells, columns: Mapping[str, pl.Series], added: Mapping[str, Any]) -> Batch:
    """The user's rows with columns added, under names that the file does not use already."""
    names = cells.table.columns
    new = []
    for wanted, values in added.items():
        name, number = wanted, 1
        while name in names:
            name = f"{wanted}_{(number := number + 1)}"
        if name != wanted:
            cells.origin.note(f"There is a column {quoted(wanted)} already, so the new one is {quoted(name)}.")
        names = [*names, name]
        new.append(pl.Series(name, values.tolist() if getattr(values, "dtype", None) == "O" else values))
    typed = [
        column if column.dtype != pl.String or (found := columns.get(column.name, column)).dtype == pl.String else found
        for column in cells.table
    ]
    return Batch(
        [*(cells.header or cells.table.columns), *names[cells.table.width :]],
        cells.table.hstack(new),
        pl.DataFrame([*typed, *new]),
        decimal_comma=cells.origin.separator is not None and cells.origin.conventions.get("decimal") == ",",
    )


def _reading(cells: Cells, table: Typed, sources: Mapping[str, str], target: str | None, supervised: bool) -> Reading:
    origin = cells.origin
    columns = {name: column for name, column in table.columns.items() if name not in table.faults}
    features = features_of(cells, table, sources)
    values = None if target is None else features_of(cells, table, {target: target}).to_series()
    summary = f"Read {counted(cells.table.height, 'row')} and {counted(cells.table.width, 'column')} from {origin.name}"
    if supervised and values is not None and values.has_nulls():
        if values.null_count() == len(values):
            raise CartwheelError(f"The target {quoted(values.name)} is missing in every row of {origin.name}.")
        origin.note(f"Dropped {counted(values.null_count(), 'row')} with no target.")
        present = values.is_not_null()
        cells, features, values = cells.filter(present), features.filter(present), values.filter(present)
        columns = {name: column.filter(present) for name, column in columns.items()}
    return Reading(features, values, [f"{summary} ({origin.form}).", *origin.notes], cells, columns)


def _identifies(column: pl.Series) -> bool:
    """Text that hardly repeats, or whole numbers that never do and have a name like `id`."""
    is_named = _IDENTIFIER.fullmatch(column.name) is not None
    count = len(column) - column.null_count()
    if column.dtype == pl.String and (is_named or count >= _LEAST_IDENTIFIER_ROWS):
        head = column.head(200).drop_nulls()
        return head.n_unique() >= 0.9 * len(head) and column.drop_nulls().n_unique() >= 0.95 * count
    return is_named and column.dtype == pl.Int64 and column.drop_nulls().n_unique() == count > 2


def _is_numbered(names: Sequence[str]) -> bool:
    return all(re.fullmatch(r"x\d+", name) for name in names)


def _target_column(classes: Array | None) -> Column:
    kinds: dict[str, Kind] = {"b": "boolean", "i": "number", "u": "number", "f": "number", "M": "date"}
    if classes is None or classes.dtype.kind in kinds:
        return Column("", "number" if classes is None else kinds[classes.dtype.kind])
    return Column("", "text", tuple(map(level_name, classes)))
