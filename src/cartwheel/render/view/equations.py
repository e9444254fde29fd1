"""A leaf's equation in words. Every number is exact, so that the words are what predicts."""

import math
from typing import Any, NamedTuple

from cartwheel.arrays import Array
from cartwheel.data.schema import Column
from cartwheel.kernels.records import MISSING_TERM, NUMERIC_TERM
from cartwheel.render.words import exact, printable, value_text
from cartwheel.tree.model import TreeModel


class Equation(NamedTuple):
    intercept: float
    terms: list[tuple[float, str]]  # each coefficient, and what it multiplies
    limits: list[str]  # ranges that the inputs, and last the result, are clipped to
    fills: list[str]  # what stands in for a missing input

    def parts(self, number: Any = exact) -> list[str]:
        """The intercept, then each term with its sign."""
        signed = (f"{'-' if factor < 0 else '+'} {number(abs(factor))} * {name}" for factor, name in self.terms)
        return [number(self.intercept), *signed]

    @property
    def text(self) -> str:
        return " ".join(self.parts())


class Term(NamedTuple):
    """The fields of a TERM record that an equation shows, as plain numbers."""

    feature: int
    level: int
    coefficient: float
    origin: float
    fill: float
    low: float
    high: float


def plain_terms(records: Array) -> list[Term]:
    return list(map(Term, *[records[field].tolist() for field in Term._fields]))


def equation_of(model: TreeModel, node: int) -> Equation:
    record = model.tree.nodes[node]
    equation = Equation(float(record["intercept"]), [], [], [])
    for term in plain_terms(model.tree.terms_of(node)):
        column = model.schema[term.feature]
        equation.terms.append((term.coefficient, input_text(column, term)))
        if term.level == NUMERIC_TERM:
            equation.fills.append(f"{printable(column.name)} = {value_text(column, term.fill)}")
            if column.kind != "boolean":
                equation.limits.extend(_limit(column, term.low, term.high))
    if equation.terms:
        equation.limits.extend(_limit(Column(model.target), record["floor"], record["ceiling"]))
    return equation


def input_text(column: Column, term: Term) -> str:
    """The text of what a term's coefficient multiplies. A condition in square brackets is 1 if it holds, else 0."""
    name = printable(column.name)
    if term.level == MISSING_TERM:
        return f"[{name} is missing]"
    if term.level != NUMERIC_TERM:
        return f"[{name} is {value_text(column, term.level)}]"
    if column.kind in ("date", "datetime"):
        return f"{'days' if column.kind == 'date' else 'seconds'}({name} - {value_text(column, term.origin)})"
    if term.origin:
        return f"({name} {'-' if term.origin > 0 else '+'} {exact(abs(term.origin))})"
    return f"[{name} is true]" if column.kind == "boolean" else name


def _limit(column: Column, low: float, high: float) -> list[str]:
    if not math.isfinite(low) or not math.isfinite(high):
        return []
    return [f"{printable(column.name)} {value_text(column, low)} to {value_text(column, high)}"]
