"""Other prunings of a tree, with no refit: on held-out rows, by size, or by hand."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from cartwheel.arrays import Integers
from cartwheel.data.blocks import count_rows
from cartwheel.errors import counted
from cartwheel.evaluation.node_errors import NodeLosses, pruned_on
from cartwheel.evaluation.scores import Scores, scores_on
from cartwheel.tree.model import TreeModel
from cartwheel.tree.pruning import splits_by_strength
from cartwheel.workflows.trees import FitResult, Labelled


def pruned_on_table(model: TreeModel, table: Labelled) -> tuple[TreeModel, dict[str, Scores]]:
    """The subtree that does best on the rows, and the scores on them before and after."""
    rows = model.blocks_of(*table)
    trees = {"before": model, "after": (pruned := pruned_on(model, rows))}
    return pruned, {name: {"leaves": len(it.tree.leaves), **scores_on(it, (it, rows))} for name, it in trees.items()}


@dataclass(frozen=True, eq=False)
class Pruned:
    result: FitResult  # with this tree and its scores
    keys: Integers  # each node's number in the grown tree
    training: NodeLosses
    held_out: NodeLosses | None
    size: int  # in leaves, before any branch was collapsed
    collapsed: list[int]  # those branches, numbered as in the tree of that size


class Pruner:
    """Prunes one fit in any number of ways, with no pass over its training rows."""

    def __init__(self, result: FitResult) -> None:
        self.result, grown, experiment = result, result.grown, result.experiment
        self.training = NodeLosses.in_training(grown)
        self.held_out = None
        if experiment.held_out is not None and experiment.shown is not None:
            self.held_out = NodeLosses.on(grown, grown.rows_of(*experiment.shown))
        self.chosen_size, self.grown_size = len(result.model.tree.leaves), len(grown.tree.leaves)
        self._by_strength = splits_by_strength(grown.tree)

    def pruned(self, size: int | None = None, collapsed: Sequence[int] = ()) -> Pruned:
        """The best tree of `size` leaves, in which the `collapsed` nodes of the grown tree are then made leaves."""
        result, grown = self.result, self.result.grown
        size = min(size or self.chosen_size, self.grown_size)
        splits = np.zeros(len(grown.tree), bool)
        splits[self._by_strength[: size - 1]] = True
        keys = grown.tree.reachable(splits)
        by_hand = np.flatnonzero(np.isin(keys, collapsed) & splits[keys])
        if len(by_hand):
            result = self._scored(grown.keeping(splits).collapsing(by_hand), is_by_hand=True)
            splits[keys[by_hand]] = False
            keys = grown.tree.reachable(splits)
        elif size != self.chosen_size:
            result = self._scored(grown.keeping(splits), is_by_hand=False)
        held_out = self.held_out and self.held_out.of_pruned(result.model, keys)
        return Pruned(result, keys, self.training.of_pruned(result.model, keys), held_out, size, by_hand.tolist())

    def _scored(self, model: TreeModel, is_by_hand: bool) -> FitResult:
        result, size = self.result, len(model.tree.leaves)
        rows = sum(count_rows(test.rows) for test in result.tests)
        if (held_out := result.experiment.held_out) is not None:
            scores = scores_on(model, (model, held_out))
            scored_on = f"{rows:,} held-out rows, which were in view while the tree was pruned by hand"
        elif is_by_hand or not result.tests:  # the trees of cross-validation have other branches
            return replace(result, model=model, scores={}, scored_on="")
        else:
            scores = scores_on(model, *((fit.grown.pruned_to(size), rows) for fit, rows in result.tests))
            leaves = counted(size, "leaf", "leaves")
            scored_on = f"{counted(rows, 'row')}, each predicted by a tree grown without it and pruned to {leaves}"
        return replace(result, model=model, scores=result.scores | {"tree": scores}, scored_on=scored_on)
