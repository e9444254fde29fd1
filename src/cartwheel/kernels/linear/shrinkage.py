"""A node's equation as its parent's plus a ridge regression of the residuals. Three kernels make it, in this order.

`moments` is (nodes, regressors, regressors), `fits` has a FIT record a node, `vectors` is (nodes, FIT_LINES,
regressors), and `change_priors` is (nodes, CHANGE_PRIOR_LINES, regressors).
"""

import math
from typing import NamedTuple

import numpy as np

from cartwheel.arrays import Array, Floats, Integers
from cartwheel.kernels.compiler import kernel
from cartwheel.kernels.linear.matrices import COLLINEAR
from cartwheel.kernels.linear.vectors import CONSTANT, FIRST_TERM, TARGET, add_scaled, copy_row, dot, sweep

# Sums of squares carry rounding errors of about this share of their size.
ROUNDING = 1e-14

FIT = np.dtype(
    [
        (name, np.float64)
        for name in (
            "count",
            "weight",
            "degrees",  # of freedom, with its share of its ancestors'
            "noise",  # variance
            "rounding",  # the least error that can be told from 0
            "parent_error",  # the weighted squared error of the parent's equation on these rows
            "error",  # that of its own
            "penalised",  # the same with the ridge penalty
            "price",  # the Occam factor: what the fit's freedom costs in log evidence
            "shrinkage_loss",  # the share of the error that would go if the shrinkage were undone
            "parent_shrinkage_loss",
        )
    ]
)
# A fit's vectors over the regressors. CAPPED is what a cap on terms leaves of the coefficients.
# VARIANCES are 0 for what cannot be a term: the target, and regressors that do not vary.
FIT_LINES = 5
COEFFICIENTS, UNCERTAINTY, CAPPED, MEANS, VARIANCES = range(FIT_LINES)

# The lines of a change prior. The first three are weights on the regressors, and lead each ridge system.
CHANGE_PRIOR_LINES = 10
RESIDUAL, STEP, RESCALING, LEAD = range(4)
CROSSED = LEAD  # then the products of those three with the moments
# The expected variance of each coefficient's change, and what it adds to that of the predictions.
SHARES, RELEVANCE, _GROUP_EFFECTS, _GROUP_VARIANCES = range(2 * LEAD, CHANGE_PRIOR_LINES)

# Of a change's prior variance: the part that is spread evenly over the columns, and that of a step.
# A rescaling, and the slope in the column that was split, each get 1.
_EVEN_SHARE = 0.3
_STEP_SHARE = 0.3
_FLAG_VARIANCE = 0.1  # added to an indicator's, so that a rare one is not taken for a narrow column
_ROWS_PER_CHANGE = 20


class ChangeLimits(NamedTuple):
    """Which coefficients a node may change."""

    groups: Integers  # of the regressors
    is_flag: Array
    least_rows: Floats  # that must have an indicator; infinite if even a rescaling must leave it alone
    least_variances: Floats  # below which a regressor varies only by the rounding of its values
    fewest: int  # changes allowed, however few the rows
    most: int


class Prior(NamedTuple):
    """The prior for the variances of a ridge regression. A strength counts as that many observations."""

    scale: float  # the variance of a typical change to an equation, over the noise
    scale_strength: float
    group_strength: float  # of the belief that each column changes by its expected share
    noise_strength: float  # of the belief that a node is as noisy as its parent; infinite if it surely is
    rounds: int  # the most updates of these beliefs


