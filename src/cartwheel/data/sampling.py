"""Random choices of rows, which do not depend on how the table is cut into blocks."""

from typing import NamedTuple

import numpy as np

from cartwheel.arrays import Integers, Mask
from cartwheel.data.blocks import Blocks, Rows
from cartwheel.kernels.sampling import pick_from_runs


def one_in(rows: Rows, period: int, seed: int, turn: int = 0) -> Integers:
    """One row from each run of `period` rows. Over `period` turns, each row is picked once."""
    picked = np.empty(len(rows.matrix) // period + 2, np.int64)
    return picked[: pick_from_runs(rows.first, len(rows.matrix), period, np.uint64(seed), turn, picked)]


def some_rows(count: int, most: int, rng: np.random.Generator) -> Integers:
    """The places of all the rows, or of `most` of them drawn evenly, in order."""
    return np.arange(count) if count <= most else np.sort(rng.choice(count, most, replace=False))


def rows_at(blocks: Blocks[Rows], places: Integers) -> Rows:
    """Gather the rows at some rising places in the table."""
    return joined(blocks.reduce(_rows_at, places))


def _rows_at(rows: Rows, places: Integers) -> list[Rows]:
    start, stop = np.searchsorted(places, [rows.first, rows.first + len(rows.matrix)])
    return [rows.take(places[start:stop] - rows.first)]


def joined(parts: list[Rows]) -> Rows:
    matrices, targets, weights, _ = zip(*parts, strict=True)
    target, weight = (None if column[0] is None else np.concatenate(column) for column in (targets, weights))
    return Rows(np.concatenate(matrices), target, weight)


class Fold(NamedTuple):
    """One turn of cross-validation. It holds out rows evenly from all through the table."""

    turn: int
    turns: int
    seed: int

    def held_out(self, rows: Rows) -> Integers:
        return one_in(rows, self.turns, self.seed, self.turn)

    def trains_on(self, rows: Rows) -> Mask:
        training = np.ones(len(rows.matrix), bool)
        training[self.held_out(rows)] = False
        return training
