"""The space in which distances are measured, as plain data that exporters can read.

Each axis takes a value from one column: the number itself or, for text, 1 where the row has the
axis's level and 0 where it has any other, seen or not. A missing value becomes the axis's training
mean. The coordinate is then `(value - offset) / spread`.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cartwheel.arrays import Array, Floats, Integers
from cartwheel.cluster.points import refuse_overflow
from cartwheel.data.blocks import Blocks, Rows
from cartwheel.data.limits import MOST_COLUMNS, refuse_past
from cartwheel.data.schema import Schema
from cartwheel.data.threads import spans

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
        return [
            schema[feature].name if level == NUMBER else f"{schema[feature].name}={schema[feature].levels[level]}"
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
        for span in _chunks(len(matrix), len(self)):
            values = _values(matrix[span], self.feature, self.level)
            np.copyto(values, self.fill[:, None], where=np.isnan(values))
            values -= self.offset[:, None]
            values /= self.spread[:, None]
            points[span] = values.T
        return points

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
    for _ in range(2 if scale else 1):  # the second pass is centred, and mends the first's rounding
        weight, sums, squares = totals = rows.reduce(_moments, feature, level, mean, scale)
        refuse_overflow(totals)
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


def _chunks(count: int, width: int) -> list[slice]:
    return spans(count, max(64, _CHUNK_CELLS // width))


def _values(matrix: Array, feature: Integers, level: Integers) -> Floats:
    """A line an axis, with NaN where the value is missing."""
    values = np.ascontiguousarray(matrix.T[feature], np.float64)
    if (indicator := level != NUMBER).any():
        codes = values[indicator]
        values[indicator] = (codes == level[indicator, None]) + codes * 0  # NaN * 0 keeps the gaps
    return values


def _moments(rows: Rows, feature: Integers, level: Integers, origin: Floats, with_squares: bool) -> Floats:
    totals = np.zeros((3, len(feature)))
    for span in _chunks(len(rows.matrix), len(feature)):
        values = _values(rows.matrix[span], feature, level)
        values -= origin[:, None]
        weight = np.ones(values.shape[1]) if rows.weight is None else rows.weight[span]
        if (missing := np.isnan(values)).any():
            np.copyto(values, 0, where=missing)
            totals[0] += np.einsum("ij,j->i", ~missing, weight)
        else:
            totals[0] += weight.sum()
        totals[1] += np.einsum("ij,j->i", values, weight)
        if with_squares:
            totals[2] += np.einsum("ij,ij->i", values, values if rows.weight is None else values * weight)
    return totals
