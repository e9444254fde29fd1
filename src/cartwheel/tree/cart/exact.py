"""Exact search: threads share the columns of a large node, and take small nodes whole."""

from dataclasses import dataclass
from itertools import product

import numpy as np

from cartwheel import progress
from cartwheel.arrays import Array, Floats, Integers
from cartwheel.data.binning import Bins
from cartwheel.data.blocks import Rows
from cartwheel.data.folds import Fold
from cartwheel.data.threads import Threads, spans
from cartwheel.kernels.records import LEAF, NODE, OPEN
from cartwheel.kernels.tree import exact as kernels
from cartwheel.kernels.tree.criteria import TIE, SplitParams
from cartwheel.kernels.tree.level_sets import Scratch, new_scratch
from cartwheel.kernels.tree.sorted_columns import partition_columns
from cartwheel.tree.cart.cuts import set_thresholds
from cartwheel.tree.cart.sorting import SortedColumns
from cartwheel.tree.nodes import NO_LEVELS, Subtrees, Tree, as_bytes, concatenated_ranges

# Sizes of work, in rows times columns. None depends on the threads, so that no result does.
_LEAST_SHARED = 1 << 17  # of a node that threads share
_LEAST_PER_TASK = 1 << 14
_MOST_PER_TASK = 1 << 22
_MOST_SEARCHED = 1 << 27  # by one call, so that it returns within a second
_TASKS_PER_NODE = 8


@dataclass(frozen=True)
class ExactProblem:
    """What the growers of a tree and of its folds share."""

    rows: Rows
    columns: SortedColumns
    level_counts: Integers
    width: int  # of a node's value: 1, or the number of classes
    params: SplitParams
    midpoint: bool
    best_first: bool  # for best-first growth, which must see each depth before the next
    bins: Bins | None = None  # where the matrix holds bin codes
    bounds: tuple[float, float] = (-np.inf, np.inf)  # on the means, where the rows are those of a branch


