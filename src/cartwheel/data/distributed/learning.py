"""A table, a target and weights in partitions, checked and encoded where they lie.

Each partition is first encoded on its own, by the code that encodes a local table. What they found is
then joined into one schema, and their codes are mapped to it. They need not be cut alike.
"""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import pairwise
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np
from dask.task_spec import DataNode, List

from cartwheel.arrays import Array, Floats, Integers
from cartwheel.data.blocks import Rows
from cartwheel.data.columns import Values
from cartwheel.data.distributed.blocks import DaskBlocks
from cartwheel.data.distributed.joining import joined_classes, joined_schema
from cartwheel.data.distributed.partitions import partitions_of
from cartwheel.data.distributed.runners import Runner
from cartwheel.data.encoding import NO_ROWS, NO_VALUES, chosen_indices, encode, learn_unchecked
from cartwheel.data.levels import learn_levels
from cartwheel.data.recoding import encode_values
from cartwheel.data.schema import Schema
from cartwheel.data.targets import (
    NO_WEIGHT,
    class_target,
    numeric_target,
    refuse_other_length,
    row_weights,
    target_name,
    target_subject,
    unsigned_weights,
)
from cartwheel.errors import CartwheelError, RowError

# Neighbouring partitions are joined up to this size, since each block costs a few tasks in every pass.
_JOINED_CELLS = 1 << 22
_LEAST_BLOCKS = 8


class Learnt(NamedTuple):
    schema: Schema
    blocks: DaskBlocks[Rows]  # none is empty
    row_count: int
    classes: Array | None
    target: str | None


class _Found(NamedTuple):
    """What one partition tells the client."""

    row_count: int
    facts: Any = None
    error: CartwheelError | None = None


class _Encoded(NamedTuple):
    found: _Found
    values: Any = None


TargetEncoder = Callable[[Any, int], Floats]  # from a target and its length
PartTarget = Callable[[_Encoded], Floats]


class _Parts(NamedTuple):
    """The partitions that have rows."""

    futures: list[Any]
    bounds: Integers
    facts: list[Any]

    def between(self, start: int, stop: int) -> list[tuple[Any, slice]]:
        indices = range(np.searchsorted(self.bounds, start, "right") - 1, np.searchsorted(self.bounds, stop))
        return [(self.futures[at], slice(max(0, start - self.bounds[at]), stop - self.bounds[at])) for at in indices]


def learn_distributed(
    X: Any, y: Any = None, sample_weight: Any = None, categorical_features: Any = None, target: str | None = None
) -> Learnt:
    """`target` is "numbers", "classes", or None where there is none."""
    table, column, weights = partitions_of(X, y, sample_weight)
    learning = table.map(_encoded, _learn_table, categorical_features)
    del table  # frees each partition as soon as it is encoded
    column = _started(column, _learn_classes if target == "classes" else _learn_numbers)
    weights = _started(weights, _learn_weights)
    parts = _finished(learning)
    schema, mixed = joined_schema([(own, [not column.used for column in own.columns]) for own, _ in parts.facts])
    if mixed:  # as in one local column of mixed values, they all become levels
        chosen = chosen_indices("categorical_features", categorical_features, schema.names) | mixed
        return learn_distributed(X, y, sample_weight, sorted(chosen), target)
    schema = _completed(schema, parts.facts)
    row_count = int(parts.bounds[-1])
    weights = _weights(weights, row_count)
    classes, name = None, None
    if isinstance(column, DaskBlocks):
        column = _finished(column)
        name = column.facts[0][0] if column.facts else None
        refuse_other_length(target_subject(name), int(column.bounds[-1]), row_count)
        classes = joined_classes([own for _, own in column.facts], name) if target == "classes" else None
    elif target == "classes":
        name, (classes, column) = target_name(y), class_target(y, row_count)
    elif target:
        name, column = target_name(y), numeric_target(y, row_count)
    target_of: PartTarget = partial(_as_classes, classes=classes) if target == "classes" else attrgetter("values")
    blocks = _assembled(learning.runner, parts, column, weights, schema, target_of)
    return Learnt(schema, blocks, row_count, classes, name)


