"""Two ways to a node's split. `trials` is the default, with `screening` and `zooming`. `exhaustive` is the classic."""

from typing import NamedTuple, Protocol

from cartwheel.arrays import Array, Floats, Integers
from cartwheel.data.blocks import Blocks
from cartwheel.tree.linear.evidence import Bar
from cartwheel.tree.linear.node_fits import Fits
from cartwheel.tree.linear.row_sums import Level, Splits


class Nodes(NamedTuple):
    """Some of the newest nodes."""

    places: Integers  # among them
    moments: Floats
    fits: Fits
    grids: Integers  # by which each is screened
    bar: Bar  # that their splits must clear


class Proposal(NamedTuple):
    """A split for some nodes, with the left and then the right child of each."""

    splits: Splits
    prices: Floats  # of having picked each among its column's splits, in log evidence
    moments: Floats
    fits: Fits
    grids: Integers


class Splitter(Protocol):
    bytes_per_node: int
    root_grid: Array

    def propose(self, level: Blocks[Level], nodes: Nodes) -> Proposal | None:
        """The best split of each node. Those that will not clear the bar may be left out."""
