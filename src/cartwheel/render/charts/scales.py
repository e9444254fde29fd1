"""The scales of a chart.

Every position is a whole number from 0 to SPAN across or up the chart, so the page knows nothing of scales or dates.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib import dates
from matplotlib.ticker import LogLocator, MaxNLocator

from cartwheel.arrays import Array, Floats
from cartwheel.render.geometry.rulers import Limits, Ruler, limits_of
from cartwheel.render.geometry.ticks import Figures
from cartwheel.render.view.captions import short

Chart = dict[str, Any]

SPAN = 10_000
MOST_DOTS = 2_000


@dataclass(frozen=True)
class Scale:
    label: str
    limits: Limits
    ticks: dict[float, str]
    is_logarithmic: bool = False

    @classmethod
    def over(cls, label: str, *arrays: Array) -> "Scale":
        return cls.between(label, limits_of(*arrays))

    @classmethod
    def between(cls, label: str, limits: Limits, whole: bool = False, most_ticks: int = 6) -> "Scale":
        values = list(MaxNLocator(most_ticks, steps=[1, 2, 5, 10], integer=whole, min_n_ticks=1).tick_values(*limits))
        return cls(label, limits, dict(zip(values, Figures().format_ticks(values), strict=True)))

    @classmethod
    def of_shares(cls, label: str, limits: Limits) -> "Scale":
        return cls(label, limits, {share: f"{100 * share:z.4g}%" for share in cls.between(label, limits).ticks})

    @classmethod
    def of_counts(cls, label: str, most: int, may_bend: bool = False) -> "Scale":
        """A scale from 1 to `most`. With `may_bend`, a long one is logarithmic."""
        if most <= 30 or not may_bend:
            return cls.between(label, (0.5, most + 0.5), whole=True, most_ticks=12)
        values = LogLocator(subs=(1, 2, 5) if most < 500 else (1,), numticks=20).tick_values(1, most)
        return cls(label, (0.88, 1.14 * most), {value: f"{value:,.0f}" for value in values}, is_logarithmic=True)

    @classmethod
    def along(cls, ruler: Ruler) -> "Scale":
        if ruler.levels is not None:
            return cls(
                ruler.label, ruler.limits, {index: short(name, 14) for index, name in enumerate(ruler.level_names)}
            )
        if not ruler.is_calendar:
            return cls.between(ruler.label, ruler.limits)
        locator = dates.AutoDateLocator(minticks=3, maxticks=7)
        values = list(locator.tick_values(*dates.num2date(ruler.limits)))
        texts = dates.ConciseDateFormatter(locator).format_ticks(values)
        return cls(ruler.label, ruler.limits, dict(zip(values, texts, strict=True)))

    def positions(self, values: Any) -> list[Any]:
        """Each value as a whole number, 0 to SPAN within the limits, or None where it is missing."""
        bend: Any = np.log if self.is_logarithmic else np.asarray
        low, high = bend(self.limits)
        shares = (bend(np.asarray(values, float)) - low) / (high - low)
        return [None if math.isnan(share) else round(share * SPAN) for share in shares.clip(-9, 9).tolist()]

    @property
    def axis(self) -> Chart:
        ticks = zip(self.positions(list(self.ticks)), self.ticks.values(), strict=True)
        return {"label": self.label, "ticks": [tick for tick in ticks if 0 <= tick[0] <= SPAN]}


@dataclass(frozen=True)
class ChartAxes:
    across: Scale
    up: Scale

    def chart(self, **parts: Any) -> Chart:
        return {"across": self.across.axis, "up": self.up.axis, **parts}

    def series(self, x: Floats | Any, y: Floats | Any, **look: Any) -> Chart:
        return {"x": self.across.positions(x), "y": self.up.positions(y), **look}
