"""A tree's leaves, pruning path and explanations as data frames."""

from typing import Any

import numpy as np
import polars as pl

from cartwheel.data.encoding import encode
from cartwheel.render.view.tree import TreeView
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
    if model.loss.predicts_classes:
        columns |= {"class": _classes(model).gather(model.node_classes[leaves]), "error_rate": errors}
        columns |= {f"share[{label}]": view.shares[leaves, code] for code, label in enumerate(model.classes)}
        if model.class_weights is not None:
            columns |= {
                f"weighted_share[{label}]": tree.values[leaves, code] for code, label in enumerate(model.classes)
            }
    else:
        columns |= {"mean": tree.values[leaves, 0], "rmse": errors}
    if equations := [equation for leaf in leaves if (equation := view.equation(leaf))]:
        columns["equation"] = [equation.text for equation in equations]
        columns["intercept"] = [equation.intercept for equation in equations]
        for index, equation in enumerate(equations):
            for coefficient, name in equation.terms:
                columns.setdefault(f"coefficient[{name}]", [0.0] * len(leaves))[index] = coefficient
    return pl.DataFrame(columns)


def path_table(model: TreeModel) -> pl.DataFrame:
    path = model.path
    root_error = path.error[0] or 1.0
    columns: dict[str, Any] = {"leaves": path.leaves, "alpha": path.alpha, "error": path.error}
    columns |= {"cp": path.alpha / root_error, "relative_error": path.error / root_error}
    if path.cv_error is not None:
        columns |= {"cv_error": path.cv_error, "cv_standard_error": path.cv_standard_error}
    return pl.DataFrame(columns)


def explanation_table(model: TreeModel, X: Any, n_jobs: int | None = None) -> pl.DataFrame:
    found = explain(model, encode(X, model.schema, n_jobs=n_jobs), n_jobs)
    is_reached = np.bincount(found.leaves) > 0
    paths = pl.Series(TreeView(model).rules(np.flatnonzero(is_reached).tolist()), dtype=pl.String)
    path_indices = (np.cumsum(is_reached) - 1).astype(np.uint32).take(found.leaves)
    columns: dict[str, Any] = {"leaf": found.leaves, "path": paths.gather(path_indices)}
    if not model.loss.predicts_classes:
        columns["prediction"] = found.explained
    else:
        columns["prediction"] = _classes(model).gather(model.node_classes[found.leaves])
        columns["probability"] = found.explained
    columns["baseline"] = found.baseline
    for name, contribution in zip(model.schema.names, found.contributions, strict=True):
        columns[f"contribution[{name}]"] = contribution
    if model.leaf_model.has_equations:
        columns["clipping"] = found.clipping
    return pl.DataFrame(columns | {"outside_range": found.outside})


def _classes(model: TreeModel) -> pl.Series:
    return pl.Series(model.classes.tolist())
