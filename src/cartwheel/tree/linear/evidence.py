"""Whether a split is worth having, and how far to believe it."""

import math
from typing import NamedTuple

import numpy as np

from cartwheel.arrays import Array, Floats, Integers, Mask
from cartwheel.kernels.linear.shrinkage import COEFFICIENTS
from cartwheel.tree.linear.node_fits import CHILD_PRIOR, Fits
from cartwheel.tree.nodes import Tree
from cartwheel.tree.pruning import pruning_path, strongest_splits, with_alphas

# Growth goes on past one split that lacks evidence, unless the log evidence against it is beyond this.
HOPELESS = -5.0
# In log evidence a row: a split that gains this much on one side needs no support from the pooled error.
_DECISIVE = 0.35
# In the parent's mean squared errors. Noise with light tails hardly ever reaches it.
_MOST_GAIN_OF_A_ROW = 25.0
# A tree must be about seven times as probable as the single equation, which is far easier to read.
_LEAST_TOTAL_EVIDENCE = 2.0
# A barely supported split changes the equation by this share too much. The share falls by e for so much log evidence.
_OVERREACH, _FADING_EVIDENCE = 0.3, 40.0


class Bar(NamedTuple):
    """What some nodes' splits must reach."""

    evidence: Floats  # for each node, after the price of the search within a column
    gain: float

    def is_cleared(self, nodes: Integers, evidence: Floats, gains: Floats) -> Mask:
        return ~(evidence < self.evidence[nodes]) & (gains >= self.gain)


def weighed(children: Array) -> tuple[Floats, Floats]:
    """The log Bayes factor for each pair of children against their parent, and the drop in error.

    The first must hold both if they are equally noisy and if they are not, so that neither a few outliers nor a
    calm corner can win a split.
    """
    counts, after, prior_rows = children["count"], children["penalised"], CHILD_PRIOR.noise_strength
    before, prior = children["inherited"] * (1 - children["parent_forgone"]), prior_rows * children["noise"]
    unlike = (counts + prior_rows) * np.log((before + prior) / (after + prior))
    sides = np.array([counts, before, after, unlike, children["price"], children["inherited"] - children["error"]])
    counts, before, after, unlike, price, gains = sides[:, ::2] + sides[:, 1::2]
    alike = counts * np.log(before / after)
    return np.maximum(np.minimum(alike, unlike), unlike - 2 * _DECISIVE * counts) / 2 - price, gains


def gain_caps(children: Array) -> Floats:
    """For each child, the most that one of its rows' gains may count for."""
    return (_MOST_GAIN_OF_A_ROW * _pair_sums(children["inherited"]) / _pair_sums(children["count"])).repeat(2)


def capped_log_bayes_factors(children: Array, excess: Floats) -> Floats:
    """For each pair of children, the evidence that is left without the `excess` gains, or infinity if there are none."""
    before, excess = _pair_sums(children["inherited"] * (1 - children["parent_forgone"])), _pair_sums(excess)
    fit = _pair_sums(children["count"]) / 2 * np.log(before / (_pair_sums(children["penalised"]) + excess))
    return np.where(excess > 0, fit - _pair_sums(children["price"]), np.inf)


def _pair_sums(values: Floats) -> Floats:
    return values[::2] + values[1::2]


def overreach(fits: Fits, parents: Integers, evidence: Floats) -> Floats:
    """What to take off each node's coefficients because the splits above it were picked for fitting well.

    Children follow the root in pairs, and `evidence` is for the split that made each.
    """
    coefficients = fits.vectors[:, COEFFICIENTS]
    errors, inherited = (fits.records[field][1::2] + fits.records[field][2::2] for field in ("error", "inherited"))
    shares = _OVERREACH * np.exp(-np.maximum(evidence[1::2], 0) / _FADING_EVIDENCE) * np.minimum(errors / inherited, 1)
    excess = coefficients - coefficients[parents]
    excess[1:] *= shares.repeat(2)[:, None]
    for node, parent in enumerate(parents.tolist()):
        excess[node] += excess[parent]
    return excess


def pruned_by_evidence(tree: Tree, evidence: Floats, within_one_error: bool) -> Tree:
    """The subtree with the most evidence, or the smallest whose error is within one standard error of that one's."""
    totals, lefts = np.zeros(len(tree)), tree.nodes["left"].tolist()
    for node in tree.splits[::-1].tolist():
        totals[node] = max(evidence[node] + totals[lefts[node]] + totals[lefts[node] + 1], 0)
    tree = tree.with_field("cost", totals).keeping((totals > 0) & (totals[0] > _LEAST_TOTAL_EVIDENCE))
    if not within_one_error:
        return tree
    # n / 2 × log(error) is a log likelihood, and a mean squared error is known to within a share √(2 / n).
    tree = with_alphas(tree)
    path = pruning_path(tree)
    close = path.error * tree.nodes["weight"][0] <= math.sqrt(tree.nodes["count"][0] / 2)
    return tree.keeping(strongest_splits(tree, int(path.leaves[close.argmax()])))
