"""The rows over the regions into which a tree cuts two columns."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import LineCollection
from matplotlib.colors import Normalize

from cartwheel.data.blocks import Rows
from cartwheel.render.geometry.regions import regions_of
from cartwheel.render.geometry.rulers import limits_of, shuffled_rows
from cartwheel.render.geometry.slices import chosen_features, class_groups, uses_others
from cartwheel.render.plots.canvas import panel
from cartwheel.render.plots.scatter import label_axis
from cartwheel.render.plots.style import SHADES, dot_key, finish, frame, keep_as_text, legend
from cartwheel.render.view.captions import short
from cartwheel.render.view.colours import INK, MUTED, tint
from cartwheel.render.words import counted
from cartwheel.tree.model import TreeModel

_MOST_DOTS = 1_500  # more would hide the regions


def plot_partition(model: TreeModel, table: Rows, columns: Any = None, *, ax: Axes | None = None) -> Axes:
    """The tree's regions over two columns, with any others held at their median or commonest value."""
    features = chosen_features(model, columns, 2)
    matrix, truth = table.matrix, table.target
    rulers, edges, _, values = regions = regions_of(model, matrix, features)
    visible = np.flatnonzero(~np.isnan(rulers[0].positions + rulers[1].positions))
    rows, target = visible[shuffled_rows(len(visible), _MOST_DOTS)], short(model.target, 40)

    ax = panel(ax, (6.8, 5))
    frame(ax, grid=None)
    colours: Any = MUTED
    if not model.loss.predicts_classes:
        scale = ScalarMappable(
            Normalize(*limits_of(values, values if truth is None or not len(rows) else truth[rows])), SHADES
        )
        fills, rim = scale.to_rgba(values), INK
        colours = colours if truth is None else scale.to_rgba(truth[rows])
        bar = ax.figure.colorbar(scale, ax=ax, aspect=30, pad=0.025)
        frame(bar.ax, y_label=target, grid=None)
        bar.ax.spines[:].set_visible(False)
        bar.ax.set_xticks([])
        keep_as_text(bar.ax)
    else:
        groups = class_groups(model, regions.class_areas(model))
        fills, rim = tint(groups.colours[values.astype(np.intp)], 0.2), "white"
        colours = colours if truth is None else groups.colours[truth[rows].astype(np.intp)]
        legend(ax, [(name, dot_key(colour)) for name, colour in groups.key], target)
    ax.pcolormesh(edges[0], edges[1], fills, rasterized=True)
    borders = list(regions.borders)
    ax.add_collection(LineCollection(borders, colors=INK, linewidths=0.8 if len(borders) < 200 else 0.3, zorder=2))
    size = np.interp(len(rows), (100, _MOST_DOTS), (28, 11))
    ax.scatter(
        rulers[0].positions[rows], rulers[1].positions[rows], size, colours, edgecolors=rim, linewidths=0.35, zorder=3
    )
    label_axis(ax.xaxis, rulers[0])
    label_axis(ax.yaxis, rulers[1])
    drawn = (f"{len(rows):,} of " if len(rows) < len(matrix) else "") + counted(len(matrix), "row")
    held = " Other columns are held at their median or commonest value." * uses_others(model, features)
    return finish(ax, f"Regions of predicted {target}", f"Dots: {drawn}.{held}")
