"""The tree with an equation in each leaf."""

from dataclasses import dataclass
from typing import Any, Self

from sklearn.base import RegressorMixin

from cartwheel.estimators.tree_base import BlockwiseScoreMixin, TreeEstimator
from cartwheel.tree.settings import textbook_parameters


@dataclass(kw_only=True, repr=False, eq=False)
class ModelTree(BlockwiseScoreMixin, RegressorMixin, TreeEstimator):
    """A regression tree with one short linear equation in each leaf. Its size is chosen from the data.

    It takes the parameters of every tree, where `pruning` goes by the evidence for each split, and these:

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

    criterion: str = "squared_error"
    max_terms: int | None = None
    drop_terms: bool = True
    split_features: Any = None
    linear_features: Any = None
    ridge: float | str = "auto"
    extrapolation: float | None = 0.1
    splitter: str = "screened"

    @classmethod
    def textbook(cls, tol_s: float = 1, tol_n: int = 4) -> Self:
        """The classic algorithm: a split must cut the least-squares error by `tol_s` and leave `tol_n` rows a side."""
        return cls(**textbook_parameters(tol_s, tol_n, "model"))
