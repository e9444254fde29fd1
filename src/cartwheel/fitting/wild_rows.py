"""Keeping a few wild values from deciding a tree, and naming their rows."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from cartwheel.data.blocks import Blocks, Rows
from cartwheel.data.outliers import TARGET, Fence, input_fences, target_fence
from cartwheel.evaluation.cross_validation import cross_validated_path
from cartwheel.notes import Guess, Note
from cartwheel.tree.settings import TreeSettings
from cartwheel.tree.training import Task, Training

_LEAST_GROUP_ROWS = 5  # as in a leaf
_MOST_ERROR_IF_PREDICTABLE = 0.75  # of a tree that tells wild rows from the rest, as a share of a single leaf's
_MOST_ROWS_NAMED = 5


def fences_for(training: Training, settings: TreeSettings) -> list[Fence]:
    """The target's, and then those of the inputs that have wild values. There are none for an exact algorithm."""
    if not settings.resists_wild_values:
        return []
    fences = [] if settings.loss.predicts_classes else _target_fences(training, settings)
    if not settings.leaf_model.has_equations:  # a split sees only the order of an input's values
        return fences
    numeric = np.flatnonzero([column.kind not in ("text", "boolean") for column in training.schema.columns])
    return [*fences, *input_fences(training.blocks, training.row_count, numeric)]


def _target_fences(training: Training, settings: TreeSettings) -> list[Fence]:
    if training.exposure is not None:  # a brief exposure gives a huge rate, but little weight
        return []
    fence = target_fence(training.blocks, training.row_count)
    if fence.wild_count >= _LEAST_GROUP_ROWS and _are_predictable(training, fence):
        return [Fence(TARGET, fence.median)]
    # Under a log link, a large amount counts in full, so that predictions balance.
    return [fence._replace(dominant_beyond=np.inf, dominant_count=0) if settings.loss.link == "log" else fence]


def within_fences(training: Training, fences: Sequence[Fence]) -> Training:
    """Without the wild rows, and with less weight on the dominant ones."""
    fences = [fence for fence in fences if fence.has_effect]
    return training.mapped(_reweighted, fences).without_weightless() if fences else training


def counted_from_one(index: int) -> str:
    return f"row {index + 1:,}"


def wild_row_notes(
    task: Task, blocks: Blocks[Rows], fences: Sequence[Fence], name_row: Callable[[int], str] = counted_from_one
) -> list[Note]:
    """They name rows by their indices in `blocks`. They quote no value, since reports and pickles hold them."""
    notes: list[Note] = []
    for fence in fences:
        name = task.target if fence.feature == TARGET else task.schema[fence.feature].name
        for indices, action in zip(blocks.reduce(_beyond, fence), ("Left out", "Gave less weight to"), strict=True):
            if named := list(map(name_row, indices[:_MOST_ROWS_NAMED])):
                rest = f" and {len(indices) - len(named):,} more" * (len(indices) > len(named))
                notes.append(
                    Guess(f"{action} {', '.join(named)}{rest}, where {name!r} lies far beyond its other values.")
                )
    return notes


def _beyond(rows: Rows, fence: Fence) -> tuple[list[int], list[int]]:
    """The indices in the table of the wild rows, and of the dominant ones."""
    distances = fence.distances(rows) * (True if rows.weight is None else rows.weight > 0)
    is_wild = distances > fence.wild_beyond
    is_dominant = (distances > fence.dominant_beyond) & ~is_wild & (fence.dominant_count > 0)
    return (rows.first + np.flatnonzero(is_wild)).tolist(), (rows.first + np.flatnonzero(is_dominant)).tolist()


def _reweighted(rows: Rows, fences: Sequence[Fence]) -> Rows:
    return rows.reweighted(np.prod([fence.weights(rows) for fence in fences], axis=0))


def _are_predictable(training: Training, fence: Fence) -> bool:
    """Whether a small tree can tell the wild rows from the rest. They are then a real group."""
    settings = TreeSettings("regression", max_depth=3, min_samples_leaf=2)
    wildness = replace(training.mapped(_wildness_as_target, fence), loss=settings.loss)
    errors = cross_validated_path(wildness, settings)[1].cv_error
    assert errors is not None
    return bool(errors.min() < _MOST_ERROR_IF_PREDICTABLE * errors[0])


def _wildness_as_target(rows: Rows, fence: Fence) -> Rows:
    return rows._replace(target=(fence.distances(rows) > fence.wild_beyond).astype(np.float64))
