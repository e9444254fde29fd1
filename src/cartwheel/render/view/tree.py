"""One view of a tree, in words and figures, for rules, tables, pictures and pages."""

import math
from collections.abc import Iterable, Iterator

import numpy as np

from cartwheel.arrays import Mask
from cartwheel.errors import require_integer
from cartwheel.render.view.conditions import Condition, all_of
from cartwheel.render.view.equations import Equation, equation_of
from cartwheel.render.words import counted, digits_for, percent, printable, rounded
from cartwheel.tree.model import TreeModel
from cartwheel.tree.pruning import strongest_splits


class TreeView:
    """Nodes are numbered as `apply` numbers them. The lists have one item a node."""

    def __init__(self, model: TreeModel) -> None:
        self.model, tree = model, model.tree
        nodes = tree.nodes
        self.lefts: list[int] = nodes["left"].tolist()  # 0 at a leaf; the right child follows the left
        self.parents: list[int] = tree.parents.tolist()
        self.depths: list[int] = nodes["depth"].tolist()
        self.counts: list[int] = nodes["count"].tolist()
        self.class_names = [] if model.classes is None else [printable(str(label)) for label in model.classes]
        # On the training rows: the RMSE, or the share of them that the node gets wrong.
        errors = 1 - tree.values.max(axis=1) if self.class_names else np.sqrt(nodes["cost"] / nodes["weight"])
        self.errors: list[float] = errors.tolist()
        self._splits = nodes[["feature", "threshold", "missing_left"]].tolist()
        self._digits = digits_for(tree.values[0, 0], self.errors[0])

    @property
    def title(self) -> str:
        model = self.model
        size = f"{counted(len(model.tree.leaves), 'leaf', 'leaves')}, from {counted(self.counts[0], 'row')}"
        return f"{model.settings.kind.capitalize()} tree for {printable(model.target)}: {size}"

    def condition(self, node: int) -> Condition:
        """What the branch into a node asks. The root has none."""
        parent = self.parents[node]
        feature, threshold, missing_left = self._splits[parent]
        column, left = self.model.schema[feature], self.lefts[parent]
        is_left = node == left
        # Unless training had missing values, they go with most rows, and one footnote says so.
        says = column.has_missing or missing_left != (self.counts[left] > self.counts[left + 1])
        takes = missing_left == is_left
        if column.kind == "text" and threshold < math.inf:
            levels = frozenset(self.model.tree.left_levels(parent).tolist())
            return Condition(column, levels=levels, excludes=not is_left, takes_missing=takes, says_missing=says)
        low, high = (-math.inf, threshold) if is_left else (threshold, math.inf)
        return Condition(column, low, high, takes_missing=takes, says_missing=says)

    def paths(self, nodes: Iterable[int]) -> Iterator[list[Condition]]:
        """For each node, all that its path asks, with one condition a column."""
        known: dict[int, dict[str, Condition]] = {0: {}}
        for node in nodes:
            unknown = [node]
            while unknown[-1] not in known:
                unknown.append(self.parents[unknown[-1]])
            for step in reversed(unknown[:-1]):
                before, condition = known[self.parents[step]], self.condition(step)
                name = condition.column.name
                known[step] = {**before, name: before[name] & condition if name in before else condition}
            yield list(known[node].values())

    def rules(self, nodes: Iterable[int]) -> list[str]:
        return [all_of(path) for path in self.paths(nodes)]

    def outcome(self, node: int) -> str:
        """A node's mean, or its class with that class's share."""
        values = self.model.tree.values
        if not self.class_names:
            return rounded(values.item(node, 0), self._digits)
        best = self.model.node_classes[node]
        return f"{self.class_names[best]} ({percent(values.item(node, best))})"

    def equation(self, node: int) -> Equation | None:
        return None if self.model.tree.terms is None else equation_of(self.model, node)

    def top(self, most_leaves: int | None = None, max_depth: int | None = None) -> Mask:
        """The splits to show where there is no room for all: the strongest."""
        for name, limit in (("max_leaves", most_leaves), ("max_depth", max_depth)):
            if limit is not None:
                require_integer(name, limit, 1)
        tree = self.model.tree
        splits = tree.is_split if most_leaves is None else strongest_splits(tree, most_leaves)
        return splits if max_depth is None else splits & (tree.nodes["depth"] < max_depth)

    def walk(self, splits: Mask) -> Iterator[int]:
        """Each node before its children, and left before right, as far as `splits` reach."""
        opened, waiting = splits.tolist(), [0]
        while waiting:
            yield (node := waiting.pop())
            if opened[node]:
                waiting += (self.lefts[node] + 1, self.lefts[node])

    def leaf_counts(self) -> list[int]:
        """How many leaves lie at or below each node."""
        counts = [1] * len(self.lefts)
        for node, left in reversed(list(enumerate(self.lefts))):
            if left:
                counts[node] = counts[left] + counts[left + 1]
        return counts
