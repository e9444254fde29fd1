"""A tree as ONNX.

The standard tree operator compares in double precision but answers in single. So it gives only the number
of the leaf, and tables of doubles give that leaf's value, shares or equation.
"""

from typing import Any

import numpy as np
from onnx import TensorProto, numpy_helper

from cartwheel.arrays import Array, Integers
from cartwheel.data.limits import refuse_past
from cartwheel.kernels.records import MISSING_TERM, NUMERIC_TERM, TERM
from cartwheel.render.exports.onnx_graph import MISSING_CODE, ML, Graph
from cartwheel.tree.model import TreeModel
from cartwheel.tree.nodes import Tree, ragged_places

_MOST_LEAVES = 1 << 24  # the whole numbers that single precision holds


def add_tree(graph: Graph, model: TreeModel) -> None:
    tree = model.tree
    refuse_past(_MOST_LEAVES, len(tree.leaves), "For ONNX, the tree", "leaves")
    leaf = _leaf_numbers(graph, tree)
    if model.classes is not None:
        labels = _labels(model.classes)
        graph.output("prediction", graph.add("Gather", labels[model.node_classes[tree.leaves]], leaf), labels.dtype)
        graph.output("probabilities", graph.add("Gather", tree.values[tree.leaves], leaf), float, len(labels))
    elif tree.terms is None:
        graph.output("prediction", graph.add("Gather", tree.values[tree.leaves, 0], leaf), float)
    else:
        graph.output("prediction", _equations(graph, tree, leaf), float)


def _labels(classes: Array) -> Array:
    plain = {"b": bool, "i": np.int64, "u": np.uint64 if classes.dtype == np.uint64 else np.int64, "f": float}
    if classes.dtype.kind in plain:
        return classes.astype(plain[classes.dtype.kind])
    return np.array([str(label) for label in classes], object)


def _leaf_numbers(graph: Graph, tree: Tree) -> str:
    """Each row's place in `tree.leaves`."""
    nodes, leaf_count = tree.nodes, len(tree.leaves)
    features = np.unique(nodes["feature"][tree.is_split]) if leaf_count > 1 else np.zeros(1, int)
    places = np.searchsorted(features, nodes["feature"]).tolist()
    # Each test is a column, a threshold, where to go at or below it, where otherwise, and whether NaN is below.
    tests: list[tuple[int, float, int, int, int]] = []
    extra: list[tuple[int, float, int, int, int]] = []
    for node, (feature, threshold, left, missing_left) in enumerate(
        nodes[["feature", "threshold", "left", "missing_left"]].tolist()
    ):
        if feature < 0:
            tests.append((0, 0.0, 0, 0, 0))
        elif graph.schema[feature].kind != "text":
            tests.append((places[node], threshold, left, left + 1, int(missing_left)))
        else:
            ends, sides = _runs(tree, node, len(graph.schema[feature].levels))
            first = len(nodes) + len(extra)
            onward = [*range(first, first + len(ends) - 1), left + sides[-1]]
            chain = [
                (places[node], end, left + side, rest, 0) for end, side, rest in zip(ends, sides, onward, strict=False)
            ]
            tests.append(chain[0])
            extra += chain[1:]
    columns, thresholds, below, above, missing_below = zip(*tests, *extra, strict=True)
    attributes: dict[str, Any] = {
        "nodes_treeids": [0] * len(columns),
        "nodes_nodeids": range(len(columns)),
        "nodes_modes": ["BRANCH_LEQ" if child else "LEAF" for child in below],
        "nodes_featureids": columns,
        "nodes_values_as_tensor": numpy_helper.from_array(np.array(thresholds)),
        "nodes_truenodeids": below,
        "nodes_falsenodeids": above,
        "nodes_missing_value_tracks_true": missing_below,
        "target_treeids": [0] * leaf_count,
        "target_nodeids": tree.leaves.tolist(),
        "target_ids": [0] * leaf_count,
        "target_weights_as_tensor": numpy_helper.from_array(np.arange(leaf_count, dtype=float)),
    }
    found = graph.add("TreeEnsembleRegressor", graph.matrix(features.tolist()), domain=ML, n_targets=1, **attributes)
    return graph.add("Cast", graph.add("Squeeze", found, [1]), to=TensorProto.INT64)


