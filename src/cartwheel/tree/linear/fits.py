"""The equation of a node, from its moments and its parent's equation. Every function takes many nodes at once."""

from functools import cache
from typing import NamedTuple

import numpy as np

from cartwheel.arrays import Array, Floats, Integers
from cartwheel.kernels.linear import ridge as kernels
from cartwheel.kernels.linear.ridge import COLLINEAR, RIDGE, Prior
from cartwheel.kernels.linear.vectors import padded
from cartwheel.tree.linear.regressors import CONSTANT, FIRST, LEAST_LEVEL_ROWS, TARGET, Regressors

ROOT_PRIOR = Prior(scale=1.0, scale_strength=1.0, group_strength=2.0, noise_strength=2.0, rounds=30)
CHILD_PRIOR = Prior(scale=0.1, scale_strength=2.0, group_strength=1.0, noise_strength=10.0, rounds=30)
# Sums of squares carry rounding errors of about this share of their size.
ROUNDING = 1e-14

# Of a change's prior variance, in the units of `change_shares`: the part that is spread evenly over the columns,
# and that of a step. A rescaling, and the slope in the column that was split, each get 1.
_EVEN_SHARE = 0.3
_STEP_SHARE = 0.3
_FLAG_VARIANCE = 0.1  # added to an indicator's, so that a rare one is not taken for a narrow column
# In log evidence a row: a split that gains this much on one side needs no support from the pooled error.
_DECISIVE = 0.35
_MOST_FORGONE = 0.5  # an exact fit leaves only rounding errors, of which any share may seem forgone
# The rows of a ridge system before the regressors: the residual, a step, and a rescaling of the parent's equation.
_LEAD = 3


@cache
def fit_record(width: int) -> np.dtype:
    # The equation that children are shrunk toward, its coefficients' variances, and what a cap on terms leaves of it.
    vectors = ("coefficients", "uncertainty", "capped")
    numbers = ("count", "spent", "noise", "rounding", "error", "inherited", "penalised", "price")
    # The share of its error that the equation, and its parent's, would shed if its shrinkage were undone.
    shares = ("forgone", "parent_forgone")
    return np.dtype([(name, float, (width,)) for name in vectors] + [(name, float) for name in numbers + shares])


class Spread(NamedTuple):
    weights: Floats
    means: Floats
    variances: Floats  # 0 for what cannot be a term: the target, and regressors that do not vary


def spread_of(moments: Floats) -> Spread:
    spread = Spread(np.empty(len(moments)), np.empty(moments.shape[:2]), np.empty(moments.shape[:2]))
    kernels.measure_spreads(moments, 1e3 * ROUNDING, *spread)
    spread.variances[:, :FIRST] = 0
    return spread


def centred(moments: Floats, spread: Spread) -> Floats:
    """Sums of products about the means."""
    products = moments[:, :, :1] * spread.means[:, None, :]
    return np.subtract(moments, products, out=products)


def products(vectors: Floats, matrices: Floats) -> Floats:
    found = np.zeros(vectors.shape)
    kernels.multiply_all(vectors, matrices, found)
    return found


def residual_of(coefficients: Floats) -> Floats:
    """The weights on the regressors that give a row's residual."""
    residual = -coefficients
    residual[..., TARGET] = 1
    return residual


def slopes_of(coefficients: Floats, spread: Spread) -> Floats:
    """The weights on the regressors that give a row's prediction less the mean one."""
    slopes = coefficients * (spread.variances > 0)
    slopes[:, CONSTANT] = -np.einsum("nk,nk->n", slopes, spread.means)
    return slopes


def change_shares(regressors: Regressors, fits: Array, spread: Spread) -> tuple[Floats, Floats]:
    """How a change of unit variance is expected to fall on the coefficients, and the variance that each then adds.

    Columns that matter to the equation are the likeliest to matter differently in a part of it.
    """
    varies = spread.variances > 0
    effects = np.sqrt(regressors.group_sums((fits["coefficients"] ** 2 + fits["uncertainty"]) * spread.variances))
    variances = regressors.group_sums(spread.variances) + ~varies
    within = spread.variances / variances
    totals = [np.maximum(part.sum(axis=1, keepdims=True), 1e-300) for part in (effects * within, within)]
    relevance = ((1 - _EVEN_SHARE) * effects / totals[0] + _EVEN_SHARE / totals[1]) * varies
    return relevance / (variances + _FLAG_VARIANCE * regressors.is_flag), relevance * within


def flat_fit(moments: Floats, counts: Integers) -> Array:
    """The mean, which stands as the root's parent."""
    fits, spread = np.zeros(len(moments), fit_record(moments.shape[1])), spread_of(moments)
    fits["count"], fits["coefficients"][:, CONSTANT] = counts, spread.means[:, TARGET]
    fits["noise"] = np.maximum(moments[:, TARGET, TARGET] / spread.weights - spread.means[:, TARGET] ** 2, 0) / 2
    return fits


