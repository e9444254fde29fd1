"""Why each row got its prediction."""

from typing import NamedTuple

import numpy as np

from cartwheel.arrays import Array, Floats, Integers, Mask
from cartwheel.data.threads import Threads, spans
from cartwheel.errors import require_integer
from cartwheel.kernels.tree.effects import ExplainedTree, add_effects
from cartwheel.kernels.tree.routing import flat_matrix
from cartwheel.tree.model import TreeModel
from cartwheel.tree.routing import leaves_of

MOST_REASONS = 20
_ROWS_PER_TASK = 1 << 13


class Explanation(NamedTuple):
    """baseline + contributions + clipping is `explained`. The arrays have an item a row, unless said otherwise.

    That is the prediction, or a class's probability. Under a link it is the value of an equation: the log of the
    prediction, the log odds of a class or, among three or more, the log of its score.
    """

    leaves: Integers
    outputs: Integers  # the code of the class that is explained; 0 for a number
    baseline: Floats
    contributions: Floats  # (features, rows)
    clipping: Floats
    explained: Floats
    outside: Mask


def strongest_reasons(model: TreeModel, matrix: Array, count: int, n_jobs: int | None) -> tuple[Integers, Floats]:
    """Features and their contributions, each of shape (count, rows). The feature is -1 where a row has no more.

    For a number they are the largest, up or down. For classes, they are those that do most for the positive class or,
    if the model has none, for the predicted one.
    """
    require_integer("reasons", count, 1, MOST_REASONS)
    used = model.tree.used_features
    effects = explain(model, matrix, n_jobs, model.decision and model.decision.positive).contributions[used]
    effects = np.concatenate([effects, np.zeros((count, len(matrix)))])
    strengths = effects if model.loss.predicts_classes else np.abs(effects)
    order = np.argsort(-strengths, axis=0, kind="stable")[:count]
    is_reason = np.take_along_axis(strengths, order, 0) > 0
    return np.where(is_reason, np.append(used, [-1] * count)[order], -1), np.take_along_axis(effects, order, 0)


def explain(model: TreeModel, matrix: Array, n_jobs: int | None = None, code: int | None = None) -> Explanation:
    """Each split credits its column with the change in the average prediction; each term adds its own effect.

    For classes, it follows the one with this `code`, or else each row's predicted one.
    """
    tree, leaf_model, count = model.tree, model.leaf_model, len(matrix)
    averages = leaf_model.mean_outputs(tree)
    is_ordered = np.array([column.kind != "text" for column in model.schema.columns])
    climbed = ExplainedTree(tree.nodes, tree.equations, tree.terms, tree.parents, averages, is_ordered)
    leaves, outputs = np.empty(count, np.int64), np.full(count, code or 0, np.int64)
    baseline, clipping, explained, outside = np.empty(count), np.zeros(count), np.empty(count), np.empty(count, bool)
    contributions = np.zeros((len(model.schema), count))
    has_one_for_two = model.loss.predicts_classes and averages.shape[1] < len(model.classes)

    def fill(span: slice) -> None:
        leaves[span] = reached = leaves_of(tree, rows := matrix[span])
        if model.loss.predicts_classes and code is None:
            outputs[span] = model.predictions_at(rows, reached)
        own = outputs[span] * (not has_one_for_two)
        add_effects(climbed, flat_matrix(rows), reached, own, span.start, contributions, outside)
        baseline[span] = averages[0].take(own)
        if not leaf_model.has_equations:
            explained[span] = averages.take(reached * averages.shape[1] + own)
            return
        explained[span] = found = leaf_model.linear_outputs(tree, rows, reached)[np.arange(len(own)), own]
        floors, ceilings = (tree.equations[name][reached, own] for name in ("floor", "ceiling"))
        clipped = span.start + np.flatnonzero((found == floors) | (found == ceilings))
        clipping[clipped] = explained[clipped] - baseline[clipped] - contributions[:, clipped].sum(axis=0)

    Threads(n_jobs).map(fill, spans(count, _ROWS_PER_TASK))
    for values in (baseline, contributions, clipping, explained) if has_one_for_two else ():
        values *= 2 * outputs - 1  # the first class's log odds are minus the second's
    return Explanation(leaves, outputs, baseline, contributions, clipping, explained, outside)
