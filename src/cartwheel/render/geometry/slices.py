"""A tree along one or two of its columns."""

from typing import Any

import numpy as np

from cartwheel.arrays import Array, Floats, Integers
from cartwheel.errors import CartwheelError
from cartwheel.render.geometry.rulers import Ruler, jitter, places_of, shuffled_rows
from cartwheel.render.view.colours import Groups
from cartwheel.tree.model import TreeModel
from cartwheel.tree.routing import leaves_of

_MOST_CUTS = 500
_AVERAGED_ROWS = 300
_POINTS = 200  # along an equation, which bends where it is clipped


def chosen_features(model: TreeModel, columns: Any, count: int) -> list[int]:
    """The user's columns, or the most important."""
    if columns is not None:
        return places_of(columns, model.schema.names, count)
    if len(model.schema) < count:
        raise CartwheelError("A partition needs two columns, and this tree has one. Use plot_fit.")
    is_text = np.array([column.kind == "text" for column in model.schema.columns])
    return sorted(np.lexsort((is_text, -model.importances))[:count].tolist())


def uses_others(model: TreeModel, features: list[int]) -> bool:
    return not np.isin(model.tree.used_features, features).all()


def cuts_along(model: TreeModel, feature: int, ruler: Ruler) -> Floats:
    """Where the tree splits a column, within the picture: all such places, or those of the strongest splits."""
    splits = np.flatnonzero(model.tree.nodes["feature"] == feature)
    places = (
        model.tree.nodes["threshold"][splits[np.argsort(-model.tree.nodes["alpha"][splits], kind="stable")]]
        / ruler.unit
    )
    distinct, ranks = np.unique(places[(places > ruler.limits[0]) & (places < ruler.limits[1])], return_index=True)
    return np.sort(distinct[np.argsort(ranks)[:_MOST_CUTS]])


def class_groups(model: TreeModel, prominence: Floats) -> Groups:
    """Of too many classes to colour, those that stand out in this picture come first, and then the largest."""
    return Groups([str(label) for label in model.classes], np.lexsort((model.tree.values[0], prominence)).argsort())


def probability_ticks(curves: Floats) -> dict[float, str]:
    """From 0 to 100%, or to less where many classes keep every curve low."""
    top = min(top for top in (0.04, 0.1, 0.2, 0.4, 1) if top == 1 or top >= curves.max())
    return {share: f"{100 * share:g}%" for share in np.linspace(0, top, 5).tolist()}


def class_lanes(groups: Groups, codes: Integers, top: float) -> Floats:
    """Heights for the rows, in a lane for each class, below curves that run from 0 to `top`."""
    lanes = np.full(len(groups.colours), len(groups.coloured))
    lanes[groups.coloured] = np.arange(len(groups.coloured))
    return top * (-0.08 - 0.05 * lanes[codes] + jitter(len(codes), 0.015))


def fitted_curves(model: TreeModel, matrix: Array, feature: int, ruler: Ruler) -> tuple[Floats, Floats]:
    """Places along the ruler, and the prediction or each class's share there. A place that repeats is a jump."""
    if ruler.levels is not None:
        places = (np.arange(len(ruler.levels))[:, None] + [-0.4, 0.4]).ravel()
        probes = places
    else:
        low, high, cuts = np.nanmin(ruler.places), np.nanmax(ruler.places), cuts_along(model, feature, ruler)
        if len(cuts) < _MOST_CUTS:
            cuts = cuts[(cuts >= low) & (cuts < high)]
            places = np.sort(np.concatenate([np.setdiff1d(np.linspace(low, high, _POINTS), cuts), cuts, cuts]))
            sides = np.append(places[1:] == places[:-1], False) * -1 + np.append(False, places[1:] == places[:-1])
            probes = places + 4 * sides * np.abs(np.spacing(places))
        else:  # more steps than pixels: even steps, each at the height of its middle
            edges = np.linspace(low, high, 2 * _MOST_CUTS)
            places, probes = edges.repeat(2)[1:-1], ((edges[1:] + edges[:-1]) / 2).repeat(2)
    sample = matrix[shuffled_rows(len(matrix), _AVERAGED_ROWS if uses_others(model, [feature]) else 1)].astype(float)
    values, inverse = np.unique(ruler.encoded(probes), return_inverse=True)
    curves = []
    for value in values:
        sample[:, feature] = value
        leaves = leaves_of(model.tree, sample)
        found = model.outputs_at(sample, leaves)
        curves.append(found.mean(axis=0))
    return places, np.array(curves)[inverse]
