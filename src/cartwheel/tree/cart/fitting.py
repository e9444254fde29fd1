"""Choose the exact search or the binned one, and grow a tree for each fold and for all the rows."""

from collections.abc import Callable
from functools import partial

import numpy as np

from cartwheel import progress
from cartwheel.arrays import Array
from cartwheel.data.binning import Bins, bin_rows, codes_as_values
from cartwheel.data.blocks import Rows
from cartwheel.data.sampling import Fold
from cartwheel.data.threads import Threads
from cartwheel.kernels.tree.criteria import AMOUNTS, Rule
from cartwheel.tree.cart.binned import BinnedProblem, BinnedSearch
from cartwheel.tree.cart.exact import ExactProblem, ExactSearch
from cartwheel.tree.cart.sorting import sort_columns
from cartwheel.tree.cart.validation import FoldScore, folds_for, score_fold
from cartwheel.tree.growth import Search, grow
from cartwheel.tree.nodes import Tree
from cartwheel.tree.settings import TreeSettings
from cartwheel.tree.training import Training

NewSearch = Callable[[Fold | None], Search]

# Between these numbers of cells, each thread takes whole folds. Above, they share one, to save memory.
_FOLD_PER_THREAD = range(1 << 12, 1 << 22)


def grow_cart(training: Training, settings: TreeSettings, threads: Threads) -> tuple[Tree, list[FoldScore]]:
    """The tree on all the rows, and the scores of its folds if they are to choose its size."""
    validates = settings.pruning is not None and not settings.ccp_alpha and training.row_count > 1
    folds = folds_for(training.row_count, settings.random_state) if validates else []
    sorted_at, validated_at = (work / (len(folds) + 1.25) for work in (0.25, len(folds) + 0.25))
    with progress.stage("Sorting", 0, sorted_at):
        new_search = _searches(training, settings, threads)
    with progress.stage("Cross-validating", sorted_at, validated_at):
        scores = _score_folds(new_search, folds, training, settings, threads)
    with progress.stage("Growing", validated_at, 1):
        return grow(new_search(None), settings.max_leaf_nodes), scores


def _score_folds(
    new_search: NewSearch, folds: list[Fold], training: Training, settings: TreeSettings, threads: Threads
) -> list[FoldScore]:
    apart = training.rows is not None and training.rows.matrix.size in _FOLD_PER_THREAD

    def score(fold: Fold) -> FoldScore:
        with progress.stage("Cross-validating", fold.turn / len(folds), (fold.turn + 1) / len(folds)):
            tree = grow(new_search(fold), settings.max_leaf_nodes)
            return score_fold(tree, training.blocks, fold, settings.classifies)

    return threads.map(score, folds) if apart else [score(fold) for fold in folds]


def _searches(training: Training, settings: TreeSettings, threads: Threads) -> NewSearch:
    if training.rows is None:
        from cartwheel.tree.cart.distributed import distributed_searches

        return distributed_searches(training, settings, threads)
    rule, midpoint = settings.rule(training.row_count), settings.split_point == "midpoint"
    rows, bins = training.rows, None
    if settings.max_bins is not None:
        bins, coded = bin_rows(
            training.blocks, training.schema, training.row_count, settings.max_bins, threads, midpoint
        )
        if _histograms_pay(training, bins, rule, settings.max_leaf_nodes):
            return partial(BinnedSearch, BinnedProblem(coded, bins, training.width, rule, midpoint), threads)
        rows = rows._replace(matrix=np.concatenate(coded.reduce(_codes_as_values, bins)))
    columns, best_first = sort_columns(rows.matrix, threads), settings.max_leaf_nodes is not None
    level_counts = training.schema.level_counts
    return partial(
        ExactSearch,
        ExactProblem(rows, columns, level_counts, training.width, rule, midpoint, best_first, bins),
        threads,
    )


def _histograms_pay(training: Training, bins: Bins, rule: Rule, max_leaf_nodes: int | None) -> bool:
    """With many small leaves, sorting the bin codes grows the same tree sooner, and in less memory."""
    most_leaves = min(max_leaf_nodes or training.row_count, 2 ** min(rule.max_depth, 62))
    return bool(most_leaves * bins.offsets[-1] * (AMOUNTS + training.width) < training.row_count * len(training.schema))


def _codes_as_values(rows: Rows, bins: Bins) -> list[Array]:
    return [codes_as_values(rows.matrix, bins)]
