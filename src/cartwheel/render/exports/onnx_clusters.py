"""k-means as ONNX. It scans the centres, since the faster |x|² - 2x·c + |c|² loses digits far from the origin."""

import numpy as np
from onnx import TensorProto, helper

from cartwheel.cluster.model import ClusterModel
from cartwheel.cluster.space import NUMBER
from cartwheel.render.exports.onnx_graph import MISSING_CODE, Graph


def add_clusters(graph: Graph, model: ClusterModel) -> None:
    points = _coordinates(graph, model)
    centre, offsets, square = map(graph.fresh, ("centre", "offsets", "square"))
    body = helper.make_graph(
        [
            helper.make_node("Sub", [points, centre], [offsets]),
            helper.make_node("ReduceSumSquare", [offsets, graph.constant([1])], [square], keepdims=0),
        ],
        "to one centre",
        [helper.make_tensor_value_info(centre, TensorProto.DOUBLE, [len(model.space)])],
        [helper.make_tensor_value_info(square, TensorProto.DOUBLE, ["rows"])],
    )
    squares = graph.add("Transpose", graph.add("Scan", model.centres, body=body, num_scan_inputs=1))
    graph.output("prediction", graph.add("ArgMin", squares, axis=1, keepdims=0), np.int64)
    graph.output("distances", graph.add("Sqrt", squares), float, model.n_clusters)


def _coordinates(graph: Graph, model: ClusterModel) -> str:
    """`Space.coordinates`."""
    space, is_level = model.space, model.space.level != NUMBER
    values = graph.matrix(range(len(model.schema)))
    if is_level.any():
        values = graph.add("Gather", values, space.feature.astype(np.int64), axis=1)
        has_level = graph.add("Cast", graph.add("Equal", values, space.level.astype(float)), to=TensorProto.DOUBLE)
        indicators = graph.add("Where", graph.add("Equal", values, float(MISSING_CODE)), np.nan, has_level)
        values = graph.add("Where", is_level, indicators, values)
    filled = graph.add("Where", graph.add("IsNaN", values), space.fill, values)
    return graph.add("Div", graph.add("Sub", filled, space.offset), space.spread)
