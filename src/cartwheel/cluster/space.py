"""The space in which distances are measured, as plain data that exporters can read.

Each axis takes a value from one column: the number itself or, for text, 1 where the row has the
axis's level and 0 where it has any other, seen or not. A missing value becomes the axis's training
mean. The coordinate is then `(value - offset) / spread`.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cartwheel.arrays import Array, Floats, Integers
from cartwheel.cluster.points import points_of, read_only, refuse_overflow
from cartwheel.data.blocks import Blocks, Rows
from cartwheel.data.limits import MOST_COLUMNS, refuse_past
from cartwheel.data.schema import Schema
from cartwheel.data.threads import spans
from cartwheel.kernels.cluster.axes import add_moments, write_points

NUMBER = -1  # the level of an axis that is not an indicator
_CHUNK_CELLS = 1 << 15


@dataclass(frozen=True, eq=False)
class Space:
    """Each array is (n_axes,), in the order of the columns. A text column with no levels has no axis."""

    feature: Integers
    level: Integers
    fill: Floats
    offset: Floats
    spread: Floats

    @classmethod
    def plain(cls, means: Floats) -> "Space":
        """The space in which each column is its own axis."""
        width = len(means)
        return cls(np.arange(width), np.full(width, NUMBER), means, np.zeros(width), np.ones(width))

    def __len__(self) -> int:
        return len(self.feature)

    def is_identity(self, n_features: int) -> bool:
        """Whether encoded rows with no missing value are their own coordinates."""
        return len(self) == n_features and self._keeps_values

    @cached_property
    def _keeps_values(self) -> bool:
        return bool((self.level == NUMBER).all() and not self.offset.any() and (self.spread == 1).all())

    def names(self, schema: Schema) -> list[str]:
        names = schema.names
        return [
            names[feature] if level == NUMBER else f"{names[feature]}={schema[feature].levels[level]}"
            for feature, level in zip(self.feature.tolist(), self.level.tolist(), strict=True)
        ]

    def discrete(self, schema: Schema) -> list[Integers]:
        """The axes of each text or boolean column."""
        indices = [index for index, column in enumerate(schema.columns) if column.kind in ("text", "boolean")]
        return [np.flatnonzero(self.feature == index) for index in indices]

    def coordinates(self, matrix: Array) -> Array:
        """Encoded rows, (n_rows, n_features), as points, (n_rows, n_axes). The result may be `matrix` itself."""
        if self.is_identity(matrix.shape[1]) and not np.isnan(matrix.min(initial=0)):
            return matrix
        points = np.empty((len(matrix), len(self)))
        feature, axes = self._for_kernel
        for span in _chunks(matrix):
            write_points(read_only(matrix[span]), read_only(feature), read_only(axes), points[span])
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
    """The space of some encoded rows. With `scale`, numbers get a standard deviation of 1.

    Two random rows then differ by a squared distance of 2 in each, on average. So do rows of two different levels,
    which is why indicators are left as they are, and a boolean is stretched to match.
    """
    feature, level = _axes(schema)
    weight, sums, _ = rows.reduce(_moments, feature, level, np.zeros(len(feature)))
    refuse_overflow(sums)
    weight = np.where(weight, weight, 1)
    mean, offset, spread = sums / weight, np.zeros(len(feature)), np.ones(len(feature))
    if scale:
        boolean = np.array([column.kind == "boolean" for column in schema.columns])[feature]
        spread[boolean] = np.sqrt(0.5)
        if (numeric := (level == NUMBER) & ~boolean).any():  # a second pass, centred, mends the first's rounding
            _, sums, squares = rows.reduce(_moments, feature[numeric], level[numeric], mean[numeric])
            refuse_overflow(squares)
            shift = sums / weight[numeric]
            deviation = np.sqrt(np.maximum(squares / weight[numeric] - shift**2, 0))
            mean[numeric] = offset[numeric] = mean[numeric] + shift
            spread[numeric] = np.where(deviation > 4 * np.spacing(np.abs(mean[numeric])), deviation, 1)
    return Space(feature, level, mean, offset, spread)


def _axes(schema: Schema) -> tuple[Integers, Integers]:
    """Each axis's feature and level."""
    axes = [
        (feature, level)
        for feature, column in enumerate(schema.columns)
        for level in (range(len(column.levels)) if column.kind == "text" else [NUMBER])
    ]
    refuse_past(MOST_COLUMNS, len(axes), "With an indicator for each level, the table", "columns")
    return np.array([feature for feature, _ in axes]), np.array([level for _, level in axes])


def _chunks(matrix: Array) -> list[slice]:
    """Slices of rows that fit in the cache, where a column-major matrix is transposed."""
    return spans(len(matrix), max(64, _CHUNK_CELLS // matrix.shape[1]))


def _moments(rows: Rows, feature: Integers, level: Integers, origin: Floats) -> Floats:
    """(3, n_axes): the weight, and the weighted sum of offsets from `origin` and of their squares."""
    columns, axes, totals = feature.astype(np.uint32), np.array([level, origin]), np.zeros((3, len(feature)))
    for chunk in map(rows.take, _chunks(rows.matrix)):
        add_moments(*points_of(chunk.matrix, chunk.weight), columns, axes, part := np.zeros_like(totals))
        totals += part  # short sums round less
    return totals
