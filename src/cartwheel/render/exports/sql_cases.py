"""A tree as one CASE expression.

Engines limit nesting, SQLite to about 15 levels, while trees can be thousands deep. So at each split only the
simpler side nests, and the other goes on as further WHENs of the same CASE. The nesting is then at most log2
of the number of leaves. Past `_DEEPEST`, a side joins its parent's CASE too, with its condition ANDed on.
"""

import math
from collections.abc import Callable

from cartwheel.kernels.records import MISSING_TERM, NUMERIC_TERM
from cartwheel.render.exports.dialects import total
from cartwheel.render.exports.sql_inputs import Inputs
from cartwheel.render.view.equations import Term, plain_terms
from cartwheel.render.words import value_text
from cartwheel.tree.model import TreeModel

_DEEPEST = 8

Outcome = Callable[[int, str], str]  # from a leaf and the indent of its line


class Cases:
    def __init__(self, model: TreeModel, inputs: Inputs) -> None:
        self._tree, self._inputs, self._dialect = model.tree, inputs, inputs.dialect
        self._lefts: list[int] = model.tree.nodes["left"].tolist()
        self._splits = model.tree.nodes[["feature", "threshold", "missing_left"]].tolist()
        self._nesting = [0] * len(self._lefts)  # the Strahler number, less one
        for node, left in reversed(list(enumerate(self._lefts))):
            if left:
                first, second = self._nesting[left : left + 2]
                self._nesting[node] = max(first, second) + (first == second)

    def case(self, outcome: Outcome) -> str:
        fragments: list[str] = []
        self._write(0, 1, outcome, fragments)
        return "".join(fragments)

    def _write(self, node: int, depth: int, outcome: Outcome, fragments: list[str]) -> None:
        indent = "\n" + "  " * depth
        if not self._lefts[node]:
            fragments.append(outcome(node, indent))
            return
        fragments.append("CASE")
        last = self._write_whens(node, "", depth + 1, outcome, fragments)
        fragments.append(f"{indent}  ELSE {outcome(last, indent + '  ')}{indent}END")

    def _write_whens(self, node: int, given: str, depth: int, outcome: Outcome, fragments: list[str]) -> int:
        """Returns the leaf of the rows that no WHEN takes."""
        indent = "\n" + "  " * depth
        while left := self._lefts[node]:
            side = left if self._nesting[left] <= self._nesting[left + 1] else left + 1
            condition, node = given + self._condition(node, side == left), 2 * left + 1 - side
            if depth + self._nesting[side] > _DEEPEST + 1:
                side = self._write_whens(side, condition + " AND ", depth, outcome, fragments)
            fragments.append(f"{indent}WHEN {condition} THEN ")
            self._write(side, depth, outcome, fragments)
        return node

    def _condition(self, node: int, is_left: bool) -> str:
        feature, threshold, missing_left = self._splits[node]
        value, column = self._inputs.value(feature), self._inputs.schema[feature]
        if threshold == math.inf:
            return f"{value} IS {'NOT ' * is_left}NULL"
        if column.kind == "text":
            test = self._inputs.is_among(feature, self._tree.left_levels(node).tolist(), negated=not is_left)
        else:
            test = f"{value} {'<=' if is_left else '>'} {self._dialect.threshold(threshold)}"
            if column.kind in ("date", "datetime"):
                test += f" /* {value_text(column, threshold)} */"
        return f"({test} OR {value} IS NULL)" if missing_left == is_left else test

    def equation(self, leaf: int, indent: str, index: int = 0) -> str:
        record, dialect = self._tree.equations[leaf, index], self._dialect
        parts = [dialect.number(record["intercept"]), *map(self.term, plain_terms(self._tree.terms_of(leaf, index)))]
        return dialect.clipped(total(parts, f"{indent}  + "), record["floor"], record["ceiling"])

    def term(self, term: Term) -> str:
        feature, level, coefficient, origin, fill, *limits, _ = term
        dialect, value = self._dialect, self._inputs.value(feature)
        if level == NUMERIC_TERM:
            filled = dialect.clipped(f"COALESCE({value}, {dialect.number(fill)})", *limits)
            return f"{dialect.number(coefficient)} * {dialect.minus(filled, origin)}"
        holds = f"{value} IS NULL" if level == MISSING_TERM else self._inputs.is_among(feature, [level])
        return f"CASE WHEN {holds} THEN {dialect.number(coefficient)} ELSE 0 END"
