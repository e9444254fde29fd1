"""Growth of a model tree, a level at a time: choose each node's split, fit its children, and weigh the evidence."""

import math

import numpy as np

from cartwheel import progress
from cartwheel.arrays import Array, Floats, Integers
from cartwheel.data.blocks import Blocks
from cartwheel.data.threads import Threads, spans
from cartwheel.kernels.linear.shrinkage import CAPPED, COEFFICIENTS, MEANS
from cartwheel.kernels.linear.vectors import TARGET, VIEWS
from cartwheel.kernels.records import LEAF, NODE, OPEN
from cartwheel.kernels.tree.criteria import TIE, Rule
from cartwheel.tree.linear import row_sums
from cartwheel.tree.linear.evidence import HOPELESS, Bar, capped_log_bayes_factors, gain_caps, overreach, weighed
from cartwheel.tree.linear.node_fits import Fits, Fitter, joined_fits, residual_of
from cartwheel.tree.linear.row_sums import Level, Splits
from cartwheel.tree.linear.splits import Nodes, Proposal, Splitter
from cartwheel.tree.nodes import NO_LEVELS, Shoot, Tree

_BYTES_AT_ONCE = 1 << 25
# Moments are held until pruning shows whose equations are worth shortening, or until they fill so many bytes.
_MOST_BYTES_HELD = 1 << 28
# A split must cut this share of a typical tree's error, and this share of the target's variance.
_LEAST_SHARE_OF_ERROR = 1e-4
_LEAST_SHARE_OF_VARIANCE = 1e-7
_SPLIT_FIELDS = ("feature", "threshold", "level_start", "level_stop", "missing_left", "saw_missing")


