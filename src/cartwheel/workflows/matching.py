"""Finding a model's columns in a file."""

import math
import re
from collections.abc import Mapping, Sequence

import polars as pl

from cartwheel.data.columns import unnamed
from cartwheel.data.schema import Schema
from cartwheel.errors import CartwheelError, counted, suggestion
from cartwheel.files.reading.cells import Cells
from cartwheel.files.reading.names import folded, quoted, quoted_list
from cartwheel.files.reading.types.columns import Typed


def matched(cells: Cells, schema: Schema, spare: int = 0) -> tuple[list[int], dict[str, str]]:
    """The places of the table's columns, and among those, the name of the one for each of the model's.

    `spare` is the number of columns that the file must have besides the model's.
    """
    origin, has_header = cells.origin, cells.header is not None
    places = cells.used_places()
    if not has_header and len(places) < len(schema) + spare:
        # An empty column holds its place, unless it is what a trailing separator leaves.
        places = list(range(min(cells.table.width, max(len(schema) + spare, places[-1] + 1))))
    elif not has_header and len(places) == len(schema) and places[-1] == len(schema) and not spare:
        raise CartwheelError(f"{origin.name} has an empty column and no header, so its columns cannot be told apart.")
    cells = cells.pick(places)
    names = cells.table.columns
    if not has_header and len(names) == len(schema):
        return places, dict(zip(schema.names, names, strict=True))

    sources = _by_name(schema.names, names)
    absent = [name for name in schema.names if name not in sources]
    if not absent:
        return places, sources
    if has_header and not is_numbered(schema.names):
        raise CartwheelError(
            f"{origin.name} lacks the model's column{'s' * (len(absent) > 1)} {quoted_list(absent)}."
            + suggestion(absent[0], set(names) - set(sources.values()))
        )
    placed = [name for place, name in enumerate(names) if not (has_header and cells.is_unnamed(place))]
    is_in_order = not is_numbered(schema.names) or schema.names[-1] == f"x{len(schema) - 1}"
    if len(placed) - len(schema) not in (0, 1) or not is_in_order or (has_header and sources):
        raise CartwheelError(
            f"{origin.name} has {counted(len(placed), 'column')}, which cannot be matched by name or by place to "
            f"the model's {len(schema):,}: {quoted_list(schema.names)}. Give the file a header with those names."
        )
    origin.note(
        f"Took the first {counted(len(schema), 'column')} as the model's {quoted_list(schema.names)}, in that order."
    )
    return places, dict(zip(schema.names, placed, strict=False))


def is_numbered(names: Sequence[str]) -> bool:
    return all(re.fullmatch(r"x\d+", name) for name in names)


def features_of(cells: Cells, table: Typed, sources: Mapping[str, str]) -> pl.DataFrame:
    """The columns that `sources` picks, under its names. A fault in any of them is raised."""
    for name in sources.values():
        if name in table.faults:
            raise table.faults[name]
        column = unnamed(table.columns[name])
        if column.dtype == pl.Float64 and not math.isfinite(column.sum()) and (infinite := column.is_infinite()).any():
            raise cells.origin.error(
                cells.lines[infinite.arg_max() or 0],
                f"column {quoted(name)} has an infinite value. Correct it, or read it as missing with --missing inf.",
            )
    return pl.DataFrame([table.columns[source].alias(name) for name, source in sources.items()])


def _by_name(wanted: Sequence[str], names: Sequence[str]) -> dict[str, str]:
    """Exact names first; then letter case and spaces are forgiven, where one column is left that fits."""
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
