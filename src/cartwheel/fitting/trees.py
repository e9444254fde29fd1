"""The whole fit of a tree: weigh the rows, grow, and prune."""

from typing import NamedTuple

from cartwheel import progress
from cartwheel.arrays import Floats
from cartwheel.data.blocks import Rows
from cartwheel.data.outliers import Fence
from cartwheel.data.targets import target_subject
from cartwheel.errors import CartwheelError
from cartwheel.evaluation.cross_validation import chosen_size, cross_validated_path
from cartwheel.fitting.wild_rows import fences_for, within_fences
from cartwheel.notes import Note
from cartwheel.tree.cart.fitting import grow_cart
from cartwheel.tree.linear.fitting import grow_model_tree
from cartwheel.tree.model import TreeModel
from cartwheel.tree.nodes import Tree
from cartwheel.tree.pruning import PruningPath, pruning_path, splits_worth, with_alphas
from cartwheel.tree.settings import TreeSettings
from cartwheel.tree.sharing import rare_levels
from cartwheel.tree.training import Training, apply_class_weights


class TreeFit(NamedTuple):
    model: TreeModel
    grown: TreeModel  # before cost-complexity pruning
    fences: list[Fence]  # which say what rows were left out as wild
    notes: list[Note]


def fit_tree(training: Training, settings: TreeSettings) -> TreeFit:
    training, class_weights, fences = weighted_rows(training, settings)
    notes: list[Note] = []
    if settings.leaf_model.has_equations:  # it weighs the evidence for each split, and so needs no folds
        tree, notes = grow_model_tree(training, settings)
        path = pruning_path(tree := with_alphas(tree))
    elif settings.chooses_size and training.row_count > 1:
        tree, path = cross_validated_path(training, settings)
    else:
        with progress.stage("Growing"):
            path = pruning_path(tree := with_alphas(grow_cart(training, settings)))
    model = grown = model_of(tree, path, training, settings, class_weights)
    if settings.ccp_alpha:
        model = grown.keeping(splits_worth(tree, settings.ccp_alpha))
    elif path.cv_error is not None:
        size = chosen_size(path, standard_errors=1 if settings.pruning == "1se" else 0)
        model = grown.pruned_to(max(size, 2 if _is_weak_learner(training, settings) else 1))
    return TreeFit(model, grown, fences, notes)


def weighted_rows(training: Training, settings: TreeSettings) -> tuple[Training, Floats | None, list[Fence]]:
    """The rows as a fit takes them, with the class weights and the fences that were applied."""
    training, class_weights = training.without_weightless(), None
    if settings.class_weight is not None:
        training, class_weights = apply_class_weights(training, settings.class_weight)
    if settings.loss.link == "log" and not training.blocks.reduce(_has_amounts, merge=max):
        raise CartwheelError(f"{target_subject(training.target)} is zero in every row that is fitted.")
    fences = fences_for(training, settings)
    return within_fences(training, fences), class_weights, fences


def model_of(
    tree: Tree, path: PruningPath, training: Training, settings: TreeSettings, class_weights: Floats | None
) -> TreeModel:
    task = training.schema.using(tree.used_features.tolist()), training.target, settings.loss, training.classes
    return TreeModel(
        *task, tree, settings, path, class_weights, rare_levels(tree, training), exposure=training.exposure
    )


def _has_amounts(rows: Rows) -> bool:
    return rows.target is not None and bool(rows.target.any())


def _is_weak_learner(training: Training, settings: TreeSettings) -> bool:
    """A stump, or a capped tree on weighted rows. Boosting fits such trees, and stops at one that has no split."""
    if settings.max_depth == 1 or settings.max_leaf_nodes == 2:
        return True
    return (settings.max_depth is not None or settings.max_leaf_nodes is not None) and training.has_weights