def encode_distributed(
    X: Any, y: Any, sample_weight: Any, schema: Schema, encode_target: TargetEncoder = numeric_target
) -> DaskBlocks[Rows]:
    """New rows, in the encoding of a fitted model."""
    table, column, weights = partitions_of(X, y, sample_weight)
    encoding = table.map(_encoded, _encode_table, schema)
    del table
    column = _started(column, _encode_target, encode_target)
    weights = _started(weights, _learn_weights)
    parts = _finished(encoding)
    if not (row_count := int(parts.bounds[-1])):
        raise CartwheelError(NO_ROWS)
    if isinstance(column, DaskBlocks):
        column = _finished(column)
        refuse_other_length(target_subject(target_name(y)), int(column.bounds[-1]), row_count)
    elif y is not None:
        column = encode_target(y, row_count)
    return _assembled(encoding.runner, parts, column, _weights(weights, row_count), schema, attrgetter("values"))


def _started(column: Any, learn: Callable[..., tuple[Any, Array]], *args: Any) -> Any:
    return column.map(_encoded, learn, *args) if isinstance(column, DaskBlocks) else column


def _encoded(part: Any, learn: Callable[..., tuple[Any, Array]], *args: Any) -> _Encoded:
    """`learn(part, *args)`. An error is returned, not raised, so that the client can report the table's first."""
    if not len(part):
        return _Encoded(_Found(0))
    try:
        facts, values = learn(part, *args)
    except CartwheelError as error:
        return _Encoded(_Found(len(part), error=error.with_traceback(None)))
    # A column may be a view that keeps its whole table alive, unknown to the worker's count of memory.
    return _Encoded(_Found(len(part), facts), values.copy() if values.ndim == 1 else values)


def _learn_table(part: Any, categorical_features: Any) -> tuple[tuple[Schema, list[list[int]]], Array]:
    """The partition's schema with the number of rows of each level of each column, and its matrix."""
    schema, matrix = learn_unchecked(part, categorical_features, n_jobs=1, is_partition=True)
    counts: list[list[int]] = [
        np.bincount(codes[codes >= 0].astype(np.intp)).tolist() if column.levels else []
        for column, codes in zip(schema.columns, matrix.T, strict=True)
    ]
    return (schema, counts), matrix


def _completed(schema: Schema, found: list[tuple[Schema, list[list[int]]]]) -> Schema:
    """The joined schema, with what only all the rows can show: the levels, and which columns are empty."""
    columns = []
    for feature, column in enumerate(schema.columns):
        filled = [own[feature] for own, _ in found if own[feature].used]
        column = replace(column, used=bool(filled), subtype=filled[0].subtype if filled else None)
        if column.kind == "text":
            totals: Counter[str] = Counter()
            for own, counts in found:
                totals.update(dict(zip(own[feature].levels, counts[feature], strict=True)))
            column = learn_levels(column, totals, as_written=any(own.verbatim for own in filled))[0]
            column = replace(column, used=bool(column.levels))
        columns.append(column)
    if not any(column.used for column in columns):
        raise CartwheelError(NO_VALUES)
    return replace(schema, columns=tuple(columns), numbered=found[0][0].numbered)


def _encode_table(part: Any, schema: Schema) -> tuple[None, Array]:
    return None, encode(part, schema, n_jobs=1)


def _learn_numbers(part: Any) -> tuple[tuple[str | None, None], Floats]:
    return (target_name(part), None), numeric_target(part, len(part))


def _learn_classes(part: Any) -> tuple[tuple[str | None, Array], Floats]:
    classes, codes = class_target(part, len(part))
    return (target_name(part), classes), codes


def _encode_target(part: Any, encode_target: TargetEncoder) -> tuple[None, Floats]:
    return None, encode_target(part, len(part))


def _learn_weights(part: Any) -> tuple[tuple[bool, None], Floats]:
    weights = unsigned_weights(part, len(part))
    return (bool(weights.any()), None), weights


