"""Growth of a model tree by any loss but squared error. Splits are proposed as for least squares, on working rows."""

import numpy as np

from cartwheel.arrays import Floats, Integers
from cartwheel.data.blocks import Blocks
from cartwheel.kernels.linear.shrinkage import CAPPED
from cartwheel.kernels.tree.criteria import SplitParams
from cartwheel.tree.linear import newton, row_sums
from cartwheel.tree.linear.evidence import Requirement, known_noise_factors
from cartwheel.tree.linear.growth import LinearGrower
from cartwheel.tree.linear.history import FitHistory
from cartwheel.tree.linear.newton import Scale, Solution, stacked
from cartwheel.tree.linear.node_fits import NodeFits
from cartwheel.tree.linear.row_sums import GroupedRows, NodeSplits
from cartwheel.tree.linear.splitters import Proposal, Splitter, joined_proposals
from cartwheel.tree.nodes import Tree

# With many classes, each one's equation proposes a split, and so many of those are tried on all the equations.
_SPLITS_TRIED = 3
_MOST_ROUNDS = 5  # of fitting those equations in turn, which settles slowly and gains nothing from more
_LEAST_SHARE_OF_DEVIANCE = 1e-4  # that a split must cut, for the sake of readers


class NewtonGrower(LinearGrower):
    """`raw` holds the rows unweighted, and `root` their fits. There is a history for each equation of a node."""

    def __init__(
        self,
        raw: Blocks[GroupedRows],
        root: Solution,
        scale: Scale,
        histories: list[FitHistory],
        splitter: Splitter | None,
        params: SplitParams,
    ) -> None:
        super().__init__(root.grouped, histories[0], splitter, params)
        self.histories, self._raw, self._scale = histories, raw, scale
        self._root_deviance = float(root.end[0] * scale.dispersion)
        self._dispersions = root.dispersions  # of each node: the sum of its rows' estimates
        self._row_count = float(histories[0].newest.records["count"][0])
        self._total_dispersion = float(root.dispersions[0])  # over the leaves

    @property
    def gain_unit(self) -> float:
        return self._scale.dispersion * self._scale.mean_weight / (2 if self._scale.loss.predicts_classes else 1)

    def add_given(self, splits: NodeSplits, parents: Integers) -> None:
        start = stacked([history.newest for history in self.histories])[splits.indices.repeat(2)]
        self._record(self._solve(splits, start), parents, np.full(len(parents), np.inf))

    def _least_gain(self, tree: Tree) -> float:
        return _LEAST_SHARE_OF_DEVIANCE * self._root_deviance / self._scale.dispersion

    def _best_splits(self, frontier: Integers, required: Requirement) -> tuple[Proposal, Floats, Floats] | None:
        if len(self.histories) == 1:
            return super()._best_splits(frontier, required)
        point, lenient = stacked([history.newest for history in self.histories]), required.waived()
        proposals: list[Proposal] = []
        for equation, history in enumerate(self.histories):
            grouped, moments, *_ = newton.linearise(self._raw, point, equation, self._scale)
            history.replace_newest(moments)
            proposals += self._proposals(grouped, history, frontier, lenient)
        if not proposals:
            return None
        offered = joined_proposals(proposals)
        tried = offered.take(_best_of_each(offered, known_noise_factors(offered.fits.records)[0], _SPLITS_TRIED))
        parents, features = tried.splits.indices.repeat(2), tried.splits.nodes["feature"].repeat(2)
        totals = np.zeros((2, len(tried.prices)))
        for equation, history in enumerate(self.histories):
            grouped = self._raw.map(newton.working_rows, point, equation, self._scale)
            moments, counts = grouped.reduce(row_sums.moments_of_children, tried.splits, point.shape[2])
            fits = history.fitter.trials(history.newest.take(parents), moments, counts, features)
            totals += known_noise_factors(fits.records)
        best = _best_of_each(tried, totals[0], 1)
        return tried.take(best), totals[0, best] - tried.prices[best], totals[1, best]

    def _add_children(self, proposal: Proposal, parents: Integers, evidence: Floats) -> Floats:
        newest, indices = [history.newest for history in self.histories], proposal.splits.indices.repeat(2)
        first = stacked([proposal.fits]) if len(newest) == 1 else stacked(newest)[indices]
        solution = self._solve(proposal.splits, first)
        records = [fits.records for fits in solution.fits]
        # Any two children could gain what undoing their parent's shrinkage does.
        unearned = sum(own["parent_error"] * own["parent_shrinkage_loss"] + 2 * own["price"] for own in records)
        sides = (solution.start - solution.end - solution.excess - unearned) / 2
        evidence = sides[::2] + sides[1::2] - proposal.prices
        self._record(solution, parents, evidence - self._price_of_a_column)
        return evidence

    def _solve(self, splits: NodeSplits, first: Floats) -> Solution:
        self._raw = self._raw.map(row_sums.children, splits)
        parents = [history.newest.take(splits.indices.repeat(2)) for history in self.histories]
        fitter, features, every = self.histories[0].fitter, splits.nodes["feature"].repeat(2), np.arange(len(first))

        def fit(equation: int, moments: Floats, counts: Integers) -> NodeFits:
            return fitter.children(parents[equation].take(every), moments, counts, features)

        most_steps = (newton.MOST_STEPS if len(parents) == 1 else _MOST_ROUNDS) if fitter.shrinks else None
        return newton.solve(self._raw, fit, first, stacked(parents, CAPPED), self._scale, most_steps)

    def _record(self, solution: Solution, parents: Integers, evidence: Floats) -> None:
        self._grouped = solution.grouped
        if self._scale.loss.has_dispersion:
            self._total_dispersion += solution.dispersions.sum() - self._dispersions[parents].sum()
            self._dispersions = np.append(self._dispersions, solution.dispersions)
            dispersion = max(self._total_dispersion / self._row_count, self._scale.dispersion / 100)
            self._scale = self._scale._replace(dispersion=dispersion)
        for history, fits, moments in zip(self.histories, solution.fits, solution.moments, strict=True):
            history.add(fits, list(moments), parents, evidence)


def _best_of_each(proposal: Proposal, evidence: Floats, most: int) -> Integers:
    """The indices of the `most` best splits of each node, in the order of the nodes."""
    order = np.lexsort((proposal.prices - evidence, proposal.splits.indices))
    nodes = proposal.splits.indices[order]
    return order[np.arange(len(order)) - nodes.searchsorted(nodes) < most]
