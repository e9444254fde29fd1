"""The equation of a node, from its moments and its parent's equation. Every function takes many nodes at once."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cartwheel.arrays import Array, Floats, Integers
from cartwheel.kernels.linear import shrinkage
from cartwheel.kernels.linear.matrices import COLLINEAR, products, solve_all
from cartwheel.kernels.linear.shrinkage import (
    CAPPED,
    CHANGE_PRIOR_LINES,
    COEFFICIENTS,
    FIT,
    FIT_LINES,
    LEAD,
    MEANS,
    RELEVANCE,
    UNCERTAINTY,
    VARIANCES,
    ChangeLimits,
    Prior,
)
from cartwheel.kernels.linear.vectors import CONSTANT, FIRST_TERM, PROJECTIONS, TARGET, padded
from cartwheel.tree.linear.regressors import LEAST_LEVEL_ROWS, Regressors
from cartwheel.tree.linear.term_selection import selected_terms
from cartwheel.tree.settings import TreeSettings

ROOT_PRIOR = Prior(scale=1.0, scale_strength=1.0, group_strength=2.0, noise_strength=2.0, rounds=30)
CHILD_PRIOR = Prior(scale=0.1, scale_strength=2.0, group_strength=1.0, noise_strength=10.0, rounds=30)
# For working rows. Their scales are variances of the log odds, or of the log of the mean.
WORKING_PRIORS = (
    ROOT_PRIOR._replace(scale=4.0, noise_strength=math.inf),
    CHILD_PRIOR._replace(scale=0.25, scale_strength=0.5, noise_strength=math.inf),
)
_TRIAL_ROUNDS = 3
# A child changes at most so many of its parent's coefficients: the fewest in a trial, and else as its rows allow.
_FEWEST_CHANGES, _MOST_CHANGES = 24, 256
_MOST_SHRINKAGE_LOSS = 0.5  # an exact fit leaves only rounding errors, of which any share may seem lost


class NodeFits(NamedTuple):
    records: Array  # FIT
    vectors: Floats  # (nodes, FIT_LINES, regressors)

    def take(self, index: Integers) -> "NodeFits":
        return NodeFits(self.records.take(index), self.vectors.take(index, axis=0))


def joined_fits(parts: Sequence[NodeFits]) -> NodeFits:
    if len(parts) == 1:
        return parts[0]
    records = np.concatenate([part.records.view(np.float64) for part in parts])  # far quicker than field by field
    return NodeFits(records.view(FIT), np.concatenate([part.vectors for part in parts]))


def residual_of(coefficients: Floats) -> Floats:
    """The weights on the regressors that give a row's residual."""
    residual = -coefficients
    residual[..., TARGET] = 1
    return residual


def residual_projections(first: Floats, second: Floats) -> Floats:
    """Shape (nodes, regressors, PROJECTIONS), of which the first two give a row's residuals under two equations."""
    projections = np.zeros((*first.shape, PROJECTIONS))
    projections[..., 0], projections[..., 1] = residual_of(first), residual_of(second)
    return projections


def collinearity_limits(fits: NodeFits) -> Floats:
    """The least of each regressor's sum of squares that the others must leave, if it is to have a term."""
    variances = fits.vectors[:, VARIANCES]
    return np.where(variances > 0, COLLINEAR * variances * fits.records["weight"][:, None], np.inf)


