"""Which rows each fold holds out, for pruning and for scoring alike.

An `Assignment` gives the rows of a fold. Nothing else in the package divides rows.
"""

from typing import NamedTuple, Protocol

import numpy as np

from cartwheel.arrays import Array, Floats, Integers, Mask
from cartwheel.data.blocks import Rows
from cartwheel.data.sampling import one_in


class Assignment(Protocol):
    def held_out(self, rows: Rows, fold: int) -> Integers:
        """The indices, within one block of the table, of the rows in a fold."""


class Interleaved(NamedTuple):
    """Each run of consecutive rows gives one row to each fold, so a block needs to know nothing of the others."""

    fold_count: int
    seed: int

    def held_out(self, rows: Rows, fold: int) -> Integers:
        return one_in(rows, self.fold_count, self.seed, fold)


class Listed(NamedTuple):
    """Each row's fold is known."""

    folds: Array  # (rows of the table,)

    def held_out(self, rows: Rows, fold: int) -> Integers:
        return np.flatnonzero(self.folds[rows.first : rows.first + len(rows.matrix)] == fold)


def shuffled(row_count: int, fold_count: int, seed: int, class_codes: Floats | None = None) -> Listed:
    """Folds of equal size, drawn at random. Given `class_codes`, they are stratified."""
    order = np.random.default_rng(seed).permutation(row_count)
    if class_codes is not None:
        order = order[np.argsort(class_codes.astype(np.int16)[order], kind="stable")]
    folds = np.empty(row_count, np.min_scalar_type(fold_count))
    folds[order] = np.tile(np.arange(fold_count, dtype=folds.dtype), row_count // fold_count + 1)[:row_count]
    return Listed(folds)


class Fold(NamedTuple):
    assignment: Assignment
    number: int

    def held_out(self, rows: Rows) -> Integers:
        return self.assignment.held_out(rows, self.number)

    def holds_out(self, rows: Rows) -> Mask:
        mask = np.zeros(len(rows.matrix), bool)
        mask[self.held_out(rows)] = True
        return mask

    def trains_on(self, rows: Rows) -> Mask:
        return ~self.holds_out(rows)
