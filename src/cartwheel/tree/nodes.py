"""The one form of a tree: flat arrays, with a fitted model at every node."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from cartwheel.arrays import Array, Floats, Integers, Mask
from cartwheel.kernels.records import LEAF, NODE, ROUTE, TERM
from cartwheel.kernels.tree.structure import breadth_first

NO_LEVELS = np.empty(0, np.int32)
_MOST_WORDS_PER_LEVEL = 4
_NODE_BYTES = np.dtype((np.void, NODE.itemsize))
_SPLIT_FIELDS = ("left", "threshold", "level_start", "level_stop", "missing_left", "saw_missing", "gain", "alpha")


@dataclass(frozen=True, eq=False)
class Tree:
    nodes: Array  # NODE records; the root is first
    values: Floats  # of each node: its mean target, or its share of each class
    levels: Array  # int32 codes that the level splits point into
    terms: Array | None = None  # TERM records that the equations point into; None for constant leaves

    def __len__(self) -> int:
        return len(self.nodes)

    def __getstate__(self) -> dict[str, Array | None]:
        """Without what is cached."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @cached_property
    def is_split(self) -> Mask:
        return self.nodes["feature"] >= 0

    @cached_property
    def splits(self) -> Integers:
        return self.is_split.nonzero()[0]

    @cached_property
    def leaves(self) -> Integers:
        return (~self.is_split).nonzero()[0]

    @cached_property
    def parents(self) -> Integers:
        """The root's is -1."""
        lefts = self.nodes["left"][self.splits]
        parents = np.full(len(self), -1)
        parents[lefts] = parents[lefts + 1] = self.splits
        return parents

    @cached_property
    def routes(self) -> tuple[Array, Array, Array]:
        """The tree packed for prediction: ROUTE records, and the levels and words of bits that they point into."""
        routes = np.zeros(len(self), ROUTE)
        for field in ("threshold", "left", "level_start", "level_stop", "feature", "missing_left"):
            routes[field] = self.nodes[field]
        routes[self.leaves] = np.inf, 0, 0, 0, 0, 0, 0, True
        routes["left"][self.leaves] = self.leaves
        return routes, self.levels, _as_bits(routes, self.levels) if len(self.levels) else np.empty(0, np.int64)

    @cached_property
    def depth(self) -> int:
        return int(self.nodes["depth"].max())

    def splits_from_below(self) -> Iterator[tuple[Integers, Integers]]:
        """The splits at each depth, deepest first, with their left children."""
        splits = self.splits[np.argsort(-self.nodes["depth"][self.splits], kind="stable")]
        for level in np.split(splits, np.flatnonzero(np.diff(self.nodes["depth"][splits])) + 1):
            yield level, self.nodes["left"][level]

    def left_levels(self, node: int) -> Array:
        return self.levels[self.nodes["level_start"][node] : self.nodes["level_stop"][node]]

    def terms_of(self, node: int) -> Array:
        assert self.terms is not None
        return self.terms[self.nodes["term_start"][node] : self.nodes["term_stop"][node]]

    def reachable(self, splits: Mask) -> Integers:
        """The nodes that remain, breadth first, when only `splits` are kept."""
        order = np.empty(len(self), np.int64)
        return order[: breadth_first(self.nodes, splits & self.is_split, order)]

    def keeping(self, splits: Mask) -> "Tree":
        """The tree in which all other nodes are leaves, numbered breadth first. All pruning ends here."""
        order = self.reachable(splits)
        nodes = self.nodes.take(order)
        kept = (splits & self.is_split)[order]
        [cut] = (~kept & (nodes["feature"] != LEAF)).nonzero()
        nodes["feature"][cut] = LEAF
        for field in _SPLIT_FIELDS if len(cut) else ():
            nodes[field][cut] = 0
        nodes["left"] = np.where(kept, 2 * kept.cumsum() - 1, 0)
        levels = _compacted(self.levels, nodes["level_start"], nodes["level_stop"])
        terms = None if self.terms is None else _compacted(self.terms, nodes["term_start"], nodes["term_stop"])
        return Tree(nodes, self.values.take(order, axis=0), levels, terms)

    def grafted(self, shoots: Sequence["Shoot"]) -> "Tree":
        """The tree with shoots in place of some of its leaves."""
        if len(self) == 1:
            return shoots[0].tree
        size = len(self) + sum(len(shoot.tree) - len(shoot.at) for shoot in shoots)
        nodes, values = np.empty(size, NODE), np.empty((size, self.values.shape[1]))
        node_bytes = as_bytes(nodes)
        node_bytes[: len(self)], values[: len(self)] = as_bytes(self.nodes), self.values
        end, level_end, term_end = len(self), len(self.levels), 0 if self.terms is None else len(self.terms)
        for at, tree in shoots:
            roots, added = len(at), slice(end, end + len(tree) - len(at))
            own = tree.nodes
            own["left"] += (end - roots) * tree.is_split
            for pool, offset in (("level", level_end), ("term", term_end)):
                if offset:
                    own[f"{pool}_start"] += offset
                    own[f"{pool}_stop"] += offset
            node_bytes[at], node_bytes[added] = as_bytes(own)[:roots], as_bytes(own)[roots:]
            values[at], values[added] = tree.values[:roots], tree.values[roots:]
            end, level_end = added.stop, level_end + len(tree.levels)
            term_end += 0 if tree.terms is None else len(tree.terms)
        trees = [self, *(shoot.tree for shoot in shoots)]
        pools = [tree.terms for tree in trees if tree.terms is not None]
        terms = np.concatenate(pools, dtype=TERM) if pools else None
        return Tree(nodes, values, np.concatenate([tree.levels for tree in trees]), terms)

    def with_field(self, field: str, values: Array) -> "Tree":
        nodes = as_bytes(self.nodes).copy().view(NODE)
        nodes[field] = values
        return replace(self, nodes=nodes)


