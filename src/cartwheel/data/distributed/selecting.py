"""Some of the rows on a cluster, as a table of their own."""

from collections.abc import Callable
from typing import Any

import numpy as np

from cartwheel.arrays import Mask
from cartwheel.data.blocks import Blocks, Rows
from cartwheel.data.distributed.blocks import DaskBlocks


def filter_rows(blocks: Blocks[Rows], keeps: Callable[..., Mask], *args: Any) -> tuple[DaskBlocks[Rows], int]:
    """The rows that `keeps(rows, *args)` picks, renumbered from 0, and their count."""
    assert isinstance(blocks, DaskBlocks)
    counts = blocks.each(_kept_count, keeps, args)
    firsts = np.cumsum([0, *counts]).tolist()
    kept = [(future, first) for future, first, count in zip(blocks.futures, firsts, counts, strict=False) if count]
    return DaskBlocks.from_calls(blocks.runner, _kept, kept, keeps, args), firsts[-1]


def without_weightless(blocks: Blocks[Rows]) -> tuple[DaskBlocks[Rows], int]:
    return filter_rows(blocks, _has_weight)


def _has_weight(rows: Rows) -> Mask:
    return np.ones(len(rows.matrix), bool) if rows.weight is None else rows.weight > 0


def _kept_count(rows: Rows, keeps: Callable[..., Mask], args: tuple[Any, ...]) -> int:
    return int(np.count_nonzero(keeps(rows, *args)))


def _kept(rows: Rows, first: int, keeps: Callable[..., Mask], args: tuple[Any, ...]) -> Rows:
    return (rows if (kept := keeps(rows, *args)).all() else rows.take(kept))._replace(first=first)
