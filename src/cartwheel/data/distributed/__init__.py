"""Blocks of rows on a Dask cluster. Only the modules inside this package import Dask."""

from collections.abc import Callable, Sequence
from typing import Any

from cartwheel.arrays import Array
from cartwheel.data.frames import is_distributed
from cartwheel.data.schema import Schema

__all__ = ["is_distributed", "lazily"]


def lazily(X: Any, schema: Schema, answer: Callable[[Any, int], Array], like: Array, names: str | Sequence[Any]) -> Any:
    """`answer(partition, n_jobs)` for each partition, once it is asked for. `like` is the answer for no rows.

    A data frame gives a series of one name, or a frame of several, with its own index. An array gives an array.
    """
    from cartwheel.data.distributed.partitions import PartitionPredictor

    return PartitionPredictor(answer, like, names).over(X, schema)
