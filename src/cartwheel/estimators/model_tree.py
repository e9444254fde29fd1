"""Trees with equations in their leaves."""

from dataclasses import dataclass
from typing import Any, Self

from cartwheel.estimators.targets import TreeClassifier, TreeRegressor
from cartwheel.tree.settings import textbook_parameters


@dataclass(kw_only=True, repr=False, eq=False)
class _EquationParameters:
    max_terms: int | None = None
    drop_terms: bool = True
    split_features: Any = None
    linear_features: Any = None
    ridge: float | str = "auto"
    extrapolation: float | None = 0.1
    splitter: str = "screened"


@dataclass(kw_only=True, repr=False, eq=False)
class ModelTree(_EquationParameters, TreeRegressor):
    """A regression tree with one short equation in each leaf. Its size is chosen from the data.

    It takes the parameters of every tree, where `pruning` goes by the evidence for each split, and these:

    criterion: "squared_error" gives a sum of terms. "poisson", "gamma" and "tweedie" give a product of multipliers.
    max_terms: the most columns in an equation.
    drop_terms: leave out terms that do not pay their way, and digits that do not matter.
    split_features, linear_features: the columns that splits and equations may use, by name, position or mask.
    ridge: "auto" shrinks each equation toward its parent's, as far as the data supports. A number is an
        ordinary ridge penalty on standardised coefficients, and 0 is least squares.
    extrapolation: how far past a leaf's training rows its inputs and its prediction may go, as a share of
        their range. A leaf of under 100 rows goes by an ancestor's. None sets no limit.
    splitter: "screened" fits only the most promising splits in full, and "exhaustive" all of them.
    """

    _kind = "model"

    @classmethod
    def textbook(cls, tol_s: float = 1, tol_n: int = 4) -> Self:
        """The classic algorithm: a split must cut the least-squares error by `tol_s` and leave `tol_n` rows a side."""
        return cls(**textbook_parameters(tol_s, tol_n, "model"))


@dataclass(kw_only=True, repr=False, eq=False)
class LogisticTree(_EquationParameters, TreeClassifier):
    """A tree with a short equation for the odds in each leaf or, for three classes or more, one for each class.

    It takes `class_weight`, and the parameters of `ModelTree` but for its criterion. No probability is 0 or 1.
    """

    _kind = "logistic"
