"""From coefficients of scaled regressors to equations in the user's units, with short numbers and limits."""

import math
from dataclasses import replace

import numpy as np

from cartwheel.arrays import Array, Floats, Integers, Mask
from cartwheel.data.blocks import Blocks, Rows
from cartwheel.data.schema import Schema
from cartwheel.kernels.linear.shrinkage import CAPPED, MEANS, VARIANCES
from cartwheel.kernels.linear.vectors import CONSTANT, FIRST_TERM, TARGET
from cartwheel.kernels.records import EQUATION, MISSING_TERM, NODE, NUMERIC_TERM, TERM
from cartwheel.tree.linear.limits import rounded, set_limits
from cartwheel.tree.linear.node_fits import NodeFits
from cartwheel.tree.linear.regressors import Regressors
from cartwheel.tree.links import Link
from cartwheel.tree.nodes import Tree, as_bytes
from cartwheel.tree.routing import leaves_of, node_ranges, set_seen_ranges
from cartwheel.tree.settings import TreeSettings
from cartwheel.tree.training import Training

# A number is rounded where that moves predictions by less than this share of the noise's standard deviation.
_ROUNDING_SHARE = 0.005
_EXACT_SHARE = 2e-9  # or than this share of the target's range
_MOST_IMBALANCE = 1e-4  # the share of the total that rounding may take from a log link's balance
_MOST_RESCALINGS = 40
# A column so many times its range away from 0 is measured from a nearby origin.
_FAR = 1_000
_DAY = {"date": 1.0, "datetime": 86_400.0}


def with_equations(
    tree: Tree, fits: list[NodeFits], regressors: Regressors, training: Training, settings: TreeSettings
) -> Tree:
    """The tree with equations at each node, the ranges of its rows, and its exact error on them.

    `fits` has an item for each of a node's equations.
    """
    blocks, schema, link = training.blocks, training.schema, settings.loss.link
    vectors = np.stack([own.vectors for own in fits], axis=1).reshape(-1, *fits[0].vectors.shape[1:])
    coefficients, means, variances = (vectors[:, line, : len(regressors)] for line in (CAPPED, MEANS, VARIANCES))
    ranges, nodes = node_ranges(tree, blocks), np.arange(len(tree)).repeat(len(fits))  # the node of each equation
    least, spans = ranges[nodes, -1, 0], ranges[nodes, -1, 1] - ranges[nodes, -1, 0]
    # A target that is the same in all of a node's rows needs no terms. But under a link, that may be chance.
    varies = spans > 0 if link == "identity" else np.ones(len(nodes), bool)
    is_kept = (coefficients[:, FIRST_TERM:] != 0) & varies[:, None] & _reachable(tree, regressors)[nodes]
    owners, used = is_kept.nonzero()
    in_order = np.lexsort((regressors.features[used + FIRST_TERM], owners))
    owners, used = owners[in_order], used[in_order] + FIRST_TERM
    seen = ranges[nodes[owners], regressors.features[used]]
    terms = _described_terms(regressors, used, means[owners, used], seen, schema, link)
    terms["deviation"] = np.sqrt(variances[owners, used]) * regressors.scales[used]

    unit = regressors.scales[TARGET]
    leeway = (spans if link == "identity" else np.ones(len(nodes))) * (
        _EXACT_SHARE / (1 if settings.drop_terms else 1000)
    )
    if settings.drop_terms:
        noise = fits[0].records["noise"] * (fits[0].records["count"] / fits[0].records["weight"]) ** (
            not settings.loss.is_least_squares
        )
        leeway = np.maximum(leeway, unit * _ROUNDING_SHARE * np.sqrt(noise[nodes]))
        leeway = leeway if link == "identity" else np.minimum(leeway, _ROUNDING_SHARE)
    _round_numbers(terms, coefficients[owners, used] * unit / regressors.scales[used], leeway[owners], link)
    averages = np.vecdot(coefficients, means) * unit + regressors.centres[TARGET]
    intercepts = averages - np.bincount(owners, terms["coefficient"] * terms["mean"], len(nodes))

    equations, numbers = np.zeros(len(nodes), EQUATION), np.arange(len(nodes) + 1)
    equations["intercept"] = np.where(varies, intercepts, least)
    equations["term_start"], equations["term_stop"] = (
        owners.searchsorted(numbers[:-1]),
        owners.searchsorted(numbers[1:]),
    )
    records = as_bytes(tree.nodes).copy().view(NODE)
    tree = replace(tree, nodes=records, equations=equations.reshape(len(tree), -1), terms=terms)
    set_seen_ranges(tree, ranges)
    set_limits(tree, ranges, schema, settings.extrapolation, link)
    if link == "log":
        _balance(tree, blocks, settings)
        leeway = np.minimum(leeway, _MOST_IMBALANCE)
    equations["intercept"] = np.where(varies, _rounded_on_link(equations["intercept"], leeway / 2, link), least)
    tree = tree.without_hidden_levels()
    tree.nodes["cost"] = blocks.reduce(settings.leaf_model.node_losses, tree, settings.loss)[:, 0]
    return tree


