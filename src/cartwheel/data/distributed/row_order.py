"""Keeping the rows of a Dask table paired with their targets, weights and predictions.

A shuffle, which lies behind a merge, a sort or a new index, orders rows differently each time that it runs.
And Dask's optimiser may give each user of a shuffled table a shuffle of its own, with fewer columns. Rows can be
paired by position only if they come out of the same shuffle in the same computation.
"""

import re
from collections.abc import Iterator, Sequence
from typing import Any

import dask
from dask.base import collections_to_expr

from cartwheel.errors import CartwheelError

# Dask's names for tasks. Shuffles on disk or between peers keep the order in which rows happen to arrive.
_UNORDERED_SHUFFLE = re.compile("diskshuffle-|shuffle-transfer-|hash-join-transfer-")
# The others' order depends only on the partitions, but Dask joins those of Parquet by how many columns are read.
_ANY_SHUFFLE = re.compile(f"{_UNORDERED_SHUFFLE.pattern}|taskshuffle-|simpleshuffle-|broadcastjoin-")
_PARQUET_READ = re.compile("read_?parquet")

_CAUSE = "Dask orders rows differently each time that it computes a merge, a sort or a shuffle"
_ADVICE = "Use columns of one Dask DataFrame, as in table[columns] and table[target], or call table.persist() first."


def is_frame(table: Any) -> bool:
    return hasattr(table, "map_partitions")


def refuse_unpaired(tables: Sequence[Any]) -> None:
    """Raise unless the tables, Dask's or local, have the same shuffles behind them."""
    if len(tables) < 2:
        return
    shuffles = [_shuffles(table.__dask_graph__()) if dask.is_dask_collection(table) else set() for table in tables]
    computed_apart = len(set(map(is_frame, tables))) > 1
    if any(shuffles) and (computed_apart or any(own != shuffles[0] for own in shuffles)):
        raise CartwheelError(f"The rows of X cannot be paired with their targets or weights: {_CAUSE}. {_ADVICE}")


def joint_graph(frames: Sequence[Any]) -> tuple[dict[Any, Any], list[list[Any]]]:
    """One task graph for data frames, in which they share their shuffles, and each frame's keys in it."""
    # With this method, a partition that is lost with its worker comes back in the same order.
    with dask.config.set({"dataframe.shuffle.method": "tasks"}):
        logical = collections_to_expr(list(frames))
        plan = logical.optimize()
        if len({frozenset(_task_names(own.__dask_graph__(), _ANY_SHUFFLE)) for own in plan.operands}) > 1:
            plan = logical.lower_completely()
        return plan.__dask_graph__(), plan.__dask_keys__()


def anchors(frame: Any) -> list[Any]:
    """Empty frames that claim every column of `frame`, and of the tables that it is derived from row by row.

    While a result depends on them, the optimiser cannot shuffle or partition those tables anew for another user.
    """
    from dask.dataframe.dask_expr import new_collection

    sources = [frame, *map(new_collection, _row_sources(frame.expr))]
    return [source.map_partitions(_no_rows, meta=source._meta, enforce_metadata=False) for source in sources]


def refusing_unordered(array: Any) -> Any:
    """The array or, if its rows have no repeatable order, one that raises when it is computed.

    An array has no index by which to pair results with rows. The error waits, since nobody may ask for `labels_`.
    """
    is_unordered = _task_names(array.__dask_graph__(), _UNORDERED_SHUFFLE)
    return array.map_blocks(_refuse_block, meta=array._meta) if is_unordered else array


def _refuse_block(_block: Any) -> None:
    raise CartwheelError(f"Results cannot be paired with the rows of this array: {_CAUSE}. {_ADVICE}")


def _shuffles(graph: Any) -> set[str]:
    """The names of the shuffles in a graph whose order another computation might not repeat."""
    return _task_names(graph, _ANY_SHUFFLE if _task_names(graph, _PARQUET_READ) else _UNORDERED_SHUFFLE)


def _task_names(graph: Any, pattern: re.Pattern[str]) -> set[str]:
    return set(filter(pattern.search, {str(key[0]) for key in graph if isinstance(key, tuple)}))


def _row_sources(expression: Any) -> Iterator[Any]:
    """The nearest ancestors of an expression that are not computed one partition at a time."""
    from dask.dataframe.dask_expr._expr import Blockwise

    waiting, seen = [expression], set()
    while waiting:
        if (node := waiting.pop())._name not in seen and node.ndim:
            seen.add(node._name)
            if isinstance(node, Blockwise):
                waiting += node.dependencies()
            else:
                yield node


def _no_rows(partition: Any) -> Any:
    return partition[:0]
