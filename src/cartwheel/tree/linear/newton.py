"""Equations for any loss, by Newton's method: each step is a weighted least-squares fit to a working target.

docs/methods-model-trees.md derives it. Three classes or more have an equation each, which are fitted in turn.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from cartwheel import progress
from cartwheel.arrays import Floats, Integers
from cartwheel.data.blocks import Blocks
from cartwheel.kernels.linear.newton import evaluate_rows, scale_rows
from cartwheel.kernels.linear.shrinkage import COEFFICIENTS
from cartwheel.kernels.linear.vectors import CONSTANT, aligned_zeros
from cartwheel.tree.linear import row_sums
from cartwheel.tree.linear.evidence import MOST_GAIN_OF_A_ROW
from cartwheel.tree.linear.node_fits import NodeFits, NodeFitter, errors_of
from cartwheel.tree.linear.row_sums import GroupedRows
from cartwheel.tree.losses import Derivatives, Loss

# A row whose working target would lie farther from its equation gets more weight instead. That damps the steps, and
# does not move the point at which they end.
_LONGEST_STEP = 4.0
# A step lowers a log mean by at most 1, so a group far below its parent takes many.
MOST_STEPS, _MOST_EXACT_STEPS = 20, 200
# Steps end when they cut a node's deviance, over the dispersion, by less than this, plus this share of their gain.
_SETTLED, _SETTLED_SHARE, _EXACTLY_SETTLED = 0.5, 0.02, 1e-10
_LEAST_DISPERSION = 1e-8  # as a share of the mean curvature: that of relative errors of 0.01%


class Scale(NamedTuple):
    """The loss, and what the rows' weights are divided by."""

    loss: Loss
    mean_weight: float
    dispersion: float


class Linearised(NamedTuple):
    grouped: GroupedRows  # with the working target and weights, for which the noise variance is 1
    sums: Floats  # (3, nodes): deviance over the dispersion, the estimates of that, and the excess of the rows' gains


class Solution(NamedTuple):
    """The fits of the newest nodes. The lists have an item an equation."""

    fits: list[NodeFits]
    moments: list[Floats]
    grouped: Blocks[GroupedRows]  # as it was linearised for the last of those
    start: Floats  # of each node: the deviance, over the dispersion, of the equations that it started from
    end: Floats  # that of its own, with their ridge penalty
    excess: Floats  # how far its rows' gains exceed their cap
    dispersions: Floats  # the sum of its rows' estimates


class _Members:
    """A block's rows in the newest nodes, in the order of its partition."""

    def __init__(self, raw: GroupedRows, scale: Scale) -> None:
        rows, self._design, self._partition = raw
        assert rows.target is not None
        order, self._scale = self._partition.order[: self._partition.runs[-1, 1]], scale
        self._target = rows.target.take(order)
        self.weight = (1.0 if rows.weight is None else rows.weight.take(order) / scale.mean_weight) / scale.dispersion

    def derivatives(self, coefficients: Floats, equation: int) -> tuple[Floats, Derivatives]:
        """The value of one equation for each row, and the loss's derivatives there."""
        linear = np.empty((len(self._target), coefficients.shape[1]))
        evaluate_rows(self._design, *self._partition, coefficients, linear)
        return linear[:, equation], self._scale.loss.derivatives(self._target, linear, equation)

    def by_node(self, amounts: Floats) -> Floats:
        """Weighted sums."""
        starts, counts = self._partition.runs[:, 0], self._partition.counts
        return np.add.reduceat(np.append(amounts * self.weight, 0), starts) * (counts > 0)


def linearised(raw: GroupedRows, coefficients: Floats, equation: int, scale: Scale, start: Floats | None) -> Linearised:
    """A block of unweighted rows, around `coefficients`, of shape (nodes, equations, regressors).

    `start` has the same shape. The rows' gains are measured from it.
    """
    members, sums = _Members(raw, scale), np.zeros((3, len(coefficients)))
    linear, (deviance, descent, curvature, dispersions) = members.derivatives(coefficients, equation)
    sums[0] = members.by_node(deviance)
    if start is not None and scale.loss.has_dispersion:  # otherwise no row's deviance is much above the cap
        gains = members.derivatives(start, 0)[1].deviance - deviance
        sums[2] = members.by_node(np.maximum(gains - MOST_GAIN_OF_A_ROW / members.weight, 0))
    if scale.loss.has_dispersion:
        sums[1] = members.by_node(dispersions) * scale.dispersion
    curvature = np.maximum(curvature, np.abs(descent) / _LONGEST_STEP) + 1e-300
    roots, targets = np.sqrt(members.weight * curvature), linear + descent / curvature
    scale_rows(
        raw.design.values, raw.partition.order, roots, targets, values := aligned_zeros(*raw.design.values.shape)
    )
    return Linearised(raw._replace(design=raw.design._replace(values=values)), sums)


