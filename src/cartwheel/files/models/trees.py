"""A tree model as JSON. Reading proves all that the kernels rely on, since they check nothing."""

from dataclasses import replace
from itertools import chain

import msgspec
import numpy as np

from cartwheel.arrays import Array
from cartwheel.data.schema import Schema
from cartwheel.errors import CartwheelError
from cartwheel.files.models.documents import (
    Document,
    array_item,
    item,
    part,
    read_schema,
    read_settings,
    require,
    schema_document,
    settings_document,
)
from cartwheel.kernels.records import EQUATION, LEAF, MISSING_TERM, NODE, TERM
from cartwheel.tree.decisions import Decision
from cartwheel.tree.links import MOST_LOG_ODDS
from cartwheel.tree.losses import NO_CLASSES, Loss
from cartwheel.tree.model import TreeModel
from cartwheel.tree.nodes import Tree
from cartwheel.tree.pruning import PruningPath
from cartwheel.tree.settings import OF_MODEL_TREES, TreeSettings

Fields = dict[str, float | None]  # the saved fields of a record, and what a null stands for in each

_NODE_FIELDS: Fields = {
    **dict.fromkeys(("feature", "left", "depth", "missing_left", "saw_missing", "count", "weight", "cost", "alpha")),
    "threshold": np.inf,
    "seen_low": -np.inf,
    "seen_high": np.inf,
}
_EQUATION_FIELDS: Fields = {"intercept": None, "floor": -np.inf, "ceiling": np.inf}
_TERM_FIELDS: Fields = {
    **dict.fromkeys(("feature", "level", "coefficient", "origin", "fill", "mean", "deviation")),
    "low": -np.inf,
    "high": np.inf,
    "seen_low": -np.inf,
    "seen_high": np.inf,
}


def tree_document(model: TreeModel) -> Document:
    tree, nodes = model.tree, model.tree.nodes
    settings = settings_document(model.settings, without=() if model.leaf_model.has_equations else OF_MODEL_TREES)
    document = {"target": model.target, **schema_document(model.schema), "settings": settings}
    saved_nodes = _lists(nodes, _NODE_FIELDS) | {"left_levels": _level_lists(tree), "value": tree.values}
    document["nodes"] = saved_nodes
    if model.loss.predicts_classes:
        document["classes"] = _labels(model.classes) | {"weights": model.class_weights}
    if model.leaf_model.has_equations:
        equations = tree.equations.ravel()
        saved_nodes |= _lists(equations, _EQUATION_FIELDS)
        saved_nodes["term_count"] = equations["term_stop"] - equations["term_start"]
        document["terms"] = _lists(tree.terms, _term_fields(model.loss))
    if model.decision is not None:
        document["decision"] = model.decision._asdict()
    if model.exposure is not None:
        document["exposure"] = model.exposure
    document["pruning_path"] = {key: value for key, value in vars(model.path).items() if value is not None}
    return document


def _level_lists(tree: Tree) -> msgspec.Raw:
    starts, stops, codes = tree.nodes["level_start"], tree.nodes["level_stop"], tree.levels.tolist()
    lists: list[list[int]] = [[]] * len(tree)
    having = np.flatnonzero(stops > starts)
    for node, start, stop in zip(having.tolist(), starts[having].tolist(), stops[having].tolist(), strict=True):
        lists[node] = codes[start:stop]
    return msgspec.Raw(msgspec.json.encode(lists))


