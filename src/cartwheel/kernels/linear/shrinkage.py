"""A node's equation as its parent's plus a ridge regression of the residuals. Three kernels make it, in this order."""

import math
from typing import NamedTuple

import numpy as np

from cartwheel.arrays import Array, Floats, Integers
from cartwheel.kernels.compiler import kernel
from cartwheel.kernels.linear.matrices import COLLINEAR
from cartwheel.kernels.linear.vectors import CONSTANT, FIRST, TARGET, add_scaled, copy_row, dot, sweep

# Sums of squares carry rounding errors of about this share of their size.
ROUNDING = 1e-14

FIT = np.dtype(
    [
        (name, np.float64)
        for name in (
            "count",
            "weight",
            "spent",  # degrees of freedom, with its share of its ancestors'
            "noise",  # variance
            "rounding",  # the least error that can be told from 0
            "inherited",  # the weighted squared error of the parent's equation on these rows
            "error",  # that of its own
            "penalised",  # the same with the ridge penalty
            "price",  # of the fit's freedom, in log evidence
            "forgone",  # the share of the error that would go if the shrinkage were undone
            "parent_forgone",
        )
    ]
)
# A fit's vectors over the regressors. CAPPED is what a cap on terms leaves of the coefficients.
# VARIANCES are 0 for what cannot be a term: the target, and regressors that do not vary.
FIT_LINES = 5
COEFFICIENTS, UNCERTAINTY, CAPPED, MEANS, VARIANCES = range(FIT_LINES)

# The lines of an outlook. The first three are weights on the regressors, and lead each ridge system.
OUTLOOK_LINES = 10
RESIDUAL, STEP, RESCALING, LEAD = range(4)
CROSSED = LEAD  # then the products of those three with the moments
# The expected variance of each coefficient's change, and what it adds to that of the predictions.
SHARES, RELEVANCE, _GROUP_EFFECTS, _GROUP_VARIANCES = range(2 * LEAD, OUTLOOK_LINES)

# Of a change's prior variance: the part that is spread evenly over the columns, and that of a step.
# A rescaling, and the slope in the column that was split, each get 1.
_EVEN_SHARE = 0.3
_STEP_SHARE = 0.3
_FLAG_VARIANCE = 0.1  # added to an indicator's, so that a rare one is not taken for a narrow column
_ROWS_PER_CHANGE = 20


class Freedom(NamedTuple):
    """Which coefficients a node may change."""

    groups: Integers  # of the regressors
    is_flag: Array
    least_rows: Floats  # that must have an indicator; infinite if even a rescaling must leave it alone
    least_variances: Floats  # below which a regressor varies only by the rounding of its values
    fewest: int  # changes allowed, however few the rows
    most: int


class Prior(NamedTuple):
    """What is believed before the rows are seen. A strength counts as that many observations."""

    scale: float  # the variance of a typical change to an equation, over the noise
    scale_strength: float
    group_strength: float  # of the belief that each column changes by its expected share
    noise_strength: float  # of the belief that a node is as noisy as its parent
    rounds: int  # the most updates of these beliefs


