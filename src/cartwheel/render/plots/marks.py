"""Rows as dots, however many there are, along axes that speak in their columns' own terms."""

from collections.abc import Sequence
from numbers import Integral
from typing import Any

import numpy as np
from matplotlib import dates
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.colors import to_rgb

from cartwheel.arrays import Array, Floats, Integers
from cartwheel.data.schema import Column
from cartwheel.errors import CartwheelError, suggestion
from cartwheel.render.captions import short
from cartwheel.render.plots.lettering import text_width
from cartwheel.render.plots.style import points_across
from cartwheel.render.words import counted

MOST_DOTS = 10_000  # more rows are drawn as an image of their density
_PIXELS = (330, 240)
_MOST_LEVELS = 20

Limits = tuple[float, float]


class Ruler:
    """One column along an axis. Levels stand at 0, 1, 2, ...; dates are in days, as matplotlib's are."""

    def __init__(self, column: Column, values: Array, others: Array | None = None) -> None:
        """The limits take in `others` too."""
        self.column, self.label = column, short(column.name, 48)
        self.unit = 86_400.0 if column.kind == "datetime" else 1.0
        self.levels: Integers | None = None  # the codes that have a place
        self.places = np.asarray(values, float) / self.unit  # of the rows; NaN where they have none
        if column.kind in ("text", "boolean"):
            codes = np.nan_to_num(self.places, nan=-1).clip(-1, len(column.levels) or 1).astype(np.intp)
            counts = np.bincount(codes + 1, minlength=(len(column.levels) or 2) + 1)[1:]
            self.levels = np.sort(np.argsort(-counts, kind="stable")[:_MOST_LEVELS])
            if len(counts) > _MOST_LEVELS:
                self.label += f" (the {_MOST_LEVELS} commonest of {len(counts):,} levels)"
            place_of = np.full(len(counts) + 1, np.nan)
            place_of[self.levels] = np.arange(len(self.levels))
            self.places = place_of[codes] + jitter(len(codes), 0.28, seed=sum(map(ord, column.name)))
        shown = self.places if others is None else np.append(self.places, others / self.unit)
        if np.isnan(shown).all():
            raise CartwheelError(f"Column {column.name!r} has no values to plot.")
        self.limits = limits_of(shown) if self.levels is None else (-0.5, len(self.levels) - 0.5)

    @property
    def is_calendar(self) -> bool:
        """Whether it runs along dates, within the years 1 to 9999."""
        return self.column.kind in ("date", "datetime") and -719_162 < self.limits[0] < self.limits[1] < 2_932_896

    def encoded(self, places: Floats) -> Floats:
        return places * self.unit if self.levels is None else self.levels[places.round().astype(int)].astype(float)

    def mark(self, axis: Axis) -> None:
        axis.set_label_text(self.label)
        axis.axes.set(**{f"{axis.axis_name}lim": self.limits})  # type: ignore[attr-defined]
        if self.levels is not None:
            name_ticks(axis, [(self.column.levels or ("false", "true"))[code] for code in self.levels])
        elif self.is_calendar:
            axis.set_major_locator(locator := dates.AutoDateLocator(minticks=3, maxticks=8))
            axis.set_major_formatter(dates.ConciseDateFormatter(locator))


def name_ticks(axis: Axis, names: Sequence[str]) -> None:
    """Names at 0, 1, 2, ..., slanted if they would collide."""
    labels = [short(name, 22) for name in names]
    needed = (max(text_width(label, 9) for label in labels) + 6) * len(labels)
    crowded = axis is axis.axes.xaxis and needed > 0.85 * points_across(axis.axes)
    slant: dict[str, Any] = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"} if crowded else {}
    axis.set_ticks(range(len(labels)), labels, **slant)


def limits_of(*arrays: Array) -> Limits:
    low, high = min(float(np.nanmin(part)) for part in arrays), max(float(np.nanmax(part)) for part in arrays)
    margin = 0.04 * (high - low) if high - low > 1e-13 * abs(low) else 0.04 * abs(low) or 0.5
    return low - margin, high + margin


def jitter(count: int, reach: float, seed: int = 0) -> Floats:
    return np.random.default_rng(seed).uniform(-reach, reach, count)


def some_rows(count: int, most: int) -> Integers:
    """All rows or a sample of them, always the same, in random order."""
    return np.random.default_rng(0).choice(count, min(count, most), replace=False)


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
        order = some_rows(len(x), len(x))  # so that no group lies on top of the others
        size, alpha = np.interp(len(x), (100, 1_000, MOST_DOTS), (26, 13, 5)), 0.75 if len(x) < 2_000 else 0.55
        colour = table[groups[order]] if len(table) > 1 else table
        ax.scatter(x[order], y[order], size, colour, alpha=alpha, linewidths=0, rasterized=len(x) > 1_500)
    ax.set(xlim=limits[0], ylim=limits[1])
    return words


def _density(x: Floats, y: Floats, limits: tuple[Limits, Limits], table: Floats, groups: Integers) -> Floats:
    """Each pixel has its rows' mean colour. One row alone still shows, so that no outlier is lost."""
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


def places_of(chosen: Any, names: Sequence[str], count: int | None = None) -> list[int]:
    """The places of the columns that a user gave by name or by place."""
    items = list(chosen) if np.iterable(chosen) and not isinstance(chosen, str) else [chosen]
    for item in items:
        if not (item in names if isinstance(item, str) else isinstance(item, Integral) and 0 <= int(item) < len(names)):
            hint = suggestion(item, names) if isinstance(item, str) else f" Places run from 0 to {len(names) - 1}."
            raise CartwheelError(f"The model has no column {item!r}.{hint}")
    places = [names.index(item) if isinstance(item, str) else int(item) for item in items]
    if count is not None and not len(places) == len(set(places)) == count:
        raise CartwheelError(f"This plot takes {counted(count, 'column', 'different columns')}, not {chosen!r}.")
    return places
