"""A table's columns, sorted once for the exact search of a tree and of all its folds."""

from dataclasses import dataclass

import numpy as np

from cartwheel import progress
from cartwheel.arrays import Array, Mask
from cartwheel.data.threads import Threads, spans
from cartwheel.kernels.tree.routing import flat_matrix
from cartwheel.kernels.tree.sorted_columns import MISSING, TIED, pack_keys, select, unpack_keys

_CELLS_PER_TASK = 1 << 15  # less than this is not worth a thread
_MOST_KEYS = 1 << 22  # that one thread holds at a time


@dataclass(frozen=True)
class SortedColumns:
    entries: Array  # columns by rows
    has_flags: Mask  # whether each column has ties or missing values

    def only(self, kept: Mask, threads: Threads) -> "SortedColumns":
        """The columns of the `kept` rows alone, which are renumbered in order."""
        renumbered = np.where(kept, kept.cumsum() - 1, len(kept)).astype(np.uint32)
        entries = np.empty((len(self.entries), np.count_nonzero(kept)), np.uint32)
        groups = _column_groups(len(self.entries), len(kept), threads)
        threads.map(lambda group: select(self.entries[group], renumbered, entries[group]), groups)
        return SortedColumns(entries, self.has_flags)


def sort_columns(matrix: Array, threads: Threads) -> SortedColumns:
    """Sorts integers that pack a value with its row, which is several times faster than an argsort."""
    row_count, column_count = matrix.shape
    entries = np.empty((column_count, row_count), np.uint32)
    row_mask = (1 << row_count.bit_length()) - 1
    cells = flat_matrix(matrix)

    def sort_group(group: slice) -> None:
        progress.report(group.start / column_count)
        keys = np.empty(entries[group].shape, np.int64)
        rounded = np.zeros(len(keys), bool)
        flat = cells.flat[group.start * cells.column_step :]
        pack_keys(flat, cells.row_step, cells.column_step, row_mask, keys, rounded)
        keys.sort(axis=1)
        for position, column in enumerate(range(group.start, group.stop)):
            own = flat[position * cells.column_step :]
            if not unpack_keys(own, cells.row_step, row_mask, keys[position], rounded[position], entries[column]):
                entries[column] = _sorted_plainly(matrix[:, column])

    threads.map(sort_group, _column_groups(column_count, row_count, threads))
    return SortedColumns(entries, entries.max(axis=1) >= MISSING)


def _sorted_plainly(values: Array) -> Array:
    """The entries of a column whose values are too close together for the packed keys to tell apart."""
    order = np.argsort(values, kind="stable")
    values = values[order]
    missing = np.isnan(values)
    tied = np.append(False, (values[1:] == values[:-1]) | missing[:-1])
    return order | tied * TIED | missing * MISSING


def _column_groups(column_count: int, row_count: int, threads: Threads) -> list[slice]:
    rounds = -(-column_count * row_count // (_MOST_KEYS // 2 * threads.count))
    return spans(column_count, max(-(-column_count // (rounds * threads.count)), _CELLS_PER_TASK // row_count))
