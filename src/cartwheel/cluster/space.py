"""The space in which distances are measured, as plain data that exporters can read.

Each axis takes a value from one column: the number itself or, for text, 1 where the row has the
axis's level and 0 where it has any other, seen or not. A missing value becomes the axis's training
mean. The coordinate is then `(value - offset) / spread`.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cartwheel.arrays import Array, Floats, Integers
from cartwheel.cluster.points import frozen, points_of, refuse_overflow
from cartwheel.data.blocks import Blocks, Rows
from cartwheel.data.limits import MOST_COLUMNS, refuse_past
from cartwheel.data.schema import Schema
from cartwheel.data.threads import spans
from cartwheel.kernels.cluster.axes import add_moments, write_points

NUMBER = -1  # the level of an axis that is not an indicator
MOST_INDICATORS = 32  # a column's rarer levels are 0 on all its axes
_CHUNK_CELLS = 1 << 15


@dataclass(frozen=True, eq=False)
class Space:
    """One entry an axis, in the order of the columns."""

    feature: Integers
    level: Integers
    fill: Floats
    offset: Floats
    spread: Floats

    @classmethod
    def plain(cls, means: Floats) -> "Space":
        width = len(means)
        return cls(np.arange(width), np.full(width, NUMBER), means, np.zeros(width), np.ones(width))

    def __len__(self) -> int:
        return len(self.feature)

    @cached_property
    def is_plain(self) -> bool:
        """Whether complete rows are their own coordinates."""
        return bool((self.level == NUMBER).all() and not self.offset.any() and (self.spread == 1).all())

    def names(self, schema: Schema) -> list[str]:
        names = schema.names
        return [
            names[feature] if level == NUMBER else f"{names[feature]}={schema[feature].levels[level]}"
            for feature, level in zip(self.feature.tolist(), self.level.tolist(), strict=True)
        ]

    def discrete(self, schema: Schema) -> list[Integers]:
        """The axes of each text or boolean column."""
        places = [place for place, column in enumerate(schema.columns) if column.kind in ("text", "boolean")]
        return [np.flatnonzero(self.feature == place) for place in places]

    def coordinates(self, matrix: Array) -> Array:
        """Encoded rows as points. The result may be `matrix` itself."""
        if self.is_plain and not np.isnan(matrix.min(initial=0)):
            return matrix
        points = np.empty((len(matrix), len(self)))
        feature, axes = self._for_kernel
        for span in _chunks(matrix):
            write_points(frozen(matrix[span]), frozen(feature), frozen(axes), points[span])
        return points

    @cached_property
    def _for_kernel(self) -> tuple[Array, Floats]:
        return self.feature.astype(np.uint32), np.array([self.level, self.fill, self.offset, self.spread], np.float64)

    def in_units(self, points: Floats) -> Floats:
        """Points in the columns' own units. An indicator's mean is its level's share."""
        return points * self.spread + self.offset

    def from_units(self, values: Floats) -> Floats:
        return (values - self.offset) / self.spread


def learn_space(schema: Schema, rows: Blocks[Rows], scale: bool) -> Space:
    """With `scale`, numbers get a standard deviation of 1.

    Two random rows then differ by a squared distance of 2 in each, on average. So do rows of two different
    levels, which is why indicators are left as they are, and a boolean is stretched to match.
    """
    feature, level = _axes(schema, rows)
    mean = np.zeros(len(feature))
    for centred in range(2 if scale else 1):  # the second pass is centred, and mends the first's rounding
        weight, sums, squares = rows.reduce(_moments, feature, level, mean)
        refuse_overflow(squares if scale and centred else sums)
        shift = sums / np.where(weight, weight, 1)
        mean = mean + shift
    if not scale:
        return Space(feature, level, mean, np.zeros(len(feature)), np.ones(len(feature)))
    variance = np.maximum(squares / np.where(weight, weight, 1) - shift**2, 0)
    boolean = np.array([schema[place].kind == "boolean" for place in feature], bool)
    numeric = (level == NUMBER) & ~boolean
    varies = numeric & (np.sqrt(variance) > 4 * np.spacing(np.abs(mean)))
    spread = np.where(varies, np.sqrt(variance), np.where(boolean, np.sqrt(0.5), 1))
    return Space(feature, level, mean, np.where(numeric, mean, 0), spread)


def _axes(schema: Schema, rows: Blocks[Rows]) -> tuple[Integers, Integers]:
    crowded = [place for place, count in enumerate(schema.level_counts) if count > MOST_INDICATORS]
    counts = dict(zip(crowded, rows.reduce(_level_weights, schema, crowded), strict=True)) if crowded else {}
    axes: list[tuple[int, int]] = []
    for place, column in enumerate(schema.columns):
        if place in counts:
            levels = sorted(np.argsort(-counts[place], kind="stable")[:MOST_INDICATORS].tolist())
        else:
            levels = list(range(len(column.levels))) if column.kind == "text" else [NUMBER]
        axes += [(place, level) for level in levels]
    refuse_past(MOST_COLUMNS, len(axes), "With an indicator for each level, the table", "columns")
    return np.array([place for place, _ in axes]), np.array([level for _, level in axes])


def _level_weights(rows: Rows, schema: Schema, places: list[int]) -> tuple[Array, ...]:
    shifted = (np.nan_to_num(rows.matrix[:, place] + 1).astype(np.intp) for place in places)
    return tuple(
        np.bincount(codes, rows.weight, schema.level_counts[place] + 1)[1:]
        for place, codes in zip(places, shifted, strict=True)
    )


def _chunks(matrix: Array) -> list[slice]:
    """Small enough to be turned row by row within the cache."""
    return spans(len(matrix), max(64, _CHUNK_CELLS // matrix.shape[1]))


def _moments(rows: Rows, feature: Integers, level: Integers, origin: Floats) -> Floats:
    columns, axes, totals = feature.astype(np.uint32), np.array([level, origin]), np.zeros((3, len(feature)))
    for chunk in map(rows.take, _chunks(rows.matrix)):
        add_moments(*points_of(chunk.matrix, chunk.weight), columns, axes, part := np.zeros_like(totals))
        totals += part  # short sums round less
    return totals
