"""Splitters propose a split for each open node of a model tree. They change neither the tree nor its rows.

`screened` is the default, with `candidates`, `node_bins` and `threshold_refinement`. `exhaustive` is the classic.
"""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from cartwheel.arrays import Array, Floats, Integers
from cartwheel.data.blocks import Blocks
from cartwheel.tree.linear.evidence import Requirement
from cartwheel.tree.linear.node_fits import NodeFits, joined_fits
from cartwheel.tree.linear.row_sums import GroupedRows, NodeSplits, joined_splits


class OpenNodes(NamedTuple):
    """Some of the newest nodes."""

    indices: Integers  # among them
    moments: Floats  # (nodes, regressors, regressors)
    fits: NodeFits
    grids: Integers  # (nodes, columns, GRID_FIELDS): see `node_bins`
    required: Requirement  # of their splits


class Proposal(NamedTuple):
    """A split for each of some nodes. The last three have two items a split: its left and then its right child's."""

    splits: NodeSplits
    prices: Floats  # of having picked each among its column's splits, in log evidence
    moments: list[Floats]
    fits: NodeFits
    grids: Integers

    def take(self, indices: Integers) -> "Proposal":
        children = (2 * indices[:, None] + (0, 1)).ravel()
        moments, fits = [self.moments[child] for child in children.tolist()], self.fits.take(children)
        return Proposal(self.splits.take(indices), self.prices[indices], moments, fits, self.grids[children])


def joined_proposals(parts: Sequence[Proposal]) -> Proposal:
    splits, prices, moments, fits, grids = zip(*parts, strict=True)
    matrices = [matrix for part in moments for matrix in part]
    return Proposal(joined_splits(splits), np.concatenate(prices), matrices, joined_fits(fits), np.concatenate(grids))


class Splitter(Protocol):
    features: Integers  # that it may split on
    bytes_per_node: int  # of its working memory
    root_grid: Array

    def propose(self, grouped: Blocks[GroupedRows], nodes: OpenNodes) -> Proposal | None:
        """The best split of each node. Those that will not meet the requirement may be left out."""
