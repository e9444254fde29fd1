"""A model as ONNX."""

from typing import Any

from onnx import ModelProto

from cartwheel.render.exports.onnx_graph import Graph
from cartwheel.render.exports.onnx_trees import add_tree
from cartwheel.render.view import TreeView


def onnx_model(model: Any) -> ModelProto:
    graph = Graph(model.schema)
    add_tree(graph, model)
    return graph.model(TreeView(model).title)
