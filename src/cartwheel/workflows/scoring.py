"""Scores of trees, and of the baselines that a tree has to beat."""

from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from cartwheel.arrays import Array, Floats
from cartwheel.data.blocks import Blocks, LocalBlocks, Rows, add
from cartwheel.data.scores import Outcomes, summed_class_scores, summed_regression_scores
from cartwheel.data.scores import Scores as Scores
from cartwheel.data.threads import Threads
from cartwheel.tree.fitting import fit_prepared
from cartwheel.tree.linear.baseline import linear_regression
from cartwheel.tree.model import TreeModel
from cartwheel.tree.training import Training, class_totals


class Constant(NamedTuple):
    """Predicts one number, or one class's code, for every row."""

    value: float

    def outcomes(self, rows: Rows) -> Outcomes:
        assert rows.target is not None
        return Outcomes(rows.target, np.full(len(rows.target), self.value), rows.weight)


Predictor = TreeModel | Constant


def fit_baselines(training: Training, threads: Threads) -> dict[str, Predictor]:
    if training.classes is not None:
        commonest = training.blocks.reduce(class_totals, len(training.classes)).argmax()
        return {"commonest class": Constant(float(commonest))}
    linear = fit_prepared(training, linear_regression(training.schema, training.row_count), threads).model
    return {"linear regression": linear, "mean": Constant(float(linear.tree.values[0, 0]))}


def pooled_scores(tests: Sequence[tuple[Predictor, Blocks[Rows]]], classes: Array | None) -> Scores:
    """Of all the rows together, each as the predictor beside it has them."""
    outcomes = _Pooled([rows.map(predictor.outcomes) for predictor, rows in tests])
    return summed_regression_scores(outcomes) if classes is None else summed_class_scores(outcomes, len(classes))


def regression_scores(truth: Floats, predicted: Floats, weight: Floats | None = None) -> Scores:
    return summed_regression_scores(LocalBlocks([Outcomes(truth, predicted, weight)], Threads(1)))


def class_scores(truth: Floats, predicted: Floats, weight: Floats | None = None) -> Scores:
    """From class codes, in which -1 is a class that the model does not know."""
    return summed_class_scores(LocalBlocks([Outcomes(truth, predicted, weight)], Threads(1)), int(truth.max()) + 1)


class _Pooled(NamedTuple):
    """Several sets of blocks as one."""

    parts: list[Blocks[Any]]

    def map(self, function: Callable[..., Any], *args: Any) -> "_Pooled":
        return _Pooled([part.map(function, *args) for part in self.parts])

    def reduce(self, function: Callable[..., Any], *args: Any, merge: Callable[[Any, Any], Any] = add) -> Any:
        return reduce(merge, (part.reduce(function, *args, merge=merge) for part in self.parts))
