"""The whole fit: prepare the rows, grow, and prune."""

from typing import Any, NamedTuple

from cartwheel.data.threads import Threads
from cartwheel.tree.cart.fitting import grow_cart
from cartwheel.tree.cart.validation import FoldScore, chosen_size, with_validation
from cartwheel.tree.linear.fitting import grow_model_tree
from cartwheel.tree.model import TreeModel
from cartwheel.tree.pruning import pruning_path, splits_worth, with_alphas
from cartwheel.tree.settings import TreeSettings
from cartwheel.tree.training import Training, prepare
from cartwheel.tree.wild_rows import fenced, fences_for


class Fit(NamedTuple):
    model: TreeModel
    grown: TreeModel  # before pruning


def fit_tree(X: Any, y: Any, settings: TreeSettings, sample_weight: Any = None, n_jobs: int | None = None) -> Fit:
    threads = Threads(n_jobs)
    return fit_prepared(prepare(X, y, sample_weight, settings, threads), settings, threads)


def fit_prepared(training: Training, settings: TreeSettings, threads: Threads) -> Fit:
    training = fenced(training, fences_for(training, settings, threads), threads)
    if settings.kind == "model":  # its search weighs the evidence for each split, so it needs no folds
        tree, scores = grow_model_tree(training, settings, threads), list[FoldScore]()
    else:
        tree, scores = grow_cart(training, settings, threads)
    tree = with_alphas(tree)
    path = with_validation(pruning_path(tree), scores) if scores else pruning_path(tree)
    grown = TreeModel(training.schema, tree, training.target, training.classes, settings, path, training.class_weights)
    if settings.ccp_alpha:
        return Fit(grown.keeping(splits_worth(tree, settings.ccp_alpha)), grown)
    if scores:
        size = chosen_size(path, standard_errors=1 if settings.pruning == "1se" else 0)
        return Fit(grown.pruned_to(max(size, 2 if _is_weak_learner(training, settings) else 1)), grown)
    return Fit(grown, grown)


def _is_weak_learner(training: Training, settings: TreeSettings) -> bool:
    """A stump, or a capped tree on weighted rows. Boosting fits such trees, and stops at one that has no split."""
    if settings.max_depth == 1 or settings.max_leaf_nodes == 2:
        return True
    is_capped = settings.max_depth is not None or settings.max_leaf_nodes is not None
    return is_capped and training.rows is not None and training.rows.weight is not None
