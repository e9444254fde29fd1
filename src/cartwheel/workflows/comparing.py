"""Linear regression, a regression tree and a model tree, scored on the same unseen rows."""

import time
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import polars as pl

from cartwheel import progress
from cartwheel.arrays import Floats
from cartwheel.data.blocks import Rows
from cartwheel.data.sampling import joined
from cartwheel.data.threads import Threads
from cartwheel.errors import CartwheelError, counted
from cartwheel.evaluation.baselines import linear_regression
from cartwheel.evaluation.holding_out import scored_fold_count
from cartwheel.evaluation.scores import Scores, scores_on
from cartwheel.fitting.trees import fit_tree
from cartwheel.tree.model import TreeModel
from cartwheel.tree.settings import TreeSettings
from cartwheel.workflows.trees import Experiment, Labelled, encoded_training

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_COLUMNS = {"r2": pl.Float64, "rmse": pl.Float64, "correlation": pl.Float64, "leaves": pl.Int64, "seconds": pl.Float64}
_WARM_UP_ROWS = 200


class Predicted(NamedTuple):
    model: TreeModel  # fitted to all the training rows
    rows: Rows  # that it was scored on
    predicted: Floats


class Comparison(NamedTuple):
    outcomes: dict[str, Predicted]  # by model
    scores: dict[str, Scores]
    scored_on: str


class ComparisonTable(pl.DataFrame):
    """The scores, a row for each model. It keeps the scored rows and predictions for `plot`."""

    _comparison: Comparison | None = None

    def plot(self, *, ax: Any = None) -> "Figure":  # type: ignore[override]
        """A figure with a panel for each model: its fit, or predicted against actual. `ax` may be three axes."""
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

    R², RMSE and correlation are on the test rows or, without them, from cross-validation. `leaves`
    and `seconds` are of the fit to all of X. `parameters`, such as `max_leaf_nodes`, go to both trees.
    """
    if (X_test is None) != (y_test is None):
        raise CartwheelError("Give both X_test and y_test, or neither.")
    if unknown := parameters.keys() - (TreeSettings.__dataclass_fields__.keys() - {"kind"}):
        raise CartwheelError(f"{min(unknown)!r} is not a parameter of a tree.")
    trees = [TreeSettings(kind, random_state=random_state, **parameters) for kind in ("regression", "model")]
    threads = Threads(n_jobs)
    experiment = Experiment.of(encoded_training((X, y, sample_weight), trees[0], threads), trees[0])
    if X_test is not None:
        experiment = experiment.tested_on(Labelled(X_test, y_test, test_weight))
    comparison = compare_models(experiment, trees)
    rows = [{"model": name, **figures} for name, figures in comparison.scores.items()]
    table = ComparisonTable(rows, {"model": pl.String, **_COLUMNS})
    table._comparison = comparison
    return table


def compare_models(experiment: Experiment, trees: list[TreeSettings]) -> Comparison:
    """The scores and predictions of each of `trees`, and of linear regression."""
    training = experiment.training
    if training.rows is None:
        raise CartwheelError("compare needs the rows in this process. Give it a sample of the table.")
    if experiment.held_out is None and training.row_count < 2:
        raise CartwheelError("Comparing needs test rows, or at least 2 rows to cross-validate on.")
    rivals = {"linear regression": linear_regression(training.schema, training.row_count)}
    rivals |= {f"{settings.kind} tree": settings for settings in trees}
    outcomes, scores = {}, {}
    for turn, (name, settings) in enumerate(rivals.items()):
        with progress.stage(name.capitalize(), turn / len(rivals), (turn + 1) / len(rivals)):
            outcomes[name], scores[name] = _assess(experiment, settings)
    row_count = len(outcomes[name].predicted)
    if experiment.held_out is not None:
        return Comparison(outcomes, scores, counted(row_count, "test row"))
    return Comparison(outcomes, scores, f"{counted(row_count, 'row')}, each predicted by models fitted without it")


def _assess(experiment: Experiment, settings: TreeSettings) -> tuple[Predicted, Scores]:
    """One model's predictions and scores. Other fits come first, so that its time leaves out compiling."""
    training, held_out = experiment.ordinary_training, experiment.held_out
    assert training.rows is not None
    share = 0 if held_out is not None else 1 - 1 / (1 + scored_fold_count(training.row_count))
    with progress.stage("Scoring", 0, share):
        if held_out is None:
            tests = [(fit.model, rows) for fit, rows in experiment.cross_validated(settings)]
        else:
            few = np.arange(0, training.row_count, max(1, training.row_count // _WARM_UP_ROWS))
            fit_tree(training.on(training.rows.take(few)), settings)
    start = time.perf_counter()
    with progress.stage("Fitting", share, 1):
        model = fit_tree(training, settings).model
    seconds = time.perf_counter() - start
    if held_out is not None:
        tests = [(model, held_out)]
    parts = [part for fitted, rows in tests for part in rows.reduce(_predicted, fitted)]
    rows, predicted = joined([rows for rows, _ in parts]), np.concatenate([predicted for _, predicted in parts])
    figures = scores_on(training, *tests, names=("r2", "rmse", "correlation")) | {
        "leaves": len(model.tree.leaves),
        "seconds": seconds,
    }
    return Predicted(model, rows, predicted), {key: figures[key] for key in _COLUMNS}


def _predicted(rows: Rows, model: TreeModel) -> list[tuple[Rows, Floats]]:
    return [(rows, model.predict_encoded(rows.matrix))]