class ExactGrower:
    """A `Grower` that finds and applies splits in one kernel, which is where exact CART gets its speed.

    With no fold, it reorders the problem's columns in place, so it must be the last to use them.
    """

    def __init__(self, problem: ExactProblem, threads: Threads, fold: Fold | None) -> None:
        self._problem, self._params, self._threads = problem, problem.params, threads
        rows, columns = problem.rows, problem.columns
        table_row = np.arange(len(rows.matrix), dtype=np.uint32)
        if fold is not None:
            training = fold.trains_on(rows)
            table_row, columns = table_row[training], columns.only(training, threads)
        assert rows.target is not None
        self._rows = kernels.SortedRows(
            columns.entries,
            columns.has_flags,
            problem.level_counts.astype(np.int64),
            table_row,
            rows.target.take(table_row),
            np.empty(0) if rows.weight is None else rows.weight.take(table_row),
            amount=np.empty(len(table_row)),
            renumbered=np.empty_like(table_row),
        )
        self._column_count = len(columns.entries)
        # A clustering's rows may hold the code of an unseen level too, which needs a group of its own.
        self._most_levels = int(problem.level_counts.max()) + bool(problem.level_counts.any())
        cells = columns.entries.size
        self._most_rows_alone = min(max(cells // 5, _LEAST_SHARED), _MOST_PER_TASK) // self._column_count
        self._rows_per_task = min(max(cells // 64, _LEAST_PER_TASK), _MOST_PER_TASK) // self._column_count + 1

    def root(self) -> Tree:
        nodes, values = np.zeros(1, NODE), np.zeros((1, self._problem.width))
        nodes["count"] = len(self._rows.table_row)
        nodes["least_mean"], nodes["most_mean"] = self._problem.bounds
        kernels.describe(self._params, self._rows, nodes[0], values[0])
        return Tree(nodes, values, NO_LEVELS)

    def expand(self, tree: Tree, frontier: Integers) -> list[Subtrees]:
        counts = tree.nodes["count"][frontier]
        shared = counts > self._most_rows_alone
        if shared.any() and not self._problem.best_first:
            return self._split_together(tree, frontier[shared])
        if len(frontier) == 1 and not shared[0]:
            return [self._grow_alone(tree, frontier)]
        subtrees = self._split_together(tree, frontier[shared]) if shared.any() else []
        largest_first = np.argsort(-counts, kind="stable")[np.count_nonzero(shared) :]
        rows_before = np.cumsum(counts[largest_first]) - counts[largest_first]
        starts = np.flatnonzero(np.diff(rows_before // self._rows_per_task, prepend=-1))
        stops = [*starts[1:], len(largest_first)]

        def grow_task(task: int) -> Subtrees:
            if not self._problem.best_first:
                progress.report(1 - (counts.sum() - rows_before[starts[task]]) / len(self._rows.table_row))
            return self._grow_alone(tree, frontier[largest_first[starts[task] : stops[task]]])

        return subtrees + self._threads.map(grow_task, range(len(starts)))

    def _grow_alone(self, tree: Tree, roots: Integers) -> Subtrees:
        """Grow whole subtrees from small nodes, on this thread."""
        counts = tree.nodes["count"][roots]
        one_depth = self._problem.best_first
        workspace = self._workspace(
            tree, roots, len(roots) if one_depth else int(counts.sum()) // self._params.min_leaf
        )
        kernels.grow_nodes(
            self._params,
            self._rows,
            workspace,
            self._scratch(),
            np.empty(1, kernels.CUT)[0],
            np.empty(len(workspace.nodes), np.int64),
            np.empty(counts.max() + 1, np.uint32),
            0 if one_depth else _MOST_SEARCHED // self._column_count,
        )
        return self._finished(roots, workspace)

    def _split_together(self, tree: Tree, roots: Integers) -> list[Subtrees]:
        """Split large nodes once, with their columns shared among the threads."""
        params, rows = self._params, self._rows
        workspaces = [self._workspace(tree, root, 1) for root in roots[:, None]]
        most_columns = max(1, _MOST_SEARCHED // 8 // len(rows.table_row))
        groups = spans(self._column_count, min(-(-self._column_count // _TASKS_PER_NODE), most_columns))

        def search(task: tuple[kernels.Workspace, slice]) -> tuple[Array, Array]:
            (workspace, group), scratch, cut = task, self._scratch(), np.empty(1, kernels.CUT)[0]
            kernels.search(
                params, rows, workspace.nodes[0], workspace.values[0], (group.start, group.stop), scratch, cut
            )
            return cut, scratch.goes_left

        found = self._threads.map(search, product(workspaces, groups))

        def divide(position: int) -> None:
            workspace, best = workspaces[position], None
            tie = TIE * workspace.nodes["cost"][0]
            for cut, goes_left in found[position * len(groups) : (position + 1) * len(groups)]:
                if cut["feature"] != LEAF and (best is None or cut["gain"] > best[0]["gain"] + tie):
                    best = cut, goes_left
            workspace.nodes["feature"][0] = LEAF
            if best is not None:
                kernels.divide(params, rows, workspace, 0, *best)

        self._threads.map(divide, range(len(workspaces)))

        def part(task: tuple[kernels.Workspace, slice]) -> None:
            workspace, group = task
            (start, _, middle), (count, _, right_count) = (
                workspace.nodes["first_row"].tolist(),
                workspace.nodes["count"].tolist(),
            )
            spare = np.empty(right_count + 1, np.uint32)
            partition_columns(
                rows.columns[group], rows.has_flags[group], rows.renumbered, start, middle, start + count, spare
            )

        self._threads.map(
            part, product([workspace for workspace in workspaces if OPEN in workspace.nodes["feature"]], groups)
        )
        return [self._finished(root, workspace) for root, workspace in zip(roots[:, None], workspaces, strict=True)]

    def _scratch(self) -> Scratch:
        return new_scratch(self._most_levels, self._problem.width)

    def _workspace(self, tree: Tree, roots: Integers, most_splits: int) -> kernels.Workspace:
        size = len(roots) + 2 * most_splits
        nodes, values = np.zeros(size, NODE), np.zeros((size, self._problem.width))
        as_bytes(nodes)[: len(roots)], values[: len(roots)] = as_bytes(tree.nodes)[roots], tree.values[roots]
        # One depth always fits. Deeper growth pauses if it runs out of space for boundary rows.
        boundary_rows = np.empty(4 * most_splits + (len(roots) + 1) * (self._most_levels + 5), np.uint32)
        return kernels.Workspace(nodes, values, np.empty(size, np.int64), boundary_rows, np.array([len(roots), 0]))

    def _finished(self, roots: Integers, workspace: kernels.Workspace) -> Subtrees:
        """The grown nodes, with thresholds and levels read from their boundary rows."""
        problem, nodes = self._problem, workspace.nodes
        nodes.resize(workspace.used[0], refcheck=False)  # gives the spare memory back
        [splits] = (nodes["feature"] >= 0).nonzero()
        cuts, levels = splits, NO_LEVELS
        if self._most_levels:
            features, starts, stops = (nodes[field][splits] for field in ("feature", "level_start", "level_stop"))
            cuts, indices = splits[starts == stops], concatenated_ranges(starts, stops)
            levels = np.zeros(workspace.used[1], np.int32)
            levels[indices] = self._values(workspace.boundary_rows[indices], np.repeat(features, stops - starts))
        boundary_rows = workspace.boundary_rows[workspace.boundary_starts[cuts, None] + np.arange(4)]
        ends = self._values(boundary_rows, nodes["feature"][cuts, None])
        set_thresholds(nodes, cuts, ends, problem.midpoint, problem.bins)
        return Subtrees(roots, Tree(nodes, workspace.values[: len(nodes)], levels))

    def _values(self, table_rows: Array, features: Array) -> Floats:
        return self._problem.rows.matrix[table_rows, features].astype(np.float64, copy=False)
