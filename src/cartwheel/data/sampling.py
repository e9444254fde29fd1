"""Random choices of rows that depend only on each row's place in the table, not on how it is cut into blocks."""

from typing import NamedTuple

import numpy as np

from cartwheel.arrays import Array, Integers, Mask
from cartwheel.data.blocks import Blocks, Rows


def _scrambled(numbers: Array, seed: int) -> Array:
    """The SplitMix64 generator's output at the given steps."""
    bits = (numbers.astype(np.uint64) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15) + np.uint64(seed)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        bits = (bits ^ bits >> np.uint64(shift)) * np.uint64(factor)
    return bits ^ bits >> np.uint64(31)


def one_in(rows: Rows, period: int, seed: int, turn: int = 0) -> Integers:
    """One row from each run of `period` rows. Over `period` turns, each row is picked once."""
    count = len(rows.matrix)
    runs = np.arange(rows.first // period, (rows.first + count - 1) // period + 1)
    shifts = (_scrambled(runs, seed) >> np.uint64(1)).astype(np.int64) % period
    picked = runs * period + (shifts + turn) % period - rows.first
    return picked[(picked >= 0) & (picked < count)]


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