class NodeFitter:
    """Fits many nodes at once. `moments` is (nodes, regressors, regressors), and `counts` has their rows."""

    def __init__(self, regressors: Regressors, settings: TreeSettings, signs: Floats) -> None:
        """`signs` has an item a column: 1 or -1 where its terms must have that sign, and else 0."""
        self.regressors, self.settings = regressors, settings
        self.shrinks = isinstance(settings.ridge, str)  # toward the parent, where a number is a plain ridge penalty
        self._signs = np.zeros(regressors.width)
        self._signs[regressors.own] = signs * (regressors.own != CONSTANT)
        self.knows_noise = not settings.loss.is_least_squares  # working rows are weighted so that its variance is 1
        self._root_prior, self._child_prior = WORKING_PRIORS if self.knows_noise else (ROOT_PRIOR, CHILD_PRIOR)
        groups, is_flag, width = regressors.groups, regressors.is_flag, regressors.width
        self._of_root = ChangeLimits(groups, is_flag, np.full(width, -np.inf), regressors.least_variances, width, width)
        # To fit rare levels again, on the same rows, would undo their shrinkage.
        self._of_parent = self._of_root._replace(least_rows=np.where(regressors.is_rare, np.inf, -np.inf))
        # Or a split could win by leaving an outlier alone in its level.
        least_rows = np.maximum(self._of_parent.least_rows, np.where(is_flag, LEAST_LEVEL_ROWS - 0.5, -np.inf))
        self._of_child = self._of_root._replace(least_rows=least_rows, fewest=_FEWEST_CHANGES, most=_MOST_CHANGES)
        self._of_trial = self._of_child._replace(most=_FEWEST_CHANGES)
        self._trial_prior = self._child_prior._replace(rounds=_TRIAL_ROUNDS)
        self._parts = np.array([regressors.is_level & ~regressors.is_rare, ~regressors.is_level, np.ones(width)])

    def root(self, moments: Floats, counts: Integers) -> NodeFits:
        """The root's fit, as a change to an equation that is just the mean."""
        flat = NodeFits(np.zeros(1, FIT), np.zeros((1, FIT_LINES, moments.shape[1])))
        mean, square = moments[0, TARGET, :FIRST_TERM] / moments[0, CONSTANT, CONSTANT]
        flat.records["count"], flat.records["noise"] = counts, 1 if self.knows_noise else max(square - mean**2, 0) / 2
        flat.vectors[:, COEFFICIENTS, CONSTANT] = mean
        return self._fitted(flat, moments, counts, np.array([CONSTANT]), self._of_root, self._root_prior)

    def children(self, parents: NodeFits, moments: Floats, counts: Integers, features: Integers) -> NodeFits:
        """The children's fits, written over `parents`, which has a copy for each. `features` are those split on."""
        return self._fitted(parents, moments, counts, self.regressors.own[features], self._of_child, self._child_prior)

    def trials(self, parents: NodeFits, moments: Floats, counts: Integers, features: Integers) -> NodeFits:
        """As `children`, but with fewer coefficients and updates, to compare candidate splits."""
        return self._fitted(parents, moments, counts, self.regressors.own[features], self._of_trial, self._trial_prior)

    def change_priors(self, fits: NodeFits, moments: Floats) -> Floats:
        """Shape (nodes, CHANGE_PRIOR_LINES, regressors): how each equation may differ in a part of its rows."""
        copies = NodeFits(fits.records.view(np.float64).copy().view(FIT), fits.vectors.copy())
        return _start_from_parents(copies, moments, np.full(len(moments), CONSTANT), self._of_parent)[0]

    def selected_terms(self, fits: NodeFits, moments: Floats, parent_moments: Floats) -> Floats:
        drop, most = self.settings.drop_terms, self.settings.max_terms
        return selected_terms(
            self.regressors, *fits, moments, parent_moments, drop, most, self._signs, self.knows_noise
        )

    def _fitted(
        self, fits: NodeFits, moments: Floats, counts: Integers, own: Integers, limits: ChangeLimits, prior: Prior
    ) -> NodeFits:
        records, vectors = fits
        parent_counts, is_capped = records["count"].copy(), self.settings.max_terms is not None
        records["degrees"] *= counts / parent_counts
        records["count"] = counts
        change_priors, sizes = _start_from_parents(fits, moments, own, limits)
        if self.shrinks:
            self._shrink(fits, moments, change_priors, sizes, prior)
            if limits is not self._of_trial:
                records["shrinkage_loss"] = self._shrinkage_losses(fits, moments)
        else:
            self._solve(fits, moments, parent_counts, float(self.settings.ridge))
        if is_capped:  # errors are then those of the capped equations, so that splits make up for missing terms
            records["parent_error"] = np.maximum(errors_of(vectors[:, CAPPED], moments), records["rounding"])
            vectors[:, CAPPED] = self.selected_terms(fits, moments, moments)
            loss = np.maximum(errors_of(vectors[:, CAPPED], moments) - records["error"], 0)
            records["error"] += loss
            records["penalised"] += loss
        else:
            vectors[:, CAPPED] = vectors[:, COEFFICIENTS]
        return fits

    def _shrink(self, fits: NodeFits, moments: Floats, change_priors: Floats, sizes: Integers, prior: Prior) -> None:
        """Add a ridge regression of the residuals on a step, a rescaling and the most relevant regressors."""
        size, width = max(sizes.tolist()), moments.shape[1]
        chosen = (-change_priors[:, RELEVANCE]).argsort(kind="stable")
        systems = np.zeros((len(sizes), size + 1, padded(size)))
        shrinkage.gather_systems(moments, change_priors, chosen, sizes, systems)
        workspace = np.empty(size, np.int64), np.empty(systems.shape[1:]), np.empty((4, width + LEAD))
        shrinkage.fit_changes(systems, change_priors, chosen, sizes, self.regressors.groups, prior, *fits, *workspace)

    def _shrinkage_losses(self, fits: NodeFits, moments: Floats) -> Floats:
        """The share of each fit's error that rescaling its levels' terms, and its other terms, would remove."""
        records, vectors = fits
        parts = (vectors[:, COEFFICIENTS] * (vectors[:, VARIANCES] > 0))[:, None] * self._parts
        parts[..., CONSTANT] = -np.vecdot(parts, vectors[:, None, MEANS])
        parts[:, 2] = residual_of(vectors[:, COEFFICIENTS])
        crossed, rounding = products(parts, moments)[:, :2], records["rounding"]
        gains = np.vecdot(crossed, parts[:, 2:]) ** 2 / (np.abs(np.vecdot(crossed, parts[:, :2])) + rounding[:, None])
        return np.minimum((gains[:, 0] + gains[:, 1]) / (records["error"] + rounding), _MOST_SHRINKAGE_LOSS)

    def _solve(self, fits: NodeFits, moments: Floats, parent_counts: Floats, ridge: float) -> None:
        """Ordinary ridge regressions on standardised regressors; with no penalty, least squares."""
        records, vectors = fits
        count, size, means = records["count"], len(self.regressors) - TARGET, vectors[:, MEANS]
        used, terms, diagonal = slice(TARGET, TARGET + size), slice(FIRST_TERM, TARGET + size), np.arange(1, size)
        systems = np.zeros((len(moments), size, padded(size)))
        systems[:, :, :size] = moments[:, used, used] - moments[:, used, :1] * means[:, None, used]
        penalties = ridge / self.regressors.mean_weight * vectors[:, VARIANCES, terms]
        systems[:, diagonal, diagonal] += penalties
        solve_all(systems, collinearity_limits(fits)[:, used].copy(), np.zeros((1, padded(size))))
        slopes, inverses = systems[:, 1:, 0], systems[:, diagonal, diagonal]
        vectors[:, COEFFICIENTS, terms] = slopes
        vectors[:, COEFFICIENTS, CONSTANT] = means[:, TARGET] - np.vecdot(slopes, means[:, terms])
        degrees = records["degrees"] = 1 + ((inverses > 0) - inverses * penalties).sum(axis=1)
        records["error"] = np.maximum(systems[:, 0, 0] - np.vecdot(slopes**2, penalties), 0)
        records["penalised"] = np.maximum(records["error"], records["rounding"])
        records["noise"] = 1 if self.knows_noise else records["penalised"] / np.maximum(count - degrees, 1)
        vectors[:, UNCERTAINTY, terms] = inverses * records["noise"][:, None]
        # Schwarz's price, of which each side's parent has paid half. A side with no rows to spare proves nothing.
        records["price"] = np.where(count > degrees + 1, degrees / 4 * np.log(parent_counts), np.inf)


def _start_from_parents(
    fits: NodeFits, moments: Floats, own: Integers, limits: ChangeLimits
) -> tuple[Floats, Integers]:
    change_priors, sizes = np.zeros((len(own), CHANGE_PRIOR_LINES, moments.shape[1])), np.empty(len(own), np.int64)
    shrinkage.start_from_parents(moments, own, limits, *fits, change_priors, sizes)
    return change_priors, sizes


def errors_of(coefficients: Floats, moments: Floats) -> Floats:
    residuals = residual_of(coefficients)
    return np.vecdot(products(residuals[:, None], moments)[:, 0], residuals)
