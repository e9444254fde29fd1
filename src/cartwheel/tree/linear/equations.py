"""From coefficients of scaled regressors to equations in the user's units, with short numbers and limits."""

from dataclasses import replace

import numpy as np

from cartwheel.arrays import Array, Floats, Integers, Mask
from cartwheel.data.schema import Schema
from cartwheel.kernels.linear.shrinkage import CAPPED, MEANS, VARIANCES
from cartwheel.kernels.linear.vectors import FIRST_TERM, TARGET
from cartwheel.kernels.records import MISSING_TERM, NODE, NUMERIC_TERM, TERM
from cartwheel.tree.linear.limits import rounded, set_limits
from cartwheel.tree.linear.node_fits import NodeFits
from cartwheel.tree.linear.regressors import Regressors
from cartwheel.tree.nodes import Tree, as_bytes
from cartwheel.tree.routing import node_ranges, set_seen_ranges
from cartwheel.tree.settings import TreeSettings
from cartwheel.tree.training import Training

# A number is rounded where that moves predictions by less than this share of the noise's standard deviation.
_ROUNDING_SHARE = 0.005
_EXACT_SHARE = 2e-9  # or than this share of the target's range
# A column so many times its range away from 0 is measured from a nearby origin.
_FAR = 1_000
_DAY = {"date": 1.0, "datetime": 86_400.0}


def with_equations(
    tree: Tree, fits: NodeFits, regressors: Regressors, training: Training, settings: TreeSettings
) -> Tree:
    """The tree with an equation at each node, the ranges of its rows, and its exact error on them."""
    coefficients, means, variances = (fits.vectors[:, line, : len(regressors)] for line in (CAPPED, MEANS, VARIANCES))
    blocks, schema = training.blocks, training.schema
    ranges = node_ranges(tree, blocks)
    least, spans = ranges[:, -1, 0], ranges[:, -1, 1] - ranges[:, -1, 0]
    owners, used = ((coefficients[:, FIRST_TERM:] != 0) & (spans > 0)[:, None] & _reachable(tree, regressors)).nonzero()
    in_order = np.lexsort((regressors.features[used + FIRST_TERM], owners))
    owners, used = owners[in_order], used[in_order] + FIRST_TERM
    terms = _described_terms(regressors, used, means[owners, used], ranges[owners, regressors.features[used]], schema)
    terms["deviation"] = np.sqrt(variances[owners, used]) * regressors.scales[used]

    unit = regressors.scales[TARGET]
    leeway = spans * (_EXACT_SHARE if settings.drop_terms else _EXACT_SHARE / 1000)
    if settings.drop_terms:
        leeway = np.maximum(leeway, unit * _ROUNDING_SHARE * np.sqrt(fits.records["noise"]))
    _round_numbers(terms, coefficients[owners, used] * unit / regressors.scales[used], leeway[owners])
    averages = np.vecdot(coefficients, means) * unit + regressors.centres[TARGET]
    intercepts = averages - np.bincount(owners, terms["coefficient"] * terms["mean"], len(tree))

    nodes, numbers = as_bytes(tree.nodes).copy().view(NODE), np.arange(len(tree) + 1)
    nodes["intercept"] = np.where(spans > 0, rounded(intercepts, leeway / 2), least)
    nodes["term_start"], nodes["term_stop"] = owners.searchsorted(numbers[:-1]), owners.searchsorted(numbers[1:])
    tree = replace(tree, nodes=nodes, terms=terms)
    set_seen_ranges(tree, ranges)
    set_limits(tree, owners, ranges, schema, settings.extrapolation)
    tree = tree.without_hidden_levels()
    tree.nodes["cost"] = blocks.reduce(settings.leaf_model.node_losses, tree, settings.loss)[:, 0]
    return tree


def _round_numbers(terms: Array, exact: Floats, leeway: Floats) -> None:
    """Set the coefficients, and shorten the fill values, so that none moves a prediction by more than its leeway."""
    fills, sizes = terms["fill"], np.abs(exact)
    with np.errstate(divide="ignore", invalid="ignore"):
        terms["coefficient"] = rounded(exact, np.fmin(leeway / (terms["seen_high"] - terms["seen_low"]), 0.005 * sizes))
        short_fills = rounded(fills, np.fmin(leeway / sizes, 0.005 * terms["deviation"]))
    terms["fill"] = np.where(fills % 1 == 0, fills, short_fills)  # a year or a date stays as it is


def _reachable(tree: Tree, regressors: Regressors) -> Mask:
    """Shape (nodes, terms): False for the indicators of levels that the splits above a node turn away."""
    features, levels = regressors.features[FIRST_TERM:], regressors.levels[FIRST_TERM:]
    reachable = np.ones((len(tree), len(features)), bool)
    for node in np.flatnonzero(tree.is_split) if regressors.has_levels else ():
        split = tree.nodes[node]
        sides = reachable[split["left"] : split["left"] + 2]
        sides[:] = reachable[node]
        if regressors.bins.is_text[split["feature"]]:
            own = np.flatnonzero(features == split["feature"])
            listed = np.isinf(split["threshold"]) | np.isin(levels[own], tree.left_levels(int(node)))
            goes_left = np.where(levels[own] == MISSING_TERM, split["missing_left"], listed)
            sides[:, own] &= [goes_left, ~goes_left]
    return reachable


def _described_terms(regressors: Regressors, used: Integers, means: Floats, seen: Floats, schema: Schema) -> Array:
    """What each term stands for, and its input's mean and range. `seen` is its column's range at its node."""
    terms, features, centres = np.zeros(len(used), TERM), regressors.features[used], regressors.centres[used]
    terms["feature"], terms["level"] = features, regressors.levels[used]
    is_numeric = terms["level"] == NUMERIC_TERM
    low, high = terms["seen_low"], terms["seen_high"] = np.where(is_numeric, seen.T, [[0], [1]])
    terms["origin"] = np.where(is_numeric, _origins(regressors, schema)[features], 0)
    terms["mean"] = means * regressors.scales[used] + (centres - terms["origin"])
    was_filled = np.array([column.has_missing for column in schema.columns])[features]
    terms["fill"] = np.where(was_filled, centres, np.minimum(np.maximum(centres, low), high))
    return terms


def _origins(regressors: Regressors, schema: Schema) -> Floats:
    """For each column, 0 or a round value near its least, which keeps the intercept small and exact."""
    origins = np.zeros(len(schema))
    for feature, (low, high) in enumerate(regressors.bins.ranges.tolist()):
        if low < high and (day := _DAY.get(schema[feature].kind)):
            origins[feature] = low // day * day
        elif 0 < high - low < abs(low) / _FAR:
            origins[feature] = rounded(np.array(low), np.array(high - low))
    return origins
