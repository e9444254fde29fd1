"""Which columns a prediction may only rise with, or only fall with."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from cartwheel.arrays import Floats, Mask
from cartwheel.data.encoding import indices_named
from cartwheel.errors import CartwheelError
from cartwheel.kernels.tree.criteria import SplitParams, pass_bounds_down
from cartwheel.tree.nodes import Tree
from cartwheel.tree.settings import TreeSettings
from cartwheel.tree.training import Task, Training


def monotone_params(training: Training, settings: TreeSettings) -> SplitParams:
    """The limits on the splits of a tree with constant leaves."""
    params, signs = settings.split_params(training.row_count), monotonic_signs(settings.monotonic_cst, training)
    return params._replace(signs=signs) if signs.any() else params


def monotone_splits(tree: Tree, params: SplitParams) -> Mask:
    """Those that keep their bounds, in a tree whose constants were fitted after its splits were chosen."""
    nodes, means, kept = tree.nodes.copy(), tree.values[:, -1], tree.is_split.copy()
    nodes["least_mean"], nodes["most_mean"] = -np.inf, np.inf
    for split in tree.splits.tolist() if len(params.signs) else ():
        pass_bounds_down(params, nodes, tree.values, split)
        node, sides = nodes[split], slice(nodes["left"][split], nodes["left"][split] + 2)
        lows, highs = (nodes[name][sides] for name in ("least_mean", "most_mean"))
        is_within = node["least_mean"] <= means[sides].min() and means[sides].max() <= node["most_mean"]
        kept[split] = is_within and ((lows <= means[sides]) & (means[sides] <= highs)).all()
    return kept


def monotonic_signs(setting: Any, task: Task) -> Floats:
    """For each column 1, -1 or 0, from `monotonic_cst`: a mapping by name or position, or a list in their order.

    For two classes, the signs are of the second one's probability.
    """
    schema, signs = task.schema, np.zeros(len(task.schema))
    if setting is None:
        return signs
    if not isinstance(setting, Mapping):
        if isinstance(setting, str) or not np.iterable(setting) or len(setting := list(setting)) != len(schema):
            raise CartwheelError(f"monotonic_cst must map columns to 1 or -1, or list a sign for all {len(schema)}.")
        setting = dict(enumerate(setting))
    features = indices_named(list(setting), schema.names, "monotonic_cst has {!r}, which is not a column of X.")
    for feature, sign in zip(features, setting.values(), strict=True):
        name = schema[feature].name
        if isinstance(sign, str) or sign not in (-1, 0, 1):
            raise CartwheelError(f"monotonic_cst for {name!r} must be 1, -1 or 0, not {sign!r}.")
        if sign and schema[feature].kind == "text":
            raise CartwheelError(f"Column {name!r} is text, whose levels have no order, so it cannot be monotone.")
        signs[feature] = sign
    if signs.any() and len(task.classes) > 2:
        raise CartwheelError(f"A monotone rule needs a number or two classes, and the target has {len(task.classes)}.")
    return signs
