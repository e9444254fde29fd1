"""How well predictions match the truth, from sums over blocks of rows."""

from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any, NamedTuple, Protocol

import numpy as np

from cartwheel.arrays import Array, Floats
from cartwheel.data.blocks import Blocks, Rows, add
from cartwheel.tree.training import Task

Scores = dict[str, float | None]  # None where the rows do not define a figure


class Predictor(Protocol):
    def predict_encoded(self, matrix: Array) -> Array:
        """A number, or the code of a class, for each row."""


class Outcomes(NamedTuple):
    """Numbers, or class codes in which -1 is a class that the model does not know."""

    truth: Floats
    predicted: Array
    weight: Floats | None


def outcomes_of(rows: Rows, predictor: Predictor) -> Outcomes:
    assert rows.target is not None
    return Outcomes(rows.target, predictor.predict_encoded(rows.matrix), rows.weight)


def scores_on(task: Task, *tests: tuple[Predictor, Blocks[Rows]]) -> Scores:
    """Those that suit the task's loss, over all the rows together, each as the predictor beside it has them."""
    parts = [rows.map(outcomes_of, predictor) for predictor, rows in tests]
    figures = _class_scores(parts, len(task.classes)) if task.loss.predicts_classes else _number_scores(parts)
    return {name: figures[name] for name in task.loss.score_names}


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


def _class_scores(parts: Sequence[Blocks[Outcomes]], class_count: int) -> Scores:
    return accuracies(*_summed(parts, _class_sums, class_count))


def accuracies(totals: Floats, right: Array) -> Scores:
    """From the weight of each class's rows, and of those among them that were predicted rightly."""
    return {
        "accuracy": float(right.sum() / totals.sum()),
        "balanced_accuracy": float(np.mean(right[totals > 0] / totals[totals > 0])),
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


def _class_sums(outcomes: Outcomes, class_count: int) -> Floats:
    truth, predicted, weight = outcomes
    weight, classes = np.ones(len(truth)) if weight is None else weight, truth.astype(np.intp) + 1
    return np.array([np.bincount(classes, by, class_count + 1) for by in (weight, weight * (truth == predicted))])
