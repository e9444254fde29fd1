"""Short equations: the few terms that predict nearly as the whole fitted equation does."""

import numpy as np

from cartwheel.arrays import Array, Floats, Mask
from cartwheel.kernels.linear import terms as kernels
from cartwheel.kernels.linear.matrices import products
from cartwheel.kernels.linear.shrinkage import COEFFICIENTS, MEANS, UNCERTAINTY, VARIANCES
from cartwheel.kernels.linear.vectors import CONSTANT, padded
from cartwheel.tree.linear.regressors import Regressors

# A term must cut its leaf's squared error by this share, and its coefficient be so many standard errors from 0.
_LEAST_SHARE = 0.001
_LEAST_STANDARD_ERRORS = 1.6
# Rare events are nearly all noise, so for working rows this share of what the equation explains is enough.
_ENOUGH_OF_EXPLAINED = 0.005
# Among many levels of pure noise, some would pass for terms. So their coefficients, in standard errors, must have
# this mean square, or else lie so far from 0.
_MANY_LEVELS, _LEAST_MEAN_SQUARE, _STANDING_OUT = 10, 0.5, 3.0
# A term must bring this share of its own variance, or its coefficient could be huge and cancel another's.
_DISTINCT = 1e-9
# A level that none of a leaf's rows have keeps its inherited term if that is so many times the noise.
_LEAST_ABSENT_EFFECT = 1.5
# A leaf's covariances are steadied by so many rows' worth of its parent's.
_PARENT_ROWS = 10.0
# Moving a coefficient by its own size costs this much noise variance, so none grows huge to stand in for others.
_STIFFNESS = 0.5


def selected_terms(
    regressors: Regressors,
    fits: Array,
    vectors: Floats,
    moments: Floats,
    parent_moments: Floats,
    drop: bool,
    most: int | None,
    signs: Floats,
    knows_noise: bool,
) -> Floats:
    """Shape (nodes, regressors): the coefficients of the short equations.

    With `drop`, terms that do not pay their way are 0. So are all but the `most` useful columns, and any that would
    go against its one of `signs`.
    """
    means, uncertainty, noise = vectors[:, MEANS], vectors[:, UNCERTAINTY], fits["noise"][:, None]
    measured = _against_baselines(regressors, vectors[:, COEFFICIENTS], means)
    if drop and regressors.has_levels:
        measured = measured * ~_are_noise(regressors, vectors)
    eligible = (vectors[:, VARIANCES] > 0) & (measured != 0)
    is_wrong = eligible & (measured * signs < 0)
    while True:
        eligible &= ~is_wrong
        slopes = measured * eligible
        if drop or most is not None:
            systems = _systems(fits, moments, parent_moments, slopes, uncertainty, eligible)
            prices = (
                _prices(fits, vectors, systems[:, 0, 0] if knows_noise else np.inf) * drop
                + 1e-3 * fits["rounding"][:, None]
            )
            slopes = _paying_terms(regressors, systems, prices, _promising_terms(systems, prices), most)
        if not (is_wrong := slopes * signs < 0).any():
            break
    if regressors.has_levels:
        absent = regressors.is_level & (means == 0) & (uncertainty > 0)
        absent &= measured**2 > _LEAST_ABSENT_EFFECT**2 * (noise + uncertainty) * drop
        slopes += measured * (absent if most is None else absent & (regressors.group_sums(np.abs(slopes)) > 0))
    slopes[:, CONSTANT] = np.vecdot(vectors[:, COEFFICIENTS] - slopes, means)
    return slopes


def _are_noise(regressors: Regressors, vectors: Floats) -> Mask:
    """Shape (nodes, regressors): the levels of a long list that does nothing as a whole, but for any that stand out."""
    is_present = regressors.is_level & (vectors[:, VARIANCES] > 0)
    squares = vectors[:, COEFFICIENTS] ** 2 / (vectors[:, UNCERTAINTY] + 1e-200)
    is_long = regressors.is_level & (np.bincount(regressors.groups)[regressors.groups] >= _MANY_LEVELS)
    is_faint = regressors.group_sums((squares - _LEAST_MEAN_SQUARE) * is_present) < 0
    return is_long & is_faint & (squares < _STANDING_OUT**2)


