"""Random choices of rows, which do not depend on how the table is cut into blocks."""

import numpy as np

from cartwheel.arrays import Integers
from cartwheel.data.blocks import Blocks, Rows
from cartwheel.kernels.sampling import pick_from_runs


def one_in(rows: Rows, period: int, seed: int, turn: int = 0) -> Integers:
    """One row from each run of `period` rows. Over `period` turns, each row is picked once."""
    picked = np.empty(len(rows.matrix) // period + 2, np.int64)
    return picked[: pick_from_runs(rows.first, len(rows.matrix), period, np.uint64(seed), turn, picked)]


def some_rows(count: int, most: int, rng: np.random.Generator) -> Integers:
    """The indices of all the rows, or of `most` of them drawn evenly, in order."""
    return np.arange(count) if count <= most else np.sort(rng.choice(count, most, replace=False))


def rows_at(blocks: Blocks[Rows], indices: Integers) -> Rows:
    """Gather the rows at some rising indices in the table."""
    return joined(blocks.reduce(_rows_at, indices))


def _rows_at(rows: Rows, indices: Integers) -> list[Rows]:
    start, stop = np.searchsorted(indices, [rows.first, rows.first + len(rows.matrix)])
    return [rows.take(indices[start:stop] - rows.first)]


def joined(parts: list[Rows]) -> Rows:
    matrices, targets, weights, _ = zip(*parts, strict=True)
    target, weight = (None if column[0] is None else np.concatenate(column) for column in (targets, weights))
    return Rows(np.concatenate(matrices), target, weight)
