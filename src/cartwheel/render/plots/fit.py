"""The rows along one column, with the steps or line pieces that a tree fits to them."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patheffects import withStroke

from cartwheel.arrays import Array, Floats, Integers
from cartwheel.render.captions import short
from cartwheel.render.colours import ACCENT, BLUE, Groups, tint
from cartwheel.render.plots.canvas import panel
from cartwheel.render.plots.marks import Ruler, dots, jitter, limits_of, some_rows
from cartwheel.render.plots.slices import chosen_features, class_groups, cuts_along, uses_others
from cartwheel.render.plots.style import finish, frame, legend
from cartwheel.render.words import counted
from cartwheel.tree.model import TreeModel
from cartwheel.tree.routing import leaves_of, numbers_at

_AVERAGED_ROWS = 300
_POINTS = 200  # along an equation, which bends where it is clipped


def plot_fit(model: TreeModel, X: Any, y: Any, column: str | int | None = None, *, ax: Axes | None = None) -> Axes:
    """Where the tree uses other columns too, the line is its average over the rows' values of those."""
    [feature] = chosen_features(model, column, 1)
    rows = model.rows_of(X, y)
    assert rows.target is not None
    ruler, target = Ruler(model.schema[feature], rows.matrix[:, feature]), short(model.target, 40)
    places, curves = fitted_curves(model, rows.matrix, feature, ruler)
    ax = panel(ax)
    if model.classes is None:
        frame(ax, y_label=target)
        drawn = dots(
            ax, ruler.places, rows.target, (ruler.limits, limits_of(rows.target, curves)), tuple(tint(BLUE, 0.75))
        )
        draw_curve(ax, places, curves[:, 0], ACCENT, joined=ruler.levels is None)
    else:
        frame(ax, y_label="predicted probability")
        groups, codes = class_groups(model), rows.target.astype(np.intp)
        heights = class_lanes(groups, codes)
        drawn = dots(ax, ruler.places, heights, (ruler.limits, (heights.min() - 0.03, 1.04)), groups.colours, codes)
        drawn += ", by class below the curves"
        ax.set_yticks(np.linspace(0, 1, 5), ["0%", "25%", "50%", "75%", "100%"])
        for group in groups.coloured:
            draw_curve(ax, places, curves[:, group], groups.colours[group], joined=ruler.levels is None)
        legend(ax, [(name, Line2D([], [], color=colour, linewidth=2)) for name, colour in groups.key], target)
    ruler.mark(ax.xaxis)
    size = counted(len(model.tree.leaves), "leaf", "leaves")
    averaged = ", averaged over its other columns" * uses_others(model, [feature])
    return finish(ax, f"{target} by {short(ruler.column.name, 40)}", f"{drawn}. Line: the tree of {size}{averaged}.")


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


def draw_curve(ax: Axes, places: Floats, values: Floats, colour: Any, joined: bool = True) -> None:
    """Bold pieces, with a thin line at each jump. Unjoined, each pair of places is a piece."""
    breaks = np.flatnonzero(np.diff(places) == 0) + 1 if joined else np.arange(2, len(places), 2)
    pieces = np.insert(places, breaks, np.nan), np.insert(values, breaks, np.nan)
    [line] = ax.plot(*pieces, color=colour, linewidth=2.2, solid_capstyle="butt", zorder=3, scalex=False, scaley=False)
    line.set_path_effects([withStroke(linewidth=3.8, foreground="white", alpha=0.7)])
    if joined:
        ax.plot(places, values, color=colour, linewidth=0.7, zorder=3, scalex=False, scaley=False)
