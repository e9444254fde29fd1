"""Clusters as a scatter of their rows, with the centres marked."""

from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from cartwheel.arrays import Array, Floats, Integers
from cartwheel.cluster.choosing.evidence import adjusted_rand
from cartwheel.cluster.model import ClusterModel
from cartwheel.cluster.profiles import TrainingSample
from cartwheel.data.columns import values_of
from cartwheel.data.encoding import column_indices, encode
from cartwheel.data.frames import as_column, frame_of
from cartwheel.data.limits import MOST_CLASSES, refuse_past
from cartwheel.data.schema import Column
from cartwheel.data.targets import target_name
from cartwheel.errors import CartwheelError
from cartwheel.render.geometry.plane import Plane, central_rows, plane_for
from cartwheel.render.geometry.rulers import feature_indices
from cartwheel.render.plots.canvas import figure_of, panel, panels
from cartwheel.render.plots.scatter import dots, label_axis
from cartwheel.render.plots.style import dot_key, finish, frame, legend
from cartwheel.render.view.captions import short
from cartwheel.render.view.colours import INK, OTHER, PALETTE, cluster_colours, rgb
from cartwheel.render.words import counted

_MOST_NUMBERED = 60


def plot_clusters(
    model: ClusterModel, X: Any = None, labels: Any = None, *, columns: Any = None, ax: Any = None
) -> Axes | Figure:
    """A scatter of the rows by cluster. True `labels` add a panel: `ax` is then a pair, and the figure is returned.

    Without `X`, it draws the sample of training rows that a model keeps in memory, or else only the centres.
    """
    if X is not None and columns is not None:
        model = _with_levels_of(X, model, feature_indices(columns, model.schema.names))
    matrix, clusters = _rows(model, X, labels)
    truth = None if labels is None else label_codes(labels, len(matrix))
    plane, colours = plane_for(model, matrix, columns), cluster_colours(model.centres)
    axes = [panel(ax, (6.4, 5))] if truth is None else panels(ax, 2, (11.6, 5))

    _even_scales(plane, axes[0])
    drawn = _scatter(axes[0], plane, colours, clusters)
    if X is None and len(matrix) < model.sizes.sum():
        drawn = f"A sample of {drawn}" if len(matrix) else "Give the rows to see them too"
    if model.kernel is None or not len(matrix):
        _mark_centres(axes[0], plane.centres, colours)
        drawn += "." if np.isnan(plane.centres).any(axis=1).all() else ". The centres are marked."
    else:  # a ring's mean lies outside it
        _mark_centres(axes[0], central_rows(plane, clusters), colours)
        drawn += ". Each cluster's number is on one of its rows."
    finish(axes[0], counted(model.n_clusters, "cluster"), drawn)
    if truth is None:
        return axes[0]

    names, codes = truth
    colours = _matched_colours(codes, len(names), clusters, colours)
    _scatter(axes[1], plane, colours, codes)
    if len(names) <= len(PALETTE):
        key = [(short(name, 24), dot_key(colour)) for name, colour in zip(names, colours, strict=False)]
        legend(axes[1], key + [("(missing)", dot_key(OTHER))] * bool(codes.min() < 0))
    agreement = adjusted_rand(codes[codes >= 0], clusters[codes >= 0])
    title = f"True {short(target_name(labels) or 'labels')}"
    finish(axes[1], title, f"Agreement with the clusters: {agreement:.2f} (adjusted Rand index).")
    return figure_of(axes[1])


def _with_levels_of(X: Any, model: ClusterModel, features: list[int]) -> ClusterModel:
    """The model with the levels that X has in those of `features` that it does not use, for the axes to name."""
    table, columns = frame_of(X), list(model.schema.columns)
    indices = column_indices(table, model.schema) or range(len(columns))
    for feature in features:
        if (column := columns[feature]).omitted_levels and not column.used:
            labels = values_of(table.column(indices[feature]), column.name).as_text().labels
            columns[feature] = Column(column.name, "text", tuple(sorted(set(labels) - {""})))
    return replace(model, schema=replace(model.schema, columns=tuple(columns)))


