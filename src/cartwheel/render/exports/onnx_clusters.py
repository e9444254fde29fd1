"""k-means as ONNX. It scans the centres, since the faster |x|² - 2x·c + |c|² loses digits far from the origin."""

import numpy as np
from onnx import ModelProto, TensorProto, helper

from cartwheel.cluster.model import ClusterModel
from cartwheel.cluster.space import NUMBER
from cartwheel.render.exports.onnx_graph import MISSING_CODE, Graph


def cluster_graph(model: ClusterModel) -> ModelProto:
    graph = Graph(model.schema, axis=0)
    points = _coordinates(graph, model)
    centre, offsets, squares, square = map(graph.fresh, ("centre", "offsets", "squares", "square"))
    body = helper.make_graph(
        [
            helper.make_node("Sub", [points, centre], [offsets]),
            helper.make_node("Mul", [offsets, offsets], [squares]),
            helper.make_node("ReduceSum", [squares, graph.constant([0])], [square], keepdims=0),
        ],
        "to one centre",
        [helper.make_tensor_value_info(centre, TensorProto.DOUBLE, [len(model.space), 1])],
        [helper.make_tensor_value_info(square, TensorProto.DOUBLE, [None])],
    )
    squares = graph.add("Transpose", graph.add("Scan", model.centres[..., None], body=body, num_scan_inputs=1))
    graph.output("prediction", graph.add("ArgMin", squares, axis=1, keepdims=0), np.int64)
    graph.output("distances", graph.add("Sqrt", squares), float, model.n_clusters)
    return graph.model(2 * len(model.space))


def _coordinates(graph: Graph, model: ClusterModel) -> str:
    """`Space.coordinates` transposed, of shape (n_axes, n_rows), since operators are fastest along the last axis."""
    space, is_level = model.space, model.space.level[:, None] != NUMBER
    used, rows = np.unique(space.feature, return_inverse=True)
    values = graph.matrix(used.tolist())
    if is_level.any():
        values, levels = graph.add("Gather", values, rows.astype(np.int64)), space.level[:, None] * 1.0
        has_level = graph.add("Cast", graph.add("Equal", values, levels), to=TensorProto.DOUBLE)
        indicators = graph.add("Where", graph.add("Equal", values, float(MISSING_CODE)), np.nan, has_level)
        values = graph.add("Where", is_level, indicators, values)
    values = graph.add("Where", graph.add("IsNaN", values), space.fill[:, None], values)
    if space.offset.any() or (space.spread != 1).any():
        return graph.add("Div", graph.add("Sub", values, space.offset[:, None]), space.spread[:, None])
    return values
