"""What a user can set about a tree, checked before any work is done."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral, Real
from typing import Any, Literal

import numpy as np

from cartwheel.data.binning import MOST_BINS
from cartwheel.errors import CartwheelError, require_choice, require_integer, require_number
from cartwheel.kernels.tree.criteria import SplitParams
from cartwheel.tree.leaf_models import ConstantLeaves, LeafModel, LinearLeaves
from cartwheel.tree.losses import Entropy, Gini, LogLoss, Loss, number_losses

TreeKind = Literal["regression", "classification", "model", "logistic"]

OF_MODEL_TREES = ("max_terms", "drop_terms", "split_features", "linear_features", "ridge", "extrapolation", "splitter")

KINDS: tuple[TreeKind, ...] = ("model", "regression", "classification", "logistic")
_UNLIMITED = 1 << 62


@dataclass(frozen=True)
class TreeSettings:
    """The estimators' parameters, under the same names."""

    kind: TreeKind
    criterion: str = ""  # the first for its kind
    max_depth: int | None = None
    max_leaf_nodes: int | None = None
    min_samples_leaf: float | None = None
    min_samples_split: float = 2
    min_gain: float = 0.0
    max_bins: int | None = None
    split_point: str = "midpoint"
    pruning: str | None = "auto"
    ccp_alpha: float = 0.0
    class_weight: Mapping[Any, float] | str | None = None
    categorical_features: Any = None
    random_state: int = 0
    tweedie_power: float = 1.5
    monotonic_cst: Any = None
    # Of model trees only.
    max_terms: int | None = None
    drop_terms: bool = True
    split_features: Any = None
    linear_features: Any = None
    ridge: float | str = "auto"
    extrapolation: float | None = 0.1
    splitter: str = "screened"

    def __post_init__(self) -> None:
        require_choice("kind", self.kind, KINDS)
        require_number("tweedie_power", self.tweedie_power, 1)
        if self.tweedie_power > 2:
            raise CartwheelError(f"tweedie_power must be from 1 to 2, not {self.tweedie_power!r}.")
        criteria = list(self._losses)
        object.__setattr__(self, "criterion", self.criterion or criteria[0])
        require_choice("criterion", self.criterion, criteria)
        require_choice("split_point", self.split_point, ("midpoint", "value"))
        require_choice("pruning", self.pruning, ("auto", "1se", None))
        for name, least, most in (
            ("max_depth", 0, math.inf),
            ("max_leaf_nodes", 1, math.inf),
            ("max_bins", 2, MOST_BINS),
            ("max_terms", 0, math.inf),
        ):
            if getattr(self, name) is not None:
                require_integer(name, getattr(self, name), least, most)
        if self.min_samples_leaf is not None:
            _row_limit("min_samples_leaf", self.min_samples_leaf, 1, 0)
        _row_limit("min_samples_split", self.min_samples_split, 2, 0)
        require_number("min_gain", self.min_gain, 0)
        require_number("ccp_alpha", self.ccp_alpha, 0)
        require_integer("random_state", self.random_state, 0, 2**63)
        if self.class_weight is not None and not self.loss.predicts_classes:
            raise CartwheelError("class_weight applies only to trees that predict classes.")
        if not isinstance(self.class_weight, Mapping):
            require_choice("class_weight", self.class_weight, ("balanced", None))
        self._check_equations()

    def _check_equations(self) -> None:
        require_choice("splitter", self.splitter, ("screened", "exhaustive"))
        if not isinstance(self.drop_terms, bool | np.bool_):
            raise CartwheelError(f"drop_terms must be True or False, not {self.drop_terms!r}.")
        if not (isinstance(self.ridge, str) and self.ridge == "auto"):
            require_number('ridge, unless it is "auto",', self.ridge, 0)
        if self.extrapolation is not None:
            require_number("extrapolation", self.extrapolation, 0)
        if self.splitter == "exhaustive" and self.max_bins is not None:
            raise CartwheelError('splitter="exhaustive" tries every value, so it does not go with max_bins.')

    @cached_property
    def leaf_model(self) -> LeafModel:
        return LinearLeaves(self.loss.link) if self.kind in ("model", "logistic") else ConstantLeaves()

    @cached_property
    def loss(self) -> Loss:
        return self._losses[self.criterion]

    @property
    def _losses(self) -> dict[str, Loss]:
        """Those that this kind of tree can be fitted by. The first is the default."""
        if self.kind == "classification":
            return {"gini": Gini(), "entropy": Entropy(), "log_loss": Entropy()}
        return {"log_loss": LogLoss()} if self.kind == "logistic" else number_losses(self.tweedie_power)

    @property
    def chooses_size(self) -> bool:
        """Whether the data is to say how far the tree is pruned."""
        return self.pruning is not None and not self.ccp_alpha

    @property
    def resists_wild_values(self) -> bool:
        """Unpruned CART, least squares and plain ridge regression are exact, and so take every row as it is."""
        return isinstance(self.ridge, str) if self.leaf_model.has_equations else self.chooses_size

    def split_params(self, row_count: int) -> SplitParams:
        # By default a leaf has 5 rows, or a twentieth of a table too small for that.
        least = min(5, max(1, row_count // 20)) if self.min_samples_leaf is None else self.min_samples_leaf
        min_leaf = _row_limit("min_samples_leaf", least, 1, row_count)
        return SplitParams(
            self.loss.criterion,
            min_leaf,
            max(2 * min_leaf, _row_limit("min_samples_split", self.min_samples_split, 2, row_count)),
            _UNLIMITED if self.max_depth is None else min(int(self.max_depth), _UNLIMITED),
            float(self.min_gain),
        )


def textbook_parameters(tol_s: float, tol_n: int, kind: str = "regression") -> dict[str, Any]:
    """The classic algorithm: no pruning beyond its two limits, and thresholds on values that occur."""
    require_number("tol_s", tol_s, 0)
    require_integer("tol_n", tol_n, 0)
    parameters = {"min_gain": tol_s, "min_samples_leaf": max(1, tol_n), "pruning": None, "split_point": "value"}
    least_squares = {"splitter": "exhaustive", "ridge": 0.0, "drop_terms": False, "extrapolation": None}
    return parameters | least_squares if kind == "model" else parameters


def _row_limit(name: str, value: Any, least: int, row_count: int) -> int:
    """A number of rows, or, as in scikit-learn, a share of them."""
    if not isinstance(value, (int, Integral)) and isinstance(value, Real) and 0 < float(value) <= 1:
        return max(least, math.ceil(float(value) * row_count))
    require_integer(name, value, least)
    return min(int(value), _UNLIMITED // 2)
