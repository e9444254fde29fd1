"""A model as one SELECT."""

from collections.abc import Sequence
from typing import Any

from cartwheel.errors import CartwheelError
from cartwheel.render.exports.dialects import dialect_named
from cartwheel.render.exports.sql_inputs import Inputs
from cartwheel.render.exports.sql_trees import tree_outputs
from cartwheel.tree.model import TreeModel


def to_sql(
    model: Any,
    dialect: str = "duckdb",
    table: str | Sequence[str] = "data",
    keep: str | Sequence[str] = (),
    probabilities: bool = False,
) -> str:
    """A query that gives, for each row of `table`, its columns `keep` and then `prediction`.

    A dot in `table` parts a schema from a table. For a name that has a dot in it, give a list of the parts.
    """
    keep = [keep] if isinstance(keep, str) else keep
    for argument, names in (("table", table), ("keep", keep)):
        if not isinstance(names, Sequence) or not all(isinstance(name, str) for name in names) or not table:
            raise CartwheelError(f"{argument} must be a name or a list of names, not {names!r}.")
    if probabilities and not (isinstance(model, TreeModel) and model.classes is not None):
        raise CartwheelError("Only a classification tree has probabilities.")
    inputs = Inputs(model.schema, dialect_named(dialect), table, keep)
    return inputs.query([], tree_outputs(model, inputs, probabilities))
