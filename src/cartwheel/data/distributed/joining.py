"""One schema, and one list of classes, from what each partition found."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from cartwheel.arrays import Array
from cartwheel.data.encoding import NO_ROWS, NO_VALUES
from cartwheel.data.limits import refuse_many_levels
from cartwheel.data.schema import Column, Kind, Schema
from cartwheel.data.targets import class_target
from cartwheel.errors import CartwheelError

_WIDER: dict[frozenset[str], Kind] = {
    frozenset({"boolean", "number"}): "number",
    frozenset({"date", "datetime"}): "datetime",
}


def joined_schema(found: Sequence[tuple[Schema, list[bool]]]) -> tuple[Schema, set[int]]:
    """The table's schema, and the indices of columns whose kind differs between partitions, so that they must be text.

    `found` has each partition's schema, and for each of its columns whether every value is missing.
    """
    if not found:
        raise CartwheelError(NO_ROWS)
    first = found[0][0]
    for schema, _ in found:
        if schema.names != first.names:
            odd = sorted(set(schema.names) ^ set(first.names))
            raise CartwheelError(
                f"Some partitions lack the column {odd[0]!r}."
                if odd
                else "The partitions' columns are not in one order."
            )
    if all(all(all_missing) for _, all_missing in found):
        raise CartwheelError(NO_VALUES)
    columns, mixed = [], set()
    for index, name in enumerate(first.names):
        filled = [schema[index] for schema, all_missing in found if not all_missing[index]] or [first[index]]
        kinds = frozenset(column.kind for column in filled)
        if len(kinds) > 1 and kinds not in _WIDER:
            mixed.add(index)
        levels = tuple(sorted({level for column in filled for level in column.levels}))
        refuse_many_levels(name, len(levels))
        has_missing = any(schema[index].has_missing for schema, _ in found)
        columns.append(Column(name, _WIDER.get(kinds, filled[0].kind), levels, has_missing))
    return Schema(tuple(columns), first.named), mixed


def joined_classes(found: list[Array], name: str | None) -> Array:
    is_mixed = len({own.dtype.kind in "OU" for own in found}) > 1
    classes: Any = np.concatenate(found, dtype=object if is_mixed else None)
    if name:  # so that an error can name the column
        import pandas as pd

        classes = pd.Series(classes, name=name, dtype=classes.dtype)
    return class_target(classes, len(classes))[0]
