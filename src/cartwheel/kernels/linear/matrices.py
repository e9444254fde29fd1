"""Algebra on many small matrices. In a regression, the response is the first row and column."""

import numpy as np

from cartwheel.arrays import Floats
from cartwheel.kernels.compiler import kernel
from cartwheel.kernels.linear.vectors import add_scaled, copy_row, sweep

# A regressor with less than this share of its variance left is a sum of the others.
COLLINEAR = 1e-10


@kernel
def solve_all(systems: Floats, least_variances: Floats, zeros: Floats) -> None:
    """Solve `systems` of centred sums of products in place, which leaves the coefficients in their first columns.

    A regressor gets the coefficient 0 if those before it leave no more than its `least_variances`.
    """
    size = least_variances.shape[1]
    for node in range(len(systems)):
        matrix = systems[node]
        for k in range(1, size):
            if matrix[k, k] > least_variances[node, k]:
                sweep(matrix, k, size)
            else:
                copy_row(matrix, k, zeros, 0, size)


@kernel
def _multiply_all(vectors: Floats, matrices: Floats, found: Floats) -> None:
    for node in range(len(vectors)):
        product, matrix = found[node], matrices[node]
        for k in range(len(matrix)):
            for line in range(len(product)):
                factor = vectors[node, line, k]
                if factor != 0:
                    add_scaled(product, line, matrix, k, factor, len(matrix))


def products(vectors: Floats, matrices: Floats) -> Floats:
    """vectors @ matrices, for the shapes (nodes, lines, width) and (nodes, width, width).

    BLAS would wake threads of its own, and would not skip zeros.
    """
    found = np.zeros(vectors.shape)
    _multiply_all(vectors, matrices, found)
    return found
