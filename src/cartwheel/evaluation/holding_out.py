"""How many rows the commands and the explorer hold out to score a fit, and which."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from cartwheel.arrays import Floats, Mask
from cartwheel.data.folds import Assignment, Fold, Interleaved, Listed, shuffled
from cartwheel.tree.losses import Loss
from cartwheel.tree.settings import TreeSettings
from cartwheel.tree.training import Training

_FOLDS = 5
_LEAST_ROWS_TO_SPARE = 100
_ENOUGH_TO_SCORE = 50_000


def can_spare_rows(row_count: int) -> bool:
    return row_count >= _LEAST_ROWS_TO_SPARE


def scored_fold_count(row_count: int) -> int:
    """One fold of a large table is enough to score by."""
    return 1 if _fold_count(row_count) > _FOLDS else min(_FOLDS, row_count) * (row_count > 1)


def held_out_rows(y: Any, settings: TreeSettings) -> Mask:
    """For the target of a table in memory, as the user holds it."""
    return _folds(settings.loss.learn_target(y, len(y))[1], settings.loss, settings.random_state).folds == 0


def _folds(target: Floats, loss: Loss, seed: int) -> Listed:
    assignment = shuffled(len(target), _fold_count(len(target)), seed, target if loss.predicts_classes else None)
    if loss.predicts_classes and can_spare_rows(len(target)):  # a class's only row stays in training
        first, codes = np.flatnonzero(assignment.folds == 0), target.astype(np.intp)
        assignment.folds[first[np.bincount(codes)[codes[first]] == 1]] = 1
    return assignment


def divisions(whole: Training, seed: int) -> Iterator[tuple[Training, Training]]:
    """The training rows and the held-out rows of each scored fold, one at a time, since each copies the rows."""
    assignment: Assignment = Interleaved(min(_fold_count(whole.row_count), whole.row_count), seed)
    if whole.rows is not None and whole.rows.target is not None:
        assignment = _folds(whole.rows.target, whole.loss, seed)
    for number in range(scored_fold_count(whole.row_count)):
        fold = Fold(assignment, number)
        yield whole.where(fold.trains_on), whole.where(fold.holds_out)


def _fold_count(row_count: int) -> int:
    """A large table has more than five, to keep each small."""
    return max(_FOLDS, row_count // _ENOUGH_TO_SCORE)
