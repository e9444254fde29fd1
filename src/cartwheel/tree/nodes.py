"""The one form of a tree: flat arrays, with a fitted model at every node."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from cartwheel.arrays import Array, Floats, Integers, Mask
from cartwheel.kernels.records import EQUATION, LEAF, NODE, ROUTE, TERM
from cartwheel.kernels.tree.structure import breadth_first

NO_LEVELS = np.empty(0, np.int32)
NO_EQUATIONS, NO_TERMS = np.empty((0, 0), EQUATION), np.empty(0, TERM)
_MOST_WORDS_PER_LEVEL = 4
_NODE_BYTES = np.dtype((np.void, NODE.itemsize))
_SPLIT_FIELDS = ("left", "threshold", "level_start", "level_stop", "missing_left", "saw_missing", "gain", "alpha")


@dataclass(frozen=True, eq=False)
class Tree:
    nodes: Array  # NODE records; the root is first
    values: Floats  # (nodes, width): the mean target, or the weighted share of each class
    levels: Array  # int32 codes that the level splits point into
    equations: Array = field(default_factory=lambda: NO_EQUATIONS)  # (nodes, equations) EQUATION records, or none
    terms: Array = field(default_factory=lambda: NO_TERMS)  # TERM records that the equations point into

    def __len__(self) -> int:
        return len(self.nodes)

    def __getstate__(self) -> dict[str, Array]:
        """A pickle holds the arrays, and nothing that is cached."""
        return {name: getattr(self, name) for name in self.__dataclass_fields__}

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
        """Each node's parent. The root's is -1."""
        lefts = self.nodes["left"][self.splits]
        parents = np.full(len(self), -1)
        parents[lefts] = parents[lefts + 1] = self.splits
        return parents

    @cached_property
    def routes(self) -> tuple[Array, Array, Array]:
        """The tree packed for prediction: ROUTE records, and the levels and words of bits that they point into."""
        routes = np.zeros(len(self), ROUTE)
        for name in ("threshold", "left", "level_start", "level_stop", "feature", "missing_left"):
            routes[name] = self.nodes[name]
        routes[self.leaves] = np.inf, 0, 0, 0, 0, 0, 0, True
        routes["left"][self.leaves] = self.leaves
        return routes, self.levels, _as_bits(routes, self.levels) if len(self.levels) else np.empty(0, np.int64)

    @cached_property
    def depth(self) -> int:
        return int(self.nodes["depth"].max())

    @property
    def term_nodes(self) -> Integers:
        """The node that each term belongs to."""
        return self.term_equations // max(self.equations.shape[1], 1)

    @property
    def term_equations(self) -> Integers:
        """The equation that each term belongs to, counted node after node."""
        return np.repeat(
            np.arange(self.equations.size), (self.equations["term_stop"] - self.equations["term_start"]).ravel()
        )

    @property
    def leaf_terms(self) -> Array:
        return self.terms[~self.is_split[self.term_nodes]] if len(self.terms) else self.terms

    @property
    def used_features(self) -> Integers:
        """Those that a prediction can depend on, sorted."""
        return np.bincount(np.concatenate([self.nodes["feature"][self.splits], self.leaf_terms["feature"]])).nonzero()[
            0
        ]

    @property
    def level_features(self) -> Integers:
        """The feature of each of `levels`, in a tree that has finished growing."""
        return np.repeat(self.nodes["feature"], self.nodes["level_stop"] - self.nodes["level_start"])

    def without_hidden_levels(self) -> "Tree":
        """The tree in which the equations above the leaves name no level that its splits and leaves do not.

        A term that goes is replaced by its mean. Predictions do not change, but those of a pruned tree may.
        """
        terms, leaf_terms = self.terms, self.leaf_terms
        if not (is_level := terms["level"] >= 0).any():
            return self
        named = [_pairs(self.level_features, self.levels), _pairs(leaf_terms["feature"], leaf_terms["level"])]
        is_hidden = is_level & ~np.isin(_pairs(terms["feature"], terms["level"]), np.concatenate(named))
        equations, kept_before = self.equations.copy(), np.append(0, np.cumsum(~is_hidden))
        means = np.bincount(self.term_equations, is_hidden * terms["coefficient"] * terms["mean"], equations.size)
        equations["intercept"] += means.reshape(equations.shape)
        for name in "term_start", "term_stop":
            equations[name] = kept_before[equations[name]]
        return replace(self, equations=equations, terms=terms[~is_hidden])

    def summed_up(self, amounts: Array) -> Floats:
        """For each node, the sum of `amounts`, of shape (nodes,), over the leaves at or below it."""
        sums, depths = amounts.astype(float), self.nodes["depth"]
        splits = self.splits[np.argsort(-depths[self.splits], kind="stable")]
        for same_depth in np.split(splits, np.flatnonzero(np.diff(depths[splits])) + 1):
            lefts = self.nodes["left"][same_depth]
            sums[same_depth] = sums[lefts] + sums[lefts + 1]
        return sums

    def left_levels(self, node: int) -> Array:
        return self.levels[self.nodes["level_start"][node] : self.nodes["level_stop"][node]]

    def terms_of(self, node: int, equation: int = 0) -> Array:
        record = self.equations[node, equation]
        return self.terms[record["term_start"] : record["term_stop"]]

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
        for name in _SPLIT_FIELDS if len(cut) else ():
            nodes[name][cut] = 0
        nodes["left"] = np.where(kept, 2 * kept.cumsum() - 1, 0)
        levels = _compacted(self.levels, nodes["level_start"], nodes["level_stop"])
        equations = self.equations.take(order, axis=0) if self.equations.size else self.equations
        terms = _compacted(self.terms, equations.reshape(-1)["term_start"], equations.reshape(-1)["term_stop"])
        return Tree(nodes, self.values.take(order, axis=0), levels, equations, terms)

    def grafted(self, subtrees: Sequence["Subtrees"]) -> "Tree":
        """A growing tree, which has no terms yet, with subtrees in place of some of its leaves."""
        if len(self) == 1:
            return subtrees[0].tree
        size = len(self) + sum(len(subtree.tree) - len(subtree.at) for subtree in subtrees)
        nodes, values = np.empty(size, NODE), np.empty((size, self.values.shape[1]))
        node_bytes = as_bytes(nodes)
        node_bytes[: len(self)], values[: len(self)] = as_bytes(self.nodes), self.values
        end, level_end = len(self), len(self.levels)
        for at, tree in subtrees:
            roots, added = len(at), slice(end, end + len(tree) - len(at))
            own = tree.nodes
            own["left"] += (end - roots) * tree.is_split
            if level_end:
                own["level_start"] += level_end
                own["level_stop"] += level_end
            node_bytes[at], node_bytes[added] = as_bytes(own)[:roots], as_bytes(own)[roots:]
            values[at], values[added] = tree.values[:roots], tree.values[roots:]
            end, level_end = added.stop, level_end + len(tree.levels)
        trees = [self, *(subtree.tree for subtree in subtrees)]
        return Tree(nodes, values, np.concatenate([tree.levels for tree in trees]))

    def with_field(self, name: str, values: Array) -> "Tree":
        nodes = as_bytes(self.nodes).copy().view(NODE)
        nodes[name] = values
        return replace(self, nodes=nodes)


class Subtrees(NamedTuple):
    """New growth. The first nodes of `tree` replace the nodes `at`, and the rest descend from them.

    Its children and levels are numbered within itself. Grafting renumbers them in place.
    """

    at: Integers
    tree: Tree


def concatenated_ranges(starts: Integers, stops: Integers) -> Integers:
    """The concatenation of range(start, stop) over the pairs."""
    sizes = stops - starts
    ends = np.cumsum(sizes)
    return np.repeat(stops - ends, sizes) + np.arange(ends[-1] if len(ends) else 0)


def _pairs(features: Integers, levels: Integers) -> Integers:
    """One number for each pair of a feature and a level."""
    return (features.astype(np.int64) << 32) + levels


def _compacted(pool: Array, starts: Integers, stops: Integers) -> Array:
    """The parts of `pool` that nodes point to, in their order. Updates `starts` and `stops` to match."""
    if not len(pool):
        return pool
    kept = pool.take(concatenated_ranges(starts, stops))
    sizes = stops - starts
    stops[:] = np.cumsum(sizes)
    starts[:] = stops - sizes
    return kept


def _as_bits(routes: Array, levels: Array) -> Array:
    """Bit sets of the levels that go left, for the splits where those are compact. Points `routes` to them."""
    starts, stops = routes["level_start"], routes["level_stop"]
    word_counts = levels.take(stops - 1, mode="clip") // 64 + 1  # while a tree grows, an empty run may lie past the end
    dense = np.flatnonzero(word_counts <= _MOST_WORDS_PER_LEVEL * (stops - starts))
    starts, stops, word_counts = starts[dense], stops[dense], word_counts[dense]
    word_starts = np.cumsum(word_counts) - word_counts
    routes["word_start"][dense], routes["word_count"][dense] = word_starts, word_counts
    codes = levels.take(concatenated_ranges(starts, stops)).astype(np.int64)
    words = np.zeros(word_counts.sum(), np.int64)
    np.add.at(words, np.repeat(word_starts, stops - starts) + (codes >> 6), 1 << (codes & 63))
    return words


def as_bytes(nodes: Array) -> Array:
    """A view of NODE records as plain bytes, which NumPy copies many times faster."""
    return nodes.view(_NODE_BYTES)
