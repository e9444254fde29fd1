"""Small regressions, all by the sweep operator. The response is the first row and column of each matrix."""

import math
from typing import NamedTuple

import numpy as np

from cartwheel.arrays import Array, Floats
from cartwheel.kernels.compiler import kernel, step
from cartwheel.kernels.linear.vectors import add_scaled, copy_row

# A regressor with less than this share of its variance left is a sum of the others.
COLLINEAR = 1e-10

RIDGE = np.dtype(
    [
        ("size", np.int64),  # of the matrix
        ("rows", np.float64),  # less what the ancestors' fits used up
        ("noise", np.float64),  # variance: the parent's going in, and the node's own coming out
        ("least_noise", np.float64),
        ("error", np.float64),  # weighted sum of squared residuals
        ("penalised", np.float64),  # the same with the penalty
        ("price", np.float64),  # of the fit's freedom, in log evidence
        ("freedom", np.float64),  # effective number of coefficients
        ("scale", np.float64),  # of the prior variances, over the noise
    ]
)


class Prior(NamedTuple):
    """What is believed before the rows are seen. A strength counts as that many observations."""

    scale: float  # the variance of a typical change to an equation, over the noise
    scale_strength: float
    group_strength: float  # of the belief that each column changes by its expected share
    noise_strength: float  # of the belief that a node is as noisy as its parent
    rounds: int  # the most updates of these beliefs


@step
def sweep(matrix: Floats, pivot: int, size: int) -> None:
    """Bring a regressor into the regression, or take it out again. Its row then holds its coefficients."""
    inverse = 1 / matrix[pivot, pivot]
    for line in range(size):
        factor = -matrix[np.uint64(line), np.uint64(pivot)] * inverse
        if line != pivot and factor != 0:
            add_scaled(matrix, line, matrix, pivot, factor, size)
            matrix[np.uint64(line), np.uint64(pivot)] = factor
    for column in range(size):
        matrix[np.uint64(pivot), np.uint64(column)] *= inverse
    matrix[pivot, pivot] = inverse


@kernel
def fit_ridges(
    systems: Floats,
    shares: Floats,
    groups: Array,
    prior: Prior,
    fits: Array,
    found: Floats,
    work: Floats,
    pools: Floats,
) -> None:
    """Bayesian ridge regressions, whose prior variances are learnt by MacKay's updates.

    A coefficient's prior variance is noise × scale × its share × its group's factor.
    `found[n]` gets the coefficients, their posterior variances and their prior variances over the noise.
    """
    squares, freedoms, factors = pools[0], pools[1], pools[2]
    for node in range(len(fits)):
        fit, system, share, group = fits[node], systems[node], shares[node], groups[node]
        coefficients, variances, priors = found[node, 0], found[node, 1], found[node, 2]
        size, inherited, scale = fit.size, fit.noise, prior.scale
        for k in range(size):
            factors[group[k]] = 1.0
        for _ in range(prior.rounds):
            for k in range(size):
                copy_row(work, k, system, k, size)
            fit.price, fit.freedom, fit.scale, penalty = 0.0, 0.0, scale, 0.0
            for k in range(1, size):
                priors[k] = min(scale * share[k] * factors[group[k]], 1 / (COLLINEAR * system[k, k]))
                work[k, k] += 1 / priors[k]
                fit.price += 0.5 * math.log(max(work[k, k] * priors[k], 1.0))
                sweep(work, k, size)
                squares[group[k]] = freedoms[group[k]] = 0.0
            for k in range(1, size):
                coefficients[k], variances[k] = work[k, 0], work[k, k]
                square, freedom = coefficients[k] ** 2 / priors[k], max(1 - variances[k] / priors[k], 0.0)
                squares[group[k]] += square
                freedoms[group[k]] += freedom
                penalty, fit.freedom = penalty + square, fit.freedom + freedom
            fit.penalised = max(work[0, 0], fit.least_noise * fit.rows)
            fit.error = max(work[0, 0] - penalty, 0.0)
            spare = max(fit.rows - fit.freedom, 0.01)
            # Rows that fit far better than the parent's did overrule it, so that exact data is fitted exactly.
            expected = min(inherited, 100 * fit.error / spare) if spare > 2 else inherited
            noise = (fit.error + prior.noise_strength * expected) / (spare + prior.noise_strength)
            fit.noise = max(noise, fit.least_noise)
            belief = prior.scale_strength * prior.scale / scale
            growth = (belief + penalty / fit.noise) / (prior.scale_strength + fit.freedom)
            change = abs(growth - 1)
            for k in range(1, size):
                at = group[k]
                if freedoms[at] >= 0:
                    factor = prior.group_strength + factors[at] * squares[at] / (fit.noise * growth)
                    factor /= prior.group_strength + freedoms[at]
                    change = max(change, abs(factor / factors[at] - 1))
                    factors[at], freedoms[at] = factor, -1.0
            scale *= growth
            if change < 0.1:
                break
        for k in range(1, size):
            variances[k] *= fit.noise


@step
def least_squares(matrix: Floats, size: int, bars: Floats) -> None:
    """Sweep in each regressor whose remaining variance exceeds its bar. The others get the coefficient 0."""
    for k in range(1, size):
        if matrix[k, k] > bars[k]:
            sweep(matrix, k, size)
        else:
            for line in range(size):
                matrix[k, line] = matrix[line, k] = 0.0


@kernel
def solve_all(systems: Floats, size: int, bars: Floats) -> None:
    for node in range(len(systems)):
        least_squares(systems[node], size, bars[node])


@kernel
def multiply_all(vectors: Floats, matrices: Floats, products: Floats) -> None:
    """products[n] += vectors[n] @ matrices[n]. BLAS would wake threads of its own, and not skip zeros."""
    for node in range(len(vectors)):
        product, matrix = products[node], matrices[node]
        for line in range(len(product)):
            for k in range(len(matrix)):
                if vectors[node, line, k] != 0:
                    add_scaled(product, line, matrix, k, vectors[node, line, k], len(matrix))


@kernel
def measure_spreads(moments: Floats, least_share: float, weights: Floats, means: Floats, variances: Floats) -> None:
    """A variance below `least_share` of its mean square is a rounding error, and becomes 0."""
    for node in range(len(moments)):
        weight = weights[node] = max(moments[node, 0, 0], 1e-300)
        for k in range(moments.shape[1]):
            mean, square = moments[node, 0, k] / weight, moments[node, k, k] / weight
            variance = square - mean * mean
            means[node, k] = mean
            variances[node, k] = variance if variance > least_share * abs(square) + 1e-200 else 0.0


@kernel
def gather_systems(
    moments: Floats, lead: Floats, crossed: Floats, chosen: Array, means: Floats, systems: Floats
) -> None:
    """The products of the `lead` directions and the chosen regressors, centred. `crossed` is lead @ moments."""
    first = lead.shape[1]
    for node in range(len(moments)):
        system, own, picks, mean = systems[node], moments[node], chosen[node], means[node]
        for line in range(first):
            for other in range(first):
                for k in range(len(own)):
                    system[line, other] += crossed[node, line, k] * lead[node, other, k]
            for k in range(len(picks)):
                product = crossed[node, line, picks[k]] - mean[k] * crossed[node, line, 0]
                system[line, first + k] = system[first + k, line] = product
        for line in range(len(picks)):
            total = mean[line] * own[0, 0]
            for k in range(len(picks)):
                system[first + line, first + k] = own[np.uint64(picks[line]), np.uint64(picks[k])] - total * mean[k]
