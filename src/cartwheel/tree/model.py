"""A fitted tree with all that it needs to predict from a user's table."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from cartwheel.arrays import Array, Floats, Integers, Mask
from cartwheel.data.distributed import is_distributed, lazily
from cartwheel.data.encoding import Encoded, encode, encode_lazily
from cartwheel.data.threads import Threads, spans
from cartwheel.errors import require_integer
from cartwheel.tree.decisions import MOST_PROBABLE, Decision
from cartwheel.tree.leaf_models import LeafModel
from cartwheel.tree.nodes import Tree
from cartwheel.tree.pruning import PruningPath, strongest_splits, with_alphas
from cartwheel.tree.routing import InfiniteValueError, leaves_of
from cartwheel.tree.settings import TreeSettings
from cartwheel.tree.training import Task

# Work in steps down the tree, each of which takes about as long as checking four values.
_LEAST_SHARED_STEPS, _STEPS_PER_TASK = 1 << 17, 1 << 20


@dataclass(frozen=True, eq=False)
class TreeModel(Task):
    tree: Tree
    settings: TreeSettings
    path: PruningPath  # of the tree as it was grown
    class_weights: Floats | None = None
    rare_levels: Mapping[int, Integers] = field(default_factory=dict)  # by feature: see `sharing`
    decision: Decision | None = None

    @property
    def leaf_model(self) -> LeafModel:
        return self.settings.leaf_model

    def apply(self, X: Any, n_jobs: int | None = None) -> Integers:
        if is_distributed(X):
            return lazily(X, self.schema, self.apply, np.empty(0, np.int64), "leaf")
        return self._at_leaves(X, n_jobs, lambda _, leaves: leaves)

    def predict(self, X: Any, n_jobs: int | None = None) -> Array:
        if is_distributed(X):
            return lazily(X, self.schema, self.predict, self.classes[:0], "prediction")
        encoded = self._at_leaves(X, n_jobs, self.predictions_at)
        return self.classes.take(encoded) if self.loss.predicts_classes else encoded

    def predict_proba(self, X: Any, n_jobs: int | None = None) -> Floats:
        if is_distributed(X):
            return lazily(X, self.schema, self.predict_proba, self.tree.values[:0], self.classes.tolist())
        return self._at_leaves(X, n_jobs, self.outputs_at)

    def outputs_at(self, matrix: Array, nodes: Integers) -> Floats:
        """Shape (rows, width): the number, or each class's probability, that the given nodes predict."""
        return self.leaf_model.outputs(self.tree, matrix, nodes)

    def predictions_at(self, matrix: Array, nodes: Integers) -> Array:
        """Shape (rows,): the number, or the code of the class, that the given nodes predict."""
        if self.loss.predicts_classes and not self.leaf_model.has_equations:
            return self.node_classes.take(nodes)
        outputs = self.outputs_at(matrix, nodes)
        return self.decided(outputs) if self.loss.predicts_classes else outputs[:, 0]

    def decided(self, probabilities: Floats) -> Integers:
        """The code of the class to predict for each row."""
        return (self.decision or MOST_PROBABLE).classes_for(probabilities)

    def outputs_encoded(self, matrix: Array) -> Floats:
        return self.outputs_at(matrix, leaves_of(self.tree, matrix))

    def predict_encoded(self, matrix: Array) -> Array:
        return self.predictions_at(matrix, leaves_of(self.tree, matrix))

    @cached_property
    def node_classes(self) -> Integers:
        """The code of the class that each node's weighted shares lead to."""
        return self.decided(self.tree.values)

    @cached_property
    def unweighted(self) -> Tree:
        """The tree with the weights and shares that its nodes have without the class weights."""
        if (class_weights := self.class_weights) is None:
            return self.tree
        totals = self.tree.values * self.tree.nodes["weight"][:, None] / np.where(class_weights > 0, class_weights, 1)
        weights = totals.sum(axis=1)
        return replace(self.tree.with_field("weight", weights), values=totals / weights[:, None])

    @property
    def importances(self) -> Floats:
        """Each column's share of what the tree explains, as its leaf model credits it."""
        totals = np.bincount(*self.leaf_model.credits(self.tree), len(self.schema)).astype(float)
        return totals / (totals.sum() or 1)

    def keeping(self, splits: Mask) -> "TreeModel":
        return self._with_tree(self.tree.keeping(splits))

    def cut_back(self, splits: Mask) -> "TreeModel":
        """As `keeping`, for a subtree that is not on the pruning path, and so needs prices of its own."""
        return self._with_tree(with_alphas(self.tree.keeping(splits)))

    def pruned_to(self, leaf_count: int) -> "TreeModel":
        require_integer("n_leaves", leaf_count, 1)
        return self.keeping(strongest_splits(self.tree, leaf_count))

    def collapsing(self, nodes: Iterable[int]) -> "TreeModel":
        splits = self.tree.is_split.copy()
        for node in nodes if np.iterable(nodes) else [nodes]:
            require_integer("Each of nodes", node, 0, len(splits) - 1)
            splits[node] = False
        return self.cut_back(splits)

    def _with_tree(self, tree: Tree) -> "TreeModel":
        return replace(self, tree=tree, schema=self.schema.using(tree.used_features.tolist()))

    def _at_leaves(self, X: Any, n_jobs: int | None, answer: Callable[[Array, Integers], Array]) -> Array:
        """`answer(matrix, leaves)` for all the rows of a table, on as many threads as pay."""
        try:
            return self._routed(encode_lazily(X, self.schema, n_jobs), n_jobs, answer)
        except InfiniteValueError:  # `encode` names the value or, in an unused column, makes it missing
            return self._routed(encode(X, self.schema, n_jobs=n_jobs), n_jobs, answer)

    def _routed(self, encoded: Encoded, n_jobs: int | None, answer: Callable[[Array, Integers], Array]) -> Array:
        row_count, column_count = encoded.shape

        def for_rows(span: slice) -> Array:
            matrix = encoded[span]
            return answer(matrix, leaves_of(self.tree, matrix))

        steps = row_count * (self.tree.depth + column_count // 4)
        if steps < _LEAST_SHARED_STEPS:
            return for_rows(slice(None))
        threads = Threads(n_jobs)
        task_count = threads.count * (steps // (threads.count * _STEPS_PER_TASK) + 1)
        return np.concatenate(threads.map(for_rows, spans(row_count, -(-row_count // task_count))))
