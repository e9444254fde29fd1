"""Binned search on a cluster: its defaults, and the small nodes whose histograms would outweigh their rows."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from cartwheel.arrays import Array, Integers
from cartwheel.data.binning import Bins, bins_of, code_blocks, code_rows, codes_as_values, sample_columns
from cartwheel.data.blocks import Rows
from cartwheel.data.distributed.blocks import DaskBlocks
from cartwheel.data.folds import Fold
from cartwheel.data.sampling import joined
from cartwheel.data.threads import Threads
from cartwheel.kernels.tree.criteria import SplitParams
from cartwheel.tree.cart.binned import BinnedGrower, BinnedProblem, histogram_bytes
from cartwheel.tree.cart.exact import ExactGrower, ExactProblem
from cartwheel.tree.cart.sorting import sort_columns
from cartwheel.tree.growth import Grower, grow
from cartwheel.tree.monotony import monotone_params
from cartwheel.tree.nodes import Subtrees, Tree
from cartwheel.tree.routing import leaves_of
from cartwheel.tree.settings import TreeSettings
from cartwheel.tree.training import Training

SMALL_TREE_LEAVES = 256  # under a cap this low, every depth is searched from histograms
MOST_LEAVES = 200_000  # that the default size of a leaf allows, since the client holds the tree
_COARSE_BINS, _MEDIUM_BINS, _FINE_BINS = 255, 1_023, 16_383
_ALWAYS_SMALL_ROWS = 1 << 15  # with fewer, the blur of coarse bins sends greedy growth another way
_MOST_FINE_BINS = 1 << 20  # over all the columns


def distributed_growers(
    training: Training, settings: TreeSettings, threads: Threads
) -> Callable[[Fold | None], Grower]:
    """As `fitting.cart_growers`, for rows on Dask."""
    blocks, schema, width = training.blocks, training.schema, training.width
    assert isinstance(blocks, DaskBlocks)
    params, midpoint = monotone_params(training, settings), settings.split_point == "midpoint"
    most_leaves = min(settings.max_leaf_nodes or np.inf, 2 ** min(params.max_depth, 62))
    if most_leaves > MOST_LEAVES and settings.min_samples_leaf is None:
        least = max(params.min_leaf, training.row_count // MOST_LEAVES)
        params = monotone_params(training, replace(settings, min_samples_leaf=least))

    sample = sample_columns(blocks, schema, training.row_count, settings.max_bins)
    with_bins = partial(bins_of, sample, schema, threads=threads, midpoint=midpoint, fine_tails=not settings.max_bins)
    is_small = most_leaves <= SMALL_TREE_LEAVES
    bins, coded = code_blocks(blocks, with_bins(settings.max_bins or (_MEDIUM_BINS if is_small else _COARSE_BINS)))
    problem = BinnedProblem(coded, bins, width, params, midpoint)
    if is_small:
        return partial(BinnedGrower, problem, threads)

    # A node is small when its rows take fewer bytes than its histograms from all the blocks, and would fit in one.
    row_bytes = 2 * len(schema) + 8
    small = min(len(blocks) * histogram_bytes(bins, width) // row_bytes, training.row_count // len(blocks))
    if settings.max_bins is None:
        small = max(small, _ALWAYS_SMALL_ROWS)
        fine = with_bins(int(np.clip(_MOST_FINE_BINS // len(schema), _COARSE_BINS, _FINE_BINS)))
        bins = replace(fine, ranges=bins.ranges)
    subtree_problem = _SubtreeProblem(bins, schema.level_counts, width, params, midpoint, settings.max_leaf_nodes)
    return lambda fold: _DeepGrower(BinnedGrower(problem, threads, fold), blocks, fold, small, subtree_problem)


class _SubtreeProblem(NamedTuple):
    """What a worker needs to grow a small node to its end."""

    bins: Bins
    level_counts: Integers
    width: int
    params: SplitParams
    midpoint: bool
    max_leaf_nodes: int | None


class _RoutedRows(NamedTuple):
    rows: Rows  # as bin codes
    nodes: Integers  # of each row


@dataclass(frozen=True)
class _DeepGrower:
    """Small nodes wait until no large one is left. Then each is finished by one worker, from its rows' bin codes."""

    large: BinnedGrower
    blocks: DaskBlocks[Rows]
    fold: Fold | None
    most_small_rows: int
    subtree_problem: _SubtreeProblem

    def root(self) -> Tree:
        return self.large.root()

    def expand(self, tree: Tree, frontier: Integers) -> list[Subtrees]:
        counts = tree.nodes["count"][frontier]
        if (is_large := counts > self.most_small_rows).any():
            return self.large.expand(tree, frontier[is_large])
        blocks_of_nodes = np.full(len(tree), -1)
        blocks_of_nodes[frontier] = (np.cumsum(counts) - counts / 2) / counts.sum() * len(self.blocks)
        regrouped = self.blocks.regroup(_routed, tree, blocks_of_nodes, self.fold, self.subtree_problem.bins)
        return [
            subtree for subtrees in regrouped.each(_subtrees, tree.nodes, self.subtree_problem) for subtree in subtrees
        ]


