"""Least squares on both sides of every cut."""

from cartwheel.arrays import Array, Floats, Mask
from cartwheel.kernels.compiler import kernel
from cartwheel.kernels.linear.ridge import least_squares
from cartwheel.kernels.linear.rows import Design, add_rows


@kernel
def running_errors(
    design: Design,
    order: Array,
    wanted: Mask,
    bars: Floats,
    errors: Floats,
    moments: Floats,
    work: Floats,
    active: Array,
) -> None:
    """For each wanted place, the least squared error of the rows up to it. `moments` holds the sums so far."""
    size = len(bars)
    for place in range(len(order)):
        add_rows(design, order, place, place + 1, moments, active)
        if wanted[place]:
            for line in range(1, size):
                mean = moments[line, 0] / moments[0, 0]
                for column in range(1, line + 1):
                    centred = moments[line, column] - mean * moments[column, 0]
                    work[line - 1, column - 1] = work[column - 1, line - 1] = centred
            least_squares(work, size - 1, bars[1:])
            errors[place] = max(work[0, 0], 0.0)