def _rows(model: ClusterModel, X: Any, labels: Any) -> tuple[Array, Integers]:
    if X is not None:
        return encode(X, model.schema), model.predict(X)
    if labels is not None:
        raise CartwheelError("True labels need their rows. Give X too.")
    if isinstance(model.description, TrainingSample):
        return model.description.rows.matrix, np.asarray(model.description.rows.target, np.intp)
    if model.settings.kernel == "precomputed":
        raise CartwheelError("Clusters from a precomputed kernel have no centres to plot. Give the matrix as X.")
    return np.empty((0, len(model.schema))), np.empty(0, np.intp)


def label_codes(labels: Any, row_count: int) -> tuple[list[str], Integers]:
    """The distinct labels, and (n_rows,) indices into them, with -1 for a missing label."""
    column = as_column(labels)
    if column.shape != (row_count,):
        raise CartwheelError(
            f"labels must have one value for each of the {row_count:,} rows, not the shape {column.shape}."
        )
    values = values_of(column, "labels").as_text()
    if (missing := values.missing()).all():
        raise CartwheelError("Every one of the labels is missing.")
    used = np.flatnonzero(np.bincount(values.array[~missing])).tolist()
    refuse_past(MOST_CLASSES, len(used), "labels", "different values")
    used.sort(key=lambda index: values.labels[index].zfill(12 * values.labels[index].isdecimal()))
    codes = np.full(len(values.labels) + 1, -1)
    codes[used] = np.arange(len(used))
    return [values.labels[index] for index in used], codes[values.array]


def _matched_colours(codes: Integers, count: int, clusters: Integers, colours: Floats) -> Floats:
    """A colour for each label: that of the cluster it pairs with, so that only disagreement stands out."""
    known = codes >= 0
    overlaps = np.bincount(codes[known] * len(colours) + clusters[known], minlength=count * len(colours))
    from scipy.optimize import linear_sum_assignment  # slow to import

    pairs = dict(zip(*linear_sum_assignment(overlaps.reshape(count, -1), maximize=True), strict=True))
    chosen: list[tuple[float, ...] | None] = [None] * count
    for code, cluster in pairs.items():
        if count > len(PALETTE) or tuple(colours[cluster]) not in chosen:
            chosen[code] = tuple(colours[cluster])
    spare = [colour for colour in map(tuple, map(rgb, PALETTE)) if colour not in chosen or count > len(PALETTE)]
    for turn, code in enumerate(code for code in range(count) if chosen[code] is None):
        chosen[code] = spare[turn % len(spare)]
    return np.array([*chosen, rgb(OTHER)])


def _even_scales(plane: Plane, ax: Axes) -> None:
    """Where the ranges are alike, widen one so that a round cluster looks round."""
    steps = np.array([np.ptp(ruler.limits) for ruler in plane.rulers]) / ax.bbox.size
    if steps.max() < 1.6 * steps.min() and all(ruler.levels is None for ruler in plane.rulers):
        for ruler, step in zip(plane.rulers, steps, strict=True):
            extra = np.ptp(ruler.limits) * (steps.max() / step - 1) / 2
            ruler.limits = ruler.limits[0] - extra, ruler.limits[1] + extra


def _scatter(ax: Axes, plane: Plane, colours: Floats, groups: Integers) -> str:
    across, up = plane.rulers
    frame(ax, grid=None)
    drawn = dots(ax, across.positions, up.positions, (across.limits, up.limits), colours, groups)
    label_axis(ax.xaxis, across)
    label_axis(ax.yaxis, up)
    if not up.label:
        ax.yaxis.set_visible(False)
        ax.spines["left"].set_visible(False)
    return drawn


def _mark_centres(ax: Axes, positions: Floats, colours: Floats) -> None:
    if len(positions) > _MOST_NUMBERED:
        ax.scatter(positions[:, 0], positions[:, 1], 12, INK, marker="+", linewidths=0.8, zorder=4)
        return
    area, size = (230, 9) if len(positions) <= 20 else (130, 7)
    ax.scatter(
        positions[:, 0],
        positions[:, 1],
        area,
        "white",
        edgecolors=colours.tolist(),
        linewidths=1.8,
        zorder=4,
        clip_on=False,
    )
    for cluster, (x, y) in enumerate(positions):
        if not np.isnan(x + y):
            ax.text(
                x, y, str(cluster), ha="center", va="center_baseline", size=size, weight="bold", color=INK, zorder=5
            )
