"""How good a tree is, how large it should be, and which columns it leans on."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter

from cartwheel.arrays import Floats, Integers
from cartwheel.data.blocks import Rows
from cartwheel.errors import require_integer
from cartwheel.render.geometry.rulers import Limits, limits_of
from cartwheel.render.geometry.ticks import Figures
from cartwheel.render.plots.canvas import panel
from cartwheel.render.plots.scatter import dots, name_ticks
from cartwheel.render.plots.style import finish, frame, legend, points_across
from cartwheel.render.view.captions import short
from cartwheel.render.view.colours import ACCENT, BLUE, INK, MUTED, RULE, ink_on, tint
from cartwheel.render.words import counted, rounded
from cartwheel.tree.model import TreeModel

_MOST_CLASSES = 15


def plot_predictions(model: TreeModel, rows: Rows, *, ax: Axes | None = None) -> Axes:
    """Predicted against actual values. For classes, the confusion matrix."""
    truth, predicted, target = rows.target, model.predict_encoded(rows.matrix), short(model.target, 40)
    assert truth is not None
    if model.loss.predicts_classes:
        return _confusion(model, truth.astype(np.intp), predicted, ax=ax)
    ax = panel(ax, (5.4, 5.4))
    drawn = against_actual(ax, truth, predicted, limits_of(truth, predicted), target)
    error = float(np.sqrt(np.mean((predicted - truth) ** 2)))
    return finish(ax, "Predicted against actual", f"{drawn}. RMSE {rounded(error)}. On the line, they are equal.")


def against_actual(ax: Axes, truth: Floats, predicted: Floats, limits: Limits, target: str) -> str:
    frame(ax, f"actual {target}", f"predicted {target}", grid="both")
    ax.plot(limits, limits, color=INK, linewidth=0.8, zorder=3)
    return dots(ax, truth, predicted, (limits, limits), BLUE)


def _confusion(model: TreeModel, truth: Integers, predicted: Integers, *, ax: Axes | None) -> Axes:
    sizes = np.bincount(np.append(truth[truth >= 0], predicted), minlength=len(model.classes))
    kept = np.sort(np.argsort(-sizes, kind="stable")[:_MOST_CLASSES])
    names = [str(label) for label in model.classes[kept]]
    names += ["(other)"] * bool(len(kept) < len(sizes) or truth.min() < 0)
    index_of = np.full(len(sizes) + 1, len(kept))
    index_of[kept] = np.arange(len(kept))
    counts = np.bincount(index_of[truth] * len(names) + index_of[predicted], minlength=len(names) ** 2).reshape(
        len(names), -1
    )
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    hues = np.where(np.eye(len(names), dtype=bool)[..., None], tint(BLUE, 1), tint(ACCENT, 1))
    hues[len(kept) :, len(kept) :] = tint(MUTED, 1)
    fills = tint(hues, np.where(counts, 0.1 + 0.9 * shares, 0)[..., None])
    fills[counts == 0] = 0.97

    side = min(8.5, 3.8 + 0.33 * len(names))
    ax, target = panel(ax, (side + 0.5, side)), short(model.target, 40)
    frame(ax, f"predicted {target}", f"actual {target}", grid=None)
    edges = np.arange(len(names) + 1) - 0.5
    ax.pcolormesh(edges, edges, fills, edgecolors="white", linewidth=1.5)
    cell_width = points_across(ax) / len(names)
    size = min(11, 1.2 * cell_width / len(f"{counts.max():,}"))
    for (row, column), count in np.ndenumerate(counts):
        if count or len(names) <= 6:
            colour = ink_on(fills[row, column]) if count else MUTED
            ax.text(column, row, f"{count:,}", ha="center", va="center", color=colour, fontsize=size)
    name_ticks(ax.xaxis, names)
    name_ticks(ax.yaxis, names)
    ax.set_ylim(edges[-1], edges[0])
    ax.spines[:].set_visible(False)
    ax.tick_params(length=0, labelcolor=INK)
    right = f"{np.count_nonzero(truth == predicted):,} of {counted(len(truth), 'row')} right"
    return finish(ax, "Predicted against actual", f"{right}. Shaded by share of the class.")


def plot_pruning(model: TreeModel, *, ax: Axes | None = None) -> Axes:
    """The error of each subtree of the grown tree, with the size of this one marked."""
    path, size = model.path, len(model.tree.leaves)
    ax = panel(ax)
    frame(ax, "leaves", "error, as a share of a single leaf's")
    marker: dict[str, Any] = {"marker": "o" if len(path.leaves) <= 40 else "", "markersize": 3.5}
    [training] = ax.plot(path.leaves, path.error / (path.error[0] or 1), color=MUTED, linewidth=1.3, ls="--", **marker)
    entries: list[tuple[str, Any]] = [("training rows", training)]
    note = "On the training rows, where the error can only fall."
    if path.cv_error is not None and path.cv_standard_error is not None:
        error, doubt = path.cv_error / (path.cv_error[0] or 1), path.cv_standard_error / (path.cv_error[0] or 1)
        ax.fill_between(path.leaves, error - doubt, error + doubt, color=BLUE, alpha=0.15, linewidth=0)
        entries.append(("held-out rows", ax.plot(path.leaves, error, color=BLUE, linewidth=2, **marker)[0]))
        note = "By cross-validation. The band is one standard error each way."
    chosen = ax.axvline(size, color=ACCENT, linewidth=1.3)
    legend(ax, [*entries, (f"this tree: {counted(size, 'leaf', 'leaves')}", chosen)], below=True)
    if path.leaves[-1] > 30:
        ax.set_xscale("log")
        ax.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if path.leaves[-1] < 2_000 else (1,)))
        ax.xaxis.set_major_formatter(lambda leaves, _: Figures()(leaves))
        ax.xaxis.set_minor_formatter(NullFormatter())
    else:
        ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    ax.set_ylim(0, min(max(ax.get_ylim()[1], 1.05), 3))
    ax.yaxis.set_major_formatter("{x:.0%}")
    return finish(ax, "Error by size of tree", note)


def plot_importances(model: TreeModel, *, max_columns: int = 15, ax: Axes | None = None) -> Axes:
    """A bar chart of the columns that remove the most error."""
    require_integer("max_columns", max_columns, 1, 200)
    shares = model.importances
    used = np.argsort(-shares, kind="stable")[: np.count_nonzero(shares)]
    order = used[:max_columns]
    ax = panel(ax, (6.8, 1.3 + 0.28 * max(len(order), 2)))
    frame(ax, grid=None)
    bars = ax.barh(np.arange(len(order)), shares[order], 0.68, color=BLUE)
    labels = [f"{share:.0%}" if share >= 0.01 else "<1%" for share in shares[order]]
    ax.bar_label(bars, labels, padding=4, color=INK, fontsize=9)
    ax.set_yticks(np.arange(len(order)), [short(model.schema[feature].name) for feature in order])
    ax.set(xticks=[], xlim=(0, 1.12 * shares.max() or 1), ylim=(max(len(order), 2) - 0.4, -0.6))
    ax.spines["bottom"].set_visible(False)
    ax.spines["left"].set(color=RULE, visible=bool(len(order)))
    ax.tick_params(length=0, labelcolor=INK)
    notes = ["Each column's share of the error that the tree removes." if len(used) else "This tree uses no column."]
    if len(order) < len(used):
        notes.append(f"Not shown: {len(used) - len(order):,} more, with {shares[used[max_columns:]].sum():.0%} in all.")
    if 0 < len(used) < len(shares):
        notes.append(f"{counted(len(shares) - len(used), 'column is', 'columns are')} not used.")
    return finish(ax, f"What predicts {short(model.target, 40)}", " ".join(notes))
