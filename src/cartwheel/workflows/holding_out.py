"""Which rows a fit holds out, and the folds of cross-validation."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl

from cartwheel.arrays import Array, Floats, Mask
from cartwheel.data.blocks import Blocks, Rows, in_blocks
from cartwheel.data.columns import unnamed
from cartwheel.data.sampling import Fold
from cartwheel.data.targets import class_target, numeric_target
from cartwheel.data.threads import Threads
from cartwheel.files.reading.names import find_column
from cartwheel.tree.settings import TreeSettings
from cartwheel.tree.training import Training

_FOLDS = 5
_LEAST_ROWS_TO_SPARE = 100
_ENOUGH_TO_SCORE = 50_000


class Division(NamedTuple):
    training: Training
    held_out: Blocks[Rows]


def can_spare_rows(row_count: int) -> bool:
    return row_count >= _LEAST_ROWS_TO_SPARE


def fold_count(row_count: int) -> int:
    """A large table has more than five, to keep each small."""
    return max(_FOLDS, row_count // _ENOUGH_TO_SCORE)


def scored_fold_count(row_count: int) -> int:
    """One fold of a large table is enough to score by."""
    return 1 if fold_count(row_count) > _FOLDS else min(_FOLDS, row_count) * (row_count > 1)


def held_out_rows(target: pl.Series, settings: TreeSettings) -> Mask:
    truth = class_target(target, len(target))[1] if settings.classifies else numeric_target(target, len(target))
    return _fold_numbers(truth, settings) == 0


def hold_out(
    table: pl.DataFrame, target: str, *, by_class: bool = False, random_state: int = 0
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """A polars table's training rows and held-out rows, divided as the command line and the explorer divide them.

    Rows with no target are dropped. With `by_class`, as for a classification tree, each class is divided alike.
    """
    table = table.filter(unnamed(table[target := find_column(target, table.columns)]).is_not_null())
    settings = TreeSettings("classification" if by_class else "regression", random_state=random_state)
    held_out = held_out_rows(table[target], settings)
    return table.filter(~held_out), table.filter(held_out)


def divisions(whole: Training, settings: TreeSettings, threads: Threads) -> Iterator[Division]:
    """The scored folds, one at a time, since each copies the rows."""
    turns = range(scored_fold_count(whole.row_count))
    if (rows := whole.rows) is None:
        from cartwheel.data.distributed.selecting import only

        for turn in turns:
            fold = Fold(turn, min(fold_count(whole.row_count), whole.row_count), settings.random_state)
            blocks, count = only(whole.blocks, fold.trains_on)
            yield Division(replace(whole, blocks=blocks, row_count=count), only(whole.blocks, _holds_out, fold)[0])
    else:
        assert rows.target is not None
        folds = _fold_numbers(rows.target, settings)
        for turn in turns:
            if (held_out := folds == turn).any():
                yield Division(whole.on(rows.take(~held_out), threads), in_blocks(rows.take(held_out), threads))


def _holds_out(rows: Rows, fold: Fold) -> Mask:
    return ~fold.trains_on(rows)


def _fold_numbers(truth: Floats, settings: TreeSettings) -> Array:
    """Rows dealt at random into folds, class by class."""
    order, count = np.random.default_rng(settings.random_state).permutation(len(truth)), fold_count(len(truth))
    if settings.classifies:
        order = order[np.argsort(truth.astype(np.int16)[order], kind="stable")]
    folds = np.empty(len(truth), np.min_scalar_type(count))
    folds[order] = np.tile(np.arange(count, dtype=folds.dtype), len(truth) // count + 1)[: len(truth)]
    if settings.classifies and can_spare_rows(len(truth)):  # a class's only row stays in training
        first, codes = np.flatnonzero(folds == 0), truth.astype(np.intp)
        folds[first[np.bincount(codes)[codes[first]] == 1]] = 1
    return folds
