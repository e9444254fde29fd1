"""How far the inputs and the prediction of an equation may go, in round numbers."""

import numpy as np

from cartwheel.arrays import Array, Floats, Integers
from cartwheel.data.schema import Schema
from cartwheel.kernels.records import NUMERIC_TERM
from cartwheel.tree.nodes import Tree

# Fewer rows seldom span what a node will meet, and its equation is mostly its ancestors', so it takes their ranges.
_LEAST_ROWS = 100
_OUTWARD = np.array([[-0.9], [0.9]])  # and rounding may add or take away a tenth


def set_limits(tree: Tree, owners: Integers, ranges: Floats, schema: Schema, extrapolation: float | None) -> None:
    """Fill in the limits of the nodes and their terms, which belong to `owners`. `ranges` are from `node_ranges`."""
    nodes, terms = tree.nodes, tree.terms
    nodes["floor"], nodes["ceiling"], terms["low"], terms["high"] = -np.inf, np.inf, -np.inf, np.inf
    if extrapolation is None:
        return
    ancestors = np.arange(len(tree))
    for node in (nodes["count"][1:] < _LEAST_ROWS).nonzero()[0].tolist():
        ancestors[node + 1] = ancestors[tree.parents[node + 1]]
    _limit_inputs(terms, ancestors[owners], ranges, schema, extrapolation)

    low, high = targets = ranges[ancestors, -1].T
    margins = extrapolation * (high - low)
    # A level that the node's rows lack may take the prediction past theirs.
    absent, allowed = (terms["level"] != NUMERIC_TERM) & (terms["mean"] == 0), np.zeros(targets.shape)
    np.minimum.at(allowed[0], owners[absent], terms["coefficient"][absent])
    np.maximum.at(allowed[1], owners[absent], terms["coefficient"][absent])
    floors, ceilings = rounded(targets + allowed + _OUTWARD * margins, margins / 10)
    nodes["floor"] = np.maximum(floors, max(floors[0], 0.0) if low[0] >= 0 else floors[0])
    nodes["ceiling"] = np.minimum(ceilings, ceilings[0])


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
