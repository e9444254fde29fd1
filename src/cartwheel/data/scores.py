"""How well predictions match the truth, from sums over blocks of rows."""

from typing import NamedTuple

import numpy as np

from cartwheel.arrays import Array, Floats
from cartwheel.data.blocks import Blocks

Scores = dict[str, float | None]  # None where the rows do not define a figure


class Outcomes(NamedTuple):
    """Numbers, or class codes in which -1 is a class that the model does not know."""

    truth: Floats
    predicted: Array
    weight: Floats | None


def summed_regression_scores(blocks: Blocks[Outcomes]) -> Scores:
    origins = blocks.reduce(_first)[0]  # deviations are then exactly 0 where all values are equal
    weight, sums = blocks.reduce(_sums, origins)
    error, slip, variance, spread, shared = (blocks.reduce(_centred_sums, origins, sums / weight) / weight).tolist()
    spreads = variance**0.5 * spread**0.5
    return {
        "r2": 1 - error / variance if variance else None,
        "rmse": error**0.5,
        "mae": slip,
        "correlation": shared / spreads if spreads else None,
    }


def summed_class_scores(blocks: Blocks[Outcomes], class_count: int) -> Scores:
    totals, right = blocks.reduce(_class_sums, class_count)
    return {
        "accuracy": float(right.sum() / totals.sum()),
        "balanced_accuracy": float(np.mean(right[totals > 0] / totals[totals > 0])),
    }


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
