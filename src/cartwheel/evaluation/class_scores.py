"""Scores of predicted classes and of their probabilities."""

from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np

from cartwheel.arrays import Array, Floats, Integers
from cartwheel.data.blocks import Blocks, Rows, add
from cartwheel.evaluation.predictors import Predictor

# A leaf of one class gives the others the probability 0, which would make the log loss infinite.
_LEAST_PROBABILITY = 1e-6
MOST_CLASSES_WITH_PROBABILITIES = 100  # with more, scores of probabilities would take longer than the fit


ClassTest = tuple[Predictor, Blocks[Rows]]


class ClassTotals(NamedTuple):
    """Weights of rows, with an item a class. The first is for classes that the model does not know."""

    actual: Floats
    found: Floats  # of those, predicted rightly
    predicted: Floats


def class_totals_on(tests: Sequence[ClassTest], class_count: int) -> ClassTotals:
    return ClassTotals(*reduce(add, (rows.reduce(_class_sums, model, class_count) for model, rows in tests)))


def accuracies(totals: Floats, right: Array) -> dict[str, float | None]:
    """From the weight of each class's rows, and of those among them that were predicted rightly."""
    return {
        "accuracy": float(right.sum() / totals.sum()),
        "balanced_accuracy": float(np.mean(right[totals > 0] / totals[totals > 0])),
    }


def probability_scores(tests: Sequence[ClassTest], class_count: int) -> dict[str, float | None]:
    """The log loss, and the AUC of each class against the rest, averaged over the classes and then over the tests.

    Pooling the tests would compare the probabilities of different models, and give a constant an AUC other than 0.5.
    """
    if class_count > MOST_CLASSES_WITH_PROBABILITIES:
        return {"log_loss": None, "auc": None}
    losses, weights, areas = [], [], []
    for model, rows in tests:
        loss, weight, tallies = rows.reduce(_probability_sums, model)
        losses.append(loss)
        weights.append(weight)
        by_class = [_area(np.hstack(own)) for own in zip(*tallies, strict=True)]
        areas += [np.mean(known)] if (known := [area for area in by_class if area is not None]) else []
    return {"log_loss": float(sum(losses) / sum(weights)), "auc": float(np.mean(areas)) if areas else None}


def _truth(rows: Rows) -> tuple[Integers, Floats]:
    assert rows.target is not None
    return rows.target.astype(np.intp), np.ones(len(rows.target)) if rows.weight is None else rows.weight


def _class_sums(rows: Rows, model: Predictor, class_count: int) -> Floats:
    (truth, weight), predicted = _truth(rows), model.predict_encoded(rows.matrix).astype(np.intp)
    pairs = (truth, weight), (truth, weight * (truth == predicted)), (predicted, weight)
    return np.array([np.bincount(codes + 1, by, class_count + 1) for codes, by in pairs])


def _probability_sums(rows: Rows, model: Predictor) -> tuple[float, float, list[list[Floats]]]:
    (truth, weight), probabilities = _truth(rows), model.outputs_encoded(rows.matrix)
    own = probabilities[np.arange(len(truth)), truth] * (truth >= 0)
    codes = range(probabilities.shape[1] == 2, probabilities.shape[1])  # two classes have the same AUC
    tallies = [_tally(np.array([probabilities[:, k], weight * (truth == k), weight * (truth != k)])) for k in codes]
    return float(-weight @ np.log(np.maximum(own, _LEAST_PROBABILITY))), float(weight.sum()), [tallies]


def _tally(lines: Floats) -> Floats:
    """Of three lines: the distinct probabilities, rising, and at each the weight inside the class and outside it."""
    distinct, positions = np.unique(lines[0], return_inverse=True)
    return np.array([distinct, *(np.bincount(positions, weights, len(distinct)) for weights in lines[1:])])


def _area(tallies: Floats) -> float | None:
    _, inside, outside = _tally(tallies)
    pairs = inside.sum() * outside.sum()
    return float(inside @ (outside.cumsum() - outside / 2) / pairs) if pairs else None
