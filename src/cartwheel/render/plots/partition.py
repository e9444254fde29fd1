"""The regions into which a tree cuts the plane of two columns."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import LineCollection
from matplotlib.colors import Normalize

from cartwheel.arrays import Array, Floats, Integers
from cartwheel.data.encoding import encode
from cartwheel.data.schema import Schema
from cartwheel.render.captions import short
from cartwheel.render.colours import INK, MUTED, tint
from cartwheel.render.plots.canvas import panel
from cartwheel.render.plots.marks import Ruler, limits_of, some_rows
from cartwheel.render.plots.slices import chosen_features, class_groups, cuts_along, uses_others
from cartwheel.render.plots.style import SHADES, dot_key, finish, frame, keep_as_text, legend
from cartwheel.render.words import counted
from cartwheel.tree.model import TreeModel
from cartwheel.tree.routing import leaves_of, numbers_at

_MOST_DOTS = 1_500  # more would hide the regions
_CELLS = 120  # along each axis, for the gradients of equations


def plot_partition(model: TreeModel, X: Any, y: Any = None, columns: Any = None, *, ax: Axes | None = None) -> Axes:
    """Where the tree uses other columns too, they are held at their median or commonest value."""
    features = chosen_features(model, columns, 2)
    matrix, truth = (encode(X, model.schema), None) if y is None else model.rows_of(X, y)[:2]
    rulers = [Ruler(model.schema[feature], matrix[:, feature]) for feature in features]
    edges = [edges_along(model, feature, ruler) for feature, ruler in zip(features, rulers, strict=True)]
    leaves, values = survey(model, matrix, features, rulers, edges)
    placed = np.flatnonzero(~np.isnan(rulers[0].places + rulers[1].places))
    rows, target = placed[some_rows(len(placed), _MOST_DOTS)], short(model.target, 40)

    ax = panel(ax, (6.8, 5))
    frame(ax, grid=None)
    colours: Any = MUTED
    if model.classes is None:
        scale = ScalarMappable(Normalize(*limits_of(values, values if truth is None else truth[rows])), SHADES)
        fills, rim = scale.to_rgba(values), INK
        colours = colours if truth is None else scale.to_rgba(truth[rows])
        bar = ax.figure.colorbar(scale, ax=ax, aspect=30, pad=0.025)
        frame(bar.ax, y_label=target, grid=None)
        bar.ax.spines[:].set_visible(False)
        bar.ax.set_xticks([])
        keep_as_text(bar.ax)
    else:
        groups = class_groups(model)
        fills, rim = tint(groups.colours[model.node_classes[leaves]], 0.2), "white"
        colours = colours if truth is None else groups.colours[truth[rows].astype(np.intp)]
        legend(ax, [(name, dot_key(colour)) for name, colour in groups.key], target)
    ax.pcolormesh(edges[0], edges[1], fills, rasterized=True)
    borders = borders_between(leaves, edges)
    ax.add_collection(LineCollection(borders, colors=INK, linewidths=0.8 if len(borders) < 200 else 0.3, zorder=2))
    size = np.interp(len(rows), (100, _MOST_DOTS), (28, 11))
    ax.scatter(rulers[0].places[rows], rulers[1].places[rows], size, colours, edgecolors=rim, linewidths=0.35, zorder=3)
    rulers[0].mark(ax.xaxis)
    rulers[1].mark(ax.yaxis)
    drawn = (f"{len(rows):,} of " if len(rows) < len(matrix) else "") + counted(len(matrix), "row")
    held = " Other columns are held at their median or commonest value." * uses_others(model, features)
    return finish(ax, f"Regions of predicted {target}", f"Dots: {drawn}.{held}")


def edges_along(model: TreeModel, feature: int, ruler: Ruler) -> Array:
    if ruler.levels is not None:
        return np.arange(len(ruler.levels) + 1) - 0.5
    return np.union1d(np.linspace(*ruler.limits, _CELLS + 1), cuts_along(model, feature, ruler))


def survey(
    model: TreeModel, matrix: Array, features: list[int], rulers: list[Ruler], edges: list[Floats]
) -> tuple[Integers, Floats]:
    """The leaf and the prediction in the middle of each cell, a line of cells at a time."""
    across, up = (ruler.encoded((ends[1:] + ends[:-1]) / 2) for ruler, ends in zip(rulers, edges, strict=True))
    line = np.tile(_typical_row(matrix, model.schema), (len(across), 1))
    line[:, features[0]] = across
    leaves, values = np.empty((len(up), len(across)), np.int64), np.zeros((len(up), len(across)))
    for place, value in enumerate(up):
        line[:, features[1]] = value
        leaves[place] = leaves_of(model.tree, line)
        if model.classes is None:
            values[place] = numbers_at(model.tree, line, leaves[place])
    return leaves, values


def _typical_row(matrix: Array, schema: Schema) -> Floats:
    row = np.full(len(schema), np.nan)
    for feature, values in enumerate(matrix[some_rows(len(matrix), 10_000)].T):
        if len(present := values[~np.isnan(values)]):
            distinct, counts = np.unique(present, return_counts=True)
            is_discrete = schema[feature].kind in ("text", "boolean")
            row[feature] = distinct[counts.argmax()] if is_discrete else np.median(present)
    return row


def borders_between(leaves: Integers, edges: list[Floats]) -> list[Floats]:
    return _borders(leaves, *edges) + [line[:, ::-1] for line in _borders(leaves.T, *edges[::-1])]


def _borders(leaves: Integers, across: Floats, up: Floats) -> list[Floats]:
    """The upright lines between cells of different leaves, each as long as it runs."""
    differs = np.pad(leaves[:, 1:] != leaves[:, :-1], ((1, 1), (0, 0))).T
    lines, turns = np.nonzero(differs[:, 1:] != differs[:, :-1])
    return list(np.column_stack([across[lines + 1], up[turns]]).reshape(-1, 2, 2))
