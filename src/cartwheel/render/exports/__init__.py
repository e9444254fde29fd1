"""Models as SQL, ONNX and DOT. SQL and ONNX predict what `predict` does."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from cartwheel.errors import CartwheelError, import_extra
from cartwheel.files.models import Model, as_shared, gives_probabilities
from cartwheel.render.exports.dialects import dialect_named
from cartwheel.render.exports.dot import to_dot
from cartwheel.render.exports.sql_clusters import cluster_query
from cartwheel.render.exports.sql_inputs import Inputs
from cartwheel.render.exports.sql_trees import tree_query
from cartwheel.tree.model import TreeModel

if TYPE_CHECKING:
    from onnx import ModelProto

__all__ = ["to_dot", "to_onnx", "to_sql"]


def to_sql(
    model: Model,
    dialect: str = "duckdb",
    table: str | Sequence[str] = "data",
    keep: str | Sequence[str] = (),
    probabilities: bool = False,
    reasons: int | None = None,
) -> str:
    """A query that gives, for each row of `table`, its columns `keep` and then `prediction`.

    A dot in `table` parts a schema from a table. For a name that has a dot in it, give a list of the parts.
    """
    _refuse_kernel(model, "SQL")
    if probabilities and not gives_probabilities(model):
        raise CartwheelError("Only a classification tree or a logistic tree has probabilities.")
    if reasons is not None and not isinstance(model, TreeModel):
        raise CartwheelError("Only a tree gives reasons.")
    model = as_shared(model)
    inputs = Inputs(model.schema, dialect_named(dialect), table, keep)
    return (
        tree_query(model, inputs, probabilities, reasons)
        if isinstance(model, TreeModel)
        else cluster_query(model, inputs)
    )


def to_onnx(model: Model) -> "ModelProto":
    """A graph with one input a column, named after it, and the output `prediction`."""
    _refuse_kernel(model, "ONNX")
    import_extra("onnx", "onnx")
    from cartwheel.render.exports.onnx_clusters import cluster_graph
    from cartwheel.render.exports.onnx_trees import tree_graph

    model = as_shared(model)
    return tree_graph(model) if isinstance(model, TreeModel) else cluster_graph(model)


def _refuse_kernel(model: Model, format: str) -> None:
    if getattr(model, "kernel", None) is not None:
        raise CartwheelError(
            f"Kernel k-means has no {format} export, because it compares each row with many means of training rows. "
            "Use predict, or fit a classification tree to its clusters and export that."
        )
