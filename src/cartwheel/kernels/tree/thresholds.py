"""Where between two values a threshold goes."""

import math

import numpy as np

from cartwheel.arrays import Floats
from cartwheel.kernels.compiler import kernel

_LEAST_DIGITS = 6
_LARGEST_EXACT_POWER = 22


def midpoints(lows: Floats, highs: Floats) -> Floats:
    """The midpoints, rounded to few digits within a tenth of the gap, so that rules print short and exact."""
    found = np.empty(len(lows))
    _fill_midpoints(np.array(lows, np.float64), np.array(highs, np.float64), found)
    return found


@kernel
def _fill_midpoints(lows: Floats, highs: Floats, found: Floats) -> None:
    for index in range(len(lows)):
        low, high = lows[index], highs[index]
        middle = low / 2 + high / 2
        if not low <= middle < high:
            middle = low
        found[index] = middle
        if middle == 0:
            continue
        whole_digits = math.floor(math.log10(abs(middle))) + 1
        for decimals in range(_LEAST_DIGITS - whole_digits, 16 - whole_digits):
            if abs(decimals) <= _LARGEST_EXACT_POWER:
                power = 10.0 ** abs(decimals)
                short = round(middle * power) / power if decimals >= 0 else round(middle / power) * power
                if abs(short - middle) <= (high - low) / 10 and low <= short < high:
                    found[index] = short
                    break
