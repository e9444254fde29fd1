"""Trying out other prunings of one fit, with no refit."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from cartwheel.arrays import Integers
from cartwheel.data.targets import class_codes
from cartwheel.render.words import counted
from cartwheel.tree.judging import Judgement
from cartwheel.tree.pruning import strongest_splits
from cartwheel.workflows.scoring import Scores, class_scores, regression_scores
from cartwheel.workflows.trees import FitResult, encoded_target, score_beside_baselines, score_tree


@dataclass(frozen=True, eq=False)
class Pruned:
    result: FitResult  # with this tree and its scores
    training_scores: dict[str, Scores]
    keys: Integers  # each node's number in the grown tree
    training: Judgement
    held_out: Judgement | None
    size: int  # in leaves, before any branch was collapsed
    collapsed: list[int]  # those branches, numbered as in the tree of that size


class Pruner:
    def __init__(self, result: FitResult) -> None:
        self.result, grown = result, result.grown
        self.training = Judgement.on(grown, grown.rows_of(*result.training))
        self.held_out = None if result.held_out is None else Judgement.on(grown, grown.rows_of(*result.held_out))
        self.chosen_size, self.grown_size = len(result.model.tree.leaves), len(grown.tree.leaves)

    def pruned(self, size: int | None = None, collapsed: Sequence[int] = ()) -> Pruned:
        """The best tree of `size` leaves, in which the `collapsed` nodes of the grown tree are then made leaves."""
        result, grown = self.result, self.result.grown
        size = min(size or self.chosen_size, self.grown_size)
        splits = strongest_splits(grown.tree, size)
        sized = grown.tree.reachable(splits)
        by_hand = np.flatnonzero(np.isin(sized, collapsed) & splits[sized])
        splits[sized[by_hand]] = False
        keys = grown.tree.reachable(splits)
        if size != self.chosen_size or len(by_hand):
            model = grown.pruned_to(size).collapsing(by_hand) if len(by_hand) else grown.keeping(splits)
            result = self._scored(replace(result, model=model), is_by_hand=bool(len(by_hand)))
        model = result.model
        training_scores = self._baselines_in_training | {"tree": score_tree(model, result.training)}
        held_out = self.held_out and self.held_out.of_pruned(model, keys)
        return Pruned(
            result, training_scores, keys, self.training.of_pruned(model, keys), held_out, size, by_hand.tolist()
        )

    @cached_property
    def _baselines_in_training(self) -> dict[str, Scores]:
        return score_beside_baselines(self.result.model, self.result.training, self.result.training)

    def _scored(self, result: FitResult, is_by_hand: bool) -> FitResult:
        if result.held_out is not None:
            scores = score_tree(result.model, result.held_out)
            scored_on = (
                f"{len(result.held_out.target):,} held-out rows, which were in view while the tree was pruned by hand"
            )
        elif is_by_hand or not result.twins:  # the trees of cross-validation have other branches
            return replace(result, scores={}, scored_on="")
        else:
            size = len(result.model.tree.leaves)
            scores, rows = self._cross_validated(size), counted(sum(int(fold.sum()) for _, fold in result.twins), "row")
            scored_on = (
                f"{rows}, each predicted by a tree grown without it and pruned to {counted(size, 'leaf', 'leaves')}"
            )
        return replace(result, scores=result.scores | {"tree": scores}, scored_on=scored_on)

    def _cross_validated(self, size: int) -> Scores:
        table, twins, model = self.result.training, self.result.twins, self.result.model
        order = np.concatenate([np.flatnonzero(fold) for _, fold in twins])
        predicted = np.concatenate([twin.pruned_to(size).predict(table.features.filter(fold)) for twin, fold in twins])
        truth = encoded_target(table.target, model.settings.classifies)[1][order]
        weight = None if table.weight is None else table.weight[order]
        if model.classes is None:
            return regression_scores(truth, predicted, weight)
        return class_scores(truth, class_codes(predicted, model.classes, len(predicted)), weight)
