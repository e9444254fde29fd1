"""The rows of one block, grouped by the newest nodes of a growing tree."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from cartwheel.arrays import Array, Integers
from cartwheel.kernels.lanes import LANES
from cartwheel.kernels.tree.partition import regroup


class NodePartition(NamedTuple):
    """It is never changed, since on Dask a lost block is computed again.

    `find_sides` is one of the kernels that say which way each row goes, and `args` are its own arguments.
    """

    order: Array  # row numbers, and LANES spare items
    runs: Integers  # (nodes, 2): the start and the stop of each node's rows in `order`

    @classmethod
    def of_root(cls, rows: Integers) -> "NodePartition":
        return cls(np.concatenate([rows, np.zeros(LANES, rows.dtype)]).astype(np.uint32), np.array([[0, len(rows)]]))

    @property
    def counts(self) -> Integers:
        return self.runs[:, 1] - self.runs[:, 0]

    def children(self, nodes: Integers, find_sides: Callable[..., None], *args: Any) -> "NodePartition":
        """The left and then the right rows of each of `nodes`, in their old order."""
        return self._regrouped(nodes, 2, find_sides, args)

    def left_sides(self, nodes: Integers, find_sides: Callable[..., None], *args: Any) -> "NodePartition":
        """The left rows alone. A node may be named several times, for several splits."""
        return self._regrouped(nodes, 1, find_sides, args)

    def _regrouped(
        self, nodes: Integers, side_count: int, find_sides: Callable[..., None], args: tuple[Any, ...]
    ) -> "NodePartition":
        runs, bounds = self.runs.take(nodes, axis=0), np.zeros(side_count * len(nodes) + 1, np.int64)
        size = (runs[:, 1] - runs[:, 0]).sum() + LANES
        sides, order = np.empty(size, np.uint8), np.empty(size, np.uint32)
        find_sides(self.order, runs, *args, sides)
        regroup(self.order, runs, sides, side_count, order, bounds[1:])
        return NodePartition(order, bounds.repeat(2)[1:-1].reshape(-1, 2))
