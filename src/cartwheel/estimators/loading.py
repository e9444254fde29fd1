"""From a model file to the estimator that saved it."""

from typing import Any

from cartwheel.estimators.base import Estimator
from cartwheel.estimators.cart import ClassificationTree, RegressionTree
from cartwheel.estimators.clusters import KernelKMeans, KMeans
from cartwheel.estimators.model_tree import LogisticTree, ModelTree
from cartwheel.files.atomic import PathLike
from cartwheel.files.models import load_model

_BY_KIND: dict[str, type[Estimator[Any]]] = {
    "model": ModelTree,
    "logistic": LogisticTree,
    "regression": RegressionTree,
    "classification": ClassificationTree,
    "kmeans": KMeans,
    "kernel_kmeans": KernelKMeans,
}


def load(path: PathLike) -> Any:
    """The fitted estimator in a file that `save` or the command line wrote."""
    model = load_model(path)
    return _BY_KIND[model.settings.kind].from_model(model)
