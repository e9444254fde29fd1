"""Least squares on every prefix of a sequence of rows, for eight sequences at once."""

from typing import Any

import numpy as np

from cartwheel.arrays import Array, Floats
from cartwheel.kernels.compiler import kernel
from cartwheel.kernels.lanes import DOUBLE, LANES, Lanes, emitted
from cartwheel.kernels.linear.rows import Design, indicator
from cartwheel.kernels.linear.vectors import CONSTANT, FIRST_TERM, TARGET


@emitted
def _rotate_in(lanes: Lanes, triangle: Any, row: Any) -> None:
    """Add a row to the triangular factor of the rows so far, by Givens rotations without square roots.

    The diagonal holds each column's sum of squares after regression on those before it.
    """
    build, size = lanes.builder, lanes.size(row, 0)

    def rotate(pivot: Any, weight: Any) -> list[Any]:
        line, at = lanes.at(triangle.data, lanes.times(lanes.times(pivot, size), LANES)), lanes.times(pivot, LANES)
        lead, before = lanes.load(row.data, at), lanes.load(line, at)
        weighted = build.fmul(weight, lead)
        after = lanes.multiply_add(weighted, lead, before)
        inverse = build.fdiv(lanes.constant(DOUBLE, 1.0), after)
        cosine, sine = build.fmul(before, inverse), build.fmul(weighted, inverse)
        lanes.store(after, line, at)
        with lanes.loop(lanes.plus(at, LANES), lanes.times(size, LANES), LANES) as position:
            item, factor = lanes.load(row.data, position), lanes.load(line, position)
            lanes.store(lanes.multiply_add(build.fneg(lead), factor, item), row.data, position)
            lanes.store(lanes.multiply_add(cosine, factor, build.fmul(sine, item)), line, position)
        return [build.fmul(weight, cosine)]

    lanes.fold(0, size, [lanes.constant(DOUBLE, 1.0)], rotate)


@kernel
def running_errors(
    design: Design, sequences: Array, start: int, stop: int, triangle: Floats, row: Floats, errors: Floats
) -> None:
    """Fill `errors[:, start:stop]` with the least squared error of each sequence's rows up to each position.

    `sequences` and `errors` are (at most LANES, rows). `triangle`, of shape (regressors, regressors, LANES), holds the
    factor of the rows before `start`, with the target last.
    """
    size = len(row)
    for position in range(start, stop):
        for k in range(design.used - 1, size - 1):
            for lane in range(LANES):
                row[k, lane] = 0
        for lane in range(len(sequences)):
            number = np.int64(sequences[lane, position])
            values = design.values[number]
            for k in range(FIRST_TERM, design.used):
                row[k - 1, lane] = values[k]
            row[0, lane], row[size - 1, lane] = values[CONSTANT], values[TARGET]
            for text in range(len(design.text_columns)):
                regressor = indicator(design, number, text)
                if regressor:
                    row[regressor - 1, lane] = values[CONSTANT]
        _rotate_in(triangle, row)
        for lane in range(len(sequences)):
            errors[lane, position] = triangle[size - 1, size - 1, lane]
