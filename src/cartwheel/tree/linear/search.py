"""Growth of a model tree, a level at a time: choose each node's split, fit its children, and weigh the evidence."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np

from cartwheel.arrays import Array, Floats, Integers, Mask
from cartwheel.data.blocks import Blocks
from cartwheel.data.threads import Threads, spans
from cartwheel.kernels.records import LEAF, NODE, OPEN
from cartwheel.kernels.tree.criteria import TIE, Rule
from cartwheel.tree.linear import passes
from cartwheel.tree.linear.fits import evidence, gains, spread_of
from cartwheel.tree.linear.fitter import Fitter
from cartwheel.tree.linear.passes import Level, Splits
from cartwheel.tree.linear.regressors import TARGET
from cartwheel.tree.nodes import NO_LEVELS, Shoot, Tree

_BYTES_AT_ONCE = 1 << 25
# Growth goes on past one split that lacks evidence, unless the log evidence against it is beyond this.
_HOPELESS = -5.0
# A split must cut this share of a typical tree's error, and this share of the target's variance.
_LEAST_SHARE_OF_ERROR = 1e-4
_LEAST_SHARE_OF_VARIANCE = 1e-7
_SPLIT_FIELDS = ("feature", "threshold", "level_start", "level_stop", "missing_left", "saw_missing")

# Given pairs of children's fits, the prices of their splits and their parents' places: which are worth having.
Bar = Callable[[Array, Floats, Integers], Mask]


class Nodes(NamedTuple):
    """Some of the newest nodes."""

    places: Integers  # among them
    moments: Floats
    fits: Array


class Proposal(NamedTuple):
    """A split for some nodes, with both children of each."""

    splits: Splits
    prices: Floats  # of having picked each among its column's splits, in log evidence
    moments: Floats
    fits: Array


class Splitter(Protocol):
    bytes_per_node: int

    def propose(self, level: Blocks[Level], nodes: Nodes, bar: Bar) -> Proposal | None:
        """The best split of each node. Those that will not clear the bar may be left out."""

    def descend(self, splits: Splits) -> None:
        """Learn that the children of these splits are now the newest nodes."""


class _Growth(NamedTuple):
    shoot: Shoot
    proposal: Proposal | None = None
    records: Array | None = None


class LinearSearch:
    """A node's `first_row` is its line in `records`, which outlast pruning.

    `threads` take batches of nodes, which pays where the blocks of rows are too few to keep them busy.
    """

    def __init__(
        self,
        level: Blocks[Level],
        fitter: Fitter,
        splitter: Splitter | None,
        rule: Rule,
        columns: int,
        threads: Threads,
    ) -> None:
        self._level, self._fitter, self._splitter, self._rule, self._threads = level, fitter, splitter, rule, threads
        self._regressors = fitter.regressors
        self._price_of_a_column = np.log(max(columns, 1)) / 2
        self._weighs = fitter.settings.pruning is not None and not fitter.settings.ccp_alpha
        vectors = [(name, float, (len(self._regressors),)) for name in ("coefficients", "means", "variances")]
        self.records = np.zeros(0, [*vectors, ("noise", float), ("evidence", float), ("on_sufferance", bool)])
        self._first_newest, self._least_gain = 0, 0.0

    def root(self) -> Tree:
        moments, counts = self._level.reduce(passes.moments_of, self._regressors.width)
        self._fits, self._moments = self._fitter.root(moments, counts), list(moments)
        nodes, values, self.records = self._described(moments, moments, self._fits, np.zeros(1, int))
        return Tree(nodes, values, NO_LEVELS)

    def expand(self, tree: Tree, frontier: Integers) -> list[Shoot]:
        assert self._splitter is not None
        self._least_gain = self._least_useful_gain(tree)
        size = max(1, min(_BYTES_AT_ONCE // self._splitter.bytes_per_node, -(-len(frontier) // self._threads.count)))
        batches = self._threads.map(lambda span: self._grow(tree, frontier[span]), spans(len(frontier), size))
        proposals, records = [], [self.records]
        for shoot, proposal, new_records in batches:
            if proposal is not None and new_records is not None:
                shoot.tree.nodes["first_row"][len(shoot.at) :] = sum(map(len, records)) + np.arange(len(new_records))
                proposals.append(proposal)
                records.append(new_records)
        if proposals:
            splits = passes.joined([proposal.splits for proposal in proposals])
            self._level = self._level.map(passes.next_level, splits)
            self._splitter.descend(splits)
            self._moments = [moments for proposal in proposals for moments in proposal.moments]
            self._fits = np.concatenate([proposal.fits for proposal in proposals])
            self._first_newest, self.records = len(tree), np.concatenate(records)
        return [batch.shoot for batch in batches]

    def _grow(self, tree: Tree, at: Integers) -> _Growth:
        assert self._splitter is not None
        places, parents = at - self._first_newest, tree.nodes.take(at)
        parents["feature"] = LEAF
        nodes = Nodes(places, np.stack([self._moments[place] for place in places]), self._fits.take(places))
        proposal = self._accepted(self._splitter.propose(self._level, nodes, self._clears_bar))
        if proposal is None:
            return _Growth(Shoot(at, Tree(parents, tree.values[at], NO_LEVELS)))
        splits, split = proposal.splits, places.searchsorted(proposal.splits.places)
        above = split.repeat(2)
        depths = parents["depth"][above] + 1
        children, values, records = self._described(proposal.moments, nodes.moments[above], proposal.fits, depths)
        for field in _SPLIT_FIELDS:
            parents[field][split] = splits.nodes[field]
        parents["left"][split] = len(at) + 2 * np.arange(len(split))
        parents["gain"][split] = gains(proposal.fits) * self._regressors.error_unit
        heavier_left = children["weight"][::2] > parents["weight"][split] * (0.5 + TIE)
        parents["missing_left"][split] |= heavier_left & ~splits.nodes["saw_missing"]
        support = evidence(proposal.fits) - proposal.prices - self._price_of_a_column
        self.records["evidence"][at[split]], records["on_sufferance"] = support, (support < 0).repeat(2)
        grown = Tree(
            np.concatenate([parents, children], dtype=NODE), np.vstack([tree.values[at], values]), splits.levels
        )
        return _Growth(Shoot(at, grown), proposal, records)

    def _least_useful_gain(self, tree: Tree) -> float:
        """Measured by the noise of the median row's leaf, which an outlier does not sway."""
        noise, counts = self.records["noise"][tree.leaves], tree.nodes["count"][tree.leaves]
        order = np.argsort(noise)
        typical = noise[order[np.cumsum(counts[order]).searchsorted(counts.sum() / 2)]]
        variance = min(self._regressors.target_spread or np.inf, self.records["noise"][0])
        return float(counts.sum() * max(_LEAST_SHARE_OF_ERROR * typical, _LEAST_SHARE_OF_VARIANCE * variance))

    def _clears_bar(self, children: Array, prices: Floats, places: Integers) -> Mask:
        if not self._weighs:
            return np.ones(len(places), bool)
        bar = np.where(self.records["on_sufferance"][places + self._first_newest], 0, _HOPELESS)
        return (evidence(children) - prices - self._price_of_a_column >= bar) & (gains(children) >= self._least_gain)

    def _accepted(self, proposal: Proposal | None) -> Proposal | None:
        if proposal is None:
            return None
        splits, prices, moments, fits = proposal
        accepted = self._clears_bar(fits, prices, splits.places)
        accepted &= gains(fits) * self._regressors.error_unit >= self._rule.min_gain * (1 - TIE)
        accepted &= fits["count"].reshape(-1, 2).min(axis=1) >= self._rule.min_leaf
        if accepted.all():
            return proposal
        kept, sides = np.flatnonzero(accepted), np.flatnonzero(accepted.repeat(2))
        return Proposal(splits.take(kept), prices[kept], moments[sides], fits.take(sides)) if len(kept) else None

    def _described(
        self, moments: Floats, parent_moments: Floats, fits: Array, depths: Integers
    ) -> tuple[Array, Floats, Array]:
        """The NODE records, the values and the own records of new nodes."""
        regressors, spread, size = self._regressors, spread_of(moments), len(self._regressors)
        nodes, records = np.zeros(len(fits), NODE), np.zeros(len(fits), self.records.dtype)
        splittable = (fits["count"] >= self._rule.min_split) & (depths < self._rule.max_depth)
        splittable &= (fits["error"] > 100 * fits["rounding"]) & (self._splitter is not None)
        nodes["feature"], nodes["depth"] = np.where(splittable, OPEN, LEAF), depths
        nodes["count"], nodes["weight"] = fits["count"], spread.weights * regressors.mean_weight
        records["coefficients"] = self._fitter.shortened(moments, parent_moments, fits)[:, :size]
        records["means"], records["variances"] = spread.means[:, :size], spread.variances[:, :size]
        records["noise"] = fits["noise"]
        return nodes, spread.means[:, TARGET, None] * regressors.scales[TARGET] + regressors.centres[TARGET], records