def _balance(tree: Tree, blocks: Blocks[Rows], settings: TreeSettings) -> None:
    """Scale all predictions so that over the training rows they add up to the observed total."""
    for _ in range(_MOST_RESCALINGS):  # more than one only where predictions lie at their limits
        observed, predicted = blocks.reduce(_totals, tree, settings)
        tree.equations["intercept"] += (shift := math.log(observed / predicted))
        if abs(shift) < _MOST_IMBALANCE:
            break


def _totals(rows: Rows, tree: Tree, settings: TreeSettings) -> Floats:
    predicted = settings.leaf_model.outputs(tree, rows.matrix, leaves_of(tree, rows.matrix))[:, 0]
    both = np.array([rows.target, predicted])
    return (both if rows.weight is None else both * rows.weight).sum(axis=1)


def _rounded_on_link(values: Floats, leeway: Floats, link: Link) -> Floats:
    """Values within `leeway` that are short where a reader sees them: under a link, as their exponentials."""
    if link == "identity":
        return rounded(values, leeway)
    with np.errstate(all="ignore"):
        short = np.log(rounded(np.exp(values), np.exp(values) * leeway))
    return np.where(np.isfinite(short), short, values)


def _round_numbers(terms: Array, exact: Floats, leeway: Floats, link: Link) -> None:
    """Set the coefficients, and shorten the fill values, so that none moves a prediction by more than its leeway."""
    fills, sizes = terms["fill"], np.abs(exact)
    with np.errstate(divide="ignore", invalid="ignore"):
        slack = np.fmin(leeway / (terms["seen_high"] - terms["seen_low"]), 0.005 * sizes)
        short_fills = rounded(fills, np.fmin(leeway / sizes, 0.005 * terms["deviation"]))
        # A multiplier is for a step of 1 or, where that would be near 1 or huge, of a power of ten near the spread.
        steps = 10.0 ** np.floor(np.log10(terms["deviation"]))
    needs_step = (
        (link != "identity")
        & (terms["level"] == NUMERIC_TERM)
        & ((sizes < 0.01) & (steps > 1) | (sizes > 2) & (steps < 1))
    )
    steps = terms["step"] = np.where(needs_step & (steps > 0), steps, 1)
    terms["coefficient"] = _rounded_on_link(exact * steps, slack * steps, link) / steps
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


def _described_terms(
    regressors: Regressors, used: Integers, means: Floats, seen: Floats, schema: Schema, link: Link
) -> Array:
    """What each term stands for, and its input's mean and range. `seen` is its column's range at its node."""
    terms, features, centres = np.zeros(len(used), TERM), regressors.features[used], regressors.centres[used]
    terms["feature"], terms["level"] = features, regressors.levels[used]
    is_numeric = terms["level"] == NUMERIC_TERM
    low, high = terms["seen_low"], terms["seen_high"] = np.where(is_numeric, seen.T, [[0], [1]])
    terms["origin"] = np.where(is_numeric, _origins(regressors, schema, link)[features], 0)
    terms["mean"] = means * regressors.scales[used] + (centres - terms["origin"])
    was_filled = np.array([column.has_missing for column in schema.columns])[features]
    terms["fill"] = np.where(was_filled, centres, np.minimum(np.maximum(centres, low), high))
    return terms


def _origins(regressors: Regressors, schema: Schema, link: Link) -> Floats:
    """For each column, 0 or a round value near its least, which keeps the intercept small and exact.

    Under a link it is near the column's median, so that the multipliers start from a typical row.
    """
    origins = np.zeros(len(schema))
    for feature, (low, high) in enumerate(regressors.bins.ranges.tolist()):
        if low < high and (day := _DAY.get(schema[feature].kind)):
            origins[feature] = low // day * day
        elif link != "identity" and schema[feature].kind == "number" and (own := regressors.own[feature]) != CONSTANT:
            centre = regressors.centres[own]
            origins[feature] = rounded(centre, np.minimum(abs(centre) / 4, (high - low) / 20)) if centre else 0
        elif 0 < high - low < abs(low) / _FAR:
            origins[feature] = rounded(np.array(low), np.array(high - low))
    return origins
