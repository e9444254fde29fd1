"""Finding a model's columns in a file."""

import math
import re
from collections.abc import Mapping, Sequence

import polars as pl

from cartwheel.data.columns import unnamed
from cartwheel.data.schema import Column, Schema
from cartwheel.errors import CartwheelError, counted, suggestion
from cartwheel.files.reading.cells import Cells
from cartwheel.files.reading.names import folded, quoted, quoted_list
from cartwheel.files.reading.types.columns import Typed
from cartwheel.notes import Note


def matched(cells: Cells, schema: Schema, spare: int = 0) -> tuple[list[int], dict[str, str]]:
    """The indices of the table's columns, and the file's name for each of the model's columns.

    A column that the model does not use may be absent from a file with a header.

    `spare` is the number of columns that the file must have besides the model's.
    """
    origin, has_header = cells.origin, cells.header is not None
    indices = cells.used_indices()
    if not has_header and len(indices) < len(schema) + spare:
        # An empty column keeps its position, unless it is what a trailing separator leaves.
        indices = list(range(min(cells.table.width, max(len(schema) + spare, indices[-1] + 1))))
    elif not has_header and len(indices) == len(schema) and indices[-1] == len(schema) and not spare:
        raise CartwheelError(f"{origin.name} has an empty column and no header, so its columns cannot be told apart.")
    cells = cells.pick(indices)
    names = cells.table.columns
    if not has_header and len(names) == len(schema):
        return indices, dict(zip(schema.names, names, strict=True))

    sources = _by_name(schema.names, names)
    if schema.numbered and has_header and not sources:
        sources = {name: name[1:] for name in schema.names if name[1:] in names}
    is_by_name = has_header and (bool(sources) or not is_numbered(schema.names))
    absent = [it.name for it in schema.columns if it.name not in sources and (it.used or not is_by_name)]
    if not absent:
        return indices, sources
    if has_header and not is_numbered(schema.names):
        raise CartwheelError(
            f"{origin.name} lacks the model's column{'s' * (len(absent) > 1)} {quoted_list(absent)}."
            + suggestion(absent[0], set(names) - set(sources.values()))
        )
    positional = [name for index, name in enumerate(names) if not (has_header and cells.is_unnamed(index))]
    is_in_order = not is_numbered(schema.names) or schema.names[-1] == f"x{len(schema) - 1}"
    if len(positional) - len(schema) not in (0, 1) or not is_in_order or (has_header and sources):
        raise CartwheelError(
            f"{origin.name} has {counted(len(positional), 'column')}, which cannot be matched by name or by place to "
            f"the model's {len(schema):,}: {quoted_list(schema.names)}. Give the file a header with those names."
        )
    first = counted(len(schema), "column")
    origin.note(Note(f"Took the first {first} as the model's {quoted_list(schema.names)}, in that order."))
    return indices, dict(zip(schema.names, positional, strict=False))


def is_numbered(names: Sequence[str]) -> bool:
    return all(re.fullmatch(r"x\d+", name) for name in names)


def known_columns(schema: Schema, sources: Mapping[str, str]) -> dict[str, Column]:
    """The model's columns that the file has, by the file's names for them."""
    return {sources[column.name]: column for column in schema.columns if column.name in sources}


def features_of(cells: Cells, table: Typed, sources: Mapping[str, str], schema: Schema | None = None) -> pl.DataFrame:
    """The columns that `sources` picks, under its names, or else all those of `schema`.

    A fault is raised, unless it is in a column that the schema does not use. There, what is faulty is missing.
    """
    unused = {schema[feature].name for feature in schema.unused} if schema else set()
    for name in [source for name, source in sources.items() if name not in unused]:
        if name in table.faults:
            raise table.faults[name]
        column = unnamed(table.columns[name])
        if column.dtype == pl.Float64 and not math.isfinite(column.sum()) and (infinite := column.is_infinite()).any():
            raise cells.origin.error(
                cells.lines[infinite.arg_max() or 0],
                f"column {quoted(name)} has an infinite value. Correct it, or read it as missing with --missing inf.",
            )
    absent = pl.Series(dtype=pl.Float64).clear(cells.table.height if unused else 0)
    names = schema.names if schema else sources
    return pl.DataFrame([(table.columns[sources[name]] if name in sources else absent).alias(name) for name in names])


def _by_name(wanted: Sequence[str], names: Sequence[str]) -> dict[str, str]:
    """The file's name for each wanted column: an exact match, or else the only one that differs in case or spaces."""
    present = set(names)
    loose: dict[str, list[str]] = {}
    for name in present - set(wanted):
        loose.setdefault(folded(name), []).append(name)
    sources = {}
    for name in wanted:
        found = [name] if name in present else loose.pop(folded(name), [])
        if len(found) == 1:
            sources[name] = found[0]
    return sources
