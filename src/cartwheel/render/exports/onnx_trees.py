"""A tree as ONNX.

The standard tree operator compares in double precision but answers in single. So it gives only the number
of the leaf, and tables of doubles give that leaf's value, shares or equation.
"""

from typing import Any

import numpy as np
from onnx import ModelProto, TensorProto, numpy_helper

from cartwheel.arrays import Array, Floats, Integers, Mask
from cartwheel.data.limits import refuse_past
from cartwheel.kernels.records import MISSING_TERM, NUMERIC_TERM, TERM
from cartwheel.render.exports.onnx_graph import MISSING_CODE, ML, Graph
from cartwheel.tree.decisions import MOST_PROBABLE
from cartwheel.tree.model import TreeModel
from cartwheel.tree.nodes import Tree, concatenated_ranges

_MOST_LEAVES = 1 << 24  # the whole numbers that single precision holds
_TEST = np.dtype([("feature", int), ("threshold", float), ("below", int), ("above", int), ("missing_below", int)])


def tree_graph(model: TreeModel) -> ModelProto:
    graph, tree = Graph(model.schema), model.tree
    refuse_past(_MOST_LEAVES, len(tree.leaves), "For ONNX, the tree", "leaves")
    leaf = _leaf_numbers(graph, tree)
    equations = [_equations(graph, tree, index, leaf) for index in range(tree.equations.shape[1])]
    if model.loss.predicts_classes:
        labels = _labels(model.classes)
        if equations:
            probabilities = _probabilities(graph, equations)
            prediction = graph.add("Gather", labels, _decided(graph, probabilities, model))
        else:
            probabilities = graph.add("Gather", tree.values[tree.leaves], leaf)
            prediction = graph.add("Gather", labels[model.node_classes[tree.leaves]], leaf)
        graph.output("prediction", prediction, labels.dtype)
        graph.output("probabilities", probabilities, float, len(labels))
    elif not equations:
        graph.output("prediction", graph.add("Gather", tree.values[tree.leaves, 0], leaf), float)
    else:
        graph.output("prediction", graph.add("Exp", *equations) if model.loss.link == "log" else equations[0], float)
    most_terms = int(np.bincount(tree.term_equations, minlength=1).max())
    return graph.model(len(np.unique(tree.nodes["feature"])) + 2 * most_terms)


def _probabilities(graph: Graph, equations: list[str]) -> str:
    """Shape (n_rows, n_classes), from the log odds of the second class or the log of each one's score."""
    columns = [graph.add("Unsqueeze", equation, [1]) for equation in equations]
    if len(columns) == 1:
        columns.insert(0, graph.add("Sub", columns[0], columns[0]))
    scores = graph.add("Exp", graph.add("Concat", *columns, axis=1))
    return graph.add("Div", scores, graph.add("ReduceSum", scores, [1], keepdims=1))


def _decided(graph: Graph, probabilities: str, model: TreeModel) -> str:
    """The code of each row's class, as `Decision.classes_for` gives it."""
    positive, threshold = model.decision or MOST_PROBABLE
    if threshold is not None:
        is_positive = np.arange(len(model.classes)) == positive
        first_or_last = graph.add("Where", graph.add("Less", probabilities, threshold), -1.0, 2.0)
        probabilities = graph.add("Where", is_positive, first_or_last, probabilities)
    return graph.add("ArgMax", probabilities, axis=1, keepdims=0)


def _labels(classes: Array) -> Array:
    plain = {"b": bool, "i": np.int64, "u": np.uint64 if classes.dtype == np.uint64 else np.int64, "f": float}
    if classes.dtype.kind in plain:
        return classes.astype(plain[classes.dtype.kind])
    return np.array([str(label) for label in classes], object)


def _leaf_numbers(graph: Graph, tree: Tree) -> str:
    """Each row's index in `tree.leaves`."""
    leaf_count = len(tree.leaves)
    features = np.unique(tree.nodes["feature"][tree.is_split]) if leaf_count > 1 else np.zeros(1, int)
    tests = _tests(tree, np.array([column.kind == "text" for column in graph.schema.columns]))
    attributes: dict[str, Any] = {
        "nodes_treeids": np.zeros(len(tests), int),
        "nodes_nodeids": np.arange(len(tests)),
        "nodes_featureids": np.searchsorted(features, tests["feature"]),
        "nodes_values_as_tensor": numpy_helper.from_array(tests["threshold"]),
        "nodes_truenodeids": tests["below"],
        "nodes_falsenodeids": tests["above"],
        "nodes_missing_value_tracks_true": tests["missing_below"],
        "target_treeids": np.zeros(leaf_count, int),
        "target_nodeids": tree.leaves,
        "target_ids": np.zeros(leaf_count, int),
        "target_weights_as_tensor": numpy_helper.from_array(np.arange(leaf_count, dtype=float)),
        "nodes_modes": np.where(tests["below"] > 0, b"BRANCH_LEQ", b"LEAF"),
    }
    found = graph.add("TreeEnsembleRegressor", graph.matrix(features.tolist()), domain=ML, n_targets=1, **attributes)
    return graph.add("Cast", graph.add("Squeeze", found, [1]), to=TensorProto.INT64)