def read_tree(document: Document) -> TreeModel:
    schema, settings = read_schema(document), read_settings(document, TreeSettings)
    loss, has_equations = settings.loss, settings.leaf_model.has_equations
    classes, class_weights = _read_classes(part(document, "classes")) if loss.predicts_classes else (NO_CLASSES, None)
    saved = part(document, "nodes")
    nodes = _records(saved, NODE, _NODE_FIELDS)
    _check_shape(nodes, schema)
    width = max(len(classes), 1)
    values = array_item(saved, "value", length=len(nodes) * width).reshape(-1, width)
    require(
        not loss.predicts_classes or (values.min() >= 0 and np.allclose(values.sum(axis=1), 1)),
        "class shares do not sum to 1",
    )
    tree = Tree(nodes, values, _read_levels(saved, nodes, schema))
    if has_equations:
        require(loss.link != "logit" or width > 1, "a logistic tree has one class")
        equations = _read_equations(saved, len(nodes), width if width > 2 else 1, loss)
        terms = _read_terms(part(document, "terms"), equations["term_stop"][-1, -1], schema, loss)
        tree = replace(tree, equations=equations, terms=terms)
    used = tree.used_features.tolist()
    path = _read_path(part(document, "pruning_path"))
    task = schema.using(used), item(document, "target", str), loss, classes
    decision = _read_decision(part(document, "decision"), classes) if "decision" in document else None
    exposure = item(document, "exposure", str) if "exposure" in document else None
    return TreeModel(*task, tree, settings, path, class_weights, decision=decision, exposure=exposure)


def _term_fields(loss: Loss) -> Fields:
    return _TERM_FIELDS if loss.link == "identity" else _TERM_FIELDS | {"step": None}


def _read_decision(saved: Document, classes: Array) -> Decision:
    positive, threshold = item(saved, "positive", int), item(saved, "threshold", float | None)
    require(len(classes) > 1 and 0 <= positive < len(classes), "the positive class does not exist")
    require(threshold is None or 0 < threshold < 1, "the threshold is not a probability")
    return Decision(positive, threshold)


def _lists(records: Array, fields: Fields) -> Document:
    return {field: records[field] for field in fields}


def _records(saved: Document, dtype: np.dtype, fields: Fields) -> Array:
    features = array_item(saved, "feature", dtype["feature"])
    records = np.zeros(len(features), dtype)
    for field, null in fields.items():
        records[field] = features if field == "feature" else array_item(saved, field, dtype[field], len(records), null)
    return records


def _check_shape(nodes: Array, schema: Schema) -> None:
    features, is_split = nodes["feature"], nodes["feature"] >= 0
    require(((features >= LEAF) & (features < len(schema))).all(), "a node splits on a column that does not exist")
    splits, lefts = np.flatnonzero(is_split), nodes["left"][is_split]
    breadth_first = (nodes["left"] == (2 * np.cumsum(is_split) - 1) * is_split).all() and (lefts > splits).all()
    require(len(nodes) == 2 * len(splits) + 1 and breadth_first, "the nodes do not form a tree")
    depths, counts = nodes["depth"], nodes["count"]
    require(depths[0] == 0 and (depths[1:] == np.repeat(depths[splits] + 1, 2)).all(), "the nodes' depths are wrong")
    require(
        counts.min() > 0 and (counts[splits] == counts[lefts] + counts[lefts + 1]).all(), "row counts do not add up"
    )
    require(nodes["weight"].min() > 0 and nodes["cost"].min() >= 0, "a node's weight or cost is negative")
    alphas = nodes["alpha"]
    require(alphas.min() >= 0 and (alphas[1:] <= np.repeat(alphas[splits], 2)).all(), "a split outlasts its parent")
    require(not (nodes["missing_left"] & np.isinf(nodes["threshold"])).any(), "a split sends every row left")


def _read_levels(saved: Document, nodes: Array, schema: Schema) -> Array:
    sets = item(saved, "left_levels", list[tuple])
    require(len(sets) == len(nodes), "'left_levels' is not one list a node")
    levels = array_item({"left_levels": list(chain.from_iterable(sets))}, "left_levels", np.int32)
    sizes = np.fromiter(map(len, sets), np.int64, len(sets))
    nodes["level_stop"] = np.cumsum(sizes)
    nodes["level_start"] = nodes["level_stop"] - sizes
    level_counts = schema.level_counts[nodes["feature"]] * (nodes["feature"] >= 0)
    by_levels = (level_counts > 0) & np.isfinite(nodes["threshold"])
    require(((sizes > 0) == by_levels).all(), "a split's levels do not suit its column")
    require(
        ((levels >= 0) & (levels < np.repeat(level_counts, sizes))).all(), "a split has a level that does not exist"
    )
    rising = (np.diff(levels) > 0) | (np.diff(np.repeat(np.arange(len(nodes)), sizes)) > 0)
    require(rising.all(), "a split's levels are out of order")
    return levels


