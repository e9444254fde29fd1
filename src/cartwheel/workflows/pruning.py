"""Other prunings of a tree, with no refit: on held-out rows, by size, or by hand."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from cartwheel.arrays import Integers
from cartwheel.data.blocks import count_rows, in_blocks
from cartwheel.data.threads import Threads
from cartwheel.errors import counted
from cartwheel.tree.judging import Judgement
from cartwheel.tree.model import TreeModel
from cartwheel.tree.pruning import node_mistakes, splits_by_strength
from cartwheel.tree.training import encoded_like, with_class_weights
from cartwheel.workflows.scoring import Scores, pooled_scores
from cartwheel.workflows.trees import FitResult, Labelled


def pruned_on_table(model: TreeModel, table: Labelled) -> tuple[TreeModel, dict[str, Scores]]:
    """The subtree that does best on the rows, and the scores on them before and after."""
    rows = in_blocks(encoded_like(model, *table), Threads())
    pruned = model.pruned_on(rows if model.class_weights is None else rows.map(with_class_weights, model.class_weights))
    versions = {"before": model, "after": pruned}
    return pruned, {name: {"leaves": len(it.tree.leaves), **it.scores_on(rows)} for name, it in versions.items()}


@dataclass(frozen=True, eq=False)
class Pruned:
    result: FitResult  # with this tree and its scores
    keys: Integers  # each node's number in the grown tree
    training: Judgement
    held_out: Judgement | None
    size: int  # in leaves, before any branch was collapsed
    collapsed: list[int]  # those branches, numbered as in the tree of that size


class Pruner:
    """Of a fit in this process. No pruning goes through the training rows again."""

    def __init__(self, result: FitResult) -> None:
        self.result, grown, experiment = result, result.grown, result.experiment
        self.training = Judgement.in_training(grown)
        if grown.tree.terms is not None:  # a node's cost is not that of its finished equation
            losses = experiment.training.blocks.reduce(partial(node_mistakes, grown.tree), False)
            self.training = replace(self.training, losses=losses)
        self.held_out = None
        if experiment.held_out is not None and experiment.shown is not None:
            self.held_out = Judgement.on(grown, encoded_like(grown, *experiment.shown))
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
            scores = model.scores_on(held_out)
            scored_on = f"{rows:,} held-out rows, which were in view while the tree was pruned by hand"
        elif is_by_hand or not result.tests:  # the trees of cross-validation have other branches
            return replace(result, model=model, scores={}, scored_on="")
        else:
            scores = pooled_scores([(fit.grown.pruned_to(size), rows) for fit, rows in result.tests], model.classes)
            leaves = counted(size, "leaf", "leaves")
            scored_on = f"{counted(rows, 'row')}, each predicted by a tree grown without it and pruned to {leaves}"
        return replace(result, model=model, scores=result.scores | {"tree": scores}, scored_on=scored_on)


def training_scores(judged: Judgement, baselines: dict[str, Scores]) -> Scores:
    """From what each node holds of the training rows. `baselines` are scores on the same rows."""
    tree, error = judged.model.tree, float(judged.as_branches[0])
    if judged.model.classes is None:
        deviation = baselines["mean"]["r2"] is not None and baselines["mean"]["rmse"]
        return {"r2": 1 - (error / deviation) ** 2 if deviation else None, "rmse": error}
    leaves, totals = tree.leaves, judged.weights[0] * tree.values[0]
    right = np.bincount(judged.model.node_classes[leaves], (judged.weights - judged.losses)[leaves], len(totals))
    return {"accuracy": 1 - error, "balanced_accuracy": float(np.mean(right[totals > 0] / totals[totals > 0]))}
