"""The whole fit: choose a search, grow, and prune."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from cartwheel import progress
from cartwheel.arrays import Array
from cartwheel.data.binning import Bins, bin_rows, codes_as_values
from cartwheel.data.blocks import Rows
from cartwheel.data.sampling import Fold
from cartwheel.data.threads import Threads
from cartwheel.kernels.tree.criteria import AMOUNTS, Rule
from cartwheel.tree.binned import BinnedProblem, BinnedSearch
from cartwheel.tree.exact import ExactProblem, ExactSearch
from cartwheel.tree.growth import Search, grow
from cartwheel.tree.linear.fitting import grow_model_tree
from cartwheel.tree.model import TreeModel
from cartwheel.tree.pruning import pruning_path, splits_worth, strongest_splits, with_alphas
from cartwheel.tree.settings import TreeSettings
from cartwheel.tree.sorting import sort_columns
from cartwheel.tree.training import Training, prepare
from cartwheel.tree.validation import FoldScore, chosen_size, folds_for, score_fold, with_validation

NewSearch = Callable[[Fold | None], Search]

_STANDARD_ERRORS = {"auto": 0.0, "1se": 1.0}
# Between these numbers of cells, each thread takes whole folds. Above, they share one, to save memory.
_FOLD_PER_THREAD = range(1 << 12, 1 << 22)


class Fit(NamedTuple):
    model: TreeModel
    grown: TreeModel  # before pruning


def fit_tree(X: Any, y: Any, settings: TreeSettings, sample_weight: Any = None, n_jobs: int | None = None) -> Fit:
    with Threads(n_jobs) as threads:
        return fit_prepared(prepare(X, y, sample_weight, settings, threads), settings, threads)


def fit_prepared(training: Training, settings: TreeSettings, threads: Threads) -> Fit:
    if settings.kind == "model":
        return _fit_model_tree(training, settings, threads)
    validates = settings.pruning is not None and not settings.ccp_alpha and training.row_count > 1
    folds = folds_for(training.row_count, settings.random_state) if validates else []
    last_start = (len(folds) + 0.25) / (len(folds) + 1.25)
    with progress.stage("Sorting", 0, 0.25 / (len(folds) + 1.25)):
        new_search = _searches(training, settings, threads)
    with progress.stage("Cross-validating", 0.25 / (len(folds) + 1.25), last_start):
        scores = _score_folds(new_search, folds, training, settings, threads)
    with progress.stage("Growing", last_start, 1):
        tree = grow(new_search(None), settings.max_leaf_nodes)
    del new_search  # frees the sorted columns
    tree = with_alphas(tree)
    path = with_validation(pruning_path(tree), scores) if scores else pruning_path(tree)
    grown = TreeModel(training.schema, tree, training.target, training.classes, settings, path, training.class_weights)
    if settings.ccp_alpha:
        return Fit(grown.keeping(splits_worth(tree, settings.ccp_alpha)), grown)
    if settings.pruning is not None and scores:
        return Fit(grown.keeping(strongest_splits(tree, chosen_size(path, _STANDARD_ERRORS[settings.pruning]))), grown)
    return Fit(grown, grown)


def _fit_model_tree(training: Training, settings: TreeSettings, threads: Threads) -> Fit:
    """Its search weighs the evidence for each split, so it needs no folds."""
    tree = with_alphas(grow_model_tree(training, settings, threads))
    grown = TreeModel(training.schema, tree, training.target, None, settings, pruning_path(tree))
    return Fit(grown.keeping(splits_worth(tree, settings.ccp_alpha)) if settings.ccp_alpha else grown, grown)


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
        from cartwheel.tree.distributed import distributed_searches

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