def _read_equations(saved: Document, node_count: int, per_node: int, loss: Loss) -> Array:
    equations = np.zeros(count := node_count * per_node, EQUATION)
    for field, null in _EQUATION_FIELDS.items():
        equations[field] = array_item(saved, field, length=count, null=null)
    floors, ceilings, sizes = equations["floor"], equations["ceiling"], array_item(saved, "term_count", np.int32, count)
    require((floors <= ceilings).all(), "limits are reversed")
    require(loss.link != "logit" or max(-floors.min(), ceilings.max()) <= MOST_LOG_ODDS, "the odds have no limit")
    require(sizes.min() >= 0 and sizes.sum() < 1 << 31, "the terms do not add up to the nodes' counts of them")
    equations["term_stop"] = np.cumsum(sizes)
    equations["term_start"] = equations["term_stop"] - sizes
    return equations.reshape(node_count, per_node)


def _read_terms(saved: Document, count: int, schema: Schema, loss: Loss) -> Array:
    terms = _records(saved, TERM, _term_fields(loss))
    require(len(terms) == count, "the terms do not add up to the nodes' counts of them")
    if loss.link == "identity":
        terms["step"] = 1
    require((terms["step"] > 0).all(), "a term's step is not above 0")
    require(((terms["feature"] >= 0) & (terms["feature"] < len(schema))).all(), "a term's column does not exist")
    levels, level_counts = terms["level"], schema.level_counts[terms["feature"]]
    is_text = np.array([column.kind == "text" for column in schema.columns])[terms["feature"]]
    suits = (levels == MISSING_TERM) | ((levels >= is_text - 1) & (levels < level_counts))
    require(suits.all(), "a term's level does not suit its column")
    require((terms["low"] <= terms["high"]).all(), "limits are reversed")
    return terms


def _labels(classes: Array) -> Document:
    if classes.dtype.kind in "biuf":
        return {"labels": classes.tolist(), "type": classes.dtype.name}
    kind = {"M": classes.dtype.name, "U": "str"}.get(classes.dtype.kind, "object")
    return {"labels": [str(label) for label in classes], "type": kind}


def _read_classes(saved: Document) -> tuple[Array, Array | None]:
    labels, kind = item(saved, "labels", list), item(saved, "type", str)
    require(labels and set(map(type, labels)) in ({str}, {int}, {float}, {bool}), "the class labels are of mixed types")
    require(kind.startswith(("bool", "int", "uint", "float", "datetime64", "str", "object")), "unknown type of class")
    try:
        classes = np.array(labels, kind)
    except (TypeError, ValueError, OverflowError, SyntaxError):
        raise CartwheelError(f"the class labels are not of the type {kind!r}.") from None
    require(
        classes.shape == (len(set(labels)),) and _labels(classes)["labels"] == labels, "the class labels are repeated"
    )
    if item(saved, "weights", list | None) is None:
        return classes, None
    weights = array_item(saved, "weights", length=len(classes))
    require(weights.min() >= 0, "a class's weight is negative")
    return classes, weights


def _read_path(saved: Document) -> PruningPath:
    leaves = array_item(saved, "leaves", np.int64)
    require(len(leaves) and leaves[0] == 1 and (np.diff(leaves) > 0).all(), "the pruning path is out of order")
    keys = ("alpha", "error", "cv_error", "cv_standard_error")[: 4 if "cv_error" in saved else 2]
    return PruningPath(leaves, *(array_item(saved, key, length=len(leaves)) for key in keys))