def shrunk_fits(
    regressors: Regressors,
    moments: Floats,
    counts: Integers,
    parents: Array,
    own: Integers,
    prior: Prior,
    most: int | Integers,
) -> Array:
    """Each parent's equation plus a ridge regression of its residuals, on at `most` so many regressors.

    `own` is the regressor on which each parent was split.
    """
    spread, each = spread_of(moments), np.arange(len(moments))[:, None]
    if prior is not ROOT_PRIOR:  # to fit rare levels again, on the same rows, would undo their shrinkage
        spread.variances[:, regressors.rare] = 0
    fits, lead, crossed = _inherited_fits(moments, counts, parents, spread)
    if prior is not ROOT_PRIOR:  # or a split could win by leaving an outlier alone in its level
        spread.variances[regressors.is_flag & (spread.means * counts[:, None] < LEAST_LEVEL_ROWS - 0.5)] = 0
    shares, relevance = change_shares(regressors, fits, spread)
    own_variances = spread.variances[each, own[:, None]]
    shares[each, own[:, None]] += 1 / np.where(own_variances > 0, own_variances, np.inf)
    relevance[each, own[:, None]] += own_variances > 0
    if (
        np.min(most) < len(regressors) - FIRST
    ):  # a regressor that the residuals plainly follow gets in, however irrelevant
        scores = (crossed[:, 0] - crossed[:, 0, :1] * spread.means) ** 2 / (spread.variances + 1e-300)
        excess = scores / (spread.weights * (parents["noise"] + fits["rounding"]))[:, None] - 2 * np.log(
            len(regressors)
        )
        relevance += (
            np.where(shares > 0, np.maximum(excess - 4, 0), 0) * (np.count_nonzero(shares, axis=1) > most)[:, None]
        )
    used = min(int(np.max(most)), len(regressors) - FIRST)
    chosen = np.argsort(-relevance, axis=1, kind="stable")[:, :used].copy()
    means = spread.means[each, chosen]

    size = _LEAD + used
    systems = np.zeros((len(moments), size, padded(size)))
    kernels.gather_systems(moments, lead, crossed, chosen, means, systems)
    systems[:, 2, 2] = np.abs(systems[:, 2, 2])
    all_shares, groups = np.ones((len(moments), size)), np.zeros((len(moments), size), np.int64)
    all_shares[:, 1], all_shares[:, _LEAD:] = _STEP_SHARE, shares[each, chosen]
    all_shares[:, 2] = spread.weights / np.maximum(systems[:, 2, 2], 1e-100)
    groups[:, 2], groups[:, _LEAD:] = 1, regressors.groups[chosen]

    ridges, found = np.zeros(len(moments), RIDGE), np.zeros((len(moments), 3, size))
    ridges["size"] = _LEAD + np.minimum(np.count_nonzero(relevance, axis=1), most)
    spent = parents["spent"] * counts / parents["count"]
    ridges["rows"], ridges["noise"], ridges["least_noise"] = counts - spent, parents["noise"], fits["rounding"] / counts
    work, pools = np.zeros(systems.shape[1:]), np.zeros((3, regressors.width))
    kernels.fit_ridges(systems, all_shares, groups, prior, ridges, found, work, pools)

    changes, variances = found[:, 0], found[:, 1]
    coefficients, uncertainty = fits["coefficients"], fits["uncertainty"]
    coefficients += changes[:, 2:3] * lead[:, 2]
    coefficients[each, chosen] += changes[:, _LEAD:]
    coefficients[:, CONSTANT] += changes[:, 1] - np.einsum("nk,nk->n", changes[:, _LEAD:], means)
    uncertainty[:] = parents["uncertainty"] + variances[:, 2:3] * lead[:, 2] ** 2
    uncertainty[each, chosen] += variances[:, _LEAD:]
    for field in ("noise", "error", "penalised", "price"):
        fits[field] = ridges[field]
    fits["capped"] = coefficients
    fits["spent"] = spent + ridges["freedom"]
    return fits


def forgone_shares(regressors: Regressors, moments: Floats, fits: Array) -> Floats:
    """The share of each fit's error that rescaling its levels' terms, and its other terms, would remove."""
    spread = spread_of(moments)
    spread.variances[:, regressors.rare] = 0
    parts = slopes_of(fits["coefficients"], spread)[:, None] * [regressors.is_level, ~regressors.is_level]
    parts[..., CONSTANT] = -np.einsum("nik,nk->ni", parts[..., FIRST:], spread.means[:, FIRST:])
    crossed = products(parts, moments)
    followed = np.einsum("nik,nk->ni", crossed, residual_of(fits["coefficients"]))
    sizes = np.abs(np.einsum("nik,nik->ni", crossed, parts)) + fits["rounding"][:, None]
    return np.minimum((followed**2 / sizes).sum(axis=1) / (fits["error"] + fits["rounding"]), _MOST_FORGONE)


