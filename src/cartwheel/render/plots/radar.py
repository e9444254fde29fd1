"""The centres of clusters, compared column by column."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Polygon
from matplotlib.ticker import MaxNLocator
from matplotlib.transforms import Affine2D

from cartwheel.arrays import Floats
from cartwheel.cluster.model import ClusterModel
from cartwheel.errors import CartwheelError, require_integer
from cartwheel.render.geometry.spokes import chosen_axes, mirrors
from cartwheel.render.plots.canvas import panel
from cartwheel.render.plots.style import finish, frame, legend
from cartwheel.render.view.captions import short, wrapped
from cartwheel.render.view.colours import GRID, INK, MUTED, PALETTE, RULE, cluster_colours, rgb
from cartwheel.render.words import counted

_USUAL_CLUSTERS = 6
_SHAPE = 0.75  # height by width: the sides are for names
_MARKERS = "os^DvPX<>p"  # a second cue beside colour


def plot_centers(
    model: ClusterModel, *, columns: Any = None, clusters: Sequence[int] | None = None, ax: Axes | None = None
) -> Axes:
    """A radar chart of the largest clusters, on the columns that part them most. Under three columns, a dot chart."""
    if model.settings.kernel == "precomputed":
        raise CartwheelError("Clusters from a precomputed kernel have no columns to compare their centres on.")
    chosen, contrasts = _chosen_clusters(model, clusters), model.contrasts
    axes = chosen_axes(model, contrasts[chosen], columns)
    names, values = model.space.names(model.schema), contrasts[np.ix_(chosen, axes)]
    colours = cluster_colours(model.centres)[chosen]
    if len(np.unique(colours, axis=0)) < len(chosen):
        colours = np.array([rgb(colour) for colour in PALETTE])
    looks = [
        {"color": tuple(colour), "marker": marker, "markersize": 5.5, "linewidth": 1.7}
        for colour, marker in zip(colours[: len(chosen)], _MARKERS, strict=False)
    ]
    draw, size = (_radar, (6.8, 6.1)) if len(axes) > 2 else (_dot_chart, (6.6, 3.2))
    ax = panel(ax, size)
    draw(ax, [short(names[axis], 36) for axis in axes], values, looks)
    sizes = [f"{cluster}: {counted(int(model.sizes[cluster]), 'row')}" for cluster in chosen]
    key = [(size, Line2D([], [], **look)) for size, look in zip(sizes, looks, strict=True)]  # type: ignore[arg-type]
    legend(ax, key, below=True)
    notes = ["In standard deviations from the average of all rows."]
    if clusters is None and len(chosen) < model.n_clusters:
        notes.append(f"The {len(chosen)} largest of {model.n_clusters:,} clusters.")
    if columns is None and len(axes) < (count := np.count_nonzero(~mirrors(model))):
        notes.append(f"The {len(axes)} of {count:,} columns and levels that differ most.")
    return finish(ax, "Centres of the clusters", " ".join(notes))


def _chosen_clusters(model: ClusterModel, clusters: Sequence[int] | None) -> list[int]:
    if clusters is None:
        return sorted(np.argsort(-model.sizes, kind="stable")[:_USUAL_CLUSTERS].tolist())
    if np.ndim(clusters) != 1 or not 0 < len(clusters) <= len(PALETTE):
        raise CartwheelError(f"clusters must list from 1 to {len(PALETTE)} clusters, not {clusters!r}.")
    for cluster in clusters:
        require_integer("Each of clusters", cluster, 0, model.n_clusters - 1)
    return list(clusters)


def _radar(ax: Axes, names: list[str], values: Floats, looks: list[dict[str, Any]]) -> None:
    """Draw a radar chart in axes coordinates, so that it needs no polar axes."""
    rings = np.asarray(MaxNLocator(4, steps=[1, 2, 5, 10]).tick_values(min(values.min(), -0.5), max(values.max(), 0.5)))
    hub = rings[0] - (rings[1] - rings[0]) / 2
    angles = 2 * np.pi * np.arange(len(names)) / len(names)
    spokes = np.column_stack([np.sin(angles), np.cos(angles)])
    in_axes: dict[str, Any] = {
        "transform": Affine2D().scale(0.42 * _SHAPE, 0.42).translate(0.5, 0.49) + ax.transAxes,
        "clip_on": False,
    }

    def outline(levels: Any) -> Floats:
        points = spokes * np.reshape((levels - hub) / (rings[-1] - hub), (-1, 1))
        return np.vstack([points, points[0]])

    ax.set_axis_off()
    ax.set_box_aspect(_SHAPE)
    for ring in rings:
        look: dict[str, Any] = (
            {"color": MUTED, "linestyle": (0, (3, 2))} if ring == 0 else {"color": RULE, "alpha": 0.6}
        )
        ax.add_artist(_line(outline(ring), linewidth=0.8, **look, **in_axes))
        x, y = outline(ring)[-2:].mean(axis=0)
        label = f"{ring:+g}".replace("-", "−") if ring else "0"
        backing = {"facecolor": "white", "edgecolor": "none", "pad": 0.8, "alpha": 0.85}
        ax.text(x, y, label, size=8, color=MUTED, ha="center", va="center", bbox=backing, zorder=4, **in_axes)
    for name, (x, y) in zip(names, spokes, strict=True):
        ax.add_artist(Line2D([0, x], [0, y], color=GRID, linewidth=0.8, zorder=1, **in_axes))
        across = "center" if abs(x) < 0.1 else "left" if x > 0 else "right"
        up = "center" if abs(y) < 0.4 else "bottom" if y > 0 else "top"
        ax.text(1.06 * x, 1.06 * y, "\n".join(wrapped(name, 18)), size=9, color=INK, ha=across, va=up, **in_axes)
    for centre, look in zip(values, looks, strict=True):
        ax.add_artist(Polygon(outline(centre), facecolor=look["color"], alpha=0.25 / max(len(looks), 2), **in_axes))
        ax.add_artist(_line(outline(centre), zorder=3, **look, **in_axes))


def _line(points: Floats, **look: Any) -> Line2D:
    return Line2D(points[:, 0], points[:, 1], **look)


def _dot_chart(ax: Axes, names: list[str], values: Floats, looks: list[dict[str, Any]]) -> None:
    frame(ax)
    ax.axvline(0, color=MUTED, linewidth=0.8, linestyle=(0, (3, 2)))
    for centre, look in zip(values, looks, strict=True):
        ax.plot(centre, range(len(names)), **look)[0].set(markersize=9, linestyle="")
    ax.set_yticks(range(len(names)), names)
    ax.set_ylim(len(names) - 0.5, -0.5)