@kernel
def inherit(
    moments: Floats, own: Integers, freedom: Freedom, fits: Array, vectors: Floats, outlooks: Floats, sizes: Integers
) -> None:
    """Try copies of the parents' fits on new rows, and say where change is to be expected. `own` was split on.

    Columns that matter to an equation are the likeliest to matter differently in a part of it.
    """
    width, groups = moments.shape[1], freedom.groups
    for node in range(len(fits)):
        fit, lines, outlook, matrix = fits[node], vectors[node], outlooks[node], moments[node]
        weight = fit.weight = max(matrix[CONSTANT, CONSTANT], 1e-300)
        centre = rounding = free = total_effect = columns = 0.0
        for k in range(width):
            coefficient, mean, square = lines[COEFFICIENTS, k], matrix[CONSTANT, k] / weight, matrix[k, k] / weight
            variance, least_rows = square - mean * mean, freedom.least_rows[k]
            variance *= (k >= FIRST) & (variance > 1e3 * ROUNDING * abs(square) + freedom.least_variances[k])
            lines[MEANS, k], lines[VARIANCES, k] = mean, variance
            residual = outlook[RESIDUAL, k] = (k == TARGET) - coefficient
            slope = outlook[RESCALING, k] = coefficient * ((variance > 0) & (least_rows < math.inf))
            centre, rounding = centre + slope * mean, rounding + residual * residual * square
            add_scaled(outlook, CROSSED + RESIDUAL, matrix, k, residual, width * (square != 0))
            add_scaled(outlook, CROSSED + RESCALING, matrix, k, slope, width * (slope != 0))
            variance = outlook[SHARES, k] = variance * (mean * fit.count >= least_rows)
            outlook[_GROUP_EFFECTS, groups[k]] += (coefficient * coefficient + lines[UNCERTAINTY, k]) * variance
            outlook[_GROUP_VARIANCES, groups[k]] += variance
            free += variance > 0
        outlook[STEP, CONSTANT], outlook[RESCALING, CONSTANT] = 1, -centre
        copy_row(outlook, CROSSED + STEP, matrix, CONSTANT, width)
        add_scaled(outlook, CROSSED + RESCALING, matrix, CONSTANT, -centre, width)
        fit.rounding, fit.parent_forgone = ROUNDING * abs(rounding) * weight + 1e-100, fit.forgone
        fit.inherited = max(dot(outlook, RESIDUAL, outlook, CROSSED + RESIDUAL, width), fit.rounding)
        for group in range(width):
            total_effect += math.sqrt(outlook[_GROUP_EFFECTS, group])
            columns += outlook[_GROUP_VARIANCES, group] > 0
        most = min(max(fit.count // _ROWS_PER_CHANGE, float(freedom.fewest)), float(freedom.most))
        sizes[node] = LEAD + min(free, most)
        noise, chance = weight * (fit.noise + fit.rounding), 2 * math.log(width) + 4
        for k in range(width):
            variance, spread, is_own = outlook[SHARES, k], outlook[_GROUP_VARIANCES, groups[k]], k == own[node]
            if variance > 0:
                share = math.sqrt(outlook[_GROUP_EFFECTS, groups[k]]) / (total_effect + 1e-300)
                share = (1 - _EVEN_SHARE) * share + _EVEN_SHARE / columns
                outlook[SHARES, k] = share / (spread + _FLAG_VARIANCE * freedom.is_flag[k]) + is_own / variance
                # Where not all may change, a regressor that the residuals plainly follow gets in.
                followed = outlook[CROSSED, k] - outlook[CROSSED, CONSTANT] * lines[MEANS, k]
                excess = max(followed * followed / (variance * noise) - chance, 0.0) * (free > most)
                outlook[RELEVANCE, k] = share * variance / spread + is_own + excess


@kernel
def gather_systems(moments: Floats, outlooks: Floats, chosen: Integers, sizes: Integers, systems: Floats) -> None:
    """The products of the leading directions and the chosen regressors, centred. A last row holds their shares."""
    for node in range(len(moments)):
        system, matrix, outlook, picks, size = systems[node], moments[node], outlooks[node], chosen[node], sizes[node]
        weight = max(matrix[CONSTANT, CONSTANT], 1e-300)
        for line in range(size):
            source, at = (outlook, CROSSED + line) if line < LEAD else (matrix, picks[line - LEAD])
            mean = source[at, CONSTANT] / weight
            for k in range(max(line, LEAD), size):
                pick = picks[k - LEAD]
                system[line, k] = system[k, line] = source[at, pick] - mean * matrix[CONSTANT, pick]
            for k in range(LEAD * (line < LEAD)):
                system[line, k] = dot(outlook, CROSSED + line, outlook, k, len(matrix))
            system[-1, line] = _STEP_SHARE if line < LEAD else outlook[SHARES, at]
        system[RESCALING, RESCALING] = abs(system[RESCALING, RESCALING])
        system[-1, RESCALING] = weight / max(system[RESCALING, RESCALING], 1e-100)


@kernel
def fit_changes(
    systems: Floats,
    outlooks: Floats,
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
        rows, inherited, scale, total_freedom = fit.count - fit.spent, fit.noise, prior.scale, 0.0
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
            expected = min(inherited, 100 * fit.error / spare) if spare > 2 else inherited
            fit.noise = max((fit.error + prior.noise_strength * expected) / (spare + prior.noise_strength), least_noise)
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
        fit.spent += total_freedom
        lines[COEFFICIENTS, CONSTANT] += work[STEP, 0]
        for k in range(lines.shape[1]):
            slope = outlooks[node, RESCALING, k]
            lines[COEFFICIENTS, k] += work[RESCALING, 0] * slope
            lines[UNCERTAINTY, k] += work[RESCALING, RESCALING] * fit.noise * slope * slope
        for k in range(LEAD, size):
            at = picks[k - LEAD]
            lines[COEFFICIENTS, at] += work[k, 0]
            lines[COEFFICIENTS, CONSTANT] -= work[k, 0] * lines[MEANS, at]
            lines[UNCERTAINTY, at] += work[k, k] * fit.noise
