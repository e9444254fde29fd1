"""Columns along the axes of a picture, in their own terms."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from cartwheel.arrays import Array, Floats, Integers
from cartwheel.data.encoding import indices_named
from cartwheel.data.schema import DAY, UNSEEN, Column
from cartwheel.errors import CartwheelError
from cartwheel.render.view.captions import short
from cartwheel.render.words import counted

_MOST_LEVELS = 20

Limits = tuple[float, float]


class Ruler:
    """One column along an axis. Levels stand at 0, 1, 2, ...; dates are in days, as matplotlib's are."""

    def __init__(self, column: Column, values: Array, others: Array | None = None) -> None:
        """`values`, (n_rows,), are encoded. The limits also cover `others`."""
        if column.omitted_levels:
            values = np.where(values == UNSEEN, len(column.levels), values)
            column = replace(column, levels=(*column.levels, "(others)"))
        self.column, self.label = column, short(column.name, 48)
        self.unit = float(DAY) if column.kind == "datetime" else 1.0
        self.levels: Integers | None = None  # the codes that are shown
        self.positions = np.asarray(values, float) / self.unit  # of the rows; NaN where they have none
        if column.kind in ("text", "boolean"):
            codes = np.nan_to_num(self.positions, nan=-1).clip(-1, len(column.levels) or 1).astype(np.intp)
            counts = np.bincount(codes + 1, minlength=(len(column.levels) or 2) + 1)[1:]
            self.levels = np.sort(np.argsort(-counts, kind="stable")[:_MOST_LEVELS])
            if len(counts) > _MOST_LEVELS:
                self.label += f" (the {_MOST_LEVELS} commonest of {len(counts):,} levels)"
            position_of = np.full(len(counts) + 1, np.nan)
            position_of[self.levels] = np.arange(len(self.levels))
            self.positions = position_of[codes] + jitter(len(codes), 0.28, seed=sum(map(ord, column.name)))
        shown = self.positions if others is None else np.append(self.positions, others / self.unit)
        if np.isnan(shown).all():
            raise CartwheelError(f"Column {column.name!r} has no values to plot.")
        self.limits = limits_of(shown) if self.levels is None else (-0.5, len(self.levels) - 0.5)

    @property
    def is_calendar(self) -> bool:
        """Whether it runs along dates, within the years 1 to 9999."""
        return self.column.kind in ("date", "datetime") and -719_162 < self.limits[0] < self.limits[1] < 2_932_896

    @property
    def level_names(self) -> list[str]:
        return [] if self.levels is None else [(self.column.levels or ("false", "true"))[code] for code in self.levels]

    def encoded(self, positions: Floats) -> Floats:
        return (
            positions * self.unit if self.levels is None else self.levels[positions.round().astype(int)].astype(float)
        )


def limits_of(*arrays: Array) -> Limits:
    low, high = min(float(np.nanmin(part)) for part in arrays), max(float(np.nanmax(part)) for part in arrays)
    margin = 0.04 * (high - low) if high - low > 1e-13 * abs(low) else 0.04 * abs(low) or 0.5
    return low - margin, high + margin


def jitter(count: int, reach: float, seed: int = 0) -> Floats:
    return np.random.default_rng(seed).uniform(-reach, reach, count)


def shuffled_rows(count: int, most: int) -> Integers:
    """The indices of at most `most` of `count` rows, shuffled with a fixed seed."""
    return np.random.default_rng(0).choice(count, min(count, most), replace=False)


def feature_indices(chosen: Any, names: Sequence[str], count: int | None = None) -> list[int]:
    """The indices of the columns that a user gave by name or by position."""
    items = list(chosen) if np.iterable(chosen) and not isinstance(chosen, str) else [chosen]
    indices = indices_named(items, names, "The model has no column {!r}.")
    if count is not None and not len(indices) == len(set(indices)) == count:
        raise CartwheelError(f"This plot takes {counted(count, 'column', 'different columns')}, not {chosen!r}.")
    return indices