def _runs(tree: Tree, node: int, level_count: int) -> tuple[list[float], list[int]]:
    """A split of levels as runs of codes that go the same way: where each but the last ends, and 1 for right."""
    goes_right = np.full(level_count - MISSING_CODE, tree.nodes["threshold"][node] < np.inf)
    goes_right[tree.left_levels(node) - MISSING_CODE] = False
    goes_right[0] = not tree.nodes["missing_left"][node]
    ends = np.flatnonzero(goes_right[1:] != goes_right[:-1])
    return (ends + MISSING_CODE + 0.5).tolist(), goes_right[[*ends, -1]].astype(int).tolist()


def _equations(graph: Graph, tree: Tree, leaf: str) -> str:
    """`equation_value`, on tables that have a line a leaf."""
    assert tree.terms is not None
    leaves = tree.nodes[tree.leaves]
    owners = np.repeat(np.arange(len(leaves)), leaves["term_stop"] - leaves["term_start"])
    terms = tree.terms[ragged_places(leaves["term_start"], leaves["term_stop"])]
    is_numeric = terms["level"] == NUMERIC_TERM
    result = graph.add("Gather", leaves["intercept"], leaf)
    for chosen, inputs_of in ((is_numeric, _numeric_inputs), (~is_numeric, _indicators)):
        if chosen.any():
            features = np.unique(terms["feature"][chosen])
            table = _padded(terms[chosen], owners[chosen], len(leaves))
            places = graph.add("Gather", np.searchsorted(features, table["feature"]), leaf)
            values = graph.add("GatherElements", graph.matrix(features.tolist()), places, axis=1)
            effects = graph.add(
                "Mul", inputs_of(graph, table, leaf, values), graph.add("Gather", table["coefficient"], leaf)
            )
            result = graph.add("Add", result, graph.add("ReduceSum", effects, [1], keepdims=0))
    return _clipped(graph, result, leaves["floor"], leaves["ceiling"], leaf)


def _padded(terms: Array, owners: Integers, leaf_count: int) -> Array:
    """Leaves by terms. The padding is all zeros, and so adds nothing."""
    slots = np.arange(len(owners)) - np.searchsorted(owners, owners)
    table = np.zeros((leaf_count, slots.max() + 1), TERM)
    table[owners, slots] = terms
    return table


def _numeric_inputs(graph: Graph, table: Array, leaf: str, values: str) -> str:
    filled = graph.add("Where", graph.add("IsNaN", values), graph.add("Gather", table["fill"], leaf), values)
    clipped = _clipped(graph, filled, table["low"], table["high"], leaf)
    return graph.add("Sub", clipped, graph.add("Gather", table["origin"], leaf)) if table["origin"].any() else clipped


def _indicators(graph: Graph, table: Array, leaf: str, values: str) -> str:
    is_text = np.array([column.kind == "text" for column in graph.schema.columns])[table["feature"]]
    wanted = np.where(table["level"] == MISSING_TERM, np.where(is_text, MISSING_CODE, np.inf), table["level"])
    comparable = graph.add("Where", graph.add("IsNaN", values), np.inf, values)
    return graph.add("Cast", graph.add("Equal", comparable, graph.add("Gather", wanted, leaf)), to=TensorProto.DOUBLE)


def _clipped(graph: Graph, values: str, lows: Array, highs: Array, leaf: str) -> str:
    for operator, limits in (("Max", lows), ("Min", highs)):
        if np.isfinite(limits).any():
            values = graph.add(operator, values, graph.add("Gather", limits, leaf))
    return values
