"""How many clusters there are, and how well rows sit in theirs."""

from typing import TYPE_CHECKING, Any

from cartwheel.arrays import Floats
from cartwheel.cluster.choosing.choice import Choice, ChoiceParams
from cartwheel.cluster.fitting import choose_for_table, silhouettes_of_table
from cartwheel.cluster.settings import ClusterSettings
from cartwheel.estimators.base import seed_of
from cartwheel.render.text.choice import choice_text
from cartwheel.render.words import encodable

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class KChoice(Choice):
    """`k` is the recommendation, and `elbow`, `silhouette` and `gap` are each method's pick. Print it for more."""

    def plot(self, *, ax: Any = None) -> "Figure":
        """The three curves, each with its pick marked. `ax` may be a list of three axes."""
        from cartwheel.render.plots import plot_choice, shown

        return shown(plot_choice(self, ax=ax), ax)

    def __repr__(self) -> str:
        return encodable(choice_text(self))


def choose_k(
    X: Any,
    k_max: int | None = None,
    *,
    n_references: int = 10,
    reference: str = "pca",
    scale: bool = False,
    sample_weight: Any = None,
    categorical_features: Any = None,
    random_state: Any = 0,
    n_jobs: int | None = None,
) -> KChoice:
    """Try each k from 1 to `k_max`, and recommend one. 1 means that there are no clusters.

    k_max: None tries up to 10, and further where the inertia has a sharp elbow beyond that.
    n_references, reference: how many tables with no clusters the gap statistic compares with, and whether
        they fill a box along the principal components ("pca") or along the columns ("uniform").
    """
    params = ChoiceParams(k_max, n_references, reference)
    settings = ClusterSettings(
        scale=scale, categorical_features=categorical_features, random_state=seed_of(random_state)
    )
    return KChoice(**vars(choose_for_table(X, params, settings, sample_weight, n_jobs)))


def silhouette_samples(X: Any, labels: Any, *, scale: bool = False, n_jobs: int | None = None) -> Floats:
    """Each row's exact silhouette: near 1 deep inside its cluster, below 0 nearer another, and 0 if it is alone."""
    return silhouettes_of_table(X, labels, scale, n_jobs)


def silhouette_score(X: Any, labels: Any, *, scale: bool = False, n_jobs: int | None = None) -> float:
    """The mean of `silhouette_samples`."""
    return float(silhouettes_of_table(X, labels, scale, n_jobs).mean())
