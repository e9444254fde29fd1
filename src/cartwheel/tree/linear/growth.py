"""Growth of a model tree, a depth at a time: ask the splitter for splits, and apply those that have the evidence."""

import math

import numpy as np

from cartwheel import progress
from cartwheel.arrays import Array, Floats, Integers
from cartwheel.data.blocks import Blocks
from cartwheel.kernels.linear.shrinkage import CAPPED, MEANS
from cartwheel.kernels.linear.vectors import TARGET
from cartwheel.kernels.records import LEAF, NODE, OPEN
from cartwheel.kernels.tree.criteria import TIE, SplitParams
from cartwheel.tree.linear import row_sums
from cartwheel.tree.linear.evidence import HOPELESS, Requirement, capped_log_bayes_factors, gain_caps, log_bayes_factors
from cartwheel.tree.linear.history import FitHistory
from cartwheel.tree.linear.node_fits import residual_projections
from cartwheel.tree.linear.row_sums import GroupedRows, NodeSplits
from cartwheel.tree.linear.splitters import OpenNodes, Proposal, Splitter, joined_proposals
from cartwheel.tree.nodes import NO_LEVELS, Subtrees, Tree

# A split must cut this share of a typical tree's error, and this share of the target's variance.
_LEAST_SHARE_OF_ERROR = 1e-4
_LEAST_SHARE_OF_VARIANCE = 1e-7
_SPLIT_FIELDS = ("feature", "threshold", "level_start", "level_stop", "missing_left", "saw_missing")