def _found(encoded: _Encoded) -> _Found:
    return encoded.found


def _finished(blocks: DaskBlocks[_Encoded]) -> _Parts:
    found = blocks.each(_found)
    bounds = np.cumsum([0] + [own.row_count for own in found])
    if errors := [(own.error, start) for own, start in zip(found, bounds.tolist(), strict=False) if own.error]:
        error, start = errors[0]
        if isinstance(error, RowError):
            alike = [other for other, _ in errors if isinstance(other, RowError) and other.before == error.before]
            raise error.moved(start, sum(other.count for other in alike))
        raise error
    indices = np.flatnonzero(np.diff(bounds)).tolist()
    return _Parts([blocks.futures[at] for at in indices], np.unique(bounds), [found[at].facts for at in indices])


def _weights(weights: Any, row_count: int) -> Any:
    if np.isscalar(weights):
        row_weights(weights, 1)
        return float(weights)  # type: ignore[arg-type]
    if not isinstance(weights, DaskBlocks):
        return row_weights(weights, row_count)
    parts = _finished(weights)
    refuse_other_length("sample_weight", int(parts.bounds[-1]), row_count)
    if not any(weighs for weighs, _ in parts.facts):
        raise CartwheelError(NO_WEIGHT)
    return parts


def _assembled(
    runner: Runner, table: _Parts, target: Any, weights: Any, schema: Schema, target_of: PartTarget
) -> DaskBlocks[Rows]:
    def slices(column: Any, start: int, stop: int) -> Any:
        if isinstance(column, _Parts):
            return List(*(List(future, span) for future, span in column.between(start, stop)))
        return DataNode(None, column[start:stop] if isinstance(column, np.ndarray) else column)

    bounds = _block_bounds(table.bounds.tolist(), len(schema))
    inputs = [
        (start, *(slices(column, start, stop) for column in (table, target, weights)))
        for start, stop in pairwise(bounds)
    ]
    return DaskBlocks.from_calls(runner, _rows, inputs, schema, target_of)


def _block_bounds(bounds: list[int], width: int) -> list[int]:
    most = min(_JOINED_CELLS // width, bounds[-1] // _LEAST_BLOCKS)
    kept = [0]
    for bound, following in pairwise(bounds[1:]):
        if following - kept[-1] > most:
            kept.append(bound)
    return [*kept, bounds[-1]]


def _rows(first: int, table: Any, target: Any, weight: Any, schema: Schema, target_of: PartTarget) -> Rows:
    matrix = _end_to_end([_recoded(part, schema) for part, _ in table])
    if isinstance(target, list):
        target = _end_to_end([target_of(part)[span] for part, span in target])
    if isinstance(weight, list):
        weight = _end_to_end([part.values[span] for part, span in weight])
    return Rows(matrix, target, np.full(len(matrix), weight) if isinstance(weight, float) else weight, first)


def _end_to_end(arrays: list[Array]) -> Array:
    return arrays[0] if len(arrays) == 1 else np.concatenate(arrays)


def _recoded(part: _Encoded, schema: Schema) -> Array:
    """The partition's matrix, with the codes of the whole table's schema."""
    if part.found.facts is None:
        return part.values
    own_schema, matrix = part.found.facts[0], part.values
    for feature, (own, column) in enumerate(zip(own_schema.columns, schema.columns, strict=True)):
        if (own.kind, own.levels) != (column.kind, column.levels):
            matrix = matrix.astype(np.float64, order="F") if matrix is part.values else matrix
            values = matrix[:, feature]
            if own.kind == "text":
                values = np.nan_to_num(values, nan=-1).astype(np.intp)
            matrix[:, feature] = encode_values(Values(own.kind, values, own.levels), column)
    return matrix


def _as_classes(part: _Encoded, classes: Any) -> Floats:
    """The partition's class codes, as indices into the whole table's `classes`."""
    own = part.found.facts[1]
    return np.searchsorted(classes, own).astype(np.float64)[part.values.astype(np.intp)]