def _systems(
    fits: Array, moments: Floats, parent_moments: Floats, slopes: Floats, uncertainty: Floats, eligible: Mask
) -> Floats:
    """The covariance matrices for regressing the whole equation's predictions on the eligible terms."""
    share = _PARENT_ROWS / parent_moments[:, CONSTANT, CONSTANT] * fits["weight"] / fits["count"]
    systems = np.zeros(moments.shape)
    kernels.add_covariances(moments, eligible.astype(float), systems)
    kernels.add_covariances(parent_moments, share[:, None] * eligible, systems)
    diagonal = np.einsum("nkk->nk", systems)
    diagonal += _STIFFNESS * fits["noise"][:, None] / np.where(eligible, slopes**2 + uncertainty, np.inf)
    systems[:, 0] = systems[:, :, 0] = crossed = products(slopes[:, None].copy(), systems)[:, 0]
    systems[:, 0, 0] = np.vecdot(crossed, slopes)
    return systems


def _prices(fits: Array, vectors: Floats, explained: Floats | float) -> Floats:
    """The drop in error that each term must bring. One that ancestors' rows have settled needs less support."""
    noise = fits["noise"][:, None]
    doubt = np.minimum(vectors[:, UNCERTAINTY] * vectors[:, VARIANCES] * fits["weight"][:, None], noise)
    least = np.minimum(_LEAST_SHARE * fits["noise"] * fits["count"], _ENOUGH_OF_EXPLAINED * explained)
    return np.maximum(_LEAST_STANDARD_ERRORS**2 * doubt, least[:, None])


def _promising_terms(systems: Floats, prices: Floats) -> Mask:
    variances, chosen = systems.diagonal(axis1=1, axis2=2), np.zeros(prices.shape, bool)
    left = np.stack([variances, systems[:, 0], _DISTINCT * variances], axis=1)
    kernels.add_terms(systems, prices, left, chosen, np.empty(systems.shape[1:]))
    return chosen


def _paying_terms(regressors: Regressors, systems: Floats, prices: Floats, chosen: Mask, most: int | None) -> Floats:
    """The coefficients of those chosen terms that pay their price, and whose columns are among the `most` useful."""
    chosen[:, 0] = True  # the response
    sizes, each = chosen.sum(axis=1), np.arange(len(chosen))[:, None]
    members = (~chosen).argsort(kind="stable")[:, : padded(sizes.max())]
    systems = systems[each[..., None], members[..., None], members[:, None]] * chosen[each, members, None]
    zeros, slopes = np.zeros((1, regressors.width)), np.zeros(chosen.shape)
    kernels.drop_terms(systems, sizes, prices[each, members], zeros)
    if most is not None:
        workspace = np.zeros(regressors.width, np.int64), np.zeros(systems.shape[1:])
        kernels.cap_columns(systems, regressors.features.take(members, mode="clip"), most, *workspace, zeros)
    slopes[each, members[:, 1:]] = systems[:, 1:, 0]
    return slopes


def _against_baselines(regressors: Regressors, slopes: Floats, means: Floats) -> Floats:
    """Where every row has one of a column's indicators, measure them from the median row's, which becomes 0."""
    if not regressors.has_levels:
        return slopes
    covered = regressors.is_level & (regressors.group_sums(means) > 1 - 1e-9)
    each, groups = np.arange(len(slopes))[:, None], regressors.groups
    order = np.lexsort((slopes, np.broadcast_to(groups, slopes.shape)))
    shares = (means * covered)[each, order]
    running = np.cumsum(shares, axis=1)
    running -= (running - shares)[:, regressors.group_starts[groups]]
    is_median = (running > 0.5 + 1e-9) & (running - shares <= 0.5 + 1e-9)
    return slopes - covered * regressors.group_sums(slopes[each, order] * is_median)
