"""The two passes over rows that turn any loss into weighted least squares. For `order` and `runs`, see `rows`."""

import numpy as np

from cartwheel.arrays import Array, Floats
from cartwheel.kernels.compiler import kernel
from cartwheel.kernels.linear.rows import Design, indicator
from cartwheel.kernels.linear.vectors import TARGET, dot, prefetch_row

_AHEAD = 8


@kernel
def evaluate_rows(design: Design, order: Array, runs: Array, coefficients: Floats, linear: Floats) -> None:
    """Fill `linear`, of shape (rows in `order`, equations), from `coefficients`: (runs, equations, regressors)."""
    for run in range(len(runs)):
        own, stop = coefficients[run], runs[run, 1]
        for position in range(runs[run, 0], stop):
            prefetch_row(design.values, order[min(position + _AHEAD, stop - 1)])
            row = np.int64(order[position])
            for equation in range(len(own)):
                total = dot(design.values, row, own, equation, design.used)
                for text in range(len(design.text_columns)):
                    regressor = indicator(design, row, text)
                    total += own[equation, regressor] * (regressor > 0)
                linear[position, equation] = total


@kernel
def scale_rows(values: Floats, order: Array, roots: Floats, targets: Floats, scaled: Floats) -> None:
    """Copy the first rows in `order`, each with a new target and times the square root of its weight."""
    for position in range(len(roots)):
        prefetch_row(values, order[position + _AHEAD])
        row, root = np.uint64(order[position]), roots[position]
        for column in range(values.shape[1]):
            scaled[row, column] = root * values[row, column]
        scaled[row, TARGET] = root * targets[position]
