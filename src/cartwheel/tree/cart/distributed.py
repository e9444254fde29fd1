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
from cartwheel.data.sampling import Fold, joined
from cartwheel.data.threads import Threads
from cartwheel.kernels.tree.criteria import Rule
from cartwheel.tree.cart.binned import BinnedProblem, BinnedSearch, histogram_bytes
from cartwheel.tree.cart.exact import ExactProblem, ExactSearch
from cartwheel.tree.cart.sorting import sort_columns
from cartwheel.tree.growth import Search, grow
from cartwheel.tree.nodes import Shoot, Tree
from cartwheel.tree.routing import leaves_of
from cartwheel.tree.settings import TreeSettings
from cartwheel.tree.training import Training

SMALL_TREE_LEAVES = 256  # under a cap this low, every level is searched from histograms
MOST_LEAVES = 200_000  # that the default size of a leaf allows, since the client holds the tree
_COARSE_BINS, _MEDIUM_BINS, _FINE_BINS = 255, 1_023, 16_383
_ALWAYS_SMALL_ROWS = 1 << 15  # with fewer, the blur of coarse bins sends greedy growth another way
_MOST_FINE_BINS = 1 << 20  # over all the columns


def distributed_searches(
    training: Training, settings: TreeSettings, threads: Threads
) -> Callable[[Fold | None], Search]:
    blocks, schema, width = training.blocks, training.schema, training.width
    assert isinstance(blocks, DaskBlocks)
    rule, midpoint = settings.rule(training.row_count), settings.split_point == "midpoint"
    most_leaves = min(settings.max_leaf_nodes or np.inf, 2 ** min(rule.max_depth, 62))
    if most_leaves > MOST_LEAVES and settings.min_samples_leaf is None:
        least = max(rule.min_leaf, training.row_count // MOST_LEAVES)
        rule = replace(settings, min_samples_leaf=least).rule(training.row_count)

    sample = sample_columns(blocks, schema, training.row_count, settings.max_bins)
    with_bins = partial(bins_of, sample, schema, threads=threads, midpoint=midpoint, fine_tails=not settings.max_bins)
    is_small = most_leaves <= SMALL_TREE_LEAVES
    bins, coded = code_blocks(blocks, with_bins(settings.max_bins or (_MEDIUM_BINS if is_small else _COARSE_BINS)))
    problem = BinnedProblem(coded, bins, width, rule, midpoint)
    if is_small:
        return partial(BinnedSearch, problem, threads)

    # A node is small when its rows take fewer bytes than its histograms from all the blocks, and would fit in one.
    row_bytes = 2 * len(schema) + 8
    small = min(len(blocks) * histogram_bytes(bins, width) // row_bytes, training.row_count // len(blocks))
    if settings.max_bins is None:
        small = max(small, _ALWAYS_SMALL_ROWS)
        fine = with_bins(int(np.clip(_MOST_FINE_BINS // len(schema), _COARSE_BINS, _FINE_BINS)))
        bins = replace(fine, ranges=bins.ranges)
    finish = _Finish(bins, schema.level_counts, width, rule, midpoint, settings.max_leaf_nodes)
    return lambda fold: _DeepSearch(BinnedSearch(problem, threads, fold), blocks, fold, small, finish)


class _Finish(NamedTuple):
    """How a small node is grown to its end."""

    bins: Bins
    level_counts: Integers
    width: int
    rule: Rule
    midpoint: bool
    max_leaf_nodes: int | None


class _Piece(NamedTuple):
    rows: Rows  # as bin codes
    nodes: Integers  # of each row


@dataclass(frozen=True)
class _DeepSearch:
    """Small nodes wait until no large one is left. Then each is finished by one worker, from its rows' bin codes."""

    large: BinnedSearch
    blocks: DaskBlocks[Rows]
    fold: Fold | None
    most_small_rows: int
    finish: _Finish

    def root(self) -> Tree:
        return self.large.root()

    def expand(self, tree: Tree, frontier: Integers) -> list[Shoot]:
        counts = tree.nodes["count"][frontier]
        if (is_large := counts > self.most_small_rows).any():
            return self.large.expand(tree, frontier[is_large])
        homes = np.full(len(tree), -1)
        homes[frontier] = (np.cumsum(counts) - counts / 2) / counts.sum() * len(self.blocks)
        regrouped = self.blocks.regroup(_dealt, tree, homes, self.fold, self.finish.bins)
        return [shoot for shoots in regrouped.each(_subtrees, tree.nodes, self.finish) for shoot in shoots]


def _dealt(rows: Rows, tree: Tree, homes: Integers, fold: Fold | None, bins: Bins) -> dict[int, _Piece]:
    nodes = leaves_of(tree, rows.matrix).astype(np.int32)
    home = homes[nodes]
    if fold is not None:
        home[fold.held_out(rows)] = -1
    coded = code_rows(rows, bins).rows
    return {to: _Piece(_taken(coded, members), nodes[members]) for to, members in _groups(home) if to >= 0}


def _subtrees(pieces: list[_Piece], top: Array, finish: _Finish) -> list[Shoot]:
    if not pieces:
        return []
    rows, nodes = joined([piece.rows for piece in pieces]), np.concatenate([piece.nodes for piece in pieces])
    return [
        Shoot(np.array([node]), _subtree(_taken(rows, members), top[node], finish)) for node, members in _groups(nodes)
    ]


def _subtree(rows: Rows, root: Array, finish: _Finish) -> Tree:
    """Sorting bin codes finds the splits that their histograms would."""
    bins, level_counts, width, rule, midpoint, max_leaf_nodes = finish
    rows, alone = rows._replace(matrix=codes_as_values(rows.matrix, bins)), Threads(1)
    rule = rule._replace(max_depth=rule.max_depth - int(root["depth"]))
    columns, best_first = sort_columns(rows.matrix, alone), max_leaf_nodes is not None
    problem = ExactProblem(rows, columns, level_counts, width, rule, midpoint, best_first, bins)
    tree = grow(ExactSearch(problem, alone, None), max_leaf_nodes)
    tree.nodes["depth"] += root["depth"]
    for field in ("seen_low", "seen_high"):
        tree.nodes[field][0] = root[field]
    return tree


def _groups(keys: Integers) -> list[tuple[int, Integers]]:
    """Each distinct key, with the places that have it, in order."""
    order = np.argsort(keys.astype(np.int16) if keys.max() < 1 << 15 else keys, kind="stable")  # a radix sort
    starts = np.flatnonzero(np.diff(keys[order])) + 1
    return [(int(keys[members[0]]), members) for members in np.split(order, starts)]


def _taken(rows: Rows, members: Integers) -> Rows:
    """A column at a time, as the codes lie."""
    target, weight = (None if values is None else values.take(members) for values in (rows.target, rows.weight))
    return Rows(rows.matrix.T.take(members, axis=1).T, target, weight)
