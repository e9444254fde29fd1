"""Why each row got its prediction."""

from typing import NamedTuple

import numpy as np

from cartwheel.arrays import Array, Floats, Integers, Mask
from cartwheel.data.threads import Threads, spans
from cartwheel.kernels.tree.effects import ExplainedTree, add_effects
from cartwheel.kernels.tree.routing import flat_matrix
from cartwheel.tree.model import TreeModel
from cartwheel.tree.routing import leaves_of

_ROWS_PER_TASK = 1 << 13


class Explanation(NamedTuple):
    """baseline + contributions + clipping is `explained`: the prediction, or the predicted class's probability."""

    leaves: Integers
    baseline: Floats
    contributions: Floats  # (features, rows)
    clipping: Floats
    explained: Floats
    outside: Mask


def explain(model: TreeModel, matrix: Array, n_jobs: int | None = None) -> Explanation:
    """Each split credits its column with the change in the average prediction; each term adds its own effect."""
    tree, nodes, count = model.tree, model.tree.nodes, len(matrix)
    averages, outputs = model.leaf_model.mean_outputs(tree), model.node_classes
    is_ordered = np.array([column.kind != "text" for column in model.schema.columns])
    climbed = ExplainedTree(nodes, tree.terms, tree.parents, averages, outputs, is_ordered)
    leaves, contributions = np.empty(count, np.int64), np.zeros((len(model.schema), count))
    baseline, clipping, explained, outside = np.empty(count), np.zeros(count), np.empty(count), np.empty(count, bool)

    def fill(span: slice) -> None:
        leaves[span] = reached = leaves_of(tree, matrix[span])
        add_effects(climbed, flat_matrix(matrix[span]), reached, span.start, contributions, outside)
        baseline[span] = averages[0].take(outputs.take(reached))
        if not model.leaf_model.has_equations:
            explained[span] = averages.take(reached * averages.shape[1] + outputs.take(reached))
            return
        explained[span] = found = model.predictions_at(matrix[span], reached)
        rows = span.start + np.flatnonzero((found == nodes["floor"][reached]) | (found == nodes["ceiling"][reached]))
        clipping[rows] = explained[rows] - baseline[rows] - contributions[:, rows].sum(axis=0)

    Threads(n_jobs).map(fill, spans(count, _ROWS_PER_TASK))
    return Explanation(leaves, baseline, contributions, clipping, explained, outside)
