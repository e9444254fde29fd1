"""Models as SQL, ONNX and DOT. SQL and ONNX predict what `predict` does."""

from typing import TYPE_CHECKING, Any

from cartwheel.errors import import_extra
from cartwheel.render.exports.dot import to_dot
from cartwheel.render.exports.sql import to_sql

if TYPE_CHECKING:
    from onnx import ModelProto

__all__ = ["to_dot", "to_onnx", "to_sql"]


def to_onnx(model: Any) -> "ModelProto":
    """A graph with one input a column, named after it, and the output `prediction`."""
    import_extra("onnx", "onnx")
    from cartwheel.render.exports.onnx_models import onnx_model

    return onnx_model(model)