@kernel
def start_from_parents(
    moments: Floats,
    own: Integers,
    limits: ChangeLimits,
    fits: Array,
    vectors: Floats,
    change_priors: Floats,
    sizes: Integers,
) -> None:
    """Score copies of the parents' fits on the children's rows, and fill in the prior for changing each coefficient.

    Columns that matter to an equation are the likeliest to matter differently in a part of it. So is `own`, the
    regressor that was split on. `sizes` gets the size of each node's ridge system.
    """
    width, groups = moments.shape[1], limits.groups
    for node in range(len(fits)):
        fit, lines, change_prior, matrix = fits[node], vectors[node], change_priors[node], moments[node]
        weight = fit.weight = max(matrix[CONSTANT, CONSTANT], 1e-300)
        centre = rounding = free = total_effect = columns = 0.0
        for k in range(width):
            coefficient, mean, square = lines[COEFFICIENTS, k], matrix[CONSTANT, k] / weight, matrix[k, k] / weight
            variance, least_rows = square - mean * mean, limits.least_rows[k]
            variance *= (k >= FIRST_TERM) & (variance > 1e3 * ROUNDING * abs(square) + limits.least_variances[k])
            lines[MEANS, k], lines[VARIANCES, k] = mean, variance
            residual = change_prior[RESIDUAL, k] = (k == TARGET) - coefficient
            slope = change_prior[RESCALING, k] = coefficient * ((variance > 0) & (least_rows < math.inf))
            centre, rounding = centre + slope * mean, rounding + residual * residual * square
            add_scaled(change_prior, CROSSED + RESIDUAL, matrix, k, residual, width * (square != 0))
            add_scaled(change_prior, CROSSED + RESCALING, matrix, k, slope, width * (slope != 0))
            variance = change_prior[SHARES, k] = variance * (mean * fit.count >= least_rows)
            change_prior[_GROUP_EFFECTS, groups[k]] += (coefficient * coefficient + lines[UNCERTAINTY, k]) * variance
            change_prior[_GROUP_VARIANCES, groups[k]] += variance
            free += variance > 0
        change_prior[STEP, CONSTANT], change_prior[RESCALING, CONSTANT] = 1, -centre
        copy_row(change_prior, CROSSED + STEP, matrix, CONSTANT, width)
        add_scaled(change_prior, CROSSED + RESCALING, matrix, CONSTANT, -centre, width)
        fit.rounding, fit.parent_shrinkage_loss = ROUNDING * abs(rounding) * weight + 1e-100, fit.shrinkage_loss
        fit.parent_error = max(dot(change_prior, RESIDUAL, change_prior, CROSSED + RESIDUAL, width), fit.rounding)
        for group in range(width):
            total_effect += math.sqrt(change_prior[_GROUP_EFFECTS, group])
            columns += change_prior[_GROUP_VARIANCES, group] > 0
        most = min(max(fit.count // _ROWS_PER_CHANGE, float(limits.fewest)), float(limits.most))
        sizes[node] = LEAD + min(free, most)
        noise, chance = weight * (fit.noise + fit.rounding), 2 * math.log(width) + 4
        for k in range(width):
            variance, spread, is_own = (
                change_prior[SHARES, k],
                change_prior[_GROUP_VARIANCES, groups[k]],
                k == own[node],
            )
            if variance > 0:
                share = math.sqrt(change_prior[_GROUP_EFFECTS, groups[k]]) / (total_effect + 1e-300)
                share = (1 - _EVEN_SHARE) * share + _EVEN_SHARE / columns
                change_prior[SHARES, k] = share / (spread + _FLAG_VARIANCE * limits.is_flag[k]) + is_own / variance
                # Where not all may change, a regressor that the residuals plainly follow gets in.
                followed = change_prior[CROSSED, k] - change_prior[CROSSED, CONSTANT] * lines[MEANS, k]
                excess = max(followed * followed / (variance * noise) - chance, 0.0) * (free > most)
                change_prior[RELEVANCE, k] = share * variance / spread + is_own + excess


@kernel
def gather_systems(moments: Floats, change_priors: Floats, chosen: Integers, sizes: Integers, systems: Floats) -> None:
    """Fill `systems` with the centred sums of products of the leading directions and each node's `chosen` regressors.

    The last row of each gets their shares of the prior variance.
    """
    for node in range(len(moments)):
        system, matrix, change_prior, picks, size = (
            systems[node],
            moments[node],
            change_priors[node],
            chosen[node],
            sizes[node],
        )
        weight = max(matrix[CONSTANT, CONSTANT], 1e-300)
        for line in range(size):
            source, at = (change_prior, CROSSED + line) if line < LEAD else (matrix, picks[line - LEAD])
            mean = source[at, CONSTANT] / weight
            for k in range(max(line, LEAD), size):
                pick = picks[k - LEAD]
                system[line, k] = system[k, line] = source[at, pick] - mean * matrix[CONSTANT, pick]
            for k in range(LEAD * (line < LEAD)):
                system[line, k] = dot(change_prior, CROSSED + line, change_prior, k, len(matrix))
            system[-1, line] = _STEP_SHARE if line < LEAD else change_prior[SHARES, at]
        system[RESCALING, RESCALING] = abs(system[RESCALING, RESCALING])
        system[-1, RESCALING] = weight / max(system[RESCALING, RESCALING], 1e-100)


@kernel
def fit_changes(
    systems: Floats,
    change_priors: Floats,
    chosen: Integers,
    sizes: Integers,
    groups: Integers,
    prior: Prior,
    fits: Array,
    vectors: Floats,
    group: Integers,
    work: Floats,
    pools: Floats,
) -> None:
    """Add to the fits Bayesian ridge regressions, whose prior variances are learnt by MacKay's updates.

    A change's prior variance is noise × scale × its share × its group's factor.
    """
    squares, freedoms, factors, priors = pools[0], pools[1], pools[2], pools[3]
    for node in range(len(fits)):
        fit, lines, system, picks, size = fits[node], vectors[node], systems[node], chosen[node], sizes[node]
        rows, parent_error, scale, total_freedom = fit.count - fit.degrees, fit.noise, prior.scale, 0.0
        least_noise = fit.rounding / fit.count
        for k in range(1, size):
            group[k] = k - 1 if k < LEAD else groups[picks[k - LEAD]]
            factors[group[k]] = 1.0
        for _ in range(prior.rounds):
            copy_row(work, 0, system, 0, size * work.shape[1])
            fit.price = total_freedom = penalty = 0.0
            for k in range(1, size):
                priors[k] = min(scale * system[-1, k] * factors[group[k]], 1 / (COLLINEAR * system[k, k]))
                work[k, k] += 1 / priors[k]
                fit.price += 0.5 * math.log(max(work[k, k] * priors[k], 1.0))
                sweep(work, k, size)
                squares[group[k]] = freedoms[group[k]] = 0.0
            for k in range(1, size):
                square, freedom = work[k, 0] * work[k, 0] / priors[k], max(1 - work[k, k] / priors[k], 0.0)
                squares[group[k]] += square
                freedoms[group[k]] += freedom
                penalty, total_freedom = penalty + square, total_freedom + freedom
            fit.penalised, fit.error = max(work[0, 0], least_noise * rows), max(work[0, 0] - penalty, 0.0)
            spare = max(rows - total_freedom, 0.01)
            # Rows that fit far better than the parent's did overrule it, so that exact data is fitted exactly.
            expected = min(parent_error, 100 * fit.error / spare) if spare > 2 else parent_error
            if prior.noise_strength < math.inf:
                noise = (fit.error + prior.noise_strength * expected) / (spare + prior.noise_strength)
                fit.noise = max(noise, least_noise)
            belief = prior.scale_strength * prior.scale / scale
            growth = (belief + penalty / fit.noise) / (prior.scale_strength + total_freedom)
            scale, change = scale * growth, abs(growth - 1)
            for k in range(1, size):
                at = group[k]
                if freedoms[at] >= 0:
                    factor = prior.group_strength + factors[at] * squares[at] / (fit.noise * growth)
                    factor /= prior.group_strength + freedoms[at]
                    change = max(change, abs(factor / factors[at] - 1))
                    factors[at], freedoms[at] = factor, -1.0
            if change < 0.1:
                break
        fit.degrees += total_freedom
        lines[COEFFICIENTS, CONSTANT] += work[STEP, 0]
        for k in range(lines.shape[1]):
            slope = change_priors[node, RESCALING, k]
            lines[COEFFICIENTS, k] += work[RESCALING, 0] * slope
            lines[UNCERTAINTY, k] += work[RESCALING, RESCALING] * fit.noise * slope * slope
        for k in range(LEAD, size):
            at = picks[k - LEAD]
            lines[COEFFICIENTS, at] += work[k, 0]
            lines[COEFFICIENTS, CONSTANT] -= work[k, 0] * lines[MEANS, at]
            lines[UNCERTAINTY, at] += work[k, k] * fit.noise
