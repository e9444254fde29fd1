"""What the plots of a tree along one or two of its columns share."""

from typing import Any

import numpy as np

from cartwheel.arrays import Array, Floats, Integers
from cartwheel.errors import CartwheelError
from cartwheel.render.colours import Groups
from cartwheel.render.plots.marks import Ruler, places_of
from cartwheel.tree.model import TreeModel

_MOST_CUTS = 500


def chosen_features(model: TreeModel, columns: Any, count: int) -> list[int]:
    """The user's columns, or the most important."""
    if columns is not None:
        return places_of(columns, model.schema.names, count)
    if len(model.schema) < count:
        raise CartwheelError("A partition needs two columns, and this tree has one. Use plot_fit.")
    return sorted(np.argsort(-model.importances, kind="stable")[:count].tolist())


def uses_others(model: TreeModel, features: list[int]) -> bool:
    tree = model.tree
    used: list[Integers] = [tree.nodes["feature"][tree.is_split]]
    if tree.terms is not None:
        used += [tree.terms_of(leaf)["feature"] for leaf in tree.leaves]
    return not np.isin(np.concatenate(used), features).all()


def cuts_along(model: TreeModel, feature: int, ruler: Ruler) -> Floats:
    """Where the tree splits a column, within the picture: all such places, or those of the strongest splits."""
    nodes = model.tree.nodes[model.tree.nodes["feature"] == feature]
    places = nodes["threshold"][np.argsort(-nodes["alpha"], kind="stable")] / ruler.unit
    return np.unique(places[(places > ruler.limits[0]) & (places < ruler.limits[1])][:_MOST_CUTS])


def class_groups(model: TreeModel) -> Groups:
    classes: Array = np.empty(0) if model.classes is None else model.classes
    return Groups([str(label) for label in classes], model.tree.values[0])
