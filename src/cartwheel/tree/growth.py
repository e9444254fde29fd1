"""The growth loop that every search shares."""

from typing import Protocol

import numpy as np

from cartwheel import progress
from cartwheel.arrays import Integers, Mask
from cartwheel.kernels.records import OPEN
from cartwheel.kernels.tree.structure import take_best_first
from cartwheel.tree.nodes import Subtrees, Tree


class Grower(Protocol):
    def root(self) -> Tree:
        """One node for all the rows: OPEN if it may be split."""

    def expand(self, tree: Tree, frontier: Integers) -> list[Subtrees]:
        """Search open nodes. Each becomes a LEAF, or a split with new nodes below it, which may be OPEN.

        Open nodes that are not in `frontier` will never be asked for.
        """


def grow(search: Grower, max_leaf_nodes: int | None) -> Tree:
    """Grow a depth or more at a time. Under a cap on leaves, the result is that of best-first growth."""
    tree = search.root()
    while True:
        [frontier] = (tree.nodes["feature"] == OPEN).nonzero()
        if max_leaf_nodes is not None and len(tree) > 1:
            # New splits can only displace known ones, so a node that is out of reach now stays so.
            frontier = frontier[_best_first(tree, max_leaf_nodes - 1)[tree.parents[frontier]]]
        if not len(frontier) or max_leaf_nodes == 1:
            return tree.keeping(tree.is_split if max_leaf_nodes is None else _best_first(tree, max_leaf_nodes))
        progress.report(1 - tree.nodes["count"][frontier].sum() / tree.nodes["count"][0])
        tree = tree.grafted(search.expand(tree, frontier))


def _best_first(tree: Tree, leaf_count: int) -> Mask:
    taken = np.zeros(len(tree), bool)
    take_best_first(tree.nodes, min(leaf_count - 1, len(tree)), taken)
    return taken
