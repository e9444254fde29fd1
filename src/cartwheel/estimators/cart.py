"""Trees with a constant in each leaf."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin

from cartwheel.arrays import Array, Floats
from cartwheel.estimators.tree_base import BlockwiseScoreMixin, TreeEstimator
from cartwheel.tree.settings import textbook_parameters


@dataclass(kw_only=True, repr=False, eq=False)
class RegressionTree(BlockwiseScoreMixin, RegressorMixin, TreeEstimator):
    """A CART tree that predicts the mean of each leaf. By default, cross-validation chooses its size."""

    _kind = "regression"

    criterion: str = "squared_error"

    @classmethod
    def textbook(cls, tol_s: float = 1, tol_n: int = 4) -> Self:
        """The classic algorithm: a split must cut the squared error by `tol_s` and leave `tol_n` rows a side."""
        return cls(**textbook_parameters(tol_s, tol_n))


@dataclass(kw_only=True, repr=False, eq=False)
class ClassificationTree(BlockwiseScoreMixin, ClassifierMixin, TreeEstimator):
    """A CART tree that predicts the commonest class of each leaf. By default, cross-validation chooses its size.

    `criterion` is "gini" or "entropy". `class_weight` is "balanced", or a weight for each class.
    """

    _kind = "classification"

    criterion: str = "gini"
    class_weight: Mapping[Any, float] | str | None = None

    @property
    def classes_(self) -> Array:
        return self._model.classes

    def predict_proba(self, X: Any) -> Floats:
        """Weighted class shares in each row's leaf, of shape (n_rows, n_classes), in the order of `classes_`."""
        return self._model.predict_proba(X, self.n_jobs)

    def predict_log_proba(self, X: Any) -> Floats:
        with np.errstate(divide="ignore"):
            return np.log(self.predict_proba(X))
