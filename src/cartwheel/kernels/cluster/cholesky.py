"""One step of a pivoted Cholesky factorisation."""

import numpy as np

from cartwheel.arrays import Floats
from cartwheel.kernels.compiler import kernel


@kernel
def finish_column(column: Floats, pivot: int, residual: Floats, floor: Floats, weight: Floats, odds: Floats) -> None:
    """Scale a new column of the factor, and take its squares from the residual diagonal. All arrays are (n_rows,).

    `odds` gets the cumulative sum of the weighted residuals above `floor`, from which the next pivot is drawn.
    """
    scale, total = 1 / np.sqrt(residual[pivot]), 0.0
    for row in range(len(column)):
        column[row] *= scale
        residual[row] -= column[row] * column[row]
        total += weight[row] * residual[row] * (residual[row] > floor[row])
        odds[row] = total
