"""From coefficients of scaled regressors to equations in the user's units, with short numbers and limits."""

from dataclasses import replace

import numpy as np

from cartwheel.arrays import Array, Floats, Integers, Mask
from cartwheel.data.binning import widest
from cartwheel.data.blocks import Blocks, Rows
from cartwheel.data.schema import Schema
from cartwheel.kernels.linear.shrinkage import CAPPED, MEANS, VARIANCES
from cartwheel.kernels.linear.vectors import FIRST, TARGET
from cartwheel.kernels.records import MISSING_TERM, NUMERIC_TERM, TERM
from cartwheel.tree.linear import row_sums
from cartwheel.tree.linear.node_fits import Fits
from cartwheel.tree.linear.regressors import Regressors
from cartwheel.tree.nodes import Tree
from cartwheel.tree.settings import TreeSettings

# A number is rounded where that moves predictions by less than this share of the noise's standard deviation.
_ROUNDING_SHARE = 0.005
_EXACT_SHARE = 2e-9  # or than this share of the target's range
# A column so many times its range away from 0 is measured from a nearby origin.
_FAR = 1_000
_DAY = {"date": 1.0, "datetime": 86_400.0}


def with_equations(
    tree: Tree, fits: Fits, regressors: Regressors, blocks: Blocks[Rows], schema: Schema, settings: TreeSettings
) -> Tree:
    """The tree with an equation at each node, the ranges of its rows, and its exact error on them."""
    coefficients, means, variances = (fits.vectors[:, line, : len(regressors)] for line in (CAPPED, MEANS, VARIANCES))
    ranges = _node_ranges(tree, blocks)
    targets = ranges[:, -1]
    varies = targets[:, 0] < targets[:, 1]
    owners, used = np.nonzero((coefficients[:, FIRST:] != 0) & varies[:, None] & _reachable(tree, regressors))
    used += FIRST
    in_order = np.lexsort((used, regressors.features[used], owners))
    owners, used = owners[in_order], used[in_order]
    terms = _described_terms(regressors, used, means[owners, used], ranges, owners, schema, settings)

    unit = regressors.scales[TARGET]
    leeway = np.diff(targets)[:, 0] * (_EXACT_SHARE if settings.drop_terms else _EXACT_SHARE / 1000)
    if settings.drop_terms:
        leeway = np.maximum(leeway, unit * _ROUNDING_SHARE * np.sqrt(fits.records["noise"]))
    terms["deviation"] = np.sqrt(variances[owners, used]) * regressors.scales[used]
    exact = coefficients[owners, used] * unit / regressors.scales[used]
    reach = np.where(terms["level"] == NUMERIC_TERM, terms["seen_high"] - terms["seen_low"], 1)
    with np.errstate(divide="ignore", invalid="ignore"):
        terms["coefficient"] = rounded(exact, np.fmin(leeway[owners] / reach, 0.005 * np.abs(exact)))
        short_fills = rounded(terms["fill"], np.fmin(leeway[owners] / np.abs(exact), 0.005 * terms["deviation"]))
    terms["fill"] = np.where(terms["fill"] % 1 == 0, terms["fill"], short_fills)  # a year or a date stays as it is
    averages = np.vecdot(coefficients, means) * unit + regressors.centres[TARGET]
    intercepts = averages - np.bincount(owners, terms["coefficient"] * terms["mean"], len(tree))

    nodes = tree.nodes.copy()
    nodes["intercept"] = np.where(varies, rounded(intercepts, leeway / 2), targets[:, 0])
    # A level that the node's rows lack may take the prediction past theirs.
    absent, allowed = (terms["level"] != NUMERIC_TERM) & (terms["mean"] == 0), np.zeros(targets.shape)
    np.minimum.at(allowed[:, 0], owners[absent], terms["coefficient"][absent])
    np.maximum.at(allowed[:, 1], owners[absent], terms["coefficient"][absent])
    nodes["floor"], nodes["ceiling"] = _limits(targets + allowed, np.diff(targets)[:, 0], settings.extrapolation)
    nodes["term_stop"] = np.cumsum(np.bincount(owners, minlength=len(tree)))
    nodes["term_start"] = np.append(0, nodes["term_stop"][:-1])
    children = np.arange(1, len(tree))
    seen = ranges[children, nodes["feature"][tree.parents[children]]]
    nodes["seen_low"][1:], nodes["seen_high"][1:] = np.where(seen[:, :1] <= seen[:, 1:], seen, [-np.inf, np.inf]).T
    tree = replace(tree, nodes=nodes, terms=terms)
    return tree.with_field("cost", blocks.reduce(row_sums.node_errors, tree))


