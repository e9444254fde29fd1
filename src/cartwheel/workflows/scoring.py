"""How well predictions match the truth."""

import numpy as np

from cartwheel.arrays import Floats

Scores = dict[str, float | None]  # None where the rows do not define a figure


def regression_scores(truth: Floats, predicted: Floats, weight: Floats | None = None) -> Scores:
    def mean(values: Floats) -> float:
        return float(np.average(values, weights=weight))

    def centred(values: Floats) -> Floats:
        return values - values[0] - mean(values - values[0])  # exactly 0 where all are equal

    deviations, predicted_deviations = centred(truth), centred(predicted)
    error, variance = mean((truth - predicted) ** 2), mean(deviations**2)
    spreads = variance**0.5 * mean(predicted_deviations**2) ** 0.5
    return {
        "r2": 1 - error / variance if variance else None,
        "rmse": error**0.5,
        "mae": mean(np.abs(truth - predicted)),
        "correlation": mean(deviations * predicted_deviations) / spreads if spreads else None,
    }


def class_scores(truth: Floats, predicted: Floats, weight: Floats | None = None) -> Scores:
    """From class codes, in which -1 is a class that the model does not know."""
    weight = np.ones(len(truth)) if weight is None else weight
    classes = truth.astype(np.intp) + 1
    totals, right = np.bincount(classes, weight), np.bincount(classes, weight * (truth == predicted))
    return {
        "accuracy": float(right.sum() / totals.sum()),
        "balanced_accuracy": float(np.mean(right[totals > 0] / totals[totals > 0])),
    }
