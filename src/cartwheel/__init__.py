"""Split a table into a few groups that a person can read."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from cartwheel.version import __version__ as __version__

# Names resolve on first use, because importing scikit-learn alone takes about a second.
_HOMES = {
    "CartwheelError": "errors",
    "ClassificationTree": "estimators.cart",
    "KMeans": "estimators.clusters",
    "KernelKMeans": "estimators.clusters",
    "LogisticTree": "estimators.model_tree",
    "ModelTree": "estimators.model_tree",
    "RegressionTree": "estimators.cart",
    "choose_k": "estimators.cluster_checks",
    "compare": "workflows.comparing",
    "hold_out": "workflows.holding_out",
    "load": "estimators.loading",
    "read_table": "files.tables",
    "silhouette_samples": "estimators.cluster_checks",
    "silhouette_score": "estimators.cluster_checks",
}
__all__ = sorted(_HOMES)

if TYPE_CHECKING:
    from cartwheel.errors import CartwheelError as CartwheelError
    from cartwheel.estimators.cart import ClassificationTree as ClassificationTree
    from cartwheel.estimators.cart import RegressionTree as RegressionTree
    from cartwheel.estimators.cluster_checks import choose_k as choose_k
    from cartwheel.estimators.cluster_checks import silhouette_samples as silhouette_samples
    from cartwheel.estimators.cluster_checks import silhouette_score as silhouette_score
    from cartwheel.estimators.clusters import KernelKMeans as KernelKMeans
    from cartwheel.estimators.clusters import KMeans as KMeans
    from cartwheel.estimators.loading import load as load
    from cartwheel.estimators.model_tree import LogisticTree as LogisticTree
    from cartwheel.estimators.model_tree import ModelTree as ModelTree
    from cartwheel.files.tables import read_table as read_table
    from cartwheel.workflows.comparing import compare as compare
    from cartwheel.workflows.holding_out import hold_out as hold_out


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'cartwheel' has no attribute {name!r}")
    return getattr(import_module(f"cartwheel.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
