"""Exact search: threads share the columns of a large node, and take small nodes whole."""

from dataclasses import dataclass
from itertools import product

import numpy as np

from cartwheel import progress
from cartwheel.arrays import Array, Floats, Integers
from cartwheel.data.binning import Bins
from cartwheel.data.blocks import Rows
from cartwheel.data.sampling import Fold
from cartwheel.data.threads import Threads, spans
from cartwheel.kernels.records import LEAF, NODE, OPEN
from cartwheel.kernels.tree import exact as kernels
from cartwheel.kernels.tree.criteria import TIE, Rule
from cartwheel.kernels.tree.level_sets import Scratch, new_scratch
from cartwheel.kernels.tree.sorted_columns import partition
from cartwheel.tree.cart.cuts import place_cuts
from cartwheel.tree.cart.sorting import SortedColumns
from cartwheel.tree.nodes import NO_LEVELS, Shoot, Tree, as_bytes, ragged_places

# Sizes of work, in rows times columns. None depends on the threads, so that no result does.
_LEAST_SHARED = 1 << 17  # of a node that threads share
_LEAST_PER_TASK = 1 << 14
_MOST_PER_TASK = 1 << 22
_MOST_SEARCHED = 1 << 27  # by one call, so that it returns within a second
_TASKS_PER_NODE = 8


@dataclass(frozen=True)
class ExactProblem:
    """What the searches of a tree and of its folds share."""

    rows: Rows
    columns: SortedColumns
    level_counts: Integers
    width: int  # of a node's value: 1, or the number of classes
    rule: Rule
    midpoint: bool
    level_by_level: bool  # for best-first growth, which must see each level before the next
    bins: Bins | None = None  # where the matrix holds bin codes


