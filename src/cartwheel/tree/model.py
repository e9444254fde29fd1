"""A fitted tree with all that it needs to meet a user's table."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from cartwheel.arrays import Array, Floats, Integers, Mask
from cartwheel.data.blocks import Blocks, Rows, in_blocks
from cartwheel.data.distributed import is_distributed, lazily
from cartwheel.data.encoding import encode_lazily, refuse_infinite
from cartwheel.data.schema import Schema
from cartwheel.data.scores import Outcomes, Scores, summed_class_scores, summed_regression_scores
from cartwheel.data.threads import Threads, spans
from cartwheel.errors import require_integer
from cartwheel.tree.nodes import Tree
from cartwheel.tree.pruning import PruningPath, splits_that_help, strongest_splits, with_alphas
from cartwheel.tree.routing import InfiniteValueError, leaves_of, numbers_at
from cartwheel.tree.settings import TreeSettings
from cartwheel.tree.training import encoded_like, with_class_weights

# Work in steps down the tree, each of which takes about as long as checking four cells.
_LEAST_SHARED_STEPS, _STEPS_PER_TASK = 1 << 17, 1 << 20


@dataclass(frozen=True, eq=False)
class TreeModel:
    schema: Schema
    tree: Tree
    target: str
    classes: Array | None
    settings: TreeSettings
    path: PruningPath  # of the tree as it was grown
    class_weights: Floats | None = None

    def apply(self, X: Any, n_jobs: int | None = None) -> Integers:
        if is_distributed(X):
            return lazily(X, self.schema, self.apply, np.empty(0, np.int64), "leaf")
        return self._at_leaves(X, n_jobs, lambda _, leaves: leaves)

    def predict(self, X: Any, n_jobs: int | None = None) -> Array:
        if is_distributed(X):
            like = np.empty(0) if self.classes is None else self.classes[:0]
            return lazily(X, self.schema, self.predict, like, "prediction")
        if self.classes is not None:
            return self.classes.take(self._at_leaves(X, n_jobs, lambda _, leaves: self.node_classes.take(leaves)))
        return self._at_leaves(X, n_jobs, lambda matrix, leaves: numbers_at(self.tree, matrix, leaves))

    def predict_proba(self, X: Any, n_jobs: int | None = None) -> Floats:
        if is_distributed(X) and self.classes is not None:
            return lazily(X, self.schema, self.predict_proba, self.tree.values[:0], self.classes.tolist())
        return self.tree.values.take(self.apply(X, n_jobs), axis=0)

    @cached_property
    def node_classes(self) -> Integers:
        """The place in `classes` of what each node predicts: the first of those with the largest share."""
        return self.tree.values.argmax(axis=1)

    @property
    def importances(self) -> Floats:
        """Each column's share of the drop in training cost over the splits.

        In a model tree, it is of the variation in the predictions: between the sides of splits, and along terms.
        """
        tree, nodes, splits = self.tree, self.tree.nodes, self.tree.splits
        lefts = nodes["left"][splits]
        features = nodes["feature"][splits]
        drops = np.maximum(nodes["cost"][splits] - nodes["cost"][lefts] - nodes["cost"][lefts + 1], 0)
        if tree.terms is not None:
            weights, means = nodes["weight"], tree.values[:, 0]
            drops = weights[lefts] * weights[lefts + 1] / weights[splits] * (means[lefts] - means[lefts + 1]) ** 2
            term_weights = np.repeat(weights * ~tree.is_split, nodes["term_stop"] - nodes["term_start"])
            features = np.append(features, tree.terms["feature"])
            drops = np.append(drops, term_weights * (tree.terms["coefficient"] * tree.terms["deviation"]) ** 2)
        totals = np.bincount(features, drops, len(self.schema)).astype(float)
        return totals / (totals.sum() or 1)

    def keeping(self, splits: Mask) -> "TreeModel":
        return replace(self, tree=self.tree.keeping(splits))

    def pruned_to(self, leaf_count: int) -> "TreeModel":
        require_integer("n_leaves", leaf_count, 1)
        return self.keeping(strongest_splits(self.tree, leaf_count))

    def collapsing(self, nodes: Iterable[int]) -> "TreeModel":
        splits = self.tree.is_split.copy()
        for node in nodes if np.iterable(nodes) else [nodes]:
            require_integer("Each of nodes", node, 0, len(splits) - 1)
            splits[node] = False
        return replace(self, tree=with_alphas(self.tree.keeping(splits)))

    def pruned_on(self, rows: Blocks[Rows]) -> "TreeModel":
        splits = splits_that_help(self.tree, rows, self.classes is not None)
        return replace(self, tree=with_alphas(self.tree.keeping(splits)))

    def scores_on(self, rows: Blocks[Rows]) -> Scores:
        outcomes = rows.map(self.outcomes)
        if self.classes is None:
            return summed_regression_scores(outcomes)
        return summed_class_scores(outcomes, len(self.classes))

    def outcomes(self, rows: Rows) -> Outcomes:
        assert rows.target is not None
        leaves = leaves_of(self.tree, rows.matrix)
        found = numbers_at(self.tree, rows.matrix, leaves) if self.classes is None else self.node_classes.take(leaves)
        return Outcomes(rows.target, found, rows.weight)

    def blocks_of(self, X: Any, y: Any, sample_weight: Any = None, n_jobs: int | None = None) -> Blocks[Rows]:
        """As `rows_of`, for a table that may lie on a cluster."""
        if not is_distributed(X):
            return in_blocks(self.rows_of(X, y, sample_weight), Threads(n_jobs))
        from cartwheel.data.distributed.learning import encode_distributed

        blocks = encode_distributed(X, y, sample_weight, self.schema, self.classes)
        return blocks if self.class_weights is None else blocks.map(with_class_weights, self.class_weights)

    def rows_of(self, X: Any, y: Any, sample_weight: Any = None) -> Rows:
        """New rows, encoded and weighted as the training rows were. An unknown class has the code -1."""
        rows = encoded_like(self, X, y, sample_weight)
        return rows if self.class_weights is None else with_class_weights(rows, self.class_weights)

    def _at_leaves(self, X: Any, n_jobs: int | None, answer: Callable[[Array, Integers], Array]) -> Array:
        encoded = encode_lazily(X, self.schema, n_jobs)
        row_count, column_count = encoded.shape

        def for_rows(span: slice) -> Array:
            matrix = encoded[span]
            return answer(matrix, leaves_of(self.tree, matrix))

        try:
            steps = row_count * (self.tree.depth + column_count // 4)
            if steps < _LEAST_SHARED_STEPS:
                return for_rows(slice(None))
            threads = Threads(n_jobs)
            task_count = threads.count * (steps // (threads.count * _STEPS_PER_TASK) + 1)
            return np.concatenate(threads.map(for_rows, spans(row_count, -(-row_count // task_count))))
        except InfiniteValueError:
            refuse_infinite(encoded[:], self.schema)
            raise
