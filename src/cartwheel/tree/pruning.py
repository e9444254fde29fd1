"""Cost-complexity and reduced-error pruning. Each gives the splits to keep, for `Tree.keeping`."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from cartwheel.arrays import Floats, Integers, Mask
from cartwheel.data.blocks import Blocks, Rows
from cartwheel.kernels.tree.criteria import TIE
from cartwheel.kernels.tree.structure import find_alphas, keep_useful_splits
from cartwheel.tree.nodes import Tree
from cartwheel.tree.routing import node_losses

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


def with_alphas(tree: Tree) -> Tree:
    """The tree with the price of a leaf, per unit of weight, at which each of its splits stops paying."""
    alphas = np.empty(len(tree))
    pooled, links = np.empty((len(tree), 3)), np.empty((len(tree), 3), np.int64)
    find_alphas(tree.nodes, tree.nodes["cost"].copy(), pooled, links, alphas)
    return tree.with_field("alpha", alphas / tree.nodes["weight"][0])


def pruning_path(tree: Tree) -> PruningPath:
    # Item k is the price at which the tree with k splits gains its next one.
    alphas = np.sort(np.concatenate((tree.nodes["alpha"][tree.is_split], [0.0])))[::-1]
    ends_group = np.concatenate(([True], alphas[:-1] * (1 - TIE) > alphas[1:]))
    ends_group[-1] = True
    split_counts = ends_group.nonzero()[0]
    if len(split_counts) > _EVERY_TREE_UP_TO:
        steps = np.diff(np.floor(100 * np.log1p(split_counts)), append=np.inf)
        split_counts = split_counts[(steps > 0) | (np.arange(len(steps)) < _EVERY_TREE_UP_TO)]
    # Splits that collapse together gain their common alpha each, on average.
    forgone = alphas[::-1].cumsum()[::-1]
    least_error = tree.nodes["cost"][tree.leaves].sum() / tree.nodes["weight"][0]
    return PruningPath(split_counts + 1, alphas[split_counts], least_error + forgone[split_counts])


def splits_worth(tree: Tree, alpha: float) -> Mask:
    return tree.nodes["alpha"] > alpha * (1 + TIE)


def splits_by_strength(tree: Tree) -> Integers:
    """In the reverse of the order in which pruning takes them away."""
    return tree.splits[(-tree.nodes["alpha"][tree.splits]).argsort(kind="stable")]


def strongest_splits(tree: Tree, leaf_count: int) -> Mask:
    """Those that leave exactly `leaf_count` leaves, or all. Between two trees of the path, upper splits go first."""
    kept = np.zeros(len(tree), bool)
    kept[splits_by_strength(tree)[: leaf_count - 1]] = True
    return kept


def splits_that_help(tree: Tree, held_out: Blocks[Rows], classifies: bool) -> Mask:
    """Those of the smallest subtree with the least squared error, or fewest mistakes, on held-out rows."""
    kept = np.zeros(len(tree), bool)
    keep_useful_splits(tree.nodes, held_out.reduce(partial(node_mistakes, tree), classifies), kept)
    return kept


def node_mistakes(tree: Tree, rows: Rows, classifies: bool) -> Floats:
    """For each node as a leaf, the total squared error on these rows, or the weight of those that it gets wrong."""
    mistakes = None
    if classifies:  # a class that the tree never saw has the code -1, which finds the extra column
        mistakes = (np.arange(tree.values.shape[1] + 1) != tree.values.argmax(axis=1)[:, None]).astype(float)
    return node_losses(rows, np.arange(len(rows.matrix)), tree, mistakes)[:, 0].copy()
