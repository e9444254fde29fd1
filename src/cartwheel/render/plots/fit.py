"""The rows along one column, with the steps or line segments that a tree fits to them."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patheffects import withStroke

from cartwheel.arrays import Floats
from cartwheel.data.blocks import Rows
from cartwheel.render.geometry.rulers import Ruler, limits_of
from cartwheel.render.geometry.slices import (
    chosen_features,
    class_groups,
    class_lanes,
    fitted_curves,
    probability_ticks,
    uses_others,
)
from cartwheel.render.plots.canvas import panel
from cartwheel.render.plots.scatter import dots, label_axis
from cartwheel.render.plots.style import finish, frame, legend
from cartwheel.render.view.captions import short
from cartwheel.render.view.colours import ACCENT, BLUE, tint
from cartwheel.render.words import counted
from cartwheel.tree.model import TreeModel

_MOST_JUMPS = 100  # more upright lines would hide the rows


def plot_fit(model: TreeModel, rows: Rows, column: str | int | None = None, *, ax: Axes | None = None) -> Axes:
    """The rows and the tree's prediction along one column, averaged over any other columns that it uses."""
    [feature] = chosen_features(model, column, 1)
    assert rows.target is not None
    ruler, target = Ruler(model.schema[feature], rows.matrix[:, feature]), short(model.target, 40)
    positions, curves = fitted_curves(model, rows.matrix, feature, ruler)
    ax = panel(ax)
    if not model.loss.predicts_classes:
        frame(ax, y_label=target)
        drawn = dots(
            ax, ruler.positions, rows.target, (ruler.limits, limits_of(rows.target, curves)), tuple(tint(BLUE, 0.75))
        )
        draw_curve(ax, positions, curves[:, 0], ACCENT, joined=ruler.levels is None)
    else:
        frame(ax, y_label="predicted probability")
        groups, codes, ticks = (
            class_groups(model, curves.max(axis=0)),
            rows.target.astype(np.intp),
            probability_ticks(curves),
        )
        heights = class_lanes(groups, codes, top := max(ticks))
        drawn = dots(
            ax,
            ruler.positions,
            heights,
            (ruler.limits, (heights.min() - 0.03 * top, 1.04 * top)),
            groups.colours,
            codes,
        )
        drawn += ", by class below the curves"
        ax.set_yticks(list(ticks), list(ticks.values()))
        for group in groups.coloured:
            draw_curve(ax, positions, curves[:, group], groups.colours[group], joined=ruler.levels is None)
        legend(ax, [(name, Line2D([], [], color=colour, linewidth=2)) for name, colour in groups.key], target)
    label_axis(ax.xaxis, ruler)
    size = counted(len(model.tree.leaves), "leaf", "leaves")
    averaged = ", averaged over its other columns" * uses_others(model, [feature])
    return finish(ax, f"{target} by {short(ruler.column.name, 40)}", f"{drawn}. Line: the tree of {size}{averaged}.")


def draw_curve(ax: Axes, positions: Floats, values: Floats, colour: Any, joined: bool = True) -> None:
    """Draw bold segments, with a thin line at each jump. Unless `joined`, each pair of points is a segment."""
    breaks = np.flatnonzero(np.diff(positions) == 0) + 1 if joined else np.arange(2, len(positions), 2)
    segments = np.insert(positions, breaks, np.nan), np.insert(values, breaks, np.nan)
    [line] = ax.plot(
        *segments, color=colour, linewidth=2.2, solid_capstyle="butt", zorder=3, scalex=False, scaley=False
    )
    line.set_path_effects([withStroke(linewidth=3.8, foreground="white", alpha=0.7)])
    if joined and len(breaks) <= _MOST_JUMPS:
        ax.plot(positions, values, color=colour, linewidth=0.7, zorder=3, scalex=False, scaley=False)