def _tests(tree: Tree, is_text: Mask) -> Array:
    """The operator's nodes: the tree's own and then, for sets of levels, those of a binary search among the cuts."""
    nodes = tree.nodes
    owners, cuts = _cuts(tree, is_text)
    firsts, counts = np.searchsorted(owners, owners), np.bincount(owners)[owners]
    # Number a split's cuts from 1. A cut's children lie half its lowest set bit away, or less at the far end.
    ranks = np.arange(len(cuts)) - firsts + 1
    steps_down = (ranks & -ranks) // 2
    steps_up = np.minimum(steps_down, _top_bits(counts - ranks))
    is_root = ranks == _top_bits(counts)
    ids = np.where(is_root, owners, len(nodes) + np.cumsum(~is_root) - 1)

    features, lefts, missing_left = (nodes[field][owners] for field in ("feature", "left", "missing_left"))
    side_above = (ranks + (is_text[features] & ~missing_left)) % 2
    below = np.where(steps_down, ids[np.arange(len(ids)) - steps_down], lefts + 1 - side_above)
    above = np.where(steps_up, ids[np.arange(len(ids)) + steps_up], lefts + side_above)
    # onnxruntime lets a node be the "above" of only one other, so the rest reach it by a test that always passes.
    sharing = np.flatnonzero((steps_up == 0) & (ranks < counts))
    detours = len(nodes) + np.count_nonzero(~is_root) + 2 * np.arange(len(sharing))

    tests = np.zeros(len(nodes) + np.count_nonzero(~is_root) + 2 * len(sharing), _TEST)
    for field, values in (("feature", features[sharing]), ("threshold", np.inf), ("below", above[sharing])):
        tests[field][detours] = values
    tests["above"][detours], above[sharing] = detours + 1, detours
    for field, values in zip(_TEST.names or (), (features, cuts, below, above, missing_left), strict=True):
        tests[field][ids] = values
    return tests


def _cuts(tree: Tree, is_text: Mask) -> tuple[Integers, Floats]:
    """Each split's threshold or, for text, each point among the codes where the side changes, with its node."""
    nodes = tree.nodes
    by_text = tree.is_split & is_text[nodes["feature"].clip(0)]
    by_number = np.flatnonzero(tree.is_split & ~by_text)
    parts_missing = np.flatnonzero(by_text & (nodes["missing_left"] | np.isinf(nodes["threshold"])))
    codes = tree.levels[concatenated_ranges(nodes["level_start"], nodes["level_stop"])]
    holders = np.repeat(np.arange(len(nodes)), nodes["level_stop"] - nodes["level_start"])
    opens = (np.diff(codes, prepend=0) != 1) | (np.diff(holders, prepend=-1) != 0)
    closes = np.roll(opens, -1)
    owners = np.concatenate([by_number, parts_missing, holders[opens], holders[closes]])
    past_missing = np.full(len(parts_missing), MISSING_CODE + 0.5)
    cuts = np.concatenate([nodes["threshold"][by_number], past_missing, codes[opens] - 0.5, codes[closes] + 0.5])
    order = np.lexsort((cuts, owners))
    return owners[order], cuts[order]


def _top_bits(numbers: Integers) -> Integers:
    """For each number, the greatest power of two that does not exceed it, or 0."""
    return (1 << np.frexp(numbers)[1]) >> 1


def _equations(graph: Graph, tree: Tree, index: int, leaf: str) -> str:
    """The value of one equation of each row's leaf, of shape (n_rows,), as `equation_value` computes it."""
    leaves = tree.equations[tree.leaves, index]
    owners = np.repeat(np.arange(len(leaves)), leaves["term_stop"] - leaves["term_start"])
    terms = tree.terms[concatenated_ranges(leaves["term_start"], leaves["term_stop"])]
    is_numeric = terms["level"] == NUMERIC_TERM
    result = graph.add("Gather", leaves["intercept"], leaf)
    for chosen, inputs_of in ((is_numeric, _numeric_inputs), (~is_numeric, _indicators)):
        if chosen.any():
            features = np.unique(terms["feature"][chosen])
            table = _padded(terms[chosen], owners[chosen], len(leaves))
            indices = graph.add("Gather", np.searchsorted(features, table["feature"]), leaf)
            values = graph.add("GatherElements", graph.matrix(features.tolist()), indices, axis=1)
            effects = graph.add(
                "Mul", inputs_of(graph, table, leaf, values), graph.add("Gather", table["coefficient"], leaf)
            )
            result = graph.add("Add", result, graph.add("ReduceSum", effects, [1], keepdims=0))
    return _clipped(graph, result, leaves["floor"], leaves["ceiling"], leaf)


def _padded(terms: Array, owners: Integers, leaf_count: int) -> Array:
    """The terms as an array of shape (n_leaves, most terms). The padding is all zeros, and so adds nothing."""
    positions = np.arange(len(owners)) - np.searchsorted(owners, owners)
    table = np.zeros((leaf_count, positions.max() + 1), TERM)
    table[owners, positions] = terms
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
