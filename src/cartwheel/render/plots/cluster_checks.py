"""How many clusters there are, and how well the rows sit in theirs."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, NullFormatter

from cartwheel.arrays import Floats
from cartwheel.cluster.choosing.choice import Choice
from cartwheel.cluster.distances import silhouettes
from cartwheel.cluster.model import ClusterModel
from cartwheel.data.encoding import encode
from cartwheel.data.threads import Threads
from cartwheel.errors import CartwheelError
from cartwheel.render.geometry.rulers import shuffled_rows
from cartwheel.render.plots.canvas import figure_of, panel, panels
from cartwheel.render.plots.lettering import fitted
from cartwheel.render.plots.style import finish, frame, points_across
from cartwheel.render.view.colours import ACCENT, BLUE, INK, MUTED, RULE, cluster_colours
from cartwheel.render.words import counted, rounded

_LEAST_ROWS, _MOST_ROWS, _MOST_WORK = 2_000, 10_000, 4e9  # a silhouette measures every pair of rows on every axis
_MOST_STEPS = 300  # in a cluster's outline
_MOST_CLUSTERS = 30


def plot_choice(choice: Choice, *, ax: Any = None) -> Figure:
    """The elbow, silhouette and gap curves, each with its pick. `ax` may be three axes."""
    elbow, silhouette, gap = panels(ax, 3, (11.6, 4.1))
    shares = choice.inertias / (choice.inertias[0] or 1)
    is_steep = 0 < shares[-1] < 0.02  # a bend so near the floor shows only on a log scale
    _curve(elbow, choice, shares, "inertia, as a share of k = 1" + " (log scale)" * bool(is_steep))
    if is_steep:
        elbow.set_yscale("log")
        elbow.yaxis.set_minor_formatter(NullFormatter())
    else:
        elbow.set_ylim(0, 1.1)
    elbow.yaxis.set_major_formatter(lambda share, _: f"{rounded(100 * share)}%")
    _mark_pick(elbow, shares, choice.elbow, "pick", is_below=is_steep)
    finish(elbow, "Elbow", "Where the fall slows most.")

    _curve(silhouette, choice, choice.silhouettes, "mean silhouette")
    _mark_pick(silhouette, choice.silhouettes, choice.silhouette, "pick")
    finish(silhouette, "Silhouette", "Where clusters are best parted.")

    band = choice.gaps - choice.gap_errors, choice.gaps + choice.gap_errors
    gap.fill_between(np.arange(1, choice.k_max + 1), *band, color=BLUE, alpha=0.15, linewidth=0)
    _curve(gap, choice, choice.gaps, "gap, ± 1 standard error")
    _mark_pick(gap, choice.gaps, choice.gap, "pick", is_below=choice.gap != choice.gap_peak)
    if choice.gap != choice.gap_peak:
        _mark_pick(gap, choice.gaps, choice.gap_peak, "whole range")
    finish(gap, "Gap statistic", "The lead over rows with no clusters.")

    figure = figure_of(gap)
    if ax is None:
        lines = fitted(f"Recommended: k = {choice.k} (shaded). {choice.reason}", points_across(figure) - 30, 10.5)
        figure.suptitle("\n".join(lines), x=0.012, ha="left", size=10.5, color=INK)
    return figure


def _curve(ax: Axes, choice: Choice, values: Floats, label: str) -> None:
    frame(ax, "clusters, k", label)
    ax.axvspan(choice.k - 0.4, choice.k + 0.4, color=RULE, alpha=0.3, linewidth=0, zorder=0)
    marker = "o" if choice.k_max <= 25 else ""
    ax.plot(np.arange(1, choice.k_max + 1), values, color=BLUE, linewidth=1.8, marker=marker, markersize=4)
    ax.margins(y=0.16)
    ax.set_xlim(0.4, choice.k_max + 0.6)
    ticks = 11 if choice.k_max <= 10 else 8
    ax.xaxis.set_major_locator(MaxNLocator(ticks, steps=[1, 2, 5, 10], integer=True, min_n_ticks=1))


def _mark_pick(ax: Axes, values: Floats, k: int, name: str, is_below: bool = False) -> None:
    if k > len(values) or np.isnan(values[k - 1]):
        return
    point = k, values[k - 1]
    ax.plot(*point, marker="o", markersize=10, color=ACCENT, markerfacecolor="none", markeredgewidth=2, clip_on=False)
    leans_left = k > (0.95 - 0.04 * len(name)) * len(values)  # or it would run past the edge
    offset: dict[str, Any] = {
        "xytext": (4 if leans_left else 1, -17 if is_below else 10),
        "textcoords": "offset points",
    }
    ax.annotate(
        f"{name}: {k}", point, ha="right" if leans_left else "left", color=ACCENT, size=9, weight="bold", **offset
    )


def plot_silhouette(model: ClusterModel, X: Any, *, ax: Axes | None = None) -> Axes:
    """Each row's silhouette, sorted within its cluster. A large table is sampled."""
    matrix = encode(X, model.schema)
    most_rows = int(np.clip(round((_MOST_WORK / len(model.space)) ** 0.5, -3), _LEAST_ROWS, _MOST_ROWS))
    points = model.space.coordinates(matrix[shuffled_rows(len(matrix), most_rows)])
    clusters, labels = np.unique(model.labels_at(points), return_inverse=True)
    if len(clusters) < 2:
        raise CartwheelError("A silhouette needs rows in at least 2 clusters, and these are all in one.")
    threads = Threads(None)
    widths = silhouettes(points, labels, threads)

    ax, colours = panel(ax, (6.4, 5)), cluster_colours(model.centres)
    frame(ax, "silhouette (below 0: nearer to another cluster)", "cluster", grid="x")
    shown = np.sort(np.argsort(-model.sizes[clusters], kind="stable")[:_MOST_CLUSTERS])
    top, gap, middles = 0.0, np.bincount(labels)[shown].sum() * min(0.02, 0.25 / len(shown)), []
    for index, cluster in zip(shown, clusters[shown], strict=True):
        own = -np.sort(-widths[labels == index])
        ranks = np.unique(np.linspace(0, len(own) - 1, _MOST_STEPS).round().astype(int))
        edges = top + np.append(ranks, len(own))
        ax.fill_betweenx(edges, 0, own[[*ranks, -1]], step="post", color=colours[cluster], linewidth=0)
        middles.append(top + len(own) / 2)
        top += len(own) + gap
    named = _spaced(middles, top / (_MOST_CLUSTERS + 3))
    ax.set_yticks([middles[index] for index in named], [str(clusters[shown[index]]) for index in named])
    ax.axvline(widths.mean(), color=INK, linewidth=1, linestyle="--")
    ax.axvline(0, color=MUTED, linewidth=0.8)
    ax.set(xlim=(min(-0.1, widths.min() - 0.03), 1), ylim=(top, -gap))
    ax.spines["left"].set_visible(False)
    ax.tick_params(axis="y", length=0)
    rows = f"A sample of {len(points):,} of " * (len(points) < len(matrix)) + counted(len(matrix), "row")
    note = f"{rows}. The dashed line is the mean, {widths.mean():.2f}."
    note += f" The {len(shown)} largest of {model.n_clusters:,} clusters are drawn." * (len(shown) < len(clusters))
    return finish(ax, "Silhouette of each row", note)


def _spaced(positions: list[float], least_gap: float) -> list[int]:
    """The indices of the rising `positions` to label, no two of which are nearer than `least_gap`."""
    kept = [0]
    for index, position in enumerate(positions):
        if position - positions[kept[-1]] >= least_gap:
            kept.append(index)
    return kept