def rounded(values: Floats, leeway: Floats) -> Floats:
    """The decimals with the fewest digits within about `leeway` of the values."""
    with np.errstate(all="ignore"):
        places = np.floor(np.log10(2 * leeway))
        power = 10.0 ** np.abs(places)
        short = np.where(places < 0, np.rint(values * power) / power, np.rint(values / power) * power)
    return np.where((np.abs(places) <= 22) & (np.abs(short - values) <= leeway), short + 0.0, values)


def _reachable(tree: Tree, regressors: Regressors) -> Mask:
    """For each node, the regressors other than the indicators of levels that the splits above it turn away."""
    features, levels = regressors.features[FIRST:], regressors.levels[FIRST:]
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


def _node_ranges(tree: Tree, blocks: Blocks[Rows]) -> Floats:
    ranges = blocks.reduce(row_sums.leaf_ranges, tree, merge=widest)
    for splits, lefts in tree.splits_from_below():
        ranges[splits] = widest(ranges[lefts], ranges[lefts + 1])
    return ranges


def _described_terms(
    regressors: Regressors,
    used: Integers,
    means: Floats,
    ranges: Floats,
    owners: Integers,
    schema: Schema,
    settings: TreeSettings,
) -> Array:
    """All of each term but its coefficient."""
    terms = np.zeros(len(used), TERM)
    terms["feature"], terms["level"], terms["mean"] = regressors.features[used], regressors.levels[used], means
    terms["low"], terms["high"], terms["seen_low"], terms["seen_high"] = -np.inf, np.inf, 0, 1
    numeric = np.flatnonzero(terms["level"] == NUMERIC_TERM)
    features, used = terms["feature"][numeric], used[numeric]
    seen, fills, origins = (
        ranges[owners[numeric], features],
        regressors.centres[used],
        _origins(regressors, schema)[features],
    )
    terms["seen_low"][numeric], terms["seen_high"][numeric] = seen.T
    terms["origin"][numeric] = origins
    terms["mean"][numeric] = means[numeric] * regressors.scales[used] + (fills - origins)
    # Training rows were fitted with the fill value, so the limits must let it through.
    filled = np.array([column.has_missing for column in schema.columns])[features]
    inputs = np.where(filled[:, None], widest(seen, np.column_stack([fills, fills])), seen)
    terms["fill"][numeric] = np.clip(fills, *inputs.T)
    margins = np.diff(regressors.bins.ranges)[features, 0]
    low, high = _limits(inputs, margins, settings.extrapolation)
    whole = np.array([column.kind in ("date", "boolean") for column in schema.columns])[features]
    terms["low"][numeric], terms["high"][numeric] = (
        np.where(whole, np.ceil(low), low),
        np.where(whole, np.floor(high), high),
    )
    return terms


def _origins(regressors: Regressors, schema: Schema) -> Floats:
    """0, or a round value near the column's least, which keeps the intercept small and exact."""
    low, high = np.nan_to_num(regressors.bins.ranges.T, posinf=0, neginf=0)
    origins = np.where(np.abs(low) / _FAR > high - low, rounded(low, high - low), 0)
    for feature, column in enumerate(schema.columns):
        if column.kind in _DAY:
            day = _DAY[column.kind]
            origins[feature] = np.floor(low[feature] / day) * day
    return origins


def _limits(ranges: Floats, spans: Floats, extrapolation: float | None) -> tuple[Floats, Floats]:
    """The ranges, widened by a share of the spans to round numbers."""
    if extrapolation is None:
        return np.full(len(ranges), -np.inf), np.full(len(ranges), np.inf)
    margins = extrapolation * spans
    return tuple(rounded(ranges.T + np.array([[-0.9], [0.9]]) * margins, margins / 10))
