"""Dask's tables and columns as blocks of their partitions, and lazy work on them."""

import pickle
import uuid
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from operator import getitem
from typing import Any

import cloudpickle
import numpy as np

from cartwheel.arrays import Array
from cartwheel.data.distributed.blocks import DaskBlocks
from cartwheel.data.distributed.row_order import anchors, is_frame, joint_graph, refuse_unpaired, refusing_unordered
from cartwheel.data.distributed.runners import current_runner
from cartwheel.data.encoding import column_indices
from cartwheel.data.frames import frame_of, is_distributed, refuse_shape
from cartwheel.data.schema import Schema
from cartwheel.errors import CartwheelError, RowError


class Source:
    """Partitions read by workers. `load(item, *args)` returns a table, its target, its weights, and metadata."""

    def __init__(self, items: Sequence[Any], load: Callable[..., Sequence[Any]], args: tuple[Any, ...]) -> None:
        self._inputs, self._load, self._args = [(item,) for item in items], load, args

    def part(self, index: int) -> "Part":
        return Part(self, index)

    def start(self) -> DaskBlocks[Any]:
        loaded = DaskBlocks.from_calls(current_runner(), self._load, self._inputs, *self._args)
        self._facts = loaded.map(getitem, -1)
        return loaded

    def facts(self) -> list[Any]:
        return self._facts.results()


@dataclass(frozen=True)
class Part:
    """The table, target or weights of a `Source`. It holds no future, so a partition is freed once it is encoded."""

    source: Source
    index: int


def partitions_of(*tables: Any) -> list[Any]:
    """The tables, with `DaskBlocks` of partitions for each one that is distributed. What they share is done once."""
    runner = current_runner()
    if isinstance(tables[0], Part):
        loaded = tables[0].source.start()
        return [table and loaded.map(getitem, table.index) for table in tables]
    found = [_in_whole_rows(table) if is_distributed(table) else table for table in tables]
    refuse_unpaired([table for table in found if table is not None and not np.isscalar(table)])
    lazy = {index: table for index, table in enumerate(found) if is_distributed(table)}
    # Dask optimises frames and arrays apart.
    if frames := {index: table for index, table in lazy.items() if is_frame(table)}:
        graph, keys = joint_graph(list(frames.values()))
        futures = iter(runner.start(graph, list(chain(*keys))))
        for index, own in zip(frames, keys, strict=True):
            found[index] = DaskBlocks(runner, list(islice(futures, len(own))))
    if arrays := {index: table for index, table in lazy.items() if not is_frame(table)}:
        for index, chunks in zip(arrays, runner.chunks(list(arrays.values())), strict=True):
            found[index] = DaskBlocks(runner, chunks)
    return found


class PartitionPredictor:
    """A model's method as a function of one partition. It is kept pickled, so Dask neither hashes nor inspects it."""

    def __init__(self, answer: Callable[[Any, int], Array], like: Array, names: str | Sequence[Any]) -> None:
        self._answer, self._like, self._names = cloudpickle.dumps(answer), like, names
        self._token, self.__name__ = uuid.uuid4().hex, "predict"

    def over(self, X: Any, schema: Schema) -> Any:
        """The lazy result for all of `X`. Columns are checked now, and values when their partition is computed."""
        X, like = _in_whole_rows(X), self._like
        if is_frame(X):
            empty = X._meta
            refuse_shape(empty.shape)
            column_indices(frame_of(empty), schema)
            return X.map_partitions(self, *anchors(X), meta=self(empty), enforce_metadata=False)
        refuse_shape(X.shape)
        column_indices(frame_of(np.empty((0, X.shape[1]))), schema)
        X = refusing_unordered(X)
        chunks = X.chunks[:1] + tuple((size,) for size in like.shape[1:])
        return X.map_blocks(self, chunks=chunks, drop_axis=[1] if like.ndim == 1 else None, meta=like, dtype=like.dtype)

    def __dask_tokenize__(self) -> str:
        return self._token

    def __call__(self, part: Any, *_anchors: Any, partition_info: Any = None, block_id: Any = None) -> Any:
        try:
            values = pickle.loads(self._answer)(part, 1) if len(part) else self._like
        except RowError as error:
            number = partition_info["number"] if partition_info else block_id[0]
            raise error.within(f"partition {number + 1:,}") from None
        if isinstance(part, np.ndarray):
            return values
        import pandas as pd

        if isinstance(self._names, str):
            return pd.Series(values, part.index, dtype="str" if values.dtype.kind in "OU" else None, name=self._names)
        return pd.DataFrame(values, part.index, list(self._names))


def _in_whole_rows(table: Any) -> Any:
    if is_frame(table) and hasattr(table, "ndim"):
        return table
    if not hasattr(table, "rechunk"):
        raise CartwheelError(f"A table on Dask must be a DataFrame or an array, not a {type(table).__name__}.")
    return table.rechunk(dict.fromkeys(range(1, table.ndim), -1)) if any(n > 1 for n in table.numblocks[1:]) else table
