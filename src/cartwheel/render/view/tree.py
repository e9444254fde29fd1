"""One view of a tree, in words and figures, for rules, tables, pictures and pages."""

from collections.abc import Collection, Sequence
from functools import cached_property

import numpy as np

from cartwheel.arrays import Floats, Mask
from cartwheel.errors import require_integer
from cartwheel.evaluation.node_errors import NodeLosses
from cartwheel.render.view.conditions import Condition, all_of
from cartwheel.render.view.equations import Equation, equation_of, subject_of
from cartwheel.render.words import counted, digits_for, percent, printable, rounded
from cartwheel.tree.model import TreeModel
from cartwheel.tree.pruning import strongest_splits


class TreeView:
    """A tree's facts for display, by node, numbered as in `apply`. Each is computed when first read."""

    def __init__(self, model: TreeModel) -> None:
        self.model, self._nodes = model, model.tree.nodes
        self.class_names = [printable(str(label)) for label in model.classes]

    @cached_property
    def lefts(self) -> list[int]:
        """Each node's left child, or 0 at a leaf. The right child is the next node."""
        return self._nodes["left"].tolist()

    @cached_property
    def parents(self) -> list[int]:
        return self.model.tree.parents.tolist()

    @cached_property
    def counts(self) -> list[int]:
        return self._nodes["count"].tolist()

    @cached_property
    def errors(self) -> Floats:
        """(n_nodes,) training errors, of the kind that the loss names."""
        return NodeLosses.in_training(self.model).as_leaves

    @property
    def shares(self) -> Floats:
        """Shape (nodes, classes): each class's share of the training rows, without the class weights."""
        return self.model.unweighted.values

    @cached_property
    def digits(self) -> int:
        """The number of significant digits that tells the nodes' means apart."""
        if self.model.loss.link != "identity":
            return 4
        return digits_for(self.model.tree.values[0, 0], self.errors[0])

    @cached_property
    def leaf_counts(self) -> list[int]:
        """How many leaves lie at or below each node."""
        counts, splits = [1] * len(self._nodes), np.flatnonzero(self.model.tree.is_split)[::-1]
        for node, left in zip(splits.tolist(), self._nodes["left"][splits].tolist(), strict=True):
            counts[node] = counts[left] + counts[left + 1]
        return counts

    @property
    def title(self) -> str:
        model = self.model
        subject = printable(model.target) if model.loss.predicts_classes else subject_of(model)
        size = f"{counted(len(model.tree.leaves), 'leaf', 'leaves')}, from {counted(self.counts[0], 'row')}"
        return f"{model.settings.kind.capitalize()} tree for {subject}: {size}"

    def conditions(self, nodes: Sequence[int]) -> list[Condition]:
        """The condition on the branch into each of `nodes`, which must not include the root."""
        tree, columns, counts = self.model.tree, self.model.schema.columns, self._nodes["count"]
        splits = self._nodes.take(tree.parents[np.array(nodes, int)])
        lefts, missing_left = splits["left"], splits["missing_left"]
        is_left, by_levels = lefts == np.array(nodes, int), splits["level_stop"] > splits["level_start"]
        own_columns = [columns[feature] for feature in splits["feature"].tolist()]
        levels: list[tuple[int, ...]] = [()] * len(splits)
        for index in np.flatnonzero(by_levels).tolist():
            levels[index] = tuple(tree.left_levels(tree.parents[nodes[index]]).tolist())
        # Unless training had missing values, they go with most rows, and one footnote says so.
        says = missing_left != (counts[lefts] > counts[lefts + 1])
        says |= np.array([column.has_missing for column in own_columns], bool)
        lows = np.where(is_left | by_levels, -np.inf, splits["threshold"]).tolist()
        highs = np.where(is_left & ~by_levels, splits["threshold"], np.inf).tolist()
        flags = (flag.tolist() for flag in (~(is_left & by_levels), missing_left == is_left, says))
        return list(map(Condition, own_columns, lows, highs, levels, *flags))

    def paths(self, nodes: Sequence[int]) -> list[Collection[Condition]]:
        """For each of `nodes`, the conditions on its path from the root, merged into one for each column."""
        parent_of, parents = self.model.tree.parents.item, {0: -1}
        for node in nodes:
            while node not in parents:
                parents[node] = node = parent_of(node)
        steps = sorted(parents)[1:]
        known: dict[int, dict[str, Condition]] = {0: {}}
        for step, condition in zip(steps, self.conditions(steps), strict=True):
            path = known[step] = known[parents[step]].copy()
            name = condition.column.name
            path[name] = path[name] & condition if name in path else condition
        return [known[node].values() for node in nodes]

    def rules(self, nodes: Sequence[int]) -> list[str]:
        return [all_of(path) for path in self.paths(nodes)]

    def outcome(self, node: int, with_weighted: bool = True) -> str:
        """A node's mean, or its class with that class's share."""
        if not self.model.loss.predicts_classes:
            return rounded(self.model.tree.values.item(node, 0), self.digits)
        best = self.class_of(node)
        shares = percent(self.shares.item(node, best)) + " by weight" * self._has_row_weights
        if with_weighted and (weighted := self.weighted_share(node)):
            shares += f"; {weighted}"
        return f"{self.class_names[best]} ({shares})"

    def class_of(self, node: int) -> int:
        """The code of the class that a node predicts or, where equations decide that row by row, of its commonest."""
        has_equations = self.model.leaf_model.has_equations
        return int(self.shares[node].argmax()) if has_equations else self.model.node_classes.item(node)

    def weighted_share(self, node: int) -> str:
        """The text of the weighted share of a node's class, where it differs from the share of rows."""
        if self.model.class_weights is None or self.model.leaf_model.has_equations:
            return ""
        return f"{percent(self.model.tree.values.item(node, self.model.node_classes.item(node)))} weighted"

    @cached_property
    def _has_row_weights(self) -> bool:
        nodes = self.model.unweighted.nodes
        return not np.allclose(nodes["weight"] / nodes["weight"][0], nodes["count"] / nodes["count"][0], 1e-9, 0)

    def equations(self, node: int) -> list[Equation]:
        """None for a constant leaf, one for a number or two classes, and else one for each class."""
        return [equation_of(self.model, node, index) for index in range(self.model.tree.equations.shape[1])]

    def error_words(self, node: int) -> str:
        return f"{self.model.loss.error_name} {rounded(self.errors[node], 3)}"

    def average_words(self, node: int) -> str:
        """The outcome of a node whose rows get different predictions."""
        if not self.model.loss.predicts_classes:
            return f"mean {self.outcome(node)}"
        code = 1 if len(self.class_names) == 2 else int(self.shares[node].argmax())
        return f"{percent(self.shares.item(node, code))} {self.class_names[code]}"

    def top(self, most_leaves: int | None = None, max_depth: int | None = None) -> Mask:
        """(n_nodes,) mask of the strongest splits that fit the limits."""
        for name, limit in (("max_leaves", most_leaves), ("max_depth", max_depth)):
            if limit is not None:
                require_integer(name, limit, 1)
        tree = self.model.tree
        splits = tree.is_split if most_leaves is None else strongest_splits(tree, most_leaves)
        return splits if max_depth is None else splits & (tree.nodes["depth"] < max_depth)

    def walk(self, splits: Mask) -> list[int]:
        """The nodes in preorder, descending only through the mask `splits`."""
        lefts, waiting, order = (self._nodes["left"] * splits).tolist(), [0], []
        while waiting:
            order.append(node := waiting.pop())
            if left := lefts[node]:
                waiting += (left + 1, left)
        return order
