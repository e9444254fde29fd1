"""Each row's strongest reasons as SQL: every column's contribution, as `explain` has it, and then their ranks."""

from functools import partial

import numpy as np

from cartwheel.data.limits import refuse_past
from cartwheel.errors import CartwheelError, require_integer
from cartwheel.render.exports.dialects import total
from cartwheel.render.exports.sql_cases import Cases
from cartwheel.render.exports.sql_inputs import Inputs
from cartwheel.render.view.equations import plain_terms
from cartwheel.tree.explaining import MOST_REASONS
from cartwheel.tree.model import TreeModel

# The query holds the tree once for each column that it uses, and compares every two columns.
_MOST_COLUMNS, _MOST_CASES = 200, 200_000


class ReasonColumns:
    def __init__(self, model: TreeModel, inputs: Inputs, cases: Cases, count: int) -> None:
        require_integer("reasons", count, 1, MOST_REASONS)
        self._model, self._inputs, self._cases, self._count = model, inputs, cases, count
        self._features, self._averages = model.tree.used_features.tolist(), model.leaf_model.mean_outputs(model.tree)
        subject, advice = "For reasons in SQL, the tree", "Prune it, or use predict --reasons."
        refuse_past(_MOST_COLUMNS, len(self._features), subject, "columns", advice)
        refuse_past(_MOST_CASES, len(self._features) * len(model.tree.leaves), subject, "leaves times columns", advice)
        if model.decision is None and model.tree.equations.shape[1] > 1:
            raise CartwheelError("With three classes or more, a logistic tree's reasons in SQL need a positive class.")
        self.contributions = {
            inputs.alias(f"contribution {feature}"): inputs.dialect.result(cases.case(partial(self._effect, feature)))
            for feature in self._features
        }

    def stages(self, odds: str) -> tuple[dict[str, str], dict[str, str], dict[str, str]]:
        """The two that follow the one with the contributions, and the outputs. `odds` is a logistic tree's column."""
        model, dialect, effects = self._model, self._inputs.dialect, list(self.contributions)
        sign = ""
        if model.leaf_model.link == "logit" and len(model.classes) == 2:  # whose equation is for the second class
            for_first = f"{odds} <= 1" if model.decision is None else f"{model.decision.positive} = 0"
            sign = f" * CASE WHEN {for_first} THEN -1 ELSE 1 END"
        strengths = effects if model.loss.predicts_classes else [f"abs({effect})" for effect in effects]
        ranks = {}
        for position, own in enumerate(strengths):
            tests = (
                f"{other} {'>=' if k < position else '>'} {own}" for k, other in enumerate(strengths) if k != position
            )
            ahead = total(["1", *(f"CASE WHEN {test} THEN 1 ELSE 0 END" for test in tests)])
            ranks[self._inputs.alias(f"rank {position}")] = f"CASE WHEN {own} > 0 THEN {ahead} END"
        names, outputs = [dialect.text(model.schema[feature].name) for feature in self._features], {}
        for place in range(1, self._count + 1):
            for column, values in ("reason", names), ("effect", effects):
                whens = "".join(
                    f" WHEN {rank} = {place} THEN {value}" for rank, value in zip(ranks, values, strict=True)
                )
                outputs[f"{column}_{place}"] = f"CASE{whens} END" if whens else "NULL"
        return {effect: effect + sign for effect in effects}, {effect: effect for effect in effects} | ranks, outputs

    def _effect(self, feature: int, leaf: int, indent: str) -> str:
        model, tree, averages = self._model, self._model.tree, self._averages
        code = model.node_classes[leaf] if model.decision is None else model.decision.positive
        index, constant, node = int(code) if averages.shape[1] > 1 else 0, 0.0, leaf
        while node:
            parent = tree.parents[node]
            constant += (averages[node, index] - averages[parent, index]) * (tree.nodes["feature"][parent] == feature)
            node = parent
        terms = tree.terms_of(leaf, index) if tree.equations.size else tree.terms
        terms = terms[terms["feature"] == feature]
        constant -= float(np.dot(terms["coefficient"], terms["mean"]))
        return total(
            [self._inputs.dialect.number(constant), *map(self._cases.term, plain_terms(terms))], f"{indent}  + "
        )
