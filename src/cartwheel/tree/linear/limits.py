"""How far the inputs and the prediction of an equation may go, in round numbers."""

import numpy as np

from cartwheel.arrays import Array, Floats, Integers
from cartwheel.data.schema import Schema
from cartwheel.kernels.records import NUMERIC_TERM
from cartwheel.tree.links import MOST_LOG_ODDS, Link
from cartwheel.tree.losses import LogLoss
from cartwheel.tree.nodes import Tree

# Fewer rows seldom span what a node will meet, and its equation is mostly its ancestors', so it takes their ranges.
_LEAST_ROWS = 100
_LEAST_SHARE_OF_MEAN = 1e-3  # or of the least value, where none is 0
_LEAST_ODDS_RATIO = 4
_OUTWARD = np.array([[-0.9], [0.9]])  # and rounding may add or take away a tenth


def set_limits(tree: Tree, ranges: Floats, schema: Schema, extrapolation: float | None, link: Link) -> None:
    """Fill in the limits of the equations and their terms. `ranges` are from `node_ranges`."""
    nodes, equations, terms, owners = tree.nodes, tree.equations, tree.terms, tree.term_nodes
    most = MOST_LOG_ODDS if link == "logit" else np.inf
    equations["floor"], equations["ceiling"], terms["low"], terms["high"] = -most, most, -np.inf, np.inf
    if extrapolation is None:
        return
    ancestors = np.arange(len(tree))
    for node in (nodes["count"][1:] < _LEAST_ROWS).nonzero()[0].tolist():
        ancestors[node + 1] = ancestors[tree.parents[node + 1]]
    _limit_inputs(terms, ancestors[owners], ranges, schema, extrapolation)

    low, high = targets = ranges[ancestors, -1].T
    margins = extrapolation * (high - low)
    if link == "log":  # a mean lies well within its values, so these seldom bind
        highest = np.where(high > 0, high + margins, high[0])
        lowest = _LEAST_SHARE_OF_MEAN * np.minimum(low[0] or tree.values[0, 0], highest)
        equations["floor"][:, 0] = np.log(rounded(lowest, lowest / 2))
        equations["ceiling"][:, 0] = np.log(rounded(highest, margins / 10))
    if link == "logit":  # n rows cannot vouch for odds beyond n to 1, but a rare class must be able to get rarer
        usual, odds = LogLoss().linked(tree.values[:1]), nodes["count"][:, None] + _LEAST_ODDS_RATIO
        for name, sign in ("floor", -1), ("ceiling", 1):
            most_odds = np.maximum(odds, _LEAST_ODDS_RATIO * np.exp(sign * usual))
            equations[name] = sign * np.minimum(np.log(rounded(most_odds, most_odds / 4)), MOST_LOG_ODDS)
    if link != "identity":
        return
    # A level that the node's rows lack may take the prediction past theirs.
    absent, allowed = (terms["level"] != NUMERIC_TERM) & (terms["mean"] == 0), np.zeros(targets.shape)
    np.minimum.at(allowed[0], owners[absent], terms["coefficient"][absent])
    np.maximum.at(allowed[1], owners[absent], terms["coefficient"][absent])
    floors, ceilings = rounded(targets + allowed + _OUTWARD * margins, margins / 10)
    equations["floor"][:, 0] = np.maximum(floors, max(floors[0], 0.0) if low[0] >= 0 else floors[0])
    equations["ceiling"][:, 0] = np.minimum(ceilings, ceilings[0])


def _limit_inputs(terms: Array, ancestors: Integers, ranges: Floats, schema: Schema, extrapolation: float) -> None:
    [numeric] = (terms["level"] == NUMERIC_TERM).nonzero()
    features, fills = terms["feature"][numeric], terms["fill"][numeric]
    low, high = ranges[ancestors[numeric], features].T
    margins = extrapolation * (ranges[0, features, 1] - ranges[0, features, 0])
    # Training rows were fitted with the fill value, so the limits must let it through.
    low, high = rounded(np.array([np.minimum(low, fills), np.maximum(high, fills)]) + _OUTWARD * margins, margins / 10)
    is_whole = np.array([column.kind in ("date", "boolean") for column in schema.columns])[features]
    terms["low"][numeric] = np.where(is_whole, np.ceil(low), low)
    terms["high"][numeric] = np.where(is_whole, np.floor(high), high)


def rounded(values: Floats, leeway: Floats) -> Floats:
    """The decimals with the fewest digits within about `leeway` of the values."""
    with np.errstate(all="ignore"):
        exponents = np.floor(np.log10(2 * leeway))
        power = 10.0 ** np.abs(exponents)
        short = np.where(exponents < 0, np.rint(values * power) / power, np.rint(values / power) * power)
    return np.where((power <= 1e22) & (np.abs(short - values) <= leeway), short + 0.0, values)
