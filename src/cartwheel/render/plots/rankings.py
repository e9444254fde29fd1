"""How well a tree's predictions rank the rows, and whether they come true on average."""

from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes

from cartwheel.arrays import Floats
from cartwheel.data.blocks import Rows
from cartwheel.errors import CartwheelError
from cartwheel.render.plots.canvas import panel
from cartwheel.render.plots.style import finish, frame, legend
from cartwheel.render.view.captions import short
from cartwheel.render.view.colours import ACCENT, BLUE, MUTED
from cartwheel.render.view.equations import subject_of
from cartwheel.render.words import counted
from cartwheel.tree.model import TreeModel

_GROUPS = 10
_MOST_POINTS = 400
_QUOTED_SHARE = 0.2


class _Ranked(NamedTuple):
    """Sums over the rows that share a prediction, from the lowest prediction to the highest."""

    weights: Floats
    expected: Floats
    actual: Floats
    squares: Floats  # the variance of the actual sum


def followed_class(model: TreeModel) -> int | None:
    """The positive class, which of two is by default the rarer. More classes have none unless it was named."""
    if model.decision is not None:
        return model.decision.positive
    return int(model.unweighted.values[0].argmin()) if len(model.classes) == 2 else None


def plot_gains(model: TreeModel, rows: Rows, *, ax: Axes | None = None) -> Axes:
    """The share of a class, or of the total, that lies in the rows with the highest predictions."""
    code = followed_class(model)
    if model.loss.predicts_classes and code is None:
        raise CartwheelError("Gains are of one class. Name it: with_threshold(positive=...).plot_gains(X, y).")
    ranked, what = _ranked(model, rows, code), short(model.target if code is None else str(model.classes[code]))
    if ranked.actual.min() < 0 or not ranked.actual.any():
        raise CartwheelError(f"Gains are shares of a total, so these rows need some {what}, and no negative values.")
    taken, found = (np.append(0, sums[::-1].cumsum()) / sums.sum() for sums in (ranked.weights, ranked.actual))
    shown = np.unique(np.linspace(0, len(taken) - 1, _MOST_POINTS).round().astype(int))
    ax, unit = panel(ax, (5.4, 5.2)), short(model.exposure or "rows")
    frame(ax, f"share of {unit}, highest predictions first", f"share of all {what}", grid="both")
    [chance] = ax.plot([0, 1], [0, 1], color=MUTED, linewidth=1, ls="--")
    [curve] = ax.plot(taken[shown], found[shown], color=BLUE, linewidth=2)
    ax.set(xlim=(0, 1), ylim=(0, 1.01))
    for axis in ax.xaxis, ax.yaxis:
        axis.set_major_formatter("{x:.0%}")
    legend(ax, [("this tree", curve), ("by chance", chance)], below=True)
    top = np.interp(_QUOTED_SHARE, taken, found)
    return finish(ax, "Gains", f"The top {_QUOTED_SHARE:.0%} of {unit} hold {top:.0%} of all {what}.")


def plot_calibration(model: TreeModel, rows: Rows, *, ax: Axes | None = None) -> Axes:
    """Actual and expected means, in groups of about equal weight by prediction."""
    ranked = _ranked(model, rows, code := followed_class(model))
    middles = (ranked.weights.cumsum() - ranked.weights / 2) / ranked.weights.sum()
    groups = np.unique((middles * _GROUPS).astype(int), return_inverse=True)[1]
    weights, expected, actual, squares = (np.bincount(groups, sums) for sums in ranked)
    what = subject_of(model) if code is None else f"share of {model.classes[code]}"
    what = "share of the predicted class" if code is None and model.loss.predicts_classes else what
    ax, positions = panel(ax), np.arange(1, len(weights) + 1)
    frame(ax, "groups of rows, from the lowest predictions to the highest", short(what, 40))
    [line] = ax.plot(positions, expected / weights, color=ACCENT, linewidth=2, marker="_", markersize=10)
    bars = ax.errorbar(positions, actual / weights, 2 * np.sqrt(squares) / weights, fmt="o", color=BLUE, elinewidth=1)
    ax.set_xticks(positions)
    if model.loss.predicts_classes:
        ax.set_ylim(max(ax.get_ylim()[0], -0.01), min(ax.get_ylim()[1], 1.01))
        ax.yaxis.set_major_formatter(lambda share, _: f"{100 * share:.3g}%")
    legend(ax, [("expected", line), ("actual", bars.lines[0])], below=True)
    title = "Calibration" if model.loss.predicts_classes else "Actual against expected"
    return finish(ax, title, f"{counted(len(rows.matrix), 'row')}. A bar is two standard errors each way.")


def _ranked(model: TreeModel, rows: Rows, code: int | None) -> _Ranked:
    assert rows.target is not None
    outputs, actual = model.outputs_encoded(rows.matrix), rows.target
    followed = outputs.argmax(axis=1) if code is None else np.full(len(outputs), code)
    expected = outputs[np.arange(len(outputs)), followed]
    actual = (actual == followed).astype(float) if model.loss.predicts_classes else actual
    weights = np.ones(len(actual)) if rows.weight is None else rows.weight
    kept, variances = (
        weights > 0,
        expected * (1 - expected) if model.loss.predicts_classes else (actual - expected) ** 2,
    )
    ranks = np.unique(expected[kept], return_inverse=True)[1]
    amounts = weights, weights * expected, weights * actual, weights**2 * variances
    return _Ranked(*(np.bincount(ranks, amount[kept]).astype(float) for amount in amounts))