def _routed(rows: Rows, tree: Tree, blocks_of_nodes: Integers, fold: Fold | None, bins: Bins) -> dict[int, _RoutedRows]:
    """The rows of the small nodes as bin codes, by the block that is to grow each node's subtree."""
    nodes = leaves_of(tree, rows.matrix).astype(np.int32)
    destinations = blocks_of_nodes[nodes]
    if fold is not None:
        destinations[fold.held_out(rows)] = -1
    coded = code_rows(rows, bins).rows
    return {to: _RoutedRows(_taken(coded, members), nodes[members]) for to, members in _groups(destinations) if to >= 0}


def _subtrees(parts: list[_RoutedRows], top: Array, subtree_problem: _SubtreeProblem) -> list[Subtrees]:
    if not parts:
        return []
    rows, nodes = joined([part.rows for part in parts]), np.concatenate([part.nodes for part in parts])
    return [
        Subtrees(np.array([node]), _subtree(_taken(rows, members), top[node], subtree_problem))
        for node, members in _groups(nodes)
    ]


def _subtree(rows: Rows, root: Array, subtree_problem: _SubtreeProblem) -> Tree:
    """The exact search on bin codes, which finds the splits that their histograms would."""
    bins, level_counts, width, params, midpoint, max_leaf_nodes = subtree_problem
    rows, alone = rows._replace(matrix=codes_as_values(rows.matrix, bins)), Threads(1)
    params = params._replace(max_depth=params.max_depth - int(root["depth"]))
    columns, best_first = sort_columns(rows.matrix, alone), max_leaf_nodes is not None
    bounds = float(root["least_mean"]), float(root["most_mean"])
    problem = ExactProblem(rows, columns, level_counts, width, params, midpoint, best_first, bins, bounds)
    tree = grow(ExactGrower(problem, alone, None), max_leaf_nodes)
    tree.nodes["depth"] += root["depth"]
    for field in ("seen_low", "seen_high"):
        tree.nodes[field][0] = root[field]
    return tree


def _groups(keys: Integers) -> list[tuple[int, Integers]]:
    """Each distinct key, with the rising indices at which it occurs."""
    order = np.argsort(keys.astype(np.int16) if keys.max() < 1 << 15 else keys, kind="stable")  # a radix sort
    starts = np.flatnonzero(np.diff(keys[order])) + 1
    return [(int(keys[members[0]]), members) for members in np.split(order, starts)]


def _taken(rows: Rows, members: Integers) -> Rows:
    """Some of the rows, gathered a column at a time, since that is how bin codes lie in memory."""
    target, weight = (None if values is None else values.take(members) for values in (rows.target, rows.weight))
    return Rows(rows.matrix.T.take(members, axis=1).T, target, weight)
