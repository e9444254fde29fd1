"""The evidence for a split of a model tree. `children` are FIT records, in pairs of a left and a right child."""

import math
from typing import NamedTuple

import numpy as np

from cartwheel.arrays import Array, Floats, Integers, Mask
from cartwheel.kernels.linear.shrinkage import COEFFICIENTS
from cartwheel.kernels.tree.criteria import TIE
from cartwheel.tree.linear.node_fits import CHILD_PRIOR, NodeFits
from cartwheel.tree.nodes import Tree
from cartwheel.tree.pruning import path_of_prices, weakest_link_prices

# Growth goes on past one split that lacks evidence, unless the log evidence against it is beyond this.
HOPELESS = -5.0
# In log evidence a row: a split that gains this much on one side needs no support from the pooled error.
_DECISIVE = 0.35
# In the parent's mean squared errors. Noise with light tails hardly ever reaches it.
MOST_GAIN_OF_A_ROW = 25.0
# A barely supported split changes the equation by this share too much. The share falls by e for so much log evidence.
_SELECTION_BIAS, _FADING_EVIDENCE = 0.3, 40.0


class Requirement(NamedTuple):
    """What some nodes' splits must reach."""

    evidence: Floats  # for each node, after the price of the search within a column
    gain: float

    def waived(self) -> "Requirement":
        return Requirement(np.full(len(self.evidence), -np.inf), -np.inf)

    def is_met(self, nodes: Integers, evidence: Floats, gains: Floats) -> Mask:
        return ~(evidence < self.evidence[nodes]) & (gains >= self.gain)


def log_bayes_factors(children: Array, knows_noise: bool) -> tuple[Floats, Floats]:
    """For each pair of children, the log Bayes factor against their parent, and the drop in squared error.

    The first is the lesser of those with a pooled and with separate noise variances, so that neither a few outliers
    nor a calm corner can win a split.
    """
    if knows_noise:
        return known_noise_factors(children)
    counts, after, prior_rows = children["count"], children["penalised"], CHILD_PRIOR.noise_strength
    before, prior = children["parent_error"] * (1 - children["parent_shrinkage_loss"]), prior_rows * children["noise"]
    separate = (counts + prior_rows) * np.log((before + prior) / (after + prior))
    sides = np.array([counts, before, after, separate, children["price"], children["parent_error"] - children["error"]])
    counts, before, after, separate, price, gains = sides[:, ::2] + sides[:, 1::2]
    pooled = counts * np.log(before / after)
    return np.maximum(np.minimum(pooled, separate), separate - 2 * _DECISIVE * counts) / 2 - price, gains


def known_noise_factors(children: Array) -> tuple[Floats, Floats]:
    """The same where the noise variance is known to be 1."""
    before = children["parent_error"] * (1 - children["parent_shrinkage_loss"])
    evidence = _pair_sums((before - children["penalised"]) / 2 - children["price"])
    return evidence, _pair_sums(children["parent_error"] - children["error"])


def gain_caps(children: Array) -> Floats:
    """For each child, the most that one of its rows' gains may count for."""
    return (MOST_GAIN_OF_A_ROW * _pair_sums(children["parent_error"]) / _pair_sums(children["count"])).repeat(2)


def capped_log_bayes_factors(children: Array, excess: Floats) -> Floats:
    """For each pair, the evidence that is left without the `excess` gains, or infinity if there are none."""
    before, excess = _pair_sums(children["parent_error"] * (1 - children["parent_shrinkage_loss"])), _pair_sums(excess)
    fit = _pair_sums(children["count"]) / 2 * np.log(before / (_pair_sums(children["penalised"]) + excess))
    return np.where(excess > 0, fit - _pair_sums(children["price"]), np.inf)


def _pair_sums(values: Floats) -> Floats:
    return values[::2] + values[1::2]


def selection_bias(fits: NodeFits, parents: Integers, evidence: Floats) -> Floats:
    """What to take off each node's coefficients because the splits above it were picked for fitting well.

    Children follow the root in pairs, and `evidence` is for the split that made each.
    """
    coefficients = fits.vectors[:, COEFFICIENTS]
    children = fits.records[1:]
    error_ratios = np.minimum(_pair_sums(children["error"]) / _pair_sums(children["parent_error"]), 1)
    shares = _SELECTION_BIAS * np.exp(-np.maximum(evidence[1::2], 0) / _FADING_EVIDENCE) * error_ratios
    bias = coefficients - coefficients[parents]
    bias[1:] *= shares.repeat(2)[:, None]
    for node, parent in enumerate(parents.tolist()):
        bias[node] += bias[parent]
    return bias


def supported_splits(tree: Tree, evidence: Floats, within_one_error: bool) -> Mask:
    """Those of the subtree with the most evidence, or of the smallest within one standard error of that one's error."""
    totals, lefts = np.zeros(len(tree)), tree.nodes["left"].tolist()
    for node in tree.splits[::-1].tolist():
        totals[node] = max(evidence[node] + totals[lefts[node]] + totals[lefts[node] + 1], 0)
    kept = totals > 0
    if not within_one_error:
        return kept
    # n / 2 × log(error) is a log likelihood, and a mean squared error is known to within a share √(2 / n).
    order, best, prices = tree.reachable(kept), tree.keeping(kept), np.zeros(len(tree))
    prices[order] = weakest_link_prices(best, totals[order])
    path = path_of_prices(prices[order][best.is_split], 0)
    return prices > path.alpha[np.argmax(path.error <= math.sqrt(tree.nodes["count"][0] / 2))] * (1 + TIE)
