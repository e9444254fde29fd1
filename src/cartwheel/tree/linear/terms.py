"""Short equations: the few terms that predict nearly as the whole fitted equation does."""

import numpy as np

from cartwheel.arrays import Array, Floats, Mask
from cartwheel.kernels.linear import terms as kernels
from cartwheel.tree.linear.fits import Spread, products, spread_of
from cartwheel.tree.linear.regressors import CONSTANT, Regressors

# A term must cut its leaf's squared error by this share, and its coefficient be so many standard errors from 0.
_LEAST_SHARE = 0.0003
_LEAST_STANDARD_ERRORS = 1.6
# The search for terms may end once the equation so far adds less than this share to the leaf's error.
_SLACK = 0.05
# A level that none of a leaf's rows have keeps its inherited term if that is so many times the noise.
_LEAST_ABSENT_EFFECT = 3.0
# A leaf's covariances are steadied by so many rows' worth of its parent's.
_PARENT_ROWS = 10.0
# Moving a coefficient by its own size costs this much noise variance, so none grows huge to stand in for others.
_STIFFNESS = 0.5


def shortened(
    regressors: Regressors, moments: Floats, parent_moments: Floats, fits: Array, drop: bool, most: int | None
) -> Floats:
    """Coefficients with zeros for terms that do not pay their way, and for all but the `most` useful columns."""
    spread = spread_of(moments)
    measured = _against_baselines(regressors, fits["coefficients"], spread)
    eligible = (spread.variances > 0) & (measured != 0)
    slopes = measured * eligible
    if drop or most is not None:
        systems = _systems(moments, spread, parent_moments, fits, slopes, eligible)
        chosen, prices = np.zeros(slopes.shape, bool), _prices(fits, spread) * drop + 1e-3 * fits["rounding"][:, None]
        slack = _SLACK * fits["noise"] * fits["count"] * drop
        members, work = np.zeros(regressors.width, np.int64), np.zeros((regressors.width + 2, regressors.width))
        kernels.choose_terms(systems, len(regressors), prices, slack, chosen, members, work)
        if most is not None:
            kernels.cap_columns(systems, regressors.features, most, chosen, members, work)
        slopes = systems[:, :, 0] * chosen
    if regressors.is_level.any():
        absent = regressors.is_level & (spread.means == 0) & (fits["uncertainty"] > 0)
        absent &= measured**2 > _LEAST_ABSENT_EFFECT**2 * (fits["noise"][:, None] + fits["uncertainty"]) * drop
        slopes += measured * (absent if most is None else absent & (regressors.group_sums(np.abs(slopes)) > 0))
    slopes[:, CONSTANT] = np.einsum("nk,nk->n", fits["coefficients"] - slopes, spread.means)
    return slopes


def _systems(
    moments: Floats, spread: Spread, parent_moments: Floats, fits: Array, slopes: Floats, eligible: Mask
) -> Floats:
    """For regressing the whole equation's predictions on the eligible terms."""
    share = _PARENT_ROWS / parent_moments[:, CONSTANT, CONSTANT] * spread.weights / fits["count"]
    systems = np.zeros(moments.shape)
    kernels.blend_covariances(moments, parent_moments, share, eligible, systems)
    diagonal = np.einsum("nkk->nk", systems)
    diagonal += _STIFFNESS * fits["noise"][:, None] / np.where(eligible, slopes**2 + fits["uncertainty"], np.inf)
    systems[:, 0] = systems[:, :, 0] = crossed = products(slopes[:, None].copy(), systems)[:, 0]
    systems[:, 0, 0] = np.einsum("nk,nk->n", crossed, slopes)
    return systems


def _prices(fits: Array, spread: Spread) -> Floats:
    """A coefficient that ancestors' rows have settled needs less support from the leaf's own."""
    noise = fits["noise"][:, None]
    doubt = np.minimum(fits["uncertainty"] * spread.variances * spread.weights[:, None], noise)
    return np.maximum(_LEAST_STANDARD_ERRORS**2 * doubt, _LEAST_SHARE * noise * fits["count"][:, None])


def _against_baselines(regressors: Regressors, slopes: Floats, spread: Spread) -> Floats:
    """Where every row has one of a column's indicators, measure them from the median row's, which becomes 0."""
    if not regressors.is_level.any():
        return slopes
    covered = regressors.is_level & (regressors.group_sums(spread.means) > 1 - 1e-9)
    each, groups = np.arange(len(slopes))[:, None], regressors.groups
    order = np.lexsort((slopes, np.broadcast_to(groups, slopes.shape)))
    shares = (spread.means * covered)[each, order]
    running = np.cumsum(shares, axis=1)
    running -= (running - shares)[:, regressors.group_starts[groups]]
    is_median = (running > 0.5 + 1e-9) & (running - shares <= 0.5 + 1e-9)
    return slopes - covered * regressors.group_sums(slopes[each, order] * is_median)
