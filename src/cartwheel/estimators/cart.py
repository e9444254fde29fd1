"""Trees with a constant in each leaf."""

from dataclasses import dataclass
from typing import Self

from cartwheel.estimators.targets import TreeClassifier, TreeRegressor
from cartwheel.tree.settings import textbook_parameters


@dataclass(kw_only=True, repr=False, eq=False)
class RegressionTree(TreeRegressor):
    """A CART tree that predicts the mean of each leaf. By default, cross-validation chooses its size.

    `criterion` is "squared_error", "poisson", "gamma" or "tweedie".
    """

    _kind = "regression"

    @classmethod
    def textbook(cls, tol_s: float = 1, tol_n: int = 4) -> Self:
        """The classic algorithm: a split must cut the squared error by `tol_s` and leave `tol_n` rows a side."""
        return cls(**textbook_parameters(tol_s, tol_n))


@dataclass(kw_only=True, repr=False, eq=False)
class ClassificationTree(TreeClassifier):
    """A CART tree that predicts the commonest class of each leaf. By default, cross-validation chooses its size.

    `criterion` is "gini" or "entropy". `class_weight` is "balanced", or a weight for each class.
    """

    _kind = "classification"

    criterion: str = "gini"
