"""Keeping a few wild values from deciding a tree."""

from dataclasses import replace

import numpy as np

from cartwheel.data.blocks import Rows
from cartwheel.data.outliers import Fence, input_fences, target_fence
from cartwheel.data.threads import Threads
from cartwheel.tree.cart.fitting import grow_cart
from cartwheel.tree.cart.validation import with_validation
from cartwheel.tree.pruning import pruning_path, with_alphas
from cartwheel.tree.settings import TreeSettings
from cartwheel.tree.training import Training, _checked

_LEAST_GROUP_ROWS = 5  # as in a leaf


def fences_for(training: Training, settings: TreeSettings, threads: Threads) -> list[Fence]:
    """The target's, and then those of the inputs that have wild values."""
    if settings.classifies or (
        settings.ridge != "auto" if settings.kind == "model" else settings.pruning is None or settings.ccp_alpha
    ):
        return []
    fence = target_fence(training.blocks, training.row_count)
    if fence.wild_count >= _LEAST_GROUP_ROWS and _is_predictable(training, fence, threads):
        fence = Fence(fence.feature, fence.median)
    if settings.kind != "model":
        return [fence]
    numeric = np.flatnonzero([column.kind not in ("text", "boolean") for column in training.schema.columns])
    return [fence, *input_fences(training.blocks, training.row_count, numeric)]


def _mapped(training, f, threads, *a):
    return (
        replace(training, blocks=training.blocks.map(f, *a))
        if training.rows is None
        else training.on(f(training.rows, *a), threads)
    )


def fenced(training, fences, threads):
    if not (fences := [fence for fence in fences if fence.wild_count or fence.dominant_count]):
        return training
    return _checked(_mapped(training, _reweighted, threads, fences), True, threads)


def _reweighted(rows: Rows, fences: list[Fence]) -> Rows:
    weight = np.prod([fence.weights(rows) for fence in fences], axis=0)
    return rows._replace(weight=weight if rows.weight is None else weight * rows.weight)


def _is_predictable(training: Training, fence: Fence, threads: Threads) -> bool:
    settings = TreeSettings("regression", max_depth=3, min_samples_leaf=2)
    tree, scores = grow_cart(_mapped(training, _wildness_as_target, threads, fence), settings, threads)
    errors = with_validation(pruning_path(with_alphas(tree)), scores).cv_error
    return bool(errors.min() < 0.75 * errors[0])


def _wildness_as_target(rows: Rows, fence: Fence) -> Rows:
    return rows._replace(target=(fence.distances(rows) > fence.wild_beyond).astype(np.float64))
