"""What a user can set about a clustering, checked before any work is done."""

from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from cartwheel.cluster.choosing.choice import ChoiceParams
from cartwheel.cluster.kmeans import KMeansParams
from cartwheel.cluster.space import Space
from cartwheel.errors import CartwheelError, require_choice, require_integer, require_number

KERNELS = ("neighbors", "rbf", "poly", "linear", "precomputed")
_OTHER_NAMES = {
    **dict.fromkeys(("nearest_neighbors", "nearest_neighbours", "neighbours", "knn"), "neighbors"),
    "polynomial": "poly",
}


def kernel_name(name: str) -> str:
    return _OTHER_NAMES.get(name, name)


@dataclass(frozen=True)
class ClusterSettings(KMeansParams):
    """The estimators' parameters, under the same names."""

    kind: Literal["kmeans", "kernel_kmeans"] = "kmeans"
    n_clusters: Any = "auto"
    k_max: int | None = None
    scale: bool = False
    categorical_features: Any = None
    kernel: str = "linear"
    gamma: float | None = None
    degree: int = 3
    coef0: float = 1.0
    n_neighbors: int | None = None
    random_state: int = 0

    def __post_init__(self) -> None:
        super().__post_init__()
        require_choice("kind", self.kind, ("kmeans", "kernel_kmeans"))
        if not isinstance(self.n_clusters, str):
            require_integer("n_clusters", self.n_clusters, 1)
        elif self.n_clusters != "auto":
            raise CartwheelError(f"n_clusters must be a whole number or 'auto', not {self.n_clusters!r}.")
        if not isinstance(self.init, str) and self.n_clusters not in ("auto", len(self.init)):
            raise CartwheelError(f"init has {len(self.init):,} centres, but n_clusters is {self.n_clusters:,}.")
        ChoiceParams(self.k_max)
        if not isinstance(self.scale, bool | np.bool_):
            raise CartwheelError(f"scale must be True or False, not {self.scale!r}.")
        if isinstance(self.kernel, str):
            object.__setattr__(self, "kernel", kernel_name(self.kernel))
        require_choice("kernel", self.kernel, KERNELS if self.kind == "kernel_kmeans" else ("linear",))
        if self.gamma is not None:
            require_number("gamma", self.gamma, 1e-300)
        require_integer("degree", self.degree, 1, 20)
        require_number("coef0", self.coef0, 0)
        if self.n_neighbors is not None:
            require_integer("n_neighbors", self.n_neighbors, 1, 1_000)
        require_integer("random_state", self.random_state, 0, 2**63)
        if self.kernel == "precomputed" and (self.scale or not isinstance(self.init, str)):
            raise CartwheelError("A precomputed kernel has no columns to scale, or to give starting centres in.")

    @property
    def count(self) -> int | None:
        """The number of clusters, or None if it is to be chosen."""
        if not isinstance(self.init, str):
            return len(self.init)
        return None if self.n_clusters == "auto" else int(self.n_clusters)

    def in_space(self, space: Space) -> "ClusterSettings":
        """These settings, with any starting centres moved from the user's units into `space`."""
        if isinstance(self.init, str):
            return self
        if self.init.shape[1] != len(space):
            raise CartwheelError(
                f"init has {self.init.shape[1]:,} columns, but the centres have {len(space):,}: "
                "one for each number, and one for each level of a text column."
            )
        return replace(self, init=space.from_units(self.init))
