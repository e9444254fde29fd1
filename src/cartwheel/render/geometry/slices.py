"""A tree along one or two of its columns."""

from typing import Any

import numpy as np

from cartwheel.arrays import Array, Floats, Integers
from cartwheel.errors import CartwheelError
from cartwheel.render.geometry.rulers import Ruler, jitter, places_of, some_rows
from cartwheel.render.view.colours import Groups
from cartwheel.tree.model import TreeModel
from cartwheel.tree.routing import leaves_of, numbers_at

_MOST_CUTS = 500
_AVERAGED_ROWS = 300
_POINTS = 200  # along an equation, which bends where it is clipped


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


def class_lanes(groups: Groups, codes: Integers) -> Floats:
    """Heights for the rows, below the curves, in a lane for each class."""
    lanes = np.full(len(groups.colours), len(groups.coloured))
    lanes[groups.coloured] = np.arange(len(groups.coloured))
    return -0.08 - 0.05 * lanes[codes] + jitter(len(codes), 0.015)


def fitted_curves(model: TreeModel, matrix: Array, feature: int, ruler: Ruler) -> tuple[Floats, Floats]:
    """Places along the ruler, and the prediction or each class's share there. A place that repeats is a jump."""
    if ruler.levels is not None:
        places = (np.arange(len(ruler.levels))[:, None] + [-0.4, 0.4]).ravel()
        probes = places
    else:
        low, high, cuts = np.nanmin(ruler.places), np.nanmax(ruler.places), cuts_along(model, feature, ruler)
        cuts = cuts[(cuts >= low) & (cuts < high)]
        even = np.linspace(low, high, _POINTS)
        places = np.sort(np.concatenate([np.setdiff1d(even, cuts), cuts, cuts]))
        sides = np.append(places[1:] == places[:-1], False) * -1 + np.append(False, places[1:] == places[:-1])
        probes = places + 4 * sides * np.abs(np.spacing(places))
    sample = matrix[some_rows(len(matrix), _AVERAGED_ROWS if uses_others(model, [feature]) else 1)].astype(float)
    curves = []
    for value in ruler.encoded(probes):
        sample[:, feature] = value
        leaves = leaves_of(model.tree, sample)
        found = numbers_at(model.tree, sample, leaves)[:, None] if model.classes is None else model.tree.values[leaves]
        curves.append(found.mean(axis=0))
    return places, np.array(curves)