def working_rows(raw: GroupedRows, coefficients: Floats, equation: int, scale: Scale) -> GroupedRows:
    return linearised(raw, coefficients, equation, scale, None).grouped


def linearise(
    raw: Blocks[GroupedRows], coefficients: Floats, equation: int, scale: Scale, start: Floats | None = None
) -> tuple[Blocks[GroupedRows], Floats, Integers, Floats]:
    """The working rows of one equation, and the newest nodes' moments, row counts and `Linearised.sums`."""
    blocks = raw.map(linearised, coefficients, equation, scale, start)
    return blocks.map(_grouped), *blocks.reduce(_moments_and_sums, coefficients.shape[2])


def stacked(fits: list[NodeFits], line: int = COEFFICIENTS) -> Floats:
    """Shape (nodes, equations, regressors)."""
    return np.stack([own.vectors[:, line] for own in fits], axis=1)


def solve(
    raw: Blocks[GroupedRows],
    fit: Callable[[int, Floats, Integers], NodeFits],
    first: Floats,
    start: Floats,
    scale: Scale,
    most_steps: int | None,
) -> Solution:
    """Newton's steps for the newest nodes, from the coefficients `first`, until they settle.

    `fit(equation, moments, counts)` is one step. Gains are measured from `start`, to which a bad step falls back.
    With no `most_steps`, they go on to the exact optimum.
    """
    point, last_point, equations = first.copy(), start, range(first.shape[1])
    at_start = last = raw.reduce(_deviances, start, scale)
    for _ in range(most_steps or _MOST_EXACT_STEPS):
        progress.report(0)
        fits, all_moments, tried, change = [], [], point.copy(), np.zeros(len(point))
        for equation in equations:
            grouped, moments, counts, sums = linearise(raw, point, equation, scale, None if equation else start)
            if not equation:
                deviances, dispersions, excess = sums
                end = deviances.copy()
            fits.append(own := fit(equation, moments, counts))
            all_moments.append(moments)
            before = errors_of(point[:, equation], moments)
            point[:, equation] = own.vectors[:, COEFFICIENTS]
            change += np.abs(before - errors_of(point[:, equation], moments))
            end += own.records["penalised"] - before
        settled = _SETTLED + _SETTLED_SHARE * np.abs(at_start - deviances) if most_steps else _EXACTLY_SETTLED
        overshot = deviances > last + np.maximum(settled, 0.1 * last)
        if not overshot.any() and (change < settled).all():
            break
        point[overshot] = (tried[overshot] + last_point[overshot]) / 2
        last_point, last = np.where(overshot[:, None, None], last_point, tried), np.where(overshot, last, deviances)
    return Solution(fits, all_moments, grouped, at_start, np.maximum(end, 0), excess, dispersions)


def fit_root(raw: Blocks[GroupedRows], fitter: NodeFitter, scale: Scale, constant: Floats) -> tuple[Solution, Scale]:
    """The root's equations, and the scale with their dispersion. `constant` has the value of each for the mean."""
    start = np.zeros((1, len(constant), fitter.regressors.width))
    start[0, :, CONSTANT] = constant
    point, least = start, 0.0

    def fit(_: int, moments: Floats, counts: Integers) -> NodeFits:
        return fitter.root(moments, counts)

    # The dispersion is first that of the mean, and then that of the equations which it led to.
    for _ in range(2 if scale.loss.has_dispersion else 1):
        if scale.loss.has_dispersion:
            _, moments, counts, sums = linearise(raw, point, 0, scale)
            dispersion = float(sums[1, 0] / counts[0])
            least = least or _LEAST_DISPERSION * float(moments[0, CONSTANT, CONSTANT] / counts[0])
            scale = scale._replace(dispersion=max(dispersion, least))
        solution = solve(raw, fit, point, start, scale, MOST_STEPS if fitter.shrinks else None)
        point = stacked(solution.fits)
    return solution, scale


def _deviances(raw: GroupedRows, coefficients: Floats, scale: Scale) -> Floats:
    members = _Members(raw, scale)
    return members.by_node(members.derivatives(coefficients, 0)[1].deviance)


def _grouped(block: Linearised) -> GroupedRows:
    return block.grouped


def _moments_and_sums(block: Linearised, width: int) -> tuple[Floats, Integers, Floats]:
    return *row_sums.moments_of(block.grouped, width), block.sums
