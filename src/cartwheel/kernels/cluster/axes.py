"""Encoded rows, read along the axes of a space. An axis takes a column's number, or 1 for one of its levels."""

from cartwheel.arrays import Array, Floats
from cartwheel.kernels.compiler import kernel


@kernel
def write_points(matrix: Array, feature: Array, axes: Floats, points: Floats) -> None:
    """Write `Space.coordinates` of `matrix` into `points`. `axes` is (4, n_axes): level, fill, offset, spread."""
    for row in range(len(matrix)):
        for axis in range(len(feature)):
            value, level, fill = matrix[row, feature[axis]], axes[0, axis], axes[1, axis]
            recorded = value if level < 0 else 1.0 * (value == level)
            points[row, axis] = ((recorded if value == value else fill) - axes[2, axis]) / axes[3, axis]


@kernel
def add_moments(matrix: Array, weight: Floats, feature: Array, axes: Floats, totals: Floats) -> None:
    """Add to `totals`, (3, n_axes), the weights, offsets and squared offsets of the values that are not missing.

    `axes` is (2, n_axes): each axis's level, and the origin of its offsets.
    """
    for row in range(len(matrix)):
        row_weight = weight[row if len(weight) > 1 else 0]
        for axis in range(len(feature)):
            value, level = matrix[row, feature[axis]], axes[0, axis]
            offset = (value if level < 0 else 1.0 * (value == level)) - axes[1, axis]
            offset, known_weight = (offset, row_weight) if value == value else (0.0, 0.0)
            totals[0, axis] += known_weight
            totals[1, axis] += known_weight * offset
            totals[2, axis] += known_weight * offset * offset


@kernel
def add_level_totals(codes: Array, weight: Floats, totals: Floats) -> None:
    """Add to `totals`, (2, 1 + n_levels), the rows and the weight of missing values and then of each level."""
    for row in range(len(codes)):
        index = int(codes[row]) + 1 if codes[row] >= 0 else 0
        totals[0, index] += 1
        totals[1, index] += weight[row if len(weight) > 1 else 0]
