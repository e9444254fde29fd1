"""A tree along one or two of its columns."""

from typing import Any

import numpy as np

from cartwheel.arrays import Array, Floats, Integers
from cartwheel.errors import CartwheelError
from cartwheel.render.geometry.rulers import Ruler, feature_indices, jitter, shuffled_rows
from cartwheel.render.view.colours import ClassColours
from cartwheel.tree.model import TreeModel
from cartwheel.tree.routing import leaves_of

_MOST_CUTS = 500
_AVERAGED_ROWS = 300
_POINTS = 200  # along an equation, which bends where it is clipped


def chosen_features(model: TreeModel, columns: Any, count: int) -> list[int]:
    """The indices of the user's columns, or else of the `count` most important."""
    if columns is not None:
        return feature_indices(columns, model.schema.names, count)
    if len(model.schema) < count:
        raise CartwheelError("A partition needs two columns, and this tree has one. Use plot_fit.")
    is_text = np.array([column.kind == "text" for column in model.schema.columns])
    return sorted(np.lexsort((is_text, -model.importances))[:count].tolist())


def uses_others(model: TreeModel, features: list[int]) -> bool:
    return not np.isin(model.tree.used_features, features).all()


def cuts_along(model: TreeModel, feature: int, ruler: Ruler) -> Floats:
    """The sorted thresholds on a feature within the ruler's limits. Of too many, the strongest."""
    splits = np.flatnonzero(model.tree.nodes["feature"] == feature)
    positions = (
        model.tree.nodes["threshold"][splits[np.argsort(-model.tree.nodes["alpha"][splits], kind="stable")]]
        / ruler.unit
    )
    distinct, ranks = np.unique(
        positions[(positions > ruler.limits[0]) & (positions < ruler.limits[1])], return_index=True
    )
    return np.sort(distinct[np.argsort(ranks)[:_MOST_CUTS]])


def class_groups(model: TreeModel, prominence: Floats) -> ClassColours:
    """The classes' colours, given first to those of most `prominence`, (n_classes,), and then to the largest."""
    return ClassColours(
        [str(label) for label in model.classes], np.lexsort((model.tree.values[0], prominence)).argsort()
    )


def probability_ticks(curves: Floats) -> dict[float, str]:
    """Tick labels by value, from 0 to 100%, or to less if every curve stays low."""
    top = min(top for top in (0.04, 0.1, 0.2, 0.4, 1) if top == 1 or top >= curves.max())
    return {share: f"{100 * share:g}%" for share in np.linspace(0, top, 5).tolist()}


def class_lanes(groups: ClassColours, codes: Integers, top: float) -> Floats:
    """(n_rows,) y positions, in a lane for each class, below curves that run from 0 to `top`."""
    lanes = np.full(len(groups.colours), len(groups.coloured))
    lanes[groups.coloured] = np.arange(len(groups.coloured))
    return top * (-0.08 - 0.05 * lanes[codes] + jitter(len(codes), 0.015))


def fitted_curves(model: TreeModel, matrix: Array, feature: int, ruler: Ruler) -> tuple[Floats, Floats]:
    """x, (n_points,), and the prediction or class shares there, (n_points, n_outputs). A repeated x is a jump."""
    if ruler.levels is not None:
        positions = (np.arange(len(ruler.levels))[:, None] + [-0.4, 0.4]).ravel()
        probes = positions
    else:
        low, high, cuts = np.nanmin(ruler.positions), np.nanmax(ruler.positions), cuts_along(model, feature, ruler)
        if len(cuts) < _MOST_CUTS:
            cuts = cuts[(cuts >= low) & (cuts < high)]
            positions = np.sort(np.concatenate([np.setdiff1d(np.linspace(low, high, _POINTS), cuts), cuts, cuts]))
            sides = np.append(positions[1:] == positions[:-1], False) * -1 + np.append(
                False, positions[1:] == positions[:-1]
            )
            probes = positions + 4 * sides * np.abs(np.spacing(positions))
        else:  # more steps than pixels: even steps, each at the height of its middle
            edges = np.linspace(low, high, 2 * _MOST_CUTS)
            positions, probes = edges.repeat(2)[1:-1], ((edges[1:] + edges[:-1]) / 2).repeat(2)
    sample = matrix[shuffled_rows(len(matrix), _AVERAGED_ROWS if uses_others(model, [feature]) else 1)].astype(float)
    values, inverse = np.unique(ruler.encoded(probes), return_inverse=True)
    curves = []
    for value in values:
        sample[:, feature] = value
        leaves = leaves_of(model.tree, sample)
        found = model.outputs_at(sample, leaves)
        curves.append(found.mean(axis=0))
    return positions, np.array(curves)[inverse]
