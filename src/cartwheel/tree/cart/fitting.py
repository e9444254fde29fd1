"""The choice among the exact search, the binned one, and the binned one on a cluster."""

from collections.abc import Callable
from functools import partial

import numpy as np

from cartwheel.arrays import Array
from cartwheel.data.binning import Bins, bin_rows, codes_as_values
from cartwheel.data.blocks import Rows
from cartwheel.data.folds import Fold
from cartwheel.kernels.tree.criteria import AMOUNTS, SplitParams
from cartwheel.tree.cart.binned import BinnedGrower, BinnedProblem
from cartwheel.tree.cart.exact import ExactGrower, ExactProblem
from cartwheel.tree.cart.sorting import sort_columns
from cartwheel.tree.growth import Grower, grow
from cartwheel.tree.monotony import monotone_params
from cartwheel.tree.nodes import Tree
from cartwheel.tree.settings import TreeSettings
from cartwheel.tree.training import Training


def grow_cart(training: Training, settings: TreeSettings) -> Tree:
    """The unpruned tree on all the rows."""
    return grow(cart_growers(training, settings)(None), settings.max_leaf_nodes)


def cart_growers(training: Training, settings: TreeSettings) -> Callable[[Fold | None], Grower]:
    """Sort or bin the rows once. The result makes a grower for a fold's training rows or, last, for all rows."""
    if training.rows is None:
        from cartwheel.tree.cart.distributed import distributed_growers

        return distributed_growers(training, settings, training.threads)
    params, midpoint = monotone_params(training, settings), settings.split_point == "midpoint"
    rows, schema, threads, bins = training.rows, training.schema, training.threads, None
    if settings.max_bins is not None:
        bins, coded = bin_rows(training.blocks, schema, training.row_count, settings.max_bins, threads, midpoint)
        if _histograms_pay(training, bins, params, settings.max_leaf_nodes):
            return partial(BinnedGrower, BinnedProblem(coded, bins, training.width, params, midpoint), threads)
        rows = rows._replace(matrix=np.concatenate(coded.reduce(_codes_as_values, bins)))
    columns, best_first = sort_columns(rows.matrix, threads), settings.max_leaf_nodes is not None
    problem = ExactProblem(rows, columns, schema.level_counts, training.width, params, midpoint, best_first, bins)
    return partial(ExactGrower, problem, threads)


def _histograms_pay(training: Training, bins: Bins, params: SplitParams, max_leaf_nodes: int | None) -> bool:
    """With many small leaves, sorting the bin codes grows the same tree sooner, and in less memory."""
    most_leaves = min(max_leaf_nodes or training.row_count, 2 ** min(params.max_depth, 62))
    return bool(most_leaves * bins.offsets[-1] * (AMOUNTS + training.width) < training.row_count * len(training.schema))


def _codes_as_values(rows: Rows, bins: Bins) -> list[Array]:
    return [codes_as_values(rows.matrix, bins)]
