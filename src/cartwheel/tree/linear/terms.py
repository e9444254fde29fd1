"""Short equations: the few terms that predict nearly as the whole fitted equation does."""

import numpy as np

from cartwheel.arrays import Array, Floats
from cartwheel.kernels.linear import terms as kernels
from cartwheel.tree.linear.fits import Spread, centred, products, spread_of
from cartwheel.tree.linear.regressors import CONSTANT, Regressors

# A term must cut its leaf's squared error by this share, and its coefficient be so many standard errors from 0.
_LEAST_SHARE = 0.001
_LEAST_STANDARD_ERRORS = 1.5
# A leaf's covariances are steadied by so many rows' worth of its parent's.
_PARENT_ROWS = 10.0


def shortened(
    regressors: Regressors, moments: Floats, parent_moments: Floats, fits: Array, drop: bool, most: int | None
) -> Floats:
    """Coefficients with zeros for terms that do not pay their way, and for all but the `most` useful columns."""
    spread, parent_spread = spread_of(moments), spread_of(parent_moments)
    varies = spread.variances > 0
    slopes = _against_baselines(regressors, fits["coefficients"] * varies, spread)
    if drop or most is not None:
        systems = centred(parent_moments, parent_spread)
        systems *= (_PARENT_ROWS / parent_spread.weights * spread.weights / fits["count"])[:, None, None]
        systems += centred(moments, spread)
        systems *= varies[:, :, None] & (varies & ~_is_baseline(regressors, slopes, spread))[:, None]
        crossed = products(slopes[:, None].copy(), systems)[:, 0]
        systems *= (np.diagonal(systems, axis1=1, axis2=2) > 0)[:, :, None].copy()
        systems[:, 0] = systems[:, :, 0] = crossed
        systems[:, 0, 0] = np.einsum("nk,nk->n", crossed, slopes)
        chosen = np.zeros(slopes.shape, bool)
        prices = _prices(fits, spread) * drop + 1e-3 * fits["rounding"][:, None]
        kernels.choose_terms(systems, len(regressors), prices, chosen, np.empty(regressors.width))
        if most is not None:
            members, work = np.zeros(regressors.width, np.int64), np.zeros(systems.shape[1:])
            kernels.cap_columns(systems, regressors.features, most, chosen, members, work)
        slopes = systems[:, :, 0] * chosen
    slopes[:, CONSTANT] = np.einsum("nk,nk->n", fits["coefficients"] - slopes, spread.means)
    return slopes


def _prices(fits: Array, spread: Spread) -> Floats:
    """A coefficient that ancestors' rows have settled needs less support from the leaf's own."""
    noise = fits["noise"][:, None]
    doubt = np.minimum(fits["uncertainty"] * spread.variances * spread.weights[:, None], noise)
    return np.maximum(_LEAST_STANDARD_ERRORS**2 * doubt, _LEAST_SHARE * noise * fits["count"][:, None])


def _covered(regressors: Regressors, spread: Spread) -> Array:
    """The indicators of text columns in which every row of the node has one."""
    varies = spread.variances > 0
    return varies & regressors.is_flag & (regressors.group_sums(spread.means * varies) > 1 - 1e-9)


def _against_baselines(regressors: Regressors, slopes: Floats, spread: Spread) -> Floats:
    """Where a column's indicators add up to 1, measure them from that of the median row, which becomes 0."""
    covered = _covered(regressors, spread)
    if not covered.any():
        return slopes
    each, groups = np.arange(len(slopes))[:, None], regressors.groups
    order = np.lexsort((slopes, np.broadcast_to(groups, slopes.shape)))
    shares = (spread.means * covered)[each, order]
    running = np.cumsum(shares, axis=1)
    running -= (running - shares)[:, regressors.group_starts[groups]]
    is_median = (running > 0.5 + 1e-9) & (running - shares <= 0.5 + 1e-9)
    return slopes - covered * regressors.group_sums(slopes[each, order] * is_median)


def _is_baseline(regressors: Regressors, slopes: Floats, spread: Spread) -> Array:
    return _covered(regressors, spread) & (slopes == 0)
