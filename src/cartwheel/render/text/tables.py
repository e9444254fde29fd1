"""A tree's leaves, pruning path and explanations as data frames."""

from typing import Any

import numpy as np
import polars as pl

from cartwheel.data.encoding import encode
from cartwheel.errors import CartwheelError
from cartwheel.render.view.equations import equation_of
from cartwheel.render.view.tree import TreeView
from cartwheel.tree.decisions import class_code
from cartwheel.tree.explaining import explain
from cartwheel.tree.model import TreeModel


def leaf_table(model: TreeModel) -> pl.DataFrame:
    """A DataFrame with one row for each leaf, from left to right."""
    view, tree = TreeView(model), model.tree
    order = np.array(view.walk(tree.is_split))
    leaves = order[~tree.is_split[order]]
    errors = view.errors[leaves]
    columns: dict[str, Any] = {"leaf": leaves, "conditions": view.rules(leaves.tolist())}
    columns |= {"rows": tree.nodes["count"][leaves], "weight": tree.nodes["weight"][leaves]}
    error_name = model.loss.error_name.lower().replace(" ", "_")
    if model.loss.predicts_classes:
        columns |= {"class": _classes(model).gather(model.node_classes[leaves]), error_name: errors}
        columns |= {f"share[{label}]": view.shares[leaves, code] for code, label in enumerate(model.classes)}
        if model.class_weights is not None:
            columns |= {
                f"weighted_share[{label}]": tree.values[leaves, code] for code, label in enumerate(model.classes)
            }
    else:
        columns |= {"mean": tree.values[leaves, 0], error_name: errors}
    for index in range(count := tree.equations.shape[1]):
        equations, prefix = (
            [equation_of(model, leaf, index) for leaf in leaves],
            f"{model.classes[index]}: " if count > 1 else "",
        )
        kind, absent = ("multiplier", 1.0) if equations[0].is_product else ("coefficient", 0.0)
        columns[f"{prefix}equation"] = [equation.text for equation in equations]
        columns[f"{prefix}intercept"] = [equation.intercept for equation in equations]
        for position, equation in enumerate(equations):
            for number, words in equation.terms:
                columns.setdefault(f"{prefix}{kind}[{words}]", [absent] * len(leaves))[position] = number
    return pl.DataFrame(columns)


def path_table(model: TreeModel) -> pl.DataFrame:
    path = model.path
    root_error = path.error[0] or 1.0
    columns: dict[str, Any] = {"leaves": path.leaves, "alpha": path.alpha, "error": path.error}
    columns |= {"cp": path.alpha / root_error, "relative_error": path.error / root_error}
    if path.cv_error is not None:
        columns |= {"cv_error": path.cv_error, "cv_standard_error": path.cv_standard_error}
    return pl.DataFrame(columns)


def explanation_table(model: TreeModel, X: Any, n_jobs: int | None = None, positive: Any = None) -> pl.DataFrame:
    if positive is not None and not model.loss.predicts_classes:
        raise CartwheelError("positive names a class, and this tree predicts a number.")
    code = (model.decision and model.decision.positive) if positive is None else class_code(model.classes, positive)
    found = explain(model, matrix := encode(X, model.schema, n_jobs=n_jobs), n_jobs, code)
    is_reached = np.bincount(found.leaves) > 0
    paths = pl.Series(TreeView(model).rules(np.flatnonzero(is_reached).tolist()), dtype=pl.String)
    path_indices = (np.cumsum(is_reached) - 1).astype(np.uint32).take(found.leaves)
    columns: dict[str, Any] = {"leaf": found.leaves, "path": paths.gather(path_indices)}
    link = model.leaf_model.link
    if not model.loss.predicts_classes:
        columns["prediction"] = found.explained if link == "identity" else np.exp(found.explained)
    else:
        predicted = found.outputs if code is None else model.predictions_at(matrix, found.leaves)
        columns["prediction"] = _classes(model).gather(predicted)
        if code is not None:
            columns["class"] = _classes(model).gather(found.outputs)
        columns["probability"] = found.explained
        if link != "identity":
            columns["probability"] = model.outputs_at(matrix, found.leaves)[np.arange(len(matrix)), found.outputs]
    if link != "identity":
        columns[{0: "log_prediction", 2: "log_odds"}.get(len(model.classes), "log_score")] = found.explained
    columns["baseline"] = found.baseline
    for name, contribution in zip(model.schema.names, found.contributions, strict=True):
        columns[f"contribution[{name}]"] = contribution
    if model.leaf_model.has_equations:
        columns["clipping"] = found.clipping
    return pl.DataFrame(columns | {"outside_range": found.outside})


def _classes(model: TreeModel) -> pl.Series:
    return pl.Series(model.classes.tolist())
