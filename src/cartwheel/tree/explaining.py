"""Why each row got its prediction."""

from typing import NamedTuple

import numpy as np

from cartwheel.arrays import Array, Floats, Integers, Mask
from cartwheel.data.threads import Threads, spans
from cartwheel.kernels.records import TERM
from cartwheel.kernels.tree.effects import Explained, add_effects
from cartwheel.kernels.tree.routing import cells_of
from cartwheel.tree.model import TreeModel
from cartwheel.tree.nodes import Tree
from cartwheel.tree.routing import leaves_of, numbers_at

_ROWS_PER_TASK = 1 << 13


class Explanation(NamedTuple):
    """baseline + contributions + clipping is `explained`: the prediction, or the predicted class's probability."""

    leaves: Integers
    baseline: Floats
    contributions: Floats  # features by rows
    clipping: Floats
    explained: Floats
    outside: Mask


def explain(model: TreeModel, matrix: Array, n_jobs: int | None = None) -> Explanation:
    """Each split credits its column with the change in the average prediction; each term adds its own effect."""
    tree, nodes, count = model.tree, model.tree.nodes, len(matrix)
    averages, outputs = _average_predictions(tree), model.node_classes
    terms = np.empty(0, TERM) if tree.terms is None else tree.terms
    is_ordered = np.array([column.kind != "text" for column in model.schema.columns])
    climbed = Explained(nodes, terms, tree.parents, averages, outputs, is_ordered)
    leaves, contributions = np.empty(count, np.int64), np.zeros((len(model.schema), count))
    baseline, clipping, explained, outside = np.empty(count), np.zeros(count), np.empty(count), np.empty(count, bool)

    def fill(span: slice) -> None:
        leaves[span] = reached = leaves_of(tree, matrix[span])
        add_effects(climbed, cells_of(matrix[span]), reached, span.start, contributions, outside)
        baseline[span] = averages[0].take(outputs.take(reached))
        if tree.terms is None:
            explained[span] = averages.take(reached * averages.shape[1] + outputs.take(reached))
            return
        explained[span] = found = numbers_at(tree, matrix[span], reached)
        rows = span.start + np.flatnonzero((found == nodes["floor"][reached]) | (found == nodes["ceiling"][reached]))
        clipping[rows] = explained[rows] - baseline[rows] - contributions[:, rows].sum(axis=0)

    Threads(n_jobs).map(fill, spans(count, _ROWS_PER_TASK))
    return Explanation(leaves, baseline, contributions, clipping, explained, outside)


def _average_predictions(tree: Tree) -> Floats:
    if tree.terms is None:
        return tree.values
    owners = np.repeat(np.arange(len(tree)), tree.nodes["term_stop"] - tree.nodes["term_start"])
    effects = np.bincount(owners, tree.terms["coefficient"] * tree.terms["mean"], len(tree))
    return (tree.nodes["intercept"] + effects)[:, None]
