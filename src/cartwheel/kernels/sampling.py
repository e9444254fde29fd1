"""Random picks that depend only on a row's number in the table."""

import numpy as np

from cartwheel.arrays import Integers
from cartwheel.kernels.compiler import kernel


@kernel
def pick_from_runs(first: int, count: int, period: int, seed: np.uint64, turn: int, picked: Integers) -> int:
    """Pick one row from each run of `period` rows of the table, and return how many fall among `count` from `first`.

    Those are written to `picked`, counted from `first`.
    """
    kept = 0
    for run in range(first // period, (first + count - 1) // period + 1):
        # The SplitMix64 generator's output at this step.
        bits = np.uint64(run + 1) * np.uint64(0x9E3779B97F4A7C15) + seed
        bits = (bits ^ bits >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
        bits = (bits ^ bits >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
        shift = np.int64((bits ^ bits >> np.uint64(31)) >> np.uint64(1)) % period
        position = picked[kept] = run * period + (shift + turn) % period - first
        kept += 0 <= position < count
    return kept
