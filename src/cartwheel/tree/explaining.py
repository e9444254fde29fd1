"""Why each row got its prediction."""

from typing import NamedTuple

import numpy as np

from cartwheel.arrays import Array, Floats, Integers, Mask
from cartwheel.kernels.tree.routing import add_term_effects, cells_of
from cartwheel.tree.model import TreeModel
from cartwheel.tree.nodes import Tree
from cartwheel.tree.routing import leaves_of, numbers_at


class Explanation(NamedTuple):
    """baseline + contributions + clipping is `explained`: the prediction, or the predicted class's probability."""

    leaves: Integers
    baseline: Floats
    contributions: Floats  # features by rows
    clipping: Floats
    explained: Floats
    outside: Mask


def explain(model: TreeModel, matrix: Array) -> Explanation:
    """Each split credits its column with the change in the average prediction; each term adds its own effect."""
    tree, nodes = model.tree, model.tree.nodes
    leaves = leaves_of(tree, matrix)
    reached = np.flatnonzero(np.bincount(leaves))
    of_row = np.searchsorted(reached, np.arange(len(tree)))[leaves]
    averages, outputs = _average_predictions(tree), model.node_classes[reached]
    effects = np.zeros((len(model.schema), len(reached)))
    lows, highs = np.full_like(effects, -np.inf), np.full_like(effects, np.inf)
    current = reached.copy()
    while len(climbing := np.flatnonzero(current)):
        children = current[climbing]
        parents = current[climbing] = tree.parents[children]
        cells = nodes["feature"][parents], climbing
        effects[cells] += averages[children, outputs[climbing]] - averages[parents, outputs[climbing]]
        lows[cells] = np.maximum(lows[cells], nodes["seen_low"][children])
        highs[cells] = np.minimum(highs[cells], nodes["seen_high"][children])

    contributions, outside = effects.take(of_row, axis=1), np.zeros(len(matrix), bool)
    for feature in np.unique(nodes["feature"][tree.is_split]):
        if model.schema[feature].kind != "text":
            outside |= (matrix[:, feature] < lows[feature, of_row]) | (matrix[:, feature] > highs[feature, of_row])
    baseline = averages[0, outputs[of_row]]
    if tree.terms is None:
        explained = averages[leaves, outputs[of_row]]
        return Explanation(leaves, baseline, contributions, np.zeros(len(matrix)), explained, outside)
    add_term_effects(nodes, tree.terms, cells_of(matrix), leaves, contributions, outside)
    explained = numbers_at(tree, matrix, leaves)
    clipped = (explained == nodes["floor"][leaves]) | (explained == nodes["ceiling"][leaves])
    clipping = np.where(clipped, explained - baseline - contributions.sum(axis=0), 0)
    return Explanation(leaves, baseline, contributions, clipping, explained, outside)


def _average_predictions(tree: Tree) -> Floats:
    if tree.terms is None:
        return tree.values
    owners = np.repeat(np.arange(len(tree)), tree.nodes["term_stop"] - tree.nodes["term_start"])
    effects = np.bincount(owners, tree.terms["coefficient"] * tree.terms["mean"], len(tree))
    return (tree.nodes["intercept"] + effects)[:, None]
