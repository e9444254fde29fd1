"""The second half of a Lloyd iteration: centres move to their means."""

from typing import NamedTuple

import numpy as np

from cartwheel.arrays import Array, Floats
from cartwheel.kernels.cluster.exact import COUNT, WEIGHT
from cartwheel.kernels.cluster.sweeps import UP
from cartwheel.kernels.compiler import kernel

# The columns of an extra, last row of the running totals.
FALL, MOVED, ITERATION, IS_LAST = range(4)


class CentreState(NamedTuple):
    """The centres, the normalization of rows for float32, and how far each centre last moved."""

    exact: Floats  # (n_clusters, n_axes)
    origin: Floats  # (n_axes,)
    scale: float
    drift: Array  # (n_clusters + 1,), in normalized units. The last entry serves rows that have no centre yet


@kernel
def update_centres(centres: CentreState, totals: Floats, falls: Floats, tolerance: float) -> bool:
    """Move the centres, or return False where the run is over or a cluster is empty.

    `falls` gets the fall of the objective in each iteration, and its length limits their number.
    """
    exact, last = centres.exact, len(centres.exact)
    iteration = np.int64(totals[last, ITERATION])
    falls[iteration] += totals[last, FALL]
    for centre in range(last):
        if totals[centre, COUNT] == 0 or totals[centre, WEIGHT] <= 0:
            return False
    if totals[last, IS_LAST] or iteration + 1 == len(falls):
        return False
    shift = fall = 0.0
    for centre in range(last):
        weight, square = totals[centre, WEIGHT], 0.0
        for column in range(exact.shape[1]):
            offset, before = totals[centre, column], exact[centre, column]
            exact[centre, column] = mean = before + offset / weight
            move = mean - before
            totals[centre, column] = offset - weight * move  # what rounding left out counts next time
            fall += move * (2 * offset - weight * move)
            square += move * move
        shift += square
        centres.drift[centre] = np.sqrt(square) * centres.scale * UP
    falls[iteration + 1] = fall
    totals[last, IS_LAST] = totals[last, MOVED] == 0 or shift <= tolerance
    totals[last, FALL] = totals[last, MOVED] = 0.0
    totals[last, ITERATION] += 1
    return True
