"""The size of a tree with constant leaves, chosen by cross-validation."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cartwheel import progress
from cartwheel.arrays import Floats
from cartwheel.data.blocks import Rows
from cartwheel.data.folds import Fold, Interleaved
from cartwheel.kernels.tree.criteria import TIE
from cartwheel.tree.cart.fitting import cart_growers
from cartwheel.tree.growth import grow
from cartwheel.tree.nodes import Tree
from cartwheel.tree.pruning import PruningPath, losses_by_size, pruning_path, splits_by_strength, with_alphas
from cartwheel.tree.settings import TreeSettings
from cartwheel.tree.training import Training

_TEN_FOLDS_BELOW = 5_000
_ENOUGH_HELD_OUT = 100_000
# Between these numbers of cells, each thread takes whole folds. Above, they share one, to save memory.
_FOLD_PER_THREAD = range(1 << 12, 1 << 22)


class _FoldLosses(NamedTuple):
    """How a fold's held-out losses change as the price of a leaf falls."""

    alphas: Floats  # of its splits, falling
    losses: Floats  # (splits + 1, 2): sums of the loss and of (loss / unit)², with the first 0, 1, 2, ... splits
    unit: float
    weight: float
    row_count: int


def pruning_folds(row_count: int, seed: int) -> list[Fold]:
    """Ten folds, or five for a larger table, of which a very large one needs only the first few."""
    count = min(row_count, 10 if row_count < _TEN_FOLDS_BELOW else 5)
    needed = -(-_ENOUGH_HELD_OUT * count // row_count)
    return [Fold(Interleaved(count, seed), number) for number in range(min(count, needed))]


def cross_validated_path(training: Training, settings: TreeSettings) -> tuple[Tree, PruningPath]:
    """The tree grown on all the rows, and its pruning path with the cross-validated errors."""
    folds = pruning_folds(training.row_count, settings.random_state)
    sorted_at, validated_at = (work / (len(folds) + 1.25) for work in (0.25, len(folds) + 0.25))
    with progress.stage("Sorting", 0, sorted_at):
        new_grower = cart_growers(training, settings)

    def grown(fold: Fold | None) -> Tree:
        return with_alphas(grow(new_grower(fold), settings.max_leaf_nodes))

    def scored(fold: Fold) -> _FoldLosses:
        with progress.stage("Cross-validating", fold.number / len(folds), (fold.number + 1) / len(folds)):
            tree = grown(fold)
            unit = float(tree.nodes["cost"][0] / tree.nodes["weight"][0]) or 1.0
            losses, weight, count = training.blocks.reduce(_held_out_losses, tree, fold, settings, unit)
            alphas = tree.nodes["alpha"][splits_by_strength(tree)]
            return _FoldLosses(alphas, losses_by_size(tree, losses), unit, weight, count)

    with progress.stage("Cross-validating", sorted_at, validated_at):
        are_apart = training.rows is not None and training.rows.matrix.size in _FOLD_PER_THREAD
        results = training.threads.map(scored, folds) if are_apart else list(map(scored, folds))
    # A fold that holds out every count above 0 has an infinite deviance at any size, and so says nothing.
    results = [result for result in results if np.isfinite(result.losses[0, 0])] or results
    with progress.stage("Growing", validated_at, 1):
        return (tree := grown(None)), _with_errors(pruning_path(tree), results)


def chosen_size(path: PruningPath, standard_errors: float) -> int:
    """The leaves of the smallest tree whose error is within so many standard errors of the least."""
    assert path.cv_error is not None and path.cv_standard_error is not None
    best = path.cv_error.argmin()
    allowed = path.cv_error[best] * (1 + TIE) + standard_errors * path.cv_standard_error[best]
    return int(path.leaves[np.argmax(path.cv_error <= allowed + 1e-14 * path.cv_error[0])])


def _held_out_losses(
    rows: Rows, tree: Tree, fold: Fold, settings: TreeSettings, unit: float
) -> tuple[Floats, float, int]:
    held_out = fold.held_out(rows)
    weight = len(held_out) if rows.weight is None else rows.weight[held_out].sum()
    return settings.leaf_model.node_losses(rows, tree, settings.loss, None, held_out, unit), weight, len(held_out)


def _with_errors(path: PruningPath, folds: list[_FoldLosses]) -> PruningPath:
    """Each tree of the path stands for the geometric middle of the prices at which it is the best."""
    prices = np.append(np.inf, np.sqrt(path.alpha[1:]) * np.sqrt(path.alpha[:-1]))
    unit = max(fold.unit for fold in folds)
    sums = np.zeros((len(prices), 2))
    for fold in folds:
        sums += fold.losses[np.searchsorted(-fold.alphas, -prices)] * [1, (fold.unit / unit) ** 2]
    mean, mean_square = np.maximum(sums.T, 0) / sum(fold.weight for fold in folds)
    variance = np.maximum(mean_square - (mean / unit) ** 2, 0) / sum(fold.row_count for fold in folds)
    return replace(path, cv_error=mean, cv_standard_error=unit * np.sqrt(variance))
