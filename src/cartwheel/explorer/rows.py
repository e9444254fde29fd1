"""One row of the table, edited, on its way through a tree."""

from typing import Any

import numpy as np
import polars as pl

from cartwheel.arrays import Mask
from cartwheel.data.columns import as_level_names
from cartwheel.data.encoding import encode
from cartwheel.data.schema import Column, Notation, Schema
from cartwheel.errors import CartwheelError
from cartwheel.explorer.forms import FieldError, Form
from cartwheel.render.words import digits_for, printable, rounded, value_text
from cartwheel.tree.explaining import explain
from cartwheel.tree.model import TreeModel
from cartwheel.workflows.trees import Labelled

_MOST_FIELDS, _MOST_SUGGESTIONS, _MOST_CONTRIBUTIONS = 60, 100, 6
_EXPECTED = {
    "number": "a number, such as 1.5",
    "boolean": "true or false",
    "date": "a date, such as 2024-12-31",
    "datetime": "a time, such as 2024-12-31 18:30",
}


def tried_row(model: TreeModel, table: Labelled, is_held_out: Mask, leading: list[int], form: Form) -> dict[str, Any]:
    """The JSON for one row's prediction, with the user's edits from `form`. `leading` orders the columns."""
    index = (form.integer("row", 1, len(table.target)) or 1) - 1
    row = table.features[index]
    matrix, edits = encode(row, model.schema).astype(float), form.part("edits")
    fields = [_field(model.schema[feature], matrix[0, feature], row) for feature in leading[:_MOST_FIELDS]]
    for feature, column in enumerate(model.schema.columns):
        if column.name in edits:
            matrix[0, feature] = _encoded(edits.text(column.name) or "", column, model.schema.notation)

    found = explain(model, matrix)
    leaf, baseline = int(found.leaves[0]), float(found.baseline[0])
    effects = [*zip(map(printable, model.schema.names), found.contributions[:, 0], strict=True)]
    effects = sorted(
        (effect for effect in [*effects, ("clipping", found.clipping[0])] if effect[1]), key=lambda e: -abs(e[1])
    )
    if len(effects) > _MOST_CONTRIBUTIONS + 1:
        rest = effects[_MOST_CONTRIBUTIONS:]
        effects[_MOST_CONTRIBUTIONS:] = [(f"{len(rest):,} others", sum(amount for _, amount in rest))]
    largest = max((abs(amount) for _, amount in effects), default=0)

    def words(amount: float, is_change: bool = False) -> str:
        if model.loss.predicts_classes:
            return f"{amount:{'+' * is_change}z.1%}"
        return "+" * int(is_change and amount > 0) + rounded(amount, 3 if is_change else digits_for(baseline, largest))

    kind_of_row = "A held-out" if is_held_out[index] else "A training"
    label = "" if not model.loss.predicts_classes else f"{printable(str(model.classes[model.node_classes[leaf]]))}, "
    return {
        "number": index + 1,
        "leaf": leaf,
        "fields": fields,
        "baseline": words(baseline),
        "effects": [(name, words(amount, True), float(amount / largest)) for name, amount in effects],
        "prediction": label + words(float(found.explained[0])),
        "actual": f"{kind_of_row} row, whose {model.target} is {table.target[index]}.",
        "isOutside": bool(found.outside[0]),
    }


def _field(column: Column, value: float, row: pl.DataFrame) -> dict[str, Any]:
    if column.kind == "text":  # from the table, since a model keeps only the levels that it needs
        text = as_level_names(row.get_column(column.name)).item() or ""
    else:
        text = "" if np.isnan(value) else value_text(column, value)
    levels = ("false", "true") if column.kind == "boolean" else column.levels[:_MOST_SUGGESTIONS]
    return {"name": column.name, "value": text, "levels": levels}


def _encoded(text: str, column: Column, notation: Notation) -> float:
    try:
        return float(encode(pl.DataFrame({column.name: [text]}), Schema((column,), notation=notation))[0, 0])
    except CartwheelError:
        raise FieldError(f"edits.{column.name}", f"Give {_EXPECTED[column.kind]}, or leave it blank.") from None
