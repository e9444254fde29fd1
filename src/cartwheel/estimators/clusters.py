"""k-means and kernel k-means."""

import warnings
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar, Literal, Self

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags

from cartwheel.arrays import Floats, Integers
from cartwheel.cluster.fitting import fit_clusters
from cartwheel.cluster.model import ClusterModel
from cartwheel.cluster.settings import ClusterSettings
from cartwheel.data.distributed import is_distributed
from cartwheel.estimators.base import Estimator
from cartwheel.estimators.cluster_checks import KChoice
from cartwheel.estimators.exporting import Exports
from cartwheel.estimators.plotting import ClusterPlots
from cartwheel.files.atomic import PathLike
from cartwheel.render.view.clusters import Profile, level_notes


@dataclass(repr=False, eq=False)
class ClusterEstimator(
    ClusterPlots, ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, Estimator[ClusterModel]
):
    _kind: ClassVar[Literal["kmeans", "kernel_kmeans"]]

    n_clusters: int | str = 8
    _: KW_ONLY
    init: Any = "k-means++"
    n_init: int | str = "auto"
    refine: bool = True
    max_iter: int = 300
    tol: float = 1e-4
    scale: bool = False
    k_max: int | None = None
    categorical_features: Any = None
    random_state: Any = 0
    n_jobs: int | None = None

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Find the clusters. `X` may hold numbers, text, booleans, dates and missing values. `y` is ignored."""
        fit = fit_clusters(X, ClusterSettings(kind=self._kind, **self._setting_values()), sample_weight, self.n_jobs)
        if fit.shortfall:
            warnings.warn(fit.shortfall, ConvergenceWarning, stacklevel=2)
        self.labels_, self._notes = fit.labels, [*fit.notes, *level_notes(fit.model.schema)]
        self.notes_ = [note.for_python() for note in self._notes]
        self.choice_ = fit.choice and KChoice(**vars(fit.choice))
        self._fitted_init = self.init
        return self._adopt(fit.model)

    def predict(self, X: Any) -> Integers:
        """Each row's cluster, of shape (n_rows,). A table's columns are matched by name."""
        return self._model.predict(X, self.n_jobs)

    def transform(self, X: Any) -> Floats:
        """Each row's distance to each centre after any scaling, of shape (n_rows, n_clusters)."""
        return self._model.transform(X, self.n_jobs)

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Minus the sum of the rows' squared distances to their centres."""
        return -self._model.total_error(X, sample_weight, self.n_jobs)

    def profile(self) -> Profile:
        """Each cluster's size, centre and most distinguishing columns, and a short rule with how well it fits."""
        return Profile(self._model)

    def report(self, path: PathLike, X: Any = None, y: Any = None) -> None:
        """Write one offline HTML page: a summary, the profiles, the centres and plots. `y` may hold known labels."""
        from cartwheel.workflows.reporting import cluster_report_on_rows

        cluster_report_on_rows(self._model, X, y, getattr(self, "choice_", None), getattr(self, "_notes", ())).save(
            path
        )

    def _adopt(self, model: ClusterModel) -> Self:
        self.n_clusters_ = self._n_features_out = model.n_clusters
        self.cluster_centers_ = model.centres_in_units
        self.center_names_ = np.array(model.space.names(model.schema), dtype=object)
        self.inertia_, self.inertia_history_ = model.inertia, model.history.copy()
        self.n_iter_ = max(1, len(model.history) - 1)
        return super()._adopt(model)

    def __getstate__(self) -> dict[str, Any]:
        """The state to pickle, less what holds training rows: the starting centres, and lazy labels."""
        state = dict(super().__getstate__())
        if "_fitted_init" in state and state.pop("_fitted_init") is self.init and not isinstance(self.init, str):
            state |= {"init": self.model_.settings.init, "n_clusters": self.model_.settings.n_clusters}
        if is_distributed(state.get("labels_")):
            del state["labels_"]
        return state

    def __str__(self) -> str:
        return str(self.profile()) if "model_" in vars(self) else repr(self)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = getattr(self, "kernel", None) == "precomputed"
        assert tags.transformer_tags
        tags.transformer_tags.preserves_dtype = ["float64"]
        return tags


@dataclass(repr=False, eq=False)
class KMeans(Exports, ClusterEstimator):
    """Clusters around centres, with the least sum of squared distances that can be found.

    n_clusters: a number, or "auto" for the recommendation of `choose_k`, which is then kept as `choice_`.
    init: "k-means++", "random", or centres in the columns' units, from which plain Lloyd iterations are run.
    n_init: how many starts to take the best of. "auto" is 1, since refining takes their place.
    refine: escape poor local minima, by adding centres where the error is large and merging as many away.
    max_iter, tol: as in scikit-learn. The iterations stop when the centres move less than tol x the mean variance.
    scale: standardise the numbers first. `cluster_centers_` are in the columns' own units either way.
    k_max: the largest k that "auto" tries. None fits the range to the table.
    categorical_features: columns of numbers to treat as levels, by name, position or mask.
    random_state: seeds every random choice. n_jobs: threads; None is all cores. The result does not depend on it.
    """

    _kind = "kmeans"


@dataclass(kw_only=True, repr=False, eq=False)
class KernelKMeans(ClusterEstimator):
    """k-means in a kernel's feature space, for clusters that are not round, such as rings and moons.

    kernel: "neighbors" (a graph of nearest neighbours, which needs no tuning), "rbf", "poly", "linear", or
        "precomputed", for which `X` is the matrix of kernel values with the training rows.
    gamma: of "rbf", exp(-gamma |x - y|²), and "poly", (gamma x·y + coef0)^degree. None suits it to the rows' spread.
    n_neighbors: of "neighbors". None takes 7, and a few more in large tables.

    The other parameters are those of `KMeans`. `cluster_centers_` are the clusters' means, which only describe them.
    """

    _kind = "kernel_kmeans"

    kernel: str = "neighbors"
    gamma: float | None = None
    degree: int = 3
    coef0: float = 1.0
    n_neighbors: int | None = None