class Shoot(NamedTuple):
    """New growth. The first nodes of `tree` replace the nodes `at`, and the rest descend from them.

    Its children, levels and terms are numbered within itself. Grafting uses it up.
    """

    at: Integers
    tree: Tree


def ragged_places(starts: Integers, stops: Integers) -> Integers:
    """The concatenation of range(start, stop) over the pairs."""
    sizes = stops - starts
    ends = np.cumsum(sizes)
    return np.repeat(stops - ends, sizes) + np.arange(ends[-1] if len(ends) else 0)


def _compacted(pool: Array, starts: Integers, stops: Integers) -> Array:
    """The parts of a pool that nodes point to. Moves their pointers to match."""
    if not len(pool):
        return pool
    kept = pool.take(ragged_places(starts, stops))
    sizes = stops - starts
    stops[:] = np.cumsum(sizes)
    starts[:] = stops - sizes
    return kept


def _as_bits(routes: Array, levels: Array) -> Array:
    """Words with a bit for each level that goes left, for splits where that takes little room. Points them there."""
    starts, stops = routes["level_start"], routes["level_stop"]
    word_counts = levels.take(stops - 1, mode="clip") // 64 + 1  # while a tree grows, an empty run may lie past the end
    dense = np.flatnonzero(word_counts <= _MOST_WORDS_PER_LEVEL * (stops - starts))
    starts, stops, word_counts = starts[dense], stops[dense], word_counts[dense]
    word_starts = np.cumsum(word_counts) - word_counts
    routes["word_start"][dense], routes["word_count"][dense] = word_starts, word_counts
    codes = levels.take(ragged_places(starts, stops)).astype(np.int64)
    words = np.zeros(word_counts.sum(), np.int64)
    np.add.at(words, np.repeat(word_starts, stops - starts) + (codes >> 6), 1 << (codes & 63))
    return words


def as_bytes(nodes: Array) -> Array:
    """NumPy copies records field by field, and plain bytes many times faster."""
    return nodes.view(_NODE_BYTES)
