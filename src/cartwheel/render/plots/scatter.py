"""Rows as dots, however many there are, along axes that speak in their columns' own terms."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import dates
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.colors import to_rgb

from cartwheel.arrays import Floats, Integers
from cartwheel.render.geometry.rulers import Limits, Ruler, shuffled_rows
from cartwheel.render.plots.lettering import text_width
from cartwheel.render.plots.style import points_across
from cartwheel.render.view.captions import short
from cartwheel.render.words import counted

MOST_DOTS = 10_000  # more rows are drawn as an image of their density
_PIXELS = (330, 240)


def label_axis(axis: Axis, ruler: Ruler) -> None:
    axis.set_label_text(ruler.label)
    axis.axes.set(**{f"{axis.axis_name}lim": ruler.limits})  # type: ignore[attr-defined]
    if ruler.levels is not None:
        name_ticks(axis, ruler.level_names)
    elif ruler.is_calendar:
        axis.set_major_locator(locator := dates.AutoDateLocator(minticks=3, maxticks=8))
        axis.set_major_formatter(dates.ConciseDateFormatter(locator))


def name_ticks(axis: Axis, names: Sequence[str]) -> None:
    """Label the ticks at 0, 1, 2, ... with `names`, slanted if they would collide."""
    labels = [short(name, 22) for name in names]
    needed = (max(text_width(label, 9) for label in labels) + 6) * len(labels)
    crowded = axis is axis.axes.xaxis and needed > 0.85 * points_across(axis.axes)
    slant: dict[str, Any] = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"} if crowded else {}
    axis.set_ticks(range(len(labels)), labels, **slant)


def dots(ax: Axes, x: Floats, y: Floats, limits: tuple[Limits, Limits], colours: Any, groups: Any = None) -> str:
    """Draw rows in one colour, or in `colours[groups]`. Returns words that say what was drawn."""
    total, present = len(x), ~(np.isnan(x) | np.isnan(y))
    table = np.array([to_rgb(colours)]) if groups is None else np.asarray(colours)
    groups = np.zeros(total, np.intp) if groups is None else groups
    if not present.all():
        x, y, groups = x[present], y[present], groups[present]
    words = counted(total, "row") if len(x) == total else f"{len(x):,} of {counted(total, 'row')}"
    if len(x) > MOST_DOTS:
        image = _density(x, y, limits, table, groups)
        ax.imshow(image, extent=(*limits[0], *limits[1]), origin="lower", aspect="auto", interpolation="none", zorder=1)
        words += ", darker where denser"
    else:
        order = shuffled_rows(len(x), len(x))  # so that no group lies on top of the others
        size, alpha = np.interp(len(x), (100, 1_000, MOST_DOTS), (26, 13, 5)), 0.75 if len(x) < 2_000 else 0.55
        colour = table[groups[order]] if len(table) > 1 else table
        ax.scatter(x[order], y[order], size, colour, alpha=alpha, linewidths=0, rasterized=len(x) > 1_500)
    ax.set(xlim=limits[0], ylim=limits[1])
    return words


def _density(x: Floats, y: Floats, limits: tuple[Limits, Limits], table: Floats, groups: Integers) -> Floats:
    """An RGBA image in which each pixel has its rows' mean colour. A lone row still shows."""
    across, up = (
        ((values - low) * (size / (high - low))).astype(np.intp).clip(0, size - 1)
        for values, (low, high), size in zip((x, y), limits, _PIXELS, strict=True)
    )
    cells, size = up * _PIXELS[0] + across, _PIXELS[0] * _PIXELS[1]
    counts = np.bincount(cells, minlength=size)
    image = np.empty((size, 4))
    image[:, :3] = table[0]
    for channel in range(3 * (len(table) > 1)):
        image[:, channel] = np.bincount(cells, table[:, channel].take(groups), size) / np.maximum(counts, 1)
    image[:, 3] = np.where(counts, 0.35 + 0.65 * np.log(np.maximum(counts, 1)) / np.log(max(counts.max(), 2)), 0)
    return image.clip(0, 1).reshape(_PIXELS[1], _PIXELS[0], 4)