def plain_fits(regressors: Regressors, moments: Floats, counts: Integers, parents: Array, ridge: float) -> Array:
    """Ordinary ridge regressions on standardised regressors; with no penalty, least squares."""
    spread, size = spread_of(moments), len(regressors) - TARGET
    fits = _inherited_fits(moments, counts, parents, spread)[0]
    systems = np.zeros((len(moments), size, padded(size)))
    systems[:, :, :size] = centred(moments, spread)[:, TARGET : len(regressors), TARGET : len(regressors)]
    variances, terms = spread.variances[:, TARGET : len(regressors)], np.arange(1, size)
    penalties = ridge / regressors.mean_weight * variances
    systems[:, terms, terms] += penalties[:, 1:]
    bars = np.where(variances > 0, COLLINEAR * variances * spread.weights[:, None], np.inf)
    kernels.solve_all(systems, size, bars)
    slopes, inverses = systems[:, 1:, 0], systems[:, terms, terms]
    fits["coefficients"] = 0
    fits["coefficients"][:, FIRST : len(regressors)] = slopes
    fits["coefficients"][:, CONSTANT] = -np.einsum("nk,nk->n", -residual_of(fits["coefficients"]), spread.means)
    fits["capped"] = fits["coefficients"]
    fits["spent"] = 1 + ((inverses > 0) - inverses * penalties[:, 1:]).sum(axis=1)
    fits["error"] = np.maximum(systems[:, 0, 0] - (slopes**2 * penalties[:, 1:]).sum(axis=1), 0)
    fits["penalised"] = np.maximum(fits["error"], fits["rounding"])
    fits["noise"] = fits["penalised"] / np.maximum(counts - fits["spent"], 1)
    fits["uncertainty"][:, FIRST : len(regressors)] = inverses * fits["noise"][:, None]
    # Schwarz's price, of which each side's parent has paid half. A side with no rows to spare proves nothing.
    fits["price"] = np.where(counts > fits["spent"] + 1, fits["spent"] / 4 * np.log(parents["count"]), np.inf)
    return fits


def _inherited_fits(moments: Floats, counts: Integers, parents: Array, spread: Spread) -> tuple[Array, Floats, Floats]:
    """The parents' equations on these rows; a ridge system's leading directions; their products with the rest."""
    fits, lead = np.zeros(len(moments), parents.dtype), np.zeros((len(moments), _LEAD, moments.shape[1]))
    fits["count"], fits["coefficients"] = counts, parents["coefficients"]
    fits["uncertainty"], fits["parent_forgone"] = parents["uncertainty"], parents["forgone"]
    lead[:, 0], lead[:, 1, CONSTANT] = residual_of(parents["coefficients"]), 1
    lead[:, 2] = slopes_of(parents["coefficients"], spread)
    crossed = products(lead, moments)
    fits["rounding"] = ROUNDING * np.abs(np.einsum("nk,nk,nkk->n", lead[:, 0], lead[:, 0], moments)) + 1e-100
    fits["inherited"] = np.maximum(np.einsum("nk,nk->n", crossed[:, 0], lead[:, 0]), fits["rounding"])
    return fits, lead, crossed


def errors_of(coefficients: Floats, moments: Floats) -> Floats:
    residuals = residual_of(coefficients)[:, None]
    return np.einsum("nik,nik->n", products(residuals, moments), residuals)


def gains(children: Array) -> Floats:
    """The drop in error from each parent's equation to those of its pair of children."""
    return (children["inherited"] - children["error"]).reshape(-1, 2).sum(axis=1)


def evidence(children: Array) -> Floats:
    """The log Bayes factor for each pair of children against their parent.

    It must hold both if they are equally noisy and if they are not, so that neither a few outliers nor a
    calm corner can win a split.
    """
    count, before, after, price, noise = (
        children[field].reshape(-1, 2) for field in ("count", "inherited", "penalised", "price", "noise")
    )
    before = before * (1 - children["parent_forgone"].reshape(-1, 2))
    alike = count.sum(axis=1) * np.log(before.sum(axis=1) / after.sum(axis=1))
    prior_rows = CHILD_PRIOR.noise_strength
    unlike = ((count + prior_rows) * np.log((before + prior_rows * noise) / (after + prior_rows * noise))).sum(axis=1)
    return np.maximum(np.minimum(alike, unlike), unlike - 2 * _DECISIVE * count.sum(axis=1)) / 2 - price.sum(axis=1)
