"""A leaf's equations in words. Every number is exact, so that the words are what predicts."""

import math
from typing import Any, NamedTuple

from cartwheel.arrays import Array
from cartwheel.data.schema import Column
from cartwheel.kernels.records import MISSING_TERM, NUMERIC_TERM
from cartwheel.render.words import exact, printable, value_text
from cartwheel.tree.model import TreeModel


class Equation(NamedTuple):
    """A sum or, under a link, a product. Its numbers are then multipliers."""

    subject: str  # what it gives
    is_product: bool
    intercept: float
    terms: list[tuple[float, str]]  # each coefficient and what it multiplies, or each multiplier and when it applies
    limits: list[str]  # ranges that the inputs, and last the result, are clipped to
    fills: list[str]  # what stands in for a missing input

    def parts(self, number: Any = exact) -> list[str]:
        """The intercept, then each term with its sign."""
        if self.is_product:
            return [number(self.intercept), *(f"× {number(factor)} {words}" for factor, words in self.terms)]
        signed = (f"{'-' if factor < 0 else '+'} {number(abs(factor))} * {name}" for factor, name in self.terms)
        return [number(self.intercept), *signed]

    def cells(self, number: Any = exact) -> list[tuple[str, str]]:
        """Each term as two cells of a table: its number with a sign, and its words."""
        if self.is_product:
            return [(f"× {number(factor)}", words) for factor, words in self.terms]
        return [(f"{'−' if factor < 0 else '+'} {number(abs(factor))}", f"× {name}") for factor, name in self.terms]

    @property
    def text(self) -> str:
        return ("; " if self.is_product else " ").join(self.parts())


class Term(NamedTuple):
    """The fields of a TERM record that an equation shows, as plain numbers."""

    feature: int
    level: int
    coefficient: float
    origin: float
    fill: float
    low: float
    high: float
    step: float


def plain_terms(records: Array) -> list[Term]:
    return list(map(Term, *[records[field].tolist() for field in Term._fields]))


def equation_of(model: TreeModel, node: int, index: int = 0) -> Equation:
    """`index` is the code of a class, where each has an equation."""
    record, is_product = model.tree.equations[node, index], model.loss.link != "identity"
    shown = _multiplier if is_product else float
    equation = Equation(subject_of(model, index), is_product, shown(record["intercept"]), [], [], [])
    for term in plain_terms(model.tree.terms_of(node, index)):
        column = model.schema[term.feature]
        words = _when_text(column, term) if is_product else input_text(column, term)
        equation.terms.append((shown(term.coefficient * term.step), words))
        if term.level == NUMERIC_TERM:
            equation.fills.append(f"{printable(column.name)} = {value_text(column, term.fill)}")
            if column.kind != "boolean":
                equation.limits.extend(_limit(column, term.low, term.high))
    floor, ceiling = record["floor"], record["ceiling"]
    if model.loss.link == "logit":
        if equation.terms or not floor < record["intercept"] < ceiling:
            equation.limits.append(f"result 1/{exact(_multiplier(-floor))} to {exact(_multiplier(ceiling))}")
    elif equation.terms and math.isfinite(floor):
        equation.limits.extend(_limit(Column(equation.subject), shown(floor), shown(ceiling)))
    return equation


def subject_of(model: TreeModel, index: int = 0) -> str:
    """What a tree predicts or, for classes, what one of its equations gives."""
    if not model.loss.predicts_classes:
        return printable(model.target + f" / {model.exposure}" * (model.exposure is not None))
    if len(model.classes) == 2:
        return f"odds of {printable(str(model.classes[1]))}"
    return f"score of {printable(str(model.classes[index]))}"


def _multiplier(logarithm: float) -> float:
    """The last digits of an exponential are rounding errors, which would hide that the number is short."""
    return float(f"{math.exp(min(logarithm, 709)):.12g}")


def _when_text(column: Column, term: Term) -> str:
    """The text of when, or how often, a multiplier applies."""
    name = printable(column.name)
    if term.level != NUMERIC_TERM or column.kind == "boolean":
        return f"if {input_text(column, term)[1:-1]}"
    if unit := {"date": "day", "datetime": "second"}.get(column.kind):
        steps = unit if term.step == 1 else f"{exact(term.step)} {unit}s"
        return f"per {steps} of {name} after {value_text(column, term.origin)}"
    above = f" above {exact(term.origin)}" if term.origin else ""
    return f"per {'unit' if term.step == 1 else exact(term.step)} of {name}{above}"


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
