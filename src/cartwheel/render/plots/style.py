"""The look that all plots share. It is set on each artist, because matplotlib's settings are global."""

import math
from collections.abc import Sequence
from typing import Any

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure, SubFigure
from matplotlib.lines import Line2D
from matplotlib.text import Text
from matplotlib.ticker import MaxNLocator

from cartwheel.render.geometry.ticks import Figures
from cartwheel.render.plots.lettering import as_text, fitted, text_width
from cartwheel.render.view.colours import GRID, INK, MUTED, RAMP, RULE

SHADES = LinearSegmentedColormap.from_list("shades", RAMP)


class _SpacedLocator(MaxNLocator):
    """Gives as many ticks along x as fit without their labels colliding."""

    def tick_values(self, vmin: float, vmax: float) -> Any:
        available = points_across(self.axis.axes)  # type: ignore[union-attr]
        for count in range(8, 0, -1):
            self.set_params(nbins=count, steps=[1, 2, 5, 10], min_n_ticks=min(count, 2))
            values = super().tick_values(vmin, vmax)
            widest = max(map(len, Figures().format_ticks(list(values))))
            if available * abs(values[1] - values[0]) >= (5.8 * widest + 14) * abs(vmax - vmin):
                break
        return values


def dot_key(colour: Any) -> Line2D:
    return Line2D([], [], color=colour, marker="o", markersize=6, linestyle="")


def legend(ax: Axes, entries: Sequence[tuple[str, Artist]], title: str | None = None, below: bool = False) -> None:
    """Add a legend outside the panel, where it can cover no data."""
    labels, handles = zip(*entries, strict=True)
    anchor: dict[str, Any] = {"loc": "upper left", "bbox_to_anchor": (1, 1), "borderaxespad": 0.4}
    if below:
        needed = sum(text_width(label, 9) + 30 for label in labels)
        per_line = math.ceil(len(labels) / math.ceil(needed / points_across(ax)))
        drop = 4 if ax.axison else 0.5  # past the ticks and their label
        anchor = {"loc": "upper center", "bbox_to_anchor": (0.5, 0), "borderaxespad": drop, "ncols": per_line}
    look: dict[str, Any] = {
        "frameon": False,
        "fontsize": 9,
        "title_fontsize": 9,
        "labelcolor": INK,
        "alignment": "left",
    }
    made = ax.legend(
        handles, labels, title=title, handlelength=1.4, handletextpad=0.5, columnspacing=1.4, **anchor, **look
    )
    made.get_title().set_color(MUTED)


def frame(ax: Axes, x_label: str = "", y_label: str = "", grid: str | None = "y") -> None:
    """Style and label the axes. Call it first: a plot may then set its own ticks."""
    for side, spine in ax.spines.items():
        spine.set(visible=side in ("left", "bottom"), color=RULE)
    ax.tick_params(which="both", color=RULE, labelcolor=MUTED, labelsize=9)
    for axis, label in ((ax.xaxis, x_label), (ax.yaxis, y_label)):
        axis.set_label_text(label, color=INK, fontsize=10)
        axis.set_major_formatter(Figures())
    ax.xaxis.set_major_locator(_SpacedLocator())
    ax.yaxis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10]))
    ax.grid(False)
    if grid:
        ax.grid(True, axis=grid, color=GRID, linewidth=0.8)  # type: ignore[arg-type]
    ax.set_axisbelow(True)


def finish(ax: Axes, title: str, note: str = "") -> Axes:
    """Add the heading, and make all of the panel's text literal. Call it last."""
    labels = max((text_width(label.get_text(), 9) for label in ax.get_yticklabels()), default=0)
    available = max(120, min(points_across(ax), points_across(ax.figure) - labels - 45))
    lines, title = fitted(note, available, 9), "\n".join(fitted(title, available, 11.5, bold=True))
    ax.set_title(title, loc="left", color=INK, fontsize=11.5, fontweight="bold", pad=10 + 12 * len(lines), y=1)
    if lines:
        anchor: dict[str, Any] = {"xycoords": "axes fraction", "xytext": (0, 7), "textcoords": "offset points"}
        ax.annotate("\n".join(lines), (0, 1), color=MUTED, fontsize=9, va="bottom", in_layout=False, **anchor)
    keep_as_text(ax)
    return ax


def keep_as_text(artist: Artist) -> None:
    for text in artist.findobj(Text):
        if text.get_text():
            text.update(as_text(text.get_text()))


def points_across(area: Axes | Figure | SubFigure) -> float:
    return float(area.bbox.width * 72 / area.figure.dpi)
