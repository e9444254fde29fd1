"""Dask's tables and columns as blocks of their partitions, and lazy work on them."""

import pickle
import uuid
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from operator import getitem
from typing import Any

import cloudpickle
import numpy as np

from cartwheel.arrays import Array
from cartwheel.data.distributed import is_distributed
from cartwheel.data.distributed.blocks import DaskBlocks
from cartwheel.data.distributed.runners import current_runner
from cartwheel.data.encoding import column_places
from cartwheel.data.frames import frame_of, refuse_shape
from cartwheel.data.schema import Schema
from cartwheel.errors import CartwheelError, RowError


class Source:
    """Partitions that `load(item, *args)` reads: a table, its target, its weights, and last some small facts."""

    def __init__(self, items: Sequence[Any], load: Callable[..., Sequence[Any]], args: tuple[Any, ...]) -> None:
        self._inputs, self._load, self._args = [(item,) for item in items], load, args

    def part(self, place: int) -> "Part":
        return Part(self, place)

    def start(self) -> DaskBlocks[Any]:
        loaded = DaskBlocks.made(current_runner(), self._load, self._inputs, *self._args)
        self._facts = loaded.map(getitem, -1)
        return loaded

    def facts(self) -> list[Any]:
        return self._facts.results()


@dataclass(frozen=True)
class Part:
    """It holds no result, so a worker can free a partition once it is encoded."""

    source: Source
    place: int


def partitions_of(*tables: Any) -> list[Any]:
    """Start computing the Dask collections among the tables, together, so that what they share is done once."""
    runner, found = current_runner(), list(tables)
    if isinstance(tables[0], Part):
        loaded = tables[0].source.start()
        return [table and loaded.map(getitem, table.place) for table in tables]
    lazy = {place: _in_whole_rows(table) for place, table in enumerate(tables) if is_distributed(table)}
    for frames in (True, False):  # Dask optimises the two families apart
        family = {place: table for place, table in lazy.items() if _is_frame(table) == frames}
        for place, futures in zip(family, runner.partitions(list(family.values())) if family else (), strict=True):
            found[place] = DaskBlocks(runner, futures)
    return found


class Answering:
    """Holds its model as bytes, under a name of its own, so that Dask neither hashes nor opens it."""

    def __init__(self, answer: Callable[[Any, int], Array], like: Array, names: str | Sequence[Any]) -> None:
        self._answer, self._like, self._names = cloudpickle.dumps(answer), like, names
        self._token, self.__name__ = uuid.uuid4().hex, "predict"

    def over(self, X: Any, schema: Schema) -> Any:
        """Columns are checked now, and values when their partition is computed."""
        X, like = _in_whole_rows(X), self._like
        if _is_frame(X):
            empty = X._meta
            refuse_shape(empty.shape)
            column_places(frame_of(empty), schema)
            return X.map_partitions(self, meta=self(empty), enforce_metadata=False)
        refuse_shape(X.shape)
        column_places(frame_of(np.empty((0, X.shape[1]))), schema)
        chunks = X.chunks[:1] + tuple((size,) for size in like.shape[1:])
        return X.map_blocks(self, chunks=chunks, drop_axis=[1] if like.ndim == 1 else None, meta=like, dtype=like.dtype)

    def __dask_tokenize__(self) -> str:
        return self._token

    def __call__(self, part: Any, partition_info: Any = None, block_id: Any = None) -> Any:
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


def _is_frame(table: Any) -> bool:
    return hasattr(table, "map_partitions")


def _in_whole_rows(table: Any) -> Any:
    if _is_frame(table) and hasattr(table, "ndim"):
        return table
    if not hasattr(table, "rechunk"):
        raise CartwheelError(f"A table on Dask must be a DataFrame or an array, not a {type(table).__name__}.")
    return table.rechunk(dict.fromkeys(range(1, table.ndim), -1)) if any(n > 1 for n in table.numblocks[1:]) else table
