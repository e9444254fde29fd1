"""Growth of a model tree, a level at a time: choose each open node's split, fit its children, and weigh the evidence."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from cartwheel.arrays import Array, Floats, Integers, Mask
from cartwheel.data.blocks import Blocks
from cartwheel.data.threads import spans
from cartwheel.kernels.records import LEAF, NODE, OPEN
from cartwheel.kernels.tree.criteria import TIE, Rule
from cartwheel.tree.linear import fits as fitting
from cartwheel.tree.linear import passes
from cartwheel.tree.linear.fits import evidence, flat_fit, plain_fits, shrunk_fits, spread_of
from cartwheel.tree.linear.passes import Level, Splits
from cartwheel.tree.linear.regressors import CONSTANT, TARGET, Regressors
from cartwheel.tree.linear.terms import shortened
from cartwheel.tree.nodes import NO_LEVELS, Shoot, Tree
from cartwheel.tree.settings import TreeSettings

_BYTES_AT_ONCE = 1 << 25
# Growth goes on past a split with no evidence for it, once, unless the evidence is this far against it.
_HOPELESS = -5.0
_LOOK = 1
_PEN = 0.0
# A split must cut this share of a typical tree's error, and this share of the target's variance.
_LEAST_SHARE_OF_ERROR = 1e-4
_LEAST_SHARE_OF_VARIANCE = 1e-7
_TRIAL_REGRESSORS = 24
_MOST_REGRESSORS = 256
_ROWS_PER_REGRESSOR = 20
_TRIAL_ROUNDS = 3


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

    def propose(
        self, level: Blocks[Level], nodes: Nodes, bar: Callable[[Array, Floats, Integers], Mask]
    ) -> Proposal | None:
        """`bar(children's fits, prices, places)` says which splits are worth more work."""

    def descend(self, splits: Splits) -> None:
        """Learn that the children of these splits are now the newest nodes."""


@dataclass(frozen=True)
class Fitter:
    """Fits equations as the settings ask."""

    regressors: Regressors
    settings: TreeSettings

    def root(self, moments: Floats, counts: Integers) -> Array:
        flat = flat_fit(moments, counts)
        if not isinstance(self.settings.ridge, str):
            return plain_fits(self.regressors, moments, counts, flat, self.settings.ridge)
        return shrunk_fits(
            self.regressors, moments, counts, flat, np.array([CONSTANT]), fitting.ROOT_PRIOR, len(self.regressors)
        )

    def children(self, moments: Floats, counts: Integers, parents: Array, features: Integers, trial: bool) -> Array:
        """Two for each parent. A `trial` is quicker and rougher."""
        parents = parents.repeat(2)
        if not isinstance(self.settings.ridge, str):
            return plain_fits(self.regressors, moments, counts, parents, self.settings.ridge)
        prior, most = (
            fitting.CHILD_PRIOR,
            int(np.clip(counts.max() // _ROWS_PER_REGRESSOR, _TRIAL_REGRESSORS, _MOST_REGRESSORS)),
        )
        if trial:
            prior, most = prior._replace(rounds=_TRIAL_ROUNDS), _TRIAL_REGRESSORS
        return shrunk_fits(
            self.regressors, moments, counts, parents, self.regressors.own[features].repeat(2), prior, most
        )

    def shortened(self, moments: Floats, parent_moments: Floats, fits: Array) -> Floats:
        return shortened(
            self.regressors, moments, parent_moments, fits, self.settings.drop_terms, self.settings.max_terms
        )


class LinearSearch:
    """A node's `first_row` is its line in `records`, which outlast pruning."""

    def __init__(
        self, level: Blocks[Level], fitter: Fitter, splitter: Splitter | None, rule: Rule, columns: int
    ) -> None:
        self._level, self._fitter, self._splitter, self._rule = level, fitter, splitter, rule
        self._regressors = fitter.regressors
        self._price = _PEN + np.log(max(columns, 1)) / 2
        self._weighs = fitter.settings.pruning is not None and not fitter.settings.ccp_alpha
        vectors = [(name, float, (len(self._regressors),)) for name in ("coefficients", "means")]
        numbers = [(name, float) for name in ("noise", "evidence", "doubts")]
        self.records = np.zeros(0, vectors + numbers)
        self._first_newest = 0
        self._least_gain = 0.0

    def root(self) -> Tree:
        moments, counts = self._level.reduce(passes.moments_of, self._regressors.width)
        self._fits, self._moments = self._fitter.root(moments, counts), list(moments)
        nodes, values, self.records = self._described(moments, moments, self._fits, np.zeros(1, int), 0)
        return Tree(nodes, values, NO_LEVELS)

    def expand(self, tree: Tree, frontier: Integers) -> list[Shoot]:
        assert self._splitter is not None
        self._least_gain = self._least_useful_gain(tree) if self._weighs else 0.0
        shoots, kept, moments, fits, records = [], [], [], [], [self.records]
        size = len(tree)
        for span in spans(len(frontier), max(1, _BYTES_AT_ONCE // self._splitter.bytes_per_node)):
            at = frontier[span]
            places = at - self._first_newest
            nodes = Nodes(places, np.stack([self._moments[place] for place in places]), self._fits.take(places))
            parents = tree.nodes.take(at)
            parents["feature"] = LEAF
            proposal = self._splitter.propose(self._level, nodes, self._clears_bar)
            if proposal is None or not len((proposal := self._accepted(proposal)).prices):
                shoots.append(Shoot(at, Tree(parents, tree.values[at], NO_LEVELS)))
                continue
            splits, split = proposal.splits, places.searchsorted(proposal.splits.places)
            depths = np.repeat(parents["depth"][split] + 1, 2)
            children, values, record = self._described(
                proposal.moments, nodes.moments[split.repeat(2)], proposal.fits, depths, size
            )
            for field in ("feature", "threshold", "level_start", "level_stop", "missing_left", "saw_missing"):
                parents[field][split] = splits.nodes[field]
            parents["left"][split] = len(at) + 2 * np.arange(len(split))
            parents["gain"][split] = _gains(proposal.fits) * self._regressors.error_unit
            heavier_left = children["weight"][::2] > parents["weight"][split] * (0.5 + TIE)
            parents["missing_left"][split] |= heavier_left & ~splits.nodes["saw_missing"]
            support = self.records["evidence"][at[split]] = evidence(proposal.fits) - proposal.prices - self._price
            record["doubts"] = np.repeat((self.records["doubts"][at[split]] + 1) * (support < 0), 2)
            shoots.append(
                Shoot(
                    at,
                    Tree(
                        np.concatenate([parents, children], dtype=NODE),
                        np.vstack([tree.values[at], values]),
                        splits.levels,
                    ),
                )
            )
            kept.append(splits)
            moments += list(proposal.moments)
            fits.append(proposal.fits)
            records.append(record)
            size += len(children)
        if kept:
            splits = _joined(kept)
            self._level = self._level.map(passes.next_level, splits)
            self._splitter.descend(splits)
            self._moments, self._fits, self.records = moments, np.concatenate(fits), np.concatenate(records)
            self._first_newest = len(tree)
        return shoots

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
        bar = np.where(self.records["doubts"][places + self._first_newest] >= _LOOK, 0, _HOPELESS)
        return (evidence(children) - prices - self._price >= bar) & (_gains(children) >= self._least_gain)

    def _accepted(self, proposal: Proposal) -> Proposal:
        splits, fits = proposal.splits, proposal.fits
        accepted = self._clears_bar(fits, proposal.prices, splits.places)
        accepted &= _gains(fits) * self._regressors.error_unit >= self._rule.min_gain * (1 - TIE)
        accepted &= fits["count"].reshape(-1, 2).min(axis=1) >= self._rule.min_leaf
        if accepted.all():
            return proposal
        kept, sides = np.flatnonzero(accepted), np.flatnonzero(accepted.repeat(2))
        return Proposal(splits.take(kept), proposal.prices[kept], proposal.moments[sides], fits.take(sides))

    def _described(
        self, moments: Floats, parent_moments: Floats, fits: Array, depths: Integers, first: int
    ) -> tuple[Array, Floats, Array]:
        """The NODE records, values and own records of new nodes."""
        regressors, spread = self._regressors, spread_of(moments)
        nodes, records = np.zeros(len(fits), NODE), np.zeros(len(fits), self.records.dtype)
        splittable = (fits["count"] >= self._rule.min_split) & (depths < self._rule.max_depth)
        splittable &= (fits["error"] > 100 * fits["rounding"]) & (self._splitter is not None)
        nodes["feature"], nodes["depth"] = np.where(splittable, OPEN, LEAF), depths
        nodes["count"], nodes["weight"] = fits["count"], spread.weights * regressors.mean_weight
        nodes["first_row"] = first + np.arange(len(fits))
        records["coefficients"] = self._fitter.shortened(moments, parent_moments, fits)[:, : len(regressors)]
        records["means"], records["noise"] = spread.means[:, : len(regressors)], fits["noise"]
        return nodes, spread.means[:, TARGET, None] * regressors.scales[TARGET] + regressors.centres[TARGET], records


def _gains(children: Array) -> Floats:
    return (children["inherited"] - children["error"]).reshape(-1, 2).sum(axis=1)


def _joined(parts: list[Splits]) -> Splits:
    if len(parts) == 1:
        return parts[0]
    nodes = np.concatenate([part.nodes for part in parts], dtype=NODE)
    offsets = np.repeat(np.cumsum([0] + [len(part.levels) for part in parts[:-1]]), [len(part.nodes) for part in parts])
    nodes["level_start"] += offsets
    nodes["level_stop"] += offsets
    return Splits(
        np.concatenate([part.places for part in parts]), nodes, np.concatenate([part.levels for part in parts])
    )
