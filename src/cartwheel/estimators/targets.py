"""What the trees that predict a number share, and what those that predict classes do."""

from collections.abc import Mapping
from copy import copy
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils import Tags

from cartwheel.arrays import Array, Floats
from cartwheel.data.exposure import as_rates, as_totals
from cartwheel.errors import CartwheelError
from cartwheel.estimators.tree_base import TreeEstimator
from cartwheel.tree.decisions import Decision, threshold_for_costs


@dataclass(kw_only=True, repr=False, eq=False)
class TreeRegressor(RegressorMixin, TreeEstimator):
    """criterion: "squared_error", or with a log link "poisson" for counts, "gamma" for amounts above zero, and
    "tweedie" for amounts that may be zero, whose variance grows as the mean to `tweedie_power`.
    """

    criterion: str = "squared_error"
    tweedie_power: float = 1.5

    def fit(self, X: Any, y: Any, sample_weight: Any = None, exposure: Any = None) -> Self:
        """Grow and prune a tree. With an `exposure`, `y` is a total over it, and the tree is of the rate."""
        return self._fit(X, y, sample_weight, exposure)

    def predict(self, X: Any, exposure: Any = None) -> Array:
        """Shape (n_rows,): the totals over `exposure`, or else for one unit. Columns are matched by name."""
        return as_totals(super().predict(X), exposure)

    def score(self, X: Any, y: Any, sample_weight: Any = None, exposure: Any = None) -> float:
        """R². As in scikit-learn, a constant target scores 1 if it is met exactly, and otherwise 0."""
        scores = self._scores(X, *as_rates(y, sample_weight, exposure), "r2", "rmse")
        return scores["r2"] or float(scores["rmse"] == 0)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.positive_only = self.criterion != "squared_error"
        return tags


@dataclass(kw_only=True, repr=False, eq=False)
class TreeClassifier(ClassifierMixin, TreeEstimator):
    """class_weight: "balanced", or a weight for each class."""

    class_weight: Mapping[Any, float] | str | None = None

    @property
    def classes_(self) -> Array:
        return self._model.classes

    def predict_proba(self, X: Any) -> Floats:
        """Shape (n_rows, n_classes), in the order of `classes_`. Class weights count in them."""
        return self._model.predict_proba(X, self.n_jobs)

    def predict_log_proba(self, X: Any) -> Floats:
        with np.errstate(divide="ignore"):
            return np.log(self.predict_proba(X))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The accuracy."""
        return self._scores(X, y, sample_weight, "accuracy")["accuracy"] or 0.0

    def with_threshold(
        self, p: float | None = None, positive: Any = None, *, costs: tuple[float, float] | None = None
    ) -> Self:
        """A new estimator that predicts the class `positive` wherever its probability is `p` or more.

        `costs`, of a miss and of a false alarm, set `p` instead. Of two classes, the second is positive by default.
        """
        if costs is not None:
            if p is not None or np.shape(costs) != (2,):
                raise CartwheelError("Give either a threshold, or costs=(miss, false_alarm).")
            p = threshold_for_costs(*costs)
        return copy(self)._adopt(replace(self._model, decision=Decision.of(self.classes_, positive, p)))
