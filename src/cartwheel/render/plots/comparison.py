"""Linear regression, a regression tree and a model tree, side by side on the same unseen rows."""

from collections.abc import Mapping
from typing import Any

from matplotlib.figure import Figure

from cartwheel.arrays import Floats
from cartwheel.data.blocks import Rows
from cartwheel.render.geometry.rulers import Ruler, limits_of
from cartwheel.render.geometry.slices import fitted_curves
from cartwheel.render.plots.canvas import figure_of, panels
from cartwheel.render.plots.diagnostics import against_actual
from cartwheel.render.plots.fit import draw_curve
from cartwheel.render.plots.scatter import dots, label_axis
from cartwheel.render.plots.style import finish, frame
from cartwheel.render.text.scores import score_text
from cartwheel.render.view.captions import short
from cartwheel.render.view.colours import ACCENT, BLUE, INK, tint
from cartwheel.render.words import counted
from cartwheel.tree.model import TreeModel


def plot_comparison(
    outcomes: Mapping[str, tuple[TreeModel, Rows, Floats]],
    scores: Mapping[str, Mapping[str, Any]],
    scored_on: str,
    *,
    ax: Any = None,
) -> Figure:
    """A figure with a panel for each model: its fit to the one column, or else predicted against actual.

    Each outcome is a model, the rows that it was scored on, and the predictions that were scored.
    """
    first, rows, _ = next(iter(outcomes.values()))
    assert rows.target is not None
    axes, target = panels(ax, len(outcomes), (11.6, 4.6)), short(first.target, 28)
    limits = limits_of(rows.target, *(predicted for _, _, predicted in outcomes.values()))
    for each, (name, (model, _, predicted)) in zip(axes, outcomes.items(), strict=True):
        if len(model.schema) == 1:
            ruler = Ruler(model.schema[0], rows.matrix[:, 0])
            positions, curves = fitted_curves(model, rows.matrix, 0, ruler)
            frame(each, y_label=target)
            dots(each, ruler.positions, rows.target, (ruler.limits, limits), tint(BLUE, 0.75))
            draw_curve(each, positions, curves[:, 0], ACCENT, joined=ruler.levels is None)
            label_axis(each.xaxis, ruler)
        else:
            against_actual(each, rows.target, predicted, limits, target)
        if each is not axes[0]:
            each.set_ylabel("")
            each.tick_params(labelleft=False)
        r2, rmse = (score_text(key, scores[name][key]) for key in ("r2", "rmse"))
        size = f" · {counted(len(model.tree.leaves), 'leaf', 'leaves')}" * name.endswith("tree")
        finish(each, name.capitalize(), f"R² {r2} · RMSE {rmse}{size}")
    figure = figure_of(axes[0])
    if ax is None:
        figure.suptitle(f"Scored on {scored_on}.", x=0.012, ha="left", size=10.5, color=INK)
    return figure