class LinearGrower:
    """A `Grower` that records its nodes' fits in `history`, which starts with the root's. It may have no splitter."""

    def __init__(
        self, grouped: Blocks[GroupedRows], history: FitHistory, splitter: Splitter | None, params: SplitParams
    ) -> None:
        self._grouped, self._history, self._splitter, self._params = grouped, history, splitter, params
        self.histories = [history]
        self._regressors, self._needs_evidence = history.fitter.regressors, history.fitter.settings.chooses_size
        if splitter is not None:
            self._price_of_a_column, self._grids = math.log(len(splitter.features)) / 2, splitter.root_grid[None]

    @property
    def gain_unit(self) -> float:
        """A gain of 1, in the units of the user's loss and weights."""
        return self._regressors.error_unit

    def root(self) -> Tree:
        nodes = np.zeros(1, NODE)
        return Tree(nodes, self._describe(nodes), NO_LEVELS)

    def expand(self, tree: Tree, frontier: Integers) -> list[Subtrees]:
        parents, values = tree.nodes.take(frontier), tree.values[frontier]
        parents["feature"] = LEAF
        required = self._requirement(tree, frontier)
        done = 1 - parents["count"].sum() / tree.nodes["count"][0]
        with progress.stage("Growing", done, done):  # so that any report within it can cancel
            if best := self._best_splits(frontier, required):
                proposal, evidence, gains = best
                owners = frontier.searchsorted(self._history.first_newest + proposal.splits.indices)
                counts, costs = proposal.fits.records["count"], gains * self.gain_unit
                is_kept = np.minimum(counts[::2], counts[1::2]) >= self._params.min_leaf
                is_kept &= costs >= self._params.min_gain * (1 - TIE)
                [kept] = (is_kept & required.is_met(owners, evidence, gains)).nonzero()
            if not best or not len(kept):
                return [Subtrees(frontier, Tree(parents, values, NO_LEVELS))]
            proposal, owners = proposal.take(kept), owners[kept]
            self._grids, evidence = proposal.grids, self._add_children(proposal, frontier[owners], evidence[kept])
        nodes = _with_children(parents, owners, proposal, self._history.fitter.knows_noise)
        nodes["gain"][owners], children = costs[kept], nodes[len(frontier) :]
        values = np.concatenate([values, self._describe(children)])
        children["feature"][(evidence < required.evidence[owners]).repeat(2)] = LEAF
        return [Subtrees(frontier, Tree(nodes, values, proposal.splits.levels))]

    def add_given(self, splits: NodeSplits, parents: Integers) -> None:
        """Fit the children of splits that these rows did not pick, and that so have no selection bias."""
        history, self._grouped = self._history, self._grouped.map(row_sums.children, splits)
        moments, counts = self._grouped.reduce(row_sums.moments_of, self._regressors.width)
        features = splits.nodes["feature"].repeat(2)
        fits = history.fitter.children(history.newest.take(splits.indices.repeat(2)), moments, counts, features)
        history.add(fits, list(moments), parents, np.full(len(parents), np.inf))

    def _best_splits(self, frontier: Integers, required: Requirement) -> tuple[Proposal, Floats, Floats] | None:
        """A split for some of the nodes, with the evidence for each and its gain."""
        if not (proposals := self._proposals(self._grouped, self._history, frontier, required)):
            return None
        proposal = joined_proposals(proposals)
        evidence, gains = log_bayes_factors(proposal.fits.records, self._history.fitter.knows_noise)
        return proposal, evidence - proposal.prices, gains

    def _add_children(self, proposal: Proposal, parents: Integers, evidence: Floats) -> Floats:
        """Apply splits and record their children. Returns their evidence, now that no one row may count for much."""
        self._grouped = self._grouped.map(row_sums.children, proposal.splits)
        if self._needs_evidence:
            equations = self._history.newest.vectors[proposal.splits.indices.repeat(2), CAPPED]
            projections, records = (
                residual_projections(proposal.fits.vectors[:, CAPPED], equations),
                proposal.fits.records,
            )
            excess = self._grouped.reduce(row_sums.excess_gains, projections, gain_caps(records))
            evidence = np.minimum(evidence, capped_log_bayes_factors(records, excess) - proposal.prices)
        self._history.add(proposal.fits, proposal.moments, parents, evidence - self._price_of_a_column)
        return evidence

    def _proposals(
        self, grouped: Blocks[GroupedRows], history: FitHistory, frontier: Integers, required: Requirement
    ) -> list[Proposal]:
        splitter = self._splitter
        assert splitter is not None

        def propose(span: slice) -> Proposal | None:
            progress.report(0)
            indices, own = frontier[span] - history.first_newest, required._replace(evidence=required.evidence[span])
            moments, fits = history.moments_of(frontier[span]), history.newest.take(indices)
            return splitter.propose(grouped, OpenNodes(indices, moments, fits, self._grids[indices], own))

        batches = history.batches(len(frontier), splitter.bytes_per_node)
        return [proposal for proposal in history.threads.map(propose, batches) if proposal is not None]

    def _requirement(self, tree: Tree, frontier: Integers) -> Requirement:
        evidence = self._price_of_a_column + HOPELESS * (self._history.evidence[frontier] >= 0)
        return (
            Requirement(evidence, self._least_gain(tree)) if self._needs_evidence else Requirement(evidence, 0).waived()
        )

    def _least_gain(self, tree: Tree) -> float:
        """It is measured by the noise of the median row's leaf, which an outlier does not sway."""
        noise = self._history.noise
        order = noise.argsort()
        rows = (tree.nodes["count"] * ~tree.is_split)[order].cumsum()
        typical = noise[order[rows.searchsorted(rows[-1] / 2)]]
        variance = min(self._regressors.target_spread or np.inf, noise[0])
        return rows[-1] * max(_LEAST_SHARE_OF_ERROR * typical, _LEAST_SHARE_OF_VARIANCE * variance)

    def _describe(self, nodes: Array) -> Floats:
        """Fill in the records of the newest nodes, and return their mean targets, of shape (nodes, 1)."""
        (records, vectors), regressors = self._history.newest, self._regressors
        nodes["feature"], nodes["serial"] = LEAF, self._history.first_newest + np.arange(len(nodes))
        nodes["count"], nodes["weight"] = records["count"], records["weight"] * regressors.mean_weight
        if self._splitter is not None and nodes["depth"][0] < self._params.max_depth:
            is_open = (records["count"] >= self._params.min_split) & (records["error"] > 100 * records["rounding"])
            nodes["feature"][is_open] = OPEN
        return vectors[:, MEANS, TARGET, None] * regressors.scales[TARGET] + regressors.centres[TARGET]


def _with_children(parents: Array, owners: Integers, proposal: Proposal, by_count: bool) -> Array:
    """The records of `parents`, of which `owners` get the proposed splits, and then blank ones for their children."""
    nodes, splits = np.zeros(len(parents) + 2 * len(owners), NODE), proposal.splits.nodes
    nodes[: len(parents)], nodes["depth"][len(parents) :] = parents, parents["depth"][0] + 1
    for field in _SPLIT_FIELDS:
        nodes[field][owners] = splits[field]
    nodes["left"][owners] = np.arange(len(parents), len(nodes), 2)
    weights = proposal.fits.records["count" if by_count else "weight"]  # working weights are not the user's
    heavier_left = weights[::2] > (weights[::2] + weights[1::2]) * (0.5 + TIE)
    nodes["missing_left"][owners] |= heavier_left & ~splits["saw_missing"]
    return nodes
