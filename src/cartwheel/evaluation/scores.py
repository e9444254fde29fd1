"""How well predictions match the truth, from sums over blocks of rows."""

from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from cartwheel.arrays import Array, Floats
from cartwheel.data.blocks import Blocks, Rows, add
from cartwheel.evaluation.class_scores import accuracies, class_totals_on, probability_scores
from cartwheel.evaluation.predictors import Predictor
from cartwheel.kernels.tree.criteria import Criterion, deviances
from cartwheel.tree.training import Task

Scores = dict[str, float | None]  # None where the rows do not define a figure


class Outcomes(NamedTuple):
    truth: Floats
    predicted: Array
    weight: Floats | None


def outcomes_of(rows: Rows, predictor: Predictor) -> Outcomes:
    assert rows.target is not None
    return Outcomes(rows.target, predictor.predict_encoded(rows.matrix), rows.weight)


def scores_on(task: Task, *tests: tuple[Predictor, Blocks[Rows]], names: Sequence[str] = ()) -> Scores:
    """Those named, or else those that suit the task's loss, over all the rows, each as its predictor has them."""
    names = names or task.loss.score_names
    if task.loss.predicts_classes:
        figures = accuracies(*class_totals_on(tests, len(task.classes))[:2])
        figures |= probability_scores(tests, len(task.classes)) if "log_loss" in names else {}
    else:
        figures = _number_scores(parts := [rows.map(outcomes_of, predictor) for predictor, rows in tests])
        figures |= _deviance_scores(parts, task.loss.criterion) if "deviance" in names else {}
    return {name: figures[name] for name in names}


def _deviance_scores(parts: Sequence[Blocks[Outcomes]], criterion: Criterion) -> Scores:
    """D² is the share of the mean's deviance that is gone, and the balance is the predicted total over the actual."""
    weight, (actual, predicted) = _summed(parts, _sums, np.zeros(2))
    deviance, of_mean = (_summed(parts, _deviance_sums, criterion, actual / weight) / weight).tolist()
    return {
        "d2": 1 - deviance / of_mean if of_mean else None,
        "deviance": deviance,
        "balance": float(predicted / actual) if actual else None,
    }


def _number_scores(parts: Sequence[Blocks[Outcomes]]) -> Scores:
    origins = parts[0].reduce(_first)[0]  # deviations are then exactly 0 where all values are equal
    weight, sums = _summed(parts, _sums, origins)
    moments = _summed(parts, _centred_sums, origins, sums / weight) / weight
    squared, absolute, true_variance, predicted_variance, covariance = moments.tolist()
    spreads = true_variance**0.5 * predicted_variance**0.5
    return {
        "r2": 1 - squared / true_variance if true_variance else None,
        "rmse": squared**0.5,
        "mae": absolute,
        "correlation": covariance / spreads if spreads else None,
    }


def _summed(parts: Sequence[Blocks[Outcomes]], function: Callable[..., Any], *args: Any) -> Any:
    return reduce(add, (part.reduce(function, *args) for part in parts))


def _total(values: Floats, weight: Floats | None) -> float:
    return float((values if weight is None else values * weight).sum())


def _first(outcomes: Outcomes) -> list[Floats]:
    return [np.array([outcomes.truth[0], outcomes.predicted[0]])]


def _sums(outcomes: Outcomes, origins: Floats) -> tuple[float, Floats]:
    truth, predicted, weight = outcomes
    sums = np.array([_total(truth - origins[0], weight), _total(predicted - origins[1], weight)])
    return len(truth) if weight is None else float(weight.sum()), sums


def _centred_sums(outcomes: Outcomes, origins: Floats, means: Floats) -> Floats:
    truth, predicted, weight = outcomes
    errors, true, found = truth - predicted, truth - origins[0] - means[0], predicted - origins[1] - means[1]
    return np.array([_total(values, weight) for values in (errors**2, np.abs(errors), true**2, found**2, true * found)])


def _deviance_sums(outcomes: Outcomes, criterion: Criterion, mean: float) -> Floats:
    truth, predicted, weight = outcomes
    means = predicted, np.full(len(truth), mean)
    return np.array([_total(deviances(criterion, truth, each), weight) for each in means])
