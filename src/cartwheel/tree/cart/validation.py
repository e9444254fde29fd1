"""The size of a tree, chosen by cross-validation."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cartwheel.arrays import Floats
from cartwheel.data.blocks import Blocks, Rows
from cartwheel.data.sampling import Fold
from cartwheel.kernels.tree.criteria import TIE
from cartwheel.tree.nodes import Tree
from cartwheel.tree.pruning import PruningPath, splits_by_strength, with_alphas
from cartwheel.tree.routing import node_losses

_TEN_FOLDS_BELOW = 5_000
_ENOUGH_HELD_OUT = 100_000


class FoldScore(NamedTuple):
    """How a fold's held-out losses change as the price of a leaf falls."""

    alphas: Floats  # of its splits, falling
    losses: Floats  # sums of the loss and of (loss / unit)², with the first 0, 1, 2, ... of those splits
    unit: float
    weight: float
    row_count: int


def folds_for(row_count: int, seed: int) -> list[Fold]:
    """Ten folds, or five for a larger table, of which a very large one needs only the first few."""
    turns = min(row_count, 10 if row_count < _TEN_FOLDS_BELOW else 5)
    needed = -(-_ENOUGH_HELD_OUT * turns // row_count)
    return [Fold(turn, turns, seed) for turn in range(min(turns, needed))]


def score_fold(tree: Tree, blocks: Blocks[Rows], fold: Fold, classifies: bool) -> FoldScore:
    """Judge a tree on the rows that its fold held out, by squared error: for classes, the Brier score."""
    tree = with_alphas(tree)
    unit = float(tree.nodes["cost"][0] / tree.nodes["weight"][0]) or 1.0
    losses, weight, count = blocks.reduce(_held_out_losses, tree, fold, classifies, unit)
    splits = splits_by_strength(tree)
    lefts = tree.nodes["left"][splits]
    changes = np.concatenate([losses[:1], losses[lefts] + losses[lefts + 1] - losses[splits]])
    return FoldScore(tree.nodes["alpha"][splits], changes.cumsum(axis=0), unit, weight, count)


def _held_out_losses(rows: Rows, tree: Tree, fold: Fold, classifies: bool, unit: float) -> tuple[Floats, float, int]:
    held_out = fold.held_out(rows)
    brier = 1 + np.square(tree.values).sum(axis=1, keepdims=True) - 2 * tree.values if classifies else None
    weight = len(held_out) if rows.weight is None else rows.weight[held_out].sum()
    return node_losses(rows, held_out, tree, brier, unit), weight, len(held_out)


def with_validation(path: PruningPath, scores: list[FoldScore]) -> PruningPath:
    """Each tree of the path stands for the geometric middle of the prices at which it is the best."""
    prices = np.append(np.inf, np.sqrt(path.alpha[1:]) * np.sqrt(path.alpha[:-1]))
    unit = max(score.unit for score in scores)
    sums = np.zeros((len(prices), 2))
    for score in scores:
        sums += score.losses[np.searchsorted(-score.alphas, -prices)] * [1, (score.unit / unit) ** 2]
    mean, mean_square = np.maximum(sums.T, 0) / sum(score.weight for score in scores)
    variance = np.maximum(mean_square - (mean / unit) ** 2, 0) / sum(score.row_count for score in scores)
    return replace(path, cv_error=mean, cv_standard_error=unit * np.sqrt(variance))


def chosen_size(path: PruningPath, standard_errors: float) -> int:
    """The leaves of the smallest tree whose error is within so many standard errors of the least."""
    assert path.cv_error is not None and path.cv_standard_error is not None
    best = path.cv_error.argmin()
    allowed = path.cv_error[best] * (1 + TIE) + standard_errors * path.cv_standard_error[best]
    return int(path.leaves[np.argmax(path.cv_error <= allowed + 1e-14 * path.cv_error[0])])
