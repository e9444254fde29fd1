"""The kind of tree, and the loss, that suit a target for which the user names none."""

from dataclasses import replace

import numpy as np
import polars as pl

from cartwheel import progress
from cartwheel.arrays import Floats
from cartwheel.data.columns import unnamed
from cartwheel.data.sampling import rows_at, some_rows
from cartwheel.evaluation.holding_out import can_spare_rows, divisions
from cartwheel.fitting.trees import fit_tree
from cartwheel.notes import Note, Remedy
from cartwheel.tree.settings import TreeKind, TreeSettings
from cartwheel.tree.training import Training, class_totals

_MOST_CLASSES_UNASKED = 10  # each has an equation in every leaf, which takes time and room
_LEAST_CLASS_ROWS = 5
_MOST_TRIAL_ROWS, _MOST_TRIAL_CELLS, _ENOUGH_TESTED = 10_000, 200_000, 2_000
# A logistic tree is clearly better if it cuts the log loss by this share, and by so many standard errors.
_LEAST_GAIN, _LEAST_STANDARD_ERRORS = 0.02, 3.0
_LEAST_PROBABILITY = 0.005  # lest the few rows that a pure leaf gets wrong decide it
_DECISIVE_STANDARD_ERRORS = 5.0  # beyond which no more folds are tried
_SKEWED, _HEAVILY_SKEWED, _SMALL_COUNT = 1.0, 3.0, 10


def default_kind(target: pl.Series) -> TreeKind:
    """The kind of tree for a target. One of two whole numbers, such as 0 and 1, is classified."""
    if not target.dtype.is_numeric():
        return "classification"
    values = unnamed(target).drop_nulls().to_numpy()
    low, high = values.min(), values.max()
    has_two = low < high and low % 1 == high % 1 == 0 and np.isin(values, (low, high)).all()
    return "classification" if has_two else "model"


def two_values_note(target: pl.Series) -> Note:
    return Note(f"Took the two values of {target.name!r} as classes.", Remedy("kind", "takes them as numbers", "model"))


def loss_for_totals(totals: pl.Series) -> str:
    """The loss with a log link that suits a target of zero or more."""
    values = _numbers(totals)
    if np.median(values[values > 0] if values.any() else values) <= _SMALL_COUNT and not (values % 1).any():
        return "poisson"
    return "gamma" if values.min() > 0 else "tweedie"


def loss_notes(target: pl.Series) -> list[Note]:
    """A pointer to another loss than squared error, if the target is a skewed count or a heavily skewed amount."""
    values = _numbers(target)
    if not can_spare_rows(len(values)) or values.min() < 0 or values.min() == values.max():
        return []
    # Without its three largest values, which may be wild.
    ordinary = np.partition(values, -3)[:-3] / values.max()
    skewness, loss = pl.Series(ordinary).skew() or 0.0, loss_for_totals(target)
    if not skewness > (_SKEWED if loss == "poisson" else _HEAVILY_SKEWED):
        return []
    fact = f"{target.name!r} looks like a count." if loss == "poisson" else f"{target.name!r} is heavily skewed."
    return [Note(fact, Remedy("criterion", "suits that, and gives multipliers", loss))]


def suits_logistic(training: Training) -> bool:
    """Whether logistic equations are worth fitting without being asked for."""
    return len(training.classes) <= _MOST_CLASSES_UNASKED and int(np.count_nonzero(class_totals(training))) > 1


def trial_sample(training: Training, most_rows: int, most_cells: int) -> Training:
    """At most so many of the rows, in this process."""
    size = min(most_rows, max(most_cells // len(training.schema), _ENOUGH_TESTED))
    if training.rows is not None and training.row_count <= size:
        return training
    return training.on(rows_at(training.blocks, some_rows(training.row_count, size, np.random.default_rng(0))))


def choose_for_classes(training: Training, plain: TreeSettings) -> tuple[TreeSettings, list[Note]]:
    """A classification tree's settings, or a logistic tree's if that is clearly better on folds of these rows."""
    sample = trial_sample(training, _MOST_TRIAL_ROWS, _MOST_TRIAL_CELLS)
    assert sample.rows is not None and sample.rows.target is not None
    common = np.count_nonzero(np.bincount(sample.rows.target.astype(np.intp)) >= _LEAST_CLASS_ROWS)
    if not (can_spare_rows(sample.row_count) and common > 1 and suits_logistic(sample)):
        return plain, []
    logistic, parts = replace(plain, kind="logistic", criterion=""), []
    for fitted, tested in divisions(sample, plain.random_state):
        with progress.stage("Choosing the kind of tree", 0, 0):
            parts.append(_log_losses(fitted, tested, plain, logistic))
        weights, before, after = np.hstack(parts)
        weights, drops = weights / weights.sum(), before - after
        drop, reference = weights @ drops, weights @ before
        doubt = np.linalg.norm(weights * (drops - drop))
        if len(weights) >= 2 * _ENOUGH_TESTED or abs(drop) > _DECISIVE_STANDARD_ERRORS * doubt:
            break
    if drop > max(_LEAST_GAIN * reference, _LEAST_STANDARD_ERRORS * doubt):
        fact = f"Chose a logistic tree: on folds of the training rows, its log loss is {drop / reference:.0%} lower."
        return logistic, [Note(fact, Remedy("kind", "gives plain rules", "classification"))]
    fact = "Chose a classification tree: on folds of the training rows, a logistic tree is not clearly better."
    return plain, [Note(fact, Remedy("kind", "fits that", "logistic"))]


def _log_losses(fitted: Training, tested: Training, *rivals: TreeSettings) -> Floats:
    """A line of the tested rows' weights, and then one of their losses for each rival."""
    assert tested.rows is not None
    matrix, target, weight, _ = tested.rows
    assert target is not None
    truth = np.arange(len(target)), target.astype(np.intp)
    found = [fit_tree(fitted, settings).model.outputs_encoded(matrix)[truth] for settings in rivals]
    return np.array(
        [np.ones(len(matrix)) if weight is None else weight, *-np.log(np.maximum(found, _LEAST_PROBABILITY))]
    )


def _numbers(target: pl.Series) -> Floats:
    return unnamed(target).cast(pl.Float64).drop_nulls().drop_nans().to_numpy()