class LinearSearch:
    """Nodes are numbered as they are made. `first_row` holds that number, which outlasts pruning.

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
        self._price_of_a_column = math.log(max(columns, 1)) / 2
        self._weighs = fitter.settings.pruning is not None and not fitter.settings.ccp_alpha
        # By node. `_support` is the evidence for the split that made it, and `_moments` hold only for recent nodes.
        self._fits: list[Fits] = []
        self._parents, self._support, self._noise = np.zeros(1, np.int64), np.zeros(1), np.zeros(0)
        self._moments: dict[int, Floats] = {}
        self._first_newest = self._first_long = 0

    def root(self) -> Tree:
        moments, counts = self._level.reduce(row_sums.moments_of, self._regressors.width)
        self._grids = self._splitter.root_grid[None] if self._splitter else np.zeros(1, np.int64)
        nodes = np.zeros(1, NODE)
        return Tree(nodes, self._add(nodes, self._fitter.root(moments, counts), list(moments)), NO_LEVELS)

    def expand(self, tree: Tree, frontier: Integers) -> list[Shoot]:
        parents, values, places = tree.nodes.take(frontier), tree.values[frontier], frontier - self._first_newest
        parents["feature"] = LEAF
        bar = self._bar(tree, frontier)
        done = 1 - parents["count"].sum() / tree.nodes["count"][0]
        with progress.stage("Growing", done, done):  # so that any report within it can cancel
            proposals = self._proposals(frontier, bar)
        if not proposals:
            return [Shoot(frontier, Tree(parents, values, NO_LEVELS))]
        splits, fits, prices, grids = _joined(proposals)
        (evidence, gains), split = weighed(fits.records), places.searchsorted(splits.places)
        evidence -= prices
        is_large = np.minimum(fits.records["count"][::2], fits.records["count"][1::2]) >= self._rule.min_leaf
        is_large &= gains * self._regressors.error_unit >= self._rule.min_gain * (1 - TIE)
        if not len(kept := (bar.is_cleared(split, evidence, gains) & is_large).nonzero()[0]):
            return [Shoot(frontier, Tree(parents, values, NO_LEVELS))]
        sides = (2 * kept[:, None] + (0, 1)).ravel()
        splits, fits, split, self._grids = splits.take(kept), fits.take(sides), split[kept], grids[sides]
        self._level = self._level.map(row_sums.next_level, splits)
        evidence = evidence[kept]
        if self._weighs:
            views = np.zeros((len(sides), self._regressors.width, VIEWS))
            views[..., 0] = residual_of(fits.vectors[:, CAPPED])
            views[..., 1] = residual_of(self._newest.vectors[splits.places.repeat(2), CAPPED])
            excess = self._level.reduce(row_sums.excess_gains, views, gain_caps(fits.records))
            evidence = np.minimum(evidence, capped_log_bayes_factors(fits.records, excess) - prices[kept])

        nodes = np.zeros(len(frontier) + len(sides), NODE)
        nodes[: len(frontier)], children = parents, nodes[len(frontier) :]
        for field in _SPLIT_FIELDS:
            nodes[field][split] = splits.nodes[field]
        nodes["left"][split] = np.arange(len(frontier), len(nodes), 2)
        nodes["gain"][split] = gains[kept] * self._regressors.error_unit
        weights = fits.records["weight"]
        heavier_left = weights[::2] > (weights[::2] + weights[1::2]) * (0.5 + TIE)
        nodes["missing_left"][split] |= heavier_left & ~splits.nodes["saw_missing"]
        children["depth"] = parents["depth"][0] + 1
        self._parents = np.concatenate([self._parents, frontier[split].repeat(2)])
        self._support = np.concatenate([self._support, (evidence - self._price_of_a_column).repeat(2)])
        moments = [matrix for proposal in proposals for matrix in proposal.moments]
        new_values = self._add(children, fits, [moments[side] for side in sides.tolist()])
        children["feature"][(evidence < bar.evidence[split]).repeat(2)] = LEAF
        return [Shoot(frontier, Tree(nodes, np.concatenate([values, new_values]), splits.levels))]

    def evidence(self, tree: Tree) -> Floats:
        """For the split at each node of a grown tree."""
        return self._support[tree.nodes["first_row"][tree.nodes["left"]]]

    def short_fits(self, tree: Tree) -> Fits:
        """Those of a grown tree's nodes, with the short equations as CAPPED."""
        numbers = tree.nodes["first_row"]
        return self._shorten(numbers[numbers >= self._first_long]).take(numbers)

    def _proposals(self, frontier: Integers, bar: Bar) -> list[Proposal]:
        splitter = self._splitter
        assert splitter is not None

        def propose(span: slice) -> Proposal | None:
            progress.report(0)
            places, own_bar = frontier[span] - self._first_newest, Bar(bar.evidence[span], bar.gain)
            moments, fits = self._moments_of(frontier[span]), self._newest.take(places)
            return splitter.propose(self._level, Nodes(places, moments, fits, self._grids[places], own_bar))

        batches = self._batches(len(frontier), splitter.bytes_per_node)
        return [proposal for proposal in self._threads.map(propose, batches) if proposal is not None]

    def _bar(self, tree: Tree, frontier: Integers) -> Bar:
        """The least gain is measured by the noise of the median row's leaf, which an outlier does not sway."""
        if not self._weighs:
            return Bar(np.full(len(frontier), -np.inf), -np.inf)
        order = self._noise.argsort()
        rows = (tree.nodes["count"] * ~tree.is_split)[order].cumsum()
        typical = self._noise[order[rows.searchsorted(rows[-1] / 2)]]
        variance = min(self._regressors.target_spread or np.inf, self._noise[0])
        least_gain = rows[-1] * max(_LEAST_SHARE_OF_ERROR * typical, _LEAST_SHARE_OF_VARIANCE * variance)
        return Bar(self._price_of_a_column + HOPELESS * (self._support[frontier] >= 0), least_gain)

    def _add(self, nodes: Array, fits: Fits, moments: list[Floats]) -> Floats:
        """Fill in the records of the newest nodes, and give their mean targets."""
        records, regressors, first = fits.records, self._regressors, len(self._noise)
        if len(self._moments) * moments[0].nbytes > _MOST_BYTES_HELD:
            self._fits = [self._shorten(np.arange(self._first_long, first))]
            self._moments = {parent: self._moments[parent] for parent in self._parents[first:].tolist()}
            self._first_long = first
        self._moments.update(enumerate(moments, first))
        self._fits.append(fits)
        self._newest, self._first_newest = fits, first
        self._noise = np.concatenate([self._noise, records["noise"]])
        nodes["feature"], nodes["first_row"] = LEAF, np.arange(first, first + len(nodes))
        nodes["count"], nodes["weight"] = records["count"], records["weight"] * regressors.mean_weight
        if self._splitter is not None and nodes["depth"][0] < self._rule.max_depth:
            is_open = (records["count"] >= self._rule.min_split) & (records["error"] > 100 * records["rounding"])
            nodes["feature"][is_open] = OPEN
        return fits.vectors[:, MEANS, TARGET, None] * regressors.scales[TARGET] + regressors.centres[TARGET]

    def _shorten(self, numbers: Integers) -> Fits:
        """The fits of all nodes, in which these now have their short equations."""
        fits, is_shrunk = joined_fits(self._fits), isinstance(self._fitter.settings.ridge, str)
        count = len(fits.records)
        excess = overreach(fits, self._parents[:count], self._support[:count]) if is_shrunk else None

        def shorten(span: slice) -> None:
            own = fits.take(batch := numbers[span])
            if excess is not None:
                own.vectors[:, COEFFICIENTS] -= excess[batch]
            moments = self._moments_of(batch), self._moments_of(self._parents[batch])
            fits.vectors[batch, CAPPED] = self._fitter.shortened(own, *moments)

        self._threads.map(shorten, self._batches(len(numbers), 128 * self._regressors.width**2))
        return fits

    def _moments_of(self, numbers: Integers) -> Floats:
        matrices = [self._moments[number] for number in numbers.tolist()]
        return matrices[0][None] if len(matrices) == 1 else np.array(matrices)

    def _batches(self, count: int, bytes_each: int) -> list[slice]:
        return spans(count, max(1, min(_BYTES_AT_ONCE // bytes_each, -(-count // self._threads.count))))


def _joined(proposals: list[Proposal]) -> tuple[Splits, Fits, Floats, Integers]:
    splits, prices, _, fits, grids = zip(*proposals, strict=True)
    return row_sums.joined_splits(splits), joined_fits(fits), np.concatenate(prices), np.concatenate(grids)
