"""The columns and levels on which the centres of clusters are compared."""

from typing import Any

import numpy as np

from cartwheel.arrays import Floats, Mask
from cartwheel.cluster.model import ClusterModel
from cartwheel.errors import CartwheelError
from cartwheel.render.geometry.rulers import feature_indices

_USUAL_SPOKES, _MOST_SPOKES = 10, 24


def chosen_axes(model: ClusterModel, contrasts: Floats, columns: Any) -> list[int]:
    if columns is None:
        order = np.argsort(-np.abs(contrasts).max(axis=0), kind="stable")
        return sorted(order[~mirrors(model)[order]][:_USUAL_SPOKES].tolist())
    features = feature_indices(columns, model.schema.names)
    axes = [axis for feature in features for axis in np.flatnonzero(model.space.feature == feature).tolist()]
    if not 0 < len(axes) <= _MOST_SPOKES:
        raise CartwheelError(f"The chart takes 1 to {_MOST_SPOKES} columns and levels, and these make {len(axes):,}.")
    return axes


def mirrors(model: ClusterModel) -> Mask:
    """(n_axes,) mask of the first level of each two-level column, which is redundant beside the second."""
    is_pair = np.array([len(column.levels) == 2 and not column.omitted_levels for column in model.schema.columns])
    return (model.space.level == 0) & is_pair[model.space.feature]
