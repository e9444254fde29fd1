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
from cartwheel.tree.linear.row_sums import GroupedRows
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
        self._regressors, self._needs_evidence = history.fitter.regressors, history.fitter.settings.chooses_size
        if splitter is not None:
            self._price_of_a_column, self._grids = math.log(len(splitter.features)) / 2, splitter.root_grid[None]

    def root(self) -> Tree:
        nodes = np.zeros(1, NODE)
        return Tree(nodes, self._describe(nodes), NO_LEVELS)

    def expand(self, tree: Tree, frontier: Integers) -> list[Subtrees]:
        parents, values = tree.nodes.take(frontier), tree.values[frontier]
        parents["feature"] = LEAF
        required = self._requirement(tree, frontier)
        done = 1 - parents["count"].sum() / tree.nodes["count"][0]
        with progress.stage("Growing", done, done):  # so that any report within it can cancel
            proposals = self._proposals(frontier, required)
        if proposals:
            proposal = joined_proposals(proposals)
            owners = frontier.searchsorted(self._history.first_newest + proposal.splits.indices)
            evidence, gains = log_bayes_factors(proposal.fits.records)
            evidence, counts = evidence - proposal.prices, proposal.fits.records["count"]
            is_kept = np.minimum(counts[::2], counts[1::2]) >= self._params.min_leaf
            is_kept &= gains * self._regressors.error_unit >= self._params.min_gain * (1 - TIE)
            [kept] = (is_kept & required.is_met(owners, evidence, gains)).nonzero()
        if not proposals or not len(kept):
            return [Subtrees(frontier, Tree(parents, values, NO_LEVELS))]

        proposal, owners = proposal.take(kept), owners[kept]
        self._grouped, self._grids = self._grouped.map(row_sums.children, proposal.splits), proposal.grids
        evidence = np.minimum(evidence[kept], self._capped_evidence(proposal))
        self._history.add(proposal.fits, proposal.moments, frontier[owners], evidence - self._price_of_a_column)
        nodes = _with_children(parents, owners, proposal)
        nodes["gain"][owners], children = gains[kept] * self._regressors.error_unit, nodes[len(frontier) :]
        values = np.concatenate([values, self._describe(children)])
        children["feature"][(evidence < required.evidence[owners]).repeat(2)] = LEAF
        return [Subtrees(frontier, Tree(nodes, values, proposal.splits.levels))]

    def _proposals(self, frontier: Integers, required: Requirement) -> list[Proposal]:
        history, splitter = self._history, self._splitter
        assert splitter is not None

        def propose(span: slice) -> Proposal | None:
            progress.report(0)
            indices, own = frontier[span] - history.first_newest, required._replace(evidence=required.evidence[span])
            moments, fits = history.moments_of(frontier[span]), history.newest.take(indices)
            return splitter.propose(self._grouped, OpenNodes(indices, moments, fits, self._grids[indices], own))

        batches = history.batches(len(frontier), splitter.bytes_per_node)
        return [proposal for proposal in history.threads.map(propose, batches) if proposal is not None]

    def _requirement(self, tree: Tree, frontier: Integers) -> Requirement:
        """The least gain is measured by the noise of the median row's leaf, which an outlier does not sway."""
        if not self._needs_evidence:
            return Requirement(np.full(len(frontier), -np.inf), -np.inf)
        noise = self._history.noise
        order = noise.argsort()
        rows = (tree.nodes["count"] * ~tree.is_split)[order].cumsum()
        typical = noise[order[rows.searchsorted(rows[-1] / 2)]]
        variance = min(self._regressors.target_spread or np.inf, noise[0])
        least_gain = rows[-1] * max(_LEAST_SHARE_OF_ERROR * typical, _LEAST_SHARE_OF_VARIANCE * variance)
        return Requirement(self._price_of_a_column + HOPELESS * (self._history.evidence[frontier] >= 0), least_gain)

    def _capped_evidence(self, applied: Proposal) -> Floats | float:
        """The evidence for splits whose children now hold the rows, if no one row may count for much."""
        if not self._needs_evidence:
            return np.inf
        parents = self._history.newest.vectors[applied.splits.indices.repeat(2), CAPPED]
        projections = residual_projections(applied.fits.vectors[:, CAPPED], parents)
        excess = self._grouped.reduce(row_sums.excess_gains, projections, gain_caps(applied.fits.records))
        return capped_log_bayes_factors(applied.fits.records, excess) - applied.prices

    def _describe(self, nodes: Array) -> Floats:
        """Fill in the records of the newest nodes, and return their mean targets, of shape (nodes, 1)."""
        (records, vectors), regressors = self._history.newest, self._regressors
        nodes["feature"], nodes["serial"] = LEAF, self._history.first_newest + np.arange(len(nodes))
        nodes["count"], nodes["weight"] = records["count"], records["weight"] * regressors.mean_weight
        if self._splitter is not None and nodes["depth"][0] < self._params.max_depth:
            is_open = (records["count"] >= self._params.min_split) & (records["error"] > 100 * records["rounding"])
            nodes["feature"][is_open] = OPEN
        return vectors[:, MEANS, TARGET, None] * regressors.scales[TARGET] + regressors.centres[TARGET]


def _with_children(parents: Array, owners: Integers, proposal: Proposal) -> Array:
    """The records of `parents`, of which `owners` get the proposed splits, and then blank ones for their children."""
    nodes, splits = np.zeros(len(parents) + 2 * len(owners), NODE), proposal.splits.nodes
    nodes[: len(parents)], nodes["depth"][len(parents) :] = parents, parents["depth"][0] + 1
    for field in _SPLIT_FIELDS:
        nodes[field][owners] = splits[field]
    nodes["left"][owners] = np.arange(len(parents), len(nodes), 2)
    weights = proposal.fits.records["weight"]
    heavier_left = weights[::2] > (weights[::2] + weights[1::2]) * (0.5 + TIE)
    nodes["missing_left"][owners] |= heavier_left & ~splits["saw_missing"]
    return nodes
