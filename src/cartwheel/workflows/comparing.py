"""Linear regression, a regression tree and a model tree, scored on the same unseen rows."""

import time
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import polars as pl

from cartwheel import progress
from cartwheel.arrays import Array, Floats
from cartwheel.data.blocks import Rows, in_blocks
from cartwheel.data.threads import Threads
from cartwheel.errors import CartwheelError
from cartwheel.render.words import counted
from cartwheel.tree.fitting import fit_prepared
from cartwheel.tree.linear.baseline import linear_regression
from cartwheel.tree.model import TreeModel
from cartwheel.tree.routing import leaves_of, numbers_at
from cartwheel.tree.settings import TreeSettings
from cartwheel.tree.training import Training, prepare
from cartwheel.workflows.scoring import Scores, regression_scores
from cartwheel.workflows.trees import FOLDS, fold_numbers

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_COLUMNS = {"r2": pl.Float64, "rmse": pl.Float64, "correlation": pl.Float64, "leaves": pl.Int64, "seconds": pl.Float64}
_WARM_UP_ROWS = 200


class Outcome(NamedTuple):
    model: TreeModel  # fitted to all the training rows
    rows: Rows  # that it was scored on
    predicted: Floats


class Comparison(NamedTuple):
    outcomes: dict[str, Outcome]  # by model
    scores: dict[str, Scores]
    scored_on: str


class ComparisonTable(pl.DataFrame):
    """The scores, a row for each model. It keeps the scored rows and predictions for `plot`."""

    _comparison: Comparison | None = None

    def plot(self, *, ax: Any = None) -> "Figure":  # type: ignore[override]
        """A panel a model: its fit to the one column, or else predicted against actual. `ax` may be three axes."""
        from cartwheel.render.plots import plot_comparison, shown

        if self._comparison is None:
            raise CartwheelError("Only the table that compare returned can be plotted, not one made from it.")
        return shown(plot_comparison(*self._comparison, ax=ax), ax)


def compare(
    X: Any,
    y: Any,
    X_test: Any = None,
    y_test: Any = None,
    *,
    sample_weight: Any = None,
    test_weight: Any = None,
    random_state: int = 0,
    n_jobs: int | None = None,
    **parameters: Any,
) -> ComparisonTable:
    """Linear regression, a regression tree and a model tree side by side, a row for each.

    R², RMSE and correlation are on the test rows or, without them, from five-fold cross-validation. `leaves`
    and `seconds` are of the fit to all of X. `parameters`, such as `max_leaf_nodes`, go to both trees.
    """
    if (X_test is None) != (y_test is None):
        raise CartwheelError("Give both X_test and y_test, or neither.")
    if unknown := parameters.keys() - (TreeSettings.__dataclass_fields__.keys() - {"kind"}):
        raise CartwheelError(f"{min(unknown)!r} is not a parameter of a tree.")
    trees = [TreeSettings(kind, random_state=random_state, **parameters) for kind in ("regression", "model")]
    test = None if X_test is None else (X_test, y_test, test_weight)
    comparison = compare_models((X, y, sample_weight), test, trees, n_jobs)
    rows = [{"model": name, **figures} for name, figures in comparison.scores.items()]
    table = ComparisonTable(rows, {"model": pl.String, **_COLUMNS})
    table._comparison = comparison
    return table


def compare_models(
    table: tuple[Any, Any, Any], test: tuple[Any, Any, Any] | None, trees: list[TreeSettings], n_jobs: int | None
) -> Comparison:
    """`table` and `test` are features, target and weights. Each of `trees` is compared with linear regression."""
    with Threads(n_jobs) as threads:
        training = prepare(*table, trees[0], threads)
        if test is None and training.row_count < 2:
            raise CartwheelError("Comparing needs test rows, or at least 2 rows to cross-validate on.")
        rivals = {"linear regression": linear_regression(training.schema, training.row_count)}
        rivals |= {f"{settings.kind} tree": settings for settings in trees}
        outcomes, scores = {}, {}
        for turn, (name, settings) in enumerate(rivals.items()):
            with progress.stage(name.capitalize(), turn / len(rivals), (turn + 1) / len(rivals)):
                outcomes[name], scores[name], scored_on = _assess(training, settings, test, threads)
    return Comparison(outcomes, scores, scored_on)


def _assess(
    training: Training, settings: TreeSettings, test: tuple[Any, Any, Any] | None, threads: Threads
) -> tuple[Outcome, Scores, str]:
    if test is None:
        rows, predicted = _cross_validated(training, settings, threads)
        scored_on = f"{counted(len(predicted), 'row')}, each predicted by models fitted without it"
    else:  # so that the time is not that of loading or compiling kernels
        with progress.stage("Starting", 0, 0):
            _fitted_on(training, slice(None, None, max(1, training.row_count // _WARM_UP_ROWS)), settings, threads)
    start = time.perf_counter()
    with progress.stage("Fitting", 0 if test else FOLDS / (FOLDS + 1)):
        model = fit_prepared(training, settings, threads).model
    seconds = time.perf_counter() - start
    if test is not None:
        rows = model.rows_of(*test)
        predicted, scored_on = model.predict(test[0], threads.count), counted(len(rows.matrix), "test row")
    assert rows.target is not None
    figures = regression_scores(rows.target, predicted, rows.weight)
    figures |= {"leaves": len(model.tree.leaves), "seconds": seconds}
    return Outcome(model, rows, predicted), {key: figures[key] for key in _COLUMNS}, scored_on


def _cross_validated(training: Training, settings: TreeSettings, threads: Threads) -> tuple[Rows, Floats]:
    """Rows, and what a model that was fitted without them predicts."""
    rows = training.rows
    assert rows is not None and rows.target is not None
    folds, predicted = fold_numbers(rows.target, settings), np.empty(training.row_count)
    for fold in range(min(FOLDS, training.row_count)):
        with progress.stage("Cross-validating", fold / (FOLDS + 1), (fold + 1) / (FOLDS + 1)):
            tree, held_out = _fitted_on(training, folds != fold, settings, threads).tree, rows.matrix[folds == fold]
        predicted[folds == fold] = numbers_at(tree, held_out, leaves_of(tree, held_out))
    return rows.take(folds < FOLDS), predicted[folds < FOLDS]


def _fitted_on(training: Training, chosen: slice | Array, settings: TreeSettings, threads: Threads) -> TreeModel:
    assert training.rows is not None
    rows = training.rows.take(np.arange(training.row_count)[chosen])
    part = replace(training, row_count=len(rows.matrix), blocks=in_blocks(rows, threads), rows=rows)
    return fit_prepared(part, settings, threads).model
