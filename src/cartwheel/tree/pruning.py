"""Cost-complexity pruning. It gives the splits to keep, for `Tree.keeping`."""

from dataclasses import dataclass

import numpy as np

from cartwheel.arrays import Floats, Integers, Mask
from cartwheel.kernels.tree.criteria import TIE
from cartwheel.kernels.tree.structure import find_alphas
from cartwheel.tree.nodes import Tree

# Beyond this many trees, a path keeps one for each 1% of growth in size.
_EVERY_TREE_UP_TO = 1_000


@dataclass(frozen=True, eq=False)
class PruningPath:
    """The best trees for falling prices of a leaf, from the root alone to the whole tree.

    Prices and errors are per unit of weight, as scikit-learn's `ccp_alpha` and impurities are.
    """

    leaves: Integers
    alpha: Floats  # the least price at which the tree is the best
    error: Floats  # on the training rows
    cv_error: Floats | None = None
    cv_standard_error: Floats | None = None


def weakest_link_prices(tree: Tree, costs: Floats) -> Floats:
    """For each node, the price of a leaf at which its split stops paying, if nodes as leaves have these costs."""
    prices = np.empty(len(tree))
    find_alphas(tree.nodes, costs.copy(), np.empty((len(tree), 3)), np.empty((len(tree), 3), np.int64), prices)
    return prices


def with_alphas(tree: Tree) -> Tree:
    """The tree with those prices for its training costs, per unit of weight."""
    return tree.with_field("alpha", weakest_link_prices(tree, tree.nodes["cost"]) / tree.nodes["weight"][0])


def pruning_path(tree: Tree) -> PruningPath:
    """Of a tree that has its alphas."""
    least_error = tree.nodes["cost"][tree.leaves].sum() / tree.nodes["weight"][0]
    return path_of_prices(tree.nodes["alpha"][tree.is_split], least_error)


def path_of_prices(prices: Floats, least_error: float) -> PruningPath:
    """From the price of each split, and the error of the whole tree."""
    # Item k is the price at which the tree with k splits gains its next one.
    alphas = np.sort(np.concatenate((prices, [0.0])))[::-1]
    ends_group = np.concatenate(([True], alphas[:-1] * (1 - TIE) > alphas[1:]))
    ends_group[-1] = True
    split_counts = ends_group.nonzero()[0]
    if len(split_counts) > _EVERY_TREE_UP_TO:
        steps = np.diff(np.floor(100 * np.log1p(split_counts)), append=np.inf)
        split_counts = split_counts[(steps > 0) | (np.arange(len(steps)) < _EVERY_TREE_UP_TO)]
    # Splits that collapse together gain their common alpha each, on average.
    forgone = alphas[::-1].cumsum()[::-1]
    return PruningPath(split_counts + 1, alphas[split_counts], least_error + forgone[split_counts])


def splits_worth(tree: Tree, alpha: float) -> Mask:
    return tree.nodes["alpha"] > alpha * (1 + TIE)


def splits_by_strength(tree: Tree) -> Integers:
    """The splits, in the reverse of the order in which pruning takes them away."""
    return tree.splits[(-tree.nodes["alpha"][tree.splits]).argsort(kind="stable")]


def strongest_splits(tree: Tree, leaf_count: int) -> Mask:
    """The splits that leave `leaf_count` leaves, or all. Between two trees of the path, upper splits go first."""
    kept = np.zeros(len(tree), bool)
    kept[splits_by_strength(tree)[: leaf_count - 1]] = True
    return kept


def losses_by_size(tree: Tree, losses: Floats) -> Floats:
    """The total loss of the tree pruned to 1, 2, 3, ... leaves, from that of each node as a leaf, along axis 0."""
    splits = splits_by_strength(tree)
    lefts = tree.nodes["left"][splits]
    return np.concatenate([losses[:1], losses[lefts] + losses[lefts + 1] - losses[splits]]).cumsum(axis=0)