class ExactSearch:
    """With no fold, the search reorders the problem's columns in place, so it must be the last."""

    def __init__(self, problem: ExactProblem, threads: Threads, fold: Fold | None) -> None:
        self._problem, self._rule, self._threads = problem, problem.rule, threads
        rows, columns = problem.rows, problem.columns
        table_row = np.arange(len(rows.matrix), dtype=np.uint32)
        if fold is not None:
            training = fold.trains_on(rows)
            table_row, columns = table_row[training], columns.only(training, threads)
        assert rows.target is not None
        self._rows = kernels.SortedRows(
            columns.entries,
            columns.flagged,
            problem.level_counts.astype(np.int64),
            table_row,
            rows.target.take(table_row),
            np.empty(0) if rows.weight is None else rows.weight.take(table_row),
            amount=np.empty(len(table_row)),
            renumbered=np.empty_like(table_row),
        )
        self._column_count = len(columns.entries)
        self._most_levels = int(problem.level_counts.max())
        cells = columns.entries.size
        self._most_rows_alone = min(max(cells // 5, _LEAST_SHARED), _MOST_PER_TASK) // self._column_count
        self._rows_per_task = min(max(cells // 64, _LEAST_PER_TASK), _MOST_PER_TASK) // self._column_count + 1

    def root(self) -> Tree:
        nodes, values = np.zeros(1, NODE), np.zeros((1, self._problem.width))
        nodes["count"] = len(self._rows.table_row)
        kernels.describe(self._rule, self._rows, nodes[0], values[0])
        return Tree(nodes, values, NO_LEVELS)

    def expand(self, tree: Tree, frontier: Integers) -> list[Shoot]:
        counts = tree.nodes["count"][frontier]
        shared = counts > self._most_rows_alone
        if shared.any() and not self._problem.level_by_level:
            return self._split_together(tree, frontier[shared])
        if len(frontier) == 1 and not shared[0]:
            return [self._grow_alone(tree, frontier)]
        shoots = self._split_together(tree, frontier[shared]) if shared.any() else []
        largest_first = np.argsort(-counts, kind="stable")[np.count_nonzero(shared) :]
        rows_before = np.cumsum(counts[largest_first]) - counts[largest_first]
        starts = np.flatnonzero(np.diff(rows_before // self._rows_per_task, prepend=-1))
        stops = [*starts[1:], len(largest_first)]

        def grow_task(task: int) -> Shoot:
            if not self._problem.level_by_level:
                progress.report(1 - (counts.sum() - rows_before[starts[task]]) / len(self._rows.table_row))
            return self._grow_alone(tree, frontier[largest_first[starts[task] : stops[task]]])

        return shoots + self._threads.map(grow_task, range(len(starts)))

    def _grow_alone(self, tree: Tree, roots: Integers) -> Shoot:
        counts = tree.nodes["count"][roots]
        one_level = self._problem.level_by_level
        room = self._room(tree, roots, len(roots) if one_level else int(counts.sum()) // self._rule.min_leaf)
        kernels.grow_nodes(
            self._rule,
            self._rows,
            room,
            self._scratch(),
            np.empty(1, kernels.CUT)[0],
            np.empty(len(room.nodes), np.int64),
            np.empty(counts.max() + 1, np.uint32),
            0 if one_level else _MOST_SEARCHED // self._column_count,
        )
        return self._finished(roots, room)

    def _split_together(self, tree: Tree, roots: Integers) -> list[Shoot]:
        rule, rows = self._rule, self._rows
        rooms = [self._room(tree, root, 1) for root in roots[:, None]]
        most_columns = max(1, _MOST_SEARCHED // 8 // len(rows.table_row))
        groups = spans(self._column_count, min(-(-self._column_count // _TASKS_PER_NODE), most_columns))

        def search(task: tuple[kernels.Room, slice]) -> tuple[Array, Array]:
            (room, group), scratch, cut = task, self._scratch(), np.empty(1, kernels.CUT)[0]
            kernels.search(rule, rows, room.nodes[0], room.values[0], (group.start, group.stop), scratch, cut)
            return cut, scratch.goes_left

        found = self._threads.map(search, product(rooms, groups))

        def divide(place: int) -> None:
            room, best = rooms[place], None
            tie = TIE * room.nodes["cost"][0]
            for cut, goes_left in found[place * len(groups) : (place + 1) * len(groups)]:
                if cut["feature"] != LEAF and (best is None or cut["gain"] > best[0]["gain"] + tie):
                    best = cut, goes_left
            room.nodes["feature"][0] = LEAF
            if best is not None:
                kernels.divide(rule, rows, room, 0, *best)

        self._threads.map(divide, range(len(rooms)))

        def part(task: tuple[kernels.Room, slice]) -> None:
            room, group = task
            (start, _, middle), (count, _, right_count) = room.nodes["first_row"].tolist(), room.nodes["count"].tolist()
            spare = np.empty(right_count + 1, np.uint32)
            partition(rows.columns[group], rows.flagged[group], rows.renumbered, start, middle, start + count, spare)

        self._threads.map(part, product([room for room in rooms if OPEN in room.nodes["feature"]], groups))
        return [self._finished(root, room) for root, room in zip(roots[:, None], rooms, strict=True)]

    def _scratch(self) -> Scratch:
        return new_scratch(self._most_levels, self._problem.width)

    def _room(self, tree: Tree, roots: Integers, most_splits: int) -> kernels.Room:
        size = len(roots) + 2 * most_splits
        nodes, values = np.zeros(size, NODE), np.zeros((size, self._problem.width))
        as_bytes(nodes)[: len(roots)], values[: len(roots)] = as_bytes(tree.nodes)[roots], tree.values[roots]
        # One level always fits. Deeper growth pauses if it runs out of witnesses.
        witnesses = np.empty(4 * most_splits + (len(roots) + 1) * (self._most_levels + 5), np.uint32)
        return kernels.Room(nodes, values, witnesses, np.array([len(roots), 0]))

    def _finished(self, roots: Integers, room: kernels.Room) -> Shoot:
        """Read the values of the witnesses."""
        problem, nodes = self._problem, room.nodes
        nodes.resize(room.used[0], refcheck=False)  # gives the spare room back
        [splits] = (nodes["feature"] >= 0).nonzero()
        features, starts, stops = (nodes[field][splits] for field in ("feature", "level_start", "level_stop"))
        cuts, levels = slice(None), NO_LEVELS
        if self._most_levels:
            by_levels = (problem.level_counts[features] > 0) & (nodes["threshold"][splits] == 0)
            cuts, places = ~by_levels, ragged_places(starts[by_levels], stops[by_levels])
            levels = np.zeros(room.used[1], np.int32)
            levels[places] = self._values(room.witnesses[places], np.repeat(features, (stops - starts) * by_levels))
        ends = self._values(room.witnesses[starts[cuts, None] + np.arange(4)], features[cuts, None])
        place_cuts(nodes, splits[cuts], ends, problem.midpoint, problem.bins)
        return Shoot(roots, Tree(nodes, room.values[: len(nodes)], levels))

    def _values(self, table_rows: Array, features: Array) -> Floats:
        return self._problem.rows.matrix[table_rows, features].astype(np.float64, copy=False)
